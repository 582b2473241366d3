/* kplot fit: a model of values, as a curve along one feature or as predictions against the truth. */
#include "plot.h"

#include <math.h>

enum { CURVE_POINTS = 1200 };

typedef struct {
    size_t number; /* among the model's */
    const char *name;
    double *values; /* NaN where DATA has none */
} target;

static km_status choose_target(figure *fig, target *chosen)
{
    tool *self = fig->tool;
    const size_t count = km_report_count(self->report, "targets"), rows = km_data_rows(self->data[0]);
    const char *wanted = km_options_given(self->options, "target");
    size_t column = 0, named = 0, t = 0;
    if (wanted)
        TRY(km_data_find(self->ctx, self->data[0], wanted, &named));
    while (wanted && t < count && !(km_predictor_target(self->predictor, t, &column) && column == named))
        t++;
    if (wanted && t == count)
        return refuse(self, "--target: the model does not predict \"%.60s\"", wanted);
    const bool present = km_predictor_target(self->predictor, t, &column);
    const char *name = present ? column_title(fig, column) : count ? text_at(self->report, "targets", t) : "target";
    *chosen = (target){t, name, allocate(fig, rows, sizeof(double))};
    for (size_t row = 0; row < rows; row++)
        chosen->values[row] = present ? km_data_value(self->data[0], row, column) : (double)NAN;
    if (count > 1 && !wanted)
        add_note(fig, worded(fig, "this is the first of %zu targets, %s", count, name), "--target chooses another");
    if (count <= 1 && km_report_number(fig->score, "scored") > 1)
        add_caption(fig, worded(fig, "on these rows: rmse %.4g, r2 %.4g", km_report_number(fig->score, "rmse"),
                                km_report_number(fig->score, "r2")));
    return KM_OK;
}

static void draw_line(figure *fig, const double *x, const double *y, pen with, const char *name)
{
    begin_layer(fig);
    for (size_t k = 0; k < CURVE_POINTS; k++)
        add_point(fig, x[k], y[k]);
    end_layer(fig, with, name);
}

/* Returns the heights that it covers. */
static span draw_band(figure *fig, const double *x, const double *mean, const double *deviation)
{
    span covered = span_of(mean, CURVE_POINTS);
    begin_layer(fig);
    for (size_t step = 0; step < 2 * (size_t)CURVE_POINTS; step++) { /* along the top, and back along the bottom */
        const size_t k = step < CURVE_POINTS ? step : 2 * CURVE_POINTS - 1 - step;
        const double edge = mean[k] + (step < CURVE_POINTS ? 2 : -2) * deviation[k];
        covered = span_joined(covered, (span){edge, edge});
        add_point(fig, x[k], edge);
    }
    end_layer(fig, (pen){"with filledcurves closed fill solid noborder lc '#f7d9b5'", '.'}, "2 standard deviations");
    return covered;
}

static km_status draw_curve(figure *fig, const slice *line, const target *truth, const bool *support)
{
    const tool *self = fig->tool;
    const size_t rows = km_data_rows(self->data[0]), targets = km_report_count(self->report, "targets");
    const double *x = feature_values(fig, line->x);
    const span across = padded(span_of(x, rows)), actual = span_of(truth->values, rows);
    const double *xs = spread_over(fig, across, CURVE_POINTS);
    TRY(predict_slice(fig, line, xs, CURVE_POINTS, 0));
    const double *curve = predicted_numbers(fig, truth->number);
    const span up =
        given(self, "std") ? draw_band(fig, xs, curve, predicted_numbers(fig, targets)) : span_of(curve, CURVE_POINTS);
    const pen curve_pen = {"with lines lw 2 lc " VERMILION, '*'};
    if (fig->medium == TERMINAL) /* where whatever is drawn last hides the rest */
        draw_line(fig, xs, curve, curve_pen, "prediction");
    if (actual.low <= actual.high)
        TRY(draw_rows(fig, x, truth->values, NULL, support));
    if (fig->medium != TERMINAL)
        draw_line(fig, xs, curve, curve_pen, "prediction");
    set_axis(fig, 'x', line->x->name, across);
    set_axis(fig, 'y', truth->name, padded(span_joined(up, actual)));
    return km_report_add_text(self->ctx, self->report, "x", line->x->name);
}

static km_status draw_against_truth(figure *fig, const target *truth)
{
    const size_t rows = km_data_rows(fig->tool->data[0]);
    const double *predicted = predicted_numbers(fig, truth->number);
    const span actual = span_of(truth->values, rows), both = padded(span_joined(actual, span_of(predicted, rows)));
    if (actual.low > actual.high)
        return refuse(fig->tool,
                      "DATA has no values of \"%.60s\" to compare the predictions with; --x draws the "
                      "curve along one feature",
                      truth->name);
    const double *diagonal = spread_over(fig, both, CURVE_POINTS);
    draw_line(fig, diagonal, diagonal, (pen){"with lines lw 1.5 lc " GREY, '.'}, "predicted = actual");
    set_axis(fig, 'x', worded(fig, "actual %s", truth->name), both);
    set_axis(fig, 'y', worded(fig, "predicted %s", truth->name), both);
    return draw_rows(fig, truth->values, predicted, NULL, NULL);
}

km_status plot_fit(figure *fig)
{
    if (gives_classes(fig) || method_is(fig, "pca"))
        return refuse_model(fig, "a model of values");
    const bool banded =
        method_is(fig, "gp") && (given(fig->tool, "x") || km_report_number(fig->tool->report, "features") == 1);
    TRY(predict_rows(fig, banded ? "std" : NULL));
    const feature_list features = list_features(fig);
    const feature *x = NULL;
    const bool *support = NULL;
    target truth = {0};
    TRY(choose_target(fig, &truth));
    TRY(find_feature(fig, &features, "x", &x));
    if (x && features.has_objects)
        return refuse(fig->tool, "strings, graphs and precomputed kernels have no curve; leave --x out");
    if (features.count == 1 && features.all->use == KM_USE_NUMBER && !features.has_objects)
        x = features.all;
    if (!x)
        return draw_against_truth(fig, &truth);
    const slice line = make_slice(fig, features, x, NULL);
    TRY(find_support(fig, &support));
    return draw_curve(fig, &line, &truth, support);
}
