#include "suggest/surrogate.h"

#include <math.h>

static void take_points(km_surrogate *model, size_t count)
{
    model->task.point_count = model->points.count = model->points.numbers.rows = count;
    model->task.count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!isnan(model->targets.values[i]))
            model->rows[model->task.count++] = i;
}

/* False if the values are all equal. The largest goes first, so that no square overflows. */
static bool standardise(km_surrogate *model)
{
    double largest = 0, *values = model->targets.values;
    for (size_t i = 0; i < model->task.count; i++)
        largest = fmax(largest, fabs(values[model->rows[i]]));
    for (size_t i = 0; i < model->task.count; i++)
        values[model->rows[i]] /= largest > 0 ? largest : 1;
    const double deviation = sqrt(km_target_variance(&model->task));
    for (size_t i = 0; i < model->task.count && deviation > 0; i++)
        values[model->rows[i]] /= deviation;
    return deviation > 0;
}

/* The process starts at variance 1 with little noise. */
km_status km_surrogate_tune(km_context *ctx, km_arena *arena, const km_fit_parameters *parameters,
                            const km_matrix *features, double *values, size_t capacity, km_surrogate *model)
{
    km_kernel_instance instance;
    double noise = 1e-3;
    *model = (km_surrogate){.parameters = *parameters,
                            .schema = {.features = features->columns},
                            .points = {.numbers = *features, .whence = "", .origins = km_iota(arena, capacity)},
                            .targets = {.columns = 1},
                            .hyperparameters = {arena, .everything = true},
                            .rows = km_alloc(arena, capacity, sizeof(uint32_t))};
    KM_TRY(km_arena_check(ctx, arena));
    model->targets.values = values;
    model->parametrised = (km_parametrised_kernel){.ctx = ctx,
                                                   .source = "1*matern(2.5, ard)",
                                                   .overrides = {NAN, NAN, NAN, &model->hyperparameters},
                                                   .layout = {.features = features->columns},
                                                   .points = &model->points};
    model->task = (km_task){.ctx = ctx,
                            .parameters = &model->parameters,
                            .schema = &model->schema,
                            .targets = &model->targets,
                            .rows = model->rows,
                            .memory = ctx->memory,
                            .budget = KM_UNLIMITED};
    take_points(model, features->rows);
    const bool varies = standardise(model);
    KM_TRY(km_instantiate_kernel(arena, &model->parametrised, KM_DOUBLE, &instance)); /* finds the hyperparameters */
    model->parameters.noise = NAN;                                                    /* so that it is tuned too */
    KM_TRY(varies ? km_gp_tune_locally(&model->task, &model->parametrised, &noise) : KM_OK);
    model->parameters.noise = noise;
    return KM_OK;
}

km_status km_surrogate_condition(km_arena *arena, km_surrogate *model, size_t count, km_belief *belief)
{
    take_points(model, count);
    km_task task = model->task;
    KM_TRY(km_instantiate_kernel(arena, &model->parametrised, KM_DOUBLE, &belief->instance));
    task.gram = belief->instance.gram;
    KM_TRY(km_learn(km_method_named("gp"), &task, arena, &belief->fitted));
    return km_posterior_start(arena, &belief->fitted.scorer, task.gram, &belief->posterior);
}

km_status km_belief_predict(const km_belief *belief, const km_matrix *features, double *means, double *deviations)
{
    KM_SCRATCH(scratch);
    const km_points points = {features->rows, *features, .whence = "", .origins = km_iota(&scratch, features->rows)};
    const km_gram *gram = NULL;
    KM_TRY(km_gram_join(&scratch, belief->instance.gram, &points, &gram));
    KM_TRY(km_scorer_evaluate(&belief->fitted.scorer, gram, points.origins, points.count, means));
    return km_posterior_deviations(&belief->posterior, gram, points.count, deviations);
}
