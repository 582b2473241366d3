#include "search/axes.h"

#include "gram/median.h"
#include "kernel/named.h"

#include <string.h>

static double roughness_of(const char *name)
{
    return km_listed("lambda noise nu epsilon neighbors length sigma h", name) ? -1 : 1;
}

/* Whether a hyperparameter is the whole of some parameter that counts, such as a degree. */
static bool counts_something(const km_node *node, size_t hyperparameter)
{
    bool counts = false;
    for (size_t k = 0; k < node->count; k++) {
        const km_node *child = node->children[k];
        const km_range range = node->kind == KM_NODE_NAMED ? node->definition->parameters[k].range : KM_ANY;
        counts |= range == KM_WHOLE || range == KM_COUNTING
                      ? child->body && child->body->hyperparameter == hyperparameter + 1
                      : counts_something(child, hyperparameter);
    }
    return counts;
}

/* `row` is NULL for a hyperparameter. A range of something that counts is rounded. Repeats go. */
static km_status check_values(km_context *ctx, const km_option_row *row, bool counts, km_axis *axis)
{
    KM_SCRATCH(scratch);
    km_dictionary distinct = {0};
    for (size_t k = 0; k < axis->count; k++) {
        char text[KM_NUMBER_SIZE];
        const double value = counts && axis->whole ? round(axis->values[k]) : axis->values[k];
        KM_TRY(row ? km_check_number(ctx, row, km_format_number(value, text)) : KM_OK);
        axis->values[distinct.count] = value;
        km_dictionary_add(&scratch, &distinct, &value, sizeof value);
    }
    axis->count = distinct.count;
    return km_arena_check(ctx, &scratch);
}

/* Finds the option or the hyperparameter that an axis names. */
static km_status resolve_axis(const km_problem *problem, km_axis *axis)
{
    const km_hyperparameters *hyperparameters = problem->start.kernel->overrides.hyperparameters;
    km_guess guess = {.typed = axis->name};
    axis->roughness = roughness_of(axis->name);
    axis->hyperparameter = km_dictionary_find(&hyperparameters->names, axis->name, strlen(axis->name));
    const char *users = NULL; /* if it is an option of other methods */
    for (size_t i = 0; i < km_option_count; i++) {
        const km_option_row *row = km_option_row_at(i);
        users = !strcmp(row->option.name, axis->name) ? row->option.methods : users;
        if (!row->searchable || !km_method_reads(problem->start.method, &row->option))
            continue;
        km_guess_consider(&guess, row->option.name);
        if (!strcmp(row->option.name, axis->name)) {
            axis->hyperparameter = KM_NONE;
            axis->offset = row->offset - offsetof(km_options, fit);
            axis->is_count = row->kind == KM_INTEGER;
            return check_values(problem->task.ctx, row, axis->is_count, axis);
        }
    }
    km_guess_consider(&guess, "gamma");
    for (size_t k = 0; k < hyperparameters->names.count; k++)
        km_guess_consider(&guess, km_dictionary_key(&hyperparameters->names, k));
    if (axis->hyperparameter != KM_NONE)
        return check_values(problem->task.ctx, NULL,
                            counts_something(problem->start.instance->kernel.root, axis->hyperparameter), axis);
    if (users && !km_listed(users, problem->start.method->name))
        return km_fail(problem->task.ctx, KM_EOPTION, "--grid: %s has no %s, which is for %s",
                       problem->start.method->name, axis->name, users);
    return km_fail(problem->task.ctx, KM_EOPTION,
                   "--grid: \"%.60s\" is no option that %s can search, and no name that %.200s leaves open%s",
                   axis->name, problem->start.method->name, problem->start.kernel->source,
                   !km_listed("sigma h gamma", axis->name)
                       ? guess.hint
                       : "; a parameter can be given a free name, as in --kernel 'rbf(sigma=s)' --grid s=1,2");
}

static void warn_of_fixed_hyperparameters(const km_problem *problem, const km_search *search)
{
    const km_hyperparameters *hyperparameters = problem->start.kernel->overrides.hyperparameters;
    for (size_t k = 0; k < hyperparameters->names.count; k++) {
        bool varied = false;
        for (size_t a = 0; a < search->axis_count; a++)
            varied |= search->axes[a].hyperparameter == k;
        if (!varied)
            km_warn(problem->task.ctx, "the kernel's \"%.60s\" stays at %g, since no --grid varies it",
                    km_dictionary_key(&hyperparameters->names, k), hyperparameters->values[k]);
    }
}

km_status km_place_grid(km_search *search)
{
    const km_problem *problem = search->problem;
    const km_grid *grid = &problem->options->search.grid;
    for (size_t a = 0; a < grid->count; a++) {
        km_axis *axis = &search->axes[search->axis_count++];
        *axis = grid->axes[a];
        axis->values = km_clone(search->arena, axis->values, axis->count, sizeof *axis->values);
        KM_TRY(km_arena_check(problem->task.ctx, search->arena));
        KM_TRY(resolve_axis(problem, axis));
        if ((axis->hyperparameter == KM_NONE || km_listed("gamma degree coef0", axis->name)) &&
            km_options_given(problem->options, axis->name))
            km_warn(problem->task.ctx, "--%s is ignored: --grid gives its values", axis->name);
    }
    warn_of_fixed_hyperparameters(problem, search);
    return KM_OK;
}

static bool is_laplacian(const km_node *node)
{
    return km_node_is(node, "laplacian");
}

static bool is_wendland(const km_node *node)
{
    return km_node_is(node, "wendland");
}

/* The square of the distance that a kernel's width is in. */
static const char *squared_distance(km_arena *arena, const km_node *node)
{
    if (node->kind == KM_NODE_CHORDAL) {
        const char *latitude = km_node_print(arena, node->children[1]),
                   *longitude = km_node_print(arena, node->children[2]);
        return arena->failed ? NULL : km_print(arena, "chordal(dist^2, %s, %s)", latitude, longitude);
    }
    const char *found = is_laplacian(node) ? "l1^2" : NULL;
    for (size_t k = 0; k < node->count && !found; k++)
        found = squared_distance(arena, node->children[k]);
    return found;
}

/* Whether the kernel is a function of one distance, and only its width is open. */
static bool has_only_a_width(const km_problem *problem)
{
    const km_node *root = problem->start.instance->kernel.root;
    const km_dictionary *names = &problem->start.kernel->overrides.hyperparameters->names;
    return root->kind == KM_NODE_NAMED && km_listed("rbf laplacian matern rq", root->definition->name) &&
           names->count == 1 && km_listed("gamma length", km_dictionary_key(names, 0));
}

/* A width starts from the median distance between points. */
static km_status add_hyperparameter_axis(const km_problem *problem, size_t hyperparameter, km_axis *axis)
{
    enum { SAMPLE = 400 };
    KM_SCRATCH(scratch);
    const char *name = km_dictionary_key(&problem->start.kernel->overrides.hyperparameters->names, hyperparameter);
    const km_hyperparameter_range *range = &problem->start.kernel->overrides.hyperparameters->ranges[hyperparameter];
    *axis = (km_axis){name, .centre = range->start, .step = 4, .sweep = 1, .linear = range->linear};
    if (range->linear) { /* a sweep covers the likely values, wherever among them it starts */
        const double width = range->likely_high - range->likely_low;
        axis->sweep = width > 0 ? 8 : 2;
        axis->step = width > 0 ? width / 12 : fmax(fabs(range->start), 1) / 2;
    } else if (counts_something(problem->start.instance->kernel.root, hyperparameter)) {
        *axis = (km_axis){name, .centre = 3, .step = 1.45, .least = 1, .most = 20, .sweep = 2, .whole = true};
    } else if (km_listed("gamma length", name) && problem->examples->schema->features) {
        const km_node *root = problem->start.instance->kernel.root;
        const bool manhattan = km_node_any(root, is_laplacian), gamma = !strcmp(name, "gamma");
        const char *squared = squared_distance(&scratch, root);
        /* Wendland's kernels fall off in a part of their length, which is less the more features there are. */
        const double reach = km_node_any(root, is_wendland) ? (double)problem->examples->schema->features / 3 + 2 : 1;
        KM_TRY(km_arena_check(problem->task.ctx, &scratch));
        const km_parametrised_kernel distances = {problem->task.ctx,
                                                  squared ? squared : "dist^2",
                                                  {NAN, NAN, NAN},
                                                  problem->start.kernel->layout,
                                                  problem->examples->points};
        km_kernel_instance instance;
        double median = 0;
        KM_TRY(km_instantiate_kernel(&scratch, &distances, KM_DOUBLE, &instance));
        KM_TRY(km_median_distance(instance.gram, SAMPLE, &median));
        *axis = (km_axis){name, .centre = km_power_of_two(gamma ? 2 / pow(median, manhattan ? 1 : 2) : reach * median),
                          .step = 2, .sweep = 2};
    }
    axis->least = axis->whole ? fmax(axis->least, range->low) : range->low;
    axis->most = axis->whole ? fmin(axis->most, range->high) : range->high;
    axis->centre = fmin(fmax(axis->centre, axis->least), axis->most);
    KM_TRY(resolve_axis(problem, axis));
    return axis->hyperparameter != KM_NONE
               ? KM_OK
               : km_fail(problem->task.ctx, KM_EOPTION,
                         "\"%s\" is both an option of %s and a name in the kernel; rename the latter", name,
                         problem->start.method->name);
}

km_status km_choose_axes(km_search *search)
{
    const km_problem *problem = search->problem;
    const km_method *method = problem->start.method;
    km_context *ctx = problem->task.ctx;
    km_axis *axes = search->axes;
    for (size_t k = 0; k < KM_COUNT(method->axes) && method->axes[k]; k++) {
        const km_axis axis = method->axes[k](&problem->task);
        if (!km_options_given(problem->options, axis.name))
            axes[search->axis_count++] = axis;
    }
    /* Under a kernel that is a function of distance, the nearest neighbours are the same at every width. */
    const bool idle = method->kernel_use == KM_KERNEL_AS_ORDER && has_only_a_width(problem);
    const size_t of_method = search->axis_count,
                 of_kernel = idle ? 0 : problem->start.kernel->overrides.hyperparameters->names.count;
    if (of_method + of_kernel > KM_MAX_AXES)
        return km_fail(ctx, KM_EOPTION, "--tune varies up to %d parameters; --method gp tunes any number", KM_MAX_AXES);
    for (size_t k = 0; k < of_kernel; k++)
        KM_TRY(add_hyperparameter_axis(problem, k, &axes[search->axis_count++]));
    if (of_method > 1 && of_kernel) { /* the first two axes are those that trade off */
        const km_axis second = axes[1];
        axes[1] = axes[of_method];
        axes[of_method] = second;
    }
    if (km_node_any(problem->start.instance->kernel.root, km_is_list))
        km_warn(ctx, "the kernel's list of widths stays as it is; only --method gp tunes those");
    for (size_t a = 3; a < search->axis_count; a++)
        axes[a].sweep = 0;
    if (!search->axis_count && km_options_given(problem->options, "tune"))
        return km_fail(ctx, KM_EOPTION,
                       "--tune has nothing to choose: every parameter is given; leave one out, or use --cv");
    return KM_OK;
}

km_axis km_regulariser_axis(const km_problem *problem, const km_method *method, const km_task *task)
{
    const km_axis axis = method->axes[0] ? method->axes[0](task) : (km_axis){0};
    return axis.name && km_options_given(problem->options, axis.name) ? (km_axis){0} : axis;
}

bool km_next_place(const km_search *search, int *place)
{
    for (size_t a = search->axis_count; a--;) {
        const km_axis *axis = &search->axes[a];
        if (++place[a] <= (search->is_grid ? (int)axis->count - 1 : axis->sweep))
            return true;
        place[a] = search->is_grid ? 0 : -axis->sweep;
    }
    return false;
}
