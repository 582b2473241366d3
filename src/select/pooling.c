#include "select/validate.h"

/* A prediction that another rank made is 0 here, so a sum gathers them. */
static km_status pool_predictions(const km_cv_run *cv, km_candidate *candidate, size_t first_fold, size_t last_fold)
{
    KM_SCRATCH(scratch);
    const km_task *task = &cv->task;
    const size_t width = km_value_width(cv);
    double *all = km_alloc(&scratch, task->count, (width + 1) * sizeof *all);
    uint32_t *rows = km_alloc_raw(&scratch, task->count, sizeof *rows);
    size_t count = 0;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++)
        if (cv->fold_of[*row] >= first_fold && cv->fold_of[*row] < last_fold)
            rows[count++] = *row;
    double *values = all + count;
    for (size_t i = 0; i < count; i++)
        all[i] = candidate->classes[rows[i]];
    for (size_t k = 0; k < count * width; k++)
        values[k] = candidate->values[rows[k / width] * width + k % width];
    KM_TRY(km_sum(task->ranks, all, count * (width + 1)));
    for (size_t i = 0; i < count; i++)
        candidate->classes[rows[i]] = (uint32_t)all[i];
    for (size_t k = 0; k < count * width; k++)
        candidate->values[rows[k / width] * width + k % width] = values[k];
    return KM_OK;
}

static km_status pool_solver_statuses(const km_ranks *ranks, km_candidate *candidate, size_t first_fold,
                                      size_t last_fold)
{
    const km_candidate own = *candidate;
    candidate->summary = (km_fitted){0};
    candidate->folds_done = first_fold;
    candidate->status = KM_OK;
    for (size_t rank = 0; rank < ranks->count; rank++) {
        km_candidate theirs = own; /* its pointers are another process's, and are not used */
        KM_TRY(km_broadcast(ranks, rank, &theirs, sizeof theirs));
        km_join_summaries(&candidate->summary, &theirs.summary);
        candidate->folds_done = km_min(candidate->folds_done + theirs.folds_done - first_fold, last_fold);
        candidate->status = candidate->status == KM_OK ? theirs.status : candidate->status;
    }
    return KM_OK;
}

km_status km_pool_results(km_cv_run *cv, km_candidate **candidates, size_t count, size_t first_fold, size_t last_fold)
{
    double stopped = cv->stopped;
    KM_TRY(km_sum(cv->task.ranks, &stopped, 1));
    cv->stopped = stopped > 0;
    for (size_t rank = 0; rank < cv->task.ranks->count; rank++) {
        km_failure theirs = cv->failure;
        KM_TRY(km_broadcast(cv->task.ranks, rank, &theirs, sizeof theirs));
        km_keep_first_failure(&cv->failure, &theirs);
    }
    for (size_t e = 0; e < count; e++) {
        KM_TRY(pool_predictions(cv, candidates[e], first_fold, last_fold));
        KM_TRY(pool_solver_statuses(cv->task.ranks, candidates[e], first_fold, last_fold));
        if (candidates[e]->folds_done == last_fold && cv->finished)
            cv->finished(cv, candidates[e]);
    }
    return KM_OK;
}
