#include "solve/eigen/dense.h"
#include "base/dense.h"
#include "base/serial_blas.h"
#include "solve/eigen/tridiagonal.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <limits.h>
#include <math.h>
#include <string.h>

km_status km_refuse_overflow(km_context *ctx)
{
    return km_fail(ctx, KM_ENUMERIC, "the eigenvalues overflow; scale the kernel down");
}

static km_status outcome(km_context *ctx, lapack_int info)
{
    if (info == LAPACK_WORK_MEMORY_ERROR)
        return km_out_of_memory(ctx);
    return info ? km_fail(ctx, KM_ENUMERIC, "the eigenvalues could not be found (LAPACK code %d)", (int)info) : KM_OK;
}

/* Tridiagonalises matrix / unit, where `unit` is a power of two near the largest entry, so that nothing overflows. */
static km_status reduce(km_context *ctx, km_arena *arena, double *matrix, size_t n, km_tridiagonal *reduced,
                        double *unit)
{
    const double largest = LAPACKE_dlansy_work(LAPACK_COL_MAJOR, 'M', 'L', (lapack_int)n, matrix, (lapack_int)n, NULL);
    if (!isfinite(largest))
        return km_refuse_overflow(ctx);
    *unit = largest > DBL_MIN ? ldexp(1, ilogb(largest)) : 1;
    for (size_t i = 0; i < n; i++)
        cblas_dscal((int)(n - i), 1 / *unit, matrix + i * (n + 1), 1);
    return km_tridiagonalise(ctx, arena, matrix, n, reduced);
}

static km_status keep_values(const km_tridiagonal *solved, double unit, double *values)
{
    for (size_t k = 0; k < solved->order; k++)
        values[k] = unit * solved->diagonal[k];
    return isfinite(values[0]) && isfinite(values[solved->order - 1]) ? KM_OK : km_refuse_overflow(solved->ctx);
}

km_status km_eigenvalues(km_context *ctx, double *matrix, size_t n, double *values)
{
    KM_SCRATCH(scratch);
    KM_SERIAL_BLAS;
    const lapack_int order = (lapack_int)n;
    km_tridiagonal t;
    double unit = 1;
    KM_TRY(reduce(ctx, &scratch, matrix, n, &t, &unit));
    KM_TRY(outcome(ctx, LAPACKE_dsterf_work(order, t.diagonal, t.off_diagonal)));
    return keep_values(&t, unit, values);
}

/* Divide and conquer needs n^2 + 4 n + 1 numbers of workspace, which LAPACK counts in an int. QR needs O(n). */
km_status km_eigendecompose(km_context *ctx, double *matrix, size_t n, double *values)
{
    KM_SCRATCH(scratch);
    KM_SERIAL_BLAS;
    const lapack_int order = (lapack_int)n;
    km_tridiagonal t;
    double unit = 1;
    double *vectors = km_alloc(&scratch, n, n * sizeof *vectors);
    KM_TRY(reduce(ctx, &scratch, matrix, n, &t, &unit));
    if (n * n + 4 * n + 1 <= INT_MAX)
        KM_TRY(outcome(ctx, LAPACKE_dstedc(LAPACK_COL_MAJOR, 'I', order, t.diagonal, t.off_diagonal, vectors, order)));
    else
        KM_TRY(outcome(ctx, LAPACKE_dsteqr(LAPACK_COL_MAJOR, 'I', order, t.diagonal, t.off_diagonal, vectors, order)));
    KM_TRY(km_reflect_back(&t, vectors, n));
    memcpy(matrix, vectors, n * n * sizeof *matrix);
    return keep_values(&t, unit, values);
}

km_status km_some_eigenvectors(km_context *ctx, double *matrix, size_t n, size_t first, size_t count, double *vectors)
{
    KM_SCRATCH(scratch);
    KM_SERIAL_BLAS;
    const lapack_int order = (lapack_int)n;
    km_tridiagonal t;
    double unit = 1;
    double *values = km_alloc(&scratch, n, sizeof *values);
    lapack_int found = 0, *support = km_alloc(&scratch, 2 * count, sizeof *support);
    KM_TRY(reduce(ctx, &scratch, matrix, n, &t, &unit));
    KM_TRY(outcome(ctx, LAPACKE_dstevr(LAPACK_COL_MAJOR, 'V', 'I', order, t.diagonal, t.off_diagonal, 0, 0,
                                       (lapack_int)first + 1, (lapack_int)(first + count), 0, &found, values, vectors,
                                       order, support)));
    return km_reflect_back(&t, vectors, count);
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
km_status km_repair_matrix(km_context *ctx, km_arena *arena, double *matrix, size_t n, km_repair how,
                           km_matrix *changed)
{
    KM_SCRATCH(scratch);
    const int order = (int)n;
    double *vectors = km_clone(&scratch, matrix, n, n * sizeof *matrix),
           *values = km_alloc(&scratch, n, sizeof *values);
    KM_TRY(km_arena_check(ctx, &scratch));
    size_t negative = 0;
    if (how == KM_SHIFT) {
        KM_TRY(km_eigenvalues(ctx, vectors, n, values));
        for (size_t i = 0; i < n; i++)
            matrix[i * n + i] -= fmin(values[0], 0);
    } else if (how != KM_NO_REPAIR) {
        KM_TRY(km_eigendecompose(ctx, vectors, n, values));
        while (negative < n && values[negative] < 0)
            negative++;
    }
    *changed = km_matrix_dense(arena, negative, n);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t k = 0; k < negative; k++) {
        cblas_dcopy(order, vectors + k * n, 1, changed->values + k * n, 1);
        cblas_dscal(order, sqrt(-values[k]), vectors + k * n, 1);
    }
    const km_operand roots = km_dense(vectors, negative, n);
    if (negative)
        KM_TRY(km_gemm(ctx, how == KM_FLIP ? 2 : 1, km_transposed(roots), roots, 1, matrix, n));
    km_symmetrise(matrix, n);
    return KM_OK;
}
