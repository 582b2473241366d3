#include "model/scorer.h"

#include <string.h>

km_status km_scorer_allocate(km_context *ctx, km_arena *arena, km_scorer *scorer, size_t terms)
{
    scorer->support = km_iota(arena, scorer->count);
    scorer->weights = (km_weights){km_alloc(arena, scorer->count + 1, sizeof(size_t)),
                                   km_alloc(arena, terms, sizeof(uint32_t)), km_alloc(arena, terms, sizeof(double))};
    scorer->bias = km_alloc(arena, scorer->outputs, sizeof *scorer->bias);
    return km_arena_check(ctx, arena);
}

bool km_precision_is_sound(const km_scorer *scorer, const km_decoder *decoder)
{
    const size_t d = km_precision_order(scorer);
    bool sound = decoder->rule <= KM_RULE_LABELS && km_all_finite(scorer->precision_factor, d * d) &&
                 km_all_finite(scorer->noise_and_scales, 1 + scorer->outputs) && scorer->noise_and_scales[0] >= 0;
    for (size_t k = 0; k < d; k++)
        sound &= scorer->precision_factor[k * d + k] > 0;
    return sound;
}

km_status km_scorer_sum(const km_scorer *scorer, const km_gram *gram, km_precision precision, const uint32_t *ids,
                        size_t count, double *outputs)
{
    KM_SCRATCH(scratch);
    const km_columns *columns = NULL;
    const size_t width = scorer->outputs;
    if (!count || !width)
        return KM_OK;
    memset(outputs, 0, count * width * sizeof *outputs);
    if (width == 1) {
        KM_TRY(km_gram_product(gram, precision, scorer->support, scorer->weights.values + scorer->weights.starts[0],
                               scorer->count, ids, count, outputs));
    } else {
        KM_TRY(km_columns_prepare(&scratch, gram, precision, ids, count, &columns));
        KM_TRY(km_columns_sparse_product(columns, scorer->support, &scorer->weights, scorer->count, width, outputs));
    }
    for (size_t j = 0; j < count; j++)
        for (size_t o = 0; o < width; o++)
            outputs[j * width + o] += scorer->bias[o];
    return KM_OK;
}

/* `count` numbers, as one column among others of zeros. */
static double *as_column(km_arena *arena, const double *numbers, size_t count, size_t column, size_t columns)
{
    double *wide = km_alloc(arena, count, columns * sizeof *wide);
    for (size_t i = 0; wide && i < count; i++)
        wide[i * columns + column] = numbers[i];
    return wide;
}

km_status km_scorer_separate(km_context *ctx, km_arena *arena, size_t output, size_t outputs, km_scorer *scorer)
{
    scorer->separate = true;
    scorer->outputs = outputs;
    scorer->bias = as_column(arena, scorer->bias, 1, output, outputs);
    for (size_t k = 0; k < scorer->weights.starts[scorer->count]; k++)
        scorer->weights.outputs[k] = (uint32_t)output;
    km_patches *patches = &scorer->patches;
    if (patches->count)
        patches->coefs = as_column(arena, patches->coefs, patches->count * patches->size, output, outputs);
    if (scorer->feature_count)
        scorer->feature_weights = as_column(arena, scorer->feature_weights, scorer->feature_count, output, outputs);
    if (scorer->precision_factor) {
        scorer->noise_and_scales = as_column(arena, scorer->noise_and_scales, 1, 0, 1 + outputs);
        if (scorer->noise_and_scales)
            scorer->noise_and_scales[1 + output] = 1;
    }
    return km_arena_check(ctx, arena);
}

km_status km_scorer_evaluate(const km_scorer *scorer, const km_gram *gram, const uint32_t *ids, size_t count,
                             double *sums)
{
    return scorer->form ? scorer->form->evaluate(scorer, gram, ids, count, sums)
                        : km_scorer_sum(scorer, gram, km_gram_precision(gram), ids, count, sums);
}
