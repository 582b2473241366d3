#include "base/parallel.h"

#include <omp.h>
#include <stdatomic.h>

typedef struct {
    km_context *ctx;
    km_job job;
    km_loop_body *body;
    void *argument;
    size_t count, grain;
    atomic_size_t next;
    atomic_int status;
} shared_loop;

static void take_pieces(shared_loop *loop, size_t worker)
{
    while (atomic_load(&loop->status) == KM_OK) {
        km_deliver(loop->ctx);
        const size_t first = atomic_fetch_add(&loop->next, loop->grain);
        if (first >= loop->count)
            return;
        const km_status status = loop->body(loop->argument, first, km_min(first + loop->grain, loop->count), worker);
        if (status == KM_ECANCELLED) /* a cancellation must not replace an error */
            atomic_compare_exchange_strong(&loop->status, &(int){KM_OK}, (int)status);
        else if (status != KM_OK)
            atomic_store(&loop->status, (int)status);
    }
}

static void drain(shared_loop *loop, size_t worker)
{
    km_job *current = km_current_job();
    const km_job before = *current;
    *current = loop->job;
    take_pieces(loop, worker);
    *current = before;
}

km_status km_parallel(km_context *ctx, size_t count, size_t grain, km_loop_body *body, void *argument)
{
    const km_job *job = km_current_job();
    const bool outermost = !job->caller;
    shared_loop loop = {.ctx = ctx,
                        .job = {outermost ? job : job->caller, job->failure},
                        .body = body,
                        .argument = argument,
                        .count = count,
                        .grain = km_max(grain, 1)};
    const size_t workers = km_min(ctx->threads, km_pieces(count, loop.grain));
    if (workers <= 1) {
        drain(&loop, 0);
    } else if (!omp_in_parallel()) {
#pragma omp parallel num_threads((int)ctx->threads)
        drain(&loop, (size_t)omp_get_thread_num());
    } else {
        /* Idle threads may run these tasks. A task that starts late finds no piece left, and returns at once. */
        for (size_t worker = 1; worker < workers; worker++) {
#pragma omp task shared(loop) firstprivate(worker)
            drain(&loop, worker);
        }
        drain(&loop, 0);
#pragma omp taskwait
    }
    const km_status status = (km_status)atomic_load(&loop.status);
    if (!outermost)
        return status;
    km_deliver(ctx);
    return atomic_exchange(&ctx->cancelled, false) && status == KM_OK ? km_fail(ctx, KM_ECANCELLED, "cancelled")
                                                                      : status;
}

km_status km_with_team(km_context *ctx, km_status (*job)(void *), void *argument)
{
    km_status status = KM_OK;
    if (ctx->threads == 1 || omp_in_parallel())
        return job(argument);
#pragma omp parallel num_threads((int)ctx->threads)
#pragma omp master
    status = job(argument);
    return status;
}

int km_swap_threads(const km_context *ctx)
{
    const int before = omp_get_max_threads();
    omp_set_num_threads((int)ctx->threads);
    return before;
}

void km_restore_threads(const int *threads)
{
    omp_set_num_threads(*threads);
}
