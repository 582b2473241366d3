/* Strings and graphs as sequences of whole numbers. */
#ifndef KM_POINTS_OBJECTS_H
#define KM_POINTS_OBJECTS_H

#include "base/dictionary.h"
#include "base/text.h"
#include "points/points.h"

/* An undirected graph with labelled nodes. Its sequence is: nodes, the labels, the starts, the neighbours, and
 * any labels of the edges. */
typedef struct {
    size_t nodes;
    const uint32_t *labels;
    const uint32_t *starts; /* node v's neighbours are at [starts[v], starts[v + 1]) */
    const uint32_t *neighbours;
    const uint32_t *edge_labels; /* NULL, or one for each neighbour */
} km_graph;

static inline km_graph km_graph_at(const km_sequences *graphs, size_t i)
{
    const uint32_t *items = graphs->items + graphs->starts[i];
    const size_t nodes = items[0];
    const uint32_t *starts = items + 1 + nodes, *neighbours = starts + nodes + 1;
    const bool labelled = 2 + 2 * nodes + 2 * (size_t)starts[nodes] == graphs->starts[i + 1] - graphs->starts[i];
    return (km_graph){nodes, items + 1, starts, neighbours, labelled ? neighbours + starts[nodes] : NULL};
}

static inline km_string km_string_at(const km_sequences *strings, size_t i)
{
    return (km_string){strings->items + strings->starts[i], strings->starts[i + 1] - strings->starts[i]};
}

/* Whether sequence i can be read as a graph, with or without labels on its edges. */
bool km_is_graph(const km_sequences *graphs, size_t i, bool edge_labels);
/* Takes any labels off the edges of `count` graphs, in place. */
void km_drop_edge_labels(km_sequences *graphs, size_t count);
/* Writes the code points of UTF-8 text, and returns how many there are. */
size_t km_decode_string(const char *text, uint32_t *items);
/* The reverse, for one code point. */
void km_append_symbol(km_buffer *text, uint32_t code);
/* The same for several, which need not be aligned in memory. */
void km_append_symbols(km_buffer *text, const void *codes, size_t count);
/* Whether all the letters of an alphabet are IUPAC's codes for bases. */
bool km_is_nucleic(const char *alphabet);

#endif
