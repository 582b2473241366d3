/* kplot calibration: whether rows that are given a probability come true that often. */
#include "plot.h"

#include <math.h>

enum { MOST_BINS = 10 };

typedef struct {
    size_t count;
    double rows[MOST_BINS], predicted[MOST_BINS], observed[MOST_BINS], lower[MOST_BINS], upper[MOST_BINS];
    double error; /* the mean gap between predicted and observed, over the rows */
} bins;

/* Wilson's 95% interval, which keeps a width at frequencies of 0 and 1. */
static span likely_frequencies(double observed, double rows)
{
    const double z = 1.959963984540054, pull = z * z / rows;
    const double middle = observed + pull / 2, radius = sqrt(pull * observed * (1 - observed) + pull * pull / 4);
    return (span){fmax((middle - radius) / (1 + pull), 0), fmin((middle + radius) / (1 + pull), 1)};
}

/* From the lowest probability up, each bin takes its share of the rows that are left, and any that tie with its last.
 */
static bins fill_bins(const trial *trials, size_t rows)
{
    bins all = {0};
    for (size_t left = rows; left && all.count < MOST_BINS; all.count++) {
        const size_t b = all.count, rest = left - (left + MOST_BINS - b - 1) / (MOST_BINS - b);
        do {
            left--;
            all.rows[b]++;
            all.predicted[b] += trials[left].score;
            all.observed[b] += trials[left].hit;
        } while (left > rest || (left && trials[left - 1].score == trials[left].score));
        all.error += fabs(all.predicted[b] - all.observed[b]) / (double)rows;
        all.predicted[b] /= all.rows[b];
        all.observed[b] /= all.rows[b];
        const span likely = likely_frequencies(all.observed[b], all.rows[b]);
        all.lower[b] = likely.low;
        all.upper[b] = likely.high;
    }
    return all;
}

static void draw_bins(figure *fig, const bins *all)
{
    begin_layer(fig);
    for (size_t b = 0; b < all->count; b++)
        if (fig->medium == TERMINAL)
            add_segment(fig, (span){all->predicted[b], all->predicted[b]}, (span){all->lower[b], all->upper[b]});
        else
            instruct(fig, "%.15g %.15g %.15g %.15g", all->predicted[b], all->observed[b], all->lower[b], all->upper[b]);
    end_layer(fig, (pen){"with yerrorbars pt 0 lw 1.2 lc " INK, ':'}, "95% interval");
    begin_layer(fig);
    for (size_t b = 0; b < all->count; b++)
        add_point(fig, all->predicted[b], all->observed[b]);
    end_layer(fig, (pen){"with linespoints pt 7 ps 1.2 lw 2 lc " BLUE, 'o'}, "a bin of rows");
}

km_status plot_calibration(figure *fig)
{
    outcomes found = {0};
    TRY(predict_outcomes(fig, true, &found));
    const bins all = fill_bins(rank_trials(fig, &found, found.positive), found.scored);
    const char *subject = found.positive == NO_GROUP ? "the likeliest class" : found.classes.names[found.positive];
    if (found.positive == NO_GROUP)
        add_note(fig, worded(fig, "each of the %zu rows is judged by its likeliest class", found.scored),
                 "--positive chooses one class");
    add_caption(fig, worded(fig, "calibration error %.3g: the mean gap from the diagonal, in %zu bin%s", all.error,
                            all.count, all.count == 1 ? "" : "s"));
    fig->title = worded(fig, "Calibration of the probabilities for %s", name_outcome(fig, &found));
    set_unit_axes(fig, worded(fig, "mean predicted probability of %s", subject), "observed frequency");
    draw_guide(fig, (span){0, 1}, (span){0, 1}, '.', "calibrated");
    draw_bins(fig, &all);
    TRY(report_number(fig, "calibration_error", all.error));
    TRY(report_series(fig, "bin_rows", all.rows, all.count));
    TRY(report_series(fig, "predicted", all.predicted, all.count));
    TRY(report_series(fig, "observed", all.observed, all.count));
    TRY(report_series(fig, "lower", all.lower, all.count));
    return report_series(fig, "upper", all.upper, all.count);
}
