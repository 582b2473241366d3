/* The distinct values of a column of classes or categories. Spellings of one number, or of one accent, are one value.
 */
#ifndef KM_COLUMNS_LEVELS_H
#define KM_COLUMNS_LEVELS_H

#include "base/dictionary.h"
#include "base/text.h"

typedef enum {
    KM_MATCH_VALUE,
    KM_MATCH_ANY_WIDTH, /* so are the full-width and half-width forms of a letter */
    KM_MATCH_SPELLING,  /* no two spellings are, and none is a number */
    KM_MATCH_TWINS, /* as KM_MATCH_ANY_WIDTH, and a value that is absent is taken for its twin, if it has just one */
} km_match;

typedef struct {
    size_t count;
    const char **names; /* as spelt; where a value has several spellings, the shortest */
    double *numbers;    /* NaN for a word */
    km_dictionary keys;
    km_match match;     /* set before the first value is added */
    const char *merged; /* NULL, or a word that training read as a value of another spelling */
    km_dictionary bare; /* under KM_MATCH_TWINS, the km_twin_key of each word */
    uint32_t *twins;    /* for each of those its value, or KM_NONE if it has several */
} km_levels;

/* Adds a value at the end, or finds it, and returns its position; KM_NONE if there is no memory. */
uint32_t km_levels_add(km_arena *arena, km_levels *levels, const char *name, double number);
/* A value's position, or KM_NONE. */
uint32_t km_levels_find(const km_levels *levels, const char *name, double number);
bool km_levels_numeric(const km_levels *levels);
/* Whether the text has a full-width or half-width form of a character. */
bool km_has_width_form(const char *text);
/* A label without width, odd spaces or a last dot, and with `fold` without letter case. Twins are labels that differ
 * only so. NULL if there is no memory. */
const char *km_bare_label(km_arena *arena, const char *label, bool fold);
/* What a label shares with its twins. NULL for what has none: a number, a passage of text, or a mere dot. */
const char *km_twin_key(km_arena *scratch, const char *name, double number);

#endif
