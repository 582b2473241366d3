#include "base/dense.h"

#include "base/parallel.h"

#include <cblas.h>

/* A tile packs its own operands, which costs little beside a long side. A few tiles balance two threads, so sides grow
 * shorter than that only to make those few, and only while a tile outweighs scheduling it. */
enum { LONG_SIDE = 1024, SHORT_SIDE = 48, FEW_TILES = 8, LANES = 16, WORK_IN_A_TILE = 1 << 20 };

static bool is_worth_halving(size_t side, size_t tiles, double work)
{
    return side >= (size_t)2 * SHORT_SIDE && work >= 2.0 * WORK_IN_A_TILE && (side > LONG_SIDE || tiles < FEW_TILES);
}

static size_t half_of(size_t side)
{
    return km_round_up(km_pieces(side, 2), LANES);
}

static enum CBLAS_TRANSPOSE flag_of(km_operand a)
{
    return a.transposed ? CblasTrans : CblasNoTrans;
}

typedef struct {
    double alpha, beta;
    km_operand a, b;
    double *out;
    size_t stride;
    size_t height, width; /* of a tile */
    bool upper;
} dense_product;

/* One column goes to the vector routine, which does not pack the matrix. */
static km_status multiply_tile(void *argument, size_t tile, size_t last, size_t worker)
{
    const dense_product *job = argument;
    const size_t across = km_pieces(job->b.columns, job->width), depth = job->a.columns;
    const size_t row = tile / across * job->height, column = tile % across * job->width;
    const km_operand a = km_submatrix(job->a, row, 0, km_min(job->height, job->a.rows - row), depth),
                     b = km_submatrix(job->b, 0, column, depth, km_min(job->width, job->b.columns - column));
    double *out = job->out + row * job->stride + column;
    const km_operand stored = a.transposed ? km_transposed(a) : a;
    (void)last;
    (void)worker;
    if (job->upper && column < row)
        return KM_OK;
    if (job->upper && a.values == b.values && a.transposed != b.transposed && row == column)
        cblas_dsyrk(CblasRowMajor, CblasUpper, flag_of(a), (int)a.rows, (int)depth, job->alpha, a.values, (int)a.stride,
                    job->beta, out, (int)job->stride);
    else if (job->b.columns == 1 && depth)
        cblas_dgemv(CblasRowMajor, flag_of(a), (int)stored.rows, (int)stored.columns, job->alpha, a.values,
                    (int)a.stride, b.values, b.transposed ? 1 : (int)b.stride, job->beta, out, (int)job->stride);
    else
        cblas_dgemm(CblasRowMajor, flag_of(a), flag_of(b), (int)a.rows, (int)b.columns, (int)depth, job->alpha,
                    a.values, (int)km_max(a.stride, 1), b.values, (int)km_max(b.stride, 1), job->beta, out,
                    (int)job->stride);
    return KM_OK;
}

static size_t count_tiles(const dense_product *job)
{
    return km_pieces(job->a.rows, job->height) * km_pieces(job->b.columns, job->width);
}

/* Reading an entry costs about as much as this many multiply-adds. */
static double work_in_tile(const dense_product *job)
{
    enum { READING = 8 };
    const double height = (double)job->height, width = (double)job->width;
    return (double)job->a.columns * (height * width + READING * (height + width));
}

km_status km_gemm(km_context *ctx, double alpha, km_operand a, km_operand b, double beta, double *out, size_t stride)
{
    dense_product job = {alpha, beta, a, b, .stride = stride, .height = a.rows, .width = b.columns};
    job.out = out;
    if (!a.rows || !b.columns)
        return KM_OK;
    while (is_worth_halving(km_max(job.height, job.width), count_tiles(&job), work_in_tile(&job))) {
        size_t *longer = job.height >= job.width ? &job.height : &job.width;
        *longer = half_of(*longer);
    }
    return km_parallel(ctx, count_tiles(&job), 1, multiply_tile, &job);
}

km_status km_gemm_upper(km_context *ctx, double alpha, km_operand a, km_operand b, double beta, double *out,
                        size_t stride)
{
    dense_product job = {alpha, beta, a, b, .stride = stride, .height = a.rows, .width = a.rows, .upper = true};
    job.out = out;
    if (!a.rows)
        return KM_OK;
    while (is_worth_halving(job.height, count_tiles(&job), work_in_tile(&job)))
        job.height = job.width = half_of(job.height);
    return km_parallel(ctx, count_tiles(&job), 1, multiply_tile, &job);
}

typedef struct {
    km_triangular_form form;
    km_operand t;
    double *x;
    size_t count, stride;
} triangular;

static km_status apply_to_strip(void *argument, size_t first, size_t last, size_t worker)
{
    const triangular *job = argument;
    const km_operand t = job->t;
    const bool left = job->form == KM_INVERSE_TIMES || job->form == KM_TRIANGLE_TIMES;
    (void)worker;
    if (job->form == KM_INVERSE_TIMES && job->count == 1)
        cblas_dtrsv(CblasRowMajor, CblasUpper, flag_of(t), CblasNonUnit, (int)t.rows, t.values, (int)t.stride, job->x,
                    (int)job->stride);
    else
        (job->form <= KM_TIMES_INVERSE ? cblas_dtrsm : cblas_dtrmm)(
            CblasRowMajor, left ? CblasLeft : CblasRight, CblasUpper, flag_of(t), CblasNonUnit,
            (int)(left ? t.rows : last - first), (int)(left ? last - first : t.rows), 1, t.values, (int)t.stride,
            job->x + first * (left ? 1 : job->stride), (int)job->stride);
    return KM_OK;
}

/* X = T^-1 X for each half of T in turn, with a product between. Strips of X would each read all of T. */
static km_status solve_by_halves(km_context *ctx, km_operand t, double *x, size_t count, size_t stride)
{
    const size_t starts[2] = {0, half_of(t.rows)}, sizes[2] = {starts[1], t.rows - starts[1]};
    const size_t first = !t.transposed, second = t.transposed;
    double *solved = x + starts[first] * stride, *rest = x + starts[second] * stride;
    KM_TRY(km_triangular(ctx, KM_INVERSE_TIMES,
                         km_submatrix(t, starts[first], starts[first], sizes[first], sizes[first]), solved, count,
                         stride));
    KM_TRY(km_gemm(ctx, -1, km_submatrix(t, starts[second], starts[first], sizes[second], sizes[first]),
                   (km_operand){solved, sizes[first], count, stride}, 1, rest, stride));
    return km_triangular(ctx, KM_INVERSE_TIMES,
                         km_submatrix(t, starts[second], starts[second], sizes[second], sizes[second]), rest, count,
                         stride);
}

km_status km_triangular(km_context *ctx, km_triangular_form form, km_operand t, double *x, size_t count, size_t stride)
{
    enum { CACHED_ORDER = 512, FEW_COLUMNS = 32 };
    triangular job = {form, t, .count = count, .stride = stride};
    size_t strip = count;
    job.x = x;
    if (!count || !t.rows)
        return KM_OK;
    if (form == KM_INVERSE_TIMES && t.rows > CACHED_ORDER && count > FEW_COLUMNS)
        return solve_by_halves(ctx, t, x, count, stride);
    while (is_worth_halving(strip, km_pieces(count, strip), (double)strip * (double)(t.rows * t.rows) / 2))
        strip = half_of(strip);
    return km_parallel(ctx, count, strip, apply_to_strip, &job);
}
