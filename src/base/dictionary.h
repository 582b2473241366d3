/* Numbers distinct byte strings 0, 1, 2, ... in the order that they first appear. */
#ifndef KM_BASE_DICTIONARY_H
#define KM_BASE_DICTIONARY_H

#include "base/arena.h"

#define KM_NONE UINT32_MAX

/* Starts as {0}, and always grows in the same arena. */
typedef struct {
    size_t count, slot_count;
    uint32_t *slots; /* open addressing; a key's number plus one */
    size_t *starts;  /* count + 1 offsets into `bytes` */
    char *bytes;     /* the keys, each followed by a zero */
} km_dictionary;

/* The key's number, or KM_NONE. */
uint32_t km_dictionary_find(const km_dictionary *dictionary, const void *key, size_t length);
/* The key's number, old or new; KM_NONE if there is no memory. */
uint32_t km_dictionary_add(km_arena *arena, km_dictionary *dictionary, const void *key, size_t length);

static inline const char *km_dictionary_key(const km_dictionary *dictionary, size_t number)
{
    return dictionary->bytes + dictionary->starts[number];
}

#endif
