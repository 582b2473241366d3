#include "methods/gp/gp_blocks.h"

#include "base/parallel.h"
#include "base/random.h"
#include "columns/examples.h"
#include "methods/gp/neighbourhoods.h"

#include <stdlib.h>
#include <string.h>

/* A block has its own copy of its points, as every evaluation prepares them all. Precomputed rows cannot be copied. */
typedef struct km_gp_block {
    km_task task;
    km_examples examples;
    km_stored_measures stored;
    const km_gp_conditioning *conditioning; /* NULL for a lone sample */
} block;

static km_status make_block(km_arena *arena, const km_task *task, const km_points *points, km_selection rows,
                            const km_gp_conditioning *conditioning, block *made)
{
    const km_examples all = {.points = points, .targets = *task->targets};
    *made = (block){*task, all, .conditioning = conditioning};
    made->task.rows = rows.rows;
    made->task.count = rows.count;
    if (points->serials || (rows.count == points->count && !conditioning))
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
    const size_t n = blocks->all[blocks->count - 1].task.count;
    size_t budget = task->ctx->memory - km_min(factors * n * n * sizeof(double), task->ctx->memory);
    for (size_t b = 0; b < blocks->count; b++) {
        km_parametrised_kernel on_block = *parametrised;
        on_block.points = blocks->all[b].examples.points;
        KM_TRY(km_store_measures(arena, &on_block, &budget));
        blocks->all[b].stored = on_block.stored;
    }
    return KM_OK;
}

static km_status chart_rows(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                            km_chart *chart)
{
    km_kernel_instance *instance = km_alloc(arena, 1, sizeof *instance);
    KM_TRY(km_arena_check(task->ctx, arena));
    KM_TRY(km_instantiate_kernel(arena, parametrised, KM_DOUBLE, instance));
    return km_chart_create(arena, (km_subset){instance->gram, task->rows, task->count}, chart);
}

km_status km_gp_order_rows(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                           size_t count, bool by_scale, uint32_t **rows)
{
    KM_SCRATCH(scratch);
    km_random random = km_random_start(task->parameters->seed, 0);
    km_chart chart;
    uint32_t *places = NULL;
    if (by_scale) {
        KM_TRY(chart_rows(&scratch, task, parametrised, &chart));
        KM_TRY(km_sample_scales(&scratch, &chart, &random, count, &places));
        *rows = km_gather(arena, task->rows, sizeof **rows, places, count);
    } else if ((*rows = km_clone(arena, task->rows, task->count, sizeof **rows))) {
        km_shuffle(&random, *rows, task->count);
    }
    return km_arena_check(task->ctx, arena);
}

km_status km_gp_sample(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                       km_selection rows, km_gp_blocks *blocks)
{
    enum { CLIMBS_AT_ONCE = 2 };
    rows.rows = km_clone(arena, rows.rows, rows.count, sizeof *rows.rows);
    *blocks = (km_gp_blocks){1, rows.count, km_alloc(arena, 1, sizeof(block))};
    KM_TRY(km_arena_check(task->ctx, arena));
    qsort(rows.rows, rows.count, sizeof *rows.rows, km_compare_indices);
    KM_TRY(make_block(arena, task, parametrised->points, rows, NULL, blocks->all));
    return store_measures(arena, task, parametrised, CLIMBS_AT_ONCE, blocks);
}

/* So that the blocks share the mean and the scales of all the rows. */
static km_status centre_targets(km_arena *arena, km_task *task)
{
    KM_SCRATCH(scratch);
    km_response y;
    km_fit_parameters *parameters = km_clone(arena, task->parameters, 1, sizeof *parameters);
    km_targets *centred = km_clone(arena, task->targets, 1, sizeof *centred);
    double *values = km_alloc(arena, task->point_count, task->targets->columns * sizeof *values);
    KM_TRY(km_arena_check(task->ctx, arena));
    KM_TRY(km_response_create(&scratch, task, !task->parameters->no_intercept, &y));
    KM_TRY(km_gp_scale_targets(task->ctx, &y, task->count, &(double){0}));
    for (size_t i = 0; i < task->count; i++)
        memcpy(values + task->rows[i] * y.width, y.values + i * y.width, y.width * sizeof *values);
    parameters->no_intercept = true;
    centred->values = values;
    task->parameters = parameters;
    task->targets = centred;
    return KM_OK;
}

km_status km_gp_partition(km_arena *arena, const km_task *task, const km_parametrised_kernel *parametrised,
                          km_gp_blocks *blocks)
{
    enum { NEIGHBOURS = 128, MOST_AT_A_SCALE = 48 };
    KM_SCRATCH(scratch);
    km_task centred = *task;
    km_chart chart;
    KM_TRY(centre_targets(arena, &centred));
    KM_TRY(chart_rows(&scratch, task, parametrised, &chart));
    *blocks = (km_gp_blocks){.all = km_alloc(arena, km_scale_count(&chart) * MOST_AT_A_SCALE, sizeof(block))};
    KM_TRY(km_arena_check(task->ctx, arena));
    for (size_t scale = km_scale_count(&chart); scale--;) {
        const size_t all = km_blocks_at_scale(&chart, scale), kept = km_min(all, MOST_AT_A_SCALE);
        for (size_t b = 0; b < kept; b++) {
            km_neighbourhood around;
            KM_TRY(km_block_neighbourhood(arena, &chart, scale, b * all / kept, NEIGHBOURS, &around));
            for (size_t i = 0; i < around.rows.count; i++)
                around.rows.rows[i] = task->rows[around.rows.rows[i]];
            blocks->rows += around.rows.count - around.given;
            const km_gp_conditioning *conditioning =
                km_clone(arena, &(km_gp_conditioning){around.given}, 1, sizeof *conditioning);
            KM_TRY(km_arena_check(task->ctx, arena));
            KM_TRY(make_block(arena, &centred, parametrised->points, around.rows, conditioning,
                              &blocks->all[blocks->count++]));
        }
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
    return km_gp_evidence(&chosen->task, chosen->conditioning, &parametrised, job->noise, results,
                          job->width > 1 ? results + 1 : NULL);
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
