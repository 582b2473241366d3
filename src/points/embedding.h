/* A map that is applied once to each point, before a kernel sees it: a monotone, piecewise linear warp of each of some
 * features, and then perhaps a matrix. Any kernel of the mapped points is a kernel of the points. */
#ifndef KM_POINTS_EMBEDDING_H
#define KM_POINTS_EMBEDDING_H

#include "points/matrix.h"

typedef struct {
    const char *name;
    size_t count;       /* of the features that it reads, and of the numbers that it gives */
    uint32_t *features; /* rising */
    /* Feature k's warp goes through (knots[t], heights[t]) for t in [starts[k], starts[k + 1]), and is level beyond. */
    size_t *starts;
    double *knots, *heights;
    double *matrix; /* NULL, or count x count: the warped features, as a row, times this */
} km_embedding;

/* The piece of a warp that a value lies in, and the share of it that is below the value. There are two knots or more.
 */
size_t km_find_piece(const double *knots, size_t count, double value, double *share);
double km_warp(const km_embedding *embedding, size_t k, double value);
/* `embedded` gets a dense row for each of the matrix's. */
km_status km_embed(km_context *ctx, km_arena *arena, const km_embedding *embedding, const km_matrix *points,
                   km_matrix *embedded);
/* Marks the arena if memory runs out. */
km_embedding km_embedding_copy(km_arena *arena, const km_embedding *embedding);
/* Whether one from a file is as described above, on features below `limit`. */
bool km_embedding_is_sound(const km_embedding *embedding, size_t limit);

#endif
