#include "solve/newton/newton.h"

#include "solve/newton/driver.h"
#include "solve/newton/primal.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static void slope(const void *self, size_t i, const double *f, double *out)
{
    const km_newton *problem = self;
    const double *y = problem->y + i * problem->width;
    km_loss_value(problem->loss, y, f, problem->width, out);
    for (size_t o = 0; o < problem->width; o++)
        out[o] = problem->weights[i] * (out[o] - y[o]);
}

static void curve(const void *self, size_t i, const double *f, const double *v, double *out)
{
    const km_newton *problem = self;
    double means[KM_MAX_CLASSES];
    km_loss_value(problem->loss, problem->y + i * problem->width, f, problem->width, means);
    km_loss_curve(problem->loss, means, v, problem->width, out);
    for (size_t o = 0; o < problem->width; o++)
        out[o] *= problem->weights[i];
}

/* A class's variance is p (1 - p). */
static double curvature(const void *self, size_t i, const double *f)
{
    const km_newton *problem = self;
    double means[KM_MAX_CLASSES], sum = 0;
    km_loss_value(problem->loss, problem->y + i * problem->width, f, problem->width, means);
    for (size_t o = 0; o < problem->width; o++)
        sum += means[o] * (1 - means[o]);
    return problem->weights[i] * sum / (double)problem->width;
}

static km_status find_gradient(void *self, double *norm, bool *lost)
{
    *lost = false;
    return km_primal_gradient(self, norm);
}

static km_status take_step(void *self, double forcing, bool *moved)
{
    km_primal *primal = self;
    return km_primal_step(primal, forcing, ((const km_newton *)primal->self)->limits, moved);
}

km_status km_newton_solve_in_features(km_newton *problem, km_design_rows on)
{
    static const km_row_loss loss = {slope, curve, curvature};
    KM_SCRATCH(scratch);
    const size_t width = problem->width, weights = on.design->basis->size * width;
    km_primal primal = {.on = on, .width = width, .lambda = problem->lambda, .loss = &loss, .self = problem};
    double means[KM_MAX_CLASSES];
    km_newton_space space = {
        .ctx = on.design->ctx, .self = &primal, .gradient = find_gradient, .step = take_step, .loosest_forcing = 0.05};
    for (size_t i = 0; i < on.count; i++)
        space.least_start += 1e-6 * sqrt(on.design->basis->diagonal) * problem->weights[i];
    KM_TRY(km_primal_start(&scratch, &primal, problem->bias));
    if (problem->offsets)
        cblas_daxpy((int)(on.count * width), 1, problem->offsets, 1, primal.f, 1);
    KM_TRY(km_newton_iterate(&space, &problem->limits, &problem->gradient, &problem->solver_status));
    memcpy(problem->alpha, primal.w, weights * sizeof *primal.w);
    memcpy(problem->bias, primal.w + weights, width * sizeof *primal.w);
    problem->objective = problem->lambda / 2 * cblas_ddot((int)weights, primal.w, 1, primal.w, 1);
    for (size_t i = 0; i < on.count; i++)
        problem->objective += problem->weights[i] *
                              km_loss_value(problem->loss, problem->y + i * width, primal.f + i * width, width, means);
    return KM_OK;
}
