/* A witness that K is not positive semi-definite: a vector c with c'Kc < 0, on few enough rows to check by hand. */
#ifndef KM_MERCER_WITNESS_H
#define KM_MERCER_WITNESS_H

#include "mercer/candidate.h"

typedef struct {
    size_t count; /* 0 if there is none */
    uint32_t *rows;
    double *c;
    double value; /* c'Kc over those rows, from entries in extended precision */
} km_witness;

/* Looks for a witness in a symmetric matrix. Its c'Kc must be more negative than the entries' errors can explain, and
 * agree between double and extended precision. With `thorough`, the search may cost O(n^3). */
km_status km_find_witness(km_arena *arena, const km_candidate_matrix *matrix, bool thorough, km_witness *witness);

#endif
