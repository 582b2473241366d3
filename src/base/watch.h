/* Lets a cutoff or the callback stop long work at any point. Every parallel loop, and so every use of the operator,
 * asks whether to proceed, so a method cannot forget to. */
#ifndef KM_BASE_WATCH_H
#define KM_BASE_WATCH_H

#include "base/context.h"

#include <math.h>

/* The work was given up at its cutoff. Whoever set the cutoff must catch this, so no caller of the library sees it. */
#define KM_ETIMEOUT ((km_status)(KM_ECANCELLED + 1))

/* Until the scope ends, work fails with KM_ETIMEOUT after `cutoff`, which is on km_now's clock or NaN for none; and the
 * callback hears of progress ten times a second, so that it can cancel. */
#define KM_WATCH(ctx, cutoff)                                                                                          \
    km_watch watch_ __attribute__((cleanup(km_end_watch), unused)) = km_start_watch((ctx), (cutoff))
km_watch km_start_watch(km_context *ctx, double cutoff);
void km_end_watch(const km_watch *outer);

static inline double km_current_cutoff(void)
{
    return km_current_job()->watch.active ? km_current_job()->watch.cutoff : (double)NAN;
}

/* KM_OK, unless the work is late or has been cancelled. It takes as long as reading the clock. */
km_status km_proceed(km_context *ctx);

#endif
