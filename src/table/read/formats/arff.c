/* Weka's ARFF: `@attribute name type` lines, then after `@data` rows of values, or of `{index value, ...}`. A row may
 * end with `{weight}`.
 *
 * By the format, a space separates values as a comma does. But many files have bare values with spaces in them, so a
 * line that does not fit is split again at its commas alone. */
#include "io/cell.h"
#include "io/date.h"
#include "table/read/formats/java_date.h"
#include "table/read/reader.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define OPEN_QUOTE "a quote is not closed"

typedef struct {
    km_declared declared;
    km_dictionary values; /* of a nominal attribute */
    const char *pattern;  /* of a date */
    km_java_format format;
} attribute;

typedef struct {
    size_t count;
    attribute *attributes;
    km_buffer cells; /* of the current row, as are the next two */
    uint32_t *starts;
    double weight;
} arff_state;

/* These take what they read, and any white space after it, off the front of a line. */
static void advance(km_span *text, size_t count)
{
    *text = km_trim((km_span){text->text + count, text->length - count});
}

/* Whether only a comment is left. */
static bool at_end(km_span text)
{
    return !text.length || text.text[0] == '%';
}

static bool at_quote(km_span text)
{
    return text.length && (text.text[0] == '\'' || text.text[0] == '"');
}

/* Takes the mark, in any letter case, if the text starts with it. */
static bool take_mark(km_span *text, const char *mark)
{
    const size_t length = strlen(mark);
    const bool found = text->length >= length && !strncasecmp(text->text, mark, length);
    advance(text, found ? length : 0);
    return found;
}

/* Appends a terminated value: quoted, with backslash escapes, or bare up to one of `stops`. False if a quote is open.
 */
static bool take_value(km_span *text, const char *stops, km_buffer *out)
{
    const char quote = (char)(at_quote(*text) ? text->text[0] : 0);
    size_t at = quote != 0;
    if (!quote) {
        while (at < text->length && !strchr(stops, text->text[at]))
            at++;
        const km_span bare = km_trim((km_span){text->text, at});
        km_append_bytes(out, bare.text, bare.length);
    }
    for (; quote && at < text->length && text->text[at] != quote; at++) {
        const bool escaped = text->text[at] == '\\' && at + 1 < text->length;
        const char c = text->text[at += escaped];
        km_append_bytes(out,
                        escaped && c == 'n'   ? "\n"
                        : escaped && c == 't' ? "\t"
                        : escaped && c == 'r' ? "\r"
                                              : &c,
                        1);
    }
    km_append_bytes(out, "", 1);
    const bool closed = !quote || at < text->length;
    advance(text, at + (quote && closed));
    return closed;
}

static bool recognise(km_span sample, const km_schema *expected)
{
    (void)expected;
    while (sample.length) {
        km_span line = km_trim(km_take_line(&sample));
        if (!at_end(line))
            return take_mark(&line, "@relation") || take_mark(&line, "@attribute");
    }
    return false;
}

static const char *add_values(km_arena *arena, km_span list, const char *stops, km_buffer *word, km_dictionary *values)
{
    do {
        word->length = 0;
        if (!take_value(&list, stops, word))
            return OPEN_QUOTE;
        if (!word->arena->failed)
            km_dictionary_add(arena, values, word->text, word->length - 1);
        take_mark(&list, ",");
    } while (list.length && list.text[0] != '}');
    return list.length ? NULL : "the list of values has no closing brace";
}

/* The rows may follow either way of splitting, so both are declared. The likelier comes first, as the first value is a
 * sparse row's default. */
static const char *parse_values(km_arena *arena, km_span list, km_buffer *word, km_dictionary *values)
{
    const bool has_commas = list.length && list.text[strcspn(list.text, ",}\r\n")] == ',';
    const char *problem = add_values(arena, list, has_commas ? ",}" : ", \t}", word, values);
    const char *other = add_values(arena, list, has_commas ? ", \t}" : ",}", word, values);
    return other ? problem : NULL;
}

static const char *parse_type(km_reader *reader, km_span line, attribute *out)
{
    arff_state *state = reader->state;
    km_buffer pattern = {.arena = &reader->arena};
    if (take_mark(&line, "{")) {
        out->declared = KM_DECLARED_NOMINAL;
        return parse_values(&reader->data->heading_arena, line, &state->cells, &out->values);
    }
    if (take_mark(&line, "date")) {
        const bool closed = take_value(&line, "%", &pattern);
        out->declared = KM_DECLARED_DATE;
        out->pattern = pattern.length > 1 ? pattern.text : "yyyy-MM-dd'T'HH:mm:ss";
        return closed ? NULL : OPEN_QUOTE;
    }
    if (take_mark(&line, "numeric") || take_mark(&line, "real") || take_mark(&line, "integer"))
        out->declared = KM_DECLARED_NUMERIC;
    else if (take_mark(&line, "string"))
        out->declared = KM_DECLARED_STRING;
    return out->declared ? NULL : "the type is not numeric, real, integer, string, date or a list of values in braces";
}

/* Whether the rows are for a model that was fitted to this column's dates as they are spelt. */
static bool model_takes_spelling(const km_reader *reader, size_t column)
{
    KM_SCRATCH(scratch);
    const km_schema *model = reader->expected ? reader->expected : reader->parameters->features;
    for (size_t c = 0; model && c < model->column_count; c++)
        if (km_heading_find(&scratch, &reader->data->heading, model->columns[c].name) == column)
            return !model->columns[c].iso_dates && (!model->columns[c].notation.date_format ||
                                                    strcmp(model->columns[c].notation.date_format, KM_ISO_DATES) != 0);
    return false;
}

static km_status declare_columns(km_context *ctx, km_reader *reader)
{
    KM_C_LOCALE;
    const arff_state *state = reader->state;
    km_heading *heading = &reader->data->heading;
    heading->values = km_alloc(&reader->data->heading_arena, state->count, sizeof *heading->values);
    KM_TRY(km_arena_check(ctx, &reader->data->heading_arena));
    for (size_t c = 0; c < state->count; c++) {
        attribute *own = &state->attributes[c];
        if (own->pattern && model_takes_spelling(reader, c)) {
            *own = (attribute){0};
        } else if (own->pattern && !km_translate_java_pattern(&reader->arena, own->pattern, &own->format)) {
            km_warn(ctx,
                    "%s: column \"%.60s\" is read as text: its date pattern \"%.60s\" is faulty, or has a field that "
                    "kernmach-data(5) does not list",
                    heading->source, heading->names[c], own->pattern);
            *own = (attribute){0};
        }
        heading->declared[c] = own->declared;
        heading->values[c] = own->values;
    }
    return km_arena_check(ctx, &reader->arena);
}

static km_status open_arff(km_context *ctx, km_reader *reader)
{
    km_arena *arena = &reader->arena;
    arff_state *state = reader->state = km_alloc(arena, 1, sizeof *state);
    const char **names = NULL, *problem = NULL;
    KM_TRY(km_arena_check(ctx, arena));
    state->cells.arena = arena;
    for (km_span line; !problem;) {
        KM_TRY(km_input_line(ctx, reader->input, &line));
        problem = line.length ? NULL : "the file ends before @data";
        line = km_trim(line);
        if (take_mark(&line, "@data"))
            break;
        if (take_mark(&line, "@attribute")) {
            km_buffer name = {.arena = arena};
            const size_t c = state->count++;
            if (!KM_RESERVE(arena, names, c + 1) || !KM_RESERVE(arena, state->attributes, c + 1))
                return km_out_of_memory(ctx);
            state->attributes[c] = (attribute){0};
            problem = take_value(&line, " \t{", &name) ? parse_type(reader, line, &state->attributes[c]) : OPEN_QUOTE;
            names[c] = name.text;
        } else if (!at_end(line) && !take_mark(&line, "@relation")) {
            problem = "expected @relation, @attribute or @data";
        }
    }
    const size_t number = km_input_line_number(reader->input);
    if (problem || !state->count)
        return km_fail(ctx, KM_EDATA, "%s:%zu: %s", km_input_name(reader->input), number,
                       problem ? problem : "@data comes before any @attribute");
    state->starts = km_alloc(arena, state->count, sizeof *state->starts);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_data_set_columns(ctx, reader->data, state->count, names, number));
    return declare_columns(ctx, reader);
}

static void set_cell(arff_state *state, size_t column, const char *text)
{
    state->starts[column] = (uint32_t)state->cells.length;
    km_append_bytes(&state->cells, text, strlen(text) + 1);
}

static bool take_cell(arff_state *state, size_t column, km_span *line, const char *stops)
{
    const bool quoted = at_quote(*line);
    const size_t start = state->starts[column] = (uint32_t)state->cells.length;
    const bool closed = take_value(line, stops, &state->cells);
    /* A bare ? is missing even where '?' is among the values. */
    if (!quoted && state->cells.length == start + 2 && state->cells.text[start] == '?' &&
        km_dictionary_find(&state->attributes[column].values, "?", 1) != KM_NONE)
        set_cell(state, column, "");
    return closed;
}

/* Reads what follows a row's values. */
static const char *take_weight(arff_state *state, km_span line, const char *surplus)
{
    const char *end = NULL;
    take_mark(&line, ",");
    if (take_mark(&line, "{")) {
        state->weight = line.length ? km_scan_number(line.text, &end) : (double)NAN;
        if (!(state->weight >= 0) || isinf(state->weight) || end == line.text)
            return "the weight in braces is not a number, 0 or more";
        advance(&line, (size_t)(end - line.text));
        if (!take_mark(&line, "}"))
            return "the weight has no closing brace";
    }
    return at_end(line) ? NULL : surplus;
}

static const char *split_dense(arff_state *state, km_span line, bool at_spaces)
{
    size_t c = 0;
    do {
        if (at_spaces && line.length && line.text[0] == '{')
            break;
        if (!take_cell(state, c++, &line, at_spaces ? ", \t%{" : ",\t%"))
            return OPEN_QUOTE;
    } while (c < state->count && (take_mark(&line, ",") || !at_end(line)));
    return c < state->count ? "fewer values than attributes" : take_weight(state, line, "more values than attributes");
}

/* An absent value is 0. For a nominal attribute that means its first value, and for a date the start of 1970. */
static const char *split_sparse(arff_state *state, km_span line, bool at_spaces)
{
    for (size_t c = 0; c < state->count; c++) {
        const attribute *own = &state->attributes[c];
        set_cell(state, c, own->values.count ? km_dictionary_key(&own->values, 0) : own->pattern ? "1970-01-01" : "0");
    }
    const size_t given = state->cells.length;
    while (!take_mark(&line, "}")) {
        const char *end = NULL;
        const double index = line.length ? km_scan_number(line.text, &end) : NAN;
        if (!(index >= 0 && index < (double)state->count) || index != floor(index) ||
            state->starts[(size_t)index] >= given)
            return "expected an attribute's index from 0, once each, or a closing brace";
        advance(&line, (size_t)(end - line.text));
        if (at_spaces && (!line.length || strchr(",}", line.text[0])))
            return "an index has no value";
        if (!take_cell(state, (size_t)index, &line, at_spaces ? ", \t}" : ",}"))
            return OPEN_QUOTE;
        take_mark(&line, ",");
    }
    return take_weight(state, line, "text follows the closing brace");
}

static const char *split(arff_state *state, km_span line, bool at_spaces)
{
    state->cells.length = 0;
    state->weight = 1;
    return take_mark(&line, "{") ? split_sparse(state, line, at_spaces) : split_dense(state, line, at_spaces);
}

static const char *split_row(arff_state *state, km_span line)
{
    const char *problem = split(state, line, true), *other = problem ? split(state, line, false) : NULL;
    return other && !memchr(line.text, ',', line.length) ? problem : other;
}

/* Returns the first column whose cell is no date, or KM_NONE. */
static size_t convert_dates(arff_state *state)
{
    for (size_t c = 0; c < state->count && !state->cells.arena->failed; c++) {
        char iso[KM_ISO_DATE_SIZE];
        const char *pattern = state->attributes[c].pattern, *cell = state->cells.text + state->starts[c];
        if (!pattern || km_cell_missing(cell))
            continue;
        if (!km_java_date_to_iso(&state->attributes[c].format, cell, iso))
            return c;
        set_cell(state, c, iso);
    }
    return KM_NONE;
}

static km_status add_row(km_context *ctx, km_reader *reader, km_span line)
{
    arff_state *state = reader->state;
    km_data *data = reader->data;
    const char *problem = split_row(state, line);
    const size_t row = data->rows, misdated = problem ? KM_NONE : convert_dates(state);
    KM_TRY(km_arena_check(ctx, &reader->arena));
    const km_record record = {state->cells.text, state->cells.length, problem ? 0 : state->count, state->starts};
    KM_TRY(km_data_add_row(ctx, data, &record, km_input_line_number(reader->input)));
    if (problem)
        km_data_fault(ctx, data, row, "%s", problem);
    if (misdated != KM_NONE)
        km_data_fault(ctx, data, row, "column \"%.60s\": \"%.60s\" is not a date in its @attribute's pattern, %.60s",
                      data->heading.names[misdated], km_record_cell(&record, misdated),
                      state->attributes[misdated].pattern);
    return problem ? KM_OK : km_data_weigh_last_row(ctx, data, state->weight);
}

static void check_values(km_context *ctx, km_data *data, size_t row)
{
    const km_heading *heading = &data->heading;
    for (size_t c = 0; c < heading->columns; c++) {
        const char *cell = KM_CELL(data, row, c);
        const bool numeric = heading->declared[c] == KM_DECLARED_NUMERIC;
        const bool wrong = numeric ? isnan(km_data_number(data, row, c))
                                   : heading->values[c].count &&
                                         km_dictionary_find(&heading->values[c], cell, strlen(cell)) == KM_NONE;
        if (wrong && !km_data_missing(data, row, c))
            km_data_fault(ctx, data, row, "column \"%.60s\": \"%.60s\" is not %s", heading->names[c], cell,
                          numeric ? "a finite number" : "among the values that its @attribute lists");
    }
}

static km_status read_rows(km_context *ctx, km_reader *reader)
{
    KM_C_LOCALE;
    for (km_span line;;) {
        KM_TRY(km_reader_line(ctx, reader, &line));
        if (!line.length)
            break;
        line = km_trim(line);
        KM_TRY(at_end(line) ? KM_OK : add_row(ctx, reader, line));
    }
    KM_TRY(km_data_convert(ctx, reader->data));
    for (size_t i = 0; i < reader->data->rows; i++)
        check_values(ctx, reader->data, i);
    return KM_OK;
}

const km_format km_format_arff = {"arff", recognise, open_arff, read_rows, NULL};
