/* Which of a model's targets a picture is of. */
#include "plot.h"

#include <math.h>

km_status find_target(figure *fig, target_column *chosen)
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
    *chosen = (target_column){t, name, allocate(fig, rows, sizeof(double))};
    for (size_t row = 0; row < rows; row++)
        chosen->values[row] = present ? km_data_value(self->data[0], row, column) : (double)NAN;
    if (count > 1 && !wanted)
        add_note(fig, worded(fig, "this is the first of %zu targets, %s", count, name), "--target chooses another");
    if (count <= 1 && km_report_number(fig->score, "scored") > 1)
        add_caption(fig, worded(fig, "on these rows: rmse %s, r2 %s", SCORE(km_report_number(fig->score, "rmse"), 4),
                                SCORE(km_report_number(fig->score, "r2"), 4)));
    return KM_OK;
}
