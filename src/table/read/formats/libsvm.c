/* libsvm's sparse format: `label index:value index:value ...`, with SVMlight's comments and `qid:`. */
#include "base/parallel.h"
#include "io/pairs.h"
#include "table/read/reader.h"
#include "table/schema/labels.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

static km_span without_comment(km_span line)
{
    const char *comment = memchr(line.text, '#', line.length);
    return km_trim((km_span){line.text, comment ? (size_t)(comment - line.text) : line.length});
}

static size_t word_length(km_span text)
{
    size_t length = 0;
    while (length < text.length && !km_is_blank(text.text[length]))
        length++;
    return length;
}

/* Splits off the label, which a row to predict may lack. */
static km_span take_label(km_span *row)
{
    km_span label = {row->text, word_length(*row)};
    if (memchr(label.text, ':', label.length))
        label.length = 0;
    *row = km_trim((km_span){row->text + label.length, row->length - label.length});
    return label;
}

static bool starts_with_pair(km_span text)
{
    const size_t digits = strspn(text.text, DIGITS), length = word_length(text);
    if (length > 4 && !strncmp(text.text, "qid:", 4))
        return true;
    /* A second colon or a leading zero suggests a time of day in a table, such as 08:30. */
    return digits && digits < length && text.text[digits] == ':' && (digits == 1 || text.text[0] != '0') &&
           !memchr(text.text + digits + 1, ':', length - digits - 1);
}

/* In a table, a time of day after a date would pass for a pair. */
static bool ends_in_date(km_span word)
{
    size_t marks = 0;
    for (size_t k = word.length; k-- > 1 && strchr("0123456789-/.", word.text[k]);)
        marks += strchr("-/.", word.text[k]) && isdigit((unsigned char)word.text[k - 1]);
    return marks >= 2;
}

/* What a row's pairs look like, if it has nothing else. */
typedef struct {
    size_t count;     /* 0 if there is anything else */
    bool clock_times; /* each could be HH:MM */
    bool from_one;    /* the first index is 0 or 1 */
} pair_run;

static pair_run look_at_pairs(km_span row)
{
    pair_run run = {.clock_times = true};
    for (const char *const end = row.text + row.length; row.length; run.count++) {
        const char *index = row.text + (row.text[0] == '+'), *colon = index + strspn(index, DIGITS), *after = NULL;
        if (colon == index || *colon != ':')
            return (pair_run){0};
        const double value = km_scan_number(colon + 1 + strspn(colon + 1, BLANKS), &after);
        if (isnan(value) || (after < end && !km_is_blank(*after)))
            return (pair_run){0};
        const unsigned long number = strtoul(index, NULL, 10);
        run.clock_times &=
            colon == row.text + 2 && number <= 24 && after == colon + 3 && strspn(colon + 1, DIGITS) == 2 && value < 60;
        run.from_one |= !run.count && number <= 1;
        row = km_trim((km_span){after, (size_t)(end - after)});
    }
    return run;
}

/* Indices such as 01 also start times of day, so they count only in rows that have nothing but a label and pairs, with
 * no header above. Even those are a table if every row has equally many times, and they do not all start at index 1. */
static bool has_only_pairs(km_span sample, bool expects_sparse)
{
    KM_C_LOCALE;
    size_t with_pairs = 0, others = 0, width = 0;
    bool clock_times = !expects_sparse, from_one = true;
    while (sample.length) {
        km_span row = without_comment(km_take_line(&sample));
        const km_span label = take_label(&row);
        const char *end = NULL;
        if (ends_in_date(label))
            return false;
        const bool numeric =
            label.length && ((!isnan(km_scan_number(label.text, &end)) && end == label.text + label.length) ||
                             (km_is_label_list(label) && label.text[label.length] != '\t'));
        if (!row.length && (numeric || !label.length)) {
            clock_times &= !numeric;
            continue;
        }
        const pair_run run = look_at_pairs(row);
        const bool fits =
            run.count > !(numeric || expects_sparse) && (numeric || strcspn(label.text, ",;") >= label.length);
        if (!fits && !with_pairs)
            return false;
        clock_times &= !fits || (run.clock_times && (!width || run.count == width));
        from_one &= !fits || run.from_one;
        width = fits ? run.count : width;
        ++*(fits ? &with_pairs : &others);
    }
    return with_pairs && with_pairs >= others && (!clock_times || from_one);
}

static bool recognise(km_span sample, const km_schema *expected)
{
    const bool expects_sparse = expected && expected->sparse;
    size_t with_pairs = 0, others = 0;
    if ((!expected || expects_sparse) && has_only_pairs(sample, expects_sparse))
        return true;
    while (sample.length) {
        km_span row = without_comment(km_take_line(&sample));
        const km_span label = take_label(&row);
        /* Before a tab, 1,3 is likelier a table's number with a decimal comma, unless sparse rows are expected. */
        const bool listed = km_is_label_list(label) && (expects_sparse || label.text[label.length] == ' ');
        const bool separated = strcspn(label.text, ",;") < label.length && !(listed && starts_with_pair(row));
        if (label.length && ends_in_date(label))
            return false;
        if (row.length && starts_with_pair(row) && (label.length || expects_sparse || word_length(row) < row.length) &&
            (!separated || with_pairs))
            with_pairs++;
        else if (!with_pairs && !expects_sparse && row.length && memchr(label.text, '\t', label.length + 1))
            return false; /* the header of a table */
        else
            others += row.length || separated;
    }
    return with_pairs > others || (with_pairs && with_pairs == others) || (expects_sparse && !others);
}

static km_status open_sparse(km_context *ctx, km_reader *reader)
{
    reader->data->heading.sparse = true;
    return km_data_set_columns(ctx, reader->data, 1, (const char *const[]){"label"}, 0);
}

/* A row's text holds the terminated label, and then its unparsed pairs. */
static const char *pairs_of(const km_data *data, size_t row)
{
    const char *label = data->text.text + data->row_starts[row];
    return label + strlen(label) + 1;
}

static km_status add_row(km_context *ctx, km_reader *reader, km_span row)
{
    km_data *data = reader->data;
    const km_span label = take_label(&row);
    if (row.length > 4 && !strncmp(row.text, "qid:", 4))
        row = (km_span){row.text + word_length(row), row.length - word_length(row)};
    if (reader->skipping) {
        reader->skipped.rows++;
        reader->skipped.text_length += label.length + 1 + row.length + 1;
        return KM_OK;
    }
    KM_TRY(km_data_add_row(ctx, data, &(km_record){label.text, label.length, 1, (const uint32_t[]){0}},
                           km_input_line_number(reader->input)));
    km_append_bytes(&data->text, row.text, row.length);
    km_append_bytes(&data->text, "", 1);
    KM_RESERVE(&data->arena, data->features.starts, data->rows + 1);
    KM_TRY(km_arena_check(ctx, &data->arena));
    size_t *starts = data->features.starts;
    starts[0] = 0;
    starts[data->rows] = starts[data->rows - 1] + km_count_pairs(pairs_of(data, data->rows - 1));
    return KM_OK;
}

typedef struct {
    km_context *ctx;
    km_data *data;
} parsing;

static km_status parse_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const parsing *job = argument;
    const km_matrix *features = &job->data->features;
    KM_C_LOCALE;
    (void)worker;
    for (size_t i = first; i < last; i++) {
        char problem[KM_PROBLEM_SIZE];
        const size_t start = features->starts[i], room = features->starts[i + 1] - start;
        size_t count = 0;
        if (km_parse_pairs(pairs_of(job->data, i), features->indices + start, features->values + start, &count,
                           problem))
            continue;
        km_data_fault(job->ctx, job->data, i, "%s", problem);
        memset(features->indices + start, 0, room * sizeof *features->indices);
        memset(features->values + start, 0, room * sizeof *features->values);
    }
    return KM_OK;
}

static km_status read_rows(km_context *ctx, km_reader *reader)
{
    km_data *data = reader->data;
    enum { PAIRS_PER_TASK = 8192 }; /* enough work to outweigh scheduling it */
    km_matrix *features = &data->features;
    for (km_span line;;) {
        KM_TRY(km_reader_line(ctx, reader, &line));
        if (!line.length)
            break;
        line = without_comment(line);
        if (line.length)
            KM_TRY(add_row(ctx, reader, line));
    }
    if (!data->rows)
        return KM_OK;
    features->rows = data->rows;
    const size_t size = km_matrix_size(features);
    features->indices = km_alloc_raw(&data->arena, size, sizeof *features->indices);
    features->values = km_alloc_raw(&data->arena, size, sizeof *features->values);
    KM_TRY(km_arena_check(ctx, &data->arena));
    KM_TRY(km_parallel(ctx, data->rows, PAIRS_PER_TASK * data->rows / (size + 1), parse_rows, &(parsing){ctx, data}));
    for (size_t i = 0; i < data->rows; i++)
        if (features->starts[i + 1] > features->starts[i])
            features->columns = km_max(features->columns, (size_t)features->indices[features->starts[i + 1] - 1] + 1);
    return km_data_convert(ctx, data);
}

const km_format km_format_libsvm = {"libsvm", recognise, open_sparse, read_rows, NULL};
