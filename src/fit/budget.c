#include "fit/budget.h"

static const double least_seconds = 0.25; /* that any work is allowed */

/* The grace lets a solver finish its step and its last check. */
double km_budget_cutoff(km_budget budget, const km_ranks *ranks)
{
    const double least_grace = 0.5, share_for_grace = 0.1, now = km_now();
    if (ranks || isnan(budget.deadline))
        return NAN;
    return fmax(budget.deadline + fmax(least_grace, share_for_grace * (budget.deadline - now)), now + least_seconds);
}

double km_check_cutoff(km_budget budget, const km_ranks *ranks)
{
    if (ranks || isnan(budget.deadline))
        return NAN;
    return km_now() + fmax(least_seconds, KM_SHARE_FOR_CHECK * (budget.deadline - budget.start));
}

/* Ranks' clocks start apart, so the length is rounded to what the option could have said. */
double km_budget_operations(km_budget budget, const km_context *ctx)
{
    const double per_second_and_thread = 2e10, seconds = round(1e6 * (budget.deadline - budget.start)) / 1e6;
    return isnan(seconds) ? (double)INFINITY : seconds * per_second_and_thread * (double)ctx->threads;
}
