#include "table/schema/notation_guess.h"

#include "io/amount.h"
#include "io/cell.h"
#include "io/date.h"
#include "table/schema/notation.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    km_arena *arena;
    const km_data *data;
    size_t column, target;
    const km_read_parameters *parameters;
    char *spare;           /* for the text of a typed number */
    const bool *set_aside; /* NULL, or the rows that are set aside */
} guessing;

/* How well a notation suits the filled cells. */
typedef struct {
    km_notation notation;
    size_t fits, misfits, first_misfit;
    bool marked; /* some amount is no plain number */
} trial;

static const char *text_at(const guessing *job, size_t row)
{
    return km_data_cell(job->data, row, job->column, job->spare);
}

/* A row with no target, such as one of totals, will be dropped, and has no say. */
static bool is_blank(const guessing *job, size_t row)
{
    return (job->set_aside && job->set_aside[row]) || km_data_missing(job->data, row, job->column) ||
           (job->target != KM_NONE && km_data_missing(job->data, row, job->target));
}

/* Stricter than km_read_notation: only a zero may lack the unit. */
static bool fits(trial *tried, const char *text)
{
    km_amount amount;
    if (tried->notation.date_format)
        return !isnan(km_read_date(text, tried->notation.date_format));
    if (!km_read_amount(text, tried->notation.decimal_comma, &amount))
        return false;
    tried->marked |= amount.grouped || amount.odd_minus || *amount.unit;
    return km_same_unit(amount.unit, tried->notation.unit) || (!*amount.unit && amount.value == 0);
}

/* It gives up early on a notation that suits few cells. */
static trial try_notation(const guessing *job, km_notation notation)
{
    enum { PATIENCE = 50 };
    trial tried = {notation};
    for (size_t row = 0; row < job->data->rows && tried.misfits <= PATIENCE + tried.fits; row++) {
        if (is_blank(job, row))
            continue;
        if (fits(&tried, text_at(job, row)))
            tried.fits++;
        else if (!tried.misfits++)
            tried.first_misfit = row;
    }
    return tried;
}

static bool fits_all(const trial *tried)
{
    return tried->fits && !tried->misfits;
}

static bool fits_most(const trial *tried)
{
    return tried->fits > 4 * tried->misfits || (tried->fits > 1 && tried->misfits == 1);
}

static const char *doubt_at(const guessing *job, size_t row, const char *problem)
{
    char message[KM_MESSAGE_SIZE];
    km_describe_cell(job->data, row, job->column, problem, message);
    return km_copy_text(job->arena, message);
}

static const char *doubt_of_misfits(const guessing *job, const trial *tried)
{
    char message[KM_MESSAGE_SIZE];
    km_buffer doubt = {.arena = job->arena};
    km_append(&doubt, "%s", km_describe_misfit(job->data, tried->first_misfit, job->column, &tried->notation, message));
    if (tried->misfits > 1)
        km_append(&doubt, ", nor are %zu more", tried->misfits - 1);
    km_append(&doubt, "; mend %s, or name a code for missing with --na", tried->misfits > 1 ? "them" : "it");
    return doubt.text;
}

/* The first row that two notations read differently, or KM_NONE. */
static size_t first_difference(const guessing *job, const km_notation *one, const km_notation *other)
{
    for (size_t row = 0; row < job->data->rows; row++)
        if (!is_blank(job, row) &&
            km_read_notation(one, text_at(job, row)) != km_read_notation(other, text_at(job, row)))
            return row;
    return KM_NONE;
}

/* Versions such as 1.2.10 and names such as Sep-7 fit these formats too, but seldom with two digits in every number. */
static bool is_too_short_for(const guessing *job, const char *format)
{
    const char *example = !strcmp(format, "%d.%m.%y") ? "22.09.21" : !strcmp(format, "%b-%y") ? "Sep-21" : NULL;
    for (size_t row = 0; example && row < job->data->rows; row++)
        if (strlen(text_at(job, row)) < strlen(example) && !isnan(km_read_date(text_at(job, row), format)))
            return true;
    return false;
}

/* The longest step between the distinct days, over the mean step. It is 1 for a regular series. */
static double unevenness(const guessing *job, const km_notation *notation)
{
    enum { SECONDS_PER_DAY = 86400 };
    double *days = km_alloc(job->arena, job->data->rows, sizeof *days), longest = 0;
    size_t count = 0, steps = 0;
    if (!days)
        return NAN;
    for (size_t row = 0; row < job->data->rows; row++)
        if (!is_blank(job, row))
            days[count++] = floor(km_read_date(text_at(job, row), notation->date_format) / SECONDS_PER_DAY);
    qsort(days, count, sizeof *days, km_compare_doubles);
    for (size_t k = 1; k < count; k++) {
        steps += days[k] > days[k - 1];
        longest = fmax(longest, days[k] - days[k - 1]);
    }
    return longest * (double)steps / (days[count - 1] - days[0]);
}

/* The first of each month is a regular series if read rightly, and else twelve days of each January. */
static bool is_plainly_more_even(const guessing *job, const km_notation *one, const km_notation *other)
{
    const double regular = 2.5, plainly = 3; /* a regular series may skip a step */
    const double own = unevenness(job, one);
    return own < regular && unevenness(job, other) > plainly * own;
}

static km_notation_guess guess_dates(const guessing *job, bool has_words)
{
    const char *given = job->parameters->date_format;
    trial best = given ? try_notation(job, (km_notation){.date_format = given}) : (trial){0};
    for (size_t k = 0; has_words && km_usual_date_format(k) && !(given && fits_all(&best)); k++) {
        const trial tried = try_notation(job, (km_notation){.date_format = km_usual_date_format(k)});
        if (tried.fits && is_too_short_for(job, tried.notation.date_format))
            continue;
        const size_t row =
            fits_all(&best) && fits_all(&tried) ? first_difference(job, &best.notation, &tried.notation) : KM_NONE;
        if (row != KM_NONE && is_plainly_more_even(job, &tried.notation, &best.notation)) {
            best = tried;
        } else if (row != KM_NONE && !is_plainly_more_even(job, &best.notation, &tried.notation)) {
            char problem[KM_MESSAGE_SIZE / 4];
            snprintf(problem, sizeof problem, "is a date that reads in two ways; give --date-format %s or %s",
                     best.notation.date_format, tried.notation.date_format);
            return (km_notation_guess){.dates = true, .doubt = doubt_at(job, row, problem)};
        }
        best = tried.fits > best.fits ? tried : best;
    }
    if (fits_all(&best))
        return (km_notation_guess){best.notation, .dates = true};
    return has_words && fits_most(&best) ? (km_notation_guess){.dates = true, .doubt = doubt_of_misfits(job, &best)}
                                         : (km_notation_guess){0};
}

/* The unit that most cells have, if any has a majority (Boyer and Moore's vote, among the first few hundred). */
static const char *usual_unit(const guessing *job, bool decimal_comma)
{
    enum { VOTERS = 300 };
    km_amount leader = {0}, amount;
    for (size_t row = 0, lead = 0, voters = 0; row < job->data->rows && voters < VOTERS; row++) {
        if (is_blank(job, row))
            continue;
        const bool readable = km_read_amount(text_at(job, row), decimal_comma, &amount);
        if (readable && !*amount.unit && amount.value == 0)
            continue;
        voters++;
        leader = readable && !lead ? amount : leader;
        lead = !readable ? lead : km_same_unit(leader.unit, amount.unit) ? lead + 1 : lead - 1;
    }
    return km_copy_text(job->arena, leader.unit);
}

/* Whether a cell of another column is a number or an amount with this decimal mark, and with no other. */
static bool others_show_mark(const guessing *job, bool decimal_comma)
{
    enum { ROWS = 200 };
    const km_data *data = job->data;
    km_amount amount;
    for (size_t row = 0; row < km_min(data->rows, ROWS); row++)
        for (size_t c = 0; c < data->heading.columns; c++) {
            char spare[KM_NUMBER_SIZE];
            const char *text = km_data_cell(data, row, c, spare);
            if (c != job->column && strchr(text, decimal_comma ? ',' : '.') &&
                km_read_amount(text, decimal_comma, &amount) &&
                !km_read_amount(text, !decimal_comma, &(km_amount){0}) &&
                (*amount.unit || amount.grouped || !isnan(km_data_number(data, row, c))))
                return true;
        }
    return false;
}

/* Whether the cells with no mark reach the hundreds and stop there, as they do if the mark separates thousands. */
static bool marks_start_at_a_thousand(const guessing *job, const km_notation *point)
{
    double largest = 0;
    for (size_t row = 0; row < job->data->rows; row++)
        if (!is_blank(job, row) && !strpbrk(text_at(job, row), ".,"))
            largest = fmax(largest, fabs(km_read_notation(point, text_at(job, row))));
    return largest >= 100 && largest < 1000;
}

/* 1,250 may be a thousand or one and a quarter. The file's other numbers settle it, and so does a currency whose
 * countries write a point. A unit changes nothing in how 1.250 is read, but money seldom has three decimals, and files
 * with semicolons often come from where a point separates thousands. Failing those, 919 beside it settles it. */
static km_notation_guess settle_decimal_mark(const guessing *job, km_notation point, km_notation comma)
{
    const size_t row = first_difference(job, &point, &comma);
    const bool points = others_show_mark(job, false), commas = others_show_mark(job, true);
    if (job->data->heading.decimal_comma || (row != KM_NONE && commas && !points))
        return (km_notation_guess){comma};
    if (row == KM_NONE || (points && !commas))
        return (km_notation_guess){point};
    const bool has_comma = strchr(text_at(job, row), ',');
    if (has_comma ? *point.unit && km_listed("$ US$ £ ¥ ₹ USD GBP JPY INR", point.unit)
                  : !km_is_currency(point.unit) && !job->data->heading.doubtful_points)
        return (km_notation_guess){point};
    if (marks_start_at_a_thousand(job, &point))
        return (km_notation_guess){has_comma ? point : comma};
    return (km_notation_guess){
        .doubt = doubt_at(job, row, "may have thousands or decimals; say the decimal mark, with --decimal . or ,")};
}

static km_notation_guess guess_amounts(const guessing *job)
{
    const char *given = job->parameters->decimal;
    trial tried[2] = {0}; /* with a decimal point, and a comma */
    for (int comma = 0; comma < 2; comma++) {
        const char *unit = usual_unit(job, comma);
        if (unit && (!given || (*given == ',') == comma))
            tried[comma] = try_notation(job, (km_notation){.unit = unit, .decimal_comma = comma});
    }
    if (!tried[0].marked && !tried[1].marked)
        return (km_notation_guess){0};
    if (fits_all(&tried[0]) && fits_all(&tried[1]))
        return settle_decimal_mark(job, tried[0].notation, tried[1].notation);
    const trial *best = &tried[tried[1].fits > tried[0].fits];
    if (best->marked && fits_all(best))
        return (km_notation_guess){best->notation};
    const char *unit = best->notation.unit;
    const bool plainly_amounts =
        best->fits && (km_is_currency(unit) || !strcmp(unit, "%")) && best->fits >= best->misfits;
    const bool stray_unit =
        best->fits && !*unit && km_read_amount(text_at(job, best->first_misfit), false, &(km_amount){0});
    return (km_notation_guess){.doubt = best->marked && !stray_unit && (fits_most(best) || plainly_amounts)
                                            ? doubt_of_misfits(job, best)
                                            : NULL};
}

static bool has_words(const guessing *job)
{
    for (size_t row = 0; row < job->data->rows; row++)
        if (isnan(km_data_number(job->data, row, job->column)) && !is_blank(job, row))
            return true;
    return false;
}

static km_notation_guess guess_notation(const guessing *job)
{
    const bool words = has_words(job);
    const km_notation_guess dates = guess_dates(job, words);
    return dates.dates || !(words || job->data->heading.doubtful_points) || job->arena->failed ? dates
                                                                                               : guess_amounts(job);
}

/* Whether any of the first cells with a digit is an amount or a date. Most columns of text fail this at once. */
static bool may_be_measured(const guessing *job)
{
    enum { VOTERS = 10 };
    km_amount amount;
    for (size_t row = 0, voters = 0; row < job->data->rows && voters < VOTERS; row++) {
        const char *text = text_at(job, row), *given = job->parameters->date_format;
        if (!strpbrk(text, "0123456789") || km_read_bound(text, false, &amount))
            continue;
        voters++;
        bool readable = km_read_amount(text, false, &amount) || km_read_amount(text, true, &amount) ||
                        (given && !isnan(km_read_date(text, given)));
        for (size_t k = 0; km_usual_date_format(k) && !readable; k++)
            readable = !isnan(km_read_date(text, km_usual_date_format(k)));
        if (readable)
            return true;
    }
    return false;
}

/* For each row, whether it has a word such as "unknown", a bound or a range. NULL unless the other cells have the more
 * values, so that the column is a measurement and not categories. A lone word may be a slip, a footer or a line of
 * units, and is left to be an error. */
static const bool *find_words(const guessing *job, const km_survey *survey)
{
    enum { MOST_WORDS = 5, RARE_ONE_IN = 5, VALUES_PER_WORD = 3, ENOUGH_BOUNDS = 500, ENOUGH_VALUES = 1000 };
    if (!survey->words || !(survey->numbers || may_be_measured(job)))
        return NULL;
    KM_SCRATCH(scratch);
    const km_data *data = job->data;
    bool *set_aside = km_alloc(&scratch, data->rows, sizeof *set_aside);
    km_dictionary words = {0}, bounds = {0}, values = {0};
    size_t cells = 0, filled = 0;
    km_amount amount;
    for (size_t row = 0; row < data->rows && words.count <= MOST_WORDS && !scratch.failed; row++) {
        if (is_blank(job, row))
            continue;
        const char *text = text_at(job, row);
        const size_t length = strlen(text);
        const bool number = !isnan(km_data_number(data, row, job->column));
        const bool word = !number && (km_dictionary_find(&words, text, length) != KM_NONE ||
                                      (km_is_plain_word(text) && strcmp(text, data->heading.names[job->column]) != 0));
        const bool bound =
            !number && !word && (km_read_bound(text, false, &amount) || km_read_bound(text, true, &amount));
        km_dictionary *seen = word ? &words : bound ? &bounds : &values;
        if (seen->count < (bound ? ENOUGH_BOUNDS : ENOUGH_VALUES))
            km_dictionary_add(&scratch, seen, text, length);
        set_aside[row] = word || bound;
        cells += set_aside[row];
        filled++;
    }
    job->arena->failed |= scratch.failed;
    const bool recur = cells > words.count || (cells && data->statistics && survey->numbers && survey->words > cells);
    const size_t values_per_word = RARE_ONE_IN * cells < filled ? 1 : VALUES_PER_WORD;
    if (!recur || words.count > MOST_WORDS || values.count <= values_per_word * words.count + bounds.count ||
        scratch.failed)
        return NULL;
    return km_clone(job->arena, set_aside, data->rows, sizeof *set_aside);
}

km_notation_guess km_guess_notation(km_arena *arena, const km_data *data, size_t column, size_t target,
                                    const km_read_parameters *parameters, const km_survey *with_words)
{
    KM_C_LOCALE;
    guessing job = {arena, data, column, target, parameters, (char[KM_NUMBER_SIZE]){0}};
    if (data->heading.binary || data->heading.sparse)
        return (km_notation_guess){0};
    const km_notation_guess strict = guess_notation(&job);
    if (km_has_notation(&strict.notation) || !with_words || !(job.set_aside = find_words(&job, with_words)))
        return strict;
    km_notation_guess guess = guess_notation(&job);
    if (!km_has_notation(&guess.notation) && !guess.doubt && !has_words(&job))
        guess.notation = (km_notation){.unit = "", .decimal_comma = data->heading.decimal_comma};
    guess.notation.takes_words = km_has_notation(&guess.notation);
    return guess.notation.takes_words || guess.doubt ? guess : strict;
}

void km_note_notation(km_context *ctx, const km_column *column)
{
    const km_notation *notation = &column->notation;
    char cycles[KM_STAGE_SIZE] = "";
    for (size_t cycle = 0, used = 0; cycle < KM_CYCLES; cycle++)
        if (column->cycles >> cycle & 1)
            used += (size_t)snprintf(cycles + used, sizeof cycles - used, "%s %s",
                                     used ? " and" : ", with the cycle of the", km_cycle_names[cycle]);
    if (notation->takes_words)
        km_note(ctx, "column \"%.60s\" is read as %s (--categorical overrides)", column->name,
                notation->unit ? "numbers; its words are gaps, and a bound or a range is marked like one"
                               : "dates; its words are gaps");
    if (notation->date_format && !strcmp(notation->date_format, KM_CLOCK_TIMES))
        km_note(ctx, "column \"%.60s\" is read as times of day", column->name);
    else if (notation->date_format && strcmp(notation->date_format, KM_ISO_DATES) != 0)
        km_note(ctx, "column \"%.60s\" is read as dates (%.60s)%s", column->name, notation->date_format, cycles);
    else if (notation->unit && (*notation->unit || !notation->takes_words))
        km_note(ctx, "column \"%.60s\" is read as numbers%s%s", column->name,
                *notation->unit ? ", in " : " with thousands separators or signs", notation->unit);
}
