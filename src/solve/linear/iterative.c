#include "solve/linear/iterative.h"

#include "base/dense.h"
#include "solve/linear/conjugate.h"

#include <math.h>
#include <string.h>

/* Errors of size e in the entries have a norm of about e sqrt(n), which the ridge must dwarf. */
km_precision km_system_precision(km_subset on, const double *ridge)
{
    double squares = 0;
    const bool better_stored = km_worth_storing(on.gram, KM_DOUBLE, KM_READ_INSTEAD_OF_SINGLE, on.count) &&
                               km_factor_fits(on.count, km_gram_context(on.gram)->memory);
    if (better_stored || !km_has_single_products(on.gram))
        return KM_DOUBLE;
    for (size_t i = 0; i < on.count; i++)
        squares += pow((double)km_gram_errors(on.gram)[on.rows[i]] / ridge[i], 2);
    return squares < 1 ? KM_SINGLE : KM_DOUBLE;
}

/* A factor of rank r costs 2 n r^2 operations. If it misses a trace of t, about sqrt(t / ridge) / 3 steps follow, of
 * n^2 / 2 entries each. The total cost is least when the factor costs three fifths as much as those steps. */
static km_rank_rule choose_rank(const km_linear_system *system, km_precision precision, bool on_gpu, size_t budget)
{
    const size_t n = system->on.count;
    const double computed = km_factor_fits(n, budget) && precision == KM_DOUBLE
                                ? 1
                                : fmax(km_gram_cost(system->on.gram, KM_DOUBLE) / 16, 1);
    const double entry = (precision == KM_SINGLE ? 24 * computed + 3 : 64 * (computed + (double)system->nrhs / 8)) /
                         km_product_advantage(system->on.gram, on_gpu);
    const double haste =
        system->tolerance >= KM_ROUGH_TOLERANCE ? 10 : 1; /* a rough solve takes too few steps to repay as much */
    const double as_expensive_to_apply = 4 * sqrt((double)n * entry) / haste;
    const double local_rows = (double)km_pieces(n, km_rank_count(system->on.ranks));
    const double numbers =
        fmax(0.9 * (double)budget / sizeof(double) - (double)km_low_rank_batch(system->on) * local_rows,
             (double)budget / 16);
    const double affordable =
        (sqrt(local_rows * local_rows + 4 * numbers) - local_rows) / 2; /* r (local_rows + r) numbers */
    return (km_rank_rule){km_max(km_min((size_t)fmin(as_expensive_to_apply, affordable), n / 2), 1),
                          system->ridge[0] * pow(20 * haste / ((double)n * entry), 2)};
}

static km_status make_preconditioner(km_arena *arena, km_processor processor, km_subset on, km_rank_rule rank,
                                     bool narrow, km_iterative *s)
{
    KM_SCRATCH(scratch);
    KM_TRY(km_low_rank_create_on(processor, arena, on, rank, 0, &s->low));
    const size_t r = s->low.rank, n = s->low.local.count;
    const km_operand e = km_dense(s->low.factor, r, n);
    double *scales = km_alloc(&scratch, n, sizeof *scales), *ones = km_alloc(&scratch, r, sizeof *ones);
    s->inner = (km_factor){processor, r};
    KM_TRY(km_arena_check(processor.ctx, &scratch));
    KM_TRY(km_alloc_on(processor, arena, r, r, &s->inner.upper));
    if (!r)
        return KM_OK;
    if (on.ranks) /* they sum both triangles */
        memset(s->inner.upper, 0, r * r * sizeof(double));
    for (size_t i = 0; i < n; i++)
        scales[i] = 1 / sqrt(s->ridge[s->low.local.first + i]);
    for (size_t k = 0; k < r; k++)
        ones[k] = 1;
    KM_TRY(km_scale_columns(processor, e, scales, narrow ? KM_SINGLE : KM_DOUBLE, s->low.factor));
    KM_TRY(km_syrk_on(processor, 1, e, s->inner.upper));
    KM_TRY(km_sum(on.ranks, s->inner.upper, r * r));
    KM_TRY(km_add_to_diagonal(processor, ones, r, s->inner.upper));
    size_t failed_row = 0;
    KM_TRY(km_cholesky_on(processor, s->inner.upper, r, &failed_row));
    if (failed_row)
        s->low.rank = 0;
    return narrow ? km_low_rank_narrow(processor.ctx, &s->low) : KM_OK;
}

/* The rank follows from the processor, and on a GPU from what that holds. */
static km_processor place_preconditioner(km_arena *arena, const km_linear_system *system, km_precision precision,
                                         size_t budget, km_rank_rule *rank)
{
    const double n = (double)system->on.count, ideal = (double)choose_rank(system, precision, true, budget).most,
                 operations = 2 * n * ideal * ideal;
    const size_t capacity = km_gpu_capacity(system->on, operations);
    *rank = choose_rank(system, precision, true, km_min(budget, capacity * sizeof(double)));
    const double r = (double)rank->most;
    const km_processor processor = km_choose_processor(arena, system->on, operations, r * (n + r));
    if (!processor.is_gpu)
        *rank = choose_rank(system, precision, false, budget);
    return processor;
}

km_status km_iterative_start(km_arena *arena, const km_linear_system *system, size_t budget, km_iterative *solver)
{
    km_subset on = system->on;
    km_rank_rule rank;
    *solver = (km_iterative){system->ridge, system->ridge_option,
                             .precision = km_system_precision(system->on, system->ridge)};
    on.ranks = km_ranks_for(on.ranks, on.count);
    const km_processor processor = place_preconditioner(arena, system, solver->precision, budget, &rank);
    KM_TRY(make_preconditioner(arena, processor, on, rank,
                               solver->precision == KM_SINGLE && system->nrhs == 1 && !processor.is_gpu, solver));
    const size_t spare = budget - km_min(budget, (solver->low.rank + km_low_rank_batch(on)) *
                                                     (solver->low.local.count + solver->low.rank) * sizeof(double));
    return km_symmetric_create(arena, on, solver->precision == KM_DOUBLE ? KM_READ_FEW_PASSES : KM_READ_ONCE, spare,
                               &solver->matrix);
}

typedef struct {
    const km_iterative *solver;
    size_t nrhs;
    double *projected;
} solving;

/* (F'F + D)^-1 = D^-1/2 (I - E'(I + E E')^-1 E) D^-1/2 */
static km_status precondition(const void *self, const double *in, double *out)
{
    const solving *job = self;
    const km_iterative *s = job->solver;
    const km_subset *on = &s->matrix.on;
    const size_t nrhs = job->nrhs, first = s->low.local.first * nrhs, last = first + s->low.local.count * nrhs;
    memset(out, 0, on->count * nrhs * sizeof *out);
    for (size_t k = first; k < last; k++)
        out[k] = in[k] / sqrt(s->ridge[k / nrhs]);
    if (s->low.rank) {
        KM_TRY(km_low_rank_project(km_gram_context(on->gram), &s->low, out + first, nrhs, job->projected));
        KM_TRY(km_sum(on->ranks, job->projected, s->low.rank * nrhs));
        KM_TRY(km_factor_solve(&s->inner, job->projected, nrhs, true));
        KM_TRY(km_low_rank_subtract(km_gram_context(on->gram), &s->low, job->projected, nrhs, out + first));
    }
    for (size_t k = first; k < last; k++)
        out[k] /= sqrt(s->ridge[k / nrhs]);
    return km_sum(on->ranks, out, on->count * nrhs);
}

static km_status multiply(const void *self, km_precision precision, const double *in, double *out)
{
    const solving *job = self;
    const km_symmetric *matrix = &job->solver->matrix;
    KM_TRY(km_symmetric_multiply(matrix, precision, in, job->nrhs, out));
    for (size_t k = 0; k < matrix->on.count * job->nrhs; k++)
        out[k] += job->solver->ridge[k / job->nrhs] * in[k];
    return KM_OK;
}

km_status km_iterative_solve(const km_iterative *solver, const double *rhs, size_t nrhs, km_limits limits,
                             double *solution, km_solver_status *solver_status, double *residual)
{
    KM_SCRATCH(scratch);
    const km_subset *on = &solver->matrix.on;
    const solving job = {solver, nrhs, km_alloc(&scratch, solver->low.rank, nrhs * sizeof(double))};
    const km_equations equations = {.ctx = km_gram_context(on->gram),
                                    .count = on->count,
                                    .nrhs = nrhs,
                                    .rhs = rhs,
                                    .self = &job,
                                    .multiply = multiply,
                                    .precondition = precondition,
                                    .precision = solver->precision,
                                    .ridge_option = solver->ridge_option};
    KM_TRY(km_arena_check(km_gram_context(on->gram), &scratch));
    return km_conjugate_solve(&equations, limits, solution, solver_status, residual);
}
