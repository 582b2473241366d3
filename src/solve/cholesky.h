/* Solves (K + D) X = B directly, for a diagonal D. */
#ifndef KM_SOLVE_CHOLESKY_H
#define KM_SOLVE_CHOLESKY_H

#include "gram/gram.h"

typedef struct {
    const km_gram *gram;
    const uint32_t *rows;
    size_t count, width;
    const double *ridge; /* D */
    const double *given; /* B: `width` values for each point */
} km_linear_system;

/* *residual is |B - (K + D) X| / |B|, with K computed afresh. A matrix that is not positive definite is an error. */
km_status km_cholesky_solve(const km_linear_system *system, double *solution, double *residual);

#endif
