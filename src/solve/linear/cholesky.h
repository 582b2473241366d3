/* Solves (K + D) X = B directly, for a diagonal D. */
#ifndef KM_SOLVE_LINEAR_CHOLESKY_H
#define KM_SOLVE_LINEAR_CHOLESKY_H

#include "gram/processor.h"
#include "gram/symmetric.h"

typedef struct {
    km_subset on;
    size_t nrhs;
    const double *ridge;      /* D */
    const double *rhs;        /* B: `nrhs` values for each point */
    const char *ridge_option; /* the option that raises D, for messages */
    double tolerance;         /* 0, or how roughly it is to be solved, for planning */
    bool is_local;            /* of a few neighbours, whose factor is made on the CPU, even past --memory */
    const km_symmetric *kept; /* NULL, or K, so that the factor and the residual need not each compute it */
} km_linear_system;

static inline double km_least_ridge(const km_linear_system *system)
{
    double least = system->ridge[0];
    for (size_t i = 1; i < system->on.count; i++)
        least = system->ridge[i] < least ? system->ridge[i] : least;
    return least;
}

/* K + D + jitter I = U'U. */
typedef struct {
    km_processor processor; /* that holds U */
    size_t count;
    double *upper; /* by rows; the other triangle is not set */
    double jitter;
} km_factor;

static inline bool km_factor_fits(size_t count, size_t budget)
{
    return (double)count * (double)count * sizeof(double) <= (double)budget;
}

static inline double km_factor_operations(size_t count)
{
    return (double)count * (double)count * (double)count / 3;
}

/* A matrix that is not positive definite is an error, unless `may_jitter` and a millionth of its diagonal mends it. */
km_status km_cholesky_factor(km_arena *arena, const km_linear_system *system, bool may_jitter, km_factor *factor);
/* In place, on `nrhs` values for each point: U'^-1 X, and then with `whole` also U^-1 of that. */
km_status km_factor_solve(const km_factor *factor, double *values, size_t nrhs, bool whole);
km_status km_factor_log_determinant(const km_factor *factor, double *value);
/* The whole inverse of U'U, on the host. It may take U's place. */
km_status km_factor_invert(km_arena *arena, const km_factor *factor, double **inverse);

/* |B - (K + D) X| / |B|. */
km_status km_system_residual(const km_linear_system *system, const double *solution, double *residual);

#endif
