#include "points/folds.h"

#include <stdlib.h>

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

static int larger_first(const void *a, const void *b, void *places)
{
    const size_t *starts = places;
    const uint32_t x = *(const uint32_t *)a, z = *(const uint32_t *)b;
    const size_t first = starts[x + 1] - starts[x], second = starts[z + 1] - starts[z];
    return first != second ? (first < second) - (first > second) : (x > z) - (x < z);
}

uint32_t *km_assign_groups(km_arena *arena, km_random *random, size_t rows, const uint32_t *classes,
                           const uint32_t *groups, size_t group_count, size_t folds)
{
    uint32_t *fold = km_iota(arena, rows), *names = km_iota(arena, group_count), *order = km_iota(arena, group_count);
    uint32_t *renamed = km_alloc(arena, rows, sizeof *renamed);
    size_t width = 1;
    if (arena->failed)
        return NULL;
    km_shuffle(random, names, group_count);
    for (size_t i = 0; i < rows; i++) {
        renamed[i] = names[groups[i]];
        width = km_max(width, classes[i] + 1);
    }
    const km_buckets members = km_sort_by_key(arena, fold, rows, renamed, group_count);
    uint32_t *counts = km_alloc(arena, folds, width * sizeof *counts), *sizes = km_alloc(arena, folds, sizeof *sizes);
    if (arena->failed)
        return NULL;
    qsort_r(order, group_count, sizeof *order, larger_first, members.starts);
    for (size_t g = 0; g < group_count; g++) {
        const uint32_t *first = members.rows + members.starts[order[g]],
                       *last = members.rows + members.starts[order[g] + 1];
        size_t best = g, least = SIZE_MAX;
        for (size_t f = 0; f < folds && g >= folds; f++) {
            size_t alike = 0;
            for (const uint32_t *row = first; row < last; row++)
                alike += counts[f * width + classes[*row]];
            best = alike < least || (alike == least && sizes[f] < sizes[best]) ? f : best;
            least = km_min(least, alike);
        }
        sizes[best] += (uint32_t)(last - first);
        for (const uint32_t *row = first; row < last; row++)
            counts[(fold[*row] = (uint32_t)best) * width + classes[*row]]++;
    }
    return fold;
}
