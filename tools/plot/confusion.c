/* kplot confusion: how often each class is taken for each other. */
#include "plot.h"

#include <math.h>

enum { MOST_WITH_COUNTS = 40 };

/* Shades are shares of a row, so that a rare class shows as well as a common one. Returns its total. */
static double fill_row(figure *fig, size_t actual, size_t classes, double *shares, const char **texts)
{
    double total = 0;
    for (size_t c = 0; c < classes; c++)
        total += shares[c] = number_at(fig->score, "confusion.%zu.%zu", actual, c);
    for (size_t c = 0; c < classes; c++) {
        if (texts && (shares[c] > 0 || classes <= 10))
            texts[c] = worded(fig, "%.0f", shares[c]);
        shares[c] /= fmax(total, 1);
    }
    return total;
}

km_status plot_confusion(figure *fig)
{
    tool *self = fig->tool;
    if (!gives_classes(fig) || predicts(fig, "clusters"))
        return refuse_model(fig, "a model of classes");
    TRY(predict_rows(fig, NULL));
    const size_t classes = km_report_count(fig->score, "confusion");
    if (!classes)
        return refuse(self, "%s has no labels to compare the predictions with", self->files[1]);
    fig->title = worded(fig, "Actual against predicted %s", fig->subject ? fig->subject : "inliers");
    const char **names = allocate(fig, classes, sizeof *names);
    const char **texts = classes <= MOST_WITH_COUNTS ? allocate(fig, classes * classes, sizeof *texts) : NULL;
    double *shares = allocate(fig, classes * classes, sizeof *shares), unseen = km_report_number(fig->score, "scored");
    add_caption(fig, worded(fig, "accuracy %.4g%%: %.0f of %.0f rows", 100 * km_report_number(fig->score, "accuracy"),
                            km_report_number(fig->score, "correct"), unseen));
    for (size_t c = 0; c < classes; c++) {
        names[c] = text_at(fig->score, "classes", c);
        unseen -= fill_row(fig, c, classes, shares + c * classes, texts ? texts + c * classes : NULL);
    }
    if (unseen > 0)
        add_caption(fig, worded(fig, "rows with a label that the model does not know, and so no cell: %.0f", unseen));
    if (!texts)
        add_note(fig, worded(fig, "%zu classes leave no room for counts", classes), "--json has them");
    draw_heat_map(fig, &(heat_map){{"predicted", classes, names},
                                   {"actual", classes, names},
                                   shares,
                                   texts,
                                   .quantity = "share of the actual class",
                                   {0, 1}});
    swap_reports(fig);
    return KM_OK;
}
