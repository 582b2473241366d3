/* Splits rows for cross-validation. */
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

/* The same with each group in one fold. `classes` may be all 0. */
uint32_t *km_assign_groups(km_arena *arena, km_random *random, size_t rows, const uint32_t *classes,
                           const uint32_t *groups, size_t group_count, size_t folds);

/* Cuts the rows into *folds + 1 periods of about equal size, numbered from the latest. The earliest is KM_NONE. Rows of
 * one time stay together, which may lower *folds. */
uint32_t *km_assign_periods(km_arena *arena, size_t rows, const uint32_t *times, size_t *folds);

#endif
