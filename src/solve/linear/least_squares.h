/* Ridge regression in explicit features:  (F'WF + ridge I) X = F'W Y.
 *
 * Where the features are few, the matrix is formed and factored, in single precision if that is quicker, and the
 * solution is refined by residuals in double. Otherwise conjugate gradients take a sweep of F at each step.
 *
 * With m features and k outputs, the factor takes n m (m + 2k) + m^3/3 operations, and 24 m^2 + 8 n k bytes. */
#ifndef KM_SOLVE_LINEAR_LEAST_SQUARES_H
#define KM_SOLVE_LINEAR_LEAST_SQUARES_H

#include "gram/feature_rows.h"
#include "solve/limits.h"
#include "solve/linear/cholesky.h"

/* F'WF and F'WY, which serve every ridge. They only steer the solution: the residuals come from F itself. */
typedef struct {
    km_precision precision;
    double *upper, *cross; /* NULL until they have been found */
} km_cross_products;

/* F'WF for a rising list of rows. Most of those have it for the cost of the rest. */
typedef struct km_shared_gram {
    km_feature_rows on;
    const double *weights;
    km_cross_products products;
} km_shared_gram;

typedef struct {
    km_feature_rows on;
    size_t width;
    const double *y, *weights; /* `width` values and one, for each row */
    double ridge;              /* above 0 */
    const char *ridge_option;
    km_limits limits;
    size_t budget;
    bool exact;                   /* the factor is to be in double, and the losses are wanted */
    const km_shared_gram *shared; /* may be NULL */
    km_cross_products *products;  /* zeroed, or left by an earlier ridge */
    km_arena *products_arena;
} km_least_squares;

typedef struct {
    double *x;        /* a row for each feature, and then one of zeros; NULL if the matrix is singular to rounding */
    double *losses;   /* if `exact`, each column's weighted squared error plus its penalty */
    km_factor factor; /* of F'WF + ridge I, unless its `upper` is NULL */
    double residual;  /* with a factor, a bound on the fitted values' error over |y|; else that of the equations */
    km_solver_status solver_status;
} km_least_squares_fit;

/* Whether the matrix would be factored. */
bool km_factors_features(const km_feature_rows *on, size_t width, size_t budget);
/* Fills in the products of `shared`. */
km_status km_share_gram(km_arena *arena, bool exact, km_shared_gram *shared);
km_status km_solve_least_squares(km_arena *arena, const km_least_squares *problem, km_least_squares_fit *fit);

#endif
