/* A Gaussian process in time that is linear in the rows. A few landmarks carry what is smooth in the function, and
 * Vecchia's approximation the rest: near rows screen off the far ones. The result is in patches (model/patches.h). */
#ifndef KM_METHODS_GP_VECCHIA_H
#define KM_METHODS_GP_VECCHIA_H

#include "methods/ridge.h"

/* Whether --solver asks for it, or leaves it open, and an exact fit would be slow. */
bool km_may_use_vecchia(const km_task *task);
/* Fits the scorer, whose `point_weights` are the rows' noise. It sets the logarithm of det(K + noise), and each
 * target's y'(K + noise)^-1 y. Where screening is poor, and an exact fit is in reach, it leaves all as it was. */
km_status km_fit_vecchia(const km_task *task, const km_response *y, km_arena *arena, km_fitted *fitted,
                         double *log_determinant, double *misfits);

#endif
