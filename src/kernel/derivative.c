/* The chain rule over a bound tree. A part that does not depend on the hyperparameter gives the constant 0, which the
 * steps fold away along with all that it multiplies. */
#include "kernel/unroll.h"

typedef struct {
    km_unroller *unroller;
    size_t hyperparameter;
    km_viewpoint view;
} slope_of;

static uint32_t value(slope_of at, const km_node *node)
{
    return km_unroll(at.unroller, node, at.view);
}

static uint32_t constant(slope_of at, double number)
{
    return km_step_constant(&at.unroller->list, number);
}

static uint32_t unary(slope_of at, km_op op, uint32_t a)
{
    return km_step_unary(&at.unroller->list, op, a);
}

static uint32_t affine(slope_of at, double scale, uint32_t a, double offset)
{
    return km_step_affine(&at.unroller->list, scale, a, offset);
}

static uint32_t binary(slope_of at, km_op op, uint32_t a, uint32_t b)
{
    const km_steps *list = &at.unroller->list;
    const bool vanishes = km_step_is_zero(list, a) ? op == KM_OP_MULTIPLY || op == KM_OP_DIVIDE || op == KM_OP_COSINE
                                                   : km_step_is_zero(list, b) && op == KM_OP_MULTIPLY;
    return vanishes ? constant(at, 0) : km_step_binary(&at.unroller->list, op, a, b);
}

static uint32_t times(slope_of at, uint32_t a, uint32_t b)
{
    return binary(at, KM_OP_MULTIPLY, a, b);
}

static uint32_t plus(slope_of at, uint32_t a, uint32_t b)
{
    return binary(at, KM_OP_ADD, a, b);
}

/* 0 for 0 / 0: where a distance is 0 it stays so, whatever the hyperparameter does. */
static uint32_t over(slope_of at, uint32_t a, uint32_t b)
{
    return binary(at, KM_OP_COSINE, a, b);
}

static slope_of alone(slope_of at, km_side_name side)
{
    at.view.x = at.view.z = side;
    return at;
}

static uint32_t slope(slope_of at, const km_node *node);

static uint32_t through_function(slope_of at, km_op op, uint32_t a, uint32_t da)
{
    const uint32_t f = unary(at, op, a);
    switch (op) {
    case KM_OP_EXP: return times(at, da, f);
    case KM_OP_LOG: return binary(at, KM_OP_DIVIDE, da, a);
    case KM_OP_SQRT: return over(at, da, affine(at, 2, f, 0));
    case KM_OP_ABS: return times(at, da, over(at, a, f));
    case KM_OP_TANH: return times(at, da, affine(at, -1, times(at, f, f), 1));
    case KM_OP_SIN: return times(at, da, unary(at, KM_OP_COS, a));
    case KM_OP_COS: return times(at, da, affine(at, -1, unary(at, KM_OP_SIN, a), 0));
    default: return over(at, da, affine(at, -1, unary(at, KM_OP_SIN, f), 0));
    }
}

/* b a^(b-1) da + a^b log(a) db, each taken as 0 where a is, unless b is 1. */
static uint32_t through_power(slope_of at, uint32_t a, uint32_t da, uint32_t b, uint32_t db)
{
    const uint32_t power = binary(at, KM_OP_POWER, a, b), vanished = binary(at, KM_OP_EQUAL, a, constant(at, 0));
    const uint32_t at_zero = times(at, vanished, binary(at, KM_OP_EQUAL, b, constant(at, 1)));
    const uint32_t of_base = plus(at, over(at, times(at, da, times(at, b, power)), a), times(at, da, at_zero));
    return plus(at, of_base, times(at, db, times(at, power, unary(at, KM_OP_LOG, plus(at, a, vanished)))));
}

static uint32_t through_operator(slope_of at, km_op op, uint32_t a, uint32_t da, uint32_t b, uint32_t db)
{
    const uint32_t f = km_step_binary(&at.unroller->list, op, a, b);
    switch (op) {
    case KM_OP_ADD:
    case KM_OP_SUBTRACT: return binary(at, op, da, db);
    case KM_OP_MULTIPLY: return plus(at, times(at, da, b), times(at, a, db));
    case KM_OP_DIVIDE:
    case KM_OP_COSINE: return binary(at, op, binary(at, KM_OP_SUBTRACT, da, times(at, f, db)), b);
    case KM_OP_POWER: return through_power(at, a, da, b, db);
    case KM_OP_EQUAL: return constant(at, 0);
    default: return plus(at, db, times(at, binary(at, KM_OP_SUBTRACT, da, db), binary(at, KM_OP_EQUAL, f, a)));
    }
}

/* Of l1, or of dist^2: feature k counts with the factor width_k^power, squared for dist. */
static uint32_t through_widths(slope_of at, const km_node *measure)
{
    const km_scope *scope = measure->scope;
    const bool squared = km_node_is(measure, "dist");
    uint32_t sum = constant(at, 0);
    for (size_t k = 0; scope->widths && k < scope->count && at.view.x != at.view.z; k++) {
        const km_node *width = scope->widths->children[k];
        const uint32_t change = slope(at, width), feature = km_scope_feature(scope, k);
        if (km_step_is_zero(&at.unroller->list, change))
            continue;
        const uint32_t gap = binary(at, KM_OP_SUBTRACT, km_step_feature(&at.unroller->list, at.view.x, feature),
                                    km_step_feature(&at.unroller->list, at.view.z, feature));
        const double factor = scope->power / width->value * scope->weights[k] * (squared ? 2 * scope->weights[k] : 1);
        sum = plus(at, sum,
                   times(at, affine(at, factor, change, 0), squared ? times(at, gap, gap) : unary(at, KM_OP_ABS, gap)));
    }
    return sum;
}

static uint32_t through_operation(slope_of at, const km_node *node)
{
    const km_node *first = node->children[0];
    if (node->op == KM_OP_POWER && km_node_is(first, "dist") && node->children[1]->kind == KM_NODE_NUMBER &&
        node->children[1]->value == 2 && !node->children[1]->hyperparameter)
        return through_widths(at, first);
    uint32_t a = value(at, first), da = slope(at, first);
    for (size_t k = 1; k < node->count; k++) {
        const uint32_t b = value(at, node->children[k]);
        da = through_operator(at, node->op, a, da, b, slope(at, node->children[k]));
        a = km_step_binary(&at.unroller->list, node->op, a, b);
    }
    return node->count == 1 ? through_function(at, node->op, a, da) : da;
}

static uint32_t through_features(slope_of at, const km_node *node)
{
    const km_op op = node->kind == KM_NODE_PRODUCT ? KM_OP_MULTIPLY : KM_OP_ADD;
    uint32_t total = constant(at, op == KM_OP_MULTIPLY), change = constant(at, 0);
    for (at.view.element = 0; at.view.element < node->scope->count && at.unroller->visits < KM_MOST_VISITS;
         at.view.element++) {
        uint32_t term = value(at, node->children[0]), part = slope(at, node->children[0]);
        if (node->kind == KM_NODE_NORM) {
            part = affine(at, 2, times(at, part, term), 0);
            term = times(at, term, term);
        }
        change = through_operator(at, op, total, change, term, part);
        total = binary(at, op, total, term);
    }
    return node->kind == KM_NODE_NORM ? through_function(at, KM_OP_SQRT, total, change) : change;
}

/* Of f(x) f(z), which is left in *product. */
static uint32_t through_both(slope_of at, const km_node *f, uint32_t *product)
{
    const slope_of x = alone(at, at.view.x), z = alone(at, at.view.z);
    *product = times(at, value(x, f), value(z, f));
    return through_operator(at, KM_OP_MULTIPLY, value(x, f), slope(x, f), value(z, f), slope(z, f));
}

static uint32_t slope(slope_of at, const km_node *node)
{
    km_node *const *children = node->children;
    uint32_t change = constant(at, node->hyperparameter == at.hyperparameter + 1), both = 0;
    if (++at.unroller->visits >= KM_MOST_VISITS)
        return change;
    switch (node->kind) {
    case KM_NODE_NUMBER: return node->body ? slope(at, node->body) : change;
    case KM_NODE_LIST: return slope(at, children[at.view.element]);
    case KM_NODE_X:
    case KM_NODE_Z: return change;
    case KM_NODE_NEGATE: return affine(at, -1, slope(at, children[0]), 0);
    case KM_NODE_OPERATION: return through_operation(at, node);
    case KM_NODE_MAP:
        for (size_t k = 0; k < node->count; k++)
            change = plus(at, change, through_both(at, children[k], &both));
        return change;
    case KM_NODE_NORMALIZE:
        change = through_both(at, children[0], &both);
        return through_operator(at, KM_OP_COSINE, value(at, children[0]), slope(at, children[0]),
                                unary(at, KM_OP_SQRT, both), through_function(at, KM_OP_SQRT, both, change));
    case KM_NODE_RESCALE:
        change = through_both(at, children[1], &both);
        return through_operator(at, KM_OP_MULTIPLY, value(at, children[0]), slope(at, children[0]), both, change);
    case KM_NODE_ON: return slope(at, children[0]);
    case KM_NODE_NAMED:
        if (node->body)
            return slope(at, node->body);
        change = node->definition->object ? change : through_widths(at, node);
        return km_node_is(node, "dist") ? over(at, change, affine(at, 2, value(at, node), 0)) : change;
    default: return through_features(at, node);
    }
}

uint32_t km_unroll_derivative(km_unroller *unroller, const km_node *node, km_viewpoint view, size_t hyperparameter)
{
    return slope((slope_of){unroller, hyperparameter, view}, node);
}
