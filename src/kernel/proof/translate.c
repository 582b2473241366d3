/* From a bound tree to its form, and from a form to that at other points. */
#include "kernel/named.h"
#include "kernel/proof/form.h"

typedef km_weighted_form part;

/* Whether a sum over the scope is known to have one term. */
static bool is_single(const km_algebra *algebra, const km_scope *scope)
{
    return scope->count == 1 && (algebra->premises.dimension || scope->features);
}

static const km_formula *point(km_algebra *algebra, uint32_t side, const km_scope *scope, uint32_t feature)
{
    const bool moved = scope->weights || scope->embedding;
    feature = feature == KM_NONE && is_single(algebra, scope) ? km_scope_feature(scope, 0) : feature;
    return km_form_intern(algebra, (km_formula){KM_FORM_POINT, .sides = side, feature, .scope = moved ? scope : NULL});
}

static const km_formula *over(km_algebra *algebra, km_op op, const km_scope *scope, const km_formula *body)
{
    return is_single(algebra, scope) ? body : km_form_over(algebra, op, scope, body);
}

static const km_formula *norm(km_algebra *algebra, const km_scope *scope, const km_formula *body)
{
    const km_formula *square = km_form_power(algebra, body, km_literal(algebra, 2));
    return km_form_power(algebra, over(algebra, KM_OP_ADD, scope, square), km_literal(algebra, 0.5));
}

static const km_formula *of_measure(km_algebra *algebra, const km_node *node)
{
    const km_scope *scope = node->scope;
    const km_formula *x = point(algebra, KM_IN_X, scope, KM_NONE), *z = point(algebra, KM_IN_Z, scope, KM_NONE);
    switch (node->definition->metric) {
    case KM_METRIC_DOT: return over(algebra, KM_OP_ADD, scope, km_form_times(algebra, x, z));
    case KM_METRIC_L1:
        return over(algebra, KM_OP_ADD, scope,
                    km_form_function(algebra, KM_OP_ABS, km_form_minus(algebra, x, z), NULL));
    default: return norm(algebra, scope, km_form_minus(algebra, x, z));
    }
}

/* f(x) f(z) */
static const km_formula *of_both_points(km_algebra *algebra, const km_node *f)
{
    const km_formula *at_x = km_form_of(algebra, f);
    return km_form_times(algebra, at_x, km_form_substitute(algebra, at_x, KM_IN_Z, KM_IN_Z));
}

static const km_formula *power(km_algebra *algebra, const km_formula *base, const km_exact *exponent)
{
    algebra->partial |= (!km_is_whole(exponent) && base->range.low->sign < 0) ||
                        (exponent->sign < 0 && base->range.low->sign <= 0 && base->range.high->sign >= 0);
    return km_form_power(algebra, base, exponent);
}

static const km_formula *operate(km_algebra *algebra, km_op op, const km_formula *a, const km_formula *b)
{
    switch (op) {
    case KM_OP_ADD: return km_form_add(algebra, a, km_literal(algebra, 1), b);
    case KM_OP_SUBTRACT: return km_form_minus(algebra, a, b);
    case KM_OP_MULTIPLY: return km_form_times(algebra, a, b);
    case KM_OP_DIVIDE: return km_form_times(algebra, a, power(algebra, b, km_literal(algebra, -1)));
    case KM_OP_POWER:
        if (km_is_number(b))
            return power(algebra, a, b->constant);
        if (km_is_number(a) && a->constant->sign > 0)
            return km_form_function(algebra, KM_OP_EXP,
                                    km_form_scale(algebra, km_exact_operate(KM_OP_LOG, a->constant, NULL), b), NULL);
        algebra->partial |= a->range.low->sign <= 0;
        return km_form_function(algebra, op, a, b);
    default: return km_form_function(algebra, op, a, b);
    }
}

static const km_formula *apply(km_algebra *algebra, km_op op, const km_formula *a)
{
    const bool is_cosine =
        km_is_function(a, KM_OP_COSINE) || (a->range.low->coarse >= -1 && a->range.high->coarse <= 1);
    algebra->partial |=
        (op == KM_OP_LOG && a->range.low->sign <= 0) || ((op == KM_OP_ASIN || op == KM_OP_ACOS) && !is_cosine);
    return op == KM_OP_SQRT ? power(algebra, a, km_literal(algebra, 0.5)) : km_form_function(algebra, op, a, NULL);
}

/* A cosine form of one point stands for the diagonal. normalize(f(x)) is not that: it also divides by sqrt f(z). */
static const km_formula *normalized(km_algebra *algebra, const km_formula *kernel)
{
    algebra->partial |= km_form_substitute(algebra, kernel, KM_IN_X, KM_IN_X)->range.low->sign < 0;
    if (kernel->sides == KM_IN_X || kernel->sides == KM_IN_Z)
        return &algebra->undefined;
    return km_form_function(algebra, KM_OP_COSINE, kernel, NULL);
}

static const km_formula *of_list(km_algebra *algebra, const km_node *list)
{
    KM_SCRATCH(scratch);
    if (list->count == 1)
        return km_form_of(algebra, list->children[0]);
    part *parts = km_alloc(&scratch, list->count, sizeof *parts);
    algebra->arena->failed |= scratch.failed;
    for (size_t k = 0; k < list->count; k++) {
        if (!parts || !list->children[k]->constant)
            return &algebra->undefined;
        parts[k] = (part){km_form_of(algebra, list->children[k]), km_literal(algebra, 1)};
    }
    return km_form_intern(algebra, (km_formula){KM_FORM_LIST, .count = list->count, parts});
}

static const km_formula *of_named(km_algebra *algebra, const km_node *node)
{
    if (km_is_opaque(node))
        return km_form_intern(algebra, (km_formula){KM_FORM_OPAQUE, .sides = KM_IN_BOTH, .node = node});
    return node->body ? km_form_of(algebra, node->body) : of_measure(algebra, node);
}

const km_formula *km_form_of(km_algebra *algebra, const km_node *node)
{
    if (km_is_exhausted(algebra))
        return &algebra->undefined;
    if (node->constant)
        return km_form_number(algebra, km_exact_constant(&algebra->arithmetic, node));
    switch (node->kind) {
    case KM_NODE_X: return point(algebra, KM_IN_X, node->scope, node->feature);
    case KM_NODE_Z: return point(algebra, KM_IN_Z, node->scope, node->feature);
    case KM_NODE_LIST: return of_list(algebra, node);
    case KM_NODE_NAMED: return of_named(algebra, node);
    default: break;
    }
    const km_formula *form = node->kind == KM_NODE_MAP ? km_form_number(algebra, km_literal(algebra, 0))
                                                       : km_form_of(algebra, node->children[0]);
    switch (node->kind) {
    case KM_NODE_NEGATE: return km_form_scale(algebra, km_literal(algebra, -1), form);
    case KM_NODE_SUM: return over(algebra, KM_OP_ADD, node->scope, form);
    case KM_NODE_PRODUCT: return over(algebra, KM_OP_MULTIPLY, node->scope, form);
    case KM_NODE_NORM: return norm(algebra, node->scope, form);
    case KM_NODE_NORMALIZE: return normalized(algebra, form);
    case KM_NODE_RESCALE: return km_form_times(algebra, form, of_both_points(algebra, node->children[1]));
    case KM_NODE_MAP:
        for (size_t k = 0; k < node->count; k++)
            form = km_form_add(algebra, form, km_literal(algebra, 1), of_both_points(algebra, node->children[k]));
        return form;
    case KM_NODE_OPERATION:
        for (size_t k = 1; k < node->count; k++)
            form = operate(algebra, node->op, form, km_form_of(algebra, node->children[k]));
        return node->count == 1 ? apply(algebra, node->op, form) : form;
    default: return form; /* on(), embed() and chordal() have given their scopes to what is below */
    }
}

const km_formula *km_form_substitute(km_algebra *algebra, const km_formula *form, uint32_t x, uint32_t z)
{
    KM_SCRATCH(scratch);
    km_formula moved = *form;
    if (!form->sides)
        return form;
    moved.sides = (form->sides & KM_IN_X ? x : 0) | (form->sides & KM_IN_Z ? z : 0);
    if (form->kind == KM_FORM_POINT)
        return moved.sides ? km_form_intern(algebra, moved) : km_form_number(algebra, km_literal(algebra, 0));
    /* A string has no origin. A caller's kernel need not be symmetric, and K(x,z) of normalize() needs K(z,z). */
    const bool rigid = form->kind == KM_FORM_OPAQUE || km_is_function(form, KM_OP_COSINE);
    part *parts = km_alloc(&scratch, form->count, sizeof *parts);
    algebra->arena->failed |= scratch.failed;
    if ((rigid && (!x || x != z)) || km_is_exhausted(algebra))
        return &algebra->undefined;
    for (size_t k = 0; k < form->count; k++)
        parts[k] = (part){km_form_substitute(algebra, form->parts[k].form, x, z), form->parts[k].weight};
    switch (form->kind) {
    case KM_FORM_SUM: return km_form_sum(algebra, form->constant, parts, form->count);
    case KM_FORM_PRODUCT: return km_form_product(algebra, parts, form->count);
    case KM_FORM_FUNCTION:
        return km_form_function(algebra, form->op, parts[0].form, form->count > 1 ? parts[1].form : NULL);
    case KM_FORM_OVER: return km_form_over(algebra, form->op, form->scope, parts[0].form);
    default: return km_form_intern(algebra, moved);
    }
}
