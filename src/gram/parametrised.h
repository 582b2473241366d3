/* A kernel whose parameters are still open, on fixed points. */
#ifndef KM_GRAM_PARAMETRISED_H
#define KM_GRAM_PARAMETRISED_H

#include "gram/gram.h"

typedef struct {
    km_context *ctx;
    const char *source;
    km_overrides overrides; /* with the hyperparameters, and their values */
    km_feature_layout layout;
    const km_points *points;
} km_parametrised_kernel;

typedef struct {
    km_expression kernel;
    km_program program;
    const km_gram *gram;
} km_kernel_instance;

/* The operator at the parametrised kernel's present values. `instance` must then not move. */
km_status km_instantiate_kernel(km_arena *arena, const km_parametrised_kernel *parametrised, km_precision least,
                                km_kernel_instance *instance);

#endif
