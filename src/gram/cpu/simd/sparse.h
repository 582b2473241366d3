/* Tiles over sparse points: each non-zero of a left point meets one row of the panel. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_SPARSE_H
#define KM_GRAM_CPU_SIMD_SPARSE_H

#include "gram/cpu/simd/dense.h"

INLINE void add_nonzero(bool l1, const km_left *left, size_t k, const real *panel, vec sum[TILE_VECTORS])
{
    const vec x = splat(((const real *)left->values)[k]);
    const real *feature = panel + (size_t)left->indices[k] * PANEL;
    EACH_VECTOR (v) {
        const vec z = load(feature + v * LANES);
        sum[v] += l1 ? vec_abs(x - z) - (vec_abs(x) + vec_abs(z)) : x * z;
    }
}

/* A row's sums wait for one another, so several rows take turns for as long as all have non-zeros left. */
enum { ROWS_IN_TURN = TILE_ROWS / 2 };
#define EACH_IN_TURN(r) UNROLL for (size_t r = 0; (r) < ROWS_IN_TURN; (r)++)

INLINE void add_shared(bool l1, const km_left *left, const uint32_t *rows, size_t count, const real *panel, tile *sum)
{
    size_t starts[ROWS_IN_TURN], lengths[ROWS_IN_TURN], shortest = SIZE_MAX;
    EACH_IN_TURN (r) {
        starts[r] = left->starts[tile_row(rows, count, r)];
        lengths[r] = left->splits[tile_row(rows, count, r)] - starts[r];
        shortest = lengths[r] < shortest ? lengths[r] : shortest;
    }
    for (size_t k = 0; k < shortest; k++) {
        EACH_IN_TURN (r)
            add_nonzero(l1, left, starts[r] + k, panel, sum->at[r]);
    }
    EACH_IN_TURN (r) {
        for (size_t k = shortest; k < lengths[r]; k++)
            add_nonzero(l1, left, starts[r] + k, panel, sum->at[r]);
    }
}

static void sparse(const km_left *left, const uint32_t *rows, size_t count, const void *panel, void *out, size_t stride)
{
    for (size_t first = 0; first < count; first += ROWS_IN_TURN) {
        const size_t rest = count - first;
        tile sum;
        start_from(NULL, &sum);
        if (left->metric == KM_METRIC_L1)
            add_shared(true, left, rows + first, rest, panel, &sum);
        else
            add_shared(false, left, rows + first, rest, panel, &sum);
        store_tile(&sum, false, rest < ROWS_IN_TURN ? rest : ROWS_IN_TURN, (real *)out + first * stride, stride);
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

/* Sparse rows read a panel in no order that the CPU could foresee. So rows [first, first + ROWS_IN_TURN) of `count`
 * fetch their share of the next one. */
INLINE void fetch_ahead(const km_left *left, size_t first, size_t count, const real *panel)
{
    enum { LINE = 64 / sizeof(real) };
    const size_t size = (left->feature_count + KM_PANEL_EXTRA_ROWS) * PANEL, share = size / LINE / count + 1;
    for (size_t at = first * share * LINE; at < (first + ROWS_IN_TURN) * share * LINE && at < size; at += LINE)
        __builtin_prefetch(panel + size + at, 0, 2);
}

INLINE void sparse_gaussian_sum(const km_left *left, const uint32_t *rows, const double *weights, size_t count,
                                const real *panel, vec total[TILE_VECTORS])
{
    for (size_t first = 0; first < count; first += ROWS_IN_TURN) {
        tile sum;
        EACH_IN_TURN (r) {
            EACH_VECTOR (v)
                sum.at[r][v] = both_norms(left, tile_row(rows + first, count - first, r), panel, v);
        }
        fetch_ahead(left, first, count, panel);
        add_shared(false, left, rows + first, count - first, panel, &sum);
        EACH_IN_TURN (r) {
            const real weight = first + r < count ? (real)weights[first + r] : 0;
            EACH_VECTOR (v)
                total[v] += weight * gaussian_exp2(sum.at[r][v]);
        }
    }
}

#endif
