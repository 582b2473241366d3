#include "methods/neighbours/shortlist.h"

#include <math.h>

void km_replace_largest(double *heap, size_t size, double value)
{
    size_t at = 0;
    for (size_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && heap[child + 1] > heap[child];
        if (heap[child] <= value)
            break;
        heap[at] = heap[child];
    }
    heap[at] = value;
}

km_shortlist *km_shortlists_create(km_arena *arena, size_t count, size_t k)
{
    const size_t capacity = 4 * k + 64; /* so that pruning is rare, and some ties fit */
    km_shortlist *lists = km_alloc_raw(arena, count, sizeof *lists);
    uint32_t *points = km_alloc_raw(arena, count, capacity * sizeof *points);
    double *values = km_alloc_raw(arena, count, capacity * sizeof *values),
           *least = km_alloc_raw(arena, count, k * sizeof *least);
    for (size_t j = 0; j < count && !arena->failed; j++) {
        lists[j] = (km_shortlist){.k = k,
                                  .capacity = capacity,
                                  .points = points + j * capacity,
                                  .values = values + j * capacity,
                                  .least = least + j * k};
        for (size_t place = 0; place < k; place++)
            lists[j].least[place] = INFINITY;
    }
    return lists;
}

double km_shortlist_cutoff(const km_shortlist *list)
{
    return km_shortlist_is_abandoned(list) ? -(double)INFINITY : list->least[0] + list->slack;
}

void km_shortlist_prune(km_shortlist *list)
{
    const double cutoff = km_shortlist_cutoff(list);
    size_t kept = 0;
    for (size_t s = 0; s < list->count; s++) {
        list->points[kept] = list->points[s];
        list->values[kept] = list->values[s];
        kept += list->values[s] <= cutoff;
    }
    list->count = kept;
}

void km_shortlist_offer(km_shortlist *list, uint32_t point, double value)
{
    if (value < list->least[0])
        km_replace_largest(list->least, list->k, value);
    list->points[list->count] = point;
    list->values[list->count++] = value;
    if (list->count < list->capacity)
        return;
    km_shortlist_prune(list);
    if (4 * list->count > 3 * list->capacity)
        list->count = list->capacity + 1;
}
