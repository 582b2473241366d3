/* The definition of km_context, and the reporting of errors, messages and progress. */
#ifndef KM_BASE_CONTEXT_H
#define KM_BASE_CONTEXT_H

#include <kernmach/context.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#define KM_PRINTF(at) __attribute__((format(printf, (at), (at) + 1)))
#define KM_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Passes a failure on to the caller. */
#define KM_TRY(call)                                                                                                   \
    do {                                                                                                               \
        const km_status tried_ = (call);                                                                               \
        if (tried_ != KM_OK)                                                                                           \
            return tried_;                                                                                             \
    } while (0)

/* Sets the error message, and evaluates to `status`. */
#define km_fail(ctx, status, ...) (km_set_error((ctx), __VA_ARGS__), (km_status)(status))
#define km_out_of_memory(ctx) km_fail((ctx), KM_EMEMORY, "out of memory; use fewer rows, or a smaller --memory")
#define km_note(ctx, ...) km_tell((ctx), KM_NOTE, __VA_ARGS__)
#define km_warn(ctx, ...) km_tell((ctx), KM_WARNING, __VA_ARGS__)

enum { KM_MESSAGE_SIZE = 1024, KM_STAGE_SIZE = 128, KM_MAX_THREADS = 1024 };

/* See ranks.h. */
typedef struct {
    km_context *ctx;
    size_t own, count;
    km_sum_hook *sum;
    km_broadcast_hook *broadcast;
    void *user;
} km_ranks;

/* A kernel that the caller has defined. */
typedef struct km_own_kernel {
    struct km_own_kernel *next;
    double (*function)(void *user, const double *x, const double *z, size_t features);
    void *user;
    char name[];
} km_own_kernel;

/* See io/access.h. */
typedef struct {
    unsigned denied, group; /* the permission bits that some input lacks, and the group that they refer to */
} km_access;

struct km_context {
    size_t threads, memory;
    struct km_team *team; /* NULL until a loop needs it */
    km_ranks ranks;
    km_own_kernel *kernels;
    km_access access;
    bool holds_outputs;
    struct km_held_output *held_outputs; /* committed, but not yet in place */
    unsigned muted;                      /* the scopes of KM_MUTE that are open */
    bool uses_cuda;
    atomic_bool told_of_cpu;       /* that it computes a kernel which the GPU does not take */
    atomic_bool told_of_libraries; /* that the GPU's are missing */
    km_callback *callback;
    void *user;
    pthread_mutex_t lock; /* guards the error and the queued events */
    /* Events from other threads, queued until the calling thread delivers them. */
    struct km_message *messages;
    char stage[KM_STAGE_SIZE];
    double done;
    bool progressed;
    _Atomic double last_progress; /* on km_now's clock */
    atomic_bool waiting, cancelled;
    char error[8 * KM_MESSAGE_SIZE]; /* it may have a line for each of many faults */
};

KM_PRINTF(2) void km_set_error(km_context *ctx, const char *format, ...);
/* Adds a line to the error. */
KM_PRINTF(2) void km_add_error_line(km_context *ctx, const char *format, ...);
KM_PRINTF(3) void km_tell(km_context *ctx, km_event event, const char *format, ...);
/* KM_ECANCELLED if the callback asks to stop. A NULL stage repeats the last report. */
km_status km_progress(km_context *ctx, const char *stage, double done);
/* The same, with nothing new to report. */
km_status km_heed_callback(km_context *ctx);

/* See watch.h. */
typedef struct {
    bool active;
    double cutoff;
} km_watch;

/* Thread-local state that a parallel loop passes to the threads which run its pieces. */
typedef struct {
    const void *caller; /* identifies the thread that called the library; NULL outside any parallel loop */
    char *failure; /* NULL, or KM_MESSAGE_SIZE bytes that get a copy of any error, which no other work overwrites */
    const struct km_shared_work *work; /* the innermost loop */
    km_watch watch;
} km_job;

/* The current thread's state. */
km_job *km_current_job(void);
/* On the thread that called the library, gives the queued events to the callback. A cancellation is then returned by
 * the next km_progress on any thread. */
void km_deliver(km_context *ctx);

/* Suppresses notes and warnings until the scope ends, as while work is repeated. */
#define KM_MUTE(ctx) struct km_context *muted_ __attribute__((cleanup(km_unmute), unused)) = km_mute(ctx)

static inline km_context *km_mute(km_context *ctx)
{
    ctx->muted++;
    return ctx;
}

static inline void km_unmute(km_context *const *ctx)
{
    (*ctx)->muted--;
}

#define KM_UNSET SIZE_MAX /* a count that has no value */

/* Seconds on a monotonic clock. */
double km_now(void);

static inline size_t km_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t km_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* How many pieces of `size` cover `count`. */
static inline size_t km_pieces(size_t count, size_t size)
{
    return (count + size - 1) / size;
}

static inline size_t km_round_up(size_t count, size_t size)
{
    return km_pieces(count, size) * size;
}

#endif
