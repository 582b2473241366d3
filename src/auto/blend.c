/* Stacking (Breiman 1996). The weights are the likeliest under a Dirichlet prior, which keeps them near to equal where
 * the rows are few. Log-odds get a free slope too, as they will be calibrated. */
#include "auto/blend.h"

#include "auto/goal.h"

#include <math.h>
#include <nlopt.h>

typedef struct {
    km_goal goal;
    km_selection rows;
    size_t gap_start, gap_end; /* of the rows, those that are left out */
    size_t count;
    const double *outputs[KM_MOST_MEMBERS];
} stacking;

/* Returns the sum of the exponentials. */
static double softmax(const double *logs, size_t count, double *shares)
{
    double total = 0;
    for (size_t m = 0; m < count; m++)
        total += shares[m] = exp(logs[m]);
    for (size_t m = 0; m < count; m++)
        shares[m] /= total;
    return total;
}

/* The mean loss of the sum with these factors, and its slope in each. For values it is half the logarithm of that, as
 * the variance of the noise is not known. */
static double mean_loss(const stacking *problem, const double *factors, double *slopes)
{
    const km_goal *goal = &problem->goal;
    const size_t width = goal->width;
    const double n = (double)(problem->rows.count - (problem->gap_end - problem->gap_start));
    double sums[KM_MAX_CLASSES], errors[KM_MAX_CLASSES], loss = 1e-30;
    for (size_t j = 0; j < problem->rows.count; j++) {
        const uint32_t row = problem->rows.rows[j];
        const double weight = km_goal_weight(goal, row) / n;
        if (j >= problem->gap_start && j < problem->gap_end)
            continue;
        for (size_t o = 0; o < width; o++) {
            sums[o] = 0;
            for (size_t m = 0; m < problem->count; m++)
                sums[o] += factors[m] * km_to_goal_units(goal, o, problem->outputs[m][j * width + o]);
        }
        loss += weight * km_goal_loss(goal, row, sums, errors);
        for (size_t o = 0; o < width; o++)
            for (size_t m = 0; m < problem->count; m++)
                slopes[m] += weight * errors[o] * km_to_goal_units(goal, o, problem->outputs[m][j * width + o]);
    }
    if (km_are_discrete(goal->targets))
        return loss;
    for (size_t m = 0; m < problem->count; m++)
        slopes[m] /= 2 * loss;
    return log(loss) / 2;
}

static double objective(unsigned count, const double *logs, double *gradient, void *argument)
{
    const stacking *problem = argument;
    const double prior = 0.5 / (double)problem->rows.count;
    const bool free_slope = km_are_discrete(problem->goal.targets);
    double shares[KM_MOST_MEMBERS], factors[KM_MOST_MEMBERS] = {0}, slopes[KM_MOST_MEMBERS] = {0}, along = 0;
    const double total = softmax(logs, count, shares);
    for (size_t m = 0; m < count; m++)
        factors[m] = shares[m] * (free_slope ? total : 1);
    double value = mean_loss(problem, factors, slopes) + prior * pow(log(total), 2);
    for (size_t m = 0; m < count && !free_slope; m++)
        along += slopes[m] * shares[m];
    for (size_t m = 0; m < count; m++) {
        value -= prior * log(shares[m]);
        gradient[m] = factors[m] * (slopes[m] - along) + prior * ((count + 2 * log(total)) * shares[m] - 1);
    }
    return value;
}

static km_status fit_shares(km_context *ctx, const stacking *problem, double *shares)
{
    enum { MOST_EVALUATIONS = 40 };
    double logs[KM_MOST_MEMBERS] = {0}, value = 0;
    nlopt_opt optimiser = nlopt_create(NLOPT_LD_LBFGS, (unsigned)problem->count);
    if (!optimiser)
        return km_out_of_memory(ctx);
    for (size_t m = 0; m < problem->count; m++)
        logs[m] = -log((double)problem->count);
    nlopt_set_min_objective(optimiser, objective, (void *)problem);
    nlopt_set_lower_bounds1(optimiser, -30);
    nlopt_set_upper_bounds1(optimiser, 5);
    nlopt_set_ftol_abs(optimiser, 1e-7);
    nlopt_set_maxeval(optimiser, MOST_EVALUATIONS);
    nlopt_set_vector_storage(optimiser, MOST_EVALUATIONS);
    const nlopt_result result = problem->count > 1 ? nlopt_optimize(optimiser, logs, &value) : NLOPT_SUCCESS;
    nlopt_destroy(optimiser);
    softmax(logs, problem->count, shares);
    return result == NLOPT_OUT_OF_MEMORY ? km_out_of_memory(ctx) : KM_OK;
}

/* The member of least weight is left out for as long as that is slight. */
static km_status fit_weights(km_context *ctx, const stacking *all, double *weights)
{
    const double slight = 0.08;
    stacking kept = *all;
    size_t members[KM_MOST_MEMBERS] = {0};
    double shares[KM_MOST_MEMBERS] = {0};
    for (size_t m = 0; m < all->count; m++)
        weights[members[m] = m] = 0;
    for (;;) {
        size_t least = 0;
        KM_TRY(fit_shares(ctx, &kept, shares));
        for (size_t m = 1; m < kept.count; m++)
            least = shares[m] < shares[least] ? m : least;
        if (kept.count < 2 || !(shares[least] < slight))
            break;
        members[least] = members[--kept.count];
        kept.outputs[least] = kept.outputs[kept.count];
    }
    for (size_t m = 0; m < kept.count; m++)
        weights[members[m]] = shares[m];
    return KM_OK;
}

km_status km_blend(km_context *ctx, const km_targets *targets, const km_folds *folds, const double *const *outputs,
                   size_t count, double *weights, double *blended)
{
    KM_SCRATCH(scratch);
    stacking problem = {km_goal_on(&scratch, targets, folds->scored), folds->scored, .count = count};
    const size_t width = problem.goal.width;
    double own[KM_MOST_MEMBERS];
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t m = 0; m < count; m++)
        problem.outputs[m] = outputs[m];
    KM_TRY(fit_weights(ctx, &problem, weights));
    for (size_t fold = 0; fold < folds->count; fold++) {
        problem.gap_start = folds->starts[fold];
        problem.gap_end = folds->starts[fold + 1];
        const bool nested = problem.gap_end - problem.gap_start < problem.rows.count;
        if (nested)
            KM_TRY(fit_weights(ctx, &problem, own));
        for (size_t at = problem.gap_start * width; at < problem.gap_end * width; at++) {
            blended[at] = 0;
            for (size_t m = 0; m < count; m++)
                blended[at] += (nested ? own : weights)[m] * outputs[m][at];
        }
    }
    return KM_OK;
}
