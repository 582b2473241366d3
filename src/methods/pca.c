/* Kernel principal components. With H K H v = lambda v and a = v / sqrt(lambda), a point's coordinate is
 *
 *     sum_i a_i (K(x_i, z) - mean_j K(x_i, x_j)),
 *
 * since a sums to 0, which cancels the rest of the centring. The training row farthest out on it is on the positive
 * side. Under an approximation they are the ordinary components of the features. */
#include "fit/approximation.h"
#include "gram/symmetric.h"
#include "solve/eigen/eigenpairs.h"

#include <cblas.h>
#include <float.h>
#include <math.h>

/* The sign of the coordinate of largest magnitude. In symmetric data two rows tie, and rounding must not choose. */
static double sign_of_farthest(const double *coordinates, size_t count, size_t step)
{
    const double farthest = fabs(coordinates[cblas_idamax((int)count, coordinates, (int)step) * step]);
    while (fabs(*coordinates) < farthest * (1 - 1e-6))
        coordinates += step;
    return copysign(1, *coordinates);
}

static km_status keep(const km_task *task, const km_symmetric *matrix, const km_eigenpairs *pairs, km_arena *arena,
                      km_scorer *scorer)
{
    KM_SCRATCH(scratch);
    const size_t n = task->count, width = scorer->outputs;
    double *coefs = km_alloc(&scratch, n, width * sizeof *coefs),
           *products = km_alloc(&scratch, n, width * sizeof *products);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t c = 0; c < width; c++) {
        const double *vector = pairs->vectors + c * n;
        const double sign = sign_of_farthest(vector, n, 1);
        for (size_t i = 0; i < n; i++)
            coefs[i * width + c] = sign * vector[i] / sqrt(pairs->values[c]);
    }
    KM_TRY(km_symmetric_multiply(matrix, KM_DOUBLE, coefs, width, products));
    KM_TRY(km_keep_support(task, arena, coefs, scorer));
    for (size_t k = 0; k < n * width; k++)
        scorer->bias[k % width] -= products[k] / (double)n;
    return KM_OK;
}

/* Finds the eigenpairs whose eigenvalues are above rounding, and gives the expansion an output for each. */
static km_status decompose(const km_task *task, const km_symmetric_map *map, km_arena *scratch, km_arena *arena,
                           km_eigenpairs *pairs, km_fitted *fitted)
{
    const size_t wanted = task->parameters->components, count = km_min(wanted, map->size - map->centred);
    km_scorer *scorer = &fitted->scorer;
    *pairs = (km_eigenpairs){count, km_alloc(arena, count, sizeof(double)),
                             .vectors = km_alloc(scratch, count, map->size * sizeof(double))};
    if (arena->failed || scratch->failed)
        return km_out_of_memory(task->ctx);
    KM_TRY(count ? km_leading_eigenpairs(map, km_task_limits(task, 1e-9), pairs) : KM_OK);
    scorer->outputs = 0;
    while (scorer->outputs < count && pairs->values[scorer->outputs] > 64 * map->rounding)
        scorer->outputs++;
    if (!scorer->outputs)
        return km_fail(task->ctx, KM_ENUMERIC,
                       "the centred matrix has no positive eigenvalue: the rows are all alike to "
                       "this kernel, or it is no kernel");
    if (scorer->outputs < wanted)
        km_warn(task->ctx, "only %zu of the %zu components are kept: the other eigenvalues are 0 or negative",
                scorer->outputs, wanted);

    fitted->eigenvalues = pairs->values;
    fitted->solver_status = pairs->solver_status;
    km_record_fact(fitted, "components", (double)scorer->outputs);
    km_record_fact(fitted, "residual", pairs->residual);
    return KM_OK;
}

static km_status multiply_gram(const void *self, const double *in, size_t width, double *out)
{
    return km_symmetric_multiply(self, KM_DOUBLE, in, width, out);
}

static km_status expand_gram(const void *self, double *upper)
{
    return km_symmetric_expand(self, upper);
}

static size_t workspace(const km_task *task)
{
    return km_approximates(task->parameters) ? 0 : km_eigenpairs_bytes(task->count, task->parameters->components, 0);
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const size_t budget = task->memory + workspace(task), for_basis = budget - budget / 8,
                 taken = km_eigenpairs_bytes(task->count, task->parameters->components, for_basis),
                 for_matrix = km_min(budget - km_min(taken, budget), task->memory);
    const bool stores_all =
        task->count * task->count / 2 * sizeof(double) <= for_matrix && km_gram_acceleration(task->gram) <= 1;
    km_symmetric matrix;
    km_symmetric_map map = {.ctx = task->ctx,
                            .size = task->count,
                            .budget = for_basis,
                            .self = &matrix,
                            .multiply = multiply_gram,
                            .centred = true,
                            .cheap_passes = stores_all || km_gram_factor(task->gram),
                            .expand = expand_gram};
    km_eigenpairs pairs;
    KM_TRY(km_symmetric_create(&scratch, km_task_subset(task), KM_READ_MANY_PASSES, for_matrix, &matrix));
    for (size_t i = 0; i < task->count; i++)
        map.rounding += DBL_EPSILON * fabs(km_gram_diagonal(task->gram, KM_LEFT)[task->rows[i]]);
    KM_TRY(decompose(task, &map, &scratch, arena, &pairs, fitted));
    return keep(task, &matrix, &pairs, arena, &fitted->scorer);
}

typedef struct {
    km_design_rows on;
    double *mean;
} covariance;

/* Gives weights a last row: the biases that centre their outputs. */
static double *with_biases(km_arena *arena, const covariance *of, const double *weights, size_t width)
{
    const size_t m = of->on.design->basis->size;
    double *whole = km_alloc(arena, m + 1, width * sizeof *whole);
    for (size_t k = 0; whole && k < m * width; k++)
        whole[m * width + k % width] -= of->mean[k / width] * (whole[k] = weights[k]);
    return whole;
}

static km_status multiply_covariance(const void *self, const double *in, size_t width, double *out)
{
    KM_SCRATCH(scratch);
    const covariance *of = self;
    const size_t m = of->on.design->basis->size;
    double *whole = with_biases(&scratch, of, in, width);
    KM_TRY(km_arena_check(of->on.design->ctx, &scratch));
    KM_TRY(km_design_sweep(of->on, (km_sweep){width, whole, .out = whole}));
    for (size_t k = 0; k < m * width; k++)
        out[k] = whole[k] - of->mean[k / width] * whole[m * width + k % width];
    return KM_OK;
}

static km_status keep_weights(const km_task *task, const covariance *of, const km_eigenpairs *pairs, km_arena *arena,
                              km_scorer *scorer)
{
    KM_SCRATCH(scratch);
    const size_t m = of->on.design->basis->size, width = scorer->outputs;
    double *axes = km_alloc(&scratch, m, width * sizeof *axes);
    double *coordinates = km_alloc(&scratch, task->count, width * sizeof *coordinates);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    cblas_domatcopy(CblasRowMajor, CblasTrans, (int)width, (int)m, 1, pairs->vectors, (int)m, axes, (int)width);
    double *weights = with_biases(&scratch, of, axes, width);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(km_design_multiply(of->on, weights, width, coordinates));
    for (size_t c = 0; c < width; c++)
        cblas_dscal((int)m + 1, sign_of_farthest(coordinates + c, task->count, width), weights + c, (int)width);
    KM_TRY(km_keep_support(task, arena, weights, scorer));
    cblas_dcopy((int)width, weights + m * width, 1, scorer->bias, 1);
    return KM_OK;
}

static km_status fit_features(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const km_basis *basis = &task->approximation->basis;
    const covariance of = {km_task_design(task), km_alloc(&scratch, basis->size + 1, sizeof(double))};
    const km_symmetric_map map = {.ctx = task->ctx,
                                  .size = basis->size,
                                  .budget = task->memory,
                                  .self = &of,
                                  .multiply = multiply_covariance,
                                  .rounding = DBL_EPSILON * basis->diagonal * (double)task->count};
    double *shares = km_alloc(&scratch, task->count, sizeof *shares);
    km_eigenpairs pairs;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0; i < task->count; i++)
        shares[i] = 1 / (double)task->count;
    KM_TRY(km_design_gather(of.on, shares, 1, of.mean));
    KM_TRY(decompose(task, &map, &scratch, arena, &pairs, fitted));
    return keep_weights(task, &of, &pairs, arena, &fitted->scorer);
}

const km_method km_pca = {
    .name = "pca",
    .target = KM_TARGET_NONE,
    .rule = KM_RULE_COMPONENTS,
    .options = "components tolerance max-iterations",
    .fit = fit,
    .fit_features = fit_features,
    .workspace = workspace,
    .profile = &km_dense_profile,
};
