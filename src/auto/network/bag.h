/* The member on learned features: the mean of several networks, each of which lacks one fold. */
#ifndef KM_AUTO_NETWORK_BAG_H
#define KM_AUTO_NETWORK_BAG_H

#include "auto/knots.h"
#include "fit/task.h"
#include "model/model.h"
#include "validate/folds.h"

/* Network k lacks fold k modulo folds->count, and has those knots. `effort` multiplies the usual limit on the steps.
 * `held_out` gets the outputs for the rows that the folds score. */
km_status km_fit_networks(km_arena *arena, const km_task *task, const km_examples *examples, const km_folds *folds,
                          const km_knots *knots, size_t count, double effort, double *held_out, km_member *member);

#endif
