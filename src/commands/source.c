#include "commands/source.h"

#include "base/random.h"
#include "base/temporary.h"
#include "gram/basis.h"
#include "table/reader.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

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
           !options->donor && !km_holds_rows_out(options);
    if (!*may || !source)
        return KM_OK;
    KM_TRY(km_expression_parse(ctx, &scratch, source, &kernel));
    *may = !km_uses_precomputed(kernel.root);
    return KM_OK;
}

/* Makes the file one that can be read again. */
static km_status copy_if_pipe(km_context *ctx, km_source *source)
{
    struct stat entry;
    char block[1 << 16];
    const bool standard = !strcmp(source->file.path, "-");
    if (!standard && (stat(source->file.path, &entry) || S_ISREG(entry.st_mode) || S_ISDIR(entry.st_mode)))
        return KM_OK;
    KM_TRY(km_temporary_open(ctx, &source->copy));
    FILE *input = standard ? stdin : fopen(source->file.path, "re");
    for (size_t count = sizeof block; input && count == sizeof block && !ferror(source->copy);)
        fwrite(block, 1, count = fread(block, 1, sizeof block, input), source->copy);
    const km_status status = !input || ferror(input)
                                 ? km_fail(ctx, KM_ESYSTEM, "%s: %s", km_file_name(source->file), strerror(errno))
                             : fflush(source->copy) || ferror(source->copy) ? km_temporary_fail(ctx)
                                                                            : KM_OK;
    if (input && !standard)
        fclose(input);
    km_buffer path = {.arena = &source->arena};
    km_append(&path, "/proc/self/fd/%d", fileno(source->copy));
    source->file = (km_file){path.text, km_file_name(source->file)};
    return status == KM_OK ? km_arena_check(ctx, &source->arena) : status;
}

static size_t piece_bytes(const km_context *ctx)
{
    return km_min(KM_PIECE_BYTES, ctx->memory / 8);
}

/* The reader has its first piece. */
static km_status draw_sample(km_context *ctx, km_source *source, km_reader *reader)
{
    const km_data *piece = reader->data;
    const km_target_use target = likely_method(source->options)->target;
    km_data *sample = source->data;
    km_schema outline;
    KM_TRY(km_schema_outline(ctx, &source->arena, piece, &source->reading, target, &outline));
    sample->heading = piece->heading;
    km_data_clear(sample);
    source->sampler =
        (km_sampler){sample, source->options->fit.seed, km_basis_sample_size(source->options->fit.basis) / 4 * 5};
    reader->piece_rows = KM_PIECE_ROWS;
    reader->piece_bytes = piece_bytes(ctx);
    while (piece) {
        KM_SCRATCH(scratch);
        km_selection usable = {piece->rows, km_iota(&scratch, piece->rows)};
        KM_TRY(km_arena_check(ctx, &scratch));
        KM_TRY(km_data_check(ctx, piece));
        KM_TRY(km_progress(ctx, "reading", 0));
        if (piece->first_row + piece->rows > KM_MAX_ROWS)
            return km_fail(ctx, KM_EDATA, "%s: more rows than the limit of %d", piece->heading.source, KM_MAX_ROWS);
        KM_TRY(km_drop_unusable(ctx, piece, &outline, target != KM_TARGET_NONE, &usable, &(km_dropped){0}));
        KM_TRY(km_sampler_offer(ctx, &source->sampler, piece, usable, !reader->cut));
        KM_TRY(km_reader_next(ctx, reader, &piece));
    }
    sample->heading_arena = reader->data->heading_arena;
    reader->data->heading_arena = (km_arena){0};
    return km_sampler_settle(ctx, &source->sampler);
}

static void drop_sample(km_source *source)
{
    km_data_free(source->data);
    km_arena_free(&source->sampler.arena);
    source->data = NULL;
    source->sampler = (km_sampler){0};
}

/* A first piece that reaches the end is the whole table. Ranks take a small one, so that none holds every row. */
static km_status read_or_sample(km_context *ctx, km_source *source)
{
    KM_READER(reader);
    const km_data *piece = NULL;
    KM_TRY(km_reader_start(ctx, source->file, &source->reading, NULL, true, &reader));
    reader->piece_rows = km_ranks_of(ctx) ? KM_PIECE_ROWS : KM_MAX_ROWS;
    reader->piece_bytes = km_ranks_of(ctx) ? piece_bytes(ctx) : ctx->memory / 4;
    KM_TRY(km_reader_next(ctx, reader, &piece));
    KM_TRY(km_data_check(ctx, reader->data));
    if (!piece)
        return km_fail(ctx, KM_EDATA, "%s has no rows", reader->data->heading.source);
    if (!reader->cut) {
        source->data = reader->data;
        reader->data = NULL;
        return KM_OK;
    }
    source->data = calloc(1, sizeof *source->data);
    KM_TRY(source->data ? draw_sample(ctx, source, reader) : km_out_of_memory(ctx));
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

km_status km_source_read_again(const km_source *source, const km_training *training, const char *stage,
                               km_file_statistics *statistics, km_piece_visitor *visit, void *job)
{
    KM_READER(reader);
    km_context *ctx = training->ctx;
    const km_schema *schema = training->examples.schema;
    km_read_parameters reading = source->reading;
    reading.decimal = schema->decimal_comma ? "," : ".";
    KM_TRY(km_reader_start(ctx, source->file, &reading, NULL, true, &reader));
    reader->piece_bytes = piece_bytes(ctx);
    if (schema->scaled_count) /* which makes sparse rows dense */
        reader->piece_rows =
            km_min(KM_PIECE_ROWS, 64 + reader->piece_bytes / (schema->scaled_count * 2 * sizeof(double)));
    if (reader->data->heading.columns != schema->column_count || reader->data->heading.sparse != schema->sparse)
        return km_source_refuse_change(ctx, source);
    for (const km_data *piece = NULL;;) {
        KM_SCRATCH(scratch);
        KM_TRY(km_reader_next(ctx, reader, &piece));
        if (!piece)
            return reader->data->first_row == source->sampler.seen ? KM_OK : km_source_refuse_change(ctx, source);
        km_selection selection = {piece->rows, km_iota(&scratch, piece->rows)};
        KM_TRY(km_arena_check(ctx, &scratch));
        KM_TRY(km_data_check(ctx, piece));
        KM_TRY(km_progress(ctx, stage, (double)piece->first_row / (double)source->sampler.seen));
        KM_TRY(km_drop_unusable(ctx, piece, schema, training->method->target != KM_TARGET_NONE, &selection,
                                &statistics->targetless));
        km_drop_incomplete(piece, schema, &reading, &selection, &statistics->incomplete);
        KM_TRY(selection.count ? visit(job, &scratch, piece, selection) : KM_OK);
    }
}

typedef struct {
    km_source *source;
    km_arena *arena;
    km_table_training run;
} counting;

static km_status count_piece(void *argument, km_arena *scratch, const km_data *piece, km_selection selection)
{
    counting *job = argument;
    km_source *source = job->source;
    km_context *ctx = job->run.training.ctx;
    km_schema *schema = &job->run.table.schema;
    (void)scratch;
    KM_TRY(km_measure_columns(ctx, &source->arena, piece, selection, schema, &source->statistics.measured));
    source->statistics.rows += selection.count;
    return km_sampler_review(ctx, job->arena, &source->sampler, piece, selection, schema);
}

/* New rows may change a column's role, and so which rows take part; and if many do not, the sample needs more. So the
 * statistics are taken again until they add no row. */
static km_status take_statistics(km_context *ctx, km_source *source)
{
    KM_MUTE(ctx);
    km_sampler *sampler = &source->sampler;
    km_file_statistics blank = {sampler->sketches, sampler->digest};
    for (size_t c = 0; c < source->data->heading.columns; c++)
        blank.digest = km_mix(blank.digest + sampler->sketches[c].digest);
    source->data->statistics = &source->statistics;
    for (bool settled = false; !settled;) {
        KM_SCRATCH(scratch);
        counting job = {source, &scratch};
        const size_t kept = sampler->kept.count;
        source->statistics = blank;
        KM_TRY(km_table_training_start(ctx, &scratch, &scratch, source->data, source->options, KM_TO_FIT, &job.run));
        KM_TRY(km_source_read_again(source, &job.run.training, "checking", &source->statistics, count_piece, &job));
        KM_TRY(km_sampler_settle(ctx, sampler));
        const bool thin = 10 * source->statistics.rows < 9 * sampler->eligible;
        sampler->eligible = thin ? source->statistics.rows : sampler->eligible;
        settled = !thin && kept == sampler->kept.count;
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
    source->file.path = km_clone_text(&source->arena, path, strlen(path));
    KM_TRY(km_arena_check(ctx, &source->arena));
    KM_TRY(copy_if_pipe(ctx, source));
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
    if (source->copy)
        fclose(source->copy);
    drop_sample(source);
    km_arena_free(&source->arena);
    free(source);
}
