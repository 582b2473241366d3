/* The members that stand on features. They come finished, with their outputs for the folds. */
#include "auto/additive.h"
#include "auto/committee.h"
#include "auto/network/bag.h"
#include "base/parallel.h"
#include "fit/response.h"

#include <string.h>

static km_status enter_outputs(km_committee *all, km_seat s, const double *outputs)
{
    km_recipe recipe = all->problem->start;
    recipe.name = all->finished[s].name = km_seat_names[s];
    if (km_are_discrete(all->problem->task.targets))
        recipe.method = km_method_named("logistic");
    all->finished[s].method = recipe.method->name;
    recipe.kernel = km_clone(all->search->arena, &(km_parametrised_kernel){.source = all->finished[s].kernel}, 1,
                             sizeof(km_parametrised_kernel));
    return km_propose_outputs(all->search, recipe, outputs, &all->trials[s]);
}

static km_status fit_additive_once(void *argument, size_t fold, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    km_committee *all = argument;
    const km_folds *folds = &all->search->folds;
    const bool whole = fold == folds->count;
    km_task task = all->problem->task;
    (void)last;
    (void)worker;
    task = km_subtask(&task, whole ? km_task_rows(&task) : km_training_rows(&scratch, folds, fold));
    task.budget = all->problem->task.ranks ? KM_UNLIMITED : km_budget_share(task.budget, KM_SHARE_FOR_ADDITIVE);
    KM_TRY(km_arena_check(task.ctx, &scratch));
    km_member of_fold = {0}, *member = whole                   ? &all->finished[KM_SEAT_ADDITIVE]
                                       : all->directed_outputs ? &of_fold
                                                               : NULL;
    KM_TRY(km_fit_additive(whole ? all->search->arena : &scratch, &task, all->problem->examples,
                           &all->fine_knots[whole ? folds->dealt : fold], all->additive_outputs[fold], member));
    if (!member || !all->directed_outputs)
        return KM_OK;
    return km_split_off_directed(all, fold, member, whole ? all->search->arena : &scratch);
}

km_status km_enter_additive(km_committee *all)
{
    KM_SCRATCH(scratch);
    const km_task *task = &all->problem->task;
    const km_folds *folds = &all->search->folds;
    const size_t width = km_response_width(task->targets);
    km_arena *arena = all->search->arena;
    double *held_out = km_alloc_raw(&scratch, folds->scored.count, width * sizeof *held_out);
    all->additive_outputs = km_alloc(arena, folds->count + 1, sizeof(double *));
    for (size_t fit = 0; fit <= folds->count && all->additive_outputs; fit++)
        all->additive_outputs[fit] = km_alloc_raw(arena, task->point_count, width * sizeof(double));
    if (km_has_directions(task->schema))
        all->directed_outputs = km_alloc(arena, folds->count + 1, sizeof(double *));
    for (size_t fit = 0; fit <= folds->count && all->directed_outputs; fit++)
        all->directed_outputs[fit] = km_alloc(arena, task->point_count, width * sizeof(double));
    if (arena->failed || scratch.failed)
        return km_out_of_memory(task->ctx);
    KM_TRY(km_parallel(task->ctx, folds->count + 1, 1, fit_additive_once, all));
    for (size_t j = 0; j < folds->scored.count; j++) {
        const uint32_t row = folds->scored.rows[j];
        memcpy(held_out + j * width, all->additive_outputs[folds->fold_of[row]] + row * width, width * sizeof(double));
    }
    KM_TRY(enter_outputs(all, KM_SEAT_ADDITIVE, held_out));
    all->directed.method = all->finished[KM_SEAT_ADDITIVE].method;
    return KM_OK;
}

/* There is a network for each fold that is scored. On small tables, where they differ most and cost least, the other
 * folds get one too. */
static km_status add_networks(km_committee *all, double effort, double share, double *held_out)
{
    enum { FEW_ROWS = 10000, FEW_NUMBERS = 1000000, FEWEST = 2 };
    km_task task = all->problem->task;
    const km_folds *folds = &all->search->folds;
    const bool small = task.count < FEW_ROWS && task.count * all->free_knots->count < FEW_NUMBERS;
    const size_t count = small ? folds->dealt : km_max(folds->count, FEWEST);
    task.budget = km_budget_share(task.budget, share);
    return km_add_networks(all->search->arena, &task, all->free_examples, folds, all->free_knots,
                           count * (size_t)effort, all->effort, held_out, &all->finished[KM_SEAT_NETWORK]);
}

km_status km_enter_networks(km_committee *all)
{
    KM_SCRATCH(scratch);
    const km_task *task = &all->problem->task;
    const km_folds *folds = &all->search->folds;
    const size_t width = km_response_width(task->targets);
    double *held_out = km_alloc_raw(&scratch, folds->scored.count, width * sizeof *held_out);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(add_networks(all, 1, KM_SHARE_FOR_NETWORKS, held_out));
    for (size_t at = 0; all->directed_outputs && at < folds->scored.count * width; at++) {
        const uint32_t row = folds->scored.rows[at / width];
        held_out[at] += all->directed_outputs[folds->fold_of[row]][row * width + at % width];
    }
    return enter_outputs(all, KM_SEAT_NETWORK, held_out);
}

/* The mean of more networks is better, but worth the time only where they have much of the weight. Those that the time
 * cut short would be worse, so they are added only if it has room for as long again as all has taken so far. */
km_status km_reinforce_networks(km_committee *all)
{
    const double much = 0.25;
    const km_task *task = &all->problem->task;
    if (all->weights[KM_SEAT_NETWORK] < much / all->effort || all->stopped ||
        km_budget_expired(km_budget_share(task->budget, KM_SHARE_FOR_NETWORKS), task->ranks))
        return KM_OK;
    return add_networks(all, all->effort, KM_SHARE_FOR_RIVALS, NULL);
}
