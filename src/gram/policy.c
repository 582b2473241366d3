#include "gram/policy.h"

#include "gram/backend.h"

#include <math.h>

/* What it costs to fetch an entry, with its share of writing it, in the multiply-adds of km_gram_cost. Measured. */
static const double fetch_costs[] = {
    [KM_READ_ONCE] = INFINITY,         [KM_READ_MANY_PASSES] = 0, [KM_READ_ROUGHLY] = 0,
    [KM_READ_FEW_PASSES] = 32,         [KM_READ_ROWS] = 64,       [KM_READ_SUBSETS] = 95,
    [KM_READ_INSTEAD_OF_SINGLE] = 128, [KM_READ_SCATTERED] = 128, [KM_READ_AFTER_FACTOR] = 128,
};
static const double cost_of_a_miss = 1500; /* in every level of cache */

enum { FEW_POINTS = 4096 };           /* whose triangle mostly stays in the last-level cache */
enum { MOST_POINTS_FOR_FITS = 5000 }; /* past which fits use too little of the matrix to repay it */

/* Products among few points are mostly too small for the GPU, and go to the CPU. */
static bool gpu_recomputes(const km_gram *gram, size_t points)
{
    return km_is_on_device(gram) && points > FEW_POINTS;
}

bool km_worth_storing(const km_gram *gram, km_precision precision, km_reading reading, size_t points)
{
    if (reading == KM_READ_MANY_FITS)
        return !gram->backend->symmetric_product && !km_is_on_device(gram) && points <= MOST_POINTS_FOR_FITS;
    if (reading == KM_READ_AFTER_FACTOR) /* where computing them costs over a quarter as much as the factor */
        return !gram->backend->symmetric_product && !km_is_on_device(gram) &&
               gram->costs[precision] > fmax(fetch_costs[reading], (double)points / 12);
    if (gram->backend->symmetric_product && reading <= KM_READ_FEW_PASSES)
        return false;
    if ((reading == KM_READ_SUBSETS && gpu_recomputes(gram, points)) ||
        (reading == KM_READ_INSTEAD_OF_SINGLE && km_is_on_device(gram)))
        return false;
    if (reading == KM_READ_SCATTERED && points > FEW_POINTS)
        return gram->costs[precision] > cost_of_a_miss;
    return gram->costs[precision] > fetch_costs[reading] || (reading == KM_READ_FEW_PASSES && points <= FEW_POINTS);
}

size_t km_kept_size(const km_gram *gram, km_precision precision)
{
    return precision == KM_SINGLE && gram->short_entries ? sizeof(uint16_t) : km_real_size(precision);
}

bool km_worth_caching(const km_gram *gram, km_precision precision, size_t points, size_t budget)
{
    enum { USEFUL_ROWS = 1500 }; /* two working sets */
    return !gpu_recomputes(gram, points) && km_worth_storing(gram, precision, KM_READ_ROWS, points) &&
           budget / (points * km_kept_size(gram, precision)) >= km_min(points, USEFUL_ROWS);
}
