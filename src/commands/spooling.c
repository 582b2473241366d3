/* The last reading of a large source, which puts its points in a spool. */
#include "commands/source.h"

#include <math.h>

typedef struct {
    const km_source *source;
    const km_training *training;
    km_arena *arena;
    km_encoder encoder;
    km_spool *spool;
    km_targets all; /* for a method that does not stream */
} spooling;

static km_status gather_targets(spooling *job, const km_targets *some, size_t count)
{
    km_targets *all = &job->all;
    const size_t first = job->spool->rows, width = some->columns;
    if (!KM_RESERVE(job->arena, all->classes, first + count) ||
        !KM_RESERVE(job->arena, all->values, (first + count) * width) ||
        (some->weights && !KM_RESERVE(job->arena, all->weights, first + count)))
        return km_out_of_memory(job->training->ctx);
    memcpy(all->classes + first, some->classes, count * sizeof *all->classes);
    memcpy(all->values + first * width, some->values, count * width * sizeof *all->values);
    if (some->weights)
        memcpy(all->weights + first, some->weights, count * sizeof *all->weights);
    return KM_OK;
}

static km_status spool_piece(void *argument, km_arena *scratch, const km_data *piece, km_selection selection)
{
    spooling *job = argument;
    const km_method *method = job->training->method;
    km_context *ctx = job->training->ctx;
    const bool held = km_is_mine(km_ranks_of(ctx), job->spool->count);
    km_points points = {.count = selection.count};
    km_targets targets;
    KM_TRY(km_encoder_require(ctx, &job->encoder, piece, selection));
    KM_TRY(held ? km_encode(ctx, scratch, &job->encoder, piece, selection, &points) : KM_OK);
    KM_TRY(km_encode_targets(ctx, scratch, &job->encoder, piece, selection, &targets));
    for (size_t k = 0; k < selection.count * targets.columns && method->target != KM_TARGET_NONE; k++)
        if (targets.class_count ? targets.classes[k] == KM_NONE : isnan(targets.values[k]))
            return km_source_refuse_change(ctx, job->source);
    KM_TRY(method->streams ? KM_OK : gather_targets(job, &targets, selection.count));
    return km_spool_add(ctx, job->spool, points, targets, held);
}

static km_status fill_spool(spooling *job)
{
    const km_training *training = job->training;
    KM_MUTE(training->ctx);
    KM_TRY(km_encoder_start(training->ctx, job->arena, training->examples.schema, job->source->data,
                            &training->options.read, &job->encoder));
    return km_source_read_again(job->source, training, "encoding", &(km_file_statistics){0}, spool_piece, job);
}

km_status km_source_spool(km_arena *arena, const km_source *source, km_training *training, km_spool *spool)
{
    km_task *task = &training->task;
    spooling job = {
        source, training, arena, .spool = spool,
        .all = {.class_count = training->examples.targets.class_count, .columns = training->examples.targets.columns}};
    KM_TRY(fill_spool(&job));
    km_encoder_warn(task->ctx, &job.encoder);
    task->sample = km_clone(arena, task, 1, sizeof *task);
    task->spool = spool;
    if (training->method->streams)
        return km_arena_check(task->ctx, arena);
    task->point_count = spool->rows;
    task->targets = km_clone(arena, &job.all, 1, sizeof job.all);
    task->rows = km_iota(arena, task->count = spool->rows);
    return km_arena_check(task->ctx, arena);
}
