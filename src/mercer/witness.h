/* Evidence that a matrix is no Gram matrix, small enough for a person to check. */
#ifndef KM_MERCER_WITNESS_H
#define KM_MERCER_WITNESS_H

#include "mercer/candidate.h"

typedef struct {
    size_t count; /* 0 if there is none */
    uint32_t *rows;
    double *c;
    double value; /* c'Kc over those rows, from entries in extended precision */
} km_witness;

/* Looks for one in a symmetric matrix. A witness is negative beyond all error estimate in its entries, and as much so
 * in both precisions. With `thorough`, it may cost as much as the eigenvalues did. */
km_status km_find_witness(km_arena *arena, const km_candidate_matrix *matrix, bool thorough, km_witness *witness);

#endif
