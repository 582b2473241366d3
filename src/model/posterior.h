/* A Gaussian process's posterior standard deviation: sqrt(K(z,z) - k'(K + noise)^-1 k), or where the model holds
 * weights of features sqrt(phi' A^-1 phi), for their precision A. For one in patches, see patches.h. */
#ifndef KM_MODEL_POSTERIOR_H
#define KM_MODEL_POSTERIOR_H

#include "base/random.h"
#include "model/scorer.h"
#include "solve/linear/iterative.h"

typedef struct {
    const km_scorer *scorer;
    const km_gram *square;  /* of its points with themselves */
    size_t batch;           /* points at a time */
    km_factor factor;       /* if that fits the budget; else its `upper` is NULL */
    km_iterative iterative; /* used if there is no factor, with one solve for each batch */
    double *scales;         /* of the targets, by km_target_scales */
    double noise;           /* the mean of the rows' */
    size_t first_feature;   /* the place in the factor of the first feature that the scorer weighs */
} km_posterior;

/* For a gp's scorer, whose stored points `gram` joins with themselves. Both must outlive the posterior. */
km_status km_posterior_start(km_arena *arena, const km_scorer *scorer, const km_gram *gram, km_posterior *posterior);
/* At the first `count` right points of an operator with the same left side. */
km_status km_posterior_deviations(const km_posterior *posterior, const km_gram *gram, size_t count, double *deviations);
/* The upper triangle of the function's covariance at the right points, for a scale of 1. `among` joins those points
 * with themselves. */
km_status km_posterior_covariance(const km_posterior *posterior, const km_gram *gram, const km_gram *among,
                                  double *covariance);
/* Likewise, draws[j * samples + s] = what draw s of the function adds to the mean at right point j. */
km_status km_posterior_draw(const km_posterior *posterior, const km_gram *gram, const km_gram *among, km_random *random,
                            size_t samples, double *draws);

#define KM_LEAST_TARGET_SCALE 1e-100 /* which a constant target gets */
/* Several targets share the kernel and the noise, each times a factor of its own: its variance over the mean of theirs.
 * scales[o] is the root of that. `values` has `width` for each row, whose weights are `weights`. */
void km_target_scales(const double *values, const double *weights, size_t count, size_t width, double *scales);

#endif
