/* The axes of --grid. */
#include "train/validation.h"

#include <math.h>
#include <string.h>

/* A number, or a formula of numbers such as 2^-5. */
static km_status read_value(km_context *ctx, const char *text, double *value)
{
    KM_SCRATCH(scratch);
    km_expression formula;
    const bool read = km_expression_parse(ctx, &scratch, text, &formula) == KM_OK &&
                      km_expression_bind(ctx, &scratch, &formula, &(km_schema){0}, NULL) == KM_OK;
    KM_TRY(km_arena_check(ctx, &scratch));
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

km_status km_read_grid(km_training *training, const km_options *options)
{
    KM_C_LOCALE;
    km_context *ctx = training->ctx;
    km_search_state *search = &training->search;
    const char *grid = options->search.grid;
    km_buffer open = {.arena = search->arena};
    char *rest = grid ? km_clone_text(search->arena, grid, strlen(grid)) : NULL;
    km_append(&open, grid ? " " : options->kernel.gamma > 0 ? "length" : "gamma length");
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
    training->hyperparameters.open = open.text;
    return km_arena_check(ctx, search->arena);
}

static double roughness_of(const char *name)
{
    return km_listed("lambda noise nu epsilon neighbors length sigma h", name) ? -1 : 1;
}

bool km_hyperparameter_counts(const km_node *node, size_t hyperparameter)
{
    bool counts = false;
    for (size_t k = 0; k < node->count; k++) {
        const km_node *child = node->children[k];
        const km_range range = node->kind == KM_NODE_NAMED ? node->definition->parameters[k].range : KM_ANY;
        counts |= range == KM_WHOLE || range == KM_COUNTING
                      ? child->body && child->body->hyperparameter == hyperparameter + 1
                      : km_hyperparameter_counts(child, hyperparameter);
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

km_status km_resolve_axis(const km_training *training, km_axis *axis)
{
    const km_hyperparameters *hyperparameters = &training->hyperparameters;
    km_guess guess = {.typed = axis->name};
    axis->roughness = roughness_of(axis->name);
    axis->hyperparameter = km_dictionary_find(&hyperparameters->names, axis->name, strlen(axis->name));
    const char *users = NULL; /* if it is an option of other methods */
    for (size_t i = 0; i < km_option_count; i++) {
        const km_option_row *row = km_option_row_at(i);
        users = !strcmp(row->option.name, axis->name) ? row->option.methods : users;
        if (!row->searchable || !km_method_reads(training->method, &row->option))
            continue;
        km_guess_consider(&guess, row->option.name);
        if (!strcmp(row->option.name, axis->name)) {
            axis->hyperparameter = KM_NONE;
            axis->offset = row->offset - offsetof(km_options, fit);
            axis->is_count = row->kind == KM_INTEGER;
            return check_values(training->ctx, row, axis->is_count, axis);
        }
    }
    km_guess_consider(&guess, "gamma");
    for (size_t k = 0; k < hyperparameters->names.count; k++)
        km_guess_consider(&guess, km_dictionary_key(&hyperparameters->names, k));
    if (axis->hyperparameter != KM_NONE)
        return check_values(training->ctx, NULL,
                            km_hyperparameter_counts(training->kernel.expression.root, axis->hyperparameter), axis);
    if (users && !km_listed(users, training->method->name))
        return km_fail(training->ctx, KM_EOPTION, "--grid: %s has no %s, which is for %s", training->method->name,
                       axis->name, users);
    return km_fail(training->ctx, KM_EOPTION,
                   "--grid: \"%.60s\" is no option that %s can search, and no name that %.200s leaves open%s",
                   axis->name, training->method->name, training->kernel.parametrised.source,
                   !km_listed("sigma h gamma", axis->name)
                       ? guess.hint
                       : "; a parameter can be given a free name, as in --kernel 'rbf(sigma=s)' --grid s=1,2");
}

static void warn_of_fixed_hyperparameters(const km_training *training, const km_search_state *search)
{
    const km_hyperparameters *hyperparameters = &training->hyperparameters;
    for (size_t k = 0; k < hyperparameters->names.count; k++) {
        bool varied = false;
        for (size_t a = 0; a < search->axis_count; a++)
            varied |= search->axes[a].hyperparameter == k;
        if (!varied)
            km_warn(training->ctx, "the kernel's \"%.60s\" stays at %g, since no --grid varies it",
                    km_dictionary_key(&hyperparameters->names, k), hyperparameters->values[k]);
    }
}

km_status km_place_grid(km_training *training)
{
    km_context *ctx = training->ctx;
    km_search_state *search = &training->search;
    for (km_axis *axis = search->axes; axis < search->axes + search->axis_count; axis++) {
        KM_TRY(km_resolve_axis(training, axis));
        for (const km_axis *other = search->axes; other < axis; other++)
            if (!strcmp(other->name, axis->name))
                return km_fail(ctx, KM_EOPTION, "--grid names %.60s twice", axis->name);
        if ((axis->hyperparameter == KM_NONE || km_listed("gamma degree coef0", axis->name)) &&
            km_options_given(&training->options, axis->name))
            km_warn(ctx, "--%s is ignored: --grid gives its values", axis->name);
    }
    warn_of_fixed_hyperparameters(training, search);
    return KM_OK;
}
