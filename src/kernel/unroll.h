/* Writes a bound tree out as steps, with sums over features in full. */
#ifndef KM_KERNEL_UNROLL_H
#define KM_KERNEL_UNROLL_H

#include "kernel/steps.h"

enum { KM_MOST_VISITS = 4000000 }; /* past which the steps mean nothing */

typedef struct {
    km_steps list;
    size_t visits;
    bool listed_features;
} km_unroller;

/* Which points stand for x and z, and which feature a sum has reached. */
typedef struct {
    km_side_name x, z;
    size_t element;
} km_viewpoint;

/* The only point that a node with a `sized_by` reads. */
static inline km_side_name km_side_of_norm(const km_node *node, km_viewpoint view)
{
    while (node->count)
        node = node->children[0];
    return node->kind == KM_NODE_X ? view.x : view.z;
}

uint32_t km_unroll(km_unroller *c, const km_node *node, km_viewpoint view);
/* derivative.c: the node's derivative. */
uint32_t km_unroll_derivative(km_unroller *unroller, const km_node *node, km_viewpoint view, km_variable by);

#endif
