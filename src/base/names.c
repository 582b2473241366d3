#include "base/names.h"

#include "base/text.h"

#include <string.h>

/* A folded key has no letter case, and no blanks at its ends. NULL if there is no memory. */
static const char *make_key(km_arena *arena, const char *name, bool fold, size_t *length)
{
    const char *key = km_normalise(arena, fold ? name + strspn(name, " \t") : name, fold);
    *length = key ? strlen(key) : 0;
    while (fold && *length && strchr(" \t", key[*length - 1]))
        --*length;
    return key;
}

static uint32_t add_key(km_arena *arena, km_dictionary *keys, const char *name, bool fold)
{
    size_t length = 0;
    const char *key = make_key(arena, name, fold, &length);
    arena->failed |= !key;
    return key ? km_dictionary_add(arena, keys, key, length) : KM_NONE;
}

static uint32_t find_key(km_arena *scratch, const km_dictionary *keys, const char *name, bool fold)
{
    size_t length = 0;
    const char *key = make_key(scratch, name, fold, &length);
    return key ? km_dictionary_find(keys, key, length) : KM_NONE;
}

uint32_t km_names_add(km_arena *arena, km_names *names, const char *name)
{
    const size_t known = names->folded.count;
    if (!KM_RESERVE(arena, names->spellings, known + 1))
        return KM_NONE;
    const uint32_t position = add_key(arena, &names->exact, name, false);
    const uint32_t group = add_key(arena, &names->folded, name, true);
    if (position == KM_NONE || group == KM_NONE)
        return KM_NONE;
    struct km_spellings *spellings = &names->spellings[group];
    if (group == known)
        *spellings = (struct km_spellings){position, KM_NONE};
    else if (spellings->second == KM_NONE && position != spellings->first)
        spellings->second = position;
    return position;
}

struct km_spellings km_names_alike(km_arena *scratch, const km_names *names, const char *name)
{
    const uint32_t group = find_key(scratch, &names->folded, name, true);
    return group == KM_NONE ? (struct km_spellings){KM_NONE, KM_NONE} : names->spellings[group];
}

uint32_t km_names_find(km_arena *scratch, const km_names *names, const char *name)
{
    const struct km_spellings alike = km_names_alike(scratch, names, name);
    return alike.second == KM_NONE ? alike.first : find_key(scratch, &names->exact, name, false);
}

uint32_t km_names_match(km_arena *scratch, const km_names *names, const km_names *origin, const char *name)
{
    return km_names_alike(scratch, origin, name).second == KM_NONE ? km_names_find(scratch, names, name)
                                                                   : find_key(scratch, &names->exact, name, false);
}
