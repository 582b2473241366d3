/* Products of a matrix of reals with a vector of doubles. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_WIDE_H
#define KM_GRAM_CPU_SIMD_WIDE_H

#include "gram/cpu/simd/vector.h"

#include <string.h>

enum { WIDE_LANES = VECTOR_BYTES / sizeof(double) };

INLINE doubles load_wide(const real *from)
{
#if KM_BITS == 32 && defined(KM_PATH_AVX512)
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#else
    typedef real narrow __attribute__((vector_size(WIDE_LANES * sizeof(real)), aligned(sizeof(real)), may_alias));
    return __builtin_convertvector(*(const narrow *)from, doubles);
#endif
}

/* Memory serves several streams faster than one. A short last group repeats its last row. */
enum { STREAMS = 8 };

/* Short rows end before the hardware has learned to fetch them. `next` is NULL, or the rows that follow. */
INLINE void fetch_streams(const real *const *next, size_t k)
{
    if (next) {
        UNROLL for (size_t s = 0; s < STREAMS; s++) __builtin_prefetch(next[s] + k, 0, 2);
    }
}

INLINE void dot_streams(const real *const row[STREAMS], const real *const *next, size_t count, size_t length,
                        const double *in, double *out)
{
    doubles sums[STREAMS] = {{0}};
    size_t k = 0;
    for (; k + WIDE_LANES <= length; k += WIDE_LANES) {
        fetch_streams(next, k);
        UNROLL for (size_t s = 0; s < STREAMS; s++) sums[s] += load_wide(row[s] + k) * *(const doubles *)(in + k);
    }
    for (size_t s = 0; s < count; s++) {
        double sum = 0;
        for (size_t lane = 0; lane < WIDE_LANES; lane++)
            sum += sums[s][lane] + (k + lane < length ? row[s][k + lane] * in[k + lane] : 0);
        out[s] = sum;
    }
}

INLINE void add_streams(const real *const row[STREAMS], const real *const *next, const double weights[STREAMS],
                        bool squared, size_t length, double *out)
{
    size_t k = 0;
    for (; k + WIDE_LANES <= length; k += WIDE_LANES) {
        doubles sum = *(doubles *)(out + k);
        fetch_streams(next, k);
        UNROLL for (size_t s = 0; s < STREAMS; s++)
        {
            doubles x = load_wide(row[s] + k);
            if (squared)
                x *= x;
            sum += weights[s] * x;
        }
        *(doubles *)(out + k) = sum;
    }
    for (; k < length; k++)
        for (size_t s = 0; s < STREAMS; s++)
            out[k] += weights[s] * row[s][k] * (squared ? row[s][k] : 1);
}

static void wide_dots(const void *rows, size_t count, size_t length, const double *in, double *out)
{
    for (size_t first = 0; first < count; first += STREAMS) {
        const real *row[STREAMS];
        for (size_t s = 0; s < STREAMS; s++)
            row[s] = (const real *)rows + (first + s < count ? first + s : count - 1) * length;
        dot_streams(row, NULL, km_min(STREAMS, count - first), length, in, out + first);
    }
}

static void wide_subtract(const void *rows, size_t count, size_t stride, size_t length, const double *in, double *out)
{
    for (size_t first = 0; first < count; first += STREAMS) {
        const real *row[STREAMS];
        double weights[STREAMS];
        for (size_t s = 0; s < STREAMS; s++) {
            row[s] = (const real *)rows + (first + s < count ? first + s : count - 1) * stride;
            weights[s] = first + s < count ? -in[first + s] : 0;
        }
        add_streams(row, NULL, weights, false, length, out);
    }
}

#if KM_BITS == 64
static void mirrored_strip(const double *strip, size_t stride, size_t length, const double *in, double *sums)
{
    enum { ROWS = KM_STRIP_ROWS };
    doubles dots[ROWS] = {{0}};
    double weights[ROWS];
    memcpy(weights, in, sizeof weights);
    size_t k = ROWS;
    for (; k + WIDE_LANES <= length; k += WIDE_LANES) {
        const doubles x = *(const doubles *)(in + k);
        doubles sum = *(doubles *)(sums + k);
        UNROLL for (size_t r = 0; r < ROWS; r++)
        {
            const doubles entries = load_wide(strip + r * stride + k);
            dots[r] += entries * x;
            sum += entries * weights[r];
        }
        *(doubles *)(sums + k) = sum;
    }
    for (size_t r = 0; r < ROWS; r++) {
        double dot = 0;
        for (size_t lane = 0; lane < WIDE_LANES; lane++)
            dot += dots[r][lane];
        for (size_t j = k; j < length; j++) {
            dot += strip[r * stride + j] * in[j];
            sums[j] += strip[r * stride + j] * weights[r];
        }
        sums[r] += dot;
    }
}
#endif

#endif
