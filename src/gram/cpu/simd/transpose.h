/* Lays dense points across the lanes of a panel. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_TRANSPOSE_H
#define KM_GRAM_CPU_SIMD_TRANSPOSE_H

#include "gram/cpu/simd/vector.h"

/* The lanes of two vectors in turn, from lane k of each. */
#define ZIP_2(k) (k), LANES + (k)
#define ZIP_4(k) ZIP_2(k), ZIP_2((k) + 1)
#define ZIP_8(k) ZIP_4(k), ZIP_4((k) + 2)
#define ZIP_16(k) ZIP_8(k), ZIP_8((k) + 4)
#if defined(KM_PATH_AVX512)
#define ZIP BY_PRECISION(ZIP_16, ZIP_8)
#elif defined(KM_PATH_AVX2)
#define ZIP BY_PRECISION(ZIP_8, ZIP_4)
#else
#define ZIP BY_PRECISION(ZIP_4, ZIP_2)
#endif

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (mask){__VA_ARGS__})
#endif

/* A perfect shuffle of the square's entries rotates the bits of their places by one, and log2(LANES) of those swap row
 * and column. Integers move as they are, whatever floats they would be. */
INLINE void transpose_square(const void *const *points, size_t first, real *out)
{
    mask square[LANES], next[LANES];
    for (size_t j = 0; j < LANES; j++)
        square[j] = (mask)load((const real *)points[j] + first);
    UNROLL for (size_t done = 1; done < LANES; done *= 2)
    {
        UNROLL for (size_t j = 0; j < LANES / 2; j++)
        {
            next[2 * j] = SHUFFLE(square[j], square[j + LANES / 2], ZIP(0));
            next[2 * j + 1] = SHUFFLE(square[j], square[j + LANES / 2], ZIP(LANES / 2));
        }
        for (size_t j = 0; j < LANES; j++)
            square[j] = next[j];
    }
    for (size_t k = 0; k < LANES; k++)
        store(out + (first + k) * PANEL, (vec)square[k]);
}

/* The last square overlaps the one before it. */
static void transpose(const void *const *points, size_t features, void *panel)
{
    if (features < LANES) {
        for (size_t j = 0; j < PANEL; j++)
            for (size_t k = 0; k < features; k++)
                __builtin_memcpy((real *)panel + k * PANEL + j, (const real *)points[j] + k, sizeof(real));
        return;
    }
    for (size_t k = 0; k < features; k += LANES)
        for (size_t j = 0; j < PANEL; j += LANES)
            transpose_square(points + j, k + LANES < features ? k : features - LANES, (real *)panel + j);
}

#endif
