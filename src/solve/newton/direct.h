/* A Newton step for one output where K = F F' and F is narrow. The Hessian in the features, F'DF + lambda I with a
 * border for the bias, is then cheaper to factor than conjugate gradients are to run. */
#ifndef KM_SOLVE_NEWTON_DIRECT_H
#define KM_SOLVE_NEWTON_DIRECT_H

#include "gram/gram.h"

typedef struct {
    km_subset on;
    double lambda;
    const double *curvatures; /* D */
    const double *descent;    /* r, where the negative gradient is F'r in the features */
    double bias_descent;
} km_direct_step;

bool km_suits_direct_steps(km_subset on);
/* The step is F'coefs, and *bias. *found is false if rounding has made the Hessian indefinite. */
km_status km_step_directly(const km_direct_step *step, double *coefs, double *bias, bool *found);

#endif
