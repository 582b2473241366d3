#include "base/parallel.h"

#include "base/serial_blas.h"
#include "base/team.h"
#include "base/watch.h"

typedef struct {
    km_shared_work work; /* first, so that a pointer to it is one to the loop */
    km_context *ctx;
    km_job job;
    km_loop_body *body;
    void *argument;
    size_t count, grain;
    atomic_size_t next;
} shared_loop;

static void take_pieces(shared_loop *loop, size_t worker)
{
    while (atomic_load(&loop->work.status) == KM_OK) {
        km_deliver(loop->ctx);
        const size_t first = atomic_fetch_add(&loop->next, loop->grain);
        if (first >= loop->count)
            return;
        km_status status = km_proceed(loop->ctx);
        if (status == KM_OK)
            status = loop->body(loop->argument, first, km_min(first + loop->grain, loop->count), worker);
        if (status == KM_ECANCELLED || status == KM_ETIMEOUT) /* neither may replace an error */
            atomic_compare_exchange_strong(&loop->work.status, &(int){KM_OK}, (int)status);
        else if (status != KM_OK)
            atomic_store(&loop->work.status, (int)status);
    }
}

/* A helper must not wait for room in BLAS: the loop's owner holds some, and would wait for the helper in turn. */
static void take_part(km_shared_work *work, size_t worker)
{
    KM_SERIAL_BLAS_IF(entered, worker == 0);
    if (!entered)
        return;
    shared_loop *loop = (shared_loop *)work;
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
    shared_loop loop = {
        .ctx = ctx, .job = *job, .body = body, .argument = argument, .count = count, .grain = km_max(grain, 1)};
    loop.work = (km_shared_work){take_part, km_min(ctx->threads, km_pieces(count, loop.grain)), job->work};
    loop.job.caller = outermost ? job : job->caller;
    loop.job.work = &loop.work;
    if (outermost && !km_blas_admit(1))
        return km_fail(ctx, KM_EMEMORY,
                       "out of memory: OpenBLAS needs %d MB of address space for its work; raise ulimit -v",
                       KM_BLAS_BUFFER >> 20);
    if (loop.work.most_workers > 1)
        km_team_share(ctx, &loop.work);
    else
        take_part(&loop.work, 0);
    const km_status status = (km_status)atomic_load(&loop.work.status);
    if (outermost && status != KM_OK &&
        status != KM_ETIMEOUT) { /* a cancellation must not replace the error's message */
        km_deliver(ctx);
        ctx->cancelled = false;
        return status;
    }
    if (outermost)
        KM_TRY(km_heed_callback(ctx));
    return status;
}
