#include "api/pose.h"

#include "api/kernel_choice.h"
#include "api/repair_choice.h"
#include "auto/auto.h"
#include "base/random.h"
#include "fit/pilot.h"
#include "fit/repair.h"
#include "model/formats/formats.h"
#include "table/encode/examples.h"

#include <string.h>

/* Ranks that differed in any of these would take different steps, and mix up their sums. */
static km_status check_ranks_agree(const km_problem *problem)
{
    const km_task *task = &problem->task;
    const km_points *points = problem->examples->points;
    struct {
        uint64_t rows;
        char machine[128];
    } mine = {0}, first;
    if (!task->ranks)
        return KM_OK;
    KM_SCRATCH(scratch);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &points->numbers);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0; i < points->count; i++)
        mine.rows = km_mix(mine.rows + km_point_fingerprint(points, i, buffer) + task->targets->classes[i]);
    for (size_t k = 0; k < points->count * task->targets->columns; k++)
        mine.rows = km_mix_real(mine.rows, task->targets->values[k]);
    for (size_t i = 0; i < points->count && task->targets->weights; i++)
        mine.rows = km_mix_real(mine.rows, task->targets->weights[i]);
    for (size_t i = 0; i < points->count * task->targets->error_columns; i++)
        mine.rows = km_mix_real(mine.rows, task->targets->errors[i]);
    mine.rows += problem->examples->digest;
    snprintf(mine.machine, sizeof mine.machine, "%s%s, %.40s, %zu threads and %zu bytes",
             task->ctx->uses_cuda ? "cuda, " : "", km_vector_path(), km_blas_core(), task->ctx->threads,
             task->ctx->memory);
    first = mine;
    KM_TRY(km_broadcast(task->ranks, 0, &first, sizeof first));
    if (strcmp(mine.machine, first.machine) != 0)
        return km_fail(task->ctx, KM_ESYSTEM,
                       "rank %zu has %s, but rank 0 has %s; set --device, KERNMACH_SIMD and OPENBLAS_CORETYPE alike",
                       task->ranks->own, mine.machine, first.machine);
    return mine.rows == first.rows ? KM_OK
                                   : km_fail(task->ctx, KM_EDATA, "%s has other rows for rank %zu than for rank 0",
                                             problem->examples->source, task->ranks->own);
}

static km_status check_scorable(const km_plan *plan, const km_problem *problem)
{
    const km_task *task = &problem->task;
    bool has_outliers = false;
    if (km_scores_values(&problem->scoring) && !isfinite(km_target_variance(task) * (double)task->count))
        return km_fail(plan->ctx, KM_EDATA, "the target is so large that its squared errors overflow; scale it down");
    if (plan->method->rule != KM_RULE_INLIER || plan->strategy == km_fit_as_given)
        return KM_OK;
    for (size_t i = 0; i < task->count; i++) /* on inliers alone, the best model would take in everything */
        has_outliers |= km_actual_class(task->targets, i) == 0;
    return has_outliers ? KM_OK
                        : km_fail(plan->ctx, KM_EDATA, "to tune %s, give a target of 1, and of -1 for known outliers",
                                  plan->method->name);
}

/* Refuses, before any work, a model that libsvm's format could not hold. */
static km_status check_libsvm(const km_plan *plan, const km_schema *schema, const char *kernel)
{
    km_member member = {.method = plan->method->name, .kernel = kernel};
    if (plan->options.search.threshold)
        return km_fail(plan->ctx, KM_EOPTION, "--model-format libsvm cannot hold a threshold");
    if (km_approximates(&plan->options.fit))
        return km_fail(plan->ctx, KM_EOPTION, "libsvm's model format cannot hold --nystrom or --fourier");
    return km_check_libsvm(plan->ctx, &(km_model){.schema = *schema, 1, &member});
}

/* With the fewest steps and the smallest cells, learning a kernel still takes some work for each row. */
static km_status sample_for_learning(km_arena *arena, km_problem *problem)
{
    const double for_a_row = 4e6, for_a_feature = 4e4, fewest_rows = 5000;
    const km_task *task = &problem->task;
    const km_matrix *numbers = &problem->examples->points->numbers;
    const size_t all = task->count;
    const double work = for_a_row + for_a_feature * (km_is_sparse(numbers) ? 0 : (double)numbers->columns),
                 rows = fmax(km_budget_operations(task->budget, task->ctx) / work, fewest_rows);
    if (km_approximates(task->parameters) || (double)all <= rows)
        return KM_OK;
    KM_TRY(km_narrow_problem(arena, km_sample_rows(arena, task, rows / (double)all, 1), problem));
    km_warn(task->ctx, "--max-time is too short for %zu rows, so the model is fitted to a sample of %zu", all,
            task->count);
    return KM_OK;
}

/* What a search leaves open in the kernel; NULL without a search. */
static km_hyperparameters *open_parameters(km_arena *arena, const km_plan *plan)
{
    const km_grid *grid = &plan->options.search.grid;
    const bool keeps_kernel = plan->options.search.keeps_kernel,
               everything = km_tunes_by_likelihood(plan) && !keeps_kernel;
    km_buffer names = {.arena = arena};
    if (plan->strategy == km_fit_as_given)
        return NULL;
    km_append(&names, grid->count || keeps_kernel ? " " : plan->options.kernel.gamma > 0 ? "length" : "gamma length");
    for (size_t a = 0; a < grid->count; a++)
        km_append(&names, " %s", grid->axes[a].name);
    return km_clone(arena, &(km_hyperparameters){arena, names.text, .everything = everything}, 1,
                    sizeof(km_hyperparameters));
}

typedef struct {
    km_arena *arena;
    const km_parametrised_kernel *kernel;
    bool given;
    const km_problem *whole;
    km_problem *posed;
} posing;

static km_status pose_on_rows(void *user, const km_task *task)
{
    const posing *job = user;
    km_problem problem = *job->whole;
    if (task->count < job->whole->task.count)
        KM_TRY(km_narrow_problem(job->arena, km_task_rows(task), &problem));
    KM_TRY(km_pose_kernel(job->arena, job->kernel, job->given, &problem));
    *job->posed = problem;
    job->posed->task.parameters = &job->posed->start.parameters;
    return KM_OK;
}

/* An operator starts with K(x,x) for every point, which for long strings or large graphs can take all the time. */
static km_status pose_in_time(km_arena *arena, const km_parametrised_kernel *kernel, bool given, km_problem *problem)
{
    const km_problem whole = *problem;
    km_task timed = whole.task;
    size_t rows = 0;
    if (!timed.schema->objects || km_approximates(timed.parameters))
        timed.budget = KM_UNLIMITED;
    KM_TRY(
        km_attempt_in_time(arena, &timed, NULL, pose_on_rows, &(posing){arena, kernel, given, &whole, problem}, &rows));
    if (rows < timed.count)
        km_warn(timed.ctx, "--max-time is too short to evaluate the kernel on %zu rows, so only %zu are used",
                timed.count, rows);
    return KM_OK;
}

static km_status pose_kernel(km_arena *lasting, km_arena *arena, const km_plan *plan, km_problem *problem)
{
    const km_examples *examples = problem->examples;
    km_kernel_parameters wanted = plan->options.kernel;
    km_hyperparameters *open = open_parameters(arena, plan);
    km_chosen_kernel kernel;
    const char **sources = NULL;
    if (km_chooses_kernel(&plan->options) && !examples->schema->features &&
        (plan->strategy == km_try_kernels || examples->schema->objects > 1) &&
        km_kernels_to_try(arena, examples, &sources))
        wanted.source = arena->failed ? NULL : sources[0];
    KM_TRY(km_arena_check(plan->ctx, arena));
    KM_TRY(km_choose_kernel(plan->ctx, lasting, arena, &wanted, examples->schema, examples->points, open, &kernel));
    if (examples->from_file)
        km_check_scales(plan->ctx, examples->schema, examples->points, &kernel.program);
    if (plan->purpose == KM_TO_FIT && plan->options.output.model_format == KM_LIBSVM_MODEL)
        KM_TRY(check_libsvm(plan, examples->schema, kernel.text));
    KM_TRY(pose_in_time(arena, &kernel.parametrised, km_given_kernel(&plan->options.kernel), problem));
    const bool as_libsvm = examples->libsvm_defaults || plan->options.output.model_format == KM_LIBSVM_MODEL;
    return km_choose_repair(&problem->task, as_libsvm, &problem->start);
}

/* Each target's kernel has its own amplitude and hyperparameters. What there is to say of it was said of the whole. */
static km_status pose_targets(km_arena *lasting, km_arena *arena, const km_plan *plan, km_problem *whole)
{
    KM_MUTE(plan->ctx);
    const size_t count = whole->examples->targets.columns;
    km_problem *parts = km_alloc(arena, count, sizeof *parts);
    KM_TRY(km_arena_check(plan->ctx, arena));
    for (size_t t = 0; t < count; t++) {
        KM_TRY(km_pose_target(arena, whole, t, &parts[t]));
        parts[t].task.budget = KM_UNLIMITED; /* so that it keeps the whole's points */
        KM_TRY(pose_kernel(lasting, arena, plan, &parts[t]));
    }
    whole->by_target = parts;
    return KM_OK;
}

km_status km_pose(km_arena *lasting, km_arena *arena, const km_plan *plan, const km_examples *examples,
                  km_problem *problem)
{
    *problem =
        (km_problem){.task = {plan->ctx, .class_factors = plan->class_factors, .memory = plan->ctx->memory,
                              .budget = plan->budget, .stage = plan->method->name, .ranks = km_ranks_of(plan->ctx)},
                     .start = {plan->method, plan->options.fit},
                     .scoring = plan->scoring,
                     .options = &plan->options};
    problem->start.computes_little = !plan->enough_held_out && plan->method->form && plan->method->form->keeps_rows;
    KM_TRY(km_pose_examples(arena, examples, problem));
    KM_TRY(check_ranks_agree(problem));
    if (plan->enough_held_out || plan->options.search.holdout > 0)
        KM_TRY(check_scorable(plan, problem));
    km_warn_of_workspace(plan->method, &problem->task);
    if (plan->strategy == km_learn_kernel && km_repairs(&plan->options.fit))
        return km_fail(plan->ctx, KM_EOPTION, "--repair needs --kernel precomputed");
    if (plan->strategy == km_learn_kernel)
        return sample_for_learning(arena, problem);
    KM_TRY(pose_kernel(lasting, arena, plan, problem));
    return plan->separates_targets ? pose_targets(lasting, arena, plan, problem) : KM_OK;
}
