#include "auto/kernel_member.h"

#include "base/parallel.h"
#include "search/axes.h"

enum { SMALL_BATCH = 192, LARGE_BATCH = KM_MOST_BATCH, MANY_ROWS = 6000 };
enum { ROUND_STEPS = 20, FOLD_STEPS = 70, LAST_STEPS = 30 };
static const double usual_rate = 0.1;

typedef struct {
    const km_task *task;
    const km_selection *rows; /* that each fold learns from */
    km_learned_kernel *kernels;
    size_t folds;
    km_schedule schedule;
} fold_learning;

/* More rows can teach more, so the steps grow with their root, up to a limit. */
static km_schedule plan_steps(const km_task *task, double steps, double rate, double share, atomic_bool *stopped)
{
    const double usual_rows = 3000, most_growth = 6;
    const double growth = fmin(sqrt(fmax((double)task->count / usual_rows, 1)), most_growth);
    return (km_schedule){(size_t)(steps * growth), task->count < MANY_ROWS ? SMALL_BATCH : LARGE_BATCH, rate,
                         km_budget_share(task->budget, share).deadline, .stopped = stopped};
}

static km_status learn_fold(void *argument, size_t fold, size_t last, size_t worker)
{
    const fold_learning *job = argument;
    const size_t at_once = job->task->ctx->threads * km_rank_count(job->task->ranks),
                 rounds_left = km_pieces(job->folds, at_once) - fold / at_once;
    km_schedule schedule = job->schedule;
    (void)last;
    (void)worker;
    schedule.deadline = km_now() + (schedule.deadline - km_now()) / (double)rounds_left;
    return km_is_mine(job->task->ranks, fold) ? km_metric_learn(&job->kernels[fold], job->rows[fold], schedule) : KM_OK;
}

static km_status learn_each_fold(fold_learning job)
{
    const km_status status = km_parallel(job.task->ctx, job.folds, 1, learn_fold, &job);
    *job.schedule.stopped |= status == KM_ECANCELLED;
    if (status != KM_ECANCELLED)
        KM_TRY(status);
    for (size_t fold = 0; fold < job.folds; fold++)
        KM_TRY(km_metric_broadcast(job.task->ranks, fold, &job.kernels[fold]));
    return KM_OK;
}

km_status km_learn_in_folds(const km_search *search, const km_examples *examples, const km_knots *knots, double effort,
                            atomic_bool *stopped, km_kernel_member *round, km_kernel_member *learned)
{
    KM_SCRATCH(scratch);
    const km_task *task = &search->problem->task;
    const size_t folds = search->folds.count;
    km_selection *rows = km_alloc(&scratch, folds, sizeof *rows);
    *round = (km_kernel_member){.kernels = km_alloc(search->arena, folds, sizeof(km_learned_kernel))};
    *learned = (km_kernel_member){.kernels = km_alloc(search->arena, folds, sizeof(km_learned_kernel))};
    for (size_t fold = 0; fold < folds && rows; fold++)
        rows[fold] = km_training_rows(&scratch, &search->folds, fold);
    if (!rows || scratch.failed || search->arena->failed)
        return km_out_of_memory(task->ctx);
    for (size_t fold = 0; fold < folds; fold++)
        KM_TRY(km_metric_start(task->ctx, search->arena, examples, &knots[fold], rows[fold],
                               km_random_start(task->parameters->seed, 2 + fold), &round->kernels[fold]));
    const km_schedule second = plan_steps(task, FOLD_STEPS * effort, usual_rate, KM_SHARE_FOR_FOLD_KERNELS, stopped);
    const km_schedule first = {.steps = ROUND_STEPS,
                               .batch = second.batch,
                               .rate = 2 * usual_rate,
                               .deadline = km_budget_share(task->budget, KM_SHARE_FOR_ROUND_KERNELS).deadline,
                               .round = true,
                               .stopped = stopped};
    KM_TRY(learn_each_fold((fold_learning){task, rows, round->kernels, folds, first}));
    for (size_t fold = 0; fold < folds; fold++)
        learned->kernels[fold] = km_metric_copy(search->arena, &round->kernels[fold]);
    KM_TRY(km_arena_check(task->ctx, search->arena));
    return learn_each_fold((fold_learning){task, rows, learned->kernels, folds, second});
}

/* Where little is left unexplained, much of that is the kernel's own fault and not noise, so learning longer pays. */
km_status km_learn_further(const km_task *task, km_selection rows, double effort, atomic_bool *stopped,
                           km_learned_kernel *kernel)
{
    enum { FEWEST_FOR_MORE = 1000 };
    const double little_noise = 0.4;
    km_schedule last = plan_steps(task, LAST_STEPS * effort, usual_rate / 2, KM_SHARE_FOR_LAST_KERNEL, stopped);
    if (task->count >= FEWEST_FOR_MORE && km_metric_unexplained(kernel) < little_noise)
        last = (km_schedule){5 * last.steps, LARGE_BATCH, usual_rate, last.deadline, .stopped = stopped};
    if (km_is_mine(task->ranks, 0))
        KM_TRY(km_metric_learn(kernel, rows, last));
    return km_metric_broadcast(task->ranks, 0, kernel);
}

km_status km_pool_kernels(const km_search *search, const km_examples *examples, km_kernel_member *member)
{
    km_learned_kernel *kernel = member->kernels;
    if (examples->time_column) /* a fold's earlier rows say less of the trend */
        KM_TRY(km_metric_level_targets(search->arena, examples, km_task_rows(&search->problem->task), kernel));
    if (!kernel->knots.screened) /* else each fold chose its own features */
        km_metric_average(kernel, member->kernels, search->folds.count);
    return KM_OK;
}

/* Settings of a method's regulariser, a step apart from smooth to rough. */
typedef struct {
    km_axis axis;
    int first, last; /* in steps from the setting that suits the kernel */
} ladder;

static km_rung rung_of(const ladder *settings, int step)
{
    return (km_rung){settings->axis, pow(settings->axis.step, settings->axis.roughness * step)};
}

/* A ridge or a penalty starts from the learned one. Single precision cannot learn one far below 0.001, so from there
 * smaller ridges are tried too. Any other method tries the range of its first axis. */
static ladder ladder_of(const km_problem *problem, const km_task *fold, double learned_ridge)
{
    const double small_ridge = 1e-3, ridge_step = 30, few_rows = 2000;
    const km_method *method = problem->start.method;
    ladder settings = {km_regulariser_axis(problem, method, fold), -2, 3};
    if (method->ridge)
        settings.axis =
            (km_axis){.name = km_options_given(problem->options, method->ridge_option) ? NULL : method->ridge_option,
                      .hyperparameter = KM_NONE,
                      .offset = method->ridge_offset,
                      .roughness = -1,
                      .step = ridge_step,
                      .most = INFINITY};
    if (km_takes_learned_ridge(method) || !settings.axis.name) {
        settings.first = 0;
        settings.last =
            method->ridge && settings.axis.name && learned_ridge < small_ridge && (double)fold->count < few_rows ? 2
                                                                                                                 : 0;
    }
    return settings;
}

/* Rougher settings take longer. So with a single fold, a ladder ends with the first that is not the best so far. */
static km_status climb_ladder(km_search *search, const km_recipe *recipes, const ladder *settings,
                              km_kernel_member *member)
{
    const km_task *task = &search->problem->task;
    const int at_once = search->folds.count > 1 ? settings->last - settings->first + 1 : 1;
    for (int step = settings->first; step <= settings->last; step += at_once) {
        const size_t start = search->count;
        const km_trial *before = member->trial;
        for (int k = 0; k < at_once; k++)
            KM_TRY(km_propose_rung(search, member->kernels, recipes, &member->text, rung_of(settings, step + k)));
        KM_TRY(km_search_run(search, start));
        for (int k = 0; k < at_once; k++) {
            km_trial *trial = search->trials[start + (size_t)k];
            if (trial->merit > (member->trial ? member->trial->merit : -(double)INFINITY)) {
                member->trial = trial;
                member->rung = rung_of(settings, step + k);
            }
        }
        if (member->trial && (member->trial == before ||
                              km_budget_expired(km_budget_share(task->budget, KM_SHARE_FOR_RIVALS), task->ranks)))
            break;
    }
    return KM_OK;
}

km_status km_try_kernel_member(km_search *search, bool with_text, km_kernel_member *member)
{
    KM_SCRATCH(scratch);
    const km_problem *problem = search->problem;
    const size_t folds = search->folds.count;
    km_task fold = km_subtask(&problem->task, km_training_rows(&scratch, &search->folds, 0));
    km_recipe *recipes = NULL;
    member->text.ridge_share = 1;
    KM_TRY(km_learned_recipes(&scratch, problem, problem->examples, member->kernels, folds, &member->text, &recipes));
    fold.gram = recipes->instance->gram;
    const ladder settings = ladder_of(problem, &fold, km_metric_ridge(member->kernels));
    if (with_text)
        KM_TRY(km_choose_text_terms(search, member->kernels, rung_of(&settings, 0), &member->text));
    if (member->text.count)
        KM_TRY(
            km_learned_recipes(&scratch, problem, problem->examples, member->kernels, folds, &member->text, &recipes));
    for (size_t k = 0; k < folds; k++) {
        recipes[k].name = member->name;
        recipes[k].parameters.offsets = member->offsets ? member->offsets[k] : NULL;
    }
    /* The table of scores needs its text after its operator has gone. */
    const km_parametrised_kernel described = {.source = km_copy_text(search->arena, recipes->kernel->source)};
    const size_t start = search->count;
    search->axes[0] = settings.axis;
    search->axis_count = settings.axis.name != NULL;
    KM_TRY(climb_ladder(search, recipes, &settings, member));
    for (size_t t = start; t < search->count; t++)
        search->trials[t]->candidate.recipe.kernel = km_clone(search->arena, &described, 1, sizeof described);
    return km_arena_check(problem->task.ctx, search->arena);
}

km_status km_member_recipe(km_arena *arena, const km_problem *problem, const km_examples *examples,
                           const km_kernel_member *member, const km_learned_kernel *kernel, size_t fit,
                           km_recipe *recipe)
{
    km_recipe *made = NULL;
    KM_TRY(km_learned_recipes(arena, problem, examples, kernel, 1, &member->text, &made));
    *recipe = km_recipe_at(*made, member->rung, km_rung_value(problem, kernel, &member->text, member->rung));
    recipe->name = member->name;
    recipe->parameters.offsets = member->offsets ? member->offsets[fit] : NULL;
    if (member->landmarks)
        recipe->parameters.basis = km_landmarks(member->landmarks);
    return KM_OK;
}
