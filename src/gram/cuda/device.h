/* All that the CUDA back end asks of a GPU. The .cu files give it, or in a build without them absent.c does. A call
 * that can fail returns NULL, or the cause. Each is finished when it returns, and leaves the calling thread with the
 * current device that it had. */
#ifndef KM_GRAM_CUDA_DEVICE_H
#define KM_GRAM_CUDA_DEVICE_H

#include "base/operand.h"
#include "base/real.h"
#include "kernel/operations.h"

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { KM_DEVICE_STEPS = 56, KM_DEVICE_SLOTS = 8 }; /* a program must fit the 4 KB of a launch's arguments */

typedef enum { KM_STEP_CONSTANT, KM_STEP_MAP, KM_STEP_MEASURE, KM_STEP_LEFT, KM_STEP_RIGHT } km_step_kind;

/* A km_instruction, with the device's copy of what it reads. */
typedef struct {
    km_step_kind kind;
    km_op op;
    km_metric metric;
    uint32_t features;
    uint8_t a, b, slot;
    double scale, offset;     /* a squared distance with a `scale` becomes exp(scale dist^2) */
    const void *left, *right; /* a measure's points, by rows; or a per-point term */
    union {
        const void *weights; /* of the features, in double, under KM_METRIC_MATCHES */
        const void
            *outside; /* else NULL, or each right point's part of a distance in features that no left point has */
    };
} km_device_step;

typedef struct {
    km_precision precision;
    uint32_t count;
    /* NULL, or for a lone Gaussian that may be found from dot products, each side's -|x|^2 / 2 as floats. */
    const void *norms[2];
    km_device_step steps[KM_DEVICE_STEPS];
} km_device_program;

enum { KM_PIECE_ROWS = 1 << 14, KM_PIECE_COLUMNS = 1 << 15, KM_RESIDENT_COLUMNS = 1 << 21, KM_CHANNEL_BYTES = 2 << 20 };

/* One thread's way to the device: a stream, and two buffers that the device can reach directly. */
typedef struct {
    void *sent, *received;
} km_channel;

/* With no outputs, received[r * column_count + j] = K(rows[r], ids[j]), in the program's precision. Else, in double,
 * received[o * column_count + j] = sum_r sent[r * outputs + o] K(rows[r], ids[j]). */
typedef struct {
    const uint32_t *rows, *ids;
    size_t row_count, column_count, outputs;
    /* NULL, or the device's memory that takes the place of `received`. Entries go there in rows `stride` apart. Sums,
     * of one output, are added to it; their `ids` are on the device too, and may be KM_RESIDENT_COLUMNS. */
    void *out;
    size_t stride;
} km_piece;

/* Starts the first GPU that the process can see. */
const char *km_device_open(void);
const char *km_device_memory(size_t *total_bytes, size_t *free_bytes);
const char *km_device_allocate(size_t bytes, void **memory);
void km_device_free(void *memory);

const char *km_channel_take(km_channel **channel);
void km_channel_return(km_channel *channel);
const char *km_channel_upload(km_channel *channel, void *to, const void *from, size_t bytes);
const char *km_channel_download(km_channel *channel, void *to, const void *from, size_t bytes);
/* `finite` is whether every entry was. */
const char *km_channel_compute(km_channel *channel, const km_device_program *program, km_piece piece, bool *finite);

/* From here on, arrays of doubles are in the device's memory and lists of places in the host's, unless it says
 * otherwise. A list has at most KM_PIECE_COLUMNS places. */

/* Entry (i, j) of `out`, or if it is to be `transposed` entry (j, i), becomes A(rows[i], j), for i < count. */
const char *km_channel_gather(km_channel *channel, km_operand a, const uint32_t *rows, size_t count, double *out,
                              bool transposed);
/* out[places[k]] = values[k]. The values are the host's. */
const char *km_channel_scatter(km_channel *channel, const double *values, const uint32_t *places, size_t count,
                               double *out);
/* out[i * (order + 1)] += amounts[i] */
const char *km_channel_add_to_diagonal(km_channel *channel, const double *amounts, size_t order, double *out);
/* out(i, j) = A(i, j) scales[j], where `out` is laid out as A is, and may be A. */
const char *km_channel_scale_columns(km_channel *channel, km_operand a, const double *scales, double *out);
/* sums[j] -= sum_i A(i, j)^2 */
const char *km_channel_subtract_squares(km_channel *channel, km_operand a, double *sums);

typedef struct {
    double score;
    size_t place;
} km_maximum;

/* received[s * groups + g] = the first km_maximum of base[s * count + j] -+ f[j], over the j < count with
 * j % groups = g; or -inf at 0. The sign is minus where s is even. */
const char *km_channel_group_maxima(km_channel *channel, const double *base, const double *f, size_t count, size_t sets,
                                    size_t groups);

/* Loads cuBLAS and cuSOLVER, once. The calls after it need them, and do what those of base/dense.h do. */
const char *km_device_load_algebra(void);
const char *km_channel_gemm(km_channel *channel, double alpha, km_operand a, km_operand b, double beta, double *out,
                            size_t stride);
const char *km_channel_syrk(km_channel *channel, double alpha, km_operand a, double *out);
/* X = T^-1 X, for X of `count` columns. */
const char *km_channel_solve_triangle(km_channel *channel, km_operand t, double *x, size_t count);
const char *km_channel_cholesky(km_channel *channel, double *upper, size_t order, size_t *failed_row);

#ifdef __cplusplus
}
#endif

#endif
