#include "api/describe.h"
#include "api/source.h"
#include "api/validation.h"
#include "learn/approximation.h"
#include "select/forecast.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Whether `count` evenly spread training rows all get one prediction. */
static km_status predicts_alike(const km_task *task, const km_gram *gram, const km_expansion *expansion, size_t count,
                                bool *alike)
{
    KM_SCRATCH(scratch);
    const size_t width = km_gives_values(expansion) ? expansion->outputs : 0;
    uint32_t *rows = km_alloc(&scratch, count, sizeof *rows), *classes = km_alloc(&scratch, count, sizeof *classes);
    double *values = km_alloc(&scratch, count, width * sizeof *values);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t j = 0; j < count; j++)
        rows[j] = task->rows[j * task->count / count];
    KM_TRY(width ? km_expansion_evaluate(expansion, gram, rows, count, values)
                 : km_expansion_classify(expansion, gram, rows, count, classes));
    *alike = true;
    for (size_t j = 0; j < count; j++)
        *alike &= classes[j] == classes[0];
    for (size_t k = 0; k < count * width; k++)
        *alike &= fabs(values[k] - values[k % width]) <= 1e-13 * fabs(values[k]);
    return KM_OK;
}

static km_status warn_if_constant(const km_task *task, const km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    km_gram gram;
    bool alike = fitted->expansion.rule < KM_RULE_INLIER; /* those with a target */
    KM_TRY(km_fitted_operator(&scratch, fitted, task->schema, task->gram, &gram));
    for (size_t count = 24, tried = 0; alike && tried < task->count; count *= 16)
        KM_TRY(predicts_alike(task, &gram, &fitted->expansion, tried = km_min(count, task->count), &alike));
    if (alike)
        km_warn(task->ctx, "the model is constant: it predicts the same for every training row; check the target, the "
                           "scaling and the kernel's width, or regularise less");
    return KM_OK;
}

static void add_facts(const km_task *task, const km_fitted *fitted, km_report *account)
{
    km_put(account, "rows", km_json_count(task->spool ? task->spool->rows : task->count));
    for (size_t k = 0; k < fitted->fact_count; k++)
        km_put(account, fitted->facts[k].name, km_json_number(fitted->facts[k].value));
    if (fitted->eigenvalues)
        km_put(account, "eigenvalues", km_json_numbers(fitted->eigenvalues, fitted->expansion.outputs));
    km_put(account, "iterations", km_json_count(fitted->solver_status.steps));
    km_put(account, "converged", json_boolean(fitted->solver_status.outcome == KM_CONVERGED));
}

static km_status check_format(const km_training *training, const km_model *model)
{
    if (strcmp(training->settings.model_format, "libsvm") != 0)
        return KM_OK;
    return km_approximates(&training->settings)
               ? km_fail(training->task.ctx, KM_EOPTION, "libsvm's model format cannot hold --nystrom or --fourier")
               : km_check_libsvm(training->task.ctx, model);
}

static km_status fit(km_context *ctx, const km_source *source, const km_data *data, const km_options *options,
                     km_model *model)
{
    KM_SCRATCH(scratch);
    KM_REPORT(account);
    KM_SPOOL(spool);
    km_training training;
    km_fitted fitted;
    KM_TRY(options->settings.tune || options->settings.grid
               ? km_tune(ctx, &model->arena, &scratch, data, options, &training, &account)
               : km_training_start(ctx, &model->arena, &scratch, data, options, NULL, &training));
    KM_TRY(km_check_kernel(&training));
    model->method = training.method->name;
    model->kernel = training.prepared.kernel_text;
    model->schema = training.prepared.schema;
    KM_TRY(check_format(&training, model));
    KM_TRY(data->statistics ? km_source_spool(&scratch, source, &training, &spool) : KM_OK);
    KM_TRY(km_announce_long_fit(training.method, &training.task));
    KM_TRY(km_learn(training.method, &training.task, &model->arena, &fitted));
    km_warn_of_solver_status(ctx, &fitted);
    KM_TRY(warn_if_constant(training.task.sample ? training.task.sample : &training.task, &fitted));

    KM_TRY(km_points_subset(ctx, &model->arena, fitted.points.count ? &fitted.points : &training.prepared.points,
                            fitted.expansion.support, fitted.expansion.count, &model->points));
    model->basis = fitted.basis;
    model->points.whence = KM_STORED_POINTS;
    model->expansion = fitted.expansion;
    for (uint32_t i = 0; i < model->expansion.count; i++)
        model->expansion.support[i] = i;
    for (size_t c = 0; c < model->expansion.classes && model->expansion.rule == KM_RULE_CLUSTERS; c++) {
        char name[KM_NUMBER_SIZE];
        km_levels_add(&model->arena, &model->schema.classes, km_format_number((double)c + 1, name), (double)c + 1);
    }
    add_facts(&training.task, &fitted, &account);
    model->fit = json_incref(account.root);
    if (!model->fit || model->arena.failed)
        return km_out_of_memory(ctx);
    const char *fault = km_model_fault(model);
    return fault ? km_fail(ctx, KM_ENUMERIC, "the fit gave no usable model: %s; scale the data", fault) : KM_OK;
}

/* `source` may be NULL unless the data is its sample. */
static km_status make_model(km_context *ctx, const km_source *source, const km_data *data, const km_options *options,
                            km_model **model)
{
    *model = calloc(1, sizeof **model);
    const km_status status = *model ? fit(ctx, source, data, options, *model) : km_out_of_memory(ctx);
    if (status != KM_OK) {
        km_model_free(*model);
        *model = NULL;
    }
    return status;
}

km_status km_fit(km_context *ctx, const km_data *data, const km_options *options, km_model **model)
{
    return make_model(ctx, NULL, data, options, model);
}

km_status km_fit_source(km_context *ctx, const km_source *source, km_model **model)
{
    return make_model(ctx, source, source->data, source->options, model);
}
