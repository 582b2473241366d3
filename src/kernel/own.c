/* Kernels that are functions of the caller's. */
#include "kernel/named.h"

#include <kernmach/kernel.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

km_status km_define_kernel(km_context *ctx, const char *name, km_kernel_function *function, void *user)
{
    KM_SCRATCH(scratch);
    km_expression parsed;
    if (!function || km_expression_parse(ctx, &scratch, name, &parsed) != KM_OK || parsed.root->kind != KM_NODE_WORD ||
        strcmp(parsed.root->text, name) != 0 || km_listed("features ard", name))
        return km_fail(ctx, KM_EOPTION,
                       "a kernel needs a function, and a name that is one word and not in use: \"%.60s\"", name);
    km_own_kernel *defined = malloc(sizeof *defined + strlen(name) + 1);
    if (!defined)
        return km_out_of_memory(ctx);
    *defined = (km_own_kernel){ctx->kernels, function, user};
    memcpy(defined->name, name, strlen(name) + 1);
    ctx->kernels = defined;
    return KM_OK;
}

/* The features in scope, side by side. */
static const double *features_of(km_arena *scratch, const km_scope *scope, const km_matrix *numbers, size_t i)
{
    if (!numbers->view && !numbers->starts && !scope->features)
        return km_matrix_row(numbers, i).values;
    double *values = km_alloc_raw(scratch, scope->count, sizeof *values);
    if (!values)
        return NULL;
    for (size_t k = 0; k < scope->count; k++)
        values[k] = km_matrix_at(numbers, i, km_scope_feature(scope, k));
    return values;
}

static double call(const km_node *kernel, const km_points *x, size_t i, const km_points *z, size_t j, km_arena *scratch)
{
    const km_own_kernel *defined = kernel->definition->own;
    const double *first = features_of(scratch, kernel->scope, &x->numbers, i);
    const double *second = features_of(scratch, kernel->scope, &z->numbers, j);
    return scratch->failed ? (double)NAN : defined->function(defined->user, first, second, kernel->scope->count);
}

const km_object_kernel km_callers_own = {KM_ROLE_NUMBER, .entry = call, .if_nan = "check the function that defines it"};
