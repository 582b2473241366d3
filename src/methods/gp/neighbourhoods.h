/* The rows that stand in for all the others, around a group of rows. The chart finds candidates, and the kernel's
 * correlation chooses among them. Rows are given by their places in the chart's subset.
 *
 * Vecchia's approximation takes the rows in blocks, and conditions each block on its neighbours among the earlier ones.
 * The blocks go from coarse to fine: every 4^c-th row of the chart's order, for a falling c. So the first blocks tell
 * of long ranges, and the last of short ones. */
#ifndef KM_METHODS_GP_NEIGHBOURHOODS_H
#define KM_METHODS_GP_NEIGHBOURHOODS_H

#include "base/random.h"
#include "methods/gp/chart.h"

/* Some neighbours, and then the group's own rows. */
typedef struct {
    km_selection rows;
    size_t given; /* how many are neighbours */
} km_neighbourhood;

static inline size_t km_scale_count(const km_chart *chart)
{
    return (chart->depth + 1) / 2 + 1;
}

/* Those of the rows whose spacing is 4^scale. */
static inline size_t km_blocks_at_scale(const km_chart *chart, size_t scale)
{
    return (size_t)1 << (chart->depth - km_min(2 * scale, chart->depth));
}

/* With at most `wanted` neighbours. */
km_status km_block_neighbourhood(km_arena *arena, const km_chart *chart, size_t scale, size_t block, size_t wanted,
                                 km_neighbourhood *found);
/* A leaf's rows, with neighbours on all sides that bring them to `size`, which is at least KM_CHART_LEAF, or else all
 * the rows. */
km_status km_leaf_neighbourhood(km_arena *arena, const km_chart *chart, size_t leaf, size_t size,
                                km_neighbourhood *found);
/* `count` of the rows, of which any first few are a sample at every scale: half at random, and half in close runs. */
km_status km_sample_scales(km_arena *arena, const km_chart *chart, km_random *random, size_t count, uint32_t **sample);

#endif
