/* A kernel member costs a prediction one entry for each of its centres. So it gets the fewest landmarks with which the
 * first fold's rows are predicted all but as well. */
#include "auto/committee.h"

#include "fit/cells.h"
#include "fit/response.h"

typedef struct {
    const km_committee *all;
    km_seat seat;
    km_search search; /* of the first fold alone */
    km_recipe recipe;
    double loss; /* of the blend as it is */
} shrinking;

/* The blend's, if the member's outputs move by that share of the way to `moved`. For values it is the root of the
 * squared error. */
static km_status loss_with(shrinking *job, const double *moved, double share, double *loss)
{
    KM_SCRATCH(scratch);
    const km_committee *all = job->all;
    const km_targets *targets = all->problem->task.targets;
    const size_t size = job->search.folds.scored.count * km_response_width(targets);
    const double *exact = km_trial_outputs(all->trials[job->seat]);
    double *blended = km_clone(&scratch, km_trial_outputs(all->search->best), size, sizeof *blended);
    km_trial *trial = NULL;
    KM_TRY(km_arena_check(all->problem->task.ctx, &scratch));
    for (size_t at = 0; moved && at < size; at++)
        blended[at] += share * all->weights[job->seat] * (moved[at] - exact[at]);
    KM_TRY(km_propose_outputs(&job->search, all->problem->start, blended, &trial));
    *loss = km_are_discrete(targets) ? trial->loss : sqrt(trial->loss);
    return KM_OK;
}

/* The relative rise in the loss. Whether a change helps or harms these few rows is luck, so it is tried both ways, and
 * only the square of its size is left. */
static km_status measure_harm(shrinking *job, size_t landmarks, double *harm)
{
    km_recipe recipe = job->recipe;
    const size_t place = job->search.count;
    double forth = 0, back = 0;
    recipe.parameters.basis = km_landmarks(landmarks);
    KM_TRY(km_propose(&job->search, recipe, NULL, NULL, NULL));
    KM_TRY(km_search_run(&job->search, place));
    const km_trial *trial = job->search.trials[place];
    *harm = INFINITY;
    if (isnan(trial->score))
        return KM_OK;
    KM_TRY(loss_with(job, km_trial_outputs(trial), 1, &forth));
    KM_TRY(loss_with(job, km_trial_outputs(trial), -1, &back));
    *harm = (forth + back) / (2 * job->loss) - 1;
    return KM_OK;
}

/* Fewer than would save half of the entries are not worth their loss. */
static double most_landmarks(const km_problem *problem)
{
    const km_task *task = &problem->task;
    const km_method *method = problem->start.method;
    const size_t entries = km_count_cells(method, task) > 1 ? method->profile->cell_rows : task->count;
    return fmin(fmin((double)entries / 2, 1024), sqrt((double)task->memory / sizeof(double)) / 4);
}

km_status km_shrink_member(km_committee *all, km_seat seat, double allowance)
{
    const double fewest = 128, power = 1.2; /* at best, the harm falls as this power of the landmarks */
    KM_SCRATCH(scratch);
    const km_problem *problem = all->problem;
    const km_folds first = km_first_folds(&all->search->folds, 1);
    const double most = most_landmarks(problem);
    km_kernel_member *member = &all->kernels[seat];
    shrinking job = {all, seat};
    if (most < fewest || member->text.count)
        return KM_OK;
    km_search_start(&scratch, problem, &first, &job.search);
    job.search.calibrates = job.search.keeps_all = true;
    KM_TRY(km_member_recipe(&scratch, problem, problem->examples, member, member->kernels, 0, &job.recipe));
    KM_TRY(loss_with(&job, NULL, 0, &job.loss));
    for (double landmarks = fewest, harm = 0; landmarks <= most && !member->landmarks;) {
        KM_TRY(measure_harm(&job, (size_t)landmarks, &harm));
        if (harm <= allowance)
            member->landmarks = (size_t)landmarks;
        landmarks *= isfinite(harm) ? fmax(1.25 * pow(harm / allowance, 1 / power), 2) : (double)INFINITY;
    }
    return KM_OK;
}
