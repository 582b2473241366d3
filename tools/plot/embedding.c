/* kplot embedding: the rows in the plane of a pca model's first two components. */
#include "plot.h"

#include <math.h>

km_status plot_embedding(figure *fig)
{
    const size_t rows = km_data_rows(fig->tool->data[0]);
    grouping groups;
    if (!method_is(fig, "pca"))
        return refuse_model(fig, "a model from kfit --method pca");
    TRY(predict_rows(fig, NULL));
    const double *x = predicted_numbers(fig, 0), *y = predicted_numbers(fig, 1);
    if (isnan(y[0]))
        return refuse(fig->tool, "the model has one component, and a plane needs two; fit it with --components 2");
    TRY(group_by_label(fig, &groups));
    fig->title = "The rows by their first two principal components";
    set_axis(fig, 'x', "component 1", padded(span_of(x, rows)));
    set_axis(fig, 'y', "component 2", padded(span_of(y, rows)));
    return draw_rows(fig, x, y, &groups, NULL);
}
