/* Keeps rows of the Gram matrix, for kernels that cost more to recompute than to fetch. What is kept and what is
 * recomputed never changes a result. */
#ifndef KM_GRAM_CACHE_H
#define KM_GRAM_CACHE_H

#include "gram/gram.h"

/* Some points, such as a class, and rows of their block with themselves. Caches on several threads may share it. */
typedef struct km_group km_group;

/* `budget` is the bytes that its shared rows may take. They grow in `arena`. */
km_status km_group_create(km_arena *arena, const km_gram *gram, km_precision precision, const uint32_t *ids,
                          size_t count, size_t budget, km_group **group);

/* The rows of one or two groups' points, against those same points. A point is its position, the first group first. */
typedef struct {
    km_precision precision;
    size_t group_count, count;
    km_group *groups[2];
    const void **pieces[2]; /* each point's row against each group, or NULL */
    km_arena store;
    size_t stored, budget;
    char *slab; /* the unused end of the last block in the store */
    size_t slab_bytes;
} km_cache;

/* Declares a cache whose rows are freed on leaving the scope. */
#define KM_CACHE(name) km_cache name __attribute__((cleanup(km_cache_end))) = {0}

/* `second` may be NULL. */
km_status km_cache_start(km_arena *arena, km_group *first, km_group *second, size_t budget, km_cache *cache);
void km_cache_end(km_cache *cache);
/* sums[j] += sum_r weights[r] K(points[r], j), for every point j. */
km_status km_cache_apply(km_cache *cache, const uint32_t *points, const double *weights, size_t count, double *sums);
/* For two groups, computes all the rows now, if there is room. One group's against the other are then mirror images,
 * so where most will be needed, it saves nearly half. The kernel must be symmetric to the bit. */
km_status km_cache_fill(km_cache *cache);
/* out[k] = K(point, others[k]), if that row is kept. */
bool km_cache_gather(const km_cache *cache, uint32_t point, const uint32_t *others, size_t count, void *out);

#endif
