/* The strategies of --auto, as kernmach-auto(7) describes them. */
#ifndef KM_AUTO_AUTO_H
#define KM_AUTO_AUTO_H

#include "search/search.h"

/* committee.c, for points that have numbers; and objects.c, for strings or graphs alone. */
km_strategy km_learn_kernel, km_try_kernels;

/* A method or an approximation that was asked for is fitted alone, with the learned kernel. */
static inline bool km_wants_committee(const km_problem *problem)
{
    return !km_given_method(problem->options) && !km_approximates(problem->task.parameters);
}

/* The kernels that km_try_kernels chooses among, the likeliest first. Returns how many. Marks the arena if memory runs
 * out. */
size_t km_kernels_to_try(km_arena *arena, const km_examples *examples, const char ***sources);

#endif
