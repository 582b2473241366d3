#include "learn/calibrate.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_ROWS = 5 }; /* on each side: one for each fold, or each tenth */

enum { MOST_NEWTON_STEPS = 100 }; /* for one sigmoid */
static const double gradient_tolerance = 1e-5, shortest_step = 1e-10, sufficient_decrease = 1e-4;

/* Platt scaling: logistic regression of the classes on held-out outputs, with targets pulled in from 0 and 1. */
typedef struct {
    const km_svm *svm;
    const double *outputs;
    double targets[2];
} platt;

typedef struct {
    double loss, gradient[2], curvature[3]; /* the last is (slope slope, slope offset, offset offset) */
} quadratic_model;

static quadratic_model expand(const platt *problem, const double sigmoid[2])
{
    quadratic_model at = {.curvature = {1e-12, 0, 1e-12}};
    for (size_t i = 0; i < problem->svm->dual.points; i++) {
        const double f = problem->outputs[i], odds = sigmoid[0] * f + sigmoid[1], tail = exp(-fabs(odds));
        const double target = problem->targets[km_svm_target(problem->svm, i) > 0],
                     p = (odds > 0 ? 1 : tail) / (1 + tail);
        const double *given =
            problem->svm->task->targets->weights; /* without class weights, which would bias the probabilities */
        const double weight = given ? given[problem->svm->dual.rows[i]] : 1, variance = weight * p * (1 - p);
        at.loss += weight * (fmax(odds, 0) + log1p(tail) - target * odds);
        at.gradient[0] += weight * (p - target) * f;
        at.gradient[1] += weight * (p - target);
        at.curvature[0] += variance * f * f;
        at.curvature[1] += variance * f;
        at.curvature[2] += variance;
    }
    return at;
}

/* Newton steps with a backtracking (Armijo) line search. */
static void minimise(const platt *problem, double sigmoid[2])
{
    quadratic_model at = expand(problem, sigmoid);
    for (int round = 0;
         round < MOST_NEWTON_STEPS && fmax(fabs(at.gradient[0]), fabs(at.gradient[1])) > gradient_tolerance; round++) {
        const double *g = at.gradient, *h = at.curvature, determinant = h[0] * h[2] - h[1] * h[1];
        const double step[2] = {(h[1] * g[1] - h[2] * g[0]) / determinant, (h[1] * g[0] - h[0] * g[1]) / determinant};
        const double promised = g[0] * step[0] + g[1] * step[1];
        for (int halvings = 0;; halvings++) {
            const double length = ldexp(1, -halvings),
                         trial[2] = {sigmoid[0] + length * step[0], sigmoid[1] + length * step[1]};
            const quadratic_model next = expand(problem, trial);
            if (length < shortest_step)
                return;
            if (next.loss < at.loss + sufficient_decrease * length * promised) {
                sigmoid[0] = trial[0];
                sigmoid[1] = trial[1];
                at = next;
                break;
            }
        }
    }
}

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
        sigmoid[0] = 0;
        sigmoid[1] = log((counts[1] + 1) / (counts[0] + 1));
        minimise(&(platt){svm, outputs, {1 / (counts[0] + 2), (counts[1] + 1) / (counts[1] + 2)}}, sigmoid);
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
    double *scale = fitted->expansion.calibration = km_alloc(arena, 1, sizeof *scale);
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
    fitted->expansion.calibration = marks;
    return KM_OK;
}
