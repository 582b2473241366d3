/* What a method's fit can be told. kfit(1) describes each under the option of that name. */
#ifndef KM_FIT_PARAMETERS_H
#define KM_FIT_PARAMETERS_H

#include "gram/basis.h"
#include "solve/eigen/dense.h"

typedef enum { KM_SOLVER_AUTO, KM_SOLVER_CHOLESKY, KM_SOLVER_CG, KM_SOLVER_EIGEN, KM_SOLVER_VECCHIA } km_solver;

typedef enum { KM_ANY_LIKELIHOOD, KM_EXACT_LIKELIHOOD, KM_BLOCK_LIKELIHOOD } km_likelihood;

/* A number with no value is NaN, and a count with none is KM_UNSET. */
typedef struct {
    double cost, nu, epsilon, lambda, noise, rate, tolerance;
    size_t epochs, components, clusters, neighbors, max_iterations;
    size_t search_steps; /* as in km_limits */
    double cache_size;   /* in MiB */
    double amplitude;    /* if above 0, the target's variance, which a gp's default kernel has as its factor */
    double false_alarm;  /* if above 0, a model of inliers has its outputs in the unit of km_svm_set_unit */
    uint64_t seed;
    km_solver solver;
    km_likelihood likelihood;
    km_repair repair;
    km_basis_parameters basis;
    bool probability, stochastic, average, no_intercept, shrinking;
    bool in_cells;       /* many rows are split among exact fits, as cells.h says */
    bool balanced;       /* every class gets the same total weight */
    bool keeps_boundary; /* as in km_decoder */
    /* NULL, or for krr and logistic what is added to each point's outputs: the fit is of what they leave. */
    const double *offsets;
} km_fit_parameters;

static inline bool km_approximates(const km_fit_parameters *parameters)
{
    return km_basis_size(parameters->basis) > 0;
}

#endif
