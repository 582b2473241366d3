/* kpredict --explain and --top: each row's baseline, and its contributions or largest reasons. */
#include "api/predictor/predictor.h"

#include "io/lines.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

km_status km_require_explainable(const km_predictor *predictor, const char *purpose)
{
    const km_model *model = predictor->model;
    if (model->decoder.rule > KM_RULE_INLIER)
        return km_fail(predictor->ctx, KM_EOPTION, "%s needs a model of values or classes, and this one is %.60s",
                       purpose, model->members->method);
    if (model->schema.precomputed)
        return km_fail(predictor->ctx, KM_EOPTION, "%s needs columns, and a precomputed kernel has none", purpose);
    return KM_OK;
}

const char *km_explained_name(const km_predictor *predictor, uint32_t column, char spare[KM_NUMBER_SIZE])
{
    const km_schema *schema = &predictor->model->schema;
    if (schema->sparse) {
        snprintf(spare, KM_NUMBER_SIZE, "%u", column);
        return spare;
    }
    return predictor->heading.named && predictor->encoder.sources
               ? predictor->heading.names[predictor->encoder.sources[column]]
               : schema->columns[column].name;
}

km_status km_predictor_start_explaining(km_predictor *predictor)
{
    KM_TRY(km_require_explainable(predictor, "--explain"));
    if (predictor->options->output.libsvm_probability)
        return km_fail(predictor->ctx, KM_EOPTION,
                       "-b 1 prints libsvm's format; with --explain, use --probability instead");
    return km_explainer_start(&predictor->arena, &predictor->evaluator, predictor->score.positive,
                              &predictor->explainer);
}

static km_status explain_rows(km_predictor *predictor, km_selection selection, const km_points *points,
                              km_predictions found)
{
    km_explanation *all = NULL;
    KM_TRY(km_explain(&predictor->piece, &predictor->explainer, points, found, &all));
    for (size_t j = 0; j < selection.count; j++)
        predictor->explanations[selection.rows[j]] = all + j * predictor->explainer.targets;
    return KM_OK;
}

km_status km_predictor_explain(km_predictor *predictor, km_selection selection, const km_points *points,
                               km_predictions found)
{
    KM_SCRATCH(scratch);
    const size_t only = predictor->options->output.row;
    if (only == KM_UNSET)
        return explain_rows(predictor, selection, points, found);
    uint32_t j = 0;
    while (j < selection.count && selection.rows[j] != only - 1)
        j++;
    if (j == selection.count)
        return KM_OK;
    km_points point;
    KM_TRY(km_points_subset(predictor->ctx, &scratch, points, &j, 1, &point));
    return explain_rows(predictor, (km_selection){1, selection.rows + j}, &point,
                        (km_predictions){found.classes ? found.classes + j : NULL,
                                         found.outputs + j * predictor->model->decoder.outputs});
}

static const km_explanation *explanation_of(const km_predictor *self, size_t row, size_t target)
{
    return row < self->rows && self->explanations && self->good[row] && self->explanations[row] &&
                   target < self->explainer.targets
               ? &self->explanations[row][target]
               : NULL;
}

static double contribution_of(const km_explanation *explanation, uint32_t column)
{
    const uint32_t *found =
        bsearch(&column, explanation->columns, explanation->count, sizeof column, km_compare_indices);
    return found ? explanation->contributions[found - explanation->columns] : 0;
}

double km_predicted_baseline(const km_predictor *predictor, size_t row, size_t target)
{
    const km_explanation *explanation = explanation_of(predictor, row, target);
    return explanation ? explanation->baseline : (double)NAN;
}

double km_predicted_contribution(const km_predictor *predictor, size_t row, size_t target, size_t column)
{
    const km_explanation *explanation = explanation_of(predictor, row, target);
    if (!explanation)
        return NAN;
    if (predictor->model->schema.sparse)
        return column < KM_NONE ? contribution_of(explanation, (uint32_t)column) : 0;
    for (size_t c = 0; c < explanation->count; c++)
        if (predictor->encoder.sources[explanation->columns[c]] == column)
            return explanation->contributions[c];
    return 0;
}

const char *km_explained_scale(const km_predictor *predictor)
{
    const km_decoder *decoder = &predictor->model->decoder;
    return km_has_log_odds(decoder) ? "log-odds" : decoder->rule == KM_RULE_VALUES ? "value" : "decision";
}

const char *km_explained_class(const km_predictor *predictor, size_t row)
{
    const char *predicted = explanation_of(predictor, row, 0) ? km_predicted_class(predictor, row) : NULL;
    const uint32_t positive = predictor->explainer.positive;
    return predicted && positive != KM_NONE ? km_class_name(predictor->model, positive) : predicted;
}

/* Whether a contribution goes the way that the option "direction" asks for. */
static bool is_reason(const km_predictor *self, double contribution)
{
    const km_direction direction = self->options->output.direction;
    return (contribution > 0 && direction != KM_DOWNWARDS) || (contribution < 0 && direction != KM_UPWARDS);
}

/* Where the heading has one of the model's columns; an index is itself. */
static size_t source_of(const km_predictor *self, uint32_t column)
{
    return self->model->schema.sparse ? column : self->encoder.sources[column];
}

size_t km_predicted_reasons(const km_predictor *predictor, size_t row, size_t target, size_t most, size_t *columns,
                            double *contributions, double *rest)
{
    const km_explanation *explanation = explanation_of(predictor, row, target);
    size_t count = 0;
    *rest = explanation ? 0 : (double)NAN;
    for (size_t k = 0; explanation && k < explanation->count; k++) {
        const size_t c = explanation->by_size[k];
        if (count < most && is_reason(predictor, explanation->contributions[c])) {
            columns[count] = source_of(predictor, explanation->columns[c]);
            contributions[count++] = explanation->contributions[c];
        } else {
            *rest += explanation->contributions[c];
        }
    }
    return count;
}

/* Those of --top, but no more than the model has columns. */
static size_t count_reasons(const km_predictor *self)
{
    const km_schema *schema = &self->model->schema;
    size_t columns = schema->sparse ? schema->features + schema->zero_based : 0;
    for (size_t c = 0; c < schema->column_count; c++)
        columns += !schema->sparse && km_is_feature(schema->columns[c].role);
    return km_min(self->options->output.top, columns);
}

static void append_reason_names(km_buffer *line, const km_output *output, const km_predictor *self, const char *target)
{
    static const char *const stems[] = {"reason", "value", "contribution"};
    const size_t count = count_reasons(self);
    for (size_t k = 1; k <= count; k++) {
        char rank[KM_NUMBER_SIZE];
        snprintf(rank, sizeof rank, "%zu", k);
        for (size_t s = 0; s < KM_COUNT(stems); s++)
            km_append_name(line, output, stems[s], rank, target);
    }
    km_append_name(line, output, "rest", target, NULL);
}

static void append_column_names(km_buffer *line, const km_output *output, const km_predictor *self, const char *target)
{
    const km_schema *schema = &self->model->schema;
    for (uint32_t c = 0; c < schema->column_count; c++) {
        char spare[KM_NUMBER_SIZE];
        if (!km_is_feature(schema->columns[c].role))
            continue;
        const char *name = km_explained_name(self, c, spare);
        km_append_name(line, output, "contribution", target ? target : name, target ? name : NULL);
    }
}

void km_append_explanation_names(km_buffer *line, const km_output *output, const km_predictor *predictor)
{
    const km_schema *schema = &predictor->model->schema;
    const size_t targets = predictor->explainer.targets;
    for (size_t t = 0; t < targets; t++) {
        const char *target = targets > 1 ? km_target_name(schema, t) : NULL;
        km_append_name(line, output, "baseline", target, NULL);
        if (km_lists_reasons(predictor))
            append_reason_names(line, output, predictor, target);
        else if (schema->sparse)
            km_append_name(line, output, "contributions", target, NULL);
        else
            append_column_names(line, output, predictor, target);
    }
}

static void append_next_number(km_buffer *line, const km_predictor *self, double number)
{
    km_append_bytes(line, ",", 1);
    km_append_number(line, number, (int)self->options->output.digits);
}

/* The column's name, and the row's cell as the file spelt it. */
static void append_reason(km_buffer *line, const km_output *output, const km_predictor *self, const km_data *data,
                          size_t row, size_t column)
{
    char spare[KM_NUMBER_SIZE];
    if (self->model->schema.sparse) {
        km_append(line, ",%zu,", column);
        km_append_number(line, km_matrix_at(&data->features, row, column), DBL_DECIMAL_DIG);
        return;
    }
    uint32_t own = 0;
    while (self->encoder.sources[own] != column)
        own++;
    km_append_bytes(line, ",", 1);
    km_append_field(line, output, km_explained_name(self, own, spare));
    km_append_bytes(line, ",", 1);
    km_append_field(line, output, km_data_cell(data, row, column, spare));
}

static void append_reasons(km_buffer *line, const km_output *output, const km_predictor *self, const km_data *data,
                           size_t row, size_t target)
{
    KM_SCRATCH(scratch);
    const size_t wanted = count_reasons(self);
    size_t *columns = km_alloc_raw(&scratch, wanted, sizeof *columns);
    double *contributions = km_alloc_raw(&scratch, wanted, sizeof *contributions), rest = 0;
    line->arena->failed |= scratch.failed;
    if (scratch.failed)
        return;
    const size_t count = km_predicted_reasons(self, row, target, wanted, columns, contributions, &rest);
    for (size_t k = 0; k < count; k++) {
        append_reason(line, output, self, data, row, columns[k]);
        append_next_number(line, self, contributions[k]);
    }
    for (size_t k = count; k < wanted; k++)
        km_append(line, ",,,");
    append_next_number(line, self, rest);
}

/* Sparse data may have any number of indices, so its contributions are one field, of index:value items. */
static void append_items(km_buffer *line, const km_predictor *self, const km_explanation *explanation)
{
    km_append_bytes(line, ",", 1);
    for (size_t k = 0; k < explanation->count; k++) {
        km_append(line, "%s%u:", k ? " " : "", explanation->columns[k]);
        km_append_number(line, explanation->contributions[k], (int)self->options->output.digits);
    }
}

void km_append_explanation(km_buffer *line, const km_output *output, const km_predictor *predictor, const km_data *data,
                           size_t row)
{
    const km_schema *schema = &predictor->model->schema;
    for (size_t t = 0; t < predictor->explainer.targets; t++) {
        const km_explanation *explanation = explanation_of(predictor, row, t);
        if (!explanation)
            return;
        append_next_number(line, predictor, explanation->baseline);
        if (km_lists_reasons(predictor))
            append_reasons(line, output, predictor, data, row, t);
        else if (schema->sparse)
            append_items(line, predictor, explanation);
        else
            for (uint32_t c = 0; c < schema->column_count; c++)
                if (km_is_feature(schema->columns[c].role))
                    append_next_number(line, predictor, contribution_of(explanation, c));
    }
}
