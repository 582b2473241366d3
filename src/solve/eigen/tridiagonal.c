/* The blocked reduction of Dongarra, Hammarling and Sorensen (1989). Within a panel the trailing matrix is left as it
 * was, and stands for A - V'W - W'V. Half the work is a product of it with each v, at the speed of memory. */
#include "solve/eigen/tridiagonal.h"

#include "base/dense.h"
#include "base/parallel.h"
#include "gram/small_product.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { PANEL = 32, MOST_PARTS = 16, ROWS_PER_PART = 192 };

typedef struct {
    const double *upper, *in;
    size_t order, stride, parts;
    double *sums; /* a row for each part */
} symmetric_product;

/* Parts have equal areas of the triangle, and whole strips of rows. */
static size_t first_row_of(const symmetric_product *job, size_t part)
{
    enum { STRIP = 8 };
    const double share = 1 - sqrt(1 - (double)part / (double)job->parts);
    return km_min(km_round_up((size_t)((double)job->order * share), STRIP), job->order);
}

static km_status multiply_part(void *argument, size_t part, size_t last, size_t worker)
{
    const symmetric_product *job = argument;
    double *sums = memset(job->sums + part * job->order, 0, job->order * sizeof *sums);
    (void)worker;
    km_add_symmetric_rows(job->upper, job->stride, job->order, first_row_of(job, part), first_row_of(job, last),
                          job->in, sums);
    return KM_OK;
}

/* `pairs` has the panel's rows v_0, w_0, v_1, w_1, ..., and `swapped` the same with each pair the other way round. */
typedef struct {
    km_tridiagonal *reduced;
    double *pairs, *swapped, *sums;
} reduction;

/* Annihilates row i past its first off-diagonal entry. It is the kth of its panel. */
static km_status reflect_row(const reduction *run, size_t i, size_t k)
{
    const km_tridiagonal *reduced = run->reduced;
    const size_t n = reduced->order, m = n - i - 1;
    const int earlier = 2 * (int)k, stride = (int)n;
    double *row = reduced->matrix + i * (n + 1), *v = run->pairs + 2 * k * n + i + 1, *w = v + n, dots[2 * PANEL] = {0};
    cblas_dgemv(CblasRowMajor, CblasTrans, earlier, (int)m + 1, -1, run->pairs + i, stride, run->swapped + i, stride, 1,
                row, 1);
    LAPACKE_dlarfg_work((lapack_int)m, row + 1, row + 2, 1, &reduced->taus[i]);
    reduced->diagonal[i] = row[0];
    reduced->off_diagonal[i] = row[1];
    memcpy(v, row + 1, m * sizeof *v);
    v[0] = 1;
    symmetric_product job = {row + n + 1, v, m, n, km_min(km_pieces(m, ROWS_PER_PART), MOST_PARTS), run->sums};
    KM_TRY(km_parallel(reduced->ctx, job.parts, 1, multiply_part, &job));
    memcpy(w, run->sums, m * sizeof *w);
    for (size_t part = 1; part < job.parts; part++)
        cblas_daxpy((int)m, 1, run->sums + part * m, 1, w, 1);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, earlier, (int)m, 1, run->swapped + i + 1, stride, v, 1, 0, dots, 1);
    cblas_dgemv(CblasRowMajor, CblasTrans, earlier, (int)m, -1, run->pairs + i + 1, stride, dots, 1, 1, w, 1);
    cblas_dscal((int)m, reduced->taus[i], w, 1);
    cblas_daxpy((int)m, -reduced->taus[i] / 2 * cblas_ddot((int)m, w, 1, v, 1), v, 1, w, 1);
    memcpy(run->swapped + 2 * k * n + i + 1, w, m * sizeof *w);
    memcpy(run->swapped + (2 * k + 1) * n + i + 1, v, m * sizeof *v);
    return KM_OK;
}

km_status km_tridiagonalise(km_context *ctx, km_arena *arena, double *matrix, size_t order, km_tridiagonal *reduced)
{
    enum { SMALL = 256 }; /* the last rows are left to LAPACK */
    KM_SCRATCH(scratch);
    const size_t n = order;
    *reduced = (km_tridiagonal){ctx,
                                n,
                                matrix,
                                km_alloc(arena, n, sizeof(double)),
                                km_alloc(arena, n, sizeof(double)),
                                km_alloc(arena, n, sizeof(double))};
    const reduction run = {reduced, km_alloc_raw(&scratch, (size_t)2 * PANEL, n * sizeof(double)),
                           km_alloc_raw(&scratch, (size_t)2 * PANEL, n * sizeof(double)),
                           km_alloc_raw(&scratch, MOST_PARTS, n * sizeof(double))};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    size_t done = 0;
    for (; n - done > SMALL; done += PANEL) {
        const size_t next = done + PANEL;
        for (size_t k = 0; k < PANEL; k++)
            KM_TRY(reflect_row(&run, done + k, k));
        KM_TRY(km_gemm_upper(ctx, -1, (km_operand){run.pairs + next, n - next, (size_t)2 * PANEL, n, true},
                             (km_operand){run.swapped + next, (size_t)2 * PANEL, n - next, n}, 1,
                             matrix + next * (n + 1), n));
    }
    LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'L', (lapack_int)(n - done), matrix + done * (n + 1), (lapack_int)n,
                        reduced->diagonal + done, reduced->off_diagonal + done, reduced->taus + done, run.pairs,
                        2 * PANEL * (lapack_int)n);
    return KM_OK;
}

/* A block of reflections is I - V'T V, for an upper triangular T. Rows are multiplied by its transpose. */
km_status km_reflect_back(const km_tridiagonal *reduced, double *vectors, size_t count)
{
    enum { BLOCK = 128 };
    KM_SCRATCH(scratch);
    km_context *ctx = reduced->ctx;
    const size_t n = reduced->order, most = km_min(BLOCK, n);
    double *v = km_alloc_raw(&scratch, most, n * sizeof *v), *t = km_alloc_raw(&scratch, most, most * sizeof *t),
           *dots = km_alloc_raw(&scratch, count, most * sizeof *dots);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t block = km_pieces(n - 1, BLOCK); block--;) {
        const size_t first = block * BLOCK, m = n - 1 - first, size = km_min(BLOCK, m);
        for (size_t k = 0; k < size; k++)
            for (size_t j = 0; j < m; j++)
                v[k * m + j] = reduced->taus[first + k] == 0 || j < k ? 0
                               : j == k                               ? 1
                                        : reduced->matrix[(first + k) * n + first + 1 + j];
        /* T's inverse is the strict upper triangle of V V', with 1 / tau on the diagonal. */
        KM_TRY(km_syrk(ctx, 1, km_dense(v, size, m), 0, t, size));
        for (size_t k = 0; k < size; k++)
            t[k * (size + 1)] = reduced->taus[first + k] == 0 ? 1 : 1 / reduced->taus[first + k];
        double *tails = vectors + first + 1;
        KM_TRY(km_gemm(ctx, 1, (km_operand){tails, count, m, n}, km_transposed(km_dense(v, size, m)), 0, dots, size));
        KM_TRY(km_triangular(ctx, KM_TIMES_INVERSE, km_transposed(km_dense(t, size, size)), dots, count, size));
        KM_TRY(km_gemm(ctx, -1, km_dense(dots, count, size), km_dense(v, size, m), 1, tails, n));
    }
    return KM_OK;
}
