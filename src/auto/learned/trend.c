#include "auto/learned/trend.h"

#include <math.h>

static double score_at(const km_examples *examples, const km_trend *trend, size_t row)
{
    return (km_matrix_at(&examples->points->numbers, row, trend->feature) - trend->centre) / trend->deviation;
}

static km_trend measure_time(const km_examples *examples, km_selection rows)
{
    km_trend trend = {(uint32_t)examples->time_column->position};
    for (size_t i = 0; i < rows.count; i++)
        trend.centre += km_matrix_at(&examples->points->numbers, rows.rows[i], trend.feature) / (double)rows.count;
    for (size_t i = 0; i < rows.count; i++)
        trend.deviation = hypot(trend.deviation,
                                km_matrix_at(&examples->points->numbers, rows.rows[i], trend.feature) - trend.centre);
    trend.deviation = trend.deviation > 1e-12 * fabs(trend.centre) ? trend.deviation / sqrt((double)rows.count) : 0;
    return trend;
}

/* Takes the line off every row's target o, and returns its slope over the deviation of what is left on `rows`. */
static double remove_line(const km_examples *examples, const km_trend *trend, km_selection rows, size_t o)
{
    const size_t width = examples->targets.columns;
    double *y = examples->targets.values + o, mean = 0, slope = 0, left = 0;
    for (size_t i = 0; i < rows.count; i++)
        mean += y[rows.rows[i] * width] / (double)rows.count;
    for (size_t i = 0; i < rows.count; i++)
        slope += (y[rows.rows[i] * width] - mean) * score_at(examples, trend, rows.rows[i]) / (double)rows.count;
    for (size_t row = 0; row < examples->points->count; row++)
        y[row * width] -= slope * score_at(examples, trend, row);
    for (size_t i = 0; i < rows.count; i++)
        left = hypot(left, y[rows.rows[i] * width] - mean);
    return slope == 0 ? 0 : slope / (left / sqrt((double)rows.count));
}

/* The amplitude is the slope's prior variance, for which its square is the likeliest value. The cap keeps K well
 * conditioned where a line is the whole story. */
km_status km_remove_trend(km_context *ctx, km_arena *arena, km_selection rows, const km_examples **examples,
                          km_trend *trend)
{
    const double most_amplitude = 1e4;
    const km_examples *given = *examples;
    *trend = given->time_column && !given->targets.class_count ? measure_time(given, rows) : (km_trend){0};
    if (trend->deviation == 0)
        return KM_OK;
    km_examples *level = km_clone(arena, given, 1, sizeof *level);
    double *values =
        km_clone(arena, given->targets.values, given->points->count, given->targets.columns * sizeof *values);
    KM_TRY(km_arena_check(ctx, arena));
    level->targets.values = values;
    for (size_t o = 0; o < given->targets.columns; o++)
        trend->amplitude = fmax(trend->amplitude, fmin(pow(remove_line(level, trend, rows, o), 2), most_amplitude));
    *examples = level;
    return KM_OK;
}

km_embedding km_trend_embedding(km_arena *arena, const km_trend *trend)
{
    const double reach = 1024; /* in deviations, which is past any forecast */
    return km_embedding_copy(arena, &(km_embedding){.name = "trend",
                                                    .count = 1,
                                                    .features = (uint32_t[]){trend->feature},
                                                    .starts = (size_t[]){0, 2},
                                                    .knots = (double[]){trend->centre - reach * trend->deviation,
                                                                        trend->centre + reach * trend->deviation},
                                                    .heights = (double[]){-reach, reach}});
}
