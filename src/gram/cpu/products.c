/* Blocks and products, a tile at a time and on all threads. Every sum has one order, whatever the threads do. */
#include "base/parallel.h"
#include "gram/cpu/tile.h"

#include <string.h>

/* Rows that meet a group of strips before the next rows do, so that both stay in cache. */
enum { ROW_RUN = 256 };

typedef struct product product;
/* Uses a tile whose first row is the product's row `row`, in a group that begins at column `group`. */
typedef void tile_user(const product *job, const km_tiler *tile, size_t row, size_t count, double *spare, size_t group);

struct product {
    const km_columns *columns;
    const uint32_t *rows;
    size_t count, group;
    tile_user *use;
    void *const *out;
    const double *weights;
    const km_weights *sparse_product;
    size_t outputs;
    double *sums;
};

/* Columns for one thread at a time: enough work to be worth handing over, and enough to reuse the rows on. */
static size_t group_size(const km_columns *columns, size_t rows)
{
    const double worthwhile = 1e6, wanted = worthwhile / ((double)km_max(rows, 1) * (columns->gram->cost + 8));
    const size_t reuse = columns->gram->cost > 64 && columns->padded > 32 * columns->strip ? 4 : 1;
    return km_round_up(km_max((size_t)wanted + 1, reuse * columns->simd->panel), columns->strip);
}

static km_status sweep(const product *job, size_t first_row, size_t last_row, size_t first, size_t last, double *spare)
{
    KM_SCRATCH(scratch);
    km_tiler tiler;
    KM_TRY(km_tiler_start(&scratch, job->columns, &tiler));
    for (size_t run = first_row; run < last_row; run += ROW_RUN)
        for (size_t j = first, end = km_min(run + ROW_RUN, last_row); j < last; j += job->columns->strip)
            for (size_t row = run; row < end; row += tiler.most_rows) {
                const size_t count = km_min(tiler.most_rows, end - row);
                KM_TRY(km_tile(&tiler, job->rows + row, count, j));
                job->use(job, &tiler, row, count, spare, first);
            }
    return KM_OK;
}

static void copy_tile(const product *job, const km_tiler *tile, size_t row, size_t count, double *spare, size_t group)
{
    (void)spare;
    (void)group;
    job->columns->simd->copy_rows(tile->values, tile->width, count, job->out + row, tile->first, tile->filled);
}

static km_status fill_cells(void *argument, size_t first, size_t last, size_t worker)
{
    const product *job = argument;
    const size_t groups = km_pieces(job->columns->padded, job->group);
    (void)worker;
    for (size_t cell = first; cell < last; cell++) {
        const size_t row = cell / groups * ROW_RUN, column = cell % groups * job->group;
        KM_TRY(sweep(job, row, km_min(row + ROW_RUN, job->count), column,
                     km_min(column + job->group, job->columns->padded), NULL));
    }
    return KM_OK;
}

km_status km_gram_block(const km_columns *columns, const uint32_t *rows, size_t count, void *const *out)
{
    product job = {columns, rows, count, group_size(columns, km_min(count, ROW_RUN)), copy_tile, .out = out};
    return km_parallel(columns->gram->ctx, km_pieces(count, ROW_RUN) * km_pieces(columns->padded, job.group), 1,
                       fill_cells, &job);
}

km_status km_gram_matrix(const km_columns *columns, const uint32_t *rows, size_t count, void *out, size_t stride)
{
    KM_SCRATCH(scratch);
    void **starts = km_alloc_raw(&scratch, count, sizeof *starts);
    KM_TRY(km_arena_check(columns->gram->ctx, &scratch));
    for (size_t r = 0; r < count; r++)
        starts[r] = (char *)out + r * stride * columns->simd->size;
    return km_gram_block(columns, rows, count, starts);
}

static void sum_tile(const product *job, const km_tiler *tile, size_t row, size_t count, double *spare, size_t group)
{
    const void *starts[ROW_RUN];
    (void)spare;
    (void)group;
    for (size_t r = 0; r < count; r++)
        starts[r] = (const char *)tile->values + r * tile->width * job->columns->simd->size;
    job->columns->simd->weighted_sum(starts, job->weights + row, count, 0, tile->width, job->sums + tile->first);
}

static km_status apply_tiles(void *argument, size_t first, size_t last, size_t worker)
{
    const product *job = argument;
    (void)worker;
    return sweep(job, 0, job->count, first, last, NULL);
}

static km_status apply_fused(void *argument, size_t first, size_t last, size_t worker)
{
    const product *job = argument;
    const km_simd *simd = job->columns->simd;
    const km_packed *packed = job->columns->packed;
    const km_left left = km_left_of(job->columns, 0);
    (void)worker;
    for (size_t row = 0; row < job->count; row += ROW_RUN)
        for (size_t j = first; j < last; j += simd->panel)
            simd->gaussian_sum(&left, job->rows + row, job->weights + row, km_min(ROW_RUN, job->count - row),
                               packed->panels + j / simd->panel * packed->panel_bytes, job->sums + j);
    return KM_OK;
}

km_status km_gram_apply(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                        double *sums)
{
    const km_gram *gram = columns->gram;
    const bool fused = columns->precision == KM_SINGLE && km_gram_fuses(gram);
    product job = {columns, rows, count, group_size(columns, count), sum_tile, .weights = weights};
    job.sums = sums;
    return km_parallel(gram->ctx, columns->padded, job.group, fused ? apply_fused : apply_tiles, &job);
}

static void sparse_product_tile(const product *job, const km_tiler *tile, size_t row, size_t count, double *spare,
                                size_t group)
{
    job->columns->simd->sparse_product(tile->values, count, tile->width, job->sparse_product, row,
                                       spare + (tile->first - group) * job->outputs, tile->width);
}

static km_status sparse_product_tiles(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const product *job = argument;
    const km_columns *columns = job->columns;
    double *spare = km_alloc(&scratch, last - first, job->outputs * sizeof *spare); /* outputs x width for each strip */
    (void)worker;
    KM_TRY(km_arena_check(columns->gram->ctx, &scratch));
    KM_TRY(sweep(job, 0, job->count, first, last, spare));
    for (size_t strip = first; strip < last; strip += columns->strip) {
        const size_t width = km_min(columns->strip, last - strip);
        const double *from = spare + (strip - first) * job->outputs;
        for (size_t j = 0; j < width && strip + j < columns->count; j++)
            for (size_t o = 0; o < job->outputs; o++)
                job->sums[(strip + j) * job->outputs + o] = from[o * width + j];
    }
    return KM_OK;
}

km_status km_gram_sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                 size_t count, size_t outputs, double *sums)
{
    product job = {
        columns,           rows, count, group_size(columns, count), sparse_product_tile, .sparse_product = weights,
        .outputs = outputs};
    job.sums = sums;
    return km_parallel(columns->gram->ctx, columns->padded, job.group, sparse_product_tiles, &job);
}
