/* Cuts blocks and products into pieces that fit a channel. The context's threads each drive one, so that copies overlap
 * the GPU's work. A column's pieces are added in the order of their rows. */
#include "gram/cuda/resident.h"

#include "base/parallel.h"
#include "base/watch.h"

#include <math.h>
#include <string.h>

/* Fetching an entry from the GPU takes about as long as this many multiply-adds on the CPU. */
static const double cost_of_a_fetch = 64;
static const double least_work = 4e6; /* of a product, to repay a launch and its copies */
enum { MOST_OUTPUTS = 512 };          /* the GPU spells sparse weights out */

typedef struct {
    const km_gram *gram;
    km_precision precision;
    km_piece whole;
    size_t piece_rows, piece_columns;
    void *const *out;      /* of a block */
    size_t stride;         /* from one point's weights or sums to the next's */
    const double *weights; /* or else sparse ones */
    const km_weights *sparse_weights;
    double *sums;
} request;

static const km_device_program *program_of(const km_gram *gram, km_precision precision)
{
    return &((const km_resident *)gram->state)->programs[precision];
}

/* The CPU's operator names the rows, and the likely cause. */
static km_status report_bad_entry(const request *job, km_piece piece, km_channel *channel)
{
    KM_SCRATCH(scratch);
    double *zeros = km_alloc(&scratch, piece.row_count + piece.column_count, sizeof *zeros);
    uint32_t *ids = km_alloc_raw(&scratch, piece.column_count, sizeof *ids);
    KM_TRY(km_arena_check(job->gram->ctx, &scratch));
    if (piece.out && piece.outputs) {
        KM_TRY(km_device_status(job->gram->ctx,
                                km_channel_download(channel, ids, piece.ids, piece.column_count * sizeof *ids)));
        piece.ids = ids;
    }
    KM_TRY(km_gram_product(job->gram->inner, KM_DOUBLE, piece.rows, zeros, piece.row_count, piece.ids,
                           piece.column_count, zeros + piece.row_count));
    return km_fail(job->gram->ctx, KM_ENUMERIC,
                   "the kernel is not finite on the GPU, which rounds differently; try --device cpu");
}

static void send_weights(const request *job, size_t first, size_t count, double *sent)
{
    const size_t outputs = job->whole.outputs;
    const km_weights *sparse = job->sparse_weights;
    for (size_t r = first; r < first + count; r++, sent += outputs) {
        for (size_t o = 0; o < outputs; o++)
            sent[o] = sparse ? 0 : job->weights[r * job->stride + o];
        if (sparse)
            for (size_t k = sparse->starts[r]; k < sparse->starts[r + 1]; k++)
                sent[sparse->outputs[k]] += sparse->values[k];
    }
}

static void receive(const request *job, size_t row, size_t column, km_piece piece, const void *received)
{
    const size_t size = km_real_size(job->precision), width = piece.column_count;
    if (job->out)
        for (size_t r = 0; r < piece.row_count; r++)
            memcpy((char *)job->out[row + r] + column * size, (const char *)received + r * width * size, width * size);
    else
        for (size_t j = 0; j < width; j++)
            for (size_t o = 0; o < piece.outputs; o++)
                job->sums[(column + j) * job->stride + o] += ((const double *)received)[o * width + j];
}

static km_status compute_piece(const request *job, size_t row, size_t column)
{
    KM_CHANNEL(channel);
    km_context *ctx = job->gram->ctx;
    km_piece piece = job->whole;
    bool finite = false;
    piece.rows += row;
    piece.ids += column;
    piece.row_count = km_min(job->piece_rows, piece.row_count - row);
    piece.column_count = km_min(job->piece_columns, piece.column_count - column);
    if (piece.out)
        piece.out = (double *)piece.out + row * piece.stride + column;
    KM_TRY(km_proceed(ctx));
    KM_TRY(km_channel_begin(ctx, &channel));
    if (piece.outputs)
        send_weights(job, row, piece.row_count, channel->sent);
    KM_TRY(km_device_status(ctx, km_channel_compute(channel, program_of(job->gram, job->precision), piece, &finite)));
    if (!finite)
        return report_bad_entry(job, piece, channel);
    if (!piece.out)
        receive(job, row, column, piece, channel->received);
    return KM_OK;
}

static km_status fill_piece(void *argument, size_t number, size_t last, size_t worker)
{
    const request *job = argument;
    const size_t across = km_pieces(job->whole.column_count, job->piece_columns);
    (void)last;
    (void)worker;
    return compute_piece(job, number / across * job->piece_rows, number % across * job->piece_columns);
}

static km_status sum_columns(void *argument, size_t first, size_t last, size_t worker)
{
    const request *job = argument;
    (void)last;
    (void)worker;
    for (size_t row = 0; row < job->whole.row_count; row += job->piece_rows)
        KM_TRY(compute_piece(job, row, first));
    return KM_OK;
}

static km_status multiply(request job, double *sums)
{
    const size_t points = KM_CHANNEL_BYTES / sizeof(double) / job.whole.outputs;
    job.piece_rows = km_min(points, KM_PIECE_ROWS);
    job.piece_columns = km_min(points, KM_PIECE_COLUMNS);
    job.sums = sums;
    return km_parallel(job.gram->ctx, job.whole.column_count, job.piece_columns, sum_columns, &job);
}

km_status km_compute_in_place(const km_gram *gram, km_precision precision, km_piece whole, const double *weights)
{
    request job = {gram, precision, whole, KM_PIECE_ROWS, .stride = 1, .weights = weights};
    job.whole.outputs = weights ? 1 : 0;
    job.piece_columns = weights ? KM_RESIDENT_COLUMNS : KM_PIECE_COLUMNS;
    for (size_t row = 0; row < whole.row_count; row += job.piece_rows)
        for (size_t column = 0; column < whole.column_count; column += job.piece_columns)
            KM_TRY(compute_piece(&job, row, column));
    return KM_OK;
}

/* Sparse rows may be cheap too, but not their panels, which a product on the GPU would pack in vain. */
static bool has_cheap_entries(const km_columns *columns)
{
    const km_device_program *program = program_of(columns->gram, columns->precision);
    double features = 0;
    for (size_t s = 0; s < program->count; s++)
        features += program->steps[s].features;
    return fmax(features, columns->gram->costs[columns->precision]) <= cost_of_a_fetch;
}

/* The columns' state is the same columns on the CPU, if their entries are too cheap to be worth fetching, or they are
 * so few and narrow that the CPU computes a block sooner than the GPU answers; else NULL. */
static km_status prepare(km_arena *arena, km_columns *columns)
{
    const double few_numbers = 384 * 64;
    const km_columns *computed = NULL;
    if (has_cheap_entries(columns) || (double)columns->count * columns->gram->costs[columns->precision] <= few_numbers)
        KM_TRY(km_columns_prepare(arena, columns->gram->inner, columns->precision, columns->ids, columns->count,
                                  &computed));
    columns->state = computed;
    return KM_OK;
}

static request request_for(const km_columns *columns, const uint32_t *rows, size_t count, size_t outputs)
{
    return (request){
        columns->gram, columns->precision, {rows, columns->ids, count, columns->count, outputs}, .stride = outputs};
}

static km_status block(const km_columns *columns, const uint32_t *rows, size_t count, void *const *out)
{
    enum { WIDEST = 4096 }; /* so that a piece has whole tiles of rows */
    if (columns->state)
        return columns->gram->inner->backend->block(columns->state, rows, count, out);
    request job = request_for(columns, rows, count, 0);
    job.out = out;
    job.piece_columns = km_max(km_min(columns->count, WIDEST), 1);
    job.piece_rows = km_min(KM_CHANNEL_BYTES / km_real_size(job.precision) / job.piece_columns, KM_PIECE_ROWS);
    return km_parallel(job.gram->ctx, km_pieces(count, job.piece_rows) * km_pieces(columns->count, job.piece_columns),
                       1, fill_piece, &job);
}

static bool cpu_is_quicker(const km_columns *columns, size_t rows)
{
    return columns->state && km_work_of(columns->gram, rows, columns->count) < least_work;
}

static km_status product(const km_columns *columns, const uint32_t *rows, const double *weights, size_t count,
                         double *sums)
{
    if (cpu_is_quicker(columns, count))
        return km_columns_product(columns->state, rows, weights, count, sums);
    request job = request_for(columns, rows, count, 1);
    job.weights = weights;
    return multiply(job, sums);
}

static km_status sparse_product(const km_columns *columns, const uint32_t *rows, const km_weights *weights,
                                size_t count, size_t outputs, double *sums)
{
    KM_SCRATCH(scratch);
    if (outputs && outputs <= MOST_OUTPUTS && !cpu_is_quicker(columns, count)) {
        request job = request_for(columns, rows, count, outputs);
        job.sparse_weights = weights;
        return multiply(job, sums);
    }
    const km_columns *computed = columns->state;
    if (!computed)
        KM_TRY(km_columns_prepare(&scratch, columns->gram->inner, columns->precision, columns->ids, columns->count,
                                  &computed));
    return km_columns_sparse_product(computed, rows, weights, count, outputs, sums);
}

/* Each rank takes some of the columns. Many right-hand sides go a few at a time. */
static km_status symmetric_product(km_subset on, km_precision precision, const double *in, size_t nrhs, double *out)
{
    const km_share share = km_share_of(on.ranks, on.count);
    memset(out, 0, on.count * nrhs * sizeof *out);
    for (size_t first = 0; first < nrhs; first += MOST_OUTPUTS)
        KM_TRY(multiply(
            (request){on.gram,
                      precision,
                      {on.rows, on.rows + share.first, on.count, share.count, km_min(nrhs - first, MOST_OUTPUTS)},
                      .stride = nrhs,
                      .weights = in + first},
            out + share.first * nrhs + first));
    return km_sum(on.ranks, out, on.count * nrhs);
}

const km_backend km_resident_backend = {.prepare = prepare,
                                        .block = block,
                                        .product = product,
                                        .sparse_product = sparse_product,
                                        .symmetric_product = symmetric_product};
