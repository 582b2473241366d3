/* A Gaussian process's kernel is a covariance, in the square of the target's unit. So each of its terms needs a factor.
 */
#include "kernel/named.h"
#include "methods/gp/gp.h"

#include <math.h>

static bool depends_on_points(const km_node *node)
{
    return node->kind == KM_NODE_X || node->kind == KM_NODE_Z || node->kind >= KM_NODE_MAP;
}

static bool is_free_name(const km_node *node)
{
    return node->kind == KM_NODE_WORD;
}

/* Of a tree that is not bound. Inside on() or a quotient, tuning moves only a factor that has a name. */
static bool has_factor(const km_hyperparameters *open, const km_node *node, bool needs_name)
{
    if (!km_node_any(node, depends_on_points))
        return !needs_name || km_node_any(node, is_free_name);
    if (km_changes_scope(node))
        return has_factor(open, node->children[0], true);
    if (km_is_sum_of_kernels(open, node))
        return has_factor(open, node->children[0], needs_name) && has_factor(open, node->children[1], needs_name);
    if (km_is_operation(node, KM_OP_DIVIDE))
        return has_factor(open, node->children[0], true) ||
               (!km_node_any(node->children[1], depends_on_points) && has_factor(open, node->children[1], true));
    return km_is_operation(node, KM_OP_MULTIPLY) &&
           (has_factor(open, node->children[0], needs_name) || has_factor(open, node->children[1], needs_name));
}

static void append_terms(km_buffer *source, const km_hyperparameters *open, const km_node *node, const char *factor)
{
    if (km_is_sum_of_kernels(open, node)) {
        append_terms(source, open, node->children[0], factor);
        append_terms(source, open, node->children[1], factor);
        return;
    }
    const char *term = km_node_print(source->arena, node);
    const bool bare = !has_factor(open, node, false);
    km_append(source, "%s%s%s(%s)", source->length ? " + " : "", bare ? factor : "", bare ? "*" : "", term ? term : "");
}

/* The new source has other places for its hyperparameters, so they are found afresh. */
static km_status replace_source(km_arena *arena, const char *source, km_recipe *recipe)
{
    km_context *ctx = recipe->kernel->ctx;
    km_parametrised_kernel *kernel = km_clone(arena, recipe->kernel, 1, sizeof *kernel);
    KM_TRY(km_arena_check(ctx, arena));
    km_hyperparameters *open = kernel->overrides.hyperparameters;
    if (open)
        *open = (km_hyperparameters){open->arena, open->open, .everything = open->everything};
    kernel->source = source;
    recipe->kernel = kernel;
    return KM_OK;
}

km_status km_gp_scale_kernel(km_arena *arena, const km_task *task, bool given, bool tuned, km_recipe *recipe)
{
    KM_SCRATCH(scratch);
    km_context *ctx = task->ctx;
    km_buffer source = {.arena = arena};
    const km_hyperparameters *open = recipe->kernel->overrides.hyperparameters;
    km_expression typed;
    km_recipe typed_recipe = *recipe;
    km_task unscaled = *task;
    char number[KM_NUMBER_SIZE];
    const double measured = km_target_variance(task), variance = measured > 0 ? measured : 1;
    if (!isfinite(measured) && (tuned || !given))
        return km_fail(ctx, KM_ENUMERIC, "the target's variance overflows; scale the target down");
    if (!given) {
        recipe->parameters.amplitude = task->targets->errors ? 0 : variance; /* a fold cannot rescale known errors */
        km_append(&source, "%s*%s", km_format_number(variance, number), recipe->kernel->source);
        return replace_source(arena, source.text, recipe);
    }
    KM_TRY(km_expression_parse(ctx, &scratch, recipe->kernel->source, &typed));
    KM_TRY(km_provide_operator(&scratch, &typed_recipe));
    unscaled.gram = typed_recipe.instance->gram;
    const double unit = km_kernel_unit(&unscaled);
    if (has_factor(open, typed.root, false) || !(unit > 0) || !isfinite(variance / unit))
        return KM_OK;
    if (tuned) {
        km_format_number(km_power_of_two(variance / unit), number);
        if (open->everything)
            append_terms(&source, open, typed.root, number);
        else /* only names are tuned */
            km_append(&source, "free(amplitude, %s)*(%s)", number, typed.source);
        return replace_source(arena, source.text, recipe);
    }
    /* A prior that is wide only far out does no harm. */
    const bool stationary = fabs(km_gram_diagonal(unscaled.gram, KM_LEFT)[0] - unit) < 1e-9 * unit;
    if (measured > 10 * unit || (measured > 0 && measured < unit / 100 && stationary))
        km_warn(ctx,
                "the kernel has no amplitude: it gives the function a variance of %.3g, and the target has %.3g; give "
                "it a factor, as in '%.3g*%.60s', or give --tune",
                unit, measured, measured / unit, km_is_operation(typed.root, KM_OP_ADD) ? "(...)" : typed.source);
    return KM_OK;
}
