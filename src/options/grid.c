#include "options/grid.h"

#include "kernel/expression.h"

#include <math.h>
#include <string.h>

/* A number, or a formula of numbers such as 2^-5. */
static km_status read_value(km_context *ctx, const char *text, double *value)
{
    KM_SCRATCH(scratch);
    km_expression formula;
    const bool read = km_expression_parse(ctx, &scratch, text, &formula) == KM_OK &&
                      km_expression_bind(ctx, &scratch, &formula, &(km_feature_layout){0}, NULL) == KM_OK;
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
        const double exponent =
            last ? (log2(parts[0]) * (double)(last - k) + log2(parts[1]) * (double)k) / (double)last : 0;
        /* 1:1000:4 must give 10, and not 9.999999999999998. */
        axis->values[axis->count++] = !k                            ? parts[0]
                                      : k == last                   ? parts[1]
                                      : exponent == floor(exponent) ? exp2(exponent)
                                                                    : km_as_printed(exp2(exponent), 13);
    }
    axis->whole |= count > 1;
    return KM_OK;
}

km_status km_parse_grid(km_context *ctx, km_arena *arena, const char *text, km_grid *grid)
{
    KM_C_LOCALE;
    km_grid parsed = {0, km_alloc(arena, KM_MAX_AXES, sizeof(km_axis))};
    char *rest = km_clone_text(arena, text, strlen(text));
    double points = 1;
    KM_TRY(km_arena_check(ctx, arena));
    while (rest) {
        char *item = strsep(&rest, ",");
        if (strchr(item, '=') && parsed.count < KM_MAX_AXES)
            parsed.axes[parsed.count++] = (km_axis){.name = strsep(&item, "=")};
        if (!parsed.count || strchr(item, '='))
            return km_fail(ctx, KM_EOPTION, "--grid takes NAME=1,10,100 or NAME=LOW:HIGH:COUNT, for up to %d names",
                           KM_MAX_AXES);
        KM_TRY(read_item(ctx, arena, item, &parsed.axes[parsed.count - 1]));
    }
    for (size_t a = 0; a < parsed.count; a++) {
        points *= (double)parsed.axes[a].count;
        if (km_grid_has(&(km_grid){a, parsed.axes}, parsed.axes[a].name))
            return km_fail(ctx, KM_EOPTION, "--grid names %.60s twice", parsed.axes[a].name);
    }
    if (points > KM_MAX_GRID)
        return km_fail(ctx, KM_EOPTION, "--grid has %g points, past the limit of %d", points, KM_MAX_GRID);
    *grid = parsed;
    return KM_OK;
}

bool km_grid_has(const km_grid *grid, const char *name)
{
    for (size_t a = 0; a < grid->count; a++)
        if (!strcmp(grid->axes[a].name, name))
            return true;
    return false;
}
