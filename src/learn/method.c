#include "learn/method.h"

#include "base/accumulator.h"
#include "base/serial_blas.h"
#include "base/text.h"
#include "learn/approximation.h"
#include "learn/labels.h"
#include "learn/response.h"

#include <math.h>

/* Gives every class that has rows the same total weight, and keeps the overall total. */
static void balance(const km_task *task, double *weights)
{
    const uint32_t *classes = task->targets->classes;
    double totals[KM_MAX_CLASSES] = {0}, total = 0, present = 0;
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++) {
        present += totals[classes[*row]] == 0;
        totals[classes[*row]] += weights[*row];
        total += weights[*row];
    }
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++)
        weights[*row] *= total / (present * totals[classes[*row]]);
}

km_status km_weigh_rows(km_arena *arena, const km_task *task, km_task *weighted)
{
    const km_targets *targets = task->targets;
    double *weights = km_alloc(arena, task->point_count, sizeof *weights);
    KM_TRY(km_arena_check(task->ctx, arena));
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++)
        weights[*row] = targets->weights ? targets->weights[*row] : 1;
    /* Each label weighs its own two classes. */
    const double *factors = targets->multilabel ? NULL : task->class_factors;
    if (task->parameters->balanced && !targets->multilabel)
        balance(task, weights);
    *weighted = *task;
    weighted->weights = weights;
    weighted->count = 0;
    for (const uint32_t *row = task->rows; row < task->rows + task->count; row++) {
        weights[*row] *= factors ? factors[targets->classes[*row]] : 1;
        weighted->count += weights[*row] > 0;
    }
    if (!weighted->count)
        return km_fail(task->ctx, KM_EOPTION, "the class weights leave no row to learn from");
    if (weighted->count == task->count)
        return KM_OK;
    uint32_t *rows = km_alloc_raw(arena, weighted->count, sizeof *rows);
    weighted->rows = rows;
    for (const uint32_t *row = task->rows; rows && row < task->rows + task->count; row++)
        if (weights[*row] > 0)
            *rows++ = *row;
    return km_arena_check(task->ctx, arena);
}

km_status km_run_method(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted)
{
    if (task->targets->multilabel && method->target == KM_TARGET_CLASSES)
        return km_fit_each_label(method, task, arena, fitted);
    return (task->approximation ? method->fit_features : method->fit)(task, arena, fitted);
}

/* Less what is counted in the documented cost of a row. */
static size_t count_workspace(const km_method *method, const km_task *task)
{
    enum { BYTES_OF_A_ROW = 100 };
    const size_t bytes = method->workspace
                             ? method->workspace(task)
                             : method->vectors * task->count * km_response_width(task->targets) * sizeof(double);
    return task->spool && method->streams ? 0 : bytes - km_min(bytes, BYTES_OF_A_ROW * task->count);
}

void km_warn_of_workspace(const km_method *method, const km_task *task)
{
    enum { NEGLIGIBLE = 8 << 20 };
    char needed[KM_NUMBER_SIZE];
    const size_t bytes = count_workspace(method, task);
    if (bytes > NEGLIGIBLE && bytes - NEGLIGIBLE > task->budget)
        km_warn(task->ctx, "%s needs about %s of its own for these %zu rows, and will go past --memory", method->name,
                km_format_bytes((double)bytes, needed), task->count);
}

km_status km_learn(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SERIAL_BLAS;
    KM_SCRATCH(scratch);
    km_task weighted;
    KM_TRY(km_weigh_rows(&scratch, task, &weighted));
    if (!km_approximates(task->parameters)) /* else the budget is for the basis, and chooses it */
        weighted.budget -= km_min(count_workspace(method, task), task->budget - task->budget / 4);
    *fitted = (km_fitted){.arena = arena,
                          .expansion = {.rule = method->rule,
                                        .classes = task->targets->class_count,
                                        .form = method->form,
                                        .multilabel = task->targets->multilabel}};
    KM_TRY(km_approximates(task->parameters) ? km_learn_approximately(method, &weighted, arena, fitted)
                                             : km_run_method(method, &weighted, arena, fitted));
    if (task->targets->multilabel)
        fitted->expansion.link = method->class_link;
    return km_arena_check(task->ctx, arena);
}

/* The sums are scaled, as they may overflow where the mean and the variance do not. */
double km_target_variance(const km_task *task)
{
    const km_targets *targets = task->targets;
    double variance = 0;
    for (size_t o = 0; o < targets->columns; o++) {
        km_accumulator sum = {0}, squares = {0}, total = {0};
        for (const uint32_t *row = task->rows; row < task->rows + task->count; row++) {
            const double weight = targets->weights ? targets->weights[*row] : 1;
            km_accumulate(&sum, weight, targets->values[*row * targets->columns + o]);
            km_accumulate(&total, weight, 1);
        }
        const double mean = km_accumulated_ratio(sum, total);
        for (const uint32_t *row = task->rows; row < task->rows + task->count; row++) {
            const double deviation = (targets->values[*row * targets->columns + o] - mean) *
                                     (targets->weights ? sqrt(targets->weights[*row]) : 1);
            km_accumulate(&squares, deviation, deviation);
        }
        variance += km_accumulated_ratio(squares, total) / (double)targets->columns;
    }
    return variance;
}

km_limits km_task_limits(const km_task *task, double tolerance)
{
    const km_fit_parameters *parameters = task->parameters;
    return (km_limits){.tolerance = isnan(parameters->tolerance) ? tolerance : parameters->tolerance,
                       .steps =
                           parameters->max_iterations == KM_UNSET ? (double)NAN : (double)parameters->max_iterations,
                       .deadline = task->deadline,
                       .stage = task->is_part ? NULL : task->stage,
                       .ranks = task->ranks,
                       .search_steps = parameters->search_steps};
}

void km_join_summaries(km_fitted *summary, const km_fitted *fitted)
{
    km_join_solver_statuses(&summary->solver_status, fitted->solver_status);
    summary->jitter = fmax(summary->jitter, fitted->jitter);
    if (fitted->uncalibrated > summary->uncalibrated) {
        summary->uncalibrated = fitted->uncalibrated;
        summary->expansion.rule = fitted->expansion.rule;
        summary->expansion.multilabel = fitted->expansion.multilabel;
    }
}

void km_warn_of_solver_status(km_context *ctx, const km_fitted *fitted)
{
    static const char *const causes[] = {
        [KM_OUT_OF_STEPS] =
            "at the limit of iterations; scale the features (--scale standard), or raise --max-iterations",
        [KM_OUT_OF_EPOCHS] =
            "with mistakes still in its last epoch; raise --epochs, or try --average or a narrower kernel",
        [KM_OUT_OF_TIME] = "at --max-time",
        [KM_STALLED] = "at the limit of rounding; scale the features (--scale standard), or regularise more",
    };
    if (fitted->solver_status.outcome != KM_CONVERGED)
        km_warn(ctx, "the fit has not converged: it stopped %s", causes[fitted->solver_status.outcome]);
    if (fitted->jitter > 0)
        km_warn(ctx, "a jitter of %.3g was added to the noise, without which the matrix could not be factored",
                fitted->jitter);
    const bool labels = fitted->expansion.multilabel;
    if (fitted->uncalibrated && (fitted->expansion.rule == KM_RULE_PAIRS || labels))
        km_warn(ctx,
                "too few rows, or too little signal, to calibrate the probabilities of %zu %s%s%s; "
                "there they are only 1/(1 + exp(-decision))",
                fitted->uncalibrated, labels ? "label" : "pair", fitted->uncalibrated == 1 ? "" : "s",
                labels ? "" : " of classes");
    else if (fitted->uncalibrated)
        km_warn(ctx, "too few rows to calibrate probabilities, so the model has none");
}

void km_record_fact(km_fitted *fitted, const char *name, double value)
{
    if (KM_RESERVE(fitted->arena, fitted->facts, fitted->fact_count + 1))
        fitted->facts[fitted->fact_count++] = (km_fact){name, value};
}

void km_join_solver_statuses(km_solver_status *whole, km_solver_status part)
{
    whole->outcome = part.outcome > whole->outcome ? part.outcome : whole->outcome;
    whole->steps += part.steps;
}

static km_status keep_rows(const km_task *task, km_arena *arena, const double *coefs, km_expansion *expansion)
{
    km_weights *weights = &expansion->weights;
    const size_t width = expansion->outputs;
    expansion->count = task->count;
    KM_TRY(km_expansion_allocate(task->ctx, arena, expansion, task->count * width));
    expansion->count = 0;
    for (size_t i = 0, end = 0; i < task->count; i++) {
        for (uint32_t o = 0; o < width; o++) {
            weights->outputs[end] = o;
            weights->values[end] = coefs[i * width + o];
            end += coefs[i * width + o] != 0 || expansion->point_weights;
        }
        if (end > weights->starts[expansion->count]) {
            expansion->support[expansion->count] = task->rows[i];
            weights->starts[++expansion->count] = end;
        }
    }
    return KM_OK;
}

km_status km_keep_support(const km_task *task, km_arena *arena, const double *coefs, km_expansion *expansion)
{
    KM_SCRATCH(scratch);
    if (!task->approximation)
        return keep_rows(task, arena, coefs, expansion);
    const km_basis *basis = &task->approximation->basis;
    const km_task of_basis = {.ctx = task->ctx, .rows = km_iota(&scratch, basis->size), .count = basis->size};
    double *own = km_clone(&scratch, coefs, basis->size, expansion->outputs * sizeof *own);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(km_basis_to_coefficients(task->ctx, basis, own, expansion->outputs));
    return keep_rows(&of_basis, arena, own, expansion);
}
