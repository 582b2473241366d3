/* The named kernels. Each is a formula over others, a metric of the tiles, or a function of two objects. */
#ifndef KM_KERNEL_NAMED_H
#define KM_KERNEL_NAMED_H

#include "kernel/objects.h"

enum { KM_MAX_PARAMETERS = 3 };

typedef enum {
    KM_ANY,
    KM_NOT_NEGATIVE,
    KM_POSITIVE,
    KM_SMOOTHNESS, /* positive too, but tuned only where it is given a free name */
    KM_WHOLE,      /* from here on, the likelihood has no gradient in it */
    KM_COUNTING,
    KM_UP_TO_THREE,
    KM_DIMENSION, /* that of a space which holds the points; it has no fallback but theirs */
    KM_OFF_OR_ON,
} km_range;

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
    bool opaque;              /* only the axiom proves it, so a proof does not spell it out */
    const char *axiom;        /* why it is a kernel for all parameters in range; NULL if it is not */
    const km_own_kernel *own; /* NULL unless the caller defined it */
    /* NULL, or what gives a formula to suit the bound parameters, in place of any `formula`; or NULL to keep that. */
    const char *(*spell)(km_arena *arena, const km_node *node);
} km_definition;

/* Rows with one name stand together: they are that kernel's ways to give its width. NULL past the last. */
const km_definition *km_definition_at(size_t index);

static inline bool km_reads_features(const km_definition *definition)
{
    return !definition->object || definition->own;
}

/* Whether a bound node is a named kernel that a proof takes whole. */
bool km_is_opaque(const km_node *node);

size_t km_parameter_count(const km_definition *definition);
/* Whether a node is the named kernel `name`. */
bool km_node_is(const km_node *node, const char *name);

bool km_uses_precomputed(const km_node *root);
/* Whether a node is a named kernel with this switch on. Before binding, that is any argument but the number 0. */
bool km_switch_is_on(const km_node *node, const char *name);
bool km_uses_edge_labels(const km_node *root);

#endif
