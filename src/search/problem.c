#include "search/problem.h"

km_status km_pose_examples(km_arena *arena, const km_examples *examples, km_problem *problem)
{
    km_task *task = &problem->task;
    problem->examples = examples;
    problem->start.instance = NULL;
    task->gram = NULL;
    problem->scoring.targets = task->targets = &examples->targets;
    task->parameters = &problem->start.parameters;
    task->schema = examples->schema;
    task->groups = examples->spool ? NULL : examples->groups;
    task->count = task->point_count = examples->points->count;
    task->rows = km_iota(arena, task->count);
    task->libsvm_defaults = examples->libsvm_defaults;
    return km_arena_check(task->ctx, arena);
}

km_status km_narrow_problem(km_arena *arena, km_selection rows, km_problem *problem)
{
    km_examples *subset = km_alloc(arena, 1, sizeof *subset);
    KM_TRY(km_arena_check(problem->task.ctx, arena));
    KM_TRY(km_examples_subset(problem->task.ctx, arena, problem->examples, rows, subset));
    return km_pose_examples(arena, subset, problem);
}

km_status km_pose_target(km_arena *arena, const km_problem *whole, size_t target, km_problem *part)
{
    const km_targets *all = &whole->examples->targets;
    const size_t n = whole->examples->points->count;
    km_examples *examples = km_clone(arena, whole->examples, 1, sizeof *examples);
    double *values = km_alloc(arena, n, sizeof *values),
           *errors = all->errors ? km_alloc(arena, n, sizeof *errors) : NULL;
    uint32_t *rows = km_alloc(arena, n, sizeof *rows);
    size_t count = 0;
    KM_TRY(km_arena_check(whole->task.ctx, arena));
    for (uint32_t i = 0; i < n; i++) {
        values[i] = all->values[i * all->columns + target];
        if (errors)
            errors[i] = all->errors[i * all->error_columns + target % all->error_columns];
        if (!isnan(values[i]))
            rows[count++] = i;
    }
    if (!count)
        return km_fail(whole->task.ctx, KM_EDATA, "%s: no training row has the target \"%.60s\"", examples->source,
                       km_target_name(examples->schema, target));
    examples->targets.columns = 1;
    examples->targets.values = values;
    examples->targets.errors = errors;
    examples->targets.error_columns = errors != NULL;
    *part = *whole;
    KM_TRY(km_pose_examples(arena, examples, part));
    part->task.rows = rows;
    part->task.count = count;
    return KM_OK;
}

km_status km_pose_kernel(km_arena *arena, const km_parametrised_kernel *kernel, bool given, km_problem *problem)
{
    enum { MANY_ROWS = 5000 }; /* of which an SVM's audit takes few; in smaller problems, it may take them all */
    km_recipe *start = &problem->start;
    const km_hyperparameters *open = kernel->overrides.hyperparameters;
    km_parametrised_kernel *posed = km_clone(arena, kernel, 1, sizeof *posed);
    KM_TRY(km_arena_check(problem->task.ctx, arena));
    posed->overrides.points = posed->points = problem->examples->points;
    posed->coarse = start->method->kernel_use == KM_KERNEL_AS_ORDER ||
                    (start->method->profile->sparse && km_largest_pair(&problem->task) > MANY_ROWS);
    start->kernel = posed;
    start->instance = NULL;
    problem->task.parameters = &start->parameters;
    const bool tuned = open && (open->everything || problem->options->search.keeps_kernel);
    if (start->method->scale_kernel)
        KM_TRY(start->method->scale_kernel(arena, &problem->task, given, tuned, start));
    KM_TRY(km_provide_operator(arena, start));
    problem->task.gram = start->instance->gram;
    return KM_OK;
}
