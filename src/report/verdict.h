/* What held-out predictions say of a model. */
#ifndef KM_REPORT_VERDICT_H
#define KM_REPORT_VERDICT_H

#include "io/report.h"
#include "search/search.h"

/* Adds "cv", and warns of what is amiss. `searched` says that the trial is the best of several. */
km_status km_report_folds(const km_problem *problem, const km_trial *trial, bool searched, km_report *report);
/* The whole report of a cross-validation that writes no model. */
km_status km_report_validation(const km_problem *problem, const km_trial *trial, km_report *report);
/* Adds "holdout", and warns of what is amiss. `validated` says that the folds have done so already. */
km_status km_report_holdout(const km_problem *problem, const km_examples *held_back, const km_held_out *held_out,
                            bool validated, km_report *report);
/* Adds one more like those under that key. */
km_status km_report_other_score(const km_examples *examples, const km_held_out *held_out, size_t folds, const char *key,
                                km_report *report);

#endif
