/* A Gaussian process's posterior standard deviation: sqrt(K(z,z) - k'(K + noise)^-1 k). */
#ifndef KM_LEARN_POSTERIOR_H
#define KM_LEARN_POSTERIOR_H

#include "base/random.h"
#include "learn/expansion.h"
#include "solve/linear/iterative.h"

typedef struct {
    const km_expansion *expansion;
    size_t batch;           /* points at a time */
    km_factor factor;       /* if that fits the budget; else its `upper` is NULL */
    km_iterative iterative; /* used if there is no factor, with one solve for each batch */
    double *scales;         /* of the targets, as in gp.h */
    double noise;           /* the mean of the rows' */
} km_posterior;

/* For a gp kernel expansion, whose stored points `gram` joins with themselves. Both must outlive the posterior. */
km_status km_posterior_start(km_arena *arena, const km_expansion *expansion, const km_gram *gram,
                             km_posterior *posterior);
/* At the first `count` right points of an operator with the same left side. */
km_status km_posterior_deviations(const km_posterior *posterior, const km_gram *gram, size_t count, double *deviations);
/* draws[j * samples + s] = what draw s of the function adds to the mean at right point j, for a scale of 1. `among`
 * joins those points with themselves. */
km_status km_posterior_draw(const km_posterior *posterior, const km_gram *gram, const km_gram *among, km_random *random,
                            size_t samples, double *draws);

#endif
