#include "select/validate.h"

#include "base/parallel.h"
#include "learn/approximation.h"
#include "model/decide.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

km_status km_entrant_allocate(km_arena *arena, const km_contest *contest, km_entrant *entrant)
{
    const size_t points = contest->task.gram->sides[KM_LEFT].points->count;
    *entrant = (km_entrant){entrant->settings, entrant->knobs, .classes = km_alloc(arena, points, sizeof(uint32_t)),
                            .values = km_alloc(arena, points, km_value_width(contest) * sizeof(double))};
    return km_arena_check(contest->task.ctx, arena);
}

km_score km_entrant_score(km_arena *arena, const km_contest *contest, const km_entrant *entrant, size_t last_fold)
{
    const km_task *task = &contest->task;
    const size_t width = km_value_width(contest);
    km_score score =
        km_score_start(arena, contest->method->target == KM_TARGET_NONE ? 2 : task->targets->class_count, width);
    for (const uint32_t *row = task->rows; row < task->rows + task->count && !arena->failed; row++) {
        if (contest->fold_of[*row] >= last_fold)
            continue;
        if (!score.classes) {
            km_score_values(&score, task->targets->values + *row * width, entrant->values + *row * width);
            continue;
        }
        const uint32_t actual = km_actual_class(task->targets, *row);
        km_score_class(&score, actual, entrant->classes[*row]);
        if (!strcmp(contest->metric, "auc") && actual != KM_NONE)
            km_score_rank(&score, actual, entrant->values[*row]);
    }
    return score;
}

static km_status predict(const km_contest *contest, const km_gram *own, const km_fitted *fitted, km_selection held_out,
                         km_entrant *entrant)
{
    KM_SCRATCH(scratch);
    const km_machine *machine = &fitted->machine;
    const bool probable = machine->rule == KM_RULE_PAIRS && machine->calibration;
    const bool classes_only = machine->rule != KM_RULE_VALUES && !probable && strcmp(contest->metric, "auc") != 0;
    const size_t width = machine->outputs;
    uint32_t *classes = km_alloc(&scratch, held_out.count, sizeof *classes);
    double *outputs = km_alloc(&scratch, classes_only ? 0 : held_out.count, width * sizeof *outputs);
    double *work = km_alloc(&scratch, probable ? km_probability_work(machine) : 0, sizeof *work),
           probabilities[KM_MAX_CLASSES];
    km_gram gram;
    KM_TRY(km_arena_check(own->ctx, &scratch));
    KM_TRY(km_fitted_operator(&scratch, fitted, contest->task.schema, own, &gram));
    KM_TRY(classes_only ? km_machine_classify(machine, &gram, held_out.rows, held_out.count, classes)
                        : km_machine_evaluate(machine, &gram, held_out.rows, held_out.count, outputs));
    for (size_t j = 0; j < held_out.count; j++) {
        const size_t row = held_out.rows[j];
        if (classes_only) {
            entrant->classes[row] = classes[j];
        } else if (machine->rule == KM_RULE_VALUES) {
            memcpy(entrant->values + row * width, outputs + j * width, width * sizeof *outputs);
        } else {
            entrant->values[row] = outputs[j * width];
            entrant->classes[row] = probable ? km_probabilities(machine, outputs + j * width, work, probabilities)
                                             : km_decide(machine, outputs + j * width);
        }
    }
    return KM_OK;
}

/* The entrants of one kernel, in rising order of cost. */
typedef struct {
    km_contest *contest;
    km_task task;
    km_entrant **entrants;
    size_t count, first_fold, last_fold;
    size_t first_job; /* its folds are dealt out among the ranks from this number on */
} heat;

static km_status record(const heat *run, km_entrant *entrant, const km_fitted *fitted, km_status status)
{
    km_contest *contest = run->contest;
    km_context *ctx = contest->task.ctx;
    const bool impossible = contest->family && (status == KM_ENUMERIC || status == KM_EOPTION);
    char stage[sizeof contest->stage];
    KM_TRY(impossible ? KM_OK : status);
    if (contest->family && !impossible && fitted->ending.outcome == KM_OUT_OF_TIME)
        return KM_ECANCELLED;
    pthread_mutex_lock(&ctx->lock);
    if (impossible)
        entrant->status = status;
    else
        km_join_summaries(&entrant->summary, fitted);
    if (++entrant->folds_done == run->last_fold && contest->finished && !contest->task.ranks)
        contest->finished(contest, entrant);
    memcpy(stage, contest->stage, sizeof stage);
    pthread_mutex_unlock(&ctx->lock);
    const double done = (double)(++contest->fits_done * km_rank_count(contest->task.ranks));
    KM_TRY(km_progress(ctx, stage, contest->fits_planned ? fmin(done / (double)contest->fits_planned, 1) : 0));
    return contest->stopped || (contest->family && km_now() > contest->task.deadline) ? KM_ECANCELLED : KM_OK;
}

static km_status run_fold(const heat *run, size_t fold)
{
    KM_SCRATCH(scratch);
    KM_WARM_START(warm);
    km_task task = run->task;
    uint32_t *rows = km_alloc_raw(&scratch, task.count, sizeof *rows);
    km_selection held_out = {0, km_alloc_raw(&scratch, task.count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(task.ctx, &scratch));
    task.rows = rows;
    task.count = 0;
    task.warm = run->count > 1 ? &warm : NULL;
    for (const uint32_t *row = run->task.rows; row < run->task.rows + run->task.count; row++)
        *(run->contest->fold_of[*row] == fold ? &held_out.rows[held_out.count++] : &rows[task.count++]) = *row;
    for (size_t e = 0; e < run->count; e++) {
        KM_SCRATCH(fitting);
        km_fitted fitted = {0};
        task.settings = &run->entrants[e]->settings;
        km_status status = held_out.count ? km_learn(run->contest->method, &task, &fitting, &fitted) : KM_OK;
        if (status == KM_OK && held_out.count)
            status = predict(run->contest, task.gram, &fitted, held_out, run->entrants[e]);
        KM_TRY(record(run, run->entrants[e], &fitted, status));
    }
    return KM_OK;
}

static km_status run_folds(void *argument, size_t first, size_t last, size_t worker)
{
    const heat *run = argument;
    (void)worker;
    for (size_t fold = first; fold < last; fold++) {
        if (!km_is_mine(run->contest->task.ranks, run->first_job + fold))
            continue;
        const km_status status = run->contest->stopped ? KM_ECANCELLED : run_fold(run, run->first_fold + fold);
        if (status == KM_ECANCELLED)
            run->contest->stopped = true;
        KM_TRY(status);
    }
    return KM_OK;
}

/* Records one outcome for all that is left of every entrant's folds. */
static km_status settle(const heat *run, km_status status)
{
    km_status result = KM_OK;
    for (size_t e = 0; e < run->count; e++) {
        run->entrants[e]->folds_done = run->last_fold - 1;
        run->contest->fits_done += run->last_fold - run->first_fold - 1;
        const km_status recorded =
            record(run, run->entrants[e], &(km_fitted){0}, status == KM_OK ? run->entrants[e]->status : status);
        result = result == KM_OK ? recorded : result;
    }
    return result;
}

typedef struct {
    heat all;
    size_t *starts; /* of each kernel's entrants */
    bool together;  /* fits run side by side, and not each on all threads */
} programme;

static km_status run_heat(const programme *plan, heat run)
{
    KM_SCRATCH(scratch);
    const km_contest *contest = run.contest;
    const size_t folds = run.last_fold - run.first_fold;
    km_member member = {.gram = *run.task.gram};
    km_status status = KM_OK;
    if (km_has_shortcut(contest) && !km_is_mine(contest->task.ranks, run.first_job / folds))
        return KM_OK;
    if (contest->family) {
        km_family family = *contest->family;
        km_knobs knobs = *family.overrides.knobs;
        family.overrides.knobs = &knobs;
        knobs.values = run.entrants[0]->knobs;
        status = km_family_member(&scratch, &family, contest->method->precision, &member);
    }
    run.task.gram = &member.gram;
    if (status == KM_OK && km_has_shortcut(contest))
        return settle(&run, km_leave_one_out(contest, &run.task, run.entrants, run.count));
    if (status == KM_OK && run.count * folds > 3 && !km_approximates(run.task.settings))
        status = km_gram_store(&scratch, &member.gram, km_is_svm(contest->method) ? KM_SINGLE : KM_DOUBLE,
                               run.task.rows, run.task.count, &run.task.budget);
    return status == KM_OK ? km_parallel(run.task.ctx, folds, plan->together ? 1 : folds, run_folds, &run)
                           : settle(&run, status);
}

static km_status run_heats(void *argument, size_t first, size_t last, size_t worker)
{
    const programme *plan = argument;
    (void)worker;
    for (size_t h = first; h < last; h++) {
        heat run = plan->all;
        run.entrants += plan->starts[h];
        run.count = plan->starts[h + 1] - plan->starts[h];
        run.first_job = h * (run.last_fold - run.first_fold);
        KM_TRY(run_heat(plan, run));
    }
    return KM_OK;
}

static int compare_knobs(const km_entrant *a, const km_entrant *b, size_t count)
{
    int order = 0;
    for (size_t k = 0; k < count && !order; k++)
        order = km_compare_doubles(&a->knobs[k], &b->knobs[k]);
    return order;
}

static int running_order(const void *first, const void *second, void *knob_count)
{
    const km_entrant *a = *(km_entrant *const *)first, *b = *(km_entrant *const *)second;
    int order = compare_knobs(a, b, *(const size_t *)knob_count);
    order = order ? order : km_compare_doubles(&a->settings.epsilon, &b->settings.epsilon);
    return order ? order : km_compare_doubles(&a->settings.cost, &b->settings.cost);
}

km_status km_validate(km_contest *contest, km_entrant **entrants, size_t count, size_t last_fold)
{
    enum { SMALL = 2000 }; /* rows; a larger fit can keep every thread busy by itself */
    KM_SCRATCH(scratch);
    km_context *ctx = contest->task.ctx;
    size_t knobs = contest->family ? contest->family->overrides.knobs->names.count : 0, heats = 0;
    if (!count || entrants[0]->folds_done >= last_fold)
        return KM_OK;
    programme plan = {{contest, contest->task, entrants, count, entrants[0]->folds_done, last_fold},
                      .starts = km_alloc(&scratch, count + 1, sizeof(size_t))};
    KM_TRY(km_arena_check(ctx, &scratch));
    qsort_r(entrants, count, sizeof(km_entrant *), running_order, &knobs);
    for (size_t e = 1; e <= count; e++)
        if (e == count || compare_knobs(entrants[e - 1], entrants[e], knobs))
            plan.starts[++heats] = e;
    const double features = (double)km_basis_size(contest->task.settings);
    const double n = (double)contest->task.count, share = (double)contest->task.budget / (double)ctx->threads;
    const size_t jobs =
        heats * (km_has_shortcut(contest) ? 1 : last_fold - plan.all.first_fold) / km_rank_count(contest->task.ranks);
    plan.together =
        (n <= SMALL || jobs >= 2 * ctx->threads) && share >= 3 * pow(fmax(n, 2 * features), 2) * sizeof(double);
    plan.all.task.budget /= plan.together ? ctx->threads : 1;
    plan.all.task.stage = NULL;
    plan.all.task.ranks = NULL;
    const km_status status = km_parallel(ctx, heats, plan.together ? 1 : heats, run_heats, &plan);
    contest->stopped = status == KM_ECANCELLED;
    KM_TRY(contest->family && contest->stopped ? KM_OK : status);
    return contest->task.ranks ? km_pool_results(contest, entrants, count, plan.all.first_fold, last_fold) : KM_OK;
}
