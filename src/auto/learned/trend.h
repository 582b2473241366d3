/* Straight lines in time, under the learned kernel. The maps are level beyond the training rows, so only these terms
 * carry a forecast on. */
#ifndef KM_AUTO_LEARNED_TREND_H
#define KM_AUTO_LEARNED_TREND_H

#include "base/text.h"
#include "columns/examples.h"

typedef struct {
    uint32_t feature;
    double centre, deviation; /* of that feature; the second is 0 where there is no time */
    double last;              /* its latest value in training */
    bool goes_on;             /* past that, as the last periods support it */
    /* Of the product of its standard scores, where the rest of a target has variance 1: for any two rows, and for two
     * of one series. */
    double amplitude, series_amplitude;
    const km_column *series;
} km_trend;

/* Fits a line to each target of each series on these rows, and points `examples` at a copy without them. It does
 * nothing unless the targets are values and the time is a feature. */
km_status km_remove_trend(km_context *ctx, km_arena *arena, km_selection rows, const km_examples **examples,
                          km_trend *trend);
/* Makes a map level after the last time, as it would be had it been placed on no later rows. */
void km_level_after_training(const km_trend *trend, km_embedding *embedding);
/* Appends its terms, times `factor`, and up to two embeddings. Marks the arena if memory runs out. */
void km_export_trend(km_arena *arena, const km_trend *trend, double factor, km_feature_layout *layout,
                     km_buffer *kernel);

#endif
