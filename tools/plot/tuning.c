/* kplot tuning: the scores of a search, as a curve over one parameter or a heat map over two. */
#include "scores.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_COLUMNS_WITH_SCORES = 14, MOST_ROWS_WITH_SCORES = 40, MOST_CELLS = 1 << 20 };
#define NO_ROW SIZE_MAX

/* A parameter, with its distinct values in rising order. The missing second one of a curve has a count of 1. */
typedef struct {
    size_t column, count;
    double *values;
} parameter;

static parameter parameter_at(figure *fig, const score_table *trials, size_t column)
{
    parameter axis = {column, 0, allocate(fig, trials->count, sizeof(double))};
    for (size_t row = 0; row < trials->count; row++)
        axis.values[row] = km_data_value(trials->table, row, column);
    qsort(axis.values, trials->count, sizeof *axis.values, compare_numbers);
    for (size_t row = 0; row < trials->count; row++)
        if (!row || axis.values[row] > axis.values[axis.count - 1])
            axis.values[axis.count++] = axis.values[row];
    return axis;
}

static size_t place_on(const score_table *trials, const parameter *axis, size_t row)
{
    if (axis->count == 1)
        return 0;
    const double value = km_data_value(trials->table, row, axis->column);
    const double *found = bsearch(&value, axis->values, axis->count, sizeof value, compare_numbers);
    return (size_t)(found - axis->values);
}

/* Those that --x and --y name, and else the first that vary. */
static km_status choose_axes(figure *fig, const score_table *trials, parameter axes[2])
{
    tool *self = fig->tool;
    const char *rest = "";
    for (size_t a = 0; a < 2; a++) {
        const char *name = km_options_given(self->options, a ? "y" : "x");
        size_t column = 0;
        if (!name)
            continue;
        TRY(km_data_find(self->ctx, trials->table, name, &column));
        if (column >= trials->parameters || (axes[0].values && column == axes[0].column))
            return refuse(self, "--x and --y must name different parameters, and \"%.60s\" is not one", name);
        axes[a] = parameter_at(fig, trials, column);
    }
    for (size_t c = 0; c < trials->parameters; c++) {
        const parameter axis = parameter_at(fig, trials, c);
        if (axis.count == 1 || (axes[0].values && axes[0].column == c) || (axes[1].values && axes[1].column == c))
            continue;
        if (!axes[0].values || (!axes[1].values && !given(self, "x")))
            axes[axes[0].values != NULL] = axis;
        else
            rest = worded(fig, "%s%s%s", rest, *rest ? ", " : "", km_data_name(trials->table, c));
    }
    if (!axes[0].values) {
        axes[0] = axes[1].values ? axes[1] : parameter_at(fig, trials, 0);
        axes[1] = (parameter){.count = 1};
    }
    if (*rest)
        add_note(fig, worded(fig, "each score is the best over %s", rest), "--x and --y choose the axes");
    return KM_OK;
}

/* The best candidate in each cell, by rows from the top, where the second parameter is largest. */
static size_t *find_winners(figure *fig, const score_table *trials, const parameter axes[2])
{
    size_t *winners = allocate(fig, axes[0].count * axes[1].count, sizeof *winners);
    for (size_t k = 0; k < axes[0].count * axes[1].count; k++)
        winners[k] = NO_ROW;
    for (size_t row = 0; row < trials->count; row++) {
        const size_t line = axes[1].count - 1 - place_on(trials, &axes[1], row);
        size_t *winner = &winners[line * axes[0].count + place_on(trials, &axes[0], row)];
        *winner = *winner == NO_ROW || beats(trials, row, *winner) ? row : *winner;
    }
    return winners;
}

static bool is_partial(const score_table *trials, size_t row)
{
    return !is_complete(trials, row);
}

static void draw_scores(figure *fig, const score_table *trials, const parameter *axis, const size_t *winners,
                        bool (*wanted)(const score_table *, size_t), pen with, const char *name)
{
    bool any = false;
    for (size_t k = 0; k < axis->count; k++) {
        if (isnan(trials->scores[winners[k]]) || !wanted(trials, winners[k]))
            continue;
        if (!any)
            begin_layer(fig);
        any = true;
        add_point(fig, km_data_value(trials->table, winners[k], axis->column), trials->scores[winners[k]]);
    }
    if (any)
        end_layer(fig, with, name);
}

static void draw_curve(figure *fig, const score_table *trials, const parameter *axis, const size_t *winners)
{
    const span tried = span_of(axis->values, axis->count);
    const bool logarithmic = tried.low > 0 && tried.high >= 20 * tried.low;
    double *shown = allocate(fig, axis->count, sizeof *shown);
    for (size_t k = 0; k < axis->count; k++)
        shown[k] = trials->scores[winners[k]];
    set_axis(fig, 'x', km_data_name(trials->table, axis->column),
             logarithmic ? (span){tried.low / 1.5, tried.high * 1.5} : padded(tried));
    if (logarithmic)
        instruct(fig, "set logscale x\nset format x '%%g'\nset xtics autofreq");
    set_axis(fig, 'y', trials->metric, padded(span_of(shown, axis->count)));
    draw_scores(fig, trials, axis, winners, is_partial, (pen){"with points pt 6 lc " GREY, '.'},
                "on fewer rows or folds");
    draw_scores(fig, trials, axis, winners, is_complete, (pen){"with linespoints pt 7 lw 2 lc " BLUE, 'o'},
                "candidate");
    draw_scores(fig, trials, axis, winners, ties_best, (pen){"with points pt 6 ps 2.6 lw 2.5 lc " VERMILION, '@'},
                "best");
}

static heat_axis named_values(figure *fig, const score_table *trials, const parameter *axis, bool falling)
{
    const char **names = allocate(fig, axis->count, sizeof *names);
    for (size_t k = 0; k < axis->count; k++)
        names[falling ? axis->count - 1 - k : k] =
            worded(fig, "%.*g", fabs(axis->values[k]) < 1e4 ? 4 : 7, axis->values[k]);
    return (heat_axis){km_data_name(trials->table, axis->column), axis->count, names};
}

static void draw_grid(figure *fig, const score_table *trials, const parameter axes[2], const size_t *winners)
{
    const size_t cells = axes[0].count * axes[1].count;
    const bool roomy = axes[0].count <= MOST_COLUMNS_WITH_SCORES && axes[1].count <= MOST_ROWS_WITH_SCORES;
    const int digits = axes[0].count <= (fig->medium == TERMINAL ? 6 : 10) ? 4 : 3;
    double *values = allocate(fig, cells, sizeof *values);
    const char **texts = allocate(fig, cells, sizeof *texts);
    bool *marked = allocate(fig, cells, sizeof *marked), any_partial = false;
    for (size_t k = 0; k < cells; k++) {
        const size_t row = winners[k];
        values[k] = row == NO_ROW ? (double)NAN : trials->scores[row];
        if (row == NO_ROW)
            continue;
        const bool failed = isnan(values[k]), partial = !failed && is_partial(trials, row);
        texts[k] = failed ? "failed" : worded(fig, partial ? "(%.*g)" : "%.*g", digits, values[k]);
        marked[k] = ties_best(trials, row);
        any_partial |= partial;
    }
    if (any_partial)
        add_caption(fig, roomy ? "scores in round brackets are from fewer rows or folds; blank cells were not tried"
                               : "some scores are from fewer rows or folds; blank cells were not tried");
    draw_heat_map(fig, &(heat_map){named_values(fig, trials, &axes[0], false),
                                   named_values(fig, trials, &axes[1], true), values, roomy ? texts : NULL, marked,
                                   trials->metric, span_of(values, cells), trials->lower_wins});
}

static km_status describe_best(figure *fig, const score_table *trials)
{
    tool *self = fig->tool;
    const char *words = worded(fig, "best %s %.6g, at", trials->metric, trials->scores[trials->best]);
    size_t ties = 0;
    TRY(km_report_create(self->ctx, &self->report));
    for (size_t c = 0; c < trials->parameters; c++) {
        const char *name = km_data_name(trials->table, c);
        const double value = km_data_value(trials->table, trials->best, c);
        words = worded(fig, "%s%s %s = %.6g", words, c ? "," : "", name, value);
        TRY(km_report_add_number(self->ctx, self->report, "best", name, value));
    }
    for (size_t row = 0; row < trials->count; row++)
        ties += row != trials->best && ties_best(trials, row);
    add_caption(fig, ties ? worded(fig, "%s; candidates that tie with it: %zu", words, ties) : words);
    fig->title = worded(fig, "Scores of %zu candidates", trials->count);
    TRY(report_number(fig, "candidates", (double)trials->count));
    return report_number(fig, "score", trials->scores[trials->best]);
}

km_status plot_tuning(figure *fig)
{
    score_table trials = {0};
    parameter axes[2] = {{.count = 1}, {.count = 1}};
    TRY(read_scores(fig, &trials));
    TRY(describe_best(fig, &trials));
    TRY(choose_axes(fig, &trials, axes));
    if (axes[0].count * axes[1].count > MOST_CELLS)
        return refuse(fig->tool, "the candidates lie on no grid; --x alone draws them along one parameter");
    const size_t *winners = find_winners(fig, &trials, axes);
    if (axes[1].values)
        draw_grid(fig, &trials, axes, winners);
    else
        draw_curve(fig, &trials, &axes[0], winners);
    return KM_OK;
}
