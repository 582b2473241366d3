#include "search/search.h"

#include "validate/threshold.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Fits the trial's decoder to its outputs, and records the rows as that decides them. Nearest neighbours keep the
 * shares that they have, and an SVM that was asked for keeps its outputs. */
static km_status calibrate(const km_search *search, km_trial *trial, km_selection rows)
{
    KM_SCRATCH(scratch);
    const km_problem *problem = search->problem;
    km_candidate *candidate = &trial->candidate;
    const km_method *method = candidate->recipe.method;
    const km_held_outputs held = {problem->task.targets, rows, candidate->outputs};
    km_context *ctx = problem->task.ctx;
    km_decoder raw = km_method_decoder(&trial->arena, method, held.targets);
    raw.positive = problem->scoring.positive;
    km_decoder decoder = raw;
    double *outputs = km_clone(&scratch, held.outputs, rows.count, decoder.outputs * sizeof *outputs);
    if (!outputs || trial->arena.failed)
        return km_out_of_memory(ctx);
    KM_TRY(km_calibrate(ctx, &trial->arena, held, method->ridge ? KM_LINK_SOFTPLUS : KM_LINK_LOGIT,
                        method->rule == KM_RULE_PAIRS && method == problem->start.method, &decoder, &trial->loss));
    KM_TRY(km_offset_for(ctx, &trial->arena, held,
                         problem->start.parameters.balanced ? KM_BALANCED_ACCURACY : problem->scoring.metric,
                         problem->task.class_factors, &decoder));
    candidate->decoder = raw.link == KM_LINK_SHARES ? raw : decoder;
    km_make_outputs(&candidate->decoder, rows.count, outputs);
    return km_record_outputs(&candidate->held_out, &candidate->decoder, 0, rows.count, outputs);
}

/* The same for values on another scale. */
static km_status transform_back(const km_search *search, km_trial *trial, km_selection rows)
{
    km_candidate *candidate = &trial->candidate;
    const km_held_outputs held = {search->problem->scoring.targets, rows, candidate->outputs};
    KM_TRY(km_calibrate_values(search->problem->task.ctx, &trial->arena, held, search->problem->link,
                               &candidate->decoder));
    memcpy(candidate->held_out.numbers, held.outputs, rows.count * sizeof(double));
    km_make_outputs(&candidate->decoder, rows.count, candidate->held_out.numbers);
    return KM_OK;
}

km_status km_score_trial(const km_search *search, km_trial *trial, size_t folds)
{
    KM_SCRATCH(scratch);
    const double loss_steps = 500;
    km_candidate *candidate = &trial->candidate;
    const km_scoring *scoring = &search->validation.scoring;
    km_held_out held_out = km_first_rows(candidate->held_out, candidate->folds.starts[folds]);
    trial->scored_folds = folds;
    trial->score = NAN;
    trial->merit = -INFINITY;
    if (candidate->fits.status != KM_OK)
        return KM_OK;
    const bool calibrated = candidate->outputs && !search->problem->link;
    if (candidate->outputs)
        KM_TRY((calibrated ? calibrate : transform_back)(search, trial, held_out.rows));
    KM_TRY(km_choose_boundary(&held_out));
    candidate->held_out.boundary = held_out.boundary;
    const km_score score = km_held_out_score(&scratch, &held_out, false);
    KM_TRY(km_arena_check(scoring->ctx, &scratch));
    if (!calibrated)
        trial->loss = search->calibrates ? km_score_metric(&score, KM_MSE)
                                         : round(loss_steps * km_mean_margin_loss(&held_out)) / loss_steps;
    const bool by_log_loss = calibrated && !search->problem->options->search.metric && !scoring->threshold.metric;
    trial->score = km_score_metric(&score, scoring->metric);
    trial->skill = km_skill(&score);
    trial->merit = by_log_loss ? -trial->loss : km_merit(scoring->metric, trial->score);
    return KM_OK;
}

static km_status take_result(void *user, km_candidate *candidate)
{
    km_search *search = user;
    km_trial *trial = search->trials[candidate->number];
    km_context *ctx = search->problem->task.ctx;
    const km_criterion metric = search->validation.scoring.metric;
    KM_TRY(km_score_trial(search, trial, candidate->fits.folds_done));
    if (trial->scored_folds < candidate->folds.count || isnan(trial->score))
        return KM_OK;
    pthread_mutex_lock(&ctx->lock);
    if (km_merit(metric, trial->score) > km_merit(metric, search->leading))
        search->leading = trial->score;
    snprintf(search->validation.stage, sizeof search->validation.stage, "%zu candidates done, best %s %.5g on %zu rows",
             ++search->completed, km_criteria[metric].key, search->leading, candidate->folds.rows.count);
    pthread_mutex_unlock(&ctx->lock);
    return KM_OK;
}

void km_search_start(km_arena *arena, const km_problem *problem, const km_folds *folds, km_search *search)
{
    *search =
        (km_search){.arena = arena,
                    .problem = problem,
                    .validation = {problem->task, problem->scoring, .finished = take_result, search, .stage = "folds"},
                    .folds = folds ? *folds : (km_folds){0},
                    .leading = NAN};
    search->validation.scoring.details = false;
}

km_status km_propose(km_search *search, km_recipe recipe, const km_recipe *in_folds, const double *values,
                     const int *place)
{
    km_trial *trial = km_alloc(search->arena, 1, sizeof *trial);
    if (!trial || !km_reserve(search->arena, &search->trials, search->count + 1, sizeof(km_trial *)))
        return km_out_of_memory(search->problem->task.ctx);
    *trial = (km_trial){{recipe, in_folds, .number = search->count}, .score = NAN, .merit = -INFINITY};
    km_arena_nest(search->arena, &trial->arena);
    KM_TRY(km_arena_check(search->problem->task.ctx, search->arena));
    for (size_t a = 0; a < KM_MAX_AXES; a++) {
        trial->values[a] = values && a < search->axis_count ? values[a] : (double)NAN;
        trial->place[a] = place && a < search->axis_count ? place[a] : 0;
    }
    search->trials[search->count++] = trial;
    return km_candidate_start(&trial->arena, &search->validation, &search->folds,
                              search->problem->link ||
                                  (search->calibrates && km_are_discrete(search->problem->task.targets)),
                              &trial->candidate);
}

km_status km_propose_outputs(km_search *search, km_recipe recipe, const double *outputs, km_trial **trial)
{
    KM_TRY(km_propose(search, recipe, NULL, NULL, NULL));
    km_trial *own = search->trials[search->count - 1];
    km_candidate *candidate = &own->candidate;
    memcpy(km_trial_outputs(own), outputs, search->folds.scored.count * candidate->decoder.outputs * sizeof *outputs);
    candidate->fits.folds_done = search->folds.count;
    search->best = search->best ? search->best : own;
    *trial = own;
    return km_score_trial(search, own, search->folds.count);
}

km_status km_propose_values(km_search *search, const double *values, const int *place)
{
    km_recipe recipe = search->problem->start;
    const km_hyperparameters *open = recipe.kernel->overrides.hyperparameters;
    recipe.hyperparameters = km_clone(search->arena, open->values, open->names.count, sizeof *open->values);
    recipe.instance = open->names.count ? NULL : recipe.instance;
    KM_TRY(km_arena_check(search->problem->task.ctx, search->arena));
    for (size_t a = 0; a < search->axis_count; a++)
        km_set_axis(&search->axes[a], values[a], &recipe.parameters, recipe.hyperparameters);
    if (!search->is_grid)
        recipe.parameters.search_steps = km_search_steps(search->problem->task.count);
    return km_propose(search, recipe, NULL, values, place);
}

/* A model can rank the rows well and yet give nearly all of them one class. */
static bool decides_far_better(const km_trial *a, const km_trial *b)
{
    return a->skill > 0.25 && b->skill < a->skill / 2;
}

/* Scores that count rows tie over wide regions. Outside a grid the loss decides there, and then the fewer steps from
 * the start. Any other tie goes to the smoother model, and between two as smooth to the lesser values. */
static bool is_better(const km_search *search, const km_trial *a, const km_trial *b)
{
    const size_t rows = a->candidate.folds.rows.count, other_rows = b->candidate.folds.rows.count;
    double roughness = 0;
    int steps = 0, order = 0;
    if (rows != other_rows)
        return rows > other_rows;
    if (!search->is_grid && !search->calibrates && km_criteria[search->validation.scoring.metric].ranks &&
        decides_far_better(a, b) != decides_far_better(b, a))
        return decides_far_better(a, b);
    if (a->merit != b->merit)
        return a->merit > b->merit;
    for (size_t k = 0; k < search->axis_count; k++) {
        const double x = a->values[k], z = b->values[k];
        steps += abs(a->place[k]) - abs(b->place[k]);
        roughness += search->axes[k].roughness * (x > 0 && z > 0 ? log(x / z) : (x > z) - (x < z));
        order = order ? order : (x > z) - (x < z);
    }
    if (!search->is_grid && (a->loss != b->loss || steps))
        return a->loss != b->loss ? a->loss < b->loss : steps < 0;
    return fabs(roughness) > 1e-9 ? roughness < 0 : order < 0;
}

km_status km_search_advance(km_search *search, size_t first, size_t last_fold, double bar)
{
    KM_SCRATCH(scratch);
    km_candidate **candidates = km_alloc(&scratch, search->count - first, sizeof(km_candidate *));
    size_t count = 0;
    KM_TRY(km_arena_check(search->problem->task.ctx, &scratch));
    for (size_t t = first; t < search->count; t++)
        if (search->trials[t]->merit >= bar)
            candidates[count++] = &search->trials[t]->candidate;
    KM_TRY(km_validate(&search->validation, candidates, count, last_fold));
    for (size_t t = first; t < search->count; t++) {
        km_trial *trial = search->trials[t];
        if (trial->candidate.recipe.parameters.search_steps &&
            trial->candidate.fits.solver_status.outcome == KM_STALLED) {
            trial->score = NAN; /* a fit that rounding stalled must not win a climb */
            trial->merit = -INFINITY;
        }
        if (trial->scored_folds == search->folds.count && trial->merit > -INFINITY &&
            (!search->best || is_better(search, trial, search->best)))
            search->best = trial;
    }
    for (size_t t = 0; t < search->count && !search->keeps_all; t++)
        if (search->trials[t] != search->best && search->trials[t]->scored_folds == search->folds.count)
            km_arena_free(&search->trials[t]->arena);
    return KM_OK;
}

km_status km_require_best(const km_search *search)
{
    km_context *ctx = search->problem->task.ctx;
    const km_failure *failure = &search->validation.failure;
    if (search->best)
        return KM_OK;
    if (search->validation.stopped)
        return km_fail(ctx, KM_ECANCELLED, "the search was stopped before any candidate had a score; allow it longer");
    if (failure->status != KM_OK)
        return km_fail(ctx, failure->status, "%s", failure->message);
    return km_fail(ctx, KM_EDATA, "no candidate has a score; there may be too few rows for this metric");
}

km_status km_repeat_in_detail(km_search *search)
{
    km_validation *validation = &search->validation;
    km_candidate *winner = &search->best->candidate;
    const km_folds folds = winner->folds;
    const bool stopped = validation->stopped;
    validation->scoring.details = true;
    validation->stopped = validation->stops_early = false;
    validation->task.budget = KM_UNLIMITED;
    KM_TRY(km_candidate_start(&search->best->arena, validation, &folds, winner->outputs, winner));
    KM_TRY(km_validate(validation, &winner, 1, folds.count));
    validation->stopped = stopped;
    return KM_OK;
}

void km_choose_member(km_arena *arena, km_recipe recipe, double weight, km_choice *choice)
{
    recipe.parameters.search_steps = 0;
    if (!KM_RESERVE(arena, choice->members, choice->count + 1))
        return;
    km_chosen_member *place = choice->members + choice->count++;
    for (; place > choice->members && !place[-1].recipe.finished == !recipe.finished && place[-1].weight < weight;
         place--)
        *place = place[-1];
    *place = (km_chosen_member){recipe, weight};
}

void km_note_tuned(km_arena *arena, const char *name, double value, km_choice *choice)
{
    if (KM_RESERVE(arena, choice->tuned, choice->tuned_count + 1))
        choice->tuned[choice->tuned_count++] = (km_fact){name, value};
}

km_status km_choose_best(km_search *search, km_choice *choice)
{
    KM_TRY(km_require_best(search));
    if (search->problem->scoring.details)
        KM_TRY(km_repeat_in_detail(search));
    choice->validated = search->best;
    km_choose_member(search->arena, search->best->candidate.recipe, 1, choice);
    for (size_t a = 0; a < search->axis_count; a++)
        km_note_tuned(search->arena, search->axes[a].name, search->best->values[a], choice);
    return km_arena_check(search->problem->task.ctx, search->arena);
}
