#include "gram/pullback.h"

#include "base/arena.h"
#include "gram/cpu/simd/simd.h"

#include <cblas.h>
#include <string.h>

km_status km_l1_pullback(km_context *ctx, const float *x, size_t count, size_t features, const float *w, float *out)
{
    enum { FEATURES_IN_CACHE = 8 };
    KM_SCRATCH(scratch);
    const km_simd *simd = km_simd_choose(KM_SINGLE);
    const size_t stride = km_round_up(count, KM_MAX_LANES);
    float *by_feature = km_alloc(&scratch, features, stride * sizeof(float)),
          *sums = km_alloc(&scratch, features, stride * sizeof(float));
    float *weights = km_alloc_raw(&scratch, count, stride * sizeof(float));
    KM_TRY(km_arena_check(ctx, &scratch));
    cblas_somatcopy(CblasRowMajor, CblasTrans, (int)count, (int)features, 1, x, (int)features, by_feature, (int)stride);
    for (size_t i = 0; i < count; i++) {
        memcpy(weights + i * stride, w + i * count, i * sizeof *w);
        memset(weights + i * stride + i, 0, (km_round_up(i, KM_MAX_LANES) - i) * sizeof *w);
    }
    for (size_t first = 0; first < features; first += FEATURES_IN_CACHE)
        for (size_t i = 1; i < count; i++)
            for (size_t k = first; k < km_min(first + FEATURES_IN_CACHE, features); k++)
                simd->signed_sums(by_feature + k * stride, weights + i * stride, i, sums + k * stride);
    cblas_somatcopy(CblasRowMajor, CblasTrans, (int)features, (int)count, 1, sums, (int)stride, out, (int)features);
    return KM_OK;
}

void km_l1_secants(const km_secants *job)
{
    km_simd_choose(KM_DOUBLE)->secant_sums(job);
}
