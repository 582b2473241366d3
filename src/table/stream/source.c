#include "table/stream/source.h"

#include "io/access.h"
#include "table/read/labelled.h"
#include "table/schema/labels.h"
#include "table/stream/packed.h"

#include <errno.h>
#include <stdlib.h>

/* The default methods, svc and krr, read their rows alike. */
static const km_method *likely_method(const km_options *options)
{
    return km_given_method(options) ? km_given_method(options) : km_method_named("krr");
}

static km_status may_stay_on_disk(km_context *ctx, const km_options *options, bool *may)
{
    KM_SCRATCH(scratch);
    const char *source = km_given_kernel(&options->kernel);
    km_expression kernel;
    *may = km_approximates(&options->fit) && likely_method(options)->fit_features && !km_searches(options) &&
           !options->source_model && !km_holds_rows_out(options);
    KM_TRY(*may ? km_label_sources_are_files(ctx, &options->read, may) : KM_OK);
    if (!*may || !source)
        return KM_OK;
    KM_TRY(km_expression_parse(ctx, &scratch, source, &kernel));
    *may = !km_uses_precomputed(kernel.root);
    return KM_OK;
}

/* Makes the file one that can be read again. */
static km_status copy_if_pipe(km_context *ctx, km_source *source)
{
    char block[1 << 16];
    const bool standard = !strcmp(source->file.path, "-");
    if (!km_is_pipe(source->file.path))
        return KM_OK;
    KM_TRY(km_reopenable_create(ctx, &source->copy));
    FILE *input = standard ? stdin : fopen(source->file.path, "re");
    if (input)
        km_access_restrict(&ctx->access, fileno(input));
    for (size_t count = sizeof block; input && count == sizeof block && !ferror(source->copy.stream);)
        fwrite(block, 1, count = fread(block, 1, sizeof block, input), source->copy.stream);
    const km_status status = !input || ferror(input)
                                 ? km_fail(ctx, KM_ESYSTEM, "%s: %s", km_file_name(source->file), strerror(errno))
                             : fflush(source->copy.stream) || ferror(source->copy.stream) ? km_temporary_fail(ctx)
                                                                                          : KM_OK;
    if (input && !standard)
        fclose(input);
    source->file = (km_file){source->copy.path, km_file_name(source->file)};
    return status;
}

km_piece_limits km_source_piece_limits(const km_context *ctx)
{
    return (km_piece_limits){KM_PIECE_ROWS, km_min(KM_PIECE_BYTES, ctx->memory / 8)};
}

static void drop_sample(km_source *source)
{
    if (source->cache)
        km_row_cache_close(source->cache);
    km_data_free(source->data);
    km_arena_free(&source->sampler.arena);
    source->data = NULL;
    source->sampler = (km_sampler){0};
}

/* A sample may lack a rare label, and each label's fit needs its own passes, so rows with several are all held. */
static km_status needs_holding(km_context *ctx, const km_source *source, const km_data *rows, bool *holds)
{
    KM_SCRATCH(scratch);
    const km_target_use use = km_wanted_target(source->options);
    km_schema outline;
    KM_TRY(km_schema_outline(ctx, &scratch, rows, &source->reading, use, &outline));
    km_selection usable = {rows->rows, km_iota(&scratch, rows->rows)};
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_drop_unusable(ctx, rows, &outline, use != KM_TARGET_NONE, &usable, &(km_dropped){0}));
    KM_TRY(km_detect_label_columns(ctx, rows, &(km_needs){use}, usable, &outline));
    *holds = outline.multilabel || (use != KM_TARGET_NONE && km_has_label_lists(rows));
    return KM_OK;
}

static km_status hold_all_rows(km_context *ctx, km_source *source)
{
    KM_READER(reader);
    drop_sample(source);
    km_note(ctx, "%s is held in memory, as its rows have several labels", km_file_name(source->file));
    KM_TRY(km_reader_start(ctx, source->file, &source->reading, NULL, false, &reader));
    KM_TRY(km_reader_next(ctx, reader, &(const km_data *){NULL}));
    source->data = reader->data;
    reader->data = NULL;
    return km_data_check(ctx, source->data);
}

/* A first piece that reaches the end is the whole table. Ranks take a small one, so that none holds every row. */
static km_status read_or_sample(km_context *ctx, km_source *source)
{
    KM_READER(reader);
    const km_data *piece = NULL;
    KM_TRY(km_reader_start(ctx, source->file, &source->reading, NULL, true, &reader));
    reader->limits = km_ranks_of(ctx) ? km_source_piece_limits(ctx) : (km_piece_limits){KM_MAX_ROWS, ctx->memory / 4};
    KM_TRY(km_reader_next(ctx, reader, &piece));
    KM_TRY(km_data_check(ctx, reader->data));
    if (!piece)
        return km_fail(ctx, KM_EDATA, "%s has no rows", reader->data->heading.source);
    if (!reader->cut) {
        source->data = reader->data;
        reader->data = NULL;
        return KM_OK;
    }
    bool holds = false;
    KM_TRY(needs_holding(ctx, source, piece, &holds));
    if (holds)
        return hold_all_rows(ctx, source);
    source->data = calloc(1, sizeof *source->data);
    if (!source->data)
        return km_out_of_memory(ctx);
    KM_TRY(km_source_sample(ctx, source, reader, likely_method(source->options)->target));
    KM_TRY(needs_holding(ctx, source, source->data, &holds)); /* the first list may come late */
    if (holds)
        return hold_all_rows(ctx, source);
    const bool comma = reader->data->heading.decimal_comma;
    if (comma == source->data->heading.decimal_comma)
        return KM_OK;
    drop_sample(source); /* it was read before the file showed its decimal mark */
    source->reading.decimal = comma ? "," : ".";
    return read_or_sample(ctx, source);
}

km_status km_source_refuse_change(km_context *ctx, const km_source *source)
{
    return km_fail(ctx, KM_EDATA, "%s changed while it was being read", km_file_name(source->file));
}

typedef struct {
    km_source *source;
    km_arena *arena;
    km_context *ctx;
    km_encoded table;
} counting;

static km_status measure_piece(void *argument, km_arena *scratch, const km_data *piece, km_selection selection,
                               km_buffer *summary)
{
    counting *job = argument;
    km_context *ctx = job->ctx;
    km_schema *schema = &job->table.schema;
    KM_TRY(km_pack_summaries(ctx, piece, selection, schema, summary));
    KM_TRY(km_sampler_screen_again(ctx, scratch, &job->source->sampler, piece, schema, &selection));
    km_pack_rows(summary, piece, selection);
    return KM_OK;
}

static km_status merge_measurements(void *argument, km_span summary, size_t count, bool own)
{
    KM_DATA(candidates);
    counting *job = argument;
    km_source *source = job->source;
    km_context *ctx = job->ctx;
    (void)count;
    (void)own;
    KM_TRY(km_merge_summaries(ctx, &source->arena, &summary, &source->statistics.measured));
    KM_TRY(km_unpack_rows(ctx, &summary, &source->data->heading, &candidates));
    return km_sampler_review(ctx, job->arena, &source->sampler, &candidates, &job->table.schema);
}

static km_status encode_sample(km_context *ctx, km_arena *arena, const km_source *source, km_encoded *table)
{
    return km_encode_table(ctx, arena, arena, source->data, &source->options->read,
                           km_given_kernel(&source->options->kernel), km_needs_of_fit(source->options), table);
}

/* New rows may change a column's role, and so which rows take part; and if many do not, the sample needs more. So the
 * statistics are taken again until they add no row. If they then show stray cells, they are taken without those. */
static km_status take_statistics(km_context *ctx, km_source *source)
{
    KM_MUTE(ctx);
    km_sampler *sampler = &source->sampler;
    km_file_statistics *statistics = &source->statistics;
    source->data->statistics = statistics;
    for (bool settled = false; !settled;) {
        KM_SCRATCH(scratch);
        counting job = {source, &scratch, ctx};
        const km_revisit checking = {"checking", km_ranks_of(ctx), measure_piece, merge_measurements, &job};
        const size_t kept = sampler->kept.count;
        *statistics = (km_file_statistics){sampler->sketches, statistics->digest, statistics->stated};
        KM_TRY(encode_sample(ctx, &scratch, source, &job.table));
        KM_TRY(km_source_revisit(ctx, source, &job.table.schema, &checking, &statistics->rows));
        KM_TRY(km_sampler_settle(ctx, sampler));
        const bool thin = 10 * statistics->rows.selected < 9 * sampler->eligible;
        sampler->eligible = thin ? statistics->rows.selected : sampler->eligible;
        settled = !thin && kept == sampler->kept.count;
        if (settled && !statistics->stated.rows) {
            statistics->stated = statistics->measured;
            KM_TRY(encode_sample(ctx, &scratch, source, &job.table));
            settled = !km_schema_has_strays(&job.table.schema);
        }
    }
    return KM_OK;
}

static km_status open_source(km_context *ctx, const char *path, const km_options *options, km_source *source)
{
    *source = (km_source){.options = options, .reading = options->read};
    bool streams = false;
    KM_TRY(may_stay_on_disk(ctx, options, &streams));
    if (!streams)
        return km_data_read(ctx, path, options, &source->data);
    source->file = path ? (km_file){km_copy_text(&source->arena, path)} : (km_file){.name = "a file of --class"};
    source->cache = km_alloc(&source->arena, 1, sizeof *source->cache);
    KM_TRY(km_arena_check(ctx, &source->arena));
    KM_TRY(path ? copy_if_pipe(ctx, source) : KM_OK);
    KM_TRY(read_or_sample(ctx, source));
    return source->sampler.table ? take_statistics(ctx, source) : KM_OK;
}

km_status km_source_open(km_context *ctx, const char *path, const km_options *options, km_source **source)
{
    *source = calloc(1, sizeof **source);
    const km_status status = *source ? open_source(ctx, path, options, *source) : km_out_of_memory(ctx);
    if (status != KM_OK) {
        km_source_free(*source);
        *source = NULL;
    }
    return status;
}

void km_source_free(km_source *source)
{
    if (!source)
        return;
    km_reopenable_remove(&source->copy);
    drop_sample(source);
    km_arena_free(&source->arena);
    free(source);
}
