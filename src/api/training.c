#include "api/training.h"

#include "base/random.h"
#include "kernel/prove.h"
#include "model/libsvm.h"
#include "stats/mercer.h"

#include <string.h>

/* NULL if the target is to decide. */
static km_status given_method(km_context *ctx, const km_settings *settings, const km_method **method)
{
    const char *name = isnan(settings->svm_type) ? settings->method : km_libsvm_methods[(size_t)settings->svm_type];
    if (settings->method && strcmp(settings->method, name) != 0)
        return km_fail(ctx, KM_EOPTION, "--method %s and -s %.0f, which is %s, disagree", settings->method,
                       settings->svm_type, name);
    *method = name ? km_method_named(name) : NULL;
    return KM_OK;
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

static km_status warn_unless_kernel(const km_training *training)
{
    enum { SAMPLE = 128 };
    KM_SCRATCH(scratch);
    km_context *ctx = training->task.ctx;
    const km_prepared *prepared = &training->prepared;
    km_proof proof;
    km_candidate_matrix matrix;
    km_verdict verdict;
    uint32_t *rows = km_iota(&scratch, prepared->points.count);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_prove(ctx, &scratch, &prepared->kernel, &proof));
    if (proof.proved)
        return KM_OK;
    km_random random = km_random_start(training->settings.seed, 0);
    km_shuffle(&random, rows, prepared->points.count);
    KM_TRY(km_candidate_from_kernel(&scratch, &training->gram, prepared->kernel.root, rows,
                                    km_min(SAMPLE, prepared->points.count), &matrix));
    KM_TRY(km_test_matrix(&scratch, &matrix, false, &verdict));
    if (km_verdict_failed(&verdict))
        km_warn(ctx, "%.200s is not a kernel: on %zu of the training rows its matrix is not %s%s; kmercer shows why",
                prepared->kernel_text, matrix.count, verdict.symmetric ? "positive semi-definite" : "symmetric",
                verdict.conditional ? ", though it is conditionally so, which is enough for an SVM"
                                    : ", so the fit may be no optimum");
    return KM_OK;
}

km_status km_training_start(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                            const km_options *options, km_training *training)
{
    const double deadline = km_now() + options->settings.max_time;
    km_prepared *prepared = &training->prepared;
    const km_method *method = NULL;
    KM_TRY(given_method(ctx, &options->settings, &method));
    km_needs needs = {method ? method->target : KM_TARGET_GUESS, .scale_tables = true};
    if (options->settings.classify && needs.target >= KM_TARGET_BY_TYPE)
        needs.target = KM_TARGET_CLASSES;
    KM_TRY(km_prepare(ctx, lasting, arena, data, &options->settings, needs, prepared));
    training->method = method ? method : prepared->schema.classes.count ? &km_svc : &km_krr;
    if (!method && prepared->schema.classes.count)
        km_note(ctx, "the target has %zu classes, so the method is svc (--method overrides)",
                prepared->schema.classes.count);
    else if (!method)
        km_note(ctx, "the target is taken as values, so the method is krr (--method overrides)");
    training->settings = km_settings_for(ctx, options, training->method->name);

    KM_TRY(km_encode_targets(ctx, arena, &prepared->encoder, data, prepared->selection, &training->targets));
    KM_TRY(km_gram_create(ctx, arena, &prepared->program, &prepared->points, training->method->precision,
                          &training->gram));
    training->task = (km_task){ctx,
                               &training->settings,
                               &prepared->schema,
                               &training->gram,
                               &training->targets,
                               .rows = km_iota(arena, prepared->points.count),
                               prepared->points.count,
                               ctx->memory,
                               deadline,
                               training->method->name};
    KM_TRY(find_class_factors(arena, training));
    return warn_unless_kernel(training);
}
