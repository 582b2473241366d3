/* --tune for a method that has a search of its own, which needs no folds. Any that there are only score its choice. */
#include "base/watch.h"
#include "fit/repair.h"
#include "search/search.h"

#include <string.h>

static km_status tune_in_time(const km_recipe *recipe, const km_task *task, double *ridge)
{
    KM_SCRATCH(scratch);
    km_parametrised_kernel kernel = *recipe->kernel;
    if (km_repairs(task->parameters))
        KM_TRY(km_repair_points(&scratch, task, &kernel));
    KM_WATCH(task->ctx, km_budget_cutoff(task->budget, NULL));
    return recipe->method->tune(task, &kernel, ridge);
}

km_status km_maximise_likelihood(km_search *search, km_choice *choice)
{
    const km_task *task = &search->problem->task;
    km_recipe recipe = search->problem->start;
    const km_method *method = recipe.method;
    const km_hyperparameters *open = recipe.kernel->overrides.hyperparameters;
    km_task alone = *task;
    double ridge = method->ridge(task, km_target_variance(task));
    alone.ranks = NULL;
    alone.budget = km_budget_share(task->budget, KM_SHARE_FOR_SEARCH);
    KM_TRY(tune_in_time(&recipe, &alone, &ridge));
    KM_TRY(km_broadcast(task->ranks, 0, &ridge, sizeof ridge)); /* their clocks may have stopped them apart */
    KM_TRY(km_broadcast(task->ranks, 0, open->values, open->names.count * sizeof *open->values));
    if (km_budget_expired(alone.budget, NULL))
        km_warn(task->ctx, "tuning stopped at --max-time, with the best parameters so far");
    memcpy((char *)&recipe.parameters + method->ridge_offset, &ridge, sizeof ridge);
    recipe.parameters.amplitude = 0;
    recipe.instance = NULL;
    km_choose_member(search->arena, recipe, 1, choice);
    for (size_t k = 0; k < open->names.count; k++)
        if (km_hyperparameter_is_named(open, k))
            km_note_tuned(search->arena, km_dictionary_key(&open->names, k), open->values[k], choice);
    km_note_tuned(search->arena, method->ridge_option, ridge, choice);
    KM_TRY(km_arena_check(task->ctx, search->arena));
    if (!search->folds.count)
        return KM_OK;
    search->validation.scoring.details = search->problem->scoring.details;
    KM_TRY(km_propose(search, recipe, NULL, NULL, NULL));
    KM_TRY(km_search_run(search, 0));
    choice->validated = search->best;
    return km_require_best(search);
}
