/* Learns how large an error to expect of each row: ridge regression of the root of a held-out error's size, on the
 * ranks of the row's features and of its prediction. The root is near to normal, so a few large errors do not rule. */
#ifndef KM_AUTO_SPREAD_H
#define KM_AUTO_SPREAD_H

#include "auto/knots.h"
#include "model/uncertainty.h"

/* The errors of one group are alike, so only the first `count` points are learned from, one of each group. */
typedef struct {
    size_t count;
    const uint32_t *leaders; /* for each point, the one of those that is in its group */
} km_kinship;

/* Each point's held-out prediction, and its error on the scale of the spread's power. */
typedef struct {
    const km_points *points;
    km_kinship kinship;
    const double *predictions;
    double *errors;
} km_held_errors;

/* Completes a spread that has its power. Each error is then divided by the spread that the other groups give its row.
 */
km_status km_learn_spread(km_context *ctx, km_arena *arena, const km_knots *knots, km_held_errors held,
                          km_spread *spread);

#endif
