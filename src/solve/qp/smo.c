/* Two-level SMO: solve a working set in cache, then update the gradient once, for only the variables that moved.
 * Single precision does the work where it can, and audit.c judges the result in double.
 *
 * On P ranks, a working set of q takes each at most q n / P kernel values, and they exchange at most 8 n bytes. */
#include "solve/qp/smo.h"

#include "gram/policy.h"
#include "solve/qp/audit.h"
#include "solve/qp/coordinate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double most_single_error =
    100; /* in tolerances: the largest error of one term of a gradient at which to start in single */
static const double single_aim = 0.9;            /* of the tolerance, which leaves room for what the audit finds */
static const double double_aim = 0.999;          /* the same in double precision */
static const double most_objective_error = 1e-5; /* relative */
enum { LEAST_STEP_LIMIT = 30000000, STEPS_PER_VARIABLE = 300 }; /* the default limit is the larger */

typedef struct {
    const km_dual *problem;
    km_dual_solution *solution;
    km_arena arena;
    km_active active;
    km_working_set set;
    km_audit audit;
    km_arena cache_memory;
    km_cache cache;
    double most_steps, first_gap, largest_bound;
    size_t rounds;
    size_t coordinate_steps; /* those taken before SMO began */
    bool has_f, widened;
} solver;

km_status km_dual_allocate(km_arena *arena, km_dual *problem, bool two_segments)
{
    const size_t variables = problem->points * problem->copies;
    problem->linear = km_alloc(arena, variables, sizeof(double));
    problem->lower = km_alloc(arena, variables, sizeof(double));
    problem->upper = km_alloc(arena, variables, sizeof(double));
    problem->beta = km_alloc(arena, variables, sizeof(double));
    problem->f = km_alloc(arena, problem->points, sizeof(double));
    problem->segments = two_segments ? km_alloc(arena, variables, sizeof(uint8_t)) : NULL;
    return km_arena_check(km_gram_context(problem->gram), arena);
}

km_precision km_dual_precision(const km_gram *gram, size_t points, double largest_bound, double tolerance)
{
    enum { SMALL = 256, SAMPLE = 64 };
    const size_t count = km_gram_points(gram, KM_RIGHT)->count;
    double errors[SAMPLE];
    if (!km_gram_errors(gram) || points <= SMALL)
        return KM_DOUBLE;
    for (size_t k = 0; k < SAMPLE; k++)
        errors[k] = km_gram_errors(gram)[k * count / SAMPLE];
    qsort(errors, SAMPLE, sizeof *errors, km_compare_doubles);
    return errors[SAMPLE / 2] * largest_bound < most_single_error * tolerance ? KM_SINGLE : KM_DOUBLE;
}

static km_status use_precision(solver *s, km_precision precision)
{
    const km_dual *problem = s->problem;
    s->active.precision = precision;
    s->active.cache = NULL;
    km_cache_end(&s->cache);
    km_arena_free(&s->cache_memory);
    if (problem->cache && problem->cache->precision == precision) {
        s->active.cache = problem->cache;
    } else if (km_worth_caching(problem->gram, precision, problem->points, problem->budget)) {
        km_group *group = NULL;
        KM_TRY(km_group_create(&s->cache_memory, problem->gram, precision, problem->rows, problem->points, 0, &group));
        KM_TRY(km_cache_start(&s->cache_memory, group, NULL, problem->budget, &s->cache));
        s->active.cache = &s->cache;
    }
    return KM_OK;
}

static km_status start(solver *s)
{
    const km_dual *problem = s->problem;
    const size_t variables = problem->points * problem->copies;
    for (size_t v = 0; v < variables; v++)
        s->largest_bound = fmax(s->largest_bound, problem->upper[v] - problem->lower[v]);
    const double allowed = problem->limits.search_steps
                               ? (double)problem->limits.search_steps
                               : fmax(LEAST_STEP_LIMIT, STEPS_PER_VARIABLE * (double)variables);
    s->most_steps = isnan(problem->limits.steps) ? allowed + (double)s->coordinate_steps : problem->limits.steps;
    KM_TRY(use_precision(
        s, km_dual_precision(problem->gram, problem->points, s->largest_bound, problem->limits.tolerance)));
    if (!s->has_f)
        KM_TRY(km_dual_recompute(problem, s->active.precision, NULL, problem->points));
    KM_TRY(km_active_start(&s->arena, problem, &s->active));
    return km_working_set_start(&s->arena, &s->active, false, &s->set);
}

/* Shrinking: a variable of I_up is in a violating pair only if its g is above the least in I_low, and the reverse. */
static km_status shrink(solver *s)
{
    enum { EVERY = 3 };
    km_working_set *set = &s->set;
    double thresholds[KM_MAX_INDEX_SETS];
    if (++s->rounds % EVERY || !s->problem->shrinking || s->active.cache || s->active.count <= 2 * set->capacity)
        return KM_OK;
    KM_TRY(km_working_set_scan(set));
    for (size_t index_set = 0; index_set < s->active.index_sets; index_set++)
        thresholds[index_set] = fmax(-set->tops[index_set ^ 1], -1e300);
    return km_active_shrink(&s->active, thresholds);
}

static km_status switch_to_double(solver *s)
{
    const km_dual *problem = s->problem;
    KM_TRY(use_precision(s, KM_DOUBLE));
    KM_TRY(km_dual_recompute(problem, KM_DOUBLE, NULL, problem->points));
    memcpy(s->active.f, problem->f, problem->points * sizeof *problem->f);
    if (s->audit.audited)
        memset(s->audit.error_estimates, 0, problem->points * sizeof *s->audit.error_estimates);
    s->audit.safety_factor = 1;
    return KM_OK;
}

/* Many steps for each variable mean zigzags among more free variables than the working set holds. */
static km_status widen(solver *s)
{
    enum { STEPS_EACH = 4 };
    const size_t variables = s->problem->points * s->problem->copies;
    if (s->widened || s->solution->solver_status.steps < STEPS_EACH * variables + s->coordinate_steps ||
        s->set.capacity >= km_min(variables, KM_MAX_WORKING_SET))
        return KM_OK;
    s->widened = true;
    KM_TRY(km_active_restore(&s->active)); /* the set may now be the whole problem */
    /* Newton steps cannot follow the flat directions that rounding hides. */
    if (s->active.precision == KM_SINGLE &&
        km_dual_precision(s->problem->gram, s->problem->points, s->largest_bound,
                          s->problem->limits.tolerance / most_single_error) == KM_DOUBLE)
        KM_TRY(switch_to_double(s));
    return km_working_set_start(&s->arena, &s->active, true, &s->set);
}

static km_status report_progress(solver *s)
{
    const km_limits *limits = &s->problem->limits;
    s->first_gap = fmax(s->first_gap, s->set.gap);
    if (!limits->stage)
        return KM_OK;
    return km_progress(km_gram_context(s->problem->gram), limits->stage,
                       fmin(log(s->first_gap / s->set.gap) / log(s->first_gap / limits->tolerance), 1));
}

static km_status refuse_overflow(const km_dual *problem)
{
    return km_fail(km_gram_context(problem->gram), KM_ENUMERIC, "the fit overflowed; scale the data, or lower --cost");
}

/* Optimises until all points violate by less than `aim`, in the working precision, or sets another outcome. */
static km_status descend(solver *s, double aim)
{
    km_solver_status *solver_status = &s->solution->solver_status;
    for (bool moved = true;;) {
        KM_TRY(km_working_set_scan(&s->set));
        if (s->set.gap == INFINITY)
            return refuse_overflow(s->problem);
        const km_outcome limit = km_limit_reached(&s->problem->limits, s->most_steps, solver_status->steps);
        solver_status->outcome = s->set.gap < aim ? KM_CONVERGED : limit != KM_CONVERGED ? limit : KM_STALLED;
        if (solver_status->outcome != KM_STALLED || !moved) {
            const bool all_active = !s->active.generation_count;
            KM_TRY(km_active_restore(&s->active));
            if (all_active)
                return km_all_finite(s->active.f, s->active.count)
                           ? KM_OK
                           : refuse_overflow(s->problem); /* the scan ignores NaN, so check here */
            continue;
        }
        KM_TRY(report_progress(s));
        KM_TRY(km_working_set_improve(&s->set, aim, (size_t)fmin(s->most_steps - (double)solver_status->steps, 1e9),
                                      &solver_status->steps, &moved));
        KM_TRY(shrink(s));
        KM_TRY(widen(s));
    }
}

void km_dual_summarise(const km_dual *problem, km_dual_solution *solution)
{
    double sums[2] = {0}, counts[2] = {0}, least[2] = {-INFINITY, -INFINITY}, most[2] = {INFINITY, INFINITY};
    solution->violation = solution->objective = 0;
    for (size_t v = 0; v < problem->points * problem->copies; v++) {
        const double f = problem->f[v % problem->points], g = problem->linear[v] - f;
        const size_t segment = problem->segments ? problem->segments[v] : 0;
        const bool can_rise = problem->beta[v] < problem->upper[v];
        const bool can_fall = problem->beta[v] > problem->lower[v];
        solution->objective += problem->beta[v] * (f / 2 - problem->linear[v]);
        least[segment] = can_rise && g > least[segment] ? g : least[segment];
        most[segment] = can_fall && g < most[segment] ? g : most[segment];
        sums[segment] += can_rise && can_fall ? g : 0;
        counts[segment] += can_rise && can_fall;
    }
    for (size_t s = 0; s < 2; s++) {
        const double middle =
            ((isfinite(least[s]) ? least[s] : most[s]) + (isfinite(most[s]) ? most[s] : least[s])) / 2;
        solution->violation = fmax(solution->violation, least[s] - most[s]);
        solution->multipliers[s] = counts[s] > 0 ? sums[s] / counts[s] : isfinite(middle) ? middle : 0;
    }
}

static km_status solve(solver *s)
{
    enum { AUDITS = 5 }; /* in one precision, before it is taken to be too coarse */

    const double tolerance = s->problem->limits.tolerance;
    km_solver_status *solver_status = &s->solution->solver_status;
    KM_TRY(start(s));
    for (size_t audits = 1;; audits++) {
        KM_TRY(descend(s, (s->active.precision == KM_SINGLE ? single_aim : double_aim) * tolerance));
        if (!s->audit.audited) /* only now, so that it can have the memory that the prepared columns had */
            KM_TRY(km_audit_start(&s->arena, s->problem, &s->audit));
        KM_TRY(km_audit_gradients(&s->audit, &s->set));
        if (s->set.gap < tolerance)
            solver_status->outcome = KM_CONVERGED;
        else if (solver_status->outcome == KM_CONVERGED && audits < AUDITS)
            continue;
        else if (solver_status->outcome == KM_CONVERGED)
            solver_status->outcome = KM_STALLED;
        if (solver_status->outcome != KM_STALLED || s->active.precision == KM_DOUBLE)
            break;
        KM_TRY(switch_to_double(s));
        audits = 0;
    }
    km_dual_summarise(s->problem, s->solution);
    /* So many steps leave rounding in the gradients that no audit needed, which may show in the objective. */
    if (s->widened && s->active.precision == KM_SINGLE &&
        km_objective_error(&s->audit, s->problem) > most_objective_error * fabs(s->solution->objective)) {
        KM_TRY(km_dual_recompute(s->problem, KM_DOUBLE, NULL, s->problem->points));
        km_dual_summarise(s->problem, s->solution);
    }
    return KM_OK;
}

km_status km_dual_solve(const km_dual *problem, km_dual_solution *solution)
{
    solver s = {.problem = problem, .solution = solution, .first_gap = 2 * problem->limits.tolerance};
    *solution = (km_dual_solution){0};
    bool solved = false;
    const bool by_coordinates = km_suits_coordinate_descent(problem, km_dual_cost(problem));
    s.has_f = problem->has_f && !by_coordinates;
    if (by_coordinates)
        KM_TRY(km_descend_coordinates(problem, solution, &solved));
    if (solved)
        return KM_OK;
    s.coordinate_steps = solution->solver_status.steps;
    const km_status status = solve(&s);
    km_active_end(&s.active);
    km_cache_end(&s.cache);
    km_arena_free(&s.cache_memory);
    km_arena_free(&s.arena);
    return status;
}
