/* kplot importance: a bar for each column, as long as the loss that shuffling it adds. */
#include "plot.h"

#include <math.h>
#include <string.h>

enum { MOST_BARS = 30, LONGEST_NAME = 24 };

typedef struct {
    size_t count;
    const char *names[MOST_BARS];
    double means[MOST_BARS], errors[MOST_BARS];
    const char *quantity;
} bars;

/* A terminal gets a line for each bar, without gnuplot. */
static void print_bars(figure *fig, const bars *all)
{
    enum { NUMBER_WIDTH = 12 };
    const double longest = span_of(all->means, all->count).high;
    size_t widest = 0;
    for (size_t k = 0; k < all->count; k++) {
        const size_t width = characters(shortened(fig, all->names[k], LONGEST_NAME));
        widest = width > widest ? width : widest;
    }
    FILE *picture = km_output_stream(fig->picture);
    const double room = (double)(fig->width - widest - NUMBER_WIDTH - 2);
    fig->y_title = all->quantity;
    for (size_t k = 0; k < all->count; k++) {
        const char *name = shortened(fig, all->names[k], LONGEST_NAME);
        const size_t length = all->means[k] > 0 ? (size_t)round(room * (all->means[k] / longest)) : 0;
        fprintf(picture, "%*s%s%*.4g%s%s\n", (int)(widest - characters(name)), "", name, NUMBER_WIDTH, all->means[k],
                length ? " " : "", (char *)memset(allocate(fig, length + 1, 1), '#', length));
    }
}

static void draw_bars(figure *fig, const bars *all)
{
    span across = {0, 0};
    fig->height = all->count < 10 ? 200 + 50 * all->count : fig->height; /* a few bars need no full page */
    begin_layer(fig);
    for (size_t k = 0; k < all->count; k++)
        instruct(fig, "%.15g %zu %.15g 0.35", all->means[k] / 2, k, fabs(all->means[k]) / 2);
    end_layer(fig, (pen){"with boxxyerror fill solid noborder lc '#56b4e9'"}, NULL);
    begin_layer(fig);
    for (size_t k = 0; k < all->count; k++) {
        instruct(fig, "%.15g %zu %.15g", all->means[k], k, all->errors[k]);
        across = span_joined(across, (span){all->means[k] - all->errors[k], all->means[k] + all->errors[k]});
    }
    end_layer(fig, (pen){"with xerrorbars pt 0 lw 1.5 lc " INK}, NULL);
    instruct(fig, "unset key\nset grid xtics lc '#dddddd' lt 1\nset rmargin 5");
    set_axis(fig, 'x', all->quantity, (span){across.low < 0 ? padded(across).low : 0, padded(across).high});
    set_axis(fig, 'y', "", (span){(double)all->count - 0.3, -0.7});
    name_ticks(fig, 'y', all->names, NULL, all->count);
}

km_status plot_importance(figure *fig)
{
    tool *self = fig->tool;
    TRY(start_predictor(fig));
    fig->title = fig->subject && km_report_count(self->report, "targets") == 1
                     ? worded(fig, "Which columns matter for predicting %s", fig->subject)
                     : "Which columns matter";
    TRY(km_importance(self->predictor, self->data[0], &fig->score));
    swap_reports(fig);
    const km_report *report = self->report;
    const size_t count = km_report_count(report, "columns");
    const char *metric = km_report_text(report, "metric");
    const bool is_loss = !strcmp(metric, "rmse") || !strcmp(metric, "mae") || strstr(metric, "-loss");
    bars all = {.count = count < MOST_BARS ? count : MOST_BARS,
                .quantity = worded(fig, "%s %s by shuffling the column", metric, is_loss ? "added" : "lost")};
    if (!count)
        return refuse(self, "%s has no features to shuffle", self->files[1]);
    for (size_t k = 0; k < all.count; k++) {
        all.names[k] = km_report_text(report, worded(fig, "columns.%zu.column", k));
        all.means[k] = number_at(report, "columns.%zu.importance", k);
        all.errors[k] = number_at(report, "columns.%zu.stderr", k);
    }
    add_caption(fig, worded(fig, "%s %s on %.0f of %.0f rows; the mean of %.0f shuffles%s", metric,
                            SCORE(km_report_number(report, "score"), 4), km_report_number(report, "scored"),
                            km_report_number(report, "rows"), km_report_number(report, "shuffles"),
                            fig->medium == TERMINAL ? "" : ", with its standard error"));
    if (all.count < count)
        add_note(fig, worded(fig, "these are the first %zu of %zu columns", all.count, count),
                 "kpredict --importance lists them all");
    (fig->medium == TERMINAL ? print_bars : draw_bars)(fig, &all);
    return KM_OK;
}
