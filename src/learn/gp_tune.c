/* L-BFGS on the logarithms of the parameters. Two searches run in parallel on a sample of the rows, from the given
 * start and from the best of many random ones. The better continues on all the rows. */
#include "learn/gp.h"

#include "base/parallel.h"
#include "base/random.h"

#include <nlopt.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { DRAWS = 16, LOCAL_SEARCHES = 2, SAMPLE = 1200 };

enum { MOST_EVALUATIONS = 400 };          /* in one local search */
static const double least_gain = 1e-5;    /* in log likelihood, below which a local search stops */
static const double least_noise = 1e-10;  /* relative to the target's variance */
static const double widest_factor = 1e14; /* by which a parameter may move from its start */

typedef struct {
    const km_task *task;
    const km_parametrised_kernel *parametrised;
    size_t size;  /* the hyperparameters, and the noise unless that is fixed */
    double noise; /* its value, if it is fixed */
    double *low, *high;
    atomic_bool interrupted;
} likelihood_problem;

typedef struct {
    likelihood_problem *problem;
    double *best, likelihood; /* the best parameters so far, as logarithms */
    km_status status;
    nlopt_opt optimiser;
} local_search;

/* If a parameter is out of its range, or the matrix cannot be factored, the log likelihood is -infinity, and there is
 * no error. */
static km_status evaluate(const likelihood_problem *problem, const double *logs, double *likelihood, double *gradient)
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
        hyperparameters.values[k] = exp(logs[k]);
    *likelihood = NAN;
    const km_status status = km_gp_evidence(problem->task, &parametrised, hyperparameters.values[last], likelihood,
                                            gradient ? slopes : NULL);
    const bool unbound = status == KM_EOPTION && isnan(*likelihood);
    if (gradient)
        memcpy(gradient, slopes, problem->size * sizeof *gradient);
    if (status != KM_OK || !isfinite(*likelihood))
        *likelihood = -INFINITY;
    return status == KM_ENUMERIC || unbound ? KM_OK : status;
}

static bool must_stop(const likelihood_problem *problem)
{
    return problem->interrupted || km_now() > problem->task->deadline;
}

/* The negative log likelihood per row, so that the first step, which is as long as the gradient, is a modest one. */
static double objective(unsigned size, const double *logs, double *gradient, void *argument)
{
    local_search *self = argument;
    const km_task *task = self->problem->task;
    double likelihood = -INFINITY;
    if (self->status == KM_OK) /* NLopt may call again after it is told to stop */
        self->status = evaluate(self->problem, logs, &likelihood, gradient);
    if (self->status == KM_OK && task->stage)
        self->status = km_progress(task->ctx, "marginal likelihood", 0);
    if (self->status == KM_ECANCELLED) {
        self->problem->interrupted = true;
        self->status = KM_OK;
    }
    if (likelihood > self->likelihood) {
        self->likelihood = likelihood;
        memcpy(self->best, logs, size * sizeof *logs);
    }
    if (self->status != KM_OK || self->likelihood == -(double)INFINITY || must_stop(self->problem))
        nlopt_force_stop(self->optimiser);
    for (size_t k = 0; gradient && k < size; k++)
        gradient[k] = isfinite(likelihood) ? -gradient[k] / (double)task->count : 0;
    return isfinite(likelihood) ? -likelihood / (double)task->count : 10 - self->likelihood / (double)task->count;
}

static km_status maximise(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    local_search *self = (local_search *)argument + first;
    const likelihood_problem *problem = self->problem;
    double *place = km_clone(&scratch, self->best, problem->size, sizeof *place), reached = 0;
    (void)last;
    (void)worker;
    self->optimiser = place ? nlopt_create(NLOPT_LD_LBFGS, (unsigned)problem->size) : NULL;
    if (!self->optimiser)
        return km_out_of_memory(problem->task->ctx);
    self->likelihood = -INFINITY;
    nlopt_set_min_objective(self->optimiser, objective, self);
    nlopt_set_lower_bounds(self->optimiser, problem->low);
    nlopt_set_upper_bounds(self->optimiser, problem->high);
    nlopt_set_ftol_abs(self->optimiser, least_gain / (double)problem->task->count);
    nlopt_set_maxeval(self->optimiser, MOST_EVALUATIONS);
    nlopt_optimize(self->optimiser, place, &reached); /* however it ends, the best place is kept */
    nlopt_destroy(self->optimiser);
    return self->status;
}

static km_status rate_draw(void *argument, size_t first, size_t last, size_t worker)
{
    local_search *self = (local_search *)argument + first;
    (void)last;
    (void)worker;
    return evaluate(self->problem, self->best, &self->likelihood, NULL);
}

/* A free name starts at 1 whatever it stands for, so half the draws try it at the target's variance. */
static void draw(const likelihood_problem *problem, const double *start, size_t nth, double variance, double *logs)
{
    km_random random = km_random_start(problem->task->parameters->seed, nth);
    const km_hyperparameters *hyperparameters = problem->parametrised->overrides.hyperparameters;
    const double shared = km_random_normal(&random);
    for (size_t k = 0; k < problem->size; k++) {
        const bool lifted = k < hyperparameters->names.count && km_hyperparameter_is_named(hyperparameters, k) &&
                            km_random_bits(&random) % 2;
        logs[k] = (lifted ? log(variance) : start[k]) + shared + km_random_normal(&random) / 2;
        logs[k] = fmin(fmax(logs[k], problem->low[k]), problem->high[k]);
    }
}

static int higher_first(const void *a, const void *b)
{
    return km_compare_doubles(&((const local_search *)b)->likelihood, &((const local_search *)a)->likelihood);
}

static km_status choose_sample(km_arena *arena, km_task *part)
{
    uint32_t *rows = km_clone(arena, part->rows, part->count, sizeof *rows);
    km_random random = km_random_start(part->parameters->seed, 0);
    KM_TRY(km_arena_check(part->ctx, arena));
    km_shuffle(&random, rows, part->count);
    part->count = km_min(part->count, SAMPLE);
    qsort(rows, part->count, sizeof *rows, km_compare_indices);
    part->rows = rows;
    return KM_OK;
}

km_status km_gp_tune(const km_task *task, const km_parametrised_kernel *parametrised, double *noise)
{
    KM_SCRATCH(scratch);
    const double reach = log(widest_factor), measured = km_target_variance(task),
                 variance = measured > 0 ? measured : 1;
    const km_hyperparameters *hyperparameters = parametrised->overrides.hyperparameters;
    const size_t count = hyperparameters->names.count, size = count + (isnan(task->parameters->noise) ? 1 : 0);
    if (!size)
        return KM_OK;
    km_task part = *task;
    likelihood_problem problem = {.task = &part,
                                  .parametrised = parametrised,
                                  .size = size,
                                  .noise = *noise,
                                  .low = km_alloc(&scratch, size, sizeof(double)),
                                  .high = km_alloc(&scratch, size, sizeof(double))};
    double *places = km_alloc(&scratch, 1 + DRAWS, size * sizeof *places);
    KM_TRY(choose_sample(&scratch, &part));
    for (size_t k = 0; k < size; k++) {
        places[k] = log(k < count ? hyperparameters->values[k] : fmax(*noise, least_noise * variance));
        problem.low[k] = k < count ? places[k] - reach : log(least_noise * variance);
        problem.high[k] = places[k] + reach;
    }
    local_search team[1 + DRAWS];
    for (size_t c = 0; c <= DRAWS; c++) {
        team[c] = (local_search){&problem, .best = places + c * size};
        if (c)
            draw(&problem, places, c, variance, team[c].best);
    }
    KM_TRY(km_parallel(task->ctx, DRAWS, 1, rate_draw, team + 1));
    qsort(team + 1, DRAWS, sizeof *team, higher_first);
    /* The loop itself returns a cancellation that came after the searches' last reports of progress. */
    const km_status status = km_parallel(task->ctx, LOCAL_SEARCHES, 1, maximise, team);
    if (status == KM_ECANCELLED)
        problem.interrupted = true;
    else
        KM_TRY(status);
    qsort(team, LOCAL_SEARCHES, sizeof *team, higher_first);
    problem.task = task;
    if (part.count < task->count && !must_stop(&problem))
        KM_TRY(maximise(team, 0, 1, 0));
    if (problem.interrupted)
        km_warn(task->ctx, "tuning was interrupted; the best parameters so far are used");
    for (size_t k = 0; k < size; k++)
        *(k < count ? &hyperparameters->values[k] : noise) = exp(team->best[k]);
    return KM_OK;
}
