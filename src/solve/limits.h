/* When an iteration stops, and how it did. Running out of steps or time is a result, not an error. */
#ifndef KM_SOLVE_LIMITS_H
#define KM_SOLVE_LIMITS_H

#include "base/ranks.h"

#define KM_ROUGH_TOLERANCE 1e-2 /* from which a solver plans for a few rough steps */

typedef struct {
    double tolerance;
    double steps, deadline; /* NaN for the solver's own limit, and for none; the deadline is on km_now's clock */
    const char *stage;      /* for progress; NULL where the caller reports it */
    const km_ranks *ranks;  /* that take the steps together */
    size_t search_steps;    /* 0, or what a search allows SMO in place of its own limit */
} km_limits;

/* From best to worst. */
typedef enum { KM_CONVERGED, KM_OUT_OF_EPOCHS, KM_OUT_OF_STEPS, KM_OUT_OF_TIME, KM_STALLED } km_outcome;

typedef struct {
    km_outcome outcome;
    size_t steps;
} km_solver_status;

/* The limit that has been reached, or KM_CONVERGED if none has. */
static inline km_outcome km_limit_reached(const km_limits *limits, double most_steps, size_t steps)
{
    if ((double)steps >= most_steps)
        return KM_OUT_OF_STEPS;
    return km_out_of_time(limits->ranks, limits->deadline) ? KM_OUT_OF_TIME : KM_CONVERGED;
}

#endif
