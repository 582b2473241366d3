#include "kernel/steps.h"

#include <math.h>

/* Returns the number of the step, reusing an equal one if there is one: common subexpression elimination. */
static uint32_t add(km_steps *list, km_step step)
{
    const uint32_t number = km_dictionary_add(list->arena, &list->keys, &step, sizeof step);
    if (number == KM_NONE || !KM_RESERVE(list->arena, list->steps, (size_t)number + 1))
        return 0;
    list->steps[number] = step;
    return number;
}

static km_step step_at(const km_steps *list, uint32_t number)
{
    return list->arena->failed ? (km_step){KM_DO_CONSTANT} : list->steps[number];
}

bool km_step_is_zero(const km_steps *list, uint32_t number)
{
    return step_at(list, number).action == KM_DO_CONSTANT && step_at(list, number).offset == 0;
}

static bool is_map(km_step step, km_op op)
{
    return step.action == KM_DO_MAP && step.op == op;
}

static bool is_multiple(km_step step)
{
    return is_map(step, KM_OP_AFFINE) && step.offset == 0;
}

static bool is_squared_distance(const km_steps *list, km_step step)
{
    return step.action == KM_DO_MEASURE && km_node_is(list->measures[step.source].node, "dist") &&
           list->measures[step.source].gamma == 0;
}

static bool is_distance(const km_steps *list, km_step step)
{
    return is_map(step, KM_OP_SQRT) && is_squared_distance(list, step_at(list, step.a));
}

static uint32_t add_map(km_steps *list, km_op op, uint32_t a, uint32_t b)
{
    return add(list, (km_step){KM_DO_MAP, op, a, b, .depends = step_at(list, a).depends | step_at(list, b).depends});
}

uint32_t km_step_constant(km_steps *list, double value)
{
    return add(list, (km_step){KM_DO_CONSTANT, .offset = value});
}

uint32_t km_step_feature(km_steps *list, km_side_name side, uint32_t feature)
{
    return add(list, (km_step){KM_DO_FEATURE, .source = feature, .depends = 1U << side});
}

bool km_same_measure(km_measure a, km_measure b)
{
    bool same = a.gamma == b.gamma && a.node->definition == b.node->definition && a.node->scope == b.node->scope;
    for (size_t k = 0; same && k < a.node->count; k++)
        same = km_argument(a.node, k) == km_argument(b.node, k);
    return same;
}

static uint32_t add_measure(km_steps *list, km_measure measure, uint32_t depends)
{
    uint32_t m = 0;
    while (m < list->measure_count && !km_same_measure(list->measures[m], measure))
        m++;
    if (!KM_RESERVE(list->arena, list->measures, (size_t)m + 1))
        return 0;
    if (m == list->measure_count)
        list->measures[list->measure_count++] = measure;
    return add(list, (km_step){depends == KM_OF_BOTH ? KM_DO_MEASURE : KM_DO_SELF, .source = m, .depends = depends});
}

uint32_t km_step_measure(km_steps *list, const km_node *node, km_side_name x, km_side_name z)
{
    if (x == z && (km_node_is(node, "dist") || km_node_is(node, "l1")))
        return km_step_constant(list, 0);
    const uint32_t measure = add_measure(list, (km_measure){node, 0}, 1U << x | 1U << z);
    return km_node_is(node, "dist") ? add_map(list, KM_OP_SQRT, measure, measure) : measure;
}

uint32_t km_step_size(km_steps *list, const km_node *node, km_side_name side)
{
    return add_measure(list, (km_measure){node, 0}, 1U << side);
}

uint32_t km_step_affine(km_steps *list, double scale, uint32_t a, double offset)
{
    const km_step inner = step_at(list, a);
    if (inner.action == KM_DO_CONSTANT || scale == 0)
        return km_step_constant(list, inner.action == KM_DO_CONSTANT ? scale * inner.offset + offset : offset);
    if (is_multiple(inner) && isnormal(scale * inner.scale) && !list->as_written)
        return km_step_affine(list, scale * inner.scale, inner.a, offset);
    if (scale == 1 && offset == 0)
        return a;
    return add(list, (km_step){KM_DO_MAP, KM_OP_AFFINE, a, a, 0, inner.depends, scale, offset});
}

uint32_t km_step_unary(km_steps *list, km_op op, uint32_t a)
{
    const km_step inner = step_at(list, a);
    if (inner.action == KM_DO_CONSTANT)
        return km_step_constant(list, km_operate(op, inner.offset, 0));
    /* exp(-gamma dist^2) becomes one measure, which has a fused tile. */
    if (op == KM_OP_EXP && is_multiple(inner) && inner.scale < 0 && is_squared_distance(list, step_at(list, inner.a)))
        return add_measure(list, (km_measure){list->measures[step_at(list, inner.a).source].node, -inner.scale},
                           KM_OF_BOTH);
    return add_map(list, op, a, a);
}

/* base^power by repeated squaring and a square root, where the power is a multiple of 1/2: pow costs twenty times more.
 * dist^p becomes (dist^2)^(p/2), which saves the root. */
static uint32_t raise(km_steps *list, uint32_t base, double power)
{
    enum { MAX_EXPANDED_POWER = 32 }; /* the rounding error of repeated squaring grows with the power */
    const km_step step = step_at(list, base);
    if (power == 0 || power == 1)
        return power == 0 ? km_step_constant(list, 1) : base;
    if (is_multiple(step) && step.scale > 0 && is_distance(list, step_at(list, step.a)))
        return km_step_affine(list, pow(step.scale, power), raise(list, step.a, power), 0);
    if (is_distance(list, step))
        return raise(list, step.a, power / 2);
    if (2 * power != floor(2 * power) || fabs(power) > MAX_EXPANDED_POWER)
        return add_map(list, KM_OP_POWER, base, km_step_constant(list, power));
    if (power < 0)
        return add_map(list, KM_OP_DIVIDE, km_step_constant(list, 1), raise(list, base, -power));
    if (power != floor(power))
        return km_step_binary(list, KM_OP_MULTIPLY, raise(list, base, floor(power)),
                              km_step_unary(list, KM_OP_SQRT, base));
    const uint32_t half = raise(list, base, floor(power / 2)), square = add_map(list, KM_OP_MULTIPLY, half, half);
    return fmod(power, 2) == 0 ? square : add_map(list, KM_OP_MULTIPLY, square, base);
}

uint32_t km_step_binary(km_steps *list, km_op op, uint32_t a, uint32_t b)
{
    const km_step first = step_at(list, a), second = step_at(list, b);
    const double value = second.offset;
    if (first.action == KM_DO_CONSTANT && second.action == KM_DO_CONSTANT)
        return km_step_constant(list, km_operate(op, first.offset, value));
    if (first.action == KM_DO_CONSTANT && op == KM_OP_SUBTRACT)
        return km_step_affine(list, -1, b, first.offset);
    if (first.action == KM_DO_CONSTANT && (op == KM_OP_ADD || op == KM_OP_MULTIPLY))
        return km_step_binary(list, op, b, a);
    if (op == KM_OP_MULTIPLY && a == b)
        return raise(list, a, 2);
    if (second.action != KM_DO_CONSTANT)
        return add_map(list, op, a, b);
    switch (op) {
    case KM_OP_ADD: return km_step_affine(list, 1, a, value);
    case KM_OP_SUBTRACT: return km_step_affine(list, 1, a, -value);
    case KM_OP_MULTIPLY: return km_step_affine(list, value, a, 0);
    case KM_OP_DIVIDE:
        return list->as_written || !isnormal(1 / value) ? add_map(list, op, a, b)
                                                        : km_step_affine(list, 1 / value, a, 0);
    case KM_OP_POWER: return raise(list, a, value);
    case KM_OP_LOG_MATERN: return add(list, (km_step){KM_DO_MAP, op, a, a, 0, first.depends, .offset = value});
    default: return add_map(list, op, a, b);
    }
}
