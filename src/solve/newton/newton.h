/* minimise  sum_i w_i loss(y_i, f_i) + lambda/2 alpha'K alpha    over  f = K alpha + b,  with `width` outputs.
 *
 * For these losses, the gradient in f_i is w_i (mean(f_i) - y_i). It is solved when the whole gradient, as a function
 * in the kernel's space with the bias beside it, has shrunk by the tolerance. */
#ifndef KM_SOLVE_NEWTON_NEWTON_H
#define KM_SOLVE_NEWTON_NEWTON_H

#include "gram/design.h"
#include "gram/symmetric.h"
#include "solve/limits.h"
#include "solve/newton/loss.h"

typedef struct {
    const km_symmetric *matrix;
    km_precision precision; /* of its products, for as long as that serves */
    km_loss loss;
    size_t width;
    const double *y, *weights; /* `width` values and one, for each point */
    const double *offsets;     /* NULL, or what is added to each f; not under an approximation */
    double lambda;
    km_limits limits;
    size_t budget;              /* bytes for a preconditioner */
    double *alpha, *bias;       /* zero and a start; then the result */
    double objective, gradient; /* the latter as a share of its start */
    km_solver_status solver_status;
} km_newton;

km_status km_newton_solve(km_newton *problem);
/* newton_features.c: the same for the kernel Phi Phi', and a loss over classes. It uses no `matrix`, and
 * `alpha` gets the weights of the features. */
km_status km_newton_solve_in_features(km_newton *problem, km_design_rows on);
/* quasi_newton.c: likewise for an operator that has km_gram_factor, and either loss. */
km_status km_newton_solve_for_weights(km_newton *problem, km_subset on);

/* A bias b has the squared norm b^2 over this, as if the kernel had this constant added. */
double km_newton_bias_unit(km_subset on);
/* As in km_newton_space. */
double km_newton_least_start(const km_newton *problem, size_t count, double bias_unit);

#endif
