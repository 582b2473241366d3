/* Weighs several members by their held-out outputs. */
#ifndef KM_AUTO_BLEND_H
#define KM_AUTO_BLEND_H

#include "validate/folds.h"

enum { KM_MOST_MEMBERS = 16 };

/* outputs[m] has member m's, for the rows that the folds score. The weights are 0 or more, and sum to 1. `blended` gets
 * each fold's outputs under weights that were fitted to the other folds, if there are any. */
km_status km_blend(km_context *ctx, const km_targets *targets, const km_folds *folds, const double *const *outputs,
                   size_t count, double *weights, double *blended);

#endif
