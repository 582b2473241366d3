/* kplot effect: the mean prediction as one column varies. Numbers run along the picture, and categories down it. */
#include "plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    double *means;
    double range; /* of the means */
} curve;

static km_status find_column(figure *fig, size_t *column)
{
    tool *self = fig->tool;
    const char *name = km_options_given(self->options, "column");
    if (!name)
        return refuse(self, "effect needs --column COL, the column to vary");
    if (!km_data_is_sparse(self->data[0]))
        return km_data_find(self->ctx, self->data[0], name, column);
    *column = strtoul(name, NULL, 10);
    return *name && !name[strspn(name, "0123456789")]
               ? KM_OK
               : refuse(self, "--column: \"%.60s\" is not an index, which sparse data needs", name);
}

static curve read_curve(figure *fig, size_t c)
{
    const km_report *report = fig->tool->report;
    const size_t count = km_report_count(report, "values");
    double *means = allocate(fig, count, sizeof *means);
    for (size_t k = 0; k < count; k++)
        means[k] = number_at(report, "curves.%zu.means.%zu", c, k);
    const span heights = span_of(means, count);
    return (curve){km_report_text(report, worded(fig, "curves.%zu.name", c)), means, heights.high - heights.low};
}

/* A positive class is drawn alone. Of more than there are colours, those that vary least are dropped. */
static size_t choose_classes(figure *fig, curve *curves, size_t count)
{
    const char *positive = km_report_text(fig->tool->report, "positive");
    for (size_t c = 0; c < count && positive; c++)
        if (!strcmp(curves[c].name, positive)) {
            curves[0] = curves[c];
            return 1;
        }
    if (count > COLOURS)
        add_note(fig, worded(fig, "these are the %d of %zu classes that vary most", COLOURS, count),
                 "--json has them all");
    for (; count > COLOURS; count--) {
        size_t least = 0;
        for (size_t c = 1; c < count; c++)
            least = curves[c].range <= curves[least].range ? c : least;
        memmove(curves + least, curves + least + 1, (count - least - 1) * sizeof *curves);
    }
    return count;
}

static const char *name_column(figure *fig)
{
    const char *column = km_report_text(fig->tool->report, "column");
    return km_data_is_sparse(fig->tool->data[0]) ? worded(fig, "feature %s", column) : column;
}

/* Puts the categories of a single curve in the order of its means, from the highest. */
static void rank_categories(const double *means, size_t count, double *places)
{
    for (size_t k = 0; k < count; k++) {
        places[k] = 0;
        for (size_t other = 0; other < count; other++)
            places[k] += means[other] > means[k] || (means[other] == means[k] && other < k);
    }
}

static void draw_curves(figure *fig, const curve *curves, size_t count, km_dating dating, const char *quantity)
{
    static const int shapes[COLOURS] = {7, 9, 5, 13, 11, 15, 6, 8};
    const km_report *report = fig->tool->report;
    const size_t values = km_report_count(report, "values");
    const bool categories = !isnan(km_report_number(report, "categories"));
    const char **names = allocate(fig, values, sizeof *names);
    double *places = allocate(fig, values, sizeof *places);
    span heights = {INFINITY, -INFINITY};
    for (size_t k = 0; k < values; k++) {
        names[k] = km_report_text(report, worded(fig, "values.%zu", k));
        places[k] = categories ? (double)k : number_at(report, "values.%zu", k);
    }
    if (categories && count == 1)
        rank_categories(curves->means, values, places);
    for (size_t c = 0; c < count; c++) {
        begin_layer(fig);
        for (size_t k = 0; k < values; k++)
            add_point(fig, categories ? curves[c].means[k] : places[k], categories ? places[k] : curves[c].means[k]);
        const char *style =
            worded(fig, "with %s pt %d lc '#%06x'", categories ? "points ps 1.5" : "linespoints lw 2 ps 0.8", shapes[c],
                   group_colour(&(grouping){.count = count}, c));
        end_layer(fig, (pen){style, (char)(count > 1 ? 'a' + c : '*')}, count > 1 ? curves[c].name : NULL);
        heights = span_joined(heights, span_of(curves[c].means, values));
    }
    set_axis(fig, categories ? 'x' : 'y', quantity, padded(heights));
    set_axis(fig, categories ? 'y' : 'x', categories ? "" : name_column(fig),
             categories ? (span){(double)values - 0.5, -0.5} : padded(span_of(places, values)));
    if (categories)
        name_ticks(fig, 'y', names, places, values);
    else
        name_date_ticks(fig, 'x', dating, padded(span_of(places, values)));
    if (fig->medium != TERMINAL)
        instruct(fig, "set grid lc '#e6e6e6' lt 1%s", count == 1 ? "\nunset key\nset rmargin 5" : "");
    if (categories) /* a line for each, and some for the axis */
        fig->height = fig->medium == TERMINAL ? 2 * values + 6 : 300 + 16 * values;
}

km_status plot_effect(figure *fig)
{
    tool *self = fig->tool;
    size_t column = 0, target = 0;
    TRY(find_column(fig, &column));
    TRY(start_predictor(fig));
    const bool of_values = predicts(fig, "values");
    if (of_values) /* targets have units of their own, so one is drawn */
        TRY(choose_target(fig, &target));
    else if (given(self, "target"))
        hear(self, KM_WARNING, "--target is ignored: the model predicts classes", 0);
    TRY(km_effect(self->predictor, self->data[0], column, &fig->score));
    swap_reports(fig);
    const km_report *report = self->report;
    const char *quantity = km_report_text(report, "quantity");
    const size_t count = km_report_count(report, "curves"), values = km_report_count(report, "values");
    curve *curves = allocate(fig, count, sizeof *curves);
    for (size_t c = 0; c < count; c++)
        curves[c] = read_curve(fig, c);
    add_footnote(fig, worded(fig, "the mean over %.0f of %.0f rows, with %s set to each value in all of them",
                             km_report_number(report, "averaged"), km_report_number(report, "rows"),
                             km_report_text(report, "column")));
    if (km_report_number(report, "categories") > (double)values)
        add_footnote(fig, worded(fig, "these are the commonest %zu of %.0f categories", values,
                                 km_report_number(report, "categories")));
    const size_t drawn = of_values ? 1 : choose_classes(fig, curves, count);
    const char *class = of_values || drawn > 1 ? "each class" : name_class(fig, curves->name);
    const char *height = of_values                       ? worded(fig, "mean predicted %s", fig->subject)
                         : !strcmp(quantity, "share")    ? worded(fig, "share of the rows predicted as %s", class)
                         : !strcmp(quantity, "decision") ? worded(fig, "mean decision towards %s", class)
                                                         : worded(fig, "mean probability of %s", class);
    fig->title = worded(fig, "How %s moves the predicted %s", shortened(fig, name_column(fig), 32),
                        fig->subject ? fig->subject : "outliers");
    draw_curves(fig, curves + target, drawn, km_predictor_dating(self->predictor, column), height);
    return KM_OK;
}
