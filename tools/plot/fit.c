/* kplot fit: a model of values, as a curve along one feature or as predictions against the truth. */
#include "plot.h"

static km_status draw_against_truth(figure *fig, const target_column *truth)
{
    const size_t rows = km_data_rows(fig->tool->data[0]);
    const double *predicted = predicted_numbers(fig, truth->number);
    const span actual = span_of(truth->values, rows), both = padded(span_joined(actual, span_of(predicted, rows)));
    if (actual.low > actual.high)
        return refuse(fig->tool,
                      "DATA has no values of \"%.60s\" to compare the predictions with; --x draws the "
                      "curve along one feature",
                      truth->name);
    if (given(fig->tool, "domain"))
        hear(fig->tool, KM_WARNING, "--domain is ignored: it is the range of a curve, which --x draws", 0);
    fig->title = worded(fig, "Predicted against actual %s", fig->subject);
    draw_guide(fig, both, both, '.', "predicted = actual");
    set_axis(fig, 'x', worded(fig, "actual %s", truth->name), both);
    set_axis(fig, 'y', worded(fig, "predicted %s", truth->name), both);
    return draw_rows(fig, truth->values, predicted, NULL, NULL);
}

km_status plot_fit(figure *fig)
{
    if (gives_classes(fig) || method_is(fig, "pca"))
        return refuse_model(fig, "a model of values");
    const bool banded =
        method_is(fig, "gp") && (given(fig->tool, "x") || km_report_number(fig->tool->report, "features") == 1 ||
                                 km_report_count(fig->tool->report, "columns") == 1);
    TRY(predict_rows(fig, banded ? "std" : NULL));
    const feature_list features = list_features(fig);
    const feature *x = NULL;
    const bool *support = NULL;
    target_column truth = {0};
    TRY(find_target(fig, &truth));
    TRY(find_feature(fig, &features, "x", &x));
    if (x && features.has_objects)
        return refuse(fig->tool, "strings, graphs and precomputed kernels have no curve; leave --x out");
    if (features.count == 1 && features.all->use == KM_USE_NUMBER && !features.has_objects)
        x = features.all;
    if (!x)
        return draw_against_truth(fig, &truth);
    fig->title = worded(fig, "Predicted %s along %s", fig->subject, shortened(fig, x->name, 32));
    const slice line = make_slice(fig, features, x, NULL);
    TRY(find_support(fig, &support));
    return draw_fitted_curve(fig, &line, &truth, support);
}
