#include "table/schema/free_text.h"

#include "points/objects.h"
#include "points/words.h"

#include <string.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

enum { SAMPLE = 200, FEWEST_WORDS = 3, SHORTEST_SEQUENCE = 15 };

static bool is_sequence(const char *text)
{
    return strlen(text) >= SHORTEST_SEQUENCE && !text[strspn(text, LETTERS "-*")];
}

/* Words with digits do not count. ASCII with no space in it is an address or a path. */
static bool is_prose(km_arena *scratch, const char *text)
{
    uint32_t *symbols = km_alloc(scratch, strlen(text), sizeof *symbols);
    const size_t length = symbols ? km_decode_string(text, symbols) : 0;
    const km_words words = km_split_words(scratch, (km_string){symbols, length});
    size_t plain = 0;
    for (size_t w = 0; w < words.count; w++) {
        const char *letter = words.text + words.starts[w];
        while (*letter != ' ' && (*letter < '0' || *letter > '9'))
            letter++;
        plain += *letter == ' ';
    }
    return plain >= FEWEST_WORDS && (strchr(text, ' ') || length < strlen(text));
}

bool km_is_free_text(km_arena *scratch, const km_levels *values)
{
    const size_t sample = km_min(values->count, SAMPLE);
    size_t found = 0;
    for (size_t i = 0; i < sample; i++) {
        const char *text = values->names[i * values->count / sample];
        found += is_sequence(text) || is_prose(scratch, text);
    }
    return 2 * found > sample;
}
