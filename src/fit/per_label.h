/* Rows with several labels, by binary relevance: an output for each label, positive where a row has it. */
#ifndef KM_FIT_PER_LABEL_H
#define KM_FIT_PER_LABEL_H

#include "fit/method.h"

/* For a method that takes only classes: fits two classes for each label, and joins the fits in one expansion. */
km_status km_fit_each_label(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted);
/* One label as two classes, of which the later has it. Marks the arena if memory runs out. */
km_targets km_label_targets(km_arena *arena, const km_targets *targets, size_t points, size_t label);

#endif
