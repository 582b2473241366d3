/* A Gaussian tile that serves its mirror image too. Part of loops.c. */
#ifndef KM_GRAM_CPU_SIMD_SYMMETRIC_H
#define KM_GRAM_CPU_SIMD_SYMMETRIC_H

#include "gram/cpu/simd/dense.h"

/* Row sums are accumulated in vectors, and reduced after the last panel. */
static void gaussian_both(const km_left *left, const km_mirrored *job)
{
    vec across[KM_MAX_MIRRORED + TILE_ROWS];
    real weights[KM_MAX_MIRRORED + TILE_ROWS];
    for (size_t r = 0; r < job->count + TILE_ROWS; r++) {
        across[r] = splat(0);
        weights[r] = r < job->count ? (real)job->row_weights[r] : 0;
    }
    const real *panel = job->panels;
    for (size_t j = 0; j < job->width; j += PANEL, panel += (left->feature_count + KM_PANEL_EXTRA_ROWS) * PANEL) {
        const real *column_weights = (const real *)job->column_weights + j;
        vec down[TILE_VECTORS] = {{0}};
        for (size_t first = 0; first < job->count; first += TILE_ROWS) {
            tile sum;
            exponent_tile(left, job->rows + first, job->count - first, panel, &sum);
            EACH_ROW (r) {
                EACH_VECTOR (v) {
                    const vec entry = gaussian_exp2(sum.at[r][v]);
                    down[v] += weights[first + r] * entry;
                    across[first + r] += load(column_weights + v * LANES) * entry;
                }
            }
        }
        EACH_VECTOR (v)
            add_wide(job->column_sums + j + v * LANES, 1, down[v]);
    }
    if (job->row_sums)
        for (size_t r = 0; r < job->count; r++)
            job->row_sums[r] += lane_sum(across[r]);
}

#endif
