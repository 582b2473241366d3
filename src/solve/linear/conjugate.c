#include "solve/linear/conjugate.h"

#include "base/arena.h"
#include "base/cg.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 5000 }; /* by default */
static const double single_reach =
    1e-4; /* the most that one run in single precision can be trusted to shrink a residual by */
static const double single_aim = 0.8; /* of the tolerance, which leaves room for the check in double */

typedef struct {
    const km_equations *equations;
    km_limits limits;
    km_solver_status *solver_status;
    km_precision precision;
    km_cg cg;
    double *norms; /* |b| for each column */
    double *rhs;   /* each column scaled to about 1, by a power of two, so that no square overflows */
} cg_solver;

static km_status multiply(const void *self, const double *in, double *out)
{
    const cg_solver *s = self;
    return s->equations->multiply(s->equations->self, s->precision, in, out);
}

static km_status precondition(const void *self, const double *in, double *out)
{
    const km_equations *equations = ((const cg_solver *)self)->equations;
    return equations->precondition(equations->self, in, out);
}

static km_status step(cg_solver *s)
{
    const char *option = s->equations->ridge_option;
    KM_TRY(km_cg_step(&s->cg));
    s->solver_status->steps++;
    if (s->cg.negative_curvature && s->precision == KM_DOUBLE)
        return km_fail(s->equations->ctx, KM_ENUMERIC,
                       "K + %s I is not positive definite; raise --%s, or check the kernel with kmercer", option,
                       option);
    return KM_OK;
}

static double relative_residual(const cg_solver *s)
{
    const int n = (int)s->equations->count, w = (int)s->equations->nrhs;
    double worst = 0;
    for (int o = 0; o < w; o++) {
        const double share = s->norms[o] > 0 ? cblas_dnrm2(n, s->cg.r + o, w) / s->norms[o] : 0;
        worst = isnan(share) ? (double)INFINITY : fmax(worst, share);
    }
    return worst;
}

/* Steps until the recurrence's residual meets the tolerance, or in single precision until it must be checked in double.
 * Leaves that residual in *residual. */
static km_status run(cg_solver *s, double *residual)
{
    enum { LONGEST_ROUGH_RUN = 200 };
    const km_limits *limits = &s->limits;
    const bool single = s->precision == KM_SINGLE;
    const double aim = single ? fmax(single_aim * limits->tolerance, single_reach * *residual) : limits->tolerance;
    for (size_t k = 0; *residual > aim && !(single && (s->cg.negative_curvature || k == LONGEST_ROUGH_RUN)); k++) {
        if (limits->stage)
            KM_TRY(km_progress(s->equations->ctx, limits->stage, fmax(log(*residual) / log(limits->tolerance), 0.01)));
        s->solver_status->outcome =
            km_limit_reached(limits, isnan(limits->steps) ? MOST_STEPS : limits->steps, s->solver_status->steps);
        if (s->solver_status->outcome != KM_CONVERGED)
            break;
        KM_TRY(step(s));
        *residual = relative_residual(s);
    }
    return KM_OK;
}

static void start_from_zero(cg_solver *s)
{
    const size_t bytes = s->equations->count * s->equations->nrhs * sizeof(double);
    memset(s->cg.x, 0, bytes);
    memcpy(s->cg.r, s->rhs, bytes);
}

/* After each run the true residual replaces the recurrence's. The search directions restart unless the two were
 * close. */
static km_status iterate(cg_solver *s, double *residual)
{
    const km_equations *equations = s->equations;
    for (*residual = relative_residual(s); *residual > s->limits.tolerance;) {
        const double before = *residual;
        double believed = before;
        if (s->solver_status->outcome != KM_CONVERGED)
            return KM_OK;
        KM_TRY(run(s, &believed));
        *residual = believed;
        if (equations->rough && !s->cg.negative_curvature)
            continue;
        KM_TRY(equations->multiply(equations->self, KM_DOUBLE, s->cg.x, s->cg.Ap));
        for (size_t k = 0; k < equations->count * equations->nrhs; k++)
            s->cg.r[k] = s->rhs[k] - s->cg.Ap[k];
        *residual = relative_residual(s);
        const bool stuck =
            (s->cg.negative_curvature || !(*residual <= before / 2)) && s->solver_status->outcome == KM_CONVERGED;
        if (s->cg.negative_curvature || !(*residual < 4 * believed))
            km_cg_restart(&s->cg);
        if (stuck && s->precision == KM_DOUBLE)
            s->solver_status->outcome = KM_STALLED;
        else if (stuck && !(*residual < 4 * believed || *residual < 1))
            start_from_zero(s);
        s->precision = stuck ? KM_DOUBLE : s->precision;

        *residual = relative_residual(s);
    }
    s->solver_status->outcome = KM_CONVERGED;
    return KM_OK;
}

km_status km_conjugate_solve(const km_equations *equations, km_limits limits, double *solution,
                             km_solver_status *solver_status, double *residual)
{
    KM_SCRATCH(scratch);
    const size_t nrhs = equations->nrhs, size = equations->count * nrhs;
    cg_solver s = {.equations = equations,
                   .limits = limits,
                   .solver_status = solver_status,
                   .precision = equations->precision,
                   .norms = km_alloc(&scratch, nrhs, sizeof(double)),
                   .rhs = km_alloc(&scratch, size, sizeof(double))};
    s.cg = (km_cg){.length = equations->count,
                   .nrhs = nrhs,
                   .self = &s,
                   .multiply = multiply,
                   .precondition = precondition,
                   .r = km_alloc(&scratch, size, sizeof(double)),
                   .p = km_alloc(&scratch, size, sizeof(double)),
                   .Ap = km_alloc(&scratch, size, sizeof(double)),
                   .rz = km_alloc(&scratch, nrhs, sizeof(double)),
                   .curvatures = km_alloc(&scratch, nrhs, sizeof(double))};
    int *exponents = km_alloc(&scratch, nrhs, sizeof *exponents);
    KM_TRY(km_arena_check(equations->ctx, &scratch));
    s.cg.x = solution;
    for (size_t o = 0; o < nrhs; o++)
        s.norms[o] = frexp(cblas_dnrm2((int)equations->count, equations->rhs + o, (int)nrhs), &exponents[o]);
    for (size_t k = 0; k < size; k++)
        s.rhs[k] = ldexp(equations->rhs[k], -exponents[k % nrhs]);
    start_from_zero(&s);
    *solver_status = (km_solver_status){KM_CONVERGED, 0};
    KM_TRY(iterate(&s, residual));
    for (size_t k = 0; k < size; k++)
        solution[k] = ldexp(solution[k], exponents[k % nrhs]);
    return KM_OK;
}
