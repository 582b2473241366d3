/* SMO's problem for the kernel Phi Phi', solved in the features by an augmented Lagrangian.
 *
 * Around a centre c, let  beta(f) = clip(c + (linear - f) (upper - lower) / width).  That is minus the slope of a hinge
 * whose corner is rounded over `width`, which Newton steps can minimise. Then beta is the next centre, and the width
 * shrinks. A row violates libsvm's rule by at most its move from the centre, in units of f.
 *
 * For M features on P ranks, a Newton step takes up to 2 n M / P kernel values and M^3/3 operations, and the ranks
 * exchange 8 n + 8 M^2 bytes. */
#ifndef KM_SOLVE_QP_LAGRANGIAN_H
#define KM_SOLVE_QP_LAGRANGIAN_H

#include "gram/design.h"
#include "solve/qp/smo.h"

/* For one segment, whose sum is 0. `weights` gets Phi' beta, or if the solve stops early the best weights so far. */
km_status km_dual_solve_in_features(const km_dual *problem, const km_design *design, double *weights,
                                    km_dual_solution *solution);

#endif
