/* Where learning starts: the targets' scale, the features to learn, and distances of about 1. */
#include "auto/learned/objective.h"

#include "gram/median.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Classes share one standard deviation, so that rare ones do not dominate. Each column of values has its own. */
static void standardise_targets(km_learned_kernel *kernel, km_selection rows)
{
    const km_targets *targets = &kernel->examples->targets;
    double pooled = 0;
    for (size_t c = 0; c < kernel->width; c++) {
        double norm = 0;
        for (size_t i = 0; i < rows.count; i++)
            kernel->means[c] += km_target_value(targets, rows.rows[i], c) / (double)rows.count;
        for (size_t i = 0; i < rows.count; i++)
            norm = hypot(norm, km_target_value(targets, rows.rows[i], c) - kernel->means[c]);
        kernel->deviations[c] = norm / sqrt((double)rows.count);
        pooled = hypot(pooled, kernel->deviations[c] / sqrt((double)kernel->width));
    }
    for (size_t c = 0; c < kernel->width; c++) {
        const double deviation = km_are_discrete(targets) ? pooled : kernel->deviations[c];
        kernel->deviations[c] =
            deviation > 1e-14 * fabs(kernel->means[c]) ? deviation : fmax(fabs(kernel->means[c]), 1);
    }
}

/* rbf's gamma at the median distance between all the features. */
static km_status find_gamma(km_arena *arena, km_learned_kernel *kernel, km_selection sample)
{
    km_points points;
    km_program squared;
    const km_gram *gram = NULL;
    const km_feature_layout layout = km_layout_of(arena, kernel->examples->schema);
    double median = 0;
    KM_TRY(km_points_subset(kernel->ctx, arena, kernel->examples->points, sample.rows, sample.count, &points));
    KM_TRY(km_compile_text(kernel->ctx, arena, "dist^2", &layout, &squared));
    KM_TRY(km_gram_create(kernel->ctx, arena, &squared, &points, KM_DOUBLE, &gram));
    KM_TRY(km_median_distance(gram, sample.count, &median));
    kernel->gamma = 0.5 / (median * median);
    return KM_OK;
}

/* The mean l1 distance, and the root mean square Euclidean one, between each row of the sample and the next. */
static km_status find_units(km_arena *arena, km_learned_kernel *kernel, km_selection sample)
{
    const size_t d = kernel->knots.count;
    float *rises = km_alloc(arena, kernel->knots.starts[d], sizeof(float)),
          *heights = km_alloc(arena, kernel->knots.starts[d] + 1, sizeof(float));
    float *warped = km_alloc(arena, sample.count, d * sizeof(float));
    double l1 = 0, squares = 0;
    km_located located;
    KM_TRY(km_metric_locate(arena, kernel, sample, &located));
    kernel->units[KM_WARP_TERM] = 1;
    km_term_warps(kernel, KM_WARP_TERM, rises, heights);
    KM_TRY(km_embed_located(kernel, KM_WARP_TERM, heights, &located, NULL, warped));
    for (size_t at = d; at < sample.count * d; at++) {
        const double difference = warped[at] - warped[at - d];
        l1 += fabs(difference) / (double)(sample.count - 1);
        squares += difference * difference / (double)(sample.count - 1);
    }
    for (size_t c = kernel->knots.coded_count, at = c; at < sample.count * c; at++) {
        const double difference = 2.0 * (located.codes[at] != located.codes[at - c]) / (double)(sample.count - 1);
        l1 += difference;
        squares += difference;
    }
    kernel->units[KM_WARP_TERM] = l1 > 0 ? 1 / l1 : 1;
    kernel->units[KM_METRIC_TERM] = squares > 0 ? 1 / sqrt(squares) : 1;
    return KM_OK;
}

km_status km_metric_level_targets(km_arena *arena, const km_examples *examples, km_selection rows,
                                  km_learned_kernel *kernel)
{
    kernel->examples = examples;
    KM_TRY(km_remove_trend(kernel->ctx, arena, rows, &kernel->examples, &kernel->trend));
    memset(kernel->means, 0, kernel->width * sizeof *kernel->means);
    memset(kernel->deviations, 0, kernel->width * sizeof *kernel->deviations);
    standardise_targets(kernel, rows);
    return KM_OK;
}

km_status km_metric_start(km_context *ctx, km_arena *arena, const km_examples *examples, const km_knots *knots,
                          km_selection rows, km_random random, km_learned_kernel *kernel)
{
    enum { SAMPLE = 1000, PLAIN_SAMPLE = 300 };
    KM_SCRATCH(scratch);
    const size_t width = examples->targets.class_count ? examples->targets.class_count : examples->targets.columns,
                 n = examples->points->count;
    km_selection sample = {km_min(n, SAMPLE), km_iota(&scratch, n)};
    *kernel = (km_learned_kernel){.ctx = ctx,
                                  .examples = examples,
                                  .width = width,
                                  .means = km_alloc(arena, width, sizeof(double)),
                                  .deviations = km_alloc(arena, width, sizeof(double)),
                                  .random = random};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    km_shuffle(&(km_random){0}, sample.rows, n); /* the same for every fold, so that their parameters can be averaged */
    KM_TRY(km_metric_level_targets(arena, examples, rows, kernel));
    kernel->knots = *knots;
    if (knots->screened && !examples->hides_directed)
        KM_TRY(find_gamma(&scratch, kernel, (km_selection){km_min(n, PLAIN_SAMPLE), sample.rows}));
    kernel->theta = km_metric_vector_for(arena, &kernel->knots);
    kernel->adam = km_adam_for(arena, kernel->theta.count);
    KM_TRY(km_arena_check(ctx, arena));
    *kernel->theta.noise = logf(0.1F);
    *kernel->theta.temperature = logf(3);
    for (size_t m = 0; m < KM_TERMS; m++)
        kernel->theta.amplitudes[m] = logf(0.5F);
    return find_units(&scratch, kernel, sample);
}
