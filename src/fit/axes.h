/* The parameters that a search varies, and the ranges that suit a task. */
#ifndef KM_FIT_AXES_H
#define KM_FIT_AXES_H

#include "fit/parameters.h"

struct km_task;

typedef struct {
    const char *name;
    /* The kernel's hyperparameter; or if that is KM_NONE the field of km_fit_parameters at `offset`, which is a double
     * unless it `is_count`. */
    size_t hyperparameter, offset;
    bool is_count;
    double roughness; /* 1 if larger values make a rougher model, -1 if a smoother one */
    /* For a grid. */
    size_t count;
    double *values;
    /* For a climb: values are centre step^k within the limits, and the first sweep has |k| <= sweep. */
    double centre, step, least, most;
    int sweep;
    bool whole;
    bool linear; /* the values are centre + step k instead */
} km_axis;

typedef km_axis km_axis_maker(const struct km_task *task);

km_axis_maker km_cost_axis, km_epsilon_axis, km_nu_axis, km_lambda_axis, km_neighbors_axis, km_epochs_axis;

void km_set_axis(const km_axis *axis, double value, km_fit_parameters *parameters, double *hyperparameters);
/* The mean of |K(x,x)|. */
double km_kernel_unit(const struct km_task *task);
/* The nearest; 1 if the value is not finite and positive. */
double km_power_of_two(double value);

#endif
