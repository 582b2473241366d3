#include "kernel/knobs.h"

#include "kernel/expression.h"

#include <stdio.h>
#include <string.h>

void km_turn_into_knob(km_knobs *knobs, const char *name, km_node *node)
{
    uint32_t knob = km_dictionary_find(&knobs->names, name, strlen(name));
    if (knob == KM_NONE) {
        knob = km_dictionary_add(knobs->arena, &knobs->names, name, strlen(name));
        if (knob == KM_NONE || !KM_RESERVE(knobs->arena, knobs->values, (size_t)knob + 1))
            return;
        knobs->values[knob] = node->value;
    }
    *node = (km_node){KM_NODE_NUMBER, .at = node->at, .constant = true, .value = knobs->values[knob], .knob = knob + 1};
}

static bool is_knob(const km_node *node)
{
    return node->knob || (node->kind == KM_NODE_NUMBER && node->body && km_has_knob(node->body));
}

bool km_has_knob(const km_node *node)
{
    return km_node_any(node, is_knob);
}

void km_offer_knob(km_knobs *knobs, size_t at, size_t argument, size_t element, km_node *node)
{
    char name[3 * KM_NUMBER_SIZE];
    if (!knobs || !knobs->everything || !node->constant || !(node->value > 0) || km_has_knob(node))
        return;
    snprintf(name, sizeof name, "@%zu.%zu.%zu", at, argument, element);
    km_turn_into_knob(knobs, name, node);
}
