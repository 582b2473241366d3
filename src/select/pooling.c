#include "select/validate.h"

/* A prediction that another rank made is 0 here, so a sum gathers them. */
static km_status pool_predictions(const km_contest *contest, km_entrant *entrant, size_t first_fold, size_t last_fold)
{
    KM_SCRATCH(scratch);
    const km_task *task = &contest->task;
    const size_t width = km_value_width(contest);
    double *all = km_alloc(&scratch, task->count, (width + 1) * sizeof *all);
    uint32_t *rows = km_alloc_raw(&scratch, task->count, sizeof *rows);
    size_t count = 0;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++)
        if (contest->fold_of[*row] >= first_fold && contest->fold_of[*row] < last_fold)
            rows[count++] = *row;
    double *values = all + count;
    for (size_t i = 0; i < count; i++)
        all[i] = entrant->classes[rows[i]];
    for (size_t k = 0; k < count * width; k++)
        values[k] = entrant->values[rows[k / width] * width + k % width];
    KM_TRY(km_sum(task->ranks, all, count * (width + 1)));
    for (size_t i = 0; i < count; i++)
        entrant->classes[rows[i]] = (uint32_t)all[i];
    for (size_t k = 0; k < count * width; k++)
        entrant->values[rows[k / width] * width + k % width] = values[k];
    return KM_OK;
}

static km_status pool_endings(const km_ranks *ranks, km_entrant *entrant, size_t first_fold, size_t last_fold)
{
    const km_entrant own = *entrant;
    entrant->summary = (km_fitted){0};
    entrant->folds_done = first_fold;
    entrant->status = KM_OK;
    for (size_t rank = 0; rank < ranks->count; rank++) {
        km_entrant theirs = own; /* whose pointers are not followed */
        KM_TRY(km_broadcast(ranks, rank, &theirs, sizeof theirs));
        km_join_summaries(&entrant->summary, &theirs.summary);
        entrant->folds_done = km_min(entrant->folds_done + theirs.folds_done - first_fold, last_fold);
        entrant->status = entrant->status == KM_OK ? theirs.status : entrant->status;
    }
    return KM_OK;
}

km_status km_pool_results(km_contest *contest, km_entrant **entrants, size_t count, size_t first_fold, size_t last_fold)
{
    double stopped = contest->stopped;
    KM_TRY(km_sum(contest->task.ranks, &stopped, 1));
    contest->stopped = stopped > 0;
    for (size_t e = 0; e < count; e++) {
        KM_TRY(pool_predictions(contest, entrants[e], first_fold, last_fold));
        KM_TRY(pool_endings(contest->task.ranks, entrants[e], first_fold, last_fold));
        if (entrants[e]->folds_done == last_fold && contest->finished)
            contest->finished(contest, entrants[e]);
    }
    return KM_OK;
}
