#include "api/describe.h"
#include "api/validation.h"
#include "io/lines.h"
#include "points/folds.h"

#include <kernmach/model.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `units` are the rows, or the groups. */
static km_status count_folds(km_context *ctx, const km_settings *settings, size_t units, size_t *folds)
{
    const char *unit = settings->group ? "group" : "row";
    const bool each = settings->cv && !strcasecmp(settings->cv, "loo");
    const double given = settings->cv                 ? km_parse_number(settings->cv)
                         : isnan(settings->libsvm_cv) ? 5
                                                      : settings->libsvm_cv;
    if (!each && !(given >= 2 && given == floor(given)))
        return km_fail(ctx, KM_EOPTION, "--cv: \"%.60s\" is not loo, or a whole number from 2", settings->cv);
    if (units < 2)
        return km_fail(ctx, KM_EDATA, "cross-validation needs two %ss or more", unit);
    if (given > (double)units)
        km_warn(ctx, "there are more folds than the %zu %ss, so each %s is left out in turn", units, unit, unit);
    *folds = each || given > (double)units ? units : (size_t)given;
    return KM_OK;
}

static km_status choose_metric(const km_training *training, const char **metric)
{
    km_context *ctx = training->task.ctx;
    const size_t classes = training->method->target == KM_TARGET_NONE ? 2 : training->targets.class_count;
    *metric = training->settings.metric ? training->settings.metric : classes ? "accuracy" : "rmse";
    if (training->method == &km_pca || training->method == &km_kmeans)
        return km_fail(ctx, KM_EOPTION, "%s has no target to be scored on, so it takes no --cv or --tune",
                       training->method->name);
    if (km_listed("rmse mae r2", *metric) == (classes > 0))
        return km_fail(ctx, KM_EOPTION, "--metric %s scores %s, but this method predicts %s", *metric,
                       classes ? "values" : "classes", classes ? "classes" : "values");
    if (!strcmp(*metric, "auc") && classes != 2)
        return km_fail(ctx, KM_EOPTION, "--metric auc needs two classes, and there are %zu", classes);
    *metric = !strcmp(*metric, "balanced-accuracy") ? "balanced_accuracy" : *metric;
    return KM_OK;
}

static km_status find_groups(km_arena *arena, const km_training *training, uint32_t *groups, size_t *count)
{
    km_context *ctx = training->task.ctx;
    const km_selection selection = training->prepared.selection;
    km_levels levels;
    size_t column = 0;
    KM_TRY(km_data_find(ctx, training->data, training->settings.group, &column));
    KM_TRY(km_levels_collect(ctx, arena, training->data, column, selection.rows, selection.count, &levels));
    for (size_t i = 0; i < selection.count; i++) {
        char message[KM_MESSAGE_SIZE];
        groups[i] = km_levels_find_cell(&levels, training->data, selection.rows[i], column);
        if (groups[i] == KM_NONE)
            return km_fail(ctx, KM_EDATA, "%s",
                           km_describe_cell(training->data, selection.rows[i], column,
                                            "is missing, and --group needs it", message));
    }
    *count = levels.count;
    return KM_OK;
}

static km_status warn_of_duplicates(const km_training *training, const uint32_t *fold_of)
{
    KM_SCRATCH(scratch);
    const km_points *points = &training->prepared.points;
    km_dictionary seen = {0};
    uint32_t *firsts = km_alloc(&scratch, points->count, sizeof *firsts);
    size_t straddling = 0, example[2] = {0};
    for (uint32_t i = 0; i < points->count && !scratch.failed; i++) {
        const size_t known = seen.count;
        const uint64_t print = km_point_fingerprint(points, i);
        const uint32_t number = km_dictionary_add(&scratch, &seen, &print, sizeof print);
        if (number == known)
            firsts[number] = i;
        if (number < known && fold_of[firsts[number]] != fold_of[i] && !straddling++) {
            example[0] = points->origins[firsts[number]] + 1;
            example[1] = points->origins[i] + 1;
        }
    }
    if (straddling)
        km_warn(training->task.ctx,
                "%zu row%s a duplicate in another fold, such as rows %zu and %zu, so the score may be "
                "too good (--group keeps rows together)",
                straddling, straddling == 1 ? " has" : "s have", example[0], example[1]);
    return km_arena_check(training->task.ctx, &scratch);
}

km_status km_cv_run_start(km_arena *arena, const km_training *training, km_cv_run *cv)
{
    const km_task *task = &training->task;
    const km_targets *targets = &training->targets;
    km_random random = km_random_start(task->settings->seed, 0);
    uint32_t *groups = km_alloc(arena, task->count, sizeof *groups);
    size_t units = task->count;
    *cv = (km_cv_run){training->method, *task, .stage = "folds"};
    KM_TRY(km_arena_check(task->ctx, arena));
    KM_TRY(choose_metric(training, &cv->metric));
    if (task->settings->group)
        KM_TRY(find_groups(arena, training, groups, &units));
    KM_TRY(count_folds(task->ctx, task->settings, units, &cv->folds));
    cv->fold_of = task->settings->group
                      ? km_assign_groups(arena, &random, task->count, targets->classes, groups, units, cv->folds)
                      : km_assign_folds(arena, &random, task->count, targets->classes, targets->class_count, cv->folds);
    KM_TRY(km_arena_check(task->ctx, arena));
    return warn_of_duplicates(training, cv->fold_of);
}

json_t *km_describe_validation(const km_training *training, const km_cv_run *cv, const km_candidate *candidate)
{
    KM_SCRATCH(scratch);
    KM_REPORT(described);
    const km_score score = km_candidate_score(&scratch, cv, candidate, cv->folds);
    if (scratch.failed)
        return NULL;
    km_put(&described, "metric", json_string(training->settings.metric ? training->settings.metric : cv->metric));
    km_put(&described, "score", km_json_number(km_score_metric(&score, cv->metric)));
    km_put(&described, "folds", km_json_count(cv->folds));
    km_describe_score(&described, &score);
    return json_incref(described.root);
}

typedef struct {
    const km_training *training;
    const km_cv_run *cv;
    const km_candidate *candidate;
    const km_output *output;
} listing;

static void write_held_out_row(const void *argument, size_t position, km_buffer *line)
{
    const listing *list = argument;
    const km_targets *targets = &list->training->targets;
    const char *const *names =
        targets->class_count ? list->training->prepared.schema.classes.names : (const char *const[]){"-1", "1"};
    const size_t row = list->cv->task.rows[position], width = targets->columns;
    km_append(line, "%u,%u", list->training->prepared.points.origins[row] + 1, list->cv->fold_of[row] + 1);
    if (targets->class_count || list->training->method->target == KM_TARGET_NONE) {
        const uint32_t classes[] = {km_actual_class(targets, row), list->candidate->classes[row]};
        for (size_t k = 0; k < 2; k++) {
            km_append_bytes(line, ",", 1);
            km_append_field(line, list->output, classes[k] == KM_NONE ? "" : names[classes[k]]);
        }
    } else {
        for (size_t k = 0; k < 2 * width; k++) {
            km_append_bytes(line, ",", 1);
            km_append_number(
                line, k < width ? targets->values[row * width + k] : list->candidate->values[row * width + k - width],
                (int)list->training->settings.digits);
        }
    }
    km_append_bytes(line, "\n", 1);
}

km_status km_write_held_out(const km_training *training, const km_cv_run *cv, const km_candidate *candidate,
                            km_output *output)
{
    KM_SCRATCH(scratch);
    km_context *ctx = training->task.ctx;
    const km_schema *schema = &training->prepared.schema;
    const size_t width = training->method->target == KM_TARGET_NONE ? 1 : schema->targets;
    km_buffer header = {.arena = &scratch};
    if (!output)
        return KM_OK;
    km_append(&header, "row,fold");
    for (size_t k = 0; k < 2 * width; k++)
        km_append_name(&header, output, k < width ? "target" : "prediction",
                       width > 1 ? schema->columns[km_schema_find_role(schema, KM_ROLE_TARGET, k % width)].name : NULL,
                       NULL);
    KM_TRY(km_write_line(ctx, output, &header));
    KM_TRY(km_write_lines(ctx, output, cv->task.count, 2 * width, write_held_out_row,
                          &(listing){training, cv, candidate, output}));
    return km_output_commit(ctx, output);
}

/* The method's parameters, but for defaults that each fold takes from its own rows. */
static void describe_parameters(km_report *report, const km_training *training)
{
    for (const km_option_row *row = km_option_rows; row < km_option_rows + km_option_count; row++) {
        if (!km_listed("cost nu epsilon lambda noise neighbors rate", row->option.name) ||
            !km_listed(row->option.methods, training->method->name))
            continue;
        const double value = *(const double *)((const char *)&training->settings + row->offset);
        if (!isnan(value) || training->method == &km_svc) /* whose cost is 1 on any rows */
            km_put(report, row->option.name, km_json_number(isnan(value) ? 1 : value));
    }
}

km_status km_cross_validate(km_context *ctx, const km_data *data, const km_options *options, km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    KM_OUTPUT(predictions);
    km_training training;
    km_cv_run cv;
    *report = NULL;
    if (options->settings.cv_predictions && km_is_mine(km_ranks_of(ctx), 0))
        KM_TRY(km_output_open(ctx, options->settings.cv_predictions, &predictions));
    KM_TRY(km_training_start(ctx, &scratch, &scratch, data, options, NULL, &training));
    KM_TRY(km_check_kernel(&training));
    KM_TRY(km_cv_run_start(&scratch, &training, &cv));
    km_candidate candidate = {.settings = training.settings};
    cv.fits_planned = cv.folds;
    KM_TRY(km_candidate_allocate(&scratch, &cv, &candidate));
    KM_TRY(km_validate(&cv, (km_candidate *[]){&candidate}, 1, cv.folds));
    km_warn_of_solver_status(ctx, &candidate.summary);
    KM_TRY(km_write_held_out(&training, &cv, &candidate, predictions));

    km_describe_task(&built, training.method->name, training.prepared.kernel_text, &training.prepared.schema);
    describe_parameters(&built, &training);
    km_put(&built, "rows", km_json_count(training.task.count));
    km_put(&built, "iterations", km_json_count(candidate.summary.solver_status.steps));
    km_put(&built, "converged", json_boolean(candidate.summary.solver_status.outcome == KM_CONVERGED));
    km_put(&built, "cv", km_describe_validation(&training, &cv, &candidate));
    return km_report_hand_over(ctx, &built, report);
}
