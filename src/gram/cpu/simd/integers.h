/* The register tile over points that are stored as integers. Part of loops.c, through dense.h. */
#ifndef KM_GRAM_CPU_SIMD_INTEGERS_H
#define KM_GRAM_CPU_SIMD_INTEGERS_H

#include "gram/cpu/simd/registers.h"

#if KM_BITS == 32 && defined(INTRINSIC)
#define HAS_INTEGER_TILE

typedef int32_t word __attribute__((may_alias));

/* Each lane gains the dot product of its two shorts, or of its four bytes: unsigned in x, and signed in z. In assembly,
 * since the rest of the loops must run on a CPU without VNNI. */
INLINE mask add_dots(km_storage storage, mask sum, mask x, mask z)
{
#ifdef KM_PATH_AVX512
    if (storage == KM_AS_BYTES)
        __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(z));
    else
        __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(z));
    return sum;
#else
    (void)storage;
    return sum + (mask)_mm256_madd_epi16((__m256i)x, (__m256i)z);
#endif
}

/* <x, z> and both norms, for each pair. The last step is fused by name, since a compiler that fused it for only some
 * rows would make K(x,z) differ from K(z,x). */
INLINE void integer_tile(km_storage storage, const km_left *left, const uint32_t *rows, size_t count, const real *panel,
                         tile *exponents)
{
    const size_t words = left->feature_count - KM_INTEGER_EXTRAS;
    const real *ahead = next_panel_part(left, count, panel);
    const real *panel_start = panel;
    const word *x[TILE_ROWS];
    mask sum[TILE_ROWS][TILE_VECTORS];
    EACH_ROW (r) {
        x[r] = (const word *)left->values + tile_row(rows, count, r) * left->feature_count;
        EACH_VECTOR (v)
            sum[r][v] = x[r][words + KM_INTEGER_SHIFT] + (mask){0};
    }
    for (size_t k = 0; k < words; k++, panel += PANEL) {
        __builtin_prefetch(ahead + k * LANES, 0, 2);
        EACH_ROW (r) {
            EACH_VECTOR (v)
                sum[r][v] = add_dots(storage, sum[r][v], x[r][k] + (mask){0}, (mask)load(panel + v * LANES));
        }
    }
    EACH_ROW (r) {
        const real unit = ((const real *)x[r])[words + KM_INTEGER_UNIT];
        EACH_VECTOR (v)
            exponents->at[r][v] = INTRINSIC(fmadd)(__builtin_convertvector(sum[r][v], vec),
                                                   unit * load(panel + (size_t)KM_INTEGER_UNIT * PANEL + v * LANES),
                                                   both_norms(left, tile_row(rows, count, r), panel_start, v));
    }
}

typedef uint16_t shorts __attribute__((vector_size(VECTOR_BYTES / 2), aligned(2), may_alias));

/* Rounding may have taken an entry just past 1. */
INLINE mask count_steps(vec entries)
{
    return __builtin_convertvector(INTRINSIC(min)(entries, splat(1)) * UINT16_MAX + 0.5F, mask);
}

INLINE vec from_steps(mask steps)
{
    return __builtin_convertvector(steps, vec) * KM_ENTRY_STEP;
}

INLINE vec load_shorts(const uint16_t *from)
{
#ifdef KM_PATH_AVX512
    return from_steps((mask)_mm512_cvtepu16_epi32((__m256i) * (const shorts *)from));
#else
    return from_steps((mask)_mm256_cvtepu16_epi32((__m128i) * (const shorts *)from));
#endif
}

static void short_copy_rows(const void *values, size_t stride, size_t count, void *const *out, size_t first,
                            size_t width)
{
    for (size_t r = 0; r < count; r++) {
        const real *from = (const real *)values + r * stride;
        uint16_t *to = (uint16_t *)out[r] + first;
        size_t j = 0;
        for (; j + LANES <= width; j += LANES)
            *(shorts *)(to + j) = __builtin_convertvector(count_steps(load(from + j)), shorts);
        for (; j < width; j++)
            to[j] = (uint16_t)count_steps(splat(from[j]))[0];
    }
}

/* Out of line, which costs nothing beside so many features, and leaves the loops for floats their registers. */
__attribute__((noinline)) static void integer_gaussian(const km_left *left, const uint32_t *rows, size_t count,
                                                       const real *panel, tile *entries)
{
    tile exponents;
    if (left->storage == KM_AS_BYTES)
        integer_tile(KM_AS_BYTES, left, rows, count, panel, &exponents);
    else
        integer_tile(KM_AS_SHORTS, left, rows, count, panel, &exponents);
    EACH_ROW (r) {
        EACH_VECTOR (v)
            entries->at[r][v] = from_steps(count_steps(gaussian_exp2(exponents.at[r][v])));
    }
}
#else
INLINE void integer_gaussian(const km_left *left, const uint32_t *rows, size_t count, const real *panel, tile *entries)
{
    (void)left, (void)rows, (void)count, (void)panel, (void)entries;
    __builtin_unreachable(); /* km_quickest_storage chooses none for this build */
}
#endif

#endif
