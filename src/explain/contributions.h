/* Splits g(z) - g(mean row) among the columns of a point z.
 *
 * g is a value that the model predicts. For two classes, or a label, it is the log-odds of the positive one, or without
 * probabilities the decision towards it. For more it is one class's own output, or for one-against-one the mean of that
 * class's margins over each other class.
 *
 * The decoder makes each output from the members' weighted sum. Its secant, from the mean row to z, turns the change in
 * that sum into the change in g. So each member is explained alone, in the cheapest way that suits it, and their shares
 * are added up. */
#ifndef KM_EXPLAIN_CONTRIBUTIONS_H
#define KM_EXPLAIN_CONTRIBUTIONS_H

#include "explain/gradient.h"
#include "explain/head.h"

/* Each of the last three asks less of the kernel than the one before it. */
typedef enum {
    KM_BY_NO_COLUMN, /* it acts only on whole rows, so its part is spread over the other members' shares */
    /* The integral of dg along the column's features, on the line from the mean row to z (Sundararajan, Taly and Yan
     * 2017): back through linear heads, from a kernel's gradient, or from finite differences. */
    KM_BY_HEADS,
    KM_BY_GRADIENT,
    KM_BY_DIFFERENCES,
    KM_BY_SHAPLEY,
} km_attribution;

typedef struct {
    km_model model; /* of this member alone, with its weight. The outputs are its part of the sum. */
    km_evaluator evaluator;
    km_attribution way;
    bool jumps; /* the kernel has matches or ==, so that no point lies between two others */
    km_heads heads;
    km_gradient gradient;
    double *mean_sums;
} km_explained_member;

typedef struct {
    const km_evaluator *evaluator;
    uint32_t positive; /* the class to explain; KM_NONE for the one that each point is given */
    size_t targets;    /* explanations for each point: 1 for classes */
    km_points mean;
    double *mean_outputs;
    uint32_t *owners; /* for a table, the column of each feature */
    km_explained_member *members;
} km_explainer;

/* The baseline and the contributions add up to g(z). Columns that are as in the mean row give 0, and are left out. */
typedef struct {
    double baseline;
    size_t count;
    uint32_t *columns; /* rising, and numbered as in swap.h */
    double *contributions;
    uint32_t *by_size; /* the places of the contributions, from the largest in size; of equals, the earlier first */
} km_explanation;

static inline bool km_has_log_odds(const km_decoder *decoder)
{
    return km_has_probabilities(decoder) && (decoder->rule == KM_RULE_LABELS || decoder->classes == 2) &&
           decoder->rule != KM_RULE_INLIER;
}

km_status km_explainer_start(km_arena *arena, const km_evaluator *evaluator, uint32_t positive,
                             km_explainer *explainer);
/* `found` has the points' outputs, and any classes. Point j's explanations start at j * explainer->targets. */
km_status km_explain(km_arena *arena, const km_explainer *explainer, const km_points *points, km_predictions found,
                     km_explanation **explanations);

#endif
