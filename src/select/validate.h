/* Cross-validation of many candidates at once. They share operators, and SVMs start each cost from the last. */
#ifndef KM_SELECT_VALIDATE_H
#define KM_SELECT_VALIDATE_H

#include "gram/parametrised.h"
#include "learn/method.h"
#include "select/score.h"

#include <stdatomic.h>

/* One choice of the method's options and the kernel's hyperparameters, and what it has predicted so far. */
typedef struct {
    km_fit_parameters parameters;
    double *hyperparameters;
    size_t number, folds_done;
    uint32_t *classes; /* by the operator's point */
    double *values;    /* the same: the predicted values, or with ranks the output */
    km_fitted summary; /* how its fits ended */
    km_status status;  /* not KM_OK if a fit was impossible */
} km_candidate;

/* Why a fit was impossible: of all such, that of the first candidate and then the first fold. */
typedef struct {
    km_status status;
    size_t candidate, fold;
    char message[KM_MESSAGE_SIZE];
} km_failure;

static inline void km_keep_first_failure(km_failure *kept, const km_failure *other)
{
    const bool earlier =
        other->candidate != kept->candidate ? other->candidate < kept->candidate : other->fold < kept->fold;
    if (other->status != KM_OK && (kept->status == KM_OK || earlier))
        *kept = *other;
}

typedef struct km_cv_run {
    const km_method *method;
    km_task task;                               /* its rows may be a sample */
    const km_parametrised_kernel *parametrised; /* NULL if the task's operator serves all */
    size_t folds;
    const uint32_t *fold_of; /* by point */
    km_criterion metric;
    /* Called for each candidate that reaches the last fold asked for, one call at a time; may be NULL. */
    void (*finished)(struct km_cv_run *cv, km_candidate *candidate);
    km_failure failure;
    char stage[KM_STAGE_SIZE]; /* for progress, under the context's lock */
    atomic_size_t fits_done;
    size_t fits_planned;
    atomic_bool stopped; /* by the callback, or the deadline */
} km_cv_run;

/* The numbers that a candidate has for each point. */
static inline size_t km_value_width(const km_cv_run *cv)
{
    return km_max(cv->task.targets->columns, 1);
}

/* Gives a candidate whose parameters and hyperparameters are set its room for predictions. */
km_status km_candidate_allocate(km_arena *arena, const km_cv_run *cv, km_candidate *candidate);
/* Runs the folds up to `last_fold`, unless the CV run stops. Every candidate must have done the same number so far.
 * Sorts the list. */
km_status km_validate(km_cv_run *cv, km_candidate **candidates, size_t count, size_t last_fold);
/* Scores the rows of the folds before `last_fold`. Marks the arena if memory runs out. */
km_score km_candidate_score(km_arena *arena, const km_cv_run *cv, const km_candidate *candidate, size_t last_fold);

/* pooling.c: gives every rank what each found in these folds, and then calls `finished`. */
km_status km_pool_results(km_cv_run *cv, km_candidate **candidates, size_t count, size_t first_fold, size_t last_fold);

/* leave_one_out.c: for krr and gp with a fold for each row, every candidate's predictions from one decomposition. */
bool km_has_shortcut(const km_cv_run *cv);
km_status km_leave_one_out(const km_cv_run *cv, const km_task *task, km_candidate **candidates, size_t count);

#endif
