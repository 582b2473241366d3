/* The leading eigenpairs of a symmetric matrix that is known by its products. */
#ifndef KM_SOLVE_EIGEN_EIGENPAIRS_H
#define KM_SOLVE_EIGEN_EIGENPAIRS_H

#include "solve/limits.h"

typedef struct {
    km_context *ctx;
    size_t size, budget;
    const void *self;
    /* out = A in, where both hold `width` values in each of `size` rows. */
    km_status (*multiply)(const void *self, const double *in, size_t width, double *out);
    bool centred;      /* the matrix is H A H, where H takes the mean off */
    bool cheap_passes; /* a product with 16 columns costs little more for each than a wider one does */
    double rounding;   /* the error of a product, which centring does not reduce */
    /* NULL, or writes the upper triangle of A, by rows. */
    km_status (*expand)(const void *self, double *upper);
} km_symmetric_map;

typedef struct {
    size_t count;    /* wanted: no more than the size, and fewer if it is centred */
    double *values;  /* falling */
    double *vectors; /* `count` rows, each of unit length */
    double residual; /* the largest |A v - value v|, over the largest |value| */
    km_solver_status solver_status;
} km_eigenpairs;

km_status km_leading_eigenpairs(const km_symmetric_map *map, km_limits limits, km_eigenpairs *pairs);
/* The memory that it takes, with that of its products. */
size_t km_eigenpairs_bytes(size_t size, size_t count, size_t budget);

#endif
