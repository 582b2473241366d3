/* Failures lie past a gap in the sorted results that dwarfs the range of all those before it. */
#include "suggest/failures.h"

#include <math.h>
#include <stdlib.h>

/* The gap that marks a failure, in ranges of the better results. A repeated value is what a script writes, so it needs
 * little more evidence. A smooth function's steep corner can be several ranges out. A majority of distinct values is
 * more likely the plateau around a narrow valley. */
static const double repeated_gap = 1, minority_gap = 10, majority_gap = 1000;
/* Fewer results than this can have a tiny range by chance, which says nothing of distinct values after them. */
enum { LEAST_GOOD = 4 };

/* The variance, summed over the features, of the trials whose results are below `limit`. */
static double scatter(const km_matrix *features, const double *results, double limit)
{
    double total = 0;
    for (size_t k = 0; k < features->columns; k++) {
        double count = 0, mean = 0, squares = 0;
        for (size_t i = 0; i < features->rows; i++) {
            if (results[i] < limit) {
                const double x = features->values[i * features->columns + k], step = x - mean;
                mean += step / ++count;
                squares += step * (x - mean);
            }
        }
        total += squares / count;
    }
    return total;
}

km_status km_find_penalty(km_context *ctx, const km_matrix *features, const double *results, double *penalty)
{
    KM_SCRATCH(scratch);
    double *sorted = km_alloc(&scratch, features->rows, sizeof *sorted);
    size_t count = 0;
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t i = 0; i < features->rows; i++)
        if (isfinite(results[i]))
            sorted[count++] = results[i];
    qsort(sorted, count, sizeof *sorted, km_compare_doubles);
    *penalty = INFINITY;
    for (size_t kept = count, good = count; good-- > 2;) {
        const double range = sorted[good - 1] - sorted[0], gap = sorted[good] - sorted[good - 1];
        const bool repeated = good + 1 < kept && sorted[good] == sorted[kept - 1];
        const double needed = range * (repeated ? repeated_gap : 2 * good > kept ? minority_gap : majority_gap);
        if (!(range > 0 && gap > needed) || (!repeated && good < LEAST_GOOD))
            continue;
        /* Trials that crowd round a minimum have a small range for that reason alone: it grows as their variance. */
        if (gap * scatter(features, results, sorted[good]) > needed * scatter(features, results, *penalty)) {
            *penalty = sorted[good];
            kept = good;
        }
    }
    return KM_OK;
}
