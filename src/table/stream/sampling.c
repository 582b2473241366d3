/* The first pass over a large source, which parses it, draws its sample and fills its row cache. */
#include "table/stream/source.h"

#include "gram/basis.h"
#include "table/schema/notation.h"
#include "table/stream/packed.h"

typedef struct {
    km_context *ctx;
    km_source *source;
    const km_reader *reader;
    km_schema outline;
    bool needs_target;
} sampling;

static km_status select_usable(const sampling *job, km_arena *arena, const km_data *rows, km_selection *usable)
{
    *usable = (km_selection){rows->rows, km_iota(arena, rows->rows)};
    KM_TRY(km_arena_check(job->ctx, arena));
    KM_TRY(km_interpreted_view(job->ctx, arena, &job->outline, NULL, &rows));
    return km_drop_unusable(job->ctx, rows, &job->outline, job->needs_target, usable, &(km_dropped){0});
}

static km_status screen_piece(void *argument, km_arena *scratch, const km_data *piece, km_buffer *summary)
{
    const sampling *job = argument;
    km_context *ctx = job->ctx;
    km_selection usable, candidates;
    KM_TRY(km_progress(ctx, "reading", 0));
    if (piece->first_row + piece->rows > KM_MAX_ROWS)
        return km_fail(ctx, KM_EDATA, "%s: more rows than the limit of %d", piece->heading.source, KM_MAX_ROWS);
    KM_TRY(select_usable(job, scratch, piece, &usable));
    const km_piece_counts counts = {piece->rows, usable.count, .last = !job->reader->cut};
    KM_TRY(km_sampler_screen(ctx, scratch, &job->source->sampler, piece, usable, counts.last, &candidates));
    km_pack(summary, &counts, sizeof counts);
    km_pack_rows(summary, piece, candidates);
    return km_row_cache_add(ctx, job->source->cache, piece);
}

static km_status offer_candidates(void *argument, km_span summary, bool own)
{
    KM_SCRATCH(scratch);
    KM_DATA(candidates);
    const sampling *job = argument;
    km_piece_counts counts;
    km_selection usable;
    (void)own;
    km_unpack(&summary, &counts, sizeof counts);
    KM_TRY(km_unpack_rows(job->ctx, &summary, &job->source->data->heading, &candidates));
    KM_TRY(select_usable(job, &scratch, &candidates, &usable));
    return km_sampler_offer(job->ctx, &job->source->sampler, &candidates, usable, counts);
}

/* A number needs its text only as a class, a category or a string. Which columns those are is guessed from the first
 * piece, and checked before each later pass. */
static km_status open_cache(const sampling *job, const km_data *piece)
{
    KM_SCRATCH(scratch);
    km_source *source = job->source;
    const km_heading *heading = &piece->heading;
    const km_selection head = {km_min(piece->rows, KM_PIECE_ROWS), km_iota(&scratch, KM_PIECE_ROWS)};
    bool *keeps_text = km_alloc(&source->arena, heading->columns, sizeof *keeps_text);
    const km_survey *surveys = head.rows ? km_survey_columns(&scratch, piece, head) : NULL;
    km_column_list codes;
    if (!keeps_text || !surveys)
        return km_out_of_memory(job->ctx);
    for (size_t c = 0; c < heading->columns; c++)
        keeps_text[c] = surveys[c].words || heading->declared[c] > KM_DECLARED_NUMERIC ||
                        job->outline.columns[c].role == KM_ROLE_TARGET;
    KM_TRY(km_data_choose(job->ctx, &scratch, piece, source->reading.categorical, &codes));
    for (size_t k = 0; k < codes.count; k++)
        keeps_text[codes.columns[k]] = true;
    return km_row_cache_open(job->ctx, keeps_text, source->cache);
}

km_status km_source_sample(km_context *ctx, km_source *source, km_reader *reader, km_target_use target)
{
    const km_fit_parameters *fit = &source->options->fit;
    km_data *first = reader->data, *sample = source->data;
    sampling job = {ctx, source, reader, .needs_target = target != KM_TARGET_NONE};
    KM_TRY(km_schema_outline(ctx, &source->arena, first, &source->reading, target, &job.outline));
    sample->heading = first->heading;
    sample->heading_arena = first->heading_arena;
    first->heading_arena = (km_arena){0};
    km_data_clear(sample);
    KM_TRY(km_sampler_start(ctx, sample, fit->seed, km_basis_sample_size(fit->basis) / 4 * 5, &source->sampler));
    KM_TRY(first->heading.binary ? KM_OK : open_cache(&job, first)); /* binary rows are as quick to read again */
    reader->limits = km_source_piece_limits(ctx);
    const km_pass pass = {.ranks = km_ranks_of(ctx),
                          .heading = &sample->heading,
                          .reader = reader,
                          .summarise = screen_piece,
                          .merge = offer_candidates,
                          .job = &job};
    KM_TRY(km_pass_run(ctx, &pass));
    source->statistics.digest = km_input_checksum(reader->input);
    KM_TRY(km_sampler_merge_sketches(ctx, pass.ranks, &source->sampler));
    return km_sampler_settle(ctx, &source->sampler);
}
