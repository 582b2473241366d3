#include "auto/learned/trend.h"

#include "auto/edges.h"
#include "points/folds.h"

#include <math.h>
#include <string.h>

static double score_at(const km_examples *examples, const km_trend *trend, size_t row)
{
    return (km_matrix_at(&examples->points->numbers, row, trend->feature) - trend->centre) / trend->deviation;
}

static km_trend measure_time(const km_examples *examples, km_selection rows)
{
    km_trend trend = {(uint32_t)examples->time_column->position, .last = -INFINITY, .series = examples->series_column};
    for (size_t i = 0; i < rows.count; i++)
        trend.centre += km_matrix_at(&examples->points->numbers, rows.rows[i], trend.feature) / (double)rows.count;
    for (size_t i = 0; i < rows.count; i++) {
        const double time = km_matrix_at(&examples->points->numbers, rows.rows[i], trend.feature);
        trend.deviation = hypot(trend.deviation, time - trend.centre);
        trend.last = fmax(trend.last, time);
    }
    trend.deviation = trend.deviation > 1e-12 * fabs(trend.centre) ? trend.deviation / sqrt((double)rows.count) : 0;
    return trend;
}

/* Each point's level of that category, from 0, or 0 if there is none. */
static uint32_t *number_series(km_arena *arena, const km_points *points, const km_column *series)
{
    uint32_t *numbers = km_alloc(arena, points->count, sizeof *numbers);
    for (size_t i = 0; numbers && series && i < points->count; i++)
        for (uint32_t k = 0; k < km_column_width(series); k++)
            numbers[i] += (uint32_t)km_matrix_at(&points->numbers, i, series->position + k) * (series->coded ? 1 : k);
    return numbers;
}

typedef struct {
    km_examples *examples; /* whose targets lose the lines */
    km_selection rows;
    size_t count; /* of the series */
    const uint32_t *series_of;
    km_buckets by_series;
    double *slopes;
    km_edge_row *spare;
} lines;

/* Sets one series' slope for target o. Returns how far its last periods support it. */
static double fit_line(const lines *all, const km_trend *trend, size_t series, size_t o)
{
    const km_targets *targets = &all->examples->targets;
    const size_t first = all->by_series.starts[series], n = all->by_series.starts[series + 1] - first;
    km_edge_row *rows = all->spare, mean = {0};
    double rise = 0, run = 1e-3 * (double)n;
    for (size_t i = 0; i < n; i++) {
        const uint32_t row = all->by_series.rows[first + i];
        rows[i] = (km_edge_row){score_at(all->examples, trend, row), targets->values[row * targets->columns + o]};
        mean.x += rows[i].x / (double)n;
        mean.effect += rows[i].effect / (double)n;
    }
    for (size_t i = 0; i < n; i++) {
        rise += (rows[i].x - mean.x) * (rows[i].effect - mean.effect);
        run += pow(rows[i].x - mean.x, 2);
    }
    all->slopes[series] = n ? rise / run : 0;
    return n ? km_judge_edge(rows, n, KM_ABOVE).gain : 0;
}

/* An amplitude is a slope's prior variance, for which its square is the likeliest value. The cap keeps K well
 * conditioned where a line is the whole story. */
static void remove_lines(const lines *all, size_t o, km_trend *trend)
{
    const double most_amplitude = 1e4, n = (double)all->rows.count;
    const size_t width = all->examples->targets.columns;
    double *y = all->examples->targets.values + o, support = 0, slope = 0, scatter = 0, mean = 0, left = 0;
    for (size_t s = 0; s < all->count; s++) {
        const double share = (double)(all->by_series.starts[s + 1] - all->by_series.starts[s]) / n;
        support += share * fit_line(all, trend, s, o);
        slope += share * all->slopes[s];
    }
    for (size_t row = 0; row < all->examples->points->count; row++)
        y[row * width] -= all->slopes[all->series_of[row]] * score_at(all->examples, trend, row);
    for (const uint32_t *row = all->rows.rows; row < all->rows.rows + all->rows.count; row++)
        mean += y[*row * width] / n;
    for (const uint32_t *row = all->rows.rows; row < all->rows.rows + all->rows.count; row++) {
        left = hypot(left, y[*row * width] - mean);
        scatter = hypot(scatter, all->slopes[all->series_of[*row]] - slope);
    }
    trend->goes_on |= support > 0;
    if (slope != 0)
        trend->amplitude = fmax(trend->amplitude, fmin(n * pow(slope / left, 2), most_amplitude));
    if (trend->series && scatter > 0)
        trend->series_amplitude = fmax(trend->series_amplitude, fmin(pow(scatter / left, 2), most_amplitude));
}

km_status km_remove_trend(km_context *ctx, km_arena *arena, km_selection rows, const km_examples **examples,
                          km_trend *trend)
{
    KM_SCRATCH(scratch);
    const km_examples *given = *examples;
    *trend = given->time_column && !given->targets.class_count ? measure_time(given, rows) : (km_trend){0};
    if (trend->deviation == 0)
        return KM_OK;
    lines all = {km_clone(arena, given, 1, sizeof *given), rows, trend->series ? km_unseen_code(trend->series) + 1 : 1,
                 number_series(&scratch, given->points, trend->series)};
    double *values =
        km_clone(arena, given->targets.values, given->points->count, given->targets.columns * sizeof *values);
    all.slopes = km_alloc(&scratch, all.count, sizeof *all.slopes);
    all.spare = km_alloc_raw(&scratch, rows.count, sizeof *all.spare);
    if (!all.series_of)
        return km_out_of_memory(ctx);
    all.by_series = km_sort_by_key(&scratch, rows.rows, rows.count, all.series_of, all.count);
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    all.examples->targets.values = values;
    for (size_t o = 0; o < given->targets.columns; o++)
        remove_lines(&all, o, trend);
    *examples = all.examples;
    return KM_OK;
}

void km_level_after_training(const km_trend *trend, km_embedding *embedding)
{
    for (size_t k = 0; k < embedding->count && trend->deviation > 0; k++) {
        if (embedding->features[k] != trend->feature)
            continue;
        const double height = km_warp(embedding, k, trend->last);
        for (size_t t = embedding->starts[k]; t < embedding->starts[k + 1]; t++)
            embedding->heights[t] = embedding->knots[t] > trend->last ? height : embedding->heights[t];
    }
}

/* (x - centre) / unit, from `low` to `high`. */
static void add_line(km_arena *arena, uint32_t feature, double low, double high, double centre, double unit,
                     km_embedding *embedding)
{
    double *heights = km_add_warp(arena, embedding, feature, (double[]){low, high}, 2);
    if (heights)
        memcpy(heights, (double[]){(low - centre) / unit, (high - centre) / unit}, 2 * sizeof *heights);
}

void km_export_trend(km_arena *arena, const km_trend *trend, double factor, km_feature_layout *layout,
                     km_buffer *kernel)
{
    const double reach = 1024 * trend->deviation; /* which is past any forecast */
    km_embedding time = {.name = "trend"}, series = {.name = "series"};
    if (trend->amplitude + trend->series_amplitude == 0)
        return;
    add_line(arena, trend->feature, trend->centre - reach, trend->goes_on ? trend->centre + reach : trend->last,
             trend->centre, trend->deviation, &time);
    layout->embeddings[layout->embedding_count++] = time;
    if (trend->amplitude > 0)
        km_append(kernel, " + %.4g*embed(linear, trend)", factor * trend->amplitude);
    if (trend->series_amplitude == 0)
        return;
    for (uint32_t k = 0; k < km_column_width(trend->series); k++)
        add_line(arena, (uint32_t)trend->series->position + k, 0,
                 trend->series->coded ? (double)km_unseen_code(trend->series) : 1, 0, 1, &series);
    layout->embeddings[layout->embedding_count++] = series;
    km_append(kernel, " + %.4g*embed(linear, trend)*embed(%s, series)", factor * trend->series_amplitude,
              trend->series->coded ? "matches" : "linear");
}
