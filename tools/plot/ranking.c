/* kplot roc and kplot pr: what is found, and at what price, as the threshold for a class falls. */
#include "plot.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *title, *across, *up, *area;     /* in the picture */
    const char *across_key, *up_key, *area_key; /* in the report */
    bool of_precision;
} chart;

typedef struct {
    size_t label, count;
    double *x, *y, *thresholds;
    double area, prevalence;
} curve;

/* A point for each run of tied scores. A ROC curve has one before them, where nothing is taken for the class. */
static curve trace(figure *fig, const chart *form, const outcomes *found, size_t label)
{
    const trial *trials = rank_trials(fig, found, label);
    const size_t rows = found->scored;
    const double positives = (double)found->sizes[label], negatives = (double)rows - positives;
    curve path = {.label = label,
                  .count = form->of_precision ? 0 : 1,
                  .x = allocate(fig, rows + 1, sizeof(double)),
                  .y = allocate(fig, rows + 1, sizeof(double)),
                  .thresholds = allocate(fig, rows + 1, sizeof(double)),
                  .prevalence = positives / (double)rows};
    double hits = 0, last_x = 0, last_y = 0;
    path.thresholds[0] = NAN;
    for (size_t k = 0; k < rows; k++) {
        hits += trials[k].hit;
        if (k + 1 < rows && trials[k + 1].score == trials[k].score)
            continue;
        const double taken = (double)(k + 1), recall = hits / positives;
        const double x = form->of_precision ? recall : (taken - hits) / negatives;
        const double y = form->of_precision ? hits / taken : recall;
        path.area += (x - last_x) * (form->of_precision ? y : (y + last_y) / 2);
        path.thresholds[path.count] = trials[k].score;
        path.x[path.count] = last_x = x;
        path.y[path.count++] = last_y = y;
    }
    return path;
}

/* A terminal needs a long step filled in. */
static void add_step(figure *fig, span across, span up)
{
    if (fig->medium == TERMINAL && hypot(across.high - across.low, up.high - up.low) * (double)fig->width > 1)
        add_segment(fig, across, up);
    else
        add_point(fig, across.high, up.high);
}

/* Each precision holds back to the recall before it, so that the area is the average precision. */
static void draw_path(figure *fig, const chart *form, const curve *path, pen with, const char *name)
{
    begin_layer(fig);
    add_point(fig, 0, path->y[0]);
    for (size_t k = 0; k < path->count; k++) {
        const span across = {k ? path->x[k - 1] : 0, path->x[k]}, up = {path->y[k ? k - 1 : 0], path->y[k]};
        if (form->of_precision)
            add_step(fig, (span){across.low, across.low}, up);
        add_step(fig, across, form->of_precision ? (span){up.high, up.high} : up);
    }
    end_layer(fig, with, name);
}

static km_status report_path(figure *fig, const chart *form, const curve *path, const char *suffix)
{
    TRY(report_number(fig, worded(fig, "%s%s", form->area_key, suffix), path->area));
    TRY(report_number(fig, worded(fig, "prevalence%s", suffix), path->prevalence));
    TRY(report_series(fig, worded(fig, "%s%s", form->across_key, suffix), path->x, path->count));
    TRY(report_series(fig, worded(fig, "%s%s", form->up_key, suffix), path->y, path->count));
    return report_series(fig, worded(fig, "threshold%s", suffix), path->thresholds, path->count);
}

static km_status draw_positive(figure *fig, const chart *form, const outcomes *found)
{
    const curve path = trace(fig, form, found, found->positive);
    add_caption(fig, worded(fig, "%s %.4g", form->area, path.area));
    if (form->of_precision)
        draw_guide(fig, (span){0, 1}, (span){path.prevalence, path.prevalence}, '.',
                   worded(fig, "prevalence, %.3g", path.prevalence));
    draw_path(fig, form, &path, (pen){"with lines lw 2.5 lc " BLUE, '*'}, found->classes.names[path.label]);
    return report_path(fig, form, &path, "");
}

static int smallest_area_first(const void *a, const void *b)
{
    const curve *first = a, *second = b;
    const int order = compare_numbers(&first->area, &second->area);
    return order ? order : (first->label > second->label) - (first->label < second->label);
}

/* Of more classes than there are colours, the hardest are drawn. */
static km_status draw_each_class(figure *fig, const chart *form, const outcomes *found)
{
    const grouping *classes = &found->classes;
    curve *paths = allocate(fig, classes->count, sizeof *paths);
    size_t count = 0;
    double sum = 0;
    for (size_t c = 0; c < classes->count; c++)
        if (found->sizes[c]) {
            paths[count] = trace(fig, form, found, c);
            sum += paths[count].area;
            TRY(report_path(fig, form, &paths[count++], worded(fig, "_%s", classes->names[c])));
        }
    add_note(fig, worded(fig, "each class is positive in turn, against the rest, on %zu rows", found->scored),
             "--positive chooses one");
    add_caption(fig, worded(fig, "mean %s %.4g; the key has each class's", form->area, sum / (double)count));
    if (count < classes->count)
        add_note(fig, worded(fig, "classes with no rows, and so no curve: %zu", classes->count - count), NULL);
    if (count > COLOURS) {
        qsort(paths, count, sizeof *paths, smallest_area_first);
        add_note(fig, worded(fig, "these are the %d of %zu classes with the lowest %s", COLOURS, count, form->area),
                 "--json has them all");
    }
    for (size_t k = 0; k < count && k < COLOURS; k++) {
        const char *dashes = k < COLOURS / 2 ? "solid" : "(16, 8)"; /* the later colours are like the earlier */
        const char *style = worded(fig, "with lines lw 2 dt %s lc '#%06x'", dashes, group_colour(NULL, k));
        draw_path(fig, form, &paths[k], (pen){style, (char)('a' + k)},
                  worded(fig, "%s: %.3f", shortened(fig, classes->names[paths[k].label], 32), paths[k].area));
    }
    return report_number(fig, form->area_key, sum / (double)count);
}

static km_status plot_ranking(figure *fig, const chart *form)
{
    outcomes found = {0};
    TRY(predict_outcomes(fig, false, &found));
    fig->title = worded(fig, "%s for %s", form->title, name_outcome(fig, &found));
    set_unit_axes(fig, form->across, form->up);
    if (!form->of_precision)
        draw_guide(fig, (span){0, 1}, (span){0, 1}, '.', "chance");
    return (found.positive == NO_GROUP ? draw_each_class : draw_positive)(fig, form, &found);
}

km_status plot_roc(figure *fig)
{
    return plot_ranking(fig, &(chart){"ROC curve", "false positive rate", "true positive rate", "AUC",
                                      "false_positive_rate", "true_positive_rate", "auc", false});
}

km_status plot_pr(figure *fig)
{
    return plot_ranking(fig, &(chart){"Precision and recall", "recall", "precision", "average precision", "recall",
                                      "precision", "average_precision", true});
}
