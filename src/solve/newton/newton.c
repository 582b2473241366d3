/* Truncated Newton steps. Each is found by conjugate gradients in the kernel's own inner product, where the Hessian is
 * lambda I plus the curvature times K: as well conditioned as the primal problem, at one product with K a step. */
#include "solve/newton/newton.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A function sum_i c_i K(x_i, .) + b, with K c kept beside it. */
typedef struct {
    double *c, *Kc, *b;
} function;

typedef struct {
    km_newton *problem;
    size_t size;
    double bias_unit; /* a bias b has the squared norm b^2 / bias_unit, as if the kernel had that constant added */
    function at, step, residual, direction, hessian_product;
    double *means, *f, *work;
} solver;

static function allocate(km_arena *arena, const solver *s)
{
    return (function){km_alloc(arena, s->size, sizeof(double)), km_alloc(arena, s->size, sizeof(double)),
                      km_alloc(arena, s->problem->width, sizeof(double))};
}

/* to = a from + b to */
static void blend(const solver *s, double a, function from, double b, function to)
{
    for (size_t k = 0; k < s->size; k++) {
        to.c[k] = a * from.c[k] + b * to.c[k];
        to.Kc[k] = a * from.Kc[k] + b * to.Kc[k];
    }
    for (size_t o = 0; o < s->problem->width; o++)
        to.b[o] = a * from.b[o] + b * to.b[o];
}

static double inner(const solver *s, function x, function z)
{
    double sum = 0;
    for (size_t k = 0; k < s->size; k++)
        sum += x.c[k] * z.Kc[k];
    for (size_t o = 0; o < s->problem->width; o++)
        sum += x.b[o] * z.b[o] / s->bias_unit;
    return sum;
}

/* Completes a gradient from its parts in each f_i, which are in out.c, and from lambda times a function. */
static km_status complete(const solver *s, double lambda, function penalised, function out)
{
    const size_t width = s->problem->width;
    memset(out.b, 0, width * sizeof *out.b);
    for (size_t k = 0; k < s->size; k++) {
        out.b[k % width] += s->bias_unit * out.c[k];
        out.c[k] += lambda * penalised.c[k];
    }
    return km_symmetric_multiply(s->problem->matrix, out.c, width, out.Kc);
}

/* The objective at `length` along the step. Leaves the means of that place. */
static double objective(const solver *s, double length)
{
    const km_newton *problem = s->problem;
    const size_t width = problem->width;
    long double sum = 0;
    for (size_t i = 0; i < problem->matrix->on.count; i++) {
        for (size_t o = 0, k = i * width; o < width; o++, k++) {
            const double Kc = s->at.Kc[k] + length * s->step.Kc[k];
            s->f[o] = Kc + s->at.b[o] + length * s->step.b[o];
            sum += problem->lambda / 2 * (s->at.c[k] + length * s->step.c[k]) * Kc;
        }
        sum += problem->weights[i] * problem->loss->value(problem->y + i * width, s->f, width, s->means + i * width);
    }
    return (double)sum;
}

static km_status apply_hessian(const solver *s, function in, function out)
{
    const km_newton *problem = s->problem;
    const size_t width = problem->width;
    for (size_t i = 0; i < problem->matrix->on.count; i++) {
        for (size_t o = 0; o < width; o++)
            s->work[o] = problem->weights[i] * (in.Kc[i * width + o] + in.b[o]);
        problem->loss->curve(s->means + i * width, s->work, width, out.c + i * width);
    }
    return complete(s, problem->lambda, in, out);
}

/* Solves Hessian step = residual, which holds the negative gradient, until that shrinks to `aim`. */
static km_status find_step(const solver *s, double aim)
{
    enum { MOST_PRODUCTS = 2000 };
    double norm_squared = inner(s, s->residual, s->residual);
    blend(s, 0, s->residual, 0, s->step);
    blend(s, 1, s->residual, 0, s->direction);
    for (size_t k = 0;
         norm_squared > aim * aim && km_limit_reached(&s->problem->limits, MOST_PRODUCTS, k) == KM_CONVERGED; k++) {
        KM_TRY(apply_hessian(s, s->direction, s->hessian_product));
        const double curvature = inner(s, s->direction, s->hessian_product), before = norm_squared;
        if (!(curvature > 0))
            break;
        blend(s, norm_squared / curvature, s->direction, 1, s->step);
        blend(s, -norm_squared / curvature, s->hessian_product, 1, s->residual);
        norm_squared = inner(s, s->residual, s->residual);
        blend(s, 1, s->residual, norm_squared / before, s->direction);
    }
    return KM_OK;
}

/* Halves the step until the objective is no worse, to within its rounding. False if that never happens. */
static bool take_step(const solver *s)
{
    km_newton *problem = s->problem;
    for (int halvings = 0; halvings < 50; halvings++) {
        const double length = ldexp(1, -halvings), value = objective(s, length);
        if (value <= problem->objective + 1e-13 * fabs(problem->objective)) {
            blend(s, length, s->step, 1, s->at);
            problem->objective = value;
            return true;
        }
    }
    return false;
}

/* Sets the residual to the negative gradient, and gives its norm, and whether rounding alone could make that. */
static km_status find_gradient(const solver *s, double *norm, bool *lost)
{
    const km_newton *problem = s->problem;
    double scale = 0;
    for (size_t k = 0; k < s->size; k++)
        s->residual.c[k] = problem->weights[k / problem->width] * (problem->y[k] - s->means[k]);
    KM_TRY(complete(s, -problem->lambda, s->at, s->residual));
    for (size_t k = 0; k < s->size; k++)
        scale += s->bias_unit * s->residual.c[k] * s->residual.c[k];
    const double norm_squared = inner(s, s->residual, s->residual);
    if (!(norm_squared >= -1e-9 * scale) || !isfinite(norm_squared))
        return km_fail(problem->matrix->on.gram->ctx, KM_ENUMERIC,
                       "the loss has no minimum: the kernel is not positive "
                       "semi-definite, or it overflows; check it with kmercer");
    *norm = sqrt(fabs(norm_squared));
    *lost = norm_squared <= 16 * DBL_EPSILON * scale;
    return KM_OK;
}

static km_status descend(const solver *s)
{
    enum { PATIENCE = 5 };
    km_newton *problem = s->problem;
    const km_limits *limits = &problem->limits;
    km_solver_status *solver_status = &problem->solver_status;
    double start = 0, least = INFINITY, floor = 0;
    for (size_t k = 0; k < s->size; k++) /* a start that is already right has only rounding to shrink */
        floor += 1e-6 * sqrt(s->bias_unit) * fabs(problem->weights[k / problem->width] * problem->y[k]);
    problem->objective = objective(s, 0);
    for (size_t idle = 0;; solver_status->steps++) {
        double norm = 0;
        bool lost = false;
        KM_TRY(find_gradient(s, &norm, &lost));
        norm = lost && !solver_status->steps ? 0 : norm;
        start = solver_status->steps ? start : fmax(norm, floor);
        problem->gradient = start > 0 ? norm / start : 0;
        idle = norm < least || (problem->gradient > 1e-5 && !lost) ? 0 : idle + 1;
        least = fmin(least, norm);
        if (problem->gradient <= limits->tolerance)
            return KM_OK;
        solver_status->outcome = idle == PATIENCE ? KM_STALLED
                                                  : km_limit_reached(limits, isnan(limits->steps) ? 200 : limits->steps,
                                                                     solver_status->steps);
        if (solver_status->outcome != KM_CONVERGED)
            return KM_OK;
        if (limits->stage)
            KM_TRY(km_progress(problem->matrix->on.gram->ctx, limits->stage,
                               fmax(log(problem->gradient) / log(limits->tolerance), 0.01)));
        KM_TRY(find_step(s, fmax(fmin(0.1, sqrt(problem->gradient)) * norm, 0.1 * limits->tolerance * start)));
        if (!take_step(s)) {
            solver_status->outcome = KM_STALLED;
            return KM_OK;
        }
    }
}

km_status km_newton_solve(km_newton *problem)
{
    KM_SCRATCH(scratch);
    const km_symmetric *matrix = problem->matrix;
    solver s = {problem, .size = matrix->on.count * problem->width};
    function *const functions[] = {&s.step, &s.residual, &s.direction, &s.hessian_product};
    for (size_t k = 0; k < KM_COUNT(functions); k++)
        *functions[k] = allocate(&scratch, &s);
    s.at = (function){problem->alpha, km_alloc(&scratch, s.size, sizeof(double)), problem->bias};
    s.means = km_alloc(&scratch, s.size, sizeof *s.means);
    s.f = km_alloc(&scratch, problem->width, sizeof *s.f);
    s.work = km_alloc(&scratch, problem->width, sizeof *s.work);
    KM_TRY(km_arena_check(matrix->on.gram->ctx, &scratch));
    for (size_t i = 0; i < matrix->on.count; i++)
        s.bias_unit += fabs(km_gram_diagonal(matrix->on.gram, KM_LEFT)[matrix->on.rows[i]]) / (double)matrix->on.count;
    s.bias_unit = s.bias_unit > 0 ? s.bias_unit : 1;
    problem->solver_status = (km_solver_status){KM_CONVERGED, 0};
    return descend(&s);
}
