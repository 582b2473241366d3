/* Products with the Gram matrix of some points with themselves. Only the tiles on and above the diagonal exist, and
 * each serves twice. As many are stored as the budget allows; the rest are recomputed. Ranks share the tiles. */
#ifndef KM_GRAM_SYMMETRIC_H
#define KM_GRAM_SYMMETRIC_H

#include "gram/gram.h"

typedef struct {
    km_subset on;
    size_t blocks, stored;
    size_t *first_tiles;                /* for each column of tiles, how many this rank has before it */
    km_columns *columns[KM_PRECISIONS]; /* for each block; in single precision NULL, unless the tile is fused */
    double *tiles;
} km_symmetric;

km_status km_symmetric_create(km_arena *arena, km_subset on, size_t budget, km_symmetric *matrix);
/* out = K in, where both hold `nrhs` values for each point. */
km_status km_symmetric_multiply(const km_symmetric *matrix, const double *in, size_t nrhs, double *out);
/* The same for one value each, in single precision, which must be on offer. */
km_status km_symmetric_multiply_roughly(const km_symmetric *matrix, const double *in, double *out);
/* sum_ij W_ij K_ij for a symmetric W, stored whole, on one rank. */
km_status km_symmetric_contract(const km_symmetric *matrix, const double *w, double *sum);

#endif
