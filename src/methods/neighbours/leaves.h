/* Sketches of points, arranged so that each run of KM_LEAF lies close together. */
#ifndef KM_METHODS_NEIGHBOURS_LEAVES_H
#define KM_METHODS_NEIGHBOURS_LEAVES_H

#include "methods/neighbours/projection.h"

enum { KM_LEAF = 48 }; /* a multiple of every panel, so that a leaf of queries wastes no lane */

typedef struct {
    size_t count;     /* of points; the last leaf may be short */
    uint32_t *places; /* of each point, among the rows that were listed */
    float *sketches;
    float *centres; /* the mean sketch of each leaf */
} km_leaves;

/* Sketches and arranges `count` of the listed rows, evenly spaced. */
km_status km_leaves_create(km_context *ctx, km_arena *arena, const km_projection *projection, km_listed_rows listed,
                           size_t count, km_leaves *leaves);

#endif
