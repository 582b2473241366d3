/* Tells the penalties that people record for failed trials from real results. */
#ifndef KM_SUGGEST_FAILURES_H
#define KM_SUGGEST_FAILURES_H

#include "points/matrix.h"

/* Finds the least result that stands for a failure, which is infinite if no finite one does. Small results are good,
 * and NaN is none. `features` has a row for each. */
km_status km_find_penalty(km_context *ctx, const km_matrix *features, const double *results, double *penalty);

#endif
