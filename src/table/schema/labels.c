#include "table/schema/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Takes the first number off a list, with any comma before the next. NaN if there is none. Needs KM_C_LOCALE. */
static double take_label(km_span *list)
{
    const char *end = NULL, *limit = list->text + list->length;
    const double label = km_scan_number(list->text, &end);
    if (end == list->text || !isfinite(label) || (end != limit && (*end != ',' || end + 1 >= limit)))
        return NAN;
    end += end < limit;
    *list = (km_span){end, (size_t)(limit - end)};
    return label + 0.0; /* -0 is 0 */
}

static bool holds_only_labels(km_span list)
{
    while (list.length)
        if (isnan(take_label(&list)))
            return false;
    return true;
}

static km_span span_of(const char *cell)
{
    return (km_span){cell, strlen(cell)};
}

bool km_is_label_list(km_span word)
{
    if (!memchr(word.text, ',', word.length))
        return false;
    KM_C_LOCALE;
    return holds_only_labels(word);
}

bool km_has_label_lists(const km_data *data)
{
    size_t lists = 0, words = 0;
    for (size_t row = 0; data->heading.sparse && row < data->rows; row++) {
        if (isnan(km_data_number(data, row, 0)) && !km_data_missing(data, row, 0))
            ++*(km_is_label_list(span_of(KM_CELL(data, row, 0))) ? &lists : &words);
    }
    return lists && 2 * words <= data->rows;
}

char *km_describe_non_label(const km_data *data, size_t row, size_t column, char out[KM_MESSAGE_SIZE])
{
    return km_describe_cell(data, row, column,
                            data->heading.sparse ? "is not a list of labels: numbers with a comma between, as in 1,3"
                                                 : "is not 0 or 1",
                            out);
}

static km_status refuse_lists(km_context *ctx, const km_data *data)
{
    size_t row = 0;
    while (!km_is_label_list(span_of(KM_CELL(data, row, 0))))
        row++;
    return km_refuse_cell(ctx, data, row, 0,
                          "gives the row several labels, and one value is needed; kfit fits labels with a "
                          "classifier, such as --method svc");
}

km_status km_detect_label_lists(km_context *ctx, const km_data *data, const km_needs *needs, km_schema *schema,
                                km_selection *selection)
{
    KM_C_LOCALE;
    if (needs->target == KM_TARGET_NONE || !km_has_label_lists(data))
        return KM_OK;
    if (!needs->takes_labels)
        return refuse_lists(ctx, data);
    size_t kept = 0, first_line = 0;
    for (size_t i = 0; i < selection->count; i++) {
        char message[KM_MESSAGE_SIZE];
        const uint32_t row = selection->rows[i];
        if (holds_only_labels(span_of(KM_CELL(data, row, 0))))
            selection->rows[kept++] = row;
        else if (!km_data_missing(data, row, 0))
            return km_fail(ctx, KM_EDATA, "%s", km_describe_non_label(data, row, 0, message));
        else if (!first_line)
            first_line = data->lines[row];
    }
    if (kept < selection->count)
        km_warn(ctx, "%s: dropped %zu row%s with unknown labels, the first on line %zu", data->heading.source,
                selection->count - kept, selection->count - kept == 1 ? "" : "s", first_line);
    selection->count = kept;
    schema->multilabel = true;
    return KM_OK;
}

/* 1 if a table's cell says that its row has the label, -1 if it says not, and else NaN. */
static double read_mark(const km_data *data, size_t row, size_t column)
{
    const double number = km_data_number(data, row, column);
    if (!isnan(number))
        return number == 1 ? 1 : number == 0 || number == -1 ? -1 : (double)NAN;
    const char *word = KM_CELL(data, row, column);
    if (!strcasecmp(word, "true") || !strcasecmp(word, "yes"))
        return 1;
    return !strcasecmp(word, "false") || !strcasecmp(word, "no") ? -1 : (double)NAN;
}

bool km_has_any_label(const km_data *data)
{
    for (size_t row = 0; row < data->rows; row++)
        if (span_of(KM_CELL(data, row, 0)).length)
            return true;
    return false;
}

bool km_tells_labels(const km_data *data, size_t row, size_t column)
{
    KM_C_LOCALE;
    return data->heading.sparse ? holds_only_labels(span_of(KM_CELL(data, row, 0)))
                                : !isnan(read_mark(data, row, column));
}

/* The first row whose cell is no mark, or KM_NONE. A -1 is one only if `signs` may be, and the column has no 0. */
static uint32_t find_non_mark(const km_data *data, km_selection selection, size_t column, bool signs)
{
    for (size_t i = 0; i < selection.count && signs; i++)
        signs = km_data_number(data, selection.rows[i], column) != 0;
    for (const uint32_t *row = selection.rows; row < selection.rows + selection.count; row++)
        if (isnan(read_mark(data, *row, column)) || (!signs && km_data_number(data, *row, column) == -1))
            return *row;
    return KM_NONE;
}

km_status km_detect_label_columns(km_context *ctx, const km_data *data, const km_needs *needs, km_selection selection,
                                  km_schema *schema)
{
    const bool required = needs->target == KM_TARGET_CLASSES;
    const bool guessed = needs->target == KM_TARGET_GUESS;
    if (!(required || guessed) || km_schema_find_role(schema, KM_ROLE_TARGET, 1) == KM_NONE)
        return KM_OK;
    for (size_t c = 0; c < schema->column_count; c++) {
        char message[KM_MESSAGE_SIZE];
        const uint32_t row =
            schema->columns[c].role == KM_ROLE_TARGET ? find_non_mark(data, selection, c, required) : KM_NONE;
        if (row != KM_NONE && !required)
            return KM_OK;
        if (row != KM_NONE)
            return km_fail(ctx, KM_EDATA,
                           "%s; several targets are labels that a row has or lacks, and other classes "
                           "come from one column",
                           km_describe_non_label(data, row, c, message));
    }
    schema->multilabel = true;
    return KM_OK;
}

km_status km_expand_label_lists(km_context *ctx, km_arena *arena, const km_data *data, km_selection selection,
                                km_schema *schema)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    km_dictionary seen = {0};
    double labels[KM_MAX_CLASSES];
    for (size_t i = 0; i < selection.count; i++) {
        for (km_span list = span_of(KM_CELL(data, selection.rows[i], 0)); list.length;) {
            const double label = take_label(&list);
            const uint32_t place = km_dictionary_add(&scratch, &seen, &label, sizeof label);
            KM_TRY(km_arena_check(ctx, &scratch));
            if (place >= KM_MAX_CLASSES)
                return km_fail(ctx, KM_EDATA, "%s:%zu: the rows have more distinct labels than the limit of %d",
                               data->heading.source, data->lines[selection.rows[i]], KM_MAX_CLASSES);
            labels[place] = label;
        }
    }
    qsort(labels, seen.count, sizeof *labels, km_compare_doubles);
    char(*names)[KM_NUMBER_SIZE] = km_alloc(arena, seen.count, sizeof *names);
    km_column *columns = km_alloc(arena, seen.count, sizeof *columns);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t c = 0; c < seen.count; c++)
        columns[c] = (km_column){.name = km_format_number(labels[c], names[c]), .role = KM_ROLE_TARGET};
    schema->columns = columns;
    schema->column_count = seen.count;
    return KM_OK;
}

static km_status encode_lists(km_context *ctx, const km_schema *schema, const km_data *data, km_selection selection,
                              km_targets *targets)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    km_dictionary known = {0};
    for (size_t c = 0; c < schema->targets; c++) {
        const double label = km_parse_number(schema->columns[c].name);
        km_dictionary_add(&scratch, &known, &label, sizeof label);
    }
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t i = 0; i < selection.count; i++) {
        km_span list = span_of(KM_CELL(data, selection.rows[i], 0));
        const bool readable = holds_only_labels(list);
        double *marks = targets->values + i * schema->targets;
        for (size_t c = 0; c < schema->targets; c++)
            marks[c] = readable ? -1 : (double)NAN;
        while (readable && list.length) {
            const double label = take_label(&list);
            const uint32_t place = km_dictionary_find(&known, &label, sizeof label);
            if (place == KM_NONE)
                targets->classes[i] = KM_NONE;
            else
                marks[place] = 1;
        }
    }
    return KM_OK;
}

km_status km_encode_labels(km_context *ctx, const km_schema *schema, const uint32_t *sources, const km_data *data,
                           km_selection selection, km_targets *targets)
{
    targets->multilabel = true;
    if (schema->sparse)
        return encode_lists(ctx, schema, data, selection, targets);
    for (size_t c = 0; c < schema->column_count && targets->columns; c++)
        for (size_t i = 0; i < selection.count && schema->columns[c].role == KM_ROLE_TARGET; i++)
            targets->values[i * schema->targets + schema->columns[c].position] =
                read_mark(data, selection.rows[i], sources[c]);
    return KM_OK;
}
