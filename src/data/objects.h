/* Strings and graphs as sequences of whole numbers. */
#ifndef KM_DATA_OBJECTS_H
#define KM_DATA_OBJECTS_H

#include "data/points.h"
#include "data/schema.h"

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
/* The distinct symbols of a string column, in rising order. */
km_status km_learn_alphabet(km_context *ctx, km_arena *arena, const km_data *data, size_t column,
                            km_selection selection, const char **alphabet);
/* Encodes a column whose role is KM_ROLE_STRING or KM_ROLE_GRAPH. */
km_status km_encode_objects(km_context *ctx, km_arena *arena, const km_data *data, size_t column, km_role role,
                            km_selection selection, km_sequences *objects);

#endif
