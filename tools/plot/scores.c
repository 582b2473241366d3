#include "scores.h"

#include <math.h>
#include <string.h>

bool beats(const score_table *trials, size_t a, size_t b)
{
    const double first = trials->scores[a], second = trials->scores[b];
    if (isnan(first) || isnan(second))
        return !isnan(first);
    if (trials->efforts[a] != trials->efforts[b])
        return trials->efforts[a] > trials->efforts[b];
    return trials->lower_wins ? first < second : first > second;
}

/* Whether it is a ratio of counts up to a million, by the denominators of its continued fraction. */
static bool is_ratio(double value)
{
    double earlier = 0, denominator = 1, rest = value - floor(value);
    while (denominator <= 1e6) {
        if (fabs(value - round(value * denominator) / denominator) < 1e-15)
            return true;
        const double term = floor(1 / rest), next = term * denominator + earlier;
        rest = 1 / rest - term;
        earlier = denominator;
        denominator = next;
    }
    return false;
}

/* The file does not name its metric. Of kfit's two defaults, only accuracy is always a ratio of counts. */
static void choose_direction(figure *fig, score_table *trials)
{
    const char *metric = km_options_given(fig->tool->options, "metric");
    const span range = span_of(trials->scores, trials->count);
    bool ratios = range.high <= 1;
    for (size_t row = 0; row < trials->count; row++)
        ratios &= isnan(trials->scores[row]) || is_ratio(trials->scores[row]);
    trials->metric = metric ? metric : "score";
    trials->lower_wins = metric ? !strcmp(metric, "rmse") || !strcmp(metric, "mae") || !strcmp(metric, "log-loss")
                                : range.low >= 0 && !ratios;
    if (!metric)
        add_note(fig,
                 trials->lower_wins ? "the lowest score is taken as the best, as for rmse"
                                    : "the highest score is taken as the best, as for accuracy or r2",
                 "--metric overrides");
}

static bool is_named(const km_data *table, size_t from_end, const char *name)
{
    const size_t columns = km_data_columns(table);
    return columns > from_end && !strcmp(km_data_name(table, columns - from_end), name);
}

km_status read_scores(figure *fig, score_table *trials)
{
    tool *self = fig->tool;
    const km_data *table = self->data[0];
    const size_t count = km_data_rows(table), last = km_data_columns(table) - 1;
    const bool staged = is_named(table, 3, "rows") && is_named(table, 2, "folds");
    if (!is_named(table, 1, "score"))
        return refuse(self, "%s is not from kfit --scores: it needs parameters, and a last column named score",
                      self->files[1]);
    if (!strcmp(km_data_name(table, 0), "member"))
        return refuse(
            self, "%s lists the members of --auto, which have no parameter to draw; kfit --tune or --grid gives some",
            self->files[1]);
    *trials = (score_table){table, count, staged ? last - 2 : last, allocate(fig, count, sizeof(double)),
                            allocate(fig, count, sizeof(double))};
    for (size_t row = 0; row < count; row++) {
        for (size_t c = 0; c <= last; c++)
            if (isnan(km_data_value(table, row, c)) && (c < last || !km_data_missing(table, row, c)))
                return refuse(self, "%s: row %zu has no number in column \"%.60s\"", self->files[1], row + 1,
                              km_data_name(table, c));
        trials->scores[row] = km_data_value(table, row, last);
        if (staged) /* the rows count first */
            trials->efforts[row] = km_data_value(table, row, last - 2) - 1 / (1 + km_data_value(table, row, last - 1));
    }
    if (isinf(span_of(trials->scores, count).low))
        return refuse(self, "no candidate in %s has a score", self->files[1]);
    choose_direction(fig, trials);
    for (size_t row = 1; row < count; row++)
        trials->best = beats(trials, row, trials->best) ? row : trials->best;
    return KM_OK;
}
