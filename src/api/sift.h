/* Which rows are learned from, and which of them must stay together. */
#ifndef KM_API_SIFT_H
#define KM_API_SIFT_H

#include "api/plan.h"

/* The rows to fit, and those of --holdout. The calls below split the examples so, unless those have `held_back`. */
km_status km_choose_holdout(km_arena *arena, const km_plan *plan, const km_examples *all, km_selection sides[2]);
/* Copies are grouped, the rows of --holdout are put aside, and a search loses any with a wild target. Without
 * --holdout, `held_back` has no points. */
km_status km_sift(km_arena *arena, const km_plan *plan, const km_examples *all, km_examples *training,
                  km_examples *held_back);

#endif
