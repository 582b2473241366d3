#include "model/formats/onnx/stages.h"

#include <math.h>

/* km_find_piece's bisection, for all warps at once. Gives the place of each piece's lower knot among all the knots. */
static km_tensor find_pieces(km_onnx *g, const km_embedding *embedding, km_tensor knots, km_tensor values)
{
    const size_t d = embedding->count;
    km_tensor low = NULL, step = NULL;
    size_t *pieces = km_alloc(g->arena, d, sizeof *pieces), most = 0;
    int64_t *starts = km_onnx_new_indices(g, d, &low);
    if (!starts)
        return NULL;
    for (size_t k = 0; k < d; k++) {
        starts[k] = (int64_t)embedding->starts[k];
        pieces[k] = embedding->starts[k + 1] - embedding->starts[k] - 1;
        most = km_max(most, pieces[k]);
    }
    for (; most > 1; most -= most / 2) {
        int64_t *halves = km_onnx_new_indices(g, d, &step);
        for (size_t k = 0; halves && k < d; k++) {
            halves[k] = (int64_t)(pieces[k] / 2);
            pieces[k] -= pieces[k] / 2;
        }
        const km_tensor middle = plus(g, low, step);
        low = where(g, KM_APPLY(g, "LessOrEqual", gather(g, knots, middle, 0), values), middle, low);
    }
    return low;
}

/* In km_warp's order of operations, so that it rounds alike. */
static km_tensor warp(km_onnx *g, const km_embedding *embedding, km_tensor values)
{
    const size_t count = embedding->starts[embedding->count];
    const km_tensor knots = km_onnx_vector(g, embedding->knots, count);
    const km_tensor heights = km_onnx_vector(g, embedding->heights, count);
    const km_tensor low = find_pieces(g, embedding, knots, values), high = plus(g, low, km_onnx_integer(g, 1));
    const km_tensor left = gather(g, knots, low, 0), width = minus(g, gather(g, knots, high, 0), left);
    const km_tensor base = gather(g, heights, low, 0), rise = minus(g, gather(g, heights, high, 0), base);
    const km_tensor share = clip(g, over(g, minus(g, values, left), width), 0, 1);
    return plus(g, base, times(g, share, rise));
}

static km_tensor apply_layer(km_onnx *g, const km_layer *layer, size_t inputs, km_tensor values)
{
    const km_tensor matrix = km_onnx_matrix(g, layer->matrix, inputs, layer->width);
    if (!layer->bias)
        return product(g, values, matrix);
    return KM_APPLY(g, "Relu", product_plus(g, values, matrix, km_onnx_vector(g, layer->bias, layer->width)));
}

/* sin(angle + phase), as a column. */
static km_tensor sine(km_onnx *g, km_angle angle, double phase, km_onnx_points points)
{
    const size_t column = angle.feature - points.first_feature;
    const km_tensor feature = columns_of(g, points.features, column, column + 1);
    return KM_APPLY(g, "Sin", affine(g, M_PI / 180, affine(g, angle.unit, feature, angle.origin), phase));
}

static km_tensor place_on_globe(km_onnx *g, const km_globe *globe, km_onnx_points points)
{
    const km_tensor from_axis = sine(g, globe->latitude, M_PI_2, points);
    const km_tensor coordinates[] = {times(g, from_axis, sine(g, globe->longitude, M_PI_2, points)),
                                     times(g, from_axis, sine(g, globe->longitude, 0, points)),
                                     sine(g, globe->latitude, 0, points)};
    return affine(g, KM_EARTH_RADIUS, concat(g, coordinates, KM_COUNT(coordinates), ACROSS), 0);
}

km_tensor km_onnx_embed(km_onnx *g, const km_embedding *embedding, km_onnx_points points)
{
    if (embedding->globe)
        return place_on_globe(g, embedding->globe, points);
    km_tensor read = NULL;
    int64_t *columns = km_onnx_new_indices(g, embedding->count, &read);
    if (!columns)
        return NULL;
    for (size_t k = 0; k < embedding->count; k++)
        columns[k] = (int64_t)embedding->features[k] - points.first_feature;
    km_tensor values = warp(g, embedding, gather(g, points.features, read, ACROSS));
    for (size_t l = 0; l < embedding->depth; l++)
        values = apply_layer(g, &embedding->layers[l], km_width_at(embedding, l), values);
    return values;
}
