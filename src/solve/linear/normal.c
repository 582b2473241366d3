#include "solve/linear/normal.h"

#include "base/dense.h"
#include "base/random.h"
#include "solve/linear/conjugate.h"

#include <string.h>

km_status km_normal_start(km_arena *arena, const km_design *design, double lambda, bool has_bias, km_normal *normal)
{
    const size_t size = design->basis->size + 1;
    *normal = (km_normal){.design = design,
                          .lambda = lambda,
                          .has_bias = has_bias,
                          .sample = km_alloc(arena, size, size * sizeof(double)),
                          .factor = {km_cpu(design->ctx), size, km_alloc(arena, size, size * sizeof(double)), 0}};
    return km_arena_check(design->ctx, arena);
}

/* A sampled row costs about as much as size/100 rows of a sweep. */
double km_sample_unit(const km_design *design, double total, size_t swept)
{
    enum { ROWS_FOR_EACH_FEATURE = 5, FEWEST = 4000, SWEEPS = 3 };
    const size_t size = design->basis->size;
    return total / (double)km_max(km_max(ROWS_FOR_EACH_FEATURE * size, FEWEST), swept * SWEEPS * 100 / size);
}

double km_sample_weight(size_t row, double units)
{
    km_random random = km_random_start(0, row);
    return km_random_unit(&random) < units ? fmax(units, 1) : 0;
}

/* The bias is not penalised, so the Hessian is singular if no row has curvature. A little damping changes the step, and
 * not the optimum. */
static double bias_damping(const km_normal *normal)
{
    return normal->has_bias ? 1e-3 * normal->lambda / normal->design->basis->diagonal : 1;
}

km_status km_normal_factor(km_normal *normal, double unit)
{
    km_context *ctx = normal->design->ctx;
    const size_t size = normal->factor.count;
    double *upper = normal->factor.upper;
    for (int exponent = -15; exponent < 0; exponent += 2) { /* of a jitter, for where lambda is lost in rounding */
        double largest = 0;
        for (size_t i = 0; i < size; i++)
            for (size_t j = i; j < size; j++)
                upper[i * size + j] = j + 1 < size || normal->has_bias ? unit * normal->sample[i * size + j] : 0;
        KM_TRY(km_sum(normal->design->ranks, upper, size * size));
        for (size_t i = 0; i + 1 < size; i++)
            largest = fmax(largest, upper[i * size + i]);
        for (size_t i = 0; i < size; i++)
            upper[i * size + i] += (i + 1 < size ? normal->lambda : bias_damping(normal)) + pow(10, exponent) * largest;
        size_t failed_row = 0;
        KM_TRY(km_cholesky(ctx, upper, size, &failed_row));
        if (!failed_row)
            return KM_OK;
    }
    return km_fail(ctx, KM_ENUMERIC, "the features' sums overflow; scale the data, or the kernel");
}

typedef struct {
    const km_normal *normal;
    const km_normal_problem *problem;
} normal_solve;

static km_status multiply(const void *self, km_precision precision, const double *in, double *out)
{
    const km_normal *normal = ((const normal_solve *)self)->normal;
    const km_normal_problem *problem = ((const normal_solve *)self)->problem;
    const size_t weights = normal->design->basis->size * problem->width;
    KM_TRY(km_design_sweep(problem->on, (km_sweep){.width = problem->width,
                                                   .in = in,
                                                   .rule = problem->curve,
                                                   .argument = problem->argument,
                                                   .out = out,
                                                   .precision = precision}));
    for (size_t k = 0; k < weights; k++)
        out[k] += normal->lambda * in[k];
    for (size_t k = weights; k < weights + problem->width; k++)
        out[k] = (normal->has_bias ? out[k] : 0) + bias_damping(normal) * in[k];
    return KM_OK;
}

static km_status precondition(const void *self, const double *in, double *out)
{
    const normal_solve *job = self;
    const km_factor *factor = &job->normal->factor;
    KM_TRY(km_factor_solve(factor, memcpy(out, in, factor->count * job->problem->width * sizeof *out),
                           job->problem->width, true));
    return KM_OK;
}

/* Errors of size e in b(x) are of size e / U_kk in feature k, which matters once the curvature that they add is near
 * the feature's own. */
static km_precision choose_precision(const km_normal *normal, double total)
{
    const km_basis *basis = normal->design->basis;
    const size_t m = basis->size;
    double share = 0;
    if (basis->upper)
        for (size_t k = 0; k < m; k++)
            share += total *
                     pow(normal->design->rounding / basis->upper[k * m + k] / normal->factor.upper[k * (m + 1) + k], 2);
    return basis->upper && share < 0.5 ? KM_SINGLE : KM_DOUBLE;
}

km_status km_normal_solve(const km_normal *normal, const km_normal_problem *problem, double *solution,
                          km_solver_status *solver_status, double *residual)
{
    const size_t size = normal->factor.count, columns = problem->newton ? 1 : problem->width;
    const km_equations equations = {.ctx = normal->design->ctx,
                                    .count = size * problem->width / columns,
                                    .nrhs = columns,
                                    .rhs = problem->rhs,
                                    .self = &(normal_solve){normal, problem},
                                    .multiply = multiply,
                                    .precondition = precondition,
                                    .precision = choose_precision(normal, problem->curvature),
                                    .rough = problem->newton,
                                    .ridge_option = "lambda"};
    return km_conjugate_solve(&equations, problem->limits, solution, solver_status, residual);
}
