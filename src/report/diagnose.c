#include "report/diagnose.h"

#include "base/random.h"
#include "base/watch.h"
#include "fit/approximation.h"
#include "fit/repair.h"
#include "mercer/mercer.h"

#include <math.h>
#include <stdlib.h>

void km_warn_of_fits(km_context *ctx, km_fit_tally fits, km_rule rule)
{
    static const char *const causes[] = {
        [KM_OUT_OF_STEPS] =
            "at the limit of iterations; scale the features (--scale standard), or raise --max-iterations",
        [KM_OUT_OF_EPOCHS] =
            "with mistakes still in its last epoch; raise --epochs, or try --average or a narrower kernel",
        [KM_OUT_OF_TIME] = "at --max-time",
        [KM_STALLED] = "at the limit of rounding; scale the features (--scale standard), or regularise more",
    };
    if (fits.solver_status.outcome != KM_CONVERGED)
        km_warn(ctx, "the fit has not converged: it stopped %s", causes[fits.solver_status.outcome]);
    if (fits.jitter > 0)
        km_warn(ctx, "a jitter of %.3g was added to the noise, without which the matrix could not be factored",
                fits.jitter);
    const bool labels = rule == KM_RULE_LABELS;
    if (fits.uncalibrated && (rule == KM_RULE_PAIRS || labels))
        km_warn(ctx,
                "too few rows, or too little signal, to calibrate the probabilities of %zu %s%s%s; "
                "there they are only 1/(1 + exp(-decision))",
                fits.uncalibrated, labels ? "label" : "pair", fits.uncalibrated == 1 ? "" : "s",
                labels ? "" : " of classes");
    else if (fits.uncalibrated)
        km_warn(ctx, "too few rows to calibrate probabilities, so the model has none");
}

km_status km_check_kernel(const km_task *task, const km_recipe *recipe)
{
    KM_SCRATCH(scratch);
    KM_WATCH(task->ctx, km_check_cutoff(task->budget, task->ranks));
    if (recipe->method->kernel_use == KM_KERNEL_AS_WEIGHT || km_repairs(&recipe->parameters))
        return KM_OK;
    const bool repairable =
        recipe->method->kernel_use == KM_KERNEL_AS_PRODUCT && km_uses_precomputed(recipe->instance->kernel.root);
    const char *text = km_node_print(&scratch, recipe->instance->kernel.root);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    const km_status status = km_warn_unless_kernel(recipe->instance, text, recipe->parameters.seed,
                                                   repairable ? "the fit may be no optimum without --repair clip"
                                                              : "the fit may be no optimum");
    if (status == KM_ETIMEOUT)
        km_warn(task->ctx, "--max-time is too short to check that the kernel is one; kmercer does that");
    return status == KM_ETIMEOUT ? KM_OK : status;
}

/* Whether no probability differs from the first row's by more than a tenth of that. */
static km_status has_like_probabilities(km_context *ctx, km_ensemble fit, const uint32_t *rows, size_t count,
                                        bool *alike)
{
    KM_SCRATCH(scratch);
    const double little = 0.1;
    const km_decoder *decoder = fit.decoder;
    const size_t width = decoder->rule == KM_RULE_LABELS ? decoder->outputs : decoder->classes;
    double *outputs = km_alloc(&scratch, count, decoder->outputs * sizeof *outputs),
           *work = km_alloc(&scratch, km_max(km_probability_work(decoder), width), sizeof *work),
           *probabilities = km_alloc(&scratch, count, width * sizeof *probabilities);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_ensemble_outputs(fit, rows, count, outputs));
    for (size_t j = 0; j < count; j++)
        if (decoder->rule == KM_RULE_LABELS)
            km_decide_labels(decoder, outputs + j * decoder->outputs, work, probabilities + j * width);
        else
            km_probabilities(decoder, outputs + j * decoder->outputs, work, probabilities + j * width);
    *alike = true;
    for (size_t k = 0; k < count * width; k++)
        *alike &= fabs(probabilities[k] - probabilities[k % width]) <= little * probabilities[k % width];
    return KM_OK;
}

/* Whether `count` evenly spread training rows all get one prediction. */
static km_status predicts_alike(const km_task *task, km_ensemble fit, size_t count, bool *alike)
{
    KM_SCRATCH(scratch);
    const size_t width = km_gives_values(fit.decoder) ? fit.decoder->outputs : 0;
    uint32_t *rows = km_alloc(&scratch, count, sizeof *rows), *classes = km_alloc(&scratch, count, sizeof *classes);
    double *values = km_alloc(&scratch, count, width * sizeof *values);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t j = 0; j < count; j++)
        rows[j] = task->rows[j * task->count / count];
    if (width)
        KM_TRY(km_ensemble_outputs(fit, rows, count, values));
    else
        KM_TRY(km_ensemble_classes(fit, rows, count, classes, NULL));
    *alike = true;
    for (size_t j = 0; j < count; j++) {
        if (fit.decoder->rule == KM_RULE_LABELS)
            km_decide_labels(fit.decoder, values + j * width, values + j * width, NULL);
        *alike &= classes[j] == classes[0];
    }
    for (size_t k = 0; k < count * width; k++)
        *alike &= fabs(values[k] - values[k % width]) <= 1e-13 * fabs(values[k]);
    if (*alike && fit.decoder->rule != KM_RULE_VALUES && km_has_probabilities(fit.decoder))
        return has_like_probabilities(task->ctx, fit, rows, count, alike);
    return KM_OK;
}

km_status km_warn_if_constant(const km_task *task, const km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    KM_WATCH(task->ctx, km_check_cutoff(task->budget, task->ranks));
    km_summand summand;
    bool alike = fitted->decoder.rule < KM_RULE_INLIER; /* those with a target */
    km_status status = km_fitted_summand(&scratch, fitted, task, &summand);
    for (size_t count = 24, tried = 0; status == KM_OK && alike && tried < task->count; count *= 16)
        status = predicts_alike(task, (km_ensemble){&fitted->decoder, 1, &summand}, tried = km_min(count, task->count),
                                &alike);
    if (status == KM_OK && alike)
        km_warn(task->ctx, "the model is constant: it predicts the same for every training row; check the target, the "
                           "scaling and the kernel's width, or regularise less; --tune chooses both");
    return status == KM_ETIMEOUT ? KM_OK : status;
}

static uint32_t *spread_rows(km_arena *arena, const km_task *task, size_t count)
{
    uint32_t *rows = km_alloc(arena, count, sizeof *rows);
    for (size_t j = 0; rows && j < count; j++)
        rows[j] = task->rows[(j * task->count + km_mix(j) % task->count) / count]; /* out of step with any cycle */
    return rows;
}

enum { PROBES = 32, OTHERS = 128 };

/* Each is relative to K(x,x). */
typedef struct {
    double spread;  /* the mean of K(x,x) - K(x,z) */
    double row_sum; /* the median over x of the sum of |K(x,z)| over other rows, or enough of them */
} kernel_shape;

static double median_row_sum(double *sums, const double *diagonal, const uint32_t *probes, size_t count)
{
    for (size_t j = 0; j < count; j++)
        sums[j] = diagonal[probes[j]] > 0 ? fabs(sums[j]) / diagonal[probes[j]] : 1;
    qsort(sums, count, sizeof *sums, km_compare_doubles);
    return sums[count / 2];
}

static const double least_row_sum = 0.02, least_spread = 0.05;

static km_status measure_shape(const km_task *task, kernel_shape *shape)
{
    KM_SCRATCH(scratch);
    const size_t n = task->count, count = km_min(n, PROBES), others = km_min(n, OTHERS);
    const uint32_t *probes = spread_rows(&scratch, task, count), *rows = spread_rows(&scratch, task, others);
    const double *diagonal = km_gram_diagonal(task->gram, KM_LEFT);
    double *block = km_alloc(&scratch, others, count * sizeof *block), sums[PROBES] = {0}, apart = 0, size = 0;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(km_gram_block(task->gram, rows, others, probes, count, block, count));
    for (size_t k = 0; k < others * count; k++)
        if (rows[k / count] != probes[k % count]) {
            size += (diagonal[rows[k / count]] + diagonal[probes[k % count]]) / 2;
            apart += block[k];
            sums[k % count] += fabs(block[k]);
        }
    *shape =
        (kernel_shape){size > 0 && apart <= size ? 1 - apart / size : 1, median_row_sum(sums, diagonal, probes, count)};
    if (shape->row_sum >= least_row_sum || others == n)
        return KM_OK;
    double *ones = km_alloc_raw(&scratch, n, sizeof *ones); /* a row's neighbours may be among the rest */
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0; i < n; i++)
        ones[i] = 1;
    for (size_t j = 0; j < count; j++)
        sums[j] = -diagonal[probes[j]];
    KM_TRY(km_gram_product(task->gram, KM_DOUBLE, task->rows, ones, n, probes, count, sums));
    shape->row_sum = median_row_sum(sums, diagonal, probes, count);
    return KM_OK;
}

/* How far the regulariser lets a fit lean on the kernel, where 1 is usual. A nearly constant kernel is a linear one
 * made small, and does no harm if that makes up for it. */
static double inverse_regularisation(const km_method *method, const km_task *task)
{
    const double at_centre = 8; /* an axis is centred on a fit that is this much looser than the default */
    if (method->tune)
        return km_kernel_unit(task) / method->ridge(task, km_target_variance(task)) / 10;
    const km_axis axis = method->axes[0] ? method->axes[0](task) : (km_axis){0};
    if (!axis.name || axis.most <= 1) /* a share, such as nu, scales with the kernel */
        return INFINITY;
    if (axis.is_count)
        return 1;
    const double value = *(const double *)((const char *)task->parameters + axis.offset);
    return isnan(value) ? km_kernel_unit(task) : at_centre * pow(value / axis.centre, axis.roughness);
}

km_status km_training_skill(const km_task *task, const km_fitted *fitted, double *skill)
{
    KM_SCRATCH(scratch);
    const size_t count = km_min(task->count, 300);
    const km_scoring scoring = {task->ctx, task->targets, fitted->decoder.classes};
    const km_held_out seen =
        km_held_out_for(&scratch, &scoring, (km_selection){count, spread_rows(&scratch, task, count)});
    double *outputs = km_alloc(&scratch, count, fitted->decoder.outputs * sizeof *outputs);
    km_summand summand;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(km_fitted_summand(&scratch, fitted, task, &summand));
    KM_TRY(km_ensemble_outputs((km_ensemble){&fitted->decoder, 1, &summand}, seen.rows.rows, count, outputs));
    KM_TRY(km_record_outputs(&seen, &fitted->decoder, 0, count, outputs));
    const km_score score = km_held_out_score(&scratch, &seen, false);
    *skill = scratch.failed ? 0 : km_skill(&score);
    return km_arena_check(task->ctx, &scratch);
}

static km_status warn_of_width(const km_method *method, const km_task *task, const km_fitted *fitted, double skill)
{
    enum { FEWEST_ROWS = 10 };
    const double good = 0.9;
    kernel_shape shape;
    if (method->kernel_use == KM_KERNEL_AS_ORDER || task->count < FEWEST_ROWS || skill >= good)
        return KM_OK;
    KM_TRY(measure_shape(task, &shape));
    const char *remedy = method->target == KM_TARGET_NONE ? "change its width" : "--tune finds its width";
    if (shape.row_sum < least_row_sum)
        km_warn(task->ctx,
                "the kernel is nearly diagonal on these rows: it is so narrow that a row resembles no other, and a new "
                "row will get only the bias; scale the features, or %s",
                remedy);
    if (shape.spread >= least_spread || method->target == KM_TARGET_NONE ||
        !(shape.spread * inverse_regularisation(method, task) < least_spread))
        return KM_OK;
    if (fitted)
        KM_TRY(km_training_skill(task, fitted, &skill));
    if (!(skill >= good))
        km_warn(task->ctx,
                "the kernel is nearly constant on these rows: it is so wide that it varies by only %.2g of its size, "
                "and the fit is poor; %s",
                shape.spread, remedy);
    return KM_OK;
}

km_status km_warn_of_width(const km_method *method, const km_task *task, const km_fitted *fitted, double skill)
{
    KM_WATCH(task->ctx, km_check_cutoff(task->budget, task->ranks));
    const km_status status = warn_of_width(method, task, fitted, skill);
    return status == KM_ETIMEOUT ? KM_OK : status;
}
