/* How far a prediction may be off: --std, --interval, --quantiles and --samples. */
#include "api/predictor/predictor.h"

#include <math.h>
#include <string.h>

static const char *asking_option(const km_predictor *self)
{
    return self->deviations ? "--std" : self->draws ? "--samples" : self->bounds ? "--interval" : "--quantiles";
}

/* Those of the bounds come first. */
static km_status read_levels(km_predictor *self)
{
    KM_C_LOCALE;
    const km_output_parameters *wanted = &self->options->output;
    if (self->bounds && KM_RESERVE(&self->arena, self->levels, 2)) {
        self->levels[self->level_count++] = (1 - wanted->interval) / 2;
        self->levels[self->level_count++] = (1 + wanted->interval) / 2;
    }
    for (const char *next = wanted->quantiles, *end = NULL; next; next = *end ? end + 1 : NULL) {
        const double level = km_scan_number(next + strspn(next, " "), &end);
        if (!(level > 1e-100 && level < 1) || (*end && *end != ','))
            return km_fail(self->ctx, KM_EOPTION, "--quantiles: \"%.60s\" is not a list of levels between 0 and 1",
                           wanted->quantiles);
        if (KM_RESERVE(&self->arena, self->levels, self->level_count + 1))
            self->levels[self->level_count++] = level;
    }
    return km_arena_check(self->ctx, &self->arena);
}

static km_status check_residuals(const km_predictor *self)
{
    const km_residuals *residuals = &self->model->uncertainty.residuals;
    const double interval = self->options->output.interval, places = (double)(residuals->count + 1);
    const double tail = ceil(1e4 / places) / 1e4;
    if (!residuals->count)
        return km_fail(self->ctx, KM_EOPTION,
                       "%s needs held-out residuals, and this model has none; fit it again with --tune, --auto, "
                       "--grid or --holdout%s",
                       interval > 0 ? "--interval" : "--quantiles", self->members ? "" : ", or as --method gp");
    if (interval > 0 && !km_reaches_level(residuals, self->members ? fmax(interval, 0.5) : self->levels[1]))
        return km_fail(self->ctx, KM_EOPTION, "--interval %g: the model's held-out residuals allow %.4g at most",
                       interval, self->members ? 1 - tail : 1 - ceil(2e4 / places) / 1e4);
    for (size_t k = 0; k < self->level_count; k++)
        if (!km_reaches_level(residuals, self->levels[k]))
            return km_fail(self->ctx, KM_EOPTION, "--quantiles %g: the model's held-out residuals allow %.4g to %.4g",
                           self->levels[k], tail, 1 - tail);
    return KM_OK;
}

km_status km_predictor_start_spread(km_predictor *predictor)
{
    km_predictor *self = predictor;
    const km_output_parameters *wanted = &self->options->output;
    const km_rule rule = self->model->decoder.rule;
    const size_t targets = self->model->decoder.outputs;
    const bool is_process = km_is_process(self->model), classes = rule == KM_RULE_PAIRS || rule == KM_RULE_LARGEST;
    if (wanted->quantiles && rule != KM_RULE_VALUES)
        return km_fail(self->ctx, KM_EOPTION,
                       "--quantiles needs a model that predicts values; for classes, see --interval and --probability");
    if (wanted->interval > 0 && rule != KM_RULE_VALUES && !classes)
        return km_fail(self->ctx, KM_EOPTION, "--interval needs a model that predicts values, or one class for a row");
    if (wanted->interval > 0 && wanted->libsvm_probability && classes)
        return km_fail(self->ctx, KM_EOPTION,
                       "-b 1 prints libsvm's format; with --interval, use --probability instead");
    self->deviations = wanted->std ? 1 + (targets > 1 ? targets : 0) : 0;
    self->members = wanted->interval > 0 && classes ? self->model->decoder.classes : 0;
    self->bounds = wanted->interval > 0 && !classes ? 2 * targets : 0;
    KM_TRY(read_levels(self));
    self->quantiles = self->level_count * targets - self->bounds;
    self->draws = wanted->samples == KM_UNSET ? 0 : wanted->samples * targets;
    self->width += km_spread_width(self);
    self->random = km_random_start(self->options->fit.seed, 0);
    if (self->members || (self->level_count && !is_process))
        KM_TRY(check_residuals(self));
    if (!self->deviations && !self->draws && !(self->level_count && is_process))
        return KM_OK;
    return km_evaluator_add_posterior(&self->arena, &self->evaluator, asking_option(self));
}

/* A row's draws go by sample and then by target, so each of several members has every so-manyth. */
static km_status draw_functions(km_predictor *self, size_t m, km_selection selection, const km_points *points)
{
    KM_SCRATCH(scratch);
    const km_evaluator *evaluator = &self->evaluator;
    const size_t targets = self->model->decoder.outputs, members = self->model->member_count,
                 count = self->draws / members;
    const km_gram *across = NULL, *among = NULL;
    double *draws = km_alloc(&scratch, selection.count, count * sizeof *draws);
    KM_TRY(km_arena_check(self->ctx, &scratch));
    KM_TRY(km_join_for_covariance(&scratch, evaluator, m, points, &across, &among));
    KM_TRY(km_posterior_draw(&evaluator->posteriors[m], across, among, &self->random, count, draws));
    for (size_t j = 0; j < selection.count; j++) {
        double *row = self->numbers + selection.rows[j] * self->width;
        for (size_t s = m; s < self->draws; s += members)
            row[self->width - self->draws + s] =
                row[s % targets] + km_output_scale(evaluator, s % targets) * draws[j * count + s / members];
    }
    return KM_OK;
}

static void add_novelties(const km_predictor *self, const km_data *data, size_t row, km_doubt *doubts)
{
    const km_model *model = self->model;
    const size_t targets = model->decoder.outputs;
    for (size_t c = 0; c < model->schema.column_count && model->uncertainty.novelties && !model->schema.sparse; c++) {
        const km_novelty novelty = km_novelty_of(&self->encoder, data, row, c);
        if (novelty != KM_NO_NOVELTY)
            for (size_t t = 0; t < targets; t++)
                doubts[t].variance += model->uncertainty.novelties[(c * KM_NOVELTIES + novelty) * targets + t];
    }
}

/* The data's column of a target's known errors, or KM_NONE. */
static uint32_t error_source(const km_predictor *self, size_t target)
{
    const km_schema *schema = &self->model->schema;
    return schema->error_columns ? self->encoder.sources[km_error_column(schema, target)] : KM_NONE;
}

const char *km_predictor_inspect_error(const km_predictor *predictor, const km_data *data, size_t row,
                                       char message[KM_MESSAGE_SIZE])
{
    if (!predictor->level_count)
        return NULL;
    for (size_t t = 0; t < predictor->model->schema.error_columns; t++) {
        const uint32_t column = error_source(predictor, t);
        if (column != KM_NONE && !km_is_error(km_data_number(data, row, column)) && !km_data_missing(data, row, column))
            return km_describe_cell(data, row, column, KM_BAD_ERROR_CELL, message);
    }
    return NULL;
}

/* The standard deviation of a measurement at this row, about a Gaussian process's function. */
static double measurement_error(const km_predictor *self, const km_data *data, size_t row, size_t target)
{
    const size_t m = km_process_of(self->model, target);
    const km_known_errors *known = self->model->members[m].scorer.known_errors;
    if (!known)
        return sqrt(self->evaluator.posteriors[m].noise) * km_output_scale(&self->evaluator, target);
    const uint32_t column = error_source(self, target);
    const double stated = column == KM_NONE ? (double)NAN : km_data_number(data, row, column);
    return hypot(sqrt(known->noise), isnan(stated) ? known->typical : stated);
}

/* Of the data's row `at`. Each target has a doubt, or under a Gaussian process a deviation; the other list is NULL. */
static void place_quantiles(const km_predictor *self, const km_data *data, size_t at, const km_doubt *doubts,
                            const double *deviations)
{
    const km_model *model = self->model;
    const size_t targets = model->decoder.outputs, ends = self->bounds / targets, others = self->level_count - ends;
    double *row = self->numbers + at * self->width, *bounds = row + targets + self->deviations,
           *quantiles = bounds + self->bounds;
    for (size_t t = 0; t < targets; t++) {
        const double spread = deviations ? hypot(deviations[t], measurement_error(self, data, at, t)) : 0;
        for (size_t k = 0; k < self->level_count; k++) {
            const double quantile =
                doubts ? km_conformal_quantile(&model->uncertainty, t, row[t], doubts[t], self->levels[k])
                       : row[t] + km_normal_quantile(self->levels[k]) * spread;
            *(k < ends ? bounds + t * ends + k : quantiles + t * others + k - ends) =
                fmax(quantile, km_least_value(&model->decoder, t));
        }
    }
}

/* The predicted class is always one of them, so that no set is empty. */
static void place_members(const km_predictor *self, km_doubt doubt, km_predictions found, size_t j, double *row)
{
    const km_model *model = self->model;
    const double most = km_conformal_surprise(&model->uncertainty, doubt, self->options->output.interval);
    const double *outputs = found.outputs + j * model->decoder.outputs,
                 *probabilities = found.probabilities ? found.probabilities + j * self->members : NULL;
    for (uint32_t c = 0; c < self->members; c++)
        row[self->width - self->members + c] =
            c == found.classes[j] ||
            km_surprise(&model->uncertainty, &model->decoder, outputs, probabilities, c) <= most;
}

km_status km_predictor_spread(km_predictor *predictor, const km_data *data, km_selection selection,
                              const km_points *points, km_predictions found)
{
    KM_SCRATCH(scratch);
    const km_predictor *self = predictor;
    const size_t targets = km_uncertain_targets(self->model);
    const bool conformal = self->members || (self->level_count && !self->evaluator.posteriors);
    km_doubt *doubts = conformal ? km_alloc_raw(&scratch, selection.count, targets * sizeof *doubts) : NULL;
    KM_TRY(km_arena_check(self->ctx, &scratch));
    if (doubts)
        KM_TRY(km_find_doubts(self->ctx, &self->model->uncertainty, points, found.outputs, targets, doubts));
    for (size_t j = 0; j < selection.count && km_spread_width(self); j++) {
        double *row = self->numbers + selection.rows[j] * self->width;
        const double *deviations =
            found.output_deviations ? found.output_deviations + j * self->model->decoder.outputs : NULL;
        for (size_t k = 0; deviations && k < self->deviations; k++)
            row[targets + k] = k ? deviations[k - 1] : found.standard_deviations[j];
        if (doubts && self->level_count)
            add_novelties(self, data, selection.rows[j], doubts + j * targets);
        if (self->level_count)
            place_quantiles(self, data, selection.rows[j], doubts ? doubts + j * targets : NULL, deviations);
        else if (doubts)
            place_members(self, doubts[j], found, j, row);
    }
    if (self->draws)
        for (size_t m = 0; m < self->model->member_count; m++)
            KM_TRY(draw_functions(predictor, m, selection, points));
    return KM_OK;
}

/* NULL if it is the only one. */
static const char *target_name(const km_schema *schema, size_t t)
{
    return schema->targets > 1 ? km_target_name(schema, t) : NULL;
}

void km_append_spread_names(km_buffer *line, const km_output *output, const km_predictor *predictor)
{
    const km_schema *schema = &predictor->model->schema;
    const size_t targets = predictor->model->decoder.outputs;
    char number[KM_NUMBER_SIZE];
    for (size_t k = 0; k < predictor->deviations; k++)
        km_append_name(line, output, "std", k ? target_name(schema, k - 1) : NULL, NULL);
    for (size_t k = 0; k < predictor->bounds; k++)
        km_append_name(line, output, k % 2 ? "upper" : "lower", target_name(schema, k / 2), NULL);
    for (size_t k = 0; k < predictor->quantiles; k++) {
        const size_t each = predictor->quantiles / targets;
        km_append_name(line, output, "quantile",
                       km_format_number(predictor->levels[predictor->level_count - each + k % each], number),
                       target_name(schema, k / each));
    }
    for (size_t s = 0; s < predictor->draws; s++) {
        snprintf(number, sizeof number, "%zu", s / targets + 1);
        km_append_name(line, output, "sample", number, target_name(schema, s % targets));
    }
    if (predictor->members)
        km_append_name(line, output, "set", NULL, NULL);
}

/* One field, which holds a line of CSV. */
void km_append_set(km_buffer *line, const km_output *output, const km_predictor *predictor, size_t row)
{
    KM_SCRATCH(scratch);
    km_buffer list = {.arena = &scratch};
    for (size_t c = 0, listed = 0; c < predictor->members; c++)
        if (km_predicted_number(predictor, row, predictor->width - predictor->members + c) > 0) {
            km_append_bytes(&list, ",", listed++ > 0);
            km_append_field(&list, output, km_class_name(predictor->model, c));
        }
    line->arena->failed |= scratch.failed;
    km_append_bytes(line, ",", 1);
    km_append_field(line, output, list.text ? list.text : "");
}
