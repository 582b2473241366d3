/* What a model keeps of its rows' known errors, for the intervals of new rows. */
#include "methods/gp/gp.h"

#include <math.h>
#include <stdlib.h>

/* The typical error is a root mean square. It is capped, since a huge error is a common way to discount a row. */
km_status km_gp_summarise_errors(const km_task *task, double noise, km_arena *arena, km_scorer *scorer)
{
    enum { ONE_CAPPED_IN = 20 };
    KM_SCRATCH(scratch);
    const size_t n = task->count;
    double *errors = km_gather(&scratch, task->targets->errors, sizeof *errors, task->rows, n), variance = 0;
    km_known_errors *known = scorer->known_errors = km_alloc(arena, 1, sizeof *known);
    if (!errors || !known)
        return km_out_of_memory(task->ctx);
    qsort(errors, n, sizeof *errors, km_compare_doubles);
    const double cap = errors[n - 1 - n / ONE_CAPPED_IN];
    for (size_t i = 0; i < n; i++) {
        variance += pow(fmin(errors[i], cap), 2) / (double)n;
        known->noise += noise / task->weights[task->rows[i]] / (double)n;
    }
    known->typical = sqrt(variance);
    return KM_OK;
}
