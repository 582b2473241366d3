#include "api/describe.h"
#include "api/validation.h"
#include "io/lines.h"
#include "learn/gp.h"

#include <math.h>
#include <string.h>

typedef struct {
    const km_search_state *search;
    const uint32_t *listed; /* the points that have a score, or failed */
    int digits;
} score_table;

/* A candidate that was dropped early shows its score on the folds that it did. */
static void write_score(const void *argument, size_t row, km_buffer *line)
{
    const score_table *table = argument;
    const km_search_point *point = table->search->tried[table->listed[row]];
    const size_t folds = isnan(point->score) ? 0 : point->scored_folds;
    for (size_t a = 0; a < table->search->axis_count; a++) {
        char text[KM_NUMBER_SIZE];
        km_append(line, "%s,", km_format_number(point->values[a], text));
    }
    if (!table->search->axes[0].count)
        km_append(line, "%zu,%zu,", point->rows, folds);
    if (folds)
        km_append_number(line, point->score, table->digits);
    km_append_bytes(line, "\n", 1);
}

static km_status write_scores(const km_search_state *search, const km_settings *settings, km_output *output)
{
    KM_SCRATCH(scratch);
    km_context *ctx = search->cv.task.ctx;
    km_buffer header = {.arena = &scratch};
    uint32_t *listed = km_alloc(&scratch, search->count, sizeof *listed);
    size_t count = 0;
    for (uint32_t p = 0; listed && p < search->count; p++)
        if (search->tried[p]->scored_folds)
            listed[count++] = p;
    for (size_t a = 0; a < search->axis_count; a++)
        km_append_name(&header, output, search->axes[a].name, NULL, NULL);
    km_append(&header, settings->grid ? ",score" : ",rows,folds,score");
    KM_TRY(km_write_line(ctx, output, &header));
    KM_TRY(km_write_lines(ctx, output, count, search->axis_count, write_score,
                          &(score_table){search, listed, (int)settings->digits}));
    return km_output_commit(ctx, output);
}

/* "tuned" lists the keys of "best" in order, for those who read a report by paths. */
static void record_choice(km_report *account, km_report *best)
{
    json_t *names = json_array();
    for (void *entry = json_object_iter(best->root); entry; entry = json_object_iter_next(best->root, entry))
        names = km_json_push(names, json_string(json_object_iter_key(entry)));
    km_put(account, "best", json_incref(best->root));
    km_put(account, "tuned", names);
}

static km_status maximise_evidence(km_training *training, km_report *account)
{
    KM_REPORT(best);
    const km_settings *settings = &training->settings;
    const km_hyperparameters *hyperparameters = training->prepared.parametrised.overrides.hyperparameters;
    double noise = km_gp_noise(&training->task, km_target_variance(&training->task));
    if (settings->cv || settings->metric || settings->scores || settings->group || settings->cv_predictions)
        km_warn(training->task.ctx,
                "gp --tune maximises the marginal likelihood, so the options of cross-validation are "
                "ignored; --grid uses them");
    km_task alone = training->task;
    alone.ranks = NULL;
    KM_TRY(km_gp_tune(&alone, &training->prepared.parametrised, &noise));
    KM_TRY(km_broadcast(training->task.ranks, 0, &noise, sizeof noise)); /* their clocks may have stopped them apart */
    KM_TRY(km_broadcast(training->task.ranks, 0, hyperparameters->values,
                        hyperparameters->names.count * sizeof *hyperparameters->values));
    if (km_now() > training->task.deadline)
        km_warn(training->task.ctx, "tuning stopped at --max-time, with the best parameters so far");
    training->settings.noise = noise;
    training->task.amplitude = 0;
    for (size_t k = 0; k < hyperparameters->names.count; k++)
        if (km_hyperparameter_is_named(hyperparameters, k))
            km_put(&best, km_dictionary_key(&hyperparameters->names, k), km_json_number(hyperparameters->values[k]));
    km_put(&best, "noise", km_json_number(noise));
    record_choice(account, &best);
    return KM_OK;
}

/* Fits ran side by side, so the context's error may be any point's. This repeats one point, a fold at a time. */
static km_status recall_failure(const km_search_state *search, const km_search_point *point)
{
    km_cv_run cv = search->cv;
    km_candidate candidate = point->candidate;
    cv.finished = NULL;
    cv.fits_planned = candidate.folds_done = 0;
    cv.stopped = false;
    cv.task.deadline = NAN;
    cv.task.ranks = NULL;
    candidate.status = KM_OK;
    for (size_t fold = 1; fold <= cv.folds && candidate.status == KM_OK && !cv.stopped; fold++)
        KM_TRY(km_validate(&cv, (km_candidate *[]){&candidate}, 1, fold));
    return candidate.status;
}

static void warn_of_failures(const km_search_state *search)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    km_context *ctx = search->cv.task.ctx;
    km_buffer place = {.arena = &scratch};
    const km_search_point *first = NULL;
    size_t failed = 0;
    for (size_t p = 0; p < search->count; p++)
        if (search->tried[p]->candidate.status != KM_OK && !failed++)
            first = search->tried[p];
    for (size_t a = 0; first && a < search->axis_count; a++)
        km_append(&place, "%s%.60s %g", a ? ", " : "", search->axes[a].name, first->values[a]);
    if (!first || scratch.failed)
        return;
    const char *reason = recall_failure(search, first) != KM_OK ? km_context_error(ctx) : "";
    km_warn(ctx, "%zu of the grid's points could not be fitted, such as %s%s%.*s", failed, place.text,
            *reason ? ": " : "", (int)strcspn(reason, "\n"), reason);
}

static bool is_at_edge(const km_axis *axis, double value)
{
    size_t below = 0;
    for (size_t k = 0; k < axis->count; k++)
        below += axis->values[k] < value;
    return axis->count > 2 && (!below || below == axis->count - 1);
}

static void warn_of_outcome(const km_search_state *search, const km_settings *settings)
{
    km_context *ctx = search->cv.task.ctx;
    size_t unfinished = 0;
    for (size_t p = 0; p < search->count; p++)
        unfinished += search->tried[p]->candidate.summary.solver_status.outcome != KM_CONVERGED;
    if (search->cv.stopped)
        km_warn(ctx, "the search was stopped after %zu candidate%s; the best so far is used", search->completed,
                search->completed == 1 ? "" : "s");
    if (settings->grid)
        warn_of_failures(search);
    if (unfinished && settings->grid)
        km_warn(ctx, "%zu of the grid's points were scored on fits that had not converged", unfinished);
    for (size_t a = 0; a < search->axis_count; a++)
        if (is_at_edge(&search->axes[a], search->best->values[a]))
            km_note(ctx, "the best %s, %g, is at the edge of the grid", search->axes[a].name, search->best->values[a]);
}

/* Scored on inliers alone, the best model would be one that takes in everything. */
static km_status require_outliers(const km_training *training)
{
    for (size_t i = 0; i < training->task.count; i++)
        if (km_actual_class(&training->targets, i) == 0)
            return KM_OK;
    return km_fail(training->task.ctx, KM_EDATA, "to tune one-class, give a target of 1, and of -1 for known outliers");
}

static km_status run_search(km_training *training, km_search_state *search, km_output *scores)
{
    const km_settings *settings = &training->settings;
    km_settings searching = *settings;
    KM_TRY(km_cv_run_start(search->arena, training, &search->cv));
    KM_TRY(training->method == &km_one_class ? require_outliers(training) : KM_OK);
    KM_TRY(km_place_axes(training, search));
    search->cv.parametrised = &training->prepared.parametrised;
    search->cv.task.settings = &searching;
    search->cv.task.deadline -= settings->max_time / 5; /* for the last fit */
    if (!settings->grid && isnan(settings->max_iterations) && km_is_svm(training->method))
        searching.max_iterations =
            1e5 + 200 * (double)training->task.count; /* an SVM that needs more is no contender */
    const km_status status = (settings->grid ? km_search_grid : km_search_climb)(search);
    search->cv.task.settings = settings;
    KM_TRY(status);
    if (scores)
        KM_TRY(write_scores(search, settings, scores));
    if (!search->best && search->cv.stopped)
        return km_fail(training->task.ctx, KM_ECANCELLED,
                       "the search was stopped before any candidate had a score; allow it longer");
    if (!search->best && search->count && search->tried[0]->candidate.status != KM_OK)
        KM_TRY(recall_failure(search, search->tried[0]));
    return search->best ? KM_OK
                        : km_fail(training->task.ctx, KM_EDATA,
                                  "no candidate has a score; there may be too few rows for this metric");
}

static km_status choose_by_folds(km_training *training, km_search_state *search, km_report *account)
{
    KM_OUTPUT(scores);
    KM_OUTPUT(predictions);
    KM_REPORT(best);
    size_t scored = 0;
    km_context *ctx = training->task.ctx;
    km_hyperparameters *hyperparameters = training->prepared.parametrised.overrides.hyperparameters;
    if (training->settings.scores && km_is_mine(training->task.ranks, 0))
        KM_TRY(km_output_open(ctx, training->settings.scores, &scores));
    if (training->settings.cv_predictions && km_is_mine(training->task.ranks, 0))
        KM_TRY(km_output_open(ctx, training->settings.cv_predictions, &predictions));
    KM_TRY(run_search(training, search, scores));
    warn_of_outcome(search, &training->settings);
    const km_search_point *winner = search->best;
    search->cv.task.rows = winner->sample;
    search->cv.task.count = winner->rows;
    KM_TRY(km_write_held_out(training, &search->cv, &winner->candidate, predictions));
    km_apply_values(search, winner->values, &training->settings, hyperparameters->values);
    for (size_t a = 0; a < search->axis_count; a++)
        km_put(&best, search->axes[a].name, km_json_number(winner->values[a]));
    record_choice(account, &best);
    km_put(account, "cv", km_describe_validation(training, &search->cv, &winner->candidate));
    for (size_t p = 0; p < search->count; p++)
        scored += search->tried[p]->scored_folds > 0;
    km_put(account, "candidates", km_json_count(scored));
    return KM_OK;
}

km_status km_tune(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data, const km_options *options,
                  km_training *training, km_report *account)
{
    KM_SCRATCH(scratch);
    const km_settings *settings = &options->settings;
    km_search_state search = {.arena = &scratch};
    km_hyperparameters *hyperparameters = km_alloc(arena, 1, sizeof *hyperparameters);
    KM_TRY(km_arena_check(ctx, arena));
    *hyperparameters = (km_hyperparameters){arena, .everything = !settings->grid && settings->method &&
                                                                 !strcmp(settings->method, km_gp.name)};
    KM_TRY(km_read_grid(ctx, settings, &search, hyperparameters));
    KM_TRY(km_training_start(ctx, lasting, arena, data, options, hyperparameters, training));
    KM_TRY(hyperparameters->everything ? maximise_evidence(training, account)
                                       : choose_by_folds(training, &search, account));
    return km_training_rebind(lasting, arena, training);
}
