/* Register tiles over dense points. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_DENSE_H
#define KM_GRAM_CPU_SIMD_DENSE_H

#include "gram/cpu/simd/integers.h"

/* Up to this many features, plain differences cost no more than the product and its check. */
enum { FEW_FEATURES = 10 };

typedef enum { PRODUCTS, SQUARED_DIFFERENCES, ABSOLUTE_DIFFERENCES, MATCHES } term_kind;

INLINE void add_terms(term_kind kind, const km_left *left, const uint32_t *rows, size_t count, const real *panel,
                      tile *sum)
{
    const real *x[TILE_ROWS];
    EACH_ROW (r)
        x[r] = (const real *)left->values + tile_row(rows, count, r) * left->feature_count;
    const real *ahead = next_panel_part(left, count, panel);
    for (size_t k = 0; k < left->feature_count; k++, panel += PANEL) {
        const vec weight = splat(kind == MATCHES ? (real)left->match_weights[k] : 0);
        __builtin_prefetch(ahead + k * LANES, 0, 2);
        EACH_ROW (r) {
            EACH_VECTOR (v) {
                const vec z = load(panel + v * LANES), difference = x[r][k] - z;
                sum->at[r][v] += kind == PRODUCTS              ? x[r][k] * z
                                 : kind == SQUARED_DIFFERENCES ? difference * difference
                                 : kind == MATCHES             ? pick((mask)(z == x[r][k]), weight, splat(0))
                                                               : vec_abs(difference);
            }
        }
    }
}

INLINE void start_from(const real *row, tile *sum)
{
    EACH_ROW (r) {
        EACH_VECTOR (v)
            sum->at[r][v] = row ? load(row + v * LANES) : splat(0);
    }
}

INLINE void difference_tile(term_kind kind, const km_left *left, const uint32_t *rows, size_t count, const real *panel,
                            tile *sum)
{
    start_from(panel_norms(left, panel) + PANEL, sum);
    add_terms(kind, left, rows, count, panel, sum);
}

INLINE void exponent_tile(const km_left *left, const uint32_t *rows, size_t count, const real *panel, tile *sum)
{
    if (left->by_differences) {
        difference_tile(SQUARED_DIFFERENCES, left, rows, count, panel, sum);
        EACH_ROW (r) {
            EACH_VECTOR (v)
                sum->at[r][v] *= (real)-0.5;
        }
        return;
    }
    EACH_ROW (r) {
        EACH_VECTOR (v)
            sum->at[r][v] = both_norms(left, tile_row(rows, count, r), panel, v);
    }
    add_terms(PRODUCTS, left, rows, count, panel, sum);
}

INLINE void store_tile(const tile *sum, bool exponentiate, size_t count, real *out, size_t stride)
{
    EACH_ROW (r) {
        if (r < count) {
            EACH_VECTOR (v)
                store(out + r * stride + v * LANES, exponentiate ? gaussian_exp2(sum->at[r][v]) : sum->at[r][v]);
        }
    }
}

INLINE mask cancelled(vec distance, vec norms)
{
    return ~(mask)(distance > (real)KM_CANCELLATION * norms);
}

/* |x|^2 + |z|^2 - 2<x,z>, with plain differences for just the entries where that cancels. An entry thus depends on
 * its two points alone, and K(x,z) = K(z,x) to the bit. */
INLINE void squared_by_products(const km_left *left, const uint32_t *rows, size_t count, const real *panel, real *out,
                                size_t stride)
{
    tile sum;
    mask doubt = {0};
    start_from(NULL, &sum);
    add_terms(PRODUCTS, left, rows, count, panel, &sum);
    EACH_ROW (r) {
        EACH_VECTOR (v) {
            const vec norms = both_norms(left, tile_row(rows, count, r), panel, v);
            sum.at[r][v] = norms - 2 * sum.at[r][v];
            doubt |= cancelled(sum.at[r][v], norms);
        }
    }
    store_tile(&sum, false, count, out, stride);
    if (!any(doubt))
        return;
    difference_tile(SQUARED_DIFFERENCES, left, rows, count, panel, &sum);
    EACH_ROW (r) {
        if (r < count) {
            EACH_VECTOR (v) {
                real *to = out + r * stride + v * LANES;
                store(to, pick(cancelled(load(to), both_norms(left, rows[r], panel, v)), sum.at[r][v], load(to)));
            }
        }
    }
}

static void dense(const km_left *left, const uint32_t *rows, size_t count, const void *panel, void *out, size_t stride)
{
    for (size_t first = 0; first < count; first += TILE_ROWS) {
        const size_t rest = count - first;
        real *to = (real *)out + first * stride;
        tile sum;
        if (left->metric == KM_METRIC_DOT) {
            start_from(NULL, &sum);
            add_terms(PRODUCTS, left, rows + first, rest, panel, &sum);
            store_tile(&sum, false, rest, to, stride);
        } else if (left->metric == KM_METRIC_MATCHES) {
            start_from(NULL, &sum);
            add_terms(MATCHES, left, rows + first, rest, panel, &sum);
            store_tile(&sum, false, rest, to, stride);
        } else if (left->storage != KM_AS_REALS) {
            tile entries;
            integer_gaussian(left, rows + first, rest, panel, &entries);
            store_tile(&entries, false, rest, to, stride);
        } else if (left->metric == KM_METRIC_GAUSSIAN) {
            exponent_tile(left, rows + first, rest, panel, &sum);
            store_tile(&sum, true, rest, to, stride);
        } else if (left->metric == KM_METRIC_L1) {
            difference_tile(ABSOLUTE_DIFFERENCES, left, rows + first, rest, panel, &sum);
            store_tile(&sum, false, rest, to, stride);
        } else if (left->feature_count <= FEW_FEATURES) {
            difference_tile(SQUARED_DIFFERENCES, left, rows + first, rest, panel, &sum);
            store_tile(&sum, false, rest, to, stride);
        } else {
            squared_by_products(left, rows + first, rest, panel, to, stride);
        }
    }
}

/* From dot product to exponential to weighted sum without leaving the registers. */
INLINE void dense_gaussian_sum(const km_left *left, const uint32_t *rows, const double *weights, size_t count,
                               const real *panel, vec total[TILE_VECTORS])
{
    for (size_t first = 0; first < count; first += TILE_ROWS) {
        tile sum;
        exponent_tile(left, rows + first, count - first, panel, &sum);
        EACH_ROW (r) {
            const real weight = first + r < count ? (real)weights[first + r] : 0;
            EACH_VECTOR (v)
                total[v] += weight * gaussian_exp2(sum.at[r][v]);
        }
    }
}

#endif
