#include "methods/ridge.h"

#include "fit/linear_head.h"
#include "solve/linear/iterative.h"
#include "solve/linear/pseudoinverse.h"

#include <math.h>
#include <string.h>

km_status km_ridge_system(km_arena *arena, const km_task *task, const km_response *y, double amount,
                          const char *ridge_option, km_linear_system *system)
{
    double *ridge = km_alloc(arena, task->count, sizeof *ridge);
    if (!ridge)
        return km_out_of_memory(task->ctx);
    for (size_t i = 0; i < task->count; i++) {
        const double error = task->targets->errors ? task->targets->errors[task->rows[i]] : 0;
        ridge[i] = amount / y->weights[i] + error * error;
    }
    *system = (km_linear_system){.on = km_task_subset(task),
                                 .nrhs = y->width,
                                 .ridge = ridge,
                                 .rhs = y->values,
                                 .ridge_option = ridge_option,
                                 .tolerance = task->parameters->tolerance};
    return KM_OK;
}

/* How many steps of conjugate gradients cost as much as the factor, which ranks do not share. An entry takes a few
 * multiply-adds besides its own, and far fewer in the fused tile. */
static double steps_per_factor(const km_linear_system *system)
{
    const km_subset *on = &system->on;
    const double entry = km_system_precision(system->on, system->ridge) == KM_SINGLE
                             ? (km_gram_cost(on->gram, KM_DOUBLE) + 12) / 2 + 2 * (double)(system->nrhs - 1)
                             : fmin(km_gram_cost(on->gram, KM_DOUBLE), 32) + 24 + 4 * (double)system->nrhs;
    const bool on_gpu =
        km_factor_fits(on->count, km_gpu_capacity(*on, km_factor_operations(on->count)) * sizeof(double));
    return (double)(on->count * km_rank_count(on->ranks)) / 3 / entry * km_product_advantage(on->gram, on_gpu);
}

static km_status iterate_to(const km_task *task, const km_linear_system *system, km_limits limits, double *coefs,
                            km_solver_status *solver_status, double *residual)
{
    KM_SCRATCH(scratch);
    km_iterative solver;
    KM_TRY(task->stage ? km_progress(task->ctx, "preconditioner", 0) : KM_OK);
    KM_TRY(km_iterative_start(&scratch, system, task->memory, &solver));
    return km_iterative_solve(&solver, system->rhs, system->nrhs, limits, coefs, solver_status, residual);
}

static km_status solve_by_eigenpairs(const km_linear_system *system, double *coefs, km_fitted *fitted)
{
    double residual = 0;
    KM_TRY(km_solve_by_eigenpairs(system, coefs));
    KM_TRY(km_system_residual(system, coefs, &residual));
    fitted->solver_status = (km_solver_status){KM_CONVERGED, 1};
    km_record_fact(fitted, "residual", residual);
    return KM_OK;
}

static km_status solve_by_factor(km_arena *arena, const km_task *task, km_linear_system system, bool may_jitter,
                                 double *coefs, km_factor *factor, double *residual)
{
    KM_SCRATCH(scratch);
    const size_t n = system.on.count;
    km_symmetric matrix;
    if (km_factor_fits(n, task->memory / 2) && km_worth_storing(system.on.gram, KM_DOUBLE, KM_READ_AFTER_FACTOR, n)) {
        KM_TRY(km_symmetric_create(&scratch, system.on, KM_READ_AFTER_FACTOR, task->memory / 2, &matrix));
        system.kept = &matrix;
    }
    KM_TRY(km_cholesky_factor(arena, &system, may_jitter, factor));
    KM_TRY(km_factor_solve(factor, memcpy(coefs, system.rhs, n * system.nrhs * sizeof *coefs), system.nrhs, true));
    return km_system_residual(&system, coefs, residual);
}

km_status km_ridge_solve(km_arena *arena, const km_task *task, const km_linear_system *system, bool prefer_factor,
                         double *coefs, km_factor *factor, km_fitted *fitted)
{
    enum { LIKELY_STEPS = 36, SMALL = 2000 }; /* a small factor takes no time, and is exact to rounding */
    const km_solver solver = task->parameters->solver;
    const bool automatic = solver == KM_SOLVER_AUTO, fits = km_factor_fits(system->on.count, task->memory);
    const bool iterate =
        automatic
            ? km_least_ridge(system) > 0 &&
                  (!fits || (!prefer_factor && system->on.count > SMALL && steps_per_factor(system) > LIKELY_STEPS))
            : solver == KM_SOLVER_CG;
    km_limits limits = km_task_limits(task, 1e-6);
    const bool may_switch = automatic && fits && !(limits.steps <= steps_per_factor(system));
    double residual = 0;
    *factor = (km_factor){0};
    if (solver == KM_SOLVER_VECCHIA && !prefer_factor)
        return km_fail(task->ctx, KM_EOPTION, "--solver vecchia is for --method gp");
    if (solver == KM_SOLVER_EIGEN) /* only a process prefers the factor */
        return prefer_factor
                   ? km_fail(task->ctx, KM_EOPTION, "--solver eigen is for krr; a process needs a true kernel")
                   : solve_by_eigenpairs(system, coefs, fitted);
    if (iterate && km_least_ridge(system) == 0)
        return km_fail(task->ctx, KM_EOPTION, "--solver cg needs a --%s above 0", system->ridge_option);
    limits.steps = may_switch ? steps_per_factor(system) : limits.steps;
    if (iterate)
        KM_TRY(iterate_to(task, system, limits, coefs, &fitted->solver_status, &residual));
    if (!iterate || (may_switch && (fitted->solver_status.outcome == KM_OUT_OF_STEPS ||
                                    fitted->solver_status.outcome == KM_STALLED))) {
        KM_TRY(solve_by_factor(arena, task, *system, prefer_factor, coefs, factor, &residual));
        fitted->solver_status =
            (km_solver_status){residual <= limits.tolerance || factor->jitter > 0 ? KM_CONVERGED : KM_STALLED, 1};
    }
    km_record_fact(fitted, "residual", residual);
    return KM_OK;
}

bool km_has_ridge_head(const km_task *task)
{
    return task->parameters->solver == KM_SOLVER_AUTO && !task->targets->errors && km_has_linear_head(task);
}

km_status km_solve_ridge_head(km_arena *arena, const km_task *task, const km_response *y, double ridge, bool exact,
                              km_least_squares_fit *fit, km_fitted *fitted)
{
    km_cross_products products = {0};
    const km_least_squares problem = {.on = km_subset_features(km_task_subset(task)),
                                      .width = y->width,
                                      .y = y->values,
                                      .weights = y->weights,
                                      .ridge = ridge,
                                      .ridge_option = exact ? "noise" : "lambda",
                                      .limits = km_task_limits(task, 1e-6),
                                      .budget = task->memory,
                                      .exact = exact,
                                      .shared = task->shared_gram,
                                      .products = task->warm ? &task->warm->products : &products,
                                      .products_arena = task->warm ? &task->warm->arena : arena};
    KM_TRY(km_solve_least_squares(arena, &problem, fit));
    if (fit->x) {
        fitted->solver_status = fit->solver_status;
        km_record_fact(fitted, "residual", fit->residual);
    }
    return KM_OK;
}

/* minimise  sum_i w_i (y_i - f(x_i))^2 + lambda |f|^2 */
static km_status fit_krr(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    km_response y;
    km_linear_system system;
    km_factor factor;
    km_record_fact(fitted, "lambda", task->parameters->lambda);
    KM_TRY(km_response_create(&scratch, task, !task->parameters->no_intercept, &y));
    km_least_squares_fit head = {0};
    if (task->parameters->lambda > 0 && km_has_ridge_head(task))
        KM_TRY(km_solve_ridge_head(&scratch, task, &y, task->parameters->lambda, false, &head, fitted));
    if (head.x)
        return km_keep_linear_head(task, arena, head.x, y.means, y.width, &fitted->scorer);
    KM_TRY(km_ridge_system(&scratch, task, &y, task->parameters->lambda, "lambda", &system));
    KM_TRY(km_ridge_solve(&scratch, task, &system, false, y.coefs, &factor, fitted));
    return km_response_keep(task, &y, arena, &fitted->scorer);
}

static double ridge_of(const km_task *task, double variance)
{
    (void)variance;
    return task->parameters->lambda;
}

const km_method km_krr = {
    .name = "krr",
    .target = KM_TARGET_BY_TYPE,
    .precision = KM_SINGLE,
    .options = "lambda solver classify no-intercept tolerance max-iterations weight",
    .fit = fit_krr,
    .has_head = km_has_ridge_head,
    .fit_features = km_fit_ridge_features,
    .vectors = 12,
    .axes = {km_lambda_axis},
    .ridge = ridge_of,
    .ridge_option = "lambda",
    .ridge_offset = offsetof(km_fit_parameters, lambda),
    .streams = true,
    .profile = &km_dense_profile,
};
