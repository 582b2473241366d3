/* A preconditioner for Newton steps in the kernel's space. On the span of a low-rank factor's pivots and the bias,
 * where nearly all the curvature lies, it inverts the Hessian, or on the CPU each output's own block of that; elsewhere
 * it divides by lambda. It is self-adjoint in the kernel's inner product, and needs no product with K. Functions are
 * laid out as in newton.c. */
#ifndef KM_SOLVE_NEWTON_SUBSPACE_H
#define KM_SOLVE_NEWTON_SUBSPACE_H

#include "gram/feature_rows.h"
#include "gram/low_rank.h"
#include "solve/newton/newton.h"

typedef struct {
    const km_newton *problem;
    km_low_rank low;
    size_t size;          /* of the basis: the factor's rank and the bias; 0 if no preconditioner is worth having */
    double bias_feature;  /* the value of the bias's basis function */
    double *features;     /* `size` for each point; on a GPU, transposed */
    double *triangle;     /* the factor's columns at its pivots */
    double *hessian;      /* a Cholesky factor for each output; on a GPU one, of order width * size */
    km_feature_rows rows; /* on the CPU, the features */
    double *scaled;       /* on a GPU, room for the features once for each output */
    double *work;
} km_subspace;

km_status km_subspace_start(km_arena *arena, const km_newton *problem, double bias_unit, km_subspace *subspace);
/* Takes the curvature at these means. *sound is false if rounding has made the Hessian indefinite. */
km_status km_subspace_update(const km_subspace *subspace, const double *means, bool *sound);
km_status km_subspace_precondition(const km_subspace *subspace, const double *in, double *out);

#endif
