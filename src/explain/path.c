#include "explain/path.h"

#include <math.h>
#include <stdlib.h>

km_path km_path_between(km_arena *arena, const km_schema *schema, const km_points *start, const km_points *ends,
                        size_t j)
{
    const km_row a = km_matrix_row(&start->numbers, 0), b = km_matrix_row(&ends->numbers, j);
    km_path path = {.schema = schema,
                    .features = km_alloc_raw(arena, a.count + b.count, sizeof(uint32_t)),
                    .from = km_alloc_raw(arena, a.count + b.count, sizeof(double)),
                    .to = km_alloc_raw(arena, a.count + b.count, sizeof(double)),
                    .coded = km_alloc(arena, a.count + b.count, sizeof(bool)),
                    .columns = km_max(start->numbers.columns, ends->numbers.columns),
                    .origin = ends->origins[j]};
    for (size_t p = 0, q = 0; (p < a.count || q < b.count) && !arena->failed;) {
        const size_t in_a = p < a.count ? km_row_index(a, p) : SIZE_MAX,
                     in_b = q < b.count ? km_row_index(b, q) : SIZE_MAX;
        path.features[path.count] = (uint32_t)km_min(in_a, in_b);
        path.from[path.count] = in_a <= in_b ? a.values[p++] : 0;
        path.to[path.count] = in_b <= in_a ? b.values[q++] : 0;
        path.count += path.from[path.count] != 0 || path.to[path.count] != 0;
    }
    for (size_t c = 0; c < schema->column_count && !arena->failed; c++) {
        const km_column *column = &schema->columns[c];
        const uint32_t place = column->coded ? km_path_place(&path, (uint32_t)column->position) : KM_NONE;
        if (place != KM_NONE)
            path.coded[place] = true;
    }
    return path;
}

uint32_t km_path_place(const km_path *path, uint32_t feature)
{
    const uint32_t *found = bsearch(&feature, path->features, path->count, sizeof feature, km_compare_indices);
    return found ? (uint32_t)(found - path->features) : KM_NONE;
}

double km_path_value(const km_path *path, size_t k, double t)
{
    return t == 1 ? path->to[k] : path->from[k] + t * (path->to[k] - path->from[k]);
}

/* The times rise, so the piece of the warp is seldom far from the last. */
void km_path_warp(const km_path *path, uint32_t place, const km_embedding *embedding, size_t k, const double *times,
                  size_t count, double *out)
{
    const size_t start = embedding->starts[k], knot_count = embedding->starts[k + 1] - start;
    if (place == KM_NONE || path->coded[place] || !knot_count) {
        const double from = km_warp(embedding, k, place == KM_NONE ? 0 : path->from[place]),
                     to = place == KM_NONE ? from : km_warp(embedding, k, path->to[place]);
        for (size_t n = 0; n < count; n++)
            out[n] = times[n] == 1 ? to : from + times[n] * (to - from);
        return;
    }
    const double *knots = embedding->knots + start, *heights = embedding->heights + start;
    double share = 0;
    size_t piece = km_find_piece(knots, knot_count, path->from[place], &share);
    for (size_t n = 0; n < count; n++) {
        const double value = km_path_value(path, place, times[n]);
        while (piece && value < knots[piece])
            piece--;
        while (piece + 2 < knot_count && value >= knots[piece + 1])
            piece++;
        share = km_share_of_piece(knots + piece, value);
        out[n] = heights[piece] + share * (heights[piece + 1] - heights[piece]);
    }
}

/* The sum of the warped features at t, each with the sign that makes it rise along the path. Warps are monotone, so its
 * changes are the l1 length of the warped path. */
static double warped_length(const km_path *path, double t)
{
    double length = 0;
    for (size_t e = 0; e < path->schema->embedding_count; e++) {
        const km_embedding *embedding = &path->schema->embeddings[e];
        for (size_t f = 0, k = 0; f < embedding->count; f++) {
            while (k < path->count && path->features[k] < embedding->features[f])
                k++;
            if (k == path->count || path->features[k] != embedding->features[f] || path->from[k] == path->to[k] ||
                path->coded[k])
                continue;
            const bool rises =
                embedding->heights[embedding->starts[f + 1] - 1] > embedding->heights[embedding->starts[f]];
            const double height = km_warp(embedding, f, km_path_value(path, k, t));
            length += rises == (path->to[k] > path->from[k]) ? height : -height;
        }
    }
    return length;
}

/* Sets times[0..count] so that (t + the share of the warped length so far) / 2 rises evenly, each by bisection. */
static void choose_times(const km_path *path, size_t count, double *times)
{
    enum { MOST_HALVINGS = 52, PARTS = 16 }; /* a time may miss its place by one such part of the spacing */
    const double start = warped_length(path, 0), whole = warped_length(path, 1) - start;
    for (size_t n = 0; n <= count; n++) {
        const double wanted = times[n] = (double)n / (double)count;
        double low = n ? times[n - 1] : 0, high = fmin(low + 4 / (double)count, 1);
        for (int halving = 0; whole > 0 && n && n < count && halving < MOST_HALVINGS; halving++) {
            const double t = times[n] = (low + high) / 2;
            const double miss = (t + (warped_length(path, t) - start) / whole) / 2 - wanted;
            if (fabs(miss) * PARTS * (double)count < 1)
                break;
            *(miss < 0 ? &low : &high) = t;
        }
    }
}

/* The points at every second time. */
static km_points points_at(km_arena *arena, const km_path *path, const double *times, size_t count)
{
    km_points points = {.count = count,
                        .numbers = path->schema->sparse
                                       ? km_matrix_sparse(arena, count, path->columns, count * path->count)
                                       : km_matrix_dense(arena, count, path->columns),
                        .whence = " on its way from the baseline",
                        .origins = km_alloc_raw(arena, count, sizeof(uint32_t))};
    for (size_t j = 0; j < count && !arena->failed; j++) {
        points.origins[j] = path->origin;
        for (size_t k = 0; k < path->count; k++)
            if (path->schema->sparse)
                km_matrix_push(&points.numbers, path->features[k], km_path_value(path, k, times[2 * j]));
            else
                points.numbers.values[j * path->columns + path->features[k]] = km_path_value(path, k, times[2 * j]);
        if (path->schema->sparse)
            km_matrix_end_row(&points.numbers);
    }
    return points;
}

km_status km_path_cut(km_context *ctx, km_arena *arena, km_path *path, size_t steps)
{
    double *times = path->times = km_alloc_raw(arena, 2 * steps + 1, sizeof *times);
    KM_TRY(km_arena_check(ctx, arena));
    choose_times(path, 2 * steps, times);
    path->steps = steps;
    path->nodes = points_at(arena, path, times, steps + 1);
    path->middles = points_at(arena, path, times + 1, steps);
    return km_arena_check(ctx, arena);
}
