/* The positive class: the one that F1, average precision and a threshold are about. */
#ifndef KM_TRAIN_POSITIVE_H
#define KM_TRAIN_POSITIVE_H

#include "model/model.h"
#include "select/score.h"

/* The class of that label. With no label it is the later of two, or else KM_NONE. */
km_status km_find_positive(km_context *ctx, const km_levels *classes, const char *label, uint32_t *positive);
/* The label that a model was fitted with, or NULL. */
const char *km_model_positive(const km_model *model);
/* For when nobody chose it, and `what` depends on it. `share` is its share of the rows. */
void km_warn_of_common_positive(km_context *ctx, const km_levels *classes, double share, const char *what);

#endif
