#include "api/members.h"

#include "fit/member.h"
#include "fit/pilot.h"
#include "model/evaluator.h"
#include "model/formats/label_order.h"
#include "report/diagnose.h"

#include "validate/false_alarms.h"
#include <string.h>

#include <stdlib.h>

typedef struct {
    const km_method *method;
    km_arena *arena;
    km_task task; /* of the fit that stands; its rows are none before the first */
    km_fitted fitted;
} last_fit;

/* An unfinished fit of all the rows gives way to a pilot that predicts them better. */
static km_status attempt_fit(void *user, const km_task *task)
{
    last_fit *last = user;
    km_fitted fitted;
    KM_TRY(km_learn(last->method, task, last->arena, &fitted));
    if (last->task.count && fitted.solver_status.outcome == KM_OUT_OF_TIME && last->method->target != KM_TARGET_NONE) {
        KM_WATCH(task->ctx, km_check_cutoff(task->budget, task->ranks));
        const km_task *held = task->sample ? task->sample : task;
        double skill = 0, pilot_skill = 0;
        KM_TRY(km_training_skill(held, &fitted, &skill));
        KM_TRY(km_training_skill(held, &last->fitted, &pilot_skill));
        if (skill < pilot_skill)
            return KM_ETIMEOUT;
    }
    last->task = *task;
    last->fitted = fitted;
    return KM_OK;
}

static km_status fit_in_time(km_arena *arena, const km_task *task, last_fit *last)
{
    size_t rows = 0;
    if (!last->method->forecasts_itself)
        KM_TRY(km_announce_long_fit(last->method, task, NULL));
    KM_TRY(km_attempt_in_time(arena, task, task->sample, attempt_fit, last, &rows));
    if (last->task.rows == task->rows && last->task.spool == task->spool)
        return KM_OK;
    km_warn(task->ctx, "--max-time is too short for %zu rows, so the model is fitted to a sample of %zu",
            task->spool ? task->spool->rows : task->count, rows);
    last->fitted.solver_status.outcome = KM_OUT_OF_TIME;
    return KM_OK;
}

/* Where the examples are only a sample, the fit takes all the rows from their spool. */
static km_task whole_task(km_arena *arena, const km_examples *examples, const km_task *task)
{
    km_task whole = *task;
    whole.spool = examples->spool;
    whole.sample = examples->spool ? task : NULL;
    if (examples->spool && examples->spooled_targets) {
        whole.targets = examples->spooled_targets;
        whole.count = whole.point_count = examples->spool->rows;
        whole.rows = km_iota(arena, whole.count);
    }
    return whole;
}

static void report_facts(const km_task *task, const km_fitted *fitted, km_report *report)
{
    km_put(report, "rows", km_json_count(task->spool ? task->spool->rows : task->count));
    for (size_t k = 0; k < fitted->fact_count; k++)
        km_put(report, fitted->facts[k].name, km_json_number(fitted->facts[k].value));
    if (fitted->eigenvalues)
        km_put(report, "eigenvalues", km_json_numbers(fitted->eigenvalues, fitted->scorer.outputs));
    km_put(report, "iterations", km_json_count(fitted->solver_status.steps));
    km_put(report, "converged", json_boolean(fitted->solver_status.outcome == KM_CONVERGED));
}

/* The targets are independent, so their likelihoods multiply. */
static km_status report_targets(const km_task *task, const km_fitted *each, km_report *report)
{
    KM_SCRATCH(scratch);
    const size_t count = task->targets->columns;
    km_fitted all = {&scratch};
    double *noises = km_alloc(&scratch, count, sizeof *noises), mean = 0, evidence = 0;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t t = 0; t < count; t++) {
        km_join_fit(&all, &each[t]);
        noises[t] = km_fact_of(&each[t], "noise");
        mean += noises[t] / (double)count;
        evidence += km_fact_of(&each[t], "log_marginal_likelihood");
    }
    report_facts(task, &all, report);
    km_put(report, "noise", km_json_number(mean));
    km_put(report, "noises", km_json_numbers(noises, count));
    km_put(report, "log_marginal_likelihood", km_json_number(evidence));
    km_put(report, "scaled_log_marginal_likelihood", km_json_number(evidence));
    return km_arena_check(task->ctx, &scratch);
}

/* Leaves the fit in *made, unless the member was finished already. */
static km_status fit_member(const km_plan *plan, const km_problem *problem, const km_choice *choice, size_t m,
                            km_fitted *made, km_report *report, km_model *model)
{
    KM_SCRATCH(scratch);
    km_recipe recipe = choice->members[m].recipe;
    km_task task = problem->by_target ? problem->by_target[m].task : problem->task;
    last_fit last = {recipe.method, &model->arena};
    if (recipe.finished)
        return km_keep_finished(plan->ctx, recipe.finished, choice->examples->points, choice->members[m].weight, model);
    KM_TRY(km_provide_operator(&scratch, &recipe));
    task.schema = choice->examples->schema;
    task.parameters = &recipe.parameters;
    task.gram = recipe.instance->gram;
    task.stage = recipe.method->name;
    task.budget = problem->task.budget;
    const km_task whole = whole_task(&scratch, choice->examples, &task);
    KM_TRY(km_arena_check(plan->ctx, &scratch));
    if (!choice->learned)
        KM_TRY(km_check_kernel(&task, &recipe));
    KM_TRY(fit_in_time(&scratch, &whole, &last));
    const km_fitted *fitted = &last.fitted;
    km_warn_of_fits(plan->ctx, (km_fit_tally){KM_OK, 1, fitted->solver_status, fitted->uncalibrated, fitted->jitter},
                    fitted->decoder.rule);
    if (!choice->learned && !plan->options.search.threshold)
        KM_TRY(km_warn_if_constant(whole.sample ? &task : &last.task, fitted));
    if (plan->strategy == km_fit_as_given && !whole.sample)
        KM_TRY(km_warn_of_width(recipe.method, &last.task, fitted, NAN));
    *made = *fitted;
    if (problem->by_target) {
        KM_TRY(km_scorer_separate(plan->ctx, &model->arena, m, choice->count, &made->scorer));
    } else if (!m) {
        report_facts(&last.task, fitted, report);
        model->decoder = fitted->decoder;
    }
    return km_keep_member(&recipe, made, choice->members[m].weight, model);
}

static bool has_failed_search(const km_choice *choice)
{
    for (const km_chosen_member *member = choice->members; member < choice->members + choice->count; member++) {
        const km_hyperparameters *tuned =
            member->recipe.finished ? NULL : member->recipe.kernel->overrides.hyperparameters;
        if (tuned && tuned->search_failed)
            return true;
    }
    return false;
}

km_status km_fit_members(const km_plan *plan, const km_problem *problem, const km_choice *choice, km_report *report,
                         km_model *model)
{
    KM_SCRATCH(scratch);
    km_fitted *fits = km_alloc(&scratch, choice->count, sizeof *fits);
    km_schema *schema = &model->schema;
    KM_TRY(km_arena_check(plan->ctx, &scratch));
    *schema = *choice->examples->schema;
    schema->columns = km_clone(&model->arena, schema->columns, schema->column_count, sizeof *schema->columns);
    schema->embedding_count = 0;
    KM_TRY(km_arena_check(plan->ctx, &model->arena));
    model->decoder = km_method_decoder(&model->arena, plan->method, problem->task.targets);
    km_put(report, "rows", km_json_count(problem->task.count));
    km_put(report, "converged", json_true());
    for (size_t m = 0; m < choice->count; m++)
        KM_TRY(fit_member(plan, problem, choice, m, &fits[m], report, model));
    if (problem->by_target)
        KM_TRY(report_targets(&problem->task, fits, report));
    if (has_failed_search(choice))
        km_put(report, "converged", json_false());
    for (size_t c = 0; c < model->decoder.classes && model->decoder.rule == KM_RULE_CLUSTERS; c++) {
        char name[KM_NUMBER_SIZE];
        km_levels_add(&model->arena, &schema->classes, km_format_number((double)c + 1, name), (double)c + 1);
    }
    return km_arena_check(plan->ctx, &model->arena);
}

static void adopt_calibration(km_arena *arena, const km_decoder *calibrated, km_decoder *decoder)
{
    const size_t outputs = decoder->outputs;
    decoder->link = calibrated->link;
    decoder->knee = calibrated->knee;
    decoder->affine = calibrated->affine ? km_clone(arena, calibrated->affine, outputs, 2 * sizeof(double)) : NULL;
    decoder->calibration =
        calibrated->calibration ? km_clone(arena, calibrated->calibration, outputs, 2 * sizeof(double)) : NULL;
    decoder->offsets = calibrated->offsets ? km_clone(arena, calibrated->offsets, outputs, sizeof(double)) : NULL;
}

static void apply_threshold(km_arena *arena, km_threshold threshold, const km_trial *validated, km_decoder *decoder,
                            km_report *report)
{
    double probabilities[2] = {0};
    decoder->offsets = km_alloc(arena, 1, sizeof *decoder->offsets);
    if (!decoder->offsets)
        return;
    if (!threshold.metric || !validated) {
        decoder->offsets[0] = km_offset_at_probability(decoder, threshold.probability);
        km_put(report, "threshold", km_json_number(threshold.probability));
        return;
    }
    const double boundary = validated->candidate.held_out.boundary;
    decoder->offsets[0] = km_offset_at_output(decoder, boundary);
    km_put(report, "threshold_metric", json_string(km_criteria[threshold.metric].name));
    km_put(report, "threshold_decision", km_json_number(boundary));
    if (km_has_probabilities(decoder)) {
        km_probabilities(decoder, &boundary, NULL, probabilities);
        km_put(report, "threshold", km_json_number(probabilities[decoder->positive]));
    }
}

/* The held-out outputs are in the unit that the decoder's slope gives. The model takes them into its own, and moves its
 * bias, so that it is an ordinary one whose boundary is at 0. A row that ties with the boundary is an inlier. */
static km_status apply_false_alarm(const km_plan *plan, const km_held_out *held_out, km_report *report, km_model *model)
{
    const double unit = model->decoder.affine ? 1 / model->decoder.affine[0] : 1, tie = 1e-12;
    double *residuals = km_alloc(&model->arena, held_out->rows.count, sizeof *residuals);
    KM_TRY(km_arena_check(plan->ctx, &model->arena));
    const size_t count = km_list_normal_outputs(held_out, residuals);
    for (size_t j = 0; j < count; j++)
        residuals[j] = (held_out->boundary - residuals[j]) * unit;
    qsort(residuals, count, sizeof *residuals, km_compare_doubles);
    model->uncertainty.residuals = (km_residuals){count, residuals};
    model->uncertainty.by_margin = true;
    model->decoder.affine = NULL;
    const double shift = (tie - held_out->boundary) * unit, radius = km_report_number(report, "radius");
    model->members->scorer.bias[0] += shift;
    if (!isnan(radius))
        km_put(report, "radius", km_json_number(sqrt(fmax(radius * radius + shift, 0))));
    km_put(report, "false_alarm", km_json_number(plan->options.fit.false_alarm));
    return KM_OK;
}

static void set_floors(km_arena *arena, const km_examples *examples, km_decoder *decoder)
{
    double *floors = km_alloc(arena, decoder->outputs, sizeof *floors);
    for (size_t t = 0; floors && t < decoder->outputs; t++) {
        floors[t] = km_floor_of(examples, t);
        decoder->floors = floors[t] == 0 ? floors : decoder->floors;
    }
}

/* libsvm lists the classes as the file first has them. */
static void keep_label_order(const km_examples *all, km_model *model)
{
    const km_targets *targets = all->spooled_targets ? all->spooled_targets : &all->targets;
    const size_t rows = all->spooled_targets ? all->spool->rows : all->points->count;
    size_t first_rows[KM_MAX_CLASSES];
    for (size_t c = 0; c < targets->class_count; c++)
        first_rows[c] = SIZE_MAX;
    for (size_t i = rows; i--;)
        first_rows[targets->classes[i]] = all->held_back ? all->points->origins[i] : i;
    if (all->held_back)
        for (size_t i = 0; i < all->held_back->points->count; i++) {
            size_t *first = &first_rows[all->held_back->targets.classes[i]];
            *first = km_min(*first, all->held_back->points->origins[i]);
        }
    km_order_labels(model, first_rows);
}

km_status km_finish_decoder(const km_plan *plan, const km_examples *all, const km_choice *choice, km_report *report,
                            km_model *model)
{
    km_decoder *decoder = &model->decoder;
    const km_trial *validated = choice->validated;
    if (validated && validated->candidate.outputs)
        adopt_calibration(&model->arena, &validated->candidate.decoder, decoder);
    if (decoder->rule == KM_RULE_PAIRS || decoder->rule == KM_RULE_LARGEST) {
        decoder->positive = plan->scoring.positive;
        keep_label_order(all, model);
    }
    if (plan->options.search.threshold)
        apply_threshold(&model->arena, plan->scoring.threshold, validated, decoder, report);
    if (plan->options.fit.false_alarm > 0) {
        if (!validated)
            return km_fail(plan->ctx, KM_ETIMEOUT, "--max-time is too short for the folds that --false-alarm needs");
        KM_TRY(apply_false_alarm(plan, &validated->candidate.held_out, report, model));
    }
    if (validated && decoder->rule == KM_RULE_VALUES && !decoder->link && km_chooses_kernel(&plan->options) &&
        !km_is_process(model))
        set_floors(&model->arena, all, decoder);
    if (decoder->floors) { /* the score is to be of the same predictions */
        const km_held_out *held_out = &km_scored_trial(choice)->candidate.held_out;
        km_make_outputs(decoder, held_out->rows.count, held_out->numbers);
    }
    KM_TRY(km_arena_check(plan->ctx, &model->arena));
    const char *fault = km_model_fault(model);
    return fault ? km_fail(plan->ctx, KM_ENUMERIC, "the fit gave no usable model: %s; scale the data", fault) : KM_OK;
}
