#include "kernel/hyperparameters.h"

#include "kernel/expression.h"

#include <stdio.h>
#include <string.h>

void km_turn_into_hyperparameter(km_hyperparameters *hyperparameters, const char *name, km_node *node)
{
    uint32_t hyperparameter = km_dictionary_find(&hyperparameters->names, name, strlen(name));
    if (hyperparameter == KM_NONE) {
        hyperparameter = km_dictionary_add(hyperparameters->arena, &hyperparameters->names, name, strlen(name));
        if (hyperparameter == KM_NONE ||
            !KM_RESERVE(hyperparameters->arena, hyperparameters->values, (size_t)hyperparameter + 1))
            return;
        hyperparameters->values[hyperparameter] = node->value;
    }
    *node = (km_node){KM_NODE_NUMBER, .at = node->at, .constant = true,
                      .value = hyperparameters->values[hyperparameter], .hyperparameter = hyperparameter + 1};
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
