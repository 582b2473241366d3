#include "methods/gp/gp_climb.h"

#include "base/watch.h"

#include <cblas.h>
#include <string.h>

static const double least_noise = 1e-10;  /* relative to the target's variance */
static const double widest_factor = 1e14; /* by which a parameter may move from its start */
static const double farthest = 1e6;       /* in units, that a linear one may move */
static const double least_slope = 1e-9;   /* of the log likelihood in a coordinate; less is rounding */

km_hyperparameter_range km_gp_range(const likelihood_problem *problem, size_t k)
{
    const km_hyperparameters *hyperparameters = problem->parametrised->overrides.hyperparameters;
    return k < hyperparameters->names.count ? hyperparameters->ranges[k] : km_free_name_range(NULL, NULL);
}

double km_gp_coordinate(const likelihood_problem *problem, size_t k, double value)
{
    return problem->units[k] > 0 ? value / problem->units[k] : log(value);
}

double km_gp_value(const likelihood_problem *problem, size_t k, double coordinate)
{
    const km_hyperparameter_range range = km_gp_range(problem, k);
    const double value = problem->units[k] > 0 ? coordinate * problem->units[k] : exp(coordinate);
    return fmin(fmax(value, range.low), range.high);
}

bool km_gp_has_likely_values(const likelihood_problem *problem, size_t k)
{
    return !isnan(km_gp_range(problem, k).likely_low);
}

double km_gp_likely_coordinate(const likelihood_problem *problem, size_t k, double share)
{
    const km_hyperparameter_range range = km_gp_range(problem, k);
    if (range.likely_low == 0 && !range.linear) /* which has no logarithm */
        return fmax(log(share * range.likely_high), problem->low[k]);
    return (1 - share) * km_gp_coordinate(problem, k, range.likely_low) +
           share * km_gp_coordinate(problem, k, range.likely_high);
}

bool km_gp_set_coordinates(likelihood_problem *problem, double variance, double *start)
{
    const km_hyperparameters *hyperparameters = problem->parametrised->overrides.hyperparameters;
    const size_t count = hyperparameters->names.count;
    bool likely = false;
    for (size_t k = 0; k < problem->size; k++) {
        const km_hyperparameter_range range = km_gp_range(problem, k);
        const double value = k < count ? hyperparameters->values[k] : fmax(problem->noise, least_noise * variance),
                     reach = range.linear ? farthest : log(widest_factor);
        if (range.linear) /* a first step of one unit should not leap over much of the likely values */
            problem->units[k] = km_gp_has_likely_values(problem, k) ? (range.likely_high - range.likely_low) / 16
                                : value != 0                        ? fabs(value)
                                                                    : 1;
        start[k] = km_gp_coordinate(problem, k, value);
        problem->low[k] =
            k < count ? fmax(start[k] - reach, km_gp_coordinate(problem, k, range.low)) : log(least_noise * variance);
        problem->high[k] = fmin(start[k] + reach, km_gp_coordinate(problem, k, range.high));
        likely |= km_gp_has_likely_values(problem, k);
    }
    return likely;
}

km_status km_gp_evaluate(const likelihood_problem *problem, const double *coordinates, double *likelihood,
                         double *gradient)
{
    KM_SCRATCH(scratch);
    km_parametrised_kernel parametrised = *problem->parametrised;
    km_hyperparameters hyperparameters = *parametrised.overrides.hyperparameters;
    parametrised.overrides.hyperparameters = &hyperparameters;
    const size_t last = hyperparameters.names.count;
    hyperparameters.values = km_alloc(&scratch, last + 1, sizeof *hyperparameters.values);
    double *slopes = km_alloc(&scratch, last + 1, sizeof *slopes);
    KM_TRY(km_arena_check(parametrised.ctx, &scratch));
    hyperparameters.values[last] = problem->noise;
    for (size_t k = 0; k < problem->size; k++)
        hyperparameters.values[k] = km_gp_value(problem, k, coordinates[k]);
    *likelihood = NAN;
    const km_status status = km_gp_block_evidence(&problem->blocks, &parametrised, hyperparameters.values[last],
                                                  likelihood, gradient ? slopes : NULL);
    const bool unbound = status == KM_EOPTION && isnan(*likelihood);
    for (size_t k = 0; k < problem->size; k++) {
        slopes[k] *= problem->units[k] > 0 ? problem->units[k] : 1;
        if (status == KM_OK && fabs(slopes[k]) > least_slope)
            problem->matters[k] = true;
    }
    if (gradient)
        memcpy(gradient, slopes, problem->size * sizeof *gradient);
    if (status != KM_OK || !isfinite(*likelihood + cblas_dasum((int)problem->size, slopes, 1)))
        *likelihood = -INFINITY;
    return status == KM_ENUMERIC || status == KM_ETIMEOUT || unbound ? KM_OK : status;
}

bool km_gp_must_stop(const likelihood_problem *problem)
{
    return problem->interrupted || km_now() > problem->task->budget.deadline;
}

/* The negative log likelihood per row, so that the first step, which is as long as the gradient, is a modest one. */
static double objective(unsigned size, const double *place, double *gradient, void *argument)
{
    local_search *self = argument;
    const km_task *task = self->problem->task;
    const double rows = (double)self->problem->blocks.rows;
    double likelihood = -INFINITY, *coordinates = self->coordinates;
    for (size_t k = 0; k < size; k++)
        coordinates[k] = place[k] / self->stiffness[k];
    if (self->status == KM_OK) /* NLopt may call again after it is told to stop */
        self->status = km_gp_evaluate(self->problem, coordinates, &likelihood, gradient);
    if (self->status == KM_OK && task->stage)
        self->status = km_progress(task->ctx, "marginal likelihood", 0);
    if (self->status == KM_ECANCELLED) {
        self->problem->interrupted = true;
        self->status = KM_OK;
    }
    if (likelihood > self->likelihood) {
        self->likelihood = likelihood;
        memcpy(self->best, coordinates, size * sizeof *coordinates);
    }
    if (4 * ++self->evaluations <= 3 * self->problem->most_evaluations)
        self->earlier_likelihood = self->likelihood;
    if (self->status != KM_OK || self->likelihood == -(double)INFINITY || km_gp_must_stop(self->problem))
        nlopt_force_stop(self->optimiser);
    if (gradient)
        for (size_t k = 0; k < size; k++)
            gradient[k] = isfinite(likelihood) ? -gradient[k] / self->stiffness[k] / rows : 0;
    return isfinite(likelihood) ? -likelihood / rows : 10 - self->likelihood / rows;
}

/* The likelihood has a peak for each number of cycles in the span, so a period must move that much more gently. */
km_status km_gp_climb(local_search *self)
{
    KM_SCRATCH(scratch);
    const likelihood_problem *problem = self->problem;
    const size_t size = problem->size;
    double *place = km_alloc(&scratch, 5 * size, sizeof *place), *low = place + size, *high = low + size, reached = 0;
    self->optimiser = place ? nlopt_create(NLOPT_LD_LBFGS, (unsigned)size) : NULL;
    if (!self->optimiser)
        return km_out_of_memory(problem->task->ctx);
    self->stiffness = high + size;
    self->coordinates = self->stiffness + size;
    for (size_t k = 0; k < size; k++) {
        self->stiffness[k] = problem->units[k] > 0 ? 1 : fmax(4 * problem->cycles[k].span / exp(self->best[k]), 1);
        place[k] = self->stiffness[k] * self->best[k];
        low[k] = fmin(self->stiffness[k] * problem->low[k], place[k]);
        high[k] = fmax(self->stiffness[k] * problem->high[k], place[k]);
    }
    self->likelihood = -INFINITY;
    self->evaluations = 0;
    nlopt_set_min_objective(self->optimiser, objective, self);
    nlopt_set_lower_bounds(self->optimiser, low);
    nlopt_set_upper_bounds(self->optimiser, high);
    nlopt_set_ftol_abs(self->optimiser, problem->least_gain / (double)problem->blocks.rows);
    nlopt_set_maxeval(self->optimiser, problem->most_evaluations);
    nlopt_optimize(self->optimiser, place, &reached); /* however it ends, the best place is kept */
    nlopt_destroy(self->optimiser);
    return self->status;
}

km_status km_gp_scan(local_search *self, size_t k, bool *moved)
{
    enum { LIKELY_VALUES = 32, MULTIPLES = 8 };
    const likelihood_problem *problem = self->problem;
    const size_t steps = km_gp_has_likely_values(problem, k) ? LIKELY_VALUES : MULTIPLES;
    const double centre = self->best[k], reach = log(1000);
    for (size_t step = 0; step < steps && !km_gp_must_stop(problem); step++) {
        const double kept = self->best[k], share = ((double)step + 0.5) / (double)steps;
        double likelihood = -INFINITY;
        self->best[k] = km_gp_has_likely_values(problem, k)
                            ? km_gp_likely_coordinate(problem, k, share)
                            : fmin(fmax(centre + (2 * share - 1) * reach, problem->low[k]), problem->high[k]);
        const km_status status = km_gp_evaluate(self->problem, self->best, &likelihood, NULL);
        if (likelihood > self->likelihood) {
            self->likelihood = likelihood;
            *moved = true;
        } else {
            self->best[k] = kept;
        }
        KM_TRY(status);
    }
    return KM_OK;
}
