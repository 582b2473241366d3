/* --auto on strings and graphs. A kernel and its regulariser are chosen by cross-validation. The best of many scores is
 * too good, so the one that is reported is nested: each outer fold is predicted by a choice made without its rows. */
#include "auto/auto.h"
#include "auto/object_kernels.h"
#include "base/watch.h"
#include "search/axes.h"

enum {
    MOST_ROWS = 1500, /* that a choice is made on */
    SETTINGS = 4,     /* of the regulariser, for each kernel */
};

/* With several columns, kernel k is the sum of each column's k-th, or its last. */
size_t km_kernels_to_try(km_arena *arena, const km_examples *examples, const char ***sources)
{
    const km_kernel_list *lists = km_list_object_kernels(arena, examples);
    size_t count = 0;
    for (size_t c = 0; lists && c < examples->schema->objects; c++)
        count = km_max(count, lists[c].count);
    *sources = km_alloc(arena, count, sizeof **sources);
    for (size_t k = 0; k < count && !arena->failed; k++) {
        km_buffer sum = {.arena = arena};
        for (size_t c = 0; c < examples->schema->objects; c++)
            km_append(&sum, c ? " + %s" : "%s", lists[c].sources[km_min(k, lists[c].count - 1)]);
        (*sources)[k] = sum.text;
    }
    return count;
}

typedef struct {
    const km_search *outer;
    size_t count, choices_left;
    const char **sources;
    bool hurried;
} kernel_search;

/* Setting number s, from smooth to rough. */
static double setting_at(const km_axis *axis, size_t s)
{
    const double steps = 1.5 * ((double)s - (SETTINGS - 1) / 2.0) - 0.25;
    const double value = axis->centre * exp2(round(log2(axis->step) * axis->roughness * steps));
    return fmax(fmin(axis->whole ? round(value) : value, axis->most), axis->least);
}

static const km_parametrised_kernel *kernel_on(km_arena *arena, const km_problem *problem, const char *source)
{
    const km_examples *examples = problem->examples;
    const km_parametrised_kernel kernel = {
        problem->task.ctx, source, {NAN, NAN, NAN}, km_layout_of(arena, examples->schema), examples->points};
    return arena->failed ? NULL : km_clone(arena, &kernel, 1, sizeof kernel);
}

static km_status try_kernel(km_search *search, const char *source)
{
    KM_SCRATCH(scratch);
    KM_WATCH(search->problem->task.ctx, km_budget_cutoff(search->problem->task.budget, search->problem->task.ranks));
    const km_problem *problem = search->problem;
    const size_t first = search->count;
    km_recipe recipe = problem->start;
    km_task task = problem->task;
    recipe.kernel = kernel_on(search->arena, problem, source);
    KM_TRY(km_arena_check(task.ctx, search->arena));
    KM_TRY(km_provide_operator(&scratch, &recipe));
    task.gram = recipe.instance->gram; /* whose diagonal is the regulariser's unit */
    recipe.parameters.search_steps = km_search_steps(task.count);
    const km_axis axis = search->axes[0] = km_regulariser_axis(problem, recipe.method, &task);
    search->axis_count = axis.name != NULL;
    for (size_t s = 0; s < (axis.name ? SETTINGS : 1); s++) {
        const double value = axis.name ? setting_at(&axis, s) : 0;
        if (axis.name)
            km_set_axis(&axis, value, &recipe.parameters, NULL);
        KM_TRY(km_propose(search, recipe, NULL, &value, NULL));
    }
    return km_search_run(search, first);
}

/* A problem of its own on a sample of these rows, which no other row informs. Ridge regression has a Gaussian
 * process's means, and so chooses for one. */
static km_status set_apart(km_arena *arena, kernel_search *kernels, km_selection rows, km_problem *part)
{
    enum { FEWEST_OF_A_CLASS = 5 };
    const km_problem *whole = kernels->outer->problem;
    const km_task listed = km_subtask(&whole->task, rows);
    const km_selection sample =
        km_sample_rows(arena, &listed, fmin((double)MOST_ROWS / (double)rows.count, 1), FEWEST_OF_A_CLASS);
    const km_budget left = km_budget_left(km_budget_share(whole->task.budget, KM_SHARE_FOR_RIVALS));
    *part = *whole;
    KM_TRY(km_narrow_problem(arena, sample, part));
    part->task.budget = km_budget_share(left, 1 / (double)kernels->choices_left--);
    if (part->start.method->tune)
        part->start.method = km_method_named("krr");
    return KM_OK;
}

/* Leaves `chosen` as it is if the rows or the time are too few to score any kernel. */
static km_status choose(km_arena *arena, kernel_search *kernels, km_selection rows, km_search *search,
                        km_recipe *chosen)
{
    const km_problem *whole = kernels->outer->problem;
    km_problem *part = km_alloc(arena, 1, sizeof *part);
    km_folds folds = {0};
    KM_MUTE(whole->task.ctx);
    KM_TRY(km_arena_check(whole->task.ctx, arena));
    KM_TRY(set_apart(arena, kernels, rows, part));
    km_status status =
        km_make_folds(whole->task.ctx, arena, part->examples, KM_UNSET, whole->task.parameters->seed, &folds);
    km_search_start(arena, part, &folds, search);
    km_search_until(search, 1);
    search->calibrates = true;
    for (size_t k = 0; k < kernels->count && status == KM_OK && !search->validation.stopped; k++)
        status = try_kernel(search, kernels->sources[k]);
    kernels->hurried |= status == KM_ETIMEOUT || search->validation.stopped;
    if (status != KM_ETIMEOUT && status != KM_EDATA)
        KM_TRY(status);
    if (!search->best)
        return KM_OK;
    const km_recipe *best = &search->best->candidate.recipe;
    *chosen = (km_recipe){whole->start.method, best->parameters,
                          kernel_on(kernels->outer->arena, whole, best->kernel->source)};
    chosen->parameters.search_steps = 0;
    return km_arena_check(whole->task.ctx, kernels->outer->arena);
}

static km_status validate_choosing(km_search *outer, kernel_search *kernels)
{
    km_recipe *in_folds = km_alloc(outer->arena, outer->folds.count, sizeof *in_folds);
    KM_TRY(km_arena_check(outer->problem->task.ctx, outer->arena));
    for (size_t fold = 0; fold < outer->folds.count; fold++) {
        KM_SCRATCH(scratch);
        km_search inner;
        in_folds[fold] = outer->problem->start;
        KM_TRY(choose(&scratch, kernels, km_training_rows(&scratch, &outer->folds, fold), &inner, &in_folds[fold]));
    }
    outer->validation.task.budget = km_budget_share(outer->problem->task.budget, KM_SHARE_FOR_SEARCH);
    outer->validation.scoring.details = outer->problem->scoring.details;
    KM_TRY(km_propose(outer, in_folds[0], in_folds, NULL, NULL));
    KM_TRY(km_search_run(outer, 0));
    return km_require_best(outer);
}

static km_status tune_by_likelihood(const km_search *outer, const char *source, km_choice *choice)
{
    km_problem problem = *outer->problem;
    km_parametrised_kernel kernel = *problem.start.kernel;
    km_search search;
    km_hyperparameters *open = kernel.overrides.hyperparameters;
    *open = (km_hyperparameters){open->arena, open->open, .everything = true};
    kernel.source = source;
    problem.start.parameters = problem.options->fit;
    KM_TRY(km_pose_kernel(outer->arena, &kernel, true, &problem));
    km_search_start(outer->arena, &problem, NULL, &search);
    return km_maximise_likelihood(&search, choice);
}

km_status km_try_kernels(km_search *search, km_choice *choice)
{
    const km_problem *problem = search->problem;
    km_context *ctx = problem->task.ctx;
    kernel_search kernels = {search, .choices_left = search->folds.count + 1};
    km_search *inner = km_alloc(search->arena, 1, sizeof *inner);
    km_recipe chosen = problem->start;
    kernels.count = km_kernels_to_try(search->arena, problem->examples, &kernels.sources);
    KM_TRY(km_arena_check(ctx, search->arena));
    if (search->folds.count)
        KM_TRY(validate_choosing(search, &kernels));
    KM_TRY(choose(search->arena, &kernels, km_task_rows(&problem->task), inner, &chosen));
    if (kernels.hurried)
        km_warn(ctx, "--max-time is too short to try every kernel; the best so far is used");
    choice->inner = inner;
    choice->validated = search->best;
    if (chosen.method->tune)
        return tune_by_likelihood(search, inner->best ? chosen.kernel->source : kernels.sources[0], choice);
    if (inner->best && inner->axis_count)
        km_note_tuned(search->arena, inner->axes[0].name, inner->best->values[0], choice);
    chosen.parameters.probability |= km_are_discrete(problem->task.targets);
    km_choose_member(search->arena, chosen, 1, choice);
    return km_arena_check(ctx, search->arena);
}
