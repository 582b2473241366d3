/* What is to be chosen, and from what. */
#ifndef KM_SEARCH_PROBLEM_H
#define KM_SEARCH_PROBLEM_H

#include "options/options.h"
#include "validate/held_out.h"

/* It must not move. */
typedef struct km_problem {
    const km_examples *examples;
    km_task task;    /* on all their rows, with the parameters and the operator of `start` */
    km_recipe start; /* what the options give. It has no kernel if that is to be learned. */
    km_scoring scoring;
    km_link link;                 /* from the scale of the examples' and the task's values to that of the scoring's */
    const km_options *options;    /* which tell what the user has fixed */
    struct km_problem *by_target; /* NULL, or a problem for each target, on the rows that have it */
} km_problem;

/* Puts the problem on these examples. It then lacks an operator. */
km_status km_pose_examples(km_arena *arena, const km_examples *examples, km_problem *problem);
/* The same for a copy of some of its own. */
km_status km_narrow_problem(km_arena *arena, km_selection rows, km_problem *problem);
/* Makes `part` the problem of one target, on the same points. It then lacks an operator. */
km_status km_pose_target(km_arena *arena, const km_problem *whole, size_t target, km_problem *part);
/* Gives it a starting kernel, on its own points, and that kernel's operator. `given` is as in km_method. */
km_status km_pose_kernel(km_arena *arena, const km_parametrised_kernel *kernel, bool given, km_problem *problem);

#endif
