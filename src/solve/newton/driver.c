#include "solve/newton/driver.h"

#include <math.h>

enum { MOST_STEPS = 200, PATIENCE = 5 }; /* steps near the optimum that may fail to lower the gradient */

static const double near_optimum = 1e-5; /* the share of the first gradient below which idle steps count */
static const double last_margin = 0.2;   /* the last step aims at this share of the tolerance */

km_status km_newton_iterate(const km_newton_space *space, const km_limits *limits, double *gradient,
                            km_solver_status *status)
{
    double start = 0, least = INFINITY;
    *status = (km_solver_status){KM_CONVERGED, 0};
    for (size_t idle = 0;; status->steps++) {
        double norm = 0;
        bool lost = false, moved = false;
        KM_TRY(space->gradient(space->self, &norm, &lost));
        norm = lost && !status->steps ? 0 : norm;
        start = status->steps ? start : fmax(norm, space->least_start);
        *gradient = start > 0 ? norm / start : 0;
        idle = norm < least || (*gradient > near_optimum && !lost) ? 0 : idle + 1;
        least = fmin(least, norm);
        if (*gradient <= limits->tolerance)
            return KM_OK;
        status->outcome = idle >= PATIENCE ? KM_STALLED
                                           : km_limit_reached(limits, isnan(limits->steps) ? MOST_STEPS : limits->steps,
                                                              status->steps);
        if (status->outcome != KM_CONVERGED)
            return KM_OK;
        if (limits->stage)
            KM_TRY(km_progress(space->ctx, limits->stage, fmax(log(*gradient) / log(limits->tolerance), 0.01)));
        /* A forcing term of sqrt|g| converges superlinearly. The last step need only reach the tolerance. */
        const double forcing =
            fmax(fmin(space->loosest_forcing, sqrt(*gradient)), last_margin * limits->tolerance / *gradient);
        KM_TRY(space->step(space->self, forcing, &moved));
        if (!moved) {
            status->outcome = KM_STALLED;
            return KM_OK;
        }
    }
}
