#include "kernel/unroll.h"

/* The node with x and z both standing for one point: K(x,x) for a kernel, and f(x) for a function. */
static uint32_t of_one_point(km_unroller *c, const km_node *node, km_side_name side)
{
    return km_unroll(c, node, (km_viewpoint){.x = side, .z = side});
}

/* f(x) f(z) */
static uint32_t of_both_points(km_unroller *c, const km_node *f, km_viewpoint view)
{
    return km_step_binary(&c->list, KM_OP_MULTIPLY, of_one_point(c, f, view.x), of_one_point(c, f, view.z));
}

/* Expands sum(), prod() or norm() into a term for each feature. */
static uint32_t unroll_features(km_unroller *c, const km_node *node, km_viewpoint view)
{
    km_steps *list = &c->list;
    if (node->sized_by) {
        const uint32_t size = km_step_size(list, node->sized_by, km_side_of_norm(node, view));
        return node->kind == KM_NODE_NORM ? km_step_unary(list, KM_OP_SQRT, size) : size;
    }
    uint32_t total = km_step_constant(list, node->kind == KM_NODE_PRODUCT);
    c->listed_features |= !node->scope->features;
    for (view.element = 0; view.element < node->scope->count && c->visits < KM_MOST_VISITS; view.element++) {
        uint32_t term = km_unroll(c, node->children[0], view);
        if (node->kind == KM_NODE_NORM)
            term = km_step_binary(list, KM_OP_MULTIPLY, term, term);
        total = km_step_binary(list, node->kind == KM_NODE_PRODUCT ? KM_OP_MULTIPLY : KM_OP_ADD, total, term);
    }
    return node->kind == KM_NODE_NORM ? km_step_unary(list, KM_OP_SQRT, total) : total;
}

static uint32_t unroll_operation(km_unroller *c, const km_node *node, km_viewpoint view)
{
    km_steps *list = &c->list;
    const bool was_as_written = list->as_written;
    /* Regrouping constants changes the rounding, which could change the result of ==. */
    list->as_written |= node->op == KM_OP_EQUAL;
    uint32_t result = km_unroll(c, node->children[0], view);
    for (size_t k = 1; k < node->count; k++)
        result = km_step_binary(list, node->op, result, km_unroll(c, node->children[k], view));
    list->as_written = was_as_written;
    return node->count == 1 ? km_step_unary(list, node->op, result) : result;
}

/* K(x,z) / (sqrt K(x,x) sqrt K(z,z)) */
static uint32_t unroll_normalize(km_unroller *c, const km_node *kernel, km_viewpoint view)
{
    km_steps *list = &c->list;
    const uint32_t value = km_unroll(c, kernel, view);
    const uint32_t x = km_step_unary(list, KM_OP_SQRT, view.x == view.z ? value : of_one_point(c, kernel, view.x));
    const uint32_t z = km_step_unary(list, KM_OP_SQRT, view.x == view.z ? value : of_one_point(c, kernel, view.z));
    return km_step_binary(list, KM_OP_COSINE, value, km_step_binary(list, KM_OP_MULTIPLY, x, z));
}

uint32_t km_unroll(km_unroller *c, const km_node *node, km_viewpoint view)
{
    km_steps *list = &c->list;
    if (++c->visits >= KM_MOST_VISITS || node->constant)
        return km_step_constant(list, node->value);
    uint32_t result = 0;
    switch (node->kind) {
    case KM_NODE_LIST: return km_unroll(c, node->children[view.element], view);
    case KM_NODE_X:
    case KM_NODE_Z:
        return km_step_feature(list, node->kind == KM_NODE_X ? view.x : view.z,
                               node->feature != KM_NONE ? node->feature : km_scope_feature(node->scope, view.element));
    case KM_NODE_NEGATE: return km_step_affine(list, -1, km_unroll(c, node->children[0], view), 0);
    case KM_NODE_OPERATION: return unroll_operation(c, node, view);
    case KM_NODE_MAP:
        result = km_step_constant(list, 0);
        for (size_t k = 0; k < node->count; k++)
            result = km_step_binary(list, KM_OP_ADD, result, of_both_points(c, node->children[k], view));
        return result;
    case KM_NODE_NORMALIZE: return unroll_normalize(c, node->children[0], view);
    case KM_NODE_RESCALE:
        result = km_unroll(c, node->children[0], view);
        return km_step_binary(list, KM_OP_MULTIPLY, result, of_both_points(c, node->children[1], view));
    case KM_NODE_CHORDAL:
    case KM_NODE_EMBED:
    case KM_NODE_ON: return km_unroll(c, node->children[0], view);
    case KM_NODE_NAMED:
        c->listed_features |= node->scope->weights && !node->scope->features;
        return node->body ? km_unroll(c, node->body, view) : km_step_measure(list, node, view.x, view.z);
    default: return unroll_features(c, node, view);
    }
}
