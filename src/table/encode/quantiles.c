#include "table/encode/quantiles.h"

#include "table/stream/packed.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef struct km_drawn_value {
    double value, priority;
} drawn_value;

size_t km_value_sample_capacity(size_t columns)
{
    /* All the samples take up to 64 MB, unless that leaves each too small: half of the least gives a median's rank a
     * standard error of 1%. */
    enum { ALL_VALUES = 1 << 22, LEAST = 1 << 12, MOST = 1 << 16 };
    return km_min(km_max(ALL_VALUES / km_max(columns, 1), LEAST), MOST);
}

static bool is_drawn(const km_value_sample *sample, double priority)
{
    return priority * (double)((uint64_t)1 << sample->halvings) < 1;
}

static void halve(km_value_sample *sample)
{
    size_t kept = 0;
    sample->halvings++;
    for (size_t k = 0; k < sample->count; k++)
        if (is_drawn(sample, sample->items[k].priority))
            sample->items[kept++] = sample->items[k];
    sample->count = kept;
}

void km_value_sample_add(km_arena *arena, km_value_sample *sample, size_t capacity, double value, double priority)
{
    if (!is_drawn(sample, priority) || !KM_RESERVE(arena, sample->items, sample->count + 1))
        return;
    sample->items[sample->count++] = (drawn_value){value, priority};
    while (sample->count > capacity)
        halve(sample);
}

void km_value_sample_pack(km_buffer *bytes, const km_value_sample *sample)
{
    km_pack(bytes, &sample->halvings, sizeof sample->halvings);
    km_pack(bytes, &sample->count, sizeof sample->count);
    if (sample->count)
        km_pack(bytes, sample->items, sample->count * sizeof *sample->items);
}

void km_value_sample_merge(km_arena *arena, km_value_sample *sample, size_t capacity, km_span *bytes)
{
    size_t halvings = 0, count = 0;
    km_unpack(bytes, &halvings, sizeof halvings);
    km_unpack(bytes, &count, sizeof count);
    while (sample->halvings < halvings)
        halve(sample);
    for (drawn_value item; count--;) {
        km_unpack(bytes, &item, sizeof item);
        km_value_sample_add(arena, sample, capacity, item.value, item.priority);
    }
}

/* Sorts the items by value, which is their first field, and joins equal ones. */
static km_distribution gather(km_weighted_value *items, size_t count)
{
    km_distribution all = {.items = items};
    qsort(items, count, sizeof *items, km_compare_doubles);
    for (size_t k = 0; k < count; k++) {
        all.total += items[k].weight;
        if (all.count && items[all.count - 1].value == items[k].value)
            items[all.count - 1].weight += items[k].weight;
        else
            items[all.count++] = items[k];
    }
    return all;
}

km_distribution km_distribution_of(km_arena *arena, const km_value_sample *sample, size_t cells, size_t zeros)
{
    km_weighted_value *items = km_alloc_raw(arena, sample->count + 1, sizeof *items);
    if (!items)
        return (km_distribution){0};
    for (size_t k = 0; k < sample->count; k++)
        items[k] = (km_weighted_value){sample->items[k].value + 0.0, (double)cells / (double)sample->count};
    items[sample->count] = (km_weighted_value){0, (double)zeros};
    return gather(items, sample->count + (zeros > 0));
}

/* The value of the cell that has `below` cells before it. */
static double order_statistic(const km_distribution *values, double below)
{
    size_t k = 0;
    for (double passed = 0; k + 1 < values->count && passed + values->items[k].weight <= below; k++)
        passed += values->items[k].weight;
    return values->items[k].value;
}

double km_quantile(const km_distribution *values, double share)
{
    if (!values->count)
        return 0;
    const double place = share * (values->total - 1), part = place - floor(place);
    const double low = order_statistic(values, floor(place)), high = order_statistic(values, ceil(place));
    return low == high ? low : (1 - part) * low + part * high;
}

km_scaling km_robust_scaling(km_arena *scratch, const km_distribution *values)
{
    const double median = km_quantile(values, 0.5), spread = km_quantile(values, 0.75) - km_quantile(values, 0.25);
    if (spread > 0)
        return (km_scaling){median, fmin(spread, DBL_MAX)};
    km_weighted_value *distances = km_alloc_raw(scratch, values->count, sizeof *distances);
    size_t count = 0;
    for (size_t k = 0; distances && k < values->count; k++)
        if (values->items[k].value != median)
            distances[count++] =
                (km_weighted_value){fmin(fabs(values->items[k].value - median), DBL_MAX), values->items[k].weight};
    const km_distribution others = count ? gather(distances, count) : (km_distribution){0};
    return (km_scaling){median, count ? fmax(km_quantile(&others, 0.5), DBL_TRUE_MIN) : 1};
}

/* A value's height is sqrt(12) (r - 1/2), where r is the share of the cells below it and half of those at it. With no
 * ties that has mean 0 and variance 1. A value is left out only if the ranks of the knots around it are close, so those
 * beside a common value stay. */
void km_add_rank_table(km_arena *arena, const km_distribution *values, bool keeps_zero, size_t nth,
                       km_rank_tables *ranks)
{
    enum { RESOLUTION = 1000 }; /* steps of rank */
    const km_weighted_value *items = values->items;
    const size_t count = values->count > 1 ? values->count : 0;
    size_t end = ranks->starts[nth];
    double below = 0, last_rank = 0, origin = values->total / 2;
    for (size_t k = 0; k < count; k++) {
        const double rank = below + items[k].weight / 2;
        below += items[k].weight;
        if (keeps_zero && items[k].value == 0 && items[k].weight > values->total / 2)
            origin = rank;
        else if (k && k + 1 < count && below + items[k + 1].weight / 2 - last_rank <= values->total / RESOLUTION)
            continue;
        if (!KM_RESERVE(arena, ranks->knots, end + 1) || !KM_RESERVE(arena, ranks->heights, end + 1))
            return;
        ranks->knots[end] = items[k].value;
        ranks->heights[end++] = last_rank = rank;
    }
    for (size_t t = ranks->starts[nth]; t < end; t++)
        ranks->heights[t] = sqrt(12) * (ranks->heights[t] - origin) / values->total;
    ranks->starts[nth + 1] = end;
}
