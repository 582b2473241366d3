/* What only the data can tell of a kernel that is to be tuned:
 *
 * - which free names are locations, as c is in x - c, and where those should start;
 * - which sums are of kernels, as 2*rbf + 1 is, and which are formulas, as 4*dist + 1 is. Weights on a formula's terms
 *   would make something that is no kernel. */
#include "kernel/binding.h"

#include "kernel/named.h"
#include "kernel/precise.h"

#include <math.h>
#include <stdlib.h>

/* How a free name is used. */
typedef struct {
    const km_node *coordinate; /* the first that it is a place on */
    double sign;               /* -1 if it is added to that, as in x + c */
    bool otherwise;            /* it is also used as no location */
} usage;

typedef struct {
    km_context *ctx;
    km_arena *arena;
    const char *source;
    const km_feature_layout *layout;
    km_overrides trial; /* with the free names alone as hyperparameters */
} survey;

static km_status bind_trial(const survey *s, const km_node **root)
{
    km_expression kernel;
    KM_TRY(km_expression_parse(s->ctx, s->arena, s->source, &kernel));
    *root = kernel.root;
    return km_expression_bind(s->ctx, s->arena, &kernel, s->layout, &s->trial);
}

/* Row k of `count` that run evenly from the first to the last. */
static uint32_t sample_row(const km_points *points, size_t k, size_t count)
{
    return (uint32_t)(k * (points->count - 1) / (count - 1));
}

static bool is_object_kernel(const km_node *node)
{
    return node->kind == KM_NODE_NAMED && node->definition->object;
}

/* Tests that 2 x 2 matrices, of neighbouring rows and of distant ones, are finite, symmetric and positive
 * semi-definite. A part of a formula fails that plainly: it is 0 on the diagonal, or negative, or of one point. Kernels
 * of strings and graphs are not ready to be computed yet, and pass. */
static km_status acts_as_kernel(const survey *s, const km_node *node, bool *passes)
{
    enum { PAIRS = 24 };
    const double slack = 1e-9;
    const km_points *points = s->trial.points;
    *passes = true;
    if (km_node_any(node, is_object_kernel))
        return KM_OK;
    for (size_t k = 0; k < PAIRS && *passes; k++) {
        const uint32_t x = sample_row(points, k, PAIRS),
                       z = (uint32_t)((x + (k % 2 ? 1 : points->count / 3)) % points->count);
        km_precise block[] = {{x, x}, {z, z}, {x, z}, {z, x}};
        KM_TRY(km_precise_entries(s->ctx, node, points, block, KM_COUNT(block)));
        const double bound = sqrt(block[0].value) * sqrt(block[1].value), rounding = slack * bound + 1e-150;
        *passes = isfinite(bound) && fabs(block[2].value) <= bound + rounding &&
                  fabs(block[2].value - block[3].value) <= rounding;
    }
    return KM_OK;
}

static km_status find_formulas(const survey *s, const km_node *node, km_hyperparameters *found)
{
    const bool sum = km_is_operation(node, KM_OP_ADD);
    if (node->constant || !(sum || km_is_operation(node, KM_OP_MULTIPLY)))
        return KM_OK;
    for (size_t k = 0; k < 2; k++) {
        bool is_kernel = true;
        if (sum)
            KM_TRY(acts_as_kernel(s, node->children[k], &is_kernel));
        if (!is_kernel)
            km_dictionary_add(found->arena, &found->formulas, &node->children[1]->at, sizeof node->at);
        KM_TRY(find_formulas(s, node->children[k], found));
    }
    return KM_OK;
}

/* Whether it is a x + b, for one feature of one point. */
static bool is_coordinate(const km_node *node)
{
    if (node->kind == KM_NODE_NEGATE)
        return is_coordinate(node->children[0]);
    if (node->kind != KM_NODE_OPERATION || node->op < KM_OP_ADD || node->op > KM_OP_DIVIDE)
        return node->kind == KM_NODE_X || node->kind == KM_NODE_Z;
    return (node->children[1]->constant && is_coordinate(node->children[0])) ||
           (node->children[0]->constant && node->op != KM_OP_DIVIDE && is_coordinate(node->children[1]));
}

/* Whether a zero of child k is a pole of the kernel, given whether a zero of the node is. */
static bool makes_pole(const km_node *node, size_t k, bool node_makes_pole)
{
    if (km_is_operation(node, KM_OP_DIVIDE) && k == 1)
        return true;
    if (km_is_operation(node, KM_OP_POWER))
        return node_makes_pole || node->children[1]->value < 0;
    return node_makes_pole && !km_is_operation(node, KM_OP_ADD) && !km_is_operation(node, KM_OP_EXP) &&
           !km_is_operation(node, KM_OP_COSH);
}

/* In 1/(x + c), c must stay clear of the data, so it is no location. */
static void find_usages(const km_node *node, bool pole, usage *usages)
{
    const bool compares =
        node->kind == KM_NODE_OPERATION && node->count == 2 && !pole &&
        (node->op == KM_OP_ADD || node->op == KM_OP_SUBTRACT || node->op == KM_OP_MIN || node->op == KM_OP_MAX);
    if (node->hyperparameter)
        usages[node->hyperparameter - 1].otherwise = true;
    if (node->kind == KM_NODE_NUMBER && node->body)
        find_usages(node->body, pole, usages);
    for (size_t k = 0; k < node->count; k++) {
        const uint32_t name = node->children[k]->hyperparameter;
        if (!name || !compares || !is_coordinate(node->children[1 - k]))
            find_usages(node->children[k], makes_pole(node, k, pole), usages);
        else if (!usages[name - 1].coordinate)
            usages[name - 1] =
                (usage){node->children[1 - k], node->op == KM_OP_ADD ? -1 : 1, usages[name - 1].otherwise};
    }
}

/* The span of the coordinate, with the start at that quantile. */
static km_status measure_coordinate(const survey *s, usage used, double quantile, km_hyperparameter_range *location)
{
    enum { SAMPLE = 256 };
    km_precise entries[SAMPLE];
    double places[SAMPLE];
    for (size_t k = 0; k < SAMPLE; k++)
        entries[k].x = entries[k].z = sample_row(s->trial.points, k, SAMPLE);
    KM_TRY(km_precise_entries(s->ctx, used.coordinate, s->trial.points, entries, SAMPLE));
    for (size_t k = 0; k < SAMPLE; k++)
        places[k] = used.sign * entries[k].value;
    qsort(places, SAMPLE, sizeof *places, km_compare_doubles);
    *location = (km_hyperparameter_range){
        .start = places[(size_t)(quantile * SAMPLE)], .likely_low = places[0], .likely_high = places[SAMPLE - 1]};
    return KM_OK;
}

static const km_declaration *declaration_of(const km_node *node, size_t hyperparameter)
{
    const km_declaration *found = node->hyperparameter == hyperparameter + 1 ? node->declared : NULL;
    for (size_t k = 0; k < node->count && !found; k++)
        found = declaration_of(node->children[k], hyperparameter);
    return found;
}

/* Several locations start apart, in the order that they are named. A name is none if the kernel breaks with it amid the
 * data, as log(x + c) and min(x - c, z - c) do. */
static km_status find_locations(const survey *s, const km_node *root, km_hyperparameters *found)
{
    km_hyperparameters *names = s->trial.hyperparameters;
    usage *usages = km_alloc(s->arena, names->names.count, sizeof *usages);
    size_t locations = 0, nth = 0;
    KM_TRY(km_arena_check(s->ctx, s->arena));
    find_usages(root, false, usages);
    for (size_t k = 0; k < names->names.count; k++)
        locations += !usages[k].otherwise;
    for (size_t k = 0; k < names->names.count; k++) {
        km_hyperparameter_range location;
        const km_node *moved = NULL;
        bool passes = false;
        if (usages[k].otherwise || !usages[k].coordinate)
            continue;
        KM_TRY(measure_coordinate(s, usages[k], (double)++nth / (double)(locations + 1), &location));
        const km_hyperparameter_range range = km_free_name_range(declaration_of(root, k), &location);
        names->values[k] = location.start;
        KM_TRY(bind_trial(s, &moved));
        KM_TRY(acts_as_kernel(s, moved, &passes));
        passes &= isnormal(location.likely_high - location.likely_low);
        names->values[k] = passes ? range.start : names->ranges[k].start;
        if (passes)
            km_add_hyperparameter(found, km_dictionary_key(&names->names, k), range);
    }
    return KM_OK;
}

km_status km_survey_kernel(km_context *ctx, const char *source, const km_feature_layout *layout,
                           const km_overrides *overrides)
{
    KM_SCRATCH(scratch);
    km_hyperparameters *found = overrides->hyperparameters, names = {&scratch, .surveyed = true};
    survey s = {ctx, &scratch, source, layout, *overrides};
    const km_node *root = NULL;
    s.trial.hyperparameters = &names;
    found->surveyed = true;
    KM_TRY(bind_trial(&s, &root));
    KM_TRY(find_locations(&s, root, found));
    if (found->everything) {
        KM_TRY(bind_trial(&s, &root));
        KM_TRY(find_formulas(&s, root, found));
    }
    return km_arena_check(ctx, found->arena);
}
