#include "model/posterior.h"

#include "base/dense.h"
#include "base/serial_blas.h"
#include "base/text.h"
#include "model/feature_weights.h"
#include "model/patches.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { MOST_AT_ONCE = 384, VECTORS_IN_A_SOLVE = 8 };

/* The model keeps no targets, but they are (K + noise) alpha. */
static km_status recover_scales(km_arena *arena, const km_gram *gram, km_posterior *posterior)
{
    KM_SCRATCH(scratch);
    const km_scorer *scorer = posterior->scorer;
    const size_t n = scorer->count, width = scorer->outputs;
    double *targets = km_alloc(&scratch, n, width * sizeof *targets), *weights = km_alloc(&scratch, n, sizeof *weights);
    posterior->scales = km_alloc(arena, width, sizeof *posterior->scales);
    if (scratch.failed || arena->failed)
        return km_out_of_memory(km_gram_context(gram));
    KM_TRY(width > 1 ? km_scorer_sum(scorer, gram, KM_DOUBLE, scorer->support, n, targets) : KM_OK);
    for (size_t i = 0; i < n; i++) {
        const double noise = scorer->point_weights[i];
        weights[i] = noise > 0 ? scorer->point_weights[0] / noise : 1;
        posterior->noise += noise / (double)n;
        for (size_t k = scorer->weights.starts[i]; k < scorer->weights.starts[i + 1]; k++)
            targets[i * width + scorer->weights.outputs[k]] += noise * scorer->weights.values[k];
    }
    km_target_scales(targets, weights, n, width, posterior->scales);
    return KM_OK;
}

km_status km_posterior_start(km_arena *arena, const km_scorer *scorer, const km_gram *gram, km_posterior *posterior)
{
    const size_t n = scorer->count, budget = km_gram_context(gram)->memory / (scorer->separate ? scorer->outputs : 1);
    km_linear_system system = {{gram, scorer->support, n}, .ridge = scorer->point_weights, .ridge_option = "noise"};
    *posterior = (km_posterior){scorer, gram, .batch = MOST_AT_ONCE};
    if (scorer->precision_factor) {
        posterior->factor =
            (km_factor){km_cpu(km_gram_context(gram)), km_precision_order(scorer), scorer->precision_factor};
        posterior->noise = scorer->noise_and_scales[0];
        posterior->scales = scorer->noise_and_scales + 1;
        return KM_OK;
    }
    KM_TRY(recover_scales(arena, gram, posterior));
    if (km_factor_fits(n, budget) || km_least_ridge(&system) == 0)
        return km_cholesky_factor(arena, &system, true, &posterior->factor);
    posterior->batch = system.nrhs =
        km_min(km_max(budget / 2 / (VECTORS_IN_A_SOLVE * n * sizeof(double)), 1), MOST_AT_ONCE);
    km_note(km_gram_context(gram),
            "the factor of %zu rows is past --memory, so --std solves a system for each row, which is far slower", n);
    return km_iterative_start(arena, &system, budget / 2, &posterior->iterative);
}

/* The stored points, or the features. */
static size_t basis_size(const km_posterior *posterior)
{
    return posterior->scorer->precision_factor ? posterior->factor.count : posterior->scorer->count;
}

/* Fills a column for each of the listed right points: with K(x, z) for the stored points, or with its features. */
static km_status fill_columns(const km_posterior *posterior, const km_gram *gram, const km_feature_rows *features,
                              const uint32_t *ids, size_t count, double *block)
{
    KM_SCRATCH(scratch);
    const km_scorer *scorer = posterior->scorer;
    if (!scorer->feature_count)
        return km_gram_block(gram, scorer->support, scorer->count, ids, count, block, count);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &features->matrix);
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    memset(block, 0, posterior->factor.count * count * sizeof *block);
    for (size_t j = 0; j < count; j++) {
        const km_row z = km_matrix_read(&features->matrix, ids[j], buffer);
        for (size_t k = 0; k < z.count && km_row_index(z, k) < scorer->feature_count; k++)
            block[(posterior->first_feature + km_row_index(z, k)) * count + j] = z.values[k];
    }
    return KM_OK;
}

/* explained[j] = k'(K + noise)^-1 k for column j of `block`, which may be overwritten. From an inexact solution x it is
 * taken as x'(2k - (K + noise) x), which falls short by an amount quadratic in the residual, so the variance is never
 * too small. */
static km_status explain(const km_posterior *posterior, double *block, size_t width, double *explained)
{
    KM_SCRATCH(scratch);
    const size_t n = basis_size(posterior);
    double *solved = block, residual = 0;
    if (posterior->factor.upper) {
        KM_TRY(km_factor_solve(&posterior->factor, block, width, false));
    } else {
        km_context *ctx = km_gram_context(posterior->iterative.matrix.on.gram);
        km_solver_status solver_status;
        solved = km_alloc_raw(&scratch, n, width * sizeof *solved);
        KM_TRY(km_arena_check(ctx, &scratch));
        KM_TRY(km_iterative_solve(&posterior->iterative, block, width,
                                  (km_limits){1e-7, NAN, NAN, .stage = "standard deviations"}, solved, &solver_status,
                                  &residual));
        if (residual > 1e-5)
            return km_fail(ctx, KM_EMEMORY, "the standard deviations do not converge without a factor; raise --memory");
        double *product = km_alloc_raw(&scratch, n, width * sizeof *product);
        KM_TRY(km_arena_check(ctx, &scratch));
        KM_TRY(km_symmetric_multiply(&posterior->iterative.matrix, KM_DOUBLE, solved, width, product));
        for (size_t k = 0; k < n * width; k++)
            block[k] = 2 * block[k] - product[k] - posterior->iterative.ridge[k / width] * solved[k];
    }
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < width; j++)
            explained[j] += block[i * width + j] * solved[i * width + j];
    return KM_OK;
}

/* What the features in column j leave of K(z,z): the prior variance of those that no training row has. */
static double unseen_variance(double diagonal, const double *block, size_t features, size_t j, size_t width)
{
    const double rounding = 1e-13,
                 rest = diagonal - cblas_ddot((int)features, block + j, (int)width, block + j, (int)width);
    return rest <= rounding * diagonal ? 0 : rest;
}

/* In features the same sum of squares, |U'^-1 phi|^2, is what is left of the variance, and not what is taken off it. */
static km_status find_variances(const km_posterior *posterior, const km_gram *gram, size_t count, double *variances)
{
    KM_SCRATCH(scratch);
    const size_t d = posterior->scorer->feature_count ? posterior->factor.count : 0;
    const double *diagonal = km_gram_diagonal(gram, KM_RIGHT);
    const uint32_t *ids = km_iota(&scratch, count);
    double *block = km_alloc_raw(&scratch, basis_size(posterior), km_min(count, posterior->batch) * sizeof *block);
    km_feature_rows features = {0};
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    if (d)
        KM_TRY(km_scorer_features(&scratch, posterior->scorer, gram, ids, count, &features));
    for (size_t first = 0; first < count; first += posterior->batch) {
        const size_t size = km_min(posterior->batch, count - first);
        double sums[MOST_AT_ONCE] = {0};
        KM_TRY(fill_columns(posterior, gram, &features, ids + first, size, block));
        if (d)
            for (size_t j = 0; j < size; j++)
                sums[j] = unseen_variance(diagonal[first + j], block, d, j, size);
        KM_TRY(explain(posterior, block, size, sums));
        for (size_t j = 0; j < size; j++)
            variances[first + j] = d ? sums[j] : diagonal[first + j] - sums[j];
    }
    return KM_OK;
}

km_status km_posterior_deviations(const km_posterior *posterior, const km_gram *gram, size_t count, double *deviations)
{
    if (posterior->scorer->patches.count)
        KM_TRY(km_patch_variances(posterior->scorer, posterior->square, gram, count, deviations));
    else
        KM_TRY(find_variances(posterior, gram, count, deviations));
    for (size_t j = 0; j < count; j++) {
        if (!isfinite(deviations[j]))
            return km_fail(km_gram_context(gram), KM_ENUMERIC, "the variance for row %u overflows, or is NaN",
                           km_gram_points(gram, KM_RIGHT)->origins[j] + 1);
        deviations[j] = sqrt(fmax(deviations[j], 0));
    }
    return KM_OK;
}

static km_status require_room_for_covariance(km_context *ctx, const km_posterior *posterior, size_t count)
{
    const double bytes = pow((double)(basis_size(posterior) + count), 2) * sizeof(double);
    char needed[KM_NUMBER_SIZE];
    if (!posterior->factor.upper || bytes > 2 * (double)ctx->memory)
        return km_fail(
            ctx, KM_EMEMORY,
            "--samples or a covariance takes all %zu rows together, which needs --memory %s; give fewer rows", count,
            km_format_bytes(bytes, needed));
    return KM_OK;
}

/* It is K(Z,Z) - V'V, for V = U'^-1 K(X,Z); or in features P, K(Z,Z) - P'P + V'V for V = U'^-1 P. */
km_status km_posterior_covariance(const km_posterior *posterior, const km_gram *gram, const km_gram *among,
                                  double *covariance)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(gram);
    KM_SERIAL_BLAS;
    const bool in_features = posterior->scorer->feature_count;
    km_feature_rows features = {0};
    const size_t n = basis_size(posterior), m = km_gram_points(among, KM_LEFT)->count;
    KM_TRY(require_room_for_covariance(ctx, posterior, m));
    if (posterior->scorer->patches.count)
        return km_patch_covariance(posterior->scorer, posterior->square, gram, among, covariance);
    const uint32_t *ids = km_iota(&scratch, m);
    double *v = km_alloc_raw(&scratch, n, m * sizeof *v);
    KM_TRY(km_arena_check(ctx, &scratch));
    if (in_features)
        KM_TRY(km_scorer_features(&scratch, posterior->scorer, gram, ids, m, &features));
    KM_TRY(fill_columns(posterior, gram, &features, ids, m, v));
    KM_TRY(km_gram_block(among, ids, m, ids, m, covariance, m));
    if (in_features)
        KM_TRY(km_syrk(ctx, -1, km_transposed(km_dense(v, n, m)), 1, covariance, m));
    KM_TRY(km_factor_solve(&posterior->factor, v, m, false));
    return km_syrk(ctx, in_features ? 1 : -1, km_transposed(km_dense(v, n, m)), 1, covariance, m);
}

/* The covariance is often singular, so its factor is pivoted. */
km_status km_posterior_draw(const km_posterior *posterior, const km_gram *gram, const km_gram *among, km_random *random,
                            size_t samples, double *draws)
{
    if (posterior->scorer->patches.count)
        return km_patch_draw(posterior->scorer, posterior->square, gram, among, random, samples, draws);
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(gram);
    KM_SERIAL_BLAS;
    const size_t m = km_gram_points(among, KM_LEFT)->count;
    KM_TRY(require_room_for_covariance(ctx, posterior, m));
    double *covariance = km_alloc_raw(&scratch, m, m * sizeof *covariance);
    double *normals = km_alloc(&scratch, m, samples * sizeof *normals), *work = km_alloc(&scratch, 2 * m, sizeof *work);
    lapack_int *pivots = km_alloc(&scratch, m, sizeof *pivots), rank = 0;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_posterior_covariance(posterior, gram, among, covariance));
    const double *prior = km_gram_diagonal(among, KM_LEFT),
                 rounding = 1e-13 * fabs(prior[cblas_idamax((int)m, prior, 1)]);
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', (lapack_int)m, covariance, (lapack_int)m, pivots, &rank, rounding, work);
    for (size_t k = 0; k < (size_t)rank * samples; k++) /* a draw at a time, so that more of them keep the first */
        normals[k % (size_t)rank * samples + k / (size_t)rank] = km_random_normal(random);
    KM_TRY(km_triangular(ctx, KM_TRIANGLE_TIMES, km_transposed(km_dense(covariance, m, m)), normals, samples, samples));
    for (size_t j = 0; j < m; j++)
        cblas_dcopy((int)samples, normals + j * samples, 1, draws + (size_t)(pivots[j] - 1) * samples, 1);
    return KM_OK;
}

void km_target_scales(const double *values, const double *weights, size_t count, size_t width, double *scales)
{
    double all = 0;
    for (size_t o = 0; o < width; o++) {
        double total = 0, mean = 0;
        scales[o] = 0;
        for (size_t i = 0; i < count; i++)
            mean += (values[i * width + o] - mean) * (weights[i] / (total += weights[i]));
        for (size_t i = 0; i < count; i++)
            scales[o] = hypot(scales[o], sqrt(weights[i]) * (values[i * width + o] - mean));
        all = hypot(all, scales[o] / sqrt((double)width));
    }
    for (size_t o = 0; o < width; o++)
        scales[o] = width > 1 && all > 0 ? fmax(scales[o] / all, KM_LEAST_TARGET_SCALE) : 1;
}
