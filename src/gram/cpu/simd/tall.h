/* Products with a block of the rows of a tall matrix F, which are read where they lie. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_TALL_H
#define KM_GRAM_CPU_SIMD_TALL_H

#include "gram/cpu/simd/dense.h"
#include "gram/cpu/simd/wide.h"

enum { FETCH_AHEAD = 128 / sizeof(real) }; /* features; a walk down the rows is too many streams for the hardware */

INLINE void add_tile(const tile *sum, size_t rows, size_t vectors, size_t columns, double *out, size_t stride)
{
    EACH_ROW (r) {
        UNROLL for (size_t v = 0; v < vectors; v++)
        {
            real last[LANES];
            if (r >= rows)
                continue;
            if ((v + 1) * LANES <= columns) {
                add_wide(out + r * stride + v * LANES, 1, sum->at[r][v]);
                continue;
            }
            store(last, sum->at[r][v]);
            for (size_t lane = 0; lane < columns % LANES; lane++)
                out[r * stride + v * LANES + lane] += (double)last[lane];
        }
    }
}

INLINE void times_panel(km_row_block block, const real *panel, size_t vectors, size_t columns, double *out,
                        size_t stride)
{
    for (size_t first = 0; first < block.count; first += TILE_ROWS) {
        const real *x[TILE_ROWS], *z = panel;
        tile sum = {{{{0}}}};
        EACH_ROW (r)
            x[r] = block.rows[km_min(first + r, block.count - 1)];
        for (size_t k = 0; k < block.features; k++, z += vectors * LANES) {
            EACH_ROW (r) {
                UNROLL for (size_t v = 0; v < vectors; v++) sum.at[r][v] += x[r][k] * load(z + v * LANES);
            }
        }
        add_tile(&sum, block.count - first, vectors, columns, out + first * stride, stride);
    }
}

/* TILE_ROWS features from `first`. Unless they are `whole`, the last is repeated. */
INLINE void gather_tile(km_row_block block, size_t first, bool whole, const real *panel, size_t vectors, size_t columns,
                        double *out, size_t stride)
{
    tile sum = {{{{0}}}};
    for (size_t i = 0; i < block.count; i++, panel += vectors * LANES) {
        const real *x = (const real *)block.rows[i] + first;
        __builtin_prefetch(x + FETCH_AHEAD, 0, 2);
        EACH_ROW (r) {
            const real value = x[whole ? r : km_min(r, block.features - first - 1)];
            UNROLL for (size_t v = 0; v < vectors; v++) sum.at[r][v] += value * load(panel + v * LANES);
        }
    }
    add_tile(&sum, block.features - first, vectors, columns, out + first * stride, stride);
}

INLINE void multiply_panel(km_row_block block, bool transposed, const real *panel, size_t vectors, size_t columns,
                           double *out, size_t stride)
{
    size_t first = 0;
    if (!transposed) {
        times_panel(block, panel, vectors, columns, out, stride);
        return;
    }
    for (; first + TILE_ROWS <= block.features; first += TILE_ROWS)
        gather_tile(block, first, true, panel, vectors, columns, out, stride);
    if (first < block.features)
        gather_tile(block, first, false, panel, vectors, columns, out, stride);
}

static void block_product(km_row_block block, bool transposed, const void *panel, size_t columns, double *out,
                          size_t stride)
{
    if (columns > (size_t)2 * LANES)
        multiply_panel(block, transposed, panel, 3, columns, out, stride);
    else if (columns > LANES)
        multiply_panel(block, transposed, panel, 2, columns, out, stride);
    else
        multiply_panel(block, transposed, panel, 1, columns, out, stride);
}

static void pack_doubles(const double *values, size_t count, size_t stride, size_t columns, void *panel)
{
    const size_t padded = km_round_up(columns, LANES);
    for (real *out = panel; count--; out += padded, values += stride) {
        store(out + padded - LANES, splat(0));
#pragma omp simd
        for (size_t j = 0; j < columns; j++)
            out[j] = (real)values[j];
    }
}

static void pack_block(km_row_block block, const double *weights, size_t first, void *panel)
{
    const size_t columns = block.features - first, padded = km_round_up(columns, LANES);
    real *out = panel;
    for (size_t i = 0; i < block.count; i++, out += padded) {
        const real *x = (const real *)block.rows[i] + first, weight = (real)weights[i];
        store(out + padded - LANES, splat(0));
#pragma omp simd
        for (size_t j = 0; j < columns; j++)
            out[j] = weight * x[j];
    }
}

/* One group of rows, and the next. */
INLINE void list_streams(km_row_block block, size_t first, const real *row[2 * STREAMS])
{
    for (size_t s = 0; s < (size_t)2 * STREAMS; s++)
        row[s] = block.rows[km_min(first + s, block.count - 1 + (s < STREAMS ? 0 : block.ahead))];
}

static void block_dots(km_row_block block, const double *in, double *out)
{
    for (size_t first = 0; first < block.count; first += STREAMS) {
        const real *row[2 * STREAMS];
        list_streams(block, first, row);
        dot_streams(row, row + STREAMS, km_min(STREAMS, block.count - first), block.features, in, out + first);
    }
}

static void block_sums(km_row_block block, bool squared, const double *in, double *out)
{
    for (size_t first = 0; first < block.count; first += STREAMS) {
        const real *row[2 * STREAMS];
        list_streams(block, first, row);
        double weights[STREAMS];
        for (size_t s = 0; s < STREAMS; s++)
            weights[s] = first + s < block.count ? in[first + s] : 0;
        if (squared)
            add_streams(row, row + STREAMS, weights, true, block.features, out);
        else
            add_streams(row, row + STREAMS, weights, false, block.features, out);
    }
}

enum { SPARSE_VECTORS = 4 }; /* of columns that one walk along a sparse row serves */

INLINE void add_scaled_row(const real *row, real value, size_t vectors, size_t last, vec *sums)
{
    UNROLL for (size_t v = 0; v + 1 < vectors; v++) sums[v] += value * load(row + v * LANES);
    sums[vectors - 1] += value * load_first(row + (vectors - 1) * LANES, last);
}

/* For so many vectors of columns, of which the last has `last` lanes. Two chains of sums hide each other's latency. */
INLINE void sparse_row_band(km_row x, const real *b, size_t stride, size_t vectors, size_t last, double *out)
{
    vec sums[2][SPARSE_VECTORS] = {{{0}}};
    if (x.count % 2)
        add_scaled_row(b + x.indices[0] * stride, (real)x.values[0], vectors, last, sums[0]);
    for (size_t k = x.count % 2; k < x.count; k += 2) {
        add_scaled_row(b + x.indices[k] * stride, (real)x.values[k], vectors, last, sums[0]);
        add_scaled_row(b + x.indices[k + 1] * stride, (real)x.values[k + 1], vectors, last, sums[1]);
    }
    UNROLL for (size_t v = 0; v + 1 < vectors; v++) add_wide(out + v * LANES, 1, sums[0][v] + sums[1][v]);
    real rest[LANES];
    store(rest, sums[0][vectors - 1] + sums[1][vectors - 1]);
    for (size_t lane = 0; lane < last; lane++)
        out[(vectors - 1) * LANES + lane] += (double)rest[lane];
}

static void sparse_row_product(km_row x, const void *matrix, size_t stride, size_t width, double *out)
{
    const size_t band = (size_t)SPARSE_VECTORS * LANES, last = (width - 1) % LANES + 1;
    const real *b = matrix;
    for (; width > band; width -= band, b += band, out += band)
        sparse_row_band(x, b, stride, SPARSE_VECTORS, LANES, out);
    if (width > (size_t)3 * LANES)
        sparse_row_band(x, b, stride, 4, last, out);
    else if (width > (size_t)2 * LANES)
        sparse_row_band(x, b, stride, 3, last, out);
    else if (width > LANES)
        sparse_row_band(x, b, stride, 2, last, out);
    else
        sparse_row_band(x, b, stride, 1, last, out);
}

INLINE void sparse_outer_band(km_row x, const real *in, size_t stride, size_t vectors, real *sums)
{
    vec held[SPARSE_VECTORS];
    UNROLL for (size_t v = 0; v < vectors; v++) held[v] = load(in + v * LANES);
    for (size_t k = 0; k < x.count; k++) {
        real *row = sums + x.indices[k] * stride;
        const real value = (real)x.values[k];
        UNROLL for (size_t v = 0; v < vectors; v++) store(row + v * LANES, load(row + v * LANES) + value * held[v]);
    }
}

static void sparse_row_outer(km_row x, const void *v, size_t width, void *sums)
{
    for (size_t first = 0; first < width; first += (size_t)SPARSE_VECTORS * LANES) {
        const real *in = (const real *)v + first;
        real *out = (real *)sums + first;
        if (width - first > (size_t)3 * LANES)
            sparse_outer_band(x, in, width, 4, out);
        else if (width - first > (size_t)2 * LANES)
            sparse_outer_band(x, in, width, 3, out);
        else if (width - first > LANES)
            sparse_outer_band(x, in, width, 2, out);
        else
            sparse_outer_band(x, in, width, 1, out);
    }
}

#endif
