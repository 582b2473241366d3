/* The one way that the library uses threads. */
#ifndef KM_BASE_PARALLEL_H
#define KM_BASE_PARALLEL_H

#include "base/context.h"

/* Does items [first, last). No two calls of one loop run at once with the same `worker`, which is below
 * ctx->threads. */
typedef km_status km_loop_body(void *argument, size_t first, size_t last, size_t worker);

/* Runs `body` over [0, count) in pieces of `grain`, until one fails. The pieces do not depend on the number of
 * threads, so neither do the results. Loops nest: a thread with nothing left to do joins another's inner loop. */
km_status km_parallel(km_context *ctx, size_t count, size_t grain, km_loop_body *body, void *argument);

/* Runs `job` on the calling thread inside one parallel region. Its many short loops then use tasks, and have no barrier
 * at which to wait for a descheduled thread. BLAS calls inside it use one thread. */
km_status km_with_team(km_context *ctx, km_status (*job)(void *), void *argument);

/* Gives the calling thread's BLAS and LAPACK calls the context's threads, until the scope ends. */
#define KM_BLAS_THREADS(ctx)                                                                                           \
    int blas_threads_ __attribute__((cleanup(km_restore_threads), unused)) = km_swap_threads(ctx)
int km_swap_threads(const km_context *ctx);
void km_restore_threads(const int *threads);

#endif
