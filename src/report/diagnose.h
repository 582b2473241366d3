/* Signs that a fit is unfinished, or right in its arithmetic and yet of no use. The checks keep to the task's budget.
 */
#ifndef KM_REPORT_DIAGNOSE_H
#define KM_REPORT_DIAGNOSE_H

#include "validate/validate.h"

void km_warn_of_fits(km_context *ctx, km_fit_tally fits, km_rule rule);
/* Warns if the recipe's kernel is not positive semi-definite, where its method needs that. */
km_status km_check_kernel(const km_task *task, const km_recipe *recipe);
km_status km_warn_if_constant(const km_task *task, const km_fitted *fitted);
/* Of a kernel that is far too wide or too narrow for the rows. `fitted` is NULL where the km_skill is known, from
 * held-out rows. */
km_status km_warn_of_width(const km_method *method, const km_task *task, const km_fitted *fitted, double skill);
/* The km_skill of a fit on some of the task's rows. */
km_status km_training_skill(const km_task *task, const km_fitted *fitted, double *skill);

#endif
