/* Points and their targets in a temporary file, a piece at a time. A rank holds only some of the pieces. */
#ifndef KM_POINTS_SPOOL_H
#define KM_POINTS_SPOOL_H

#include "points/points.h"
#include "points/targets.h"

#include <stdio.h>

/* Until it is loaded, its pointers only tell which arrays it has. */
typedef struct {
    size_t first; /* the number of its first point, among all */
    bool held;
    off_t offset;
    km_points points;
    km_targets targets;
} km_spooled;

typedef struct km_spool {
    km_arena arena;
    FILE *file;
    size_t count, rows;
    km_spooled *pieces;
} km_spool;

/* Declares a spool that is deleted on leaving the scope. */
#define KM_SPOOL(name) km_spool name __attribute__((cleanup(km_spool_end))) = {0}
void km_spool_end(km_spool *spool);

/* A piece that is not `held` is only counted, and needs no arrays. */
km_status km_spool_add(km_context *ctx, km_spool *spool, km_points points, km_targets targets, bool held);
/* Reads the arrays of a copy of one of the pieces. */
km_status km_spool_load(km_context *ctx, km_arena *arena, const km_spool *spool, km_spooled *piece);
/* The piece that has this point. */
size_t km_spool_find(const km_spool *spool, size_t point);

#endif
