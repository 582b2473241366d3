#include "gram/median.h"

#include "base/select.h"

#include <math.h>

km_status km_median_distance(const km_gram *squared, size_t sample, double *median)
{
    KM_SCRATCH(scratch);
    const size_t all = km_gram_points(squared, KM_LEFT)->count, n = km_min(all, sample), pairs = n * (n - 1) / 2;
    uint32_t *rows = km_alloc(&scratch, n, sizeof *rows);
    double *values = km_alloc_raw(&scratch, n, n * sizeof *values);
    km_keyed *distances = km_alloc_raw(&scratch, pairs, sizeof *distances);
    size_t apart = 0;
    KM_TRY(km_arena_check(km_gram_context(squared), &scratch));
    for (size_t i = 0; i < n; i++)
        rows[i] = (uint32_t)(i * all / n);
    KM_TRY(km_gram_block(squared, rows, n, rows, n, values, n));
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            if (values[i * n + j] > 0)
                distances[apart++] = (km_keyed){values[i * n + j]};
    const size_t zeros = 2 * apart > pairs ? pairs - apart : 0,
                 ranks[] = {(zeros + apart - 1) / 2, (zeros + apart) / 2};
    *median = !apart;
    if (apart)
        for (size_t k = 0; k < 2; k++) {
            km_select(distances, apart, ranks[k] - zeros);
            *median += sqrt(distances[ranks[k] - zeros].key) / 2;
        }
    return KM_OK;
}
