/* The last stages of a fit, which turn a choice into a model. */
#ifndef KM_API_MEMBERS_H
#define KM_API_MEMBERS_H

#include "api/plan.h"
#include "io/report.h"

/* Fits each chosen recipe to all the rows. The model gets its schema, its members, and the first one's decoder. */
km_status km_fit_members(const km_plan *plan, const km_problem *problem, const km_choice *choice, km_report *report,
                         km_model *model);
/* Gives the decoder what the held-out rows have taught: a calibration, a threshold and floors. Then checks the
 * model. `all` includes any rows of --holdout, or has them as `held_back`. */
km_status km_finish_decoder(const km_plan *plan, const km_examples *all, const km_choice *choice, km_report *report,
                            km_model *model);

#endif
