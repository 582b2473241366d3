/* The back end that keeps every entry among some points, in one precision. The other is still computed. */
#include "base/parallel.h"
#include "gram/backend.h"
#include "gram/cpu/simd/simd.h"
#include "gram/policy.h"

#include <string.h>

typedef struct {
    km_precision precision;
    const km_simd *simd;
    size_t stride;          /* whole panels, with zeros at the end */
    const uint32_t *places; /* point i's row and column */
    const char *entries;
} stored_matrix;

enum { LONGEST_STRETCH = 48 * KM_MAX_PANEL, CACHE_LINE = 64 };

typedef struct {
    size_t first, last;
} stretch;

/* The columns' state. */
typedef struct {
    uint32_t *places;
    bool consecutive;
    size_t stretch_count, covered;
    stretch *stretches; /* of a row, in whole panels, that hold all the places. They cover so many entries. */
} stored_columns;

static km_status prepare(km_arena *arena, km_columns *columns)
{
    const stored_matrix *matrix = columns->gram->state;
    if (columns->precision != matrix->precision) {
        columns->gram = columns->gram->inner;
        return columns->gram->backend->prepare(arena, columns);
    }
    KM_SCRATCH(scratch);
    const size_t panel = matrix->simd->panel, panels = matrix->stride / panel;
    bool *used = km_alloc(&scratch, panels, sizeof *used);
    stored_columns found = {km_alloc_raw(arena, columns->count, sizeof(uint32_t)), true,
                            .stretches = km_alloc_raw(arena, km_min(panels, columns->count), sizeof(stretch))};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(columns->gram->ctx);
    for (size_t j = 0; j < columns->count; j++) {
        found.places[j] = matrix->places[columns->ids[j]];
        found.consecutive &= found.places[j] == found.places[0] + j;
        used[found.places[j] / (uint32_t)panel] = true;
    }
    for (size_t p = 0; p < panels; p++) {
        if (!used[p])
            continue;
        if (!p || !used[p - 1] || p * panel % LONGEST_STRETCH == 0)
            found.stretches[found.stretch_count++].first = p * panel;
        found.stretches[found.stretch_count - 1].last = (p + 1) * panel;
        found.covered += panel;
    }
    columns->state = km_clone(arena, &found, 1, sizeof found);
    return km_arena_check(columns->gram->ctx, arena);
}

static const void *row_of(const stored_matrix *matrix, uint32_t point)
{
    return matrix->entries + matrix->places[point] * matrix->stride * matrix->simd->size;
}

static void gather(const km_columns *columns, uint32_t row, size_t first, size_t count, void *out)
{
    const stored_matrix *matrix = columns->gram->state;
    const stored_columns *wanted = columns->state;
    const uint32_t *places = wanted->places + first;
    const void *entries = row_of(matrix, row);
    if (wanted->consecutive && count)
        memcpy(out, (const char *)entries + places[0] * matrix->simd->size, count * matrix->simd->size);
    else if (matrix->precision == KM_SINGLE)
        for (size_t j = 0; j < count; j++)
            ((float *)out)[j] = ((const float *)entries)[places[j]];
    else
        for (size_t j = 0; j < count; j++)
            ((double *)out)[j] = ((const double *)entries)[places[j]];
}

/* Scattered entries mostly miss the cache, in an order that the processor cannot foresee. GCC would drop a call to
 * a function that only prefetches. */
static inline __attribute__((always_inline)) void prefetch(const km_columns *columns, uint32_t row)
{
    const stored_matrix *matrix = columns->gram->state;
    const stored_columns *wanted = columns->state;
    const char *entries = row_of(matrix, row);
    if (2 * columns->count < wanted->covered)
        for (size_t j = 0; j < columns->count; j++)
            __builtin_prefetch(entries + wanted->places[j] * matrix->simd->size, 0, 2);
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
    for (size_t r = first; r < last; r++) {
        if (r + 1 < last)
            prefetch(job->columns, job->rows[r + 1]);
        gather(job->columns, job->rows[r], 0, job->columns->count, job->out[r]);
    }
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

static km_status sum_stretches(void *argument, size_t first, size_t last, size_t worker)
{
    enum { ROWS_AT_ONCE = 256 };
    const stored_request *job = argument;
    const stored_matrix *matrix = job->columns->gram->state;
    const stretch *all = ((const stored_columns *)job->columns->state)->stretches;
    const void *starts[ROWS_AT_ONCE];
    (void)worker;
    for (size_t row = 0; row < job->count; row += ROWS_AT_ONCE) {
        const size_t count = km_min(ROWS_AT_ONCE, job->count - row);
        for (size_t r = 0; r < count; r++)
            starts[r] = row_of(matrix, job->rows[row + r]);
        for (const stretch *one = all + first; one < all + last; one++)
            matrix->simd->weighted_sum(starts, job->weights + row, count, one->first, one->last - one->first,
                                       job->sums + one->first);
    }
    return KM_OK;
}

/* Sums whole stretches of the rows, and then picks the columns out. */
static km_status sum_and_pick(stored_request job, double *sums)
{
    KM_SCRATCH(scratch);
    km_context *ctx = job.columns->gram->ctx;
    const stored_columns *wanted = job.columns->state;
    job.sums = km_alloc(&scratch, ((const stored_matrix *)job.columns->gram->state)->stride, sizeof *job.sums);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_parallel(ctx, wanted->stretch_count,
                       km_pieces(ENTRIES_PER_JOB * wanted->stretch_count, job.count * wanted->covered + 1),
                       sum_stretches, &job));
    for (size_t j = 0; j < job.columns->count; j++)
        sums[j] += job.sums[wanted->places[j]];
    return KM_OK;
}

/* Gathering is quicker only where the columns are fewer than the cache lines that they lie among. */
static km_status product(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                         double *sums)
{
    const stored_matrix *matrix = columns->gram->state;
    const stored_request job = {.columns = columns, .rows = rows, .count = count, .weights = weights, .outputs = 1};
    const size_t bytes = ((const stored_columns *)columns->state)->covered * matrix->simd->size;
    return columns->count * CACHE_LINE <= bytes ? sum_all_columns(job, sums) : sum_and_pick(job, sums);
}

static km_status sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                size_t count, size_t outputs, double *sums)
{
    return sum_all_columns(
        (stored_request){
            .columns = columns, .rows = rows, .count = count, .sparse_weights = weights, .outputs = outputs},
        sums);
}

typedef struct {
    km_precision precision;
    void *entries;
    size_t stride;
} square_matrix;

/* Fills the rows [first, last) left of the diagonal, from the columns above it. */
static km_status mirror_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const square_matrix *job = argument;
    (void)worker;
    for (size_t j = 0; j < last; j++)
        for (size_t i = km_max(first, j + 1); i < last; i++)
            km_store_real(job->precision, job->entries, i * job->stride + j,
                          km_load_real(job->precision, job->entries, j * job->stride + i));
    return KM_OK;
}

/* Of an expensive kernel, only the bands of columns down to the diagonal are computed. */
static km_status compute_entries(const km_gram *gram, km_precision precision, const uint32_t *rows, size_t count,
                                 char *entries, size_t stride)
{
    enum { EXPENSIVE = 256, BAND = 8 * KM_MAX_PANEL, MIRRORED_ROWS = 16 };
    const bool halves = km_gram_mirrors(gram) && km_gram_cost(gram, precision) > EXPENSIVE && count > BAND;
    const size_t band = halves ? BAND : count;
    for (size_t first = 0; first < count; first += band) {
        KM_SCRATCH(scratch);
        const size_t last = km_min(first + band, count);
        const km_columns *columns = NULL;
        KM_TRY(km_columns_prepare(&scratch, gram, precision, rows + first, last - first, &columns));
        KM_TRY(km_columns_block(columns, rows, last, entries + first * km_real_size(precision), stride));
    }
    if (!halves)
        return KM_OK;
    return km_parallel(gram->ctx, count, MIRRORED_ROWS, mirror_rows, &(square_matrix){precision, entries, stride});
}

km_status km_gram_store(km_arena *arena, const km_gram **gram, km_precision least, km_reading reading,
                        const uint32_t *rows, size_t count, size_t *budget)
{
    enum { COST_OF_A_FETCH = 48 };
    static const km_backend backend = {
        .prepare = prepare, .block = block, .product = product, .sparse_product = sparse_product};
    const km_gram *inner = *gram;
    const km_precision precision = inner->errors ? least : KM_DOUBLE;
    const size_t stride = km_round_up(count, KM_MAX_PANEL), size = km_real_size(precision), row_bytes = stride * size;
    if (!km_worth_storing(inner, precision, reading, count) || *budget / 2 / row_bytes < count)
        return KM_OK;
    char *entries = km_alloc_spare(arena, count, row_bytes);
    if (!entries)
        return KM_OK;
    uint32_t *places = km_alloc(arena, inner->points[KM_LEFT]->count, sizeof *places);
    const stored_matrix matrix = {.precision = precision,
                                  .simd = km_simd_choose(precision),
                                  .stride = stride,
                                  .places = places,
                                  .entries = entries};
    km_gram *stored = km_gram_wrap(arena, inner, &backend, km_clone(arena, &matrix, 1, sizeof matrix));
    KM_TRY(km_arena_check(inner->ctx, arena));
    KM_TRY(compute_entries(inner, precision, rows, count, entries, stride));
    for (uint32_t i = 0; i < count; i++) {
        places[rows[i]] = i;
        memset(entries + i * row_bytes + count * size, 0, (stride - count) * size);
    }
    if (reading == KM_READ_MANY_FITS) /* single precision would compute its entries, which is slower */
        stored->errors = NULL;
    stored->costs[precision] = COST_OF_A_FETCH;
    *budget -= count * row_bytes;
    *gram = stored;
    return KM_OK;
}
