#include "stats/permutation.h"

#include "base/parallel.h"
#include "base/random.h"
#include "gram/low_rank.h"
#include "gram/symmetric.h"

#include <cblas.h>
#include <string.h>

void km_permute(const km_permutation_test *test, size_t number, uint32_t *order, size_t n)
{
    km_random random = km_random_start(test->seed, number);
    for (uint32_t i = 0; i < n; i++)
        order[i] = i;
    km_shuffle(&random, order, number ? n : 0);
}

/* A permutation that gives the statistic again must count, however its sum was rounded. */
void km_conclude(km_permutation_test *test, const double *statistics, double rounding)
{
    double as_large = 0;
    rounding += 1e-12 * fabs(statistics[0]); /* a kernel such as -dist has no diagonal to judge by */
    for (size_t p = 0; p <= test->permutations; p++)
        as_large += statistics[p] >= statistics[0] - rounding;
    test->statistic = statistics[0];
    test->p_value = as_large / (double)(test->permutations + 1);
}

static double mean_diagonal(const km_gram *gram)
{
    const size_t n = km_gram_points(gram, KM_LEFT)->count;
    return cblas_dasum((int)n, km_gram_diagonal(gram, KM_LEFT), 1) / (double)n;
}

/* From the first sample's indicator s in one column of `in`, K s in that of `out`, and K 1. */
static double discrepancy(const km_gram *gram, size_t split, const double *in, const double *out, size_t width,
                          const double *sums)
{
    const size_t n = km_gram_points(gram, KM_LEFT)->count;
    const double *diagonal = km_gram_diagonal(gram, KM_LEFT), a = (double)split, b = (double)(n - split);
    double first = 0, second = 0, across = 0;
    for (size_t i = 0; i < n; i++) {
        if (in[i * width] != 0) {
            first += out[i * width] - diagonal[i];
        } else {
            across += out[i * width];
            second += sums[i] - out[i * width] - diagonal[i];
        }
    }
    return first / (a * (a - 1)) + second / (b * (b - 1)) - 2 * across / (a * b);
}

km_status km_test_mmd(const km_gram *gram, size_t split, km_permutation_test *test)
{
    enum { MOST_AT_ONCE = 256, COPIES = 4 }; /* of a batch: in, out, and the product's own sums */
    KM_SCRATCH(scratch);
    const size_t n = km_gram_points(gram, KM_LEFT)->count, total = test->permutations + 1,
                 half = km_gram_context(gram)->memory / 2;
    const size_t batch = km_min(km_max(half / (COPIES * n * sizeof(double)), 1), MOST_AT_ONCE);
    const uint32_t *rows = km_iota(&scratch, n);
    uint32_t *order = km_alloc(&scratch, n, sizeof *order);
    double *in = km_alloc(&scratch, n, batch * sizeof *in), *out = km_alloc(&scratch, n, batch * sizeof *out);
    double *sums = km_alloc(&scratch, n, sizeof *sums), *statistics = km_alloc(&scratch, total, sizeof *statistics);
    km_symmetric matrix;
    KM_TRY(km_arena_check(km_gram_context(gram), &scratch));
    KM_TRY(km_symmetric_create(&scratch, (km_subset){gram, rows, n, NULL}, KM_READ_FEW_PASSES, half, &matrix));
    for (size_t i = 0; i < n; i++)
        in[i] = 1;
    KM_TRY(km_symmetric_multiply(&matrix, KM_DOUBLE, in, 1, sums));
    for (size_t first = 0; first < total; first += batch) {
        const size_t width = km_min(batch, total - first);
        KM_TRY(km_progress(km_gram_context(gram), "permutations", (double)first / (double)total));
        for (size_t p = 0; p < width; p++) {
            km_permute(test, first + p, order, n);
            for (size_t i = 0; i < n; i++)
                in[order[i] * width + p] = i < split;
        }
        KM_TRY(km_symmetric_multiply(&matrix, KM_DOUBLE, in, width, out));
        for (size_t p = 0; p < width; p++)
            statistics[first + p] = discrepancy(gram, split, in + p, out + p, width, sums);
    }
    km_conclude(test, statistics, 1e-13 * mean_diagonal(gram));
    return KM_OK;
}

/* Where K = F'F and L = G'G to within rounding, the trace is |F H P G'|^2: one small product for each permutation P.
 * Else it is the sum of H K H times L, entry by entry. */
typedef struct {
    const km_permutation_test *test;
    km_context *ctx;
    size_t n, ranks[2]; /* 0 for whole matrices */
    double *x, *y;      /* F H and G', or H K H and L */
    double *statistics;
} dependence;

static km_status try_orders(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const dependence *job = argument;
    const size_t n = job->n, r = job->ranks[0], s = job->ranks[1];
    uint32_t *order = km_alloc(&scratch, n, sizeof *order);
    double *moved = km_alloc_raw(&scratch, n, s * sizeof *moved), *cross = km_alloc(&scratch, r, s * sizeof *cross);
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    for (size_t p = first; p < last; p++) {
        double trace = 0;
        km_permute(job->test, p, order, n);
        for (size_t i = 0; i < n; i++) {
            const double *row = job->y + order[i] * (s ? s : n);
            memcpy(moved + i * s, row, s * sizeof *moved);
            if (!s)
                for (size_t j = 0; j <= i; j++)
                    trace += (j < i ? 2 : 1) * job->x[i * n + j] * row[order[j]];
        }
        if (s) {
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)r, (int)s, (int)n, 1, job->x, (int)n, moved,
                        (int)s, 0, cross, (int)s);
            trace = cblas_ddot((int)(r * s), cross, 1, cross, 1);
        }
        job->statistics[p] = trace / ((double)n * (double)n);
    }
    return km_progress(job->ctx, "permutations", (double)last / (double)(job->test->permutations + 1));
}

/* Takes the mean off each of `count` lines, which are `apart`, and whose n entries are `step` apart. */
static void centre_lines(double *values, size_t count, size_t apart, size_t n, size_t step)
{
    for (double *line = values; line < values + count * apart; line += apart) {
        double mean = 0;
        for (size_t i = 0; i < n; i++)
            mean += line[i * step] / (double)n;
        for (size_t i = 0; i < n; i++)
            line[i * step] -= mean;
    }
}

void km_centre_matrix(double *matrix, size_t n)
{
    centre_lines(matrix, n, n, n, 1);
    centre_lines(matrix, n, 1, n, n);
}

static km_status use_factors(km_arena *arena, const km_gram *const grams[2], const uint32_t *rows, bool must,
                             dependence *job)
{
    enum { PRODUCTS_PER_GATHER = 16 };
    const size_t n = job->n, affordable = km_max(job->ctx->memory / (n * sizeof(double) * (3 + job->ctx->threads)), 1);
    km_low_rank low[2];
    for (size_t side = 0; side < 2; side++) {
        KM_TRY(km_low_rank_create(arena, (km_subset){grams[side], rows, n, NULL},
                                  (km_rank_rule){km_min(must ? n : km_min(n / 2, 1000), affordable)}, 0, &low[side]));
        if (low[side].missed > 1e-12 || !low[side].rank)
            return KM_OK;
    }
    if (!must && low[0].rank * low[1].rank > PRODUCTS_PER_GATHER * n)
        return KM_OK;
    job->x = low[0].factor;
    job->y = km_alloc_raw(arena, n, low[1].rank * sizeof *job->y);
    KM_TRY(km_arena_check(job->ctx, arena));
    cblas_domatcopy(CblasRowMajor, CblasTrans, (int)low[1].rank, (int)n, 1, low[1].factor, (int)n, job->y,
                    (int)low[1].rank);
    centre_lines(job->x, low[0].rank, n, n, 1);
    job->ranks[0] = low[0].rank;
    job->ranks[1] = low[1].rank;
    return KM_OK;
}

static km_status use_matrices(km_arena *arena, const km_gram *const grams[2], const uint32_t *rows, dependence *job)
{
    const size_t n = job->n;
    job->x = km_alloc_raw(arena, n, n * sizeof *job->x);
    job->y = km_alloc_raw(arena, n, n * sizeof *job->y);
    KM_TRY(km_arena_check(job->ctx, arena));
    for (size_t side = 0; side < 2; side++) {
        KM_TRY(km_gram_block(grams[side], rows, n, rows, n, side ? job->y : job->x, n));
    }
    km_centre_matrix(job->x, n);
    return KM_OK;
}

/* Without room for the matrices: a band of the lower triangle of H K H meets each order's L, which is recomputed. */
typedef struct {
    const dependence *whole;
    const km_gram *y;
    size_t first, last;
    const double *centred; /* rows [first, last), of `last` entries; those above the diagonal are 0, and on it halved */
} band;

static km_status try_order_on_band(void *argument, size_t p, size_t end, size_t worker)
{
    enum { ROWS = 64, COLUMNS = 768 };
    KM_SCRATCH(scratch);
    const band *job = argument;
    const size_t n = job->whole->n;
    uint32_t *order = km_alloc_raw(&scratch, n, sizeof *order);
    double *tile = km_alloc_raw(&scratch, ROWS, COLUMNS * sizeof *tile), trace = 0;
    (void)end;
    (void)worker;
    KM_TRY(km_arena_check(km_gram_context(job->y), &scratch));
    km_permute(job->whole->test, p, order, n);
    for (size_t j = 0; j < job->last; j += COLUMNS) {
        KM_SCRATCH(packing);
        const km_columns *columns = NULL;
        KM_TRY(km_columns_prepare(&packing, job->y, KM_DOUBLE, order + j, km_min(COLUMNS, job->last - j), &columns));
        for (size_t i = job->first; i < job->last; i += ROWS) {
            const size_t rows = km_min(ROWS, job->last - i);
            KM_TRY(km_columns_block(columns, order + i, rows, tile, COLUMNS));
            for (size_t r = 0; r < rows; r++)
                trace += cblas_ddot((int)km_min(COLUMNS, job->last - j), tile + r * COLUMNS, 1,
                                    job->centred + (i + r - job->first) * job->last + j, 1);
        }
    }
    job->whole->statistics[p] += 2 * trace / ((double)n * (double)n);
    return KM_OK;
}

static km_status use_bands(const km_gram *const grams[2], const uint32_t *rows, const dependence *job)
{
    KM_SCRATCH(scratch);
    const size_t n = job->n, height = km_min(km_max(job->ctx->memory / (n * sizeof(double)), 1), km_min(n, 1024));
    double *shares = km_alloc(&scratch, n, sizeof *shares), *means = km_alloc(&scratch, n, sizeof *means);
    double *centred = km_alloc_raw(&scratch, height, n * sizeof *centred);
    km_symmetric matrix;
    KM_TRY(km_symmetric_create(&scratch, (km_subset){grams[0], rows, n, NULL}, KM_READ_ONCE, 0, &matrix));
    for (size_t i = 0; i < n; i++)
        shares[i] = 1 / (double)n;
    KM_TRY(km_symmetric_multiply(&matrix, KM_DOUBLE, shares, 1, means));
    const double mean = cblas_ddot((int)n, shares, 1, means, 1);
    for (size_t first = 0; first < n; first += height) {
        band part = {job, grams[1], first, km_min(first + height, n), centred};
        KM_TRY(km_progress(job->ctx, "permutations", pow((double)first / (double)n, 2)));
        KM_TRY(km_gram_block(grams[0], rows + first, part.last - first, rows, part.last, centred, part.last));
        for (size_t i = first, at = 0; i < part.last; i++)
            for (size_t j = 0; j < part.last; j++, at++)
                centred[at] = j > i ? 0 : (centred[at] - means[i] - means[j] + mean) / (j < i ? 1 : 2);
        KM_TRY(km_parallel(job->ctx, job->test->permutations + 1, 1, try_order_on_band, &part));
    }
    return KM_OK;
}

km_status km_test_hsic(const km_gram *x, const km_gram *y, km_permutation_test *test)
{
    KM_SCRATCH(scratch);
    const km_gram *const grams[] = {x, y};
    const size_t n = km_gram_points(x, KM_LEFT)->count;
    const double bytes = 2 * (double)n * (double)n * sizeof(double);
    const bool fits = bytes <= (double)km_gram_context(x)->memory;
    const uint32_t *rows = km_iota(&scratch, n);
    dependence job = {test, km_gram_context(x), n,
                      .statistics = km_alloc(&scratch, test->permutations + 1, sizeof(double))};
    KM_SCRATCH(factors);
    KM_TRY(km_arena_check(km_gram_context(x), &scratch));
    KM_TRY(use_factors(&factors, grams, rows, !fits, &job));
    if (!job.x)
        km_arena_free(&factors);
    if (!job.x && fits)
        KM_TRY(use_matrices(&scratch, grams, rows, &job));
    if (!job.x)
        km_note(km_gram_context(x),
                "the two Gram matrices are past --memory, so one is recomputed for each permutation");
    if (job.x)
        KM_TRY(km_parallel(km_gram_context(x), test->permutations + 1, 16, try_orders, &job));
    else
        KM_TRY(use_bands(grams, rows, &job));
    km_conclude(test, job.statistics, 1e-13 * mean_diagonal(x) * mean_diagonal(y));
    return KM_OK;
}
