/* What --nystrom and --fourier put in the place of the kernel. A method then fits weights of the features. */
#ifndef KM_FIT_APPROXIMATION_H
#define KM_FIT_APPROXIMATION_H

#include "fit/method.h"
#include "gram/design.h"
#include "model/ensemble.h"

typedef struct km_approximation {
    km_basis basis;
    km_design design;
    /* For support vector problems that are small beside the basis, SMO is quicker than steps in the features. Then
     * `features` has phi(x) for each point, and `gram` is their dot products. */
    km_points features;
    km_program dot;
    const km_gram *gram;
} km_approximation;

/* km_learn's work, for a weighted task. */
km_status km_learn_approximately(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted);

/* The fit, with the operator that evaluates it at the task's points. */
km_status km_fitted_summand(km_arena *arena, const km_fitted *fitted, const km_task *task, km_summand *summand);

/* Whether entries of the task's kernel are at hand. If not, its solver takes steps in the features, each on all threads
 * and ranks. */
static inline bool km_has_operator(const km_task *task)
{
    return !task->approximation || task->approximation->features.count;
}

/* The task's rows. A method that streams has only a sample listed, and gets all of the spool's. */
static inline km_design_rows km_task_design(const km_task *task)
{
    const km_design *design = &task->approximation->design;
    const bool sampled = task->sample && task->targets == task->sample->targets;
    return sampled ? (km_design_rows){design, NULL, design->spool->rows}
                   : (km_design_rows){design, task->rows, task->count};
}

#endif
