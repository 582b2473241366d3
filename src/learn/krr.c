/* Kernel ridge regression:  minimise  sum_i w_i (y_i - f(x_i))^2 + lambda |f|^2,  so  (K + lambda W^-1) alpha = y. */
#include "learn/response.h"
#include "solve/cholesky.h"

#include <math.h>

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const km_settings *settings = task->settings;
    const double tolerance = isnan(settings->tolerance) ? 1e-6 : settings->tolerance;
    double *ridge = km_alloc(&scratch, task->count, sizeof *ridge), residual = 0;
    km_response y;
    KM_TRY(km_response_create(&scratch, task, &y));
    for (size_t i = 0; i < task->count; i++)
        ridge[i] = settings->lambda / task->weights[task->rows[i]];
    KM_TRY(km_cholesky_solve(&(km_linear_system){task->gram, task->rows, task->count, y.width, ridge, y.values},
                             y.coefs, &residual));
    fitted->ending = (km_ending){residual <= tolerance ? KM_CONVERGED : KM_STALLED, 1};
    km_record_fact(fitted, "lambda", settings->lambda);
    km_record_fact(fitted, "residual", residual);
    return km_response_keep(task, &y, arena, &fitted->machine);
}

const km_method km_krr = {"krr", KM_TARGET_BY_TYPE, KM_DOUBLE, fit};
