/* kplot explain: a waterfall, in which one row's contributions lead from the baseline to its prediction. */
#include "plot.h"

#include <math.h>
#include <string.h>

enum { USUAL_REASONS = 10, MOST_REASONS = 30, SHORTEST_CUT_NAME = 20, LONGEST_LABEL = 40 };

/* The first and the last are no bars, but the baseline and the prediction. Step k ends at levels[k]. */
typedef struct {
    size_t count;
    const char *labels[MOST_REASONS + 3], *numbers[MOST_REASONS + 3];
    double levels[MOST_REASONS + 3];
} waterfall;

static void add_level(waterfall *steps, const char *label, const char *number, double level)
{
    steps->labels[steps->count] = label;
    steps->numbers[steps->count] = number;
    steps->levels[steps->count++] = level;
}

/* With the decimals that give `unit` three digits, so that a picture's numbers line up. */
static const char *rounded(figure *fig, double number, double unit, bool with_sign)
{
    const int decimals = unit > 0 ? 2 - (int)floor(log10(unit)) : 2;
    if (decimals > 7 || fabs(number) >= 1e12)
        return worded(fig, with_sign ? "%+.3g" : "%.6g", number);
    return grouped(fig, worded(fig, with_sign ? "%+.*f" : "%.*f", decimals > 0 ? decimals : 0, number));
}

static const char *as_percentage(figure *fig, double log_odds)
{
    const double percent = 100 / (1 + exp(-log_odds));
    return percent > 99.9 ? "over 99.9%" : percent < 0.1 ? "under 0.1%" : worded(fig, "%.1f%%", percent);
}

static const char *spell_level(figure *fig, double level, double unit)
{
    const char *number = rounded(fig, level, unit, false);
    if (strcmp(km_explained_scale(fig->tool->predictor), "log-odds") != 0)
        return number;
    return worded(fig, "%s (%s)", number, as_percentage(fig, level));
}

static const char *label_reason(figure *fig, size_t row, size_t column)
{
    const km_data *data = fig->tool->data[0];
    char spare[KM_NUMBER_SIZE];
    if (km_data_is_sparse(data))
        return worded(fig, "feature %zu = %.6g", column, feature_value(data, &(feature){.place = column}, row));
    const char *cell = km_data_cell(data, row, column, spare), *point = strpbrk(cell, ".,");
    const km_use use = km_predictor_use(fig->tool->predictor, column);
    if (use == KM_USE_NUMBER && point && !cell[strspn(cell, "+-.,eE0123456789")] && strspn(point + 1, "0123456789") > 6)
        cell = worded(fig, "%.7g", km_data_value(data, row, column)); /* a float that was saved with all its digits */
    const char *value = *cell                  ? worded(fig, " = %s", shortened(fig, cell, LONGEST_LABEL))
                        : use == KM_USE_OBJECT ? ""
                                               : " is missing";
    const size_t room =
        characters(value) + SHORTEST_CUT_NAME < LONGEST_LABEL ? LONGEST_LABEL - characters(value) : SHORTEST_CUT_NAME;
    return shortened(fig, worded(fig, "%s%s", shortened(fig, column_title(fig, column), room), value), LONGEST_LABEL);
}

static km_status list_steps(figure *fig, size_t row, size_t target, waterfall *steps)
{
    const tool *self = fig->tool;
    const km_data *data = self->data[0];
    const double wanted = given(self, "top") ? km_options_number(self->options, "top") : USUAL_REASONS;
    size_t columns[MOST_REASONS];
    double contributions[MOST_REASONS] = {0}, rest = 0;
    const size_t count = km_predicted_reasons(self->predictor, row, target, (size_t)fmin(wanted, MOST_REASONS), columns,
                                              contributions, &rest);
    const double baseline = km_predicted_baseline(self->predictor, row, target), unit = fabs(contributions[0]);
    double level = baseline;
    if (wanted > MOST_REASONS && rest != 0)
        add_note(fig, worded(fig, "there is room for %d reasons", MOST_REASONS), "kpredict --top lists more");
    add_level(steps, "baseline", spell_level(fig, baseline, unit), baseline);
    for (size_t k = 0; k < count; k++) {
        level += contributions[k];
        add_level(steps, label_reason(fig, row, columns[k]), rounded(fig, contributions[k], unit, true), level);
        const char *name = km_data_is_sparse(data) ? worded(fig, "%zu", columns[k]) : km_data_name(data, columns[k]);
        TRY(km_report_add_number(self->ctx, self->report, "contributions", name, contributions[k]));
    }
    level += rest;
    if (rest != 0)
        add_level(steps, "the other columns", rounded(fig, rest, unit, true), level);
    add_level(steps, "prediction", spell_level(fig, level, unit), level);
    TRY(report_number(fig, "baseline", baseline));
    TRY(report_number(fig, "rest", rest));
    return report_number(fig, "total", level);
}

static bool is_bar(const waterfall *steps, size_t k)
{
    return k && k + 1 < steps->count;
}

static span extent_of(const waterfall *steps, size_t k)
{
    return span_of(steps->levels + (k ? k - 1 : 0), k ? 2 : 1);
}

/* A terminal gets a line for each step, without gnuplot. */
static void print_steps(figure *fig, const waterfall *steps)
{
    enum { LEAST_ROOM = 10 };
    const span all = span_of(steps->levels, steps->count);
    size_t label_width = 0, number_width = 0;
    for (size_t k = 0; k < steps->count; k++) {
        label_width = characters(steps->labels[k]) > label_width ? characters(steps->labels[k]) : label_width;
        number_width = strlen(steps->numbers[k]) > number_width ? strlen(steps->numbers[k]) : number_width;
    }
    const double room = fmax((double)fig->width - (double)(label_width + number_width + 6), LEAST_ROOM);
    const double scale = all.high > all.low ? room / (all.high - all.low) : 0;
    for (size_t k = 0; k < steps->count; k++) {
        const span bar = extent_of(steps, k);
        const size_t start = (size_t)round((bar.low - all.low) * scale);
        const size_t length = is_bar(steps, k) ? (size_t)round((bar.high - all.low) * scale) - start : 1;
        const int mark = is_bar(steps, k) ? *steps->numbers[k] : '|';
        fprintf(km_output_stream(fig->picture), "%*s%s  %*s%*s%s\n", (int)(label_width - characters(steps->labels[k])),
                "", steps->labels[k], (int)number_width, steps->numbers[k], length ? (int)start + 2 : 0, "",
                (char *)memset(allocate(fig, length + 1, 1), mark, length));
    }
}

static void draw_steps(figure *fig, const waterfall *steps, const char *quantity)
{
    const double half = 0.32; /* of a bar's thickness */
    const span all = padded(span_of(steps->levels, steps->count));
    fig->height = 165 + (steps->count > 14 ? 26 : 40) * steps->count;
    begin_layer(fig);
    for (size_t k = 0; k + 1 < steps->count; k++)
        instruct(fig, "%.15g %zu 0 1", steps->levels[k], k);
    end_layer(fig, (pen){"with vectors nohead lw 1 lc " GREY}, NULL);
    for (size_t k = 0; k < steps->count; k++) {
        const span bar = extent_of(steps, k);
        begin_layer(fig);
        if (is_bar(steps, k)) {
            instruct(fig, "%.15g %zu %.15g %g", (bar.low + bar.high) / 2, k, (bar.high - bar.low) / 2, half);
            end_layer(
                fig,
                (pen){worded(fig, "with boxxyerror fill solid lc %s", *steps->numbers[k] == '+' ? VERMILION : BLUE)},
                NULL);
        } else {
            add_point(fig, bar.low, (double)k);
            end_layer(fig, (pen){"with points pt 13 ps 2 lc " INK}, NULL);
        }
        instruct(fig, "set label %s at %.17e, %zu left offset %g, 0 front textcolor " INK,
                 quoted(fig, steps->numbers[k]), bar.high, k, is_bar(steps, k) ? 0.7 : 1.5);
    }
    instruct(fig, "unset key\nset grid xtics lc '#e6e6e6' lt 1\nset rmargin 5");
    set_axis(fig, 'x', quantity, (span){all.low, all.high + 0.3 * (all.high - all.low)}); /* room for the numbers */
    set_axis(fig, 'y', "", (span){(double)steps->count - 0.3, -0.7});
    name_ticks(fig, 'y', steps->labels, NULL, steps->count);
}

/* Returns the name of what the steps add up to. */
static const char *name_picture(figure *fig, size_t row, const char *target, const waterfall *steps)
{
    const km_predictor *predictor = fig->tool->predictor;
    const char *scale = km_explained_scale(predictor), *class = km_explained_class(predictor, row);
    const size_t last = steps->count - 1;
    if (!class && !strcmp(scale, "value")) {
        fig->title = worded(fig, "Why row %zu has a predicted %s of %s", row + 1, target, steps->numbers[last]);
        return worded(fig, "predicted %s", target);
    }
    const char *event = class ? name_class(fig, class) : worded(fig, "the label %s", target);
    if (!strcmp(scale, "log-odds"))
        fig->title = worded(fig, "Why the probability of %s is %s in row %zu", event,
                            as_percentage(fig, steps->levels[last]), row + 1);
    else
        fig->title = worded(fig, "What speaks for and against %s in row %zu", event, row + 1);
    if (class)
        add_caption(fig,
                    worded(fig, "the row is predicted as %s", name_class(fig, km_predicted_class(predictor, row))));
    return worded(fig, "%s %s", !strcmp(scale, "log-odds") ? "log-odds of" : "decision value towards", event);
}

km_status plot_explain(figure *fig)
{
    tool *self = fig->tool;
    if (!given(self, "row"))
        TRY(km_options_set(self->ctx, self->options, "row", "1"));
    const size_t row = (size_t)km_options_number(self->options, "row") - 1;
    if (row >= km_data_rows(self->data[0]))
        return refuse(self, "--row %zu: %s has only %zu rows", row + 1, self->files[1], km_data_rows(self->data[0]));
    TRY(km_options_set(self->ctx, self->options, "explain", NULL));
    TRY(start_predictor(fig));
    TRY(km_predict(self->predictor, self->data[0]));
    size_t target = 0;
    TRY(choose_target(fig, &target));
    TRY(km_report_create(self->ctx, &fig->score));
    swap_reports(fig);
    waterfall steps = {0};
    TRY(list_steps(fig, row, target, &steps));
    const char *quantity = name_picture(fig, row, fig->subject, &steps),
               *class = km_explained_class(self->predictor, row);
    add_footnote(fig, "the baseline is the prediction for the mean row of the training data");
    if (fig->medium == TERMINAL) {
        fig->y_title = quantity;
        print_steps(fig, &steps);
    } else {
        draw_steps(fig, &steps, quantity);
    }
    TRY(report_number(fig, "row", (double)(row + 1)));
    if (class)
        TRY(km_report_add_text(self->ctx, self->report, "class", class));
    return km_report_add_text(self->ctx, self->report, "scale", km_explained_scale(self->predictor));
}
