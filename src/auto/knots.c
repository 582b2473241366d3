#include "auto/knots.h"

#include "auto/screen.h"
#include "base/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KNOTS = KM_MOST_PIECES + 1 };

typedef struct {
    size_t count;
    bool constant;
    double knots[MOST_KNOTS];
    float standard[MOST_KNOTS], rank[MOST_KNOTS];
} warp_outline;

typedef struct {
    size_t rows, pieces;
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
static void outline_sorted(const double *sorted, size_t n, size_t pieces, warp_outline *out)
{
    const double most = (double)n / (double)pieces;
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
        const double weight = fmin((double)(last - first), most),
                     place = (passed + weight / 2) / total * (double)pieces;
        passed += weight;
        if (distinct > pieces + 1 && last < n && (place < next || out->count == pieces))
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
            sample->outlines[k] = (warp_outline){2, low == high, {low, low < high ? high : low + 1}, {1}, {1}};
        } else {
            qsort(values, sample->rows, sizeof *values, km_compare_doubles);
            outline_sorted(values, sample->rows, sample->pieces, &sample->outlines[k]);
        }
    }
    return KM_OK;
}

static double input_of(const km_coded *coded, double value)
{
    return coded ? coded->log_counts[(size_t)value] : value;
}

/* A code that no row has counts as one that a single row has. */
static void count_codes(km_arena *arena, const km_examples *examples, km_knots *knots)
{
    const km_schema *schema = examples->schema;
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++) {
        if (!column->coded || !KM_RESERVE(arena, knots->coded, knots->coded_count + 1))
            continue;
        const size_t count = km_unseen_code(column) + 1;
        double *counts = km_alloc(arena, count, sizeof *counts);
        for (size_t i = 0; counts && i < examples->points->count; i++)
            counts[(size_t)km_matrix_at(&examples->points->numbers, i, column->position)]++;
        for (size_t code = 0; counts && code < count; code++)
            counts[code] = log(fmax(counts[code], 1));
        knots->coded[knots->coded_count++] = (km_coded){(uint32_t)column->position, count, counts};
    }
}

static const km_coded *find_coded(const km_knots *knots, uint32_t feature)
{
    for (size_t c = 0; c < knots->coded_count; c++)
        if (knots->coded[c].feature == feature)
            return &knots->coded[c];
    return NULL;
}

/* Of constant features, only a category's are kept, since a new level changes them. */
static void add_input(const km_examples *examples, uint32_t feature, const warp_outline *outline, km_knots *knots)
{
    const size_t k = knots->count, start = knots->starts[k];
    const km_column *column = km_column_of_feature(examples->schema, feature);
    if (column && column->position == feature &&
        ((examples->hides_directed && column->direction) || (examples->hides_time && column == examples->time_column)))
        return;
    if (outline->constant && !(column && column->role == KM_ROLE_CATEGORY && column->levels.count > 1))
        return;
    knots->column_count += !k || !column || knots->features[k - 1] < column->position;
    knots->features[knots->count++] = feature;
    knots->columns[k] = (uint32_t)knots->column_count - 1;
    knots->codes[k] = find_coded(knots, feature);
    knots->constant[k] = outline->constant;
    knots->starts[k + 1] = start + outline->count;
    memcpy(knots->knots + start, outline->knots, outline->count * sizeof *knots->knots);
    memcpy(knots->standard + start, outline->standard, outline->count * sizeof *knots->standard);
    memcpy(knots->rank + start, outline->rank, outline->count * sizeof *knots->rank);
}

static km_status outline_inputs(km_context *ctx, const km_matrix *points, const km_knots *knots,
                                const uint32_t *features, size_t count, size_t pieces, warp_outline *outlines)
{
    enum { SAMPLE_NUMBERS = 1 << 22, MOST_ROWS = 1 << 15 };
    KM_SCRATCH(scratch);
    const size_t rows = km_min(km_min(points->rows, MOST_ROWS), SAMPLE_NUMBERS / km_max(count, 1));
    const km_row_buffer buffer = km_row_buffer_for(&scratch, points);
    sampled_features sample = {rows, pieces, km_alloc_raw(&scratch, count, rows * sizeof(double)), outlines};
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t i = 0; i < rows; i++) {
        const km_row row = km_matrix_read(points, i * points->rows / rows, buffer);
        for (size_t k = 0, at = 0; k < count; k++)
            sample.values[k * rows + i] = input_of(find_coded(knots, features[k]), km_row_seek(row, features[k], &at));
    }
    return km_parallel(ctx, count, 1, outline_features, &sample);
}

km_status km_place_knots(km_context *ctx, km_arena *arena, const km_examples *examples, km_selection rows,
                         size_t pieces, km_knots *knots)
{
    KM_SCRATCH(scratch);
    const km_matrix *points = &examples->points->numbers;
    const km_used_columns used = km_is_sparse(points) && examples->schema->sparse
                                     ? km_matrix_used_columns(&scratch, points)
                                     : (km_used_columns){.count = points->columns};
    const size_t count = km_min(used.count, KM_MOST_LEARNED_FEATURES);
    uint32_t *features =
        used.columns ? km_clone(&scratch, used.columns, count, sizeof *features) : km_iota(&scratch, count);
    warp_outline *outlines = km_alloc(&scratch, count, sizeof *outlines);
    *knots = (km_knots){.features = km_alloc(arena, count, sizeof(uint32_t)),
                        .columns = km_alloc(arena, count, sizeof(uint32_t)),
                        .codes = km_alloc(arena, count, sizeof(km_coded *)),
                        .constant = km_alloc(arena, count, sizeof(bool)),
                        .starts = km_alloc(arena, count + 1, sizeof(size_t)),
                        .knots = km_alloc(arena, count, (pieces + 1) * sizeof(double)),
                        .standard = km_alloc(arena, count, (pieces + 1) * sizeof(float)),
                        .rank = km_alloc(arena, count, (pieces + 1) * sizeof(float)),
                        .screened = count < used.count};
    count_codes(arena, examples, knots);
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    if (knots->screened)
        KM_TRY(km_screen_features(ctx, examples, rows, features));
    KM_TRY(outline_inputs(ctx, points, knots, features, count, pieces, outlines));
    if (count && examples->schema->objects) /* text may be all that there is to learn from, beside a level kernel */
        outlines[0].constant = false;
    for (size_t k = 0; k < count; k++)
        add_input(examples, features[k], &outlines[k], knots);
    return KM_OK;
}

bool km_knots_vary(const km_knots *knots)
{
    bool varies = knots->coded_count;
    for (size_t k = 0; k < knots->count; k++)
        varies |= !knots->constant[k];
    return varies;
}

typedef struct {
    km_context *ctx;
    const km_knots *knots;
    const km_matrix *points;
    const uint32_t *rows;
    bool by_input;
    const km_located *out;
} locating;

static km_status locate_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const locating *job = argument;
    const km_knots *knots = job->knots;
    const size_t n = job->out->count;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, job->points);
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    for (size_t i = first; i < last; i++) {
        const km_row row = km_matrix_read(job->points, job->rows[i], buffer);
        for (size_t k = 0, c = 0, at = 0; k < knots->count; k++) {
            const double value = km_row_seek(row, knots->features[k], &at);
            double share = 0;
            const size_t piece = km_find_piece(knots->knots + knots->starts[k], km_knot_count(knots, k),
                                               input_of(knots->codes[k], value), &share);
            job->out->places[job->by_input ? k * n + i : i * knots->count + k] = (float)((double)piece + share);
            if (knots->codes[k])
                job->out->codes[job->by_input ? c++ * n + i : i * knots->coded_count + c++] = (uint32_t)value;
        }
    }
    return KM_OK;
}

km_status km_locate(km_context *ctx, km_arena *arena, const km_knots *knots, const km_matrix *points, km_selection rows,
                    bool by_input, km_located *located)
{
    enum { ROWS_PER_JOB = 2048 };
    *located = (km_located){rows.count, km_alloc_raw(arena, rows.count, knots->count * sizeof(float)),
                            km_alloc_raw(arena, rows.count, knots->coded_count * sizeof(uint32_t))};
    KM_TRY(km_arena_check(ctx, arena));
    return km_parallel(ctx, rows.count, ROWS_PER_JOB, locate_rows,
                       &(locating){ctx, knots, points, rows.rows, by_input, located});
}

void km_export_warp(km_arena *arena, const km_knots *knots, size_t k, const float *heights, size_t stride,
                    const float *by_code, km_embedding *embedding)
{
    const km_coded *coded = knots->codes[k];
    const double *own = knots->knots + knots->starts[k];
    const size_t count = coded ? coded->count : km_knot_count(knots, k);
    double *out = km_add_warp(arena, embedding, knots->features[k], coded ? NULL : own, count);
    for (size_t t = 0; out && t < count; t++) {
        double share = 0;
        const size_t piece = km_find_piece(own, km_knot_count(knots, k), coded ? coded->log_counts[t] : own[t], &share);
        out[t] = (heights ? (1 - share) * heights[piece * stride] + share * heights[(piece + 1) * stride] : 0) +
                 (by_code ? by_code[t * stride] : 0);
    }
}
