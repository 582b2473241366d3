#include "learn/posterior.h"

#include <math.h>

enum { MOST_AT_ONCE = 384, VECTORS_IN_A_SOLVE = 8 };

km_status km_posterior_start(km_arena *arena, const km_expansion *expansion, const km_gram *gram,
                             km_posterior *posterior)
{
    const size_t n = expansion->count, budget = km_gram_context(gram)->memory;
    km_linear_system system = {
        {gram, expansion->support, n}, .ridge = expansion->point_weights, .ridge_option = "noise"};
    *posterior = (km_posterior){expansion, .batch = MOST_AT_ONCE};
    if (km_factor_fits(n, budget) || expansion->point_weights[0] == 0)
        return km_cholesky_factor(arena, &system, true, &posterior->factor);
    posterior->batch = system.nrhs =
        km_min(km_max(budget / 2 / (VECTORS_IN_A_SOLVE * n * sizeof(double)), 1), MOST_AT_ONCE);
    km_note(km_gram_context(gram),
            "the factor of %zu rows is past --memory, so --std solves a system for each row, which is far slower", n);
    return km_iterative_start(arena, &system, budget / 2, &posterior->iterative);
}

/* explained[j] = k'(K + noise)^-1 k for column j of `block`, which may be overwritten. Conjugate gradients
 * underestimate it, by an amount quadratic in the residual, so the variance is never too small. */
static km_status explain(const km_posterior *posterior, double *block, size_t width, double *explained)
{
    KM_SCRATCH(scratch);
    const size_t n = posterior->expansion->count;
    double *solved = block, residual = 0;
    if (posterior->factor.upper) {
        km_factor_solve(&posterior->factor, block, width, false);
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
    }
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < width; j++)
            explained[j] += block[i * width + j] * solved[i * width + j];
    return KM_OK;
}

km_status km_posterior_deviations(const km_posterior *posterior, const km_gram *gram, size_t count, double *deviations)
{
    KM_SCRATCH(scratch);
    const km_expansion *expansion = posterior->expansion;
    const uint32_t *ids = km_iota(&scratch, count);
    double *block = km_alloc_raw(&scratch, expansion->count, km_min(count, posterior->batch) * sizeof *block);
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    for (size_t first = 0; first < count; first += posterior->batch) {
        const size_t size = km_min(posterior->batch, count - first);
        double explained[MOST_AT_ONCE] = {0};
        KM_TRY(km_gram_block(gram, expansion->support, expansion->count, ids + first, size, block, size));
        KM_TRY(explain(posterior, block, size, explained));
        for (size_t j = 0; j < size; j++) {
            const double variance = km_gram_diagonal(gram, KM_RIGHT)[first + j] - explained[j];
            if (!isfinite(variance))
                return km_fail(km_gram_context(gram), KM_ENUMERIC, "the variance for row %u overflows, or is NaN",
                               km_gram_points(gram, KM_RIGHT)->origins[first + j] + 1);
            deviations[first + j] = sqrt(fmax(variance, 0));
        }
    }
    return KM_OK;
}
