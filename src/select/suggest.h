/* Bayesian optimisation on the unit cube, of a function that is to be small. */
#ifndef KM_SELECT_SUGGEST_H
#define KM_SELECT_SUGGEST_H

#include "learn/parameters.h"
#include "points/matrix.h"

/* `places` has room for `wanted` more rows, which are added. results[i] is NaN for a trial that has none yet. */
km_status km_suggest_places(km_context *ctx, const km_fit_parameters *parameters, km_matrix *places,
                            const double *results, size_t wanted);

#endif
