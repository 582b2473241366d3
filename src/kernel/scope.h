/* Finds the columns and features that an expression names. Errors point into `source`. */
#ifndef KM_KERNEL_SCOPE_H
#define KM_KERNEL_SCOPE_H

#include "kernel/expression.h"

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

#endif
