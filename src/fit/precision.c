#include "fit/precision.h"

#include "model/evaluator.h"

#include <string.h>

/* Of the member alone, with no decoder. */
static km_status find_sums(km_context *ctx, const km_model *model, km_member member, const km_points *points,
                           double *sums)
{
    KM_SCRATCH(scratch);
    const km_model alone = {.schema = model->schema, 1, &member, {KM_RULE_VALUES, .outputs = member.scorer.outputs}};
    km_evaluator evaluator;
    KM_TRY(km_evaluator_start(ctx, &scratch, &alone, KM_DOUBLE, &evaluator));
    return km_evaluate(&evaluator, points, (km_predictions){.outputs = sums});
}

static km_status try_single(km_context *ctx, const km_points *sample, double allowance, const km_model *model,
                            km_member *member)
{
    KM_SCRATCH(scratch);
    const size_t size = sample->count * member->scorer.outputs, stored = km_matrix_size(&member->points.numbers);
    double *exact = km_alloc(&scratch, size, sizeof *exact), *rough = km_alloc(&scratch, size, sizeof *rough);
    double *rounded = km_alloc_raw(&scratch, stored, sizeof *rounded), squares = 0;
    km_member trial = *member;
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t k = 0; k < stored; k++)
        rounded[k] = (float)member->points.numbers.values[k];
    trial.points.numbers.values = rounded;
    trial.rough = true;
    if (!km_all_finite(rounded, stored))
        return KM_OK;
    KM_TRY(find_sums(ctx, model, *member, sample, exact));
    const km_status status = find_sums(ctx, model, trial, sample, rough);
    if (status != KM_OK)
        return status == KM_ENUMERIC ? KM_OK : status;
    for (size_t k = 0; k < size; k++)
        squares += pow((rough[k] - exact[k]) / allowance, 2);
    member->rough = squares < (double)size;
    if (member->rough)
        memcpy(member->points.numbers.values, rounded, stored * sizeof *rounded);
    return KM_OK;
}

km_status km_choose_precisions(km_context *ctx, const km_points *points, double error, km_model *model)
{
    enum { SAMPLE = 48 };
    const double share = 5e-4;
    KM_SCRATCH(scratch);
    uint32_t rows[SAMPLE];
    const size_t count = km_min(points->count, SAMPLE);
    km_points sample;
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)(i * points->count / count);
    KM_TRY(km_points_subset(ctx, &scratch, points, rows, count, &sample));
    for (km_member *member = model->members; member < model->members + model->member_count; member++) {
        km_expression kernel;
        km_program program;
        KM_TRY(km_member_kernel(ctx, &scratch, model, member, &kernel));
        KM_TRY(km_compile(ctx, &scratch, &kernel, &program));
        if (km_can_be_rough(&program) && (member->points.count || member->embeddings->depth))
            KM_TRY(try_single(ctx, &sample, share * error, model, member));
    }
    return KM_OK;
}
