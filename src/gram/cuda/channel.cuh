/* What the .cu files share: a channel's buffers, and the way into and out of a call. */
#pragma once

#include "gram/cuda/device.h"

#include <cuda.h>
#include <dlfcn.h>

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        if (const char *cause_ = cause_of(call))                                                                       \
            return cause_;                                                                                             \
    } while (0)

/* Points `function` at a symbol of a library, under any name that its header gives it by a macro. */
#define FIND(library, function, name) (function = reinterpret_cast<decltype(&name)>(dlsym(library, SPELL(name))))
#define SPELL(name) #name

constexpr size_t SENT_BYTES = KM_CHANNEL_BYTES + (KM_PIECE_ROWS + KM_PIECE_COLUMNS) * sizeof(uint32_t);
constexpr size_t RESULT_BYTES = 16 * KM_CHANNEL_BYTES; /* room for the sums of several shares of the rows */

struct pinned_buffers {
    char sent[SENT_BYTES], received[KM_CHANNEL_BYTES];
    bool failed; /* the device writes it in place */
};

struct device_buffers {
    char sent[SENT_BYTES], results[RESULT_BYTES];
};

struct stream_channel : km_channel {
    stream_channel *next;
    cudaStream_t stream;
    pinned_buffers *host;
    device_buffers *device;
    struct cublasContext *blas; /* these two are null until they are needed */
    struct cusolverDnContext *solver;
};

/* Makes the GPU current, and then gives the thread back its own context. That is the driver's, which every copy of the
 * runtime in the process takes its current device from. */
struct device_scope {
    device_scope();
    ~device_scope();
    CUcontext outer = nullptr;
    bool restores;
    cudaError_t error;
};

#define ENTER_DEVICE                                                                                                   \
    const device_scope scope;                                                                                          \
    TRY(scope.error)

#define ENTER_CHANNEL(own, channel)                                                                                    \
    ENTER_DEVICE;                                                                                                      \
    auto *own = static_cast<stream_channel *>(channel)

inline const char *cause_of(const char *cause)
{
    return cause;
}

inline const char *cause_of(cudaError_t error)
{
    if (!error)
        return nullptr;
    cudaGetLastError(); /* the runtime would otherwise report the same error again, at the next launch */
    return cudaGetErrorString(error);
}

/* Starts to copy the front of the host's `sent` to the device's. */
inline cudaError_t send(const stream_channel *channel, size_t bytes)
{
    return cudaMemcpyAsync(channel->device->sent, channel->host->sent, bytes, cudaMemcpyHostToDevice, channel->stream);
}

inline const char *finish(const stream_channel *channel)
{
    TRY(cudaGetLastError());
    return cause_of(cudaStreamSynchronize(channel->stream));
}

inline unsigned pieces(size_t count, size_t size)
{
    return static_cast<unsigned>((count + size - 1) / size);
}
