#include "model/feature_weights.h"

#include <string.h>

km_status km_check_feature_count(km_context *ctx, const km_scorer *scorer, size_t features)
{
    return features == scorer->feature_count
               ? KM_OK
               : km_fail(ctx, KM_EDATA, "the model's weights do not suit its kernel's features");
}

km_status km_scorer_features(km_arena *arena, const km_scorer *scorer, const km_gram *gram, const uint32_t *ids,
                             size_t count, km_feature_rows *on)
{
    KM_TRY(km_right_features(arena, gram, ids, count, on));
    return km_check_feature_count(on->ctx, scorer, on->features);
}

typedef struct {
    const km_scorer *scorer;
    double *sums;
} evaluation;

static void keep_sums(const void *argument, km_feature_batch batch)
{
    const evaluation *job = argument;
    const size_t width = job->scorer->outputs;
    memcpy(job->sums + batch.first * width, batch.values, batch.count * width * sizeof *job->sums);
}

static km_status evaluate(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count, double *sums)
{
    KM_SCRATCH(scratch);
    km_feature_rows on;
    evaluation job = {scorer};
    job.sums = sums;
    KM_TRY(km_scorer_features(&scratch, scorer, gram, ids, count, &on));
    return km_sweep_features(&on, (km_feature_sweep){.width = scorer->outputs,
                                                     .in = scorer->feature_weights,
                                                     .bias = scorer->bias,
                                                     .rule = keep_sums,
                                                     .argument = &job,
                                                     .precision = KM_DOUBLE});
}

static bool is_sound(const km_schema *schema, const km_scorer *scorer, const km_decoder *decoder)
{
    return (!scorer->count || schema->objects) && !scorer->weights.starts[scorer->count] && !scorer->point_weights &&
           scorer->feature_count && km_all_finite(scorer->feature_weights, scorer->feature_count * scorer->outputs) &&
           (!scorer->precision_factor || km_precision_is_sound(scorer, decoder));
}

const km_form km_feature_weights_form = {.name = "weights", .evaluate = evaluate, .is_sound = is_sound};

km_scorer km_feature_scorer(km_arena *arena, size_t features, size_t outputs)
{
    return (km_scorer){.outputs = outputs,
                       .support = km_iota(arena, 0),
                       .weights = {km_alloc(arena, 1, sizeof(size_t)), km_iota(arena, 0), km_alloc(arena, 0, 1)},
                       .bias = km_alloc(arena, outputs, sizeof(double)),
                       .form = &km_feature_weights_form,
                       .feature_count = features,
                       .feature_weights = km_alloc(arena, features, outputs * sizeof(double))};
}
