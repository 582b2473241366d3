/* A plain fit: the one candidate that the options give, which is validated if there are folds. */
#include "fit/pilot.h"
#include "search/search.h"

static km_status validate_rows(void *user, const km_task *task)
{
    km_search *search = user;
    km_validation *validation = &search->validation;
    const km_folds all = search->folds;
    search->folds = km_folds_on(search->arena, &all, km_task_rows(task));
    validation->task = *task;
    validation->fits_done = 0;
    validation->failure.status = KM_OK;
    validation->stopped = false;
    KM_TRY(km_arena_check(task->ctx, search->arena));
    KM_TRY(km_propose(search, search->problem->start, NULL, NULL, NULL));
    km_trial *trial = search->trials[search->count - 1];
    KM_TRY(km_validate(validation, &(km_candidate *){&trial->candidate}, 1, all.count));
    if (validation->failure.status != KM_OK)
        return km_fail(task->ctx, validation->failure.status, "%s", validation->failure.message);
    if (search->best && trial->candidate.fits.solver_status.outcome == KM_OUT_OF_TIME)
        return KM_ETIMEOUT; /* the later folds had no time at all */
    search->best = trial;
    return KM_OK;
}

km_status km_fit_as_given(km_search *search, km_choice *choice)
{
    const km_task *task = &search->problem->task;
    size_t rows = 0;
    km_choose_member(search->arena, search->problem->start, 1, choice);
    if (!search->folds.count)
        return km_arena_check(task->ctx, search->arena);
    search->validation.scoring.details = search->problem->scoring.details;
    search->validation.fits_planned = search->folds.count;
    KM_TRY(km_attempt_in_time(search->arena, task, NULL, validate_rows, search, &rows));
    if (rows < task->count)
        km_warn(task->ctx, "--max-time is too short for folds of %zu rows, so the score is that of a sample of %zu",
                task->count, rows);
    choice->validated = search->best;
    return KM_OK;
}
