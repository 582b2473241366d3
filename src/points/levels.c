#include "points/levels.h"

#include "points/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t length;
    char number[1 + sizeof(double)];
} level_key;

/* A number's key is a zero byte and its bits. Whole numbers too long for a double stay text, and so stay distinct. */
static void make_key(km_arena *scratch, const char *name, double number, level_key *key)
{
    const bool too_long = fabs(number) >= 0x1p53 && !name[strspn(name, "+-0123456789")];
    if (!isnan(number) && !too_long) {
        number += 0.0; /* -0 is 0 */
        key->number[0] = '\0';
        memcpy(key->number + 1, &number, sizeof number);
        key->bytes = key->number;
        key->length = sizeof key->number;
        return;
    }
    const char *composed = km_normalise(scratch, name += strspn(name, " "), false);
    key->bytes = composed ? composed : name;
    key->length = strlen(key->bytes);
    while (key->length && key->bytes[key->length - 1] == ' ')
        key->length--;
}

static bool shorter(const char *a, const char *b)
{
    return strlen(a) != strlen(b) ? strlen(a) < strlen(b) : strcmp(a, b) < 0;
}

uint32_t km_levels_add(km_arena *arena, km_levels *levels, const char *name, double number)
{
    KM_SCRATCH(scratch);
    level_key key;
    make_key(&scratch, name, number, &key);
    /* An earlier failure may have left a key without its name. */
    arena->failed |= scratch.failed;
    if (arena->failed)
        return KM_NONE;
    const uint32_t at = km_dictionary_add(arena, &levels->keys, key.bytes, key.length);
    if (at == KM_NONE || !KM_RESERVE(arena, levels->names, at + 1) || !KM_RESERVE(arena, levels->numbers, at + 1))
        return KM_NONE;
    if (at == levels->count || shorter(name, levels->names[at])) {
        const char *copy = km_clone_text(arena, name, strlen(name));
        if (!copy)
            return KM_NONE;
        levels->names[at] = copy;
        levels->numbers[at] = number;
    }
    levels->count = levels->keys.count;
    return at;
}

uint32_t km_levels_find(const km_levels *levels, const char *name, double number)
{
    KM_SCRATCH(scratch);
    level_key key;
    make_key(&scratch, name, number, &key);
    return km_dictionary_find(&levels->keys, key.bytes, key.length);
}

bool km_levels_numeric(const km_levels *levels)
{
    for (size_t i = 0; i < levels->count; i++)
        if (isnan(levels->numbers[i]))
            return false;
    return true;
}

const char *km_bare_label(km_arena *arena, const char *label)
{
    const char *folded = km_normalise(arena, label, true);
    const size_t length = folded ? strlen(folded) : 0;
    return length && folded[length - 1] == '.' ? km_clone_text(arena, folded, length - 1) : folded;
}
