/* The text of --bounds, as a space to search. */
#ifndef KM_SUGGEST_BOUNDS_H
#define KM_SUGGEST_BOUNDS_H

#include "columns/levels.h"
#include "suggest/space.h"

typedef struct {
    km_search_space space;
    const char *names[KM_MOST_PARAMETERS];
    km_levels choices[KM_MOST_PARAMETERS];
} km_bounds;

/* `text` may be NULL, which is an error. With `exact_case`, names that differ only by letter case are two. */
km_status km_bounds_parse(km_context *ctx, km_arena *arena, const char *text, int digits, bool exact_case,
                          km_bounds *bounds);
/* Tells the space of the levels, once the trials have added theirs. */
km_status km_bounds_finish(km_context *ctx, km_arena *arena, km_bounds *bounds);

#endif
