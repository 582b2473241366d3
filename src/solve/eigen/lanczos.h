#ifndef KM_SOLVE_EIGEN_LANCZOS_H
#define KM_SOLVE_EIGEN_LANCZOS_H

#include "gram/symmetric.h"

/* The largest eigenvalue of S K S, to about ten digits, where S is the diagonal matrix of `scales`. */
km_status km_largest_eigenvalue(const km_symmetric *matrix, const double *scales, double *largest);

#endif
