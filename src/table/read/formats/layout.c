#include "table/read/formats/layout.h"

#include "io/amount.h"
#include "io/cell.h"
#include "io/date.h"
#include "table/read/formats/fields.h"
#include "table/read/formats/reading.h"

#include <math.h>
#include <string.h>

/* The guesses stop short of KM_MOST_SAMPLED_ROWS once they have both enough rows and enough bytes. */
enum { ENOUGH_RECORDS = 16, ENOUGH_BYTES = 16384 };

static km_cell_kind kind_of(const char *cell)
{
    if (!isnan(km_cell_number(cell, false)) || !isnan(km_cell_number(cell, true)))
        return KM_CELL_NUMBER;
    return km_cell_missing(cell) ? KM_CELL_MISSING : KM_CELL_WORD;
}

/* Spaces cut these apart. Another separator inside one shows a wrong split, though it might pass for part of a unit. */
static bool is_date_or_amount(const km_first_rows *in, const char *cell)
{
    enum { LONGEST = 64 };
    km_amount amount;
    if (in->separator == ' ' || strnlen(cell, LONGEST) == LONGEST || !strpbrk(cell, "0123456789") ||
        strpbrk(cell, ";\t|"))
        return false;
    for (size_t k = 0; km_usual_date_format(k); k++)
        if (!isnan(km_read_date(cell, km_usual_date_format(k))))
            return true;
    return km_read_amount(cell, false, &amount) || km_read_amount(cell, true, &amount);
}

/* `text` is the line that ends the record, and `row` has what is known from the line that starts it. */
static void keep_row(km_arena *arena, km_first_rows *in, const km_record *record, km_span text, km_sampled_row row)
{
    size_t quotes = 0;
    for (size_t i = 0; i < text.length; i++)
        quotes += text.text[i] == '"';
    row.record = *record;
    row.filled = km_filled_width(record);
    row.record.text = km_clone(arena, record->text, record->length, 1);
    row.record.starts = km_clone(arena, record->starts, record->count, sizeof *record->starts);
    row.kinds = km_alloc(arena, record->count, sizeof *row.kinds);
    if (arena->failed)
        return;
    for (size_t c = 0; c < record->count; c++) {
        row.kinds[c] = kind_of(km_record_cell(record, c));
        if (row.kinds[c] == KM_CELL_WORD && is_date_or_amount(in, km_record_cell(record, c))) {
            row.kinds[c] = in->expects_notations ? KM_CELL_NUMBER : KM_CELL_WORD;
            row.notated += !in->expects_notations;
        }
        row.cells += *km_record_cell(record, c) != '\0';
        row.numbers += row.kinds[c] == KM_CELL_NUMBER;
    }
    row.all_quoted = row.cells && quotes >= 2 * row.cells;
    in->comments += row.comment;
    in->rows[in->count++] = row;
}

static bool starts_with(km_span line, const char *prefix)
{
    return line.length >= strlen(prefix) && !strncasecmp(line.text, prefix, strlen(prefix));
}

static bool marks_comment(km_span line)
{
    return starts_with(line, "#") || starts_with(line, "\"#") || starts_with(line, "%") || starts_with(line, "//");
}

/* The separator that a spreadsheet's `sep=;` line names, or 0. */
static char declared_separator(km_span line)
{
    const size_t quoted = starts_with(line, "\"");
    line = (km_span){line.text + quoted, line.length - quoted};
    return (char)(starts_with(line, "sep=") && line.length > 4 && !strchr("\r\n\"", line.text[4]) ? line.text[4] : 0);
}

static void split_sample(km_arena *arena, km_span sample, km_first_rows *in)
{
    km_splitter splitter = {arena, in->separator};
    size_t bytes = 0, gaps_line = SIZE_MAX;
    km_sampled_row row = {0};
    for (size_t line = 0; sample.length && in->count < KM_MOST_SAMPLED_ROWS && !arena->failed; line++) {
        const km_span text = km_take_line(&sample);
        if (!splitter.open) {
            if (bytes >= ENOUGH_BYTES && in->count >= in->comments + ENOUGH_RECORDS)
                break;
            if (!in->count && declared_separator(text))
                continue;
            row = (km_sampled_row){.line = line,
                                   .gaps_line = km_min(gaps_line, line),
                                   .comment = in->count == in->comments && marks_comment(km_trim(text)),
                                   .starts_quoted = starts_with(km_trim(text), "\"")};
        }
        bytes += text.length;
        const km_split split = km_split_line(&splitter, text);
        if (split == KM_SPLIT_BROKEN || (split == KM_SPLIT_OPEN && !sample.length)) {
            keep_row(arena, in, &(km_record){"", 0, 0, NULL}, text, row);
            gaps_line = SIZE_MAX;
        } else if (split == KM_SPLIT_DONE && km_filled_width(&splitter.record)) {
            keep_row(arena, in, &splitter.record, text, row);
            gaps_line = SIZE_MAX;
        } else if (split == KM_SPLIT_DONE && splitter.record.count) {
            gaps_line = row.gaps_line;
            in->gaps_width = splitter.record.count;
        }
    }
    if (in->comments == in->count && (in->count > 2 || !in->expected)) /* all "comments": data such as #ff0000 */
        for (; in->comments; in->comments--)
            in->rows[in->comments - 1].comment = false;
}

static bool is_expected_width(const km_first_rows *in, size_t width)
{
    return in->expected &&
           (width == in->expected->column_count || width == in->expected->column_count - in->expected->targets);
}

static void consider_width(km_first_rows *in, size_t width)
{
    size_t fitting = 0;
    if (!width || width == in->width)
        return;
    for (size_t i = in->comments; i < in->count; i++)
        fitting += km_row_fits(&in->rows[i], width);
    /* Ties go to the model's width, then to any width but 1, then to the first row's without a trailing separator. */
    const bool preferred = in->width == 1 || (is_expected_width(in, width) && !is_expected_width(in, in->width));
    if (fitting > in->fitting || (fitting == in->fitting && preferred)) {
        in->width = width;
        in->fitting = fitting;
    }
}

static void find_width(km_arena *arena, km_first_rows *in)
{
    const double notated_worth = 0.75; /* less than a number, as "5 200" may be two of them */
    for (size_t i = in->comments; i < in->count; i++) {
        consider_width(in, in->rows[i].filled);
        consider_width(in, in->rows[i].record.count);
    }
    if (km_find_row_names(arena, in)) {
        in->fitting = 0;
        for (size_t i = in->comments; i < in->count; i++)
            in->fitting += km_row_fits(&in->rows[i], in->width);
    }
    for (size_t i = in->comments; i < in->count && in->fitting; i++)
        if (km_row_fits(&in->rows[i], in->width))
            in->numeric_share += ((double)in->rows[i].numbers + notated_worth * (double)in->rows[i].notated) /
                                 (double)(in->width * in->fitting);
}

/* Whether the row just above the first one with values has the common width. */
static bool has_fitting_header(const km_first_rows *in)
{
    size_t first = in->comments;
    while (first < in->count && !in->rows[first].numbers && !in->rows[first].notated)
        first++;
    return first > in->comments && first < in->count && km_row_fits(&in->rows[first - 1], in->width);
}

/* Scores a separator: the fraction of rows that have the common width, plus the fraction of their cells that are
 * numbers, plus some for a header of that width, which has no decimal commas to mislead. It is 0 if too few rows agree.
 */
static double split_score(const km_first_rows *in)
{
    const double header_worth = 0.4;
    const size_t rows = in->count - in->comments;
    if (in->width < 2 || 3 * in->fitting < rows || (in->fitting < 2 && rows > 2))
        return 0;
    if (in->separator == ' ' && in->numeric_share == 0 && (in->fitting < rows || rows < 3))
        return 0;
    return (double)in->fitting / (double)rows + in->numeric_share +
           (in->separator != ' ' && has_fitting_header(in) ? header_worth : 0);
}

static km_first_rows *read_with(km_arena *arena, km_span sample, char separator, const km_read_parameters *parameters,
                                const km_schema *expected)
{
    km_first_rows *in = km_alloc(arena, 1, sizeof *in);
    if (in) {
        in->parameters = parameters;
        in->expected = expected;
        in->expects_notations = expected && km_schema_has_notations(expected);
        in->separator = separator;
        split_sample(arena, sample, in);
        find_width(arena, in);
    }
    return arena->failed ? NULL : in;
}

/* One column of numbers such as 1,5 also splits at its commas, so only an option or the model can tell. */
static bool is_lone_decimal_column(const km_first_rows *in)
{
    const char *decimal = in->parameters->decimal;
    size_t numbers = 0;
    if (decimal ? *decimal != ',' : !is_expected_width(in, 1) || !in->expected->decimal_comma)
        return false;
    for (size_t i = in->comments; i < in->count; i++) {
        if (in->rows[i].filled > 1)
            return false;
        numbers += in->rows[i].numbers && !strchr(km_record_cell(&in->rows[i].record, 0), '.');
    }
    return numbers && numbers + 2 >= in->count - in->comments; /* a title and a header may stand above */
}

/* Whether the model takes one column, and the last row is one date or amount, such as 12 kg. */
static bool is_lone_notation(const km_first_rows *in)
{
    return in->expects_notations && in->width == 1 && is_expected_width(in, 1) && in->rows[in->count - 1].numbers;
}

/* Whether rows to predict have come, but only rows of bare separators. */
static bool has_only_gaps(const km_first_rows *in)
{
    return !in->count && in->gaps_width && is_expected_width(in, in->gaps_width);
}

static km_first_rows *best_reading(km_arena *arena, km_span sample, const km_read_parameters *parameters,
                                   const km_schema *expected)
{
    km_span rest = sample;
    const char *given = parameters->separator, declared = declared_separator(km_take_line(&rest));
    if (given || declared)
        return read_with(arena, sample, *(given ? given : &declared), parameters, expected);
    km_first_rows *best = read_with(arena, sample, ';', parameters, expected);
    if (!best || is_lone_decimal_column(best))
        return best;
    best = read_with(arena, sample, ',', parameters, expected);
    for (const char *separator = "\t;| "; best && *separator && !has_only_gaps(best); separator++) {
        if (*separator == ' ' && is_lone_notation(best))
            continue;
        /* Spaces also stand inside text, so they separate only where nothing else yields a number. */
        if (*separator == ' '
                ? split_score(best) > 0 && best->numeric_share > 0 && (best->separator != ',' || best->width > 2)
                : !memchr(sample.text, *separator, sample.length))
            continue;
        km_first_rows *other = read_with(arena, sample, *separator, parameters, expected);
        if (!other || has_only_gaps(other) || split_score(other) > split_score(best) + (*separator == ' ' ? 0.1 : 0))
            best = other;
    }
    return best;
}

/* Whether a row has no numbers although the model needs some, and is not the model's header either. */
static bool is_foreign_to_model(const km_first_rows *in, const km_sampled_row *row)
{
    return in->expected && in->expected->named && km_expects_numbers(in->expected) && !row->numbers &&
           !km_names_expected_columns(in, row);
}

static bool is_preamble(const km_first_rows *in, size_t top)
{
    const km_sampled_row *row = &in->rows[top];
    const bool lone_text =
        row->filled == 1 && row->kinds[0] == KM_CELL_WORD && (in->width > 2 || !km_row_fits(row, in->width));
    if (row->comment) /* but NumPy writes its header as a comment */
        return top + 1 < in->comments || in->width == 1 || !km_row_is_mostly_filled(in, row) ||
               km_header_follows(in, top) ||
               (top + 1 < in->count && row->record.text[1] == ' ' && is_foreign_to_model(in, row));
    if (top + 1 == in->count || row->lacks_corner || km_row_is_mostly_filled(in, row))
        return false;
    if (in->expected && km_has_known_category(in, row) && !km_header_follows(in, top))
        return false;
    if (lone_text || (2 * row->numbers <= row->cells && km_header_follows(in, top)))
        return true;
    /* A row of words within one cell of the width is more likely a faulty header than a title, so it is kept. */
    const bool near_width = row->record.count + 1 >= in->width && row->filled <= in->width + 1;
    return row->record.count && 2 * row->numbers < row->cells && !near_width && in->fitting > 1;
}

/* Only a row shows whether a header is one cell short. But a co-process may wait for the output's header before it
 * sends one, so a row to predict is awaited only on two signs of R. */
static bool may_have_row_names(const km_first_rows *in, const km_sampled_row *header)
{
    if (!in->expected)
        return true;
    const bool trained_so = in->expected->column_count && !strcmp(in->expected->columns[0].name, KM_ROW_NAMES);
    return trained_so + header->all_quoted + (in->separator != ',') > 1;
}

km_status km_find_layout(km_context *ctx, km_span sample, const km_read_parameters *parameters,
                         const km_schema *expected, km_layout *layout)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    const km_first_rows *in = best_reading(&scratch, sample, parameters, expected);
    if (!in)
        return km_out_of_memory(ctx);
    *layout = (km_layout){.separator = in->separator, .header_certain = true};
    if (has_only_gaps(in) && !parameters->header) {
        layout->width = in->gaps_width;
        layout->only_gaps = true;
    }
    if (in->count == in->comments)
        return KM_OK;
    size_t top = 0;
    for (; is_preamble(in, top) && (parameters->skip == KM_UNSET || in->rows[top].comment); top++)
        if (!in->rows[top].comment && !layout->title_line)
            layout->title_line = in->rows[top].line + 1;
    const km_sampled_row *first = &in->rows[top];
    layout->width = km_max(in->width, 1);
    layout->preamble = first->line;
    layout->row_names = first->lacks_corner;
    layout->header = parameters->header || layout->row_names;
    if (!layout->header && !parameters->no_header && in->width && km_row_fits(first, in->width))
        layout->header = km_is_header(in, top, &layout->header_certain);
    layout->header_of_numbers = layout->header && first->numbers;
    layout->awaits_row = layout->header && top + 1 == in->count && may_have_row_names(in, first);
    if ((in->expected || parameters->pairs_rows) && !layout->header && !layout->title_line)
        layout->preamble = first->gaps_line;
    /* A header that is wider than the rows sets the width, so that the short rows are the ones reported. */
    if (layout->header && first->filled > layout->width)
        layout->width = first->filled;
    return KM_OK;
}
