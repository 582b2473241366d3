#include "points/objects.h"

#include <string.h>
#include <utf8proc.h>

bool km_is_graph(const km_sequences *graphs, size_t i, bool edge_labels)
{
    const size_t length = graphs->starts[i + 1] - graphs->starts[i];
    if (length < 2 || graphs->items[graphs->starts[i]] > (length - 2) / 2)
        return false;
    const km_graph graph = km_graph_at(graphs, i);
    const size_t rest = length - 2 - 2 * graph.nodes, ends = edge_labels ? rest / 2 : rest;
    bool sound = graph.starts[0] == 0 && graph.starts[graph.nodes] == ends && (!edge_labels || graph.edge_labels);
    for (size_t v = 0; v < graph.nodes; v++)
        sound = sound && graph.starts[v] <= graph.starts[v + 1];
    for (size_t k = 0; k < ends; k++)
        sound = sound && graph.neighbours[k] < graph.nodes;
    return sound;
}

void km_drop_edge_labels(km_sequences *graphs, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const km_graph graph = km_graph_at(graphs, i);
        const size_t length = 2 + 2 * graph.nodes + graph.starts[graph.nodes];
        memmove(graphs->items + kept, graphs->items + graphs->starts[i], length * sizeof *graphs->items);
        graphs->starts[i] = kept;
        kept += length;
    }
    graphs->starts[count] = kept;
}

size_t km_decode_string(const char *text, uint32_t *items)
{
    size_t count = 0;
    while (*text)
        items[count++] = (uint32_t)km_take_code(&text);
    return count;
}

void km_append_symbol(km_buffer *text, uint32_t code)
{
    utf8proc_uint8_t bytes[4];
    km_append_bytes(text, (const char *)bytes, (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes));
}

void km_append_symbols(km_buffer *text, const void *codes, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        uint32_t code = 0;
        memcpy(&code, (const char *)codes + k * sizeof code, sizeof code);
        km_append_symbol(text, code);
    }
}

bool km_is_nucleic(const char *alphabet)
{
    return strpbrk(alphabet, "ACGTUacgtu") && !strpbrk(alphabet, "EFIJLOPQZefijlopqz");
}
