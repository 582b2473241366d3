/* Cross-validation of many candidates at once. They share operators, and SVMs start each cost from the last. */
#ifndef KM_SELECT_VALIDATE_H
#define KM_SELECT_VALIDATE_H

#include "gram/family.h"
#include "learn/method.h"
#include "select/score.h"

#include <stdatomic.h>

/* One choice of the method's options and the kernel's knobs, and what it has predicted so far. */
typedef struct {
    km_settings settings;
    double *knobs;
    size_t folds_done;
    uint32_t *classes; /* by the operator's point */
    double *values;    /* the same: the predicted values, or with ranks the output */
    km_fitted summary; /* how its fits ended */
    km_status status;  /* not KM_OK if a fit was impossible; the context said why */
} km_entrant;

typedef struct km_contest {
    const km_method *method;
    km_task task;            /* its rows may be a sample */
    const km_family *family; /* NULL if the task's operator serves all */
    size_t folds;
    const uint32_t *fold_of; /* by point */
    const char *metric;      /* by its name in reports */
    /* Told of each entrant that reaches the last fold asked for, one call at a time; may be NULL. */
    void (*finished)(struct km_contest *contest, km_entrant *entrant);
    char stage[128]; /* for progress, under the context's lock */
    atomic_size_t fits_done;
    size_t fits_planned;
    atomic_bool stopped; /* by the callback, or the deadline */
} km_contest;

/* The numbers that an entrant has for each point. */
static inline size_t km_value_width(const km_contest *contest)
{
    return km_max(contest->task.targets->columns, 1);
}

/* Gives an entrant whose settings and knobs are set its room for predictions. */
km_status km_entrant_allocate(km_arena *arena, const km_contest *contest, km_entrant *entrant);
/* Takes entrants that have all done as many folds up to `last_fold`, unless the contest stops. Sorts the list. */
km_status km_validate(km_contest *contest, km_entrant **entrants, size_t count, size_t last_fold);
/* Scores the rows of the folds before `last_fold`. Marks the arena if memory runs out. */
km_score km_entrant_score(km_arena *arena, const km_contest *contest, const km_entrant *entrant, size_t last_fold);

/* pooling.c: gives every rank what each found in these folds, and then tells of the entrants that have finished. */
km_status km_pool_results(km_contest *contest, km_entrant **entrants, size_t count, size_t first_fold,
                          size_t last_fold);

/* leave_one_out.c: for krr and gp with a fold for each row, every entrant's predictions from one decomposition. */
bool km_has_shortcut(const km_contest *contest);
km_status km_leave_one_out(const km_contest *contest, const km_task *task, km_entrant **entrants, size_t count);

#endif
