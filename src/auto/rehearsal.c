/* The last fit has more rows than a fold's, and a kernel that has learned for longer. Mostly that changes little. But
 * where there is hardly any noise, its errors are far smaller than the folds' are, and intervals from those would be
 * too wide. So there the last steps are rehearsed without the first fold's rows. */
#include "auto/committee.h"

#include "auto/goal.h"

enum { PARTS = 6 };

/* The errors are then still falling fast from a batch's rows to a fold's. */
static bool gains_from_rows(km_arena *arena, const km_committee *all)
{
    const double much_weight = 0.5, steep = 0.75;
    const km_task *task = &all->problem->task;
    const km_goal goal = km_goal_on(arena, task->targets, km_task_rows(task));
    const km_kernel_member *member = &all->kernels[KM_SEAT_LEARNED];
    if (arena->failed || km_are_discrete(task->targets) || goal.width > 1 || all->problem->link ||
        all->search->folds.forward || all->weights[KM_SEAT_LEARNED] < much_weight)
        return false;
    return member->trial->loss < steep * km_metric_unexplained(member->kernels) * pow(goal.deviations[0], 2);
}

/* Each holds out a part of the first fold, and trains on all the other rows. */
static km_folds cut_first_fold(km_arena *arena, const km_folds *folds, const km_examples *examples)
{
    enum { MANY_ROWS = 10000 }; /* whose folds are small enough */
    const uint32_t parts = folds->rows.count < MANY_ROWS ? PARTS : 1;
    uint32_t *part_of = km_alloc_raw(arena, examples->points->count, sizeof *part_of);
    for (uint32_t i = 0; part_of && i < examples->points->count; i++)
        part_of[i] = folds->fold_of[i] ? parts : (uint32_t)(km_mix(examples->groups ? examples->groups[i] : i) % parts);
    return part_of ? km_folds_on(arena, &(km_folds){parts, part_of}, folds->rows) : (km_folds){0};
}

/* By their roots, as the spread is learned, since a few rows far out have most of the error. */
static double compare_errors(km_arena *arena, const km_committee *all, const km_held_out *rehearsed)
{
    const double *targets = all->problem->task.targets->values, *blended = km_trial_outputs(all->search->best),
                 *before = km_trial_outputs(all->trials[KM_SEAT_LEARNED]);
    const km_selection rows = km_held_out_rows(&all->search->folds, 0);
    double *after = km_alloc_raw(arena, all->problem->task.point_count, sizeof *after), then = 0, now = 0;
    for (size_t j = 0; after && j < rows.count; j++)
        after[rehearsed->rows.rows[j]] = rehearsed->numbers[j];
    for (size_t j = 0; after && j < rows.count; j++) {
        const double error = blended[j] - targets[rows.rows[j]];
        then += sqrt(fabs(error));
        now += sqrt(fabs(error + all->weights[KM_SEAT_LEARNED] * (after[rows.rows[j]] - before[j])));
    }
    return now < then ? pow(now / then, 2) : 1;
}

km_status km_rehearse(km_committee *all)
{
    KM_SCRATCH(scratch);
    const km_problem *problem = all->problem;
    const km_kernel_member *member = &all->kernels[KM_SEAT_LEARNED];
    km_context *ctx = problem->task.ctx;
    if (!gains_from_rows(&scratch, all))
        return km_arena_check(ctx, &scratch);
    const km_selection rows = km_training_rows(&scratch, &all->search->folds, 0);
    const km_folds parts = cut_first_fold(&scratch, &all->search->folds, problem->examples);
    km_learned_kernel kernel = km_metric_copy(&scratch, member->kernels);
    km_recipe recipe;
    km_search search;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_learn_further(&problem->task, rows, all->effort, &all->stopped, &kernel));
    KM_TRY(km_member_recipe(&scratch, problem, problem->examples, member, &kernel, 0, &recipe));
    km_search_start(&scratch, problem, &parts, &search);
    KM_TRY(km_propose(&search, recipe, NULL, NULL, NULL));
    KM_TRY(km_search_run(&search, 0));
    if (search.best)
        all->error_ratio = compare_errors(&scratch, all, &search.best->candidate.held_out);
    return km_arena_check(ctx, &scratch);
}
