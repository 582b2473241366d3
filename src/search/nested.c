/* The best of many candidates on few rows is partly lucky. So there the whole search is run again without each fold,
 * and each fold is predicted by its own winner. */
#include "base/watch.h"
#include "search/search.h"

static km_status choose_without(km_arena *arena, const km_search *outer, km_strategy *strategy, size_t fold,
                                km_recipe *winner)
{
    KM_SCRATCH(scratch);
    const km_problem *whole = outer->problem;
    const km_selection rows = km_training_rows(&scratch, &outer->folds, fold);
    km_problem part = *whole;
    km_search search;
    km_choice choice = {.examples = whole->examples};
    KM_TRY(km_arena_check(whole->task.ctx, &scratch));
    part.task = km_subtask(&whole->task, rows);
    part.scoring.details = false;
    const km_folds folds = km_folds_on(&scratch, &outer->folds, rows);
    KM_TRY(km_arena_check(whole->task.ctx, &scratch));
    km_search_start(&scratch, &part, &folds, &search);
    KM_TRY(strategy(&search, &choice));
    if (search.validation.stopped)
        return KM_ECANCELLED;
    *winner = choice.members->recipe;
    if (winner->hyperparameters)
        winner->hyperparameters = km_clone(arena, winner->hyperparameters,
                                           winner->kernel->overrides.hyperparameters->names.count, sizeof(double));
    return km_arena_check(whole->task.ctx, arena);
}

/* The luck falls with the root of the rows, and past these it is well within the score's error. */
static bool needs_nesting(const km_search *search, const km_choice *choice)
{
    enum { MOST_ROWS = 300, MOST_FOLDS = 10 };
    const km_examples *examples = search->problem->examples;
    const km_folds *folds = &search->folds;
    return choice->validated && search->count > 1 && !search->validation.stopped && examples->from_file &&
           !examples->libsvm_defaults && !folds->forward && folds->count > 2 && folds->count <= MOST_FOLDS &&
           (examples->groups ? examples->group_count : examples->points->count) <= MOST_ROWS &&
           folds->rows.count <= (size_t)10 * MOST_ROWS;
}

static km_status validate_winners(const km_search *search, km_strategy *strategy, bool *stopped, km_choice *choice)
{
    const km_problem *problem = search->problem;
    KM_MUTE(problem->task.ctx);
    km_search *outer = km_alloc(search->arena, 1, sizeof *outer);
    km_recipe *winners = km_alloc(search->arena, search->folds.count, sizeof *winners);
    KM_TRY(km_arena_check(problem->task.ctx, search->arena));
    for (size_t fold = 0; fold < search->folds.count; fold++) {
        const km_status status = choose_without(search->arena, search, strategy, fold, &winners[fold]);
        if (status == KM_ECANCELLED || status == KM_ETIMEOUT)
            *stopped = true;
        if (status != KM_OK) /* where a fold has no winner, the plain score is all that there is */
            return status == KM_EMEMORY || status == KM_ESYSTEM ? status : KM_OK;
    }
    km_search_start(search->arena, problem, &search->folds, outer);
    outer->validation.scoring.details = problem->scoring.details;
    KM_TRY(km_propose(outer, winners[0], winners, NULL, NULL));
    KM_TRY(km_search_run(outer, 0));
    choice->nested = outer->best;
    return KM_OK;
}

km_status km_nest(const km_search *search, km_strategy *strategy, km_choice *choice)
{
    bool stopped = false;
    if (needs_nesting(search, choice))
        KM_TRY(validate_winners(search, strategy, &stopped, choice));
    if (stopped)
        km_warn(search->problem->task.ctx,
                "the search was stopped before its score was nested, so that may be too good");
    return KM_OK;
}
