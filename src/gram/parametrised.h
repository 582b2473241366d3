/* A kernel whose parameters are still open, on fixed points. */
#ifndef KM_GRAM_PARAMETRISED_H
#define KM_GRAM_PARAMETRISED_H

#include "gram/gram.h"

/* Measures of all pairs of some points, which serve whatever the hyperparameters are. */
typedef struct {
    size_t count;
    km_measure *measures;
} km_stored_measures;

typedef struct {
    km_context *ctx;
    const char *source;
    km_overrides overrides; /* with the hyperparameters, and their values */
    km_feature_layout layout;
    const km_points *points;
    bool coarse; /* as in km_program */
    km_stored_measures
        stored; /* of those points; with any, operators are only in double precision, and not for joining */
} km_parametrised_kernel;

typedef struct {
    km_expression kernel;
    km_program program;
    const km_gram *gram;
} km_kernel_instance;

/* The operator at the parametrised kernel's present values. `instance` must then not move. */
km_status km_instantiate_kernel(km_arena *arena, const km_parametrised_kernel *parametrised, km_precision least,
                                km_kernel_instance *instance);
/* Computes and keeps the measures that no hyperparameter changes, where fetching them is quicker and `budget` has the
 * bytes, which it then loses. */
km_status km_store_measures(km_arena *arena, km_parametrised_kernel *parametrised, size_t *budget);

/* The derivatives of an instance's entries by all hyperparameters. */
typedef struct {
    size_t count; /* of hyperparameters */
    km_gradient_program compiled;
    const km_gram *gram;
} km_kernel_gradient;

/* `gradient` must then not move. */
km_status km_kernel_gradient_create(km_arena *arena, const km_parametrised_kernel *parametrised,
                                    const km_kernel_instance *instance, km_kernel_gradient *gradient);
/* sums[t] += sum_ij W_ij dK(rows[i], rows[j])/dt for each hyperparameter t, in one pass over the pairs. Only the upper
 * triangle of the symmetric W is read. */
km_status km_contract_gradient(const km_kernel_gradient *gradient, const uint32_t *rows, size_t count, const double *w,
                               double *sums);

#endif
