/* The steps of km_expression_bind that have files of their own. */
#ifndef KM_KERNEL_BINDING_H
#define KM_KERNEL_BINDING_H

#include "kernel/expression.h"

/* An error that points into the source. */
#define FAIL(in, node, ...) (km_expression_fail((in)->ctx, (in)->source, (node)->at, __VA_ARGS__), KM_EOPTION)

/* scope.c finds the columns and features that an expression names. */
typedef struct {
    km_context *ctx;
    km_arena *arena;
    const char *source;
    const km_feature_layout *layout;
} km_resolver;

/* What on() leaves of the scope around it. */
km_status km_scope_narrow(const km_resolver *in, const km_scope *outer, const km_node *on, km_scope *scope);
/* The feature that x[column] means. A number counts the scope's features, or is a sparse index. */
km_status km_scope_find_feature(const km_resolver *in, const km_scope *scope, const km_node *column, uint32_t *feature);
/* The one string or graph in the scope, for the kernel `node`. */
km_status km_scope_find_object(const km_resolver *in, const km_scope *scope, const km_node *node, km_role role,
                               const km_field **object);
/* The map of chordal(), from the two columns that it names. */
km_status km_scope_find_globe(const km_resolver *in, const km_scope *scope, const km_node *chordal,
                              km_embedding *embedding);

/* measures.c finds dot, dist and l1 where they are spelt out in x and z, so that they run at the speed of the tiles. */
/* Before binding: makes x*z, between points of several features, sum(x*z). */
km_status km_sum_bare_product(km_context *ctx, km_arena *arena, km_node *node);
/* After binding: rewrites the tree. With `keep_text`, it still prints as it was typed. */
km_status km_find_measures(km_context *ctx, km_arena *arena, km_node *node, bool keep_text);
/* In a named kernel's formula: takes each norm of one point from dot or l1, which count every index of sparse rows. */
km_status km_find_sizes(km_context *ctx, km_arena *arena, km_node *node);

/* survey.c. Enters in the overrides' hyperparameters what a sample of their points tells of a kernel to be tuned. */
km_status km_survey_kernel(km_context *ctx, const char *source, const km_feature_layout *layout,
                           const km_overrides *overrides);

#endif
