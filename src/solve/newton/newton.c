/* Newton steps in the kernel's own space. Each is found by conjugate gradients in its inner product, where the Hessian
 * is lambda I plus the curvature times K: as well conditioned as the primal problem, at one product with K a step.
 *
 * Large problems take their products in single precision. K alpha is then recomputed in double whenever the gradient
 * has fallen as far as rounding lets it be trusted, and before it is taken to have converged.
 *
 * A function sum_i c_i K(x_i, .) + b is one vector: c, then K c, then b. */
#include "solve/newton/newton.h"

#include "base/accumulator.h"
#include "base/cg.h"
#include "solve/newton/driver.h"
#include "solve/newton/subspace.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    km_newton *problem;
    size_t size;      /* of c */
    double bias_unit; /* by km_newton_bias_unit */
    double *at;       /* the function so far */
    km_cg cg;         /* whose x is the step, and whose r starts as the negative gradient */
    double *means, *work;
    km_subspace subspace;
    km_precision precision;
    /* Norms of the gradient: now, at the start, and when it was last found in double or the curvature was last taken.
     */
    double norm, first_norm, checked_norm, curved_norm;
    double least_start; /* as in km_newton_space */
} newton_solver;

static double inner(const void *self, const double *x, const double *z)
{
    const newton_solver *s = self;
    const int size = (int)s->size;
    return cblas_ddot(size, x, 1, z + size, 1) +
           cblas_ddot((int)s->problem->width, x + 2 * s->size, 1, z + 2 * s->size, 1) / s->bias_unit;
}

/* Builds a gradient in the kernel's space. On entry out's c holds the derivatives by each f_i; lambda times a function
 * is added. */
static km_status complete(const newton_solver *s, km_precision precision, double lambda, const double *penalised,
                          double *out)
{
    const size_t width = s->problem->width;
    double *bias = memset(out + 2 * s->size, 0, width * sizeof *out);
    for (size_t row = 0; row < s->size; row += width)
        for (size_t o = 0; o < width; o++) {
            bias[o] += s->bias_unit * out[row + o];
            out[row + o] += lambda * penalised[row + o];
        }
    return km_symmetric_multiply(s->problem->matrix, precision, out, width, out + s->size);
}

/* The objective at `length` along the step. Also sets the predicted means there. */
static double objective(const newton_solver *s, double length)
{
    const km_newton *problem = s->problem;
    const size_t width = problem->width, size = s->size;
    const double *at = s->at, *step = s->cg.x;
    km_accumulator sum = {0};
    for (size_t i = 0; i < problem->matrix->on.count; i++) {
        double penalty = 0;
        for (size_t o = 0, k = i * width; o < width; o++, k++) {
            const double Kc = at[size + k] + length * step[size + k];
            s->work[o] =
                Kc + at[2 * size + o] + length * step[2 * size + o] + (problem->offsets ? problem->offsets[k] : 0);
            penalty += (at[k] + length * step[k]) * Kc;
        }
        const double loss = km_loss_value(problem->loss, problem->y + i * width, s->work, width, s->means + i * width);
        km_accumulate(&sum, problem->lambda / 2, penalty);
        km_accumulate(&sum, problem->weights[i], loss);
    }
    return km_accumulated(sum);
}

static km_status apply_hessian(const void *self, const double *in, double *out)
{
    const newton_solver *s = self;
    const km_newton *problem = s->problem;
    const size_t width = problem->width;
    for (size_t i = 0; i < problem->matrix->on.count; i++) {
        for (size_t o = 0; o < width; o++)
            s->work[o] = problem->weights[i] * (in[s->size + i * width + o] + in[2 * s->size + o]);
        km_loss_curve(problem->loss, s->means + i * width, s->work, width, out + i * width);
    }
    return complete(s, s->precision, problem->lambda, in, out);
}

static km_status precondition(const void *self, const double *in, double *out)
{
    return km_subspace_precondition(&((const newton_solver *)self)->subspace, in, out);
}

/* Sets the objective and the means to the present function's. */
static void stay(const newton_solver *s)
{
    memset(s->cg.x, 0, s->cg.length * sizeof *s->cg.x);
    s->problem->objective = objective(s, 0);
}

static km_status recompute(const newton_solver *s)
{
    KM_TRY(km_symmetric_multiply(s->problem->matrix, KM_DOUBLE, s->at, s->problem->width, s->at + s->size));
    stay(s);
    return KM_OK;
}

static km_status measure_gradient(newton_solver *s, km_precision precision, bool *lost)
{
    const km_newton *problem = s->problem;
    double *r = s->cg.r;
    for (size_t k = 0; k < s->size; k++)
        r[k] = problem->weights[k / problem->width] * (problem->y[k] - s->means[k]);
    KM_TRY(complete(s, precision, -problem->lambda, s->at, r));
    const double scale = s->bias_unit * cblas_ddot((int)s->size, r, 1, r, 1), square = inner(s, r, r);
    if (precision == KM_DOUBLE && (!(square >= -1e-9 * scale) || !isfinite(square)))
        return km_fail(km_gram_context(problem->matrix->on.gram), KM_ENUMERIC,
                       "the loss has no minimum: the kernel is not positive "
                       "semi-definite, or it overflows; check it with kmercer");
    s->norm = sqrt(fabs(square));
    s->first_norm = s->first_norm > 0 ? s->first_norm : s->norm;
    *lost = !(square > 16 * (precision == KM_SINGLE ? (double)FLT_EPSILON : DBL_EPSILON) * scale);
    return KM_OK;
}

static km_status find_gradient(void *self, double *norm, bool *lost)
{
    const double single_reach = 3e-4; /* of the norm that was last checked */
    newton_solver *s = self;
    KM_TRY(measure_gradient(s, s->precision, lost));
    const double trusted = fmax(single_reach * (s->checked_norm > 0 ? s->checked_norm : s->first_norm),
                                s->problem->limits.tolerance * fmax(s->first_norm, s->least_start));
    if (s->precision == KM_SINGLE && (*lost || s->norm <= trusted)) {

        s->precision = *lost ? KM_DOUBLE : KM_SINGLE;
        KM_TRY(recompute(s));
        KM_TRY(measure_gradient(s, KM_DOUBLE, lost));
        if (s->checked_norm > 0 && s->norm > s->checked_norm / 2)
            s->precision = KM_DOUBLE;
        s->checked_norm = s->norm;
    }
    *norm = s->norm;
    return KM_OK;
}

/* Halves the step until the objective is no worse, to within its rounding. */
static bool search_line(const newton_solver *s, int most_halvings)
{
    km_newton *problem = s->problem;
    for (int halvings = 0; halvings < most_halvings; halvings++) {
        const double length = ldexp(1, -halvings), value = objective(s, length);
        if (value <= problem->objective + 1e-13 * fabs(problem->objective)) {
            cblas_daxpy((int)s->cg.length, length, s->cg.x, 1, s->at, 1);
            problem->objective = value;
            return true;
        }
    }
    return false;
}

/* Near the optimum the curvature hardly changes, and the last is kept. */
static km_status update_preconditioner(newton_solver *s)
{
    const double settled = 1e-2; /* of the first gradient */
    bool sound = false;
    if (!s->subspace.size || (s->cg.precondition && s->curved_norm < settled * s->first_norm))
        return KM_OK;
    KM_TRY(km_subspace_update(&s->subspace, s->means, &sound));
    s->cg.precondition = sound ? precondition : NULL;
    s->curved_norm = s->norm;
    return KM_OK;
}

static km_status take_step(void *self, double forcing, bool *moved)
{
    enum { MOST_PRODUCTS = 2000, MOST_HALVINGS = 50, MOST_ROUGH_HALVINGS = 8 };
    newton_solver *s = self;
    km_cg *cg = &s->cg;
    KM_TRY(update_preconditioner(s));
    const double aim = forcing * forcing * inner(s, cg->r, cg->r);
    memset(cg->x, 0, cg->length * sizeof *cg->x);
    km_cg_restart(cg);
    for (size_t k = 0; inner(s, cg->r, cg->r) > aim && (!k || *cg->curvatures > 0) &&
                       km_limit_reached(&s->problem->limits, MOST_PRODUCTS, k) == KM_CONVERGED;
         k++)
        KM_TRY(km_cg_step(cg));
    *moved = search_line(s, s->precision == KM_SINGLE ? MOST_ROUGH_HALVINGS : MOST_HALVINGS);
    if (!*moved && s->precision == KM_SINGLE) {
        s->precision = KM_DOUBLE;
        *moved = true;
        return recompute(s);
    }
    return KM_OK;
}

double km_newton_bias_unit(km_subset on)
{
    const double *diagonal = km_gram_diagonal(on.gram, KM_LEFT);
    double mean = 0;
    for (size_t i = 0; i < on.count; i++)
        mean += fabs(diagonal[on.rows[i]]) / (double)on.count;
    return mean > 0 ? mean : 1;
}

double km_newton_least_start(const km_newton *problem, size_t count, double bias_unit)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += problem->weights[i] * cblas_dasum((int)problem->width, problem->y + i * problem->width, 1);
    return 1e-6 * sqrt(bias_unit) * sum;
}

km_status km_newton_solve(km_newton *problem)
{
    KM_SCRATCH(scratch);
    const km_subset on = problem->matrix->on;
    const size_t width = problem->width, size = on.count * width, length = 2 * size + width;
    double rz = 0, curvature = 0;
    newton_solver s = {.problem = problem,
                       .size = size,
                       .at = km_alloc(&scratch, length, sizeof(double)),
                       .means = km_alloc(&scratch, size, sizeof(double)),
                       .work = km_alloc(&scratch, width, sizeof(double)),
                       .precision = problem->precision};
    s.cg = (km_cg){.length = length,
                   .nrhs = 1,
                   .self = &s,
                   .multiply = apply_hessian,
                   .inner = inner,
                   .rz = &rz,
                   .curvatures = &curvature};
    double **const vectors[] = {&s.cg.x, &s.cg.r, &s.cg.p, &s.cg.Ap};
    for (size_t k = 0; k < KM_COUNT(vectors); k++)
        *vectors[k] = km_alloc(&scratch, length, sizeof(double));
    km_newton_space space = {.ctx = km_gram_context(on.gram),
                             .self = &s,
                             .gradient = find_gradient,
                             .step = take_step,
                             .loosest_forcing = problem->limits.tolerance >= KM_ROUGH_TOLERANCE ? 0.4 : 0.1};
    KM_TRY(km_arena_check(space.ctx, &scratch));
    s.bias_unit = km_newton_bias_unit(on);
    s.least_start = space.least_start = km_newton_least_start(problem, on.count, s.bias_unit);
    KM_TRY(km_subspace_start(&scratch, problem, s.bias_unit, &s.subspace));
    memcpy(s.at + 2 * size, problem->bias, width * sizeof *s.at);
    problem->objective = objective(&s, 0);
    KM_TRY(km_newton_iterate(&space, &problem->limits, &problem->gradient, &problem->solver_status));
    if (s.precision == KM_SINGLE && s.norm != s.checked_norm)
        KM_TRY(recompute(&s));
    memcpy(problem->alpha, s.at, size * sizeof *s.at);
    memcpy(problem->bias, s.at + 2 * size, width * sizeof *s.at);
    return KM_OK;
}
