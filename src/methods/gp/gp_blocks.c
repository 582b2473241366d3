#include "methods/gp/gp_blocks.h"

#include "base/parallel.h"
#include "base/random.h"
#include "columns/examples.h"
#include "fit/cells.h"

#include <stdlib.h>
#include <string.h>

/* A block has its own copy of its points, as every evaluation prepares them all. Precomputed rows cannot be copied. */
typedef struct km_gp_block {
    km_task task;
    km_examples examples;
    km_stored_measures stored;
} block;

static km_status make_block(km_arena *arena, const km_task *task, const km_points *points, km_selection rows,
                            block *made)
{
    const km_examples all = {.points = points, .targets = *task->targets};
    qsort(rows.rows, rows.count, sizeof *rows.rows, km_compare_indices);
    *made = (block){*task, all};
    made->task.rows = rows.rows;
    made->task.count = rows.count;
    if (points->serials || rows.count == points->count)
        return KM_OK;
    made->task.rows = km_iota(arena, rows.count);
    made->task.targets = &made->examples.targets;
    made->task.point_count = rows.count;
    return km_examples_subset(task->ctx, arena, &all, rows, &made->examples);
}

/* The measures get what memory is left beside the factors that may be held at once. */
static km_status store_measures(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                                size_t factors, const km_gp_blocks *blocks)
{
    const size_t n = blocks->all->task.count;
    size_t budget = task->ctx->memory - km_min(factors * n * n * sizeof(double), task->ctx->memory);
    for (size_t b = 0; b < blocks->count; b++) {
        km_parametrised_kernel on_block = *parametrised;
        on_block.points = blocks->all[b].examples.points;
        KM_TRY(km_store_measures(arena, &on_block, &budget));
        blocks->all[b].stored = on_block.stored;
    }
    return KM_OK;
}

km_status km_gp_sample(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised, size_t most,
                       km_gp_blocks *blocks)
{
    enum { CLIMBS_AT_ONCE = 2 };
    uint32_t *rows = km_clone(arena, task->rows, task->count, sizeof *rows);
    km_random random = km_random_start(task->parameters->seed, 0);
    *blocks = (km_gp_blocks){1, km_min(task->count, most), km_alloc(arena, 1, sizeof(block))};
    KM_TRY(km_arena_check(task->ctx, arena));
    km_shuffle(&random, rows, task->count);
    KM_TRY(make_block(arena, task, parametrised->points, (km_selection){blocks->rows, rows}, blocks->all));
    return store_measures(arena, task, parametrised, CLIMBS_AT_ONCE, blocks);
}

/* Orders the rows so that `count` equal runs of them are the blocks. */
static km_status bisect(const km_task *task, uint32_t *rows, size_t size, size_t count)
{
    if (count < 2)
        return KM_OK;
    const size_t left = size * (count / 2) / count;
    KM_TRY(km_sort_along_component(task, rows, size));
    KM_TRY(bisect(task, rows, left, count / 2));
    return bisect(task, rows + left, size - left, count - count / 2);
}

km_status km_gp_partition(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                          km_gp_blocks *blocks)
{
    enum { USUAL_SIZE = 600, LEAST_SIZE = 50, MOST_BLOCKS = 32 };
    KM_SCRATCH(scratch);
    const size_t affordable = (size_t)sqrt((double)task->memory / (double)task->ctx->threads / sizeof(double));
    const size_t n = task->count, count = km_pieces(n, km_max(km_min(USUAL_SIZE, affordable), LEAST_SIZE));
    uint32_t *rows = km_clone(arena, task->rows, n, sizeof *rows), *order = km_iota(&scratch, count);
    km_task centred_task = *task;
    km_kernel_instance instance;
    km_response y;
    /* The blocks share the mean of all the rows. */
    km_fit_parameters *parameters = km_clone(arena, task->parameters, 1, sizeof *parameters);
    km_targets *centred = km_clone(arena, task->targets, 1, sizeof *centred);
    double *values = km_alloc(arena, task->point_count, task->targets->columns * sizeof *values);
    *blocks =
        (km_gp_blocks){km_min(count, MOST_BLOCKS), .all = km_alloc(arena, km_min(count, MOST_BLOCKS), sizeof(block))};
    KM_TRY(km_arena_check(task->ctx, arena));
    KM_TRY(km_response_create(&scratch, task, !task->parameters->no_intercept, &y));
    for (size_t i = 0; i < n; i++)
        memcpy(values + task->rows[i] * y.width, y.values + i * y.width, y.width * sizeof *values);
    parameters->no_intercept = true;
    centred->values = values;
    centred_task.parameters = parameters;
    centred_task.targets = centred;
    KM_TRY(km_instantiate_kernel(&scratch, parametrised, KM_DOUBLE, &instance));
    centred_task.gram = instance.gram;
    KM_TRY(bisect(&centred_task, rows, n, count));
    centred_task.gram = NULL;
    km_shuffle(&(km_random){task->parameters->seed}, order, count);
    for (size_t b = 0; b < blocks->count; b++) {
        const size_t first = order[b] * n / count, size = (order[b] + 1) * n / count - first;
        blocks->rows += size;
        KM_TRY(make_block(arena, &centred_task, parametrised->points, (km_selection){size, rows + first},
                          &blocks->all[b]));
    }
    return store_measures(arena, task, parametrised, task->ctx->threads, blocks);
}

typedef struct {
    const km_gp_blocks *blocks;
    const km_parametrised_kernel *parametrised;
    double noise;
    size_t width; /* of each block's results: its value, and then any gradient */
    double *results;
} summation;

static km_status evaluate_block(void *argument, size_t b, size_t last, size_t worker)
{
    const summation *job = argument;
    const block *chosen = &job->blocks->all[b];
    km_parametrised_kernel parametrised = *job->parametrised;
    double *results = job->results + b * job->width;
    (void)last;
    (void)worker;
    parametrised.points = chosen->examples.points;
    parametrised.stored = chosen->stored;
    return km_gp_evidence(&chosen->task, &parametrised, job->noise, results, job->width > 1 ? results + 1 : NULL);
}

km_status km_gp_block_evidence(const km_gp_blocks *blocks, const km_parametrised_kernel *parametrised, double noise,
                               double *value, double *gradient)
{
    KM_SCRATCH(scratch);
    const size_t width = gradient ? parametrised->overrides.hyperparameters->names.count + 2 : 1;
    summation job = {blocks, parametrised, noise, width, km_alloc(&scratch, blocks->count, width * sizeof(double))};
    KM_TRY(km_arena_check(parametrised->ctx, &scratch));
    job.results[0] = NAN;
    const km_status status = blocks->count > 1 ? km_parallel(parametrised->ctx, blocks->count, 1, evaluate_block, &job)
                                               : evaluate_block(&job, 0, 1, 0);
    for (size_t b = 1; b < blocks->count; b++)
        for (size_t k = 0; k < width; k++)
            job.results[k] += job.results[b * width + k];
    *value = job.results[0];
    if (gradient)
        memcpy(gradient, job.results + 1, (width - 1) * sizeof *gradient);
    return status;
}
