/* A product of small matrices, which are read where they lie. At these sizes BLAS spends much of its time on packing,
 * and on a CPU that is newer than itself it uses half of each register. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_PRODUCT_H
#define KM_GRAM_CPU_SIMD_PRODUCT_H

#include "gram/cpu/simd/dense.h"

#include <string.h>

/* Some rows of the product, in `vectors` vectors of columns, of which `width` are kept. A short last group repeats its
 * last row. */
INLINE void multiply_block(const km_small_product *job, size_t first, size_t column, size_t vectors, size_t width)
{
    const real *b = (const real *)job->b + column, *a[TILE_ROWS];
    tile sum = {{{{0}}}};
    EACH_ROW (r)
        a[r] = (const real *)job->a + km_min(first + r, job->rows - 1) * job->row_step;
    for (size_t k = 0, at = 0; k < job->inner; k++, at += job->inner_step, b += job->columns) {
        EACH_ROW (r) {
            UNROLL for (size_t v = 0; v < vectors; v++) sum.at[r][v] += a[r][at] * load(b + v * LANES);
        }
    }
    EACH_ROW (r) {
        real last[LANES], *out = (real *)job->out + (first + r) * job->columns + column;
        UNROLL for (size_t v = 0; v < vectors; v++) if (first + r < job->rows)
            store(width < LANES ? last : out + v * LANES, sum.at[r][v]);
        if (first + r < job->rows && width < LANES)
            memcpy(out, last, width * sizeof(real));
    }
}

/* The last columns are a whole vector that overlaps those before, where there are any. */
static void small_product(const km_small_product *job)
{
    for (size_t column = 0; column < job->columns;) {
        const size_t left = job->columns - column;
        const size_t vectors = left >= PANEL && left != (size_t)4 * LANES ? TILE_VECTORS
                               : left >= (size_t)2 * LANES                ? 2
                                                                          : 1;
        column = left < LANES && column ? job->columns - LANES : column;
        for (size_t first = 0; first < job->rows; first += TILE_ROWS)
            if (vectors == TILE_VECTORS)
                multiply_block(job, first, column, TILE_VECTORS, PANEL);
            else if (vectors == 2)
                multiply_block(job, first, column, 2, (size_t)2 * LANES);
            else
                multiply_block(job, first, column, 1, job->columns - column);
        column += vectors * LANES;
    }
}

#endif
