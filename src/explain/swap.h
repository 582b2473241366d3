/* Points in which some columns of the file are taken from another point.
 *
 * A column is one of the schema's, with all the features that it gives, or in sparse data an index. */
#ifndef KM_EXPLAIN_SWAP_H
#define KM_EXPLAIN_SWAP_H

#include "model/evaluator.h"

/* The features from `first` up to `end`, and an object or KM_NONE. */
typedef struct {
    size_t first, end, object;
} km_column_extent;

km_column_extent km_extent_of(const km_schema *schema, uint32_t column);

/* The point `row`, with these columns of the point `donor`. */
typedef struct {
    uint32_t row, donor;
    size_t count;
    const uint32_t *columns; /* in any order */
} km_swap;

/* Whether a swap of one column makes a point other than its row. */
bool km_swap_changes(const km_schema *schema, const km_points *points, const km_points *donors, km_swap swap);
/* Predicts the point of each swap, in bounded memory. Only classes, outputs and probabilities may be wanted. */
km_status km_evaluate_swaps(const km_evaluator *evaluator, const km_points *points, const km_points *donors,
                            const km_swap *swaps, size_t count, km_predictions wanted);

#endif
