#include "kernel/binding.h"

#include "kernel/named.h"

#include <string.h>

static bool is_bare(const km_node *node)
{
    return (node->kind == KM_NODE_X || node->kind == KM_NODE_Z) && !node->count;
}

static bool are_both_points(const km_node *a, const km_node *b)
{
    return is_bare(a) && is_bare(b) && a->kind != b->kind;
}

/* A copy of `like` with other children. NULL if one of them is. */
static km_node *rebuild(km_arena *arena, km_node like, km_node *first, km_node *second)
{
    like.children = km_clone(arena, (km_node *[]){first, second}, 2, sizeof(km_node *));
    return like.children && first && (second || like.count < 2) ? km_clone(arena, &like, 1, sizeof like) : NULL;
}

/* (a*x)*z as a*(x*z), and (-x)*z as -(x*z). NULL for any other node. */
static km_node *regroup(km_arena *arena, const km_node *node)
{
    if (!km_is_operation(node, KM_OP_MULTIPLY))
        return NULL;
    const km_node *left = node->children[0];
    const bool negated = left->kind == KM_NODE_NEGATE;
    if (!(negated || km_is_operation(left, KM_OP_MULTIPLY)) ||
        !are_both_points(left->children[!negated], node->children[1]))
        return NULL;
    km_node *product = rebuild(arena, *node, left->children[!negated], node->children[1]);
    return negated ? rebuild(arena, *left, product, NULL) : rebuild(arena, *left, left->children[0], product);
}

km_status km_sum_bare_product(km_context *ctx, km_arena *arena, km_node *node)
{
    const km_node *made = regroup(arena, node);
    if (km_is_operation(node, KM_OP_MULTIPLY) && are_both_points(node->children[0], node->children[1]))
        made = rebuild(arena, (km_node){KM_NODE_SUM, .text = "sum", .at = node->at, .count = 1},
                       km_clone(arena, node, 1, sizeof *node), NULL);
    *node = made ? *made : *node;
    return km_arena_check(ctx, arena);
}

static km_node *measure(km_arena *arena, const km_node *place, const char *name)
{
    size_t row = 0;
    while (strcmp(km_definition_at(row)->name, name) != 0)
        row++;
    const km_node made = {KM_NODE_NAMED, .definition = km_definition_at(row), name, place->at, .scope = place->scope};
    return km_clone(arena, &made, 1, sizeof made);
}

/* Each of these gives a formula's sum over the features, or its norm, or NULL if that is no measure. */
typedef km_node *measure_finder(km_arena *arena, const km_node *node, const char *name);

/* Constant factors pass through a sum. */
static km_node *under_factor(km_arena *arena, const km_node *node, measure_finder *rewrite, const char *name)
{
    km_node *const *parts = node->children;
    const bool product = km_is_operation(node, KM_OP_MULTIPLY);
    if (node->kind == KM_NODE_NEGATE)
        return rebuild(arena, *node, rewrite(arena, parts[0], name), NULL);
    if (product && parts[0]->constant)
        return rebuild(arena, *node, parts[0], rewrite(arena, parts[1], name));
    return (product || km_is_operation(node, KM_OP_DIVIDE)) && parts[1]->constant
               ? rebuild(arena, *node, rewrite(arena, parts[0], name), parts[1])
               : NULL;
}

/* c (x - z) becomes c times the named distance. */
static km_node *as_distance(km_arena *arena, const km_node *node, const char *name)
{
    if (km_is_operation(node, KM_OP_SUBTRACT) && are_both_points(node->children[0], node->children[1]))
        return measure(arena, node, name);
    if (!km_is_operation(node, KM_OP_ABS))
        return under_factor(arena, node, as_distance, name);
    km_node *inner = as_distance(arena, node->children[0], name);
    return inner && inner->kind == KM_NODE_NAMED ? inner : rebuild(arena, *node, inner, NULL);
}

static km_node *as_sum(km_arena *arena, const km_node *node, const char *name)
{
    km_node *const *parts = node->children;
    const km_node *regrouped = regroup(arena, node);
    if (regrouped)
        return under_factor(arena, regrouped, as_sum, name);
    if (km_is_operation(node, KM_OP_MULTIPLY) && are_both_points(parts[0], parts[1]))
        return measure(arena, node, "dot");
    if (km_is_operation(node, KM_OP_POWER) && parts[1]->constant && parts[1]->value == 2)
        return rebuild(arena, *node, as_distance(arena, parts[0], "dist"), parts[1]);
    return km_is_operation(node, KM_OP_ABS) ? as_distance(arena, node, "l1") : under_factor(arena, node, as_sum, name);
}

static km_node *normal_form(km_arena *arena, const km_node *node, bool summing)
{
    if (node->kind == KM_NODE_SUM)
        return as_sum(arena, node->children[0], NULL);
    if (node->kind == KM_NODE_NORM) {
        km_node *length = as_distance(arena, node->children[0], "dist");
        const km_node size = {KM_NODE_OPERATION, KM_OP_ABS, .text = "abs", node->at, .count = 1, .scope = node->scope};
        return length && length->kind == KM_NODE_NAMED ? length : rebuild(arena, size, length, NULL);
    }
    /* With one feature, a formula is its own sum. */
    return node->kind == KM_NODE_OPERATION && !summing && node->scope->count == 1 ? as_sum(arena, node, NULL) : NULL;
}

/* Whether it is sum(x^2) or norm(x), or the same of z. */
static bool is_norm(const km_node *node)
{
    if (node->kind != KM_NODE_SUM && node->kind != KM_NODE_NORM)
        return false;
    const km_node *term = node->children[0];
    if (node->kind == KM_NODE_NORM)
        return is_bare(term);
    if (term->kind != KM_NODE_OPERATION || term->count != 2 || !is_bare(term->children[0]))
        return false;
    const km_node *second = term->children[1];
    if (term->op == KM_OP_MULTIPLY)
        return is_bare(second) && second->kind == term->children[0]->kind;
    return term->op == KM_OP_POWER && second->constant && second->value == 2 && !km_has_hyperparameter(second);
}

static void rewrite_tree(km_arena *arena, km_node *node, bool keep_text, bool summing)
{
    enum { FEW = 64 }; /* features, whose sum is written out */
    /* A measure rounds otherwise, which could change the result of ==. */
    if (node->constant || node->kind == KM_NODE_NAMED || km_is_operation(node, KM_OP_EQUAL))
        return;
    km_node *normal = normal_form(arena, node, summing);
    if (normal) {
        normal->typed = keep_text ? km_clone(arena, node, 1, sizeof *node) : NULL;
        *node = *normal;
        return;
    }
    if (keep_text && is_norm(node) && node->scope->count > FEW)
        node->sized_by = measure(arena, node, "dot");
    summing = node->kind >= KM_NODE_SUM ? node->kind <= KM_NODE_NORM : summing;
    for (size_t k = 0; k < node->count; k++)
        rewrite_tree(arena, node->children[k], keep_text, summing);
}

km_status km_find_measures(km_context *ctx, km_arena *arena, km_node *node, bool keep_text)
{
    rewrite_tree(arena, node, keep_text, false);
    return km_arena_check(ctx, arena);
}

km_status km_find_sizes(km_context *ctx, km_arena *arena, km_node *node)
{
    if (is_norm(node))
        node->sized_by = measure(arena, node, "dot");
    else if (node->kind == KM_NODE_SUM && km_is_operation(node->children[0], KM_OP_ABS) &&
             is_bare(node->children[0]->children[0]))
        node->sized_by = measure(arena, node, "l1");
    for (size_t k = 0; k < node->count; k++)
        KM_TRY(km_find_sizes(ctx, arena, node->children[k]));
    return km_arena_check(ctx, arena);
}
