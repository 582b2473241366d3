/* The straight line z(t) = (1 - t) from + t to, for t in [0, 1], cut into steps.
 *
 * Nothing lies between two codes of a category. So for a code, it is its warps and matches that go straight. */
#ifndef KM_EXPLAIN_PATH_H
#define KM_EXPLAIN_PATH_H

#include "columns/schema.h"
#include "points/points.h"

typedef struct {
    const km_schema *schema;
    size_t count; /* of the features that are not 0 at both ends */
    uint32_t *features;
    double *from, *to;
    bool *coded;
    size_t columns;  /* of a matrix that holds either end */
    uint32_t origin; /* the row that messages name */
    /* Set by km_path_cut. Step s goes from nodes[s] through middles[s] to nodes[s + 1]. */
    size_t steps;
    double *times; /* of node s at 2s, and of the middle after it at 2s + 1 */
    km_points nodes, middles;
} km_path;

/* From the only point of `start` to point j of `ends`. Marks the arena if memory runs out. */
km_path km_path_between(km_arena *arena, const km_schema *schema, const km_points *start, const km_points *ends,
                        size_t j);
/* The place of a feature among the path's, or KM_NONE. */
uint32_t km_path_place(const km_path *path, uint32_t feature);
/* The feature in place k at time t: exact at both ends, and if it does not move. */
double km_path_value(const km_path *path, size_t k, double t);
/* out[n] = the embedding's warp k at times[n]. `place` is that of its feature. */
void km_path_warp(const km_path *path, uint32_t place, const km_embedding *embedding, size_t k, const double *times,
                  size_t count, double *out);
/* The steps are equal in t, unless the schema has embeddings: then they crowd where its warps are steep. */
km_status km_path_cut(km_context *ctx, km_arena *arena, km_path *path, size_t steps);

#endif
