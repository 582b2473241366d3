#include "fit/response.h"

#include "base/accumulator.h"

#include <string.h>

static void fill_row(const km_task *task, bool centred, size_t i, const km_response *response)
{
    const km_targets *targets = task->targets;
    const size_t width = response->width, row = task->rows[i];
    double *values = response->values + i * width;
    response->weights[i] = targets->weights ? targets->weights[row] : 1;
    if (!targets->class_count) {
        memcpy(values, targets->values + row * width, width * sizeof *values);
    } else if (width == 1) {
        values[0] = km_response_value(targets, row, 0);
    } else {
#pragma omp simd
        for (size_t o = 0; o < width; o++)
            values[o] = -1;
        values[targets->classes[row]] = 1;
    }
    if (response->offsets && task->parameters->offsets)
        for (size_t o = 0; o < width; o++) {
            response->offsets[i * width + o] = task->parameters->offsets[row * width + o];
            values[o] -= centred ? response->offsets[i * width + o] : 0;
        }
}

/* Where the values only mark classes, a row adds to one sum: that of its own class, less the rest, is 2 own - all. */
static km_status centre(const km_task *task, const km_response *response)
{
    KM_SCRATCH(scratch);
    const size_t width = response->width;
    const bool marks = task->targets->class_count > 2 && !response->offsets;
    km_accumulator *sums = km_alloc(&scratch, width, sizeof *sums), total = {0};
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0; i < task->count; i++) {
        km_accumulate(&total, response->weights[i], 1);
        if (marks)
            km_accumulate(&sums[task->targets->classes[task->rows[i]]], response->weights[i], 2);
        else
            for (size_t o = 0; o < width; o++)
                km_accumulate(&sums[o], response->weights[i], response->values[i * width + o]);
    }
    for (size_t o = 0; o < width; o++) {
        if (marks)
            km_accumulate_multiple(&sums[o], -1, total);
        response->means[o] = km_accumulated_ratio(sums[o], total);
    }
    for (double *values = response->values; values < response->values + task->count * width; values += width) {
#pragma omp simd
        for (size_t o = 0; o < width; o++)
            values[o] -= response->means[o];
    }
    return KM_OK;
}

km_status km_response_create(km_arena *arena, const km_task *task, bool centred, km_response *response)
{
    const size_t width = km_response_width(task->targets), row_bytes = width * sizeof(double);
    *response = (km_response){.width = width,
                              .values = km_alloc_raw(arena, task->count, row_bytes),
                              .means = km_alloc(arena, width, sizeof(double)),
                              .coefs = km_alloc(arena, task->count, row_bytes),
                              .offsets = task->parameters->offsets ? km_alloc_raw(arena, task->count, row_bytes) : NULL,
                              .weights = km_alloc_raw(arena, task->count, sizeof(double))};
    KM_TRY(km_arena_check(task->ctx, arena));
    for (size_t i = 0; i < task->count; i++)
        fill_row(task, centred, i, response);
    return centred ? centre(task, response) : KM_OK;
}

km_status km_response_keep(const km_task *task, const km_response *response, km_arena *arena, km_scorer *scorer)
{
    scorer->outputs = response->width;
    KM_TRY(km_keep_support(task, arena, response->coefs, scorer));
    memcpy(scorer->bias, response->means, response->width * sizeof *scorer->bias);
    return KM_OK;
}
