#ifndef KM_FIT_MEMBER_H
#define KM_FIT_MEMBER_H

#include "fit/method.h"
#include "model/model.h"

/* Adds a fit to a model that has its schema. The fit is in the model's arena, and was made with the recipe's operator.
 * The member gets its own copy of the points and the embeddings that it needs. */
km_status km_keep_member(const km_recipe *recipe, const km_fitted *fitted, double weight, km_model *model);
/* The same for a copy of a finished one, whose scorer is of weights. `points` are like those that it will meet. */
km_status km_keep_finished(km_context *ctx, const km_member *finished, const km_points *points, double weight,
                           km_model *model);

#endif
