/* The names and values of --grid. search/axes.h finds what the names stand for. */
#ifndef KM_OPTIONS_GRID_H
#define KM_OPTIONS_GRID_H

#include "fit/axes.h"

enum { KM_MAX_AXES = 16, KM_MAX_GRID = 100000 };

typedef struct {
    size_t count; /* 0 if there is no grid */
    km_axis *axes;
} km_grid;

/* Leaves the grid as it was, unless it succeeds. */
km_status km_parse_grid(km_context *ctx, km_arena *arena, const char *text, km_grid *grid);
bool km_grid_has(const km_grid *grid, const char *name);

#endif
