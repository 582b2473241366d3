#include "explain/mean_row.h"

#include "columns/scaler.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* The stored points of a Fourier basis are frequencies, which say nothing of the rows. */
static size_t stored_rows(const km_model *model)
{
    return model->members->basis ? 0 : model->members->points.count;
}

/* Of every so many of the first `count` rows. `means` is zeroed. Marks the arena if memory runs out. */
static void find_means(km_arena *arena, const km_matrix *rows, size_t count, size_t stride, size_t features,
                       double *means)
{
    const km_row_buffer buffer = km_row_buffer_for(arena, rows);
    for (size_t i = 0; i < count && !arena->failed; i += stride) {
        const km_row row = km_matrix_read(rows, i, buffer);
        if (!row.indices)
            cblas_daxpy((int)km_min(row.count, features), 1, row.values, 1, means, 1);
        else
            for (size_t k = 0; k < row.count && row.indices[k] < features; k++)
                means[row.indices[k]] += row.values[k];
    }
    for (size_t f = 0; f < features && count && !arena->failed; f++)
        means[f] /= (double)km_pieces(count, stride);
}

km_status km_keep_column_means(km_context *ctx, const km_points *training, km_schema *schema)
{
    enum { MOST_NUMBERS = 1 << 22, LEAST_ROWS = 1000 }; /* to read, so that the quickest fits are no slower */
    KM_SCRATCH(scratch);
    if (schema->sparse || schema->precomputed)
        return KM_OK;
    const size_t count = training->count, most = km_max(MOST_NUMBERS / schema->features, LEAST_ROWS);
    double *means = km_alloc(&scratch, schema->features, sizeof *means);
    find_means(&scratch, &training->numbers, count, km_pieces(count, most), schema->features, means);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        if (column->role == KM_ROLE_NUMBER && isfinite(means[column->position]))
            column->mean = means[column->position];
    return KM_OK;
}

/* One sparse row, with the mean of each index that most of the rows have. Marks the arena if memory runs out. */
static km_matrix common_means(km_arena *arena, const km_matrix *rows, size_t count, size_t columns)
{
    KM_SCRATCH(scratch);
    const km_used_columns used = count ? km_matrix_used_columns(&scratch, rows) : (km_used_columns){0};
    const km_row_buffer buffer = km_row_buffer_for(&scratch, rows);
    double *sums = km_alloc(&scratch, used.count, sizeof *sums);
    size_t common = 0;
    for (size_t c = 0; c < used.count && !scratch.failed; c++)
        common += 2 * (size_t)used.uses[c] > count;
    km_matrix mean = km_matrix_sparse(arena, 1, columns, common);
    arena->failed |= scratch.failed;
    if (arena->failed)
        return mean;
    for (size_t i = 0; common && i < count; i++) {
        const km_row row = km_matrix_read(rows, i, buffer);
        for (size_t k = 0; k < row.count; k++)
            sums[km_used_position(&used, row.indices[k])] += row.values[k];
    }
    for (size_t c = 0; c < used.count; c++)
        if (2 * (size_t)used.uses[c] > count)
            km_matrix_push(&mean, used.columns[c], sums[c] / (double)count);
    km_matrix_end_row(&mean);
    return mean;
}

/* A number's column has its own mean. */
static bool has_other_than_numbers(const km_schema *schema)
{
    size_t numbers = 0;
    for (size_t c = 0; c < schema->column_count; c++)
        numbers += schema->columns[c].role == KM_ROLE_NUMBER;
    return numbers < schema->features;
}

km_status km_keep_feature_means(km_context *ctx, const km_points *training, bool learned, km_model *model)
{
    const km_schema *schema = &model->schema;
    const bool has_head = model->members->scorer.feature_count;
    if (schema->sparse && has_head) {
        model->common_means = common_means(&model->arena, &training->numbers, training->count, schema->features + 1);
    } else if (!schema->sparse && (learned || (has_head && has_other_than_numbers(schema)))) {
        model->feature_means = km_alloc(&model->arena, schema->features, sizeof(double));
        find_means(&model->arena, &training->numbers, training->count, 1, schema->features, model->feature_means);
    }
    return km_arena_check(ctx, &model->arena);
}

static km_matrix mean_of_table(km_arena *arena, const km_model *model)
{
    const km_schema *schema = &model->schema;
    const bool known = model->feature_means || stored_rows(model);
    const km_matrix mean = km_matrix_dense(arena, 1, schema->features);
    if (arena->failed)
        return mean;
    if (model->feature_means)
        memcpy(mean.values, model->feature_means, mean.columns * sizeof *mean.values);
    else
        find_means(arena, &model->members->points.numbers, stored_rows(model), 1, mean.columns, mean.values);
    for (size_t c = 0; c < schema->column_count; c++) {
        const km_column *column = &schema->columns[c];
        if (column->role == KM_ROLE_NUMBER)
            mean.values[column->position] = km_scaled_number(schema, column, column->mean);
        else if (column->coded)
            mean.values[column->position] = (double)km_unseen_code(column);
        for (size_t k = 0; column->role == KM_ROLE_CATEGORY && !column->coded && !known && k < column->levels.count;
             k++)
            mean.values[column->position + k] = 1 / (double)column->levels.count;
    }
    return mean;
}

static km_matrix mean_of_sparse(km_arena *arena, const km_model *model)
{
    const km_matrix *rows = model->common_means.rows ? &model->common_means : &model->members->points.numbers;
    /* Standard scaling has moved the exact mean to 0. */
    const bool is_zero = model->schema.scale == KM_SCALE_STANDARD || !rows->starts || model->members->basis;
    return common_means(arena, rows, is_zero ? 0 : rows->rows, km_max(rows->columns, model->schema.features + 1));
}

km_status km_mean_row(km_context *ctx, km_arena *arena, const km_model *model, km_points *mean)
{
    enum { EMPTY_GRAPH = 2 }; /* its items: no nodes, and where their neighbours end */
    const km_schema *schema = &model->schema;
    *mean = (km_points){.count = 1,
                        .numbers = schema->sparse ? mean_of_sparse(arena, model) : mean_of_table(arena, model),
                        .object_count = schema->objects,
                        .objects = km_alloc(arena, schema->objects, sizeof(km_sequences)),
                        .whence = " of the baseline",
                        .origins = km_alloc(arena, 1, sizeof(uint32_t))};
    for (size_t c = 0; c < schema->column_count && !arena->failed; c++) {
        const km_role role = schema->columns[c].role;
        const size_t starts[] = {0, role == KM_ROLE_GRAPH ? EMPTY_GRAPH : 0};
        if (role == KM_ROLE_STRING || role == KM_ROLE_GRAPH)
            mean->objects[schema->columns[c].position] = (km_sequences){km_clone(arena, starts, 2, sizeof *starts),
                                                                        km_alloc(arena, EMPTY_GRAPH, sizeof(uint32_t))};
    }
    return km_arena_check(ctx, arena);
}

km_status km_move_to_nearest_stored(km_context *ctx, km_arena *arena, const km_model *model, km_points *mean)
{
    km_row nearest = km_matrix_row(&model->members->points.numbers, 0);
    double least = INFINITY;
    for (size_t i = 0; i < model->members->points.count; i++) {
        const km_row row = km_matrix_row(&model->members->points.numbers, i);
        double distance = 0; /* |x - mean|^2 - |mean|^2 */
        for (size_t k = 0; k < row.count; k++)
            distance += row.values[k] * (row.values[k] - 2 * km_matrix_at(&mean->numbers, 0, km_row_index(row, k)));
        if (distance < least) {
            least = distance;
            nearest = row;
        }
    }
    const size_t columns = mean->numbers.columns;
    const bool sparse = model->schema.sparse;
    mean->numbers = sparse ? km_matrix_sparse(arena, 1, columns, nearest.count) : km_matrix_dense(arena, 1, columns);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t k = 0; k < nearest.count; k++)
        if (sparse)
            km_matrix_push(&mean->numbers, (uint32_t)km_row_index(nearest, k), nearest.values[k]);
        else
            mean->numbers.values[km_row_index(nearest, k)] = nearest.values[k];
    if (sparse)
        km_matrix_end_row(&mean->numbers);
    return KM_OK;
}
