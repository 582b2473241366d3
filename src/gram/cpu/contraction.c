/* Sums the derivatives of a kernel against a symmetric matrix, a tile of its upper triangle at a time. */
#include "base/parallel.h"
#include "gram/cpu/tile.h"
#include "gram/parametrised.h"

#include <cblas.h>
#include <string.h>

enum { LEAST_GROUP = 96 }; /* of columns, for a thread */

typedef struct {
    const km_kernel_gradient *gradient;
    const km_panels *columns;
    const double *w;
    const double **features; /* for each term with a gap, that feature of each column */
    size_t group;
    double *sums; /* for each group of columns, so that their order is fixed */
} contraction;

/* An entry above the diagonal stands for its mirror image too. */
static void load_weights(const contraction *job, const km_tiler *tile, size_t row, size_t count, double *weights)
{
    for (size_t i = row; i < row + count; i++) {
        const double *from = job->w + i * job->columns->count + tile->first;
        double *to = weights + (i - row) * tile->width;
        const size_t diagonal = i < tile->first ? 0 : i - tile->first;
        memset(to, 0, tile->width * sizeof *to);
        for (size_t j = diagonal; j < tile->filled; j++)
            to[j] = 2 * from[j];
        if (i >= tile->first)
            to[diagonal] = from[diagonal];
    }
}

/* `weights` has room for two tiles. */
static void add_tile(const contraction *job, const km_tiler *tile, size_t row, size_t count, double *weights,
                     double *sums)
{
    const km_gradient_program *compiled = &job->gradient->compiled;
    const km_simd *simd = job->columns->simd;
    const size_t entries = count * tile->width;
    double *weighted = weights + entries;
    uint32_t weighted_slot = KM_NONE;
    load_weights(job, tile, row, count, weights);
    for (size_t t = 0; t < compiled->term_count; t++) {
        const km_gradient_term term = compiled->terms[t];
        const double *slopes = (const double *)(tile->slots + term.slot * tile->slot_bytes), *x = job->features[t];
        if (!x) {
            sums[term.hyperparameter] += term.factor * cblas_ddot((int)entries, weights, 1, slopes, 1);
            continue;
        }
        if (term.slot != weighted_slot)
            simd->map(KM_OP_MULTIPLY, 1, 0, weights, slopes, weighted, entries);
        weighted_slot = term.slot;
        sums[term.hyperparameter] +=
            term.factor * simd->gap_sum(x + row, count, x + tile->first, tile->width, weighted, term.gap_power);
    }
}

static km_status contract_group(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const contraction *job = argument;
    const km_panels *columns = job->columns;
    double *sums = job->sums + first / job->group * job->gradient->count;
    km_tiler tile;
    (void)worker;
    KM_TRY(km_tiler_start(&scratch, columns, &tile));
    double *weights = km_alloc_raw(&scratch, 2, tile.slot_bytes);
    KM_TRY(km_arena_check(columns->gram->ctx, &scratch));
    for (size_t row = 0; row < last; row += tile.most_rows) {
        KM_SCRATCH(loaded);
        km_row_batch batch;
        KM_TRY(km_load_rows(&loaded, columns, columns->ids + row, km_min(tile.most_rows, last - row), &batch));
        for (size_t j = first; j < last; j += columns->strip) {
            const size_t end = km_min(j + columns->strip, row + batch.count);
            if (end <= row)
                continue;
            KM_TRY(km_tile(&tile, &batch, 0, end - row, j));
            add_tile(job, &tile, row, end - row, weights, sums);
        }
    }
    return KM_OK;
}

static const double *gather_feature(km_arena *arena, const km_panels *columns, uint32_t feature)
{
    double *values = km_alloc_raw(arena, columns->padded, sizeof *values);
    if (values)
        for (size_t j = 0; j < columns->padded; j++)
            values[j] = km_matrix_at(&columns->gram->sides[KM_RIGHT].points->numbers, columns->ids[j], feature);
    return values;
}

km_status km_contract_gradient(const km_kernel_gradient *gradient, const uint32_t *rows, size_t count, const double *w,
                               double *sums)
{
    KM_SCRATCH(scratch);
    const km_gradient_program *compiled = &gradient->compiled;
    km_context *ctx = gradient->gram->ctx;
    const km_columns *prepared = NULL;
    if (!compiled->term_count)
        return KM_OK;
    KM_TRY(km_columns_prepare(&scratch, gradient->gram, KM_DOUBLE, rows, count, &prepared));
    contraction job = {gradient, prepared->state, w, km_alloc(&scratch, compiled->term_count, sizeof *job.features)};
    job.group = km_round_up(LEAST_GROUP, job.columns->strip);
    const size_t groups = km_pieces(count, job.group);
    job.sums = km_alloc(&scratch, groups, gradient->count * sizeof *job.sums);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t t = 0; t < compiled->term_count; t++)
        if (compiled->terms[t].gap_power)
            job.features[t] = gather_feature(&scratch, job.columns, compiled->terms[t].feature);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_parallel(ctx, count, job.group, contract_group, &job));
    for (size_t k = 0; k < groups * gradient->count; k++)
        sums[k % gradient->count] += job.sums[k];
    return KM_OK;
}
