#include "table/schema/anomalies.h"

#include "io/amount.h"
#include "io/date.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

void km_warn_of_twins(km_context *ctx, const char *column, const km_levels *levels)
{
    KM_SCRATCH(scratch);
    km_dictionary seen = {0};
    const uint32_t kept = levels->merged ? km_levels_find(levels, levels->merged, NAN) : KM_NONE;
    if (kept != KM_NONE)
        km_warn(
            ctx,
            "column \"%.60s\": \"%.60s\" is read as \"%.60s\": they differ only by full-width or half-width letters",
            column, levels->merged, levels->names[kept]);
    for (size_t i = 0; i < levels->count; i++) {
        const char *bare = km_bare_label(&scratch, levels->names[i]);
        const uint32_t twin = bare ? km_dictionary_add(&scratch, &seen, bare, strlen(bare)) : KM_NONE;
        if (twin < i) {
            km_warn(ctx, "column \"%.60s\": \"%.60s\" and \"%.60s\" differ only by %s, and are kept apart", column,
                    levels->names[twin], levels->names[i], km_twins_differ_by(levels->names[twin], levels->names[i]));
            return;
        }
    }
}

void km_describe_unseen(const km_levels *levels, const km_data *data, size_t row, size_t column,
                        char out[KM_MESSAGE_SIZE])
{
    KM_SCRATCH(scratch);
    char spare[KM_NUMBER_SIZE], problem[KM_MESSAGE_SIZE / 4] = "was not seen in training";
    const char *cell = km_data_cell(data, row, column, spare), *bare = km_bare_label(&scratch, cell);
    for (size_t i = 0; i < levels->count && bare; i++) {
        const char *known = km_bare_label(&scratch, levels->names[i]);
        if (known && !strcmp(bare, known))
            snprintf(problem, sizeof problem, "was not seen in training, and differs from \"%.60s\" only by %s",
                     levels->names[i], km_twins_differ_by(cell, levels->names[i]));
    }
    km_describe_cell(data, row, column, problem, out);
}

enum { MOST_EXAMINED = 200 };

/* A level whose unit is not the first's, if they are all amounts in a few units; else NULL. Seats such as 12A have
 * more. */
static const char *find_other_unit(const km_levels *levels)
{
    enum { MOST_UNITS = 3 };
    KM_C_LOCALE;
    km_amount units[MOST_UNITS], amount;
    const char *other = NULL;
    for (size_t i = 0, count = 0; i < levels->count; i += 1 + levels->count / MOST_EXAMINED) {
        size_t u = 0;
        if (!km_read_amount(levels->names[i], false, &amount) && !km_read_amount(levels->names[i], true, &amount))
            return NULL;
        while (u < count && !km_same_unit(units[u].unit, amount.unit))
            u++;
        if (u == MOST_UNITS)
            return NULL;
        units[u] = amount;
        count += u == count;
        other = u && !other ? levels->names[i] : other;
    }
    return other;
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
        year |= digits == 4 && (!strncmp(at, "19", 2) || !strncmp(at, "20", 2));
        if (digits == 3 || digits > 4)
            return false;
        at += digits;
    }
    return year && numbers > 1 && strlen(text) <= LONGEST;
}

void km_report_unique_text(km_context *ctx, const char *column, const km_levels *levels, bool explained)
{
    const char *other = explained ? NULL : find_other_unit(levels);
    bool dates = !explained;
    for (size_t i = 0; i < km_min(levels->count, MOST_EXAMINED); i++)
        dates = dates && is_like_date(levels->names[i]);
    if (other)
        km_warn(ctx,
                "column \"%.60s\" is left out: it mixes units, as in \"%.40s\" and \"%.40s\"; convert it to one "
                "(--ignore confirms)",
                column, levels->names[0], other);
    else
        km_note(ctx, "column \"%.60s\" is left out: its text is nearly unique (--categorical keeps it%s)", column,
                dates ? "; if it is dates, give --date-format" : "");
}

void km_report_row_counter(km_context *ctx, size_t column, const char *name)
{
    km_note(ctx, "column %zu \"%.60s\" is left out: it numbers the rows (rename it to keep it)", column + 1, name);
}
