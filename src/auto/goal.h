/* The loss that the members of --auto share: squared error for values, and log loss for classes and labels. */
#ifndef KM_AUTO_GOAL_H
#define KM_AUTO_GOAL_H

#include "columns/examples.h"

/* Outputs are log-odds, one for two classes, or else values less their means and over their deviations. */
typedef struct {
    const km_targets *targets;
    size_t width;
    double *means, *deviations; /* for classes and labels, the best constant outputs, and 1 */
    double mean_weight;
} km_goal;

/* Its means and deviations are those of these rows. Marks the arena if memory runs out. */
km_goal km_goal_on(km_arena *arena, const km_targets *targets, km_selection rows);

/* What the outputs of a point should predict: a standardised value, or 1 or 0. */
double km_goal_value(const km_goal *goal, size_t point, size_t output);
/* The loss of one point, unweighted. `errors` gets its slopes, which are what the outputs predict less the above. */
double km_goal_loss(const km_goal *goal, size_t point, const double *outputs, double *errors);

/* With a mean of 1 for a distinct row. */
static inline double km_goal_weight(const km_goal *goal, size_t point)
{
    return goal->targets->weights ? goal->targets->weights[point] / goal->mean_weight : 1;
}

/* Where an output starts, before anything is learned. */
static inline double km_goal_start(const km_goal *goal, size_t output)
{
    return km_are_discrete(goal->targets) ? goal->means[output] : 0;
}

/* An output in the model's units, and back. */
static inline double km_to_model_units(const km_goal *goal, size_t output, double value)
{
    return km_are_discrete(goal->targets) ? value : goal->means[output] + goal->deviations[output] * value;
}

static inline double km_to_goal_units(const km_goal *goal, size_t output, double value)
{
    return km_are_discrete(goal->targets) ? value : (value - goal->means[output]) / goal->deviations[output];
}

#endif
