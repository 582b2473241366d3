/* Symmetric eigensolvers, for n x n matrices that they overwrite. Eigenvalues rise. */
#ifndef KM_SOLVE_EIGEN_DENSE_H
#define KM_SOLVE_EIGEN_DENSE_H

#include "points/matrix.h"

km_status km_eigenvalues(km_context *ctx, double *matrix, size_t n, double *values);
/* Reads the upper triangle, and leaves the eigenvectors as rows. */
km_status km_eigendecompose(km_context *ctx, double *matrix, size_t n, double *values);
/* As rows, the unit eigenvectors of `count` eigenvalues, from number `first` on. Reads the upper triangle. */
km_status km_some_eigenvectors(km_context *ctx, double *matrix, size_t n, size_t first, size_t count, double *vectors);

static inline km_status km_lowest_eigenvector(km_context *ctx, double *matrix, size_t n, double *vector)
{
    return km_some_eigenvectors(ctx, matrix, n, 0, 1, vector);
}

typedef enum { KM_REPAIR_UNSET, KM_CLIP, KM_FLIP, KM_SHIFT, KM_NO_REPAIR } km_repair;

/* Makes the matrix positive semi-definite: negative eigenvalues go to 0, or change sign, or all rise until none is.
 * The rows of `changed` get the unit eigenvectors that were clipped or flipped. */
km_status km_repair_matrix(km_context *ctx, km_arena *arena, double *matrix, size_t n, km_repair how,
                           km_matrix *changed);
/* Replaces a matrix by the mean of it and its transpose. */
void km_symmetrise(double *matrix, size_t n);
km_status km_refuse_overflow(km_context *ctx);

#endif
