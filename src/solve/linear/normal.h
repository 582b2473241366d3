/* Normal equations in features:  (Phi'C Phi + lambda I) X = B,  where C has a block for each row, and the bias is free
 * or absent. Conjugate gradients solve them, at one sweep a step. They are preconditioned by the same matrix for a
 * sample of the rows, drawn in proportion to C (as in FALKON: Rudi, Carratino and Rosasco 2017).
 *
 * For M features on P ranks, a sample of s rows costs each 2 s M^2 / P operations, and 32 M^2 bytes. A step takes it
 * n M / P kernel values and 4 n M / P operations, and the ranks exchange 8 M bytes. */
#ifndef KM_SOLVE_LINEAR_NORMAL_H
#define KM_SOLVE_LINEAR_NORMAL_H

#include "gram/design.h"
#include "solve/limits.h"
#include "solve/linear/cholesky.h"

typedef struct {
    const km_design *design;
    double lambda;
    bool has_bias;
    double *sample; /* the upper triangle of this rank's Phi'W Phi, for the weights that km_sample_weight gave */
    km_factor factor;
} km_normal;

km_status km_normal_start(km_arena *arena, const km_design *design, double lambda, bool has_bias, km_normal *normal);
/* The unit of curvature for sampling: a row with that much or more is always drawn. `total` is the sum of the rows'
 * curvatures, and each step will sweep `swept` rows. */
double km_sample_unit(const km_design *design, double total, size_t swept);
/* The weight in the sample of a row whose curvature is this many units: 0 if it is not drawn. */
double km_sample_weight(size_t row, double units);
/* Makes the preconditioner of the sample as it stands. */
km_status km_normal_factor(km_normal *normal, double unit);

typedef struct {
    km_design_rows on;  /* those where C is not 0 */
    km_row_rule *curve; /* multiplies by C */
    const void *argument;
    double curvature; /* summed over the rows */
    size_t width;
    bool newton; /* C may couple the columns, and a rough answer will do */
    const double *rhs;
    km_limits limits;
} km_normal_problem;

km_status km_normal_solve(const km_normal *normal, const km_normal_problem *problem, double *solution,
                          km_solver_status *solver_status, double *residual);

#endif
