#include "validate/validate.h"

#include "base/parallel.h"
#include "base/watch.h"
#include "fit/approximation.h"
#include "fit/linear_head.h"
#include "gram/policy.h"
#include "points/folds.h"
#include "validate/leave_one_out.h"

#include <stdlib.h>
#include <string.h>

km_status km_candidate_start(km_arena *arena, const km_validation *validation, const km_folds *folds,
                             bool keeps_outputs, km_candidate *candidate)
{
    candidate->folds = *folds;
    candidate->fits = (km_fit_tally){0};
    candidate->held_out = km_held_out_for(arena, &validation->scoring, folds->scored);
    candidate->decoder = km_method_decoder(arena, candidate->recipe.method, validation->task.targets);
    candidate->outputs =
        keeps_outputs ? km_alloc(arena, folds->scored.count, candidate->decoder.outputs * sizeof(double)) : NULL;
    return km_arena_check(validation->task.ctx, arena);
}

typedef struct {
    const km_decoder *decoder;
    const km_held_out *held_out;
    size_t first;
} margin_keeper;

static void keep_margin(void *user, size_t j, const double *outputs)
{
    const margin_keeper *keeper = user;
    const km_held_out *held_out = keeper->held_out;
    double *numbers = held_out->numbers + (keeper->first + j) * held_out->width;
    const uint32_t actual = km_actual_class(held_out->scoring->targets, held_out->rows.rows[keeper->first + j]);
    numbers[KM_HELD_OUTPUT] = outputs[0];
    numbers[KM_HELD_MARGIN] = km_margin(keeper->decoder, outputs, actual);
    numbers[KM_HELD_LIKELIHOOD] = NAN;
}

static km_status find_outputs(const km_task *task, km_ensemble fit, km_selection rows, double *outputs)
{
    const double *offsets = task->parameters->offsets;
    const size_t width = fit.decoder->outputs;
    KM_TRY(km_ensemble_outputs(fit, rows.rows, rows.count, outputs));
    for (size_t at = 0; offsets && at < rows.count * width; at++)
        outputs[at] += offsets[rows.rows[at / width] * width + at % width];
    return KM_OK;
}

/* Where only the classes count, single precision mostly serves. */
static km_status predict_fold(const km_task *task, const km_fitted *fitted, size_t fold, km_candidate *candidate)
{
    KM_SCRATCH(scratch);
    const km_held_out *held_out = &candidate->held_out;
    const km_scoring *scoring = held_out->scoring;
    const km_selection rows = km_held_out_rows(&candidate->folds, fold);
    const size_t first = candidate->folds.starts[fold], width = fitted->decoder.outputs;
    km_summand summand;
    KM_TRY(km_fitted_summand(&scratch, fitted, task, &summand));
    const km_ensemble fit = {&fitted->decoder, 1, &summand};
    if (candidate->outputs)
        return find_outputs(task, fit, rows, candidate->outputs + first * width);
    if (!scoring->classes || !km_counts_classes(scoring->metric) || km_has_probabilities(&fitted->decoder) ||
        scoring->details || scoring->threshold.metric || task->parameters->false_alarm > 0) {
        double *outputs = km_alloc_raw(&scratch, rows.count, width * sizeof *outputs);
        KM_TRY(km_arena_check(task->ctx, &scratch));
        KM_TRY(find_outputs(task, fit, rows, outputs));
        return km_record_outputs(held_out, &fitted->decoder, first, rows.count, outputs);
    }
    uint32_t *classes = km_alloc(&scratch, rows.count, sizeof *classes);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(
        km_ensemble_classes(fit, rows.rows, rows.count, classes,
                            &(km_output_callback){keep_margin, &(margin_keeper){&fitted->decoder, held_out, first}}));
    for (size_t j = 0; j < rows.count; j++)
        held_out->numbers[(first + j) * held_out->width + KM_HELD_CLASS] = classes[j];
    return KM_OK;
}

/* The candidates of one kernel, in rising order of cost. */
typedef struct {
    km_validation *validation;
    km_task task;
    km_candidate **candidates;
    size_t count, first_fold, last_fold;
    const km_ranks *dealt; /* NULL, or the ranks that its folds are dealt among */
    size_t first_job;      /* from this number on */
    bool together;         /* fits run side by side, and not each on all threads */
} kernel_group;

/* Fits run concurrently and share the context's error, so each copies its own message until the scope ends. */
#define CAPTURE_FAILURE(name, its_fold)                                                                                \
    km_failure name __attribute__((cleanup(stop_capturing))) = {.fold = (its_fold)};                                   \
    km_current_job()->failure = (name).message

static void stop_capturing(const km_failure *failure)
{
    (void)failure;
    km_current_job()->failure = NULL;
}

static void keep_first_failure(km_failure *kept, const km_failure *other)
{
    const bool earlier =
        other->candidate != kept->candidate ? other->candidate < kept->candidate : other->fold < kept->fold;
    if (other->status != KM_OK && (kept->status == KM_OK || earlier))
        *kept = *other;
}

static void add_tally(km_fit_tally *whole, km_fit_tally part)
{
    whole->status = whole->status == KM_OK ? part.status : whole->status;
    whole->folds_done += part.folds_done;
    whole->uncalibrated = km_max(whole->uncalibrated, part.uncalibrated);
    whole->jitter = fmax(whole->jitter, part.jitter);
    km_join_solver_statuses(&whole->solver_status, part.solver_status);
}

/* A fit that is impossible, as with an infeasible nu, only rules its candidate out. */
static km_status record(const kernel_group *group, km_candidate *candidate, km_fit_tally fit, km_failure *failure)
{
    km_validation *validation = group->validation;
    km_context *ctx = group->task.ctx;
    char stage[sizeof validation->stage];
    if (fit.status != KM_ENUMERIC && fit.status != KM_EOPTION)
        KM_TRY(fit.status);
    if (validation->stops_early && fit.solver_status.outcome == KM_OUT_OF_TIME)
        return KM_ECANCELLED;
    failure->status = fit.status;
    failure->candidate = candidate->number;
    pthread_mutex_lock(&ctx->lock);
    keep_first_failure(&validation->failure, failure);
    add_tally(&candidate->fits, fit);
    const bool finished = candidate->fits.folds_done == group->last_fold;
    memcpy(stage, validation->stage, sizeof stage);
    pthread_mutex_unlock(&ctx->lock);
    if (finished && validation->finished && !group->dealt)
        KM_TRY(validation->finished(validation->user, candidate));
    const double done = (double)((validation->fits_done += fit.folds_done) * km_rank_count(group->dealt));
    KM_TRY(km_progress(ctx, stage, validation->fits_planned ? fmin(done / (double)validation->fits_planned, 1) : 0));
    const bool late = validation->stops_early && km_budget_expired(group->task.budget, group->task.ranks);
    return validation->stopped || late ? KM_ECANCELLED : KM_OK;
}

static km_status find_operator(km_arena *arena, km_recipe recipe, km_task *task)
{
    KM_TRY(km_provide_operator(arena, &recipe));
    task->gram = recipe.instance->gram;
    return KM_OK;
}

static km_status fit_fold(km_task task, size_t fold, km_candidate *candidate, km_fit_tally *tally)
{
    KM_SCRATCH(scratch);
    const km_recipe *recipe = candidate->in_folds ? &candidate->in_folds[fold] : &candidate->recipe;
    km_fitted fitted;
    task.parameters = &recipe->parameters;
    if (!km_held_out_rows(&candidate->folds, fold).count)
        return KM_OK;
    if (candidate->in_folds)
        KM_TRY(find_operator(&scratch, *recipe, &task));
    KM_TRY(km_learn(recipe->method, &task, &scratch, &fitted));
    tally->solver_status = fitted.solver_status;
    tally->uncalibrated = fitted.uncalibrated;
    tally->jitter = fitted.jitter;
    return predict_fold(&task, &fitted, fold, candidate);
}

static km_status run_fold(const kernel_group *group, size_t fold)
{
    KM_SCRATCH(scratch);
    KM_WARM_START(warm);
    km_task task = km_subtask(&group->task, km_training_rows(&scratch, &group->candidates[0]->folds, fold));
    KM_TRY(km_arena_check(task.ctx, &scratch));
    task.ranks = group->task.ranks;
    task.warm = group->count > 1 ? &warm : NULL;
    for (size_t c = 0; c < group->count; c++) {
        CAPTURE_FAILURE(failure, fold);
        km_fit_tally tally = {.folds_done = 1};
        tally.status = fit_fold(task, fold, group->candidates[c], &tally);
        KM_TRY(record(group, group->candidates[c], tally, &failure));
    }
    return KM_OK;
}

static km_status run_folds(void *argument, size_t first, size_t last, size_t worker)
{
    const kernel_group *group = argument;
    (void)worker;
    for (size_t fold = first; fold < last; fold++) {
        if (!km_is_mine(group->dealt, group->first_job + fold))
            continue;
        const km_status status = group->validation->stopped ? KM_ECANCELLED : run_fold(group, group->first_fold + fold);
        if (status == KM_ECANCELLED)
            group->validation->stopped = true;
        KM_TRY(status);
    }
    return KM_OK;
}

/* Records one outcome for all the folds of every candidate. */
static km_status settle(const kernel_group *group, km_status status, km_failure *failure)
{
    km_status result = KM_OK;
    for (size_t c = 0; c < group->count; c++) {
        km_candidate *candidate = group->candidates[c];
        const km_fit_tally all = {status == KM_OK ? candidate->fits.status : status,
                                  group->last_fold - group->first_fold};
        const km_status recorded = record(group, candidate, all, failure);
        result = result == KM_OK ? recorded : result;
    }
    return result;
}

/* The task's rows by class and then by fold, so that a fit reads a few long stretches of a stored row. */
static const uint32_t *storage_order(km_arena *arena, const km_task *task, const km_folds *folds)
{
    const uint32_t *rows = folds->scored.count == task->count ? folds->scored.rows : task->rows;
    const km_targets *targets = task->targets;
    return targets && targets->classes && targets->class_count
               ? km_sort_by_key(arena, rows, task->count, targets->classes, targets->class_count).rows
               : rows;
}

/* A ridge fit of a linear head has the Gram matrix of its features in place of K. */
static km_status store_matrix(km_arena *arena, const km_candidate *first, size_t fits, km_task *task)
{
    enum { MANY_FITS = 25 };
    const km_method *method = first->recipe.method;
    if (km_fits_head(method, task))
        return method->ridge ? km_share_feature_gram(arena, task, method->tune) : KM_OK;
    const km_gram *computed = task->gram;
    const uint32_t *rows = storage_order(arena, task, &first->folds);
    KM_TRY(km_arena_check(task->ctx, arena));
    if (method->rereads_entries && method->rereads_entries(task))
        return km_gram_store(arena, &task->gram, KM_DOUBLE, KM_READ_MANY_PASSES, rows, task->count, &task->memory);
    if (fits >= MANY_FITS && method->profile->stored == KM_SINGLE)
        KM_TRY(km_gram_store(arena, &task->gram, KM_DOUBLE, KM_READ_MANY_FITS, rows, task->count, &task->memory));
    if (task->gram != computed)
        return KM_OK;
    return km_gram_store(arena, &task->gram, method->profile->stored, KM_READ_SUBSETS, rows, task->count,
                         &task->memory);
}

static bool takes_shortcut(const km_validation *validation, const km_candidate *candidate)
{
    return !candidate->in_folds && !candidate->outputs &&
           km_has_shortcut(candidate->recipe.method, &validation->task, &candidate->folds);
}

static km_status run_kernel_group(kernel_group group)
{
    enum { FEWEST_FITS_TO_STORE = 4 };
    KM_SCRATCH(scratch);
    const km_candidate *first = group.candidates[0];
    const size_t folds = group.last_fold - group.first_fold;
    const bool shortcut = takes_shortcut(group.validation, first);
    CAPTURE_FAILURE(failure, group.first_fold);
    if (shortcut && !km_is_mine(group.dealt, group.first_job / folds))
        return KM_OK;
    km_status status = first->in_folds ? KM_OK : find_operator(&scratch, first->recipe, &group.task);
    const bool by_head = status == KM_OK && !first->in_folds && !first->outputs &&
                         km_has_head_shortcut(first->recipe.method, &group.task, &first->folds);
    if (by_head && !km_is_mine(group.dealt, group.first_job / folds))
        return KM_OK;
    if (status == KM_OK && (shortcut || by_head))
        return settle(&group, km_leave_one_out(&group.task, group.candidates, group.count), &failure);
    if (status == KM_OK && !first->in_folds && group.count * folds >= FEWEST_FITS_TO_STORE &&
        !km_approximates(group.task.parameters))
        status = store_matrix(&scratch, first, group.count * folds, &group.task);
    return status == KM_OK ? km_parallel(group.task.ctx, folds, group.together ? 1 : folds, run_folds, &group)
                           : settle(&group, status, &failure);
}

typedef struct {
    kernel_group all;
    size_t *starts; /* of each kernel's candidates */
} schedule;

static km_status run_kernel_groups(void *argument, size_t first, size_t last, size_t worker)
{
    const schedule *plan = argument;
    (void)worker;
    for (size_t k = first; k < last; k++) {
        kernel_group group = plan->all;
        group.candidates += plan->starts[k];
        group.count = plan->starts[k + 1] - plan->starts[k];
        group.first_job = k * (group.last_fold - group.first_fold);
        KM_TRY(run_kernel_group(group));
    }
    return KM_OK;
}

/* 0 for two that share their operators and their warm starts. */
static int compare_kernels(const km_candidate *a, const km_candidate *b)
{
    const km_recipe *x = a->in_folds ? a->in_folds : &a->recipe, *z = b->in_folds ? b->in_folds : &b->recipe;
    int order = strcmp(x->method->name, z->method->name);
    order = order ? order : strcmp(x->kernel->source, z->kernel->source);
    for (size_t k = 0; !order && x->hyperparameters && k < x->kernel->overrides.hyperparameters->names.count; k++)
        order = km_compare_doubles(&x->hyperparameters[k], &z->hyperparameters[k]);
    return order;
}

static int running_order(const void *first, const void *second)
{
    const km_candidate *a = *(km_candidate *const *)first, *b = *(km_candidate *const *)second;
    int order = compare_kernels(a, b);
    order = order ? order : km_compare_doubles(&a->recipe.parameters.epsilon, &b->recipe.parameters.epsilon);
    order = order ? order : km_compare_doubles(&a->recipe.parameters.cost, &b->recipe.parameters.cost);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* Gives every rank what each found. A prediction that another rank made is 0 here, so a sum gathers them. */
static km_status pool_candidate(const kernel_group *all, km_candidate *candidate)
{
    const size_t first = candidate->folds.starts[all->first_fold],
                 rows = candidate->folds.starts[all->last_fold] - first;
    const size_t width = candidate->outputs ? candidate->decoder.outputs : candidate->held_out.width;
    const km_fit_tally mine = candidate->fits;
    KM_TRY(km_sum(all->dealt, (candidate->outputs ? candidate->outputs : candidate->held_out.numbers) + first * width,
                  rows * width));
    candidate->fits = (km_fit_tally){.folds_done = all->first_fold};
    for (size_t rank = 0; rank < all->dealt->count; rank++) {
        km_fit_tally theirs = mine;
        KM_TRY(km_broadcast(all->dealt, rank, &theirs, sizeof theirs));
        theirs.folds_done -= all->first_fold;
        add_tally(&candidate->fits, theirs);
    }
    candidate->fits.folds_done =
        km_min(candidate->fits.folds_done, all->last_fold); /* each rank settles a bad kernel */
    if (candidate->fits.folds_done < all->last_fold || !all->validation->finished)
        return KM_OK;
    return all->validation->finished(all->validation->user, candidate);
}

static km_status pool_results(const kernel_group *all)
{
    km_validation *validation = all->validation;
    double stopped = validation->stopped;
    KM_TRY(km_sum(all->dealt, &stopped, 1));
    validation->stopped = stopped > 0;
    for (size_t rank = 0; rank < all->dealt->count; rank++) {
        km_failure theirs = validation->failure;
        KM_TRY(km_broadcast(all->dealt, rank, &theirs, sizeof theirs));
        keep_first_failure(&validation->failure, &theirs);
    }
    for (size_t c = 0; c < all->count; c++)
        KM_TRY(pool_candidate(all, all->candidates[c]));
    return KM_OK;
}

static km_status run_schedule(schedule *plan, size_t kernels)
{
    const km_validation *validation = plan->all.validation;
    km_context *ctx = plan->all.task.ctx;
    /* Ranks fit their folds alone, so here they have a cutoff too. */
    KM_WATCH(ctx, validation->stops_early ? km_budget_cutoff(plan->all.task.budget, plan->all.task.ranks)
                                          : km_current_cutoff());
    return km_parallel(ctx, kernels, plan->all.together ? 1 : kernels, run_kernel_groups, plan);
}

km_status km_validate(km_validation *validation, km_candidate **candidates, size_t count, size_t last_fold)
{
    enum { SMALL = 2000 }; /* rows; a larger fit can keep every thread busy by itself */
    KM_SCRATCH(scratch);
    const km_task *task = &validation->task;
    size_t kernels = 0;
    if (!count || candidates[0]->fits.folds_done >= last_fold || validation->stopped)
        return KM_OK;
    schedule plan = {{validation, km_subtask(task, candidates[0]->folds.rows), candidates, count,
                      candidates[0]->fits.folds_done, last_fold, task->ranks},
                     km_alloc(&scratch, count + 1, sizeof(size_t))};
    kernel_group *all = &plan.all;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    qsort(candidates, count, sizeof(km_candidate *), running_order);
    for (size_t c = 1; c <= count; c++)
        if (c == count || compare_kernels(candidates[c - 1], candidates[c]))
            plan.starts[++kernels] = c;
    const size_t threads = task->ctx->threads,
                 jobs = kernels * (takes_shortcut(validation, candidates[0]) ? 1 : last_fold - all->first_fold);
    const double n = (double)all->task.count, side = fmax(n, 2 * (double)km_basis_size(task->parameters->basis));
    if (jobs == 1 && candidates[0]->recipe.parameters.in_cells) { /* then the cells are dealt out instead */
        all->task.ranks = task->ranks;
        all->dealt = NULL;
    }
    all->together = jobs > 1 && (n <= SMALL || jobs / km_rank_count(task->ranks) >= 2 * threads) &&
                    (double)task->memory / (double)threads >= 3 * side * side * sizeof(double);
    all->task.memory /= all->together ? threads : 1;
    const km_status status = run_schedule(&plan, kernels);
    validation->stopped = validation->stops_early && (status == KM_ECANCELLED || status == KM_ETIMEOUT);
    if (!validation->stopped)
        KM_TRY(status);
    return all->dealt ? pool_results(all) : KM_OK;
}
