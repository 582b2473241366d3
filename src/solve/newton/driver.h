/* The outer loop of truncated Newton steps, whatever space the function lies in. */
#ifndef KM_SOLVE_NEWTON_DRIVER_H
#define KM_SOLVE_NEWTON_DRIVER_H

#include "solve/limits.h"

typedef struct {
    km_context *ctx;
    void *self;
    /* Takes the gradient at the present point. *lost says that rounding alone could make its norm. */
    km_status (*gradient)(void *self, double *norm, bool *lost);
    /* Steps along a direction that would shrink the last gradient by `forcing`. *moved is false if no step lowers the
     * objective. */
    km_status (*step)(void *self, double forcing, bool *moved);
    double loosest_forcing;
    double least_start; /* a floor on the first gradient's norm, in case the start is already optimal */
} km_newton_space;

/* Steps until the gradient's norm has shrunk by the tolerance. *gradient gets the share of it that is left. */
km_status km_newton_iterate(const km_newton_space *space, const km_limits *limits, double *gradient,
                            km_solver_status *status);

#endif
