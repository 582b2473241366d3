/* The additive member: f(x) = b + sum_k g_k(x_k), in time linear in the rows.
 *
 * A number's g is a line plus Brownian motion in its ranks u, so that its kernel is c u(x) u(z) + min(u(x), u(z)). A
 * category's has an independent effect for each level. Each column's amplitude is learned from the evidence. The
 * g of a column with a direction only rises, or only falls. */
#ifndef KM_AUTO_ADDITIVE_H
#define KM_AUTO_ADDITIVE_H

#include "auto/knots.h"
#include "fit/task.h"
#include "model/model.h"

/* Fits to the task's rows. `outputs` gets a row for every point of the examples. `member` may be NULL. */
km_status km_fit_additive(km_arena *arena, const km_task *task, const km_examples *examples, const km_knots *knots,
                          double *outputs, km_member *member);

#endif
