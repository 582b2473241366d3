#include "table/read/graph_list.h"

#include "points/folds.h"

#include <stdlib.h>
#include <string.h>

enum { LABEL, GRAPH, FIRST_ATTRIBUTE };

typedef struct {
    const km_graph_list *list;
    uint32_t *positions; /* each node's number within its graph */
    km_buckets nodes;    /* grouped by graph */
    km_buckets incident; /* indices into list->ends, grouped by node; the other end of k's edge is k ^ 1 */
} collection;

/* An edge, as one of its ends sees it. */
typedef struct {
    uint32_t neighbour, label;
} arc;

static int compare_arcs(const void *a, const void *b)
{
    const arc *x = a, *y = b;
    return x->neighbour != y->neighbour ? km_compare_indices(&x->neighbour, &y->neighbour)
                                        : km_compare_indices(&x->label, &y->label);
}

/* Writes a node's arcs in rising order, and returns their number. An edge counts once, with its least label, however
 * often and in whichever direction it is listed. `out` needs room for every listing. */
static size_t list_arcs(const collection *all, uint32_t node, arc *out)
{
    const uint32_t *ends = all->incident.rows + all->incident.starts[node], *labels = all->list->edge_labels;
    const size_t count = all->incident.starts[node + 1] - all->incident.starts[node];
    size_t distinct = 0;
    for (size_t k = 0; k < count; k++)
        out[k] = (arc){all->positions[all->list->ends[ends[k] ^ 1]], labels ? labels[ends[k] / 2] : 0};
    qsort(out, count, sizeof *out, compare_arcs);
    for (size_t k = 0; k < count; k++)
        if (!distinct || out[k].neighbour != out[distinct - 1].neighbour)
            out[distinct++] = out[k];
    return distinct;
}

/* One graph as km_graph_at reads it: the node count, the labels, and the adjacency lists in CSR form;
 * then any labels of the edges. NULL if there is no memory. */
static const uint32_t *build_sequence(km_arena *arena, const collection *all, size_t graph, size_t *length)
{
    const uint32_t *nodes = all->nodes.rows + all->nodes.starts[graph];
    const size_t count = all->nodes.starts[graph + 1] - all->nodes.starts[graph], header = 2 + 2 * count;
    size_t listed = 0;
    for (size_t v = 0; v < count; v++)
        listed += all->incident.starts[nodes[v] + 1] - all->incident.starts[nodes[v]];
    uint32_t *items = km_alloc(arena, header + 2 * listed, sizeof *items);
    arc *arcs = km_alloc_raw(arena, listed, sizeof *arcs);
    if (!items || !arcs)
        return NULL;
    uint32_t *labels = items + 1, *starts = labels + count;
    items[0] = (uint32_t)count;
    for (size_t v = 0; v < count; v++) {
        labels[v] = all->list->labels[nodes[v]];
        starts[v + 1] = starts[v] + (uint32_t)list_arcs(all, nodes[v], arcs + starts[v]);
    }
    const size_t unlabelled = header + starts[count];
    *length = unlabelled + (all->list->edge_labels ? starts[count] : 0);
    for (size_t k = 0; k < starts[count]; k++) {
        items[header + k] = arcs[k].neighbour;
        items[unlabelled + k] = arcs[k].label;
    }
    return items;
}

static km_status add_graph(km_context *ctx, const collection *all, size_t graph, km_data *data)
{
    KM_SCRATCH(scratch);
    size_t length = 0;
    const uint32_t *items = build_sequence(&scratch, all, graph, &length);
    const char *label = all->list->classes && all->list->classes[graph] ? all->list->classes[graph] : "";
    km_buffer cells = {.arena = &scratch};
    const size_t attributes = data->heading.added;
    uint32_t *starts = km_alloc(&scratch, FIRST_ATTRIBUTE + attributes, sizeof *starts);
    KM_TRY(km_arena_check(ctx, &scratch));
    km_append_bytes(&cells, label, strlen(label) + 1);
    starts[GRAPH] = (uint32_t)cells.length;
    km_append(&cells, "%u-node graph", items[0]);
    for (size_t k = 0; k < attributes; k++) {
        km_append_bytes(&cells, "", 1);
        starts[FIRST_ATTRIBUTE + k] = (uint32_t)cells.length;
        km_append(&cells, "%s", all->list->attributes[graph * attributes + k]);
    }
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_data_add_graph(ctx, data, items, length));
    return km_data_add_row(ctx, data, &(km_record){cells.text, cells.length, data->heading.columns, starts}, graph + 1);
}

km_status km_data_set_graph_columns(km_context *ctx, km_data *data, size_t attributes)
{
    KM_SCRATCH(scratch);
    km_heading *heading = &data->heading;
    const char **names = km_alloc(&scratch, FIRST_ATTRIBUTE + attributes, sizeof *names);
    KM_TRY(km_arena_check(ctx, &scratch));
    names[LABEL] = "label";
    names[GRAPH] = "graph";
    for (size_t k = 0; k < attributes; k++) {
        km_buffer name = {.arena = &scratch};
        km_append(&name, "attribute%zu", k + 1);
        names[FIRST_ATTRIBUTE + k] = attributes > 1 ? name.text : "attribute";
    }
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_data_set_columns(ctx, data, FIRST_ATTRIBUTE + attributes, names, 0));
    heading->declared[GRAPH] = KM_DECLARED_GRAPH;
    heading->parts[LABEL] = KM_PART_TARGET;
    heading->added = attributes;
    for (size_t c = FIRST_ATTRIBUTE; c < heading->columns; c++) {
        heading->declared[c] = KM_DECLARED_NUMERIC;
        heading->parts[c] = KM_PART_ASIDE;
    }
    return KM_OK;
}

km_status km_data_add_graphs(km_context *ctx, const km_graph_list *list, km_data *data)
{
    KM_SCRATCH(scratch);
    const uint32_t *order = km_iota(&scratch, km_max(list->nodes, 2 * list->edges));
    collection all = {list, .positions = km_alloc(&scratch, list->nodes, sizeof(uint32_t))};
    KM_TRY(km_arena_check(ctx, &scratch));
    all.nodes = km_sort_by_key(&scratch, order, list->nodes, list->owners, list->graphs);
    all.incident = km_sort_by_key(&scratch, order, 2 * list->edges, list->ends, list->nodes);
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

void km_heading_inherit_edges(const km_heading *from, km_data *to)
{
    if (!to->heading.edge_file)
        to->heading.edge_file = km_copy_text(&to->heading_arena, from->edge_file);
    if (!to->heading.edge_fault)
        to->heading.edge_fault = km_copy_text(&to->heading_arena, from->edge_fault);
}
