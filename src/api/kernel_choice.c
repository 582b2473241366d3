#include "api/kernel_choice.h"

#include "kernel/named.h"
#include "kernel/words.h"
#include "model/formats/libsvm.h"
#include "options/options.h"

#include <math.h>
#include <string.h>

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

static void warn_of_foreign_strands(km_context *ctx, const km_node *node)
{
    if (km_switch_is_on(node, "revcomp") && !km_is_nucleic(node->object->alphabet))
        km_warn(ctx, "revcomp=1 is for DNA and RNA, but column \"%.60s\" has other letters than their codes",
                node->object->name);
    for (size_t k = 0; k < node->count; k++)
        warn_of_foreign_strands(ctx, node->children[k]);
}

static bool lacks_edge_labels(const km_node *node)
{
    return km_switch_is_on(node, "edges") && !node->object->edge_labels;
}

km_status km_choose_kernel(km_context *ctx, km_arena *lasting, km_arena *arena, const km_kernel_parameters *given,
                           const km_schema *schema, const km_points *points, km_hyperparameters *hyperparameters,
                           km_chosen_kernel *kernel)
{
    km_expression *expression = &kernel->expression;
    km_overrides overrides = {.gamma = given->gamma > 0 ? given->gamma : (double)NAN,
                              .degree = given->degree == KM_UNSET ? (double)NAN : (double)given->degree,
                              .coef0 = given->coef0,
                              .hyperparameters = hyperparameters,
                              .points = points};
    const char *source = km_given_kernel(given);
    if (given->source && given->libsvm_type != KM_UNSET)
        return km_fail(ctx, KM_EOPTION, "give --kernel or -t, not both");
    KM_TRY(km_expression_parse(ctx, arena, source ? source : default_kernel(schema), expression));
    if (!source && schema->objects)
        km_note(ctx, "the kernel is %s (--kernel overrides)", expression->source);
    warn_of_idle_overrides(ctx, expression, &overrides);
    if (given->libsvm_type == KM_LIBSVM_POLYNOMIAL) { /* libsvm's defaults are not poly's */
        overrides.gamma = isnan(overrides.gamma) ? 1 / (double)km_max(km_counted_features(schema), 1) : overrides.gamma;
        overrides.coef0 = isnan(overrides.coef0) ? 0 : overrides.coef0;
    }
    const km_feature_layout layout = km_layout_of(arena, schema);
    kernel->parametrised = (km_parametrised_kernel){ctx, expression->source, overrides, layout, points};
    KM_TRY(km_expression_bind(ctx, arena, expression, &layout, &overrides));
    KM_TRY(km_learn_frequencies(ctx, lasting, expression->root, points, layout.fields));
    km_keep_frequencies(&layout, schema);
    if (km_node_any(expression->root, lacks_edge_labels))
        return km_fail(ctx, KM_EOPTION,
                       "wl(edges=1) needs labels on the edges, and the model of --kernel-from keeps none");
    warn_of_foreign_strands(ctx, expression->root);
    KM_TRY(km_compile(ctx, arena, expression, &kernel->program));
    kernel->text = km_node_print(lasting, expression->root);
    return km_arena_check(ctx, lasting);
}
