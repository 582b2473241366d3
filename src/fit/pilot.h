/* Pilot runs of some work on growing samples of its rows. They forecast its time, and the last is a fallback if the
 * budget proves too short for all the rows. */
#ifndef KM_FIT_PILOT_H
#define KM_FIT_PILOT_H

#include "base/watch.h"
#include "fit/method.h"

/* Does the work on the task's rows. Unless it succeeds, it leaves its last result as it was. */
typedef km_status km_attempt(void *user, const km_task *task);

/* Attempts all the task's rows, after pilots if it has a budget. *rows gets how many the result that stands has. Where
 * `pilots` is not NULL, the pilots take their rows from that task. */
km_status km_attempt_in_time(km_arena *arena, const km_task *task, const km_task *pilots, km_attempt *attempt,
                             void *user, size_t *rows);
/* If an exact fit is likely to be long, a note says how long, and what would be quicker: `advice`, or if that is NULL
 * what suits the method. */
km_status km_announce_long_fit(const km_method *method, const km_task *task, const char *advice);

#endif
