/* K is about F'F, by Cholesky's method with pivots drawn in proportion to what is left of their diagonal entries
 * (randomly pivoted Cholesky: Chen, Epperly, Tropp and Webber 2022). A duplicate has nothing left, and is never drawn.
 */
#ifndef KM_GRAM_LOW_RANK_H
#define KM_GRAM_LOW_RANK_H

#include "gram/gram.h"

typedef struct {
    size_t count, rank;
    double *factor; /* F: `rank` rows of `count` */
    double missed;  /* the sum of |diagonal| of K - F'F, over that of K */
} km_low_rank;

/* Stops at `most_rank`, or when only rounding is left. */
km_status km_low_rank_create(km_arena *arena, const km_gram *gram, const uint32_t *rows, size_t count, size_t most_rank,
                             double seed, km_low_rank *low);

#endif
