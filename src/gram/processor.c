#include "gram/processor.h"

#include "base/parallel.h"
#include "gram/cuda/resident.h"

#include <string.h>

enum { NUMBERS_PER_JOB = 1 << 18, COLUMNS_PER_JOB = 1024 };

size_t km_gpu_capacity(km_subset on, double operations)
{
    const double least_operations = 2e9; /* tens of milliseconds of one core */
    size_t total = 0, unused = 0;
    if (!km_is_on_device(on.gram) || on.ranks || operations < least_operations)
        return 0;
    km_context *ctx = on.gram->ctx;
    const char *cause = km_device_load_algebra();
    if (cause && !ctx->muted && !atomic_exchange(&ctx->told_of_libraries, true))
        km_note(ctx, "%s, so the CPU computes factors and preconditioners", cause);
    return cause || km_device_memory(&total, &unused) ? 0 : total / 2 / sizeof(double);
}

/* A promise counts even once it has been allocated, which leaves room for what goes with a matrix. */
static atomic_size_t promised_bytes;

static void end_promise(void *bytes)
{
    atomic_fetch_sub(&promised_bytes, *(const size_t *)bytes);
}

km_processor km_choose_processor(km_arena *arena, km_subset on, double operations, double numbers)
{
    const double spare_bytes = 256 << 20; /* for the libraries' workspaces, and for vectors */
    const km_processor cpu = km_cpu(on.gram->ctx);
    size_t total = 0, unused = 0, *bytes = NULL;
    if (!(numbers < (double)km_gpu_capacity(on, operations)) || km_device_memory(&total, &unused) ||
        !(bytes = km_alloc_spare(arena, 1, sizeof *bytes)))
        return cpu;
    *bytes = (size_t)numbers * sizeof(double);
    if ((double)(atomic_fetch_add(&promised_bytes, *bytes) + *bytes) + spare_bytes > (double)unused) {
        end_promise(bytes);
        return cpu;
    }
    km_arena_adopt(arena, bytes, end_promise);
    return (km_processor){cpu.ctx, true};
}

km_status km_alloc_on(km_processor on, km_arena *arena, size_t rows, size_t columns, double **values)
{
    void *memory = NULL;
    if (on.is_gpu)
        KM_TRY(km_alloc_on_device(on.ctx, arena, rows * columns * sizeof(double), &memory));
    else
        memory = km_alloc_raw(arena, rows, columns * sizeof(double));
    *values = memory;
    return km_arena_check(on.ctx, arena);
}

km_status km_stage(km_processor on, km_arena *arena, const double *host, size_t count, double **staged)
{
    *staged = (double *)host;
    if (on.is_gpu)
        KM_TRY(km_alloc_on(on, arena, count, 1, staged));
    return km_store_on(on, host, count, *staged);
}

km_status km_store_on(km_processor on, const double *host, size_t count, double *values)
{
    if (on.is_gpu)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_upload, values, host, count * sizeof *host);
    if (values != host)
        memcpy(values, host, count * sizeof *host);
    return KM_OK;
}

km_status km_fetch_from(km_processor on, const double *values, size_t count, double *host)
{
    if (on.is_gpu)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_download, host, values, count * sizeof *host);
    return km_store_on(on, values, count, host);
}

km_status km_block_on(km_processor on, const km_columns *columns, const uint32_t *rows, size_t count, double *out,
                      size_t stride)
{
    if (!on.is_gpu)
        return km_columns_block(columns, rows, count, out, stride);
    return km_compute_in_place(columns->gram, KM_DOUBLE,
                               (km_piece){rows, columns->ids, count, columns->count, .out = out, stride}, NULL);
}

/* On the CPU, A is never transposed. */
typedef struct {
    km_operand a;
    const uint32_t *rows;
    const double *scales;
    km_precision precision;
    double *out;
} array_job;

static size_t rows_per_job(km_operand a)
{
    return NUMBERS_PER_JOB / (a.columns + 1) + 1;
}

static km_status copy_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const array_job *job = argument;
    const km_operand a = job->a;
    (void)worker;
    for (size_t k = first; k < last; k++)
        memcpy(job->out + k * a.columns, a.values + job->rows[k] * a.stride, a.columns * sizeof(double));
    return KM_OK;
}

km_status km_gather_rows(km_processor on, km_operand a, const uint32_t *rows, size_t count, double *out)
{
    if (on.is_gpu && count && a.columns)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_gather, a, rows, count, out, false);
    return on.is_gpu ? KM_OK
                     : km_parallel(on.ctx, count, rows_per_job(a), copy_rows, &(array_job){a, rows, .out = out});
}

km_status km_gather_columns(km_processor on, km_operand a, const uint32_t *columns, size_t count, double *out)
{
    if (on.is_gpu && count && a.rows)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_gather, km_transposed(a), columns, count, out, true);
    for (size_t i = 0; i < a.rows; i++)
        for (size_t k = 0; k < count; k++)
            out[i * count + k] = columns[k] < a.columns ? a.values[i * a.stride + columns[k]] : 0;
    return KM_OK;
}

km_status km_add_to_diagonal(km_processor on, const double *host, size_t order, double *out)
{
    KM_SCRATCH(scratch);
    double *amounts = NULL;
    KM_TRY(km_stage(on, &scratch, host, order, &amounts));
    if (on.is_gpu)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_add_to_diagonal, amounts, order, out);
    for (size_t i = 0; i < order; i++)
        out[i * (order + 1)] += amounts[i];
    return KM_OK;
}

static km_status scale_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const array_job *job = argument;
    (void)worker;
    for (size_t i = first; i < last; i++) {
        const double *row = job->a.values + i * job->a.stride;
        double *out = job->out + i * job->a.stride;
        for (size_t j = 0; j < job->a.columns; j++)
            out[j] = job->precision == KM_SINGLE ? (float)(row[j] * job->scales[j]) : row[j] * job->scales[j];
    }
    return KM_OK;
}

km_status km_scale_columns(km_processor on, km_operand a, const double *host, km_precision precision, double *out)
{
    KM_SCRATCH(scratch);
    double *scales = NULL;
    KM_TRY(km_stage(on, &scratch, host, a.columns, &scales));
    if (on.is_gpu)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_scale_columns, a, scales, out);
    return km_parallel(on.ctx, a.rows, rows_per_job(a), scale_rows, &(array_job){a, NULL, scales, precision, out});
}

static km_status subtract_in_columns(void *argument, size_t first, size_t last, size_t worker)
{
    const array_job *job = argument;
    const km_operand a = job->a;
    double *sums = job->out;
    (void)worker;
    for (const double *row = a.values; row < a.values + a.rows * a.stride; row += a.stride)
        for (size_t j = first; j < last; j++)
            sums[j] -= row[j] * row[j];
    return KM_OK;
}

static km_status subtract_staged_squares(km_processor on, km_operand a, double *sums)
{
    if (on.is_gpu)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_subtract_squares, a, sums);
    return km_parallel(on.ctx, a.columns, COLUMNS_PER_JOB, subtract_in_columns, &(array_job){a, .out = sums});
}

km_status km_subtract_squares(km_processor on, km_operand a, double *host)
{
    KM_SCRATCH(scratch);
    double *sums = NULL;
    KM_TRY(km_stage(on, &scratch, host, a.columns, &sums));
    KM_TRY(subtract_staged_squares(on, a, sums));
    return km_fetch_from(on, sums, a.columns, host);
}

km_status km_gemm_on(km_processor on, double alpha, km_operand a, km_operand b, double beta, double *out, size_t stride)
{
    if (on.is_gpu)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_gemm, alpha, a, b, beta, out, stride);
    return km_gemm(on.ctx, alpha, a, b, beta, out, stride);
}

km_status km_cholesky_on(km_processor on, double *upper, size_t order, size_t *failed_row)
{
    if (on.is_gpu)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_cholesky, upper, order, failed_row);
    return km_cholesky(on.ctx, upper, order, failed_row);
}

km_status km_syrk_on(km_processor on, double alpha, km_operand a, double *out)
{
    if (on.is_gpu)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_syrk, alpha, a, out);
    return km_syrk(on.ctx, alpha, a, 0, out, a.rows);
}

km_status km_solve_triangle_on(km_processor on, km_operand t, double *x, size_t count)
{
    if (on.is_gpu)
        KM_RETURN_FROM_DEVICE(on.ctx, km_channel_solve_triangle, t, x, count);
    return km_triangular(on.ctx, KM_INVERSE_TIMES, t, x, count, count);
}

km_status km_apply_on(km_processor on, double alpha, km_operand a, const double *in, size_t width, double beta,
                      double *out)
{
    KM_SCRATCH(scratch);
    double *staged_in = NULL, *staged_out = NULL;
    KM_TRY(km_stage(on, &scratch, in, a.columns * width, &staged_in));
    KM_TRY(km_stage(on, &scratch, out, a.rows * width, &staged_out));
    KM_TRY(km_gemm_on(on, alpha, a, km_dense(staged_in, a.columns, width), beta, staged_out, width));
    return km_fetch_from(on, staged_out, a.rows * width, out);
}
