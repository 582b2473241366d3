#include "points/examples.h"

#include <string.h>

/* NULL stays NULL. */
static void *gather(km_arena *arena, const void *items, size_t size, km_selection rows)
{
    char *chosen = items ? km_alloc_raw(arena, rows.count, size) : NULL;
    for (size_t i = 0; chosen && i < rows.count; i++)
        memcpy(chosen + i * size, (const char *)items + rows.rows[i] * size, size);
    return chosen;
}

km_status km_examples_subset(km_context *ctx, km_arena *arena, const km_examples *all, km_selection rows,
                             km_examples *subset)
{
    const km_targets *targets = &all->targets;
    km_points *points = km_alloc(arena, 1, sizeof *points);
    uint32_t *groups = gather(arena, all->groups, sizeof *groups, rows),
             *numbers = km_alloc(arena, all->group_count, sizeof *numbers);
    *subset = *all;
    subset->points = points;
    subset->targets.classes = gather(arena, targets->classes, sizeof(uint32_t), rows);
    subset->targets.values = gather(arena, targets->values, targets->columns * sizeof(double), rows);
    subset->targets.weights = gather(arena, targets->weights, sizeof(double), rows);
    subset->times = gather(arena, all->times, sizeof(uint32_t), rows);
    subset->groups = groups;
    subset->group_count = 0;
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; groups && i < rows.count; i++) {
        if (!numbers[groups[i]])
            numbers[groups[i]] = (uint32_t)++subset->group_count;
        groups[i] = numbers[groups[i]] - 1;
    }
    return km_points_subset(ctx, arena, all->points, rows.rows, rows.count, points);
}
