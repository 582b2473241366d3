/* A tile of sums that fills the registers. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_REGISTERS_H
#define KM_GRAM_CPU_SIMD_REGISTERS_H

#include "gram/cpu/simd/vector.h"

#define EACH_ROW(r) UNROLL for (size_t r = 0; (r) < TILE_ROWS; (r)++)
#define EACH_VECTOR(v) UNROLL for (size_t v = 0; (v) < TILE_VECTORS; (v)++)

typedef struct {
    vec at[TILE_ROWS][TILE_VECTORS];
} tile;

/* A short last tile repeats its last row. */
INLINE size_t tile_row(const uint32_t *rows, size_t count, size_t r)
{
    return rows[r < count ? r : count - 1];
}

INLINE const real *panel_norms(const km_left *left, const real *panel)
{
    return panel + left->feature_count * PANEL;
}

INLINE vec both_norms(const km_left *left, size_t row, const real *panel, size_t v)
{
    return ((const real *)left->norms)[row] + load(panel_norms(left, panel) + v * LANES);
}

/* What to prefetch, a vector for each feature. Panels lie end to end, and any three consecutive tiles between them
 * fetch the next. */
INLINE const real *next_panel_part(const km_left *left, size_t count, const real *panel)
{
    return panel + (left->feature_count + KM_PANEL_EXTRA_ROWS) * PANEL +
           count / TILE_ROWS % TILE_VECTORS * left->feature_count * LANES;
}

#endif
