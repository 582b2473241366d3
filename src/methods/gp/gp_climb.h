/* L-BFGS on the likelihood, with a coordinate for each parameter: its logarithm, or a multiple of it if it is linear.
 */
#ifndef KM_METHODS_GP_GP_CLIMB_H
#define KM_METHODS_GP_GP_CLIMB_H

#include "methods/gp/gp_blocks.h"
#include "methods/gp/periodogram.h"

#include <nlopt.h>
#include <stdatomic.h>

typedef struct {
    const km_task *task;
    const km_parametrised_kernel *parametrised;
    km_gp_blocks blocks; /* the rows whose likelihood it is */
    uint32_t *sample;    /* as from km_gp_order_rows */
    size_t size;         /* the hyperparameters, and the noise unless that is fixed */
    double noise;        /* its value, if it is fixed */
    double *low, *high;
    double *units;        /* of each linear parameter's coordinate; 0 for the others */
    atomic_bool *matters; /* for each parameter: the likelihood has had a slope in it */
    km_cycles *cycles;    /* for each parameter; of span 0 unless it is a period */
    int most_evaluations;
    double least_gain; /* in log likelihood, below which a climb stops */
    atomic_bool interrupted;
} likelihood_problem;

typedef struct {
    likelihood_problem *problem;
    double *best, likelihood;        /* the best parameters so far, as coordinates */
    double *stiffness, *coordinates; /* the optimiser sees each coordinate times its stiffness */
    double earlier_likelihood;       /* the best before the last quarter of the evaluations allowed */
    int evaluations;
    km_status status;
    nlopt_opt optimiser;
} local_search;

/* The noise comes after the hyperparameters. */
km_hyperparameter_range km_gp_range(const likelihood_problem *problem, size_t k);
double km_gp_coordinate(const likelihood_problem *problem, size_t k, double value);
double km_gp_value(const likelihood_problem *problem, size_t k, double coordinate);
bool km_gp_has_likely_values(const likelihood_problem *problem, size_t k);
/* The coordinate that is this share of the way through the likely values. */
double km_gp_likely_coordinate(const likelihood_problem *problem, size_t k, double share);
/* Gives each parameter its coordinate, its limits and its start. Returns whether any has likely values. */
bool km_gp_set_coordinates(likelihood_problem *problem, double variance, double *start);
/* If a parameter is out of its range, the matrix cannot be factored, or the gradient is not finite, the log likelihood
 * is -infinity, and there is no error. */
km_status km_gp_evaluate(const likelihood_problem *problem, const double *coordinates, double *likelihood,
                         double *gradient);
bool km_gp_must_stop(const likelihood_problem *problem);
/* Leaves the best place that it meets in `best`. */
km_status km_gp_climb(local_search *self);
/* Moves parameter k to the best of a grid, if that is better than where it is. The grid is of its likely values, or
 * else of multiples of its value. */
km_status km_gp_scan(local_search *self, size_t k, bool *moved);

#endif
