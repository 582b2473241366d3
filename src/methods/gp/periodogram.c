/* Schuster's periodogram, |sum y exp(-i w x)|^2, which needs no even spacing, of the target less a quadratic trend. */
#include "methods/gp/periodogram.h"

#include "base/random.h"

#include <cblas.h>
#include <complex.h>
#include <stdlib.h>

/* Gram-Schmidt on 1, x and x^2. `powers` has room for three columns. */
static void remove_trend(const double *x, double *y, size_t count, double *powers)
{
    const int n = (int)count;
    for (size_t degree = 0; degree < 3; degree++) {
        double *column = powers + degree * count;
        for (size_t i = 0; i < count; i++)
            column[i] = pow(x[i], (double)degree);
        for (const double *lower = powers; lower < column; lower += count)
            cblas_daxpy(n, -cblas_ddot(n, column, 1, lower, 1), lower, 1, column, 1);
        cblas_dscal(n, 1 / fmax(cblas_dnrm2(n, column, 1), 1e-8), column, 1);
        cblas_daxpy(n, -cblas_ddot(n, y, 1, column, 1), column, 1, y, 1);
    }
}

/* Overwrites x. Returns half the reciprocal of the median gap between distinct places: the Nyquist frequency. */
static double highest_frequency(double *x, size_t count)
{
    size_t gaps = 0;
    qsort(x, count, sizeof *x, km_compare_doubles);
    for (size_t i = 1; i < count; i++)
        if (x[i] > x[i - 1])
            x[gaps++] = x[i] - x[i - 1];
    qsort(x, gaps, sizeof *x, km_compare_doubles);
    return gaps ? 0.5 / x[gaps / 2] : 0;
}

/* The highest peak that is left, which is then cleared down to its feet. 0 if there is none. */
static size_t take_peak(double complex *sums, size_t first, size_t count)
{
    size_t peak = 0;
    for (size_t k = first; k + 1 < count; k++)
        if (cabs(sums[k]) > fmax(cabs(sums[k - 1]), cabs(sums[k + 1])) && (!peak || cabs(sums[k]) > cabs(sums[peak])))
            peak = k;
    size_t low = peak, high = peak;
    while (low && cabs(sums[low - 1]) < cabs(sums[low]))
        low--;
    while (peak && high + 1 < count && cabs(sums[high + 1]) < cabs(sums[high]))
        high++;
    for (size_t k = low; k <= high; k++)
        sums[k] = 0;
    return peak;
}

km_status km_find_cycles(const km_task *task, const km_points *points, size_t feature, km_cycles *cycles)
{
    enum { MOST_ROWS = 2000, MOST_CYCLES = 8000, STEPS_PER_CYCLE = 8, PEAKS = 3 };
    KM_SCRATCH(scratch);
    const size_t all = task->count, n = km_min(all, MOST_ROWS);
    uint32_t *rows = km_clone(&scratch, task->rows, all, sizeof *rows);
    double *places = km_alloc(&scratch, all, sizeof *places), *x = km_alloc(&scratch, n, sizeof *x),
           *y = km_alloc(&scratch, n, sizeof *y), *powers = km_alloc(&scratch, n, 3 * sizeof *powers);
    double low = INFINITY, high = -INFINITY;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    km_shuffle(&(km_random){0}, rows, all);
    for (size_t i = 0; i < all; i++) {
        places[i] = km_matrix_at(&points->numbers, rows[i], feature);
        low = fmin(low, places[i]);
        high = fmax(high, places[i]);
    }
    *cycles = (km_cycles){high - low};
    if (!isnormal(cycles->span))
        return KM_OK;
    for (size_t i = 0; i < n; i++) {
        x[i] = (places[i] - low) / cycles->span;
        y[i] = task->targets->values[rows[i] * task->targets->columns];
    }
    remove_trend(x, y, n, powers);
    const size_t count =
        (size_t)(STEPS_PER_CYCLE * fmin(highest_frequency(places, all) * cycles->span, MOST_CYCLES)) + 2;
    double complex *sums = km_alloc(&scratch, count, sizeof *sums);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0; i < n; i++) {
        const double complex turn = cexp(2 * M_PI * I * x[i] / STEPS_PER_CYCLE);
        double complex term = y[i];
        for (size_t k = 0; k < count; k++, term *= turn)
            sums[k] += term;
    }
    for (size_t p = 0; p < PEAKS; p++) {
        const size_t peak = take_peak(sums, STEPS_PER_CYCLE, count);
        cycles->periods[p] = peak ? cycles->span * STEPS_PER_CYCLE / (double)peak : 0;
    }
    for (size_t p = PEAKS; p < KM_PERIOD_GUESSES; p++) /* the highest peak may be an overtone */
        cycles->periods[p] = cycles->periods[0] * (double)(p - PEAKS + 2);
    return KM_OK;
}
