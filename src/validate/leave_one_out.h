/* For a ridge method with a fold for each row, every candidate's predictions from one decomposition. */
#ifndef KM_VALIDATE_LEAVE_ONE_OUT_H
#define KM_VALIDATE_LEAVE_ONE_OUT_H

#include "validate/validate.h"

bool km_has_shortcut(const km_method *method, const km_task *task, const km_folds *folds);
/* The same by the features of the task's own operator, for which memory is seldom short. */
bool km_has_head_shortcut(const km_method *method, const km_task *task, const km_folds *folds);
/* The candidates share the task's operator. One that cannot be fitted gets a status. */
km_status km_leave_one_out(const km_task *task, km_candidate **candidates, size_t count);

#endif
