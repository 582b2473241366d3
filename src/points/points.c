#include "points/points.h"

#include "base/random.h"

#include <string.h>

uint64_t km_point_fingerprint(const km_points *points, size_t i, km_row_buffer buffer)
{
    const km_row row = km_matrix_read(&points->numbers, i, buffer);
    uint64_t print = 1;
    for (size_t k = 0; k < row.count; k++)
        print = row.values[k] != 0 ? km_mix_real(print + km_row_index(row, k), row.values[k]) : print;
    for (size_t c = 0; c < points->object_count; c++) {
        print = km_mix(~print);
        for (size_t k = points->objects[c].starts[i]; k < points->objects[c].starts[i + 1]; k++)
            print = km_mix(print + points->objects[c].items[k]);
    }
    return print;
}

void *km_gather(km_arena *arena, const void *items, size_t size, const uint32_t *rows, size_t count)
{
    char *chosen = items ? km_alloc_raw(arena, count, size) : NULL;
    for (size_t i = 0; chosen && i < count; i++)
        memcpy(chosen + i * size, (const char *)items + rows[i] * size, size);
    return chosen;
}

km_sequences km_sequences_subset(km_arena *arena, km_sequences all, const uint32_t *rows, size_t count)
{
    km_sequences chosen = {.starts = km_alloc(arena, count + 1, sizeof(size_t))};
    if (!chosen.starts)
        return chosen;
    for (size_t i = 0; i < count; i++)
        chosen.starts[i + 1] = chosen.starts[i] + all.starts[rows[i] + 1] - all.starts[rows[i]];
    chosen.items = km_alloc_raw(arena, chosen.starts[count], sizeof *chosen.items);
    for (size_t i = 0; chosen.items && i < count; i++)
        memcpy(chosen.items + chosen.starts[i], all.items + all.starts[rows[i]],
               (chosen.starts[i + 1] - chosen.starts[i]) * sizeof *chosen.items);
    return chosen;
}

km_status km_points_subset(km_context *ctx, km_arena *arena, const km_points *points, const uint32_t *rows,
                           size_t count, km_points *subset)
{
    *subset = (km_points){
        .count = count,
        .numbers =
            points->serials ? km_matrix_dense(arena, count, 0) : km_matrix_subset(arena, &points->numbers, rows, count),
        .object_count = points->object_count,
        .objects = km_alloc(arena, points->object_count, sizeof(km_sequences)),
        .whence = points->whence,
        .origins = km_gather(arena, points->origins, sizeof(uint32_t), rows, count),
        .serials = km_gather(arena, points->serials, sizeof(uint32_t), rows, count),
    };
    for (size_t c = 0; subset->objects && c < points->object_count; c++)
        subset->objects[c] = km_sequences_subset(arena, points->objects[c], rows, count);
    return km_arena_check(ctx, arena);
}
