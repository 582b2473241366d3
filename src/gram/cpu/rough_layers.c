#include "gram/cpu/rough_layers.h"

#include "base/parallel.h"
#include "gram/small_product.h"

static float *round_all(km_arena *arena, const double *values, size_t count)
{
    float *rounded = km_alloc(arena, count + KM_PRODUCT_SLACK, sizeof *rounded);
    for (size_t k = 0; rounded && k < count; k++)
        rounded[k] = (float)values[k];
    return rounded;
}

const km_rough_layer *km_round_layers(km_arena *arena, const km_embedding *embedding)
{
    km_rough_layer *layers = km_alloc(arena, embedding->depth, sizeof *layers);
    for (size_t l = 0; layers && l < embedding->depth; l++) {
        const km_layer *own = &embedding->layers[l];
        layers[l] = (km_rough_layer){round_all(arena, own->matrix, km_width_at(embedding, l) * own->width),
                                     own->bias ? round_all(arena, own->bias, own->width) : NULL};
    }
    return layers;
}

typedef struct {
    km_context *ctx;
    const km_embedding *embedding;
    const km_rough_layer *layers;
    const km_matrix *points;
    size_t widest;
    double *out;
} rough_job;

static void rectify(const float *restrict bias, size_t width, float *restrict values)
{
#pragma omp simd
    for (size_t k = 0; k < width; k++) {
        const float sum = values[k] + bias[k];
        values[k] = sum > 0 ? sum : 0;
    }
}

static km_status embed_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const rough_job *job = argument;
    const km_embedding *embedding = job->embedding;
    const size_t rows = last - first, width = km_embedded_width(embedding);
    double *warped = km_alloc_raw(&scratch, rows, embedding->count * sizeof *warped);
    float *values[] = {km_alloc_raw(&scratch, rows, job->widest * sizeof(float)),
                       km_alloc_raw(&scratch, rows, job->widest * sizeof(float))};
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    KM_TRY(km_warp_rows(job->ctx, embedding, job->points, first, last, warped));
#pragma omp simd
    for (size_t k = 0; k < rows * embedding->count; k++)
        values[0][k] = (float)warped[k];
    for (size_t l = 0; l < embedding->depth; l++) {
        const size_t outputs = embedding->layers[l].width;
        float *next = values[(l + 1) % 2];
        km_small_multiply(values[l % 2], false, job->layers[l].matrix, rows, km_width_at(embedding, l), outputs, next);
        for (size_t i = 0; job->layers[l].bias && i < rows; i++)
            rectify(job->layers[l].bias, outputs, next + i * outputs);
    }
    for (size_t k = 0; k < rows * width; k++)
        job->out[first * width + k] = values[embedding->depth % 2][k];
    return KM_OK;
}

km_status km_embed_roughly(km_context *ctx, km_arena *arena, const km_embedding *embedding,
                           const km_rough_layer *layers, const km_matrix *points, km_matrix *embedded)
{
    enum { ROWS_PER_JOB = 64 };
    *embedded = km_matrix_dense(arena, points->rows, km_embedded_width(embedding));
    rough_job job = {ctx, embedding, layers, points, .out = embedded->values};
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t l = 0; l <= embedding->depth; l++)
        job.widest = km_max(job.widest, km_width_at(embedding, l));
    return km_parallel(ctx, points->rows, ROWS_PER_JOB, embed_rows, &job);
}
