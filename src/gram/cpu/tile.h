/* One tile of the Gram matrix: a few rows against one strip of packed columns, small enough to stay in cache. */
#ifndef KM_GRAM_CPU_TILE_H
#define KM_GRAM_CPU_TILE_H

#include "gram/gram.h"

/* The columns of one strip that have a rare feature are places[start .. start + count). */
typedef struct {
    uint32_t feature; /* plus one; 0 in an empty slot */
    uint32_t start, count;
} km_list;

typedef struct {
    size_t mask;
    km_list *lists; /* open addressing by feature */
    uint32_t *places;
    char *values;
} km_rare_features;

typedef struct km_packed {
    size_t panel_bytes;
    char *panels;
    km_rare_features *rare; /* for each strip; NULL if the space has none */
} km_packed;

static inline km_list *km_find_list(const km_rare_features *rare, uint32_t feature)
{
    size_t slot = (feature * 0x9e3779b97f4a7c15U) >> 32;
    while (rare->lists[slot & rare->mask].feature && rare->lists[slot & rare->mask].feature != feature + 1)
        slot++;
    return &rare->lists[slot & rare->mask];
}

typedef struct {
    const km_columns *columns;
    size_t most_rows, slot_bytes;
    char *slots;
    /* The last tile. Its rows are `width` entries apart, of which `filled` are real columns. */
    size_t first, width, filled;
    const void *values;
} km_tiler;

km_status km_tiler_start(km_arena *arena, const km_columns *columns, km_tiler *tiler);
/* Computes up to `most_rows` rows for the strip that begins at column `first`. */
km_status km_tile(km_tiler *tiler, const uint32_t *rows, size_t count, size_t first);
/* The left side of a measure, as the loops take it. */
km_left km_left_of(const km_columns *columns, size_t measure);

#endif
