#include "report/verdict.h"

#include "report/describe.h"
#include "report/diagnose.h"

typedef struct {
    km_score score;
    double found, baseline; /* by the metric */
} verdict;

static km_status judge(km_arena *arena, const km_held_out *held_out, const km_examples *examples, size_t folds,
                       const char *key, km_report *report, verdict *out)
{
    KM_REPORT(described);
    const km_criterion metric = held_out->scoring->metric;
    double error = 0;
    out->score = km_held_out_score(arena, held_out, true);
    KM_TRY(km_arena_check(held_out->scoring->ctx, arena));
    out->found = km_score_metric(&out->score, metric);
    KM_TRY(km_baseline_score(held_out, &out->score, &out->baseline));
    KM_TRY(km_standard_error(held_out, examples->groups, &error));
    km_put(&described, "metric", json_string(km_criteria[metric].name));
    km_put(&described, "score", km_json_number(out->found));
    km_put(&described, "folds", km_json_count(folds));
    km_describe_score(&described, &out->score, examples->schema);
    km_put(&described, "baseline", km_json_number(out->baseline));
    km_put(&described, "stderr", km_json_number(error));
    if (examples->times)
        km_put(&described, "forward", json_true());
    km_put(report, key, json_incref(described.root));
    return KM_OK;
}

/* Leaving a row out makes its class the rarer, so a model that leans on the classes' sizes is wrong every time. */
static bool is_reversed(const km_problem *problem, const km_score *score)
{
    const double classes = (double)problem->task.targets->class_count;
    if (classes == 0 || problem->options->search.folds != KM_LEAVE_ONE_OUT)
        return false;
    return score->ranked_count ? km_score_metric(score, KM_AUC) < 0.3
                               : km_score_metric(score, KM_BALANCED_ACCURACY) * classes < 0.6;
}

static const char *baseline_name(const km_score *score)
{
    return score->multilabel ? "usual labels" : score->classes ? "commonest class" : "mean";
}

static const char *likely_cause(const km_examples *examples, const km_score *score)
{
    if (score->classes && km_plain_baseline(score) > 0.75)
        return "the other rows may be too rare for this metric; try --metric balanced-accuracy with --class-weight "
               "balanced or --threshold";
    if (!examples->schema->features)
        return "the strings or graphs may say little of the target, or the rows be too few";
    if (examples->times)
        return "later rows may lie beyond the earlier ones, where most kernels give the mean; add linear";
    return "the columns may say nothing of the target, or idle ones may drown the rest; try --auto";
}

static void warn_of_no_gain(const km_problem *problem, const verdict *result)
{
    const km_criterion metric = problem->scoring.metric;
    const bool gains = km_merit(metric, result->found) > km_merit(metric, result->baseline);
    if (!gains || !(problem->examples->times || km_shows_skill(&result->score)))
        km_warn(problem->task.ctx,
                "the search did %s better than the baseline of always giving the %s (%s %.4g, against %.4g): %s",
                gains ? "little" : "no", baseline_name(&result->score), km_criteria[metric].name, result->found,
                result->baseline, likely_cause(problem->examples, &result->score));
}

static void tell_of_missed_classes(const km_problem *problem, const km_score *score)
{
    km_tell_of_missed_classes(problem->task.ctx, problem->examples->schema, score, problem->scoring.metric,
                              score->log_loss_count && km_shows_skill(score));
}

km_status km_report_folds(const km_problem *problem, const km_trial *trial, bool searched, km_report *report)
{
    KM_SCRATCH(scratch);
    const km_folds *folds = &trial->candidate.folds;
    verdict result;
    KM_TRY(judge(&scratch, &trial->candidate.held_out, problem->examples, km_min(folds->count, folds->rows.count), "cv",
                 report, &result));
    if (is_reversed(problem, &result.score)) {
        km_warn(problem->task.ctx,
                "the score is far below chance, which is an artefact of leave-one-out: each fit is tipped "
                "against the class of the row that it lacks; use stratified folds, such as --cv 5");
        return KM_OK;
    }
    if (searched)
        warn_of_no_gain(problem, &result);
    if (km_shows_skill(&result.score) || !trial->candidate.outputs) /* else --auto has said that it found nothing */
        tell_of_missed_classes(problem, &result.score);
    return KM_OK;
}

/* The method's parameters, but for defaults that each fold takes from its own rows. */
static void describe_parameters(km_report *report, const km_problem *problem)
{
    const km_method *method = problem->start.method;
    if (method->default_cost > 0)
        km_put(report, "cost", km_json_number(method->default_cost));
    for (size_t i = 0; i < km_option_count; i++) {
        const km_option *option = km_option_at(i);
        const double value = strcmp(option->name, "nu") != 0 ? km_options_number(problem->options, option->name)
                                                             : problem->options->fit.nu;
        if (km_listed("cost nu epsilon lambda noise neighbors rate", option->name) && km_method_reads(method, option) &&
            !isnan(value))
            km_put(report, option->name, km_json_number(value));
    }
}

km_status km_report_validation(const km_problem *problem, const km_trial *trial, km_report *report)
{
    KM_SCRATCH(scratch);
    const km_candidate *candidate = &trial->candidate;
    const char *kernel = km_node_print(&scratch, problem->start.instance->kernel.root);
    KM_TRY(km_arena_check(problem->task.ctx, &scratch));
    KM_TRY(km_check_kernel(&problem->task, &problem->start));
    km_warn_of_fits(problem->task.ctx, candidate->fits, candidate->decoder.rule);
    km_describe_task(report, problem->start.method->name, kernel, problem->examples->schema);
    describe_parameters(report, problem);
    km_put(report, "rows", km_json_count(problem->task.count));
    KM_TRY(km_report_folds(problem, trial, false, report));
    if (problem->scoring.threshold.metric)
        km_put(report, "threshold_decision", km_json_number(candidate->held_out.boundary));
    km_put(report, "iterations", km_json_count(candidate->fits.solver_status.steps));
    km_put(report, "converged", json_boolean(candidate->fits.solver_status.outcome == KM_CONVERGED));
    return km_warn_of_width(problem->start.method, &problem->task, NULL, trial->skill);
}

km_status km_report_other_score(const km_examples *examples, const km_held_out *held_out, size_t folds, const char *key,
                                km_report *report)
{
    KM_SCRATCH(scratch);
    return judge(&scratch, held_out, examples, folds, key, report, &(verdict){0});
}

km_status km_report_holdout(const km_problem *problem, const km_examples *held_back, const km_held_out *held_out,
                            bool validated, km_report *report)
{
    KM_SCRATCH(scratch);
    km_context *ctx = problem->task.ctx;
    const km_criterion metric = held_out->scoring->metric;
    verdict result;
    KM_TRY(judge(&scratch, held_out, held_back, 1, "holdout", report, &result));
    if (!validated)
        tell_of_missed_classes(problem, &result.score);
    if (problem->start.method->target != KM_TARGET_NONE &&
        km_merit(metric, result.found) < km_merit(metric, result.baseline))
        km_warn(ctx, "on the rows of --holdout the model does worse than always giving their %s%s",
                baseline_name(&result.score),
                held_back->times
                    ? "; they may lie beyond the earlier rows, where only a kernel with linear follows a trend"
                    : "");
    return KM_OK;
}
