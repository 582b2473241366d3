/* The public calls that give a model's predictions and its parts as arrays. */
#include "columns/arrays.h"
#include "fit/per_label.h"
#include "model/decoder.h"
#include "model/evaluator.h"

#include <math.h>
#include <stdlib.h>

struct km_array_predictor {
    km_arena arena;
    km_evaluator evaluator;
};

km_status km_array_predictor_create(km_context *ctx, const km_model *model, km_array_predictor **predictor)
{
    *predictor = NULL;
    for (size_t c = 0; c < model->schema.column_count; c++)
        if (model->schema.columns[c].role != KM_ROLE_NUMBER && km_is_feature(model->schema.columns[c].role))
            return km_fail(ctx, KM_EDATA,
                           "the model's column \"%.60s\" is no number, so it needs a table; use km_predictor_create",
                           model->schema.columns[c].name);
    km_array_predictor *self = calloc(1, sizeof *self);
    const km_precision least = km_gives_values(&model->decoder) ? KM_DOUBLE : KM_SINGLE;
    const km_status status =
        self ? km_evaluator_start(ctx, &self->arena, model, least, &self->evaluator) : km_out_of_memory(ctx);
    if (status == KM_OK)
        *predictor = self;
    else
        km_array_predictor_free(self);
    return status;
}

void km_array_predictor_free(km_array_predictor *predictor)
{
    if (predictor)
        km_arena_free(&predictor->arena);
    free(predictor);
}

size_t km_result_width(const km_model *model, km_result result)
{
    const km_decoder *decoder = &model->decoder;
    switch (result) {
    case KM_PREDICTIONS: return km_gives_values(decoder) ? decoder->outputs : 1;
    case KM_DECISIONS: return decoder->outputs;
    case KM_CLASS_SCORES: return decoder->outputs > 1 && decoder->classes ? decoder->classes : decoder->outputs;
    case KM_PROBABILITIES: return decoder->rule == KM_RULE_LABELS ? decoder->outputs : km_predicted_classes(decoder);
    default: return 1;
    }
}

static km_status check_request(km_array_predictor *self, const km_arrays *arrays, km_result result)
{
    km_context *ctx = self->evaluator.ctx;
    const km_model *model = self->evaluator.model;
    const size_t features = km_model_features(model);
    if (result > KM_P_VALUES)
        return km_fail(ctx, KM_EOPTION, "%d is no km_result", (int)result);
    if (model->schema.open_ended ? arrays->columns < features : arrays->columns != features)
        return km_fail(ctx, KM_EDATA, "the matrix has %zu columns, but the model has %zu features", arrays->columns,
                       features);
    if (model->schema.multilabel && (result == KM_CLASS_INDICES || result == KM_STANDARD_DEVIATIONS))
        return km_fail(ctx, KM_EOPTION, "this result has no meaning for a model of several labels");
    if ((result == KM_CLASS_INDICES || result == KM_PROBABILITIES) && km_gives_values(&model->decoder) &&
        !model->schema.multilabel)
        return km_fail(ctx, KM_EOPTION, "this result needs a model of classes, and this one predicts values");
    if (result == KM_PROBABILITIES && !km_has_probabilities(&model->decoder))
        return km_fail(ctx, KM_EOPTION,
                       "the model has no probabilities; fit logistic or knn, or an SVM with --probability");
    if (result == KM_P_VALUES && !km_has_p_values(model))
        return km_fail(ctx, KM_EOPTION, "the model has no p-values; fit one-class or svdd with --false-alarm");
    if (result == KM_PREDICTIONS && !km_levels_numeric(&model->schema.classes))
        return km_fail(ctx, KM_EOPTION, "the model's classes are words; ask for KM_CLASS_INDICES");
    if (result == KM_STANDARD_DEVIATIONS && !self->evaluator.posteriors)
        KM_TRY(km_evaluator_add_posterior(&self->arena, &self->evaluator, "--std"));
    return KM_OK;
}

/* Replaces the outputs by a 0 or 1 each, or by probabilities. */
static void decide_labels(const km_decoder *decoder, size_t count, bool probabilities, double *out)
{
    double present[KM_MAX_CLASSES];
    for (double *row = out; row < out + count * decoder->outputs; row += decoder->outputs)
        km_decide_labels(decoder, row, probabilities ? present : row, probabilities ? row : NULL);
}

static km_status predict_batch(const km_evaluator *evaluator, const km_arrays *arrays, size_t first, size_t count,
                               km_result result, double *out)
{
    KM_SCRATCH(scratch);
    const km_model *model = evaluator->model;
    km_predictions wanted = {0};
    km_points points;
    if (result == KM_PROBABILITIES && !model->schema.multilabel)
        wanted.probabilities = out;
    else if (result == KM_STANDARD_DEVIATIONS)
        wanted.standard_deviations = out;
    else if (result == KM_CLASS_SCORES && model->decoder.outputs > 1 && model->decoder.classes)
        wanted.class_scores = out;
    else if (result > KM_CLASS_INDICES || km_gives_values(&model->decoder))
        wanted.outputs = out;
    else
        wanted.classes = km_alloc_raw(&scratch, count, sizeof *wanted.classes);
    KM_TRY(km_arrays_points(evaluator->ctx, &scratch, arrays, &model->schema, first, count, &points));
    KM_TRY(km_evaluate(evaluator, &points, wanted));
    if (model->schema.multilabel && (result == KM_PREDICTIONS || result == KM_PROBABILITIES))
        decide_labels(&model->decoder, count, result == KM_PROBABILITIES, out);
    if (result == KM_P_VALUES)
        for (size_t i = 0; i < count; i++)
            out[i] = km_conformal_p_value(&model->uncertainty, out[i]);
    for (size_t i = 0; i < count && wanted.classes; i++)
        out[i] = result == KM_CLASS_INDICES ? wanted.classes[i] : km_class_number(&model->schema, wanted.classes[i]);
    return KM_OK;
}

km_status km_predict_arrays(km_array_predictor *predictor, const km_arrays *arrays, km_result result, double *out)
{
    enum { BATCH_NUMBERS = 1 << 22, LEAST_ROWS = 384 };
    const km_model *model = predictor->evaluator.model;
    const size_t width = km_result_width(model, result);
    const size_t batch =
        km_round_up(BATCH_NUMBERS / (arrays->view.longest_row + model->decoder.outputs + 16) + 1, LEAST_ROWS);
    KM_TRY(check_request(predictor, arrays, result));
    for (size_t first = 0; first < arrays->rows; first += batch) {
        KM_TRY(first ? km_progress(predictor->evaluator.ctx, "predicting", (double)first / (double)arrays->rows)
                     : KM_OK);
        KM_TRY(predict_batch(&predictor->evaluator, arrays, first, km_min(batch, arrays->rows - first), result,
                             out + first * width));
    }
    return KM_OK;
}

km_status km_predict_covariance(km_array_predictor *predictor, const km_arrays *arrays, size_t target, double *out)
{
    KM_SCRATCH(scratch);
    const km_evaluator *evaluator = &predictor->evaluator;
    const size_t m = arrays->rows;
    const km_gram *across = NULL, *among = NULL;
    km_points points;
    KM_TRY(check_request(predictor, arrays, KM_STANDARD_DEVIATIONS));
    if (target >= evaluator->model->decoder.outputs)
        return km_fail(evaluator->ctx, KM_EOPTION, "the model has no target %zu", target);
    if (!m)
        return KM_OK;
    KM_TRY(km_arrays_points(evaluator->ctx, &scratch, arrays, &evaluator->model->schema, 0, m, &points));
    const size_t member = km_process_of(evaluator->model, target);
    KM_TRY(km_join_for_covariance(&scratch, evaluator, member, &points, &across, &among));
    KM_TRY(km_posterior_covariance(&evaluator->posteriors[member], across, among, out));
    const double scale = km_output_scale(evaluator, target);
    for (size_t i = 0; i < m; i++) {
        out[i * m + i] = fmax(out[i * m + i], 0);
        for (size_t j = i; j < m; j++)
            out[j * m + i] = out[i * m + j] *= scale * scale;
    }
    return KM_OK;
}

#define GIVE(place, array) ((place) ? (void)(*(place) = (array)) : (void)0)

size_t km_model_features(const km_model *model)
{
    size_t marks = 0;
    for (size_t c = 0; c < model->schema.column_count; c++)
        if (model->schema.columns[c].role == KM_ROLE_NUMBER)
            marks += km_column_width(&model->schema.columns[c]) - 1;
    return model->schema.features + model->schema.zero_based - marks;
}

size_t km_model_classes(const km_model *model, const double **numbers, const char *const **names)
{
    GIVE(numbers, model->schema.classes.numbers);
    GIVE(names, model->schema.classes.names);
    return model->schema.classes.count;
}

size_t km_model_support(const km_model *model, const uint32_t **rows)
{
    GIVE(rows, model->members->points.origins);
    return model->members->scorer.feature_count ? 0 : model->members->points.count;
}

size_t km_model_coefficients(const km_model *model, const size_t **starts, const uint32_t **outputs,
                             const double **values)
{
    GIVE(starts, model->members->scorer.weights.starts);
    GIVE(outputs, model->members->scorer.weights.outputs);
    GIVE(values, model->members->scorer.weights.values);
    return model->decoder.outputs;
}

size_t km_model_biases(const km_model *model, const double **biases)
{
    GIVE(biases, model->members->scorer.bias);
    return model->decoder.outputs;
}

size_t km_model_sigmoids(const km_model *model, const double **sigmoids)
{
    const km_decoder *decoder = &model->decoder;
    const double *found = decoder->rule == KM_RULE_PAIRS ? decoder->calibration : NULL;
    GIVE(sigmoids, found);
    return found ? decoder->outputs : 0;
}

size_t km_model_iterations(const km_model *model, const size_t **steps)
{
    GIVE(steps, model->members->pair_steps);
    return model->members->pair_steps ? model->decoder.outputs : 0;
}

size_t km_model_search_axes(const km_model *model, const char *const **names)
{
    GIVE(names, model->search.names);
    return model->search.axes;
}

size_t km_model_search_scores(const km_model *model, const double **values, const double **scores)
{
    GIVE(values, model->search.values);
    GIVE(scores, model->search.scores);
    return model->search.count;
}
