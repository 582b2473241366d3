/* kplot boundary: where each class is predicted, over the plane of two features. */
#include "plot.h"

#include <math.h>
#include <string.h>

enum { MOST_CANDIDATES = 1000 };

static size_t predicted_group(figure *fig, const grouping *classes, size_t row)
{
    const char *name = km_predicted_class(fig->tool->predictor, row);
    return predicts(fig, "inliers") ? !strcmp(name, "-1") : find_group(classes, name);
}

static grouping group_by_prediction(figure *fig)
{
    grouping groups = model_groups(fig);
    groups.title = predicts(fig, "clusters") ? "cluster" : "the model's prediction";
    if (predicts(fig, "inliers")) {
        groups.count = 2;
        groups.names[0] = "inlier";
        groups.names[1] = "outlier";
    }
    for (size_t row = 0; row < km_data_rows(fig->tool->data[0]); row++)
        groups.of[row] = predicted_group(fig, &groups, row);
    return groups;
}

/* The share of a feature's variance that lies between the groups; -1 if it has none. */
static double separation(figure *fig, const feature *input, const grouping *groups)
{
    const km_data *data = fig->tool->data[0];
    double *sums = allocate(fig, groups->count, sizeof *sums), *sizes = allocate(fig, groups->count, sizeof *sizes);
    double origin = NAN, sum = 0, squares = 0, count = 0, between = 0;
    for (size_t row = 0; row < km_data_rows(data); row++) {
        const double value = feature_value(data, input, row);
        if (isnan(value))
            continue;
        origin = isnan(origin) ? value : origin;
        sums[groups->of[row]] += value - origin;
        sizes[groups->of[row]]++;
        sum += value - origin;
        squares += (value - origin) * (value - origin);
        count++;
    }
    for (size_t g = 0; g < groups->count; g++)
        between += sizes[g] > 0 ? sizes[g] * pow(sums[g] / sizes[g] - sum / count, 2) : 0;
    return squares > 0 ? between / (squares - sum * sum / count) : -1;
}

static const feature *most_telling(figure *fig, feature_list features, const grouping *groups, const feature *taken)
{
    const feature *best = NULL;
    double most = -INFINITY;
    for (size_t f = 0; f < features.count && f < MOST_CANDIDATES; f++) {
        const feature *input = &features.all[f];
        const double share =
            input != taken && input->use == KM_USE_NUMBER ? separation(fig, input, groups) : (double)NAN;
        if (share > most) {
            most = share;
            best = input;
        }
    }
    return best;
}

static km_status choose_plane(figure *fig, const grouping *predicted, slice *plane)
{
    tool *self = fig->tool;
    const feature_list features = list_features(fig);
    const feature *x = NULL, *y = NULL;
    if (features.has_objects)
        return refuse(self, "strings, graphs and precomputed kernels have no plane to draw a boundary in; try kplot "
                            "confusion, or kplot embedding with a pca model");
    TRY(find_feature(fig, &features, "x", &x));
    TRY(find_feature(fig, &features, "y", &y));
    if (x && x == y)
        return refuse(self, "--x and --y name the same feature");
    const bool free_choice = !x && !y;
    x = x ? x : most_telling(fig, features, predicted, y);
    y = y ? y : most_telling(fig, features, predicted, x);
    if (!x && !y)
        return refuse(self, "the model has no numeric feature to draw a boundary along; try kplot confusion");
    *plane = !x || (free_choice && y && y < x) ? make_slice(fig, features, y, x) : make_slice(fig, features, x, y);
    TRY(km_report_add_text(self->ctx, self->report, "x", plane->x->name));
    return plane->y ? km_report_add_text(self->ctx, self->report, "y", plane->y->name) : KM_OK;
}

static km_status predict_raster(figure *fig, const slice *plane, const grouping *classes, const raster *map)
{
    for (size_t i = 0, k = 0; i < map->height; i++) {
        if (plane->y || !i)
            TRY(predict_slice(fig, plane, map->xs, map->width, map->ys[i]));
        hear(fig->tool, KM_PROGRESS, "predicting", (double)i / (double)map->height);
        for (size_t j = 0; j < map->width; j++, k++) {
            map->classes[k] = predicted_group(fig, classes, j);
            if (map->decisions)
                map->decisions[k] = km_predicted_number(fig->tool->predictor, j, 0);
        }
    }
    return KM_OK;
}

static raster make_raster(figure *fig, span across, span up, bool with_decisions)
{
    const size_t width = fig->medium == TERMINAL ? 2 * fig->width : with_decisions ? 250 : 400;
    const size_t height = fig->medium == TERMINAL ? 2 * fig->height : width * 4 / 5;
    return (raster){width,
                    height,
                    spread_over(fig, across, width),
                    spread_over(fig, up, height),
                    allocate(fig, width * height, sizeof(size_t)),
                    with_decisions ? allocate(fig, width * height, sizeof(double)) : NULL};
}

/* With one feature, each group of points gets a lane. */
static double *lanes(figure *fig, const grouping *groups)
{
    const size_t rows = km_data_rows(fig->tool->data[0]);
    double *heights = allocate(fig, rows, sizeof *heights);
    for (size_t row = 0; row < rows; row++)
        heights[row] = (double)groups->of[row];
    return heights;
}

/* A threshold moves the boundary from f = 0. It then lies between the decisions of the two regions. */
static void draw_boundary(figure *fig, const raster *map)
{
    const size_t count = map->width * map->height, upper = predicts(fig, "inliers") ? 0 : 1;
    span gap = {-INFINITY, INFINITY};
    for (size_t k = 0; k < count; k++)
        if (map->classes[k] == upper)
            gap.high = fmin(gap.high, map->decisions[k]);
        else
            gap.low = fmax(gap.low, map->decisions[k]);
    const double level = gap.low <= 0 && gap.high >= 0 ? 0 : (gap.low + gap.high) / 2;
    if (!isfinite(level))
        return;
    for (size_t k = 0; k < count; k++)
        map->decisions[k] -= level;
    draw_level(fig, map, 0, (pen){"with lines lw 2 lc " INK, '#'}, worded(fig, "boundary, f = %.2g", level));
}

km_status plot_boundary(figure *fig)
{
    const tool *self = fig->tool;
    if (!gives_classes(fig))
        return refuse_model(fig, "a model of classes or clusters");
    const bool signed_decision = predicts(fig, "inliers") || (km_report_count(self->report, "classes") == 2 &&
                                                              method_is(fig, "svc nu-svc logistic perceptron krr lms"));
    TRY(predict_rows(fig, signed_decision ? "decision" : NULL));
    fig->title = predicts(fig, "clusters")  ? "The region of each cluster"
                 : predicts(fig, "inliers") ? "The boundary between inliers and outliers"
                                            : worded(fig, "The predicted %s in each region", fig->subject);
    const grouping predicted = group_by_prediction(fig);
    grouping groups = predicted;
    size_t target = 0;
    if (!predicts(fig, "inliers clusters") && km_predictor_target(self->predictor, 0, &target)) {
        groups = model_groups(fig);
        group_by_column(fig, target, &groups);
    }
    slice plane = {0};
    const bool *support = NULL;
    TRY(choose_plane(fig, &predicted, &plane));
    TRY(find_support(fig, &support));

    const size_t rows = km_data_rows(self->data[0]);
    const double *x = feature_values(fig, plane.x), *y = plane.y ? feature_values(fig, plane.y) : lanes(fig, &groups);
    const span across = padded(span_of(x, rows));
    const span up = plane.y ? padded(span_of(y, rows)) : (span){-0.5, (double)groups.count - 0.5};
    const raster map = make_raster(fig, across, up, signed_decision);
    TRY(predict_raster(fig, &plane, &predicted, &map));
    draw_regions(fig, &map, &predicted);
    if (method_is(fig, "svc nu-svc") && signed_decision)
        draw_level(fig, &map, 1, (pen){"with lines dt 2 lw 1.2 lc " INK, '+'}, "margins, f = -1 and 1");
    if (signed_decision)
        draw_boundary(fig, &map);
    set_feature_axis(fig, 'x', plane.x, across);
    set_feature_axis(fig, 'y', plane.y ? plane.y : &(feature){groups.title}, up);
    if (!plane.y)
        name_ticks(fig, 'y', groups.names, NULL, groups.count);
    return draw_rows(fig, x, y, &groups, support);
}
