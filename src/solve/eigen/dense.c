#include "solve/eigen/dense.h"

#include "base/parallel.h"

#include <cblas.h>
#include <lapacke.h>
#include <limits.h>
#include <math.h>

/* Below this order, threads and the two-stage reduction cost more than they save. */
enum { LARGE = 1000 };

#define THREADS_FOR(ctx, n) KM_BLAS_THREADS(&(km_context){.threads = (n) < LARGE / 4 ? 1 : (ctx)->threads})

static km_status outcome(km_context *ctx, lapack_int info)
{
    if (info == LAPACK_WORK_MEMORY_ERROR)
        return km_out_of_memory(ctx);
    if (info < 0) /* LAPACKE's check for NaN */
        return km_fail(ctx, KM_ENUMERIC, "the eigenvalues overflow; scale the kernel down");
    return info ? km_fail(ctx, KM_ENUMERIC, "the eigenvalues could not be found (LAPACK code %d)", (int)info) : KM_OK;
}

km_status km_eigenvalues(km_context *ctx, double *matrix, size_t n, double *values)
{
    THREADS_FOR(ctx, n);
    const lapack_int order = (lapack_int)n;
    KM_TRY(outcome(ctx, (n < LARGE ? LAPACKE_dsyev : LAPACKE_dsyev_2stage)(LAPACK_COL_MAJOR, 'N', 'L', order, matrix,
                                                                           order, values)));
    if (!isfinite(values[0]) || !isfinite(values[n - 1]))
        return km_fail(ctx, KM_ENUMERIC, "the eigenvalues overflow; scale the kernel down");
    return KM_OK;
}

km_status km_eigendecompose(km_context *ctx, double *matrix, size_t n, double *values)
{
    /* Divide and conquer needs 2 n^2 + 6 n + 1 numbers of workspace, which LAPACK counts in an int. QR needs O(n). */
    const bool countable = 2 * n * n + 6 * n + 1 <= INT_MAX;
    THREADS_FOR(ctx, n);
    return outcome(ctx, (countable ? LAPACKE_dsyevd : LAPACKE_dsyev)(LAPACK_COL_MAJOR, 'V', 'L', (lapack_int)n, matrix,
                                                                     (lapack_int)n, values));
}

km_status km_lowest_eigenvector(km_context *ctx, double *matrix, size_t n, double *vector)
{
    KM_SCRATCH(scratch);
    THREADS_FOR(ctx, n);
    const lapack_int order = (lapack_int)n;
    lapack_int found = 0, support[2];
    double *values = km_alloc(&scratch, n, sizeof *values);
    KM_TRY(km_arena_check(ctx, &scratch));
    return outcome(ctx, LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', order, matrix, order, 0, 0, 1, 1, 0, &found,
                                       values, vector, order, support));
}

void km_symmetrise(double *matrix, size_t n)
{
    enum { BLOCK = 64 };
    for (size_t first = 0; first < n; first += BLOCK)
        for (size_t i = first; i < n; i++)
            for (size_t j = first; j < km_min(first + BLOCK, i); j++)
                if (matrix[i * n + j] != matrix[j * n + i])
                    matrix[i * n + j] = matrix[j * n + i] = matrix[i * n + j] / 2 + matrix[j * n + i] / 2;
}

/* Adds -lambda v v', or twice that, for each negative eigenvalue, so a positive semi-definite matrix is left exactly as
 * it is. */
km_status km_repair_matrix(km_context *ctx, double *matrix, size_t n, km_repair how)
{
    KM_SCRATCH(scratch);
    THREADS_FOR(ctx, n);
    const int order = (int)n;
    double *vectors = km_clone(&scratch, matrix, n, n * sizeof *matrix),
           *values = km_alloc(&scratch, n, sizeof *values);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY((how == KM_SHIFT ? km_eigenvalues : km_eigendecompose)(ctx, vectors, n, values));
    size_t negative = 0;
    for (size_t i = 0; i < n && how == KM_SHIFT; i++)
        matrix[i * n + i] -= fmin(values[0], 0);
    for (; negative < n && values[negative] < 0 && how != KM_SHIFT; negative++)
        cblas_dscal(order, sqrt(-values[negative]), vectors + negative * n, 1);
    if (negative)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, order, order, (int)negative, how == KM_FLIP ? 2 : 1,
                    vectors, order, vectors, order, 1, matrix, order);
    km_symmetrise(matrix, n);
    return KM_OK;
}
