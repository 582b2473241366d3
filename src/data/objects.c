#include "data/objects.h"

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

static size_t decode_graph(const char *text, uint32_t *items)
{
    size_t count = 0;
    for (char *end = NULL; *text; text = end + (*end != '\0'))
        items[count++] = (uint32_t)strtoul(text, &end, 10);
    return count;
}

km_status km_encode_objects(km_context *ctx, km_arena *arena, const km_data *data, size_t column, km_role role,
                            km_selection selection, km_sequences *objects)
{
    *objects = (km_sequences){.starts = km_alloc(arena, selection.count + 1, sizeof(size_t))};
    KM_RESERVE(arena, objects->items, 0);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < selection.count; i++) {
        KM_SCRATCH(scratch);
        char spare[KM_NUMBER_SIZE];
        const char *text = km_normalise(&scratch, km_data_cell(data, selection.rows[i], column, spare), false);
        const size_t start = objects->starts[i];
        if (!text || !KM_RESERVE(arena, objects->items, start + strlen(text)))
            return km_out_of_memory(ctx);
        objects->starts[i + 1] =
            start + (role == KM_ROLE_GRAPH ? decode_graph : km_decode_string)(text, objects->items + start);
    }
    return KM_OK;
}

km_status km_learn_alphabet(km_context *ctx, km_arena *arena, const km_data *data, size_t column,
                            km_selection selection, const char **alphabet)
{
    KM_SCRATCH(scratch);
    km_sequences strings;
    km_buffer symbols = {.arena = arena};
    size_t largest = 0;
    KM_TRY(km_encode_objects(ctx, &scratch, data, column, KM_ROLE_STRING, selection, &strings));
    for (size_t k = 0; k < strings.starts[selection.count]; k++)
        largest = km_max(largest, strings.items[k]);
    bool *seen = km_alloc(&scratch, largest + 1, sizeof *seen);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t k = 0; k < strings.starts[selection.count]; k++)
        seen[strings.items[k]] = true;
    km_append_bytes(&symbols, "", 0);
    for (uint32_t code = 1; code <= largest; code++)
        if (seen[code])
            km_append_symbol(&symbols, code);
    *alphabet = symbols.text;
    return km_arena_check(ctx, arena);
}
