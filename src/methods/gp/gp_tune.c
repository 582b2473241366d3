/* Chooses where the likelihood is climbed from. Scouts make short climbs on a few rows, from several levels of noise
 * and from the periods that the target shows. The best of them and the given start climb on a larger sample, and the
 * better of those goes on with all the rows. */
#include "methods/gp/gp.h"

#include "base/parallel.h"
#include "base/random.h"
#include "base/watch.h"
#include "methods/gp/gp_climb.h"

#include <stdlib.h>
#include <string.h>

enum { NOISE_LEVELS = 3, MOST_SCOUTS = NOISE_LEVELS + KM_PERIOD_GUESSES, DRAWS = 5, LOCAL_SEARCHES = 2 };
enum { SCOUT_ROWS = 250, SCOUT_EVALUATIONS = 40, SAMPLE = 1200, MOST_EVALUATIONS = 400 };
enum { SPARSE_SAMPLE_FROM = 4 * SAMPLE };

static km_status climb_one(void *argument, size_t first, size_t last, size_t worker)
{
    (void)last;
    (void)worker;
    return km_gp_climb((local_search *)argument + first);
}

/* A location's likelihood has many peaks, with level ground between. They show best once the rest is fitted. */
static km_status scout_one(void *argument, size_t first, size_t last, size_t worker)
{
    local_search *self = (local_search *)argument + first;
    bool moved = false;
    KM_TRY(climb_one(argument, first, last, worker));
    for (size_t k = 0; k < self->problem->size; k++)
        if (km_gp_has_likely_values(self->problem, k))
            KM_TRY(km_gp_scan(self, k, &moved));
    return moved ? km_gp_climb(self) : KM_OK;
}

static km_status rate_one(void *argument, size_t first, size_t last, size_t worker)
{
    local_search *self = (local_search *)argument + first;
    (void)last;
    (void)worker;
    return km_gp_evaluate(self->problem, self->best, &self->likelihood, NULL);
}

/* A plain free name starts at 1 whatever it stands for, so half the draws try it at the target's variance. */
static void draw(const likelihood_problem *problem, const double *start, size_t nth, double variance,
                 double *coordinates)
{
    km_random random = km_random_start(problem->task->parameters->seed, nth);
    const km_hyperparameters *hyperparameters = problem->parametrised->overrides.hyperparameters;
    const double shared = km_random_normal(&random);
    for (size_t k = 0; k < problem->size; k++) {
        const bool lifted = k < hyperparameters->names.count && km_hyperparameter_is_named(hyperparameters, k) &&
                            !km_gp_range(problem, k).linear && km_random_bits(&random) % 2;
        coordinates[k] = (lifted ? log(variance) : start[k]) + shared + km_random_normal(&random) / 2;
        if (km_gp_has_likely_values(problem, k))
            coordinates[k] = km_gp_likely_coordinate(problem, k, km_random_unit(&random));
        coordinates[k] = fmin(fmax(coordinates[k], problem->low[k]), problem->high[k]);
    }
}

/* Each level of noise has the likeliest period. Then come the other guesses, and last the given period. */
static void brief_scout(const likelihood_problem *problem, const double *start, size_t scout, double variance,
                        double *coordinates)
{
    static const double noise_shares[NOISE_LEVELS] = {0.001, 0.03, 0.5};
    size_t guess = scout < NOISE_LEVELS ? 0 : scout - NOISE_LEVELS + 1;
    for (size_t k = 0; k < problem->size; k++) {
        if (k == problem->parametrised->overrides.hyperparameters->names.count)
            coordinates[k] = log(variance * noise_shares[scout < NOISE_LEVELS ? scout : 1]);
        if (problem->cycles[k].span > 0) {
            const double period = guess < KM_PERIOD_GUESSES ? problem->cycles[k].periods[guess++] : 0;
            coordinates[k] = period > 0 ? km_gp_coordinate(problem, k, period) : start[k];
        }
        coordinates[k] = fmin(fmax(coordinates[k], problem->low[k]), problem->high[k]);
    }
}

static km_status find_periods(const km_task *task, const km_node *node, likelihood_problem *problem, bool *found)
{
    if (node->kind != KM_NODE_NAMED)
        for (size_t k = 0; k < node->count; k++)
            KM_TRY(find_periods(task, node->children[k], problem, found));
    if (!km_node_is(node, "periodic"))
        return KM_OK;
    const km_node *periods = node->children[0];
    for (size_t i = 0; i < km_max(periods->count, 1); i++) {
        const km_node *period = (periods->count ? periods->children[i] : periods)->body;
        if (!period || !period->hyperparameter)
            continue;
        *found = true;
        KM_TRY(km_find_cycles(task, problem->parametrised->points, km_scope_feature(node->scope, i),
                              &problem->cycles[period->hyperparameter - 1]));
    }
    return KM_OK;
}

static int higher_first(const void *a, const void *b)
{
    return km_compare_doubles(&((const local_search *)b)->likelihood, &((const local_search *)a)->likelihood);
}

/* The loop itself returns a cancellation that came after its searches' last reports of progress. */
static km_status run_all(likelihood_problem *problem, km_loop_body *job, local_search *team, size_t count)
{
    for (size_t k = 0; k < count; k++)
        team[k].likelihood = -INFINITY;
    const km_status status =
        km_gp_must_stop(problem) && job == rate_one ? KM_OK : km_parallel(problem->task->ctx, count, 1, job, team);
    if (status == KM_ECANCELLED)
        problem->interrupted = true;
    qsort(team, count, sizeof *team, higher_first);
    return status == KM_ECANCELLED || status == KM_ETIMEOUT ? KM_OK : status;
}

/* Leaves in `best` where the scout ended that is likeliest on the problem's rows. */
static km_status send_scouts(likelihood_problem *problem, const double *start, size_t count, double variance,
                             double *best)
{
    KM_SCRATCH(scratch);
    const km_gp_blocks sample = problem->blocks;
    local_search scouts[MOST_SCOUTS], draws[DRAWS];
    double *places = km_alloc(&scratch, count * DRAWS, problem->size * sizeof *places);
    KM_TRY(km_gp_sample(&scratch, problem->task, problem->parametrised,
                        (km_selection){km_min(SCOUT_ROWS, sample.rows), problem->sample}, &problem->blocks));
    for (size_t s = 0; s < count; s++) {
        for (size_t nth = 0; nth < DRAWS; nth++) {
            draws[nth] = (local_search){problem, .best = places + (s * DRAWS + nth) * problem->size};
            memcpy(draws[nth].best, start, problem->size * sizeof *start);
            if (nth)
                draw(problem, start, s * DRAWS + nth, variance, draws[nth].best);
            brief_scout(problem, start, s, variance, draws[nth].best);
        }
        KM_TRY(run_all(problem, rate_one, draws, DRAWS));
        scouts[s] = draws[0];
    }
    /* From a kernel that is far too wide, a climb ends with all the variance as noise. So one scout looks further. */
    for (size_t k = 0; k < problem->parametrised->overrides.hyperparameters->names.count; k++)
        if (!km_gp_has_likely_values(problem, k) && !km_gp_range(problem, k).linear && !(problem->cycles[k].span > 0))
            KM_TRY(km_gp_scan(&scouts[1], k, &(bool){false}));
    problem->most_evaluations = SCOUT_EVALUATIONS;
    KM_TRY(run_all(problem, scout_one, scouts, count));
    problem->blocks = sample;
    if (SCOUT_ROWS < sample.rows)
        KM_TRY(run_all(problem, rate_one, scouts, count));
    memcpy(best, scouts[0].best, problem->size * sizeof *best);
    return KM_OK;
}

static km_status draw_near(likelihood_problem *problem, const double *start, double variance, double *best)
{
    enum { COUNT = 16 };
    KM_SCRATCH(scratch);
    local_search draws[COUNT];
    double *places = km_alloc(&scratch, COUNT, problem->size * sizeof *places);
    KM_TRY(km_arena_check(problem->task->ctx, &scratch));
    for (size_t nth = 0; nth < COUNT; nth++) {
        draws[nth] = (local_search){problem, .best = places + nth * problem->size};
        draw(problem, start, nth + 1, variance, draws[nth].best);
    }
    KM_TRY(run_all(problem, rate_one, draws, COUNT));
    memcpy(best, draws[0].best, problem->size * sizeof *best);
    return KM_OK;
}

static bool climbs_blocks(const km_task *task)
{
    enum { QUICK_ROWS = 4000 };
    const km_likelihood choice = task->parameters->likelihood;
    if (choice != KM_ANY_LIKELIHOOD)
        return choice == KM_BLOCK_LIKELIHOOD;
    return task->count > QUICK_ROWS || task->parameters->solver == KM_SOLVER_VECCHIA ||
           !km_factor_fits(task->count, task->ctx->memory);
}

/* Blocks only approximate the likelihood, so they are not climbed to the last digit. */
static km_status take_all_rows(km_arena *arena, likelihood_problem *problem)
{
    enum { BLOCK_EVALUATIONS = 60 };
    const km_task *task = problem->task;
    if (!climbs_blocks(task))
        return km_gp_sample(arena, task, problem->parametrised, km_task_rows(task), &problem->blocks);
    problem->most_evaluations = BLOCK_EVALUATIONS;
    problem->least_gain = 0.02;
    KM_TRY(km_gp_partition(arena, task, problem->parametrised, &problem->blocks));
    km_note(task->ctx,
            "the parameters maximise an approximate likelihood, of %zu blocks of rows given their neighbours",
            problem->blocks.count);
    return KM_OK;
}

static km_status climb_on_all_rows(km_arena *arena, likelihood_problem *problem, local_search *best)
{
    const km_status status = take_all_rows(arena, problem);
    problem->interrupted = status == KM_ECANCELLED;
    if (status == KM_ETIMEOUT || status == KM_ECANCELLED)
        return KM_OK;
    KM_TRY(status);
    return km_gp_climb(best);
}

/* Warns of a search that ended by itself, but not at an optimum. */
static void check_outcome(const likelihood_problem *problem, const local_search *best)
{
    const double plain_gain = 1; /* in log likelihood */
    km_context *ctx = problem->task->ctx;
    km_hyperparameters *hyperparameters = problem->parametrised->overrides.hyperparameters;
    if (best->likelihood == -(double)INFINITY) {
        km_warn(ctx, "tuning failed: the likelihood or its gradient could not be computed; the formula may overflow or "
                     "be no kernel, or --noise may be too small");
        hyperparameters->search_failed = true;
        return;
    }
    if (best->evaluations >= MOST_EVALUATIONS && best->likelihood > best->earlier_likelihood + plain_gain) {
        km_warn(ctx, "tuning stopped after %d evaluations, with the likelihood still rising", MOST_EVALUATIONS);
        hyperparameters->search_failed = true;
    }
    for (size_t k = 0; k < hyperparameters->names.count; k++) {
        if (problem->matters[k] || !km_hyperparameter_is_named(hyperparameters, k))
            continue;
        const char *name = km_dictionary_key(&hyperparameters->names, k);
        km_warn(ctx,
                "tuning failed for \"%.60s\": the likelihood has no slope in it at any value tried; give it a start, "
                "as in free(%.60s, start=100), or use --grid",
                name, name);
        hyperparameters->search_failed = true;
    }
}

static km_status tune(const km_task *task, const km_parametrised_kernel *parametrised, bool scouts, double *noise)
{
    KM_SCRATCH(scratch);
    const double measured = km_target_variance(task), variance = measured > 0 ? measured : 1;
    const km_hyperparameters *hyperparameters = parametrised->overrides.hyperparameters;
    const size_t count = hyperparameters->names.count, size = count + (isnan(task->parameters->noise) ? 1 : 0);
    if (!size)
        return KM_OK;

    const size_t affordable = km_max((size_t)sqrt((double)task->ctx->memory / sizeof(double)), 2);
    km_expression kernel;
    bool periodic = false;
    likelihood_problem problem = {.task = task,
                                  .least_gain = 1e-5,
                                  .parametrised = parametrised,
                                  .size = size,
                                  .noise = *noise,
                                  .low = km_alloc(&scratch, size, sizeof(double)),
                                  .high = km_alloc(&scratch, size, sizeof(double)),
                                  .units = km_alloc(&scratch, size, sizeof(double)),
                                  .matters = km_alloc(&scratch, size, sizeof(atomic_bool)),
                                  .cycles = km_alloc(&scratch, size, sizeof(km_cycles))};
    double *places = km_alloc(&scratch, LOCAL_SEARCHES, size * sizeof *places);
    const size_t sampled = km_min(km_min(SAMPLE, affordable), task->count);
    KM_TRY(km_gp_order_rows(&scratch, task, parametrised, sampled, task->count > SPARSE_SAMPLE_FROM, &problem.sample));
    KM_TRY(km_gp_sample(&scratch, task, parametrised, (km_selection){sampled, problem.sample}, &problem.blocks));
    KM_TRY(km_expression_parse(task->ctx, &scratch, parametrised->source, &kernel));
    KM_TRY(km_expression_bind(task->ctx, &scratch, &kernel, &parametrised->layout, &parametrised->overrides));
    KM_TRY(find_periods(task, kernel.root, &problem, &periodic));
    const bool many_peaks = km_gp_set_coordinates(&problem, variance, places) || periodic;
    const size_t scout_count = many_peaks ? MOST_SCOUTS : NOISE_LEVELS;
    local_search team[LOCAL_SEARCHES] = {{&problem, .best = places}, {&problem, .best = places + size}};
    if (scouts)
        KM_TRY(send_scouts(&problem, places, scout_count, variance, team[1].best));
    else
        KM_TRY(draw_near(&problem, places, variance, team[1].best));
    problem.most_evaluations = MOST_EVALUATIONS;
    KM_TRY(run_all(&problem, climb_one, team, LOCAL_SEARCHES));
    for (size_t k = 0; k < count; k++)
        hyperparameters->values[k] = km_gp_value(&problem, k, team->best[k]);
    if (problem.blocks.rows < task->count && !km_gp_must_stop(&problem))
        KM_TRY(climb_on_all_rows(&scratch, &problem, team));
    if (scouts && !km_gp_must_stop(&problem))
        check_outcome(&problem, team);
    for (size_t k = 0; k < size; k++)
        *(k < count ? &hyperparameters->values[k] : noise) = km_gp_value(&problem, k, team->best[k]);
    return problem.interrupted ? KM_ECANCELLED : KM_OK;
}

/* Any long step may heed the callback. Before the first climb, the parameters are still at their starts. */
static km_status survive_interruption(km_context *ctx, km_status status)
{
    if (status != KM_ECANCELLED)
        return status;
    km_warn(ctx, "tuning was interrupted; the best parameters so far are used");
    return KM_OK;
}

km_status km_gp_tune(const km_task *task, const km_parametrised_kernel *parametrised, double *noise)
{
    return survive_interruption(task->ctx, tune(task, parametrised, true, noise));
}

km_status km_gp_tune_locally(const km_task *task, const km_parametrised_kernel *parametrised, double *noise)
{
    return survive_interruption(task->ctx, tune(task, parametrised, false, noise));
}
