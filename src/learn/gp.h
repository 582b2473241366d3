/* A Gaussian process's marginal likelihood. */
#ifndef KM_LEARN_GP_H
#define KM_LEARN_GP_H

#include "gram/parametrised.h"
#include "learn/ridge.h"

/* Several targets share the kernel and the noise, each times a factor of its own: its variance over the mean of theirs.
 * scales[o] is the root of that. `values` has `width` for each row, whose weights are `weights`. */
void km_target_scales(const double *values, const double *weights, size_t count, size_t width, double *scales);

/* The log marginal likelihood at the parametrised kernel's values and this noise. Unless it is NULL, `gradient` gets
 * the derivatives by each linear hyperparameter, by the logarithm of each other one, and last by that of the noise. The
 * task's operator is not used. */
km_status km_gp_evidence(const km_task *task, const km_parametrised_kernel *parametrised, double noise, double *value,
                         double *gradient);
/* Maximises that over the parametrised kernel's hyperparameters and *noise, from their values and from other
 * starts, and leaves the best. A noise that the user gave stays fixed. A search that stops short of an optimum warns,
 * and sets `search_failed`. */
km_status km_gp_tune(const km_task *task, const km_parametrised_kernel *parametrised, double *noise);
/* The same from near their values alone, for a few trials that could all pass for noise. */
km_status km_gp_tune_locally(const km_task *task, const km_parametrised_kernel *parametrised, double *noise);

#endif
