/* Bayesian optimisation of a function that is to be small. */
#ifndef KM_SUGGEST_SUGGEST_H
#define KM_SUGGEST_SUGGEST_H

#include "fit/parameters.h"
#include "points/matrix.h"
#include "suggest/space.h"

/* `points` has room for `wanted` more rows, which are added: fewer, if the space runs out. results[i] is NaN for a
 * trial that has none yet. *failures counts the results that were taken for failed trials. */
km_status km_suggest_points(km_context *ctx, const km_fit_parameters *parameters, const km_search_space *space,
                            km_matrix *points, const double *results, size_t wanted, size_t *failures);

#endif
