/* Stands in for a GPU, by plain loops, so that all of the CUDA back end but its kernels is tested on any machine. */
#include "gram/cpu/simd/simd.h"
#include "gram/cuda/device.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { RUN = KM_MAX_PANEL };

typedef struct {
    km_channel channel;
    double sent[KM_CHANNEL_BYTES / sizeof(double)], received[KM_CHANNEL_BYTES / sizeof(double)];
} buffers;

/* How many more channels the device has room for, and how many it has refused. */
atomic_size_t plain_device_room = SIZE_MAX, plain_device_refusals;

const char *km_device_open(void)
{
    return NULL;
}

const char *km_device_allocate(size_t bytes, void **memory)
{
    return (*memory = malloc(bytes)) ? NULL : "out of memory";
}

void km_device_free(void *memory)
{
    free(memory);
}

const char *km_channel_take(km_channel **channel)
{
    buffers *fresh = plain_device_room ? malloc(sizeof *fresh) : NULL;
    *channel = (km_channel *)fresh;
    if (!fresh) {
        plain_device_refusals++;
        return "out of memory";
    }
    plain_device_room--;
    fresh->channel = (km_channel){fresh->sent, fresh->received};
    return NULL;
}

void km_channel_return(km_channel *channel)
{
    plain_device_room++;
    free(channel);
}

const char *km_channel_upload(km_channel *channel, void *to, size_t bytes)
{
    if (bytes > KM_CHANNEL_BYTES)
        return "too much to upload";
    memcpy(to, channel->sent, bytes);
    return NULL;
}

static double measure(const km_device_step *step, km_precision precision, size_t row, size_t id)
{
    double sum = step->outside ? km_load_real(precision, step->outside, id) : 0;
    for (size_t k = 0; k < step->features; k++) {
        const double x = km_load_real(precision, step->left, row * step->features + k),
                     z = km_load_real(precision, step->right, id * step->features + k);
        sum += step->metric == KM_METRIC_DOT ? x * z : step->metric == KM_METRIC_L1 ? fabs(x - z) : (x - z) * (x - z);
    }
    return step->metric == KM_METRIC_GAUSSIAN ? exp2(-sum / 2) : step->scale != 0 ? exp(step->scale * sum) : sum;
}

static const double *evaluate(const km_device_program *program, size_t row, const uint32_t *ids, size_t count,
                              double slots[][RUN])
{
    static const km_simd *_Atomic loops;
    double *out = slots[0];
    loops = loops ? loops : km_simd_choose(KM_DOUBLE);
    for (const km_device_step *step = program->steps; step < program->steps + program->count; step++) {
        out = slots[step->slot];
        if (step->kind == KM_STEP_MAP)
            loops->map(step->op, step->scale, step->offset, slots[step->a], slots[step->b], out, RUN);
        for (size_t j = 0; j < count && step->kind != KM_STEP_MAP; j++)
            out[j] = step->kind == KM_STEP_MEASURE ? measure(step, program->precision, row, ids[j])
                     : step->kind == KM_STEP_LEFT  ? ((const double *)step->left)[row]
                     : step->kind == KM_STEP_RIGHT ? ((const double *)step->right)[ids[j]]
                                                   : step->offset;
    }
    return out;
}

const char *km_channel_compute(km_channel *channel, const km_device_program *program, km_piece piece, bool *finite)
{
    const size_t width = piece.column_count,
                 bytes = piece.outputs ? km_max(piece.row_count, width) * piece.outputs * sizeof(double)
                                       : piece.row_count * width * km_real_size(program->precision);
    if (!piece.row_count || !width || piece.row_count > KM_PIECE_ROWS || width > KM_PIECE_COLUMNS ||
        bytes > KM_CHANNEL_BYTES || !program->count)
        return "the piece does not fit a channel";
    const double *weights = channel->sent;
    double *sums = memset(channel->received, 0, piece.outputs * width * sizeof *sums);
    double slots[KM_DEVICE_SLOTS][RUN] = {{0}};
    *finite = true;
    for (size_t r = 0; r < piece.row_count; r++)
        for (size_t first = 0; first < width; first += RUN) {
            const size_t count = km_min(RUN, width - first);
            const double *k = evaluate(program, piece.rows[r], piece.ids + first, count, slots);
            for (size_t j = 0; j < count; j++) {
                *finite &= isfinite(k[j]) != 0;
                if (!piece.outputs)
                    km_store_real(program->precision, channel->received, r * width + first + j, k[j]);
                for (size_t o = 0; o < piece.outputs; o++)
                    sums[o * width + first + j] += weights[r * piece.outputs + o] * k[j];
            }
        }
    return NULL;
}
