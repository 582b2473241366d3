/* The stored points that may be among one point's k nearest, while their values are known only to within rounding. */
#ifndef KM_METHODS_NEIGHBOURS_SHORTLIST_H
#define KM_METHODS_NEIGHBOURS_SHORTLIST_H

#include "base/arena.h"

typedef struct {
    size_t k, capacity;
    size_t count; /* above the capacity once the list is abandoned */
    uint32_t *points;
    double *values, *least; /* theirs; and a max-heap of the k least so far */
    double slack;           /* by which rounding could put two values in the wrong order */
} km_shortlist;

/* Replaces the top of a max-heap. */
void km_replace_largest(double *heap, size_t size, double value);

/* Empty lists, with no slack. Marks the arena if memory runs out. */
km_shortlist *km_shortlists_create(km_arena *arena, size_t count, size_t k);
/* The value past which no point need be offered; -infinity if the list is abandoned. */
double km_shortlist_cutoff(const km_shortlist *list);
/* Takes a value within the cutoff. Abandons the list if too many are within it. */
void km_shortlist_offer(km_shortlist *list, uint32_t point, double value);
/* Drops the points that the cutoff has since passed. */
void km_shortlist_prune(km_shortlist *list);

static inline bool km_shortlist_is_abandoned(const km_shortlist *list)
{
    return list->count > list->capacity;
}

#endif
