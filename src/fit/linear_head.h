/* A kernel with a short feature map phi is fitted as f = w . phi + b, and its model holds w in place of the rows. */
#ifndef KM_FIT_LINEAR_HEAD_H
#define KM_FIT_LINEAR_HEAD_H

#include "fit/method.h"

/* Whether the task's operator has such a map, and weights are no more costly than coefficients. */
bool km_has_linear_head(const km_task *task);
/* Makes the scorer, from a row of outputs for each feature. Its points are those that its features' names need. */
km_status km_keep_linear_head(const km_task *task, km_arena *arena, const double *weights, const double *bias,
                              size_t outputs, km_scorer *scorer);
/* Gives the task a `shared_gram` for its folds, if their ridge fits would factor one. `exact` is as in
 * km_least_squares. */
km_status km_share_feature_gram(km_arena *arena, km_task *task, bool exact);

#endif
