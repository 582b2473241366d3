/* The recurrence of preconditioned conjugate gradients for A X = B (Hestenes and Stiefel 1952). Each of the `nrhs`
 * columns has its own, and they share the products. The caller decides when to stop. Nothing here allocates. */
#ifndef KM_BASE_CG_H
#define KM_BASE_CG_H

#include "base/context.h"

typedef struct {
    size_t length, nrhs; /* vectors hold `nrhs` values in each of `length` rows */
    const void *self;
    km_status (*multiply)(const void *self, const double *in, double *out);
    km_status (*precondition)(const void *self, const double *in, double *out); /* may be NULL */
    /* NULL, or for one column the inner product in which A is symmetric. */
    double (*inner)(const void *self, const double *a, const double *b);
    double *x, *r;           /* the caller sets them, with r = B - A x */
    double *p, *Ap;          /* p starts at 0 */
    double *rz, *curvatures; /* r'z and p'Ap of each column's last step; rz starts at 0 */
    bool negative_curvature; /* set by that or by an overflow; no column moves afterwards */
} km_cg;

km_status km_cg_step(km_cg *cg);
/* Makes the next step one of steepest descent. */
void km_cg_restart(km_cg *cg);

#endif
