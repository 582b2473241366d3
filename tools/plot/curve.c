/* The curve of kplot fit: predictions along one feature, close enough together to show every turn. */
#include "plot.h"

#include <math.h>

enum { LEAST_POINTS = 1200, MOST_POINTS = 64 * LEAST_POINTS, POINTS_A_PERIOD = 24 };

typedef struct {
    size_t count;
    const double *x, *y;
} curve;

/* Whether a second difference is large enough to be seen as a corner. */
static bool is_jagged(const curve *path)
{
    const span heights = span_of(path->y, path->count);
    const double visible = fmax(0.005 * (heights.high - heights.low), 1e-5 * fabs(heights.high));
    for (size_t k = 2; k < path->count; k++)
        if (fabs(path->y[k] - 2 * path->y[k - 1] + path->y[k - 2]) > visible)
            return true;
    return false;
}

/* A corner never goes away, so the doubling stops sooner where each point is costly. */
static double most_affordable(const figure *fig)
{
    const double stored = fmax(km_report_number(fig->tool->report, "support_vectors"), 1);
    return fmin(MOST_POINTS, given(fig->tool, "std") ? 4e10 / (stored * stored) : 2e8 / stored);
}

static km_status trace(figure *fig, const slice *line, size_t number, span domain, double period, curve *path)
{
    const double needed = ceil(POINTS_A_PERIOD * (domain.high - domain.low) / period);
    if (needed > MOST_POINTS)
        add_note(fig, worded(fig, "%d points are too few to show each period of %.4g", MOST_POINTS, period),
                 "--domain narrows the range");
    for (size_t count = (size_t)fmin(fmax(needed, LEAST_POINTS), MOST_POINTS);; count *= 2) {
        const double *xs = spread_over(fig, domain, count);
        TRY(predict_slice(fig, line, xs, count, 0));
        *path = (curve){count, xs, predicted_numbers(fig, number)};
        if (2 * (double)count > most_affordable(fig) || method_is(fig, "knn") || !is_jagged(path))
            return KM_OK;
    }
}

/* Whether it runs up and down so often that a thick line would blur it. */
static bool is_crowded(const curve *path)
{
    enum { MOST_SWEEPS = 12 };
    const span heights = span_of(path->y, path->count);
    double travel = 0;
    for (size_t k = 1; k < path->count; k++)
        travel += fabs(path->y[k] - path->y[k - 1]);
    return travel > MOST_SWEEPS * (heights.high - heights.low);
}

static void draw_prediction(figure *fig, const curve *path)
{
    begin_layer(fig);
    for (size_t k = 0; k < path->count; k++)
        add_point(fig, path->x[k], path->y[k]);
    end_layer(fig, (pen){worded(fig, "with lines lw %g lc " VERMILION, is_crowded(path) ? 1 : 2.5), '*'}, "prediction");
}

/* Returns the heights that it covers. Several targets share one deviation, after which each has its own. */
static span draw_band(figure *fig, const curve *path, size_t number)
{
    const size_t targets = km_report_count(fig->tool->report, "targets"), count = path->count;
    const double *deviation = predicted_numbers(fig, targets > 1 ? targets + 1 + number : 1);
    span covered = span_of(path->y, count);
    begin_layer(fig);
    for (size_t step = 0; step < 2 * count; step++) { /* along the top, and back along the bottom */
        const size_t k = step < count ? step : 2 * count - 1 - step;
        const double edge = path->y[k] + (step < count ? 2 : -2) * deviation[k];
        covered = span_joined(covered, (span){edge, edge});
        add_point(fig, path->x[k], edge);
    }
    end_layer(fig, (pen){"with filledcurves closed fill solid noborder lc '#f7d9b5'", '.'}, "2 standard deviations");
    return covered;
}

static span heights_within(const figure *fig, span domain, const double *x, const double *y)
{
    span heights = {INFINITY, -INFINITY};
    for (size_t row = 0; row < km_data_rows(fig->tool->data[0]); row++)
        if (x[row] >= domain.low && x[row] <= domain.high)
            heights = span_joined(heights, span_of(y + row, 1));
    return heights;
}

static km_status report_span(figure *fig, const char *key, span range)
{
    TRY(km_report_add_number(fig->tool->ctx, fig->tool->report, key, "low", range.low));
    return km_report_add_number(fig->tool->ctx, fig->tool->report, key, "high", range.high);
}

km_status draw_fitted_curve(figure *fig, const slice *line, const target_column *truth, const bool *support)
{
    const tool *self = fig->tool;
    const size_t rows = km_data_rows(self->data[0]);
    const double *x = feature_values(fig, line->x);
    const span data = span_of(x, rows), actual = span_of(truth->values, rows);
    span domain = {0};
    curve path = {0};
    TRY(choose_domain(fig, line->x->dating, data, &domain));
    TRY(trace(fig, line, truth->number, domain, shortest_period(fig, x), &path));
    const span covered = given(self, "std") ? draw_band(fig, &path, truth->number) : span_of(path.y, path.count);
    const span up = padded(span_joined(covered, heights_within(fig, domain, x, truth->values)));
    if (domain.low < data.high && domain.high > padded(data).high)
        draw_guide(fig, (span){data.high, data.high}, up, ':', "end of the data");
    if (fig->medium == TERMINAL) /* where whatever is drawn last hides the rest */
        draw_prediction(fig, &path);
    if (actual.low <= actual.high)
        TRY(draw_rows(fig, x, truth->values, NULL, support));
    if (fig->medium != TERMINAL)
        draw_prediction(fig, &path);
    set_feature_axis(fig, 'x', line->x, domain);
    set_axis(fig, 'y', truth->name, up);
    TRY(report_span(fig, "domain", domain));
    TRY(report_span(fig, "heights", covered));
    TRY(report_number(fig, "data_end", data.high));
    TRY(report_number(fig, "curve_points", (double)path.count));
    return km_report_add_text(self->ctx, self->report, "x", line->x->name);
}
