/* Which of a model's targets a picture is of. */
#include "plot.h"

#include <math.h>
#include <string.h>

const char *target_title(figure *fig, size_t number)
{
    enum { LONGEST = 32 };
    const tool *self = fig->tool;
    size_t column = 0;
    if (predicts(fig, "inliers"))
        return NULL;
    if (number >= km_report_count(self->report, "targets"))
        return "target";
    const bool named = !predicts(fig, "labels") && km_predictor_target(self->predictor, number, &column);
    return shortened(fig,
                     named && !km_data_is_sparse(self->data[0]) ? column_title(fig, column)
                                                                : text_at(self->report, "targets", number),
                     LONGEST);
}

km_status choose_target(figure *fig, size_t *number)
{
    tool *self = fig->tool;
    const size_t count = km_report_count(self->report, "targets");
    const char *wanted = km_options_given(self->options, "target");
    size_t column = 0, named = 0, t = 0;
    while (wanted && t < count && strcmp(text_at(self->report, "targets", t), wanted) != 0)
        t++;
    if (wanted && t == count) {
        TRY(km_data_find(self->ctx, self->data[0], wanted, &named));
        for (t = 0; t < count && !(km_predictor_target(self->predictor, t, &column) && column == named);)
            t++;
    }
    if (wanted && t == count)
        return refuse(self, "--target: the model does not predict \"%.60s\"", wanted);
    *number = t;
    fig->subject = target_title(fig, t);
    if (count > 1 && !wanted)
        add_note(fig, worded(fig, "this is the first of %zu targets, %s", count, fig->subject),
                 "--target chooses another");
    return KM_OK;
}

km_status find_target(figure *fig, target_column *chosen)
{
    tool *self = fig->tool;
    const size_t count = km_report_count(self->report, "targets"), rows = km_data_rows(self->data[0]);
    size_t column = 0, t = 0;
    TRY(choose_target(fig, &t));
    const bool present = km_predictor_target(self->predictor, t, &column);
    const char *name = present ? column_title(fig, column) : count ? text_at(self->report, "targets", t) : "target";
    *chosen = (target_column){t, name, allocate(fig, rows, sizeof(double))};
    for (size_t row = 0; row < rows; row++)
        chosen->values[row] = present ? km_data_value(self->data[0], row, column) : (double)NAN;
    if (count <= 1 && km_report_number(fig->score, "scored") > 1)
        add_caption(fig, worded(fig, "on these rows: rmse %s, r2 %s", SCORE(km_report_number(fig->score, "rmse"), 4),
                                SCORE(km_report_number(fig->score, "r2"), 4)));
    return KM_OK;
}
