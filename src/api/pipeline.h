/* From examples to a model or a score. Tables and arrays both come this way. */
#ifndef KM_API_PIPELINE_H
#define KM_API_PIPELINE_H

#include "api/plan.h"
#include "io/report.h"

/* The examples' schema must be in the model's arena. */
km_status km_fit_model(const km_plan *plan, const km_examples *examples, km_model *model);
/* `predictions` is NULL, or gets the held-out values, or the class's number, at each point's origin. */
km_status km_score_on_folds(const km_plan *plan, const km_examples *examples, double *predictions, km_report **report);

#endif
