/* Fills the held-out matrix: fits each candidate without each fold, and predicts that fold. Candidates of one kernel
 * share its operator, SVMs start each cost from the last, and the folds are dealt among the threads and the ranks. */
#ifndef KM_VALIDATE_VALIDATE_H
#define KM_VALIDATE_VALIDATE_H

#include "fit/method.h"
#include "validate/folds.h"
#include "validate/held_out.h"

#include <stdatomic.h>

/* How a candidate's fits have ended. */
typedef struct {
    km_status status; /* not KM_OK if one was impossible */
    size_t folds_done;
    km_solver_status solver_status;
    size_t uncalibrated;
    double jitter;
} km_fit_tally;

typedef struct {
    km_recipe recipe;
    const km_recipe
        *in_folds; /* NULL, or one for each fold in place of that, which was chosen without the fold's rows */
    size_t number;
    km_folds folds;
    km_held_out held_out;
    /* NULL, or the raw outputs for the same rows, which then wait for a calibrated decoder before they are recorded. */
    double *outputs;
    km_decoder decoder;
    km_fit_tally fits;
} km_candidate;

/* Why a fit was impossible: of all such, that of the first candidate and then the first fold. */
typedef struct {
    km_status status;
    size_t candidate, fold;
    char message[KM_MESSAGE_SIZE];
} km_failure;

typedef struct {
    km_task task;
    km_scoring scoring;
    bool stops_early; /* at the deadline or at a cancellation, with what it has; else every fold is done */
    /* NULL, or called on any thread for each candidate that reaches the last fold asked for. */
    km_status (*finished)(void *user, km_candidate *candidate);
    void *user;
    km_failure failure;
    char stage[KM_STAGE_SIZE]; /* for progress, under the context's lock */
    atomic_size_t fits_done;
    size_t fits_planned;
    atomic_bool stopped;
} km_validation;

/* Gives a candidate whose recipes are set its room in the matrix. It must not outlive the validation. */
km_status km_candidate_start(km_arena *arena, const km_validation *validation, const km_folds *folds,
                             bool keeps_outputs, km_candidate *candidate);
/* Runs the folds up to `last_fold`. The candidates have the same folds, and have done as many. Sorts the list. */
km_status km_validate(km_validation *validation, km_candidate **candidates, size_t count, size_t last_fold);

#endif
