#include "stats/features.h"

#include "base/dense.h"
#include "base/random.h"
#include "stats/permutation.h"

/* Of the centred matrix, off its diagonal. */
static double centred_squares(double *matrix, size_t n)
{
    double sum = 0;
    km_centre_matrix(matrix, n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            sum += matrix[i * n + j] * matrix[i * n + j];
    return sum;
}

static km_status estimate_missed(const km_gram *gram, uint64_t seed, km_test_features *features)
{
    enum { SAMPLE = 384 };
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(gram);
    const size_t all = km_gram_points(gram, KM_LEFT)->count, n = km_min(all, SAMPLE), m = features->basis.size;
    uint32_t *rows = km_iota(&scratch, all);
    double *phi = km_alloc_raw(&scratch, n, m * sizeof *phi), *matrix = km_alloc_raw(&scratch, n, n * sizeof *matrix);
    km_random random = km_random_start(~seed, 0); /* apart from the permutations' streams */
    KM_TRY(km_arena_check(ctx, &scratch));
    km_shuffle(&random, rows, all);
    KM_TRY(km_gram_block(gram, rows, n, rows, n, matrix, n));
    double *residual = km_clone(&scratch, matrix, n, n * sizeof *residual);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_basis_features(&features->values, rows, n, phi));
    KM_TRY(km_gemm(ctx, -1, km_dense(phi, n, m), km_transposed(km_dense(phi, n, m)), 1, residual, n));
    const double whole = centred_squares(matrix, n);
    features->missed = whole > 0 ? centred_squares(residual, n) / whole : 0;
    return KM_OK;
}

km_status km_test_features_create(km_arena *arena, const km_gram *gram, const km_feature_layout *layout,
                                  km_basis_parameters wanted, uint64_t seed, km_test_features *features)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(gram);
    const km_points *points = km_gram_points(gram, KM_LEFT);
    const km_subset all = {gram, km_iota(&scratch, points->count), points->count, NULL};
    KM_TRY(km_arena_check(ctx, &scratch));
    wanted.unjudged = wanted.features_only = true;
    KM_TRY(km_basis_create(arena, all, all.count, layout, wanted, seed, ctx->memory, &features->basis));
    KM_TRY(km_basis_meet(ctx, arena, &features->basis, points, KM_DOUBLE, &features->values));
    return estimate_missed(gram, seed, features);
}

/* Where the spectrum is flat, missing a share s costs as much power as a sample that is sqrt(1 - s) times as large. */
km_status km_test_features_choose(km_arena *arena, const km_gram *gram, const km_feature_layout *layout, size_t fewest,
                                  size_t most, uint64_t seed, km_test_features *features)
{
    const double little = 0.05, far_off = 0.5;
    for (size_t size = km_min(fewest, most);; size = km_min(2 * size, most)) {
        const km_status status = km_test_features_create(arena, gram, layout, km_landmarks(size), seed, features);
        if (status == KM_ENUMERIC) /* no landmark, as for -dist; any other such fault stops the exact test too */
            break;
        KM_TRY(status);
        const bool last = size == most || features->basis.size < size;
        if (features->missed <= (last ? far_off : little))
            return KM_OK;
        if (last)
            break;
    }
    *features = (km_test_features){0};
    return KM_OK;
}
