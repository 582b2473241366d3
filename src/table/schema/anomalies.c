#include "table/schema/anomalies.h"

#include "io/amount.h"
#include "io/cell.h"
#include "io/date.h"
#include "points/objects.h"
#include "points/words.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

void km_note_merged(km_context *ctx, const char *column, const km_levels *levels)
{
    const uint32_t kept = levels->merged ? km_levels_find(levels, levels->merged, NAN) : KM_NONE;
    if (kept != KM_NONE)
        km_note(ctx, "column \"%.60s\": \"%.60s\" is read as \"%.60s\"", column, levels->merged, levels->names[kept]);
}

enum { MOST_EXAMINED = 200 };

/* Finds two levels with different units, if all but plain words are amounts in a few units. Seats such as 12A are
 * codes: whole numbers joined to a letter count only if they do not recur, and have three units at most. */
static bool find_two_units(const km_levels *levels, bool recur, const char *examples[2])
{
    enum { MOST_UNITS = 6, MOST_JOINED_UNITS = 3 };
    KM_C_LOCALE;
    km_amount units[MOST_UNITS], amount;
    size_t count = 0, amounts = 0, words = 0;
    bool measured = false;
    for (size_t i = 0; i < levels->count; i += 1 + levels->count / MOST_EXAMINED) {
        const char *name = levels->names[i];
        size_t u = 0;
        if (!km_read_amount(name, false, &amount) && !km_read_amount(name, true, &amount)) {
            if (!km_is_plain_word(name) && !km_read_bound(name, false, &amount))
                return false;
            words++;
            continue;
        }
        while (u < count && !km_same_unit(units[u].unit, amount.unit))
            u++;
        if (u == MOST_UNITS)
            return false;
        if (u == count && u < 2)
            examples[u] = name;
        units[u] = amount;
        count += u == count;
        amounts++;
        measured |= strpbrk(name, " .,") || km_is_currency(amount.unit);
    }
    return count > 1 && amounts > words && (measured || (!recur && count <= MOST_JOINED_UNITS));
}

/* Whether it is short, and has a year from 1900 to 2099 beside another number; or could be a date with a year of two
 * digits, in a spelling that codes and versions have too. */
static bool is_like_date(const char *text)
{
    enum { LONGEST = 40 };
    static const char *const doubtful[] = {"%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%b-%y", "%b %y", "%d-%b"};
    KM_C_LOCALE;
    size_t numbers = 0;
    bool year = false;
    for (size_t k = 0; k < KM_COUNT(doubtful); k++)
        if (!isnan(km_read_date(text, doubtful[k])))
            return true;
    for (const char *at = text; (at = strpbrk(at, "0123456789")); numbers++) {
        const size_t digits = strspn(at, "0123456789");
        if (digits > 2 && (year || digits != 4 || (strncmp(at, "19", 2) != 0 && strncmp(at, "20", 2) != 0)))
            return false;
        year |= digits == 4;
        at += digits;
    }
    return year && numbers > 1 && strlen(text) <= LONGEST;
}

km_status km_check_text(km_context *ctx, const km_data *data, size_t column, const km_levels *levels,
                        const km_survey *survey)
{
    const char *source = data->heading.source, *name = data->heading.names[column], *examples[2];
    const bool unique = km_nearly_unique(levels, survey);
    if (levels->count <= KM_FEW_LEVELS)
        return KM_OK;
    if (find_two_units(levels, !unique, examples))
        return km_fail(ctx, KM_EDATA,
                       "%s: column \"%.60s\" mixes units, as in \"%.40s\" and \"%.40s\"; convert it to one, or give it "
                       "to --categorical or --ignore",
                       source, name, examples[0], examples[1]);
    if (survey->fractional && survey->numbers > survey->words)
        return km_refuse_words(ctx, data, column, survey, true);
    bool dates = unique;
    for (size_t i = 0; i < km_min(levels->count, MOST_EXAMINED); i++)
        dates = dates && is_like_date(levels->names[i]);
    if (dates)
        return km_fail(ctx, KM_EDATA,
                       "%s: column \"%.60s\" seems to be dates, such as \"%.40s\"; give --date-format, or give it to "
                       "--ignore",
                       source, name, levels->names[0]);
    return KM_OK;
}

void km_report_row_counter(km_context *ctx, size_t column, const char *name)
{
    km_note(ctx, "column %zu \"%.60s\" is left out: it numbers the rows (rename it to keep it)", column + 1, name);
}

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

enum { SAMPLE = 200, FEWEST_WORDS = 3, SHORTEST_SEQUENCE = 15 };

static bool is_sequence(const char *text)
{
    return strlen(text) >= SHORTEST_SEQUENCE && !text[strspn(text, LETTERS "-*")];
}

/* Words with digits do not count. ASCII with no space in it is an address or a path. */
static bool is_prose(km_arena *scratch, const char *text)
{
    uint32_t *symbols = km_alloc(scratch, strlen(text), sizeof *symbols);
    const size_t length = symbols ? km_decode_string(text, symbols) : 0;
    const km_words words = km_split_words(scratch, (km_string){symbols, length});
    size_t plain = 0;
    for (size_t w = 0; w < words.count; w++) {
        const char *letter = words.text + words.starts[w];
        while (*letter != ' ' && (*letter < '0' || *letter > '9'))
            letter++;
        plain += *letter == ' ';
    }
    return plain >= FEWEST_WORDS && (strchr(text, ' ') || length < strlen(text));
}

bool km_is_free_text(km_arena *scratch, const km_levels *values)
{
    const size_t sample = km_min(values->count, SAMPLE);
    size_t found = 0;
    for (size_t i = 0; i < sample; i++) {
        const char *text = values->names[i * values->count / sample];
        found += is_sequence(text) || is_prose(scratch, text);
    }
    return 2 * found > sample;
}
