/* The folds and the metric that the options ask for. */
#include "points/folds.h"

#include "train/labels.h"
#include "train/validation.h"

#include <math.h>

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
    if (given > units && given != KM_LEAVE_ONE_OUT && training->examples.times)
        km_warn(training->ctx, "there are more folds than the %zu rows, so fewer are used", units);
    else if (given > units && given != KM_LEAVE_ONE_OUT)
        km_warn(training->ctx, "there are more folds than the %zu %ss, so each %s is left out in turn", units, unit,
                unit);
    *folds = km_min(given, units);
    return KM_OK;
}

km_status km_cv_run_plan(const km_training *training, km_cv_run *cv)
{
    const km_criterion given = training->options.search.metric;
    *cv = (km_cv_run){training->method, training->task, .positive = training->positive,
                      .threshold = training->threshold, .stage = "folds"};
    const bool labels = training->examples.targets.multilabel;
    cv->metric = given                   ? given
                 : labels                ? KM_F1
                 : cv->threshold.metric  ? cv->threshold.metric
                 : km_scored_classes(cv) ? KM_ACCURACY
                                         : KM_RMSE;
    if (training->method->rule > KM_RULE_INLIER)
        return km_fail(training->ctx, KM_EOPTION,
                       "%s has no target to be scored on, so it takes no --cv, --tune or --holdout",
                       training->method->name);
    if (!km_scored_classes(cv) && !isfinite(km_target_variance(&training->task) * (double)training->task.count))
        return km_fail(training->ctx, KM_EDATA,
                       "the target is so large that its squared errors overflow; scale it down");
    if (cv->metric == KM_LOG_LOSS && training->method->target == KM_TARGET_NONE)
        return km_fail(training->ctx, KM_EOPTION, "--metric log-loss needs a target of classes");
    return labels ? km_check_label_criterion(training->ctx, cv->metric)
                  : km_check_criterion(training->ctx, cv->metric, km_scored_classes(cv));
}

/* Under leave-one-out, a class needs only a second row. */
static void warn_of_small_classes(const km_training *training, size_t folds, size_t units)
{
    const km_targets *targets = &training->examples.targets;
    const size_t needed = folds == units ? 2 : folds;
    size_t sizes[KM_MAX_CLASSES] = {0}, small = 0, first = 0;
    for (size_t i = 0; i < training->task.count && targets->class_count; i++)
        sizes[targets->classes[i]]++;
    for (size_t c = targets->class_count; c--;)
        if (sizes[c] < needed) {
            small++;
            first = c;
        }
    char others[KM_STAGE_SIZE] = "";
    if (small > 1)
        snprintf(others, sizeof others, " (so do %zu more)", small - 1);
    if (small)
        km_warn(training->ctx,
                "class \"%.60s\" has %zu row%s, fewer than the %zu folds%s, so the score says little of it; get more "
                "rows, or merge rare classes",
                training->examples.schema->classes.names[first], sizes[first], sizes[first] == 1 ? "" : "s", folds,
                others);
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

static km_status look_forward(km_arena *arena, const km_training *training, km_cv_run *cv)
{
    cv->forward = true;
    cv->fold_of = km_assign_periods(arena, cv->task.count, training->examples.times, &cv->folds);
    KM_TRY(km_arena_check(training->ctx, arena));
    return cv->folds ? KM_OK
                     : km_fail(training->ctx, KM_EDATA, "--time: every row has the same time, so none is later");
}

km_status km_cv_run_start(km_arena *arena, const km_training *training, km_cv_run *cv)
{
    const km_task *task = &training->task;
    km_random random = km_random_start(task->parameters->seed, 0);
    const uint32_t *groups = training->examples.groups;
    const size_t units = groups ? training->examples.group_count : task->count;
    if (training->examples.schema->embedding_count)
        km_warn(task->ctx, "the kernel of --kernel-from was learned from targets; if those were of these rows, "
                           "held-out scores are too good");
    KM_TRY(km_cv_run_plan(training, cv));
    KM_TRY(count_folds(training, units, &cv->folds));
    warn_of_small_classes(training, cv->folds, units);
    if (training->examples.times)
        return look_forward(arena, training, cv);
    size_t stratum_count = 0;
    const uint32_t *strata = km_strata(arena, &training->examples, &stratum_count);
    KM_TRY(km_arena_check(task->ctx, arena));
    cv->fold_of = groups ? km_assign_groups(arena, &random, task->count, strata, groups, units, cv->folds)
                         : km_assign_folds(arena, &random, task->count, strata, stratum_count, cv->folds);
    KM_TRY(km_arena_check(task->ctx, arena));
    return warn_of_duplicates(training, cv->fold_of);
}
