#include "points/folds.h"

km_buckets km_sort_by_key(km_arena *arena, const uint32_t *rows, size_t count, const uint32_t *keys, size_t key_count)
{
    const km_buckets buckets = {km_alloc(arena, key_count + 2, sizeof(size_t)),
                                km_alloc_raw(arena, count, sizeof(uint32_t))};
    if (!buckets.starts || !buckets.rows)
        return buckets;
    size_t *next = buckets.starts + 1;
    for (size_t i = 0; i < count; i++)
        next[keys[rows[i]] + 1]++;
    for (size_t k = 1; k < key_count; k++)
        next[k] += next[k - 1];
    for (size_t i = 0; i < count; i++)
        buckets.rows[next[keys[rows[i]]]++] = rows[i];
    return buckets;
}

uint32_t *km_assign_folds(km_arena *arena, km_random *random, size_t rows, const uint32_t *classes, size_t class_count,
                          size_t folds)
{
    uint32_t *order = km_iota(arena, rows), *fold = km_alloc(arena, rows, sizeof *fold);
    if (!order || !fold)
        return NULL;
    km_shuffle(random, order, rows);
    if (class_count)
        order = km_sort_by_key(arena, order, rows, classes, class_count).rows;
    if (!order || arena->failed)
        return NULL;
    for (size_t i = 0; i < rows; i++) /* round-robin, so sizes differ by one at most, overall and in each class */
        fold[order[i]] = (uint32_t)(i % folds);
    return fold;
}
