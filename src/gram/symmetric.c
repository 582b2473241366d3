#include "gram/symmetric.h"

#include "base/blas.h"
#include "base/parallel.h"
#include "gram/cpu/tile.h"

#include <cblas.h>
#include <string.h>

enum { SIDE = KM_MAX_MIRRORED, AREA = SIDE * SIDE, MOST_PARTITIONS = 32 }; /* a tile fits the second-level cache */

static size_t block_size(const km_symmetric *matrix, size_t block)
{
    return km_min(SIDE, matrix->on.count - block * SIDE);
}

/* Where the tile with block i's rows and block j's columns is kept, for i <= j; NULL if it is not. */
static double *stored_tile(const km_symmetric *matrix, size_t i, size_t j)
{
    const size_t number = matrix->first_tiles[j] + i;
    return number < matrix->stored ? matrix->tiles + number * AREA : NULL;
}

static km_status compute_tile(const km_symmetric *matrix, size_t i, size_t j, double *tile)
{
    return km_gram_matrix(&matrix->columns[KM_DOUBLE][j], matrix->on.rows + i * SIDE, block_size(matrix, i), tile,
                          SIDE);
}

static km_status find_tile(const km_symmetric *matrix, size_t i, size_t j, double *spare, const double **tile)
{
    *tile = stored_tile(matrix, i, j);
    if (*tile)
        return KM_OK;
    *tile = spare;
    return compute_tile(matrix, i, j, spare);
}

static km_status store_tiles(void *argument, size_t j, size_t last, size_t worker)
{
    const km_symmetric *matrix = argument;
    (void)last;
    (void)worker;
    for (size_t i = 0; i <= j && km_is_mine(matrix->on.ranks, j) && stored_tile(matrix, i, j); i++)
        KM_TRY(compute_tile(matrix, i, j, stored_tile(matrix, i, j)));
    return KM_OK;
}

static km_status pack_blocks(km_arena *arena, km_symmetric *matrix, km_precision precision)
{
    const km_subset *on = &matrix->on;
    km_columns *columns = matrix->columns[precision] = km_alloc(arena, matrix->blocks, sizeof *columns);
    KM_TRY(km_arena_check(on->gram->ctx, arena));
    for (size_t j = 0; j < matrix->blocks; j++)
        if (km_is_mine(on->ranks, j))
            KM_TRY(km_gram_pack(arena, on->gram, precision, on->rows + j * SIDE, block_size(matrix, j), &columns[j]));
    return KM_OK;
}

km_status km_symmetric_create(km_arena *arena, km_subset on, size_t budget, km_symmetric *matrix)
{
    const size_t blocks = km_pieces(on.count, SIDE);
    *matrix = (km_symmetric){on, blocks, .first_tiles = km_alloc(arena, blocks + 1, sizeof(size_t))};
    KM_TRY(km_arena_check(on.gram->ctx, arena));
    for (size_t j = 0; j < blocks; j++)
        matrix->first_tiles[j + 1] = matrix->first_tiles[j] + (km_is_mine(on.ranks, j) ? j + 1 : 0);
    matrix->stored = km_min(matrix->first_tiles[blocks], budget / (AREA * sizeof(double)));
    matrix->tiles = km_alloc_raw(arena, matrix->stored, AREA * sizeof(double));
    KM_TRY(pack_blocks(arena, matrix, KM_DOUBLE));
    if (km_gram_fuses(on.gram) && !on.gram->spaces[0].sparse)
        KM_TRY(pack_blocks(arena, matrix, KM_SINGLE));
    return km_parallel(on.gram->ctx, matrix->stored ? blocks : 0, 1, store_tiles, matrix);
}

typedef struct product product;
/* Adds what column j of the tiles, and its mirror image, give to the sums. `spare` has room for a tile. */
typedef km_status column_adder(const product *job, size_t j, double *spare, double *sums);

/* A partition takes every `partitions`th of this rank's columns of tiles, and has sums of its own, so that their order
 * is fixed.
 */
struct product {
    const km_symmetric *matrix;
    column_adder *add_column;
    const double *in;
    size_t nrhs, partitions;
    double *sums;
};

static km_status add_column_by_tiles(const product *job, size_t j, double *spare, double *sums)
{
    const size_t step = SIDE * job->nrhs;
    for (size_t i = 0; i <= j; i++) {
        const int height = (int)block_size(job->matrix, i), length = (int)block_size(job->matrix, j);
        const double *tile = NULL;
        KM_TRY(find_tile(job->matrix, i, j, spare, &tile));
        km_multiply(CblasNoTrans, height, length, 1, tile, SIDE, job->in + j * step, (int)job->nrhs, 1,
                    sums + i * step);
        if (i < j)
            km_multiply(CblasTrans, height, length, 1, tile, SIDE, job->in + i * step, (int)job->nrhs, 1,
                        sums + j * step);
    }
    return KM_OK;
}

static km_status add_column_fused(const product *job, size_t j, double *spare, double *sums)
{
    const km_symmetric *matrix = job->matrix;
    const km_columns *columns = &matrix->columns[KM_SINGLE][j];
    const km_left left = km_left_of(columns, 0);
    float weights[SIDE] = {0};
    memset(spare, 0, SIDE * sizeof *spare);
    for (size_t k = 0; k < columns->count; k++)
        weights[k] = (float)job->in[j * SIDE + k];
    for (size_t i = 0; i <= j; i++)
        columns->simd->gaussian_both(&left, &(km_mirrored){matrix->on.rows + i * SIDE, block_size(matrix, i),
                                                           columns->packed->panels, columns->padded, job->in + i * SIDE,
                                                           weights, i < j ? sums + i * SIDE : NULL, spare});
    for (size_t k = 0; k < columns->count; k++)
        sums[j * SIDE + k] += spare[k];
    return KM_OK;
}

static km_status multiply_partition(void *argument, size_t partition, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const product *job = argument;
    const km_symmetric *matrix = job->matrix;
    double *spare = km_alloc_raw(&scratch, AREA, sizeof *spare);
    (void)last;
    (void)worker;
    KM_TRY(km_arena_check(matrix->on.gram->ctx, &scratch));
    for (size_t j = matrix->blocks, own = 0; j--;)
        if (km_is_mine(matrix->on.ranks, j) && own++ % job->partitions == partition)
            KM_TRY(job->add_column(job, j, spare, job->sums + partition * matrix->on.count * job->nrhs));
    return KM_OK;
}

static km_status multiply(product job, double *out)
{
    KM_SCRATCH(scratch);
    KM_BLAS_THREADS(&(km_context){.threads = 1});
    const km_subset *on = &job.matrix->on;
    const size_t size = on->count * job.nrhs;
    /* Sums for a partition cost little beside a column of tiles, but must not outgrow the points themselves by much. */
    job.partitions = km_min(km_min(km_max(MOST_PARTITIONS / job.nrhs, km_max((1 << 21) / size, 2)), MOST_PARTITIONS),
                            job.matrix->blocks);
    job.sums = km_alloc(&scratch, job.partitions, size * sizeof(double));
    KM_TRY(km_arena_check(on->gram->ctx, &scratch));
    KM_TRY(km_parallel(on->gram->ctx, job.partitions, 1, multiply_partition, &job));
    memcpy(out, job.sums, size * sizeof *out);
    for (size_t partition = 1; partition < job.partitions; partition++)
        for (size_t k = 0; k < size; k++)
            out[k] += job.sums[partition * size + k];
    return km_sum(on->ranks, out, size);
}

km_status km_symmetric_multiply(const km_symmetric *matrix, const double *in, size_t nrhs, double *out)
{
    return multiply((product){matrix, add_column_by_tiles, in, .nrhs = nrhs}, out);
}

km_status km_symmetric_multiply_roughly(const km_symmetric *matrix, const double *in, double *out)
{
    return multiply((product){matrix, add_column_fused, in, .nrhs = 1}, out);
}

km_status km_symmetric_contract(const km_symmetric *matrix, const double *w, double *sum)
{
    KM_SCRATCH(scratch);
    double *spare = km_alloc_raw(&scratch, AREA, sizeof *spare);
    KM_TRY(km_arena_check(matrix->on.gram->ctx, &scratch));
    *sum = 0;
    for (size_t j = 0; j < matrix->blocks; j++)
        for (size_t i = 0; i <= j; i++) {
            const double *tile = NULL;
            KM_TRY(find_tile(matrix, i, j, spare, &tile));
            for (size_t r = 0; r < block_size(matrix, i); r++)
                *sum += (i < j ? 2 : 1) * cblas_ddot((int)block_size(matrix, j), tile + r * SIDE, 1,
                                                     w + (i * SIDE + r) * matrix->on.count + j * SIDE, 1);
        }
    return KM_OK;
}
