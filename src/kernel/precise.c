#include "kernel/precise.h"

#include "kernel/matern.h"
#include "kernel/unroll.h"

#include <float.h>
#include <math.h>

/* Twice a double's digits. MPFR has quick paths for fewer than 128 bits. */
#define NUMBER(name) MPFR_DECL_INIT(name, 2L * DBL_MANT_DIG)

typedef struct {
    km_context *ctx;
    const km_points *points;
    km_status *status;
    uint32_t x, z; /* z may be KM_NONE for the origin, in a measure of numbers */
    size_t nth;    /* the feature that a sum has reached */
} walker;

static void walk(walker at, const km_node *node, mpfr_ptr result);

void km_operate_precisely(km_op op, mpfr_ptr result, mpfr_srcptr a, mpfr_srcptr b, mpfr_rnd_t rounding)
{
    static int (*const unary[])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {
        [KM_OP_AFFINE] = mpfr_set, [KM_OP_EXP] = mpfr_exp,   [KM_OP_LOG] = mpfr_log,   [KM_OP_SQRT] = mpfr_sqrt,
        [KM_OP_ABS] = mpfr_abs,    [KM_OP_TANH] = mpfr_tanh, [KM_OP_SIN] = mpfr_sin,   [KM_OP_COS] = mpfr_cos,
        [KM_OP_ACOS] = mpfr_acos,  [KM_OP_ASIN] = mpfr_asin, [KM_OP_ATAN] = mpfr_atan, [KM_OP_SINH] = mpfr_sinh,
        [KM_OP_COSH] = mpfr_cosh};
    static int (*const binary[])(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t) = {
        [KM_OP_ADD] = mpfr_add,   [KM_OP_SUBTRACT] = mpfr_sub, [KM_OP_MULTIPLY] = mpfr_mul, [KM_OP_DIVIDE] = mpfr_div,
        [KM_OP_POWER] = mpfr_pow, [KM_OP_MIN] = mpfr_min,      [KM_OP_MAX] = mpfr_max,      [KM_OP_COSINE] = mpfr_div};
    /* An angle past double's range would need as many digits of pi as it has, which may be millions. */
    if ((op == KM_OP_SIN || op == KM_OP_COS) && mpfr_regular_p(a) && mpfr_get_exp(a) > DBL_MAX_EXP)
        mpfr_set_nan(result);
    else if (op < KM_OP_ADD)
        unary[op](result, a, rounding);
    else if (op == KM_OP_LOG_MATERN)
        km_log_matern_precisely(result, a, mpfr_get_d(b, MPFR_RNDN));
    else if (op == KM_OP_EQUAL)
        mpfr_set_si(result, mpfr_equal_p(a, b) != 0, rounding);
    else if (op == KM_OP_COSINE && mpfr_zero_p(a) && mpfr_zero_p(b))
        mpfr_set_zero(result, 1);
    else
        binary[op](result, a, b, rounding);
}

/* Clamps a cosine that rounding has taken just outside [-1, 1], as the vector code does. */
static void clamp_cosine(mpfr_ptr cosine)
{
    const double nearest = mpfr_get_d(cosine, MPFR_RNDA);
    if (fabs(nearest) > 1 && fabs(nearest) <= 1 + 4 * DBL_EPSILON)
        mpfr_set_d(cosine, copysign(1, nearest), MPFR_RNDN);
}

/* a = op(a, b) */
static void operate(km_op op, mpfr_ptr a, mpfr_srcptr b)
{
    if (op == KM_OP_ACOS || op == KM_OP_ASIN)
        clamp_cosine(a);
    km_operate_precisely(op, a, a, b, MPFR_RNDN);
    if (op == KM_OP_COSINE)
        clamp_cosine(a);
}

static double feature(walker at, uint32_t point, uint32_t index)
{
    return point == KM_NONE ? 0 : km_matrix_at(&at.points->numbers, point, index);
}

/* Adds the measure's term for one feature, whose values, or whose match, are multiplied by `weight`. */
static void add_term(km_metric metric, double weight, double x, double z, mpfr_ptr sum)
{
    if (metric == KM_METRIC_MATCHES) {
        mpfr_add_d(sum, sum, x == z ? weight : 0, MPFR_RNDN);
        return;
    }
    if (metric == KM_METRIC_DOT ? x == 0 || z == 0 : x == z)
        return;
    NUMBER(term);
    NUMBER(other);
    mpfr_set_d(term, x, MPFR_RNDN);
    mpfr_set_d(other, z, MPFR_RNDN);
    if (weight != 1) {
        mpfr_mul_d(term, term, weight, MPFR_RNDN);
        mpfr_mul_d(other, other, weight, MPFR_RNDN);
    }
    operate(metric == KM_METRIC_DOT ? KM_OP_MULTIPLY : KM_OP_SUBTRACT, term, other);
    if (metric != KM_METRIC_DOT)
        operate(metric == KM_METRIC_L1 ? KM_OP_ABS : KM_OP_MULTIPLY, term, term);
    operate(KM_OP_ADD, sum, term);
}

static void add_rows(km_metric metric, km_row x, km_row z, mpfr_ptr sum)
{
    for (size_t a = 0, b = 0; a < x.count || b < z.count;) {
        const uint32_t i = a < x.count ? km_row_index(x, a) : KM_NONE, j = b < z.count ? km_row_index(z, b) : KM_NONE;
        const double first = i <= j ? x.values[a++] : 0, second = j <= i ? z.values[b++] : 0;
        add_term(metric, 1, first, second, sum);
    }
}

/* The map itself is taken in double: whatever it gives, the kernel must hold there. */
static km_status add_embedded(walker at, const km_node *node, mpfr_ptr sum)
{
    KM_SCRATCH(scratch);
    const km_matrix pair = km_matrix_subset(&scratch, &at.points->numbers, (const uint32_t[]){at.x, at.z}, 2);
    km_matrix embedded;
    KM_TRY(km_arena_check(at.ctx, &scratch));
    KM_TRY(km_embed(at.ctx, &scratch, node->scope->embedding, &pair, &embedded));
    for (size_t k = 0; k < embedded.columns; k++)
        add_term(node->definition->metric, km_scope_weight(node->scope, k), embedded.values[k],
                 embedded.values[embedded.columns + k], sum);
    return KM_OK;
}

static km_status measure_numbers(walker at, const km_node *node, mpfr_ptr sum)
{
    const km_metric metric = node->definition->metric;
    const km_scope *scope = node->scope;
    const km_matrix *numbers = &at.points->numbers;
    if (scope->embedding) {
        KM_TRY(add_embedded(at, node, sum));
    } else if (km_scope_is_whole(scope) && !numbers->view && metric != KM_METRIC_MATCHES) {
        add_rows(metric, km_matrix_row(numbers, at.x), at.z == KM_NONE ? (km_row){0} : km_matrix_row(numbers, at.z),
                 sum);
    } else {
        for (size_t k = 0; k < scope->count; k++)
            add_term(metric, km_scope_weight(scope, k), feature(at, at.x, km_scope_feature(scope, k)),
                     feature(at, at.z, km_scope_feature(scope, k)), sum);
    }
    if (metric == KM_METRIC_SQUARED)
        operate(KM_OP_SQRT, sum, NULL);
    return KM_OK;
}

/* A string or graph kernel. Counting kernels are exact. The others are left in double precision, since they have no
 * subtraction that could cancel. */
static km_status measure_objects(walker at, const km_node *node, mpfr_ptr sum)
{
    KM_SCRATCH(scratch);
    km_points pair;
    km_dictionary found;
    km_matrix counts;
    if (node->definition->object->entry) {
        mpfr_set_d(sum, node->definition->object->entry(node, at.points, at.x, at.points, at.z, &scratch), MPFR_RNDN);
        return km_arena_check(at.ctx, &scratch);
    }
    KM_TRY(km_points_subset(at.ctx, &scratch, at.points, (const uint32_t[]){at.x, at.z}, 2, &pair));
    KM_TRY(km_count_features(at.ctx, &scratch, node, &pair, &(km_dictionary){0}, &found, &counts));
    add_rows(KM_METRIC_DOT, km_matrix_row(&counts, 0), km_matrix_row(&counts, 1), sum);
    return KM_OK;
}

static void walk_named(walker at, const km_node *node, mpfr_ptr result)
{
    if (node->body)
        walk(at, node->body, result);
    else if (*at.status == KM_OK)
        *at.status = node->definition->object ? measure_objects(at, node, result) : measure_numbers(at, node, result);
}

/* f(x, x) f(z, z) */
static void diagonal_product(walker at, const km_node *f, mpfr_ptr result)
{
    NUMBER(at_z);
    walker first = at, second = at;
    first.z = at.x;
    second.x = at.z;
    walk(first, f, result);
    walk(second, f, at_z);
    operate(KM_OP_MULTIPLY, result, at_z);
}

static void reduce_features(walker at, const km_node *node, mpfr_ptr result)
{
    NUMBER(term);
    mpfr_set_si(result, node->kind == KM_NODE_PRODUCT, MPFR_RNDN);
    for (at.nth = 0; at.nth < node->scope->count; at.nth++) {
        walk(at, node->children[0], term);
        if (node->kind == KM_NODE_NORM)
            operate(KM_OP_MULTIPLY, term, term);
        operate(node->kind == KM_NODE_PRODUCT ? KM_OP_MULTIPLY : KM_OP_ADD, result, term);
    }
}

static void measure_size(walker at, const km_node *node, mpfr_ptr result)
{
    at.x = km_side_of_norm(node, (km_viewpoint){KM_LEFT, KM_RIGHT}) == KM_LEFT ? at.x : at.z;
    at.z = km_node_is(node->sized_by, "dot") ? at.x : KM_NONE;
    walk(at, node->sized_by, result);
}

static void walk_point(walker at, const km_node *node, mpfr_ptr result)
{
    const uint32_t index = node->feature == KM_NONE ? km_scope_feature(node->scope, at.nth) : node->feature;
    mpfr_set_d(result, feature(at, node->kind == KM_NODE_X ? at.x : at.z, index), MPFR_RNDN);
}

static void walk(walker at, const km_node *node, mpfr_ptr result)
{
    NUMBER(operand);
    km_node *const *children = node->children;
    mpfr_set_d(result, node->constant ? node->value : 0, MPFR_RNDN);
    if (node->constant)
        return;
    switch (node->kind) {
    case KM_NODE_LIST: walk(at, children[at.nth], result); break;
    case KM_NODE_X:
    case KM_NODE_Z: walk_point(at, node, result); break;
    case KM_NODE_NEGATE:
        walk(at, children[0], result);
        mpfr_neg(result, result, MPFR_RNDN);
        break;
    case KM_NODE_OPERATION:
        walk(at, children[0], result);
        if (node->count == 1)
            operate(node->op, result, result);
        for (size_t k = 1; k < node->count; k++) {
            walk(at, children[k], operand);
            operate(node->op, result, operand);
        }
        break;
    case KM_NODE_MAP:
        for (size_t k = 0; k < node->count; k++) {
            diagonal_product(at, children[k], operand);
            operate(KM_OP_ADD, result, operand);
        }
        break;
    case KM_NODE_NORMALIZE:
        walk(at, children[0], result);
        diagonal_product(at, children[0], operand);
        operate(KM_OP_SQRT, operand, NULL);
        operate(KM_OP_COSINE, result, operand);
        break;
    case KM_NODE_RESCALE:
        walk(at, children[0], result);
        diagonal_product(at, children[1], operand);
        operate(KM_OP_MULTIPLY, result, operand);
        break;
    case KM_NODE_CHORDAL:
    case KM_NODE_EMBED:
    case KM_NODE_ON: walk(at, children[0], result); break;
    case KM_NODE_NAMED: walk_named(at, node, result); break;
    default:
        (node->sized_by ? measure_size : reduce_features)(at, node, result);
        if (node->kind == KM_NODE_NORM)
            operate(KM_OP_SQRT, result, NULL);
    }
}

km_status km_precise_entries(km_context *ctx, const km_node *node, const km_points *points, km_precise *entries,
                             size_t count)
{
    NUMBER(entry);
    km_status status = KM_OK;
    for (size_t k = 0; k < count; k++) {
        walk((walker){ctx, points, &status, entries[k].x, entries[k].z, 0}, node, entry);
        entries[k].value = mpfr_get_d(entry, MPFR_RNDN);
        mpfr_sub_d(entry, entry, entries[k].value, MPFR_RNDN);
        entries[k].remainder = mpfr_get_d(entry, MPFR_RNDN);
    }
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE); /* which would leak when this thread ends */
    return status;
}
