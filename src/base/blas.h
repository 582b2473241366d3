/* BLAS on `width` columns, stored by rows. One column goes to the vector routine, which does not pack the matrix. */
#ifndef KM_BASE_BLAS_H
#define KM_BASE_BLAS_H

#include <cblas.h>

/* out = alpha op(A) in + beta out, where A is rows x columns, and its rows are `stride` apart. */
static inline void km_multiply(enum CBLAS_TRANSPOSE turn, int rows, int columns, double alpha, const double *a,
                               int stride, const double *in, int width, double beta, double *out)
{
    if (width == 1)
        cblas_dgemv(CblasRowMajor, turn, rows, columns, alpha, a, stride, in, 1, beta, out, 1);
    else
        cblas_dgemm(CblasRowMajor, turn, CblasNoTrans, turn == CblasTrans ? columns : rows, width,
                    turn == CblasTrans ? rows : columns, alpha, a, stride, in, width, beta, out, width);
}

/* values = op(U)^-1 values */
static inline void km_solve_upper(enum CBLAS_TRANSPOSE turn, int order, const double *upper, double *values, int width)
{
    if (width == 1)
        cblas_dtrsv(CblasRowMajor, CblasUpper, turn, CblasNonUnit, order, upper, order, values, 1);
    else
        cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, turn, CblasNonUnit, order, width, 1, upper, order, values,
                    width);
}

#endif
