/* What kernel ridge regression and a Gaussian process's mean share:  (K + ridge W^-1) alpha = y. */
#ifndef KM_METHODS_RIDGE_H
#define KM_METHODS_RIDGE_H

#include "fit/response.h"
#include "solve/linear/cholesky.h"

/* The system for a ridge of `amount`, which the option `ridge_option` sets. The squares of any known errors add to it.
 */
km_status km_ridge_system(km_arena *arena, const km_task *task, const km_response *y, double amount,
                          const char *ridge_option, km_linear_system *system);
/* Solves it as --solver says, into y->coefs, and records the residual. `factor->upper` is NULL unless Cholesky did it,
 * which with `prefer_factor` it does whenever that fits. */
km_status km_ridge_solve(km_arena *arena, const km_task *task, const km_linear_system *system, bool prefer_factor,
                         double *coefs, km_factor *factor, km_fitted *fitted);

/* Whether the features of a linear head may stand in for K. */
bool km_has_ridge_head(const km_task *task);
/* Fits those for a ridge above 0, and records the residual, unless it leaves fit->x NULL. `exact` is as in
 * km_least_squares. */
km_status km_solve_ridge_head(km_arena *arena, const km_task *task, const km_response *y, double ridge, bool exact,
                              km_least_squares_fit *fit, km_fitted *fitted);

/* ridge_features.c: krr on an approximation. */
km_status km_fit_ridge_features(const km_task *task, km_arena *arena, km_fitted *fitted);

#endif
