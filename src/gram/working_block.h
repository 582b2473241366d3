/* The inner loops of SMO, which run where the back end keeps a working set's block of K. */
#ifndef KM_GRAM_WORKING_BLOCK_H
#define KM_GRAM_WORKING_BLOCK_H

#include "gram/cache.h"

enum { KM_MAX_WORKING_SET = 720 };

/* maximise  gradient'd - d'Kd/2  over steps d with lower <= beta + d <= upper, and sum d = 0 in each segment. */
typedef struct {
    size_t ends[2]; /* the segments are [0, ends[0]) and [ends[0], ends[1]) */
    uint32_t ids[KM_MAX_WORKING_SET], points[KM_MAX_WORKING_SET]; /* in the operator, and in any cache */
    double gradient[KM_MAX_WORKING_SET], lower[KM_MAX_WORKING_SET], upper[KM_MAX_WORKING_SET], beta[KM_MAX_WORKING_SET];
    double centres[2], gap; /* about where each segment's gradients lie, and the largest violation */
    double tolerance;
    size_t max_steps;
} km_subproblem;

typedef struct km_working_block km_working_block;

km_status km_working_block_create(km_arena *arena, const km_gram *gram, size_t capacity, km_working_block **block);
/* Loads K among the problem's points, from `cache` if that is not NULL and is quicker. Then second-order SMO improves
 * `beta` until no pair violates by the tolerance. */
km_status km_working_block_solve(km_working_block *block, km_precision precision, const km_cache *cache,
                                 km_subproblem *problem, size_t *steps);
/* Row i of the block that was last solved, among the first segment. */
void km_working_block_row(const km_working_block *block, size_t i, size_t count, double *out);
/* best[g] = the largest of base[j] + sign f[j] over j < count with j % groups = g, and where[g] = that j. */
void km_group_maxima(const km_working_block *block, const double *base, double sign, const double *f, size_t count,
                     size_t groups, double *best, size_t *where);

#endif
