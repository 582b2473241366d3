/* The last pass over a large source, which puts its points in a spool. */
#include "table/stream/source.h"

#include "table/schema/notation.h"
#include "table/stream/packed.h"

#include <math.h>

typedef struct {
    const km_source *source;
    km_context *ctx;
    const km_method *method;
    km_arena *arena;
    const km_ranks *parsers; /* the ranks that share the pass, or NULL if each takes every piece */
    km_encoder encoder;
    km_spool *spool;
    km_spooled latest; /* the piece that this rank encoded last */
    km_targets all;    /* for a method that does not stream */
} spooling;

static bool has_weights(const spooling *job)
{
    return km_schema_has_weights(job->encoder.schema);
}

static void pack_targets(km_buffer *summary, const km_targets *some, size_t count)
{
    km_pack(summary, some->classes, count * sizeof *some->classes);
    km_pack(summary, some->values, count * some->columns * sizeof *some->values);
    if (some->weights)
        km_pack(summary, some->weights, count * sizeof *some->weights);
}

static km_status gather_targets(spooling *job, km_span *summary, size_t count)
{
    km_targets *all = &job->all;
    const size_t first = job->spool->rows, width = all->columns;
    if (!KM_RESERVE(job->arena, all->classes, first + count) ||
        !KM_RESERVE(job->arena, all->values, (first + count) * width) ||
        (has_weights(job) && !KM_RESERVE(job->arena, all->weights, first + count)))
        return km_out_of_memory(job->ctx);
    km_unpack(summary, all->classes + first, count * sizeof *all->classes);
    km_unpack(summary, all->values + first * width, count * width * sizeof *all->values);
    if (has_weights(job))
        km_unpack(summary, all->weights + first, count * sizeof *all->weights);
    return KM_OK;
}

/* The sample shows a target's notation, which a row outside it may break. Any other surprise is a changed file. */
static km_status refuse_target(const spooling *job, const km_data *piece, size_t row, size_t target)
{
    char message[KM_MESSAGE_SIZE];
    const uint32_t column = km_schema_find_role(job->encoder.schema, KM_ROLE_TARGET, target);
    const km_notation *notation = &job->encoder.schema->columns[column].notation;
    return km_has_notation(notation)
               ? km_fail(job->ctx, KM_EDATA, "%s", km_describe_misfit(piece, row, column, notation, message))
               : km_source_refuse_change(job->ctx, job->source);
}

static km_status encode_piece(void *argument, km_arena *scratch, const km_data *piece, km_selection selection,
                              km_buffer *summary)
{
    spooling *job = argument;
    const km_method *method = job->method;
    km_context *ctx = job->ctx;
    km_encoder encoder = job->encoder;
    km_targets *targets = &job->latest.targets;
    encoder.surprises = (km_surprises){0};
    KM_TRY(km_encoder_require(ctx, &encoder, piece, selection));
    KM_TRY(km_encode(ctx, scratch, &encoder, piece, selection, &job->latest.points));
    KM_TRY(km_encode_targets(ctx, scratch, &encoder, piece, selection, targets));
    for (size_t k = 0; k < selection.count * targets->columns && method->target != KM_TARGET_NONE; k++)
        if (targets->class_count ? targets->classes[k] == KM_NONE : isnan(targets->values[k]))
            return refuse_target(job, piece, selection.rows[k / targets->columns], k % targets->columns);
    km_pack(summary, &encoder.surprises.filled, sizeof encoder.surprises.filled);
    if (!method->streams)
        pack_targets(summary, targets, selection.count);
    return KM_OK;
}

static void merge_tally(km_cell_tally *all, km_span *summary)
{
    km_cell_tally more;
    km_unpack(summary, &more, sizeof more);
    if (all->count)
        all->count += more.count;
    else
        *all = more;
}

static km_status spool_piece(void *argument, km_span summary, size_t count, bool own)
{
    spooling *job = argument;
    km_context *ctx = job->ctx;
    const bool held = job->parsers ? own : km_is_mine(km_ranks_of(ctx), job->spool->count);
    const km_spooled piece = held ? job->latest : (km_spooled){.points.count = count};
    job->encoder.surprises.rows += count;
    merge_tally(&job->encoder.surprises.filled, &summary);
    KM_TRY(job->method->streams ? KM_OK : gather_targets(job, &summary, count));
    return km_spool_add(ctx, job->spool, piece.points, piece.targets, held);
}

/* The pieces that have points are dealt to the ranks in turn. So after an empty piece, the rank that parsed a piece
 * would not be the one to hold it. Scaled sparse rows are cut differently than when they were counted, so then any
 * piece may be empty. */
static bool may_have_empty_pieces(const spooling *job)
{
    const km_row_counts *rows = &job->source->statistics.rows;
    return rows->empty_pieces || (job->encoder.schema->scaled_count && rows->selected < rows->read);
}

static km_status fill_spool(spooling *job, const km_schema *schema)
{
    km_row_cache *cache = job->source->cache;
    KM_MUTE(job->ctx);
    KM_TRY(
        km_encoder_start(job->ctx, job->arena, schema, job->source->data, &job->source->options->read, &job->encoder));
    job->parsers = may_have_empty_pieces(job) ? NULL : km_ranks_of(job->ctx);
    const km_revisit encoding = {"encoding", job->parsers, encode_piece, spool_piece, job};
    cache->discards = true; /* the spool takes its place on the disk */
    const km_status status = km_source_revisit(job->ctx, job->source, schema, &encoding, &(km_row_counts){0});
    km_row_cache_close(cache);
    return status;
}

km_status km_source_spool(km_context *ctx, km_arena *arena, const km_source *source, const km_method *method,
                          km_spool *spool, km_examples *examples)
{
    spooling job = {
        source,         ctx,
        method,         arena,
        .spool = spool, .all = {.class_count = examples->targets.class_count, .columns = examples->targets.columns}};
    KM_TRY(fill_spool(&job, examples->schema));
    km_encoder_warn(ctx, &job.encoder);
    examples->spool = spool;
    examples->spooled_targets = method->streams ? NULL : km_clone(arena, &job.all, 1, sizeof job.all);
    return km_arena_check(ctx, arena);
}
