#include "fit/task.h"

#include "base/accumulator.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

km_task km_subtask(const km_task *task, km_selection rows)
{
    km_task part = *task;
    part.rows = rows.rows;
    part.count = rows.count;
    part.stage = NULL;
    part.ranks = NULL;
    part.warm = NULL;
    return part;
}

km_selection km_sample_rows(km_arena *arena, const km_task *task, double share, size_t fewest)
{
    const uint32_t *classes = task->targets->classes;
    km_random random = km_random_start(task->parameters->seed, 1);
    km_selection sample = {0, km_clone(arena, task->rows, task->count, sizeof *task->rows)};
    size_t sizes[KM_MAX_CLASSES] = {0}, taken[KM_MAX_CLASSES] = {0};
    if (!sample.rows)
        return sample;
    km_shuffle(&random, sample.rows, task->count);
    for (size_t i = 0; i < task->count; i++)
        sizes[classes[sample.rows[i]]]++;
    for (size_t i = 0; i < task->count; i++) {
        const uint32_t c = classes[sample.rows[i]];
        if ((double)taken[c]++ < fmax(share * (double)sizes[c], (double)fewest))
            sample.rows[sample.count++] = sample.rows[i];
    }
    qsort(sample.rows, sample.count, sizeof *sample.rows, km_compare_indices);
    return sample;
}

/* Gives every class that has rows the same total weight, and keeps the overall total. */
static void balance(const km_task *task, double *weights)
{
    const uint32_t *classes = task->targets->classes;
    double totals[KM_MAX_CLASSES] = {0}, total = 0, present = 0;
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++) {
        present += totals[classes[*row]] == 0;
        totals[classes[*row]] += weights[*row];
        total += weights[*row];
    }
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++)
        weights[*row] *= total / (present * totals[classes[*row]]);
}

km_status km_weigh_rows(km_arena *arena, const km_task *task, km_task *weighted)
{
    const km_targets *targets = task->targets;
    double *weights = km_alloc(arena, task->point_count, sizeof *weights);
    KM_TRY(km_arena_check(task->ctx, arena));
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++)
        weights[*row] = targets->weights ? targets->weights[*row] : 1;
    /* Each label weighs its own two classes. */
    const double *factors = targets->multilabel ? NULL : task->class_factors;
    if (task->parameters->balanced && !targets->multilabel)
        balance(task, weights);
    *weighted = *task;
    weighted->weights = weights;
    weighted->count = 0;
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++) {
        weights[*row] *= factors ? factors[targets->classes[*row]] : 1;
        weighted->count += weights[*row] > 0;
    }
    if (!weighted->count)
        return km_fail(task->ctx, KM_EOPTION, "the class weights leave no row to learn from");
    if (weighted->count == task->count)
        return KM_OK;
    uint32_t *rows = km_alloc_raw(arena, weighted->count, sizeof *rows);
    weighted->rows = rows;
    for (const uint32_t *row = task->rows; rows && row < task->rows + task->count; row++)
        if (weights[*row] > 0)
            *rows++ = *row;
    return km_arena_check(task->ctx, arena);
}

/* The sums are scaled, as they may overflow where the mean and the variance do not. */
double km_target_variance(const km_task *task)
{
    const km_targets *targets = task->targets;
    double variance = 0;
    for (size_t o = 0; o < targets->columns; o++) {
        km_accumulator sum = {0}, squares = {0}, total = {0};
        for (const uint32_t *row = task->rows; row < task->rows + task->count; row++) {
            const double weight = targets->weights ? targets->weights[*row] : 1;
            if (isnan(targets->values[*row * targets->columns + o]))
                continue;
            km_accumulate(&sum, weight, targets->values[*row * targets->columns + o]);
            km_accumulate(&total, weight, 1);
        }
        const double mean = km_accumulated_ratio(sum, total);
        for (const uint32_t *row = task->rows; row < task->rows + task->count; row++) {
            const double deviation = (targets->values[*row * targets->columns + o] - mean) *
                                     (targets->weights ? sqrt(targets->weights[*row]) : 1);
            if (!isnan(targets->values[*row * targets->columns + o]))
                km_accumulate(&squares, deviation, deviation);
        }
        variance += km_accumulated_ratio(squares, total) / (double)targets->columns;
    }
    return variance;
}

km_limits km_task_limits(const km_task *task, double tolerance)
{
    const km_fit_parameters *parameters = task->parameters;
    return (km_limits){.tolerance = isnan(parameters->tolerance) ? tolerance : parameters->tolerance,
                       .steps =
                           parameters->max_iterations == KM_UNSET ? (double)NAN : (double)parameters->max_iterations,
                       .deadline = task->budget.deadline,
                       .stage = task->is_part ? NULL : task->stage,
                       .ranks = task->ranks,
                       .search_steps = parameters->search_steps};
}

void km_warm_start_end(km_warm_start *warm)
{
    for (size_t p = 0; p < warm->count; p++)
        km_arena_free(&warm->problems[p].arena);
    km_arena_free(&warm->arena);
}

km_status km_reserve_warm_starts(const km_task *task, size_t count)
{
    km_warm_start *warm = task->warm;
    if (!warm || warm->problems)
        return KM_OK;
    warm->problems = km_alloc(&warm->arena, count, sizeof *warm->problems);
    warm->count = warm->problems ? count : 0;
    return km_arena_check(task->ctx, &warm->arena);
}

size_t km_largest_pair(const km_task *task)
{
    size_t sizes[KM_MAX_CLASSES] = {0}, first = 0, second = 0;
    for (size_t i = 0; i < task->count; i++)
        sizes[task->targets->class_count ? task->targets->classes[task->rows[i]] : 0]++;
    for (size_t c = 0; c < KM_MAX_CLASSES; c++) {
        second = km_max(second, km_min(first, sizes[c]));
        first = km_max(first, sizes[c]);
    }
    return first + second;
}
