/* An approximation to the Hessian of newton.h's problem in explicit features, which leaves out the terms that couple
 * two outputs. The bias is eliminated by centring the features.
 *
 * It starts as the diagonal. Whenever the steps have cost about as much as a better one would, it becomes a Cholesky
 * factor at the present curvature: one that the outputs share, or one for each. */
#ifndef KM_SOLVE_NEWTON_FEATURE_HESSIAN_H
#define KM_SOLVE_NEWTON_FEATURE_HESSIAN_H

#include "gram/feature_rows.h"
#include "solve/newton/newton.h"

typedef struct {
    const km_newton *problem;
    const km_feature_rows *on;
    km_arena *arena;
    double *means, *variances; /* of each feature, by the weights or the curvatures of the rows */
    bool suits_single;         /* single precision loses no feature */
    double *curvatures;        /* the caller keeps each output's sum over the rows here */
    size_t blocks, room;       /* how many factors are in use, and allocated */
    double *factors;           /* each is followed by its centre, and its sum of curvatures */
    double spent;              /* since they were made */
    bool diagonal_renewed;
} km_feature_hessian;

km_status km_feature_hessian_start(km_arena *arena, const km_newton *problem, const km_feature_rows *on,
                                   km_feature_hessian *hessian);
/* Counts the cost of a step, before which the loss has these slopes, and about so many are left. *renewed says whether
 * the factors have changed. */
km_status km_feature_hessian_update(km_feature_hessian *hessian, const double *slopes, km_precision precision,
                                    double cost, double steps_left, bool *renewed);
/* In place, on a row of outputs for each feature and for the bias. */
km_status km_feature_hessian_solve(const km_feature_hessian *hessian, double *values);

#endif
