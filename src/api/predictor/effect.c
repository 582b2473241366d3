/* kplot effect's numbers: the mean prediction as one column varies. */
#include "api/predictor/predictor.h"

#include "columns/scaler.h"
#include "explain/effect.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 1000, MOST_VALUES = 41 }; /* numbers are then tried at every 2.5% of the rows */

/* The values that a column is set to: numbers as the file has them, or positions among a category's levels. */
typedef struct {
    uint32_t column;         /* as in explain/swap.h */
    const km_levels *levels; /* NULL for a number */
    size_t count;
    double values[MOST_VALUES];
} sweep;

static km_status find_column(const km_predictor *self, const km_data *data, size_t column, sweep *over)
{
    const km_schema *schema = &self->model->schema;
    *over = (sweep){.column = (uint32_t)column};
    if (schema->sparse ? column >= data->features.columns : column >= data->heading.columns)
        return km_fail(self->ctx, KM_EOPTION, "%s has no %s %zu", data->heading.source,
                       schema->sparse ? "index" : "column", column + !schema->sparse);
    if (schema->sparse)
        return KM_OK;
    const km_use use = km_predictor_use(self, column);
    if (use == KM_USE_NONE || use == KM_USE_OBJECT)
        return km_fail(self->ctx, KM_EOPTION, "\"%.60s\" is %s", km_data_name(data, column),
                       use == KM_USE_NONE ? "not a feature of the model, so it has no effect"
                                          : "a string or a graph; only a number or a category can be varied");
    for (over->column = 0; self->encoder.sources[over->column] != column;)
        over->column++;
    over->levels = use == KM_USE_CATEGORY ? &schema->columns[over->column].levels : NULL;
    return KM_OK;
}

/* All the distinct numbers if they are few, and else quantiles. */
static km_status choose_numbers(const km_predictor *self, const km_data *data, km_selection rows, size_t column,
                                sweep *over)
{
    KM_SCRATCH(scratch);
    double *sorted = km_alloc_raw(&scratch, rows.count, sizeof *sorted);
    size_t count = 0, distinct = 0;
    KM_TRY(km_arena_check(self->ctx, &scratch));
    for (size_t j = 0; j < rows.count; j++) {
        sorted[count] = data->heading.sparse ? km_matrix_at(&data->features, rows.rows[j], column)
                                             : km_data_number(data, rows.rows[j], column);
        count += isnan(sorted[count]) ? 0U : 1U;
    }
    qsort(sorted, count, sizeof *sorted, km_compare_doubles);
    for (size_t j = 0; j < count; j++)
        distinct += !j || sorted[j] != sorted[j - 1];
    const size_t tried = distinct <= MOST_VALUES ? count : MOST_VALUES;
    for (size_t k = 0; k < tried; k++) {
        const double value = sorted[k ? k * (count - 1) / (tried - 1) : 0];
        if (!k || value != over->values[over->count - 1])
            over->values[over->count++] = value;
    }
    return count ? KM_OK
                 : km_fail(self->ctx, KM_EDATA, "%s has no numbers in \"%.60s\"", data->heading.source,
                           km_data_name(data, column));
}

/* All the levels if they are few, and else the commonest in the data. */
static km_status choose_levels(const km_predictor *self, const km_data *data, km_selection rows, size_t column,
                               sweep *over)
{
    KM_SCRATCH(scratch);
    const size_t count = over->levels->count;
    size_t *marks = km_alloc(&scratch, count, sizeof *marks); /* 1 more than its rows, and 0 once it is chosen */
    KM_TRY(km_arena_check(self->ctx, &scratch));
    for (size_t level = 0; level < count; level++)
        marks[level] = 1;
    for (size_t j = 0; j < rows.count; j++) {
        const uint32_t level = km_levels_find_cell(over->levels, data, rows.rows[j], column);
        if (level != KM_NONE)
            marks[level]++;
    }
    while (over->count < km_min(count, MOST_VALUES)) {
        size_t best = 0;
        for (size_t level = 1; level < count; level++)
            best = marks[level] > marks[best] ? level : best;
        marks[best] = 0;
        over->values[over->count++] = (double)best;
    }
    qsort(over->values, over->count, sizeof *over->values, km_compare_doubles);
    if (over->count < count)
        km_note(self->ctx, "trying only the commonest %zu of the %zu categories", over->count, count);
    return KM_OK;
}

/* A point for each value, of which only the column's own features count. */
static km_points make_donors(km_arena *arena, const km_schema *schema, const sweep *over)
{
    const km_sparse_scaler scaler = km_sparse_scaler_for(arena, schema);
    km_points donors = {
        .count = over->count,
        .numbers = schema->sparse
                       ? km_room_to_scale(arena, &scaler, over->count, (size_t)over->column + 1, over->count)
                       : km_matrix_sparse(arena, over->count, schema->features, over->count * KM_MOST_NUMBER_FEATURES)};
    for (size_t k = 0; k < over->count && !arena->failed; k++) {
        if (schema->sparse) {
            km_scale_sparse_row(&scaler, (km_row){1, &over->values[k], &over->column}, &donors.numbers);
            continue;
        }
        const km_column *column = &schema->columns[over->column];
        double features[KM_MOST_NUMBER_FEATURES] = {0};
        if (column->coded)
            km_matrix_push(&donors.numbers, column->position, over->values[k]);
        else if (over->levels)
            km_matrix_push(&donors.numbers, column->position + (size_t)over->values[k], 1);
        else
            km_number_features(schema, column, over->values[k], features);
        for (size_t f = 0; !over->levels && f < km_column_width(column); f++)
            km_matrix_push(&donors.numbers, column->position + f, features[f]);
        km_matrix_end_row(&donors.numbers);
    }
    return donors;
}

static json_t *values_to_json(const sweep *over)
{
    json_t *list = json_array();
    for (size_t k = 0; k < over->count; k++)
        list = km_json_push(list, over->levels ? json_string(over->levels->names[(size_t)over->values[k]])
                                               : km_json_number(over->values[k]));
    return list;
}

/* A curve is named after its target or its class; the one decision is towards the positive class. */
static json_t *curves_to_json(const km_predictor *self, const double *means, size_t count)
{
    const km_model *model = self->model;
    const uint32_t positive = self->score.positive ? 1 : 0;
    const km_schema *schema = &model->schema;
    const km_quantity quantity = km_effect_quantity(&model->decoder);
    const size_t width = km_effect_width(&model->decoder);
    json_t *list = json_array();
    for (size_t c = 0; c < width; c++) {
        double curve[MOST_VALUES];
        for (size_t k = 0; k < count; k++)
            curve[k] = quantity == KM_MEAN_DECISION && !positive ? -means[k] : means[k * width + c];
        const uint32_t target = km_schema_find_role(schema, KM_ROLE_TARGET, c);
        const char *name = quantity != KM_MEAN_VALUE ? km_class_name(model, quantity == KM_MEAN_DECISION ? positive : c)
                           : target != KM_NONE       ? schema->columns[target].name
                                                     : "target";
        list = km_json_push(list, json_pack("{ss so}", "name", name, "means", km_json_numbers(curve, count)));
    }
    return list;
}

km_status km_effect(km_predictor *predictor, const km_data *data, size_t column, km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    static const char *const quantities[] = {[KM_MEAN_VALUE] = "value",
                                             [KM_MEAN_PROBABILITY] = "probability",
                                             [KM_MEAN_DECISION] = "decision",
                                             [KM_MEAN_SHARE] = "share"};
    km_context *ctx = predictor->ctx;
    const km_model *model = predictor->model;
    char spare[KM_NUMBER_SIZE];
    km_selection rows;
    km_points points;
    sweep over;
    *report = NULL;
    KM_TRY(km_require_explainable(predictor, "effect"));
    KM_TRY(km_predictor_sound_rows(predictor, &scratch, &data, &rows));
    KM_TRY(find_column(predictor, data, column, &over));
    KM_TRY((over.levels ? choose_levels : choose_numbers)(predictor, data, rows, column, &over));
    km_predictor_sample(predictor, (double)over.count * km_evaluator_cost(&predictor->evaluator), MOST_ROWS, &rows);
    KM_TRY(km_encode(ctx, &scratch, &predictor->encoder, data, rows, &points));
    const km_points donors = make_donors(&scratch, &model->schema, &over);
    double *means = km_alloc(&scratch, over.count, km_effect_width(&model->decoder) * sizeof *means);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_mean_predictions(&predictor->evaluator, &points, &donors, over.column, means));

    km_put(&built, "column", json_string(km_explained_name(predictor, over.column, spare)));
    km_put(&built, "rows", km_json_count(data->rows));
    km_put(&built, "averaged", km_json_count(rows.count));
    km_put(&built, "quantity", json_string(quantities[km_effect_quantity(&model->decoder)]));
    km_put(&built, "values", values_to_json(&over));
    if (over.levels)
        km_put(&built, "categories", km_json_count(over.levels->count));
    if (predictor->score.positive != KM_NONE)
        km_put(&built, "positive", json_string(km_class_name(model, predictor->score.positive)));
    km_put(&built, "curves", curves_to_json(predictor, means, over.count));
    return km_report_hand_over(ctx, &built, report);
}
