#include "columns/levels.h"

#include "points/objects.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

typedef struct {
    const char *bytes;
    size_t length;
    char number[1 + sizeof(double)];
} level_key;

static bool is_width_form(utf8proc_int32_t code)
{
    const int type = utf8proc_get_property(code)->decomp_type;
    return type == UTF8PROC_DECOMP_TYPE_WIDE || type == UTF8PROC_DECOMP_TYPE_NARROW;
}

bool km_has_width_form(const char *text)
{
    while (*text)
        if ((unsigned char)*text < 0x80)
            text++;
        else if (is_width_form(km_take_code(&text)))
            return true;
    return false;
}

/* NFKC would also do this, but it merges much that differs, such as m2 and its superscript form. Without memory, the
 * text comes back as it is. */
static const char *fold_width(km_arena *arena, const char *text)
{
    enum { MOST_PARTS = 4 }; /* a width form decomposes into two at most */
    km_buffer folded = {.arena = arena};
    if (!km_has_width_form(text))
        return text;
    for (const char *rest = text; *rest;) {
        const utf8proc_int32_t code = km_take_code(&rest);
        utf8proc_int32_t parts[MOST_PARTS] = {code};
        const utf8proc_ssize_t count =
            is_width_form(code)
                ? utf8proc_decompose_char(code, parts, MOST_PARTS, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT, NULL)
                : 1;
        for (utf8proc_ssize_t k = 0; k < count; k++)
            km_append_symbol(&folded, (uint32_t)parts[k]);
    }
    return arena->failed ? text : folded.text;
}

/* A number's key is a zero byte and its bits. Whole numbers too long for a double stay text, and so stay distinct. */
static void make_key(km_arena *scratch, km_match match, const char *name, double number, level_key *key)
{
    if (match == KM_MATCH_SPELLING) {
        *key = (level_key){name, strlen(name)};
        return;
    }
    if (match != KM_MATCH_VALUE && km_has_width_form(name)) {
        name = fold_width(scratch, name);
        number = km_parse_number(name);
    }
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

const char *km_twin_key(km_arena *scratch, const char *name, double number)
{
    enum { LONGEST_LABEL = 200 };
    if (!isnan(number) || strnlen(name, LONGEST_LABEL) == LONGEST_LABEL)
        return NULL;
    const char *bare = km_bare_label(scratch, name, true);
    return bare && *bare ? bare : NULL;
}

static void index_twin(km_arena *arena, km_levels *levels, uint32_t level)
{
    KM_SCRATCH(scratch);
    const char *key = km_twin_key(&scratch, levels->names[level], levels->numbers[level]);
    const size_t known = levels->bare.count;
    arena->failed |= scratch.failed;
    if (!key || !KM_RESERVE(arena, levels->twins, known + 1))
        return;
    const uint32_t at = km_dictionary_add(arena, &levels->bare, key, strlen(key));
    if (at != KM_NONE)
        levels->twins[at] = at == known ? level : KM_NONE;
}

uint32_t km_levels_add(km_arena *arena, km_levels *levels, const char *name, double number)
{
    KM_SCRATCH(scratch);
    level_key key;
    make_key(&scratch, levels->match, name, number, &key);
    /* An earlier failure may have left a key without its name. */
    arena->failed |= scratch.failed;
    if (arena->failed)
        return KM_NONE;
    const uint32_t at = km_dictionary_add(arena, &levels->keys, key.bytes, key.length);
    if (at == KM_NONE || !KM_RESERVE(arena, levels->names, at + 1) || !KM_RESERVE(arena, levels->numbers, at + 1))
        return KM_NONE;
    if (at == levels->count || shorter(name, levels->names[at])) {
        const char *copy = km_copy_text(arena, name);
        if (!copy)
            return KM_NONE;
        levels->names[at] = copy;
        levels->numbers[at] = levels->match == KM_MATCH_SPELLING ? (double)NAN : number;
    }
    if (at == levels->count && levels->match == KM_MATCH_TWINS)
        index_twin(arena, levels, at);
    levels->count = levels->keys.count;
    return arena->failed ? KM_NONE : at;
}

uint32_t km_levels_find(const km_levels *levels, const char *name, double number)
{
    KM_SCRATCH(scratch);
    level_key key;
    make_key(&scratch, levels->match, name, number, &key);
    const uint32_t level = km_dictionary_find(&levels->keys, key.bytes, key.length);
    const char *bare = level == KM_NONE && levels->bare.count ? km_twin_key(&scratch, name, number) : NULL;
    const uint32_t twin = bare ? km_dictionary_find(&levels->bare, bare, strlen(bare)) : KM_NONE;
    return twin == KM_NONE ? level : levels->twins[twin];
}

bool km_levels_numeric(const km_levels *levels)
{
    for (size_t i = 0; i < levels->count; i++)
        if (isnan(levels->numbers[i]))
            return false;
    return true;
}

/* Each run of blanks of any kind becomes one space, or none at either end. Unseen marks, such as U+200B, go. */
static const char *even_spaces(km_arena *arena, const char *text)
{
    enum { ZERO_WIDTH_SPACE = 0x200b, BYTE_ORDER_MARK = 0xfeff };
    char *even = km_alloc(arena, strlen(text) + 1, 1);
    size_t length = 0;
    for (bool gap = false; even && *text;) {
        const char *start = text;
        const int32_t symbol = km_take_code(&text);
        if (symbol == '\t' || utf8proc_category(symbol) == UTF8PROC_CATEGORY_ZS) {
            gap = length > 0;
        } else if (symbol != ZERO_WIDTH_SPACE && symbol != BYTE_ORDER_MARK) {
            if (gap)
                even[length++] = ' ';
            memcpy(even + length, start, (size_t)(text - start));
            length += (size_t)(text - start);
            gap = false;
        }
    }
    return even;
}

const char *km_bare_label(km_arena *arena, const char *label, bool fold)
{
    const char *even = even_spaces(arena, label);
    const char *folded = even ? km_normalise(arena, fold_width(arena, even), fold) : NULL;
    const size_t length = folded ? strlen(folded) : 0;
    return length && folded[length - 1] == '.' ? km_clone_text(arena, folded, length - 1) : folded;
}
