#include "table/table.h"

#include "base/parallel.h"
#include "io/cell.h"
#include "io/formula.h"

#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void km_data_release(km_data *data)
{
    km_arena_free(&data->heading_arena);
    km_arena_free(&data->arena);
    km_arena_free(&data->dense.arena);
}

void km_data_free(km_data *data)
{
    if (data)
        km_data_release(data);
    free(data);
}

size_t km_data_rows(const km_data *data)
{
    return data->rows;
}

size_t km_data_columns(const km_data *data)
{
    return data->heading.columns;
}

const char *km_data_name(const km_data *data, size_t column)
{
    return column < data->heading.columns ? data->heading.names[column] : NULL;
}

static bool has_cell(const km_data *data, size_t row, size_t column)
{
    return row < data->rows && column < data->heading.columns;
}

static const char *spell_number(const km_data *data, size_t row, size_t column, char spare[KM_NUMBER_SIZE])
{
    const double number =
        data->given_numbers ? data->given_numbers[km_cell_index(data, row, column)] : km_data_number(data, row, column);
    const double infinity = km_infinity_in(number);
    if (isnan(number) && !data->heading.binary)
        return infinity > 0 ? "inf" : infinity < 0 ? "-inf" : "";
    return km_format_number(number, spare);
}

const char *km_data_cell(const km_data *data, size_t row, size_t column, char spare[KM_NUMBER_SIZE])
{
    if (!has_cell(data, row, column))
        return "";
    if (km_column_is_binary(&data->heading, column))
        return spell_number(data, row, column, spare);
    return data->text.text + data->row_starts[row] + data->cell_starts[km_cell_index(data, row, column)];
}

bool km_data_is_categorical(const km_data *data, size_t column)
{
    return column < data->heading.columns && data->heading.declared[column] == KM_DECLARED_NOMINAL;
}

double km_data_value(const km_data *data, size_t row, size_t column)
{
    return has_cell(data, row, column) ? km_data_number(data, row, column) : (double)NAN;
}

bool km_data_is_sparse(const km_data *data)
{
    return data->heading.sparse;
}

size_t km_data_items(const km_data *data, size_t row, const uint32_t **indices, const double **values)
{
    const km_row items = data->heading.sparse && row < data->rows ? km_matrix_row(&data->features, row) : (km_row){0};
    *indices = items.indices;
    *values = items.values;
    return items.count;
}

/* Whether the file's declarations make a value of a word that elsewhere marks a missing cell, such as NA. */
static bool is_declared_value(const km_heading *heading, size_t column, const char *cell)
{
    if (!heading->values || column >= heading->columns)
        return false;
    return heading->declared[column] == KM_DECLARED_STRING
               ? *cell && strcmp(cell, "?") != 0
               : km_dictionary_find(&heading->values[column], cell, strlen(cell)) != KM_NONE;
}

bool km_data_missing(const km_data *data, size_t row, size_t column)
{
    const double number = km_data_value(data, row, column);
    if (!isnan(number) || km_tag_of(number) == KM_TAG_LITERAL)
        return false;
    const char *cell = KM_CELL(data, row, column);
    if (km_is_coded_gap(number))
        return true;
    return (km_tag_of(number) >= KM_TAG_INFINITE || km_cell_missing(cell)) &&
           !is_declared_value(&data->heading, column, cell);
}

static char *trimmed(km_arena *arena, const char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && strchr(" \t", text[length - 1]))
        length--;
    return km_clone_text(arena, text, length);
}

static km_status name_column(km_context *ctx, km_data *data, size_t column, const char *given, size_t line)
{
    km_heading *heading = &data->heading;
    km_arena *arena = &data->heading_arena;
    char key[1 + KM_NUMBER_SIZE] = "\n"; /* and its number: the key of an unnamed column, which no typed name matches */
    if (!km_is_utf8(given))
        return km_fail(ctx, KM_EDATA, "%s:%zu: the name \"%.60s\" is not UTF-8; give --encoding, such as windows-1252",
                       heading->source, line, given);
    const char *number = km_format_number((double)column + 1, key + 1);
    const char *name = trimmed(arena, given);
    heading->names[column] = name && (*name || heading->named) ? name : trimmed(arena, number);
    const uint32_t first = km_names_add(arena, &heading->index, name && *name ? name : key);
    KM_TRY(km_arena_check(ctx, arena));
    if (first != column)
        return km_fail(ctx, KM_EDATA, "%s:%zu: columns %u and %zu are both named \"%.60s\"; rename one",
                       heading->source, line, first + 1, column + 1, name);
    return KM_OK;
}

km_status km_data_set_columns(km_context *ctx, km_data *data, size_t columns, const char *const *names, size_t line)
{
    km_heading *heading = &data->heading;
    if (columns > KM_MAX_COLUMNS)
        return km_fail(ctx, KM_EDATA, "%s: %zu columns are past the limit of %d; libsvm's sparse format has none",
                       heading->source, columns, KM_MAX_COLUMNS);
    heading->columns = columns;
    heading->named = names != NULL;
    heading->names = km_alloc(&data->heading_arena, columns, sizeof *heading->names);
    heading->parts = km_alloc(&data->heading_arena, columns, sizeof *heading->parts);
    heading->declared = km_alloc(&data->heading_arena, columns, sizeof *heading->declared);
    KM_TRY(km_arena_check(ctx, &data->heading_arena));
    for (size_t c = 0; c < columns; c++)
        KM_TRY(name_column(ctx, data, c, names ? names[c] : "", line));
    return KM_OK;
}

void km_data_clear(km_data *data)
{
    km_arena_free(&data->arena);
    km_arena_free(&data->dense.arena);
    *data = (km_data){.heading_arena = data->heading_arena,
                      .heading = data->heading,
                      .first_row = data->first_row + data->rows,
                      .text.arena = &data->arena};
}

/* Makes room for a batch of rows, since asking for each costs as much as splitting it. A failure shows in the arena. */
static void make_room_for_rows(km_data *data)
{
    enum { BATCH = 64 };
    data->row_room = data->rows + (data->rows < BATCH ? 1 : BATCH); /* a few rows may be very wide */
    KM_RESERVE(&data->arena, data->lines, data->row_room);
    KM_RESERVE(&data->arena, data->faults, data->row_room);
    KM_RESERVE(&data->arena, data->row_starts, data->row_room);
    KM_RESERVE(&data->arena, data->cell_starts, data->row_room * km_own_columns(data));
}

km_status km_data_add_row(km_context *ctx, km_data *data, const km_record *record, size_t line)
{
    const size_t row = data->rows, columns = km_own_columns(data), start = data->text.length;
    if (row == KM_MAX_ROWS)
        return km_fail(ctx, KM_EDATA, "%s: more rows than the limit of %d", data->heading.source, KM_MAX_ROWS);
    if (row >= data->row_room)
        make_room_for_rows(data);
    km_append_bytes(&data->text, record->text, record->length);
    km_append_bytes(&data->text, "", 1);
    KM_TRY(km_arena_check(ctx, &data->arena));
    const size_t given = km_min(record->count, columns);
    if (given)
        memcpy(data->cell_starts + row * columns, record->starts, given * sizeof *record->starts);
    for (size_t c = given; c < columns; c++)
        data->cell_starts[row * columns + c] = (uint32_t)record->length;
    data->lines[row] = line;
    data->faults[row] = NULL;
    data->row_starts[row] = start;
    data->rows++;
    return KM_OK;
}

km_status km_data_weigh_last_row(km_context *ctx, km_data *data, double weight)
{
    if (weight == 1)
        return KM_OK;
    if (!KM_RESERVE(&data->arena, data->weights, data->rows))
        return km_out_of_memory(ctx);
    while (data->weighted_rows < data->rows)
        data->weights[data->weighted_rows++] = 1;
    data->weights[data->rows - 1] = weight;
    return KM_OK;
}

km_status km_data_add_features(km_context *ctx, km_data *data, km_row features)
{
    km_matrix *matrix = &data->features;
    const size_t start = matrix->rows ? matrix->starts[matrix->rows] : 0;
    if (!KM_RESERVE(&data->arena, matrix->starts, data->rows + 1) ||
        !KM_RESERVE(&data->arena, matrix->indices, start + features.count) ||
        !KM_RESERVE(&data->arena, matrix->values, start + features.count))
        return km_out_of_memory(ctx);
    for (size_t k = 0; k < features.count; k++) {
        matrix->indices[start + k] = km_row_index(features, k);
        matrix->values[start + k] = features.values[k];
        matrix->columns = km_max(matrix->columns, (size_t)km_row_index(features, k) + 1);
    }
    matrix->starts[matrix->rows] = start;
    matrix->starts[++matrix->rows] = start + features.count;
    return KM_OK;
}

km_status km_data_add_graph(km_context *ctx, km_data *data, const uint32_t *items, size_t length)
{
    km_sequences *graphs = &data->graphs;
    const size_t row = data->rows, start = row ? graphs->starts[row] : 0;
    if (!KM_RESERVE(&data->arena, graphs->starts, row + 2) || !KM_RESERVE(&data->arena, graphs->items, start + length))
        return km_out_of_memory(ctx);
    if (length)
        memcpy(graphs->items + start, items, length * sizeof *items);
    graphs->starts[row] = start;
    graphs->starts[row + 1] = start + length;
    return KM_OK;
}

static km_status copy_graph(km_context *ctx, const km_data *from, size_t row, size_t column, km_data *to)
{
    if (column == KM_NONE || !km_data_has_graph(from, row, column))
        return km_data_add_graph(ctx, to, NULL, 0);
    const size_t *starts = from->graphs.starts;
    return km_data_add_graph(ctx, to, from->graphs.items + starts[row], starts[row + 1] - starts[row]);
}

km_status km_data_copy_row(km_context *ctx, const km_data *from, size_t row, const uint32_t *sources, km_data *to)
{
    KM_SCRATCH(scratch);
    const size_t first = to->dense.count, columns = km_own_columns(to);
    uint32_t *starts = km_alloc(&scratch, columns, sizeof *starts);
    km_buffer text = {.arena = &scratch};
    if (!starts || !KM_RESERVE(&to->arena, to->numbers, (to->rows + 1) * columns))
        return km_out_of_memory(ctx);
    km_append_bytes(&text, "", 1); /* which serves for every cell that has no text */
    for (size_t c = first; c < to->heading.columns; c++) {
        const size_t source = sources ? sources[c] : c;
        to->numbers[km_cell_index(to, to->rows, c)] =
            source == KM_NONE ? (double)NAN : km_data_number(from, row, source);
        if (source != KM_NONE && !km_column_is_binary(&to->heading, c)) {
            const char *cell = KM_CELL(from, row, source);
            starts[c - first] = (uint32_t)text.length;
            km_append_bytes(&text, cell, strlen(cell) + 1);
        }
        if (to->heading.declared[c] == KM_DECLARED_GRAPH)
            KM_TRY(copy_graph(ctx, from, row, source, to));
    }
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_data_add_row(ctx, to, &(km_record){text.text, text.length, columns, starts}, from->lines[row]));
    if (from->heading.sparse)
        KM_TRY(km_data_add_features(ctx, to, km_matrix_row(&from->features, row)));
    return km_data_weigh_last_row(ctx, to, km_data_weight(from, row));
}

void km_inherit_values(const km_heading *from, size_t source, km_data *to, size_t column)
{
    for (size_t k = 0; from->values && k < from->values[source].count; k++) {
        const char *value = km_dictionary_key(&from->values[source], k);
        km_dictionary_add(&to->heading_arena, &to->heading.values[column], value, strlen(value));
    }
}

void km_data_fault(km_context *ctx, km_data *data, size_t row, const char *format, ...)
{
    char problem[KM_MESSAGE_SIZE / 2], message[KM_MESSAGE_SIZE];
    if (data->faults[row])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    snprintf(message, sizeof message, "%.400s:%zu: %s", data->heading.source, data->lines[row], problem);
    pthread_mutex_lock(&ctx->lock);
    const char *kept = km_copy_text(&data->arena, message);
    pthread_mutex_unlock(&ctx->lock);
    data->faults[row] = kept ? kept : "out of memory";
}

typedef struct {
    km_context *ctx;
    km_data *data;
    atomic_bool has_infinity;
} cell_conversion;

/* For any cell but a bare number with a decimal point. */
static double convert_other(cell_conversion *job, size_t row, size_t column, const char *cell)
{
    const km_heading *heading = &job->data->heading;
    const double number = km_cell_number(cell, heading->decimal_comma);
    if (isnan(number) && !heading->sparse && km_cell_is_infinite(cell)) {
        job->has_infinity = true;
        return km_finite_or_gap(strchr(cell, '-') ? -INFINITY : INFINITY);
    }
    if (isnan(number) && !km_is_utf8(cell))
        km_data_fault(job->ctx, job->data, row,
                      "column \"%.60s\": \"%.60s\" is not UTF-8; give --encoding, such as windows-1252",
                      heading->names[column], cell);
    return number;
}

static km_status convert_rows(void *argument, size_t first, size_t last, size_t worker)
{
    cell_conversion *job = argument;
    const km_data *data = job->data;
    const size_t columns = data->heading.columns;
    const char *const limit = data->text.text + data->text.length;
    const bool *const typed = data->heading.typed_numbers;
    KM_C_LOCALE;
    (void)worker;
    for (size_t i = first; i < last; i++) {
        const char *text = data->text.text + data->row_starts[i];
        const uint32_t *starts = data->cell_starts + i * columns;
        double *numbers = data->numbers + i * columns;
        for (size_t c = 0; c < columns; c++) {
            if (typed && typed[c])
                continue;
            const char *cell = text + starts[c], *end = cell;
            const double bare = data->heading.decimal_comma ? (double)NAN : km_scan_number_within(cell, limit, &end);
            numbers[c] = isfinite(bare) && !*end ? bare : convert_other(job, i, c, cell);
        }
    }
    return KM_OK;
}

bool km_data_holds_words(const km_data *data, size_t column)
{
    enum { VOTERS = 50 };
    size_t words = 0, others = 0;
    if (km_column_is_binary(&data->heading, column))
        return false;
    for (size_t row = 0; row < data->rows && words + others < VOTERS; row++) {
        const char *cell = km_data_cell(data, row, column, NULL);
        if (!km_cell_missing(cell) && !km_cell_is_infinite(cell))
            ++*(strpbrk(cell, "0123456789") ? &others : &words);
    }
    return words > others;
}

/* Among words, INF is one more. */
static void keep_infinite_words(km_data *data)
{
    const size_t columns = data->heading.columns;
    for (size_t c = 0; c < columns; c++)
        if (km_data_holds_words(data, c))
            for (size_t at = c; at < data->rows * columns; at += columns)
                if (km_infinity_in(data->numbers[at]) != 0)
                    data->numbers[at] = NAN;
}

km_status km_data_convert(km_context *ctx, km_data *data)
{
    data->numbers = km_alloc_raw(&data->arena, data->rows, data->heading.columns * sizeof *data->numbers);
    KM_TRY(km_arena_check(ctx, &data->arena));
    return km_data_read_numbers(ctx, data);
}

km_status km_data_read_numbers(km_context *ctx, km_data *data)
{
    enum { CELLS_PER_TASK = 16384 }; /* enough work to outweigh scheduling it */
    const size_t columns = data->heading.columns;
    cell_conversion job = {ctx, data};
    KM_TRY(km_parallel(ctx, data->rows, CELLS_PER_TASK / km_max(columns, 1), convert_rows, &job));
    if (job.has_infinity)
        keep_infinite_words(data);
    return KM_OK;
}

km_status km_data_check(km_context *ctx, const km_data *data)
{
    for (size_t i = 0; i < data->rows; i++)
        if (data->faults[i])
            return km_fail(ctx, KM_EDATA, "%s", data->faults[i]);
    return KM_OK;
}

uint32_t km_heading_find_escaped(km_arena *scratch, const km_heading *heading, const char *name)
{
    if (!km_is_formula(name))
        return KM_NONE;
    const char *escaped = km_print(scratch, "'%s", name);
    return scratch->failed ? KM_NONE : km_names_find(scratch, &heading->index, escaped);
}

uint32_t km_heading_find(km_arena *scratch, const km_heading *heading, const char *name)
{
    const char *plain = trimmed(scratch, name);
    const uint32_t found = plain ? km_names_find(scratch, &heading->index, plain) : KM_NONE;
    return found == KM_NONE ? km_heading_find_escaped(scratch, heading, name) : found;
}

km_status km_heading_refuse_twins(km_context *ctx, const km_heading *heading, const char *name, km_status status)
{
    KM_SCRATCH(scratch);
    const struct km_spellings alike = km_names_alike(&scratch, &heading->index, name);
    return alike.second == KM_NONE
               ? km_arena_check(ctx, &scratch)
               : km_fail(ctx, status, "%s: column \"%.60s\" could be \"%.60s\" or \"%.60s\"; match its letter case",
                         heading->source, name, heading->names[alike.first], heading->names[alike.second]);
}

km_status km_data_find(km_context *ctx, const km_data *data, const char *name, size_t *column)
{
    const km_heading *heading = &data->heading;
    const double number = km_parse_number(name);
    KM_SCRATCH(scratch);
    *column = km_heading_find(&scratch, heading, name);
    KM_TRY(km_arena_check(ctx, &scratch));
    if (*column == KM_NONE && number >= 1 && number <= (double)heading->columns && number == floor(number))
        *column = (size_t)number - 1;
    if (*column != KM_NONE)
        return KM_OK;
    KM_TRY(km_heading_refuse_twins(ctx, heading, name, KM_EOPTION));
    if (heading->sparse)
        return km_fail(ctx, KM_EOPTION, "%s is sparse, and has no column \"%.60s\": its only column is \"label\"",
                       heading->source, name);
    if (!heading->named || !isnan(number))
        return km_fail(ctx, KM_EOPTION, "%s has no column \"%.60s\"; its columns are numbered 1 to %zu",
                       heading->source, name, heading->columns);
    km_guess guess = {.typed = name};
    for (size_t c = 0; c < heading->columns; c++)
        km_guess_consider(&guess, heading->names[c]);
    return km_fail(ctx, KM_EOPTION, "%s has no column \"%.60s\"%s", heading->source, name, guess.hint);
}

km_status km_data_choose(km_context *ctx, km_arena *arena, const km_data *data, const char *list,
                         km_column_list *chosen)
{
    KM_SCRATCH(scratch);
    *chosen = (km_column_list){0, km_alloc(arena, list ? strlen(list) : 0, sizeof(uint32_t))};
    KM_TRY(km_arena_check(ctx, arena));
    while (list && *list) {
        /* A name may contain commas, so take the longest prefix of the list that names a column. */
        size_t length = strcspn(list, ","), column = 0;
        char *name = km_clone_text(&scratch, list, strnlen(list, length + 200));
        KM_TRY(km_arena_check(ctx, &scratch));
        while (strlen(name) > length && km_heading_find(&scratch, &data->heading, name) == KM_NONE)
            *strrchr(name, ',') = '\0';
        KM_TRY(km_arena_check(ctx, &scratch));
        KM_TRY(km_data_find(ctx, data, name, &column));
        chosen->columns[chosen->count++] = (uint32_t)column;
        length = strlen(name);
        list += length + (list[length] != '\0');
    }
    return KM_OK;
}

char *km_describe_cell(const km_data *data, size_t row, size_t column, const char *problem, char out[KM_MESSAGE_SIZE])
{
    const km_heading *heading = &data->heading;
    const char *quote = heading->named ? "\"" : "";
    snprintf(out, KM_MESSAGE_SIZE, "%.400s:%zu: column %s%.60s%s: \"%.60s\" %s", heading->source, data->lines[row],
             quote, heading->names[column], quote, KM_CELL(data, row, column), problem);
    return out;
}

km_status km_refuse_cell(km_context *ctx, const km_data *data, size_t row, size_t column, const char *problem)
{
    char message[KM_MESSAGE_SIZE];
    return km_fail(ctx, KM_EDATA, "%s",
                   problem ? km_describe_cell(data, row, column, problem, message)
                           : km_describe_non_number(data, row, column, message));
}

char *km_describe_non_number(const km_data *data, size_t row, size_t column, char out[KM_MESSAGE_SIZE])
{
    const char *problem = km_cell_flaw(KM_CELL(data, row, column));
    if (!problem && km_data_origin(data, row) == 0 && !data->heading.sparse)
        problem = data->heading.named ? "is not a number; if this line holds units or more of the header, delete it"
                                      : "is not a number; if this line is a header, give --header";
    return km_describe_cell(data, row, column, problem ? problem : "is not a number", out);
}
