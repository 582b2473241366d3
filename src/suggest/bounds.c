#include "suggest/bounds.h"

#include <math.h>
#include <string.h>

static const double largest_integer = 1e15; /* so that its halves are exact too */

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

static km_status parse_choices(km_context *ctx, km_arena *arena, const char *name, char *list, km_levels *choices,
                               km_dimension *parameter)
{
    while (list) {
        const char *choice = trim(strsep(&list, "|"));
        const size_t before = choices->count;
        if (!*choice || !km_is_utf8(choice))
            return km_fail(ctx, KM_EOPTION, "--bounds: \"%.60s\" has a choice that is %s", name,
                           *choice ? "not UTF-8" : "empty");
        if (km_levels_add(arena, choices, choice, km_parse_number(choice)) == KM_NONE)
            return km_out_of_memory(ctx);
        if (choices->count == before)
            return km_fail(ctx, KM_EOPTION, "--bounds: \"%.60s\" has the choice \"%.60s\" twice", name, choice);
    }
    *parameter = (km_dimension){.kind = KM_DIMENSION_CHOICE, .high = (double)choices->count - 1};
    return KM_OK;
}

static bool is_integer(double value)
{
    return value == round(value) && fabs(value) <= largest_integer;
}

static km_status parse_range(km_context *ctx, const char *name, char *range, km_dimension *parameter)
{
    const char *low = strsep(&range, ":"), *high = strsep(&range, ":");
    bool known = true;
    *parameter = (km_dimension){.low = low ? km_parse_number(low) : (double)NAN,
                                .high = high ? km_parse_number(high) : (double)NAN};
    while (range && known) {
        const char *word = strsep(&range, ":");
        if (!strcmp(word, "int"))
            parameter->kind = KM_DIMENSION_INTEGER;
        else if (!strcmp(word, "log"))
            parameter->logarithmic = true;
        else
            known = false;
    }
    if (!*name || !known || !(parameter->low < parameter->high) || !isfinite(parameter->high - parameter->low) ||
        (parameter->logarithmic && parameter->low <= 0))
        return km_fail(ctx, KM_EOPTION,
                       "--bounds: \"%.60s\" needs =LOW:HIGH with LOW below HIGH, or =LOW:HIGH:log with LOW above 0; "
                       "add :int for whole numbers, or list choices as =A|B",
                       name);
    if (parameter->kind == KM_DIMENSION_INTEGER && !(is_integer(parameter->low) && is_integer(parameter->high)))
        return km_fail(ctx, KM_EOPTION, "--bounds: \"%.60s\" is :int, so LOW and HIGH must be whole, and within 1e15",
                       name);
    return KM_OK;
}

static km_status parse_parameter(km_context *ctx, km_arena *arena, char *name, bool exact_case, km_bounds *bounds)
{
    const size_t k = bounds->space.count++;
    km_dimension *parameter = &bounds->space.parameters[k];
    char *values = strrchr(name, '=');
    if (values)
        *values++ = '\0';
    bounds->names[k] = name;
    KM_TRY(*name && values && strchr(values, '|')
               ? parse_choices(ctx, arena, name, values, &bounds->choices[k], parameter)
               : parse_range(ctx, name, values, parameter));
    if (!km_dimension_set_ends(parameter, bounds->space.digits))
        return km_fail(ctx, KM_EOPTION, "--digits %d cannot print any value within the bounds of \"%.60s\"",
                       bounds->space.digits, name);
    for (size_t other = 0; other < k; other++)
        if (!(exact_case ? strcmp : strcasecmp)(bounds->names[other], name))
            return km_fail(ctx, KM_EOPTION, "--bounds names \"%.60s\" twice", name);
    return km_is_utf8(name) ? KM_OK : km_fail(ctx, KM_EOPTION, "--bounds: the name \"%.60s\" is not UTF-8", name);
}

km_status km_bounds_parse(km_context *ctx, km_arena *arena, const char *text, int digits, bool exact_case,
                          km_bounds *bounds)
{
    if (!text)
        return km_fail(ctx, KM_EOPTION, "give --bounds, such as a=0:1,b=1e-3:10:log");
    char *rest = km_clone_text(arena, text, strlen(text));
    *bounds = (km_bounds){.space.digits = digits};
    while (rest && bounds->space.count < KM_MOST_PARAMETERS)
        KM_TRY(parse_parameter(ctx, arena, strsep(&rest, ","), exact_case, bounds));
    return rest ? km_fail(ctx, KM_EOPTION, "--bounds takes up to %d parameters", KM_MOST_PARAMETERS)
                : km_arena_check(ctx, arena);
}

km_status km_bounds_finish(km_context *ctx, km_arena *arena, km_bounds *bounds)
{
    for (size_t k = 0; k < bounds->space.count; k++) {
        const km_levels *choices = &bounds->choices[k];
        bounds->space.parameters[k].levels = choices->count;
        if (!choices->count || !km_levels_numeric(choices))
            continue;
        double *ranks = km_alloc(arena, choices->count, sizeof *ranks);
        KM_TRY(km_arena_check(ctx, arena));
        for (size_t level = 0; level < choices->count; level++)
            for (size_t other = 0; other < choices->count; other++)
                ranks[level] += (choices->numbers[other] < choices->numbers[level]) / (double)(choices->count - 1);
        bounds->space.parameters[k].ranks = ranks;
    }
    return KM_OK;
}
