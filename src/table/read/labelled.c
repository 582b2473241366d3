#include "table/read/labelled.h"

#include "io/cell.h"
#include "table/read/graph_list.h"
#include "table/read/label_file.h"
#include "table/schema/anomalies.h"
#include "table/schema/infer.h"

#include <string.h>

typedef struct {
    const char *name; /* of its class; NULL with --labels */
    km_file file;
} data_file;

typedef struct {
    km_read_parameters plain; /* for the inner readers */
    size_t file_count, current;
    data_file *files;
    km_reader *inner;
    size_t taken;      /* rows of its piece */
    uint32_t *sources; /* for each column, the inner reader's; KM_NONE for a target */
    km_column_list targets;
    km_label_file labels;
} labelled_state;

/* The option's values are on a line each. */
static km_status parse_classes(km_context *ctx, km_arena *arena, const char *list, data_file **files, size_t *count)
{
    char *rest = km_clone_text(arena, list, strlen(list));
    for (char *item = NULL; (item = strsep(&rest, "\n"));) {
        char *equals = strchr(item + (*item != '\0'), '=');
        if (equals && strchr("<>", equals[-1]) && strchr(equals + 1, '=')) /* a name such as <=50K */
            equals = strchr(equals + 1, '=');
        if (!equals || !equals[1])
            return km_fail(ctx, KM_EOPTION, "--class: \"%.60s\" is not NAME=FILE, such as pos=binders.fa", item);
        if (!KM_RESERVE(arena, *files, *count + 1))
            break;
        *equals = '\0';
        if (!km_is_utf8(item))
            return km_fail(ctx, KM_EOPTION, "--class: the name \"%.60s\" is not UTF-8", item);
        (*files)[(*count)++] = (data_file){item, {equals + 1}};
    }
    return km_arena_check(ctx, arena);
}

km_status km_label_sources_are_files(km_context *ctx, const km_read_parameters *parameters, bool *are_files)
{
    KM_SCRATCH(scratch);
    data_file *files = NULL;
    size_t count = 0;
    KM_TRY(parameters->classes ? parse_classes(ctx, &scratch, parameters->classes, &files, &count) : KM_OK);
    *are_files = !km_is_pipe(parameters->labels);
    for (size_t f = 0; f < count; f++)
        *are_files &= !km_is_pipe(files[f].file.path);
    return KM_OK;
}

static km_status list_files(km_context *ctx, km_reader *reader)
{
    labelled_state *state = reader->state;
    const km_read_parameters *parameters = reader->parameters;
    if (parameters->classes && (parameters->labels || parameters->target))
        return km_fail(ctx, KM_EOPTION, "--class gives the target, so --%s cannot",
                       parameters->labels ? "labels" : "target");
    if (parameters->classes && (reader->file.path || reader->file.bytes))
        return km_fail(ctx, KM_EOPTION, "--class names the files, so %s cannot be read too",
                       km_file_name(reader->file));
    if (parameters->classes) {
        KM_TRY(parse_classes(ctx, &reader->arena, parameters->classes, &state->files, &state->file_count));
    } else {
        state->files = km_clone(&reader->arena, &(data_file){.file = reader->file}, 1, sizeof *state->files);
        state->file_count = 1;
    }
    KM_TRY(km_arena_check(ctx, &reader->arena));
    size_t standard = parameters->labels && !strcmp(parameters->labels, "-");
    for (size_t f = 0; f < state->file_count; f++)
        standard += state->files[f].file.path && !strcmp(state->files[f].file.path, "-");
    return standard > 1 ? km_fail(ctx, KM_EOPTION, "only one file can be the standard input") : KM_OK;
}

static km_status start_file(km_context *ctx, km_reader *reader)
{
    labelled_state *state = reader->state;
    km_reader_free(state->inner);
    reader->input = NULL;
    state->taken = 0;
    KM_TRY(km_reader_start(ctx, state->files[state->current].file, &state->plain, reader->expected, reader->streaming,
                           &state->inner));
    reader->input = state->inner->input;
    return KM_OK;
}

static km_status read_piece(km_context *ctx, km_reader *reader)
{
    labelled_state *state = reader->state;
    state->taken = 0;
    state->inner->limits = reader->limits;
    KM_TRY(km_reader_next(ctx, state->inner, &(const km_data *){NULL}));
    const km_data *piece = state->inner->data;
    if (!piece->first_row && !piece->rows && reader->parameters->classes)
        return km_fail(ctx, KM_EDATA, "%s has no rows", piece->heading.source);
    return KM_OK;
}

/* A target takes the place of a column of its name, or of the one that the format keeps for a label. */
static uint32_t replaced_column(km_arena *scratch, const km_heading *own, const char *name, size_t targets)
{
    const bool has_place = own->sparse || (own->columns && own->parts[0]);
    return has_place && targets == 1 ? 0 : own->named ? km_heading_find(scratch, own, name) : KM_NONE;
}

static void inherit_declarations(const km_heading *own, km_data *data)
{
    km_heading *heading = &data->heading;
    for (size_t c = 0; c < own->columns; c++) {
        heading->declared[c] = own->declared[c];
        heading->parts[c] = own->parts[c] ? KM_PART_ASIDE : KM_PART_OPEN;
        km_inherit_values(own, c, data, c);
    }
}

static km_status set_columns(km_context *ctx, km_reader *reader, const char *const *target_names, size_t count)
{
    KM_SCRATCH(scratch);
    labelled_state *state = reader->state;
    km_data *data = reader->data;
    km_heading *heading = &data->heading;
    const km_heading *own = &state->inner->data->heading;
    const char **names = km_alloc(&scratch, own->columns + count, sizeof *names);
    size_t columns = own->columns;
    state->targets = (km_column_list){count, km_alloc(&reader->arena, count, sizeof(uint32_t))};
    state->sources = km_iota(&reader->arena, own->columns + count);
    if (!names || reader->arena.failed)
        return km_out_of_memory(ctx);
    if (own->sparse && count > 1)
        return km_fail(ctx, KM_EDATA, "%s is sparse, and takes one column of labels; choose it with --target",
                       own->source);
    for (size_t c = 0; c < columns; c++)
        names[c] = own->names[c];
    for (size_t t = 0; t < count; t++) {
        uint32_t c = replaced_column(&scratch, own, target_names[t], count);
        if (c == KM_NONE)
            names[c = (uint32_t)columns++] = target_names[t];
        else if (!own->parts[c] && !own->sparse)
            km_note(ctx, "%s: the given labels replace column \"%.60s\"", own->source, own->names[c]);
        state->targets.columns[t] = c;
        state->sources[c] = KM_NONE;
    }
    KM_TRY(km_arena_check(ctx, &scratch));
    *heading = (km_heading){.source = heading->source,
                            .added = own->added + columns - own->columns,
                            .sparse = own->sparse,
                            .binary = own->binary,
                            .decimal_comma = own->decimal_comma,
                            .doubtful_points = own->doubtful_points,
                            .fasta = own->fasta,
                            .labelled = true};
    KM_TRY(km_data_set_columns(ctx, data, columns, own->named ? names : NULL, 1));
    km_heading_inherit_edges(own, data);
    heading->values = km_alloc(&data->heading_arena, columns, sizeof *heading->values);
    KM_TRY(km_arena_check(ctx, &data->heading_arena));
    inherit_declarations(own, data);
    for (size_t t = 0; t < count; t++) {
        const uint32_t c = state->targets.columns[t];
        heading->parts[c] = KM_PART_TARGET;
        heading->declared[c] = reader->parameters->classes ? KM_DECLARED_NOMINAL : KM_UNDECLARED;
        heading->values[c] = (km_dictionary){0};
    }
    return km_arena_check(ctx, &data->heading_arena);
}

static km_status open_labels(km_context *ctx, km_reader *reader)
{
    labelled_state *state = reader->state;
    KM_TRY(reader->streaming ? KM_OK : read_piece(ctx, reader));
    KM_TRY(km_label_file_open(ctx, &reader->arena, state->inner, reader->parameters, &state->labels));
    return set_columns(ctx, reader, state->labels.names, state->labels.targets.count);
}

/* Each file's row numbers start again, so that together they would no longer be seen for what they are. */
static km_status set_counters_aside(km_context *ctx, km_reader *reader)
{
    const labelled_state *state = reader->state;
    km_heading *heading = &reader->data->heading;
    km_column_list codes;
    KM_TRY(km_data_choose(ctx, &reader->arena, reader->data, reader->parameters->categorical, &codes));
    for (size_t c = 0; c < heading->columns && heading->columns > 2 && !reader->expected; c++) {
        bool counts = !heading->parts[c] && km_is_identifier(state->inner->data, c);
        for (size_t k = 0; k < codes.count; k++)
            counts &= codes.columns[k] != c;
        if (counts) {
            heading->parts[c] = KM_PART_ASIDE;
            km_report_row_counter(ctx, c, heading->names[c]);
        }
    }
    return KM_OK;
}

static km_status open_classes(km_context *ctx, km_reader *reader)
{
    const labelled_state *state = reader->state;
    const km_schema *model = reader->expected;
    km_data *data = reader->data;
    km_buffer source = {.arena = &data->heading_arena};
    const char *name = model && model->named && model->targets ? km_target_name(model, 0) : "label";
    KM_TRY(set_columns(ctx, reader, &name, 1));
    for (size_t f = 0; f < state->file_count; f++) {
        const data_file *own = &state->files[f];
        km_append(&source, "%s%s", f ? " or " : "", km_file_name(own->file));
        km_dictionary_add(source.arena, &data->heading.values[state->targets.columns[0]], own->name, strlen(own->name));
    }
    KM_TRY(km_arena_check(ctx, source.arena));
    data->heading.source = source.text;
    KM_TRY(read_piece(ctx, reader));
    return set_counters_aside(ctx, reader);
}

static km_status open_labelled(km_context *ctx, km_reader *reader)
{
    labelled_state *state = reader->state = km_alloc(&reader->arena, 1, sizeof *state);
    KM_TRY(km_arena_check(ctx, &reader->arena));
    state->plain = *reader->parameters;
    state->plain.labels = state->plain.classes = NULL;
    state->plain.pairs_rows = reader->parameters->labels != NULL;
    KM_TRY(list_files(ctx, reader));
    KM_TRY(start_file(ctx, reader));
    return reader->parameters->classes ? open_classes(ctx, reader) : open_labels(ctx, reader);
}

/* Matches a later file's columns to the first's: by name where both have names, else by position. */
static km_status match_columns(km_context *ctx, km_reader *reader)
{
    KM_SCRATCH(scratch);
    const labelled_state *state = reader->state;
    const km_heading *heading = &reader->data->heading, *own = &state->inner->data->heading;
    const char *first = km_file_name(state->files[0].file);
    const bool by_name = heading->named && own->named;
    if (own->sparse != heading->sparse || own->binary != heading->binary || own->fasta != heading->fasta ||
        (!by_name && own->columns - own->added != heading->columns - heading->added))
        return km_fail(ctx, KM_EDATA, "%s and %s must have one format, and the same columns", first, own->source);
    for (uint32_t c = 0; c < heading->columns; c++) {
        if (heading->parts[c] == KM_PART_TARGET)
            continue;
        const bool by_place = !by_name || (!*heading->names[c] && c < own->columns && !*own->names[c]);
        state->sources[c] = !by_place          ? km_heading_find(&scratch, own, heading->names[c])
                            : c < own->columns ? c
                                               : KM_NONE;
        KM_TRY(km_arena_check(ctx, &scratch));
        if (state->sources[c] == KM_NONE && !heading->parts[c])
            return km_fail(ctx, KM_EDATA, "%s has no column \"%.60s\", which %s has", own->source, heading->names[c],
                           first);
        if (state->sources[c] != KM_NONE &&
            (own->declared[state->sources[c]] == KM_DECLARED_GRAPH) != (heading->declared[c] == KM_DECLARED_GRAPH))
            return km_fail(ctx, KM_EDATA, "%s and %s must have one format", first, own->source);
    }
    for (size_t c = 0; c < own->columns && by_name; c++)
        if (!own->parts[c] && *own->names[c] && km_heading_find(&scratch, heading, own->names[c]) == KM_NONE)
            km_warn(ctx, "%s: column \"%.60s\" is left out, as %s lacks it", own->source, own->names[c], first);
    return km_arena_check(ctx, &scratch);
}

/* Fills a cell of the last row, whose text is at the end of the table's. */
static void set_target(km_data *data, size_t column, const char *text, double number)
{
    const size_t row = data->rows - 1, cell = km_cell_index(data, row, column);
    data->cell_starts[cell] = (uint32_t)(data->text.length - data->row_starts[row]);
    data->numbers[cell] = number;
    km_append_bytes(&data->text, text, strlen(text) + 1);
}

static km_status label_row(km_context *ctx, km_reader *reader, size_t row)
{
    labelled_state *state = reader->state;
    const km_label_file *labels = &state->labels;
    const char *name = state->files[state->current].name;
    size_t found = KM_NONE;
    if (name)
        set_target(reader->data, state->targets.columns[0], name, km_cell_number(name, false));
    else
        KM_TRY(km_label_file_find(ctx, &state->labels, state->inner->data, row, &found));
    for (size_t t = 0; t < state->targets.count && found != KM_NONE; t++) {
        const uint32_t c = labels->targets.columns[t];
        set_target(reader->data, state->targets.columns[t], KM_CELL(labels->table, found, c),
                   km_data_number(labels->table, found, c));
    }
    return km_arena_check(ctx, &reader->data->arena);
}

static km_status take_row(km_context *ctx, km_reader *reader)
{
    labelled_state *state = reader->state;
    const km_data *piece = state->inner->data;
    km_data *data = reader->data;
    const size_t row = state->taken++;
    KM_TRY(km_data_copy_row(ctx, piece, row, state->sources, data));
    data->faults[data->rows - 1] = km_copy_text(&data->arena, piece->faults[row]);
    if (!state->current) {
        data->heading.decimal_comma = piece->heading.decimal_comma;
        data->heading.doubtful_points = piece->heading.doubtful_points;
    }
    km_heading_inherit_edges(&piece->heading, data);
    return label_row(ctx, reader, row);
}

/* Whether the inner piece can be this one, with its dense columns left where they lie. */
static bool can_adopt_piece(const km_reader *reader)
{
    const labelled_state *state = reader->state;
    return state->inner->data->dense.count && state->file_count == 1 && !state->taken && !reader->data->rows;
}

static km_status adopt_piece(km_context *ctx, km_reader *reader)
{
    const labelled_state *state = reader->state;
    km_data *piece = state->inner->data;
    reader->data->dense = piece->dense;
    piece->dense.arena = (km_arena){0};
    while (state->taken < piece->rows)
        KM_TRY(take_row(ctx, reader));
    reader->cut = state->inner->cut;
    return KM_OK;
}

/* Goes on to the next inner piece or file. Clears `more` if there is none, or if a pipe has no row ready. */
static km_status advance(km_context *ctx, km_reader *reader, bool *more)
{
    labelled_state *state = reader->state;
    const km_reader *inner = state->inner;
    if (inner->cut && reader->data->rows)
        KM_TRY(km_input_paused(ctx, inner->input, &reader->cut));
    const bool file_goes_on = inner->cut || !inner->pieces;
    *more = !reader->cut && (file_goes_on || state->current + 1 < state->file_count);
    if (*more && !file_goes_on) {
        state->current++;
        KM_TRY(start_file(ctx, reader));
        KM_TRY(match_columns(ctx, reader));
    }
    return *more ? read_piece(ctx, reader) : KM_OK;
}

/* Pieces of text are cut by their own size, and not where the inner ones are, because a cache of the rows cuts them so.
 */
static km_status read_rows(km_context *ctx, km_reader *reader)
{
    KM_C_LOCALE;
    labelled_state *state = reader->state;
    const km_data *data = reader->data;
    for (bool more = true; more;) {
        reader->cut =
            reader->streaming && km_piece_is_full(reader->limits, &data->heading, data->rows, data->text.length);
        if (reader->cut)
            break;
        if (can_adopt_piece(reader)) {
            KM_TRY(adopt_piece(ctx, reader));
            break;
        }
        KM_TRY(state->taken < state->inner->data->rows ? take_row(ctx, reader) : advance(ctx, reader, &more));
    }
    return reader->cut || !state->labels.table
               ? KM_OK
               : km_label_file_check(ctx, &state->labels, &data->heading, data->first_row + data->rows);
}

static void close_labelled(km_reader *reader)
{
    labelled_state *state = reader->state;
    reader->input = NULL; /* it is the inner reader's */
    km_reader_free(state->inner);
    km_reader_free(state->labels.reader);
}

const km_format km_format_labelled = {"labelled", NULL, open_labelled, read_rows, close_labelled};
