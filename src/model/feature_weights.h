/* The scorer f(z) = w . phi(z) + b, for a kernel whose features phi are few. It stores no points. */
#ifndef KM_MODEL_FEATURE_WEIGHTS_H
#define KM_MODEL_FEATURE_WEIGHTS_H

#include "model/scorer.h"

extern const km_form km_feature_weights_form;

/* Zeroed. Marks the arena if memory runs out. */
km_scorer km_feature_scorer(km_arena *arena, size_t features, size_t outputs);

#endif
