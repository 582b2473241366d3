/* ksuggest's work: from a table of trials to points of the space, and from new points to text. */
#include "suggest/suggest.h"

#include "io/lines.h"
#include "options/options.h"
#include "report/describe.h"
#include "suggest/bounds.h"
#include "table/encode/columns.h"
#include "table/schema/infer.h"

#include <kernmach/statistics.h>

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    km_context *ctx;
    const km_options *options;
    const km_data *trials;
    km_bounds bounds;
    size_t columns[KM_MOST_PARAMETERS];
    size_t unlisted; /* cells that hold none of their parameter's choices */
    char first_unlisted[KM_MESSAGE_SIZE];
} study;

static bool is_parameter(const study *in, size_t column)
{
    for (size_t k = 0; k < in->bounds.space.count; k++)
        if (in->columns[k] == column)
            return true;
    return false;
}

static bool names_result(const char *name)
{
    static const char *const names[] = {"loss", "error", "score", "result"};
    for (size_t k = 0; k < KM_COUNT(names); k++)
        if (!strcasecmp(name, names[k]))
            return true;
    return false;
}

static bool names_anything(const char *name)
{
    return name != NULL;
}

/* The result is the one column that is no parameter, or of several the one that is named like a target or a result. */
static km_status guess_result(const study *in, size_t *result)
{
    bool (*const tests[])(const char *) = {km_names_target, names_result, names_anything};
    const km_heading *heading = &in->trials->heading;
    size_t found = 0;
    for (size_t k = 0; k < KM_COUNT(tests) && !found; k++)
        for (size_t c = 0; c < heading->columns; c++)
            if (!is_parameter(in, c) && tests[k](heading->names[c]) && !found++)
                *result = c;
    if (found == 1)
        return KM_OK;
    return km_fail(in->ctx, KM_EOPTION, "%s: %zu columns could be the result, such as \"%.60s\"; --target names it",
                   heading->source, found, heading->names[*result]);
}

/* With no header the parameters are in order. */
static km_status find_columns(study *in, size_t *result)
{
    const km_heading *heading = &in->trials->heading;
    for (size_t k = 0; k < in->bounds.space.count; k++) {
        in->columns[k] = k;
        if (heading->named)
            KM_TRY(km_data_find(in->ctx, in->trials, in->bounds.names[k], &in->columns[k]));
    }
    for (size_t k = 0; k < in->bounds.space.count; k++)
        for (size_t other = 0; other < k; other++)
            if (in->columns[k] == in->columns[other])
                return km_fail(in->ctx, KM_EOPTION, "--bounds names column %zu twice", in->columns[k] + 1);
    if (heading->columns <= in->bounds.space.count || heading->sparse)
        return km_fail(in->ctx, KM_EDATA, "%s needs a column for each parameter, and one for the result",
                       heading->source);
    if (!in->options->read.target)
        return guess_result(in, result);
    KM_TRY(km_data_find(in->ctx, in->trials, in->options->read.target, result));
    return is_parameter(in, *result) ? km_fail(in->ctx, KM_EOPTION, "--target \"%.60s\" is a parameter, not the result",
                                               in->options->read.target)
                                     : KM_OK;
}

/* A choice that --bounds does not list becomes a level that is never suggested. */
static km_status read_choice(km_arena *arena, study *in, size_t row, size_t k, double *value)
{
    km_levels *choices = &in->bounds.choices[k];
    const size_t column = in->columns[k];
    const char *cell = KM_CELL(in->trials, row, column);
    const double number = km_data_number(in->trials, row, column);
    uint32_t level = km_levels_find_cell(choices, in->trials, row, column);
    if (level == KM_NONE && km_data_missing(in->trials, row, column) && km_infinity_in(number) == 0)
        return km_refuse_cell(in->ctx, in->trials, row, column, "is missing");
    if (level == KM_NONE)
        level = km_levels_add(arena, choices, cell, number);
    if (level == KM_NONE)
        return km_out_of_memory(in->ctx);
    *value = level;
    if (*value > in->bounds.space.parameters[k].high && !in->unlisted++)
        km_describe_cell(in->trials, row, column, "is not a choice in --bounds", in->first_unlisted);
    return KM_OK;
}

static km_status read_number(const study *in, size_t row, size_t k, double *value)
{
    const km_dimension *own = &in->bounds.space.parameters[k];
    *value = km_data_number(in->trials, row, in->columns[k]) + 0.0; /* -0 is 0 */
    if (isfinite(km_dimension_to_unit(own, *value)))
        return KM_OK;
    return km_refuse_cell(in->ctx, in->trials, row, in->columns[k],
                          own->logarithmic ? "is not a number above 0" : "is not a number");
}

/* Gives a result that is to be small. An infinitely bad one is a failure. */
static km_status read_result(const study *in, size_t row, size_t column, double *result)
{
    const double number = km_data_number(in->trials, row, column), infinity = km_infinity_in(number);
    *result = (in->options->suggest.maximize ? -1 : 1) * (infinity != 0 ? infinity : number);
    if (isnan(*result) ? km_data_missing(in->trials, row, column) : *result > -(double)INFINITY)
        return KM_OK;
    return km_refuse_cell(in->ctx, in->trials, row, column, NULL);
}

static km_status read_trials(km_arena *arena, study *in, km_matrix *points, double *results)
{
    size_t result = 0;
    KM_TRY(find_columns(in, &result));
    for (size_t row = 0; row < points->rows; row++) {
        KM_TRY(read_result(in, row, result, &results[row]));
        for (size_t k = 0; k < points->columns; k++) {
            double *value = &points->values[row * points->columns + k];
            KM_TRY(in->bounds.choices[k].count ? read_choice(arena, in, row, k, value)
                                               : read_number(in, row, k, value));
        }
    }
    if (in->unlisted)
        km_note(in->ctx, "%s; %zu such cell%s counted as another choice, which is not suggested", in->first_unlisted,
                in->unlisted, in->unlisted == 1 ? "" : "s");
    return KM_OK;
}

static km_status write_points(const study *in, const km_matrix *points, size_t first, km_output *output,
                              km_report *built)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    const km_bounds *bounds = &in->bounds;
    km_buffer text = {.arena = &scratch};
    json_t *list = json_array();
    for (size_t k = 0; k < points->columns && output; k++)
        km_append_name(&text, output, bounds->names[k], NULL, NULL);
    for (size_t row = first; row < points->rows; row++) {
        KM_REPORT(point);
        for (size_t k = 0; k < points->columns; k++) {
            const double value = points->values[row * points->columns + k];
            const km_dimension_kind kind = bounds->space.parameters[k].kind;
            const char *choice = kind == KM_DIMENSION_CHOICE ? bounds->choices[k].names[(size_t)value] : NULL;
            km_put(&point, bounds->names[k], choice ? json_string(choice) : km_json_number(value));
            km_append(&text, k ? "," : "\n");
            if (!choice)
                km_append_number(&text, value, kind == KM_DIMENSION_REAL ? bounds->space.digits : DBL_DECIMAL_DIG);
            else if (output)
                km_append_field(&text, output, choice);
        }
        list = km_json_push(list, json_incref(point.root));
    }
    km_put(built, "rows", km_json_count(first));
    km_put(built, "points", list);
    return output ? km_write_line(in->ctx, output, &text) : KM_OK;
}

static void warn_of_exhaustion(km_context *ctx, const km_search_space *space, size_t found, size_t wanted)
{
    const char *hint = "";
    for (size_t k = 0; k < space->count; k++)
        if (space->parameters[k].kind == KM_DIMENSION_REAL && space->digits < DBL_DECIMAL_DIG)
            hint = "; more --digits would give more";
    if (found)
        km_warn(ctx, "only %zu of the %zu points asked for %s left untried within the bounds%s", found, wanted,
                found == 1 ? "is" : "are", hint);
    else
        km_warn(ctx, "no point is left: every one within the bounds has been tried%s", hint);
}

km_status km_suggest(km_context *ctx, const km_data *trials, const km_options *options, km_output *output,
                     km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    const size_t wanted = options->suggest.count;
    size_t failures = 0;
    study in = {ctx, options, .trials = trials};
    *report = NULL;
    KM_TRY(km_bounds_parse(ctx, &scratch, options->suggest.bounds, (int)options->output.digits,
                           km_names_have_twins(&trials->heading.index), &in.bounds));
    km_matrix points = km_matrix_dense(&scratch, trials->rows + wanted, in.bounds.space.count);
    double *results = km_alloc(&scratch, trials->rows, sizeof *results);
    points.rows = trials->rows;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(trials->rows || trials->heading.named ? read_trials(&scratch, &in, &points, results) : KM_OK);
    KM_TRY(km_bounds_finish(ctx, &scratch, &in.bounds));
    KM_TRY(km_suggest_points(ctx, &options->fit, &in.bounds.space, &points, results, wanted, &failures));
    const size_t found = points.rows - trials->rows;
    if (failures)
        km_note(ctx, "%zu result%s far worse than the rest, and taken to mean a failed trial", failures,
                failures == 1 ? " is" : "s are");
    if (found < wanted)
        warn_of_exhaustion(ctx, &in.bounds.space, found, wanted);
    km_output_set_spreadsheet(output, options->output.spreadsheet);
    KM_TRY(write_points(&in, &points, trials->rows, output, &built));
    km_put(&built, "failures", km_json_count(failures));
    km_put(&built, "exhausted", json_boolean(found < wanted));
    return km_report_hand_over(ctx, &built, report);
}
