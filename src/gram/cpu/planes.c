#include "gram/cpu/planes.h"

enum { ASCII = 128 };

km_dictionary km_number_symbols(km_arena *arena, const km_sequences *strings, size_t count)
{
    km_dictionary symbols = {0};
    bool seen[ASCII] = {false};
    for (const uint32_t *code = strings->items; code < strings->items + strings->starts[count]; code++) {
        if (*code >= ASCII || !seen[*code])
            km_dictionary_add(arena, &symbols, code, sizeof *code);
        if (*code < ASCII)
            seen[*code] = true;
    }
    return symbols;
}

km_planes km_slice_strings(km_arena *arena, const km_dictionary *symbols, const km_sequences *strings, size_t count)
{
    km_planes planes = {.depth = 1, .starts = km_alloc(arena, count + 1, sizeof(size_t))};
    uint32_t numbers[ASCII];
    for (uint32_t code = 0; code < ASCII; code++)
        numbers[code] = km_dictionary_find(symbols, &code, sizeof code);
    while ((size_t)1 << (planes.depth - 1) < symbols->count)
        planes.depth++;
    if (!planes.starts)
        return planes;
    for (size_t i = 0; i < count; i++) {
        const size_t blocks = km_pieces(strings->starts[i + 1] - strings->starts[i], KM_PLANE_BITS);
        planes.starts[i + 1] = planes.starts[i] + blocks;
        planes.longest = km_max(planes.longest, blocks);
    }
    planes.words = km_alloc(arena, planes.starts[count], planes.depth * sizeof *planes.words);
    if (!planes.words)
        return planes;
    for (size_t i = 0; i < count; i++)
        for (size_t p = 0; p < strings->starts[i + 1] - strings->starts[i]; p++) {
            const uint32_t code = strings->items[strings->starts[i] + p];
            const uint64_t number = code < ASCII ? numbers[code] : km_dictionary_find(symbols, &code, sizeof code);
            uint64_t *block = planes.words + (planes.starts[i] + p / KM_PLANE_BITS) * planes.depth;
            if (number != KM_NONE)
                for (size_t b = 0; b < planes.depth; b++)
                    block[b] |= ((2 * number + 1) >> b & 1) << p % KM_PLANE_BITS;
        }
    return planes;
}
