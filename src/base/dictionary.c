#include "base/dictionary.h"

#include "base/random.h"

#include <string.h>

static uint64_t hash(const char *key, size_t length)
{
    uint64_t bits = length;
    for (size_t at = 0; at < length; at += sizeof bits) {
        uint64_t word = 0;
        memcpy(&word, key + at, km_min(sizeof word, length - at));
        bits = km_mix(bits ^ word);
    }
    return bits;
}

static size_t key_length(const km_dictionary *dictionary, size_t number)
{
    return dictionary->starts[number + 1] - dictionary->starts[number] - 1;
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *probe(const km_dictionary *dictionary, const void *key, size_t length)
{
    for (size_t at = hash(key, length);; at++) {
        uint32_t *slot = &dictionary->slots[at & (dictionary->slot_count - 1)];
        if (!*slot || (key_length(dictionary, *slot - 1) == length &&
                       !memcmp(km_dictionary_key(dictionary, *slot - 1), key, length)))
            return slot;
    }
}

uint32_t km_dictionary_find(const km_dictionary *dictionary, const void *key, size_t length)
{
    return dictionary->count ? *probe(dictionary, key, length) - 1 : KM_NONE;
}

static bool double_slots(km_arena *arena, km_dictionary *dictionary)
{
    const size_t slot_count = km_max(16, 2 * dictionary->slot_count);
    if (!KM_RESERVE(arena, dictionary->slots, slot_count) || !KM_RESERVE(arena, dictionary->starts, slot_count / 2 + 1))
        return false;
    dictionary->slot_count = slot_count;
    dictionary->starts[0] = 0;
    memset(dictionary->slots, 0, slot_count * sizeof *dictionary->slots);
    for (uint32_t i = 0; i < dictionary->count; i++)
        *probe(dictionary, km_dictionary_key(dictionary, i), key_length(dictionary, i)) = i + 1;
    return true;
}

uint32_t km_dictionary_add(km_arena *arena, km_dictionary *dictionary, const void *key, size_t length)
{
    if (2 * dictionary->count >= dictionary->slot_count && !double_slots(arena, dictionary))
        return KM_NONE;
    uint32_t *slot = probe(dictionary, key, length);
    if (!*slot) {
        const size_t start = dictionary->starts[dictionary->count];
        if (!KM_RESERVE(arena, dictionary->bytes, start + length + 1))
            return KM_NONE;
        memcpy(dictionary->bytes + start, key, length);
        dictionary->bytes[start + length] = '\0';
        dictionary->starts[++dictionary->count] = start + length + 1;
        *slot = (uint32_t)dictionary->count;
    }
    return *slot - 1;
}
