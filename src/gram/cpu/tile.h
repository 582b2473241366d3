/* One tile of the Gram matrix: a few rows against one strip of packed columns, small enough to stay in cache. */
#ifndef KM_GRAM_CPU_TILE_H
#define KM_GRAM_CPU_TILE_H

#include "gram/cpu/computed.h"

/* For each rare feature, a list of the columns of one strip that have it: places[starts[s] .. starts[s + 1]) for its
 * slot s. Where the strip has too few of the features to give each a slot, they are hashed. */
typedef struct {
    size_t slots;
    uint32_t *keys; /* NULL, or the feature in each slot, plus one; 0 if it is empty */
    uint32_t *starts;
    uint16_t *places;
    char *values;
} km_rare_features;

typedef struct km_packed {
    size_t panel_bytes;
    char *panels;
    const uint64_t *bits;   /* NULL, or what takes their place where both sides are bits */
    km_rare_features *rare; /* for each strip; NULL if the space has none */
} km_packed;

static inline size_t km_find_slot(const km_rare_features *rare, uint32_t feature)
{
    if (!rare->keys)
        return feature;
    size_t slot = (feature * 0x9e3779b97f4a7c15U) >> 32 & (rare->slots - 1);
    while (rare->keys[slot] && rare->keys[slot] != feature + 1)
        slot = (slot + 1) & (rare->slots - 1);
    return slot;
}

/* The left points of one measure, as the loops take them: row r of a batch is `left`'s point rows[r]. */
typedef struct {
    km_left left;
    const uint32_t *rows;
} km_measure_operand;

/* Left points that are ready for tiles. */
typedef struct {
    const uint32_t *rows;
    size_t count;
    km_measure_operand *operands; /* for each measure */
} km_row_batch;

/* Rows of a view are converted into `arena`; other rows are used in place. */
km_status km_load_rows(km_arena *arena, const km_panels *columns, const uint32_t *rows, size_t count,
                       km_row_batch *batch);
/* How many rows to load at once, so that converted ones take little memory: a multiple of `unit`. */
size_t km_batch_size(const km_panels *columns, size_t unit);

typedef struct {
    const km_panels *columns;
    km_row_buffer *buffers; /* for each measure, one for each side */
    size_t most_rows, slot_bytes;
    char *slots;
    /* The last tile. Its rows are `width` entries apart, of which `filled` are real columns. */
    size_t first, width, filled;
    const void *values;
} km_tiler;

km_status km_tiler_start(km_arena *arena, const km_panels *columns, km_tiler *tiler);
/* Computes up to `most_rows` rows of a batch, from `row`, for the strip that begins at column `first`. */
km_status km_tile(km_tiler *tiler, const km_row_batch *batch, size_t row, size_t count, size_t first);

#endif
