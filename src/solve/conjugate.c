#include "solve/conjugate.h"

#include "base/parallel.h"
#include "gram/low_rank.h"
#include "gram/symmetric.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* Each right-hand side has its own recurrence; they share the products. */
typedef struct {
    const km_linear_system *system;
    km_symmetric matrix;
    km_low_rank low; /* E = F D^-1/2 */
    km_factor inner; /* of I + E E' */
    double *x, *residual, *direction, *image, *projected;
    double *energies, *sums; /* for each side: r'P^-1 r, and work */
} solver;

static km_status make_preconditioner(km_arena *arena, solver *s, size_t budget)
{
    const km_linear_system *system = s->system;
    const size_t n = system->count;
    /* The factor then costs about as much as the iterations that are left. */
    const double balanced = 8 * sqrt((double)n * fmax(system->gram->cost / 16, 1));
    const size_t rank = km_max(km_min(km_min((size_t)balanced, n / 2), budget / (n * sizeof(double))), 1);
    KM_TRY(km_low_rank_create(arena, system->gram, system->rows, n, rank, 0, &s->low));
    const size_t r = s->low.rank;
    s->inner = (km_factor){system->gram->ctx, r, km_alloc(arena, r, r * sizeof(double)), 0};
    s->projected = km_alloc(arena, r, system->width * sizeof(double));
    KM_TRY(km_arena_check(system->gram->ctx, arena));
    for (size_t i = 0; i < n; i++)
        s->image[i] = 1 / sqrt(system->ridge[i]);
    for (size_t k = 0; k < r; k++) {
        s->inner.upper[k * r + k] = 1;
        for (size_t i = 0; i < n; i++)
            s->low.factor[k * n + i] *= s->image[i];
    }
    if (!r)
        return KM_OK;
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasNoTrans, (int)r, (int)n, 1, s->low.factor, (int)n, 1, s->inner.upper,
                (int)r);
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (lapack_int)r, s->inner.upper, (lapack_int)r))
        s->low.rank = 0;
    return KM_OK;
}

/* out = alpha op(E) in + beta out */
static void apply_factor(const solver *s, enum CBLAS_TRANSPOSE turn, double alpha, const double *in, double beta,
                         double *out)
{
    const int n = (int)s->system->count, r = (int)s->low.rank, w = (int)s->system->width;
    if (w == 1)
        cblas_dgemv(CblasRowMajor, turn, r, n, alpha, s->low.factor, n, in, 1, beta, out, 1);
    else
        cblas_dgemm(CblasRowMajor, turn, CblasNoTrans, turn == CblasTrans ? n : r, w, turn == CblasTrans ? r : n, alpha,
                    s->low.factor, n, in, w, beta, out, w);
}

/* image = (F'F + D)^-1 residual = D^-1/2 (I - E'(I + E E')^-1 E) D^-1/2 residual */
static void precondition(const solver *s)
{
    const size_t width = s->system->width, size = s->system->count * width;
    for (size_t k = 0; k < size; k++)
        s->image[k] = s->residual[k] / sqrt(s->system->ridge[k / width]);
    if (s->low.rank) {
        apply_factor(s, CblasNoTrans, 1, s->image, 0, s->projected);
        km_factor_solve(&s->inner, s->projected, width, true);
        apply_factor(s, CblasTrans, -1, s->projected, 1, s->image);
    }
    for (size_t k = 0; k < size; k++)
        s->image[k] /= sqrt(s->system->ridge[k / width]);
}

/* image = (K + D) in */
static km_status multiply(const solver *s, const double *in)
{
    const size_t width = s->system->width;
    KM_TRY(km_symmetric_multiply(&s->matrix, in, width, s->image));
    for (size_t k = 0; k < s->system->count * width; k++)
        s->image[k] += s->system->ridge[k / width] * in[k];
    return KM_OK;
}

static km_status step(const solver *s)
{
    const km_linear_system *system = s->system;
    const int n = (int)system->count, w = (int)system->width;
    precondition(s);
    for (int o = 0; o < w; o++) {
        const double energy = cblas_ddot(n, s->residual + o, w, s->image + o, w);
        cblas_daxpby(n, 1, s->image + o, w, s->energies[o] > 0 ? energy / s->energies[o] : 0, s->direction + o, w);
        s->energies[o] = energy;
    }
    KM_TRY(multiply(s, s->direction));
    for (int o = 0; o < w; o++) {
        const double curvature = cblas_ddot(n, s->direction + o, w, s->image + o, w);
        if (curvature < 0 || isnan(curvature))
            return km_fail(system->gram->ctx, KM_ENUMERIC,
                           "K + %s I is not positive definite; raise --%s, or check the "
                           "kernel with kmercer",
                           system->knob, system->knob);
        const double length = curvature > 0 ? s->energies[o] / curvature : 0;
        cblas_daxpy(n, length, s->direction + o, w, s->x + o, w);
        cblas_daxpy(n, -length, s->image + o, w, s->residual + o, w);
    }
    return KM_OK;
}

/* The largest among the sides, each against its own start. */
static double relative_residual(const solver *s)
{
    const int n = (int)s->system->count, w = (int)s->system->width;
    double worst = 0;
    for (int o = 0; o < w; o++)
        worst = s->sums[o] > 0 ? fmax(worst, cblas_dnrm2(n, s->residual + o, w) / s->sums[o]) : worst;
    return worst;
}

static km_status iterate(const solver *s, km_limits limits, km_ending *ending, double *residual)
{
    const km_linear_system *system = s->system;
    const size_t size = system->count * system->width;
    const double most_steps = isnan(limits.steps) ? 5000 : limits.steps;
    for (double before = INFINITY; (*residual = relative_residual(s)) > limits.tolerance;) {
        if (ending->outcome == KM_CONVERGED && *residual > before / 2)
            ending->outcome = KM_STALLED;
        if (ending->outcome != KM_CONVERGED)
            return KM_OK;
        before = *residual;
        memset(s->energies, 0, system->width * sizeof *s->energies);
        for (double now = before; now > limits.tolerance && ending->outcome == KM_CONVERGED;
             now = relative_residual(s)) {
            KM_TRY(limits.stage
                       ? km_progress(system->gram->ctx, limits.stage, fmax(log(now) / log(limits.tolerance), 0.01))
                       : KM_OK);
            ending->outcome = km_limit_reached(&limits, most_steps, ending->steps);
            KM_TRY(ending->outcome == KM_CONVERGED ? step(s) : KM_OK);
            ending->steps += ending->outcome == KM_CONVERGED;
        }
        KM_TRY(multiply(s, s->x)); /* the recurrence drifts from the true residual */
        for (size_t k = 0; k < size; k++)
            s->residual[k] = system->given[k] - s->image[k];
    }
    ending->outcome = KM_CONVERGED;
    return KM_OK;
}

km_status km_conjugate_solve(const km_linear_system *system, km_limits limits, size_t budget, double *solution,
                             km_ending *ending, double *residual)
{
    enum { DEARER_THAN_A_FETCH = 32, IN_CACHE = 4096 };
    KM_SCRATCH(scratch);
    KM_BLAS_THREADS(system->gram->ctx);
    const size_t n = system->count, width = system->width, size = n * width;
    solver s = {system,
                .x = memset(solution, 0, size * sizeof *solution),
                km_clone(&scratch, system->given, size, sizeof(double)),
                km_alloc(&scratch, size, sizeof(double)),
                km_alloc(&scratch, size, sizeof(double)),
                .energies = km_alloc(&scratch, width, sizeof(double)),
                km_alloc(&scratch, width, sizeof(double))};
    KM_TRY(km_arena_check(system->gram->ctx, &scratch));
    for (size_t o = 0; o < width; o++)
        s.sums[o] = cblas_dnrm2((int)n, system->given + o, (int)width);
    KM_TRY(limits.stage ? km_progress(system->gram->ctx, "preconditioner", 0) : KM_OK);
    KM_TRY(make_preconditioner(&scratch, &s, budget / 4 * 3));
    const size_t spare = budget - km_min(budget, (s.low.rank + 128) * n * sizeof(double));
    const bool worth_storing = system->gram->cost > DEARER_THAN_A_FETCH || n <= IN_CACHE;
    KM_TRY(km_symmetric_create(&scratch, system->gram, system->rows, n, worth_storing ? spare : 0, &s.matrix));
    *ending = (km_ending){KM_CONVERGED, 0};
    return iterate(&s, limits, ending, residual);
}
