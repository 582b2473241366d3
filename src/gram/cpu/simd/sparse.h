/* Tiles over sparse points: each non-zero of a left point meets one row of the panel. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_SPARSE_H
#define KM_GRAM_CPU_SIMD_SPARSE_H

#include "gram/cpu/simd/dense.h"

INLINE void add_shared(bool l1, const km_left *left, size_t row, const real *panel, vec sum[TILE_VECTORS])
{
    for (size_t k = left->starts[row]; k < left->splits[row]; k++) {
        const vec x = splat(((const real *)left->values)[k]);
        const real *feature = panel + (size_t)left->indices[k] * PANEL;
        EACH_VECTOR (v) {
            const vec z = load(feature + v * LANES);
            sum[v] += l1 ? vec_abs(x - z) - (vec_abs(x) + vec_abs(z)) : x * z;
        }
    }
}

static void sparse(const km_left *left, const uint32_t *rows, size_t count, const void *panel, void *out, size_t stride)
{
    for (size_t r = 0; r < count; r++) {
        vec sum[TILE_VECTORS] = {{0}};
        if (left->metric == KM_METRIC_L1)
            add_shared(true, left, rows[r], panel, sum);
        else
            add_shared(false, left, rows[r], panel, sum);
        EACH_VECTOR (v)
            store((real *)out + r * stride + v * LANES, sum[v]);
    }
}

static void scatter(const km_left *left, const km_shared_feature *features, size_t count, const uint16_t *places,
                    const void *z, void *out)
{
    const real *b = z;
    for (const km_shared_feature *shared = features; shared < features + count; shared++) {
        const real a = ((const real *)left->values)[shared->value];
        const size_t last = shared->last;
        real *sums = (real *)out + shared->row_start;
        if (left->metric == KM_METRIC_L1) {
            for (size_t k = shared->first; k < last; k++)
                sums[places[k]] += real_abs(a - b[k]) - (real_abs(a) + real_abs(b[k]));
        } else {
            for (size_t k = shared->first; k < last; k++)
                sums[places[k]] += a * b[k];
        }
    }
}

static bool finish(const km_left *left, const uint32_t *rows, size_t count, const void *panel, void *out, size_t stride)
{
    const real factor = left->metric == KM_METRIC_SQUARED ? -2 : 1;
    mask doubt = {0};
    if (left->metric == KM_METRIC_DOT)
        return false;
    for (size_t r = 0; r < count; r++) {
        EACH_VECTOR (v) {
            real *to = (real *)out + r * stride + v * LANES;
            const vec norms = both_norms(left, rows[r], panel, v), value = norms + factor * load(to);
            if (left->metric == KM_METRIC_GAUSSIAN) {
                store(to, gaussian_exp2(value));
            } else {
                store(to, value);
                doubt |= cancelled(value, norms);
            }
        }
    }
    return any(doubt);
}

INLINE void sparse_gaussian_sum(const km_left *left, const uint32_t *rows, const double *weights, size_t count,
                                const real *panel, vec total[TILE_VECTORS])
{
    for (size_t r = 0; r < count; r++) {
        vec sum[TILE_VECTORS];
        EACH_VECTOR (v)
            sum[v] = both_norms(left, rows[r], panel, v);
        add_shared(false, left, rows[r], panel, sum);
        EACH_VECTOR (v)
            total[v] += (real)weights[r] * gaussian_exp2(sum[v]);
    }
}

#endif
