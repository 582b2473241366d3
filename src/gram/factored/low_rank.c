#include "gram/low_rank.h"

#include "base/dense.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/serial_blas.h"
#include "gram/cpu/simd/simd.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

enum { BATCH = 256, NUMBERS_PER_JOB = 1 << 18 };

static const double least_pivot = 1e-4;        /* relative to the largest of its block */
static const double diagonal_rounding = 1e-13; /* relative to the largest entry */

typedef struct {
    km_subset on;
    km_low_rank *low;
    const km_columns *columns;
    double *left; /* the diagonal of K - F'F */
    double floor; /* below which that is rounding */
    double *block, *known;
    size_t count;
    uint32_t pivots[BATCH];
} elimination;

static size_t rows_per_job(const km_low_rank *low)
{
    return NUMBERS_PER_JOB / (low->local.count + 1) + 1;
}

/* Draws up to `wanted` distinct pivots, by stratified sampling of the residual diagonal. */
static void draw_pivots(elimination *run, size_t wanted, km_random *random)
{
    double total = 0, sum = 0;
    for (size_t i = 0; i < run->on.count; i++)
        total += run->left[i] > run->floor ? run->left[i] : 0;
    const double share = total / (double)wanted;
    double mark = share * km_random_unit(random);
    run->count = 0;
    for (uint32_t i = 0; i < run->on.count && run->count < wanted; i++) {
        sum += run->left[i] > run->floor ? run->left[i] : 0;
        if (sum > mark) {
            run->pivots[run->count++] = i;
            mark = share * (ceil(sum / share) + km_random_unit(random));
        }
    }
}

/* Puts the pivots' columns of some rows, which the ranks share as they do F, into `known`. */
static km_status gather_pivot_columns(const elimination *run, const double *rows, size_t count)
{
    const km_share local = run->low->local;
    for (size_t k = 0; k < count; k++)
        for (size_t p = 0; p < run->count; p++) {
            const size_t place = run->pivots[p] - local.first;
            run->known[k * run->count + p] = place < local.count ? rows[k * local.count + place] : 0;
        }
    return km_sum(run->on.ranks, run->known, count * run->count);
}

/* The pivots' rows of K - F'F. */
static km_status remaining_rows(const elimination *run)
{
    const km_low_rank *low = run->low;
    const size_t n = low->local.count;
    uint32_t ids[BATCH];
    for (size_t p = 0; p < run->count; p++)
        ids[p] = run->on.rows[run->pivots[p]];
    KM_TRY(gather_pivot_columns(run, low->factor, low->rank));
    KM_TRY(km_columns_block(run->columns, ids, run->count, run->block, low->local.count));
    return km_gemm(km_gram_context(run->on.gram), -1, km_transposed(km_dense(run->known, low->rank, run->count)),
                   km_dense(low->factor, low->rank, n), 1, run->block, n);
}

/* The rows of F that a block gives: `count` of its own, in this order, from 1. */
typedef struct {
    const elimination *run;
    const lapack_int *order;
    size_t count;
    double *rows;
} fresh_rows;

static km_status copy_fresh_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const fresh_rows *fresh = argument;
    const size_t n = fresh->run->low->local.count;
    (void)worker;
    for (size_t k = first; k < last; k++)
        memcpy(fresh->rows + k * n, fresh->run->block + (size_t)(fresh->order[k] - 1) * n, n * sizeof(double));
    return KM_OK;
}

static km_status lower_diagonal(void *argument, size_t first, size_t last, size_t worker)
{
    const fresh_rows *fresh = argument;
    const km_share local = fresh->run->low->local;
    double *left = fresh->run->left + local.first;
    (void)worker;
    for (const double *row = fresh->rows; row < fresh->rows + fresh->count * local.count; row += local.count)
        for (size_t i = first; i < last; i++)
            left[i] -= row[i] * row[i];
    return KM_OK;
}

/* Pivoted Cholesky on the drawn block, which keeps only one of any nearly dependent pivots. */
static km_status eliminate(const elimination *run)
{
    km_context *ctx = km_gram_context(run->on.gram);
    km_low_rank *low = run->low;
    const size_t n = low->local.count, b = run->count;
    double *corner = run->known, largest = 0, work[2 * BATCH];
    lapack_int order[BATCH], rank = 0;
    KM_TRY(gather_pivot_columns(run, run->block, b));
    for (size_t k = 0; k < b * b; k++)
        largest = fmax(largest, corner[k]);
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', (lapack_int)b, corner, (lapack_int)b, order, &rank,
                        fmax(run->floor, least_pivot * largest), work);
    fresh_rows fresh = {run, order, (size_t)rank, low->factor + low->rank * n};
    for (size_t k = 0; k < fresh.count; k++)
        low->pivots[low->rank++] = run->pivots[order[k] - 1];
    KM_TRY(km_parallel(ctx, fresh.count, rows_per_job(low), copy_fresh_rows, &fresh));
    KM_TRY(km_triangular(ctx, KM_INVERSE_TIMES, (km_operand){corner, fresh.count, fresh.count, b, true}, fresh.rows, n,
                         n));
    KM_TRY(km_parallel(ctx, n, NUMBERS_PER_JOB / BATCH, lower_diagonal, &fresh));
    if (run->on.ranks)
        for (size_t i = 0; i < run->on.count; i++)
            run->left[i] = i - low->local.first < n ? run->left[i] : 0;
    return km_sum(run->on.ranks, run->left, run->on.count);
}

size_t km_low_rank_batch(km_subset on)
{
    enum { SHARE_OF_MEMORY = 8, NEGLIGIBLE_BYTES = 8 << 20, LEAST = 16 };
    const size_t bytes = km_max(km_gram_context(on.gram)->memory / SHARE_OF_MEMORY, NEGLIGIBLE_BYTES);
    const size_t row_bytes = km_pieces(on.count, km_rank_count(on.ranks)) * sizeof(double);
    return km_min(km_max(bytes / row_bytes, LEAST), BATCH);
}

km_status km_low_rank_create(km_arena *arena, km_subset on, km_rank_rule rule, uint64_t seed, km_low_rank *low)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(on.gram);
    KM_SERIAL_BLAS;
    km_random random = km_random_start(seed, 0);
    const km_share local = km_share_of(on.ranks, on.count);
    const size_t most_rank = rule.most, batch = km_low_rank_batch(on);
    *low = (km_low_rank){0, local, km_alloc_raw(arena, most_rank, local.count * sizeof(double)),
                         .pivots = km_alloc(arena, most_rank, sizeof(uint32_t))};
    elimination run = {.on = on,
                       .low = low,
                       .left = km_alloc(&scratch, on.count, sizeof(double)),
                       .block = km_alloc_raw(&scratch, km_min(batch, most_rank), local.count * sizeof(double)),
                       .known = km_alloc_raw(&scratch, km_max(most_rank, BATCH), BATCH * sizeof(double))};
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_columns_prepare(&scratch, on.gram, KM_DOUBLE, on.rows + local.first, local.count, &run.columns));
    double whole = 0;
    for (size_t i = 0; i < on.count; i++) {
        whole += fabs(run.left[i] = km_gram_diagonal(on.gram, KM_LEFT)[on.rows[i]]);
        run.floor = fmax(run.floor, diagonal_rounding * run.left[i]);
    }
    double missed = whole;
    for (size_t before = SIZE_MAX;
         low->rank < most_rank && low->rank != before && missed >= rule.rank_penalty * pow((double)low->rank, 4);) {
        before = low->rank;
        draw_pivots(&run, km_min(batch, most_rank - low->rank), &random);
        if (run.count) {
            KM_TRY(remaining_rows(&run));
            KM_TRY(eliminate(&run));
        }
        missed = cblas_dasum((int)on.count, run.left, 1);
    }
    low->missed = whole > 0 ? missed / whole : 0;
    return KM_OK;
}

/* A factor in single precision is read in half the time. Sums stay in double, since a preconditioner's nearly
 * cancel. */
typedef struct {
    const km_low_rank *low;
    const double *in;
    double *out;
} narrow_product;

static km_status project_narrow(void *argument, size_t first, size_t last, size_t worker)
{
    const narrow_product *job = argument;
    const size_t n = job->low->local.count;
    (void)worker;
    km_simd_choose(KM_SINGLE)->wide_dots((const float *)job->low->factor + first * n, last - first, n, job->in,
                                         job->out + first);
    return KM_OK;
}

static km_status subtract_narrow(void *argument, size_t first, size_t last, size_t worker)
{
    const narrow_product *job = argument;
    (void)worker;
    km_simd_choose(KM_SINGLE)->wide_subtract((const float *)job->low->factor + first, job->low->rank,
                                             job->low->local.count, last - first, job->in, job->out + first);
    return KM_OK;
}

typedef struct {
    const km_low_rank *low;
    const double *scales;
    km_precision precision;
    size_t done; /* rows */
} rewriting;

static km_status scale_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const rewriting *job = argument;
    const size_t n = job->low->local.count;
    (void)worker;
    for (double *row = job->low->factor + first * n; row < job->low->factor + last * n; row += n)
        for (size_t i = 0; i < n; i++)
            row[i] = job->precision == KM_SINGLE ? (float)(row[i] * job->scales[i]) : row[i] * job->scales[i];
    return KM_OK;
}

km_status km_low_rank_scale(km_context *ctx, const km_low_rank *low, const double *scales, km_precision precision)
{
    return km_parallel(ctx, low->rank, rows_per_job(low), scale_rows, &(rewriting){low, scales, precision});
}

static km_status narrow_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const rewriting *job = argument;
    const size_t n = job->low->local.count;
    double *factor = job->low->factor;
    (void)worker;
    for (size_t k = (job->done + first) * n; k < (job->done + last) * n; k++)
        memcpy((char *)factor + k * sizeof(float), &(float){(float)factor[k]}, sizeof(float));
    return KM_OK;
}

/* Rows m to 2m move into the room that rows m/2 to m have left, so the threads can share them. */
km_status km_low_rank_narrow(km_context *ctx, km_low_rank *low)
{
    for (rewriting job = {low}; job.done < low->rank; job.done += km_max(job.done, 1))
        KM_TRY(
            km_parallel(ctx, km_min(km_max(job.done, 1), low->rank - job.done), rows_per_job(low), narrow_rows, &job));
    low->precision = KM_SINGLE;
    return KM_OK;
}

km_status km_low_rank_project(km_context *ctx, const km_low_rank *low, const double *in, size_t nrhs, double *out)
{
    enum { ROWS_PER_JOB = 32 };
    const km_operand f = km_dense(low->factor, low->rank, low->local.count);
    if (low->precision == KM_SINGLE)
        return km_parallel(ctx, low->rank, ROWS_PER_JOB, project_narrow, &(narrow_product){low, in, out});
    return km_gemm(ctx, 1, f, km_dense(in, f.columns, nrhs), 0, out, nrhs);
}

km_status km_low_rank_subtract(km_context *ctx, const km_low_rank *low, const double *in, size_t nrhs, double *out)
{
    enum { COLUMNS_PER_JOB = 3072 };
    const km_operand f = km_dense(low->factor, low->rank, low->local.count);
    if (low->precision == KM_SINGLE)
        return km_parallel(ctx, low->local.count, COLUMNS_PER_JOB, subtract_narrow, &(narrow_product){low, in, out});
    return km_gemm(ctx, -1, km_transposed(f), km_dense(in, f.rows, nrhs), 1, out, nrhs);
}
