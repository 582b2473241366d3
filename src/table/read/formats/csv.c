/* Tables as text: CSV and its kin with semicolons, tabs, bars or aligned spaces. */
#include "io/cell.h"
#include "table/read/formats/fields.h"
#include "table/read/formats/layout.h"
#include "table/read/gap_words.h"
#include "table/read/reader.h"

#include <math.h>
#include <string.h>

typedef struct {
    km_splitter splitter;
    bool decimal_known;
    enum { UNKNOWN, MORE_ROWS, NO_MORE_ROWS } after_gaps; /* what follows the current run of bare separators */
    bool hashed;                                          /* the last row started with # */
} csv_state;

/* Splits the record that starts with `line`. */
static km_status split_record(km_context *ctx, km_reader *reader, km_span line, const char **problem)
{
    km_splitter *splitter = &((csv_state *)reader->state)->splitter;
    const size_t first = km_input_line_number(reader->input);
    km_split split = km_split_line(splitter, line);
    while (split == KM_SPLIT_OPEN) {
        KM_TRY(km_input_line(ctx, reader->input, &line));
        if (!line.length || splitter->record.length > KM_MAX_LINE)
            break;
        split = km_split_line(splitter, line);
    }
    if (split == KM_SPLIT_OPEN && line.length)
        return km_fail(ctx, KM_EDATA, "%s:%zu: a quote is not closed within the limit of %d MB",
                       km_input_name(reader->input), first, KM_MAX_LINE >> 20);
    *problem = NULL;
    if (split == KM_SPLIT_OPEN || (split == KM_SPLIT_BROKEN && km_input_line_number(reader->input) > first))
        *problem = "a quote opens on this line and is not closed";
    else if (split == KM_SPLIT_BROKEN)
        *problem = "a stray quote; put a field that holds quotes in quotes, and double those inside";
    return split == KM_SPLIT_NO_MEMORY ? km_out_of_memory(ctx) : KM_OK;
}

/* NumPy puts "# " before its header, but a first column may also be named "# of rooms". A model says which it met. */
static bool is_numpy_header(km_span line, const km_schema *model)
{
    if (line.length <= 2 || strncmp(line.text, "# ", 2) != 0)
        return false;
    for (size_t c = 0; model && c < model->column_count; c++) {
        const char *name = model->columns[c].name;
        if (!strncmp(name, "# ", 2) && !strncasecmp(line.text, name, strlen(name)))
            return false;
    }
    return model || strncasecmp(line.text, "# of ", strlen("# of ")) != 0;
}

static km_status read_header(km_context *ctx, km_reader *reader, const km_layout *layout)
{
    KM_SCRATCH(scratch);
    const char *name = km_input_name(reader->input);
    const size_t width = layout->width, first = layout->row_names;
    const km_record *record = &((csv_state *)reader->state)->splitter.record;
    const char **names = km_alloc(&scratch, width, sizeof *names), *problem = NULL;
    km_span line;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_input_line(ctx, reader->input, &line));
    const size_t number = km_input_line_number(reader->input);
    if (is_numpy_header(line, reader->expected))
        line = km_trim((km_span){line.text + 2, line.length - 2});
    KM_TRY(split_record(ctx, reader, line, &problem));
    if (problem)
        return km_fail(ctx, KM_EDATA, "%s:%zu: %s", name, number, problem);
    names[0] = KM_ROW_NAMES;
    for (size_t c = first; c < width; c++) {
        names[c] = c - first < record->count ? km_record_cell(record, c - first) : "";
        if (c && first && !strcasecmp(names[c], KM_ROW_NAMES))
            names[0] = "";
    }
    KM_TRY(km_data_set_columns(ctx, reader->data, width, names, number));
    if (layout->row_names) {
        reader->data->heading.parts[0] = KM_PART_ASIDE;
        km_note(ctx, "%s: the header is one cell short, so column 1 is taken as row names, as R writes them", name);
    } else if (record->count < width) {
        km_warn(ctx, "%s:%zu: the header names only the first %zu of %zu columns", name, number, record->count, width);
    }
    return KM_OK;
}

/* Whether more lines could not change the layout. */
static bool is_settled(const km_reader *reader, const km_layout *layout)
{
    const km_schema *expected = reader->expected;
    const size_t least_width = expected && expected->column_count > expected->targets + 1 ? 2 : 1;
    if (layout->only_gaps) /* a header may follow them, but a pipe is owed its answers */
        return reader->streaming && km_input_idle(reader->input);
    if (layout->header)
        return !layout->awaits_row && (layout->header_certain || layout->header_of_numbers || !expected);
    return layout->width >= least_width;
}

/* Reads more lines until the layout is clear. A program that writes to a pipe may have sent only a title so far. */
static km_status await_layout(km_context *ctx, km_reader *reader, km_layout *layout)
{
    for (size_t least = 1, lines = 0;; least = lines + 1) {
        km_span sample;
        KM_TRY(km_reader_sample(ctx, reader, least, &sample, &lines));
        KM_TRY(km_find_layout(ctx, sample, reader->parameters, reader->expected, layout));
        if (is_settled(reader, layout) || lines < least || (layout->width && !layout->only_gaps && lines > 8))
            return KM_OK;
        if (!reader->streaming || lines > 8)
            lines *= 2;
    }
}

static km_status open_table(km_context *ctx, km_reader *reader)
{
    const char *name = km_input_name(reader->input), *decimal = reader->parameters->decimal;
    km_layout layout;
    KM_TRY(await_layout(ctx, reader, &layout));
    csv_state *state = reader->state = km_alloc(&reader->arena, 1, sizeof *state);
    KM_TRY(km_arena_check(ctx, &reader->arena));
    state->splitter = (km_splitter){&reader->arena, layout.separator, .from_r = layout.row_names};
    state->decimal_known = decimal || layout.separator == ',';
    reader->data->heading.decimal_comma =
        decimal ? *decimal == ',' : !state->decimal_known && reader->expected && reader->expected->decimal_comma;

    if (layout.title_line)
        km_note(ctx, "%s: line %zu is taken as a title, and the table starts on line %zu (--skip overrides)", name,
                km_input_line_number(reader->input) + layout.title_line,
                km_input_line_number(reader->input) + layout.preamble + 1);
    km_span line;
    for (size_t i = 0; i < layout.preamble; i++)
        KM_TRY(km_input_line(ctx, reader->input, &line));
    if (!layout.header_certain && (layout.header || !reader->expected))
        km_note(ctx,
                layout.header ? "%s: the first row is taken as a header (--no-header overrides)"
                              : "%s: no header is seen, so columns go by number (--header overrides)",
                name);
    return layout.header ? read_header(ctx, reader, &layout)
                         : km_data_set_columns(ctx, reader->data, layout.width, NULL, 0);
}

/* Numbers with a point [0] or a comma [1] that must be a decimal mark, and not a thousands separator. */
typedef struct {
    size_t decimal[2];
} mark_counts;

static mark_counts count_marks(const km_data *data)
{
    enum { ENOUGH = 1000 };
    KM_C_LOCALE;
    mark_counts counts = {0};
    for (size_t i = 0; i < data->rows && counts.decimal[0] + counts.decimal[1] < ENOUGH; i++)
        for (size_t c = 0; c < data->heading.columns; c++) {
            const char *cell = KM_CELL(data, i, c), *mark = strpbrk(cell, ".,");
            if (mark && !isnan(km_cell_number(cell, *mark == ',')))
                counts.decimal[*mark == ','] += !km_cell_could_be_grouped(cell, *mark);
        }
    return counts;
}

/* Takes the decimal mark that most unambiguous cells use. A cell with the other mark is then not a number. */
static void settle_decimal_mark(csv_state *state, km_data *data)
{
    const mark_counts counts = count_marks(data);
    if (counts.decimal[0] + counts.decimal[1]) {
        state->decimal_known = true;
        data->heading.decimal_comma = counts.decimal[1] > counts.decimal[0];
    }
    data->heading.doubtful_points = !state->decimal_known && state->splitter.separator == ';';
}

static bool is_comment(const km_record *record, size_t width)
{
    if (!record->count || *km_record_cell(record, 0) != '#' || (km_filled_width(record) > 1 && record->count == width))
        return false;
    KM_C_LOCALE;
    bool numbers = false;
    for (size_t c = 0; c < record->count; c++)
        numbers = numbers || !isnan(km_cell_number(km_record_cell(record, c), false));
    return width > 1 && !numbers && !km_cell_flaw(km_record_cell(record, 0));
}

static void mark_ragged(km_context *ctx, km_data *data, const km_record *record, char separator)
{
    const char *advice = "";
    if (data->first_row + data->rows == 1 && !data->heading.named)
        advice = "; if this line is a title, leave it out with --skip, and if it is a header, name every column";
    else if (record->count > data->heading.columns && separator == ',')
        advice = "; a cell with a comma in it needs quotes, and numbers no thousands separators";
    km_data_fault(ctx, data, data->rows - 1, "%zu field%s, but %s %zu%s", record->count, record->count == 1 ? "" : "s",
                  data->heading.named ? "the header has" : "the other rows have", data->heading.columns, advice);
}

/* Counts a line without splitting it, if it is plainly one row: not blank, no comment, and with nothing to tidy. */
static bool skip_row(km_reader *reader, km_span line)
{
    const csv_state *state = reader->state;
    const char separator = state->splitter.separator;
    if (!state->decimal_known || line.text[0] == '#' || line.text[0] == separator)
        return false;
    const size_t length = km_tidy_record_length(line, separator);
    reader->skipped.rows += length > 0;
    reader->skipped.text_length += length ? length + 1 : 0; /* as km_data_add_row would add */
    return length > 0;
}

/* Whether anything but separators, quotes and white space is still to come. */
static km_status find_more_rows(km_context *ctx, km_input *input, char separator, bool *found)
{
    const char empty[] = {'"', ' ', '\t', '\r', '\n', separator, '\0'};
    for (size_t passed = 0;;) {
        km_span bytes;
        KM_TRY(km_input_peek(ctx, input, passed + 1, &bytes));
        const bool ended = bytes.length == passed;
        passed += strspn(bytes.text + passed, empty);
        *found = passed < bytes.length;
        if (*found || ended)
            return KM_OK;
    }
}

/* Bare separators are how pandas writes a row of gaps, which is owed a prediction. But spreadsheets leave them at the
 * end of a file. A pipe cannot be searched for its end. */
static km_status is_row_of_gaps(km_context *ctx, km_reader *reader, bool *is_row)
{
    csv_state *state = reader->state;
    *is_row = reader->expected && state->splitter.record.count;
    if (!*is_row || !km_input_is_regular(reader->input))
        return KM_OK;
    if (state->after_gaps == UNKNOWN) {
        KM_TRY(find_more_rows(ctx, reader->input, state->splitter.separator, is_row));
        state->after_gaps = *is_row ? MORE_ROWS : NO_MORE_ROWS;
    }
    *is_row = state->after_gaps == MORE_ROWS;
    return KM_OK;
}

/* Quotes say nothing in a row that has them around every cell. */
static void note_quoted_cells(km_arena *arena, const km_splitter *splitter, const km_data *data, km_cell_list *quoted)
{
    const km_record *record = &splitter->record;
    const size_t width = data->heading.columns, count = km_min(record->count, width), before = quoted->count;
    bool any_bare = false;
    for (size_t c = 0; c < count; c++) {
        const char *cell = km_record_cell(record, c);
        if (!splitter->quoted[c])
            any_bare |= *cell != '\0';
        else if (km_is_gap_word(cell) && KM_RESERVE(arena, quoted->cells, quoted->count + 1))
            quoted->cells[quoted->count++] = (data->rows - 1) * width + c;
    }
    quoted->count = any_bare ? quoted->count : before;
}

static km_status read_rows(km_context *ctx, km_reader *reader)
{
    KM_SCRATCH(scratch);
    km_cell_list quoted = {0};
    csv_state *state = reader->state;
    km_data *data = reader->data;
    const km_record *record = &state->splitter.record;
    const size_t width = data->heading.columns;
    for (km_span line; width;) {
        const char *problem = NULL;
        KM_TRY(km_reader_line(ctx, reader, &line));
        if (!line.length)
            break;
        if (reader->skipping && skip_row(reader, line))
            continue;
        const size_t number = km_input_line_number(reader->input);
        KM_TRY(split_record(ctx, reader, line, &problem));
        const size_t filled = km_filled_width(record);
        if (!filled && !problem) {
            bool is_row = false;
            KM_TRY(is_row_of_gaps(ctx, reader, &is_row));
            if (is_row)
                KM_TRY(km_data_add_row(ctx, data, record, number));
            else
                KM_TRY(km_reader_pass_empty_row(ctx, reader, !record->count));
            continue;
        }
        state->after_gaps = UNKNOWN;
        /* Among ids such as #1041, one with only gaps after it is a row too. */
        if (is_comment(record, width) && !(reader->expected && state->hashed && record->count == width))
            continue;
        state->hashed = record->count && *km_record_cell(record, 0) == '#';
        KM_TRY(km_data_add_row(ctx, data, record, number));
        if (state->splitter.has_quotes)
            note_quoted_cells(&scratch, &state->splitter, data, &quoted);
        if (problem)
            km_data_fault(ctx, data, data->rows - 1, "%s", problem);
        else if (record->count < width || filled > width)
            mark_ragged(ctx, data, record, state->splitter.separator);
    }
    if (!state->decimal_known)
        settle_decimal_mark(state, data);
    KM_TRY(km_arena_check(ctx, &scratch));
    if (reader->skipping)
        return KM_OK;
    KM_TRY(km_data_convert(ctx, data));
    km_keep_gap_words(data, &quoted);
    return KM_OK;
}

const km_format km_format_csv = {"csv", NULL, open_table, read_rows, NULL};
