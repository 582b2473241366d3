/* Products with the Gram matrix of some points with themselves, in double precision. Only the tiles on and above the
 * diagonal exist, and each serves twice. As many are stored as the budget allows; the rest are recomputed. */
#ifndef KM_GRAM_SYMMETRIC_H
#define KM_GRAM_SYMMETRIC_H

#include "gram/gram.h"

typedef struct {
    const km_gram *gram;
    const uint32_t *rows;
    size_t count, blocks, stored;
    km_columns *columns; /* for each block */
    double *tiles;
} km_symmetric;

km_status km_symmetric_create(km_arena *arena, const km_gram *gram, const uint32_t *rows, size_t count, size_t budget,
                              km_symmetric *matrix);
/* out = K in, where both hold `width` values for each point. */
km_status km_symmetric_multiply(const km_symmetric *matrix, const double *in, size_t width, double *out);
/* sum_ij W_ij K_ij for a symmetric W, stored whole. */
km_status km_symmetric_contract(const km_symmetric *matrix, const double *w, double *sum);

#endif
