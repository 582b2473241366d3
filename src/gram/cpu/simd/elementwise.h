/* What is done to a finished tile: functions of its entries, sums and copies. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_ELEMENTWISE_H
#define KM_GRAM_CPU_SIMD_ELEMENTWISE_H

#include "gram/cpu/simd/dense.h"

#include <string.h>

/* A NaN in either operand must reach the result, where it is reported. */
INLINE vec keep_nan(vec result, vec a, vec b)
{
    return pick((mask)(vec_abs(a) + vec_abs(b) >= 0), result, a + b);
}

/* The cosine of a point with itself must not pass 1 by rounding. */
INLINE vec snap_to_unit(vec a)
{
    const vec size = vec_abs(a), unit = (vec)(((mask)a ^ (mask)size) | (mask)splat(1));
    return pick((mask)(vec_abs(size - 1) <= 4 * BY_PRECISION(FLT_EPSILON, DBL_EPSILON)), unit, a);
}

#if KM_BITS == 64
typedef uint64_t unsigned_vec __attribute__((vector_size(VECTOR_BYTES)));

/* e^a = 2^n e^r with |r| <= ln(2)/2, to an ulp, for a up to 710. Every Gaussian entry in double precision passes
 * through here, and a call to SLEEF for each vector takes twice as long. */
INLINE vec plain_exponential(vec a)
{
    const double whole = 0x1.8p52, ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
    const vec n = (a * M_LOG2E + whole) - whole, r = (a - n * ln2_high) - n * ln2_low, s = r * r;
    const vec even =
        1. / 2 + s * (1. / 24 + s * (1. / 720 + s * (1. / 40320 + s * (1. / 3628800 + s * (1. / 479001600)))));
    const vec odd =
        1. / 6 + s * (1. / 120 + s * (1. / 5040 + s * (1. / 362880 + s * (1. / 39916800 + s * (1. / 6227020800)))));
    const vec power = 1 + (r + s * (even + r * odd));
#ifdef KM_PATH_AVX512
    return _mm512_scalef_pd(power, n);
#else
    /* 2^n may be past the range, but its two halves are not. The low bits of k + whole hold k. */
    const vec half = n * 0.5 + whole, rest = n - (half - whole) + whole;
    return power * (vec)(((unsigned_vec)half + 1023) << 52) * (vec)(((unsigned_vec)rest + 1023) << 52);
#endif
}
#else
INLINE vec plain_exponential(vec a)
{
    return SLEEF(exp)(a);
}
#endif

/* Arithmetic that underflows is very slow, so where the result is surely 0 none is done. */
INLINE vec exponential(vec a)
{
    const mask vanishes = (mask)(a < BY_PRECISION(-104, -746));
    return (vec)((mask)plain_exponential((vec)((mask)a & ~vanishes)) & ~vanishes);
}

static void decay(double gamma, void *values, size_t count)
{
    for (real *at = values; at < (real *)values + count; at += LANES)
        store(at, exponential((real)-gamma * load(at)));
}

INLINE vec operate(km_op op, real scale, real offset, vec a, vec b)
{
    switch (op) {
    case KM_OP_AFFINE: return scale * a + offset;
    case KM_OP_EXP: return exponential(-vec_max(splat(-710), -a));
    case KM_OP_LOG: return (vec)SLEEF(log)(a);
    case KM_OP_SQRT: return vec_sqrt(a);
    case KM_OP_ABS: return vec_abs(a);
    case KM_OP_TANH: return (vec)SLEEF(tanh)(a);
    case KM_OP_SIN: return (vec)SLEEF(sin)(a);
    case KM_OP_COS: return (vec)SLEEF(cos)(a);
    case KM_OP_ACOS: return (vec)SLEEF(acos)(snap_to_unit(a));
    case KM_OP_ASIN: return (vec)SLEEF(asin)(snap_to_unit(a));
    case KM_OP_ATAN: return (vec)SLEEF(atan)(a);
    case KM_OP_SINH: return (vec)SLEEF(sinh)(a);
    case KM_OP_COSH: return (vec)SLEEF(cosh)(a);
    case KM_OP_ADD: return a + b;
    case KM_OP_SUBTRACT: return a - b;
    case KM_OP_MULTIPLY: return a * b;
    case KM_OP_DIVIDE: return a / b;
    case KM_OP_POWER: return (vec)SLEEF(pow)(a, b);
    case KM_OP_MIN: return keep_nan(-vec_max(-a, -b), a, b);
    case KM_OP_MAX: return keep_nan(vec_max(a, b), a, b);
    case KM_OP_EQUAL: return keep_nan(pick((mask)(a == b), splat(1), splat(0)), a, b);
    case KM_OP_COSINE: return pick((mask)(vec_abs(a) + vec_abs(b) == 0), splat(0), snap_to_unit(a / b) + 0 * b);
    case KM_OP_LOG_MATERN: break;
    }
    return a;
}

INLINE void map_by(km_op op, double scale, double offset, const void *a, const void *b, void *out, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store((real *)out + i,
              operate(op, (real)scale, (real)offset, load((const real *)a + i), load((const real *)b + i)));
}

/* The cheapest operations cost less than the switch, so they get loops of their own. */
static void map(km_op op, double scale, double offset, const void *a, const void *b, void *out, size_t count)
{
    if (op == KM_OP_AFFINE)
        map_by(KM_OP_AFFINE, scale, offset, a, b, out, count);
    else if (op == KM_OP_MULTIPLY)
        map_by(KM_OP_MULTIPLY, scale, offset, a, b, out, count);
    else if (op == KM_OP_ADD)
        map_by(KM_OP_ADD, scale, offset, a, b, out, count);
    else
        map_by(op, scale, offset, a, b, out, count);
}

static bool all_finite(const void *values, size_t count)
{
    mask bad = {0};
    for (size_t i = 0; i < count; i += LANES)
        bad |= (mask)(load((const real *)values + i) * 0);
    return !any(bad & ~(mask)splat((real)-0.0));
}

static double gap_sum(const void *x, size_t count, const void *z, size_t width, const void *weights, uint32_t power)
{
    vec totals[TILE_VECTORS] = {{0}};
    for (size_t j = 0; j < width; j += PANEL)
        for (size_t r = 0; r < count; r++) {
            EACH_VECTOR (v) {
                const vec gap = splat(((const real *)x)[r]) - load((const real *)z + j + v * LANES);
                totals[v] +=
                    load((const real *)weights + r * width + j + v * LANES) * (power == 2 ? gap * gap : vec_abs(gap));
            }
        }
    double total = 0;
    EACH_VECTOR (v)
        total += (double)lane_sum(totals[v]);
    return total;
}

static void secant_sums(const km_secants *job)
{
    const size_t steps = job->steps, whole = steps - steps % PANEL;
    for (size_t c = 0; c < job->features; c++) {
        const real *x = (const real *)job->x + c, *w = job->weights, *middles = (const real *)job->middles + c * steps,
                   *inverse_radii = (const real *)job->inverse_radii + c * steps;
        real *sums = (real *)job->sums + c * steps;
        for (size_t s = 0; s < whole; s += PANEL) {
            vec totals[TILE_VECTORS] = {{0}};
            for (size_t r = 0; r < job->count; r++) {
                EACH_VECTOR (v) {
                    const size_t at = s + v * LANES;
                    const vec secant = (load(middles + at) - x[r * job->features]) * load(inverse_radii + at);
                    totals[v] -= load(w + r * steps + at) * vec_max(-vec_max(secant, splat(-1)), splat(-1));
                }
            }
            EACH_VECTOR (v)
                store(sums + s + v * LANES, load(sums + s + v * LANES) + totals[v]);
        }
        for (size_t s = whole; s < steps; s++)
            for (size_t r = 0; r < job->count; r++) {
                const real secant = (middles[s] - x[r * job->features]) * inverse_radii[s];
                sums[s] += w[r * steps + s] * (secant < -1 ? -1 : secant > 1 ? 1 : secant);
            }
    }
}

static void signed_sums(const void *x, const void *weights, size_t i, void *sums)
{
    const vec pivot = splat(((const real *)x)[i]);
    vec total = {0};
    for (size_t j = 0; j < i; j += LANES) {
        const vec other = load((const real *)x + j);
        const mask weight = (mask)load((const real *)weights + j);
        const vec term = (vec)(weight & (mask)(pivot > other)) - (vec)(weight & (mask)(pivot < other));
        store((real *)sums + j, load((real *)sums + j) - term);
        total += term;
    }
    ((real *)sums)[i] += lane_sum(total);
}

INLINE vec load_entries(bool in_shorts, const void *row, size_t j)
{
#ifdef HAS_INTEGER_TILE
    if (in_shorts)
        return load_shorts((const uint16_t *)row + j);
#endif
    (void)in_shorts;
    return load((const real *)row + j);
}

INLINE void add_rows(bool in_shorts, const void *const *rows, const double *weights, size_t count, size_t first,
                     size_t width, double *sums)
{
    enum { RUN = 16 }; /* terms added before widening; also few enough streams for the prefetcher */
    for (size_t start = 0; start < count; start += RUN) {
        const size_t run = count - start < RUN ? count - start : RUN;
        real weight[RUN];
        for (size_t r = 0; r < run; r++)
            weight[r] = (real)weights[start + r];
        for (size_t j = 0; j < width; j += PANEL) {
            vec total[TILE_VECTORS] = {{0}};
            for (size_t r = 0; r < run; r++) {
                if (in_shorts && start + RUN + r < count) { /* so short a piece of a row is over before it streams */
                    __builtin_prefetch((const uint16_t *)rows[start + RUN + r] + first + j);
                    __builtin_prefetch((const uint16_t *)rows[start + RUN + r] + first + j + PANEL * 2 / 3);
                }
                EACH_VECTOR (v)
                    total[v] += weight[r] * load_entries(in_shorts, rows[start + r], first + j + v * LANES);
            }
            EACH_VECTOR (v)
                add_wide(sums + j + v * LANES, 1, total[v]);
        }
    }
}

static void weighted_sum(const void *const *rows, const double *weights, size_t count, size_t first, size_t width,
                         double *sums)
{
    add_rows(false, rows, weights, count, first, width, sums);
}

#ifdef HAS_INTEGER_TILE
static void short_weighted_sum(const void *const *rows, const double *weights, size_t count, size_t first, size_t width,
                               double *sums)
{
    add_rows(true, rows, weights, count, first, width, sums);
}
#endif

/* Rows that weigh the same outputs, as all do in a ridge, share the loads and stores of the sums. */
enum { ROWS_TOGETHER = 4 };

INLINE bool share_outputs(const km_weights *weights, size_t first)
{
    enum { FEWEST_OUTPUTS = 4 };
    const size_t *starts = weights->starts + first, terms = starts[1] - starts[0];
    for (size_t r = 1; r < ROWS_TOGETHER; r++)
        if (terms < FEWEST_OUTPUTS || starts[r + 1] - starts[r] != terms)
            return false;
    const uint32_t *outputs = weights->outputs + starts[0];
    return !memcmp(outputs, outputs + terms, (ROWS_TOGETHER - 1) * terms * sizeof *outputs);
}

INLINE void add_weighted_rows(size_t rows, const real *values, size_t width, const km_weights *weights, size_t first,
                              double *sums)
{
    const size_t start = weights->starts[first], terms = weights->starts[first + 1] - start;
    const uint32_t *outputs = weights->outputs + start;
    const double *factors = weights->values + start;
    for (size_t j = 0; j < width; j += PANEL) {
        vec entry[ROWS_TOGETHER][TILE_VECTORS];
        UNROLL for (size_t r = 0; r < rows; r++)
        {
            EACH_VECTOR (v)
                entry[r][v] = load(values + r * width + j + v * LANES);
        }
        for (size_t k = 0; k < terms; k++) {
            double *to = sums + outputs[k] * width + j, weight[ROWS_TOGETHER];
            UNROLL for (size_t r = 0; r < rows; r++) weight[r] = factors[r * terms + k];
            EACH_VECTOR (v) {
                UNROLL for (size_t r = 0; r < rows; r++) add_wide(to + v * LANES, weight[r], entry[r][v]);
            }
        }
    }
}

static void sparse_product(const void *values, size_t count, size_t width, size_t filled, const km_weights *weights,
                           size_t first, double *sums)
{
    if (filled == 1) /* one row to predict needs no vectors */
        for (size_t r = 0; r < count; r++) {
            const double entry = ((const real *)values)[r * width];
            for (size_t k = weights->starts[first + r], end = weights->starts[first + r + 1]; k < end; k++)
                sums[weights->outputs[k] * width] += weights->values[k] * entry;
        }
    else if (filled > 1)
        for (size_t r = 0; r < count;) {
            const real *row = (const real *)values + r * width;
            if (r + ROWS_TOGETHER <= count && share_outputs(weights, first + r)) {
                add_weighted_rows(ROWS_TOGETHER, row, width, weights, first + r, sums);
                r += ROWS_TOGETHER;
            } else {
                add_weighted_rows(1, row, width, weights, first + r, sums);
                r++;
            }
        }
}

static void copy_rows(const void *values, size_t stride, size_t count, void *const *out, size_t first, size_t width)
{
    for (size_t r = 0; r < count; r++) {
        const real *from = (const real *)values + r * stride;
        real *to = (real *)out[r] + first;
        if (width == PANEL) {
            EACH_VECTOR (v)
                store(to + v * LANES, load(from + v * LANES));
        } else {
            memcpy(to, from, width * sizeof *to);
        }
    }
}

#endif
