#include "api/describe.h"
#include "api/training.h"
#include "select/validate.h"

#include <kernmach/model.h>

#include <math.h>
#include <string.h>

static km_status count_folds(km_context *ctx, const km_settings *settings, size_t rows, size_t *folds)
{
    const bool each_row = settings->cv && !strcasecmp(settings->cv, "loo");
    const double given = settings->cv                 ? km_parse_number(settings->cv)
                         : isnan(settings->libsvm_cv) ? 5
                                                      : settings->libsvm_cv;
    if (!each_row && !(given >= 2 && given == floor(given)))
        return km_fail(ctx, KM_EOPTION, "--cv: \"%.60s\" is not loo, or a whole number from 2", settings->cv);
    if (rows < 2)
        return km_fail(ctx, KM_EDATA, "cross-validation needs two rows or more");
    if (given > (double)rows)
        km_warn(ctx, "there are more folds than the %zu rows, so each row is left out in turn", rows);
    *folds = each_row || given > (double)rows ? rows : (size_t)given;
    return KM_OK;
}

static km_status check_metric(km_context *ctx, const char *metric, size_t classes)
{
    if (km_listed("rmse mae r2", metric) == (classes > 0))
        return km_fail(ctx, KM_EOPTION, "--metric %s scores %s, but this method predicts %s", metric,
                       classes ? "values" : "classes", classes ? "classes" : "values");
    if (!strcmp(metric, "auc") && classes != 2)
        return km_fail(ctx, KM_EOPTION, "--metric auc needs two classes, and there are %zu", classes);
    return KM_OK;
}

km_status km_cross_validate(km_context *ctx, const km_data *data, const km_options *options, km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    KM_REPORT(cv);
    km_training training;
    km_fitted summary;
    size_t folds = 0;
    *report = NULL;
    KM_TRY(km_training_start(ctx, &scratch, &scratch, data, options, &training));
    KM_TRY(count_folds(ctx, &training.settings, training.task.count, &folds));
    const size_t classes = training.method->target == KM_TARGET_NONE ? 2 : training.targets.class_count;
    const char *metric = training.settings.metric ? training.settings.metric : classes ? "accuracy" : "rmse";
    KM_TRY(check_metric(ctx, metric, classes));
    km_score score = km_score_start(&scratch, classes, training.targets.columns);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_validate(training.method, &training.task, folds, !strcmp(metric, "auc"), &score, &summary));
    km_warn_of_ending(ctx, &summary);

    km_describe_task(&built, training.method->name, training.prepared.kernel_text, &training.prepared.schema);
    km_put(&built, "rows", km_json_count(training.task.count));
    km_put(&built, "iterations", km_json_count(summary.ending.steps));
    km_put(&built, "converged", json_boolean(summary.ending.outcome == KM_CONVERGED));
    km_put(&cv, "metric", json_string(metric));
    km_put(
        &cv, "score",
        km_json_number(km_score_metric(&score, !strcmp(metric, "balanced-accuracy") ? "balanced_accuracy" : metric)));
    km_put(&cv, "folds", km_json_count(folds));
    km_describe_score(&cv, &score);
    km_put(&built, "cv", json_incref(cv.root));
    return km_report_hand_over(ctx, &built, report);
}
