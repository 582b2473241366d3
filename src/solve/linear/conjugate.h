/* Solves A X = B, where A is known by its products: conjugate gradients in single precision where that serves, with the
 * true residual taken in double. */
#ifndef KM_SOLVE_LINEAR_CONJUGATE_H
#define KM_SOLVE_LINEAR_CONJUGATE_H

#include "base/real.h"
#include "solve/limits.h"

typedef struct {
    km_context *ctx;
    size_t count, nrhs; /* of B, which like X is stored by rows */
    const double *rhs;
    const void *self;
    km_status (*multiply)(const void *self, km_precision precision, const double *in, double *out);
    km_status (*precondition)(const void *self, const double *in, double *out);
    km_precision precision;   /* of the steps, until it proves too coarse */
    bool rough;               /* trust the recurrence's residual, which otherwise is recomputed in double */
    const char *ridge_option; /* the option that raises A's diagonal, for messages */
} km_equations;

/* *residual is the largest |b - A x| / |b| among the columns. */
km_status km_conjugate_solve(const km_equations *equations, km_limits limits, double *solution,
                             km_solver_status *solver_status, double *residual);

#endif
