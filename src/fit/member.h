#ifndef KM_FIT_MEMBER_H
#define KM_FIT_MEMBER_H

#include "fit/method.h"
#include "model/model.h"

/* Adds a fit to a model that has its schema. The fit is in the model's arena, and was made with the recipe's operator.
 * The member gets its own copy of the points and the embeddings that it needs. */
km_status km_keep_member(const km_recipe *recipe, const km_fitted *fitted, double weight, km_model *model);

#endif
