#include "gram/low_rank.h"

#include "base/parallel.h"
#include "base/random.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

enum { BATCH = 128 };

typedef struct {
    km_low_rank *low;
    km_columns columns;
    double *left; /* the diagonal of K - F'F */
    double floor; /* below which that is rounding */
    double *block, *known;
    size_t count;
    uint32_t pivots[BATCH];
} elimination;

/* One from each of `wanted` equal shares of what is left, less repeats. */
static void draw_pivots(elimination *run, size_t wanted, km_random *random)
{
    double total = 0, sum = 0;
    for (size_t i = 0; i < run->low->count; i++)
        total += run->left[i] > run->floor ? run->left[i] : 0;
    const double share = total / (double)wanted;
    double mark = share * km_random_unit(random);
    run->count = 0;
    for (uint32_t i = 0; i < run->low->count && run->count < wanted; i++) {
        sum += run->left[i] > run->floor ? run->left[i] : 0;
        if (sum > mark) {
            run->pivots[run->count++] = i;
            mark = share * (ceil(sum / share) + km_random_unit(random));
        }
    }
}

/* The pivots' rows of K - F'F. */
static km_status remaining_rows(const elimination *run)
{
    const km_low_rank *low = run->low;
    const int n = (int)low->count, b = (int)run->count;
    uint32_t ids[BATCH];
    for (size_t p = 0; p < run->count; p++) {
        ids[p] = run->columns.ids[run->pivots[p]];
        for (size_t k = 0; k < low->rank; k++)
            run->known[k * run->count + p] = low->factor[k * low->count + run->pivots[p]];
    }
    KM_TRY(km_gram_matrix(&run->columns, ids, run->count, run->block, low->count));
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, b, n, (int)low->rank, -1, run->known, b, low->factor, n, 1,
                run->block, n);
    return KM_OK;
}

/* Of pivots that nearly repeat one another, takes the largest only. Returns how many it took. */
static size_t eliminate(const elimination *run)
{
    km_low_rank *low = run->low;
    const size_t n = low->count, b = run->count;
    double *corner = run->known, largest = 0, work[2 * BATCH], *fresh = low->factor + low->rank * n;
    lapack_int order[BATCH], rank = 0;
    for (size_t k = 0; k < b * b; k++)
        largest = fmax(largest, corner[k] = run->block[k / b * n + run->pivots[k % b]]);
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'U', (lapack_int)b, corner, (lapack_int)b, order, &rank,
                        fmax(run->floor, 1e-4 * largest), work);
    for (size_t k = 0; k < (size_t)rank; k++)
        memcpy(fresh + k * n, run->block + (size_t)(order[k] - 1) * n, n * sizeof *fresh);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, rank, (int)n, 1, corner, (int)b,
                fresh, (int)n);
    for (size_t k = 0; k < (size_t)rank; k++)
        for (size_t i = 0; i < n; i++)
            run->left[i] -= fresh[k * n + i] * fresh[k * n + i];
    low->rank += (size_t)rank;
    return (size_t)rank;
}

km_status km_low_rank_create(km_arena *arena, const km_gram *gram, const uint32_t *rows, size_t count, size_t most_rank,
                             double seed, km_low_rank *low)
{
    KM_SCRATCH(scratch);
    KM_BLAS_THREADS(gram->ctx);
    km_random random = km_random_start(seed, 0);
    *low = (km_low_rank){count, 0, km_alloc_raw(arena, most_rank, count * sizeof(double)), 0};
    elimination run = {low, .left = km_alloc(&scratch, count, sizeof(double)),
                       .block = km_alloc_raw(&scratch, km_min(BATCH, most_rank), count * sizeof(double)),
                       km_alloc_raw(&scratch, km_max(most_rank, BATCH), BATCH * sizeof(double))};
    KM_TRY(km_arena_check(gram->ctx, arena));
    KM_TRY(km_gram_pack(&scratch, gram, KM_DOUBLE, rows, count, &run.columns));
    double whole = 0;
    for (size_t i = 0; i < count; i++) {
        whole += fabs(run.left[i] = km_gram_diagonal(gram, KM_LEFT)[rows[i]]);
        run.floor = fmax(run.floor, 1e-13 * run.left[i]);
    }
    while (low->rank < most_rank) {
        draw_pivots(&run, km_min(BATCH, most_rank - low->rank), &random);
        if (!run.count)
            break;
        KM_TRY(remaining_rows(&run));
        if (!eliminate(&run))
            break;
    }
    for (size_t i = 0; i < count && whole > 0; i++)
        low->missed += fabs(run.left[i]) / whole;
    return KM_OK;
}
