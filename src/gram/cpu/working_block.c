/* Pads each segment of a subproblem to whole vectors, with variables that cannot move. */
#include "gram/working_block.h"

#include "base/parallel.h"
#include "gram/backend.h"
#include "gram/cpu/simd/simd.h"
#include "gram/policy.h"

#include <string.h>

enum { MOST_PLACES = KM_MAX_WORKING_SET + 2 * KM_MAX_LANES };

struct km_working_block {
    const km_gram *gram;
    const km_simd *loops[KM_PRECISIONS];
    km_precision precision;
    const km_cache *cache;
    char *entries;
    size_t size; /* with the padding */
    void *rows[MOST_PLACES];
    uint32_t ids[MOST_PLACES], points[MOST_PLACES];
    bool cached[MOST_PLACES];
    double gradient[MOST_PLACES], lower[MOST_PLACES], upper[MOST_PLACES], beta[MOST_PLACES];
};

km_status km_working_block_create(km_arena *arena, const km_gram *gram, size_t capacity, km_working_block **block)
{
    const size_t places = capacity + (size_t)2 * KM_MAX_LANES;
    char *entries = km_alloc_raw(arena, places * (places + KM_MAX_LANES), sizeof(double));
    km_working_block *created = *block = km_alloc_raw(arena, 1, sizeof *created);
    KM_TRY(km_arena_check(gram->ctx, arena));
    created->gram = gram;
    created->entries = entries;
    for (km_precision precision = KM_DOUBLE; precision < KM_PRECISIONS; precision++)
        created->loops[precision] = km_simd_choose(precision);
    return KM_OK;
}

static void pad(km_working_block *block, const km_subproblem *problem, size_t ends[2])
{
    size_t at = 0;
    for (size_t segment = 0, k = 0; segment < 2; ends[segment++] = at)
        for (; k < problem->ends[segment] || at % KM_MAX_LANES; at++) {
            const bool real = k < problem->ends[segment];
            block->ids[at] = problem->ids[k - !real];
            block->points[at] = problem->points[k - !real];
            block->gradient[at] = real ? problem->gradient[k] : problem->centres[segment];
            block->lower[at] = real ? problem->lower[k] : 0;
            block->upper[at] = real ? problem->upper[k] : 0;
            block->beta[at] = real ? problem->beta[k] : 0;
            k += real;
        }
    block->size = at;
}

static km_status gather_rows(void *argument, size_t first, size_t last, size_t worker)
{
    km_working_block *block = argument;
    (void)worker;
    for (size_t k = first; k < last; k++)
        block->cached[k] = km_cache_gather(block->cache, block->points[k], block->points, block->size, block->rows[k]);
    return KM_OK;
}

static km_status load(km_working_block *block)
{
    enum { ROWS_PER_JOB = 32 };
    KM_SCRATCH(scratch);
    const km_gram *gram = block->gram;
    /* An odd number of vectors from row to row spreads the rows over the cache's sets. */
    const size_t stride = (block->size | KM_MAX_LANES) * km_real_size(block->precision);
    const km_columns *columns = NULL;
    uint32_t missing_ids[MOST_PLACES];
    void *missing_rows[MOST_PLACES];
    size_t missing = 0;
    memset(block->cached, 0, block->size * sizeof *block->cached);
    for (size_t k = 0; k < block->size; k++)
        block->rows[k] = block->entries + k * stride;
    if (block->cache && km_worth_storing(gram, block->precision, KM_READ_SCATTERED, block->cache->count))
        KM_TRY(km_parallel(gram->ctx, block->size, ROWS_PER_JOB, gather_rows, block));
    for (size_t k = 0; k < block->size; k++) {
        missing_ids[missing] = block->ids[k];
        missing_rows[missing] = block->rows[k];
        missing += !block->cached[k];
    }
    if (!missing)
        return KM_OK;
    KM_TRY(km_columns_prepare(&scratch, gram, block->precision, block->ids, block->size, &columns));
    return columns->gram->backend->block(columns, missing_ids, missing, missing_rows);
}

km_status km_working_block_solve(km_working_block *block, km_precision precision, const km_cache *cache,
                                 km_subproblem *problem, size_t *steps)
{
    km_padded_subproblem padded = {.kernel = (const void *const *)block->rows,
                                   .gradient = block->gradient,
                                   .lower = block->lower,
                                   .upper = block->upper,
                                   .beta = block->beta,
                                   .centres = {problem->centres[0], problem->centres[1]},
                                   .gap = problem->gap,
                                   .tolerance = problem->tolerance,
                                   .max_steps = problem->max_steps};
    block->precision = precision;
    block->cache = cache;
    pad(block, problem, padded.ends);
    KM_TRY(load(block));
    *steps = block->loops[precision]->solve(&padded);
    memcpy(problem->beta, block->beta, problem->ends[0] * sizeof *block->beta);
    memcpy(problem->beta + problem->ends[0], block->beta + padded.ends[0],
           (problem->ends[1] - problem->ends[0]) * sizeof *block->beta);
    return KM_OK;
}

void km_working_block_row(const km_working_block *block, size_t i, size_t count, double *out)
{
    for (size_t j = 0; j < count; j++)
        out[j] = km_load_real(block->precision, block->rows[i], j);
}

void km_group_maxima(const km_working_block *block, const double *base, double sign, const double *f, size_t count,
                     size_t groups, double *best, size_t *where)
{
    block->loops[KM_DOUBLE]->group_maxima(base, sign, f, count, groups, best, where);
}
