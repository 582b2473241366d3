#include "solve/qp/coordinate.h"

#include "base/random.h"
#include "points/row_products.h"

#include <string.h>

/* All that a step needs of a variable, in one cache line. */
typedef struct {
    double beta, linear, lower, upper, inverse_curvature;
    km_row row; /* of F */
} variable;

typedef struct {
    const km_dual *problem;
    variable *variables;
    uint32_t *order; /* the active variables come first */
    size_t count, active, features;
    double *w;
    double penalty, largest_norm;
    double multipliers[2], excesses[2]; /* of each segment; the second is its sum, less what that must be */
    double band;                        /* a variable whose gradient presses it harder into its bound is set aside */
    double work;                        /* non-zeros met */
    km_random random;
} coordinate_descent;

/* The penalty is a share of the mean K(x,x), and the band one of the last sweep's spread. Measured. */
static const double penalty_share = 0.03, band_share = 0.01;

double km_dual_cost(const km_dual *problem)
{
    double widths = 0, margins = 0;
    for (size_t v = 0; v < problem->points * problem->copies; v++) {
        widths += problem->upper[v] - problem->lower[v];
        margins += fabs(problem->linear[v]);
    }
    return margins > 0 ? widths / margins : (double)INFINITY;
}

/* SMO's tiles are far quicker for each number, so it wins on few rows, and on wide ones. But where C K(x,x) is small,
 * as for rows of unit length at the usual cost, most variables reach a bound in one step, and few sweeps are needed. */
bool km_suits_coordinate_descent(const km_dual *problem, double cost)
{
    const double small_cost = 2;
    const km_matrix *f = km_gram_factor(problem->gram);
    if (!f || !isnan(problem->limits.steps) || problem->limits.ranks)
        return false;
    const double *norms = km_gram_diagonal(problem->gram, KM_LEFT);
    double mean_norm = 0;
    for (size_t i = 0; i < problem->points; i++)
        mean_norm += norms[problem->rows[i]] / (double)problem->points;
    const bool easy = cost * mean_norm <= small_cost;
    const size_t fewest_points = easy ? 200 : 1000, points_per_number = easy ? 3 : 60; /* of a row. Measured. */
    return problem->points >= fewest_points + points_per_number * km_matrix_size(f) / f->rows;
}

static size_t segment_of(const coordinate_descent *run, size_t v)
{
    return run->problem->segments ? run->problem->segments[v] : 0;
}

static km_status start(km_arena *arena, const km_dual *problem, coordinate_descent *run)
{
    const km_matrix *all = km_gram_factor(problem->gram);
    const km_matrix readable = all->view ? km_matrix_subset(arena, all, problem->rows, problem->points) : *all;
    const double *norms = km_gram_diagonal(problem->gram, KM_LEFT);
    const size_t count = problem->points * problem->copies;
    *run = (coordinate_descent){
        problem,      km_alloc_raw(arena, count, sizeof(variable)),  km_iota(arena, count), count, count,
        all->columns, km_alloc(arena, all->columns, sizeof(double)), .band = INFINITY};
    KM_TRY(km_arena_check(km_gram_context(problem->gram), arena));
    for (size_t i = 0; i < problem->points; i++) {
        run->penalty += norms[problem->rows[i]] / (double)problem->points;
        run->largest_norm = fmax(run->largest_norm, norms[problem->rows[i]]);
    }
    run->penalty = run->penalty > 0 ? penalty_share * run->penalty : 1;
    for (size_t v = 0; v < count; v++) {
        const size_t i = v % problem->points;
        run->variables[v] = (variable){problem->beta[v],
                                       problem->linear[v],
                                       problem->lower[v],
                                       problem->upper[v],
                                       1 / (norms[problem->rows[i]] + run->penalty),
                                       km_matrix_row(&readable, all->view ? i : problem->rows[i])};
        if (problem->beta[v] != 0)
            km_row_add(run->variables[v].row, problem->beta[v], run->w);
    }
    return KM_OK;
}

/* Unless it is inlined first, GCC takes a function of prefetches for one with no effect, and drops the call. */
static inline __attribute__((always_inline)) void prefetch(const coordinate_descent *run, size_t place)
{
    enum { AHEAD = 10 };
    if (place + (size_t)2 * AHEAD >= run->active)
        return;
    const km_row next = run->variables[run->order[place + AHEAD]].row;
    __builtin_prefetch(&run->variables[run->order[place + (size_t)2 * AHEAD]]);
    __builtin_prefetch(next.values);
    __builtin_prefetch(next.values + next.count / 2);
    __builtin_prefetch(next.values + next.count);
    if (next.indices) {
        __builtin_prefetch(next.indices);
        __builtin_prefetch(next.indices + next.count);
    }
}

/* One step for each active variable, in random order. Returns the spread of the projected gradients. */
static double sweep(coordinate_descent *run)
{
    double highest = 0, lowest = 0, work = 0;
    size_t kept = 0;
    for (size_t left = run->active; left > 1; left--) { /* a multiplication, as km_shuffle's division is slower */
        const size_t other = (km_random_bits(&run->random) >> 32) * left >> 32;
        const uint32_t v = run->order[other];
        run->order[other] = run->order[left - 1];
        run->order[left - 1] = v;
    }
    for (size_t place = 0; place < run->active; place++) {
        const uint32_t v = run->order[place];
        const size_t s = segment_of(run, v);
        variable *current = &run->variables[v];
        prefetch(run, place);
        const double g =
            current->linear - km_row_dot(current->row, run->w) - run->multipliers[s] - run->penalty * run->excesses[s];
        const bool blocked = g > 0 ? current->beta >= current->upper : current->beta <= current->lower;
        work += (double)current->row.count + 8;
        if (blocked && fabs(g) > run->band)
            continue;
        run->order[place] = run->order[kept];
        run->order[kept++] = v;
        if (blocked)
            continue;
        const double free = current->beta + g * current->inverse_curvature;
        const double beta = free > current->upper ? current->upper : free < current->lower ? current->lower : free;
        highest = g > highest ? g : highest;
        lowest = g < lowest ? g : lowest;
        km_row_add(current->row, beta - current->beta, run->w);
        run->excesses[s] += beta - current->beta;
        current->beta = beta;
    }
    run->active = run->problem->shrinking ? kept : run->active;
    run->work += work;
    run->band = band_share * (highest - lowest);
    for (size_t s = 0; s < 2; s++)
        run->multipliers[s] += run->penalty * run->excesses[s];
    return highest - lowest;
}

/* Takes each segment's excess off its variables, the free ones first, and computes f afresh. */
static void conclude(coordinate_descent *run, km_dual_solution *solution)
{
    const km_dual *problem = run->problem;
    for (size_t k = 0; k < 2 * run->count; k++) {
        variable *current = &run->variables[k % run->count];
        double *excess = &run->excesses[segment_of(run, k % run->count)];
        if (*excess == 0 || (k < run->count && (current->beta <= current->lower || current->beta >= current->upper)))
            continue;
        const double wanted = current->beta - *excess, beta = fmax(fmin(wanted, current->upper), current->lower);
        *excess = beta == wanted ? 0 : *excess + beta - current->beta;
        current->beta = beta;
    }
    memset(run->w, 0, run->features * sizeof *run->w);
    for (size_t v = 0; v < run->count; v++)
        if ((problem->beta[v] = run->variables[v].beta) != 0)
            km_row_add(run->variables[v].row, problem->beta[v], run->w);
    for (size_t i = 0; i < problem->points; i++)
        problem->f[i] = km_row_dot(run->variables[i].row, run->w);
    km_dual_summarise(problem, solution);
}

/* Every variable is swept again once the gap has fallen tenfold, or the active ones cannot hold the sums, or after the
 * work of some whole sweeps. */
km_status km_descend_coordinates(const km_dual *problem, km_dual_solution *solution, bool *solved)
{
    enum { SWEEPS_UNCHECKED = 20, SPEED_OF_SMO = 30 }; /* which meets each entry of K about once */
    KM_SCRATCH(scratch);
    const km_limits *limits = &problem->limits;
    coordinate_descent run;
    KM_TRY(start(&scratch, problem, &run));
    double aim = INFINITY, checked = 0, sweep_work = INFINITY;
    *solved = false;
    while (!*solved && run.work < sweep_work * (double)problem->points / SPEED_OF_SMO &&
           !(km_now() > limits->deadline)) {
        const bool whole = run.active == run.count;
        solution->solver_status.steps += run.active;
        const double spread = sweep(&run),
                     gap = spread + run.largest_norm * (fabs(run.excesses[0]) + fabs(run.excesses[1])) / 2;
        if (!isfinite(gap) || !km_all_finite(run.multipliers, 2))
            return KM_OK; /* SMO words the overflow */
        sweep_work = fmin(sweep_work, whole ? run.work : INFINITY);
        if (whole) {
            aim = fmax(gap / 10, 0.7 * limits->tolerance);
            checked = run.work;
            if (limits->stage)
                KM_TRY(km_progress(km_gram_context(problem->gram), limits->stage, 0));
        }
        if (whole && gap < limits->tolerance) {
            conclude(&run, solution);
            *solved = solution->violation < limits->tolerance && isfinite(solution->objective);
        } else if (!whole && (gap < aim || 100 * spread <= gap || run.work - checked > SWEEPS_UNCHECKED * sweep_work)) {
            run.active = run.count;
        }
    }
    if (!*solved)
        conclude(&run, solution);
    return KM_OK;
}
