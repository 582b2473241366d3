#include "methods/svm/svm.h"

#include "fit/approximation.h"
#include "points/folds.h"
#include "solve/qp/lagrangian.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static double given_or(double given, double fallback)
{
    return isnan(given) ? fallback : given;
}

km_svm km_svm_define(const km_task *task, const km_svm_kind *kind, double unit)
{
    const km_fit_parameters *parameters = task->parameters;
    const double budget = given_or(parameters->cache_size * 0x1p20, INFINITY);
    return (km_svm){.task = task,
                    .kind = kind,
                    .cost = given_or(parameters->cost, unit),
                    .epsilon = given_or(parameters->epsilon, unit / 10),
                    .tolerance = given_or(parameters->tolerance, unit / 1000),
                    .dual = {task->gram, .copies = kind->copies, .limits = km_task_limits(task, 0),
                             .shrinking = parameters->shrinking, .budget = (size_t)fmin(budget, (double)task->memory)}};
}

km_status km_svm_allocate(km_arena *arena, km_svm *svm, const uint32_t *rows, size_t count)
{
    svm->dual.rows = rows;
    svm->dual.points = count;
    if (svm->task->approximation)
        svm->w = km_alloc(arena, svm->task->approximation->basis.size + 1, sizeof *svm->w);
    return km_dual_allocate(arena, &svm->dual, svm->kind->two_segments);
}

/* The nu kinds fix their sums, and so must start afresh. */
km_last_solution *km_svm_memory_of(const km_svm *svm, size_t problem)
{
    return svm->task->warm && !svm->kind->two_segments ? &svm->task->warm->problems[problem] : NULL;
}

/* Starts from the last solution: as it is if few coefficients were at their bound, and else scaled by the ratio of the
 * costs. Returns true if it is already optimal, because none was at its bound and the cost has not fallen. */
static bool start_warm(km_svm *svm)
{
    const km_last_solution *last = svm->memory;
    km_dual *dual = &svm->dual;
    const size_t variables = dual->points * dual->copies;
    size_t bound = 0, free = 0;
    for (size_t v = 0; v < variables; v++)
        *(fabs(last->beta[v]) == last->cost * km_svm_weight(svm, v % dual->points) ? &bound : &free) +=
            last->beta[v] != 0;
    const bool in_proportion = svm->cost < last->cost || bound > free;
    for (size_t v = 0; v < variables; v++) {
        const double weight = km_svm_weight(svm, v % dual->points);
        dual->beta[v] = in_proportion ? last->beta[v] / (last->cost * weight) * (svm->cost * weight) : last->beta[v];
    }
    dual->has_f = last->f;
    if (last->f)
        for (size_t i = 0; i < dual->points; i++)
            dual->f[i] = in_proportion ? last->f[i] * (svm->cost / last->cost) : last->f[i];
    return !bound && !in_proportion && svm->epsilon == last->epsilon && svm->tolerance == last->tolerance &&
           last->solution.solver_status.outcome == KM_CONVERGED;
}

static km_status solve_and_remember(km_svm *svm)
{
    km_last_solution *last = svm->memory;
    const size_t variables = svm->dual.points * svm->dual.copies;
    if (last->beta && start_warm(svm)) {
        svm->solution = last->solution;
        svm->solution.solver_status.steps = 0;
        return KM_OK;
    }
    KM_TRY(km_dual_solve(&svm->dual, &svm->solution));
    km_arena_free(&last->arena);
    last->beta = km_clone(&last->arena, svm->dual.beta, variables, sizeof *last->beta);
    last->f =
        km_gram_errors(svm->dual.gram) ? NULL : km_clone(&last->arena, svm->dual.f, svm->dual.points, sizeof *last->f);
    last->cost = svm->cost;
    last->epsilon = svm->epsilon;
    last->tolerance = svm->tolerance;
    last->solution = svm->solution;
    return km_arena_check(svm->task->ctx, &last->arena);
}

/* w = sum beta phi(x) */
static void sum_features(const km_svm *svm)
{
    const km_matrix *features = &svm->task->approximation->features.numbers;
    memset(svm->w, 0, features->columns * sizeof *svm->w);
    for (size_t i = 0; i < svm->dual.points; i++)
        cblas_daxpy((int)features->columns, km_dual_coefficient(&svm->dual, i),
                    km_matrix_row(features, svm->dual.rows[i]).values, 1, svm->w, 1);
}

km_status km_svm_solve(km_svm *svm)
{
    memset(svm->dual.beta, 0, svm->dual.points * svm->dual.copies * sizeof *svm->dual.beta);
    svm->dual.limits.tolerance = svm->tolerance;
    svm->dual.has_f = false;
    KM_TRY(svm->kind->state(svm));
    if (!km_has_operator(svm->task))
        KM_TRY(km_dual_solve_in_features(&svm->dual, &svm->task->approximation->design, svm->w, &svm->solution));
    else
        KM_TRY(svm->memory ? solve_and_remember(svm) : km_dual_solve(&svm->dual, &svm->solution));
    if (svm->w && km_has_operator(svm->task))
        sum_features(svm);
    svm->scale = 1;
    svm->bias = svm->solution.multipliers[0];
    return svm->kind->conclude ? svm->kind->conclude(svm) : KM_OK;
}

/* A point of weight 0 takes no part in a fit, yet the solver keeps its f, and every fold shares one cache. */
km_status km_svm_hold_out(km_svm *svm, uint64_t stream, double *outputs)
{
    enum { FOLDS = 5 };
    KM_SCRATCH(scratch);
    const size_t n = svm->dual.points;
    km_random random = km_random_start(svm->task->parameters->seed, 1 + stream);
    km_svm part = *svm;
    uint32_t *sides = km_alloc(&scratch, n, sizeof *sides);
    for (size_t i = 0; sides && i < n; i++)
        sides[i] = km_svm_target(svm, i) > 0;
    const km_task *task = svm->task;
    const uint32_t *groups = km_gather(&scratch, task->groups, sizeof *groups, svm->dual.rows, n);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    const uint32_t *folds = groups ? km_assign_groups(&scratch, &random, n, sides, groups, task->point_count, FOLDS)
                                   : km_assign_folds(&scratch, &random, n, sides, 2, FOLDS);
    if (!folds)
        return km_out_of_memory(svm->task->ctx);
    part.folds = folds;
    for (part.held_out = 0; part.held_out < FOLDS; part.held_out++) {
        KM_TRY(km_svm_solve(&part));
        for (size_t i = 0; i < n; i++)
            if (folds[i] == part.held_out)
                outputs[i] = km_svm_output(&part, i);
    }
    return KM_OK;
}

km_status km_svm_keep(const km_svm *svm, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    double *coefs = km_alloc(&scratch, svm->dual.points, sizeof *coefs);
    KM_TRY(km_arena_check(svm->task->ctx, &scratch));
    for (size_t i = 0; i < svm->dual.points; i++)
        coefs[i] = km_dual_coefficient(&svm->dual, i);
    fitted->scorer.outputs = 1;
    KM_TRY(km_keep_support(svm->task, arena, svm->w ? svm->w : coefs, &fitted->scorer));
    fitted->scorer.bias[0] = svm->bias;
    fitted->solver_status = svm->solution.solver_status;
    km_record_fact(fitted, "tolerance", svm->dual.limits.tolerance);
    km_record_fact(fitted, "objective", svm->solution.objective);
    km_record_fact(fitted, "violation", svm->solution.violation);
    return KM_OK;
}

void km_svm_fill(const km_svm *svm, size_t first, size_t count, double total)
{
    const km_dual *dual = &svm->dual;
    const double crumb = 1e-12 * fabs(total); /* what rounding leaves over must not make a support vector */
    for (size_t v = first; v < first + count && fabs(total) > crumb; v++) {
        const double bound = total > 0 ? dual->upper[v] : dual->lower[v];
        dual->beta[v] = fabs(total) + crumb < fabs(bound) ? total : bound;
        total -= dual->beta[v];
    }
}

double km_svm_total_weight(const km_svm *svm, size_t first, size_t count)
{
    double total = 0;
    for (size_t i = first; i < first + count; i++)
        total += km_svm_weight(svm, i);
    return total;
}

km_status km_svm_set_unit(km_context *ctx, km_arena *arena, double depth, km_fitted *fitted)
{
    fitted->decoder.affine = km_clone(arena, (const double[]){depth > 0 ? 1 / depth : 1, 0}, 2, sizeof(double));
    return km_arena_check(ctx, arena);
}
