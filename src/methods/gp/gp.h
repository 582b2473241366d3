/* A Gaussian process's marginal likelihood. */
#ifndef KM_METHODS_GP_GP_H
#define KM_METHODS_GP_GP_H

#include "gram/parametrised.h"
#include "methods/ridge.h"
#include "model/posterior.h"

#include <math.h>

/* log p(y | X) is this for each target, less y'alpha / 2. */
static inline double km_log_normaliser(double log_determinant, size_t count)
{
    return -(log_determinant + (double)count * log(2 * M_PI)) / 2;
}

/* See km_method. */
km_status km_gp_scale_kernel(km_arena *arena, const km_task *task, bool given, bool tuned, km_recipe *recipe);

/* Sets the scorer's known_errors, for a weighted task that has errors. */
km_status km_gp_summarise_errors(const km_task *task, double noise, km_arena *arena, km_scorer *scorer);

/* Divides each target by its own scale, and adds the logarithms of those to the sum. */
km_status km_gp_scale_targets(km_context *ctx, const km_response *y, size_t count, double *log_scales);
/* The log marginal likelihood, conditional on the first `given` of the task's rows, at the parametrised kernel's values
 * and this noise. Unless it is NULL, `gradient` gets the derivatives by each linear hyperparameter, by the logarithm of
 * each other one, and last by that of the noise. The task's operator is not used. */
km_status km_gp_evidence(const km_task *task, size_t given, const km_parametrised_kernel *parametrised, double noise,
                         double *value, double *gradient);
/* Maximises that over the parametrised kernel's hyperparameters and *noise, from their values and from other
 * starts, and leaves the best. A noise that the user gave stays fixed. A search that stops short of an optimum warns,
 * and sets `search_failed`. */
km_status km_gp_tune(const km_task *task, const km_parametrised_kernel *parametrised, double *noise);
/* The same from near their values alone, for a few trials that could all pass for noise. */
km_status km_gp_tune_locally(const km_task *task, const km_parametrised_kernel *parametrised, double *noise);

#endif
