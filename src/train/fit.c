#include "learn/approximation.h"
#include "select/forecast.h"
#include "train/auto.h"
#include "train/describe.h"

#include <math.h>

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
    const km_gram *gram = NULL;
    bool alike = fitted->expansion.rule < KM_RULE_INLIER; /* those with a target */
    KM_TRY(km_fitted_operator(&scratch, fitted, task->schema, task->gram, &gram));
    for (size_t count = 24, tried = 0; alike && tried < task->count; count *= 16)
        KM_TRY(predicts_alike(task, gram, &fitted->expansion, tried = km_min(count, task->count), &alike));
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

static void name_model(const km_training *training, km_model *model)
{
    model->method = training->method->name;
    model->kernel = training->kernel.text;
    model->schema = *training->examples.schema;
    model->approximate = km_approximates(&training->options.fit);
}

km_status km_check_model_format(const km_training *training)
{
    km_model planned = {0};
    if (training->options.output.model_format != KM_LIBSVM_MODEL ||
        km_learns_kernel(&training->options, training->examples.schema))
        return KM_OK;
    name_model(training, &planned);
    return planned.approximate
               ? km_fail(training->ctx, KM_EOPTION, "libsvm's model format cannot hold --nystrom or --fourier")
               : km_check_libsvm(training->ctx, &planned);
}

/* The model gets its own copy of the points that it needs. */
static km_status keep_fitted(const km_training *training, const km_fitted *fitted, km_model *model)
{
    name_model(training, model);
    KM_TRY(km_points_subset(training->ctx, &model->arena,
                            fitted->points.count ? &fitted->points : training->examples.points,
                            fitted->expansion.support, fitted->expansion.count, &model->points));
    model->basis = fitted->basis;
    model->points.whence = KM_STORED_POINTS;
    model->expansion = fitted->expansion;
    for (uint32_t i = 0; i < model->expansion.count; i++)
        model->expansion.support[i] = i;
    for (size_t c = 0; c < model->expansion.classes && model->expansion.rule == KM_RULE_CLUSTERS; c++) {
        char name[KM_NUMBER_SIZE];
        km_levels_add(&model->arena, &model->schema.classes, km_format_number((double)c + 1, name), (double)c + 1);
    }
    return km_arena_check(training->ctx, &model->arena);
}

km_status km_train(km_training *training, km_model *model)
{
    KM_REPORT(account);
    km_context *ctx = training->ctx;
    const km_task *task = &training->task;
    km_fitted fitted;
    km_shortlist shortlist;
    const bool learns = km_learns_kernel(&training->options, task->schema);
    if (learns) {
        KM_TRY(km_fit_automatically(training, &account, &model->search, &fitted, &shortlist));
    } else {
        KM_TRY(km_searches(&training->options) ? km_tune(training, &account, &model->search) : KM_OK);
        KM_TRY(km_check_kernel(training));
        if (training->options.search.automatic && task->targets->class_count)
            training->options.fit.probability = true;
        KM_TRY(km_announce_long_fit(training->method, task));
        KM_TRY(km_learn(training->method, task, &model->arena, &fitted));
    }
    km_warn_of_solver_status(ctx, &fitted);
    KM_TRY(learns && fitted.expansion.offsets ? KM_OK : warn_if_constant(task->sample ? task->sample : task, &fitted));
    KM_TRY(keep_fitted(training, &fitted, model));
    add_facts(task, &fitted, &account);
    model->fit = json_incref(account.root);
    if (!model->fit)
        return km_out_of_memory(ctx);
    const char *fault = km_model_fault(model);
    if (fault)
        return km_fail(ctx, KM_ENUMERIC, "the fit gave no usable model: %s; scale the data", fault);
    return learns ? km_name_important_columns(training, model, &shortlist, &account) : KM_OK;
}
