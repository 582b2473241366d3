#include "stats/linear_time.h"

#include "base/dense.h"
#include "base/parallel.h"
#include "base/random.h"

#include <cblas.h>
#include <string.h>

enum { ROWS_AT_ONCE = 1024, MOST_PERMUTATIONS_AT_ONCE = 2048 };
enum { BLOCKS = 16, FEWEST_BLOCKS = 8 }; /* even the fewest have 40,320 orders */

static size_t rows_of(const km_test_features *features)
{
    return km_gram_points(features->values.gram, KM_LEFT)->count;
}

/* A batch of permutations, each as a bit for every row, which is set in the first sample. */
typedef struct {
    km_context *ctx;
    const km_permutation_test *test;
    size_t n, split, first, count, bytes;
    uint8_t *bits;
} relabelling;

static km_status relabel(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const relabelling *job = argument;
    uint32_t *order = km_alloc_raw(&scratch, job->n, sizeof *order);
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    for (size_t p = first; p < last; p++) {
        uint8_t *bits = memset(job->bits + p * job->bytes, 0, job->bytes);
        km_permute(job->test, job->first + p, order, job->n);
        for (size_t i = 0; i < job->split; i++)
            bits[order[i] / 8] |= (uint8_t)(1U << order[i] % 8);
    }
    return KM_OK;
}

/* Row p of `sums` becomes the sum of (phi, |phi|^2) over permutation p's first sample, and the row after the last that
 * over both samples. */
static km_status sum_samples(const km_test_features *features, const relabelling *batch, double *sums)
{
    KM_SCRATCH(scratch);
    const size_t m = features->basis.size, lines = batch->count + 1;
    const uint32_t *rows = km_iota(&scratch, batch->n);
    double *phi = km_alloc_raw(&scratch, ROWS_AT_ONCE, m * sizeof *phi), squares[ROWS_AT_ONCE];
    double *chosen = km_alloc_raw(&scratch, lines, ROWS_AT_ONCE * sizeof *chosen);
    KM_TRY(km_arena_check(batch->ctx, &scratch));
    memset(sums, 0, lines * (m + 1) * sizeof *sums);
    for (size_t first = 0; first < batch->n; first += ROWS_AT_ONCE) {
        const size_t count = km_min(ROWS_AT_ONCE, batch->n - first);
        const double done = (double)batch->first + (double)(batch->count * first) / (double)batch->n;
        KM_TRY(km_progress(batch->ctx, "permutations", done / (double)(batch->test->permutations + 1)));
        KM_TRY(km_basis_features(&features->values, rows + first, count, phi));
        for (size_t i = 0; i < count; i++) {
            squares[i] = cblas_ddot((int)m, phi + i * m, 1, phi + i * m, 1);
            chosen[batch->count * count + i] = 1;
        }
        for (size_t p = 0; p < batch->count; p++) {
            const uint8_t *bits = batch->bits + p * batch->bytes + first / 8;
            for (size_t i = 0; i < count; i++)
                chosen[p * count + i] = bits[i / 8] >> i % 8 & 1;
        }
        KM_TRY(km_gemm(batch->ctx, 1, km_dense(chosen, lines, count), km_dense(phi, count, m), 1, sums, m + 1));
        KM_TRY(km_gemm(batch->ctx, 1, km_dense(chosen, lines, count), km_dense(squares, count, 1), 1, sums + m, m + 1));
    }
    return KM_OK;
}

/* The sum of K over the pairs of different rows in a sample is |sum phi|^2 - sum |phi|^2. */
static double discrepancy(const double *own, const double *both, size_t m, double a, double b)
{
    double first = -own[m], second = own[m] - both[m], across = 0;
    for (size_t k = 0; k < m; k++) {
        const double other = both[k] - own[k];
        first += own[k] * own[k];
        second += other * other;
        across += own[k] * other;
    }
    return first / (a * (a - 1)) + second / (b * (b - 1)) - 2 * across / (a * b);
}

km_status km_test_mmd_by_features(const km_test_features *features, size_t split, km_permutation_test *test)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(features->values.gram);
    const size_t n = rows_of(features), m = features->basis.size, total = test->permutations + 1;
    const size_t bytes = km_pieces(n, 8), each = bytes + (m + 1 + ROWS_AT_ONCE) * sizeof(double);
    const size_t most = km_min(km_max(ctx->memory / 2 / each, 1), km_min(total, MOST_PERMUTATIONS_AT_ONCE));
    relabelling batch = {ctx, test, n, split, .bytes = bytes, .bits = km_alloc_raw(&scratch, most, bytes)};
    double *sums = km_alloc_raw(&scratch, most + 1, (m + 1) * sizeof *sums);
    double *statistics = km_alloc(&scratch, total, sizeof *statistics);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (; batch.first < total; batch.first += most) {
        batch.count = km_min(most, total - batch.first);
        KM_TRY(km_parallel(ctx, batch.count, 16, relabel, &batch));
        KM_TRY(sum_samples(features, &batch, sums));
        for (size_t p = 0; p < batch.count; p++)
            statistics[batch.first + p] =
                discrepancy(sums + p * (m + 1), sums + batch.count * (m + 1), m, (double)split, (double)(n - split));
    }
    km_conclude(test, statistics, 1e-13 * features->basis.diagonal);
    return KM_OK;
}

/* HSIC is |C|^2 / n^2, for C = sum_i phi(x_i) psi(y_i)' less n times the product of their means. A fresh order of all
 * the rows would cost that whole sum again. So the rows are dealt into blocks, and the sum is taken once for each block
 * of x against each of y; an order of the blocks then costs a few additions. Those orders are a group, under which
 * independent rows are exchangeable, so the p-value is still exact. */
typedef struct {
    km_context *ctx;
    const km_permutation_test *test;
    size_t n, blocks, widths[2];
    double *cross; /* for each block and feature of x, a row over the blocks and features of y */
    double *fixed; /* the part of C that no order changes: the rows left over, and the means */
    double *statistics;
} blocked_sums;

static km_status sum_blocks(const km_test_features *const sides[2], const blocked_sums *job)
{
    enum { DEPTH = 256 }; /* rows of each block at once */
    KM_SCRATCH(scratch);
    const size_t n = job->n, blocks = job->blocks, r = job->widths[0], s = job->widths[1];
    uint32_t *rows = km_iota(&scratch, n);
    km_random random = km_random_start(~job->test->seed, 1);
    double *phi[2], *totals[2];
    for (size_t side = 0; side < 2; side++) {
        phi[side] = km_alloc_raw(&scratch, km_min(DEPTH * blocks, n), job->widths[side] * sizeof(double));
        totals[side] = km_alloc(&scratch, job->widths[side], sizeof(double));
    }
    KM_TRY(km_arena_check(job->ctx, &scratch));
    km_shuffle(&random, rows, n);
    for (size_t first = 0; first < n; first += DEPTH * blocks) {
        const size_t count = km_min(DEPTH * blocks, n - first), depth = count / blocks, dealt = depth * blocks;
        KM_TRY(km_progress(job->ctx, "permutations", (double)first / (double)n));
        for (size_t side = 0; side < 2; side++) {
            KM_TRY(km_basis_features(&sides[side]->values, rows + first, count, phi[side]));
            for (size_t i = 0; i < count; i++)
                cblas_daxpy((int)job->widths[side], 1, phi[side] + i * job->widths[side], 1, totals[side], 1);
        }
        if (depth)
            KM_TRY(km_gemm(job->ctx, 1, km_transposed(km_dense(phi[0], depth, blocks * r)),
                           km_dense(phi[1], depth, blocks * s), 1, job->cross, blocks * s));
        if (dealt < count)
            KM_TRY(km_gemm(job->ctx, 1, km_transposed(km_dense(phi[0] + dealt * r, count - dealt, r)),
                           km_dense(phi[1] + dealt * s, count - dealt, s), 1, job->fixed, s));
    }
    return km_gemm(job->ctx, -1 / (double)n, km_dense(totals[0], r, 1), km_dense(totals[1], 1, s), 1, job->fixed, s);
}

static km_status try_block_orders(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const blocked_sums *job = argument;
    const size_t blocks = job->blocks, r = job->widths[0], s = job->widths[1];
    uint32_t *orders = km_alloc(&scratch, last - first, blocks * sizeof *orders);
    double *row = km_alloc_raw(&scratch, s, sizeof *row);
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    for (size_t p = first; p < last; p++)
        km_permute(job->test, p, orders + (p - first) * blocks, blocks);
    for (size_t k = 0; k < r; k++) /* a row of C for all the orders, while its parts are in the cache */
        for (size_t p = first; p < last; p++) {
            const uint32_t *order = orders + (p - first) * blocks;
            memcpy(row, job->fixed + k * s, s * sizeof *row);
            for (size_t b = 0; b < blocks; b++)
                cblas_daxpy((int)s, 1, job->cross + ((b * r + k) * blocks + order[b]) * s, 1, row, 1);
            job->statistics[p] += cblas_ddot((int)s, row, 1, row, 1) / ((double)job->n * (double)job->n);
        }
    return KM_OK;
}

size_t km_affordable_test_features(const km_context *ctx)
{
    return km_max((size_t)sqrt((double)ctx->memory / sizeof(double)) / FEWEST_BLOCKS, 1);
}

km_status km_test_hsic_by_features(const km_test_features *x, const km_test_features *y, km_permutation_test *test)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(x->values.gram);
    const size_t n = rows_of(x), r = x->basis.size, s = y->basis.size;
    const size_t affordable = (size_t)sqrt((double)ctx->memory / (double)(r * s * sizeof(double)));
    if (affordable < km_min(FEWEST_BLOCKS, n))
        return km_fail(ctx, KM_EMEMORY, "%zu features by %zu are past --memory; raise that, or give %zu at most", r, s,
                       km_affordable_test_features(ctx));
    const size_t blocks = km_min(km_min(BLOCKS, affordable), n);
    blocked_sums job = {ctx,
                        test,
                        n,
                        blocks,
                        {r, s},
                        .cross = km_alloc(&scratch, blocks * r, blocks * s * sizeof(double)),
                        .fixed = km_alloc(&scratch, r, s * sizeof(double)),
                        .statistics = km_alloc(&scratch, test->permutations + 1, sizeof(double))};
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(sum_blocks((const km_test_features *const[]){x, y}, &job));
    KM_TRY(km_parallel(ctx, test->permutations + 1, 128, try_block_orders, &job));
    km_conclude(test, job.statistics, 1e-13 * x->basis.diagonal * y->basis.diagonal);
    return KM_OK;
}
