/* From the parameters to embedded points. */
#include "auto/learned/objective.h"
#include "base/parallel.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

km_metric_vector km_metric_vector_for(km_arena *arena, const km_knots *knots)
{
    enum { MOST_MIXED_FEATURES = 400 };
    const size_t d = knots->count, mixed = d > 1 && d <= MOST_MIXED_FEATURES ? d * d : 0;
    km_metric_vector vector = {0};
    const struct {
        float **part;
        size_t size;
    } parts[] = {
        {&vector.noise, 1},
        {&vector.temperature, 1},
        {&vector.amplitudes, KM_TERMS},
        {&vector.scales, KM_EMBEDDED_TERMS},
        {&vector.blends, KM_EMBEDDED_TERMS},
        {&vector.columns[0], knots->column_count},
        {&vector.columns[1], knots->column_count},
        {&vector.features[0], d},
        {&vector.features[1], d},
        {&vector.pieces, knots->starts[d]},
        {&vector.codes[0], knots->coded_count},
        {&vector.codes[1], knots->coded_count},
        {&vector.matrix, mixed},
    };
    for (size_t p = 0; p < KM_COUNT(parts); p++)
        vector.count += parts[p].size;
    vector.all = km_alloc(arena, vector.count, sizeof *vector.all);
    for (size_t p = 0, at = 0; p < KM_COUNT(parts) && vector.all; at += parts[p++].size)
        *parts[p].part = parts[p].size ? vector.all + at : NULL;
    return vector;
}

void km_term_warps(const km_learned_kernel *kernel, km_term term, float *rises, float *heights)
{
    const km_knots *knots = &kernel->knots;
    const km_metric_vector *theta = &kernel->theta;
    const float rank_share = 1 / (1 + expf(-theta->blends[term]));
    for (size_t k = 0; k < knots->count; k++) {
        const float scale =
            (float)kernel->units[term] *
            expf(theta->scales[term] + theta->columns[term][knots->columns[k]] + theta->features[term][k]);
        float height = 0;
        for (size_t t = knots->starts[k]; t < knots->starts[k + 1]; height += rises[t++]) {
            const float blend = knots->standard[t] + rank_share * (knots->rank[t] - knots->standard[t]);
            heights[t] = height;
            rises[t] = scale * blend * (term == KM_WARP_TERM ? expf(theta->pieces[t]) : 1);
        }
    }
}

float km_code_distance(const km_learned_kernel *kernel, km_term term, size_t c)
{
    return 2 * (float)kernel->units[KM_WARP_TERM] * expf(kernel->theta.scales[term] + kernel->theta.codes[term][c]);
}

typedef struct {
    const km_learned_kernel *kernel;
    const float *heights, *places, *means;
    float *warped, *embedded;
} warp_job;

static km_status warp_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const warp_job *job = argument;
    const km_knots *knots = &job->kernel->knots;
    (void)worker;
    for (size_t i = first, at = first * knots->count; i < last; i++)
        for (size_t k = 0; k < knots->count; k++, at++) { /* exact at both knots, so that equal values stay equal */
            const int piece = (int)job->places[at];
            const float *ends = job->heights + knots->starts[k] + piece, share = job->places[at] - (float)piece;
            job->warped[at] = (1 - share) * ends[0] + share * ends[1];
        }
    return KM_OK;
}

static km_status centre_and_mix(void *argument, size_t first, size_t last, size_t worker)
{
    const warp_job *job = argument;
    const size_t d = job->kernel->knots.count, n = last - first;
    float *warped = job->warped + first * d, *embedded = job->embedded + first * d;
    (void)worker;
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < d; k++)
            warped[i * d + k] -= job->means[k];
    if (embedded == warped)
        return KM_OK;
    memcpy(embedded, warped, n * d * sizeof *embedded);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)n, (int)d, (int)d, 1, warped, (int)d,
                job->kernel->theta.matrix, (int)d, 1, embedded, (int)d);
    return KM_OK;
}

km_status km_embed_located(const km_learned_kernel *kernel, km_term term, const float *heights, const km_located *rows,
                           float *warped, float *embedded)
{
    enum { ROWS_PER_JOB = 1536 };
    const size_t d = kernel->knots.count, n = rows->count;
    float means[KM_MOST_LEARNED_FEATURES] = {0};
    warp_job job = {kernel, heights, rows->places, means, km_is_mixed(kernel, term) ? warped : embedded, embedded};
    KM_TRY(km_parallel(kernel->ctx, n, ROWS_PER_JOB, warp_rows, &job));
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < d; k++)
            means[k] += job.warped[i * d + k];
    for (size_t k = 0; k < d; k++)
        means[k] /= (float)n;
    return km_parallel(kernel->ctx, n, ROWS_PER_JOB, centre_and_mix, &job);
}
