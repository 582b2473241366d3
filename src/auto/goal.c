#include "auto/goal.h"

#include "fit/response.h"

static void measure_values(km_goal *goal, km_selection rows, double total, size_t o)
{
    double mean = 0, norm = 0;
    for (const uint32_t *row = rows.rows; row < rows.rows + rows.count; row++)
        mean += km_goal_weight(goal, *row) / total * km_response_value(goal->targets, *row, o);
    for (const uint32_t *row = rows.rows; row < rows.rows + rows.count; row++)
        norm = hypot(norm, sqrt(km_goal_weight(goal, *row)) * (km_response_value(goal->targets, *row, o) - mean));
    norm /= sqrt(total);
    goal->means[o] = mean;
    goal->deviations[o] = norm > 1e-14 * fabs(mean) ? norm : fmax(fabs(mean), 1);
}

/* As if half a row more had gone each way, since a fold may lack a class. */
static void measure_share(km_goal *goal, km_selection rows, double total, size_t o)
{
    double having = 0.5;
    for (const uint32_t *row = rows.rows; row < rows.rows + rows.count; row++)
        having += km_goal_weight(goal, *row) * km_goal_value(goal, *row, o);
    const double share = having / (total + 1);
    goal->means[o] = log(goal->targets->class_count > 2 ? share : share / (1 - share));
    goal->deviations[o] = 1;
}

km_goal km_goal_on(km_arena *arena, const km_targets *targets, km_selection rows)
{
    const size_t width = km_response_width(targets);
    km_goal goal = {targets, width, km_alloc(arena, width, sizeof(double)), km_alloc(arena, width, sizeof(double))};
    goal.mean_weight = km_mean_weight(targets, rows.rows, rows.count);
    double total = 0;
    for (size_t i = 0; i < rows.count; i++)
        total += km_goal_weight(&goal, rows.rows[i]);
    for (size_t o = 0; o < width && !arena->failed; o++)
        (km_are_discrete(targets) ? measure_share : measure_values)(&goal, rows, total, o);
    return goal;
}

double km_goal_value(const km_goal *goal, size_t point, size_t output)
{
    const double value = km_response_value(goal->targets, point, output);
    return km_are_discrete(goal->targets) ? value > 0 : km_to_goal_units(goal, output, value);
}

static double softmax_loss(size_t width, uint32_t actual, const double *outputs, double *errors)
{
    double largest = outputs[0], total = 0;
    for (size_t o = 1; o < width; o++)
        largest = outputs[o] > largest ? outputs[o] : largest;
    for (size_t o = 0; o < width; o++)
        total += errors[o] = exp(outputs[o] - largest);
    for (size_t o = 0; o < width; o++)
        errors[o] = errors[o] / total - (o == actual);
    return log(total) + largest - outputs[actual];
}

double km_goal_loss(const km_goal *goal, size_t point, const double *outputs, double *errors)
{
    double loss = 0;
    if (goal->targets->class_count > 2)
        return softmax_loss(goal->width, goal->targets->classes[point], outputs, errors);
    for (size_t o = 0; o < goal->width; o++) {
        const double f = outputs[o] + (goal->targets->offsets ? goal->targets->offsets[point] : 0),
                     y = km_goal_value(goal, point, o);
        if (km_are_discrete(goal->targets)) {
            const double tail = exp(-fabs(f));
            errors[o] = (f > 0 ? 1 : tail) / (1 + tail) - y;
            loss += (f > 0 ? f : 0) + log(1 + tail) - y * f;
        } else {
            errors[o] = f - y;
            loss += errors[o] * errors[o] / 2;
        }
    }
    return loss;
}
