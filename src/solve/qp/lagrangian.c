#include "solve/qp/lagrangian.h"

#include "solve/newton/primal.h"

#include <math.h>
#include <string.h>

static const double width_decay = 0.4; /* at each move of the centre */
static const double forcing = 0.1;     /* of each Newton step */
static const double least_aim = 1e-4;  /* of the tolerance; below it the solve has stalled */

typedef struct {
    const km_dual *problem; /* whose beta is the centre */
    double width;
} hinges;

static double stiffness(const hinges *loss, size_t v)
{
    return (loss->problem->upper[v] - loss->problem->lower[v]) / loss->width;
}

static double unclipped(const hinges *loss, size_t v, double f)
{
    return loss->problem->beta[v] + stiffness(loss, v) * (loss->problem->linear[v] - f);
}

static double variable_at(const hinges *loss, size_t v, double f)
{
    const double value = unclipped(loss, v, f), lower = loss->problem->lower[v], upper = loss->problem->upper[v];
    return value < lower ? lower : value > upper ? upper : value;
}

static void slope(const void *self, size_t i, const double *f, double *out)
{
    const km_dual *problem = ((const hinges *)self)->problem;
    *out = 0;
    for (size_t v = i; v < problem->points * problem->copies; v += problem->points)
        *out -= variable_at(self, v, *f);
}

static double curvature(const void *self, size_t i, const double *f)
{
    const km_dual *problem = ((const hinges *)self)->problem;
    double sum = 0;
    for (size_t v = i; v < problem->points * problem->copies; v += problem->points) {
        const double value = unclipped(self, v, *f);
        sum += value > problem->lower[v] && value < problem->upper[v] ? stiffness(self, v) : 0;
    }
    return sum;
}

static void curve(const void *self, size_t i, const double *f, const double *v, double *out)
{
    *out = curvature(self, i, f) * *v;
}

/* The moves from the centre: the largest in units of f, and their norm in the units of the gradient. */
typedef struct {
    double largest, norm;
} moves;

static moves measure_moves(const hinges *loss, const double *f)
{
    const km_dual *problem = loss->problem;
    moves found = {0};
    for (size_t v = 0; v < problem->points * problem->copies; v++) {
        const double move = variable_at(loss, v, f[v % problem->points]) - problem->beta[v];
        const double in_f = move != 0 ? move / stiffness(loss, v) : 0;
        found.largest = fmax(found.largest, fabs(in_f));
        found.norm += move * in_f;
    }
    found.norm = sqrt(found.norm);
    return found;
}

static void recentre(const hinges *loss, const double *f)
{
    for (size_t v = 0; v < loss->problem->points * loss->problem->copies; v++)
        loss->problem->beta[v] = variable_at(loss, v, f[v % loss->problem->points]);
}

/* Returns the first bias, the mean of the linear terms, and sets a first width that covers most of them. */
static double start_level(hinges *loss)
{
    const km_dual *problem = loss->problem;
    const size_t variables = problem->points * problem->copies;
    double mean = 0, deviation = 0;
    for (size_t v = 0; v < variables; v++)
        mean += problem->linear[v] / (double)variables;
    for (size_t v = 0; v < variables; v++)
        deviation += fabs(problem->linear[v] - mean) / (double)variables;
    loss->width = fmax(2 * deviation, problem->limits.tolerance);
    memset(problem->beta, 0, variables * sizeof *problem->beta);
    return mean;
}

/* Recomputes the weights, f and the summary from the centre's beta. */
static km_status judge(const km_dual *problem, km_design_rows on, double *weights, km_dual_solution *solution)
{
    for (size_t point = 0; point < problem->points; point++)
        problem->f[point] = km_dual_coefficient(problem, point);
    KM_TRY(km_design_gather(on, problem->f, 1, weights));
    weights[on.design->basis->size] = 0;
    KM_TRY(km_design_multiply(on, weights, 1, problem->f));
    km_dual_summarise(problem, solution);
    return KM_OK;
}

static km_status descend(hinges *loss, km_primal *primal, double *weights, km_dual_solution *solution)
{
    enum { MOST_STEPS = 1000 };
    const km_dual *problem = loss->problem;
    const km_limits *limits = &problem->limits;
    const double first_width = loss->width, reach = sqrt(primal->on.design->basis->diagonal);
    km_solver_status *solver_status = &solution->solver_status;
    double aim = 0.45 * limits->tolerance; /* under half, since a violation is the sum of two rows' moves */
    for (bool moved = true; solver_status->outcome == KM_CONVERGED;) {
        double norm = 0;
        KM_TRY(km_primal_gradient(primal, &norm));
        const moves from_centre = measure_moves(loss, primal->f);
        if (from_centre.largest + reach * norm < aim || !moved) {
            recentre(loss, primal->f);
            KM_TRY(judge(problem, primal->on, weights, solution));
            if (solution->violation < limits->tolerance)
                return KM_OK;
            aim /= 4;
            solver_status->outcome = aim < least_aim * limits->tolerance ? KM_STALLED : KM_CONVERGED;
            moved = true;
        } else if (norm < 4 * from_centre.norm && from_centre.largest > aim / 2) { /* Rockafellar's rule */
            recentre(loss, primal->f);
            loss->width = fmax(width_decay * loss->width, aim / 4);
        } else {
            const double done = log(first_width / loss->width) / log(4 * first_width / limits->tolerance);
            if (limits->stage)
                KM_TRY(km_progress(primal->on.design->ctx, limits->stage, fmin(fmax(done, 0.01), 1)));
            solver_status->outcome =
                km_limit_reached(limits, isnan(limits->steps) ? MOST_STEPS : limits->steps, solver_status->steps);
            if (solver_status->outcome == KM_CONVERGED)
                KM_TRY(km_primal_step(primal, forcing, *limits, &moved));
            solver_status->steps += solver_status->outcome == KM_CONVERGED;
        }
    }
    return KM_OK;
}

km_status km_dual_solve_in_features(const km_dual *problem, const km_design *design, double *weights,
                                    km_dual_solution *solution)
{
    static const km_row_loss rounded = {slope, curve, curvature};
    KM_SCRATCH(scratch);
    const size_t m = design->basis->size;
    hinges loss = {.problem = problem};
    km_primal primal = {
        .on = {design, problem->rows, problem->points}, .width = 1, .lambda = 1, .loss = &rounded, .self = &loss};
    *solution = (km_dual_solution){0};
    KM_TRY(km_primal_start(&scratch, &primal, &(double){start_level(&loss)}));
    KM_TRY(descend(&loss, &primal, weights, solution));
    if (solution->solver_status.outcome == KM_CONVERGED)
        return KM_OK;
    recentre(&loss, primal.f);
    KM_TRY(judge(problem, primal.on, weights, solution));
    memcpy(weights, primal.w, m * sizeof *weights);
    solution->multipliers[0] = primal.w[m];
    for (size_t point = 0; point < problem->points; point++)
        problem->f[point] = primal.f[point] - primal.w[m];
    return KM_OK;
}
