#include "auto/edges.h"

#include "model/feature_weights.h"
#include "model/power.h"

#include <string.h>

enum { STEPS = 11, KNOTS = 2 * (STEPS + 1) };

/* A rise is a straight line in the target itself, and not on its scale, where it would grow without bound. */
static double height_at(const km_edge *edge, double power, double distance)
{
    const double change = edge->slope * distance;
    if (power == 1 || change < 0)
        return change;
    if (power == 0)
        return log1p(change);
    return sqrt(edge->level * edge->level + 2 * fabs(edge->level) * change) - fabs(edge->level);
}

/* The knots double their distance, up to 16 times the range. Beyond that a value is more likely a slip. */
static void add_warp(km_arena *arena, const km_edges *edges, size_t k, size_t t, km_embedding *embedding)
{
    const double *ends = edges->extent.ends[k], reach = 16 * (ends[KM_ABOVE] - ends[KM_BELOW]);
    double knots[KNOTS], heights[KNOTS];
    for (km_end end = KM_BELOW; end < KM_ENDS; end++) {
        const km_edge *edge = &edges->edges[(k * KM_ENDS + end) * edges->width + t];
        for (int step = 0; step <= STEPS; step++) {
            const double distance = step ? ldexp(reach, step - STEPS) : 0;
            const int at = end == KM_ABOVE ? STEPS + 1 + step : STEPS - step;
            knots[at] = ends[end] + (end == KM_ABOVE ? distance : -distance);
            heights[at] = km_supports_trend(edge) ? height_at(edge, edges->power, distance) : 0;
        }
    }
    double *out = km_add_warp(arena, embedding, edges->extent.features[k], knots, KNOTS);
    if (out)
        memcpy(out, heights, sizeof heights);
}

/* The kernels follow a forecast's time. A range that is all but a point, or all but infinite, has no room for knots. */
static bool may_carry_on(const km_examples *examples, const km_edges *edges, size_t k, km_end end, const km_edge *edge)
{
    const km_column *column = km_column_of_feature(examples->schema, edges->extent.features[k]);
    const double *ends = edges->extent.ends[k], range = ends[KM_ABOVE] - ends[KM_BELOW];
    const double rise = end == KM_ABOVE ? edge->slope : -edge->slope;
    if (column && (column->direction ? column->direction * rise < 0 : column == examples->time_column))
        return false;
    return range > 1e-10 * (fabs(ends[KM_BELOW]) + fabs(ends[KM_ABOVE])) && isfinite(64 * range * (1 + fabs(rise)));
}

km_member km_trend_member(km_arena *arena, const km_examples *examples, km_edges *edges)
{
    const size_t width = edges->width;
    km_embedding embedding = {.name = "beyond"};
    for (size_t k = 0; k < edges->extent.count; k++) {
        bool carried = false;
        for (size_t end = 0; end < KM_ENDS; end++)
            for (size_t t = 0; t < width; t++) {
                km_edge *edge = &edges->edges[(k * KM_ENDS + end) * width + t];
                edge->gain = may_carry_on(examples, edges, k, (km_end)end, edge) ? edge->gain : 0;
                carried |= km_supports_trend(edge);
            }
        for (size_t t = 0; t < width && carried; t++)
            add_warp(arena, edges, k, t, &embedding);
    }
    if (!embedding.count)
        return (km_member){0};
    const km_member member = {.method = "krr",
                              .kernel = "embed(linear, beyond)",
                              .embedding_count = 1,
                              .embeddings = km_clone(arena, &embedding, 1, sizeof embedding),
                              .scorer = km_feature_scorer(arena, embedding.count, width),
                              .name = "trend"};
    for (size_t t = 0; t < width && !arena->failed; t++)
        for (size_t f = t; f < embedding.count; f += width)
            member.scorer.feature_weights[f * width + t] = 1;
    return member;
}
