/* Dense linear algebra on the context's threads. The work is cut into tiles, each of which is one serial BLAS call. The
 * tiles follow from the sizes alone, so no result depends on the threads. Matrices are stored by rows. */
#ifndef KM_BASE_DENSE_H
#define KM_BASE_DENSE_H

#include "base/context.h"
#include "base/operand.h"

static inline km_operand km_dense(const double *values, size_t rows, size_t columns)
{
    return (km_operand){values, rows, columns, columns, false};
}

static inline km_operand km_transposed(km_operand a)
{
    return (km_operand){a.values, a.columns, a.rows, a.stride, !a.transposed};
}

static inline km_operand km_submatrix(km_operand a, size_t row, size_t column, size_t rows, size_t columns)
{
    const size_t offset = a.transposed ? column * a.stride + row : row * a.stride + column;
    return (km_operand){a.values + offset, rows, columns, a.stride, a.transposed};
}

/* out = alpha A B + beta out, where the rows of `out` are `stride` apart. */
km_status km_gemm(km_context *ctx, double alpha, km_operand a, km_operand b, double beta, double *out, size_t stride);
/* The same for a product that is symmetric. It sets the upper triangle, and leaves junk in parts of the lower unless B
 * is A'. */
km_status km_gemm_upper(km_context *ctx, double alpha, km_operand a, km_operand b, double beta, double *out,
                        size_t stride);

static inline km_status km_syrk(km_context *ctx, double alpha, km_operand a, double beta, double *out, size_t stride)
{
    return km_gemm_upper(ctx, alpha, a, km_transposed(a), beta, out, stride);
}

/* In these, T is the upper triangle of an operand as it is stored, and so the lower of a transposed one. */
typedef enum {
    KM_INVERSE_TIMES,  /* X = T^-1 X */
    KM_TIMES_INVERSE,  /* X = X T^-1 */
    KM_TRIANGLE_TIMES, /* X = T X */
    KM_TIMES_TRIANGLE, /* X = X T */
} km_triangular_form;

/* `count` is X's other size: its columns if T is on its left, and else its rows. */
km_status km_triangular(km_context *ctx, km_triangular_form form, km_operand t, double *x, size_t count, size_t stride);

/* Replaces the upper triangle of A by U, where A = U'U. `failed_row` is 0, or from 1 the first row at which A is not
 * positive definite. */
km_status km_cholesky(km_context *ctx, double *upper, size_t order, size_t *failed_row);
/* Replaces U by the upper triangle of (U'U)^-1. */
km_status km_cholesky_invert(km_context *ctx, double *upper, size_t order);

#endif
