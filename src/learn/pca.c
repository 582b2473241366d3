/* Kernel principal components. With H K H v = lambda v and a = v / sqrt(lambda), a point's coordinate is
 *
 *     sum_i a_i (K(x_i, z) - mean_j K(x_i, x_j)),
 *
 * since a sums to 0, which cancels the rest of the centring. The training row farthest out on it is on the positive
 * side. */
#include "learn/method.h"
#include "solve/eigenpairs.h"

#include <cblas.h>
#include <float.h>
#include <math.h>

static km_status keep(const km_task *task, const km_symmetric *matrix, const km_eigenpairs *pairs, km_arena *arena,
                      km_machine *machine)
{
    KM_SCRATCH(scratch);
    const size_t n = task->count, width = machine->outputs;
    double *coefs = km_alloc(&scratch, n, width * sizeof *coefs),
           *images = km_alloc(&scratch, n, width * sizeof *images);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t c = 0; c < width; c++) {
        const double *vector = pairs->vectors + c * n;
        const double farthest = fabs(vector[cblas_idamax((int)n, vector, 1)]);
        size_t first = 0; /* in symmetric data two rows tie, and rounding must not choose */
        while (fabs(vector[first]) < farthest * (1 - 1e-6))
            first++;
        for (size_t i = 0; i < n; i++)
            coefs[i * width + c] = copysign(1, vector[first]) * vector[i] / sqrt(pairs->values[c]);
    }
    KM_TRY(km_symmetric_multiply(matrix, coefs, width, images));
    KM_TRY(km_keep_support(task, arena, coefs, machine));
    for (size_t k = 0; k < n * width; k++)
        machine->bias[k % width] -= images[k] / (double)n;
    return KM_OK;
}

static km_status fit(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const size_t n = task->count, wanted = (size_t)task->settings->components, count = km_min(wanted, n - 1);
    km_eigenpairs pairs = {count, km_alloc(arena, count, sizeof(double)),
                           .vectors = km_alloc(&scratch, count, n * sizeof(double))};
    km_machine *machine = &fitted->machine;
    km_symmetric matrix;
    double trace = 0;
    KM_TRY(km_arena_check(task->ctx, arena));
    KM_TRY(km_symmetric_create(&scratch, task->gram, task->rows, n, task->budget, &matrix));
    KM_TRY(count ? km_leading_eigenpairs(&matrix, km_task_limits(task, 1e-9), &pairs) : KM_OK);
    for (size_t i = 0; i < n; i++)
        trace += fabs(km_gram_diagonal(task->gram, KM_LEFT)[task->rows[i]]);
    while (machine->outputs < count && pairs.values[machine->outputs] > 64 * DBL_EPSILON * trace)
        machine->outputs++;
    if (!machine->outputs)
        return km_fail(task->ctx, KM_ENUMERIC,
                       "the centred matrix has no positive eigenvalue: the rows are all alike to "
                       "this kernel, or it is no kernel");
    if (machine->outputs < wanted)
        km_warn(task->ctx, "only %zu of the %zu components are kept: the other eigenvalues are 0 or negative",
                machine->outputs, wanted);
    machine->rule = KM_RULE_COMPONENTS;
    fitted->eigenvalues = pairs.values;
    fitted->ending = pairs.ending;
    km_record_fact(fitted, "components", (double)machine->outputs);
    km_record_fact(fitted, "residual", pairs.residual);
    return keep(task, &matrix, &pairs, arena, machine);
}

const km_method km_pca = {"pca", KM_TARGET_NONE, KM_DOUBLE, fit};
