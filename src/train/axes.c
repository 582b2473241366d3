/* What --tune varies, and over what range. */
#include "gram/median.h"
#include "kernel/named.h"
#include "train/validation.h"

#include <math.h>
#include <string.h>

/* The method's own axes, less any whose option is given. */
static void add_method_axes(km_training *training)
{
    km_axis_maker *const *makers = training->method->axes;
    for (size_t k = 0; k < KM_COUNT(training->method->axes) && makers[k]; k++) {
        const km_axis axis = makers[k](&training->task);
        if (!km_options_given(&training->options, axis.name))
            training->search.axes[training->search.axis_count++] = axis;
    }
}

static bool is_laplacian(const km_node *node)
{
    return km_node_is(node, "laplacian");
}

/* Whether the kernel is a function of one distance, and only its width is open. */
static bool has_only_a_width(const km_training *training)
{
    const km_node *root = training->kernel.expression.root;
    const km_dictionary *names = &training->hyperparameters.names;
    return root->kind == KM_NODE_NAMED && km_listed("rbf laplacian matern rq", root->definition->name) &&
           names->count == 1 && km_listed("gamma length", km_dictionary_key(names, 0));
}

/* A width starts from the median distance between points. */
static km_status add_hyperparameter_axis(const km_training *training, size_t hyperparameter, km_axis *axis)
{
    enum { SAMPLE = 400 };
    KM_SCRATCH(scratch);
    const char *name = km_dictionary_key(&training->hyperparameters.names, hyperparameter);
    *axis = (km_axis){name, .centre = 1, .step = 4, .most = INFINITY, .sweep = 1};
    if (km_hyperparameter_counts(training->kernel.expression.root, hyperparameter)) {
        *axis = (km_axis){name, .centre = 3, .step = 1.45, .least = 1, .most = 20, .sweep = 2, .whole = true};
    } else if (km_listed("gamma length", name) && training->examples.schema->features) {
        const bool manhattan = km_node_any(training->kernel.expression.root, is_laplacian),
                   gamma = !strcmp(name, "gamma");
        const km_parametrised_kernel distances = {training->ctx,
                                                  manhattan ? "l1^2" : "dist^2",
                                                  {NAN, NAN, NAN},
                                                  training->examples.schema,
                                                  training->examples.points};
        km_kernel_instance instance;
        double median = 0;
        KM_TRY(km_instantiate_kernel(&scratch, &distances, KM_DOUBLE, &instance));
        KM_TRY(km_median_distance(instance.gram, SAMPLE, &median));
        *axis = (km_axis){name, .centre = km_power_of_two(gamma ? 2 / pow(median, manhattan ? 1 : 2) : median),
                          .step = 2, .most = INFINITY, .sweep = 2};
    }
    KM_TRY(km_resolve_axis(training, axis));
    return axis->hyperparameter != KM_NONE
               ? KM_OK
               : km_fail(training->ctx, KM_EOPTION,
                         "\"%s\" is both an option of %s and a name in the kernel; rename the latter", name,
                         training->method->name);
}

static bool is_list(const km_node *node)
{
    return node->kind == KM_NODE_LIST;
}

km_status km_choose_axes(km_training *training)
{
    km_search_state *search = &training->search;
    const km_hyperparameters *hyperparameters = &training->hyperparameters;
    km_axis *axes = search->axes;
    add_method_axes(training);
    const size_t own = search->axis_count;
    /* Under a kernel that is a function of distance, the nearest neighbours are the same at every width. */
    const bool idle = training->method->ranks_by_distance && has_only_a_width(training);
    if (own + hyperparameters->names.count > KM_MAX_AXES)
        return km_fail(training->ctx, KM_EOPTION, "--tune varies up to %d parameters; --method gp tunes any number",
                       KM_MAX_AXES);
    for (size_t k = 0; k < hyperparameters->names.count && !idle; k++)
        KM_TRY(add_hyperparameter_axis(training, k, &axes[search->axis_count++]));
    if (own > 1 && search->axis_count > own) { /* the first two axes are those that trade off */
        const km_axis second = axes[1];
        axes[1] = axes[own];
        axes[own] = second;
    }
    if (km_node_any(training->kernel.expression.root, is_list))
        km_warn(training->ctx, "the kernel's list of widths stays as it is; only --method gp tunes those");
    for (size_t a = 3; a < search->axis_count; a++)
        axes[a].sweep = 0;
    return search->axis_count ? KM_OK
                              : km_fail(training->ctx, KM_EOPTION,
                                        "--tune has nothing to choose: every "
                                        "parameter is given; leave one out, or use --cv");
}
