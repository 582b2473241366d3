/* kpredict --explain: each row's baseline and contributions. */
#include "api/predictor/predictor.h"

#include "io/lines.h"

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
    return km_explainer_start(&predictor->arena, &predictor->evaluator, &predictor->explainer);
}

km_status km_predictor_explain(km_predictor *predictor, km_selection selection, const km_points *points,
                               km_predictions found)
{
    km_explanation *all = NULL;
    KM_TRY(km_explain(&predictor->piece, &predictor->explainer, points, found, &all));
    for (size_t j = 0; j < selection.count; j++)
        predictor->explanations[selection.rows[j]] = all + j * predictor->explainer.targets;
    return KM_OK;
}

static const km_explanation *explanation_of(const km_predictor *self, size_t row, size_t target)
{
    return row < self->rows && self->explanations && self->good[row] && target < self->explainer.targets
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

void km_append_explanation_names(km_buffer *line, const km_output *output, const km_predictor *predictor)
{
    const km_schema *schema = &predictor->model->schema;
    const size_t targets = predictor->explainer.targets;
    for (size_t t = 0; t < targets; t++) {
        const char *target = targets > 1 ? schema->columns[km_schema_find_role(schema, KM_ROLE_TARGET, t)].name : NULL;
        km_append_name(line, output, "baseline", target, NULL);
        if (schema->sparse)
            km_append_name(line, output, "contributions", target, NULL);
        for (uint32_t c = 0; c < schema->column_count && !schema->sparse; c++) {
            char spare[KM_NUMBER_SIZE];
            if (!km_is_feature(schema->columns[c].role))
                continue;
            const char *name = km_explained_name(predictor, c, spare);
            km_append_name(line, output, "contribution", target ? target : name, target ? name : NULL);
        }
    }
}

/* Sparse data may have any number of indices, so its contributions are one field, of index:value items. */
void km_append_explanation(km_buffer *line, const km_predictor *predictor, size_t row)
{
    const km_schema *schema = &predictor->model->schema;
    const int digits = (int)predictor->options->output.digits;
    for (size_t t = 0; t < predictor->explainer.targets; t++) {
        const km_explanation *explanation = &predictor->explanations[row][t];
        km_append_bytes(line, ",", 1);
        km_append_number(line, explanation->baseline, digits);
        km_append_bytes(line, ",", schema->sparse);
        for (size_t k = 0; k < explanation->count && schema->sparse; k++) {
            km_append(line, "%s%u:", k ? " " : "", explanation->columns[k]);
            km_append_number(line, explanation->contributions[k], digits);
        }
        for (uint32_t c = 0; c < schema->column_count && !schema->sparse; c++)
            if (km_is_feature(schema->columns[c].role)) {
                km_append_bytes(line, ",", 1);
                km_append_number(line, contribution_of(explanation, c), digits);
            }
    }
}
