/* Forward-mode symbolic differentiation of a bound tree by one hyperparameter or measure. da is the derivative of a. A
 * subtree that does not depend on the variable has the derivative 0, and products with it are folded away. */
#include "kernel/unroll.h"

#include <float.h>

typedef struct {
    km_unroller *unroller;
    km_variable by;
    km_viewpoint view;
} derivation;

static uint32_t value(derivation at, const km_node *node)
{
    return km_unroll(at.unroller, node, at.view);
}

static uint32_t constant(derivation at, double number)
{
    return km_step_constant(&at.unroller->list, number);
}

static uint32_t unary(derivation at, km_op op, uint32_t a)
{
    return km_step_unary(&at.unroller->list, op, a);
}

static uint32_t affine(derivation at, double scale, uint32_t a, double offset)
{
    return km_step_affine(&at.unroller->list, scale, a, offset);
}

static uint32_t binary(derivation at, km_op op, uint32_t a, uint32_t b)
{
    const km_steps *list = &at.unroller->list;
    const bool vanishes = km_step_is_zero(list, a) ? op == KM_OP_MULTIPLY || op == KM_OP_DIVIDE || op == KM_OP_COSINE
                                                   : km_step_is_zero(list, b) && op == KM_OP_MULTIPLY;
    return vanishes ? constant(at, 0) : km_step_binary(&at.unroller->list, op, a, b);
}

static uint32_t times(derivation at, uint32_t a, uint32_t b)
{
    return binary(at, KM_OP_MULTIPLY, a, b);
}

static uint32_t plus(derivation at, uint32_t a, uint32_t b)
{
    return binary(at, KM_OP_ADD, a, b);
}

/* a / b, with 0 / 0 = 0. A distance of 0 stays 0 for any hyperparameter, so its derivative is 0 and not NaN. By a
 * measure, a root has an infinite slope at 0, where two points meet. It is least there, so 0 is a subgradient. */
static uint32_t divide_or_zero(derivation at, uint32_t a, uint32_t b)
{
    if (at.by.measure)
        a = times(at, a, affine(at, -1, binary(at, KM_OP_EQUAL, b, constant(at, 0)), 1));
    return binary(at, KM_OP_COSINE, a, b);
}

static derivation on_diagonal(derivation at, km_side_name side)
{
    at.view.x = at.view.z = side;
    return at;
}

static uint32_t derivative(derivation at, const km_node *node);

static uint32_t d_function(derivation at, km_op op, uint32_t a, uint32_t da)
{
    const uint32_t f = unary(at, op, a);
    switch (op) {
    case KM_OP_EXP: return times(at, da, f);
    case KM_OP_LOG: return binary(at, KM_OP_DIVIDE, da, a);
    case KM_OP_SQRT: return divide_or_zero(at, da, affine(at, 2, f, 0));
    case KM_OP_ABS: return times(at, da, divide_or_zero(at, a, f));
    case KM_OP_TANH: return times(at, da, affine(at, -1, times(at, f, f), 1));
    case KM_OP_SINH: return times(at, da, unary(at, KM_OP_COSH, a));
    case KM_OP_COSH: return times(at, da, unary(at, KM_OP_SINH, a));
    case KM_OP_ATAN: return binary(at, KM_OP_DIVIDE, da, affine(at, 1, times(at, a, a), 1));
    case KM_OP_ASIN: return divide_or_zero(at, da, unary(at, KM_OP_SQRT, affine(at, -1, times(at, a, a), 1)));
    case KM_OP_SIN: return times(at, da, unary(at, KM_OP_COS, a));
    case KM_OP_COS: return times(at, da, affine(at, -1, unary(at, KM_OP_SIN, a), 0));
    default: return divide_or_zero(at, da, affine(at, -1, unary(at, KM_OP_SIN, f), 0)); /* acos */
    }
}

/* d(a^b) = b a^(b-1) da + a^b log(a) db. At a = 0 both terms are taken as 0, except that the first is da if b = 1. */
static uint32_t d_power(derivation at, uint32_t a, uint32_t da, uint32_t b, uint32_t db)
{
    const uint32_t power = binary(at, KM_OP_POWER, a, b), a_is_zero = binary(at, KM_OP_EQUAL, a, constant(at, 0));
    const uint32_t at_zero = times(at, a_is_zero, binary(at, KM_OP_EQUAL, b, constant(at, 1)));
    const uint32_t of_base =
        plus(at, divide_or_zero(at, times(at, da, times(at, b, power)), a), times(at, da, at_zero));
    return plus(at, of_base, times(at, db, times(at, power, unary(at, KM_OP_LOG, plus(at, a, a_is_zero)))));
}

/* By central differences in log q and in log nu. The step balances their error, step^2, with the table's over step. */
static uint32_t d_log_matern(derivation at, uint32_t q, uint32_t dq, uint32_t nu, uint32_t dnu)
{
    const double step = 0x1p-15;
    uint32_t along_q[2], along_nu[2];
    for (int side = 0; side < 2; side++) {
        const double factor = side ? 1 - step : 1 + step;
        along_q[side] = binary(at, KM_OP_LOG_MATERN, affine(at, factor, q, 0), nu);
        along_nu[side] = binary(at, KM_OP_LOG_MATERN, q, affine(at, factor, nu, 0));
    }
    const uint32_t by_q = divide_or_zero(at, times(at, dq, binary(at, KM_OP_SUBTRACT, along_q[0], along_q[1])), q);
    const uint32_t by_nu =
        times(at, binary(at, KM_OP_DIVIDE, dnu, nu), binary(at, KM_OP_SUBTRACT, along_nu[0], along_nu[1]));
    return affine(at, 1 / (2 * step), plus(at, by_q, by_nu), 0);
}

static uint32_t d_operator(derivation at, km_op op, uint32_t a, uint32_t da, uint32_t b, uint32_t db)
{
    const uint32_t f = km_step_binary(&at.unroller->list, op, a, b);
    switch (op) {
    case KM_OP_ADD:
    case KM_OP_SUBTRACT: return binary(at, op, da, db);
    case KM_OP_MULTIPLY: return plus(at, times(at, da, b), times(at, a, db));
    case KM_OP_DIVIDE:
    case KM_OP_COSINE: return binary(at, op, binary(at, KM_OP_SUBTRACT, da, times(at, f, db)), b);
    case KM_OP_POWER: return d_power(at, a, da, b, db);
    case KM_OP_EQUAL: return constant(at, 0);
    case KM_OP_LOG_MATERN: return d_log_matern(at, a, da, b, db);
    default: /* min or max: da where a is chosen, else db */
        return plus(at, db, times(at, binary(at, KM_OP_SUBTRACT, da, db), binary(at, KM_OP_EQUAL, f, a)));
    }
}

/* matches = sum_k w_k [x_k = z_k] */
static uint32_t d_weighted_matches(derivation at, const km_scope *scope)
{
    km_steps *list = &at.unroller->list;
    uint32_t sum = constant(at, 0);
    for (size_t k = 0; scope->widths && !scope->embedding && k < scope->count; k++) {
        const uint32_t feature = km_scope_feature(scope, k);
        const uint32_t match = binary(at, KM_OP_EQUAL, km_step_feature(list, at.view.x, feature),
                                      km_step_feature(list, at.view.z, feature));
        sum = plus(at, sum, times(at, derivative(at, scope->widths->children[k]), match));
    }
    return sum;
}

/* The derivative of dot, l1, dist^2 or matches; or where both points are one, of that point's size. */
static uint32_t d_measure(derivation at, const km_node *measure)
{
    const km_node *by = at.by.measure;
    if (!by)
        return km_node_is(measure, "matches") ? d_weighted_matches(at, measure->scope) : constant(at, 0);
    const bool same_points = at.view.z == KM_RIGHT && at.view.x == (at.by.with_itself ? KM_RIGHT : KM_LEFT);
    return constant(at, same_points && measure->definition == by->definition && measure->scope == by->scope);
}

static bool grows_exponentially(const km_node *node)
{
    return !node->constant &&
           (km_is_operation(node, KM_OP_EXP) || km_is_operation(node, KM_OP_SINH) || km_is_operation(node, KM_OP_COSH));
}

/* Where exp(t) overflows, 1/(1 + exp(t)) is still 0, and so is its derivative. That has the divisor's derivative times
 * 0 in it, which must therefore be finite. */
static uint32_t d_operand(derivation at, const km_node *node, size_t k)
{
    const uint32_t change = derivative(at, node->children[k]);
    const bool divides = k ? node->op == KM_OP_DIVIDE : node->op == KM_OP_POWER;
    if (!divides || !km_node_any(node->children[k], grows_exponentially))
        return change;
    return binary(at, KM_OP_MAX, binary(at, KM_OP_MIN, change, constant(at, DBL_MAX)), constant(at, -DBL_MAX));
}

static uint32_t d_operation(derivation at, const km_node *node)
{
    const km_node *first = node->children[0];
    if (node->op == KM_OP_POWER && km_node_is(first, "dist") && node->children[1]->kind == KM_NODE_NUMBER &&
        node->children[1]->value == 2 && !node->children[1]->hyperparameter)
        return d_measure(at, first);
    uint32_t a = value(at, first), da = d_operand(at, node, 0);
    for (size_t k = 1; k < node->count; k++) {
        const uint32_t b = value(at, node->children[k]);
        da = d_operator(at, node->op, a, da, b, d_operand(at, node, k));
        a = km_step_binary(&at.unroller->list, node->op, a, b);
    }
    return node->count == 1 ? d_function(at, node->op, a, da) : da;
}

/* The derivative of sum(), prod() or norm() over the features. */
static uint32_t d_reduction(derivation at, const km_node *node)
{
    if (node->sized_by) {
        const derivation point = on_diagonal(at, km_side_of_norm(node, at.view));
        const uint32_t change = d_measure(point, node->sized_by);
        return node->kind == KM_NODE_NORM ? d_function(at, KM_OP_SQRT, value(point, node->sized_by), change) : change;
    }
    const km_op op = node->kind == KM_NODE_PRODUCT ? KM_OP_MULTIPLY : KM_OP_ADD;
    uint32_t total = constant(at, op == KM_OP_MULTIPLY), change = constant(at, 0);
    for (at.view.element = 0; at.view.element < node->scope->count && at.unroller->visits < KM_MOST_VISITS;
         at.view.element++) {
        uint32_t term = value(at, node->children[0]), part = derivative(at, node->children[0]);
        if (node->kind == KM_NODE_NORM) {
            part = affine(at, 2, times(at, part, term), 0);
            term = times(at, term, term);
        }
        change = d_operator(at, op, total, change, term, part);
        total = binary(at, op, total, term);
    }
    return node->kind == KM_NODE_NORM ? d_function(at, KM_OP_SQRT, total, change) : change;
}

/* The derivative of f(x) f(z). The product itself goes to *product. */
static uint32_t d_outer_product(derivation at, const km_node *f, uint32_t *product)
{
    const derivation x = on_diagonal(at, at.view.x), z = on_diagonal(at, at.view.z);
    *product = times(at, value(x, f), value(z, f));
    return d_operator(at, KM_OP_MULTIPLY, value(x, f), derivative(x, f), value(z, f), derivative(z, f));
}

static uint32_t derivative(derivation at, const km_node *node)
{
    km_node *const *children = node->children;
    uint32_t change = constant(at, node->hyperparameter == at.by.hyperparameter + 1), both = 0;
    if (++at.unroller->visits >= KM_MOST_VISITS)
        return change;
    switch (node->kind) {
    case KM_NODE_NUMBER: return node->body ? derivative(at, node->body) : change;
    case KM_NODE_LIST: return derivative(at, children[at.view.element]);
    case KM_NODE_X:
    case KM_NODE_Z: return change;
    case KM_NODE_NEGATE: return affine(at, -1, derivative(at, children[0]), 0);
    case KM_NODE_OPERATION: return d_operation(at, node);
    case KM_NODE_MAP:
        for (size_t k = 0; k < node->count; k++)
            change = plus(at, change, d_outer_product(at, children[k], &both));
        return change;
    case KM_NODE_NORMALIZE:
        change = d_outer_product(at, children[0], &both);
        return d_operator(at, KM_OP_COSINE, value(at, children[0]), derivative(at, children[0]),
                          unary(at, KM_OP_SQRT, both), d_function(at, KM_OP_SQRT, both, change));
    case KM_NODE_RESCALE:
        change = d_outer_product(at, children[1], &both);
        return d_operator(at, KM_OP_MULTIPLY, value(at, children[0]), derivative(at, children[0]), both, change);
    case KM_NODE_CHORDAL:
    case KM_NODE_EMBED:
    case KM_NODE_ON: return derivative(at, children[0]);
    case KM_NODE_NAMED:
        if (node->body)
            return derivative(at, node->body);
        if (at.view.x == at.view.z && km_node_is(node, "l1"))
            return constant(at, 0);
        change = node->definition->object ? change : d_measure(at, node);
        return km_node_is(node, "dist") ? divide_or_zero(at, change, affine(at, 2, value(at, node), 0)) : change;
    default: return d_reduction(at, node);
    }
}

uint32_t km_unroll_derivative(km_unroller *unroller, const km_node *node, km_viewpoint view, km_variable by)
{
    return derivative((derivation){unroller, by, view}, node);
}
