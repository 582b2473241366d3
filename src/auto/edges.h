/* What the targets do toward each end of each column, which is all that there is to go on beyond it.
 *
 * The rows are cut into blocks by the column, and the other columns' additive effects are taken off their targets. Each
 * of the outer blocks is then held out in turn. A trend is supported if the line through the blocks before it predicts
 * them better than staying level does. */
#ifndef KM_AUTO_EDGES_H
#define KM_AUTO_EDGES_H

#include "columns/examples.h"
#include "fit/task.h"
#include "model/model.h"

typedef struct {
    double gain;                      /* the share of the outer blocks' squared steps that the lines predict */
    double slope;                     /* outward */
    double level;                     /* the last block's mean target */
    km_drift level_drift, line_drift; /* of a prediction that stays level, and of one that follows the slope */
} km_edge;

typedef struct km_edges {
    double power; /* of the targets' scale */
    size_t width; /* of the targets; 0 for classes, which have only the extent */
    km_extent extent;
    km_edge *edges;    /* by feature of the extent, end and target */
    double *novelties; /* as in km_uncertainty */
} km_edges;

typedef struct {
    double x, effect, target;
} km_edge_row;

/* Sorts the rows. */
km_edge km_judge_edge(km_edge_row *rows, size_t count, km_end end);
/* The examples' targets are on the scale of that power. */
km_status km_study_edges(km_arena *arena, const km_task *task, const km_examples *examples, double power,
                         km_edges *edges);

/* Whether a trend is clear enough to be carried on. */
static inline bool km_supports_trend(const km_edge *edge)
{
    return edge->gain > 0.6;
}

/* trend.c. The member that is 0 within the training data, and carries the supported trends on beyond it. Its kernel is
 * NULL if there are none. The rest of the edges lose their gain. Marks the arena if memory runs out. */
km_member km_trend_member(km_arena *arena, const km_examples *examples, km_edges *edges);

#endif
