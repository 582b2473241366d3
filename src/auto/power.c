#include "auto/power.h"

#include "auto/additive.h"
#include "auto/goal.h"
#include "auto/network/bag.h"
#include "model/power.h"

/* The lowest power that is worth a trial. */
static double least_power(km_arena *arena, const km_task *task)
{
    const double much_skew = 1;
    const km_targets *targets = task->targets;
    if (km_are_discrete(targets) || targets->columns > 1)
        return 1;
    const km_goal goal = km_goal_on(arena, targets, km_task_rows(task));
    double least = INFINITY, skew = 0;
    for (size_t i = 0; i < task->count && !arena->failed; i++) {
        least = fmin(least, targets->values[i]);
        skew += km_goal_weight(&goal, i) * pow(km_goal_value(&goal, i, 0), 3) / (double)task->count;
    }
    return !(skew > much_skew) || least < 0 ? 1 : least > 0 ? 0 : 0.5;
}

static const km_problem *at_power(km_arena *arena, const km_problem *given, double power)
{
    const size_t n = given->examples->points->count;
    km_problem *problem = km_clone(arena, given, 1, sizeof *problem);
    km_examples *examples = km_clone(arena, given->examples, 1, sizeof *examples);
    double *values = km_alloc_raw(arena, n, sizeof *values);
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < n; i++)
        values[i] = km_to_power(power, examples->targets.values[i]);
    examples->targets.values = values;
    problem->examples = examples;
    problem->task.targets = &examples->targets;
    problem->task.parameters = &problem->start.parameters;
    problem->link = power == 1 ? KM_LINK_NONE : power == 0 ? KM_LINK_LOG : KM_LINK_SQUARE;
    return problem;
}

/* A skewed target's squared error hangs on a few rows, so the absolute error has an equal say. */
static km_status judge(km_search *search, const double *outputs, double *least)
{
    KM_SCRATCH(scratch);
    km_trial *trial = NULL;
    KM_TRY(km_propose_outputs(search, search->problem->start, outputs, &trial));
    const km_score score = km_held_out_score(&scratch, &trial->candidate.held_out, false);
    *least = fmin(*least, sqrt(km_score_metric(&score, KM_RMSE)) * sqrt(km_score_metric(&score, KM_MAE)));
    return km_arena_check(search->problem->task.ctx, &scratch);
}

/* The loss of the additive member, of the networks, or of their mean, whichever is least. */
static km_status measure(const km_problem *given, const km_knots *knots, const km_folds *folds, double power,
                         double *loss)
{
    KM_SCRATCH(scratch);
    const km_problem *problem = at_power(&scratch, given, power);
    const size_t n = folds->scored.count;
    double *networks = km_alloc_raw(&scratch, n, sizeof *networks),
           *additive = km_alloc_raw(&scratch, n, sizeof *additive),
           *everywhere = km_alloc_raw(&scratch, given->task.point_count, sizeof *everywhere);
    km_search search;
    KM_TRY(km_arena_check(given->task.ctx, &scratch));
    km_task task = problem->task;
    task.budget = km_budget_share(task.budget, KM_SHARE_FOR_ADDITIVE);
    for (size_t fold = 0; fold < folds->count; fold++) {
        km_task part = km_subtask(&task, km_training_rows(&scratch, folds, fold));
        part.budget = KM_UNLIMITED;
        KM_TRY(km_arena_check(task.ctx, &scratch));
        KM_TRY(km_fit_additive(&scratch, &part, problem->examples, &knots[fold], everywhere, NULL));
        for (size_t j = folds->starts[fold]; j < folds->starts[fold + 1]; j++)
            additive[j] = everywhere[folds->scored.rows[j]];
    }
    *loss = INFINITY;
    km_search_start(&scratch, problem, folds, &search);
    KM_TRY(judge(&search, additive, loss));
    if (km_has_directions(task.schema)) /* then it is the additive member that the scale must suit */
        return KM_OK;
    KM_TRY(
        km_add_networks(&scratch, &task, problem->examples, folds, knots, folds->count, 1, networks, &(km_member){0}));
    KM_TRY(judge(&search, networks, loss));
    for (size_t j = 0; j < n; j++)
        additive[j] = (additive[j] + networks[j]) / 2;
    return judge(&search, additive, loss);
}

km_status km_choose_power(km_search *search, const km_knots *knots)
{
    enum { MOST_ROWS = 4000, ENOUGH_HELD_OUT = 800 };
    static const double powers[] = {1, 0.5, 0};
    const double least_gain = 0.01;
    KM_SCRATCH(scratch);
    const km_problem *given = search->problem;
    const km_task *task = &given->task;
    const double lowest = least_power(&scratch, task);
    if (lowest == 1)
        return km_arena_check(task->ctx, &scratch);
    const km_selection rows = km_sample_rows(&scratch, task, fmin(MOST_ROWS / (double)task->count, 1), 1);
    km_problem sample = *given;
    km_folds folds = {search->folds.dealt,
                      km_gather(&scratch, search->folds.fold_of, sizeof(uint32_t), rows.rows, rows.count)};
    KM_TRY(km_narrow_problem(&scratch, rows, &sample));
    folds = km_folds_on(&scratch, &folds, km_task_rows(&sample.task));
    KM_TRY(km_arena_check(task->ctx, &scratch));
    folds = km_first_folds(&folds, ENOUGH_HELD_OUT);
    double best = 1, bar = INFINITY;
    for (size_t k = 0; k < KM_COUNT(powers) && powers[k] >= lowest; k++) {
        double loss = 0;
        KM_TRY(measure(&sample, knots, &folds, powers[k], &loss));
        if (!(loss < bar))
            continue;
        best = powers[k];
        bar = loss * (k ? 1 : 1 - least_gain);
    }
    const km_problem *chosen = best == 1 ? given : at_power(search->arena, given, best);
    KM_TRY(km_arena_check(task->ctx, search->arena));
    search->problem = chosen;
    search->validation.task = chosen->task;
    return KM_OK;
}
