#include "table/encode/extremes.h"

#include <math.h>
#include <string.h>

void km_tail_insert(km_tail *tail, double value, uint32_t cells)
{
    size_t at = 0;
    while (at < KM_EXTREMES && tail->cells[at] && tail->values[at] < value)
        at++;
    if (at == KM_EXTREMES || !cells)
        return;
    if (!tail->cells[at] || tail->values[at] != value) {
        for (size_t k = KM_EXTREMES - 1; k > at; k--) {
            tail->values[k] = tail->values[k - 1];
            tail->cells[k] = tail->cells[k - 1];
        }
        tail->values[at] = value;
        tail->cells[at] = 0;
    }
    tail->cells[at] += cells;
}

void km_extremes_merge(km_extremes *extremes, const km_extremes *other)
{
    for (size_t k = 0; k < KM_EXTREMES; k++) {
        km_tail_insert(&extremes->low, other->low.values[k], other->low.cells[k]);
        km_tail_insert(&extremes->high, other->high.values[k], other->high.cells[k]);
    }
}

/* A long tail seldom repeats a far value, or has one such as 999 or -9999.9, and codes for a missing value do. */
static bool looks_like_code(double value, size_t cells)
{
    char text[KM_NUMBER_SIZE];
    km_format_number(fabs(value), text);
    return cells > 1 || (strspn(text, "9") >= 2 && !text[strspn(text, "9.")]);
}

/* Whether the first `count` values of a tail lie far beyond the next one, which ends the rest's `range`. */
static bool stand_apart(const km_tail *tail, size_t count, double range)
{
    /* The largest of 200 lognormal values with sigma 2 is 30 times the next in about one sample of 300. */
    enum { GAP_OF_CODE = 10, GAP_OF_ANY = 30 };
    bool apart = true;
    for (size_t k = 0; k < count; k++)
        apart &= tail->values[count] - tail->values[k] >=
                 range * (looks_like_code(tail->values[k], tail->cells[k]) ? GAP_OF_CODE : GAP_OF_ANY);
    return apart;
}

static void add_strays(const km_tail *tail, size_t count, double sign, km_strays *strays)
{
    for (size_t k = 0; k < count; k++) {
        strays->values[strays->count++] = sign * tail->values[k] + 0.0;
        strays->cells += tail->cells[k];
    }
}

km_strays km_find_strays(const km_extremes *extremes, size_t cells, double scale)
{
    enum { FEWEST_OTHERS = 10, OTHERS_FOR_EACH = 4 };
    const double most_alike = 0.9; /* past this the rest are one value, and the far cells are what the column tells */
    const km_tail *low = &extremes->low, *high = &extremes->high;
    km_strays found = {0};
    for (size_t a = 0; a < KM_EXTREMES && low->cells[a]; a++)
        for (size_t b = 0; b < KM_EXTREMES && high->cells[b]; b++) {
            km_strays tried = {.rest_low = low->values[a] + 0.0, .rest_high = 0.0 - high->values[b]};
            const double range = tried.rest_high - tried.rest_low;
            if (!(range > 0 && range < scale) || a + b <= found.count)
                continue;
            add_strays(low, a, 1, &tried);
            add_strays(high, b, -1, &tried);
            const size_t others = cells - tried.cells;
            const bool few = others >= OTHERS_FOR_EACH * tried.cells &&
                             (double)km_max(low->cells[a], high->cells[b]) <= most_alike * (double)others;
            const bool fill_value =
                a <= 1 && b <= 1 && km_strays_erase_rest(&tried, scale); /* in any share of the cells */
            if (others >= FEWEST_OTHERS && (few || fill_value) && stand_apart(low, a, range) &&
                stand_apart(high, b, range))
                found = tried;
        }
    return found;
}
