/* Products with the Gram matrix of some points with themselves. Only the tiles on and above the diagonal exist, and
 * each serves twice. Those that the policy and the budget allow are stored; the rest are recomputed. Ranks share the
 * tiles. */
#ifndef KM_GRAM_SYMMETRIC_H
#define KM_GRAM_SYMMETRIC_H

#include "gram/policy.h"

typedef struct {
    km_subset on;
    size_t stored; /* tiles */
    struct km_tiling *tiling;
} km_symmetric;

km_status km_symmetric_create(km_arena *arena, km_subset on, km_reading reading, size_t budget, km_symmetric *matrix);
/* Copies the stored tiles in single precision, if that speeds up products with `nrhs` columns and both fit the budget.
 */
km_status km_symmetric_round(km_arena *arena, const km_symmetric *matrix, size_t nrhs, size_t budget, bool *rounded);
/* out = K in, where both hold `nrhs` values for each point. Single precision needs km_has_single_products, or such a
 * copy. */
km_status km_symmetric_multiply(const km_symmetric *matrix, km_precision precision, const double *in, size_t nrhs,
                                double *out);
/* Writes the upper triangle of K, by rows, and parts of the lower. The matrix must not be read roughly. */
km_status km_symmetric_expand(const km_symmetric *matrix, double *upper);
bool km_has_single_products(const km_gram *gram);

#endif
