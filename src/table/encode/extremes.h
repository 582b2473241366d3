/* The few least and greatest values of a column, which show whether some stray cells set its whole scale. */
#ifndef KM_TABLE_ENCODE_EXTREMES_H
#define KM_TABLE_ENCODE_EXTREMES_H

#include "base/text.h"

#include <math.h>

enum { KM_EXTREMES = 6 };

/* The least distinct values, rising, and the cells that have each. Unused places have no cells. */
typedef struct {
    double values[KM_EXTREMES];
    uint32_t cells[KM_EXTREMES];
} km_tail;

/* It starts as {0}. */
typedef struct {
    km_tail low, high; /* the second is of the negated values */
} km_extremes;

void km_tail_insert(km_tail *tail, double value, uint32_t cells);

/* In a column of few values every cell is in the tail, at a place that a branch would often guess wrongly. */
static inline void km_tail_add(km_tail *tail, double value, uint32_t cells)
{
    if (tail->cells[KM_EXTREMES - 1] && value > tail->values[KM_EXTREMES - 1])
        return;
    unsigned equal = 0;
    for (unsigned k = 0; k < KM_EXTREMES; k++)
        equal |= (unsigned)!islessgreater(tail->values[k], value) << k;
    const int at = __builtin_ctz(equal | 1U << (KM_EXTREMES - 1));
    if (equal && tail->cells[at])
        tail->cells[at] += cells;
    else
        km_tail_insert(tail, value, cells);
}

static inline void km_extremes_add(km_extremes *extremes, double value, uint32_t cells)
{
    km_tail_add(&extremes->low, value, cells);
    km_tail_add(&extremes->high, -value, cells);
}

void km_extremes_merge(km_extremes *extremes, const km_extremes *other);

typedef struct {
    size_t count, cells; /* of distinct values, and of the cells that have them */
    double values[2 * KM_EXTREMES];
    double rest_low, rest_high; /* the range of the other cells */
} km_strays;

/* Whether the other cells span so little of `scale` that single precision could not tell them apart. */
static inline bool km_strays_erase_rest(const km_strays *strays, double scale)
{
    return strays->rest_high - strays->rest_low < 1e-6 * scale;
}

/* The values, if any, that lie so far from the rest of a column's `cells` that dividing by `scale` flattens those. */
km_strays km_find_strays(const km_extremes *extremes, size_t cells, double scale);

#endif
