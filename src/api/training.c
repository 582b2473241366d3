#include "api/training.h"

#include "base/random.h"
#include "mercer/mercer.h"
#include "model/libsvm.h"
#include "table/sample.h"

#include <string.h>

const km_method *km_given_method(const km_settings *settings)
{
    const char *name = isnan(settings->svm_type) ? settings->method : km_libsvm_methods[(size_t)settings->svm_type];
    return name ? km_method_named(name) : NULL;
}

/* Reads `L=W,L=W,...`. A label may itself hold commas and equals signs: an entry ends with the first number. */
static km_status weigh_classes(const km_training *training, const char *list, bool strict, double *factors)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    km_context *ctx = training->task.ctx;
    const km_levels *classes = &training->prepared.schema.classes;
    while (list && *list) {
        const char *equals = list, *end = NULL;
        double weight = NAN;
        while (equals && isnan(weight) && (equals = strchr(equals + 1, '='))) {
            weight = km_scan_number(equals + 1, &end);
            weight = *end && *end != ',' ? (double)NAN : weight;
        }
        if (!equals || !(weight >= 0 && weight < 1e100))
            return km_fail(ctx, KM_EOPTION, "class weights: \"%.60s\" is not a class, = and a weight of 0 or more",
                           list);
        const char *label = km_clone_text(&scratch, list, (size_t)(equals - list));
        KM_TRY(km_arena_check(ctx, &scratch));
        const uint32_t found = km_levels_find(classes, label, km_parse_number(label));
        km_guess guess = {.typed = label};
        for (size_t c = 0; c < classes->count; c++)
            km_guess_consider(&guess, classes->names[c]);
        if (found != KM_NONE)
            factors[found] *= weight;
        else if (strict)
            return km_fail(ctx, KM_EOPTION, "--class-weight: there is no class \"%.60s\"%s", label, guess.hint);
        else
            km_warn(ctx, "-w%.60s is ignored: there is no such class", label);
        list = end + (*end != '\0');
    }
    return KM_OK;
}

static km_status find_class_factors(km_arena *arena, km_training *training)
{
    const km_settings *settings = &training->settings;
    double *factors = km_alloc(arena, training->targets.class_count, sizeof *factors);
    KM_TRY(km_arena_check(training->task.ctx, arena));
    for (size_t c = 0; c < training->targets.class_count; c++)
        factors[c] = 1;
    training->task.class_factors = training->targets.class_count ? factors : NULL;
    if (settings->class_weight && strcmp(settings->class_weight, "balanced") != 0)
        KM_TRY(weigh_classes(training, settings->class_weight, true, factors));
    return weigh_classes(training, settings->label_weight, false, factors);
}

/* Ranks that differed in any of these would take different steps, and mix up their sums. */
static km_status check_ranks_agree(const km_training *training)
{
    const km_task *task = &training->task;
    const km_points *points = &training->prepared.points;
    struct {
        uint64_t rows;
        char machine[128];
    } own = {0}, first;
    if (!task->ranks)
        return KM_OK;
    for (size_t i = 0; i < points->count; i++)
        own.rows = km_mix(own.rows + km_point_fingerprint(points, i) + task->targets->classes[i]);
    for (size_t k = 0; k < points->count * task->targets->columns; k++)
        own.rows = km_mix_real(own.rows, task->targets->values[k]);
    for (size_t i = 0; i < points->count && task->targets->weights; i++)
        own.rows = km_mix_real(own.rows, task->targets->weights[i]);
    own.rows += training->data->statistics ? training->data->statistics->digest : 0;
    snprintf(own.machine, sizeof own.machine, "%s, %.40s, %zu threads and %zu bytes", km_vector_path(), km_blas_core(),
             task->ctx->threads, task->ctx->memory);
    first = own;
    KM_TRY(km_broadcast(task->ranks, 0, &first, sizeof first));
    if (strcmp(own.machine, first.machine) != 0)
        return km_fail(task->ctx, KM_ESYSTEM,
                       "rank %zu has %s, but rank 0 has %s; set KERNMACH_SIMD and OPENBLAS_CORETYPE alike",
                       task->ranks->own, own.machine, first.machine);
    return own.rows == first.rows ? KM_OK
                                  : km_fail(task->ctx, KM_EDATA, "%s has other rows for rank %zu than for rank 0",
                                            training->data->heading.source, task->ranks->own);
}

km_status km_check_kernel(const km_training *training)
{
    return training->method == &km_lwr /* which takes it as a weight only */
               ? KM_OK
               : km_warn_unless_kernel(&training->instance, training->prepared.kernel_text, training->settings.seed,
                                       "the fit may be no optimum");
}

km_status km_training_rebind(km_arena *lasting, km_arena *arena, km_training *training)
{
    KM_TRY(km_instantiate_kernel(arena, &training->prepared.parametrised, training->method->precision,
                                 &training->instance));
    training->prepared.kernel_text = km_node_print(lasting, training->instance.kernel.root);
    return km_arena_check(training->task.ctx, lasting);
}

/* A Gaussian process's default kernel has the target's variance as a factor. */
static km_status scale_default_kernel(km_arena *arena, km_training *training)
{
    km_parametrised_kernel *parametrised = &training->prepared.parametrised;
    km_hyperparameters *hyperparameters = parametrised->overrides.hyperparameters;
    km_buffer source = {.arena = arena};
    char number[KM_NUMBER_SIZE];
    const double variance = km_target_variance(&training->task);
    if (!isfinite(variance))
        return km_fail(training->task.ctx, KM_ENUMERIC, "the target's variance overflows; scale the target down");
    training->task.amplitude = variance > 0 ? variance : 1;
    km_append(&source, "%s*%s", km_format_number(training->task.amplitude, number), parametrised->source);
    parametrised->source = source.text;
    if (hyperparameters)
        *hyperparameters = (km_hyperparameters){hyperparameters->arena, hyperparameters->open,
                                                .everything = hyperparameters->everything};
    return km_arena_check(training->task.ctx, arena);
}

km_status km_training_start(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                            const km_options *options, km_hyperparameters *hyperparameters, km_training *training)
{
    const double deadline = km_now() + options->settings.max_time;
    km_prepared *prepared = &training->prepared;
    const km_method *method = km_given_method(&options->settings);
    training->data = data;
    training->options = options;
    if (method && options->settings.method && strcmp(options->settings.method, method->name) != 0)
        return km_fail(ctx, KM_EOPTION, "--method %s and -s %.0f, which is %s, disagree", options->settings.method,
                       options->settings.svm_type, method->name);
    km_needs needs = {method ? method->target : KM_TARGET_GUESS, .scale_tables = true};
    if (options->settings.classify && needs.target >= KM_TARGET_BY_TYPE)
        needs.target = KM_TARGET_CLASSES;
    KM_TRY(km_prepare(ctx, lasting, arena, data, &options->settings, needs, hyperparameters, prepared));
    training->method = method ? method : prepared->schema.classes.count ? &km_svc : &km_krr;
    if (!method && prepared->schema.classes.count)
        km_note(ctx, "the target has %zu classes, so the method is svc (--method overrides)",
                prepared->schema.classes.count);
    else if (!method)
        km_note(ctx, "the target is taken as values, so the method is krr (--method overrides)");
    training->settings = km_settings_for(ctx, options, training->method->name);

    KM_TRY(km_encode_targets(ctx, arena, &prepared->encoder, data, prepared->selection, &training->targets));
    training->task = (km_task){ctx,
                               &training->settings,
                               &prepared->schema,
                               &training->instance.gram,
                               &training->targets,
                               .rows = km_iota(arena, prepared->points.count),
                               prepared->points.count,
                               ctx->memory,
                               deadline,
                               training->method->name,
                               .ranks = km_ranks_of(ctx)};
    KM_TRY(check_ranks_agree(training));
    KM_TRY(find_class_factors(arena, training));
    if (training->method == &km_gp && !options->settings.kernel && isnan(options->settings.kernel_type))
        KM_TRY(scale_default_kernel(arena, training));
    return km_training_rebind(lasting, arena, training);
}
