/* A map that is applied once to each point, before a kernel sees it: piecewise linear warps of some features, and then
 * any layers. A kernel of the mapped points is a kernel of the points, whatever the map. */
#ifndef KM_POINTS_EMBEDDING_H
#define KM_POINTS_EMBEDDING_H

#include "points/globe.h"

enum { KM_MOST_LEARNED_FEATURES = 1000 }; /* that --auto gives a warp of their own */

/* Its inputs, as a row, times the matrix. With a bias, that is added, and negative results become 0. */
typedef struct {
    size_t width;
    double *matrix, *bias;
} km_layer;

typedef struct {
    const char *name;
    size_t count;       /* of the warps */
    uint32_t *features; /* that each reads; they never fall */
    /* Warp k goes through (knots[t], heights[t]) for t in [starts[k], starts[k + 1]), and is level beyond. */
    size_t *starts;
    double *knots, *heights;
    size_t depth;
    km_layer *layers;
    const km_globe *globe; /* NULL, or for chordal() the whole map: then `count` is that of its coordinates */
} km_embedding;

/* The numbers that it gives after so many of its layers. */
static inline size_t km_width_at(const km_embedding *embedding, size_t depth)
{
    return depth ? embedding->layers[depth - 1].width : embedding->count;
}

static inline size_t km_embedded_width(const km_embedding *embedding)
{
    return km_width_at(embedding, embedding->depth);
}

/* How far a value is from knots[0] to knots[1], within [0, 1]. */
static inline double km_share_of_piece(const double *knots, double value)
{
    const double along = (value / 2 - knots[0] / 2) / (knots[1] / 2 - knots[0] / 2); /* halves cannot overflow */
    return along > 1 ? 1 : along > 0 ? along : 0;
}

/* The piece of a warp that a value lies in, and the share of it that is below the value. There are two knots or more.
 */
size_t km_find_piece(const double *knots, size_t count, double value, double *share);
/* A table of ranks may have a warp with no knots, which gives 0. */
double km_warp(const km_embedding *embedding, size_t k, double value);
/* `warped` gets a row for each of the points from `first` up to `last`, before any layers. */
km_status km_warp_rows(km_context *ctx, const km_embedding *embedding, const km_matrix *points, size_t first,
                       size_t last, double *warped);
/* A layer's two stages, on `rows` points: its matrix, and then in place any bias and rectifier. */
void km_multiply_layer(const km_layer *layer, size_t rows, size_t inputs, const double *in, double *out);
void km_rectify(const km_layer *layer, size_t rows, double *values);
/* `embedded` gets a dense row for each of the matrix's. */
km_status km_embed(km_context *ctx, km_arena *arena, const km_embedding *embedding, const km_matrix *points,
                   km_matrix *embedded);

/* These mark the arena if memory runs out. The first adds a warp, and returns room for its heights, or NULL.
 * Without `knots` they are 0, 1, ..., as for a table of codes. */
double *km_add_warp(km_arena *arena, km_embedding *embedding, uint32_t feature, const double *knots, size_t count);
/* A layer of that width, with a zeroed matrix and, if `rectified`, a bias; or NULL. */
km_layer *km_add_layer(km_arena *arena, km_embedding *embedding, size_t width, bool rectified);
km_embedding km_copy_warps(km_arena *arena, const km_embedding *warps, size_t count);
km_embedding km_embedding_copy(km_arena *arena, const km_embedding *embedding);
km_embedding *km_copy_embeddings(km_arena *arena, const km_embedding *embeddings, size_t count);

/* Whether one from a file is as described above: its warps alone, or all of it, on features below `limit`. */
bool km_warps_are_sound(const km_embedding *warps, size_t count);
bool km_embedding_is_sound(const km_embedding *embedding, size_t limit);

#endif
