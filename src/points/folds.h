/* Sorts rows into buckets, and deals them out evenly. */
#ifndef KM_POINTS_FOLDS_H
#define KM_POINTS_FOLDS_H

#include "base/arena.h"
#include "base/random.h"

/* Rows sorted stably by a small key: key k has rows[starts[k] .. starts[k + 1]). */
typedef struct {
    size_t *starts;
    uint32_t *rows;
} km_buckets;

/* keys[row] < key_count for each listed row. Marks the arena if memory runs out. */
km_buckets km_sort_by_key(km_arena *arena, const uint32_t *rows, size_t count, const uint32_t *keys, size_t key_count);

/* Each row's fold, shuffled; NULL if there is no memory. With `classes`, each class is spread evenly. */
uint32_t *km_assign_folds(km_arena *arena, km_random *random, size_t rows, const uint32_t *classes, size_t class_count,
                          size_t folds);
/* The same with each group in one fold. The largest groups go first, each to an empty fold, or else to the one with the
 * fewest rows of its classes, and of those to the smallest. */
uint32_t *km_assign_groups(km_arena *arena, km_random *random, size_t rows, const uint32_t *classes,
                           const uint32_t *groups, size_t group_count, size_t folds);

#endif
