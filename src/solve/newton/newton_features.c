#include "solve/newton/newton.h"

#include "solve/newton/primal.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static void slope(const void *self, size_t i, const double *f, double *out)
{
    const km_newton *problem = self;
    const double *y = problem->y + i * problem->width;
    problem->loss->value(y, f, problem->width, out);
    for (size_t o = 0; o < problem->width; o++)
        out[o] = problem->weights[i] * (out[o] - y[o]);
}

static void curve(const void *self, size_t i, const double *f, const double *v, double *out)
{
    const km_newton *problem = self;
    double means[KM_MAX_CLASSES];
    problem->loss->value(problem->y + i * problem->width, f, problem->width, means);
    problem->loss->curve(means, v, problem->width, out);
    for (size_t o = 0; o < problem->width; o++)
        out[o] *= problem->weights[i];
}

/* A class's variance is p (1 - p). */
static double curvature(const void *self, size_t i, const double *f)
{
    const km_newton *problem = self;
    double means[KM_MAX_CLASSES], sum = 0;
    problem->loss->value(problem->y + i * problem->width, f, problem->width, means);
    for (size_t o = 0; o < problem->width; o++)
        sum += means[o] * (1 - means[o]);
    return problem->weights[i] * sum / (double)problem->width;
}

static km_status descend(km_newton *problem, km_primal *primal)
{
    enum { PATIENCE = 5 };
    const km_limits *limits = &problem->limits;
    km_solver_status *solver_status = &problem->solver_status;
    double start = 0, least = INFINITY;
    for (size_t i = 0; i < primal->on.count; i++) /* a start that is already right has only rounding to shrink */
        start += 1e-6 * sqrt(primal->on.design->basis->diagonal) * problem->weights[i];
    for (size_t idle = 0;; solver_status->steps++) {
        double norm = 0;
        bool moved = false;
        KM_TRY(km_primal_gradient(primal, &norm));
        start = solver_status->steps ? start : fmax(norm, start);
        problem->gradient = norm / start;
        idle = norm < least || problem->gradient > 1e-5 ? 0 : idle + 1;
        least = fmin(least, norm);
        if (problem->gradient <= limits->tolerance)
            return KM_OK;
        solver_status->outcome = idle >= PATIENCE ? KM_STALLED
                                                  : km_limit_reached(limits, isnan(limits->steps) ? 200 : limits->steps,
                                                                     solver_status->steps);
        if (solver_status->outcome != KM_CONVERGED)
            return KM_OK;
        if (limits->stage)
            KM_TRY(km_progress(primal->on.design->ctx, limits->stage,
                               fmax(log(problem->gradient) / log(limits->tolerance), 0.01)));
        const double forcing = fmax(fmin(0.05, sqrt(problem->gradient)), 0.3 * limits->tolerance / problem->gradient);
        KM_TRY(km_primal_step(primal, forcing, *limits, &moved));
    }
}

km_status km_newton_solve_in_features(km_newton *problem, km_design_rows on)
{
    static const km_row_loss loss = {slope, curve, curvature};
    KM_SCRATCH(scratch);
    const size_t width = problem->width, weights = on.design->basis->size * width;
    km_primal primal = {on, width, problem->lambda, &loss, .self = problem};
    double means[KM_MAX_CLASSES];
    problem->solver_status = (km_solver_status){KM_CONVERGED, 0};
    KM_TRY(km_primal_start(&scratch, &primal, problem->bias));
    KM_TRY(descend(problem, &primal));
    memcpy(problem->alpha, primal.w, weights * sizeof *primal.w);
    memcpy(problem->bias, primal.w + weights, width * sizeof *primal.w);
    problem->objective = problem->lambda / 2 * cblas_ddot((int)weights, primal.w, 1, primal.w, 1);
    for (size_t i = 0; i < on.count; i++)
        problem->objective +=
            problem->weights[i] * problem->loss->value(problem->y + i * width, primal.f + i * width, width, means);
    return KM_OK;
}
