/* --max-time. A stage gets a share of the budget. At its deadline a solver stops between steps; a little later, at the
 * cutoff, any work is abandoned (base/watch.h). fit/pilot.h keeps a smaller fit ready for that case. */
#ifndef KM_FIT_BUDGET_H
#define KM_FIT_BUDGET_H

#include "base/ranks.h"

#include <math.h>

/* On km_now's clock. The deadline is NaN if there is no limit. */
typedef struct {
    double start, deadline;
} km_budget;

#define KM_UNLIMITED ((km_budget){0, NAN})

/* How much of the whole may have gone when a stage ends. */
#define KM_SHARE_FOR_ADDITIVE 0.1
#define KM_SHARE_FOR_NETWORKS 0.3
#define KM_SHARE_FOR_ROUND_KERNELS 0.35
#define KM_SHARE_FOR_FOLD_KERNELS 0.5
#define KM_SHARE_FOR_RIVALS 0.6 /* no further method or regulariser is tried after this */
#define KM_SHARE_FOR_LAST_KERNEL 0.7
#define KM_SHARE_FOR_SEARCH 0.8
#define KM_SHARE_FOR_FIRST_FIT 0.5 /* if there is to be a second, for the latest rows */
/* How much a stage may take, whenever it starts. */
#define KM_SHARE_FOR_CELLS 0.05 /* of their factors, at the nominal rate */
#define KM_SHARE_FOR_CHECK 0.05
#define KM_SHARE_FOR_PILOTS 0.25 /* of what is left */

static inline km_budget km_budget_share(km_budget budget, double share)
{
    return (km_budget){budget.start, budget.start + share * (budget.deadline - budget.start)};
}

/* What is left from now. */
static inline km_budget km_budget_left(km_budget budget)
{
    return (km_budget){km_now(), budget.deadline};
}

/* Ranks ask together, and get one answer. */
static inline bool km_budget_expired(km_budget budget, const km_ranks *ranks)
{
    return km_out_of_time(ranks, budget.deadline);
}

/* These are NaN under ranks, which must stay in step. The second is for a check that the result can do without. */
double km_budget_cutoff(km_budget budget, const km_ranks *ranks);
double km_check_cutoff(km_budget budget, const km_ranks *ranks);
/* The multiply-adds that the budget buys, at a nominal rate, for sizes that must be chosen before any timing. */
double km_budget_operations(km_budget budget, const km_context *ctx);

#endif
