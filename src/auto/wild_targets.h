/* A few wild values of a target, such as a lost decimal point, would decide any fit by least squares. */
#ifndef KM_AUTO_WILD_TARGETS_H
#define KM_AUTO_WILD_TARGETS_H

#include "columns/examples.h"

/* Leaves their rows out, and names them, unless the features predict which they are. */
km_status km_drop_wild_targets(km_context *ctx, km_arena *arena, km_examples *examples);

#endif
