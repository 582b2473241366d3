/* Dot products of bits, by population counts. Part of loops.c, in double precision. */
#ifndef KM_GRAM_CPU_SIMD_BITS_H
#define KM_GRAM_CPU_SIMD_BITS_H

#include "gram/cpu/simd/dense.h"

#ifdef KM_PATH_AVX512
__attribute__((target("avx512vpopcntdq"))) static void
count_in_vectors(km_bits left, const uint32_t *rows, size_t count, const uint64_t *panel, double *out, size_t stride)
{
    tile sum;
    __m512i counts[TILE_ROWS][TILE_VECTORS] = {{{0}}};
    const uint64_t *x[TILE_ROWS];
    EACH_ROW (r)
        x[r] = left.words + tile_row(rows, count, r) * left.count;
    for (size_t w = 0; w < left.count; w++, panel += PANEL) {
        EACH_ROW (r) {
            EACH_VECTOR (v)
                counts[r][v] += _mm512_popcnt_epi64(_mm512_loadu_si512(panel + v * LANES) & (long long)x[r][w]);
        }
    }
    EACH_ROW (r) {
        EACH_VECTOR (v)
            sum.at[r][v] = _mm512_cvtepi64_pd(counts[r][v]);
    }
    store_tile(&sum, false, count, out, stride);
}
#endif

static void shared_bits(km_bits left, const uint32_t *rows, size_t count, const uint64_t *panel, double *out,
                        size_t stride)
{
#ifdef KM_PATH_AVX512
    if (__builtin_cpu_supports("avx512vpopcntdq")) {
        for (size_t first = 0; first < count; first += TILE_ROWS)
            count_in_vectors(left, rows + first, count - first, panel, out + first * stride, stride);
        return;
    }
#endif
    for (size_t r = 0; r < count; r++)
        for (size_t j = 0; j < PANEL; j += LANES) {
            const uint64_t *x = left.words + rows[r] * left.count;
            int64_t counts[LANES] = {0};
            for (size_t w = 0; w < left.count; w++) {
                UNROLL for (size_t lane = 0; lane < LANES; lane++) counts[lane] +=
                    __builtin_popcountll(x[w] & panel[w * PANEL + j + lane]);
            }
            for (size_t lane = 0; lane < LANES; lane++)
                out[r * stride + j + lane] = (double)counts[lane];
        }
}

#endif
