/* What only the data can tell of a kernel that is to be tuned:
 *
 * - which free names are locations, as c is in x - c, and where those should start;
 * - which sums are of kernels, as 2*rbf + 1 is, and which are formulas, as 4*dist + 1 is. Weights on a formula's terms
 *   would make something that is no kernel. */
#ifndef KM_KERNEL_SURVEY_H
#define KM_KERNEL_SURVEY_H

#include "kernel/expression.h"

/* Enters both in the overrides' hyperparameters, from a sample of the overrides' points. */
km_status km_survey_kernel(km_context *ctx, const char *source, const km_feature_layout *layout,
                           const km_overrides *overrides);

#endif
