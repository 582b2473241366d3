/* Yields the stored points that may lie within a radius of any of one leaf's queries. The nearest leaves come first,
 * so that the caller's radii shrink early. */
#ifndef KM_METHODS_NEIGHBOURS_SIEVE_H
#define KM_METHODS_NEIGHBOURS_SIEVE_H

#include "methods/neighbours/leaves.h"

typedef struct {
    km_projection projection;
    km_leaves stored, queries;
} km_sketched;

typedef struct km_sieve km_sieve;

enum { KM_MOST_SIFTED = 2 * KM_LEAF };

/* NULL, with the arena marked, if memory runs out. */
km_sieve *km_sieve_start(km_arena *arena, const km_sketched *points, size_t query_leaf);
/* Writes the places of up to KM_MOST_SIFTED more points, and returns how many; 0 at the end. A point is passed over
 * only if |x - z_j|^2 > squared_radii[j] for every query j. */
size_t km_sieve_next(km_sieve *sieve, const double *squared_radii, uint32_t *places);

#endif
