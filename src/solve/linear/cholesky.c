#include "solve/linear/cholesky.h"

#include "base/dense.h"
#include "base/text.h"
#include "gram/symmetric.h"

#include <math.h>

/* Rows computed at once. A taller band wastes more entries below the diagonal, but prepares its columns less often. */
enum { SHORT_BAND = 192, TALL_BAND = 1536, TALL_FROM = 4096 };

/* The pages of the other triangle are never touched. */
static km_status fill_triangle(const km_linear_system *system, const km_factor *factor)
{
    const size_t n = system->on.count, band = n > TALL_FROM ? TALL_BAND : SHORT_BAND;
    for (size_t first = 0; first < n; first += band) {
        const size_t last = km_min(first + band, n);
        KM_TRY(km_gram_block(system->on.gram, system->on.rows, last, system->on.rows + first, last - first,
                             factor->upper + first, n));
    }
    for (size_t i = 0; i < n; i++)
        factor->upper[i * n + i] += system->ridge[i] + factor->jitter;
    return KM_OK;
}

km_status km_cholesky_factor(km_arena *arena, const km_linear_system *system, bool may_jitter, km_factor *factor)
{
    enum { SLOW = 4096 };
    km_context *ctx = km_gram_context(system->on.gram);
    const size_t n = system->on.count;
    char needed[KM_NUMBER_SIZE];
    if (!km_factor_fits(n, ctx->memory))
        return km_fail(ctx, KM_EMEMORY,
                       "the Cholesky factor of %zu rows takes %s, which is past --memory; raise that, use at "
                       "most %.0f rows, or use krr with --solver cg",
                       n, km_format_bytes((double)n * (double)n * sizeof(double), needed),
                       floor(sqrt((double)ctx->memory / sizeof(double))));
    *factor = (km_factor){ctx, n, km_alloc_raw(arena, n, n * sizeof(double)), 0};
    KM_TRY(km_arena_check(ctx, arena));
    double mean = 0;
    for (size_t i = 0; i < n; i++)
        mean += km_gram_diagonal(system->on.gram, KM_LEFT)[system->on.rows[i]] / (double)n;
    for (int exponent = -15;; exponent++) {
        if (n > SLOW)
            KM_TRY(km_progress(ctx, "Gram matrix", 0));
        KM_TRY(fill_triangle(system, factor));
        if (n > SLOW)
            KM_TRY(km_progress(ctx, "Cholesky factor", 0));
        size_t pivot = 0;
        KM_TRY(km_cholesky(ctx, factor->upper, n, &pivot));
        if (!pivot)
            return KM_OK;
        if (!may_jitter || exponent > -6)
            return km_fail(ctx, KM_ENUMERIC,
                           "K + %s I is not positive definite, from row %u on; raise --%s, or check the "
                           "kernel with kmercer; --repair clip mends a precomputed one",
                           system->ridge_option,
                           km_gram_points(system->on.gram, KM_LEFT)->origins[system->on.rows[pivot - 1]] + 1,
                           system->ridge_option);
        factor->jitter = fabs(mean) * pow(10, exponent);
    }
}

km_status km_factor_solve(const km_factor *factor, double *values, size_t nrhs, bool whole)
{
    const km_operand u = km_dense(factor->upper, factor->count, factor->count);
    KM_TRY(km_triangular(factor->ctx, KM_INVERSE_TIMES, km_transposed(u), values, nrhs, nrhs));
    return whole ? km_triangular(factor->ctx, KM_INVERSE_TIMES, u, values, nrhs, nrhs) : KM_OK;
}

double km_factor_log_determinant(const km_factor *factor)
{
    double sum = 0;
    for (size_t i = 0; i < factor->count; i++)
        sum += 2 * log(factor->upper[i * factor->count + i]);
    return sum;
}

km_status km_factor_invert(const km_factor *factor)
{
    const size_t n = factor->count;
    KM_TRY(km_cholesky_invert(factor->ctx, factor->upper, n));
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            factor->upper[i * n + j] = factor->upper[j * n + i];
    return KM_OK;
}

km_status km_system_residual(const km_linear_system *system, const double *solution, double *residual)
{
    KM_SCRATCH(scratch);
    const size_t size = system->on.count * system->nrhs;
    km_symmetric matrix;
    double *product = km_alloc(&scratch, size, sizeof *product), left = 0, whole = 0;
    KM_TRY(km_symmetric_create(&scratch, system->on, KM_READ_ONCE, 0, &matrix));
    KM_TRY(km_symmetric_multiply(&matrix, KM_DOUBLE, solution, system->nrhs, product));
    for (size_t k = 0; k < size; k++) {
        left = hypot(left, system->rhs[k] - product[k] - system->ridge[k / system->nrhs] * solution[k]);
        whole = hypot(whole, system->rhs[k]);
    }
    *residual = whole > 0 ? left / whole : 0;
    return KM_OK;
}
