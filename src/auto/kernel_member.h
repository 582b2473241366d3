/* A member that is an exact fit with a learned kernel.
 *
 * The kernel is learned in each fold, without the fold's own rows, and so each held-out prediction comes from a kernel
 * and a fit that never saw its row. The last kernel starts from the mean of the folds'. */
#ifndef KM_AUTO_KERNEL_MEMBER_H
#define KM_AUTO_KERNEL_MEMBER_H

#include "auto/recipes.h"

typedef struct {
    const char *name;
    km_learned_kernel *kernels; /* for each fold */
    const double **offsets;     /* NULL, or those of each fold's fit, and then of the last */
    km_text_terms text;
    km_rung rung;
    size_t landmarks; /* 0, or the centres of the last fit */
    km_trial *trial;  /* of the best rung; NULL if no fit was possible */
} km_kernel_member;

/* The round kernel is the learned one as it stood before any column had a scale of its own. */
km_status km_learn_in_folds(const km_search *search, const km_examples *examples, const km_knots *knots, double effort,
                            atomic_bool *stopped, km_kernel_member *round, km_kernel_member *learned);
/* Validates it, and chooses its regulariser; `with_text`, its terms for free text too. */
km_status km_try_kernel_member(km_search *search, bool with_text, km_kernel_member *member);
/* The last steps of learning. */
km_status km_learn_further(const km_task *task, km_selection rows, double effort, atomic_bool *stopped,
                           km_learned_kernel *kernel);
/* Moves the first fold's kernel to the mean of the folds', and any trend to all the rows. */
km_status km_pool_kernels(const km_search *search, const km_examples *examples, km_kernel_member *member);
/* Its recipe with that kernel, on these examples. `fit` numbers its offsets. */
km_status km_member_recipe(km_arena *arena, const km_problem *problem, const km_examples *examples,
                           const km_kernel_member *member, const km_learned_kernel *kernel, size_t fit,
                           km_recipe *recipe);

#endif
