#include "points/objects.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

bool km_is_graph(const km_sequences *graphs, size_t i)
{
    const size_t length = graphs->starts[i + 1] - graphs->starts[i];
    if (length < 2 || graphs->items[graphs->starts[i]] > (length - 2) / 2)
        return false;
    const km_graph graph = km_graph_at(graphs, i);
    const size_t ends = length - 2 - 2 * graph.nodes;
    bool sound = graph.starts[0] == 0 && graph.starts[graph.nodes] == ends;
    for (size_t v = 0; v < graph.nodes; v++)
        sound = sound && graph.starts[v] <= graph.starts[v + 1];
    for (size_t k = 0; k < ends; k++)
        sound = sound && graph.neighbours[k] < graph.nodes;
    return sound;
}

size_t km_decode_string(const char *text, uint32_t *items)
{
    size_t count = 0;
    for (utf8proc_int32_t code = 0; *text; items[count++] = (uint32_t)code) {
        const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        text += length > 0 ? length : 1;
    }
    return count;
}

void km_append_symbol(km_buffer *text, uint32_t code)
{
    utf8proc_uint8_t bytes[4];
    km_append_bytes(text, (const char *)bytes, (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes));
}
