/* Solves (K + D) X = B by conjugate gradients, preconditioned by a low-rank factor of K. No n x n matrix is needed.
 *
 * On P ranks, with a factor of rank r, each does 2 n r^2 / P operations to set up, and holds 8 r (n/P + r) bytes. A
 * step takes it n^2 / 2P kernel values and 4 n r / P operations, and the ranks exchange 16 n bytes. */
#ifndef KM_SOLVE_LINEAR_ITERATIVE_H
#define KM_SOLVE_LINEAR_ITERATIVE_H

#include "gram/low_rank.h"
#include "gram/symmetric.h"
#include "solve/limits.h"
#include "solve/linear/cholesky.h"

/* One solver serves any number of right-hand sides. */
typedef struct {
    const double *ridge;
    const char *ridge_option;
    km_symmetric matrix;
    km_precision precision; /* of the steps, and of E on the CPU with one right-hand side */
    km_low_rank low;        /* E = F D^-1/2 */
    km_factor inner;        /* of I + E E' */
} km_iterative;

/* The lowest precision that the steps for this system can use. */
km_precision km_system_precision(km_subset on, const double *ridge);
/* D must be positive. The system's right-hand side is not used, but no later one may be wider. */
km_status km_iterative_start(km_arena *arena, const km_linear_system *system, size_t budget, km_iterative *solver);
/* *residual is recomputed in double, and is not the recurrence's. */
km_status km_iterative_solve(const km_iterative *solver, const double *rhs, size_t nrhs, km_limits limits,
                             double *solution, km_solver_status *solver_status, double *residual);

#endif
