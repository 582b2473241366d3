/* How far a predicted value may be off: --std, --interval and --samples. */
#include "api/predictor/predictor.h"

#include <math.h>

/* The z with P(|Z| <= z) = level, by Newton's method, which rises to it from 0. */
static double normal_radius(double level)
{
    double z = 0;
    for (int step = 0; step < 50; step++)
        z += (erfc(z / M_SQRT2) - (1 - level)) * sqrt(M_PI / 2) * exp(z * z / 2);
    return z;
}

static km_status find_radii(km_predictor *self, bool is_process)
{
    const km_residuals *residuals = &self->model->decoder.residuals;
    const double level = self->options->output.interval;
    if (self->model->decoder.rule != KM_RULE_VALUES)
        return km_fail(self->ctx, KM_EOPTION,
                       "--interval needs a model that predicts values; for classes, see --probability");
    if (!is_process && !residuals->count)
        return km_fail(
            self->ctx, KM_EOPTION,
            "--interval needs held-out residuals, and this model has none; fit it again with --tune, --auto, "
            "--grid or --holdout, or as --method gp");
    self->radii = km_alloc(&self->arena, self->model->decoder.outputs, sizeof *self->radii);
    KM_TRY(km_arena_check(self->ctx, &self->arena));
    for (size_t t = 0; t < self->model->decoder.outputs; t++)
        self->radii[t] = is_process ? normal_radius(level) : km_conformal_radius(residuals, t, level);
    return isnan(self->radii[0])
               ? km_fail(self->ctx, KM_EOPTION, "--interval %g: the model's %zu held-out residuals allow %.4g at most",
                         level, residuals->count,
                         floor(1e4 * (double)residuals->count / (double)(residuals->count + 1)) / 1e4)
               : KM_OK;
}

km_status km_predictor_start_spread(km_predictor *predictor)
{
    km_predictor *self = predictor;
    const km_output_parameters *wanted = &self->options->output;
    const size_t targets = self->model->decoder.outputs;
    const bool is_process = km_is_process(self->model);
    self->deviations = wanted->std ? 1 + (targets > 1 ? targets : 0) : 0;
    self->bounds = wanted->interval > 0 ? 2 * targets : 0;
    self->draws = wanted->samples == KM_UNSET ? 0 : wanted->samples * targets;
    self->width += self->deviations + self->bounds + self->draws;
    self->random = km_random_start(self->options->fit.seed, 0);
    KM_TRY(self->bounds ? find_radii(self, is_process) : KM_OK);
    if (!self->deviations && !self->draws && !(self->bounds && is_process))
        return KM_OK;
    return km_evaluator_add_posterior(&self->arena, &self->evaluator,
                                      self->deviations ? "--std"
                                      : self->draws    ? "--samples"
                                                       : "--interval");
}

static km_status draw_functions(km_predictor *self, km_selection selection, const km_points *points)
{
    KM_SCRATCH(scratch);
    const km_evaluator *evaluator = &self->evaluator;
    const size_t targets = self->model->decoder.outputs;
    const km_gram *across = NULL, *among = NULL;
    double *draws = km_alloc(&scratch, selection.count, self->draws * sizeof *draws);
    KM_TRY(km_arena_check(self->ctx, &scratch));
    KM_TRY(km_gram_join(&scratch, evaluator->members->gram, points, &across));
    KM_TRY(km_gram_create(self->ctx, &scratch, &evaluator->members->program, points, KM_DOUBLE, &among));
    KM_TRY(km_posterior_draw(&evaluator->posterior, across, among, &self->random, self->draws, draws));
    for (size_t j = 0; j < selection.count; j++) {
        double *row = self->numbers + selection.rows[j] * self->width;
        for (size_t s = 0; s < self->draws; s++)
            row[self->width - self->draws + s] =
                row[s % targets] + evaluator->posterior.scales[s % targets] * draws[j * self->draws + s];
    }
    return KM_OK;
}

km_status km_predictor_spread(km_predictor *predictor, km_selection selection, const km_points *points,
                              km_predictions found)
{
    const km_predictor *self = predictor;
    const km_posterior *posterior = &self->evaluator.posterior;
    const size_t targets = self->model->decoder.outputs;
    const double least = self->model->decoder.link == KM_LINK_LOG ? 0 : -(double)INFINITY;
    for (size_t j = 0; j < selection.count && self->deviations + self->bounds; j++) {
        double *row = self->numbers + selection.rows[j] * self->width, *next = row + targets;
        for (size_t k = 0; k < self->deviations; k++)
            *next++ = found.standard_deviations[j] * (k ? posterior->scales[k - 1] : 1);
        for (size_t t = 0; t < self->bounds / 2; t++) {
            const double radius =
                self->radii[t] * (found.standard_deviations ? posterior->scales[t] * hypot(found.standard_deviations[j],
                                                                                           sqrt(posterior->noise))
                                                            : 1);
            *next++ = fmax(row[t] - radius, least);
            *next++ = row[t] + radius;
        }
    }
    return self->draws ? draw_functions(predictor, selection, points) : KM_OK;
}

/* NULL if it is the only one. */
static const char *target_name(const km_schema *schema, size_t t)
{
    return schema->targets > 1 ? schema->columns[km_schema_find_role(schema, KM_ROLE_TARGET, t)].name : NULL;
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
    for (size_t s = 0; s < predictor->draws; s++) {
        snprintf(number, sizeof number, "%zu", s / targets + 1);
        km_append_name(line, output, "sample", number, target_name(schema, s % targets));
    }
}
