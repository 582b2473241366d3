/* A k-d tree of some rows, in coordinates whose units the kernel sets. It puts them in an order, which for a series is
 * that of time. Node v has the children 2v + 1 and 2v + 2, which halve its run of that order. */
#ifndef KM_METHODS_GP_CHART_H
#define KM_METHODS_GP_CHART_H

#include "gram/gram.h"

typedef struct {
    km_subset on;
    size_t anchors;        /* as in km_chart_points */
    km_matrix coordinates; /* of each of the subset's rows */
    double *weights;       /* of each axis: one over its unit */
    size_t depth;          /* of the leaves, which have at most KM_CHART_LEAF rows */
    uint32_t *order;       /* places among the subset's rows */
    uint32_t *axes;        /* for each inner node */
    double *cuts;
    double *boxes; /* for each node, the least and the greatest on each axis, times its weight */
} km_chart;

enum { KM_CHART_LEAF = 128 };

km_status km_chart_create(km_arena *arena, km_subset on, km_chart *chart);

/* A run of the order. */
typedef struct {
    size_t first, last;
} km_chart_run;

static inline size_t km_chart_depth(size_t node)
{
    return (size_t)(63 - __builtin_clzll(node + 1));
}

static inline km_chart_run km_chart_node(const km_chart *chart, size_t node)
{
    const size_t depth = km_chart_depth(node), nth = node + 1 - ((size_t)1 << depth);
    return (km_chart_run){chart->on.count * nth >> depth, chart->on.count * (nth + 1) >> depth};
}

/* Lists at most `most` of the nodes under `root` that are as deep as `node` and nearest to it, and returns how many.
 * The node itself is not one of them. */
size_t km_nearest_nodes(const km_chart *chart, size_t node, size_t root, size_t most, size_t *nodes);

enum { KM_MOST_NEAREST_NODES = 96 };

#endif
