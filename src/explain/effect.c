#include "explain/effect.h"

#include "explain/swap.h"
#include "model/decoder.h"

km_quantity km_effect_quantity(const km_decoder *decoder)
{
    return km_gives_values(decoder)        ? KM_MEAN_VALUE
           : km_has_probabilities(decoder) ? KM_MEAN_PROBABILITY
           : decoder->outputs == 1         ? KM_MEAN_DECISION
                                           : KM_MEAN_SHARE;
}

size_t km_effect_width(const km_decoder *decoder)
{
    const km_quantity quantity = km_effect_quantity(decoder);
    return quantity == KM_MEAN_VALUE || quantity == KM_MEAN_DECISION ? decoder->outputs : km_predicted_classes(decoder);
}

km_status km_mean_predictions(const km_evaluator *evaluator, const km_points *points, const km_points *donors,
                              uint32_t column, double *means)
{
    KM_SCRATCH(scratch);
    const km_quantity quantity = km_effect_quantity(&evaluator->model->decoder);
    const size_t count = points->count, width = km_effect_width(&evaluator->model->decoder);
    km_swap *swaps = km_alloc_raw(&scratch, count, sizeof *swaps);
    uint32_t *classes = km_alloc(&scratch, count, sizeof *classes);
    double *numbers = km_alloc(&scratch, count, width * sizeof *numbers);
    const km_predictions wanted = quantity == KM_MEAN_SHARE         ? (km_predictions){.classes = classes}
                                  : quantity == KM_MEAN_PROBABILITY ? (km_predictions){.probabilities = numbers}
                                                                    : (km_predictions){.outputs = numbers};
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    for (uint32_t donor = 0; donor < donors->count; donor++) {
        for (uint32_t row = 0; row < count; row++)
            swaps[row] = (km_swap){row, donor, 1, &column};
        KM_TRY(km_evaluate_swaps(evaluator, points, donors, swaps, count, wanted));
        for (size_t k = 0; k < width; k++) {
            double sum = 0;
            for (size_t row = 0; row < count; row++)
                sum += quantity == KM_MEAN_SHARE ? classes[row] == k : numbers[row * width + k];
            means[donor * width + k] = sum / (double)count;
        }
        KM_TRY(km_progress(evaluator->ctx, "varying the column", (double)(donor + 1) / (double)donors->count));
    }
    return KM_OK;
}
