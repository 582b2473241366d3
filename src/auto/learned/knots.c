#include "auto/learned/knots.h"

#include "base/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PIECES = 32, MOST_KNOTS = MOST_PIECES + 1 };

typedef struct {
    size_t count;
    double knots[MOST_KNOTS];
    float standard[MOST_KNOTS], rank[MOST_KNOTS];
} warp_outline;

typedef struct {
    size_t rows;
    double *values; /* a row for each feature */
    warp_outline *outlines;
} sampled_features;

/* The end of the run of equal values that starts at `first`. */
static size_t end_of_run(const double *sorted, size_t count, size_t first)
{
    size_t last = first + 1;
    while (last < count && sorted[last] == sorted[first])
        last++;
    return last;
}

/* Relative to the largest size, so that no square overflows. */
static double standard_deviation(const double *sorted, size_t count)
{
    const double unit = fmax(fabs(sorted[0]), fabs(sorted[count - 1]));
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        mean += sorted[i] / unit / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (sorted[i] / unit - mean) * (sorted[i] / unit - mean);
    return unit * sqrt(squares / (double)count);
}

/* Knots at equal quantiles, where no one value weighs more than a piece, so that ties leave knots for the rest. */
static void outline_sorted(const double *sorted, size_t n, warp_outline *out)
{
    const double most = (double)n / MOST_PIECES;
    double total = 0, rank_squares = 0, ranks[MOST_KNOTS] = {0};
    size_t distinct = 0;
    for (size_t first = 0, last = 0; first < n; first = last, distinct++) {
        last = end_of_run(sorted, n, first);
        total += fmin((double)(last - first), most);
        rank_squares += (double)(last - first) * pow((double)(first + last) / 2 - (double)n / 2, 2);
    }
    double passed = 0, next = 0;
    for (size_t first = 0, last = 0; first < n; first = last) {
        last = end_of_run(sorted, n, first);
        const double weight = fmin((double)(last - first), most), place = (passed + weight / 2) / total * MOST_PIECES;
        passed += weight;
        if (distinct > MOST_KNOTS && last < n && (place < next || out->count == MOST_PIECES))
            continue;
        ranks[out->count] = (double)(first + last) / 2;
        out->knots[out->count++] = sorted[first];
        next = floor(place) + 1;
    }
    const double deviation = standard_deviation(sorted, n), rank_deviation = sqrt(rank_squares / (double)n);
    for (size_t t = 0; t + 1 < out->count; t++) {
        out->standard[t] = (float)(out->knots[t + 1] / deviation - out->knots[t] / deviation);
        out->rank[t] = (float)((ranks[t + 1] - ranks[t]) / rank_deviation);
    }
}

/* A feature of two values, such as a category's, rises by 1 however rare one of them is. */
static km_status outline_features(void *argument, size_t first, size_t last, size_t worker)
{
    const sampled_features *sample = argument;
    (void)worker;
    for (size_t k = first; k < last; k++) {
        double *values = sample->values + k * sample->rows, low = values[0], high = values[0];
        bool two_valued = true;
        for (size_t i = 0; i < sample->rows; i++) {
            low = values[i] < low ? values[i] : low;
            high = values[i] > high ? values[i] : high;
        }
        for (size_t i = 0; i < sample->rows; i++)
            two_valued &= values[i] == low || values[i] == high;
        if (two_valued) {
            sample->outlines[k] = (warp_outline){low < high ? 2 : 0, {low, high}, {1}, {1}};
        } else {
            qsort(values, sample->rows, sizeof *values, km_compare_doubles);
            outline_sorted(values, sample->rows, &sample->outlines[k]);
        }
    }
    return KM_OK;
}

const km_column *km_column_of_feature(const km_schema *schema, uint32_t feature)
{
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        if (km_column_width(column) && feature - column->position < km_column_width(column))
            return column;
    return NULL;
}

static void add_feature(const km_schema *schema, uint32_t feature, const warp_outline *outline, km_knots *knots)
{
    const size_t k = knots->count++, start = knots->starts[k];
    const km_column *column = km_column_of_feature(schema, feature);
    knots->column_count += !k || !column || knots->features[k - 1] < column->position;
    knots->features[k] = feature;
    knots->columns[k] = (uint32_t)knots->column_count - 1;
    knots->starts[k + 1] = start + outline->count;
    memcpy(knots->knots + start, outline->knots, outline->count * sizeof *knots->knots);
    memcpy(knots->standard + start, outline->standard, outline->count * sizeof *knots->standard);
    memcpy(knots->rank + start, outline->rank, outline->count * sizeof *knots->rank);
}

km_status km_place_knots(km_context *ctx, km_arena *arena, const km_schema *schema, const km_matrix *points,
                         const uint32_t *features, size_t count, km_knots *knots)
{
    enum { SAMPLE_NUMBERS = 1 << 22 };
    KM_SCRATCH(scratch);
    const size_t rows = km_min(points->rows, SAMPLE_NUMBERS / km_max(count, 1));
    const km_row_buffer buffer = km_row_buffer_for(&scratch, points);
    sampled_features sample = {rows, km_alloc_raw(&scratch, count, rows * sizeof(double)),
                               km_alloc(&scratch, count, sizeof(warp_outline))};
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t i = 0; i < rows; i++) {
        const km_row row = km_matrix_read(points, i * points->rows / rows, buffer);
        for (size_t k = 0, at = 0; k < count; k++)
            sample.values[k * rows + i] = km_row_seek(row, features ? features[k] : k, &at);
    }
    KM_TRY(km_parallel(ctx, count, 1, outline_features, &sample));
    *knots = (km_knots){.features = km_alloc(arena, count, sizeof(uint32_t)),
                        .columns = km_alloc(arena, count, sizeof(uint32_t)),
                        .starts = km_alloc(arena, count + 1, sizeof(size_t)),
                        .knots = km_alloc(arena, count, MOST_KNOTS * sizeof(double)),
                        .standard = km_alloc(arena, count, MOST_KNOTS * sizeof(float)),
                        .rank = km_alloc(arena, count, MOST_KNOTS * sizeof(float))};
    KM_TRY(km_arena_check(ctx, arena));
    for (uint32_t k = 0; k < count; k++)
        if (sample.outlines[k].count)
            add_feature(schema, features ? features[k] : k, &sample.outlines[k], knots);
    return KM_OK;
}
