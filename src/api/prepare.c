#include "api/prepare.h"

#include "model/libsvm.h"
#include "table/scaling.h"

#include <math.h>
#include <string.h>

const char *km_given_kernel(const km_settings *settings)
{
    return isnan(settings->kernel_type) ? settings->kernel : km_libsvm_kernels[(size_t)settings->kernel_type];
}

static const char *default_kernel(const km_schema *schema)
{
    if (km_schema_find_role(schema, KM_ROLE_GRAPH, 0) != KM_NONE)
        return "normalize(wl(3))";
    return schema->objects ? "normalize(spectrum(3))" : "rbf";
}

static bool leaves_open(const km_node *node, const char *parameter)
{
    bool open = false;
    for (size_t k = 0; k < node->count; k++)
        open |= node->children[k] ? leaves_open(node->children[k], parameter)
                                  : !strcmp(node->definition->parameters[k].name, parameter);
    return open;
}

static void warn_of_idle_overrides(km_context *ctx, const km_expression *kernel, const km_overrides *overrides)
{
    const char *const names[] = {"gamma", "degree", "coef0"};
    const double values[] = {overrides->gamma, overrides->degree, overrides->coef0};
    for (size_t k = 0; k < KM_COUNT(names); k++)
        if (!isnan(values[k]) && !leaves_open(kernel->root, names[k]))
            km_warn(ctx, "--%s is ignored: the kernel %.80s has no %s left to set", names[k], kernel->source, names[k]);
}

/* Whether every measure pools all the features with one weight, so that a wide one drowns the rest. */
static bool pools_features(const km_program *program)
{
    bool pools = program->measure_count;
    for (size_t m = 0; m < program->measure_count; m++) {
        const km_node *node = program->measures[m].node;
        pools &= !node->definition->object && !node->scope->features && !node->scope->weights;
    }
    return pools;
}

km_status km_prepare(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                     const km_settings *settings, km_needs needs, km_hyperparameters *hyperparameters,
                     km_prepared *prepared)
{
    km_expression *kernel = &prepared->kernel;
    const km_schema *schema = &prepared->schema;
    km_overrides overrides = {settings->gamma > 0 ? settings->gamma : (double)NAN, settings->degree, settings->coef0};
    const char *source = km_given_kernel(settings);
    if (settings->kernel && !isnan(settings->kernel_type))
        return km_fail(ctx, KM_EOPTION, "give --kernel or -t, not both");
    needs.default_kernel = !source;
    if (source) {
        KM_TRY(km_expression_parse(ctx, arena, source, kernel));
        KM_TRY(km_expression_needs(ctx, arena, kernel, data, &needs));
    }
    KM_TRY(km_schema_infer(ctx, lasting, data, settings, &needs, &prepared->schema, &prepared->selection));
    if (!source) {
        KM_TRY(km_expression_parse(ctx, arena, default_kernel(schema), kernel));
        if (schema->objects)
            km_note(ctx, "the kernel is %s (--kernel overrides)", kernel->source);
    }
    warn_of_idle_overrides(ctx, kernel, &overrides);
    if (settings->kernel_type == KM_LIBSVM_POLYNOMIAL) { /* libsvm's defaults are not poly's */
        overrides.gamma = isnan(overrides.gamma) ? 1 / (double)km_max(schema->features, 1) : overrides.gamma;
        overrides.coef0 = isnan(overrides.coef0) ? 0 : overrides.coef0;
    }
    overrides.hyperparameters = hyperparameters;
    prepared->parametrised = (km_parametrised_kernel){ctx, kernel->source, overrides, schema, &prepared->points};
    KM_TRY(km_expression_bind(ctx, arena, kernel, schema, &overrides));
    KM_TRY(km_compile(ctx, arena, kernel, &prepared->program));
    prepared->kernel_text = km_node_print(lasting, kernel->root);
    KM_TRY(km_arena_check(ctx, lasting));

    KM_TRY(km_encoder_start(ctx, arena, schema, data, settings, &prepared->encoder));
    KM_TRY(km_encoder_require(ctx, &prepared->encoder, data, prepared->selection));
    if (!data->statistics) /* whose counts come from all its rows */
        km_encoder_warn(ctx, &prepared->encoder);
    KM_TRY(km_encode(ctx, arena, &prepared->encoder, data, prepared->selection, &prepared->points));
    if (!strcmp(schema->scale, "none") && pools_features(&prepared->program))
        km_warn_of_uneven_scales(ctx, schema, &prepared->points.numbers);
    return schema->precomputed ? km_encode_serials(ctx, arena, data, prepared->selection, &prepared->points) : KM_OK;
}
