/* The vector type of one build of the loops, and the few operations that C's operators lack.
 * The build sets KM_BITS to 32 or 64, KM_VECTORS to 3 or 1, and KM_PATH_AVX512, KM_PATH_AVX2 or neither. */
#ifndef KM_GRAM_CPU_SIMD_VECTOR_H
#define KM_GRAM_CPU_SIMD_VECTOR_H

#include "gram/cpu/simd/simd.h"

#include <float.h>
#include <math.h>
#include <sleef.h>

#define INLINE static inline __attribute__((always_inline))
#ifndef __has_feature
#define __has_feature(name) 0 // NOLINT(bugprone-reserved-identifier)
#endif
/* Unrolled and instrumented, the tiles take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 8")
#endif
#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)

#if KM_BITS == 32
typedef float real;
typedef int32_t integer;
#define BY_PRECISION(single, double_) single
#else
typedef double real;
typedef int64_t integer;
#define BY_PRECISION(single, double_) double_
#endif

/* A tile of TILE_ROWS x TILE_VECTORS sums, one row of a panel and one broadcast value fill the registers. */
#if defined(KM_PATH_AVX512)
#define PATH avx512
#define INTRINSIC(name) JOIN(_mm512_, name, BY_PRECISION(_ps, _pd))
#define SLEEF(name) JOIN(Sleef_, name, BY_PRECISION(f16_u10avx512f, d8_u10avx512f))
enum { VECTOR_BYTES = 64, TILE_ROWS = 8 };
#elif defined(KM_PATH_AVX2)
#define PATH avx2
#define INTRINSIC(name) JOIN(_mm256_, name, BY_PRECISION(_ps, _pd))
#define SLEEF(name) JOIN(Sleef_, name, BY_PRECISION(f8_u10avx2, d4_u10avx2))
enum { VECTOR_BYTES = 32, TILE_ROWS = 4 };
#else
#define PATH generic
#define SLEEF(name) JOIN(Sleef_, name, BY_PRECISION(f4_u10, d2_u10))
enum { VECTOR_BYTES = 16, TILE_ROWS = 4 };
#endif

enum { LANES = VECTOR_BYTES / sizeof(real), TILE_VECTORS = KM_VECTORS, PANEL = LANES * TILE_VECTORS };

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef integer mask __attribute__((vector_size(VECTOR_BYTES)));
typedef real loose_vec __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
typedef double doubles __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(double)), may_alias));

INLINE vec load(const real *from)
{
    return *(const loose_vec *)from;
}

/* Reads only the first `count` lanes, from 1 to all. The others are 0. */
INLINE vec load_first(const real *from, size_t count)
{
#if defined(KM_PATH_AVX512)
    return INTRINSIC(maskz_loadu)((BY_PRECISION(__mmask16, __mmask8))((1U << count) - 1), from);
#elif defined(KM_PATH_AVX2)
    mask wanted = {0};
    for (size_t lane = 0; lane < LANES; lane++)
        wanted[lane] = -(integer)(lane < count);
    return INTRINSIC(maskload)(from, (__m256i)wanted);
#else
    vec value = {0};
    for (size_t lane = 0; lane < LANES; lane++)
        value[lane] = lane < count ? from[lane] : 0;
    return value;
#endif
}

INLINE void store(real *to, vec value)
{
    *(loose_vec *)to = value;
}

INLINE void add_wide(double *sums, double weight, vec value)
{
#if KM_BITS == 64
    *(doubles *)sums += weight * value;
#else
    /* In halves: arithmetic on a vector wider than a register goes through memory. */
    const union {
        double whole __attribute__((vector_size(2 * VECTOR_BYTES)));
        doubles halves[2];
    } wide = {__builtin_convertvector(value, __typeof__(wide.whole))};
    ((doubles *)sums)[0] += weight * wide.halves[0];
    ((doubles *)sums)[1] += weight * wide.halves[1];
#endif
}

INLINE vec splat(real value)
{
    return value - (vec){0};
}

INLINE vec pick(mask where, vec yes, vec no)
{
    return (vec)(((mask)yes & where) | ((mask)no & ~where));
}

INLINE real real_abs(real a)
{
    return BY_PRECISION(fabsf, fabs)(a);
}

INLINE vec vec_abs(vec a)
{
    return (vec)((mask)a & ~(mask)splat((real)-0.0));
}

INLINE bool any(mask where)
{
    integer bits = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        bits |= where[lane];
    return bits != 0;
}

/* b where either is NaN. */
INLINE vec vec_max(vec a, vec b)
{
#ifdef INTRINSIC
    return INTRINSIC(max)(a, b);
#else
    return pick((mask)(a > b), a, b);
#endif
}

INLINE vec vec_sqrt(vec a)
{
#ifdef INTRINSIC
    return INTRINSIC(sqrt)(a);
#else
    for (size_t lane = 0; lane < LANES; lane++)
        a[lane] = BY_PRECISION(sqrtf, sqrt)(a[lane]);
    return a;
#endif
}

/* a / b to three digits, which is enough to rank by. */
INLINE vec rough_quotient(vec a, vec b)
{
#if defined(KM_PATH_AVX512)
    return a * INTRINSIC(rcp14)(b);
#elif defined(KM_PATH_AVX2) && KM_BITS == 32
    return a * _mm256_rcp_ps(b);
#else
    return a / b;
#endif
}

INLINE real largest_lane(vec a)
{
#ifdef KM_PATH_AVX512
    return INTRINSIC(reduce_max)(a);
#else
    for (size_t half = LANES / 2; half; half /= 2) {
        for (size_t lane = 0; lane < half; lane++)
            a[lane] = a[lane] > a[lane + half] ? a[lane] : a[lane + half];
    }
    return a[0];
#endif
}

INLINE real lane_sum(vec a)
{
#ifdef KM_PATH_AVX512
    return INTRINSIC(reduce_add)(a);
#else
    for (size_t half = LANES / 2; half; half /= 2) {
        for (size_t lane = 0; lane < half; lane++)
            a[lane] += a[lane + half];
    }
    return a[0];
#endif
}

/* 2^t for t up to about 0, to a relative 2e-7. It stays above 2^-64, so that no product with it is subnormal. */
INLINE vec gaussian_exp2(vec t)
{
    t = vec_max(t, splat(-64));
#if KM_BITS == 64
    return SLEEF(exp2)(t);
#else
#ifdef KM_PATH_AVX512
    const vec r = _mm512_reduce_ps(t, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
    const vec shifted = t + 0x1.8p23F, r = t - (shifted - 0x1.8p23F); /* the low bits of `shifted` hold round(t) */
#endif
    /* The minimax polynomial for 2^r on [-1/2, 1/2], among those with p(0) = 1. */
    const vec p =
        1 + r * (0.693147004F + r * (0.240222424F + r * (0.0555073358F + r * (0.00967151299F + r * 0.00132647296F))));
#ifdef KM_PATH_AVX512
    return _mm512_scalef_ps(p, t - r);
#else
    typedef uint32_t bits __attribute__((vector_size(VECTOR_BYTES)));
    return (vec)((bits)p + ((bits)shifted << 23));
#endif
#endif
}

#endif
