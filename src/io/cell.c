#include "io/cell.h"

#include "base/text.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#define DIGITS "0123456789"

double km_cell_number(const char *text, bool decimal_comma)
{
    char pointed[128];
    if (decimal_comma) {
        const size_t length = strlen(text), comma = strcspn(text, ",");
        if (length >= sizeof pointed || strchr(text, '.'))
            return NAN;
        text = memcpy(pointed, text, length + 1);
        if (comma < length)
            pointed[comma] = '.';
    }
    const char *end = NULL;
    while (*text == ' ')
        text++;
    const double value = km_scan_number(text, &end);
    while (*end == ' ')
        end++;
    return !*end && isfinite(value) ? value : NAN;
}

static bool is_one_of(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(words[i]);
        if (!strncasecmp(text, words[i], length) && !text[length + strspn(text + length, " ")])
            return true;
    }
    return false;
}

bool km_cell_missing(const char *text)
{
    static const char *const words[] = {"", "na", "n/a", "nan", "null", "?"};
    while (*text == ' ')
        text++;
    return (!*text || *text == 'n' || *text == 'N' || *text == '?') && is_one_of(text, words, KM_COUNT(words));
}

bool km_cell_is_infinite(const char *text)
{
    static const char *const words[] = {"inf", "infinity", "∞", "1.#inf"};
    text += *text == '-' || *text == '+';
    return (*text == 'i' || *text == 'I' || *text == '1' || *text == words[2][0]) &&
           is_one_of(text, words, KM_COUNT(words));
}

bool km_is_gap_word(const char *text)
{
    return (*text == 'N' || *text == 'n') && km_cell_missing(text);
}

bool km_skip_mark(const char **text, const char *const *marks)
{
    for (; *marks; marks++)
        if (**text == **marks && !strncmp(*text, *marks, strlen(*marks))) {
            *text += strlen(*marks);
            return true;
        }
    return false;
}

/* Whether the text is a number with group separators, a currency sign or the like: "$1,200.50", "12 %", "(5)". Dates
 * and version numbers do not match, since their inner groups do not have three digits. */
static bool is_formatted_number(const char *text)
{
    static const char *const affixes[] = {" ", "\u00a0", "\u202f", "+", "-", "\u2212", "$",
                                          "€", "£",      "¥",      "%", "(", ")",      NULL};
    static const char *const group_marks[] = {",", ".", "'", " ", "_", "\u00a0", "\u202f", "\u2009", "\u2019", NULL};
    while (km_skip_mark(&text, affixes))
        continue;
    size_t digits = strspn(text, DIGITS);
    if (!digits)
        return false;
    text += digits;
    for (const char *next = text; km_skip_mark(&next, group_marks); next = text) {
        const bool decimals = *text == ',' || *text == '.';
        digits = strspn(next, DIGITS);
        if (!digits || (digits != 3 && !decimals))
            break;
        text = next + digits;
        if (digits != 3)
            break;
    }
    while (*text != '+' && km_skip_mark(&text, affixes)) /* "3+" is a category */
        continue;
    return !*text;
}

const char *km_cell_flaw(const char *text)
{
    static const char *const errors[] = {"#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!"};
    const int initial = *text | ('a' - 'A');
    if (initial >= 'a' && initial <= 'z' && initial != 'i') /* most words, at no cost */
        return NULL;
    KM_C_LOCALE;
    const char *end = NULL;
    if (km_cell_is_infinite(text))
        return "is infinite";
    if (isinf(km_scan_number(text, &end)) && !*end)
        return "is too large for a double";
    if (is_one_of(text, errors, KM_COUNT(errors)))
        return "is a spreadsheet's error, not a number; mend the formula, or leave the cell empty";
    if (!is_formatted_number(text))
        return NULL;
    if (!isnan(km_cell_number(text, true)))
        return "is not a number; remove thousands separators, or give --decimal , for a decimal comma";
    if (!isnan(km_cell_number(text, false)))
        return "is not a number where the decimal mark is a comma; remove thousands separators, or give --decimal .";
    return "is not a plain number; remove thousands separators, units and currency signs";
}

bool km_is_plain_word(const char *text)
{
    utf8proc_int32_t symbol = 0;
    for (const char *at = text; *at;) {
        const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &symbol);
        const utf8proc_category_t category = utf8proc_category(symbol);
        if (length <= 0 || category == UTF8PROC_CATEGORY_ND || category == UTF8PROC_CATEGORY_NO)
            return false;
        at += length;
    }
    return !km_cell_flaw(text);
}

bool km_cell_could_be_grouped(const char *text, char mark)
{
    text += strspn(text, " +-");
    const size_t whole = strspn(text, DIGITS);
    return whole >= 1 && whole <= 3 && *text != '0' && text[whole] == mark && strspn(text + whole + 1, DIGITS) == 3 &&
           !text[whole + 4];
}
