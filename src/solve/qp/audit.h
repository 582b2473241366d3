/* Holds a solution to the stopping rule in double precision, without recomputing every gradient. Part of smo.c.
 *
 * Errors of size e in the entries leave a gradient off by about e |d|, where d is all the changes that went into it.
 * That is an estimate, and not a bound, so a sample of points is recomputed to scale it. The points which such an error
 * could make violators are then recomputed. If any proves worse, as when many rows are the same, all estimates grow. */
#ifndef KM_SOLVE_QP_AUDIT_H
#define KM_SOLVE_QP_AUDIT_H

#include "solve/qp/working_set.h"

typedef struct {
    double *error_estimates;
    double *audited; /* the coefficients at the last audit */
    double path, safety_factor;
} km_audit;

km_status km_audit_start(km_arena *arena, const km_dual *problem, km_audit *audit);
/* With every point active. Afterwards set->gap is above the tolerance, or no estimated error could make it so. */
km_status km_audit_gradients(km_audit *audit, km_working_set *set);
/* What the errors that remain in the gradients leave in beta' K beta / 2, as they add up by chance. */
double km_objective_error(const km_audit *audit, const km_dual *problem);
/* Recomputes K beta into the problem's `f`, for `points`, which is NULL for all. */
km_status km_dual_recompute(const km_dual *problem, km_precision precision, const uint32_t *points, size_t count);

#endif
