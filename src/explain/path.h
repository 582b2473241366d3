/* The straight line z(t) = (1 - t) from + t to, for t in [0, 1], cut into steps. */
#ifndef KM_EXPLAIN_PATH_H
#define KM_EXPLAIN_PATH_H

#include "columns/schema.h"
#include "points/points.h"

typedef struct {
    const km_schema *schema;
    size_t count; /* of the features that are not 0 at both ends */
    uint32_t *features;
    double *from, *to;
    size_t columns;  /* of a matrix that holds either end */
    uint32_t origin; /* the row that messages name */
    /* Set by km_path_cut. Step s goes from nodes[s] through middles[s] to nodes[s + 1]. */
    size_t steps;
    km_points nodes, middles;
} km_path;

/* From the only point of `start` to point j of `ends`. Marks the arena if memory runs out. */
km_path km_path_between(km_arena *arena, const km_schema *schema, const km_points *start, const km_points *ends,
                        size_t j);
/* The steps are equal in t, unless the schema has embeddings: then they crowd where its warps are steep. */
km_status km_path_cut(km_context *ctx, km_arena *arena, km_path *path, size_t steps);

#endif
