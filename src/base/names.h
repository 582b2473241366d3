/* Finds a column by its name: as it is spelt, or else in any letter case and padding if that leaves no doubt. */
#ifndef KM_BASE_NAMES_H
#define KM_BASE_NAMES_H

#include "base/dictionary.h"

/* Starts as {0}, and always grows in the same arena. Twins are names that differ only by letter case, or by blanks at
 * their ends. */
typedef struct {
    km_dictionary exact, folded;
    struct km_spellings {
        uint32_t first, second; /* the second is KM_NONE unless there are twins */
    } * spellings;              /* for each folded name */
} km_names;

/* Returns the name's position, old or new; KM_NONE if there is no memory. The name must be UTF-8. */
uint32_t km_names_add(km_arena *arena, km_names *names, const char *name);
/* The first two names that equal this one but for case and padding; KM_NONE for each that there is not. */
struct km_spellings km_names_alike(km_arena *scratch, const km_names *names, const char *name);
/* The name's position, or KM_NONE. */
uint32_t km_names_find(km_arena *scratch, const km_names *names, const char *name);
/* The same for a name from the set `origin`. If it has a twin there, only its own spelling will do. */
uint32_t km_names_match(km_arena *scratch, const km_names *names, const km_names *origin, const char *name);

static inline bool km_names_have_twins(const km_names *names)
{
    return names->folded.count < names->exact.count;
}

#endif
