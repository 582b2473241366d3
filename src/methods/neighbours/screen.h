/* Rules out, in single precision, every stored point that no error within the estimate could make a neighbour. */
#ifndef KM_METHODS_NEIGHBOURS_SCREEN_H
#define KM_METHODS_NEIGHBOURS_SCREEN_H

#include "methods/neighbours/shortlist.h"
#include "methods/neighbours/sieve.h"
#include "model/scorer.h"

/* Stored points are ranked by their value, offsets[i] - 2 K(x_i, z). */
typedef struct {
    const km_scorer *scorer;
    const km_gram *gram;
    const double *offsets; /* K(x,x) of each stored point, less the least */
    double least_diagonal, largest_offset;
    const uint32_t *ids; /* the right points z */
    size_t count;
    const km_sketched *sketched; /* NULL, or what spares most entries from being computed */
} km_screen;

enum { KM_SCREEN_BATCH = 192 };

/* Only this call does not need the operator to offer single precision. */
km_status km_screen_start(km_arena *arena, const km_scorer *scorer, const km_gram *gram, const uint32_t *ids,
                          size_t count, km_screen *screen);
/* Sketches the points, if that would save time. `ids` then lists them in the order of sketched->queries. */
km_status km_screen_sketch(km_arena *arena, km_screen *screen);
/* Fills empty lists for ids[first], ... That is up to KM_SCREEN_BATCH of them, or with sketches one leaf. */
km_status km_screen_points(const km_screen *screen, size_t first, size_t count, km_shortlist *lists);

#endif
