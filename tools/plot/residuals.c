/* kplot residuals: what a model of values misses, against its predictions or a feature. */
#include "plot.h"

km_status plot_residuals(figure *fig)
{
    tool *self = fig->tool;
    if (!predicts(fig, "values"))
        return refuse_model(fig, "a model of values");
    TRY(predict_rows(fig, NULL));
    const feature_list features = list_features(fig);
    const feature *input = NULL;
    target_column truth = {0};
    TRY(find_target(fig, &truth));
    TRY(find_feature(fig, &features, "x", &input));
    const size_t rows = km_data_rows(self->data[0]);
    const double *predicted = predicted_numbers(fig, truth.number), *x = input ? feature_values(fig, input) : predicted;
    double *residuals = allocate(fig, rows, sizeof *residuals);
    for (size_t row = 0; row < rows; row++)
        residuals[row] = truth.values[row] - predicted[row];
    const span across = padded(span_of(x, rows)), up = span_of(residuals, rows), zero = {0, 0};
    if (up.low > up.high)
        return refuse(self, "%s has no values of \"%.60s\" to compare the predictions with", self->files[1],
                      truth.name);
    fig->title = worded(fig, "Errors in the predicted %s", fig->subject);
    draw_guide(fig, across, zero, '-', "no error");
    TRY(draw_rows(fig, x, residuals, NULL, NULL));
    set_feature_axis(fig, 'x', input ? input : &(feature){worded(fig, "predicted %s", truth.name)}, across);
    set_axis(fig, 'y', worded(fig, "actual minus predicted %s", truth.name), padded(span_joined(up, zero)));
    TRY(km_report_add_text(self->ctx, self->report, "target", truth.name));
    if (input)
        TRY(km_report_add_text(self->ctx, self->report, "x", input->name));
    TRY(report_series(fig, "along", x, rows));
    return report_series(fig, "actual_minus_predicted", residuals, rows);
}
