/* Strings and graphs as sequences of whole numbers. */
#ifndef KM_POINTS_OBJECTS_H
#define KM_POINTS_OBJECTS_H

#include "points/points.h"
#include "points/schema.h"

/* An undirected graph with labelled nodes. Its sequence is: nodes, the labels, the starts, the neighbours.
 * In a table, its cell is those numbers in decimal, with spaces between. */
typedef struct {
    size_t nodes;
    const uint32_t *labels;
    const uint32_t *starts; /* node v's neighbours are at [starts[v], starts[v + 1]) */
    const uint32_t *neighbours;
} km_graph;

static inline km_graph km_graph_at(const km_sequences *graphs, size_t i)
{
    const uint32_t *items = graphs->items + graphs->starts[i];
    const size_t nodes = items[0];
    return (km_graph){nodes, items + 1, items + 1 + nodes, items + 2 + 2 * nodes};
}

/* Whether sequence i can be read as a graph. */
bool km_is_graph(const km_sequences *graphs, size_t i);
/* Writes the code points of UTF-8 text, and returns how many there are. */
size_t km_decode_string(const char *text, uint32_t *items);
/* The reverse, for one code point. */
void km_append_symbol(km_buffer *text, uint32_t code);

#endif
