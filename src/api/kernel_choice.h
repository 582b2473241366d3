/* The kernel that the options give, or that suits the points, bound to their schema. */
#ifndef KM_API_KERNEL_CHOICE_H
#define KM_API_KERNEL_CHOICE_H

#include "gram/parametrised.h"
#include "options/parameters.h"

typedef struct {
    km_parametrised_kernel parametrised;
    km_expression expression;
    const char *text; /* with every parameter filled in */
    km_program program;
} km_chosen_kernel;

/* The text is made in `lasting`. `hyperparameters` is NULL unless the kernel is to be tuned. */
km_status km_choose_kernel(km_context *ctx, km_arena *lasting, km_arena *arena, const km_kernel_parameters *given,
                           const km_schema *schema, const km_points *points, km_hyperparameters *hyperparameters,
                           km_chosen_kernel *kernel);

#endif
