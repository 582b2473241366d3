/* A Gaussian process that stands in for a costly function. */
#ifndef KM_SUGGEST_SURROGATE_H
#define KM_SUGGEST_SURROGATE_H

#include "methods/gp/gp.h"
#include "model/posterior.h"

/* It must not move. */
typedef struct {
    km_fit_parameters parameters;
    km_schema schema;
    km_points points;
    km_targets targets;
    km_hyperparameters hyperparameters;
    km_parametrised_kernel parametrised;
    km_task task;
    uint32_t *rows; /* the points that have a value */
} km_surrogate;

/* The process, given the values so far. It must not move. */
typedef struct {
    km_kernel_instance instance;
    km_fitted fitted;
    km_posterior posterior;
} km_belief;

/* Borrows `features` and `values`, which have room for `capacity` points; a NaN is no value. Divides the values by
 * their standard deviation, and tunes the kernel and the noise to them. */
km_status km_surrogate_tune(km_context *ctx, km_arena *arena, const km_fit_parameters *parameters,
                            const km_matrix *features, double *values, size_t capacity, km_surrogate *model);
/* Takes the first `count` points and their values as they now are. */
km_status km_surrogate_condition(km_arena *arena, km_surrogate *model, size_t count, km_belief *belief);
/* The posterior means and standard deviations of the function, without its noise. */
km_status km_belief_predict(const km_belief *belief, const km_matrix *features, double *means, double *deviations);

#endif
