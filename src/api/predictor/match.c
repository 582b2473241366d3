/* How a file's columns and rows answer to those that a model was fitted to. */
#include "api/predictor/predictor.h"
#include "io/date.h"

#include <math.h>
#include <string.h>

km_status km_predictor_check(const km_predictor *predictor, const km_data *data)
{
    KM_SCRATCH(scratch);
    const km_heading *made_for = &predictor->heading, *given = &data->heading;
    if (given->sparse != made_for->sparse)
        return km_fail(predictor->ctx, KM_EDATA, "%s is %s, but the predictor was made for %s", given->source,
                       given->sparse ? "sparse" : "a table", given->sparse ? "a table" : "sparse data");
    if (given->columns != made_for->columns)
        return km_fail(predictor->ctx, KM_EDATA, "%s has %zu columns, but the predictor was made for a heading of %zu",
                       given->source, given->columns, made_for->columns);
    const km_schema *schema = &predictor->model->schema;
    for (size_t c = 0; c < schema->column_count && schema->named && given->named && made_for->named; c++) {
        const uint32_t source = predictor->encoder.sources[c];
        if (km_is_feature(schema->columns[c].role) && strcmp(given->names[source], made_for->names[source]) != 0 &&
            km_heading_find(&scratch, given, made_for->names[source]) != source)
            return scratch.failed
                       ? km_out_of_memory(predictor->ctx)
                       : km_fail(predictor->ctx, KM_EDATA,
                                 "%s has \"%.60s\" as column %u, but the predictor was made for \"%.60s\" there",
                                 given->source, given->names[source], source + 1, made_for->names[source]);
    }
    return KM_OK;
}

km_use km_predictor_use(const km_predictor *predictor, size_t column)
{
    const km_schema *schema = &predictor->model->schema;
    for (size_t c = 0; c < schema->column_count && predictor->encoder.sources; c++) {
        const km_role role = schema->columns[c].role;
        if (predictor->encoder.sources[c] != column || !km_is_feature(role))
            continue;
        if (schema->precomputed || role > KM_ROLE_CATEGORY)
            return KM_USE_OBJECT;
        return role == KM_ROLE_NUMBER ? KM_USE_NUMBER : KM_USE_CATEGORY;
    }
    return KM_USE_NONE;
}

km_dating km_predictor_dating(const km_predictor *predictor, size_t column)
{
    const km_schema *schema = &predictor->model->schema;
    for (size_t c = 0; c < schema->column_count && predictor->encoder.sources; c++) {
        const char *format = schema->columns[c].notation.date_format;
        if (predictor->encoder.sources[c] == column && format)
            return strcmp(format, KM_CLOCK_TIMES) ? KM_DATES : KM_TIMES_OF_DAY;
    }
    return KM_UNDATED;
}

bool km_predictor_target(const km_predictor *predictor, size_t target, size_t *column)
{
    const uint32_t own = km_schema_find_role(&predictor->model->schema, KM_ROLE_TARGET, target);
    if (own == KM_NONE || !predictor->encoder.sources || predictor->encoder.sources[own] == KM_NONE)
        return false;
    *column = predictor->encoder.sources[own];
    return true;
}

/* To the 8 digits that svm-train saves. */
static bool agrees_with(km_row own, km_row other)
{
    for (size_t k = 0; k < own.count; k++)
        if (fabs(own.values[k] - km_row_at(other, km_row_index(own, k))) > 1e-7 * fabs(own.values[k]))
            return false;
    return true;
}

/* The search starts at the point's own row, where the training file has it unless the model came from libsvm. */
static bool claim_row(km_row point, size_t origin, const km_matrix *rows, bool *claimed)
{
    for (size_t step = 0; step < rows->rows; step++) {
        const size_t i = (origin + step) % rows->rows;
        if (!claimed[i] && agrees_with(point, km_matrix_row(rows, i)) && agrees_with(km_matrix_row(rows, i), point))
            return claimed[i] = true;
    }
    return false;
}

km_status km_predictor_find_stored(const km_predictor *predictor, const km_data *data, bool *stored)
{
    KM_SCRATCH(scratch);
    const km_model *model = predictor->model;
    const km_selection all = {data->rows, km_iota(&scratch, data->rows)};
    km_points rows;
    memset(stored, 0, data->rows * sizeof *stored);
    if (model->schema.objects || model->schema.precomputed || !data->rows)
        return KM_OK;
    KM_TRY(km_predictor_check(predictor, data));
    KM_TRY(km_arena_check(predictor->ctx, &scratch));
    KM_TRY(km_encoder_view(predictor->ctx, &scratch, &predictor->encoder, &data));
    KM_TRY(km_encode(predictor->ctx, &scratch, &predictor->encoder, data, all, &rows));
    bool found = true;
    for (size_t i = 0; i < model->members->points.count && found; i++)
        found = claim_row(km_matrix_row(&model->members->points.numbers, i), model->members->points.origins[i],
                          &rows.numbers, stored);
    if (!found)
        memset(stored, 0, data->rows * sizeof *stored);
    return KM_OK;
}
