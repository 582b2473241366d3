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
    double *left;          /* the diagonal of K - F'F */
    double floor;          /* below which that is rounding */
    double *block, *known; /* the processor's */
    double *corner;        /* the host's copy of `known`, or that itself */
    size_t count;
    uint32_t pivots[BATCH];
    const double *weights;
} elimination;

static size_t rows_per_job(const km_low_rank *low)
{
    return NUMBERS_PER_JOB / (low->local.count + 1) + 1;
}

static double chance_of(const elimination *run, size_t i)
{
    return run->left[i] > run->floor ? run->left[i] * (run->weights ? run->weights[i] : 1) : 0;
}

/* Draws up to `wanted` distinct pivots, by stratified sampling of the residual diagonal. */
static void draw_pivots(elimination *run, size_t wanted, km_random *random)
{
    double total = 0, sum = 0;
    for (size_t i = 0; i < run->on.count; i++)
        total += chance_of(run, i);
    const double share = total / (double)wanted;
    double mark = share * km_random_unit(random);
    run->count = 0;
    for (uint32_t i = 0; i < run->on.count && run->count < wanted; i++) {
        sum += chance_of(run, i);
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
    uint32_t places[BATCH];
    for (size_t p = 0; p < run->count; p++)
        places[p] = run->pivots[p] - (uint32_t)local.first;
    KM_TRY(km_gather_columns(run->low->processor, km_dense(rows, count, local.count), places, run->count, run->known));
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
    KM_TRY(km_block_on(low->processor, run->columns, ids, run->count, run->block, low->local.count));
    return km_gemm_on(low->processor, -1, km_transposed(km_dense(run->known, low->rank, run->count)),
                      km_dense(low->factor, low->rank, n), 1, run->block, n);
}

/* Pivoted Cholesky on the drawn block, which keeps only one of any nearly dependent pivots. */
static km_status eliminate(const elimination *run)
{
    km_low_rank *low = run->low;
    const km_processor processor = low->processor;
    const size_t n = low->local.count, b = run->count;
    double *corner = run->corner, *fresh = low->factor + low->rank * n, largest = 0, work[2 * BATCH];
    lapack_int order[BATCH], rank = 0;
    uint32_t kept[BATCH];
    KM_TRY(gather_pivot_columns(run, run->block, b));
    KM_TRY(km_fetch_from(processor, run->known, b * b, corner));
    for (size_t k = 0; k < b * b; k++)
        largest = fmax(largest, corner[k]);
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', (lapack_int)b, corner, (lapack_int)b, order, &rank,
                        fmax(run->floor, least_pivot * largest), work);
    const size_t count = (size_t)rank;
    for (size_t k = 0; k < count; k++) {
        kept[k] = (uint32_t)order[k] - 1;
        low->pivots[low->rank++] = run->pivots[kept[k]];
    }
    KM_TRY(km_gather_rows(processor, km_dense(run->block, b, n), kept, count, fresh));
    KM_TRY(km_store_on(processor, corner, b * b, run->known));
    KM_TRY(km_solve_triangle_on(processor, (km_operand){run->known, count, count, b, true}, fresh, n));
    KM_TRY(km_subtract_squares(processor, km_dense(fresh, count, n), run->left + low->local.first));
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

km_status km_low_rank_create_on(km_processor processor, km_arena *arena, km_subset on, km_rank_rule rule, uint64_t seed,
                                km_low_rank *low)
{
    KM_SCRATCH(scratch);
    KM_SERIAL_BLAS;
    km_random random = km_random_start(seed, 0);
    const km_share local = km_share_of(on.ranks, on.count);
    const size_t most_rank = rule.most, batch = km_low_rank_batch(on);
    *low = (km_low_rank){0, local, .pivots = km_alloc(arena, most_rank, sizeof(uint32_t)), .processor = processor};
    elimination run = {
        .on = on, .low = low, .left = km_alloc(&scratch, on.count, sizeof(double)), .weights = rule.weights};
    KM_TRY(km_alloc_on(processor, arena, most_rank, local.count, &low->factor));
    KM_TRY(km_alloc_on(processor, &scratch, km_min(batch, most_rank), local.count, &run.block));
    KM_TRY(km_alloc_on(processor, &scratch, km_max(most_rank, BATCH), BATCH, &run.known));
    run.corner = processor.is_gpu ? km_alloc_raw(&scratch, BATCH, BATCH * sizeof(double)) : run.known;
    KM_TRY(km_arena_check(processor.ctx, &scratch));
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
    size_t done; /* rows */
} rewriting;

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
    return km_apply_on(low->processor, 1, f, in, nrhs, 0, out);
}

km_status km_low_rank_subtract(km_context *ctx, const km_low_rank *low, const double *in, size_t nrhs, double *out)
{
    enum { COLUMNS_PER_JOB = 3072 };
    const km_operand f = km_dense(low->factor, low->rank, low->local.count);
    if (low->precision == KM_SINGLE)
        return km_parallel(ctx, low->local.count, COLUMNS_PER_JOB, subtract_narrow, &(narrow_product){low, in, out});
    return km_apply_on(low->processor, -1, km_transposed(f), in, nrhs, 1, out);
}
