#include "api/pipeline.h"

#include "api/members.h"
#include "api/pose.h"
#include "api/seen_rows.h"
#include "api/sift.h"
#include "api/uncertainty.h"
#include "auto/auto.h"
#include "auto/equal_rows.h"
#include "explain/mean_row.h"
#include "fit/precision.h"
#include "report/choice.h"
#include "report/describe.h"
#include "report/diagnose.h"
#include "report/tables.h"
#include "report/verdict.h"
#include "validate/false_alarms.h"
#include "validate/latest.h"
#include "validate/threshold.h"

static km_status split(km_arena *arena, const km_plan *plan, const km_examples *examples, km_folds *folds)
{
    enum { ALARM_FOLDS = 20 }; /* a fit to fewer rows finds more of the others odd, so each must lack few */
    *folds = (km_folds){0};
    if (!plan->enough_held_out)
        return KM_OK;
    size_t wanted = plan->options.search.folds;
    if (wanted == KM_UNSET && plan->enough_held_out < SIZE_MAX && !examples->times)
        wanted = km_count_folds(examples->points->count, plan->enough_held_out);
    if (plan->options.fit.false_alarm > 0 && plan->options.search.folds == KM_UNSET && !examples->times)
        wanted = km_min(ALARM_FOLDS, km_max(examples->groups ? examples->group_count : examples->points->count, 2));
    KM_TRY(km_make_folds(plan->ctx, arena, examples, wanted, plan->options.fit.seed, folds));
    *folds = km_first_folds(folds, plan->enough_held_out);
    return KM_OK;
}

/* The plan's strategy proposes candidates, validates them on the folds, and chooses. */
static km_status choose(km_arena *arena, const km_plan *plan, const km_problem *problem, const km_folds *folds,
                        km_search *search, km_choice *choice)
{
    km_search_start(arena, problem, folds, search);
    *choice = (km_choice){.examples = problem->examples, .error_ratio = 1};
    if (problem->by_target)
        return km_choose_for_each_target(search, plan->strategy, choice);
    KM_TRY(plan->strategy(search, choice));
    if (plan->strategy == km_climb || plan->strategy == km_search_grid)
        KM_TRY(km_nest(search, plan->strategy, choice));
    const double false_alarm = plan->options.fit.false_alarm;
    if (false_alarm > 0 && choice->nested)
        KM_TRY(km_choose_alarm_boundary(&choice->nested->candidate.held_out, false_alarm));
    if (false_alarm > 0 && choice->validated)
        KM_TRY(km_choose_alarm_boundary(&choice->validated->candidate.held_out, false_alarm));
    return choice->validated ? km_nest_boundary(&km_scored_trial(choice)->candidate.held_out) : KM_OK;
}

/* All that leads up to a choice. It must not move. */
typedef struct {
    km_examples training, held_back;
    km_problem problem;
    bool seen; /* the kernel of --kernel-from was learned from these rows */
    km_folds folds;
    km_search search;
    km_choice choice;
} deliberation;

/* The stages that a fit and a score share. `lasting` is as in km_pose. */
static km_status deliberate(km_arena *lasting, km_arena *arena, const km_plan *plan, const km_examples *examples,
                            deliberation *run)
{
    KM_TRY(km_sift(arena, plan, examples, &run->training, &run->held_back));
    KM_TRY(km_pose(lasting, arena, plan, &run->training, &run->problem));
    KM_TRY(km_find_seen_rows(plan, &run->training, &run->held_back, &run->seen));
    KM_TRY(split(arena, plan, run->problem.examples, &run->folds));
    return choose(arena, plan, &run->problem, &run->folds, &run->search, &run->choice);
}

/* What a row's sum is usually off by: on the scale of the members for values, and else 1. */
static double usual_error(const km_problem *problem, const km_trial *trial)
{
    const km_targets *targets = problem->task.targets;
    const km_selection rows = trial->candidate.held_out.rows;
    double least = km_are_discrete(targets) ? 1 : (double)INFINITY;
    for (size_t t = 0; t < targets->columns && !km_are_discrete(targets); t++) {
        double mean = 0;
        for (size_t j = 0; j < rows.count; j++)
            mean += fabs(km_trial_outputs(trial)[j * targets->columns + t] -
                         targets->values[rows.rows[j] * targets->columns + t]) /
                    (double)rows.count;
        least = fmin(least, mean);
    }
    return least;
}

/* From a choice to a model that predicts. The search's problem has the targets on the scale that it chose. */
static km_status build(const km_plan *plan, const km_examples *examples, const deliberation *run, km_report *report,
                       km_model *model)
{
    const km_problem *problem = run->search.problem;
    KM_TRY(km_fit_members(plan, problem, &run->choice, report, model));
    KM_TRY(km_finish_decoder(plan, examples, &run->choice, report, model));
    if (plan->strategy == km_learn_kernel && km_wants_committee(problem))
        KM_TRY(km_choose_precisions(plan->ctx, run->choice.examples->points,
                                    usual_error(problem, run->choice.validated), model));
    return km_remember_equal_rows(problem, &run->choice, model);
}

/* Repeats the fit on the earlier rows, with fewer folds, and predicts the latest. */
static km_status look_forward(km_arena *arena, const km_plan *plan, const deliberation *run, km_report *report,
                              km_all_evidence *evidence)
{
    enum { FEWER = 3 };
    km_model model = {0};
    KM_SCRATCH(scratch);
    KM_REPORT(unread);
    KM_MUTE(plan->ctx);
    const km_examples *all = run->problem.examples;
    const km_column *date = all->times || plan->strategy != km_learn_kernel ? NULL : km_find_date(all);
    km_examples earlier, *latest = km_alloc(arena, 1, sizeof *latest);
    km_plan brief = *plan;
    deliberation again = {0};
    km_arena_nest(&scratch, &model.arena);
    if (!latest || scratch.failed)
        return km_out_of_memory(plan->ctx);
    if (date && !all->spool &&
        !km_budget_expired(km_budget_share(plan->budget, KM_SHARE_FOR_FIRST_FIT), run->problem.task.ranks))
        KM_TRY(km_split_by_date(plan->ctx, arena, all, date, &earlier, latest));
    if (!date || !latest->points)
        return KM_OK;
    brief.enough_held_out = km_pieces(run->folds.scored.count, FEWER);
    brief.budget = km_budget_left(plan->budget);
    earlier.held_back = NULL;
    KM_TRY(km_pose(&scratch, &scratch, &brief, &earlier, &again.problem));
    KM_TRY(split(&scratch, &brief, again.problem.examples, &again.folds));
    KM_TRY(choose(&scratch, &brief, &again.problem, &again.folds, &again.search, &again.choice));
    KM_TRY(build(&brief, &earlier, &again, &unread, &model));
    KM_TRY(km_gather_evidence(arena, &run->problem, &model, latest, &evidence->latest));
    evidence->date = (uint32_t)date->position;
    km_put(report, "date", json_string(date->name));
    return km_report_other_score(latest, &evidence->latest.held_out, 1, "latest", report);
}

/* Scores the model on what rows there are besides the folds', and learns its errors from them all. */
static km_status assess(const km_plan *plan, const deliberation *run, km_report *report, km_model *model)
{
    KM_SCRATCH(arena);
    const km_trial *scored = run->seen ? NULL : km_scored_trial(&run->choice);
    km_all_evidence evidence = {0};
    if (scored)
        evidence.folds = (km_evidence){run->problem.examples, scored->candidate.held_out};
    KM_TRY(km_gather_evidence(&arena, &run->problem, model, &run->held_back, &evidence.holdout));
    if (evidence.holdout.examples)
        KM_TRY(km_report_holdout(&run->problem, &run->held_back, &evidence.holdout.held_out, run->choice.validated,
                                 report));
    const km_status status = look_forward(&arena, plan, run, report, &evidence);
    if (status == KM_EMEMORY) /* the earlier rows alone may not suit a fit, and the model does without it */
        return status;
    return km_learn_uncertainty(&run->problem, &run->choice, &evidence, model);
}

km_status km_fit_model(const km_plan *plan, const km_examples *examples, km_model *model)
{
    KM_SCRATCH(arena);
    KM_REPORT(report);
    KM_TABLES(tables);
    deliberation run = {0};

    KM_TRY(km_open_tables(&plan->options, plan->ctx, &plan->scoring, plan->enough_held_out, &tables));
    KM_TRY(deliberate(&model->arena, &arena, plan, examples, &run));
    KM_TRY(build(plan, examples, &run, &report, model));
    KM_TRY(km_report_choice(&run.search, &run.choice, &report, model));
    KM_TRY(km_keep_feature_means(plan->ctx, run.choice.examples->points, plan->strategy == km_learn_kernel, model));
    KM_TRY(km_report_columns(run.search.problem, &run.choice, model, &report));
    KM_TRY(km_mark_seen_rows(plan, &run.choice, run.seen, &report, model));
    KM_TRY(assess(plan, &run, &report, model));
    KM_TRY(km_write_tables(&run.search, &run.choice, &tables));
    model->fit = json_incref(report.root);
    return model->fit ? KM_OK : km_out_of_memory(plan->ctx);
}

static void copy_predictions(const km_examples *examples, const km_held_out *held_out, double *predictions)
{
    const km_scoring *scoring = held_out->scoring;
    const size_t width = scoring->classes ? 1 : scoring->targets->columns;
    for (size_t j = 0; j < held_out->rows.count; j++) {
        const double *numbers = held_out->numbers + j * held_out->width;
        double *out = predictions + examples->points->origins[held_out->rows.rows[j]] * width;
        for (size_t t = 0; t < width; t++)
            out[t] = scoring->classes ? km_class_number(examples->schema, (size_t)numbers[KM_HELD_CLASS])
                                      : numbers[t + (km_scores_values(scoring) ? 0 : KM_HELD_LABELS)];
    }
}

km_status km_score_on_folds(const km_plan *plan, const km_examples *examples, double *predictions, km_report **report)
{
    KM_SCRATCH(arena);
    KM_REPORT(built);
    KM_TABLES(tables);
    deliberation run = {0};

    KM_TRY(km_open_tables(&plan->options, plan->ctx, &plan->scoring, true, &tables));
    KM_TRY(deliberate(&arena, &arena, plan, examples, &run));
    KM_TRY(km_report_validation(&run.problem, run.choice.validated, &built));
    KM_TRY(km_write_tables(&run.search, &run.choice, &tables));
    if (predictions)
        copy_predictions(run.problem.examples, &run.choice.validated->candidate.held_out, predictions);
    return km_report_hand_over(plan->ctx, &built, report);
}
