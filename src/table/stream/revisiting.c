/* What the later passes over a large source share: where their pieces come from, and which rows take part. */
#include "table/stream/source.h"

#include "table/schema/notation.h"
#include "table/stream/packed.h"

typedef struct {
    const km_source *source;
    km_context *ctx;
    const km_schema *schema;
    const km_revisit *revisit;
    km_row_counts *counts;
} revisiting;

static km_status summarise_selected(void *argument, km_arena *scratch, const km_data *piece, km_buffer *summary)
{
    const revisiting *job = argument;
    km_context *ctx = job->ctx;
    const km_schema *schema = job->schema;
    km_selection selection = {piece->rows, km_iota(scratch, piece->rows)};
    km_row_counts counts = {.read = piece->rows};
    KM_TRY(km_arena_check(ctx, scratch));
    KM_TRY(km_progress(ctx, job->revisit->stage, (double)km_data_origin(piece, 0) / (double)job->source->sampler.seen));
    if (schema->ends_in_totals && piece->rows)
        selection.count -= km_data_origin(piece, piece->rows - 1) + 1 == job->source->sampler.seen;
    KM_TRY(km_interpreted_view(ctx, scratch, schema, NULL, &piece));
    KM_TRY(km_drop_unusable(ctx, piece, schema, km_wanted_target(job->source->options) != KM_TARGET_NONE, &selection,
                            &counts.targetless));
    km_drop_incomplete(piece, schema, &job->source->reading, &selection, &counts.incomplete);
    counts.selected = selection.count;
    km_pack(summary, &counts, sizeof counts);
    return selection.count ? job->revisit->summarise(job->revisit->job, scratch, piece, selection, summary) : KM_OK;
}

static void add_dropped(km_dropped *all, km_dropped more)
{
    all->first_line = all->count ? all->first_line : more.first_line;
    all->count += more.count;
}

static km_status merge_selected(void *argument, km_span summary, bool own)
{
    const revisiting *job = argument;
    km_row_counts *all = job->counts, piece;
    km_unpack(&summary, &piece, sizeof piece);
    all->read += piece.read;
    all->selected += piece.selected;
    all->empty_pieces += !piece.selected;
    add_dropped(&all->targetless, piece.targetless);
    add_dropped(&all->incomplete, piece.incomplete);
    return piece.selected ? job->revisit->merge(job->revisit->job, summary, piece.selected, own) : KM_OK;
}

/* Whether the cache has this rank's pieces, and all the text that this schema or a later one could need. */
static bool cache_serves(const km_context *ctx, const km_source *source, const km_schema *schema, const km_pass *pass)
{
    const km_ranks *ranks = km_ranks_of(ctx);
    if (!source->cache->file || pass->ranks != ranks || (ranks && pass->limits.rows != KM_PIECE_ROWS))
        return false;
    for (size_t c = 0; c < schema->column_count; c++) {
        const km_role role = schema->columns[c].role;
        const km_survey *cells = &source->sampler.sketches[c].survey;
        const bool needs_text = role == KM_ROLE_CATEGORY || role == KM_ROLE_STRING || role == KM_ROLE_TARGET ||
                                (cells->numbers && cells->words) || km_has_notation(&schema->columns[c].notation);
        if (needs_text && !source->cache->keeps_text[c])
            return false;
    }
    return true;
}

km_status km_source_revisit(km_context *ctx, const km_source *source, const km_schema *schema,
                            const km_revisit *revisit, km_row_counts *counts)
{
    km_read_parameters reading = source->reading;
    KM_READER(reader);
    km_pass pass = {.ranks = revisit->ranks,
                    .heading = &source->data->heading,
                    .cache = source->cache,
                    .limits = km_source_piece_limits(ctx),
                    .summarise = summarise_selected,
                    .merge = merge_selected,
                    .job = &(revisiting){source, ctx, schema, revisit, counts}};
    if (schema->scaled_count) /* which makes sparse rows dense */
        pass.limits.rows = km_min(KM_PIECE_ROWS, 64 + pass.limits.bytes / (schema->scaled_count * 2 * sizeof(double)));
    if (!cache_serves(ctx, source, schema, &pass)) {
        km_row_cache_close(source->cache);
        reading.decimal = schema->decimal_comma ? "," : ".";
        KM_TRY(km_reader_start(ctx, source->file, &reading, NULL, true, &reader));
        const km_heading *found = &reader->data->heading;
        if (found->columns != pass.heading->columns || found->sparse != schema->sparse ||
            found->binary != pass.heading->binary)
            return km_source_refuse_change(ctx, source);
        reader->limits = pass.limits;
        pass.reader = reader;
    }
    KM_TRY(km_pass_run(ctx, &pass));
    return counts->read == source->sampler.seen ? KM_OK : km_source_refuse_change(ctx, source);
}
