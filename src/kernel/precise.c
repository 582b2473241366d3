#include "kernel/precise.h"

#include "kernel/named.h"

#include <float.h>
#include <math.h>

typedef struct {
    km_context *ctx;
    const km_points *points;
    km_status *status;
    uint32_t x, z;
    size_t nth; /* the feature that a sum has reached */
} walker;

static long double walk(walker at, const km_node *node);

/* Clamps a cosine that rounding has taken just outside [-1, 1], as the vector code does. */
static long double clamp_cosine(long double a)
{
    return fabsl(a) > 1 && fabsl(a) - 1 <= 4 * DBL_EPSILON ? copysignl(1, a) : a;
}

static long double operate(km_op op, long double a, long double b)
{
    switch (op) {
    case KM_OP_EXP: return expl(a);
    case KM_OP_LOG: return logl(a);
    case KM_OP_SQRT: return sqrtl(a);
    case KM_OP_ABS: return fabsl(a);
    case KM_OP_TANH: return tanhl(a);
    case KM_OP_SIN: return sinl(a);
    case KM_OP_COS: return cosl(a);
    case KM_OP_ACOS: return acosl(clamp_cosine(a));
    case KM_OP_ADD: return a + b;
    case KM_OP_SUBTRACT: return a - b;
    case KM_OP_MULTIPLY: return a * b;
    case KM_OP_DIVIDE: return a / b;
    case KM_OP_POWER: return powl(a, b);
    case KM_OP_MIN: return fminl(a, b);
    case KM_OP_MAX: return fmaxl(a, b);
    case KM_OP_EQUAL: return a == b;
    default: return a == 0 && b == 0 ? 0 : clamp_cosine(a / b);
    }
}

static long double feature(walker at, uint32_t point, uint32_t index)
{
    return km_matrix_at(&at.points->numbers, point, index);
}

static long double term(km_metric metric, long double x, long double z)
{
    return metric == KM_METRIC_DOT ? x * z : metric == KM_METRIC_L1 ? fabsl(x - z) : (x - z) * (x - z);
}

static long double sum_over_rows(km_metric metric, km_row x, km_row z)
{
    long double sum = 0;
    for (size_t a = 0, b = 0; a < x.count || b < z.count;) {
        const uint32_t i = a < x.count ? km_row_index(x, a) : KM_NONE, j = b < z.count ? km_row_index(z, b) : KM_NONE;
        const double first = i <= j ? x.values[a++] : 0, second = j <= i ? z.values[b++] : 0;
        sum += term(metric, first, second);
    }
    return sum;
}

/* The map itself is taken in double: whatever it gives, the kernel must hold there. */
static long double measure_embedded(walker at, const km_node *node)
{
    KM_SCRATCH(scratch);
    const km_metric metric = node->definition->metric;
    km_matrix embedded[2];
    for (size_t side = 0; side < 2; side++) {
        const km_matrix point = km_matrix_subset(&scratch, &at.points->numbers, side ? &at.z : &at.x, 1);
        if (km_embed(at.ctx, &scratch, node->scope->embedding, &point, &embedded[side]) != KM_OK) {
            *at.status = KM_EMEMORY;
            return NAN;
        }
    }
    const long double sum = sum_over_rows(metric, km_matrix_row(&embedded[0], 0), km_matrix_row(&embedded[1], 0));
    return metric == KM_METRIC_SQUARED ? sqrtl(sum) : sum;
}

static long double measure_numbers(walker at, const km_node *node)
{
    const km_metric metric = node->definition->metric;
    const km_scope *scope = node->scope;
    if (scope->embedding)
        return measure_embedded(at, node);
    const bool whole = km_scope_is_whole(scope) && !at.points->numbers.view;
    long double sum = whole ? sum_over_rows(metric, km_matrix_row(&at.points->numbers, at.x),
                                            km_matrix_row(&at.points->numbers, at.z))
                            : 0;
    for (size_t k = 0; k < scope->count && !whole; k++) {
        const long double weight = scope->weights ? scope->weights[k] : 1;
        sum += term(metric, weight * feature(at, at.x, km_scope_feature(scope, k)),
                    weight * feature(at, at.z, km_scope_feature(scope, k)));
    }
    return metric == KM_METRIC_SQUARED ? sqrtl(sum) : sum;
}

/* A string or graph kernel. Counting kernels are exact. The others are left in double precision, since they have no
 * subtraction that could cancel. */
static km_status measure_objects(walker at, const km_node *node, long double *value)
{
    KM_SCRATCH(scratch);
    km_points pair;
    km_dictionary found;
    km_matrix counts;
    if (node->definition->object->entry) {
        *value = node->definition->object->entry(node, at.points, at.x, at.points, at.z, &scratch);
        return km_arena_check(at.ctx, &scratch);
    }
    KM_TRY(km_points_subset(at.ctx, &scratch, at.points, (const uint32_t[]){at.x, at.z}, 2, &pair));
    KM_TRY(km_count_features(at.ctx, &scratch, node, &pair, &(km_dictionary){0}, &found, &counts));
    *value = sum_over_rows(KM_METRIC_DOT, km_matrix_row(&counts, 0), km_matrix_row(&counts, 1));
    return KM_OK;
}

static long double walk_named(walker at, const km_node *node)
{
    long double value = 0;
    if (!node->definition->object)
        return node->body ? walk(at, node->body) : measure_numbers(at, node);
    if (*at.status == KM_OK)
        *at.status = measure_objects(at, node, &value);
    return value;
}

static long double on_diagonal(walker at, uint32_t point, const km_node *node)
{
    at.x = at.z = point;
    return walk(at, node);
}

static long double reduce_features(walker at, const km_node *node)
{
    long double result = node->kind == KM_NODE_PRODUCT;
    for (at.nth = 0; at.nth < node->scope->count; at.nth++) {
        const long double value = walk(at, node->children[0]);
        result = node->kind == KM_NODE_PRODUCT ? result * value
                                               : result + (node->kind == KM_NODE_NORM ? value * value : value);
    }
    return node->kind == KM_NODE_NORM ? sqrtl(result) : result;
}

static long double walk(walker at, const km_node *node)
{
    km_node *const *children = node->children;
    long double result = 0;
    if (node->constant)
        return node->value;
    switch (node->kind) {
    case KM_NODE_LIST: return walk(at, children[at.nth]);
    case KM_NODE_X:
    case KM_NODE_Z:
        return feature(at, node->kind == KM_NODE_X ? at.x : at.z,
                       node->feature == KM_NONE ? km_scope_feature(node->scope, at.nth) : node->feature);
    case KM_NODE_NEGATE: return -walk(at, children[0]);
    case KM_NODE_OPERATION:
        result = node->count == 1 ? operate(node->op, walk(at, children[0]), 0) : walk(at, children[0]);
        for (size_t k = 1; k < node->count; k++)
            result = operate(node->op, result, walk(at, children[k]));
        return result;
    case KM_NODE_MAP:
        for (size_t k = 0; k < node->count; k++)
            result += on_diagonal(at, at.x, children[k]) * on_diagonal(at, at.z, children[k]);
        return result;
    case KM_NODE_NORMALIZE:
        return operate(KM_OP_COSINE, walk(at, children[0]),
                       sqrtl(on_diagonal(at, at.x, children[0]) * on_diagonal(at, at.z, children[0])));
    case KM_NODE_RESCALE:
        return on_diagonal(at, at.x, children[1]) * walk(at, children[0]) * on_diagonal(at, at.z, children[1]);
    case KM_NODE_EMBED:
    case KM_NODE_ON: return walk(at, children[0]);
    case KM_NODE_NAMED: return walk_named(at, node);
    default: return reduce_features(at, node);
    }
}

km_status km_precise_entry(km_context *ctx, const km_node *root, const km_points *points, uint32_t i, uint32_t j,
                           long double *value)
{
    km_status status = KM_OK;
    *value = walk((walker){ctx, points, &status, i, j, 0}, root);
    return status;
}
