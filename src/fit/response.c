#include "fit/response.h"

#include "base/accumulator.h"

#include <string.h>

km_status km_response_create(km_arena *arena, const km_task *task, bool centred, km_response *response)
{
    const km_targets *targets = task->targets;
    const size_t width = km_response_width(targets);
    const double *offsets = task->parameters->offsets;
    *response = (km_response){.width = width,
                              .values = km_alloc(arena, task->count, width * sizeof(double)),
                              .means = km_alloc(arena, width, sizeof(double)),
                              .coefs = km_alloc(arena, task->count, width * sizeof(double)),
                              .offsets = offsets ? km_alloc(arena, task->count, width * sizeof(double)) : NULL,
                              .weights = km_alloc(arena, task->count, sizeof(double))};
    KM_TRY(km_arena_check(task->ctx, arena));
    for (size_t i = 0; i < task->count; i++)
        response->weights[i] = targets->weights ? targets->weights[task->rows[i]] : 1;
    for (size_t o = 0; o < width; o++) {
        km_accumulator sum = {0}, total = {0};
        for (size_t i = 0; i < task->count; i++) {
            double y = km_response_value(targets, task->rows[i], o);
            if (offsets)
                response->offsets[i * width + o] = offsets[task->rows[i] * width + o];
            if (offsets && centred)
                y -= response->offsets[i * width + o];
            response->values[i * width + o] = y;
            km_accumulate(&sum, response->weights[i], y);
            km_accumulate(&total, response->weights[i], 1);
        }
        response->means[o] = centred ? km_accumulated_ratio(sum, total) : 0;
        for (size_t i = 0; i < task->count; i++)
            response->values[i * width + o] -= response->means[o];
    }
    return KM_OK;
}

km_status km_response_keep(const km_task *task, const km_response *response, km_arena *arena, km_scorer *scorer)
{
    scorer->outputs = response->width;
    KM_TRY(km_keep_support(task, arena, response->coefs, scorer));
    memcpy(scorer->bias, response->means, response->width * sizeof *scorer->bias);
    return KM_OK;
}
