#include "base/watch.h"

#include "base/team.h"

km_watch km_start_watch(km_context *ctx, double cutoff)
{
    km_watch *watch = &km_current_job()->watch;
    const km_watch outer = *watch;
    if (!outer.active)
        ctx->last_progress = km_now();
    *watch = (km_watch){true, cutoff};
    return outer;
}

void km_end_watch(const km_watch *outer)
{
    km_current_job()->watch = *outer;
}

km_status km_proceed(km_context *ctx)
{
    const double longest_silence = 0.1;
    const km_job *job = km_current_job();
    if (!job->watch.active)
        return KM_OK;
    for (const km_shared_work *work = job->work; work; work = work->outer)
        if (work->status == KM_ECANCELLED) /* another thread took the cancellation */
            return KM_ECANCELLED;
    const double now = km_now();
    if (now > job->watch.cutoff)
        return KM_ETIMEOUT;
    return ctx->callback && now > ctx->last_progress + longest_silence ? km_progress(ctx, NULL, 0)
                                                                       : km_heed_callback(ctx);
}
