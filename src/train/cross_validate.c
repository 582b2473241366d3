#include "io/lines.h"
#include "points/folds.h"
#include "train/describe.h"
#include "train/validation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `units` are the rows, or the groups. */
static km_status count_folds(const km_training *training, size_t units, size_t *folds)
{
    enum { DEFAULT_FOLDS = 5 };
    const km_search_parameters *search = &training->options.search;
    const char *unit = training->examples.groups ? "group" : "row";
    const size_t given = search->folds != KM_UNSET          ? search->folds
                         : search->libsvm_folds != KM_UNSET ? search->libsvm_folds
                                                            : DEFAULT_FOLDS;
    if (units < 2)
        return km_fail(training->ctx, KM_EDATA, "cross-validation needs two %ss or more", unit);
    if (given > units && given != KM_LEAVE_ONE_OUT)
        km_warn(training->ctx, "there are more folds than the %zu %ss, so each %s is left out in turn", units, unit,
                unit);
    *folds = km_min(given, units);
    return KM_OK;
}

static km_status choose_metric(const km_training *training, km_criterion *metric)
{
    km_context *ctx = training->ctx;
    const size_t classes = training->method->target == KM_TARGET_NONE ? 2 : training->examples.targets.class_count;
    *metric = training->options.search.metric ? training->options.search.metric : classes ? KM_ACCURACY : KM_RMSE;
    if (training->method->rule > KM_RULE_INLIER)
        return km_fail(ctx, KM_EOPTION, "%s has no target to be scored on, so it takes no --cv or --tune",
                       training->method->name);
    if (km_criteria[*metric].of_classes != (classes > 0))
        return km_fail(ctx, KM_EOPTION, "--metric %s scores %s, but this method predicts %s", km_criteria[*metric].name,
                       classes ? "values" : "classes", classes ? "classes" : "values");
    if (km_criteria[*metric].ranks && classes != 2)
        return km_fail(ctx, KM_EOPTION, "--metric %s needs two classes, and there are %zu", km_criteria[*metric].name,
                       classes);

    return KM_OK;
}

static km_status warn_of_duplicates(const km_training *training, const uint32_t *fold_of)
{
    KM_SCRATCH(scratch);
    const km_points *points = training->examples.points;
    km_dictionary seen = {0};
    uint32_t *firsts = km_alloc(&scratch, points->count, sizeof *firsts);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &points->numbers);
    size_t straddling = 0, example[2] = {0};
    for (uint32_t i = 0; i < points->count && !scratch.failed; i++) {
        const size_t known = seen.count;
        const uint64_t print = km_point_fingerprint(points, i, buffer);
        const uint32_t number = km_dictionary_add(&scratch, &seen, &print, sizeof print);
        if (number == known)
            firsts[number] = i;
        if (number < known && fold_of[firsts[number]] != fold_of[i] && !straddling++) {
            example[0] = points->origins[firsts[number]] + 1;
            example[1] = points->origins[i] + 1;
        }
    }
    /* --auto was not asked for a score, so it keeps quiet about duplicates that are too few to move one. */
    if (straddling > (training->options.search.automatic ? points->count / 50 : 0))
        km_warn(training->ctx,
                "%zu row%s a duplicate in another fold, such as rows %zu and %zu, so the score may be "
                "too good (--group keeps rows together)",
                straddling, straddling == 1 ? " has" : "s have", example[0], example[1]);
    return km_arena_check(training->ctx, &scratch);
}

km_status km_cv_run_start(km_arena *arena, const km_training *training, km_cv_run *cv)
{
    const km_task *task = &training->task;
    const km_targets *targets = &training->examples.targets;
    km_random random = km_random_start(task->parameters->seed, 0);
    const uint32_t *groups = training->examples.groups;
    const size_t units = groups ? training->examples.group_count : task->count;
    *cv = (km_cv_run){training->method, *task, .stage = "folds"};
    if (training->examples.schema->embedding_count)
        km_warn(task->ctx, "the kernel of --kernel-from was learned from targets; if those were of these rows, "
                           "held-out scores are too good");
    KM_TRY(choose_metric(training, &cv->metric));

    KM_TRY(count_folds(training, units, &cv->folds));
    cv->fold_of = groups
                      ? km_assign_groups(arena, &random, task->count, targets->classes, groups, units, cv->folds)
                      : km_assign_folds(arena, &random, task->count, targets->classes, targets->class_count, cv->folds);
    KM_TRY(km_arena_check(task->ctx, arena));
    return warn_of_duplicates(training, cv->fold_of);
}

json_t *km_describe_validation(const km_cv_run *cv, const km_candidate *candidate)
{
    KM_SCRATCH(scratch);
    KM_REPORT(described);
    const km_score score = km_candidate_score(&scratch, cv, candidate, cv->folds);
    if (scratch.failed)
        return NULL;
    km_put(&described, "metric", json_string(km_criteria[cv->metric].name));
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
    const km_targets *targets = &list->training->examples.targets;
    const char *const *names =
        targets->class_count ? list->training->examples.schema->classes.names : (const char *const[]){"-1", "1"};
    const size_t row = list->cv->task.rows[position], width = targets->columns;
    km_append(line, "%u,%u", list->training->examples.points->origins[row] + 1, list->cv->fold_of[row] + 1);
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
                (int)list->training->options.output.digits);
        }
    }
    km_append_bytes(line, "\n", 1);
}

km_status km_write_held_out(const km_training *training, const km_cv_run *cv, const km_candidate *candidate,
                            km_output *output)
{
    KM_SCRATCH(scratch);
    km_context *ctx = training->ctx;
    const km_schema *schema = training->examples.schema;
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
    for (size_t i = 0; i < km_option_count; i++) {
        const km_option_row *row = km_option_row_at(i);
        if (!km_listed("cost nu epsilon lambda noise neighbors rate", row->option.name) ||
            !km_method_reads(training->method, &row->option))
            continue;
        const double given = km_options_number(&training->options, row->option.name);
        const bool fixed = row->offset == offsetof(km_options, fit.cost) && training->method->fixed_cost > 0;
        if (!isnan(given) || fixed)
            km_put(report, row->option.name, km_json_number(isnan(given) ? training->method->fixed_cost : given));
    }
}

static void copy_held_out(const km_training *training, const km_cv_run *cv, const km_candidate *candidate,
                          double *held_out)
{
    const size_t width = km_value_width(cv);
    for (size_t k = 0; k < cv->task.count * width; k++)
        held_out[training->examples.points->origins[k / width] * width + k % width] =
            km_criteria[cv->metric].of_classes
                ? km_class_number(training->examples.schema, candidate->classes[k / width])
                : candidate->values[k];
}

km_status km_score_on_folds(km_training *training, double *held_out, km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    KM_OUTPUT(predictions);
    km_context *ctx = training->ctx;
    km_cv_run cv;
    km_candidate candidate = {.parameters = training->options.fit};
    if (training->options.output.cv_predictions && km_is_mine(km_ranks_of(ctx), 0))
        KM_TRY(km_output_open(ctx, training->options.output.cv_predictions, &predictions));
    KM_TRY(km_check_kernel(training));
    KM_TRY(km_cv_run_start(&scratch, training, &cv));
    cv.fits_planned = cv.folds;
    KM_TRY(km_candidate_allocate(&scratch, &cv, &candidate));
    KM_TRY(km_validate(&cv, (km_candidate *[]){&candidate}, 1, cv.folds));
    km_warn_of_solver_status(ctx, &candidate.summary);
    KM_TRY(km_write_held_out(training, &cv, &candidate, predictions));
    if (held_out)
        copy_held_out(training, &cv, &candidate, held_out);

    km_describe_task(&built, training->method->name, training->kernel.text, training->examples.schema);
    describe_parameters(&built, training);
    km_put(&built, "rows", km_json_count(training->task.count));
    km_put(&built, "iterations", km_json_count(candidate.summary.solver_status.steps));
    km_put(&built, "converged", json_boolean(candidate.summary.solver_status.outcome == KM_CONVERGED));
    km_put(&built, "cv", km_describe_validation(&cv, &candidate));
    return km_report_hand_over(ctx, &built, report);
}
