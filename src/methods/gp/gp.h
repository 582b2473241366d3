/* A Gaussian process's marginal likelihood. */
#ifndef KM_METHODS_GP_GP_H
#define KM_METHODS_GP_GP_H

#include "base/operand.h"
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

/* km_target_scales, but 1 for a constant target, which says nothing. */
void km_gp_target_scales(const km_response *y, size_t count, double *scales);
/* Divides each target by that scale, and adds the logarithms of those to the sum. */
km_status km_gp_scale_targets(km_context *ctx, const km_response *y, size_t count, double *log_scales);
/* The last `count` columns of the inverse of an upper triangular factor, by rows. */
km_status km_last_inverse_columns(km_context *ctx, km_arena *arena, km_operand upper, size_t count, double **columns);

/* Rows that are one of Vecchia's blocks. Their targets are scaled already, and their factor may pass --memory. */
typedef struct {
    size_t given; /* the first of them, on which the likelihood is conditional */
} km_gp_conditioning;

/* The log marginal likelihood of the task's rows, at the parametrised kernel's values and this noise. `block` is NULL
 * unless they are a block. Unless it is NULL, `gradient` gets the derivatives by each linear hyperparameter, by the
 * logarithm of each other one, and last by that of the noise. The task's operator is not used. */
km_status km_gp_evidence(const km_task *task, const km_gp_conditioning *block,
                         const km_parametrised_kernel *parametrised, double noise, double *value, double *gradient);
/* Maximises that over the parametrised kernel's hyperparameters and *noise, from their values and from other
 * starts, and leaves the best. A noise that the user gave stays fixed. A search that stops short of an optimum warns,
 * and sets `search_failed`. */
km_status km_gp_tune(const km_task *task, const km_parametrised_kernel *parametrised, double *noise);
/* The same from near their values alone, for a few trials that could all pass for noise. */
km_status km_gp_tune_locally(const km_task *task, const km_parametrised_kernel *parametrised, double *noise);

#endif
