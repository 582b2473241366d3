/* The probabilities of classes from those of their pairs: the p with sum 1 that minimises p'Mp. The library stops as
 * early as libsvm does, so to agree with it the graph takes the same steps. Classes are in the order of their places.
 */
#include "model/formats/onnx/stages.h"

/* With R(a,b) the probability that b beats a, and 0 for a = b: M(a,a) = sum_b R(a,b)^2 and M(a,b) = -R(a,b) R(b,a). */
static km_tensor make_matrices(km_onnx *g, const km_decoder *decoder, km_tensor second_wins, km_tensor identity)
{
    const size_t k = decoder->classes, pairs = decoder->outputs;
    km_tensor of_r = NULL, of_transpose = NULL;
    int64_t *r = km_onnx_new_indices(g, k * k, &of_r), *transpose = km_onnx_new_indices(g, k * k, &of_transpose);
    if (!r || !transpose)
        return NULL;
    for (size_t i = 0, pair = 0; i < k; i++)
        for (size_t j = i + 1; j < k; j++, pair++) {
            const size_t a = decoder->places[i], b = decoder->places[j];
            r[a * k + b] = transpose[b * k + a] = (int64_t)(1 + pair);
            r[b * k + a] = transpose[a * k + b] = (int64_t)(1 + pairs + pair);
        }
    const km_tensor parts[] = {expand(g, scalar(g, 0), second_wins, 1), second_wins, affine(g, -1, second_wins, 1)};
    const km_tensor chances = concat(g, parts, KM_COUNT(parts), ACROSS), square = KM_INDICES(g, (int64_t)k, (int64_t)k);
    const km_tensor losses = gather(g, chances, KM_APPLY(g, "Reshape", of_r, square), ACROSS);
    const km_tensor wins = gather(g, chances, KM_APPLY(g, "Reshape", of_transpose, square), ACROSS);
    const km_tensor diagonal = unsqueeze(g, sum_out(g, times(g, losses, losses), 2), 2);
    return minus(g, times(g, diagonal, identity), times(g, losses, wins));
}

/* p'Mp - Mp, for a state whose rows are p and then Mp. */
static km_tensor residuals(km_onnx *g, km_tensor state, size_t k)
{
    const km_tensor mp = columns_of(g, state, k, 2 * k);
    return minus(g, row_sums(g, times(g, columns_of(g, state, 0, k), mp)), mp);
}

/* Minimises along each coordinate in turn, in the rows where `unsettled` is 1. Row t of `directions` is what a unit
 * step in p(t) adds to the state. */
static km_tensor sweep(km_onnx *g, km_tensor state, km_tensor directions, km_tensor unsettled, size_t k)
{
    const km_onnx_loop loop = km_onnx_begin_loop(g, km_onnx_integer(g, k), state);
    const km_tensor t = unsqueeze(g, loop.trip, 0), direction = gather(g, directions, loop.trip, 1);
    const km_tensor curvature = gather(g, direction, plus(g, t, km_onnx_integer(g, k)), ACROSS);
    const km_tensor step = times(g, unsettled, over(g, gather(g, residuals(g, loop.state, k), t, ACROSS), curvature));
    const km_tensor moved = plus(g, loop.state, times(g, step, direction));
    return km_onnx_end_loop(g, loop, over(g, moved, affine(g, 1, step, 1)), NULL);
}

km_tensor km_onnx_couple(km_onnx *g, const km_decoder *decoder, km_tensor second_wins)
{
    const size_t k = decoder->classes;
    const double tolerance = 0.005 / (double)k;
    km_tensor identity = NULL, order = NULL;
    double *ones = km_onnx_new_matrix(g, k, k, &identity);
    int64_t *places = km_onnx_new_indices(g, k, &order);
    if (!ones || !places)
        return NULL;
    for (size_t c = 0; c < k; c++) {
        ones[c * k + c] = 1;
        places[c] = decoder->places[c];
    }
    const km_tensor m = make_matrices(g, decoder, second_wins, identity);
    const km_tensor halves[] = {KM_APPLY(g, "Expand", identity, KM_APPLY(g, "Shape", m)), m};
    const km_tensor directions = concat(g, halves, KM_COUNT(halves), 2);
    const km_tensor even = affine(g, 1 / (double)k, sum_out(g, directions, 1), 0);

    const km_onnx_loop loop = km_onnx_begin_loop(g, km_onnx_integer(g, km_max(100, k)), even);
    const km_tensor errors = KM_APPLY(g, "Abs", residuals(g, loop.state, k));
    const km_tensor violations = row_sums(g, indicator(g, errors, "GreaterOrEqual", scalar(g, tolerance)));
    const km_tensor next = sweep(g, loop.state, directions, KM_APPLY(g, "Sign", violations), k);
    const km_tensor again = cast(g, sum_out(g, sum_out(g, violations, ACROSS), DOWN), KM_ONNX_BOOL);
    return gather(g, km_onnx_end_loop(g, loop, next, again), order, ACROSS);
}
