/* The Gram matrix of some points with themselves, in double precision: stored if the budget allows, and else
 * recomputed a band of rows at a time. One thread uses it. */
#ifndef KM_GRAM_SQUARE_H
#define KM_GRAM_SQUARE_H

#include "gram/gram.h"

typedef struct {
    km_columns columns;
    size_t count, band; /* `band` is `count` if the matrix is stored */
    double *values;
} km_square;

km_status km_square_create(km_arena *arena, const km_gram *gram, const uint32_t *rows, size_t count, size_t budget,
                           km_square *square);
/* Puts the rows from `first`, a multiple of the band, in `values`, and says how many they are. */
km_status km_square_load(const km_square *square, size_t first, size_t *loaded);
/* out = K in, where both hold `width` values for each point. */
km_status km_square_multiply(const km_square *square, const double *in, size_t width, double *out);

#endif
