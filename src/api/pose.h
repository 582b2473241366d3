/* From a plan and examples to the problem that a strategy solves. */
#ifndef KM_API_POSE_H
#define KM_API_POSE_H

#include "api/plan.h"

/* The problem has only a sample of the examples if the budget cannot cover them all. Any document frequencies that its
 * kernel needs are made in `lasting`. */
km_status km_pose(km_arena *lasting, km_arena *arena, const km_plan *plan, const km_examples *examples,
                  km_problem *problem);

#endif
