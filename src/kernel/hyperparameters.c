#include "kernel/hyperparameters.h"

#include "kernel/expression.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* 1 if that is inside the bounds, and else their middle, or a step inside the only one. */
static double start_between(double low, double high)
{
    if (low < 1 && high > 1)
        return 1;
    if (isfinite(low) && isfinite(high))
        return low > 0 ? sqrt(low) * sqrt(high) : low / 2 + high / 2;
    return isfinite(low) ? 2 * low : high - fmax(fabs(high), 1);
}

km_hyperparameter_range km_free_name_range(const km_declaration *declared, const km_hyperparameter_range *location)
{
    const km_declaration given = declared ? *declared : (km_declaration){NAN, NAN, NAN};
    const bool either_sign = location || given.start <= 0 || given.high <= 0;
    km_hyperparameter_range range = {given.start, given.low, isnan(given.high) ? (double)INFINITY : given.high, NAN,
                                     NAN};
    if (isnan(range.low))
        range.low = either_sign ? -(double)INFINITY : 0;
    if (isfinite(given.high - given.low)) {
        range.likely_low = range.low;
        range.likely_high = range.high;
    } else if (location && location->likely_low < range.high && location->likely_high > range.low) {
        range.likely_low = fmax(location->likely_low, range.low);
        range.likely_high = fmin(location->likely_high, range.high);
    }
    if (isnan(range.start))
        range.start = location && location->start > range.low && location->start < range.high
                          ? location->start
                          : start_between(range.low, range.high);
    /* Factors suit only a positive number that may change by an order of magnitude. */
    range.linear = either_sign || range.low < 0 || range.high < 10 * range.low;
    return range;
}

uint32_t km_add_hyperparameter(km_hyperparameters *hyperparameters, const char *name, km_hyperparameter_range range)
{
    km_arena *arena = hyperparameters->arena;
    const uint32_t known = km_dictionary_find(&hyperparameters->names, name, strlen(name));
    const size_t count = hyperparameters->names.count;
    if (known != KM_NONE)
        return known;
    if (!KM_RESERVE(arena, hyperparameters->values, count + 1) ||
        !KM_RESERVE(arena, hyperparameters->ranges, count + 1))
        return KM_NONE;
    hyperparameters->values[count] = range.start;
    hyperparameters->ranges[count] = range;
    return km_dictionary_add(arena, &hyperparameters->names, name, strlen(name));
}

void km_turn_into_hyperparameter(km_hyperparameters *hyperparameters, const char *name, km_node *node)
{
    const km_declaration constant = {node->value, NAN, NAN};
    const uint32_t k = km_add_hyperparameter(hyperparameters, name,
                                             km_free_name_range(node->constant ? &constant : node->declared, NULL));
    if (k != KM_NONE)
        *node = (km_node){KM_NODE_NUMBER,
                          .at = node->at,
                          .declared = node->declared,
                          .constant = true,
                          .value = hyperparameters->values[k],
                          .hyperparameter = k + 1};
}

bool km_is_sum_of_kernels(const km_hyperparameters *hyperparameters, const km_node *node)
{
    return km_is_operation(node, KM_OP_ADD) &&
           (!hyperparameters ||
            km_dictionary_find(&hyperparameters->formulas, &node->children[1]->at, sizeof node->at) == KM_NONE);
}

static bool is_hyperparameter(const km_node *node)
{
    return node->hyperparameter || (node->kind == KM_NODE_NUMBER && node->body && km_has_hyperparameter(node->body));
}

bool km_has_hyperparameter(const km_node *node)
{
    return km_node_any(node, is_hyperparameter);
}

static bool is_fixed(const km_node *node)
{
    return node->fixed;
}

void km_offer_hyperparameter(km_hyperparameters *hyperparameters, size_t at, size_t argument, size_t element,
                             km_node *node)
{
    char name[3 * KM_NUMBER_SIZE];
    if (!hyperparameters || !hyperparameters->everything || !node->constant || !(node->value > 0) ||
        km_has_hyperparameter(node) || km_node_any(node, is_fixed))
        return;
    snprintf(name, sizeof name, "@%zu.%zu.%zu", at, argument, element);
    km_turn_into_hyperparameter(hyperparameters, name, node);
}
