/* The one solver behind all five SVMs. With signed variables beta = y alpha, each dual is
 *
 *     minimise  beta'K beta / 2 - linear'beta    with  lower <= beta <= upper,  and each segment's sum fixed.
 *
 * Let g = linear - K beta, I_up be the variables that can rise, and I_low those that can fall. The stopping rule is
 * libsvm's: in each segment, max g over I_up minus min g over I_low is below the tolerance. Gradients are computed in
 * single precision where the operator offers it; audit.h says which are then recomputed in double. */
#ifndef KM_SOLVE_QP_SMO_H
#define KM_SOLVE_QP_SMO_H

#include "gram/cache.h"
#include "solve/limits.h"

typedef struct {
    const km_gram *gram;
    const uint32_t *rows;  /* the operator's number for each point */
    size_t points, copies; /* variable v stands for point v % points */
    double *linear, *lower, *upper;
    uint8_t *segments; /* 0 or 1 for each variable; NULL for one segment */
    double *beta;      /* a feasible start, and the result */
    double *f;         /* the result's K beta, for each point */
    km_limits limits;
    bool shrinking;
    size_t budget;   /* bytes for kernel rows */
    km_cache *cache; /* NULL, or one over these points that other solves share */
    bool has_f;      /* f is already that of beta, to double precision */
} km_dual;

typedef struct {
    km_solver_status solver_status;
    double violation, objective;
    double multipliers[2]; /* each segment's g at its free variables, or the middle of the range left open */
} km_dual_solution;

/* Allocates the arrays, zeroed, for a problem whose sizes are set. */
km_status km_dual_allocate(km_arena *arena, km_dual *problem, bool two_segments);
km_status km_dual_solve(const km_dual *problem, km_dual_solution *solution);
/* Sets all but the solver status, from beta and f. */
void km_dual_summarise(const km_dual *problem, km_dual_solution *solution);

/* The precision that the solver starts in, for callers that share a cache. */
km_precision km_dual_precision(const km_gram *gram, size_t points, double largest_bound, double tolerance);

/* A point's coefficient: the sum of its variables. */
static inline double km_dual_coefficient(const km_dual *dual, size_t point)
{
    return dual->beta[point] + (dual->copies > 1 ? dual->beta[dual->points + point] : 0);
}

#endif
