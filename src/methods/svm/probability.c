#include "methods/svm/svm.h"

#include "fit/calibration.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_ROWS = 5 }; /* on each side: one for each fold, or each tenth */

km_status km_calibrate_pair(km_svm *svm, size_t pair, double sigmoid[2], bool *calibrated)
{
    KM_SCRATCH(scratch);
    double *outputs = km_alloc(&scratch, svm->dual.points, sizeof *outputs), counts[2] = {0};
    KM_TRY(km_arena_check(svm->task->ctx, &scratch));
    for (size_t i = 0; i < svm->dual.points; i++)
        counts[km_svm_target(svm, i) > 0]++;
    *calibrated = false;
    if (fmin(counts[0], counts[1]) >= FEWEST_ROWS) {
        const km_status status = km_svm_hold_out(svm, pair, outputs);
        /* A fold may be infeasible for nu-svc, or have no margin, where the whole is sound. */
        KM_TRY(status == KM_EOPTION || status == KM_ENUMERIC ? KM_OK : status);
        const km_targets *targets = svm->task->targets;
        const km_selection rows = {svm->dual.points, (uint32_t *)svm->dual.rows};
        KM_TRY(km_fit_sigmoid(svm->task->ctx, (km_held_outputs){targets, rows, outputs},
                              targets->classes[rows.rows[rows.count - 1]], sigmoid));
        *calibrated = status == KM_OK && sigmoid[0] > 0;
    }
    if (!*calibrated) {
        sigmoid[0] = 1;
        sigmoid[1] = 0;
    }
    return KM_OK;
}

static double mean_size(const double *values, size_t count, double most)
{
    double sum = 0, kept = 0;
    for (size_t i = 0; i < count; i++)
        if (fabs(values[i]) <= most) {
            sum += fabs(values[i]);
            kept++;
        }
    return sum / kept;
}

/* The scale of a Laplace distribution is its mean absolute value. Errors past five standard deviations are left out. */
km_status km_calibrate_errors(km_svm *svm, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const size_t n = svm->dual.points;
    fitted->uncalibrated = n < FEWEST_ROWS;
    if (fitted->uncalibrated)
        return KM_OK;
    double *errors = km_alloc(&scratch, n, sizeof *errors);
    double *scale = fitted->decoder.calibration = km_alloc(arena, 1, sizeof *scale);
    if (!errors || !scale)
        return km_out_of_memory(svm->task->ctx);
    KM_TRY(km_svm_hold_out(svm, 0, errors));
    for (size_t i = 0; i < n; i++)
        errors[i] -= km_svm_target(svm, i);
    *scale = mean_size(errors, n, 5 * M_SQRT2 * mean_size(errors, n, INFINITY));
    return KM_OK;
}

/* Eleven edges cut the outliers' outputs into fifths, and the inliers' too. The marks lie midway between them. */
km_status km_calibrate_density(const km_svm *svm, km_arena *arena, km_fitted *fitted)
{
    enum { SIDE = KM_DENSITY_MARKS / 2 };
    KM_SCRATCH(scratch);
    const size_t n = svm->dual.points;
    double *sorted = km_alloc(&scratch, n, sizeof *sorted), edges[KM_DENSITY_MARKS + 1] = {0};
    double *marks = km_alloc(arena, KM_DENSITY_MARKS, sizeof *marks);
    size_t outliers = 0;
    if (!sorted || !marks)
        return km_out_of_memory(svm->task->ctx);
    for (size_t i = 0; i < n; i++)
        outliers += (sorted[i] = km_svm_output(svm, i)) < 0;
    fitted->uncalibrated = km_min(outliers, n - outliers) < FEWEST_ROWS;
    if (fitted->uncalibrated)
        return KM_OK;
    qsort(sorted, n, sizeof *sorted, km_compare_doubles);
    for (size_t k = 0; k < SIDE; k++) {
        edges[k] = sorted[k * outliers / SIDE];
        edges[SIDE + 1 + k] = sorted[outliers - 1 + (k + 1) * (n - outliers) / SIDE];
    }
    for (size_t k = 0; k < KM_DENSITY_MARKS; k++)
        marks[k] = (edges[k] + edges[k + 1]) / 2;
    fitted->decoder.calibration = marks;
    return KM_OK;
}
