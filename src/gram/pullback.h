/* The gradient of a weighted sum of l1 distances, by the points. */
#ifndef KM_GRAM_PULLBACK_H
#define KM_GRAM_PULLBACK_H

#include "base/context.h"

/* out[i, k] = sum_j w_ij sign(x_ik - x_jk), for `count` dense points. Only the part of the symmetric w below its
 * diagonal is read. */
km_status km_l1_pullback(km_context *ctx, const float *x, size_t count, size_t features, const float *w, float *out);

#endif
