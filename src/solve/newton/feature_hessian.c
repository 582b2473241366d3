#include "solve/newton/feature_hessian.h"

#include "base/dense.h"
#include "solve/linear/cholesky.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static const double rounding = 1e-13; /* of a feature's mean square, in its variance */

static km_status weigh_features(const km_feature_hessian *hessian, const double *weights)
{
    KM_TRY(km_feature_moments(hessian->on, weights, hessian->means));
    const double total = fmax(cblas_dasum((int)hessian->on->count, weights, 1), 1e-300);
    for (size_t k = 0; k < hessian->on->features; k++) {
        const double mean = hessian->means[k] /= total, square = hessian->variances[k] / total;
        hessian->variances[k] = fmax(square - mean * mean, rounding * square);
    }
    return KM_OK;
}

km_status km_feature_hessian_start(km_arena *arena, const km_newton *problem, const km_feature_rows *on,
                                   km_feature_hessian *hessian)
{
    const double least_spread = 1e-5, widest_range = 1e20; /* both of squares */
    const size_t d = on->features;
    double *moments = km_alloc(arena, 2 * d, sizeof *moments);
    *hessian = (km_feature_hessian){
        problem, on, arena, moments, moments + d, true, km_alloc(arena, problem->width, sizeof(double))};
    KM_TRY(km_arena_check(on->ctx, arena));
    KM_TRY(weigh_features(hessian, problem->weights));
    for (size_t k = 0; k < d; k++) {
        const double variance = hessian->variances[k], square = variance + pow(hessian->means[k], 2);
        hessian->suits_single &= square < widest_range && (square == 0 || square > 1 / widest_range) &&
                                 (variance >= least_spread * square || variance <= 2 * rounding * square);
    }
    return KM_OK;
}

static size_t block_size(const km_feature_hessian *hessian)
{
    return hessian->on->features * (hessian->on->features + 1) + 1;
}

/* Row i's curvature, averaged over some outputs. */
static double curvature_of(const km_newton *problem, const double *slopes, size_t i, size_t first, size_t count)
{
    const double weight = problem->weights[i], inverse = 1 / weight;
    double sum = 0;
    for (size_t k = i * problem->width + first, last = k + count; k < last; k++)
        sum += fabs(km_loss_variance(problem->loss, slopes[k] * inverse + problem->y[k]));
    return weight * sum / (double)count;
}

/* A sparse feature lies in few rows, whose curvature is not the mean one. After a few steps that is known well enough.
 */
static km_status renew_diagonal(km_feature_hessian *hessian, const double *slopes, double cost)
{
    enum { FIRST_STEPS = 3 };
    KM_SCRATCH(scratch);
    const km_feature_rows *on = hessian->on;
    if (hessian->diagonal_renewed || hessian->blocks || hessian->problem->width > 1 || !km_is_sparse(&on->matrix) ||
        hessian->spent < FIRST_STEPS * cost)
        return KM_OK;
    double *curvatures = km_alloc_raw(&scratch, on->count, sizeof *curvatures);
    KM_TRY(km_arena_check(on->ctx, &scratch));
    for (size_t i = 0; i < on->count; i++)
        curvatures[i] = curvature_of(hessian->problem, slopes, i, 0, 1);
    hessian->diagonal_renewed = true;
    return weigh_features(hessian, curvatures);
}

static void give_curvatures(const void *curvatures, km_feature_batch batch)
{
    memcpy(batch.values, (const double *)curvatures + batch.first, batch.count * sizeof *batch.values);
}

/* Rows with no more curvature than this are left out of a factor. One output's factor gives Newton's steps, and may
 * lose only rows that lambda dwarfs. */
static double negligible_curvature(const km_feature_hessian *hessian, size_t block)
{
    const double share = 0.1, negligible_cost = 1e6,
                 least = share * hessian->curvatures[block] / (double)hessian->on->count;
    const int d = (int)hessian->on->features;
    if (hessian->blocks > 1)
        return least;
    if (hessian->problem->width > 1 || km_feature_gram_cost(hessian->on, KM_DOUBLE) < negligible_cost)
        return 0;
    const double square = cblas_dasum(d, hessian->variances, 1) + cblas_ddot(d, hessian->means, 1, hessian->means, 1);
    return fmin(least, share * hessian->problem->lambda / square);
}

static km_status factor_block(const km_feature_hessian *hessian, const double *slopes, km_precision precision,
                              size_t block, bool *sound)
{
    KM_SCRATCH(scratch);
    const km_feature_rows *on = hessian->on;
    const size_t d = on->features, outputs = hessian->problem->width / hessian->blocks;
    double *curvatures = km_alloc_raw(&scratch, on->count, sizeof *curvatures);
    uint32_t *rows = km_alloc_raw(&scratch, on->count, sizeof *rows);
    double *upper = hessian->factors + block * block_size(hessian), *centre = upper + d * d;
    const double least = negligible_curvature(hessian, block);
    km_feature_rows curved = *on;
    size_t failed_row = 0;
    KM_TRY(km_arena_check(on->ctx, &scratch));
    curved.rows = rows;
    curved.count = 0;
    for (size_t i = 0; i < on->count; i++) {
        rows[curved.count] = on->rows[i];
        curvatures[curved.count] = curvature_of(hessian->problem, slopes, i, block * outputs, outputs);
        curved.count += curvatures[curved.count] > least;
    }
    KM_TRY(km_sweep_features(&curved, (km_feature_sweep){1, NULL, give_curvatures, curvatures, centre, precision}));
    KM_TRY(km_feature_gram(&curved, precision, curvatures, upper));
    centre[d] = fmax(centre[d], 1e-300);
    cblas_dscal((int)d, 1 / centre[d], centre, 1);
    for (size_t k = 0; k < d; k++) /* the margin covers the rounding, which centring leaves */
        upper[k * d + k] += hessian->problem->lambda + (precision == KM_SINGLE ? 1e-6 : 1e-14) * upper[k * d + k];
    cblas_dsyr(CblasRowMajor, CblasUpper, (int)d, -centre[d], centre, 1, upper, (int)d);
    KM_TRY(km_cholesky(on->ctx, upper, d, &failed_row));
    *sound = !failed_row && km_all_finite(centre, d + 1);
    return KM_OK;
}

/* Infinite if so many factors do not fit. A class has curvature on only a part of the rows. */
static double factoring_cost(const km_feature_hessian *hessian, km_precision precision, size_t blocks)
{
    const double cost_of_a_cube = 0.007, likely_share = 0.3, d = (double)hessian->on->features;
    const double rows =
        km_feature_gram_cost(hessian->on, precision) + km_feature_product_cost(hessian->on, 1, precision);
    if (!km_factor_fits(hessian->on->features + 1, hessian->problem->budget / blocks))
        return INFINITY;
    return (double)blocks * ((blocks > 1 ? likely_share : 1) * rows + cost_of_a_cube * d * d * d);
}

km_status km_feature_hessian_update(km_feature_hessian *hessian, const double *slopes, km_precision precision,
                                    double cost, double steps_left, bool *renewed)
{
    enum { NEGLIGIBLE_COST = 200000 };
    const size_t width = hessian->problem->width;
    const double solving = 0.3 * pow((double)hessian->on->features, 2) * (double)width;
    /* With one output the step is then Newton's, which is worth several others. A factor saves about half the steps
     * that are left. */
    const double affordable =
        NEGLIGIBLE_COST + fmin((hessian->spent += cost) * (width == 1 ? 2 : 1), cost * steps_left / 2);
    const size_t blocks = hessian->blocks || factoring_cost(hessian, precision, width) <= affordable
                              ? (isfinite(factoring_cost(hessian, precision, width)) ? width : 1)
                              : 1;
    *renewed = factoring_cost(hessian, precision, blocks) <= affordable && solving < NEGLIGIBLE_COST + 4 * cost;
    if (!*renewed)
        return renew_diagonal(hessian, slopes, cost);
    if (blocks > hessian->room)
        hessian->factors = km_alloc_raw(hessian->arena, hessian->room = blocks, block_size(hessian) * sizeof(double));
    KM_TRY(km_arena_check(hessian->on->ctx, hessian->arena));
    hessian->blocks = blocks;
    hessian->spent = 0;
    bool sound = true;
    for (size_t block = 0; block < blocks && sound; block++) {
        KM_TRY(factor_block(hessian, slopes, precision, block, &sound));
        if (!sound && precision == KM_SINGLE)
            KM_TRY(factor_block(hessian, slopes, KM_DOUBLE, block, &sound));
    }
    hessian->blocks = sound ? blocks : 0;
    return KM_OK;
}

/* On `count` columns whose rows are `stride` apart. With the centre m and the sum of curvatures c,
 * w = H^-1 (g_w - m g_b), and b = g_b / c - m . w. */
static km_status solve_block(const km_feature_hessian *hessian, size_t block, double *values, size_t count)
{
    const size_t d = hessian->on->features, stride = hessian->problem->width;
    const km_operand u = km_dense(hessian->factors + block * block_size(hessian), d, d);
    const double *centre = u.values + d * d;
    double *bias = values + d * stride;
    cblas_dger(CblasRowMajor, (int)d, (int)count, -1, centre, 1, bias, 1, values, (int)stride);
    KM_TRY(km_triangular(hessian->on->ctx, KM_INVERSE_TIMES, km_transposed(u), values, count, stride));
    KM_TRY(km_triangular(hessian->on->ctx, KM_INVERSE_TIMES, u, values, count, stride));
    for (size_t o = 0; o < count; o++)
        bias[o] = bias[o] / centre[d] - cblas_ddot((int)d, centre, 1, values + o, (int)stride);
    return KM_OK;
}

static void solve_diagonal(const km_feature_hessian *hessian, double *values)
{
    const size_t d = hessian->on->features, width = hessian->problem->width;
    const double lambda = hessian->problem->lambda;
    double *bias = values + d * width;
    for (size_t k = 0; k < d; k++)
        for (size_t o = 0; o < width; o++)
            values[k * width + o] = (values[k * width + o] - hessian->means[k] * bias[o]) /
                                    (hessian->curvatures[o] * hessian->variances[k] + lambda);
    for (size_t o = 0; o < width; o++)
        bias[o] = bias[o] / fmax(hessian->curvatures[o], 1e-300) -
                  cblas_ddot((int)d, hessian->means, 1, values + o, (int)width);
}

km_status km_feature_hessian_solve(const km_feature_hessian *hessian, double *values)
{
    const size_t d = hessian->on->features, width = hessian->problem->width;
    if (!hessian->blocks)
        solve_diagonal(hessian, values);
    for (size_t block = 0; block < hessian->blocks; block++)
        KM_TRY(solve_block(hessian, block, values + block, width / hessian->blocks));
    km_drop_common_part(hessian->problem->loss, values, d + 1, width);
    return KM_OK;
}
