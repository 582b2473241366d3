#include "model/feature_weights.h"

#include "gram/feature_map.h"

#include <cblas.h>

static km_status evaluate(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count, double *sums)
{
    KM_SCRATCH(scratch);
    const int width = (int)scorer->outputs;
    km_feature_map map;
    km_matrix features;
    KM_TRY(km_feature_map_create(&scratch, gram, 0, &map));
    if (map.sparse || map.features != scorer->feature_count)
        return km_fail(km_gram_context(gram), KM_EDATA, "the model's weights do not suit its kernel's features");
    KM_TRY(km_feature_map_apply(&scratch, &map, gram, KM_RIGHT, &features));
    for (size_t j = 0; j < count; j++, sums += width)
        for (int o = 0; o < width; o++)
            sums[o] = scorer->bias[o] + cblas_ddot((int)map.features, km_matrix_row(&features, ids[j]).values, 1,
                                                   scorer->feature_weights + o, width);
    return KM_OK;
}

static bool is_sound(const km_schema *schema, const km_scorer *scorer, const km_decoder *decoder)
{
    (void)schema;
    (void)decoder;
    return !scorer->count && scorer->feature_count &&
           km_all_finite(scorer->feature_weights, scorer->feature_count * scorer->outputs);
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
