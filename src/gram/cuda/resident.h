/* The back end that computes entries on a GPU, which holds the points. It wraps the CPU's operator, and leaves to that
 * whatever is too small to be worth the trip. */
#ifndef KM_GRAM_CUDA_RESIDENT_H
#define KM_GRAM_CUDA_RESIDENT_H

#include "gram/backend.h"
#include "gram/cuda/device.h"

/* The operator's state. A precision that is not on offer has no steps. */
typedef struct {
    km_device_program programs[KM_PRECISIONS];
} km_resident;

/* In the multiply-adds of km_gram_cost. */
static inline double km_work_of(const km_gram *gram, size_t rows, size_t columns)
{
    enum { ENTRY_OVERHEAD = 8 };
    return (double)rows * (double)columns * (gram->costs[KM_DOUBLE] + ENTRY_OVERHEAD);
}

/* Turns what a call of device.h returned into a status. */
km_status km_device_status(km_context *ctx, const char *cause);
km_status km_alloc_on_device(km_context *ctx, km_arena *arena, size_t bytes, void **memory);
/* Computes a block or a product of any size, whose `out` is on the device. With `weights` it is a product, of one
 * output. */
km_status km_compute_in_place(const km_gram *gram, km_precision precision, km_piece whole, const double *weights);

typedef km_channel *km_taken_channel;

/* Declares a channel that is returned on leaving the scope. */
#define KM_CHANNEL(name) km_taken_channel name __attribute__((cleanup(km_channel_end))) = NULL
/* Where the device has no room for another channel, waits for one that is in use. The caller must not hold one. */
km_status km_channel_begin(km_context *ctx, km_taken_channel *channel);
void km_channel_end(km_taken_channel *channel);

/* Returns the status of one call of device.h, which is made on a channel of its own. */
#define KM_RETURN_FROM_DEVICE(ctx, call, ...)                                                                          \
    do {                                                                                                               \
        KM_CHANNEL(channel_);                                                                                          \
        KM_TRY(km_channel_begin((ctx), &channel_));                                                                    \
        return km_device_status((ctx), call(channel_, __VA_ARGS__));                                                   \
    } while (0)

#endif
