/* Blocks and products, a tile at a time and on all threads. Every sum has one order, whatever the threads do. */
#include "base/parallel.h"
#include "gram/cpu/tile.h"

#include <string.h>

/* Cache blocking: this many rows are multiplied by a whole group of strips before the next rows are. */
enum { ROW_RUN = 256 };

typedef struct {
    const km_panels *columns;
    km_row_batch batch;
    size_t first_row; /* of the batch, among all the rows of the call */
    size_t group;     /* columns that a thread takes at a time */
    void *const *out;
    bool in_shorts;
    const double *weights;
    const km_weights *sparse_weights;
    size_t outputs;
    double *sums;
    const uint32_t *slots; /* of a program's several results, as many as `outputs` */
    size_t row_count;
} product;

/* Uses a tile of `count` rows, from the call's row `row`. `sums` are those of the tile's own columns. */
typedef void tile_user(const product *job, const km_tiler *tile, size_t row, size_t count, double *sums);

/* A group is enough work to be worth handing to a thread, and wide enough to reuse expensive rows from cache. */
static size_t group_size(const km_panels *columns, size_t rows)
{
    enum { LEAST_WORK = 1000000, ENTRY_OVERHEAD = 8, EXPENSIVE = 64 }; /* in multiply-adds */
    enum { MANY_STRIPS = 32, REUSE = 4 };
    const double wanted = LEAST_WORK / ((double)km_max(rows, 1) * (columns->gram->cost + ENTRY_OVERHEAD));
    const size_t reuse = columns->gram->cost > EXPENSIVE && columns->padded > MANY_STRIPS * columns->strip ? REUSE : 1;
    return km_round_up(km_max((size_t)wanted + 1, reuse * columns->simd->panel), columns->strip);
}

/* Runs `body` on each batch of rows: over the columns, or with `by_cells` over runs of rows times groups. */
static km_status run_batches(product job, const uint32_t *rows, size_t count, bool by_cells, km_loop_body *body)
{
    const km_panels *columns = job.columns;
    for (size_t size = km_batch_size(columns, ROW_RUN); job.first_row < count; job.first_row += size) {
        KM_SCRATCH(scratch);
        KM_TRY(km_load_rows(&scratch, columns, rows + job.first_row, km_min(size, count - job.first_row), &job.batch));
        job.group = group_size(columns, by_cells ? km_min(job.batch.count, ROW_RUN) : job.batch.count);
        const size_t cells = km_pieces(job.batch.count, ROW_RUN) * km_pieces(columns->padded, job.group);
        KM_TRY(
            km_parallel(columns->gram->ctx, by_cells ? cells : columns->padded, by_cells ? 1 : job.group, body, &job));
    }
    return KM_OK;
}

/* The tiles of the batch's rows [first_row, last_row) and the columns [first, last), whose sums start at `sums`. */
static km_status sweep(const product *job, tile_user *use, size_t first_row, size_t last_row, size_t first, size_t last,
                       double *sums)
{
    KM_SCRATCH(scratch);
    km_tiler tiler;
    KM_TRY(km_tiler_start(&scratch, job->columns, &tiler));
    for (size_t run = first_row; run < last_row; run += ROW_RUN)
        for (size_t j = first, end = km_min(run + ROW_RUN, last_row); j < last; j += job->columns->strip)
            for (size_t row = run; row < end; row += tiler.most_rows) {
                const size_t count = km_min(tiler.most_rows, end - row);
                KM_TRY(km_tile(&tiler, &job->batch, row, count, j));
                use(job, &tiler, job->first_row + row, count, sums ? sums + (j - first) * job->outputs : NULL);
            }
    return KM_OK;
}

static void copy_tile(const product *job, const km_tiler *tile, size_t row, size_t count, double *sums)
{
    (void)sums;
    const km_simd *simd = job->columns->simd;
    (job->in_shorts ? simd->short_copy_rows : simd->copy_rows)(tile->values, tile->width, count, job->out + row,
                                                               tile->first, tile->filled);
}

static km_status fill_cells(void *argument, size_t first, size_t last, size_t worker)
{
    const product *job = argument;
    const size_t groups = km_pieces(job->columns->padded, job->group);
    (void)worker;
    for (size_t cell = first; cell < last; cell++) {
        const size_t row = cell / groups * ROW_RUN, column = cell % groups * job->group;
        KM_TRY(sweep(job, copy_tile, row, km_min(row + ROW_RUN, job->batch.count), column,
                     km_min(column + job->group, job->columns->padded), NULL));
    }
    return KM_OK;
}

static km_status block(const km_columns *columns, const uint32_t *rows, size_t count, void *const *out)
{
    return run_batches((product){.columns = columns->state, .out = out, .in_shorts = columns->in_shorts}, rows, count,
                       true, fill_cells);
}

static void weigh_results(const product *job, const km_tiler *tile, size_t row, size_t count, double *sums)
{
    (void)sums;
    for (size_t k = 0; k < job->outputs; k++)
        for (size_t r = 0; r < count; r++) {
            const double *from = (const double *)(tile->slots + job->slots[k] * tile->slot_bytes) + r * tile->width;
            double *to = job->sums + (k * job->row_count + row + r) * job->columns->count + tile->first;
            const double weight = job->weights[row + r];
#pragma omp simd
            for (size_t j = 0; j < tile->filled; j++)
                to[j] = weight * from[j];
        }
}

static km_status fill_results(void *argument, size_t first, size_t last, size_t worker)
{
    const product *job = argument;
    (void)worker;
    return sweep(job, weigh_results, 0, job->batch.count, first, last, NULL);
}

km_status km_columns_results(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                             const uint32_t *slots, size_t results, double *out)
{
    product job = {.columns = columns->state, .weights = weights, .outputs = results, .slots = slots, count};
    job.sums = out;
    return run_batches(job, rows, count, false, fill_results);
}

static void sum_tile(const product *job, const km_tiler *tile, size_t row, size_t count, double *sums)
{
    const void *starts[ROW_RUN];
    for (size_t r = 0; r < count; r++)
        starts[r] = (const char *)tile->values + r * tile->width * job->columns->simd->size;
    job->columns->simd->weighted_sum(starts, job->weights + row, count, 0, tile->width, sums);
}

static km_status sum_fused(const product *job, size_t first, size_t last, double *sums)
{
    const km_simd *simd = job->columns->simd;
    const km_packed *packed = job->columns->packed;
    const km_measure_operand *operand = job->batch.operands;
    for (size_t row = 0; row < job->batch.count; row += ROW_RUN)
        for (size_t j = first; j < last; j += simd->panel)
            simd->gaussian_sum(&operand->left, operand->rows + row, job->weights + job->first_row + row,
                               km_min(ROW_RUN, job->batch.count - row),
                               packed->panels + j / simd->panel * packed->panel_bytes, sums + j - first);
    return KM_OK;
}

/* The loops write whole panels, so a group that ends in padding works on a copy of its sums. */
static km_status sum_group(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const product *job = argument;
    const km_panels *columns = job->columns;
    const bool padded = last > columns->count, fused = columns->precision == KM_SINGLE && km_fuses(columns->gram);
    double *sums = padded ? km_alloc(&scratch, last - first, sizeof *sums) : job->sums + first;
    (void)worker;
    KM_TRY(km_arena_check(columns->gram->ctx, &scratch));
    if (padded)
        memcpy(sums, job->sums + first, (columns->count - first) * sizeof *sums);
    if (fused)
        KM_TRY(sum_fused(job, first, last, sums));
    else
        KM_TRY(sweep(job, sum_tile, 0, job->batch.count, first, last, sums));
    if (padded)
        memcpy(job->sums + first, sums, (columns->count - first) * sizeof *sums);
    return KM_OK;
}

static km_status dense_product(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                               double *sums)
{
    product job = {.columns = columns->state, .weights = weights, .outputs = 1};
    job.sums = sums;
    return run_batches(job, rows, count, false, sum_group);
}

static void scatter_tile(const product *job, const km_tiler *tile, size_t row, size_t count, double *sums)
{
    job->columns->simd->sparse_product(tile->values, count, tile->width, tile->filled, job->sparse_weights, row, sums);
}

static km_status scatter_group(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const product *job = argument;
    const km_panels *columns = job->columns;
    double *sums = km_alloc(&scratch, last - first, job->outputs * sizeof *sums); /* outputs x width for each strip */
    (void)worker;
    KM_TRY(km_arena_check(columns->gram->ctx, &scratch));
    KM_TRY(sweep(job, scatter_tile, 0, job->batch.count, first, last, sums));
    for (size_t strip = first; strip < last; strip += columns->strip) {
        const size_t width = km_min(columns->strip, last - strip);
        const double *from = sums + (strip - first) * job->outputs;
        for (size_t j = 0; j < width && strip + j < columns->count; j++)
            for (size_t o = 0; o < job->outputs; o++)
                job->sums[(strip + j) * job->outputs + o] += from[o * width + j];
    }
    return KM_OK;
}

static km_status sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                size_t count, size_t outputs, double *sums)
{
    product job = {.columns = columns->state, .sparse_weights = weights, .outputs = outputs};
    job.sums = sums;
    return run_batches(job, rows, count, false, scatter_group);
}

_Static_assert((int)KM_SYMMETRIC_TILE <= (int)KM_MAX_MIRRORED, "the fused loop takes a whole tile");

static km_status two_sided_product(const km_columns *prepared, km_two_sided tile)
{
    KM_SCRATCH(scratch);
    const km_panels *columns = prepared->state;
    float weights[KM_MAX_MIRRORED] = {0};
    double sums[KM_MAX_MIRRORED] = {0};
    km_row_batch batch;
    KM_TRY(km_load_rows(&scratch, columns, tile.rows, tile.count, &batch));
    for (size_t j = 0; j < columns->count; j++)
        weights[j] = (float)tile.column_weights[j];
    columns->simd->gaussian_both(&batch.operands->left, &(km_mirrored){.rows = batch.operands->rows,
                                                                       .count = tile.count,
                                                                       .panels = columns->packed->panels,
                                                                       .width = columns->padded,
                                                                       .row_weights = tile.row_weights,
                                                                       .column_weights = weights,
                                                                       .row_sums = tile.row_sums,
                                                                       .column_sums = sums});
    for (size_t j = 0; j < columns->count; j++)
        tile.column_sums[j] += sums[j];
    return KM_OK;
}

const km_backend km_computed_backend = {
    .prepare = km_pack_columns,
    .block = block,
    .product = dense_product,
    .sparse_product = sparse_product,
    .two_sided_product = two_sided_product,
};
