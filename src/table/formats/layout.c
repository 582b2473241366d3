#include "table/formats/layout.h"

#include "io/cell.h"
#include "table/formats/fields.h"

#include <math.h>
#include <string.h>

/* The guesses see MOST_RECORDS rows at most, and stop sooner once they have both enough rows and enough bytes. */
enum { MOST_RECORDS = 200, ENOUGH_RECORDS = 16, ENOUGH_BYTES = 16384 };

typedef enum { MISSING, NUMBER, WORD } cell_kind;

typedef struct {
    km_record record;
    cell_kind *kinds;
    size_t line;                   /* lines above it */
    size_t filled, cells, numbers; /* the width less empty cells at the end; cells that are not empty; numbers */
    bool comment;
} sample_row;

/* The sample as one separator splits it, without its blank rows. */
typedef struct {
    const km_read_parameters *parameters;
    const km_schema *expected;
    char separator;
    sample_row rows[MOST_RECORDS];
    size_t count, comments, width, fitting;
    double numeric_share;
} reading;

static cell_kind kind_of(const char *cell)
{
    if (!isnan(km_cell_number(cell, false)) || !isnan(km_cell_number(cell, true)))
        return NUMBER;
    return km_cell_missing(cell) ? MISSING : WORD;
}

static void keep_row(km_arena *arena, reading *in, const km_record *record, size_t line, bool comment)
{
    sample_row row = {.record = *record, .line = line, .filled = km_filled_width(record), .comment = comment};
    row.record.text = km_clone(arena, record->text, record->length, 1);
    row.record.starts = km_clone(arena, record->starts, record->count, sizeof *record->starts);
    row.kinds = km_alloc(arena, record->count, sizeof *row.kinds);
    if (arena->failed)
        return;
    for (size_t c = 0; c < record->count; c++) {
        row.kinds[c] = kind_of(km_record_cell(record, c));
        row.cells += *km_record_cell(record, c) != '\0';
        row.numbers += row.kinds[c] == NUMBER;
    }
    in->comments += comment;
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

static void split_sample(km_arena *arena, km_span sample, reading *in)
{
    km_splitter splitter;
    km_splitter_start(&splitter, in->separator);
    size_t bytes = 0, first = 0;
    bool comment = false;
    for (size_t line = 0; sample.length && in->count < MOST_RECORDS && !arena->failed; line++) {
        const km_span text = km_take_line(&sample);
        if (!splitter.open) {
            if (bytes >= ENOUGH_BYTES && in->count >= in->comments + ENOUGH_RECORDS)
                break;
            if (!in->count && declared_separator(text))
                continue;
            first = line;
            comment = in->count == in->comments && marks_comment(km_trim(text));
        }
        bytes += text.length;
        const km_split split = km_split_line(&splitter, text);
        arena->failed = arena->failed || split == KM_SPLIT_NO_MEMORY;
        if (split == KM_SPLIT_BROKEN || (split == KM_SPLIT_OPEN && !sample.length))
            keep_row(arena, in, &(km_record){"", 0, 0, NULL}, first, comment);
        else if (split == KM_SPLIT_DONE && km_filled_width(&splitter.record))
            keep_row(arena, in, &splitter.record, first, comment);
    }
    km_splitter_end(&splitter);
    if (in->comments == in->count && (in->count > 2 || !in->expected)) /* all "comments": data such as #ff0000 */
        for (; in->comments; in->comments--)
            in->rows[in->comments - 1].comment = false;
}

/* Empty cells past the width come from a trailing separator. */
static bool fits(const sample_row *row, size_t width)
{
    return row->record.count >= width && row->filled <= width;
}

static bool is_expected_width(const reading *in, size_t width)
{
    return in->expected &&
           (width == in->expected->column_count || width == in->expected->column_count - in->expected->targets);
}

static void consider_width(reading *in, size_t width)
{
    size_t fitting = 0;
    if (!width || width == in->width)
        return;
    for (size_t i = in->comments; i < in->count; i++)
        fitting += fits(&in->rows[i], width);
    /* Ties go to the model's width, then to any width but 1, then to the first row's without a trailing separator. */
    const bool preferred = in->width == 1 || (is_expected_width(in, width) && !is_expected_width(in, in->width));
    if (fitting > in->fitting || (fitting == in->fitting && preferred)) {
        in->width = width;
        in->fitting = fitting;
    }
}

static void find_width(reading *in)
{
    for (size_t i = in->comments; i < in->count; i++) {
        consider_width(in, in->rows[i].filled);
        consider_width(in, in->rows[i].record.count);
    }
    for (size_t i = in->comments; i < in->count && in->fitting; i++)
        if (fits(&in->rows[i], in->width))
            in->numeric_share += (double)in->rows[i].numbers / (double)(in->width * in->fitting);
}

/* Scores a separator from 0 to 2: the fraction of rows that have the common width, plus the fraction of their cells
 * that are numbers. It is 0 if too few rows agree. */
static double split_score(const reading *in)
{
    const size_t rows = in->count - in->comments;
    if (in->width < 2 || 3 * in->fitting < rows || (in->fitting < 2 && rows > 2))
        return 0;
    if (in->separator == ' ' && in->numeric_share == 0 && (in->fitting < rows || rows < 3))
        return 0;
    return (double)in->fitting / (double)rows + in->numeric_share;
}

static reading *read_with(km_arena *arena, km_span sample, char separator, const km_read_parameters *parameters,
                          const km_schema *expected)
{
    reading *in = km_alloc(arena, 1, sizeof *in);
    if (in) {
        in->parameters = parameters;
        in->expected = expected;
        in->separator = separator;
        split_sample(arena, sample, in);
        find_width(in);
    }
    return arena->failed ? NULL : in;
}

/* One column of numbers such as 1,5 also splits at its commas, so only an option or the model can tell. */
static bool is_lone_decimal_column(const reading *in)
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

static reading *best_reading(km_arena *arena, km_span sample, const km_read_parameters *parameters,
                             const km_schema *expected)
{
    km_span rest = sample;
    const char *given = parameters->separator, declared = declared_separator(km_take_line(&rest));
    if (given)
        given = km_listed("tab \\t", given) ? "\t" : !strcmp(given, "space") ? " " : given;
    if (given || declared)
        return read_with(arena, sample, *(given ? given : &declared), parameters, expected);
    reading *best = read_with(arena, sample, ';', parameters, expected);
    if (!best || is_lone_decimal_column(best))
        return best;
    best = read_with(arena, sample, ',', parameters, expected);
    for (const char *separator = "\t;| "; best && *separator; separator++) {
        /* Spaces also stand inside text, so they separate only where nothing else yields a number. */
        if (*separator == ' '
                ? split_score(best) > 0 && best->numeric_share > 0 && (best->separator != ',' || best->width > 2)
                : !memchr(sample.text, *separator, sample.length))
            continue;
        reading *other = read_with(arena, sample, *separator, parameters, expected);
        if (!other || split_score(other) > split_score(best) + (*separator == ' ' ? 0.1 : 0))
            best = other;
    }
    return best;
}

static bool names_expected_columns(const reading *in, const sample_row *row)
{
    KM_SCRATCH(scratch);
    km_dictionary cells = {0};
    size_t needed = 0, found = 0;
    for (size_t c = 0; c < row->record.count; c++) {
        const char *folded = km_normalise(&scratch, km_record_cell(&row->record, c), true);
        if (folded)
            km_dictionary_add(&scratch, &cells, folded, strlen(folded));
    }
    for (size_t c = 0; c < in->expected->column_count; c++) {
        const km_column *column = &in->expected->columns[c];
        const char *folded = km_is_feature(column->role) ? km_normalise(&scratch, column->name, true) : NULL;
        needed += folded != NULL;
        found += folded && km_dictionary_find(&cells, folded, strlen(folded)) != KM_NONE;
    }
    return row->numbers ? found == needed : 2 * found > needed;
}

/* For a cell of a possible header: whether the column below is mostly numbers, and whether it repeats the cell. */
typedef struct {
    bool numeric, recurs;
} column_below;

static column_below look_below(const reading *in, size_t top, size_t c)
{
    size_t kinds[3] = {0};
    bool recurs = false;
    for (size_t i = top + 1; i < in->count; i++)
        if (fits(&in->rows[i], in->width) && !in->rows[i].comment) {
            const char *cell = km_record_cell(&in->rows[i].record, c);
            kinds[in->rows[i].kinds[c] == WORD && km_cell_flaw(cell) ? NUMBER : in->rows[i].kinds[c]]++;
            recurs = recurs || !strcmp(cell, km_record_cell(&in->rows[top].record, c));
        }
    return (column_below){kinds[NUMBER] && kinds[NUMBER] >= kinds[WORD], recurs};
}

static bool expects_numbers(const km_schema *expected)
{
    return km_schema_find_role(expected, KM_ROLE_NUMBER, 0) != KM_NONE;
}

static bool names_the_target(const reading *in, const sample_row *row, size_t c)
{
    const char *cell = km_record_cell(&row->record, c), *given = in->parameters->target;
    return km_names_target(cell) || (given && row->kinds[c] == WORD && !strcasecmp(cell, given));
}

static bool is_header(const reading *in, size_t top, bool *certain)
{
    const sample_row *row = &in->rows[top];
    size_t words_over_numbers = 0, numbers_over_numbers = 0, in_sequence = 0;
    bool recurs = false, names_target = false;
    *certain = true;
    if (in->expected && in->expected->named && names_expected_columns(in, row))
        return true;
    for (size_t c = 0; c < in->width; c++) {
        const char *cell = km_record_cell(&row->record, c);
        const column_below below = look_below(in, top, c);
        words_over_numbers += below.numeric && row->kinds[c] == WORD && !km_cell_flaw(cell);
        numbers_over_numbers += below.numeric && row->kinds[c] == NUMBER;
        recurs = recurs || (below.recurs && row->kinds[c] == WORD);
        names_target = names_target || (names_the_target(in, row, c) && !below.recurs);
        in_sequence += km_cell_number(cell, false) == (double)in_sequence && !strchr(cell, '.');
    }
    if (names_target || words_over_numbers > numbers_over_numbers)
        return true;
    *certain = false;
    if (row->numbers) /* pandas names its columns 0, 1, 2, ... */
        return !in->expected && in_sequence > 3 && in_sequence == row->numbers;
    if (in->expected)
        return expects_numbers(in->expected) && top + 1 == in->count && row->kinds[in->width - 1] == WORD &&
               (in->width > 1 || in->expected->named);
    return !recurs && !numbers_over_numbers;
}

static bool mostly_filled(const reading *in, const sample_row *row)
{
    return fits(row, in->width) && 2 * row->cells > in->width;
}

static bool header_follows(const reading *in, size_t top)
{
    bool certain = false;
    while (++top < in->count)
        if (!in->rows[top].comment && mostly_filled(in, &in->rows[top]))
            return is_header(in, top, &certain) && certain;
    return false;
}

/* Whether a row has no numbers although the model needs some, and is not the model's header either. */
static bool is_foreign_to_model(const reading *in, const sample_row *row)
{
    return in->expected && in->expected->named && expects_numbers(in->expected) && !row->numbers &&
           !names_expected_columns(in, row);
}

static bool is_preamble(const reading *in, size_t top)
{
    const sample_row *row = &in->rows[top];
    const bool lone_text = row->filled == 1 && row->kinds[0] == WORD && (in->width > 2 || !fits(row, in->width));
    if (row->comment) /* but NumPy writes its header as a comment */
        return top + 1 < in->comments || in->width == 1 || !mostly_filled(in, row) || header_follows(in, top) ||
               (top + 1 < in->count && row->record.text[1] == ' ' && is_foreign_to_model(in, row));
    if (top + 1 == in->count || mostly_filled(in, row))
        return false;
    if (lone_text || (2 * row->numbers <= row->cells && header_follows(in, top)))
        return true;
    /* A row of words within one cell of the width is more likely a faulty header than a title, so it is kept. */
    const bool near_width = row->record.count + 1 >= in->width && row->filled <= in->width + 1;
    return row->record.count && 2 * row->numbers < row->cells && !near_width && in->fitting > 1;
}

km_status km_find_layout(km_context *ctx, km_span sample, const km_read_parameters *parameters,
                         const km_schema *expected, km_layout *layout)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    const reading *in = best_reading(&scratch, sample, parameters, expected);
    if (!in)
        return km_out_of_memory(ctx);
    *layout = (km_layout){.separator = in->separator, .header_certain = true};
    if (in->count == in->comments)
        return KM_OK;
    size_t top = 0;
    for (; is_preamble(in, top) && (parameters->skip == KM_UNSET || in->rows[top].comment); top++)
        if (!in->rows[top].comment && !layout->title_line)
            layout->title_line = in->rows[top].line + 1;
    const sample_row *first = &in->rows[top];
    layout->width = km_max(in->width, 1);
    layout->preamble = first->line;
    layout->header = parameters->header;
    if (!parameters->header && !parameters->no_header && in->width && fits(first, in->width))
        layout->header = is_header(in, top, &layout->header_certain);
    /* A header that is wider than the rows sets the width, so that the short rows are the ones reported. */
    if (layout->header && first->filled > layout->width)
        layout->width = first->filled;
    return KM_OK;
}
