/* Splits g(z) - g(mean row) among the columns of a point z.
 *
 * g is a value that the model predicts, or a decision: the one output of two classes, the predicted class's own, or for
 * one-against-one the mean of that class's margins over each other class. A column's share is the integral of dg along
 * its features, on the line from the mean row to z (Sundararajan, Taly and Yan 2017). Where g has no gradient, it is
 * what g loses when that column alone goes back to the mean row (occlusion). Either way, what the shares leave of the
 * total is spread over them in proportion to their sizes. */
#ifndef KM_EXPLAIN_CONTRIBUTIONS_H
#define KM_EXPLAIN_CONTRIBUTIONS_H

#include "explain/gradient.h"

typedef enum { KM_BY_GRADIENT, KM_BY_DIFFERENCES, KM_BY_OCCLUSION } km_attribution;

typedef struct {
    const km_evaluator *evaluator;
    km_attribution way;
    size_t targets; /* explanations for each point: 1 for classes */
    km_points mean;
    double *mean_outputs;
    uint32_t *owners; /* for a table, the column of each feature */
    km_gradient gradient;
} km_explainer;

/* The baseline and the contributions add up to g(z). Columns that are as in the mean row give 0, and are left out. */
typedef struct {
    double baseline;
    size_t count;
    uint32_t *columns; /* rising, and numbered as in swap.h */
    double *contributions;
} km_explanation;

km_status km_explainer_start(km_arena *arena, const km_evaluator *evaluator, km_explainer *explainer);
/* `found` has the points' outputs, and any classes. Point j's explanations start at j * explainer->targets. */
km_status km_explain(km_arena *arena, const km_explainer *explainer, const km_points *points, km_predictions found,
                     km_explanation **explanations);

#endif
