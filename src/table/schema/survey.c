#include "table/schema/survey.h"

#include "io/cell.h"
#include "table/stream/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    STRAY_ONE_IN = 5,    /* words in fewer than one cell in this many are taken for mistakes in a column of numbers */
    MAX_CHANCE_RUN = 20, /* a measurement might count up through this many rows by chance */
    ENOUGH_CELLS = 1000, /* with no leading zero among so many, a column is not searched to its end */
};

static void survey_word(const km_data *data, uint32_t row, size_t column, km_survey *survey)
{
    char spare[KM_NUMBER_SIZE];
    const char *cell = km_data_cell(data, row, column, spare);
    if (km_data_missing(data, row, column))
        return;
    if (!survey->words++)
        survey->first_word = row;
    if (km_cell_flaw(cell) && !survey->flawed++)
        survey->first_flawed = row;
}

km_survey *km_survey_columns(km_arena *arena, const km_data *data, km_selection selection)
{
    km_survey *surveys = km_alloc(arena, data->heading.columns, sizeof *surveys);
    for (size_t i = 0; surveys && i < selection.count; i++)
        for (size_t c = 0; c < data->heading.columns; c++) {
            const double number = km_data_number(data, selection.rows[i], c);
            if (isnan(number)) {
                survey_word(data, selection.rows[i], c, &surveys[c]);
            } else {
                surveys[c].numbers++;
                surveys[c].fractional = surveys[c].fractional || number != floor(number);
            }
        }
    for (size_t c = 0; surveys && data->statistics && c < data->heading.columns; c++)
        km_column_sketch_correct(&data->statistics->sketches[c], &surveys[c]);
    return surveys;
}

bool km_has_stray_words(const km_survey *survey)
{
    const size_t filled = survey->numbers + survey->words, plain_words = survey->words - survey->flawed;
    return survey->words && (STRAY_ONE_IN * plain_words < filled || (plain_words == 1 && filled > 1));
}

km_status km_survey_check(km_context *ctx, const km_data *data, size_t column, const km_survey *survey,
                          bool must_be_numbers)
{
    if (!survey->words || !(km_has_stray_words(survey) || must_be_numbers))
        return KM_OK;
    return km_refuse_words(ctx, data, column, survey, !must_be_numbers);
}

km_status km_refuse_words(km_context *ctx, const km_data *data, size_t column, const km_survey *survey,
                          bool may_be_codes)
{
    char message[KM_MESSAGE_SIZE];
    km_set_error(ctx, "%s", km_describe_non_number(data, survey->first_word, column, message));
    if (may_be_codes && survey->words > 1)
        km_add_error_line(
            ctx,
            "%zu of its %zu cells are not numbers; --categorical takes a column as codes, and --na a word as missing",
            survey->words, survey->numbers + survey->words);
    return KM_EDATA;
}

bool km_is_named_like_id(const char *name)
{
    KM_SCRATCH(scratch);
    const size_t length = strlen(name);
    const char *folded = km_normalise(&scratch, name, true), *ending = name + length - km_min(length, 2);
    if (!folded)
        return false;
    if (!length || km_listed("id idx index row rowid rownames row.names row_number no no. nr # key", folded) ||
        !strcmp(folded, "unnamed: 0") || !strncmp(folded, "id_", 3))
        return true;
    if (length < 3 || strcasecmp(ending, "id") != 0)
        return false;
    return strchr("_-. ", ending[-1]) || (ending[0] == 'I' && ending[-1] >= 'a'); /* user_id, PassengerId; not acid */
}

bool km_has_digit_codes(const km_data *data, size_t column, km_selection selection)
{
    size_t filled = 0, led_by_zero = 0, shortest = SIZE_MAX, longest = 0, longest_led = 0;
    if (data->heading.sparse || km_column_is_binary(&data->heading, column))
        return false;
    for (size_t i = 0; i < selection.count; i++) {
        if (isnan(km_data_number(data, selection.rows[i], column)))
            continue;
        const char *cell = km_data_cell(data, selection.rows[i], column, NULL);
        const size_t length = strspn(cell, "0123456789");
        if (cell[length])
            return false;
        shortest = km_min(shortest, length);
        longest = km_max(longest, length);
        if (length > 1 && *cell == '0') {
            led_by_zero++;
            longest_led = km_max(longest_led, length);
        }
        if (++filled >= ENOUGH_CELLS && !led_by_zero && (shortest < longest || longest == 1))
            return false;
    }
    return shortest == longest ? led_by_zero : STRAY_ONE_IN * led_by_zero >= filled && shortest < longest_led;
}

/* A measurement that the file is sorted by would have ties, if it were so dense; and a design, such as 2, 4, 6, has
 * even steps. */
bool km_counts_rows(const km_data *data, size_t column)
{
    enum { SPARSEST = 4 }; /* numbers for each row that is left */
    double last = NAN, least = INFINITY, most = -INFINITY, span = 0, rows = 0;
    size_t last_origin = 0, filled = 0;
    for (size_t i = 0; i < data->rows && !data->heading.in_memory; i++) {
        const double number = km_data_number(data, i, column), apart = (double)(km_data_origin(data, i) - last_origin);
        if (isnan(number))
            continue;
        if (filled++) {
            least = fmin(least, (number - last) / apart);
            most = fmax(most, (number - last) / apart);
            if (least < 1 && most > -1)
                return false;
            span += fabs(number - last);
            rows += apart;
        }
        last = number;
        last_origin = km_data_origin(data, i);
    }
    return filled > MAX_CHANCE_RUN && span <= SPARSEST * rows && (least < most || span == rows);
}

bool km_is_identifier(const km_data *data, size_t column)
{
    KM_SCRATCH(scratch);
    const size_t rows = data->rows;
    const bool named = data->heading.named;
    if (data->heading.in_memory)
        return false;
    /* With no header there is no name to go by, so only a first column that counts up from 0 or 1 is an id. */
    if (named ? rows < 2 || !km_is_named_like_id(data->heading.names[column]) : rows <= MAX_CHANCE_RUN || column != 0)
        return false;
    double *values = km_alloc(&scratch, rows, sizeof *values);
    for (size_t i = 0; values && i < rows; i++) {
        values[i] = km_data_number(data, i, column);
        if (values[i] != floor(values[i]) ||
            (!named && (values[i] - values[0] != (double)km_data_origin(data, i) || fabs(values[0]) > 1)))
            return false;
    }
    if (!values)
        return false;
    qsort(values, rows, sizeof *values, km_compare_doubles);
    for (size_t i = 1; i < rows; i++)
        if (values[i] == values[i - 1])
            return false;
    return true;
}

bool km_nearly_unique(const km_levels *levels, const km_survey *survey)
{
    return levels->count > KM_FEW_LEVELS &&
           2 * km_max(levels->count, survey->distinct) > survey->numbers + survey->words;
}
