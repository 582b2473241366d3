#include "gram/cpu/bits.h"

#include "base/parallel.h"

#include <stdatomic.h>

typedef struct {
    km_context *ctx;
    const km_matrix *source;
    km_bits bits;
    atomic_bool failed;
} bit_packing;

/* A feature past the last word is in no left point, and so adds nothing. `words` starts as 0. */
static bool pack_row(km_row row, size_t count, uint64_t *words)
{
    uint64_t others = 0;
    if (row.indices) {
        for (size_t k = 0; k < row.count && row.indices[k] < count * KM_PLANE_BITS; k++) {
            words[row.indices[k] / KM_PLANE_BITS] |= (uint64_t)(row.values[k] == 1) << row.indices[k] % KM_PLANE_BITS;
            others |= row.values[k] != 0 && row.values[k] != 1;
        }
        return !others;
    }
    for (size_t first = 0; first < km_min(row.count, count * KM_PLANE_BITS); first += KM_PLANE_BITS) {
        const double *values = row.values + first;
        double excess = 0;
        uint64_t word = 0;
#pragma omp simd reduction(+ : excess)
        for (size_t k = 0; k < km_min(row.count - first, KM_PLANE_BITS); k++)
            excess += __builtin_fabs(values[k] * (values[k] - 1));
        if (excess != 0)
            return false;
        for (size_t k = km_min(row.count - first, KM_PLANE_BITS); k--;)
            word = 2 * word + (uint64_t)(int64_t)values[k];
        *words++ = word;
    }
    return true;
}

static km_status pack_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    bit_packing *job = argument;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, job->source);
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    for (size_t i = first; i < last && !job->failed; i++)
        if (!pack_row(km_matrix_read(job->source, i, buffer), job->bits.count, job->bits.words + i * job->bits.count))
            job->failed = true;
    return KM_OK;
}

km_status km_prepare_bits(km_context *ctx, km_arena *arena, const km_space *space, const km_vectors *left,
                          km_vectors *vectors)
{
    enum { NUMBERS_PER_JOB = 65536 };
    const km_definition *measure = space->measure.node->definition;
    const km_matrix *source = &vectors->source;
    const size_t count = km_pieces(left->source.columns, KM_PLANE_BITS);
    if (space->pairwise || measure->object || measure->metric != KM_METRIC_DOT ||
        (vectors != left && !left->bits.words) || (double)count * km_cost_of_a_word() >= space->cost)
        return KM_OK;
    bit_packing job = {ctx, source, {count, km_alloc(arena, source->rows, count * sizeof(uint64_t))}};
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(
        km_parallel(ctx, source->rows, NUMBERS_PER_JOB * source->rows / (km_matrix_size(source) + 1), pack_rows, &job));
    if (!job.failed)
        vectors->bits = job.bits;
    return KM_OK;
}

uint64_t *km_bit_panels(km_arena *arena, km_bits points, const uint32_t *ids, size_t count, size_t width)
{
    uint64_t *panels = km_alloc_raw(arena, count, points.count * sizeof *panels);
    if (!panels)
        return NULL;
    for (size_t j = 0; j < count; j++) {
        uint64_t *column = panels + j / width * width * points.count + j % width;
        for (size_t w = 0; w < points.count; w++)
            column[w * width] = points.words[ids[j] * points.count + w];
    }
    return panels;
}
