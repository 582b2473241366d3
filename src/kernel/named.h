/* The named kernels. Each is a formula over others, a metric of the tiles, or a function of two objects. */
#ifndef KM_KERNEL_NAMED_H
#define KM_KERNEL_NAMED_H

#include "kernel/objects.h"

enum { KM_MAX_PARAMETERS = 3 };

typedef enum { KM_ANY, KM_NOT_NEGATIVE, KM_POSITIVE, KM_WHOLE, KM_COUNTING, KM_MATERN_ORDER, KM_OFF_OR_ON } km_range;

typedef struct {
    const char *name, *fallback;
    km_range range;
    bool per_feature; /* it may be a list */
    double power;     /* if not 0, such a list becomes the factors value^power on the features */
} km_parameter;

typedef struct km_definition {
    const char *name;
    km_parameter parameters[KM_MAX_PARAMETERS];
    const char *formula;
    const km_object_kernel *object;
    km_metric metric;         /* with neither of those */
    bool own_units;           /* features are not scaled by default */
    const char *axiom;        /* why it is a kernel for all parameters in range; NULL if it is not */
    const km_own_kernel *own; /* NULL unless the caller defined it */
} km_definition;

/* Rows with one name stand together: they are that kernel's ways to give its width. NULL past the last. */
const km_definition *km_definition_at(size_t index);

static inline bool km_reads_features(const km_definition *definition)
{
    return !definition->object || definition->own;
}

size_t km_parameter_count(const km_definition *definition);
/* Whether a node is the named kernel `name`. */
bool km_node_is(const km_node *node, const char *name);

bool km_uses_precomputed(const km_node *root);
/* Whether a node is a named kernel with this switch on. Before binding, that is any argument but the number 0. */
bool km_switch_is_on(const km_node *node, const char *name);
bool km_uses_edge_labels(const km_node *root);

#endif
