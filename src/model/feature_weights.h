/* The scorer f(z) = w . phi(z) + b, for a kernel whose features phi are few.  */
#ifndef KM_MODEL_FEATURE_WEIGHTS_H
#define KM_MODEL_FEATURE_WEIGHTS_H

#include "gram/feature_rows.h"
#include "model/scorer.h"

extern const km_form km_feature_weights_form;

/* Zeroed. Marks the arena if memory runs out. */
km_scorer km_feature_scorer(km_arena *arena, size_t features, size_t outputs);
/* An error unless the scorer weighs so many features, as a damaged model's may not. */
km_status km_check_feature_count(km_context *ctx, const km_scorer *scorer, size_t features);
/* The features of the operator's right points, so checked. */
km_status km_scorer_features(km_arena *arena, const km_scorer *scorer, const km_gram *gram, const uint32_t *ids,
                             size_t count, km_feature_rows *on);

#endif
