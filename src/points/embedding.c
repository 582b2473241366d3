#include "points/embedding.h"

#include "base/parallel.h"
#include "base/text.h"

#include <cblas.h>
#include <string.h>

size_t km_find_piece(const double *knots, size_t count, double value, double *share)
{
    size_t low = 0;
    for (size_t pieces = count - 1; pieces > 1; pieces -= pieces / 2)
        low += knots[low + pieces / 2] <= value ? pieces / 2 : 0;
    *share = km_share_of_piece(knots + low, value);
    return low;
}

double km_warp(const km_embedding *embedding, size_t k, double value)
{
    const size_t start = embedding->starts[k], count = embedding->starts[k + 1] - start;
    if (!count)
        return 0;
    double share = 0;
    const double *heights = embedding->heights + start + km_find_piece(embedding->knots + start, count, value, &share);
    return heights[0] + share * (heights[1] - heights[0]);
}

static bool repeats_knots(const km_embedding *embedding, size_t k)
{
    const size_t *starts = embedding->starts + k, count = starts[1] - starts[0];
    return k && embedding->features[k - 1] == embedding->features[k] && starts[0] - starts[-1] == count &&
           !memcmp(embedding->knots + starts[-1], embedding->knots + starts[0], count * sizeof(double));
}

/* The warps of one feature mostly have the same knots, and then share one search. */
km_status km_warp_rows(km_context *ctx, const km_embedding *embedding, const km_matrix *points, size_t first,
                       size_t last, double *warped)
{
    KM_SCRATCH(scratch);
    const size_t d = embedding->count, *starts = embedding->starts;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, points);
    bool *repeats = km_alloc_raw(&scratch, d, sizeof *repeats);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t k = 0; k < d; k++)
        repeats[k] = repeats_knots(embedding, k);
    for (size_t i = first; i < last; i++) {
        const km_row row = km_matrix_read(points, i, buffer);
        double share = 0;
        for (size_t k = 0, at = 0, piece = 0; k < d; k++) {
            if (!repeats[k])
                piece = km_find_piece(embedding->knots + starts[k], starts[k + 1] - starts[k],
                                      km_row_seek(row, embedding->features[k], &at), &share);
            const double *heights = embedding->heights + starts[k] + piece;
            *warped++ = heights[0] + share * (heights[1] - heights[0]);
        }
    }
    return KM_OK;
}

typedef struct {
    km_context *ctx;
    const km_embedding *embedding;
    const km_matrix *points;
    double *out;
} embedding_job;

void km_multiply_layer(const km_layer *layer, size_t rows, size_t inputs, const double *in, double *out)
{
    const int width = (int)layer->width;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, width, (int)inputs, 1, in, (int)inputs,
                layer->matrix, width, 0, out, width);
}

void km_rectify(const km_layer *layer, size_t rows, double *values)
{
    if (layer->bias)
        for (size_t i = 0; i < rows; i++, values += layer->width)
            for (size_t k = 0; k < layer->width; k++)
                values[k] = values[k] + layer->bias[k] > 0 ? values[k] + layer->bias[k] : 0;
}

static km_status embed_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const embedding_job *job = argument;
    const km_embedding *embedding = job->embedding;
    const size_t d = embedding->count, rows = last - first;
    double *out = job->out + first * km_embedded_width(embedding);
    double *values = embedding->depth ? km_alloc_raw(&scratch, rows, d * sizeof *values) : out;
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    if (embedding->globe)
        return km_place_on_globe(job->ctx, embedding->globe, job->points, first, last, out);
    KM_TRY(km_warp_rows(job->ctx, embedding, job->points, first, last, values));
    for (size_t l = 0; l < embedding->depth; l++) {
        const km_layer *layer = &embedding->layers[l];
        double *next = l + 1 < embedding->depth ? km_alloc_raw(&scratch, rows, layer->width * sizeof *next) : out;
        KM_TRY(km_arena_check(job->ctx, &scratch));
        km_multiply_layer(layer, rows, km_width_at(embedding, l), values, next);
        km_rectify(layer, rows, next);
        values = next;
    }
    return KM_OK;
}

km_status km_embed(km_context *ctx, km_arena *arena, const km_embedding *embedding, const km_matrix *points,
                   km_matrix *embedded)
{
    enum { ROWS_PER_JOB = 256 };
    *embedded = km_matrix_dense(arena, points->rows, km_embedded_width(embedding));
    KM_TRY(km_arena_check(ctx, arena));
    return km_parallel(ctx, points->rows, ROWS_PER_JOB, embed_rows,
                       &(embedding_job){ctx, embedding, points, embedded->values});
}

double *km_add_warp(km_arena *arena, km_embedding *embedding, uint32_t feature, const double *knots, size_t count)
{
    const size_t k = embedding->count, start = k ? embedding->starts[k] : 0;
    if (!KM_RESERVE(arena, embedding->features, k + 1) || !KM_RESERVE(arena, embedding->starts, k + 2) ||
        !KM_RESERVE(arena, embedding->knots, start + count) || !KM_RESERVE(arena, embedding->heights, start + count))
        return NULL;
    embedding->features[embedding->count++] = feature;
    embedding->starts[k] = start;
    embedding->starts[k + 1] = start + count;
    for (size_t t = 0; t < count; t++)
        embedding->knots[start + t] = knots ? knots[t] : (double)t;
    return embedding->heights + start;
}

km_layer *km_add_layer(km_arena *arena, km_embedding *embedding, size_t width, bool rectified)
{
    const km_layer layer = {width, km_alloc(arena, km_embedded_width(embedding), width * sizeof(double)),
                            rectified ? km_alloc(arena, width, sizeof(double)) : NULL};
    if (!KM_RESERVE(arena, embedding->layers, embedding->depth + 1) || arena->failed)
        return NULL;
    embedding->layers[embedding->depth] = layer;
    return &embedding->layers[embedding->depth++];
}

km_embedding km_copy_warps(km_arena *arena, const km_embedding *warps, size_t count)
{
    return (km_embedding){.count = count,
                          .starts = km_clone(arena, warps->starts, count + 1, sizeof(size_t)),
                          .knots = km_clone(arena, warps->knots, warps->starts[count], sizeof(double)),
                          .heights = km_clone(arena, warps->heights, warps->starts[count], sizeof(double))};
}

km_embedding km_embedding_copy(km_arena *arena, const km_embedding *embedding)
{
    km_embedding copy = km_copy_warps(arena, embedding, embedding->count);
    copy.name = km_copy_text(arena, embedding->name);
    copy.features = km_clone(arena, embedding->features, copy.count, sizeof(uint32_t));
    copy.depth = embedding->depth;
    copy.layers = km_alloc(arena, copy.depth, sizeof(km_layer));
    for (size_t l = 0; l < copy.depth && copy.layers; l++) {
        const km_layer *own = &embedding->layers[l];
        copy.layers[l] =
            (km_layer){own->width, km_clone(arena, own->matrix, km_width_at(embedding, l), own->width * sizeof(double)),
                       own->bias ? km_clone(arena, own->bias, own->width, sizeof(double)) : NULL};
    }
    return copy;
}

km_embedding *km_copy_embeddings(km_arena *arena, const km_embedding *embeddings, size_t count)
{
    km_embedding *copies = km_alloc(arena, count, sizeof *copies);
    for (size_t e = 0; e < count && copies; e++)
        copies[e] = km_embedding_copy(arena, &embeddings[e]);
    return copies;
}

bool km_warps_are_sound(const km_embedding *warps, size_t count)
{
    const size_t *starts = warps->starts;
    bool sound = !starts[0];
    for (size_t k = 0; k < count && sound; k++) {
        sound = starts[k] <= starts[k + 1] && starts[k + 1] - starts[k] != 1 && starts[k + 1] <= starts[count];
        for (size_t t = starts[k] + 1; t < starts[k + 1] && sound; t++)
            sound = warps->knots[t - 1] < warps->knots[t];
    }
    return sound && km_all_finite(warps->knots, starts[count]) && km_all_finite(warps->heights, starts[count]);
}

bool km_embedding_is_sound(const km_embedding *embedding, size_t limit)
{
    const size_t d = embedding->count;
    bool sound = d && km_all_below(embedding->features, d, limit) && km_warps_are_sound(embedding, d);
    for (size_t k = 0; k < d && sound; k++)
        sound = embedding->starts[k] < embedding->starts[k + 1] &&
                (!k || embedding->features[k - 1] <= embedding->features[k]);
    for (size_t l = 0; l < embedding->depth && sound; l++) {
        const km_layer *layer = &embedding->layers[l];
        sound = layer->width && km_all_finite(layer->matrix, km_width_at(embedding, l) * layer->width) &&
                (!layer->bias || km_all_finite(layer->bias, layer->width));
    }
    return sound;
}
