#include "table/encode/encode.h"

#include "base/parallel.h"
#include "columns/scaler.h"
#include "io/amount.h"
#include "io/date.h"
#include "points/sparsity.h"
#include "table/read/formats/layout.h"
#include "table/schema/labels.h"
#include "table/schema/notation.h"
#include "table/schema/survey.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static km_status match_by_name(km_context *ctx, km_encoder *encoder, const km_heading *heading)
{
    enum { MOST_NAMED = 20 };
    size_t absent = 0;
    KM_SCRATCH(scratch);
    const km_schema *schema = encoder->schema;
    km_names own = {0};
    for (size_t c = 0; c < schema->column_count && schema->twin_names; c++)
        km_names_add(&scratch, &own, schema->columns[c].name);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (uint32_t c = 0; c < schema->column_count; c++) {
        const km_column *column = &schema->columns[c];
        const bool unnamed_here_too = !*column->name && c < heading->columns && !*heading->names[c];
        encoder->sources[c] = unnamed_here_too ? c : km_names_match(&scratch, &heading->index, &own, column->name);
        if (encoder->sources[c] == KM_NONE)
            encoder->sources[c] = km_heading_find_escaped(&scratch, heading, column->name);
        KM_TRY(km_arena_check(ctx, &scratch));
        if (encoder->sources[c] == KM_NONE && km_is_feature(column->role) && absent++ < MOST_NAMED) {
            KM_TRY(km_heading_refuse_twins(ctx, heading, column->name, KM_EDATA));
            km_guess guess = {.typed = column->name};
            for (size_t other = 0; other < heading->columns; other++)
                km_guess_consider(&guess, heading->names[other]);
            (absent == 1 ? km_set_error : km_add_error_line)(ctx, "%s has no column \"%.60s\", which the model needs%s",
                                                             heading->source, column->name, guess.hint);
        }
    }
    if (absent > MOST_NAMED)
        km_add_error_line(ctx, "it lacks %zu more", absent - MOST_NAMED);
    return absent ? KM_EDATA : KM_OK;
}

static km_status match_by_position(km_context *ctx, km_encoder *encoder, const km_heading *heading)
{
    const km_schema *schema = encoder->schema;
    /* Row names have a place only if the training file had them too. */
    const bool skips_names = heading->columns && heading->parts[0] == KM_PART_ASIDE &&
                             !strcmp(heading->names[0], KM_ROW_NAMES) && schema->column_count &&
                             schema->columns[0].role != KM_ROLE_IGNORED;
    const size_t columns = heading->columns - heading->added - skips_names;
    const bool with_target = columns == schema->column_count;
    const bool lacks_errors = columns == schema->column_count - schema->targets - schema->error_columns;
    if (!with_target && !lacks_errors && columns != schema->column_count - schema->targets) {
        km_set_error(ctx, "%s has %zu columns, but the training file had %zu, %zu without its target", heading->source,
                     columns, schema->column_count, schema->column_count - schema->targets);
        km_add_error_line(ctx, "columns are matched by name only when both files have a header");
        return KM_EDATA;
    }
    for (uint32_t c = 0, next = skips_names; c < schema->column_count; c++) {
        const km_role role = schema->columns[c].role;
        const bool absent = role == KM_ROLE_TARGET ? !with_target : role == KM_ROLE_ERROR && lacks_errors;
        encoder->sources[c] = absent ? KM_NONE : next++;
    }
    return KM_OK;
}

/* The given labels are the model's targets in turn, unless they have those targets' names. */
static km_status match_labels(km_context *ctx, km_encoder *encoder, const km_heading *heading)
{
    const km_schema *schema = encoder->schema;
    size_t count = 0;
    for (uint32_t c = 0; c < heading->columns; c++) {
        const uint32_t own =
            heading->parts[c] == KM_PART_TARGET ? km_schema_find_role(schema, KM_ROLE_TARGET, count++) : KM_NONE;
        if (own != KM_NONE &&
            (encoder->sources[own] == KM_NONE || heading->parts[encoder->sources[own]] != KM_PART_TARGET))
            encoder->sources[own] = c;
    }
    if (count < schema->targets)
        return km_fail(ctx, KM_EDATA, "%zu column%s of labels, but the model has %zu targets", count,
                       count == 1 ? "" : "s", schema->targets);
    return KM_OK;
}

static void find_leading_numbers(km_encoder *encoder)
{
    const km_schema *schema = encoder->schema;
    encoder->numeric.first_source = SIZE_MAX;
    for (size_t c = 0; c < schema->column_count; encoder->numeric.count = ++c) {
        if (!km_is_feature(schema->columns[c].role))
            continue;
        if (schema->columns[c].role != KM_ROLE_NUMBER || encoder->sources[c] == KM_NONE)
            break;
        encoder->numeric.first_source = km_min(encoder->numeric.first_source, encoder->sources[c]);
        encoder->numeric.last_source = km_max(encoder->numeric.last_source, encoder->sources[c] + (size_t)1);
    }
}

km_status km_encoder_start(km_context *ctx, km_arena *arena, const km_schema *schema, const km_data *data,
                           const km_read_parameters *parameters, km_encoder *encoder)
{
    const km_heading *heading = &data->heading;
    *encoder = (km_encoder){.schema = schema,
                            .sources = km_alloc(arena, schema->column_count, sizeof(uint32_t)),
                            .date_format = parameters->date_format,
                            .refuse_missing = schema->precomputed || parameters->missing == KM_MISSING_ERROR};
    KM_TRY(km_arena_check(ctx, arena));
    if (schema->sparse != heading->sparse)
        return km_fail(ctx, KM_EDATA, "%s is %s, but the training data was %s; use one format for both",
                       heading->source, heading->sparse ? "in libsvm's format" : "a table",
                       heading->sparse ? "a table" : "in libsvm's format");
    const uint32_t graph = km_schema_find_role(schema, KM_ROLE_GRAPH, 0);
    if (heading->edge_file && graph != KM_NONE && !schema->columns[graph].edge_labels)
        km_note(ctx, "%s is not used; the kernel wl(edges=1) would use it", heading->edge_file);
    if (schema->sparse && schema->multilabel) /* every label is in the one column */
        return KM_OK;
    KM_TRY((schema->named && heading->named ? match_by_name : match_by_position)(ctx, encoder, heading));
    find_leading_numbers(encoder);
    return heading->labelled ? match_labels(ctx, encoder, heading) : KM_OK;
}

km_status km_encoder_view(km_context *ctx, km_arena *arena, const km_encoder *encoder, const km_data **data)
{
    if (!encoder->schema) /* an empty file has no columns to match */
        return KM_OK;
    km_schema schema = *encoder->schema;
    if (encoder->date_format) {
        schema.columns = km_clone(arena, schema.columns, schema.column_count, sizeof *schema.columns);
        KM_TRY(km_arena_check(ctx, arena));
        for (km_column *column = schema.columns; column < schema.columns + schema.column_count; column++)
            if (column->notation.date_format && strcmp(column->notation.date_format, KM_CLOCK_TIMES) != 0)
                column->notation.date_format = encoder->date_format;
    }
    return km_interpreted_view(ctx, arena, &schema, encoder->sources, data);
}

/* Index 0 of a precomputed row is its serial; the kernel values are at 1, 2, ... */
static const char *inspect_kernel_values(const km_schema *schema, const km_data *data, size_t row, char *message)
{
    const km_row values = km_matrix_row(&data->features, row);
    const size_t found = values.count - (values.count && km_row_index(values, 0) == 0);
    const bool enough = schema->open_ended ? found >= schema->features : found == schema->features;
    if (enough && (!found || km_row_index(values, values.count - 1) == found))
        return NULL;
    snprintf(message, KM_MESSAGE_SIZE,
             "%.400s:%zu: %zu kernel columns were expected and %zu found; a row needs its kernel value with every "
             "training row, numbered from 1, zeros too",
             data->heading.source, data->lines[row], schema->features, found);
    return message;
}

static void count_cell(km_cell_tally *tally, const km_data *data, size_t row, size_t column, const char *problem)
{
    if (!tally->count++)
        km_describe_cell(data, row, column, problem, tally->first);
}

static void count_unseen(km_surprises *surprises, const km_data *data, size_t row, size_t column, size_t levels)
{
    if (surprises->unseen.count++ && levels >= surprises->fewest_levels)
        return;
    surprises->fewest_levels = levels;
    km_describe_cell(data, row, column, "was not seen in training", surprises->unseen.first);
}

/* How many of the first columns are seen at a glance to be in order. */
static size_t count_sound_columns(const km_encoder *encoder, const km_data *data, size_t row)
{
    const size_t first = km_max(encoder->numeric.first_source, data->dense.count), last = encoder->numeric.last_source;
    const bool sound = first >= last || km_all_finite(data->numbers + km_cell_index(data, row, first), last - first);
    return sound ? encoder->numeric.count : 0;
}

const char *km_encoder_inspect(km_encoder *encoder, const km_data *data, size_t row, char message[KM_MESSAGE_SIZE])
{
    const km_schema *schema = encoder->schema;
    km_surprises *surprises = &encoder->surprises;
    surprises->rows++;
    if (data->faults[row])
        return data->faults[row];
    if (schema->sparse)
        return schema->precomputed ? inspect_kernel_values(schema, data, row, message) : NULL;
    for (size_t c = count_sound_columns(encoder, data, row); c < schema->column_count; c++) {
        const km_column *column = &schema->columns[c];
        const uint32_t source = encoder->sources[c];
        if (!km_is_feature(column->role) ||
            (column->role == KM_ROLE_NUMBER && !isnan(km_data_number(data, row, source))))
            continue;
        const bool missing = column->role == KM_ROLE_CATEGORY ? km_levels_miss_cell(&column->levels, data, row, source)
                                                              : km_data_missing(data, row, source);
        if (missing && encoder->refuse_missing)
            return km_describe_cell(data, row, source, "is a missing value", message);
        if (column->role == KM_ROLE_NUMBER && !missing)
            return km_describe_misfit(data, row, source, &column->notation, message);
        if (column->role == KM_ROLE_NUMBER && !column->marks_gaps)
            count_cell(&surprises->filled, data, row, source, "is missing");
        if (column->role == KM_ROLE_CATEGORY && !missing &&
            km_levels_find_cell(&column->levels, data, row, source) == KM_NONE)
            count_unseen(surprises, data, row, source, column->levels.count);
        if (column->role == KM_ROLE_GRAPH && !km_data_has_graph(data, row, source))
            return km_describe_cell(data, row, source, "is not a graph; give a TU folder", message);
    }
    return NULL;
}

km_novelty km_novelty_of(const km_encoder *encoder, const km_data *data, size_t row, size_t c)
{
    const km_column *column = &encoder->schema->columns[c];
    const uint32_t source = encoder->sources[c];
    if (column->role == KM_ROLE_NUMBER && isnan(km_data_number(data, row, source)))
        return KM_GAP;
    if (column->role != KM_ROLE_CATEGORY || km_levels_find_cell(&column->levels, data, row, source) != KM_NONE)
        return KM_NO_NOVELTY;
    return km_levels_miss_cell(&column->levels, data, row, source) ? KM_GAP : KM_NEW_LEVEL;
}

km_status km_encoder_require(km_context *ctx, km_encoder *encoder, const km_data *data, km_selection selection)
{
    for (size_t i = 0; i < selection.count; i++) {
        char message[KM_MESSAGE_SIZE];
        const char *fault = km_encoder_inspect(encoder, data, selection.rows[i], message);
        if (fault)
            return km_fail(ctx, KM_EDATA, "%s", fault);
    }
    return KM_OK;
}

/* Further rows of the same kind bring new levels no faster than the training rows did. Their count is about Poisson. */
static double ordinary_new_levels(const km_schema *schema, size_t rows)
{
    const double deviations = 3;
    double levels = 0;
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        if (column->role == KM_ROLE_CATEGORY)
            levels += (double)column->levels.count;
    const double mean = schema->training_rows ? (double)rows * levels / (double)schema->training_rows : 0;
    return mean + deviations * sqrt(mean);
}

/* A few gaps and new levels are ordinary. Many suggest another kind of file. */
void km_encoder_warn(km_context *ctx, const km_encoder *encoder)
{
    enum { ORDINARY_ONE_IN = 10 };
    const km_surprises *surprises = &encoder->surprises;
    const km_cell_tally *filled = &surprises->filled, *unseen = &surprises->unseen;
    if (ORDINARY_ONE_IN * filled->count > surprises->rows)
        km_note(ctx, "%s; %zu missing cell%s took the training %s (--missing overrides)", filled->first, filled->count,
                filled->count == 1 ? "" : "s", km_scales_by_order(encoder->schema->scale) ? "median" : "mean");
    if (!unseen->count)
        return;
    const double excess = (double)unseen->count - ordinary_new_levels(encoder->schema, surprises->rows);
    if (ORDINARY_ONE_IN * excess > (double)surprises->rows)
        km_warn(ctx, "%s; %zu such cell%s counted as no category", unseen->first, unseen->count,
                unseen->count == 1 ? "" : "s");
}

/* Columns that lie side by side, and need only their scalings, as most of a wide table's do. */
typedef struct {
    size_t count, source, position;
    const double *centres, *scales;
} plain_run;

typedef struct {
    const km_encoder *encoder;
    const km_data *data;
    const uint32_t *rows;
    km_matrix *out;
    const plain_run *runs; /* for each column, any that starts there */
} encoding;

static void put(km_matrix *out, size_t i, size_t feature, double value)
{
    if (out->starts)
        km_matrix_push(out, feature, value);
    else
        out->values[i * out->columns + feature] = value;
}

/* A date's number is in UTC, so that it keeps the order of events. Its hour and weekday are those that the cell states.
 */
static void follow_local_clock(const encoding *job, const km_column *column, size_t row, size_t source,
                               double *features)
{
    const char *cell = KM_CELL(job->data, row, source), *given = job->encoder->date_format;
    if (!strchr(cell, '+') && !strchr(cell, '-'))
        return;
    km_instant instant = km_read_instant(cell, given ? given : column->notation.date_format);
    if (isnan(instant.seconds))
        instant = km_read_instant(cell, KM_ISO_DATES);
    if (instant.offset != 0 && !isnan(km_data_number(job->data, row, source)))
        km_cycle_features(column->cycles, km_year_of(instant.seconds + instant.offset),
                          features + 1 + column->marks_gaps);
}

static bool is_bound(const encoding *job, const km_column *column, size_t row, size_t source)
{
    return column->notation.unit &&
           km_read_bound(KM_CELL(job->data, row, source), column->notation.decimal_comma, &(km_amount){0});
}

static void put_category(const encoding *job, const km_column *column, size_t i, size_t source)
{
    const uint32_t level = km_levels_find_cell(&column->levels, job->data, job->rows[i], source);
    if (column->coded && level == KM_NONE)
        put(job->out, i, column->position,
            (double)(km_unseen_code(column) - km_levels_miss_cell(&column->levels, job->data, job->rows[i], source)));
    else if (column->coded)
        put(job->out, i, column->position, level);
    else if (level != KM_NONE || column->marks_gaps)
        put(job->out, i, column->position + km_min(level, column->levels.count), 1);
}

static inline bool scale_cells(const plain_run *run, km_precision precision, const void *restrict cells, size_t first,
                               double *restrict features)
{
    double zero = 0;
#pragma omp simd reduction(+ : zero)
    for (size_t k = 0; k < run->count; k++) {
        features[k] = (km_load_real(precision, cells, first + k) - run->centres[k]) / run->scales[k];
        zero += 0 * features[k];
    }
    return zero == 0;
}

/* False if a cell is no finite number, and so needs the care of its column. */
static bool put_run(const encoding *job, const plain_run *run, size_t i)
{
    const km_dense_columns *dense = &job->data->dense;
    double *features = job->out->values + i * job->out->columns + run->position;
    if (run->source >= dense->count)
        return scale_cells(run, KM_DOUBLE, job->data->numbers, km_cell_index(job->data, job->rows[i], run->source),
                           features);
    const size_t first = job->rows[i] * dense->count + run->source;
    return dense->precision == KM_SINGLE ? scale_cells(run, KM_SINGLE, dense->values, first, features)
                                         : scale_cells(run, KM_DOUBLE, dense->values, first, features);
}

static bool is_plain(const km_schema *schema, const km_column *column)
{
    return column->role == KM_ROLE_NUMBER && km_column_width(column) == 1 && !column->strays.code_count &&
           column->limit == 0 && column->scaling.scale > 0 && !schema->ranks.starts;
}

/* Marks the arena if memory runs out. */
static const plain_run *find_runs(km_arena *arena, const km_encoder *encoder, const km_data *data, bool sparse)
{
    const km_schema *schema = encoder->schema;
    const size_t count = schema->column_count;
    plain_run *runs = km_alloc(arena, count, sizeof *runs), *last = NULL;
    double *centres = km_alloc_raw(arena, count, sizeof *centres), *scales = km_alloc_raw(arena, count, sizeof *scales);
    for (size_t c = 0; c < count && !sparse && !arena->failed; c++) {
        const km_column *column = &schema->columns[c];
        if (!is_plain(schema, column))
            continue;
        if (!last || last + last->count != runs + c || last->source + last->count != encoder->sources[c] ||
            last->position + last->count != column->position || encoder->sources[c] == data->dense.count)
            *(last = runs + c) = (plain_run){0, encoder->sources[c], column->position, centres + c, scales + c};
        centres[c] = column->scaling.centre;
        scales[c] = column->scaling.scale;
        last->count++;
    }
    return runs;
}

/* Sparse rows must be appended in order, so for sparse output one call must cover all the rows. */
static km_status encode_cells(void *argument, size_t first, size_t last, size_t worker)
{
    const encoding *job = argument;
    const km_schema *schema = job->encoder->schema;
    KM_C_LOCALE;
    (void)worker;
    for (size_t i = first; i < last; i++) {
        for (size_t c = 0; c < schema->column_count; c++) {
            if (job->runs[c].count && put_run(job, &job->runs[c], i)) {
                c += job->runs[c].count - 1;
                continue;
            }
            const km_column *column = &schema->columns[c];
            const uint32_t source = job->encoder->sources[c];
            if (column->role == KM_ROLE_NUMBER) {
                double features[KM_MOST_NUMBER_FEATURES];
                const double number = km_data_number(job->data, job->rows[i], source);
                km_number_features(schema, column, isnan(number) ? km_stated_value(&column->strays, number) : number,
                                   features);
                if (column->cycles && column->notation.local_clock)
                    follow_local_clock(job, column, job->rows[i], source, features);
                if (column->notation.takes_words && column->marks_gaps && is_bound(job, column, job->rows[i], source))
                    features[1] = 1;
                for (size_t k = 0; k < km_column_width(column); k++)
                    put(job->out, i, column->position + k, features[k]);
            } else if (column->role == KM_ROLE_CATEGORY) {
                put_category(job, column, i, source);
            }
        }
        if (job->out->starts)
            km_matrix_end_row(job->out);
    }
    return KM_OK;
}

/* NULL unless the features are some of the dense columns, just as they stand. */
static const plain_run *find_unchanged_run(const encoding *job)
{
    const km_schema *schema = job->encoder->schema;
    const plain_run *run = job->runs;
    while (run + 1 < job->runs + schema->column_count && !run->count)
        run++;
    if (!run->count || run->count != schema->features || run->source >= job->data->dense.count)
        return NULL;
    for (size_t k = 0; k < run->count; k++)
        if (run->centres[k] != 0 || run->scales[k] != 1)
            return NULL;
    return run;
}

static km_status encode_table(km_context *ctx, km_arena *arena, encoding *job, km_selection selection, bool may_borrow)
{
    const km_schema *schema = job->encoder->schema;
    const size_t count = selection.count;
    enum { FEWEST_BORROWED = 96 };   /* narrower rows cost less to copy than to convert at each use */
    enum { CELLS_PER_TASK = 65536 }; /* enough work to outweigh scheduling it */
    size_t filled = 0;               /* non-zeros in a row, at most */
    for (size_t c = 0; c < schema->column_count; c++)
        filled += schema->columns[c].role == KM_ROLE_CATEGORY ? 1 : km_column_width(&schema->columns[c]);
    const bool sparse = km_is_better_sparse(schema->features, filled);
    job->runs = find_runs(arena, job->encoder, job->data, sparse);
    KM_TRY(km_arena_check(ctx, arena));
    const plain_run *unchanged = may_borrow && schema->features >= FEWEST_BORROWED ? find_unchanged_run(job) : NULL;
    if (unchanged) {
        *job->out = km_borrow_columns(arena, job->data, unchanged->source, unchanged->count, selection);
        return km_arena_check(ctx, arena);
    }
    *job->out = sparse ? km_matrix_sparse(arena, count, schema->features, count * filled)
                       : km_matrix_dense(arena, count, schema->features);
    KM_TRY(km_arena_check(ctx, arena));
    return km_parallel(ctx, count, sparse ? count : CELLS_PER_TASK / km_max(schema->column_count, 1), encode_cells,
                       job);
}

static km_status encode_sparse(km_context *ctx, km_arena *arena, const encoding *job, size_t count)
{
    const km_schema *schema = job->encoder->schema;
    const km_matrix *features = &job->data->features;
    const km_sparse_scaler scaler = km_sparse_scaler_for(arena, schema);
    *job->out = schema->precomputed
                    ? km_matrix_dense(arena, count, schema->features)
                    : km_room_to_scale(arena, &scaler, count, features->columns, km_matrix_size(features));
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < count; i++) {
        const km_row row = km_matrix_row(features, job->rows[i]);
        if (!schema->precomputed)
            km_scale_sparse_row(&scaler, row, job->out);
        else if (schema->features)
            memcpy(job->out->values + i * schema->features, row.values + (km_row_index(row, 0) == 0),
                   schema->features * sizeof *row.values);
    }
    return KM_OK;
}

static km_status encode(km_context *ctx, km_arena *arena, const km_encoder *encoder, const km_data *data,
                        km_selection selection, bool may_borrow, km_points *points)
{
    const km_schema *schema = encoder->schema;
    *points = (km_points){.count = selection.count,
                          .object_count = schema->objects,
                          .objects = km_alloc(arena, schema->objects, sizeof(km_sequences)),
                          .whence = "",
                          .origins = km_alloc(arena, selection.count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < selection.count; i++)
        points->origins[i] = (uint32_t)km_data_origin(data, selection.rows[i]);
    for (size_t c = 0; c < schema->column_count; c++) {
        const km_column *column = &schema->columns[c];
        if (column->role == KM_ROLE_STRING)
            KM_TRY(km_encode_strings(ctx, arena, data, encoder->sources[c], column->residues, selection,
                                     &points->objects[column->position]));
        else if (column->role == KM_ROLE_GRAPH)
            KM_TRY(
                km_encode_graphs(ctx, arena, data, column->edge_labels, selection, &points->objects[column->position]));
        if (column->role == KM_ROLE_STRING && column->one_case)
            km_fold_to_alphabet(column->alphabet, &points->objects[column->position], selection.count);
    }
    encoding job = {encoder, data, selection.rows, &points->numbers};
    return schema->sparse ? encode_sparse(ctx, arena, &job, selection.count)
                          : encode_table(ctx, arena, &job, selection, may_borrow);
}

km_status km_encode(km_context *ctx, km_arena *arena, const km_encoder *encoder, const km_data *data,
                    km_selection selection, km_points *points)
{
    return encode(ctx, arena, encoder, data, selection, false, points);
}

km_status km_encode_or_borrow(km_context *ctx, km_arena *arena, const km_encoder *encoder, const km_data *data,
                              km_selection selection, km_points *points)
{
    return encode(ctx, arena, encoder, data, selection, true, points);
}

km_status km_encode_serials(km_context *ctx, km_arena *arena, const km_data *data, km_selection selection,
                            km_points *points)
{
    const size_t width = points->numbers.columns;
    points->serials = km_alloc(arena, points->count, sizeof *points->serials);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < points->count; i++) {
        const uint32_t at = selection.rows[i];
        const km_row row = data->heading.sparse ? km_matrix_row(&data->features, at) : (km_row){0};
        const bool numbered = row.count && km_row_index(row, 0) == 0;
        const double serial = numbered ? row.values[0] : at + 1;
        if (!numbered && width != data->rows)
            return km_fail(ctx, KM_EDATA,
                           "%s: a precomputed kernel must be square, but has %zu rows and %zu columns "
                           "besides the target",
                           data->heading.source, data->rows, width);
        if (serial < 1 || serial > (double)width || serial != floor(serial))
            return km_fail(ctx, KM_EDATA, "%s:%zu: index 0 must hold the row's serial number, from 1 to %zu",
                           data->heading.source, data->lines[at], width);
        points->serials[i] = (uint32_t)serial - 1;
    }
    return KM_OK;
}

km_status km_encode_targets(km_context *ctx, km_arena *arena, const km_encoder *encoder, const km_data *data,
                            km_selection selection, km_targets *targets)
{
    const km_schema *schema = encoder->schema;
    const size_t count = selection.count;
    *targets = (km_targets){.class_count = schema->classes.count,
                            .classes = km_alloc(arena, count, sizeof(uint32_t)),
                            .columns = schema->targets,
                            .values = km_alloc(arena, count, schema->targets * sizeof(double))};
    if (km_schema_has_weights(schema))
        targets->weights = km_alloc(arena, count, sizeof *targets->weights);
    targets->error_columns = schema->error_columns;
    if (schema->error_columns)
        targets->errors = km_alloc(arena, count, schema->error_columns * sizeof *targets->errors);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < count && targets->weights; i++)
        targets->weights[i] = km_data_weight(data, selection.rows[i]);
    for (size_t c = 0; c < schema->column_count; c++) {
        const km_column *column = &schema->columns[c];
        const uint32_t source = encoder->sources[c];
        if (column->role == KM_ROLE_TARGET && source == KM_NONE)
            targets->columns = 0;
        for (size_t i = 0; i < count && source != KM_NONE && !km_is_feature(column->role); i++) {
            const double number = km_data_number(data, selection.rows[i], source);
            if (column->role == KM_ROLE_WEIGHT && targets->weights)
                targets->weights[i] *= number;
            if (column->role == KM_ROLE_ERROR && targets->errors)
                targets->errors[i * schema->error_columns + column->position] = number;
            if (column->role == KM_ROLE_TARGET)
                targets->values[i * schema->targets + column->position] = number;
            if (column->role == KM_ROLE_TARGET && targets->class_count)
                targets->classes[i] = km_levels_find_cell(&schema->classes, data, selection.rows[i], source);
        }
    }
    return schema->multilabel ? km_encode_labels(ctx, schema, encoder->sources, data, selection, targets) : KM_OK;
}
