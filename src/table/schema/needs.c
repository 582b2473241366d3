/* What a kernel asks of the data, which must be known before the columns get their roles. */
#include "kernel/named.h"
#include "table/schema/infer.h"

#include <math.h>

static bool has_own_units(const km_node *node)
{
    return node->kind == KM_NODE_X || node->kind == KM_NODE_Z || node->kind == KM_NODE_CHORDAL ||
           (node->kind == KM_NODE_NAMED && node->definition->own_units);
}

static bool names_columns(const km_node *node)
{
    return node->kind == KM_NODE_ON || node->kind == KM_NODE_CHORDAL ||
           ((node->kind == KM_NODE_X || node->kind == KM_NODE_Z) && node->count);
}

static bool counts_features(const km_node *node)
{
    return has_own_units(node) || node->kind == KM_NODE_LIST || (node->kind == KM_NODE_NAMED && node->definition->own);
}

static bool reads_numbers(const km_node *node)
{
    return has_own_units(node) || (node->kind == KM_NODE_NAMED && km_reads_features(node->definition));
}

/* `on` is the nearest on() above the node, or NULL. */
static km_status mark_strings(km_context *ctx, const km_node *node, const km_node *on, const km_data *data,
                              bool *strings, km_needs *needs)
{
    const km_object_kernel *object = node->kind == KM_NODE_NAMED ? node->definition->object : NULL;
    if (object && object->role == KM_ROLE_STRING) {
        needs->all_strings |= !on;
        for (size_t k = 1, c = 0; on && k < on->count && !data->heading.sparse; k++) {
            KM_TRY(km_data_find(ctx, data, on->children[k]->text, &c));
            strings[c] |=
                !km_node_any(on, reads_numbers) || (isnan(km_data_number(data, 0, c)) && !km_data_missing(data, 0, c));
        }
    }
    for (size_t k = 0; k < node->count; k++)
        if (node->children[k])
            KM_TRY(mark_strings(ctx, node->children[k], node->kind == KM_NODE_ON ? node : on, data, strings, needs));
    return KM_OK;
}

km_status km_expression_needs(km_context *ctx, km_arena *arena, const km_expression *expression, const km_data *data,
                              km_needs *needs)
{
    bool *strings = km_alloc(arena, data->heading.columns, sizeof *strings);
    KM_TRY(km_arena_check(ctx, arena));
    needs->strings = strings;
    needs->names_columns = km_node_any(expression->root, names_columns);
    needs->fixed_features |= km_node_any(expression->root, counts_features);
    needs->edge_labels |= km_uses_edge_labels(expression->root);
    needs->precomputed = km_uses_precomputed(expression->root);
    needs->scale_tables &= !km_node_any(expression->root, has_own_units);
    return mark_strings(ctx, expression->root, NULL, data, strings, needs);
}
