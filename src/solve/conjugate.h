/* Solves (K + D) X = B by conjugate gradients, preconditioned by a low-rank factor of K. No n x n matrix is needed. */
#ifndef KM_SOLVE_CONJUGATE_H
#define KM_SOLVE_CONJUGATE_H

#include "solve/cholesky.h"
#include "solve/limits.h"

/* D must be positive. *residual is km_system_residual's, and not the recurrence's. */
km_status km_conjugate_solve(const km_linear_system *system, km_limits limits, size_t budget, double *solution,
                             km_ending *ending, double *residual);

#endif
