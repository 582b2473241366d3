#include "table/graph_list.h"

#include "points/folds.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const km_graph_list *list;
    uint32_t *positions;        /* each node's number within its graph */
    km_buckets nodes, touching; /* by graph; and the ends, by node */
} collection;

/* An edge counts once, whether it is listed one way, both ways or again. */
static size_t append_neighbours(const collection *all, uint32_t node, km_buffer *text)
{
    uint32_t *others = all->touching.rows + all->touching.starts[node];
    const size_t count = all->touching.starts[node + 1] - all->touching.starts[node];
    size_t distinct = 0;
    for (size_t k = 0; k < count; k++)
        others[k] = all->positions[all->list->ends[others[k] ^ 1]];
    qsort(others, count, sizeof *others, km_compare_indices);
    for (size_t k = 0; k < count; k++)
        if (!k || others[k] != others[k - 1]) {
            km_append(text, " %u", others[k]);
            distinct++;
        }
    return distinct;
}

static km_status add_graph(km_context *ctx, const collection *all, size_t graph, km_data *data)
{
    KM_SCRATCH(scratch);
    km_buffer cells = {.arena = &scratch}, neighbours = {.arena = &scratch};
    const uint32_t *nodes = all->nodes.rows + all->nodes.starts[graph];
    const size_t count = all->nodes.starts[graph + 1] - all->nodes.starts[graph];
    const char *label = all->list->classes && all->list->classes[graph] ? all->list->classes[graph] : "";
    km_append_bytes(&cells, label, strlen(label) + 1);
    km_append(&cells, "%zu", count);
    for (size_t v = 0; v < count; v++)
        km_append(&cells, " %u", all->list->labels[nodes[v]]);
    km_append(&cells, " 0");
    for (size_t v = 0, end = 0; v < count; v++)
        km_append(&cells, " %zu", end += append_neighbours(all, nodes[v], &neighbours));
    km_append_bytes(&cells, neighbours.text, neighbours.length);
    KM_TRY(km_arena_check(ctx, &scratch));
    const km_record row = {cells.text, cells.length, 2, (const uint32_t[]){0, (uint32_t)strlen(label) + 1}};
    return km_data_add_row(ctx, data, &row, graph + 1);
}

km_status km_data_set_graph_columns(km_context *ctx, km_data *data)
{
    KM_TRY(km_data_set_columns(ctx, data, 2, (const char *const[]){"label", "graph"}, 0));
    data->heading.declared[1] = KM_DECLARED_GRAPH;
    return KM_OK;
}

km_status km_data_add_graphs(km_context *ctx, const km_graph_list *list, km_data *data)
{
    KM_SCRATCH(scratch);
    const uint32_t *order = km_iota(&scratch, km_max(list->nodes, 2 * list->edges));
    collection all = {list, .positions = km_alloc(&scratch, list->nodes, sizeof(uint32_t))};
    KM_TRY(km_arena_check(ctx, &scratch));
    all.nodes = km_sort_by_key(&scratch, order, list->nodes, list->owners, list->graphs);
    all.touching = km_sort_by_key(&scratch, order, 2 * list->edges, list->ends, list->nodes);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t k = 0; k < list->nodes; k++)
        all.positions[all.nodes.rows[k]] = (uint32_t)(k - all.nodes.starts[list->owners[all.nodes.rows[k]]]);
    for (size_t graph = 0; graph < list->graphs; graph++) {
        if (all.nodes.starts[graph] == all.nodes.starts[graph + 1])
            return km_fail(ctx, KM_EDATA,
                           "%s: graph %zu has no node; check the graph labels and the indicator for a stray line",
                           data->heading.source, graph + 1);
        KM_TRY(add_graph(ctx, &all, graph, data));
    }
    return km_data_convert(ctx, data);
}
