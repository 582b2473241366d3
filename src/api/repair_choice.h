/* Whether a fit repairs its precomputed matrix. */
#ifndef KM_API_REPAIR_CHOICE_H
#define KM_API_REPAIR_CHOICE_H

#include "fit/method.h"

/* Refuses a --repair that cannot be done, or without one decides it. `as_libsvm` says that an SVM should give what
 * libsvm's does. The recipe has its operator. */
km_status km_choose_repair(const km_task *task, bool as_libsvm, km_recipe *recipe);

#endif
