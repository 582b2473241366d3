#ifndef KM_SELECT_VALIDATE_H
#define KM_SELECT_VALIDATE_H

#include "learn/method.h"
#include "select/score.h"

/* Scores each of the task's rows, which must be all the operator's, by a fit that left its fold out. With `ranks`,
 * keeps the outputs for an AUC. `summary` gets how the fits ended. */
km_status km_validate(const km_method *method, const km_task *task, size_t folds, bool ranks, km_score *score,
                      km_fitted *summary);

#endif
