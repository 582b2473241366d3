/* The member on learned features: the mean of several networks, each of which lacks one fold. */
#ifndef KM_AUTO_NETWORK_BAG_H
#define KM_AUTO_NETWORK_BAG_H

#include "auto/knots.h"
#include "fit/task.h"
#include "model/model.h"
#include "validate/folds.h"

/* Adds `count` networks to a member, which starts zeroed. Its network k lacks fold k modulo those that were dealt, and
 * has that fold's knots. `effort` multiplies the usual limit on the steps. `held_out` is NULL, or gets the outputs for
 * the rows that the folds score, each of which must then have a network. */
km_status km_add_networks(km_arena *arena, const km_task *task, const km_examples *examples, const km_folds *folds,
                          const km_knots *knots, size_t count, double effort, double *held_out, km_member *member);

#endif
