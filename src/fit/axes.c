#include "fit/axes.h"

#include "fit/method.h"

#include <math.h>

#define FIELD(field) .name = #field, .hyperparameter = KM_NONE, .offset = offsetof(km_fit_parameters, field)

void km_set_axis(const km_axis *axis, double value, km_fit_parameters *parameters, double *hyperparameters)
{
    void *field = (char *)parameters + axis->offset;
    if (axis->hyperparameter != KM_NONE)
        hyperparameters[axis->hyperparameter] = value;
    else if (axis->is_count)
        *(size_t *)field = (size_t)value;
    else
        *(double *)field = value;
}

double km_power_of_two(double value)
{
    return value > 0 && isfinite(value) ? exp2(round(log2(value))) : 1;
}

/* The target's standard deviation; 1 for classes and labels. */
static double target_unit(const km_task *task)
{
    return km_are_discrete(task->targets) || !task->targets->columns ? 1 : sqrt(km_target_variance(task));
}

double km_kernel_unit(const km_task *task)
{
    double mean = 0;
    for (size_t i = 0; i < task->count; i++)
        mean += fabs(km_gram_diagonal(task->gram, KM_LEFT)[task->rows[i]]) / (double)task->count;
    return mean;
}

km_axis km_cost_axis(const km_task *task)
{
    const double centre = km_power_of_two(8 * target_unit(task) / km_kernel_unit(task));
    return (km_axis){FIELD(cost), .roughness = 1, .centre = centre, .step = 4, .most = 1e100, .sweep = 1};
}

km_axis km_epsilon_axis(const km_task *task)
{
    const double unit = target_unit(task);
    return (km_axis){FIELD(epsilon), .roughness = -1,     .centre = km_power_of_two(unit / 8),
                     .step = 2,      .least = unit / 100, .most = unit};
}

km_axis km_nu_axis(const km_task *task)
{
    (void)task;
    return (km_axis){FIELD(nu), .roughness = -1, .centre = 0.125, .step = 2, .least = 1e-4, .most = 1, .sweep = 2};
}

km_axis km_lambda_axis(const km_task *task)
{
    const double unit = km_kernel_unit(task);
    return (km_axis){FIELD(lambda), .roughness = -1,       .centre = km_power_of_two(unit / 8),
                     .step = 4,     .least = 1e-10 * unit, .most = INFINITY,
                     .sweep = 1};
}

km_axis km_neighbors_axis(const km_task *task)
{
    return (km_axis){FIELD(neighbors),
                     .is_count = true,
                     .roughness = -1,
                     .centre = 4,
                     .step = 1.6,
                     .least = 1,
                     .most = (double)task->count / 2,
                     .sweep = 3,
                     .whole = true};
}

km_axis km_epochs_axis(const km_task *task)
{
    (void)task;
    return (km_axis){FIELD(epochs), .is_count = true, .roughness = 1, .centre = 64, .step = 4,
                     .least = 1,    .most = 4096,     .sweep = 1,     .whole = true};
}
