/* --tune: hill climbing on ever larger samples of the rows. */
#include "search/axes.h"
#include "validate/leave_one_out.h"

#include <stdlib.h>
#include <string.h>

enum { FARTHEST_STEP = 16 };

static double value_at(const km_axis *axis, int place)
{
    return axis->linear ? axis->centre + axis->step * place : axis->centre * pow(axis->step, place);
}

/* Adds a place, unless it is out of range or has been tried on this sample. */
static km_status propose(km_search *search, const int *place)
{
    double values[KM_MAX_AXES] = {0};
    for (size_t a = 0; a < search->axis_count; a++) {
        const km_axis *axis = &search->axes[a];
        values[a] = value_at(axis, place[a]);
        values[a] = axis->whole ? round(values[a]) : values[a];
        if (abs(place[a]) > FARTHEST_STEP || values[a] < axis->least || values[a] > axis->most)
            return KM_OK;
    }
    for (size_t p = 0; p < search->count; p++) {
        bool same = search->trials[p]->candidate.folds.rows.count == search->folds.rows.count;
        for (size_t a = 0; a < search->axis_count; a++)
            same &= search->trials[p]->values[a] == values[a];
        if (same)
            return KM_OK;
    }
    return km_propose_values(search, values, place);
}

/* A step along each axis, and along the ridge where a narrower kernel makes up for more regularisation. */
static km_status propose_neighbours(km_search *search, const km_trial *centre)
{
    for (size_t move = 0; move < 2 * (search->axis_count + (search->axis_count > 1)); move++) {
        const int sign = move % 2 ? 1 : -1;
        int place[KM_MAX_AXES];
        memcpy(place, centre->place, sizeof place);
        if (move / 2 < search->axis_count) {
            place[move / 2] += sign;
        } else {
            place[0] += sign * (int)search->axes[0].roughness;
            place[1] -= sign * (int)search->axes[1].roughness;
        }
        KM_TRY(propose(search, place));
    }
    return KM_OK;
}

/* On a large sample, or with many classes, new candidates do two fifths of the folds. Only their leader does the rest,
 * and only if it matches the best candidate on those folds. */
static km_status race(km_search *search, size_t first)
{
    enum { LARGE = 2500, MANY_CLASSES = 40 };
    const km_problem *problem = search->problem;
    const km_folds *folds = &search->folds;
    const size_t early = km_pieces(2 * folds->count, 5);
    const bool costly = folds->rows.count >= LARGE || problem->task.targets->class_count >= MANY_CLASSES;
    if (!costly || !search->best || search->best->candidate.folds.rows.count < folds->rows.count ||
        km_has_shortcut(problem->start.method, &problem->task, folds))
        return km_search_run(search, first);
    KM_TRY(km_score_trial(search, search->best, early));
    double bar = search->best->merit;
    KM_TRY(km_score_trial(search, search->best, folds->count));
    KM_TRY(km_search_advance(search, first, early, -INFINITY));
    for (size_t t = first; t < search->count; t++)
        bar = fmax(bar, search->trials[t]->merit);
    return km_search_advance(search, first, folds->count, bar);
}

static km_status climb(km_search *search, size_t most_moves)
{
    size_t first = search->count;
    if (search->best) {
        KM_TRY(propose(search, search->best->place));
    } else {
        int place[KM_MAX_AXES] = {0};
        for (size_t a = 0; a < search->axis_count; a++)
            place[a] = -search->axes[a].sweep;
        do
            KM_TRY(propose(search, place));
        while (km_next_place(search, place));
    }
    KM_TRY(race(search, first));
    for (const km_trial *centre = NULL; centre != search->best && most_moves-- && !search->validation.stopped;) {
        first = search->count;
        centre = search->best;
        KM_TRY(propose_neighbours(search, centre));
        KM_TRY(race(search, first));
    }
    return KM_OK;
}

/* A limit is no fault if the model is good, so nothing is then said. The least whole number is no limit at all. */
static void tell_of_limit(const km_search *search, size_t a)
{
    const km_axis *axis = &search->axes[a];
    const km_trial *best = search->best;
    const int direction = best->place[a] > 0 ? 1 : -1;
    const double next = value_at(axis, best->place[a] + direction);
    if (best->skill > 0.25 || !best->place[a] || (axis->whole && direction < 0) || km_listed("epsilon", axis->name) ||
        (abs(best->place[a]) < FARTHEST_STEP && next >= axis->least && next <= axis->most))
        return;
    const bool rough = direction * axis->roughness > 0, width = axis->hyperparameter != KM_NONE;
    km_warn(search->problem->task.ctx, "the search ended at its limit for %.60s, %g: %s", axis->name, best->values[a],
            width   ? rough ? "the columns may differ widely in scale, or rows may repeat"
                            : "the target may be nearly linear, or that part of the kernel idle"
            : rough ? "the target may have no noise"
                    : "the columns may say little of the target");
}

/* Each sample has three times the rows of the last, and starts from its best. */
km_status km_climb(km_search *search, km_choice *choice)
{
    enum { GROWTH = 3, FIRST_ROWS = 2000, FREE_MOVES = 40, LARGE = 10000, FEWEST_OF_A_CLASS = 10 };
    const km_task *task = &search->problem->task;
    const km_folds all = search->folds;
    size_t divisor = 1;
    km_search_until(search, KM_SHARE_FOR_SEARCH);
    KM_TRY(km_choose_axes(search));
    while (task->count / divisor > FIRST_ROWS)
        divisor *= GROWTH;
    for (; divisor && !search->validation.stopped; divisor /= GROWTH) {
        const km_selection sample = km_sample_rows(search->arena, task, 1 / (double)divisor, FEWEST_OF_A_CLASS);
        search->folds = km_folds_on(search->arena, &all, sample);
        search->leading = NAN;
        KM_TRY(km_arena_check(task->ctx, search->arena));
        KM_TRY(climb(search, sample.count > LARGE ? 2 : FREE_MOVES));
    }
    const km_options *options = search->problem->options;
    if (!search->best && !km_asks_for_search(options)) { /* the plain fit may still succeed */
        const bool scored = km_holds_rows_out(options) || options->output.cv_predictions;
        km_search_start(search->arena, search->problem, scored ? &all : NULL, search);
        return km_fit_as_given(search, choice);
    }
    KM_TRY(km_choose_best(search, choice));
    for (size_t a = 0; a < search->axis_count; a++)
        tell_of_limit(search, a);
    return KM_OK;
}
