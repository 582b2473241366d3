#include "gram/symmetric.h"

#include "base/blas.h"
#include "base/parallel.h"
#include "base/watch.h"
#include "gram/backend.h"
#include "gram/cpu/simd/simd.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { SIDE = KM_SYMMETRIC_TILE, AREA = SIDE * SIDE, MOST_PARTITIONS = 32 };
enum { MANY_COLUMNS = 16 }; /* whose product with a tile takes longer than reading it */

struct km_tiling {
    size_t blocks;
    size_t *first_tiles;                       /* for each column of tiles, how many this rank has before it */
    const km_columns **columns[KM_PRECISIONS]; /* for each block; in single precision, only for two-sided products */
    km_precision precision;                    /* of the stored tiles. In single, all are stored. */
    char *tiles;
    float *copies; /* NULL, or all the tiles again in single precision */
};

static size_t block_size(const km_symmetric *matrix, size_t block)
{
    return km_min(SIDE, matrix->on.count - block * SIDE);
}

/* Where the tile with block i's rows and block j's columns is kept, for i <= j; NULL if it is not. */
static void *stored_tile(const km_symmetric *matrix, size_t i, size_t j)
{
    const size_t number = matrix->tiling->first_tiles[j] + i;
    return number < matrix->stored ? matrix->tiling->tiles + number * AREA * km_real_size(matrix->tiling->precision)
                                   : NULL;
}

static bool is_all_stored(const km_symmetric *matrix)
{
    return matrix->stored && !matrix->on.ranks && matrix->stored == matrix->tiling->first_tiles[matrix->tiling->blocks];
}

static km_status compute_tile(const km_symmetric *matrix, size_t i, size_t j, double *tile)
{
    const km_columns *const *prepared = matrix->tiling->columns[KM_DOUBLE];
    const uint32_t *rows = matrix->on.rows;
    return prepared ? km_columns_block(prepared[j], rows + i * SIDE, block_size(matrix, i), tile, SIDE)
                    : km_gram_block(matrix->on.gram, rows + i * SIDE, block_size(matrix, i), rows + j * SIDE,
                                    block_size(matrix, j), tile, SIDE);
}

static km_status find_tile(const km_symmetric *matrix, size_t i, size_t j, double *spare, const double **tile)
{
    *tile = stored_tile(matrix, i, j);
    if (*tile)
        return KM_OK;
    *tile = spare;
    return compute_tile(matrix, i, j, spare);
}

/* A tiny entry becomes 0, since arithmetic on subnormal numbers is very slow. */
static void round_tile(const double *wide, float *tile)
{
    const float tiny = 1e-15F;
#pragma omp simd
    for (size_t at = 0; at < AREA; at++)
        tile[at] = fabsf((float)wide[at]) < tiny ? 0 : (float)wide[at];
}

static km_status store_tiles(void *argument, size_t j, size_t last, size_t worker)
{
    const km_symmetric *matrix = argument;
    (void)last;
    (void)worker;
    if (!km_is_mine(matrix->on.ranks, j))
        return KM_OK;
    KM_SCRATCH(scratch);
    double *wide = matrix->tiling->precision == KM_SINGLE ? km_alloc(&scratch, AREA, sizeof *wide) : NULL;
    const km_columns *columns = matrix->tiling->columns[KM_DOUBLE] ? matrix->tiling->columns[KM_DOUBLE][j] : NULL;
    KM_TRY(km_arena_check(matrix->on.gram->ctx, &scratch));
    if (!columns)
        KM_TRY(km_columns_prepare(&scratch, matrix->on.gram, KM_DOUBLE, matrix->on.rows + j * SIDE,
                                  block_size(matrix, j), &columns));
    for (size_t i = 0; i <= j && stored_tile(matrix, i, j); i++) {
        KM_TRY(km_columns_block(columns, matrix->on.rows + i * SIDE, block_size(matrix, i),
                                wide ? wide : stored_tile(matrix, i, j), SIDE));
        if (wide)
            round_tile(wide, stored_tile(matrix, i, j));
    }
    return KM_OK;
}

static km_status pack_blocks(km_arena *arena, km_symmetric *matrix, km_precision precision)
{
    const km_subset *on = &matrix->on;
    const km_columns **columns = matrix->tiling->columns[precision] =
        km_alloc(arena, matrix->tiling->blocks, sizeof(km_columns *));
    KM_TRY(km_arena_check(on->gram->ctx, arena));
    for (size_t j = 0; j < matrix->tiling->blocks; j++)
        if (km_is_mine(on->ranks, j))
            KM_TRY(km_columns_prepare(arena, on->gram, precision, on->rows + j * SIDE, block_size(matrix, j),
                                      &columns[j]));
    return KM_OK;
}

bool km_has_single_products(const km_gram *gram)
{
    return gram->two_sided || (km_is_on_device(gram) && gram->errors);
}

km_status km_symmetric_create(km_arena *arena, km_subset on, km_reading reading, size_t budget, km_symmetric *matrix)
{
    const size_t blocks = km_pieces(on.count, SIDE);
    const struct km_tiling blank = {blocks, .first_tiles = km_alloc(arena, blocks + 1, sizeof(size_t))};
    *matrix = (km_symmetric){on, .tiling = km_clone(arena, &blank, 1, sizeof blank)};
    KM_TRY(km_arena_check(on.gram->ctx, arena));
    if (on.gram->backend->symmetric_product) /* which needs no tiles */
        return KM_OK;
    for (size_t j = 0; j < blocks; j++)
        matrix->tiling->first_tiles[j + 1] = matrix->tiling->first_tiles[j] + (km_is_mine(on.ranks, j) ? j + 1 : 0);
    const size_t tiles = matrix->tiling->first_tiles[blocks], affordable = budget / (AREA * sizeof(double));
    if (reading == KM_READ_ROUGHLY && tiles <= 2 * affordable)
        matrix->tiling->tiles = km_alloc_spare(arena, tiles, AREA * sizeof(float));
    if (matrix->tiling->tiles) {
        matrix->tiling->precision = KM_SINGLE;
        matrix->stored = tiles;
    } else if (km_worth_storing(on.gram, KM_DOUBLE, reading,
                                on.count)) /* a part leaves room for the sums of the products */
        matrix->stored = tiles <= affordable ? tiles : affordable - affordable / 8;
    while (matrix->stored && !matrix->tiling->tiles &&
           !(matrix->tiling->tiles = km_alloc_spare(arena, matrix->stored, AREA * sizeof(double))))
        matrix->stored /= 4;
    if (!is_all_stored(matrix)) { /* else a block's columns are needed only once */
        KM_TRY(pack_blocks(arena, matrix, KM_DOUBLE));
        if (on.gram->two_sided)
            KM_TRY(pack_blocks(arena, matrix, KM_SINGLE));
    }
    return km_parallel(on.gram->ctx, matrix->stored ? blocks : 0, 1, store_tiles, matrix);
}

static km_status copy_tiles(void *argument, size_t first, size_t last, size_t worker)
{
    const struct km_tiling *tiling = argument;
    (void)worker;
    for (size_t tile = first; tile < last; tile++)
        round_tile((const double *)tiling->tiles + tile * AREA, tiling->copies + tile * AREA);
    return KM_OK;
}

km_status km_symmetric_round(km_arena *arena, const km_symmetric *matrix, size_t nrhs, size_t budget, bool *rounded)
{
    struct km_tiling *tiling = matrix->tiling;
    if (nrhs >= MANY_COLUMNS && is_all_stored(matrix) && tiling->precision == KM_DOUBLE &&
        matrix->stored <= budget / (AREA * (sizeof(double) + sizeof(float))))
        tiling->copies = km_alloc_spare(arena, matrix->stored, AREA * sizeof(float));
    *rounded = tiling->copies;
    return km_parallel(matrix->on.gram->ctx, *rounded ? matrix->stored : 0, 1, copy_tiles, tiling);
}

typedef struct {
    const km_symmetric *matrix;
    double *upper;
} expansion;

static km_status expand_column(void *argument, size_t j, size_t last, size_t worker)
{
    const expansion *job = argument;
    const km_symmetric *matrix = job->matrix;
    const km_subset *on = &matrix->on;
    const size_t length = block_size(matrix, j), height = j * SIDE + length;
    double *column = job->upper + j * SIDE;
    (void)last;
    (void)worker;
    if (!km_is_mine(on->ranks, j) || !stored_tile(matrix, j, j))
        return km_gram_block(on->gram, on->rows, height, on->rows + j * SIDE, length, column, on->count);
    for (size_t row = 0; row < height; row++)
        memcpy(column + row * on->count, (const double *)stored_tile(matrix, row / SIDE, j) + row % SIDE * SIDE,
               length * sizeof *column);
    return KM_OK;
}

km_status km_symmetric_expand(const km_symmetric *matrix, double *upper)
{
    expansion job = {matrix};
    job.upper = upper;
    return km_parallel(matrix->on.gram->ctx, matrix->tiling->blocks, 1, expand_column, &job);
}

/* A partition takes every `partitions`th of this rank's columns of tiles, and has sums of its own, so that their order
 * is fixed. */
typedef struct {
    const km_symmetric *matrix;
    km_precision precision;
    const double *in;
    const char *bands; /* `in` again, if it has several columns */
    size_t nrhs, partitions;
    double *sums;
} triangle_product;

static km_status add_column_double(const triangle_product *job, size_t j, double *spare, double *sums)
{
    for (size_t i = 0; i <= j; i++) {
        const int height = (int)block_size(job->matrix, i), length = (int)block_size(job->matrix, j);
        const double *tile = NULL;
        KM_TRY(find_tile(job->matrix, i, j, spare, &tile));
        km_multiply(CblasNoTrans, height, length, 1, tile, SIDE, job->in + j * SIDE, 1, 1, sums + i * SIDE);
        if (i < j)
            km_multiply(CblasTrans, height, length, 1, tile, SIDE, job->in + i * SIDE, 1, 1, sums + j * SIDE);
    }
    return KM_OK;
}

static void add_rounded_tile(const float *tile, CBLAS_TRANSPOSE side, size_t height, size_t length, const double *in,
                             double *sums)
{
    float narrow[SIDE] = {0}, out[SIDE] = {0};
    for (size_t k = 0; k < (side == CblasTrans ? height : length); k++)
        narrow[k] = (float)in[k];
    cblas_sgemv(CblasRowMajor, side, (int)height, (int)length, 1, tile, SIDE, narrow, 1, 0, out, 1);
    for (size_t k = 0; k < (side == CblasTrans ? length : height); k++)
        sums[k] += out[k];
}

static void add_column_rounded(const triangle_product *job, size_t j, double *sums)
{
    for (size_t i = 0; i <= j; i++) {
        const size_t height = block_size(job->matrix, i), length = block_size(job->matrix, j);
        const float *tile = stored_tile(job->matrix, i, j);
        if (i < j)
            add_rounded_tile(tile, CblasTrans, height, length, job->in + i * SIDE, sums + j * SIDE);
        add_rounded_tile(tile, CblasNoTrans, height, length, job->in + j * SIDE, sums + i * SIDE);
    }
}

static km_status add_column_single(const triangle_product *job, size_t j, double *sums)
{
    const km_symmetric *matrix = job->matrix;
    const km_columns *columns = matrix->tiling->columns[KM_SINGLE][j];

    for (size_t i = 0; i <= j; i++)
        KM_TRY(columns->gram->backend->two_sided_product(columns,
                                                         (km_two_sided){.rows = matrix->on.rows + i * SIDE,
                                                                        .count = block_size(matrix, i),
                                                                        .row_weights = job->in + i * SIDE,
                                                                        .column_weights = job->in + j * SIDE,
                                                                        .row_sums = i < j ? sums + i * SIDE : NULL,
                                                                        .column_sums = sums + j * SIDE}));
    return KM_OK;
}

/* For several right-hand sides. Each tile's product is in the job's precision, and their sum in double. */
static km_status add_column_by_bands(const triangle_product *job, size_t j, double *spare, double *sums)
{
    const km_symmetric *matrix = job->matrix;
    const km_simd *simd = km_simd_choose(job->precision);
    const size_t nrhs = job->nrhs, step = SIDE * km_round_up(nrhs, simd->band) * simd->size,
                 length = block_size(matrix, j);
    for (size_t i = 0; i <= j; i++) {
        const size_t height = block_size(matrix, i);
        const double *tile = spare;
        if (job->precision == matrix->tiling->precision)
            KM_TRY(find_tile(matrix, i, j, spare, &tile));
        else
            KM_TRY(km_columns_block(matrix->tiling->columns[KM_SINGLE][j], matrix->on.rows + i * SIDE, height, spare,
                                    SIDE));
        const void *next = tile != spare && i < j ? stored_tile(matrix, i + 1, j) : NULL;
        simd->narrow_product(&(km_narrow_product){tile, job->bands + j * step, height, length, SIDE, 1, nrhs,
                                                  sums + i * SIDE * nrhs, tile});
        if (i < j)
            simd->narrow_product(&(km_narrow_product){tile, job->bands + i * step, length, height, 1, SIDE, nrhs,
                                                      sums + j * SIDE * nrhs, next ? next : tile});
    }
    return KM_OK;
}

/* Lays each block of the right-hand sides out as km_narrow_product takes it. */
static const char *split_into_bands(km_arena *arena, const triangle_product *job)
{
    const km_simd *simd = km_simd_choose(job->precision);
    const size_t band = simd->band, padded = km_round_up(job->nrhs, band);
    char *bands = km_alloc_raw(arena, job->matrix->tiling->blocks, SIDE * padded * simd->size);
    if (bands)
        for (size_t i = 0; i < job->matrix->on.count; i++)
            for (size_t first = 0; first < job->nrhs; first += band)
                simd->pack_doubles(job->in + i * job->nrhs + first, 1, 0, km_min(band, job->nrhs - first),
                                   bands + ((i - i % SIDE) * padded + first * SIDE + i % SIDE * band) * simd->size);
    return bands;
}

/* Adds what column j of the tiles, and its mirror image, give to the sums. `spare` has room for a tile. */
static km_status add_column(const triangle_product *job, size_t j, double *spare, double *sums)
{
    KM_TRY(km_proceed(job->matrix->on.gram->ctx));
    if (job->nrhs > 1)
        return add_column_by_bands(job, j, spare, sums);
    if (job->matrix->tiling->precision == KM_SINGLE) {
        add_column_rounded(job, j, sums);
        return KM_OK;
    }
    return job->precision == KM_SINGLE ? add_column_single(job, j, sums) : add_column_double(job, j, spare, sums);
}

static km_status multiply_partition(void *argument, size_t partition, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const triangle_product *job = argument;
    const km_symmetric *matrix = job->matrix;
    double *spare = km_alloc_raw(&scratch, AREA, sizeof *spare);
    (void)last;
    (void)worker;
    KM_TRY(km_arena_check(matrix->on.gram->ctx, &scratch));
    for (size_t j = matrix->tiling->blocks, local_columns = 0; j--;)
        if (km_is_mine(matrix->on.ranks, j) && local_columns++ % job->partitions == partition)
            KM_TRY(add_column(job, j, spare, job->sums + partition * matrix->on.count * job->nrhs));
    return KM_OK;
}

static const void *tile_of_product(const triangle_product *job, size_t i, size_t j)
{
    const struct km_tiling *tiling = job->matrix->tiling;
    const size_t low = km_min(i, j), high = km_max(i, j);
    return job->precision == tiling->precision ? stored_tile(job->matrix, low, high)
                                               : tiling->copies + (tiling->first_tiles[high] + low) * AREA;
}

/* Block i of the product. For many columns, reading each stored tile twice costs less than the partitions' sums. */
static km_status multiply_block(void *argument, size_t i, size_t last, size_t worker)
{
    const triangle_product *job = argument;
    const km_simd *simd = km_simd_choose(job->precision);
    const size_t nrhs = job->nrhs, step = SIDE * km_round_up(nrhs, simd->band) * simd->size,
                 height = block_size(job->matrix, i), blocks = job->matrix->tiling->blocks;
    double *sums = memset(job->sums + i * SIDE * nrhs, 0, height * nrhs * sizeof *sums);
    (void)last;
    (void)worker;
    for (size_t j = 0; j < blocks; j++)
        simd->narrow_product(&(km_narrow_product){tile_of_product(job, i, j), job->bands + j * step, height,
                                                  block_size(job->matrix, j), i <= j ? SIDE : 1, i <= j ? 1 : SIDE,
                                                  nrhs, sums, tile_of_product(job, i, km_min(j + 1, blocks - 1))});
    return km_proceed(job->matrix->on.gram->ctx);
}

/* Each partition has a copy of the sums, so memory bounds the number of partitions. */
static size_t count_partitions(const triangle_product *job)
{
    enum { USUAL_BYTES = 16 << 20, SHARE_OF_MEMORY = 16 };
    const km_subset *on = &job->matrix->on;
    const size_t nrhs = km_max(job->nrhs, 1), bytes = km_max(on->count * nrhs * sizeof(double), 1);
    const size_t wanted = km_min(km_max(MOST_PARTITIONS / nrhs, USUAL_BYTES / bytes), MOST_PARTITIONS);
    return km_min(km_max(km_min(wanted, on->gram->ctx->memory / SHARE_OF_MEMORY / bytes), 2),
                  job->matrix->tiling->blocks);
}

static km_status multiply(triangle_product job, double *out)
{
    KM_SCRATCH(scratch);
    const km_subset *on = &job.matrix->on;
    const size_t size = on->count * job.nrhs;
    job.bands = job.nrhs > 1 ? split_into_bands(&scratch, &job) : NULL;
    if (job.nrhs >= MANY_COLUMNS && is_all_stored(job.matrix)) {
        job.sums = out;
        KM_TRY(km_arena_check(on->gram->ctx, &scratch));
        return km_parallel(on->gram->ctx, job.matrix->tiling->blocks, 1, multiply_block, &job);
    }
    job.partitions = count_partitions(&job);
    job.sums = km_alloc(&scratch, job.partitions, size * sizeof(double));
    KM_TRY(km_arena_check(on->gram->ctx, &scratch));
    KM_TRY(km_parallel(on->gram->ctx, job.partitions, 1, multiply_partition, &job));
    memcpy(out, job.sums, size * sizeof *out);
    for (size_t partition = 1; partition < job.partitions; partition++)
        for (size_t k = 0; k < size; k++)
            out[k] += job.sums[partition * size + k];
    return km_sum(on->ranks, out, size);
}

km_status km_symmetric_multiply(const km_symmetric *matrix, km_precision precision, const double *in, size_t nrhs,
                                double *out)
{
    const km_backend *backend = matrix->on.gram->backend;
    if (backend->symmetric_product)
        return backend->symmetric_product(matrix->on, precision, in, nrhs, out);
    const struct km_tiling *tiling = matrix->tiling;
    if (tiling->precision == KM_SINGLE || (is_all_stored(matrix) && !(tiling->copies && nrhs >= MANY_COLUMNS)))
        precision = tiling->precision;
    return multiply((triangle_product){matrix, precision, in, .nrhs = nrhs}, out);
}
