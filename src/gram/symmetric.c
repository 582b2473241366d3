#include "gram/symmetric.h"

#include "base/parallel.h"

#include <cblas.h>
#include <string.h>

enum { SIDE = 192, AREA = SIDE * SIDE, MOST_LANES = 16 }; /* a tile fits the second-level cache */

static size_t block_size(const km_symmetric *matrix, size_t block)
{
    return km_min(SIDE, matrix->count - block * SIDE);
}

/* Of the tile with block i's rows and block j's columns, for i <= j. */
static size_t tile_number(size_t i, size_t j)
{
    return j * (j + 1) / 2 + i;
}

static km_status compute_tile(const km_symmetric *matrix, size_t i, size_t j, double *tile)
{
    return km_gram_matrix(&matrix->columns[j], matrix->rows + i * SIDE, block_size(matrix, i), tile, SIDE);
}

static km_status find_tile(const km_symmetric *matrix, size_t i, size_t j, double *spare, const double **tile)
{
    const bool stored = tile_number(i, j) < matrix->stored;
    *tile = stored ? matrix->tiles + tile_number(i, j) * AREA : spare;
    return stored ? KM_OK : compute_tile(matrix, i, j, spare);
}

static km_status store_tiles(void *argument, size_t first, size_t last, size_t worker)
{
    const km_symmetric *matrix = argument;
    (void)worker;
    for (size_t j = first; j < last; j++)
        for (size_t i = 0; i <= j && tile_number(i, j) < matrix->stored; i++)
            KM_TRY(compute_tile(matrix, i, j, matrix->tiles + tile_number(i, j) * AREA));
    return KM_OK;
}

km_status km_symmetric_create(km_arena *arena, const km_gram *gram, const uint32_t *rows, size_t count, size_t budget,
                              km_symmetric *matrix)
{
    const size_t blocks = km_pieces(count, SIDE),
                 stored = km_min(tile_number(0, blocks), budget / (AREA * sizeof(double)));
    *matrix = (km_symmetric){gram,
                             rows,
                             count,
                             blocks,
                             stored,
                             km_alloc(arena, blocks, sizeof(km_columns)),
                             km_alloc_raw(arena, stored, AREA * sizeof(double))};
    KM_TRY(km_arena_check(gram->ctx, arena));
    for (size_t j = 0; j < blocks; j++)
        KM_TRY(km_gram_pack(arena, gram, KM_DOUBLE, rows + j * SIDE, block_size(matrix, j), &matrix->columns[j]));
    return km_parallel(gram->ctx, stored ? blocks : 0, 1, store_tiles, matrix);
}

/* A lane takes every `lanes`th column of tiles, and has sums of its own, so that their order is fixed. */
typedef struct {
    const km_symmetric *matrix;
    const double *in;
    size_t width, lanes;
    double *sums;
} product;

static void add_product(const double *tile, int height, int length, enum CBLAS_TRANSPOSE turn, const double *in,
                        int width, double *out)
{
    const bool turned = turn == CblasTrans;
    if (width == 1)
        cblas_dgemv(CblasRowMajor, turn, height, length, 1, tile, SIDE, in, 1, 1, out, 1);
    else
        cblas_dgemm(CblasRowMajor, turn, CblasNoTrans, turned ? length : height, width, turned ? height : length, 1,
                    tile, SIDE, in, width, 1, out, width);
}

static km_status multiply_lane(void *argument, size_t lane, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const product *job = argument;
    const km_symmetric *matrix = job->matrix;
    const size_t step = SIDE * job->width;
    double *spare = km_alloc_raw(&scratch, AREA, sizeof *spare), *sums = job->sums + lane * matrix->count * job->width;
    (void)last;
    (void)worker;
    KM_TRY(km_arena_check(matrix->gram->ctx, &scratch));
    for (size_t back = lane; back < matrix->blocks; back += job->lanes)
        for (size_t i = 0, j = matrix->blocks - 1 - back; i <= j; i++) {
            const int height = (int)block_size(matrix, i), length = (int)block_size(matrix, j);
            const double *tile = NULL;
            KM_TRY(find_tile(matrix, i, j, spare, &tile));
            add_product(tile, height, length, CblasNoTrans, job->in + j * step, (int)job->width, sums + i * step);
            if (i < j)
                add_product(tile, height, length, CblasTrans, job->in + i * step, (int)job->width, sums + j * step);
        }
    return KM_OK;
}

km_status km_symmetric_multiply(const km_symmetric *matrix, const double *in, size_t width, double *out)
{
    KM_SCRATCH(scratch);
    KM_BLAS_THREADS(&(km_context){.threads = 1});
    const size_t size = matrix->count * width,
                 lanes = km_min(km_min(km_max((1 << 22) / size, 2), MOST_LANES), matrix->blocks);
    product job = {matrix, in, width, lanes, km_alloc(&scratch, lanes, size * sizeof(double))};
    KM_TRY(km_arena_check(matrix->gram->ctx, &scratch));
    KM_TRY(km_parallel(matrix->gram->ctx, lanes, 1, multiply_lane, &job));
    memcpy(out, job.sums, size * sizeof *out);
    for (size_t lane = 1; lane < lanes; lane++)
        for (size_t k = 0; k < size; k++)
            out[k] += job.sums[lane * size + k];
    return KM_OK;
}

km_status km_symmetric_contract(const km_symmetric *matrix, const double *w, double *sum)
{
    KM_SCRATCH(scratch);
    double *spare = km_alloc_raw(&scratch, AREA, sizeof *spare);
    KM_TRY(km_arena_check(matrix->gram->ctx, &scratch));
    *sum = 0;
    for (size_t j = 0; j < matrix->blocks; j++)
        for (size_t i = 0; i <= j; i++) {
            const double *tile = NULL;
            KM_TRY(find_tile(matrix, i, j, spare, &tile));
            for (size_t r = 0; r < block_size(matrix, i); r++)
                *sum += (i < j ? 2 : 1) * cblas_ddot((int)block_size(matrix, j), tile + r * SIDE, 1,
                                                     w + (i * SIDE + r) * matrix->count + j * SIDE, 1);
        }
    return KM_OK;
}
