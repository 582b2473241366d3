/* The gradient of a weighted sum of l1 distances, by the points. */
#ifndef KM_GRAM_PULLBACK_H
#define KM_GRAM_PULLBACK_H

#include "base/context.h"

/* out[i, k] = sum_j w_ij sign(x_ik - x_jk), for `count` dense points. Only the part of the symmetric w below its
 * diagonal is read. */
km_status km_l1_pullback(km_context *ctx, const float *x, size_t count, size_t features, const float *w, float *out);

/* Steps along a path, each of which moves feature c to either side of middles[c * steps + s], by a radius. */
typedef struct {
    size_t count, features, steps;
    const void *x, *weights; /* for `count` points, a row of features and a row of steps */
    const void *middles, *inverse_radii;
    void *sums; /* like the middles */
} km_secants;

/* sums[c, s] += sum_r weights[r, s] (the secant of |u_c - x_rc| over step s), in double precision. That is the sign of
 * u_c - x_rc, but less where the step passes x_rc. */
void km_l1_secants(const km_secants *job);

#endif
