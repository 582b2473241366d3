#include "columns/arrays.h"

#include "base/parallel.h"
#include "columns/scaler.h"

#include <math.h>
#include <string.h>

static km_status check_indices(km_context *ctx, km_arrays *arrays)
{
    km_view *view = &arrays->view;
    for (size_t i = 0; i < arrays->rows; i++) {
        const int64_t start = km_view_integer(view, view->starts, i), end = km_view_integer(view, view->starts, i + 1);
        if (start < 0 || end < start || (uint64_t)(end - start) > arrays->columns)
            return km_fail(ctx, KM_EDATA, "starts[%zu] and the next are not the ends of a row", i);
        for (int64_t k = start, last = -1; k < end; k++) {
            const int64_t index = km_view_integer(view, view->indices, (size_t)k);
            if (index <= last || (uint64_t)index >= arrays->columns)
                return km_fail(ctx, KM_EDATA, "indices[%lld] is %lld: a row's indices must rise, from 0 to below %zu",
                               (long long)k, (long long)index, arrays->columns);
            last = index;
        }
        view->longest_row = km_max(view->longest_row, (size_t)(end - start));
        view->size += (size_t)(end - start);
    }
    return KM_OK;
}

typedef struct {
    km_context *ctx;
    km_matrix matrix;
    bool *finite; /* of each row */
} finite_check;

static km_status check_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const finite_check *job = argument;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &job->matrix);
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    for (size_t i = first; i < last; i++) {
        const km_row row = km_matrix_read(&job->matrix, i, buffer);
        job->finite[i] = km_all_finite(row.values, row.count);
    }
    return KM_OK;
}

km_status km_arrays_check(km_context *ctx, km_arrays *arrays)
{
    enum { NUMBERS_PER_JOB = 1 << 18 };
    KM_SCRATCH(scratch);
    km_view *view = &arrays->view;
    view->longest_row = view->starts ? 0 : arrays->columns;
    view->size = arrays->rows * view->longest_row;
    if (view->starts)
        KM_TRY(check_indices(ctx, arrays));
    finite_check job = {
        ctx, {arrays->rows, arrays->columns, .view = view}, km_alloc_raw(&scratch, arrays->rows, sizeof(bool))};
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &job.matrix);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_parallel(ctx, arrays->rows, NUMBERS_PER_JOB * arrays->rows / (view->size + 1), check_rows, &job));
    for (size_t i = 0; i < arrays->rows; i++) {
        const km_row row = job.finite[i] ? (km_row){0} : km_matrix_read(&job.matrix, i, buffer);
        for (size_t k = 0; k < row.count; k++)
            if (!isfinite(row.values[k]))
                return km_fail(ctx, KM_EDATA, "entry (%zu, %u) of the matrix is %g, and must be finite", i,
                               km_row_index(row, k), row.values[k]);
    }
    return KM_OK;
}

/* The weighted mean of the entries' differences from `centre`, or of their squares. */
static double mean_deviation(const km_arrays *arrays, km_row_buffer buffer, double centre, bool squared)
{
    const km_matrix matrix = {arrays->rows, arrays->columns, .view = &arrays->view};
    double total = 0, weights = 0;
    for (size_t i = 0; i < arrays->rows; i++) {
        const km_row row = km_matrix_read(&matrix, i, buffer);
        const double weight = arrays->weights ? arrays->weights[i] : 1;
        double sum =
            (double)(arrays->columns - row.count) * (squared ? centre * centre : -centre); /* a sparse row's zeros */
#pragma omp simd reduction(+ : sum)
        for (size_t k = 0; k < row.count; k++)
            sum += (row.values[k] - centre) * (squared ? row.values[k] - centre : 1);
        total += weight * sum;
        weights += weight;
    }
    return weights > 0 ? total / weights / (double)arrays->columns : 0;
}

km_status km_arrays_variance(km_context *ctx, const km_arrays *arrays, double *variance)
{
    KM_SCRATCH(scratch);
    const km_row_buffer buffer =
        km_row_buffer_for(&scratch, &(km_matrix){arrays->rows, arrays->columns, .view = &arrays->view});
    KM_TRY(km_arena_check(ctx, &scratch));
    *variance = mean_deviation(arrays, buffer, mean_deviation(arrays, buffer, 0, false), true);
    return KM_OK;
}

/* Sparse features are numbered from 1, unless the training file had a 0. */
static bool counts_from_one(const km_schema *schema)
{
    return schema->sparse && !schema->zero_based && !schema->precomputed;
}

/* Aligned doubles in C order are used in place; any other layout becomes a view. `rows` is NULL for all. */
static km_matrix view_rows(km_arena *arena, const km_arrays *arrays, const km_schema *schema, const uint32_t *rows,
                           size_t count)
{
    km_view view = arrays->view;
    view.from_one = counts_from_one(schema);
    view.rows = rows;
    if (!rows && !view.starts && !view.from_one && view.precision == KM_DOUBLE &&
        view.column_stride == sizeof(double) && view.row_stride == (ptrdiff_t)(arrays->columns * sizeof(double)) &&
        (uintptr_t)view.values % sizeof(double) == 0)
        return (km_matrix){count, arrays->columns, .values = (double *)view.values};
    view.size = km_min(view.size, count * view.longest_row);
    return (km_matrix){count, arrays->columns + view.from_one, .view = km_clone(arena, &view, 1, sizeof view)};
}

static km_matrix scaled_copy(km_arena *arena, const km_schema *schema, const km_matrix *matrix)
{
    const km_sparse_scaler scaler = km_sparse_scaler_for(arena, schema);
    km_matrix scaled = schema->sparse
                           ? km_room_to_scale(arena, &scaler, matrix->rows, matrix->columns, km_matrix_size(matrix))
                           : km_matrix_dense(arena, matrix->rows, schema->features);
    const km_row_buffer buffer = km_row_buffer_for(arena, matrix);
    for (size_t i = 0; i < matrix->rows && !arena->failed; i++) {
        const km_row row = km_matrix_read(matrix, i, buffer);
        if (schema->sparse)
            km_scale_sparse_row(&scaler, row, &scaled);
        size_t next = 0, at = 0;
        for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
            if (column->role == KM_ROLE_NUMBER) {
                double features[KM_MOST_NUMBER_FEATURES];
                km_number_features(schema, column, km_row_seek(row, next++, &at), features);
                memcpy(scaled.values + i * scaled.columns + column->position, features,
                       km_column_width(column) * sizeof *features);
            }
    }
    return scaled;
}

km_status km_arrays_points(km_context *ctx, km_arena *arena, const km_arrays *arrays, const km_schema *schema,
                           size_t first, size_t count, km_points *points)
{
    uint32_t *rows = km_iota(arena, count);
    for (size_t i = 0; rows && i < count; i++)
        rows[i] += (uint32_t)first;
    *points = (km_points){count, view_rows(arena, arrays, schema, count < arrays->rows ? rows : NULL, count),
                          .whence = "", .origins = rows};
    const bool widens = !schema->sparse && schema->features > arrays->columns;
    if ((schema->scale != KM_SCALE_NONE || widens) && !arena->failed)
        points->numbers = scaled_copy(arena, schema, &points->numbers);
    return km_arena_check(ctx, arena);
}

/* `width` values for each listed row. They stay borrowed if every row is listed. */
static double *select_values(km_arena *arena, const km_arrays *arrays, km_selection kept, const double *values,
                             size_t width)
{
    if (!values || kept.count == arrays->rows)
        return (double *)values;
    double *chosen = km_alloc_raw(arena, kept.count, width * sizeof *chosen);
    for (size_t i = 0; chosen && i < kept.count; i++)
        memcpy(chosen + i * width, values + kept.rows[i] * width, width * sizeof *chosen);
    return chosen;
}

static km_status number_groups(km_context *ctx, km_arena *arena, const km_arrays *arrays, km_selection kept,
                               km_examples *examples)
{
    KM_SCRATCH(scratch);
    km_dictionary seen = {0};
    uint32_t *groups = km_alloc_raw(arena, kept.count, sizeof *groups);
    for (size_t i = 0; groups && i < kept.count; i++)
        groups[i] = km_dictionary_add(&scratch, &seen, &arrays->groups[kept.rows[i]], sizeof *arrays->groups);
    examples->groups = groups;
    examples->group_count = seen.count;
    return groups ? km_arena_check(ctx, &scratch) : km_out_of_memory(ctx);
}

km_status km_arrays_examples(km_context *ctx, km_arena *lasting, km_arena *arena, const km_arrays *arrays,
                             km_target_use target, bool precomputed, km_examples *examples)
{
    km_schema *schema = km_alloc(arena, 1, sizeof *schema);
    km_points *points = km_alloc(arena, 1, sizeof *points);
    km_selection kept = {0, km_alloc_raw(arena, arrays->rows, sizeof(uint32_t))};
    KM_TRY(km_arena_check(ctx, arena));
    if (target != KM_TARGET_NONE && !arrays->targets)
        return km_fail(ctx, KM_EDATA, "this method needs targets; give them with km_arrays_set_targets");
    if (precomputed && arrays->rows != arrays->columns)
        return km_fail(ctx, KM_EDATA, "a precomputed kernel must be square, but has %zu rows and %zu columns",
                       arrays->rows, arrays->columns);
    for (uint32_t i = 0; i < arrays->rows; i++)
        if (!arrays->weights || arrays->weights[i] > 0)
            kept.rows[kept.count++] = i;
    if (!kept.count)
        return km_fail(ctx, KM_EDATA, "no row has a weight above 0");
    KM_TRY(km_arrays_schema(ctx, lasting, arrays, precomputed, schema));
    *points = (km_points){
        .count = kept.count,
        .numbers = view_rows(arena, arrays, schema, kept.count < arrays->rows ? kept.rows : NULL, kept.count),
        .whence = "",
        .origins = kept.rows,
        .serials = precomputed ? kept.rows : NULL};
    *examples =
        (km_examples){.source = "the matrix",
                      .schema = schema,
                      .points = points,
                      .targets = {.classes = km_alloc(arena, kept.count, sizeof(uint32_t)),
                                  .columns = arrays->target_width,
                                  .values = select_values(arena, arrays, kept, arrays->targets, arrays->target_width),
                                  .weights = select_values(arena, arrays, kept, arrays->weights, 1),
                                  .errors = select_values(arena, arrays, kept, arrays->errors, 1),
                                  .error_columns = arrays->errors != NULL}};
    KM_TRY(km_arena_check(ctx, arena));
    if (target == KM_TARGET_CLASSES)
        KM_TRY(km_arrays_classify(ctx, lasting, arena, arrays, kept.count, schema, &examples->targets));
    return arrays->groups ? number_groups(ctx, arena, arrays, kept, examples) : KM_OK;
}
