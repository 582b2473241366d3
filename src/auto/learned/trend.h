/* A straight line in time, under the learned kernel. The maps are level beyond the training rows, so only this term
 * carries a forecast on. */
#ifndef KM_AUTO_LEARNED_TREND_H
#define KM_AUTO_LEARNED_TREND_H

#include "columns/examples.h"

typedef struct {
    uint32_t feature;
    double centre, deviation; /* of that feature; the second is 0 where there is no trend */
    double amplitude;         /* of the product of its standard scores, where the rest of a target has variance 1 */
} km_trend;

/* Fits a line to each target on these rows, and points `examples` at a copy without it. It does nothing unless the
 * targets are values and the time is a feature. */
km_status km_remove_trend(km_context *ctx, km_arena *arena, km_selection rows, const km_examples **examples,
                          km_trend *trend);
/* The standard score of the time, as a map. Marks the arena if memory runs out. */
km_embedding km_trend_embedding(km_arena *arena, const km_trend *trend);

#endif
