#include "fit/linear_head.h"

#include "fit/response.h"
#include "gram/feature_rows.h"
#include "model/feature_weights.h"

#include <string.h>

/* The rule looks at all the operator's points, so that every fold goes the same way. */
bool km_has_linear_head(const km_task *task)
{
    enum { VECTORS = 10 }; /* of weights, that a solver needs at least */
    const km_matrix *f = task->gram ? km_gram_factor(task->gram) : NULL;
    if (!f || task->needs_rows || km_approximates(task->parameters))
        return false;
    const size_t width = km_response_width(task->targets), weights = f->columns * width;
    return weights <= km_matrix_size(f) + f->rows * width &&
           (f->columns <= f->rows || VECTORS * weights * sizeof(double) <= task->ctx->memory);
}

km_status km_keep_linear_head(const km_task *task, km_arena *arena, const double *weights, const double *bias,
                              size_t outputs, km_scorer *scorer)
{
    KM_SCRATCH(scratch);
    const km_matrix *f = km_gram_factor(task->gram);
    const bool has_objects = km_gram_points(task->gram, KM_LEFT)->object_count;
    uint32_t *points = km_alloc_raw(&scratch, has_objects ? f->rows : 0, sizeof *points);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    *scorer = km_feature_scorer(arena, f->columns, outputs);
    scorer->count = has_objects ? km_list_vocabulary_points(task->gram, points) : 0;
    KM_TRY(km_scorer_allocate(task->ctx, arena, scorer, 0));
    memcpy(scorer->support, points, scorer->count * sizeof *points);
    memcpy(scorer->bias, bias, outputs * sizeof *bias);
    memcpy(scorer->feature_weights, weights, f->columns * outputs * sizeof *weights);
    return KM_OK;
}

km_status km_share_feature_gram(km_arena *arena, km_task *task, bool exact)
{
    const km_feature_rows on = km_subset_features(km_task_subset(task));
    if (!km_factors_features(&on, km_response_width(task->targets), task->memory))
        return KM_OK;
    double *weights = km_alloc_raw(arena, task->count, sizeof *weights);
    km_shared_gram *shared = km_clone(arena, &(km_shared_gram){on, weights}, 1, sizeof *shared);
    KM_TRY(km_arena_check(task->ctx, arena));
    for (size_t i = 0; i < task->count; i++)
        weights[i] = task->targets->weights ? task->targets->weights[task->rows[i]] : 1;
    task->shared_gram = shared;
    return km_share_gram(arena, exact, shared);
}
