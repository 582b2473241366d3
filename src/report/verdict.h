/* What held-out predictions say of a model. */
#ifndef KM_REPORT_VERDICT_H
#define KM_REPORT_VERDICT_H

#include "io/report.h"
#include "search/search.h"

/* Adds "cv", and warns of what is amiss. `searched` says that the trial is the best of several. */
km_status km_report_folds(const km_problem *problem, const km_trial *trial, bool searched, km_report *report);
/* The whole report of a cross-validation that writes no model. */
km_status km_report_validation(const km_problem *problem, const km_trial *trial, km_report *report);
/* Scores the finished model on the rows of --holdout, if there are any, and adds "holdout". Their errors become the
 * model's residuals, unless they are few beside the folds'. */
km_status km_report_holdout(const km_problem *problem, const km_examples *held_back, bool validated, km_model *model,
                            km_report *report);

#endif
