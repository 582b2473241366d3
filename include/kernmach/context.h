/* Statuses, and the context, which holds the last error, the callback, the limits and the caller's kernels.
 * kernmach(3) gives the rules for ownership, errors and threads that all these headers follow. */
#ifndef KERNMACH_CONTEXT_H
#define KERNMACH_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    KM_OK = 0,
    KM_EOPTION,    /* an option or a kernel expression is wrong */
    KM_EDATA,      /* the data or a model file is wrong */
    KM_ESYSTEM,    /* a file could not be read or written, or the GPU or another rank failed */
    KM_EMEMORY,    /* out of memory, or past the budget */
    KM_ENUMERIC,   /* the problem has no usable solution */
    KM_ECANCELLED, /* the callback asked to stop */
} km_status;

typedef enum {
    KM_NOTE,     /* something that was guessed or done, and the option that overrides it */
    KM_WARNING,  /* the result may not be what was meant */
    KM_PROGRESS, /* `text` names the stage, and `done` runs from 0 to 1 */
} km_event;

/* Called only on the thread that called the library; events from other threads wait until it is between two pieces
 * of work. Returning true from KM_PROGRESS cancels the work. A fit repeats its last progress about ten times a
 * second, so that this takes effect soon. Cancelling once during a search ends only the search, and the best model
 * so far is fitted. */
typedef bool km_callback(void *user, km_event event, const char *text, double done);

typedef struct km_context km_context;

/* NULL if there is no memory. */
km_context *km_context_create(void);
void km_context_free(km_context *ctx);
void km_context_set_callback(km_context *ctx, km_callback *callback, void *user);
/* 0 selects the default: the cores this process may use. */
void km_context_set_threads(km_context *ctx, size_t threads);
/* The budget for caches and matrices. 0 selects the default: half of what this process may use. So does a budget
 * that is too large for RLIMIT_AS. */
void km_context_set_memory(km_context *ctx, size_t bytes);
/* "cpu", the default, or "cuda", for the calls that follow; see --device in kernmach(7). It gives KM_ESYSTEM if
 * there is no such device, as does any later call in which the device fails or is full. Set it before making a
 * predictor, which then copies its model to the GPU only once. A child that is forked after this must use the CPU.
 * The calling thread keeps its current CUDA device. */
km_status km_context_set_device(km_context *ctx, const char *name);
size_t km_context_threads(const km_context *ctx);
size_t km_context_memory(const km_context *ctx);
/* Exchanges among the processes of one fit, as MPI_Allreduce and MPI_Bcast make them. Every rank must get the same
 * sums, to the bit. They return false, then and ever after, once any rank has failed. The library itself links no
 * MPI. */
typedef bool km_sum_hook(void *user, double *values, size_t count);
typedef bool km_broadcast_hook(void *user, void *bytes, size_t size, size_t from);
/* Makes km_fit and km_cross_validate share their work among `count` processes, of which this is number `own`, from 0.
 * All must make the same calls, with the same data, options, threads, memory, device, vector path and BLAS core. */
void km_context_set_ranks(km_context *ctx, size_t own, size_t count, km_sum_hook *sum, km_broadcast_hook *broadcast,
                          void *user);
/* Sets the threads and the memory to this process's share of their defaults, as kfit-mpi(1) does. Here `sum` is over
 * the processes of one machine, which must all make this call. It is false if `sum` is. */
bool km_context_share_machine(km_context *ctx, km_sum_hook *sum, void *user);
/* Why the last call failed. Like every event's text it is UTF-8 without control codes, bar line breaks here. */
const char *km_context_error(const km_context *ctx);

/* The release, such as "0.3.0". */
const char *km_version(void);
/* The vector path in use: "avx512", "avx2" or "generic". KERNMACH_SIMD in the environment forces a lesser one. */
const char *km_vector_path(void);
/* The name of the CPU that OpenBLAS chose its kernels for. */
const char *km_blas_core(void);

#ifdef __cplusplus
}
#endif

#endif
