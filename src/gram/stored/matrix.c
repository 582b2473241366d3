/* The back end that keeps every entry among some points, in one precision. The other is still computed. */
#include "base/parallel.h"
#include "gram/backend.h"
#include "gram/cpu/simd/simd.h"
#include "gram/policy.h"

#include <string.h>

typedef struct {
    km_precision precision;
    const km_simd *simd;
    size_t count;
    const uint32_t *places; /* point i's row and column */
    const char *entries;
} stored_matrix;

/* The columns' state is their positions in the stored matrix. */
static km_status prepare(km_arena *arena, km_columns *columns)
{
    const stored_matrix *matrix = columns->gram->state;
    if (columns->precision != matrix->precision) {
        columns->gram = columns->gram->inner;
        return columns->gram->backend->prepare(arena, columns);
    }
    uint32_t *places = km_alloc_raw(arena, columns->count, sizeof *places);
    if (places)
        for (size_t j = 0; j < columns->count; j++)
            places[j] = matrix->places[columns->ids[j]];
    columns->state = places;
    return km_arena_check(columns->gram->ctx, arena);
}

static void gather(const km_columns *columns, uint32_t row, size_t first, size_t count, void *out)
{
    const stored_matrix *matrix = columns->gram->state;
    const uint32_t *places = (const uint32_t *)columns->state + first;
    const void *entries = matrix->entries + matrix->places[row] * matrix->count * matrix->simd->size;
    if (matrix->precision == KM_SINGLE)
        for (size_t j = 0; j < count; j++)
            ((float *)out)[j] = ((const float *)entries)[places[j]];
    else
        for (size_t j = 0; j < count; j++)
            ((double *)out)[j] = ((const double *)entries)[places[j]];
}

typedef struct {
    const km_columns *columns;
    const uint32_t *rows;
    size_t count;
    void *const *out;
    const double *weights;
    const km_weights *sparse_weights;
    size_t outputs;
    double *sums;
} stored_request;

enum { ENTRIES_PER_JOB = 1 << 15, TILE_ROWS = 16, TILE_COLUMNS = 8 * KM_MAX_PANEL };

static km_status gather_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const stored_request *job = argument;
    (void)worker;
    for (size_t r = first; r < last; r++)
        gather(job->columns, job->rows[r], 0, job->columns->count, job->out[r]);
    return KM_OK;
}

static km_status block(const km_columns *columns, const uint32_t *rows, size_t count, void *const *out)
{
    return km_parallel(columns->gram->ctx, count, ENTRIES_PER_JOB / (columns->count + 1), gather_rows,
                       &(stored_request){.columns = columns, .rows = rows, .count = count, .out = out});
}

/* Gathers tiles of the columns [first, last), and sums them with the same loops as computed tiles. */
static km_status sum_columns(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const stored_request *job = argument;
    const km_simd *simd = ((const stored_matrix *)job->columns->gram->state)->simd;
    const size_t width = km_round_up(last - first, simd->panel), row_bytes = width * simd->size;
    char *tile = km_alloc(&scratch, TILE_ROWS, row_bytes);
    double *sums = km_alloc(&scratch, job->outputs, width * sizeof *sums);
    const void *starts[TILE_ROWS];
    (void)worker;
    KM_TRY(km_arena_check(job->columns->gram->ctx, &scratch));
    for (size_t row = 0; row < job->count; row += TILE_ROWS) {
        const size_t count = km_min(TILE_ROWS, job->count - row);
        for (size_t r = 0; r < count; r++) {
            starts[r] = tile + r * row_bytes;
            gather(job->columns, job->rows[row + r], first, last - first, tile + r * row_bytes);
        }
        if (job->sparse_weights)
            simd->sparse_product(tile, count, width, last - first, job->sparse_weights, row, sums);
        else
            simd->weighted_sum(starts, job->weights + row, count, 0, width, sums);
    }
    for (size_t j = first; j < last; j++)
        for (size_t o = 0; o < job->outputs; o++)
            job->sums[j * job->outputs + o] += sums[o * width + j - first];
    return KM_OK;
}

static km_status sum_all_columns(stored_request job, double *sums)
{
    job.sums = sums;
    return km_parallel(job.columns->gram->ctx, job.columns->count,
                       km_round_up(ENTRIES_PER_JOB / km_max(job.count, TILE_ROWS) + 1, TILE_COLUMNS), sum_columns,
                       &job);
}

static km_status product(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                         double *sums)
{
    return sum_all_columns(
        (stored_request){.columns = columns, .rows = rows, .count = count, .weights = weights, .outputs = 1}, sums);
}

static km_status sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                size_t count, size_t outputs, double *sums)
{
    return sum_all_columns(
        (stored_request){
            .columns = columns, .rows = rows, .count = count, .sparse_weights = weights, .outputs = outputs},
        sums);
}

km_status km_gram_store(km_arena *arena, const km_gram **gram, km_precision least, km_reading reading,
                        const uint32_t *rows, size_t count, size_t *budget)
{
    enum { COST_OF_A_FETCH = 48 };
    static const km_backend backend = {
        .prepare = prepare, .block = block, .product = product, .sparse_product = sparse_product};
    KM_SCRATCH(scratch);
    const km_gram *inner = *gram;
    const km_precision precision = inner->errors ? least : KM_DOUBLE;
    const size_t row_bytes = count * km_real_size(precision);
    if (!km_worth_storing(inner, precision, reading, count) || *budget / 2 / row_bytes < count)
        return KM_OK;
    char *entries = km_alloc_spare(arena, count, row_bytes);
    if (!entries)
        return KM_OK;
    uint32_t *places = km_alloc(arena, inner->points[KM_LEFT]->count, sizeof *places);
    const stored_matrix matrix = {.precision = precision,
                                  .simd = km_simd_choose(precision),
                                  .count = count,
                                  .places = places,
                                  .entries = entries};
    km_gram *stored = km_gram_wrap(arena, inner, &backend, km_clone(arena, &matrix, 1, sizeof matrix));
    const km_columns *columns = NULL;
    KM_TRY(km_arena_check(inner->ctx, arena));
    KM_TRY(km_columns_prepare(&scratch, inner, precision, rows, count, &columns));
    KM_TRY(km_columns_block(columns, rows, count, entries, count));
    for (uint32_t i = 0; i < count; i++)
        places[rows[i]] = i;
    stored->costs[precision] = COST_OF_A_FETCH;
    *budget -= count * row_bytes;
    *gram = stored;
    return KM_OK;
}
