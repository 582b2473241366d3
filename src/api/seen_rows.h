/* A kernel that was learned from some rows' targets flatters any score on those rows. */
#ifndef KM_API_SEEN_ROWS_H
#define KM_API_SEEN_ROWS_H

#include "api/plan.h"
#include "io/report.h"

/* Sets *seen if the kernel of --kernel-from was learned from the rows of the folds. It is an error if their score was
 * asked for, or if it was learned from those of `held_back`, which may have no points. */
km_status km_find_seen_rows(const km_plan *plan, const km_examples *training, const km_examples *held_back, bool *seen);
/* Gives the model the fingerprint of the rows that its kernel was learned from, in this fit or an earlier one. If they
 * were `seen`, takes away the folds' score and errors. */
km_status km_mark_seen_rows(const km_plan *plan, const km_choice *choice, bool seen, km_report *report,
                            km_model *model);

#endif
