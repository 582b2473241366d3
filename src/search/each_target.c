/* Several targets, each with a choice of its own. They share the folds, and one score. */
#include "search/search.h"

/* The held-out predictions of all the targets. */
typedef struct {
    size_t width;
    uint32_t *places; /* of each point, among the rows that are scored */
    double *outputs;  /* NaN where a target has a gap */
    km_fit_tally fits;
} joint_predictions;

static void join_predictions(const km_candidate *candidate, size_t target, joint_predictions *joint)
{
    const km_held_out *held_out = &candidate->held_out;
    for (size_t j = 0; j < held_out->rows.count; j++)
        joint->outputs[joint->places[held_out->rows.rows[j]] * joint->width + target] = held_out->numbers[j];
    km_join_solver_statuses(&joint->fits.solver_status, candidate->fits.solver_status);
    joint->fits.jitter = fmax(joint->fits.jitter, candidate->fits.jitter);
}

static km_status choose_for(const km_search *whole, km_strategy *strategy, size_t target, km_search *search,
                            joint_predictions *joint, km_choice *choice)
{
    km_arena *arena = whole->arena;
    km_problem *part = &whole->problem->by_target[target];
    const km_budget budget = whole->problem->task.budget;
    const double now = km_now(),
                 end = budget.start + (budget.deadline - budget.start) * (double)(target + 1) / (double)joint->width;
    const char *name = km_target_name(part->examples->schema, target);
    const km_folds folds =
        whole->folds.count ? km_folds_on(arena, &whole->folds, km_task_rows(&part->task)) : (km_folds){0};
    km_choice own = {.examples = part->examples};
    KM_TRY(km_arena_check(part->task.ctx, arena));
    for (size_t fold = 0; fold < folds.count; fold++)
        if (km_held_out_rows(&folds, fold).count == folds.rows.count)
            return km_fail(part->task.ctx, KM_EDATA, "too few rows have the target \"%.60s\" to make folds", name);
    part->task.budget = (km_budget){now, end};
    km_search_start(arena, part, &folds, search);
    KM_TRY(strategy(search, &own));
    own.members->recipe.name = name;
    km_choose_member(arena, own.members->recipe, 1, choice);
    for (size_t k = 0; k < own.tuned_count; k++)
        km_note_tuned(arena, km_print(arena, "%s_%s", own.tuned[k].name, name), own.tuned[k].value, choice);
    if (own.validated && own.validated->candidate.held_out.rows.count < folds.scored.count)
        return km_fail(part->task.ctx, KM_EOPTION, "--max-time is too short for the folds of every target");
    if (own.validated)
        join_predictions(&own.validated->candidate, target, joint);
    return km_arena_check(part->task.ctx, arena);
}

km_status km_choose_for_each_target(km_search *search, km_strategy *strategy, km_choice *choice)
{
    KM_SCRATCH(scratch);
    const km_task *task = &search->problem->task;
    const km_selection scored = search->folds.scored;
    const size_t width = task->targets->columns;
    joint_predictions joint = {width,
                               km_alloc(&scratch, task->point_count, sizeof(uint32_t)),
                               km_alloc(&scratch, scored.count, width * sizeof(double)),
                               {KM_OK, search->folds.count}};
    km_search *searches = km_alloc(search->arena, width, sizeof *searches);
    if (!searches || scratch.failed)
        return km_out_of_memory(task->ctx);
    choice->by_target = searches;
    for (uint32_t j = 0; j < scored.count; j++)
        joint.places[scored.rows[j]] = j;
    for (size_t k = 0; k < scored.count * width; k++)
        joint.outputs[k] = NAN;
    for (size_t target = 0; target < width; target++) {
        KM_TRY(choose_for(search, strategy, target, &searches[target], &joint, choice));
        search->completed += searches[target].completed;
        search->validation.stopped |= searches[target].validation.stopped;
    }
    if (!search->folds.count)
        return KM_OK;
    KM_TRY(km_propose_outputs(search, search->problem->start, joint.outputs, &choice->validated));
    choice->validated->candidate.fits = joint.fits;
    return KM_OK;
}
