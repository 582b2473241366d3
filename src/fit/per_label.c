#include "fit/per_label.h"

#include "base/parallel.h"
#include "fit/approximation.h"
#include "fit/linear_head.h"
#include "gram/policy.h"
#include "model/decoder.h"

#include <stdatomic.h>
#include <string.h>

typedef struct {
    km_arena arena;
    km_fitted fitted;
} label_fit;

typedef struct {
    const km_method *method;
    km_task task;
    size_t count;
    label_fit *fits;
    atomic_size_t done;
} one_vs_rest;

km_targets km_label_targets(km_arena *arena, const km_targets *targets, size_t points, size_t label)
{
    uint32_t *classes = km_alloc_raw(arena, points, sizeof *classes);
    for (size_t i = 0; classes && i < points; i++)
        classes[i] = targets->values[i * targets->columns + label] > 0;
    return (km_targets){.class_count = 2, .classes = classes, .weights = targets->weights};
}

/* For a label that every row has, or none. Its probability is as if half a row more had gone each way. */
static km_status fit_constant(const km_task *task, bool present, label_fit *part)
{
    km_scorer *scorer = &part->fitted.scorer;
    const double log_odds = log(2 * (double)task->count + 1);
    scorer->outputs = 1;
    km_decoder *decoder = &part->fitted.decoder;
    if (task->parameters->probability && decoder->link == KM_LINK_NONE)
        decoder->calibration = km_clone(&part->arena, (double[]){log_odds, 0}, 2, sizeof(double));
    KM_TRY(km_scorer_allocate(task->ctx, &part->arena, scorer, 0));
    scorer->bias[0] = (present ? 1 : -1) * (decoder->link == KM_LINK_LOGIT ? log_odds : 1);
    return KM_OK;
}

static km_status fit_label(const one_vs_rest *all, size_t label)
{
    KM_SCRATCH(scratch);
    label_fit *part = &all->fits[label];
    km_task task = all->task, weighted;
    const km_targets targets = km_label_targets(&scratch, task.targets, task.point_count, label);
    const char *name = km_target_name(task.schema, label);
    km_buffer lacking = {.arena = &scratch};
    km_append(&lacking, "not %s", name);
    if (!targets.classes || scratch.failed)
        return km_out_of_memory(task.ctx);
    km_schema schema = *task.schema;
    schema.classes = (km_levels){.count = 2, .names = (const char *[]){lacking.text, name}}; /* for messages */
    const double factors[] = {1, task.class_factors ? task.class_factors[label] : 1};
    km_warm_start warm = {.count = 1, .problems = task.warm ? task.warm->problems + label : NULL};
    task.schema = &schema;
    task.targets = &targets;
    task.class_factors = factors;
    task.warm = task.warm ? &warm : NULL;
    part->fitted = (km_fitted){.arena = &part->arena,
                               .scorer = {.outputs = 1},
                               .decoder = km_method_decoder(&part->arena, all->method, &targets)};
    size_t having = 0;
    for (size_t i = 0; i < task.count; i++)
        having += targets.classes[task.rows[i]];
    if (!having || having == task.count)
        return fit_constant(&task, having, part);
    KM_TRY(km_weigh_rows(&scratch, &task, &weighted));
    KM_TRY(km_run_method(all->method, &weighted, &part->arena, &part->fitted));
    return km_arena_check(task.ctx, &part->arena);
}

static km_status fit_some(void *argument, size_t first, size_t last, size_t worker)
{
    one_vs_rest *all = argument;
    (void)worker;
    for (size_t label = first; label < last; label++) {
        KM_TRY(fit_label(all, label));
        if (all->task.stage)
            KM_TRY(km_progress(all->task.ctx, "labels", (double)++all->done / (double)all->count));
    }
    return KM_OK;
}

/* Turns the labels' lists of points into the points' lists of labels. */
static km_status join_supports(const one_vs_rest *all, km_arena *arena, km_scorer *whole)
{
    KM_SCRATCH(scratch);
    const km_task *task = &all->task;
    const size_t points = task->approximation ? task->approximation->basis.size : task->point_count;
    size_t *next = km_alloc(&scratch, points, sizeof *next), terms = 0;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t label = 0; label < all->count; label++) {
        const km_scorer *part = &all->fits[label].fitted.scorer;
        for (size_t k = 0; k < part->count; k++)
            whole->count += !next[part->support[k]]++;
        terms += part->count;
    }
    KM_TRY(km_scorer_allocate(task->ctx, arena, whole, terms));
    size_t *starts = whole->weights.starts;
    for (uint32_t point = 0, found = 0; point < points; point++)
        if (next[point]) {
            starts[found + 1] = starts[found] + next[point];
            next[point] = starts[found];
            whole->support[found++] = point;
        }
    for (uint32_t label = 0; label < all->count; label++) {
        const km_scorer *part = &all->fits[label].fitted.scorer;
        for (size_t k = 0; k < part->count; k++) {
            const size_t at = next[part->support[k]]++;
            whole->weights.outputs[at] = label;
            whole->weights.values[at] = part->weights.values[k];
        }
    }
    return KM_OK;
}

/* Sets the labels' weights side by side. A constant label has none. */
static km_status join_heads(const one_vs_rest *all, km_arena *arena, km_scorer *whole)
{
    KM_SCRATCH(scratch);
    const size_t features = km_gram_factor(all->task.gram)->columns;
    double *weights = km_alloc(&scratch, features + 1, all->count * sizeof *weights);
    KM_TRY(km_arena_check(all->task.ctx, &scratch));
    for (size_t label = 0; label < all->count; label++) {
        const km_scorer *part = &all->fits[label].fitted.scorer;
        for (size_t k = 0; k < part->feature_count; k++)
            weights[k * all->count + label] = part->feature_weights[k];
    }
    return km_keep_linear_head(&all->task, arena, weights, weights + features * all->count, all->count, whole);
}

static km_status join_fits(const one_vs_rest *all, km_arena *arena, km_fitted *fitted)
{
    km_scorer *whole = &fitted->scorer;
    km_decoder *decoder = &fitted->decoder;
    if (all->fits[0].fitted.decoder.calibration)
        decoder->calibration = km_alloc(arena, km_calibration_size(decoder), sizeof(double));
    KM_TRY((all->task.needs_rows ? join_supports : join_heads)(all, arena, whole));
    for (size_t label = 0; label < all->count; label++) {
        const km_fitted *part = &all->fits[label].fitted;
        whole->bias[label] = part->scorer.bias[0];
        if (decoder->calibration)
            memcpy(decoder->calibration + 2 * label, part->decoder.calibration, 2 * sizeof(double));
        km_join_fit(fitted, part);
    }
    return KM_OK;
}

km_status km_fit_each_label(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted)
{
    enum { FEWEST_TO_STORE = 3 }; /* labels; one fit reads only a part of the matrix */
    KM_SCRATCH(scratch);
    const size_t count = task->targets->columns;
    one_vs_rest all = {method, *task, count, .fits = km_alloc(&scratch, count, sizeof(label_fit))};
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(km_reserve_warm_starts(task, count));
    if (count >= FEWEST_TO_STORE && !task->approximation && !task->ranks && !km_gram_factor(task->gram))
        KM_TRY(km_gram_store(&scratch, &all.task.gram, method->profile->stored, KM_READ_SUBSETS, task->rows,
                             task->count, &all.task.memory));
    /* SMO's subproblems take one thread, so its labels run side by side. Ranks share each fit, and so keep in step. */
    const bool together = method->profile->serial && km_has_operator(task) && !task->ranks;
    all.task.memory /= together ? km_min(task->ctx->threads, count) : 1;
    all.task.is_part = true;
    all.task.needs_rows = !km_fits_head(method, task);
    km_status status = together ? km_parallel(task->ctx, count, 1, fit_some, &all) : fit_some(&all, 0, count, 0);
    if (status == KM_OK)
        status = join_fits(&all, arena, fitted);
    for (size_t label = 0; label < count; label++)
        km_arena_free(&all.fits[label].arena);
    return status;
}
