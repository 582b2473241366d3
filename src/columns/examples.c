#include "columns/examples.h"

#include "points/spool.h"

#include <math.h>

km_status km_examples_subset(km_context *ctx, km_arena *arena, const km_examples *all, km_selection rows,
                             km_examples *subset)
{
    const km_targets *targets = &all->targets;
    km_points *points = km_alloc(arena, 1, sizeof *points);
    uint32_t *groups = km_gather(arena, all->groups, sizeof *groups, rows.rows, rows.count),
             *numbers = km_alloc(arena, all->group_count, sizeof *numbers);
    *subset = *all;
    subset->points = points;
    subset->targets.classes = km_gather(arena, targets->classes, sizeof(uint32_t), rows.rows, rows.count);
    subset->targets.values =
        km_gather(arena, targets->values, targets->columns * sizeof(double), rows.rows, rows.count);
    subset->targets.weights = km_gather(arena, targets->weights, sizeof(double), rows.rows, rows.count);
    subset->targets.errors =
        km_gather(arena, targets->errors, targets->error_columns * sizeof(double), rows.rows, rows.count);
    subset->times = km_gather(arena, all->times, sizeof(uint32_t), rows.rows, rows.count);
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

double km_floor_of(const km_examples *examples, size_t target)
{
    const km_targets *targets = examples->spooled_targets ? examples->spooled_targets : &examples->targets;
    const size_t n = examples->spooled_targets ? examples->spool->rows : examples->points->count;
    const double *values = targets->values + target;
    double least = INFINITY, mean = 0, norm = 0;
    for (size_t i = 0; i < n; i++) {
        least = fmin(least, values[i * targets->columns]);
        mean += values[i * targets->columns] / (double)n;
    }
    for (size_t i = 0; i < n; i++)
        norm = hypot(norm, values[i * targets->columns] - mean);
    return least >= 0 && least <= norm / sqrt((double)n) ? 0 : -(double)INFINITY;
}

const km_points *km_keep_objects(km_arena *arena, const km_examples *examples, const km_schema *narrower)
{
    km_points kept = *examples->points;
    kept.objects = km_alloc(arena, kept.object_count = narrower->objects, sizeof *kept.objects);
    for (size_t c = 0; kept.objects && c < narrower->column_count; c++)
        if (narrower->columns[c].role == KM_ROLE_STRING || narrower->columns[c].role == KM_ROLE_GRAPH)
            kept.objects[narrower->columns[c].position] =
                examples->points->objects[examples->schema->columns[c].position];
    return km_clone(arena, &kept, 1, sizeof kept);
}
