#include "table/schema/survey.h"

#include "base/random.h"
#include "io/cell.h"
#include "table/stream/sample.h"

#include <math.h>
#include <string.h>

enum {
    STRAY_ONE_IN = 5,    /* words in fewer than one cell in this many are taken for mistakes in a column of numbers */
    ENOUGH_CELLS = 1000, /* with no leading zero among so many, a column is not searched to its end */
};

/* False for a gap, which is not counted. */
static inline bool count_cell(km_survey *survey, const km_data *data, size_t row, size_t column)
{
    const double number = km_data_number(data, row, column);
    if (!isnan(number)) {
        survey->numbers++;
        survey->fractional = survey->fractional || number != floor(number);
        return true;
    }
    if (km_data_missing(data, row, column))
        return false;
    if (!survey->words++)
        survey->first_word = (uint32_t)row;
    survey->flawed += km_cell_flaw(KM_CELL(data, row, column)) != NULL;
    return true;
}

static size_t kinds_seen(const km_column_sketch *sketch)
{
    const km_survey *survey = &sketch->survey;
    return (size_t)(survey->numbers > 0) + (survey->words > 0) + survey->fractional + sketch->has_gap + sketch->varies;
}

static uint64_t hash_word(const char *word)
{
    uint64_t hash = 1;
    for (; *word; word++)
        hash = km_mix(hash + (unsigned char)*word);
    return hash;
}

bool km_column_sketch_add(km_column_sketch *sketch, const km_data *data, size_t row, size_t column)
{
    const size_t kinds = kinds_seen(sketch);
    if (count_cell(&sketch->survey, data, row, column)) {
        const double number = km_data_number(data, row, column);
        const uint64_t hash = isnan(number) ? hash_word(KM_CELL(data, row, column)) : km_mix_real(1, number);
        if (sketch->survey.numbers + sketch->survey.words == 1)
            sketch->first = hash;
        sketch->varies |= hash != sketch->first;
        /* The hash's low bits choose a register, which keeps the most leading zeros, plus one, of its other bits. */
        uint8_t *rank = &sketch->registers[hash % KM_SKETCH_SIZE];
        *rank = (uint8_t)km_max(*rank, (size_t)__builtin_clzll(hash | KM_SKETCH_SIZE) + 1);
    } else {
        sketch->has_gap = true;
    }
    return kinds_seen(sketch) > kinds;
}

void km_column_sketch_remove(km_column_sketch *sketch, const km_data *data, size_t row, size_t column)
{
    km_survey cell = {0};
    count_cell(&cell, data, row, column);
    sketch->survey.numbers -= cell.numbers;
    sketch->survey.words -= cell.words;
    sketch->survey.flawed -= cell.flawed;
}

void km_column_sketch_merge(km_column_sketch *sketch, const km_column_sketch *other)
{
    sketch->survey.numbers += other->survey.numbers;
    sketch->survey.words += other->survey.words;
    sketch->survey.flawed += other->survey.flawed;
    for (size_t k = 0; k < KM_SKETCH_SIZE; k++)
        sketch->registers[k] = (uint8_t)km_max(sketch->registers[k], other->registers[k]);
}

/* HyperLogLog's raw estimate is alpha m^2 / sum_k 2^-register_k, for m registers. It is biased at counts below a few
 * times m, so those are given as 0; the sample then holds nearly every value anyway. */
static size_t count_distinct(const km_column_sketch *sketch)
{
    enum { MIN_RELIABLE_COUNT = 1000 };
    const double alpha = 0.718; /* 0.7213 / (1 + 1.079 / m) */
    double sum = 0;
    for (size_t k = 0; k < KM_SKETCH_SIZE; k++)
        sum += ldexp(1, -sketch->registers[k]);
    const double distinct = alpha * KM_SKETCH_SIZE * KM_SKETCH_SIZE / sum;
    return distinct > MIN_RELIABLE_COUNT ? (size_t)distinct : 0;
}

/* A column's sum stays 0 under small whole numbers, and turns NaN at a cell that is no number. */
static void add_fractions(const double *row, size_t first, size_t last, double *sums)
{
    const double rounder = 0x1p52; /* a double of this size has no fraction */
#pragma omp simd
    for (size_t c = first; c < last; c++)
        sums[c] += fabs(fabs(row[c]) + rounder - rounder - fabs(row[c]));
}

/* Dense columns hold only numbers, so they are read only until each has shown a fraction. */
static void sum_dense_fractions(km_arena *arena, const km_data *data, km_selection selection, double *sums)
{
    const km_matrix matrix = km_borrow_columns(arena, data, 0, data->dense.count, selection);
    const km_row_buffer buffer = km_row_buffer_for(arena, &matrix);
    for (size_t i = 0, first = 0; i < matrix.rows && first < matrix.columns && !arena->failed; i++) {
        add_fractions(km_matrix_read(&matrix, i, buffer).values, first, matrix.columns, sums);
        while (first < matrix.columns && sums[first] > 0)
            first++;
    }
}

static bool has_fraction(const km_data *data, size_t column, km_selection selection)
{
    km_survey survey = {0};
    for (size_t i = 0; i < selection.count && !survey.fractional; i++)
        count_cell(&survey, data, selection.rows[i], column);
    return survey.fractional;
}

/* Only columns with gaps or words are counted cell by cell. */
static void survey_rows(km_arena *arena, const km_data *data, km_selection selection, km_survey *surveys)
{
    const size_t dense = data->dense.count, own = km_own_columns(data);
    double *sums = km_alloc(arena, data->heading.columns, sizeof *sums);
    uint32_t *mixed = km_alloc_raw(arena, data->heading.columns, sizeof *mixed);
    size_t mixed_count = 0;
    if (arena->failed)
        return;
    if (dense)
        sum_dense_fractions(arena, data, selection, sums);
    if (own)
        for (size_t i = 0; i < selection.count; i++)
            add_fractions(data->numbers + km_cell_index(data, selection.rows[i], dense), 0, own, sums + dense);
    for (uint32_t c = 0; c < data->heading.columns; c++)
        if (isnan(sums[c]))
            mixed[mixed_count++] = c;
        else
            surveys[c] =
                (km_survey){.numbers = selection.count, .fractional = sums[c] > 0 && has_fraction(data, c, selection)};
    for (size_t i = 0; i < selection.count; i++)
        for (size_t k = 0; k < mixed_count; k++)
            count_cell(&surveys[mixed[k]], data, selection.rows[i], mixed[k]);
}

km_survey *km_survey_columns(km_arena *arena, const km_data *data, km_selection selection)
{
    KM_SCRATCH(scratch);
    km_survey *surveys = km_alloc(arena, data->heading.columns, sizeof *surveys);
    if (surveys)
        survey_rows(&scratch, data, selection, surveys);
    arena->failed |= scratch.failed;
    for (size_t c = 0; surveys && data->statistics && c < data->heading.columns; c++) {
        const km_column_sketch *file = &data->statistics->sketches[c];
        surveys[c].numbers = file->survey.numbers;
        surveys[c].words = file->survey.words;
        surveys[c].flawed = file->survey.flawed;
        surveys[c].distinct = count_distinct(file);
    }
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
    km_refuse_cell(ctx, data, survey->first_word, column, NULL);
    if (may_be_codes && survey->words > 1)
        km_add_error_line(
            ctx,
            "%zu of its %zu cells are not numbers; --categorical takes a column as codes, and --na a word as missing",
            survey->words, survey->numbers + survey->words);
    return KM_EDATA;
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

bool km_nearly_unique(const km_levels *levels, const km_survey *survey)
{
    return levels->count > KM_FEW_LEVELS &&
           2 * km_max(levels->count, survey->distinct) > survey->numbers + survey->words;
}
