#include "table/schema/notation.h"

#include "base/parallel.h"
#include "io/amount.h"
#include "io/cell.h"
#include "io/date.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A number with no unit is taken to be in the column's, and ISO's dates are clear in any column of dates. */
double km_read_notation(const km_notation *notation, const char *text)
{
    km_amount amount;
    if (notation->date_format) {
        const double seconds = km_read_date(text, notation->date_format);
        const bool or_iso = isnan(seconds) && strcmp(notation->date_format, KM_CLOCK_TIMES) != 0;
        return km_year_of(or_iso ? km_read_date(text, KM_ISO_DATES) : seconds);
    }
    const bool readable = km_read_amount(text, notation->decimal_comma, &amount) ||
                          (notation->takes_words && km_read_bound(text, notation->decimal_comma, &amount));
    return readable && (!*amount.unit || km_same_unit(amount.unit, notation->unit)) ? amount.value : (double)NAN;
}

char *km_describe_misfit(const km_data *data, size_t row, size_t column, const km_notation *notation,
                         char out[KM_MESSAGE_SIZE])
{
    char problem[KM_MESSAGE_SIZE / 4];
    const char *format = notation->date_format;
    if (!km_has_notation(notation))
        return km_describe_non_number(data, row, column, out);
    if (!format)
        snprintf(problem, sizeof problem, "is not a number like the column's others, such as 1%s234%s5%s%.40s",
                 notation->decimal_comma ? "." : ",", notation->decimal_comma ? "," : ".", *notation->unit ? " " : "",
                 notation->unit);
    else if (!strcmp(format, KM_CLOCK_TIMES))
        snprintf(problem, sizeof problem, "is not a time of day, such as 14:30");
    else
        snprintf(problem, sizeof problem, "is not a date of the form %.60s",
                 strcmp(format, KM_ISO_DATES) ? format : "YYYY-MM-DD");
    return km_describe_cell(data, row, column, problem, out);
}

void km_add_missing_codes(km_arena *arena, const char *list, km_levels *codes)
{
    KM_C_LOCALE;
    while (list && *list) {
        const size_t length = strcspn(list, ",");
        const char *code = km_clone_text(arena, list, length);
        if (code)
            km_levels_add(arena, codes, code, km_cell_number(code, false));
        list += length + (list[length] != '\0');
    }
}

typedef struct {
    const km_schema *schema;
    const uint32_t *sources;
    km_data *data;
} interpretation;

/* A date matches any spelling of it that the column takes, to the second. */
static bool is_coded_date(const km_levels *codes, const km_notation *notation, double year)
{
    for (size_t k = 0; k < codes->count; k++)
        if (fabs(km_seconds_of(km_read_notation(notation, codes->names[k])) - km_seconds_of(year)) <= 0.5)
            return true;
    return false;
}

/* A code may be a number, which any spelling of it matches; so it is sought before and after the notation is read. */
static double interpret(const interpretation *job, const km_column *meaning, size_t row, size_t column)
{
    const km_notation *notation = &meaning->notation;
    const km_levels *codes = &job->schema->missing_codes;
    const km_heading *heading = &job->data->heading;
    /* A typed number is spelt out only where its digits are a date, as in 20240309. */
    const bool binary = km_column_is_binary(heading, column) && (heading->binary || !notation->date_format);
    char spare[KM_NUMBER_SIZE];
    const char *text = binary ? "" : km_data_cell(job->data, row, column, spare);
    const double plain = km_data_number(job->data, row, column);
    const bool literal =
        meaning->declared && (km_is_gap_word(text) || km_cell_is_infinite(text)) && !km_is_coded_gap(plain);
    if (!literal && km_data_missing(job->data, row, column))
        return plain;
    if (codes->count && km_levels_find(codes, text, plain) != KM_NONE)
        return km_coded_gap();
    if (binary || !km_has_notation(notation))
        return literal ? km_literal_word() : plain;
    const double read = km_read_notation(notation, text);
    if (isnan(read) && notation->takes_words && km_is_plain_word(text) && strcmp(text, meaning->name) != 0)
        return km_coded_gap();
    if (notation->date_format)
        return is_coded_date(codes, notation, read) ? km_coded_gap() : read;
    return isnan(read) ? plain : codes->count && km_levels_find(codes, text, read) != KM_NONE ? km_coded_gap() : read;
}

static double own_code_or(const km_strays *strays, double number)
{
    const size_t k = km_find_gap_code(strays, km_infinity_in(number) != 0 ? km_infinity_in(number) : number);
    return k < strays->code_count ? km_tagged_nan(KM_TAG_OWN_CODE + k) : number;
}

double km_stated_value(const km_strays *strays, double number)
{
    const size_t tag = km_tag_of(number);
    return tag >= KM_TAG_OWN_CODE && tag - KM_TAG_OWN_CODE < strays->code_count ? strays->codes[tag - KM_TAG_OWN_CODE]
                                                                                : number;
}

static km_status interpret_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const interpretation *job = argument;
    const km_schema *schema = job->schema;
    KM_C_LOCALE;
    (void)worker;
    for (size_t c = 0; c < schema->column_count; c++) {
        const km_column *column = &schema->columns[c];
        const size_t source = job->sources ? job->sources[c] : c;
        const bool reads_text = schema->missing_codes.count || column->declared || km_has_notation(&column->notation);
        if (source == KM_NONE || !(reads_text || column->strays.code_count))
            continue;
        for (size_t row = first; row < last; row++) {
            double *number = &job->data->numbers[row * job->data->heading.columns + source];
            *number = own_code_or(&column->strays, reads_text ? interpret(job, column, row, source) : *number);
        }
    }
    return KM_OK;
}

/* Changes the table's numbers to what the schema makes of its cells. Column c of the schema is sources[c], or with no
 * `sources` c. */
static km_status interpret_cells(km_context *ctx, const km_schema *schema, const uint32_t *sources, km_data *data)
{
    enum { ROWS_PER_TASK = 512 };
    return km_schema_interprets(schema)
               ? km_parallel(ctx, data->rows, ROWS_PER_TASK, interpret_rows, &(interpretation){schema, sources, data})
               : KM_OK;
}

km_status km_mark_missing(km_context *ctx, const char *list, km_data *data)
{
    KM_SCRATCH(scratch);
    if (!list)
        return KM_OK;
    km_schema plain = {.column_count = data->heading.columns,
                       .columns = km_alloc(&scratch, data->heading.columns, sizeof(km_column))};
    km_add_missing_codes(&scratch, list, &plain.missing_codes);
    KM_TRY(km_arena_check(ctx, &scratch));
    if (plain.missing_codes.count)
        KM_TRY(km_data_make_editable(ctx, data));
    return interpret_cells(ctx, &plain, NULL, data);
}

km_status km_interpreted_view(km_context *ctx, km_arena *arena, const km_schema *schema, const uint32_t *sources,
                              const km_data **data)
{
    const km_data *table = *data;
    if (!km_schema_interprets(schema) || !table->rows)
        return KM_OK;
    km_data *view = km_data_editable_view(arena, table);
    KM_TRY(km_arena_check(ctx, arena));
    *data = view;
    return interpret_cells(ctx, schema, sources, view);
}
