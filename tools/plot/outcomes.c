/* What a model of classes makes of DATA's rows, beside their labels. */
#include "plot.h"

#include <math.h>
#include <stdlib.h>

static size_t class_of(figure *fig, const grouping *classes, size_t row, size_t column)
{
    const km_data *data = fig->tool->data[0];
    char spare[KM_NUMBER_SIZE];
    if (km_data_missing(data, row, column))
        return NO_GROUP;
    const size_t label = find_group(classes, km_data_cell(data, row, column, spare));
    const double value = km_data_value(data, row, column);
    if (label != NO_GROUP || isnan(value))
        return label;
    snprintf(spare, sizeof spare, "%.17g", value); /* DATA may have a decimal comma */
    return find_group(classes, spare);
}

static km_status read_labels(figure *fig, outcomes *found)
{
    tool *self = fig->tool;
    const size_t rows = km_data_rows(self->data[0]);
    size_t column = 0;
    if (!km_predictor_target(self->predictor, 0, &column))
        return refuse(self, "%s has no labels to compare the predictions with", self->files[1]);
    found->sizes = allocate(fig, found->classes.count, sizeof *found->sizes);
    for (size_t row = 0; row < rows; row++) {
        const size_t label = found->classes.of[row] = class_of(fig, &found->classes, row, column);
        if (label != NO_GROUP) {
            found->sizes[label]++;
            found->scored++;
        }
    }
    if (!found->scored)
        return refuse(self, "%s has no labels that are classes of the model", self->files[1]);
    for (size_t c = 0; c < found->classes.count; c++)
        if (found->sizes[c] == found->scored)
            return refuse(self, "%s needs rows of two classes, and %s has only \"%.60s\"", self->files[0],
                          self->files[1], found->classes.names[c]);
    if (found->scored < rows)
        add_note(fig, worded(fig, "rows left out for lack of a label that the model knows: %zu", rows - found->scored),
                 NULL);
    return KM_OK;
}

/* The predictor has checked --positive, and its report has the model's spelling of it. */
static km_status choose_positive(figure *fig, outcomes *found)
{
    tool *self = fig->tool;
    const char *name = km_report_text(fig->score, "positive");
    found->positive = NO_GROUP;
    if (found->classes.count > 2 && !given(self, "positive"))
        return KM_OK;
    found->positive = name ? find_group(&found->classes, name) : 1;
    if (found->positive == NO_GROUP || !found->sizes[found->positive])
        return refuse(self, "%s has no rows of the positive class, \"%.60s\"", self->files[1], name ? name : "");
    name = found->classes.names[found->positive];
    add_caption(fig, worded(fig, "the positive class is %s%s: %zu of %zu rows", name,
                            found->classes.count > 2 ? ", against the rest" : "", found->sizes[found->positive],
                            found->scored));
    return KM_OK;
}

static km_status start_report(figure *fig, const outcomes *found)
{
    tool *self = fig->tool;
    km_report_free(fig->score);
    fig->score = NULL;
    TRY(km_report_create(self->ctx, &fig->score));
    swap_reports(fig);
    TRY(report_number(fig, "rows", (double)km_data_rows(self->data[0])));
    TRY(report_number(fig, "scored", (double)found->scored));
    TRY(km_report_add_text(self->ctx, self->report, "ranked_by", found->probable ? "probability" : "decision"));
    return found->positive == NO_GROUP
               ? KM_OK
               : km_report_add_text(self->ctx, self->report, "positive", found->classes.names[found->positive]);
}

km_status predict_outcomes(figure *fig, bool needs_probabilities, outcomes *found)
{
    tool *self = fig->tool;
    if (!predicts(fig, "classes"))
        return refuse_model(fig, "a model of classes");
    const bool has_probabilities = km_report_number(self->report, "probability") == 1;
    if (needs_probabilities && !has_probabilities)
        return refuse(self,
                      "%s needs probabilities, and this model has none; fit an SVM with kfit --probability, or use "
                      "--method logistic or knn",
                      self->files[0]);
    *found = (outcomes){.classes = model_groups(fig)};
    found->probable = needs_probabilities || (has_probabilities && found->classes.count > 2);
    if (!found->probable)
        TRY(km_options_set(self->ctx, self->options, "decision", "class"));
    TRY(predict_rows(fig, found->probable ? "probability" : NULL));
    TRY(read_labels(fig, found));
    TRY(choose_positive(fig, found));
    return start_report(fig, found);
}

/* Two classes have one decision, which is positive for the later. */
static double score_of(const figure *fig, const outcomes *found, size_t row, size_t label)
{
    const bool shared = !found->probable && found->classes.count == 2;
    const double number = km_predicted_number(fig->tool->predictor, row, shared ? 0 : label);
    return shared && !label ? -number : number;
}

static size_t likeliest(const figure *fig, const outcomes *found, size_t row)
{
    size_t best = 0;
    for (size_t c = 1; c < found->classes.count; c++)
        best = score_of(fig, found, row, c) > score_of(fig, found, row, best) ? c : best;
    return best;
}

static int highest_first(const void *a, const void *b)
{
    return compare_numbers(&((const trial *)b)->score, &((const trial *)a)->score);
}

trial *rank_trials(figure *fig, const outcomes *found, size_t label)
{
    trial *trials = allocate(fig, found->scored, sizeof *trials);
    for (size_t row = 0, count = 0; count < found->scored; row++)
        if (found->classes.of[row] != NO_GROUP) {
            const size_t judged = label == NO_GROUP ? likeliest(fig, found, row) : label;
            trials[count++] = (trial){score_of(fig, found, row, judged), found->classes.of[row] == judged};
        }
    qsort(trials, found->scored, sizeof *trials, highest_first);
    return trials;
}

const char *name_outcome(figure *fig, const outcomes *found)
{
    return found->positive == NO_GROUP ? worded(fig, "each class of %s", fig->subject)
                                       : name_class(fig, found->classes.names[found->positive]);
}

void set_unit_axes(figure *fig, const char *across, const char *up)
{
    const double margin = fig->medium == TERMINAL ? 0.05 : 0.02; /* or the frame hides what runs along it */
    const span unit = {-margin, 1 + margin};
    set_axis(fig, 'x', across, unit);
    set_axis(fig, 'y', up, unit);
    if (fig->medium != TERMINAL)
        instruct(fig, "set grid lc '#e6e6e6' lt 1");
}
