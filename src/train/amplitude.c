/* A Gaussian process's kernel is a covariance, in the square of the target's unit. So each of its terms needs a factor.
 */
#include "kernel/named.h"
#include "train/training.h"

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
static bool has_factor(const km_hyperparameters *tuned, const km_node *node, bool needs_name)
{
    if (!km_node_any(node, depends_on_points))
        return !needs_name || km_node_any(node, is_free_name);
    if (km_changes_scope(node))
        return has_factor(tuned, node->children[0], true);
    if (km_is_sum_of_kernels(tuned, node))
        return has_factor(tuned, node->children[0], needs_name) && has_factor(tuned, node->children[1], needs_name);
    if (km_is_operation(node, KM_OP_DIVIDE))
        return has_factor(tuned, node->children[0], true) ||
               (!km_node_any(node->children[1], depends_on_points) && has_factor(tuned, node->children[1], true));
    return km_is_operation(node, KM_OP_MULTIPLY) &&
           (has_factor(tuned, node->children[0], needs_name) || has_factor(tuned, node->children[1], needs_name));
}

static void append_terms(km_buffer *source, const km_hyperparameters *tuned, const km_node *node, const char *factor)
{
    if (km_is_sum_of_kernels(tuned, node)) {
        append_terms(source, tuned, node->children[0], factor);
        append_terms(source, tuned, node->children[1], factor);
        return;
    }
    const char *term = km_node_print(source->arena, node);
    const bool bare = !has_factor(tuned, node, false);
    km_append(source, "%s%s%s(%s)", source->length ? " + " : "", bare ? factor : "", bare ? "*" : "", term ? term : "");
}

static km_status rebind_as(km_training *training, const km_buffer *source)
{
    km_hyperparameters *hyperparameters = training->kernel.parametrised.overrides.hyperparameters;
    KM_TRY(km_arena_check(training->ctx, training->arena));
    training->kernel.parametrised.source = source->text;
    if (hyperparameters)
        *hyperparameters = (km_hyperparameters){hyperparameters->arena, hyperparameters->open,
                                                .everything = hyperparameters->everything};
    return km_training_rebind(training);
}

km_status km_settle_amplitude(km_training *training, bool searches)
{
    km_context *ctx = training->ctx;
    km_buffer source = {.arena = training->arena};
    const km_hyperparameters *tuned = training->kernel.parametrised.overrides.hyperparameters;
    km_expression typed;
    char number[KM_NUMBER_SIZE];
    const double measured = km_target_variance(&training->task), variance = measured > 0 ? measured : 1;
    if (!km_given_kernel(&training->options.kernel)) {
        if (!isfinite(measured))
            return km_fail(ctx, KM_ENUMERIC, "the target's variance overflows; scale the target down");
        training->task.amplitude = variance;
        km_append(&source, "%s*%s", km_format_number(variance, number), training->kernel.parametrised.source);
        return rebind_as(training, &source);
    }
    KM_TRY(km_training_rebind(training));
    KM_TRY(km_expression_parse(ctx, training->arena, training->kernel.parametrised.source, &typed));
    const double *diagonal = km_gram_diagonal(training->task.gram, KM_LEFT), own = km_kernel_unit(&training->task);
    if (has_factor(tuned, typed.root, false) || !(own > 0) || !isfinite(variance / own))
        return KM_OK;
    if (searches && !km_searches_by_folds(&training->options)) {
        append_terms(&source, tuned, typed.root, km_format_number(km_power_of_two(variance / own), number));
        return rebind_as(training, &source);
    }
    const bool stationary = fabs(diagonal[0] - own) < 1e-9 * own; /* a prior that is wide only far out does no harm */
    if (measured > 10 * own || (measured > 0 && measured < own / 100 && stationary))
        km_warn(ctx,
                "the kernel has no amplitude: it gives the function a variance of %.3g, and the target has %.3g; give "
                "it a factor, as in 'a*%.60s' with --tune, or just give --tune",
                own, measured, km_is_operation(typed.root, KM_OP_ADD) ? "(...)" : typed.source);
    return KM_OK;
}
