/* Points as kernels see them: numeric features, and any number of strings or graphs. */
#ifndef KM_POINTS_POINTS_H
#define KM_POINTS_POINTS_H

#include "points/matrix.h"

/* One string or graph per point: point i is items[starts[i] .. starts[i + 1]). A string is its code points. */
typedef struct {
    size_t *starts;
    uint32_t *items;
} km_sequences;

typedef struct {
    const uint32_t *symbols;
    size_t length;
} km_string;

typedef struct {
    size_t count;
    km_matrix numbers;
    size_t object_count;
    km_sequences *objects;
    const char *whence; /* follows "row 3" in a message: "", or such as " of the training data" */
    uint32_t *origins;  /* each point's row in its file, from 0 */
    uint32_t *serials;  /* for a precomputed kernel: the column of `numbers` that stands for each point */
} km_points;

/* Some rows, by number. */
typedef struct {
    size_t count;
    uint32_t *rows;
} km_selection;

/* A 64-bit hash of the point, the same whether it is dense or sparse. */
uint64_t km_point_fingerprint(const km_points *points, size_t i, km_row_buffer buffer);
/* A copy of the listed items, of `size` bytes each. NULL stays NULL. Marks the arena if memory runs out. */
void *km_gather(km_arena *arena, const void *items, size_t size, const uint32_t *rows, size_t count);
/* Marks the arena if memory runs out. */
km_sequences km_sequences_subset(km_arena *arena, km_sequences all, const uint32_t *rows, size_t count);
/* Copies the listed points. The copy of a point with a serial needs no numbers, and has none. */
km_status km_points_subset(km_context *ctx, km_arena *arena, const km_points *points, const uint32_t *rows,
                           size_t count, km_points *subset);

#endif
