/* Fits on a precomputed matrix that is not positive semi-definite. With V the eigenvectors of its negative eigenvalues,
 * the repaired matrix is K P, for P = I - V V' (clip) or I - 2 V V' (flip). A new row k is repaired alike, as k'P. So
 * the coefficients P alpha predict from the values as they are. Each fit repairs its own rows, and no fold sees
 * another.
 */
#ifndef KM_FIT_REPAIR_H
#define KM_FIT_REPAIR_H

#include "fit/method.h"

static inline bool km_repairs(const km_fit_parameters *parameters)
{
    return parameters->repair != KM_REPAIR_UNSET && parameters->repair != KM_NO_REPAIR;
}

/* km_run_method, on the repaired matrix of the task's rows. */
km_status km_run_repaired(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted);
/* Gives the kernel other points, whose values among the task's rows are repaired. */
km_status km_repair_points(km_arena *arena, const km_task *task, km_parametrised_kernel *kernel);

#endif
