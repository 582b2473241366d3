#include "solve/linear/least_squares.h"

#include "base/dense.h"
#include "base/random.h"
#include "points/row_products.h"
#include "solve/linear/conjugate.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static const double factor_cost = 0.007; /* nanoseconds for each cube of the order */

bool km_factors_features(const km_feature_rows *on, size_t width, size_t budget)
{
    enum { LIKELY_PRODUCTS = 200, MATRICES = 3, NEGLIGIBLE_COST = 20000000 };
    const double cost = km_feature_gram_cost(on, KM_SINGLE) + factor_cost * pow((double)on->features, 3);
    return km_factor_fits(on->features, budget / MATRICES) &&
           cost < NEGLIGIBLE_COST + LIKELY_PRODUCTS * km_feature_product_cost(on, width, KM_DOUBLE);
}

/* Single precision must save more than another sweep would cost. */
static km_precision first_precision(const km_feature_rows *on, bool exact)
{
    enum { NEGLIGIBLE_COST = 2000000 };
    const double saved = km_feature_gram_cost(on, KM_DOUBLE) - km_feature_gram_cost(on, KM_SINGLE);
    return !exact && saved > NEGLIGIBLE_COST + 2 * km_feature_product_cost(on, 1, KM_DOUBLE) ? KM_SINGLE : KM_DOUBLE;
}

km_status km_share_gram(km_arena *arena, bool exact, km_shared_gram *shared)
{
    const size_t d = shared->on.features;
    shared->products =
        (km_cross_products){first_precision(&shared->on, exact), km_alloc_raw(arena, d, d * sizeof(double))};
    KM_TRY(km_arena_check(shared->on.ctx, arena));
    return km_feature_gram(&shared->on, shared->products.precision, shared->weights, shared->products.upper);
}

/* The values of a sweep become W (Y mixture - values), or without targets -W values. */
typedef struct {
    const km_least_squares *problem;
    const double *mixture; /* NULL for all the columns */
    bool has_targets;
} misfit;

/* The totals are the weighted squares of each column. */
static void weigh_errors(const void *argument, km_feature_batch batch)
{
    const misfit *job = argument;
    const km_least_squares *problem = job->problem;
    const size_t width = job->mixture ? 1 : problem->width;
    for (size_t i = batch.first; i < batch.first + batch.count; i++, batch.values += width) {
        const double *y = problem->y + i * problem->width, weight = problem->weights[i];
        const double mixed = job->mixture ? km_row_dot((km_row){problem->width, y}, job->mixture) : 0;
        y = job->mixture ? &mixed : y;
#pragma omp simd
        for (size_t o = 0; o < width; o++) {
            const double error = (job->has_targets ? y[o] : 0) - batch.values[o];
            batch.values[o] = weight * error;
            batch.totals[o] += weight * error * error;
        }
    }
}

/* out = F'W (Y - F x) - ridge x, where x may be NULL for 0. */
static km_status find_residual(misfit job, km_precision precision, const double *x, double *out, double *squares)
{
    const km_least_squares *problem = job.problem;
    const size_t width = job.mixture ? 1 : problem->width, size = problem->on.features * width;
    KM_TRY(km_sweep_features(&problem->on,
                             (km_feature_sweep){width, x, weigh_errors, &job, out, precision, width, squares}));
    memset(out + size, 0, width * sizeof *out);
    if (x)
        cblas_daxpy((int)size, -problem->ridge, x, 1, out, 1);
    return KM_OK;
}

/* *found is false if the problem's rows are not most of the shared ones. */
static km_status subtract_from_shared(const km_least_squares *problem, double *upper, bool *found)
{
    KM_SCRATCH(scratch);
    const km_shared_gram *shared = problem->shared;
    double *weights = km_clone(&scratch, shared->weights, shared->on.count, sizeof *weights);
    size_t own = 0;
    KM_TRY(km_arena_check(problem->on.ctx, &scratch));
    for (size_t i = 0; i < shared->on.count && own < problem->on.count; i++)
        if (shared->on.rows[i] == problem->on.rows[own] && weights[i] == problem->weights[own]) {
            weights[i] = 0;
            own++;
        }
    *found = own == problem->on.count && 2 * own > shared->on.count;
    if (!*found)
        return KM_OK;
    KM_TRY(km_feature_gram(&shared->on, shared->products.precision, weights, upper));
    cblas_daxpby((int)(problem->on.features * problem->on.features), 1, shared->products.upper, 1, -1, upper, 1);
    return KM_OK;
}

/* The cross products are followed by a row of zeros, and then by each target's weighted squares. */
static km_status find_products(const km_least_squares *problem, km_precision precision, bool may_share)
{
    km_cross_products *products = problem->products;
    const size_t d = problem->on.features, width = problem->width;
    bool found = false;
    if (!products->upper) {
        products->cross = km_alloc(problem->products_arena, d + 2, width * sizeof(double));
        products->upper = km_alloc_raw(problem->products_arena, d, d * sizeof(double));
    }
    KM_TRY(km_arena_check(problem->on.ctx, problem->products_arena));
    if (may_share && problem->shared)
        KM_TRY(subtract_from_shared(problem, products->upper, &found));
    if (!found)
        KM_TRY(km_feature_gram(&problem->on, precision, problem->weights, products->upper));
    products->precision = found ? problem->shared->products.precision : precision;
    return find_residual((misfit){problem, NULL, true}, precision, NULL, products->cross,
                         products->cross + (d + 1) * width);
}

/* *sound is false unless every pivot stands well clear of the rounding of the products. */
static km_status factor_products(const km_least_squares *problem, const km_factor *factor, bool *sound)
{
    const double least_pivots[KM_PRECISIONS] = {[KM_DOUBLE] = 1e-14, [KM_SINGLE] = 1e-5};
    const km_cross_products *products = problem->products;
    const size_t d = factor->count;
    size_t failed_row = 0;
    for (size_t k = 0; k < d; k++) {
        memcpy(factor->upper + k * d + k, products->upper + k * d + k, (d - k) * sizeof(double));
        factor->upper[k * d + k] += problem->ridge;
    }
    KM_TRY(km_cholesky_on(factor->processor, factor->upper, d, &failed_row));
    *sound = !failed_row;
    for (size_t k = 0; k < d; k++)
        *sound &= pow(factor->upper[k * d + k], 2) > least_pivots[products->precision] * products->upper[k * d + k];
    return KM_OK;
}

static double target_norm(const km_least_squares *problem, size_t o)
{
    const double squares = problem->products->cross[(problem->on.features + 1) * problem->width + o];
    return squares > 0 ? sqrt(squares) : 1;
}

/* The error of a random mixture of the columns estimates their mean error, for the cost of one. */
static km_status probe(const km_least_squares *problem, km_least_squares_fit *fit)
{
    KM_SCRATCH(scratch);
    const size_t d = problem->on.features, width = problem->width;
    double *mixture = km_alloc(&scratch, width, sizeof *mixture), *x = km_alloc(&scratch, d + 1, sizeof *x),
           *r = km_alloc(&scratch, d + 1, sizeof *r);
    km_random random = km_random_start(0, 0);
    KM_TRY(km_arena_check(problem->on.ctx, &scratch));
    for (size_t o = 0; o < width; o++)
        mixture[o] = km_random_normal(&random) / target_norm(problem, o) / sqrt((double)width);
    KM_TRY(km_gemm(problem->on.ctx, 1, km_dense(fit->x, d, width), km_dense(mixture, width, 1), 0, x, 1));
    KM_TRY(find_residual((misfit){problem, mixture, true}, KM_DOUBLE, x, r, NULL));
    KM_TRY(km_factor_solve(&fit->factor, r, 1, false));
    fit->residual = cblas_dnrm2((int)d, r, 1);
    return KM_OK;
}

/* With r the residual and U the factor, |U'^-1 r| is the error of x in the matrix's own norm. */
static km_status correct(const km_least_squares *problem, km_least_squares_fit *fit)
{
    KM_SCRATCH(scratch);
    const size_t d = problem->on.features, width = problem->width;
    double *r = km_alloc(&scratch, d + 1, width * sizeof *r);
    KM_TRY(km_arena_check(problem->on.ctx, &scratch));
    KM_TRY(find_residual((misfit){problem, NULL, true}, KM_DOUBLE, fit->x, r, fit->losses));
    KM_TRY(km_factor_solve(&fit->factor, r, width, false));
    fit->residual = 0;
    for (size_t o = 0; o < width; o++) {
        const double error = cblas_dnrm2((int)d, r + o, (int)width), share = error / target_norm(problem, o);
        fit->losses[o] += problem->ridge * pow(cblas_dnrm2((int)d, fit->x + o, (int)width), 2) - error * error;
        fit->residual = isfinite(share) && isfinite(fit->losses[o]) ? fmax(fit->residual, share) : (double)INFINITY;
    }
    KM_TRY(km_triangular(problem->on.ctx, KM_INVERSE_TIMES, km_dense(fit->factor.upper, d, d), r, width, width));
    cblas_daxpy((int)(d * width), 1, r, 1, fit->x, 1);
    return KM_OK;
}

/* Leaves an infinite residual if the products are of no use. */
static km_status solve_by_products(const km_least_squares *problem, km_least_squares_fit *fit)
{
    enum { FEW_COLUMNS = 8, LEAST_GAIN = 4 };
    const double tolerance = problem->limits.tolerance;
    bool sound = false;
    fit->residual = INFINITY;
    KM_TRY(factor_products(problem, &fit->factor, &sound));
    if (!sound)
        return KM_OK;
    memcpy(fit->x, problem->products->cross, problem->on.features * problem->width * sizeof *fit->x);
    KM_TRY(km_factor_solve(&fit->factor, fit->x, problem->width, true));
    for (double last = INFINITY;; last = fit->residual) {
        if (problem->width > FEW_COLUMNS && !problem->exact) {
            KM_TRY(probe(problem, fit));
            if (fit->residual <= tolerance)
                return KM_OK;
        }
        KM_TRY(correct(problem, fit));
        if (fit->residual <= tolerance || !(fit->residual < last / LEAST_GAIN))
            return KM_OK;
    }
}

static km_status solve_directly(km_arena *arena, const km_least_squares *problem, km_least_squares_fit *fit)
{
    const size_t d = problem->on.features;
    const bool fresh = !problem->products->upper;
    fit->factor = (km_factor){km_cpu(problem->on.ctx), d, km_alloc(arena, d, d * sizeof(double))};
    KM_TRY(km_arena_check(problem->on.ctx, arena));
    if (fresh)
        KM_TRY(find_products(problem, first_precision(&problem->on, problem->exact), true));
    KM_TRY(solve_by_products(problem, fit));
    if (!(fit->residual <= problem->limits.tolerance) &&
        (!fresh || problem->shared || problem->products->precision == KM_SINGLE)) {
        KM_TRY(find_products(problem, KM_DOUBLE, false));
        KM_TRY(solve_by_products(problem, fit));
    }
    fit->solver_status = (km_solver_status){fit->residual <= problem->limits.tolerance ? KM_CONVERGED : KM_STALLED, 1};
    fit->x = isfinite(fit->residual) ? fit->x : NULL;
    return KM_OK;
}

typedef struct {
    km_least_squares problem;
    double *inverse_diagonal;
} iteration;

static km_status multiply(const void *self, km_precision precision, const double *in, double *out)
{
    const km_least_squares *problem = &((const iteration *)self)->problem;
    KM_TRY(find_residual((misfit){problem}, precision, in, out, NULL));
    cblas_dscal((int)(problem->on.features * problem->width), -1, out, 1);
    return KM_OK;
}

static km_status precondition(const void *self, const double *in, double *out)
{
    const iteration *job = self;
    const size_t width = job->problem.width;
    for (size_t k = 0; k <= job->problem.on.features; k++)
        for (size_t o = 0; o < width; o++)
            out[k * width + o] = job->inverse_diagonal[k] * in[k * width + o];
    return KM_OK;
}

static km_status solve_iteratively(const km_least_squares *problem, km_least_squares_fit *fit)
{
    KM_SCRATCH(scratch);
    const size_t d = problem->on.features;
    iteration job = {*problem, km_alloc(&scratch, d + 1, sizeof(double))};
    double *moments = km_alloc(&scratch, 2 * d, sizeof *moments),
           *rhs = km_alloc(&scratch, d + 1, problem->width * sizeof *rhs);
    km_hold_features(&scratch, &job.problem.on);
    KM_TRY(km_arena_check(problem->on.ctx, &scratch));
    KM_TRY(km_feature_moments(&job.problem.on, problem->weights, moments));
    for (size_t k = 0; k < d; k++)
        job.inverse_diagonal[k] = 1 / (moments[d + k] + problem->ridge);
    KM_TRY(find_residual((misfit){&job.problem, NULL, true}, KM_DOUBLE, NULL, rhs, NULL));
    const km_equations equations = {.ctx = problem->on.ctx,
                                    .count = d + 1,
                                    .nrhs = problem->width,
                                    .rhs = rhs,
                                    .self = &job,
                                    .multiply = multiply,
                                    .precondition = precondition,
                                    .precision = KM_DOUBLE,
                                    .ridge_option = problem->ridge_option};
    return km_conjugate_solve(&equations, problem->limits, fit->x, &fit->solver_status, &fit->residual);
}

km_status km_solve_least_squares(km_arena *arena, const km_least_squares *problem, km_least_squares_fit *fit)
{
    *fit = (km_least_squares_fit){km_alloc(arena, problem->on.features + 1, problem->width * sizeof(double)),
                                  km_alloc(arena, problem->width, sizeof(double))};
    KM_TRY(km_arena_check(problem->on.ctx, arena));
    return problem->exact || km_factors_features(&problem->on, problem->width, problem->budget)
               ? solve_directly(arena, problem, fit)
               : solve_iteratively(problem, fit);
}
