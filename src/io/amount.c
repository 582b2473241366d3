#include "io/amount.h"

#include "base/text.h"
#include "io/cell.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char *const spaces[] = {" ", "\u00a0", "\u202f", "\u2009", NULL};

static void skip_spaces(const char **text)
{
    while (km_skip_mark(text, spaces))
        continue;
}

/* Sets `sign` to 1 or -1, unless it is set already. */
static void take_sign(const char **text, int *sign)
{
    if (!*sign && km_skip_mark(text, (const char *const[]){"-", "\u2212", NULL}))
        *sign = -1;
    else if (!*sign && km_skip_mark(text, (const char *const[]){"+", NULL}))
        *sign = 1;
    skip_spaces(text);
}

/* The length of the currency that the text starts with: a sign, perhaps with its country as in R$, or a common
 * abbreviation or code. Any three capitals would not do, since "INV 1042" is an id. */
static size_t currency_length(const char *text)
{
    const size_t capitals = strspn(text, CAPITALS);
    char code[4] = "";
    utf8proc_int32_t symbol = 0;
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text + capitals, -1, &symbol);
    if (capitals <= 3 && length > 0 && utf8proc_category(symbol) == UTF8PROC_CATEGORY_SC)
        return capitals + (size_t)length;
    const char *word = text;
    if (km_skip_mark(&word, (const char *const[]){"Rs.", "Rs", "Rp", "kr.", "kr", "Fr.", NULL}))
        return (size_t)(word - text);
    memcpy(code, text, capitals == 3 ? 3 : 0);
    return *code && km_listed("USD EUR GBP JPY CNY CHF CAD AUD NZD HKD SGD INR KRW SEK NOK DKK PLN CZK BRL MXN ZAR",
                              code)
               ? 3
               : 0;
}

bool km_is_currency(const char *unit)
{
    return *unit && !unit[currency_length(unit)];
}

/* Steps over a thousands separator, if digits that could be a group follow it. India's groups have two. */
static bool skip_group_mark(const char **text, bool decimal_comma)
{
    const char *next = *text;
    if (!km_skip_mark(&next, (const char *const[]){decimal_comma ? "." : ",", "'", "\u2019", NULL}) &&
        !km_skip_mark(&next, spaces))
        return false;
    const size_t digits = strspn(next, DIGITS);
    if (digits != 3 && !(digits == 2 && **text == ',' && next[2] == ','))
        return false;
    *text = next;
    return true;
}

/* Steps over digits, thousands separators, decimals and an exponent. NaN if there are none. */
static double take_number(const char **text, bool decimal_comma, bool *grouped)
{
    enum { LONGEST = 100 };
    char plain[LONGEST + 1];
    const char *at = *text, *end = NULL;
    const size_t leading = strspn(at, DIGITS);
    const bool may_group = leading >= 1 && leading <= 3 && *at != '0';
    size_t length = 0, group = 0;
    if (strnlen(at, LONGEST) == LONGEST || !(leading || (*at == (decimal_comma ? ',' : '.'))))
        return NAN;
    do {
        *grouped = length > 0;
        group = strspn(at, DIGITS);
        memcpy(plain + length, at, group);
        length += group;
        at += group;
    } while (may_group && skip_group_mark(&at, decimal_comma));
    if ((*grouped && group != 3) || (decimal_comma && *at == '.'))
        return NAN;
    memcpy(plain + length, at, strlen(at) + 1);
    if (decimal_comma && *at == ',')
        plain[length] = '.';
    const double value = km_scan_number(plain, &end);
    *text = at + (end - plain) - length;
    return end > plain ? value : (double)NAN;
}

/* Only then is a last hyphen a minus, as in a ledger's 12.50-: 12.- is a round price, and 3- a grade. */
static bool has_decimals(const char *number, const char *end, bool decimal_comma)
{
    return isdigit((unsigned char)end[-1]) && memchr(number, decimal_comma ? ',' : '.', (size_t)(end - number));
}

/* A unit has no digits, but for the power in m2 and m3; and "3+" is a category. */
static bool is_unit(const char *text, size_t length)
{
    const size_t first_digit = strcspn(text, DIGITS);
    const bool power =
        length > 1 && first_digit == length - 1 && text[length - 2] == 'm' && strchr("23", text[first_digit]);
    return (first_digit >= length || power) && (!ispunct((unsigned char)*text) || strchr("%$\"'/", *text));
}

bool km_read_amount(const char *text, bool decimal_comma, km_amount *amount)
{
    int sign = 0;
    skip_spaces(&text);
    amount->odd_minus = strstr(text, "\u2212");
    take_sign(&text, &sign);
    bool bracketed = !sign && *text == '('; /* as accountants write a loss */
    const char *unit = text += bracketed;
    size_t unit_length = currency_length(unit);
    text += unit_length;
    skip_spaces(&text);
    if (!sign && !bracketed && *text == '(')
        bracketed = *text++;
    if (!bracketed)
        take_sign(&text, &sign);
    const char *number = text;
    const double size = take_number(&text, decimal_comma, &amount->grouped);
    if (!isfinite(size))
        return false;
    const bool minus_after = !sign && !bracketed && *text == '-' && has_decimals(number, text, decimal_comma) &&
                             (!text[1] || text[1] == ' ');
    text += minus_after;
    amount->odd_minus |= bracketed || minus_after;
    skip_spaces(&text);
    size_t rest = strlen(text);
    while (rest && text[rest - 1] == ' ')
        rest--;
    if (bracketed && (!rest || text[--rest] != ')'))
        return false;
    if ((rest && !is_unit(text, rest)) || unit_length + rest >= KM_UNIT_SIZE)
        return false;
    memcpy(amount->unit, unit, unit_length);
    memcpy(amount->unit + unit_length, text, rest); /* as in $1.5M or $4/kg */
    amount->unit[unit_length + rest] = '\0';
    amount->value = sign < 0 || bracketed || minus_after ? -size : size;
    return true;
}

/* `split` is where the first amount ends, and `rest` where the second starts. One of them may have the unit for both.
 */
static bool read_range(const char *text, const char *split, const char *rest, bool decimal_comma, km_amount *amount)
{
    char first[2 * KM_UNIT_SIZE];
    km_amount high;
    snprintf(first, sizeof first, "%.*s", (int)(split - text), text);
    if ((size_t)(split - text) >= sizeof first || !km_read_amount(first, decimal_comma, amount) ||
        !km_read_amount(rest, decimal_comma, &high) || high.value <= amount->value ||
        (*amount->unit && *high.unit && !km_same_unit(amount->unit, high.unit)))
        return false;
    if (*high.unit)
        memcpy(amount->unit, high.unit, sizeof high.unit);
    amount->value = amount->value / 2 + high.value / 2;
    return true;
}

bool km_read_bound(const char *text, bool decimal_comma, km_amount *amount)
{
    skip_spaces(&text);
    if (km_skip_mark(&text, (const char *const[]){"<=", ">=", "<", ">", "≤", "≥", "~", NULL}))
        return km_read_amount(text, decimal_comma, amount);
    if (!*text || km_read_amount(text, decimal_comma, amount))
        return false;
    for (const char *at = text + 1; *at; at++) {
        const char *rest = at;
        if (km_skip_mark(&rest, (const char *const[]){"-", "\u2013", " to ", NULL}))
            return read_range(text, at, rest, decimal_comma, amount);
        if (*at == '+' && !strpbrk(at, DIGITS)) {
            char bare[2 * KM_UNIT_SIZE];
            return snprintf(bare, sizeof bare, "%.*s%s", (int)(at - text), text, at + 1) < (int)sizeof bare &&
                   km_read_amount(bare, decimal_comma, amount);
        }
    }
    return false;
}

/* Short symbols are no plurals: ms is not m. */
static size_t singular_length(const char *unit)
{
    const size_t length = strlen(unit);
    return length - (length > 2 && unit[length - 1] == 's');
}

bool km_same_unit(const char *a, const char *b)
{
    return singular_length(a) == singular_length(b) && !strncmp(a, b, singular_length(a));
}
