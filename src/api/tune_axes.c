/* What a search may vary, and over what range. */
#include "api/validation.h"
#include "gram/median.h"
#include "kernel/named.h"

#include <math.h>
#include <string.h>

/* A number, or a formula of numbers such as 2^-5. */
static km_status read_value(km_context *ctx, const char *text, double *value)
{
    KM_SCRATCH(scratch);
    km_expression formula;
    const bool read = km_expression_parse(ctx, &scratch, text, &formula) == KM_OK &&
                      km_expression_bind(ctx, &scratch, &formula, &(km_schema){0}, NULL) == KM_OK;
    if (!read || !formula.root->constant || !isfinite(formula.root->value))
        return km_fail(ctx, KM_EOPTION, "--grid: \"%.60s\" is not a number, such as 0.1 or 2^-5", text);
    *value = formula.root->value;
    return KM_OK;
}

/* One value, or LOW:HIGH:COUNT evenly spaced in the logarithm. */
static km_status read_item(km_context *ctx, km_arena *arena, char *text, km_axis *axis)
{
    double parts[3] = {0, 0, 1};
    size_t count = 0;
    for (; text && count < 3; count++)
        KM_TRY(read_value(ctx, strsep(&text, ":"), &parts[count]));
    if (count > 1 && (text || count != 3 || !(parts[0] > 0 && parts[1] > 0) ||
                      !(parts[2] >= 1 && parts[2] <= KM_MAX_GRID) || parts[2] != floor(parts[2])))
        return km_fail(ctx, KM_EOPTION, "--grid %.60s: a range is LOW:HIGH:COUNT, with ends above 0 and a whole count",
                       axis->name);
    if (!KM_RESERVE(arena, axis->values, axis->count + (size_t)parts[2]))
        return km_out_of_memory(ctx);
    for (size_t k = 0, last = (size_t)parts[2] - 1; k <= last; k++) {
        char rounded[KM_NUMBER_SIZE]; /* 1:1000:4 must give 10, and not 9.999999999999998 */
        const double exponent =
            last ? (log2(parts[0]) * (double)(last - k) + log2(parts[1]) * (double)k) / (double)last : 0;
        snprintf(rounded, sizeof rounded, "%.13g", exp2(exponent));
        axis->values[axis->count++] = !k                            ? parts[0]
                                      : k == last                   ? parts[1]
                                      : exponent == floor(exponent) ? exp2(exponent)
                                                                    : km_parse_number(rounded);
    }
    axis->whole |= count > 1;
    return KM_OK;
}

km_status km_read_grid(km_context *ctx, const km_settings *settings, km_search_state *search,
                       km_hyperparameters *hyperparameters)
{
    KM_C_LOCALE;
    km_buffer open = {.arena = search->arena};
    char *rest = settings->grid ? km_clone_text(search->arena, settings->grid, strlen(settings->grid)) : NULL;
    km_append(&open, settings->grid ? " " : settings->gamma > 0 ? "length" : "gamma length");
    while (rest) {
        char *item = strsep(&rest, ",");
        if (strchr(item, '=') && search->axis_count < KM_MAX_AXES) {
            search->axes[search->axis_count++] = (km_axis){.name = strsep(&item, "=")};
            km_append(&open, " %s", search->axes[search->axis_count - 1].name);
        }
        if (!search->axis_count || strchr(item, '='))
            return km_fail(ctx, KM_EOPTION, "--grid takes NAME=1,10,100 or NAME=LOW:HIGH:COUNT, for up to %d names",
                           KM_MAX_AXES);
        KM_TRY(read_item(ctx, search->arena, item, &search->axes[search->axis_count - 1]));
    }
    double points = 1;
    for (size_t a = 0; a < search->axis_count; a++)
        points *= (double)search->axes[a].count;
    if (points > KM_MAX_GRID)
        return km_fail(ctx, KM_EOPTION, "--grid has %g points, past the limit of %d", points, KM_MAX_GRID);
    hyperparameters->open = open.text;
    return km_arena_check(ctx, search->arena);
}

static double roughness_of(const char *name)
{
    return km_listed("lambda noise nu epsilon neighbors length sigma h", name) ? -1 : 1;
}

static bool is_own_number(const km_option_row *row, const km_training *training)
{
    return row->kind >= KM_REAL && row->option.methods && km_listed(row->option.methods, training->method->name) &&
           !strcmp(row->option.section, "Method") && strcmp(row->option.name, "max-time") != 0;
}

/* Whether a hyperparameter is the whole of some parameter that counts, such as a degree. */
static bool hyperparameter_counts(const km_node *node, size_t hyperparameter)
{
    bool counts = false;
    for (size_t k = 0; k < node->count; k++) {
        const km_node *child = node->children[k];
        const km_range range = node->kind == KM_NODE_NAMED ? node->definition->parameters[k].range : KM_ANY;
        counts |= range == KM_WHOLE || range == KM_COUNTING
                      ? child->body && child->body->hyperparameter == hyperparameter + 1
                      : hyperparameter_counts(child, hyperparameter);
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

static km_status resolve(const km_training *training, km_axis *axis)
{
    const km_hyperparameters *hyperparameters = training->prepared.parametrised.overrides.hyperparameters;
    km_guess guess = {.typed = axis->name};
    axis->roughness = roughness_of(axis->name);
    axis->hyperparameter = km_dictionary_find(&hyperparameters->names, axis->name, strlen(axis->name));
    const char *users = NULL; /* if it is an option of other methods */
    for (const km_option_row *row = km_option_rows; row < km_option_rows + km_option_count; row++) {
        users = !strcmp(row->option.name, axis->name) ? row->option.methods : users;
        if (!is_own_number(row, training))
            continue;
        km_guess_consider(&guess, row->option.name);
        if (!strcmp(row->option.name, axis->name)) {
            axis->hyperparameter = KM_NONE;
            axis->offset = row->offset;
            return check_values(training->task.ctx, row, row->kind == KM_INTEGER, axis);
        }
    }
    km_guess_consider(&guess, "gamma");
    for (size_t k = 0; k < hyperparameters->names.count; k++)
        km_guess_consider(&guess, km_dictionary_key(&hyperparameters->names, k));
    if (axis->hyperparameter != KM_NONE)
        return check_values(training->task.ctx, NULL,
                            hyperparameter_counts(training->prepared.kernel.root, axis->hyperparameter), axis);
    if (users && !km_listed(users, training->method->name))
        return km_fail(training->task.ctx, KM_EOPTION, "--grid: %s has no %s, which is for %s", training->method->name,
                       axis->name, users);
    return km_fail(training->task.ctx, KM_EOPTION,
                   "--grid: \"%.60s\" is no option that %s can search, and no name that %.200s leaves open%s",
                   axis->name, training->method->name, training->prepared.parametrised.source,
                   !km_listed("sigma h gamma", axis->name)
                       ? guess.hint
                       : "; a parameter can be given a free name, as in --kernel 'rbf(sigma=s)' --grid s=1,2");
}

static double power_of_two(double value)
{
    return value > 0 && isfinite(value) ? exp2(round(log2(value))) : 1;
}

/* The method's own axes, less any whose option is given. */
static void add_method_axes(const km_training *training, km_search_state *search)
{
    const km_task *task = &training->task;
    const double standard_deviation =
        training->targets.class_count || !training->targets.columns ? 1 : sqrt(km_target_variance(task));
    double size = 0; /* of K(x,x) */
    for (size_t i = 0; i < task->count; i++)
        size += fabs(km_gram_diagonal(task->gram, KM_LEFT)[i]) / (double)task->count;
    const km_axis known[] = {
        {"cost", .centre = power_of_two(8 * standard_deviation / size), 4, 0, 1e100, .sweep = 1},
        {"nu", .centre = 0.125, 2, 1e-4, 1, .sweep = 2},
        {"lambda", .centre = power_of_two(size / 8), 4, 1e-10 * size, INFINITY, .sweep = 1},
        {"neighbors", .centre = 4, 1.6, 1, (double)task->count / 2, 3, true},
        {"epochs", .centre = 64, 4, 1, 4096, 1, true},
        {"epsilon", .centre = power_of_two(standard_deviation / 8), 2, standard_deviation / 100, standard_deviation,
         .sweep = 0},
    };
    for (const km_axis *axis = known; axis < known + KM_COUNT(known); axis++) {
        km_axis placed = *axis;
        const bool held = km_options_given(training->options, axis->name) ||
                          (training->method == &km_perceptron && axis->whole) ||
                          (training->method == &km_nu_svr && !strcmp(axis->name, "nu"));
        if (!held && resolve(training, &placed) == KM_OK && placed.hyperparameter == KM_NONE)
            search->axes[search->axis_count++] = placed;
    }
}

/* A width starts from the median distance between points. */
static km_status add_hyperparameter_axis(const km_training *training, size_t hyperparameter, km_axis *axis)
{
    enum { SAMPLE = 400 };
    KM_SCRATCH(scratch);
    const char *name =
        km_dictionary_key(&training->prepared.parametrised.overrides.hyperparameters->names, hyperparameter);
    *axis = (km_axis){name, .centre = 1, 4, 0, INFINITY, .sweep = 1};
    if (hyperparameter_counts(training->prepared.kernel.root, hyperparameter)) {
        *axis = (km_axis){name, .centre = 3, 1.45, 1, 20, 2, true};
    } else if (km_listed("gamma length", name) && training->prepared.schema.features) {
        const bool manhattan = strstr(training->prepared.parametrised.source, "laplacian"),
                   gamma = !strcmp(name, "gamma");
        const km_parametrised_kernel distances = {training->task.ctx,
                                                  manhattan ? "l1^2" : "dist^2",
                                                  {NAN, NAN, NAN},
                                                  &training->prepared.schema,
                                                  &training->prepared.points};
        km_kernel_instance instance;
        double median = 0;
        KM_TRY(km_instantiate_kernel(&scratch, &distances, KM_DOUBLE, &instance));
        KM_TRY(km_median_distance(&instance.gram, SAMPLE, &median));
        *axis = (km_axis){name,     .centre = power_of_two(gamma ? 2 / pow(median, manhattan ? 1 : 2) : median),
                          2,        0,
                          INFINITY, .sweep = 2};
    }
    KM_TRY(resolve(training, axis));
    return axis->hyperparameter != KM_NONE
               ? KM_OK
               : km_fail(training->task.ctx, KM_EOPTION,
                         "\"%s\" is both an option of %s and a name in the kernel; rename the latter", name,
                         training->method->name);
}

static bool is_list(const km_node *node)
{
    return node->kind == KM_NODE_LIST;
}

static km_status choose_axes(const km_training *training, km_search_state *search)
{
    const km_hyperparameters *hyperparameters = training->prepared.parametrised.overrides.hyperparameters;
    km_axis *axes = search->axes;
    add_method_axes(training, search);
    const size_t own = search->axis_count;
    /* Under a kernel that is a function of distance, the nearest neighbours are the same at every width. */
    const bool idle =
        training->method == &km_knn && km_listed("rbf laplacian matern rq", training->prepared.parametrised.source);
    if (own + hyperparameters->names.count > KM_MAX_AXES)
        return km_fail(training->task.ctx, KM_EOPTION,
                       "--tune varies up to %d parameters; --method gp tunes any number", KM_MAX_AXES);
    for (size_t k = 0; k < hyperparameters->names.count && !idle; k++)
        KM_TRY(add_hyperparameter_axis(training, k, &axes[search->axis_count++]));
    if (own > 1 && search->axis_count > own) { /* the first two axes are those that trade off */
        const km_axis second = axes[1];
        axes[1] = axes[own];
        axes[own] = second;
    }
    if (km_node_any(training->prepared.kernel.root, is_list))
        km_warn(training->task.ctx, "the kernel's list of widths stays as it is; only --method gp tunes those");
    for (size_t a = 3; a < search->axis_count; a++)
        axes[a].sweep = 0;
    return search->axis_count ? KM_OK
                              : km_fail(training->task.ctx, KM_EOPTION,
                                        "--tune has nothing to choose: every "
                                        "parameter is given; leave one out, or use --cv");
}

static void warn_of_fixed_hyperparameters(const km_training *training, const km_search_state *search)
{
    const km_hyperparameters *hyperparameters = training->prepared.parametrised.overrides.hyperparameters;
    for (size_t k = 0; k < hyperparameters->names.count; k++) {
        bool varied = false;
        for (size_t a = 0; a < search->axis_count; a++)
            varied |= search->axes[a].hyperparameter == k;
        if (!varied)
            km_warn(training->task.ctx, "the kernel's \"%.60s\" stays at %g, since no --grid varies it",
                    km_dictionary_key(&hyperparameters->names, k), hyperparameters->values[k]);
    }
}

km_status km_place_axes(const km_training *training, km_search_state *search)
{
    km_context *ctx = training->task.ctx;
    if (!search->axis_count)
        return choose_axes(training, search);
    for (km_axis *axis = search->axes; axis < search->axes + search->axis_count; axis++) {
        KM_TRY(resolve(training, axis));
        for (const km_axis *other = search->axes; other < axis; other++)
            if (!strcmp(other->name, axis->name))
                return km_fail(ctx, KM_EOPTION, "--grid names %.60s twice", axis->name);
        if ((axis->hyperparameter == KM_NONE || km_listed("gamma degree coef0", axis->name)) &&
            km_options_given(training->options, axis->name))
            km_warn(ctx, "--%s is ignored: --grid gives its values", axis->name);
    }
    warn_of_fixed_hyperparameters(training, search);
    return KM_OK;
}
