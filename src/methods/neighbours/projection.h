/* Lower bounds on Euclidean distances, from a few principal directions.
 *
 * Let u and v be two points, centred and scaled, and let the rows of Q be orthonormal. With r_u = |u - Q'Q u|,
 * Cauchy and Schwarz give
 *
 *     |u - v|^2  >=  |u|^2 + |v|^2 - 2 <Q u, Q v> - 2 r_u r_v.
 *
 * That holds for any Q, and is tight if Q spans most of the variance. The sketch of u is (Q u, r_u, |u|^2) in single
 * precision, with r_u raised and |u|^2 lowered by more than rounding could take from the inequality. */
#ifndef KM_METHODS_NEIGHBOURS_PROJECTION_H
#define KM_METHODS_NEIGHBOURS_PROJECTION_H

#include "points/matrix.h"

enum { KM_MAX_SKETCH = 128 };

/* Some rows of a dense matrix. */
typedef struct {
    const km_matrix *matrix;
    const uint32_t *rows;
    size_t count;
} km_listed_rows;

typedef struct {
    size_t features;
    size_t width; /* of a sketch, which is two more than the directions */
    double scale; /* u = scale (x - centre) */
    double *centre;
    double *basis; /* Q; NULL if the sample has no spread, or too much for doubles */
} km_projection;

/* Finds the directions from a sample of the rows, which have at least `width` columns. */
km_status km_projection_create(km_context *ctx, km_arena *arena, km_listed_rows listed, size_t width,
                               km_projection *projection);
/* A sketch for each listed row. That of a point too far out for single precision is all 0 but for a last entry of
 * -infinity, so that it bounds nothing. */
km_status km_sketch_points(km_context *ctx, const km_projection *projection, km_listed_rows listed, float *sketches);
/* From the sketch of v, a probe such that |u - v|^2 >= <probe, sketch of u> + the number returned, however the product
 * is summed in single precision. The probe's entries are `stride` apart. */
double km_write_probe(const km_projection *projection, const float *sketch, float *probe, size_t stride);

#endif
