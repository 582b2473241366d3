#include "solve/linear/cholesky.h"

#include "base/dense.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* Rows computed at once. A taller band wastes more entries below the diagonal, but prepares its columns less often. */
enum { SHORT_BAND = 192, TALL_BAND = 1536, TALL_FROM = 4096 };

/* The pages of the other triangle are never touched. */
static km_status compute_triangle(const km_linear_system *system, const km_factor *factor)
{
    const km_subset on = system->on;
    const size_t n = on.count, band = n > TALL_FROM || factor->processor.is_gpu ? TALL_BAND : SHORT_BAND;
    for (size_t first = 0; first < n; first += band) {
        KM_SCRATCH(band_memory);
        const size_t last = km_min(first + band, n);
        const km_columns *columns = NULL;
        KM_TRY(km_columns_prepare(&band_memory, on.gram, KM_DOUBLE, on.rows + first, last - first, &columns));
        KM_TRY(km_block_on(factor->processor, columns, on.rows, last, factor->upper + first, n));
    }
    return KM_OK;
}

static km_status fill_triangle(const km_linear_system *system, const km_factor *factor)
{
    KM_SCRATCH(scratch);
    const size_t n = system->on.count;
    if (system->kept && !factor->processor.is_gpu)
        KM_TRY(km_symmetric_expand(system->kept, factor->upper));
    else
        KM_TRY(compute_triangle(system, factor));
    double *ridge = km_alloc_raw(&scratch, n, sizeof *ridge);
    KM_TRY(km_arena_check(factor->processor.ctx, &scratch));
    for (size_t i = 0; i < n; i++)
        ridge[i] = system->ridge[i] + factor->jitter;
    return km_add_to_diagonal(factor->processor, ridge, n, factor->upper);
}

km_status km_cholesky_factor(km_arena *arena, const km_linear_system *system, bool may_jitter, km_factor *factor)
{
    enum { SLOW = 4096 };
    km_context *ctx = km_gram_context(system->on.gram);
    const size_t n = system->on.count;
    char needed[KM_NUMBER_SIZE];
    if (!system->is_local && !km_factor_fits(n, ctx->memory))
        return km_fail(ctx, KM_EMEMORY,
                       "the Cholesky factor of %zu rows takes %s, which is past --memory; raise that, use at "
                       "most %.0f rows, or use krr with --solver cg",
                       n, km_format_bytes((double)n * (double)n * sizeof(double), needed),
                       floor(sqrt((double)ctx->memory / sizeof(double))));
    *factor = (km_factor){km_cpu(ctx), n};
    if (!system->is_local)
        factor->processor = km_choose_processor(arena, system->on, km_factor_operations(n), (double)n * (double)n);
    KM_TRY(km_alloc_on(factor->processor, arena, n, n, &factor->upper));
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
        KM_TRY(km_cholesky_on(factor->processor, factor->upper, n, &pivot));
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
    KM_SCRATCH(scratch);
    const km_operand u = km_dense(factor->upper, factor->count, factor->count);
    double *staged = NULL;
    KM_TRY(km_stage(factor->processor, &scratch, values, factor->count * nrhs, &staged));
    KM_TRY(km_solve_triangle_on(factor->processor, km_transposed(u), staged, nrhs));
    if (whole)
        KM_TRY(km_solve_triangle_on(factor->processor, u, staged, nrhs));
    return km_fetch_from(factor->processor, staged, factor->count * nrhs, values);
}

km_status km_factor_log_determinant(const km_factor *factor, double *value)
{
    KM_SCRATCH(scratch);
    const km_processor processor = factor->processor;
    const size_t n = factor->count;
    const uint32_t first_column = 0;
    double *diagonal = km_alloc_raw(&scratch, n, sizeof *diagonal), *gathered = NULL;
    KM_TRY(km_alloc_on(processor, &scratch, n, 1, &gathered));
    KM_TRY(km_gather_columns(processor, (km_operand){factor->upper, n, 1, n + 1}, &first_column, 1, gathered));
    KM_TRY(km_fetch_from(processor, gathered, n, diagonal));
    *value = 0;
    for (size_t i = 0; i < n; i++)
        *value += 2 * log(diagonal[i]);
    return KM_OK;
}

/* Columns of the identity, a band at a time, become those of the inverse. */
static km_status invert_by_solving(km_arena *arena, const km_factor *factor, double **inverse)
{
    KM_SCRATCH(scratch);
    const km_processor gpu = factor->processor;
    const size_t n = factor->count;
    double *band = km_alloc_raw(&scratch, n, TALL_BAND * sizeof *band);
    *inverse = km_alloc_raw(arena, n, n * sizeof **inverse);
    KM_TRY(km_arena_check(gpu.ctx, &scratch));
    KM_TRY(km_arena_check(gpu.ctx, arena));
    for (size_t first = 0; first < n; first += TALL_BAND) {
        const size_t width = km_min(TALL_BAND, n - first);
        memset(band, 0, n * width * sizeof *band);
        for (size_t j = 0; j < width; j++)
            band[(first + j) * width + j] = 1;
        KM_TRY(km_factor_solve(factor, band, width, true));
        for (size_t i = 0; i < n; i++)
            memcpy(*inverse + i * n + first, band + i * width, width * sizeof *band);
    }
    return KM_OK;
}

km_status km_factor_invert(km_arena *arena, const km_factor *factor, double **inverse)
{
    const size_t n = factor->count;
    if (factor->processor.is_gpu)
        return invert_by_solving(arena, factor, inverse);
    KM_TRY(km_cholesky_invert(factor->processor.ctx, factor->upper, n));
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            factor->upper[i * n + j] = factor->upper[j * n + i];
    *inverse = factor->upper;
    return KM_OK;
}

km_status km_system_residual(const km_linear_system *system, const double *solution, double *residual)
{
    KM_SCRATCH(scratch);
    const size_t size = system->on.count * system->nrhs;
    km_symmetric matrix;
    double *product = km_alloc(&scratch, size, sizeof *product), left = 0, whole = 0;
    KM_TRY(km_arena_check(km_gram_context(system->on.gram), &scratch));
    if (!system->kept)
        KM_TRY(km_symmetric_create(&scratch, system->on, KM_READ_ONCE, 0, &matrix));
    KM_TRY(km_symmetric_multiply(system->kept ? system->kept : &matrix, KM_DOUBLE, solution, system->nrhs, product));
    for (size_t k = 0; k < size; k++) {
        left = hypot(left, system->rhs[k] - product[k] - system->ridge[k / system->nrhs] * solution[k]);
        whole = hypot(whole, system->rhs[k]);
    }
    *residual = whole > 0 ? left / whole : 0;
    return KM_OK;
}
