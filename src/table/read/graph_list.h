/* Many graphs as the TU format lists them: all their nodes, and all their edges. */
#ifndef KM_TABLE_READ_GRAPH_LIST_H
#define KM_TABLE_READ_GRAPH_LIST_H

#include "table/table.h"

typedef struct {
    size_t graphs, nodes, edges;
    const char *const *classes;      /* NULL, or each graph's label */
    const uint32_t *owners, *labels; /* for each node: its graph, and its label */
    const uint32_t *ends;            /* of edge e: the nodes at 2e and 2e + 1, which have one owner */
    const char *const *attributes;   /* for each graph in turn, the cells of the table's added columns */
    const uint32_t *edge_labels;     /* NULL, or one for each edge */
} km_graph_list;

/* Gives a table the columns "label" and "graph", and after them "attribute", or "attribute1", "attribute2", ... */
km_status km_data_set_graph_columns(km_context *ctx, km_data *data, size_t attributes);
km_status km_data_add_graphs(km_context *ctx, const km_graph_list *list, km_data *data);
/* Takes over what another heading says of a file of edge labels, unless the table has its own. Marks its arena. */
void km_heading_inherit_edges(const km_heading *from, km_data *to);

#endif
