#include "gram/median.h"

#include "base/random.h"

/* Moves the value of rank `nth` there, with none larger before it (Hoare's selection). */
static void select_nth(double *values, size_t count, size_t nth)
{
    km_random random = km_random_start(0, 0);
    for (size_t low = 0, high = count; high - low > 1;) {
        const double pivot = values[low + km_random_below(&random, high - low)];
        size_t less = low, more = high;
        for (size_t i = low; i < more;) {
            const double value = values[i];
            const size_t other = value < pivot ? less++ : value > pivot ? --more : i;
            values[i] = values[other];
            values[other] = value;
            i += !(value > pivot);
        }
        if (nth >= less && nth < more)
            return;
        *(nth < less ? &high : &low) = nth < less ? less : more;
    }
}

km_status km_median_distance(const km_gram *squared, size_t sample, double *median)
{
    KM_SCRATCH(scratch);
    const size_t all = km_gram_points(squared, KM_LEFT)->count, n = km_min(all, sample), pairs = n * (n - 1) / 2;
    uint32_t *rows = km_alloc(&scratch, n, sizeof *rows);
    double *values = km_alloc_raw(&scratch, n, n * sizeof *values);
    size_t apart = 0;
    KM_TRY(km_arena_check(km_gram_context(squared), &scratch));
    for (size_t i = 0; i < n; i++)
        rows[i] = (uint32_t)(i * all / n);
    KM_TRY(km_gram_block(squared, rows, n, rows, n, values, n));
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            if (values[i * n + j] > 0)
                values[apart++] = values[i * n + j];
    const size_t zeros = 2 * apart > pairs ? pairs - apart : 0,
                 ranks[] = {(zeros + apart - 1) / 2, (zeros + apart) / 2};
    *median = !apart;
    if (apart)
        for (size_t k = 0; k < 2; k++) {
            select_nth(values, apart, ranks[k] - zeros);
            *median += sqrt(values[ranks[k] - zeros]) / 2;
        }
    return KM_OK;
}
