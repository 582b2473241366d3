/* A context's threads. They start when there is first work to share, and sleep when there is none. */
#ifndef KM_BASE_TEAM_H
#define KM_BASE_TEAM_H

#include "base/context.h"

/* Work that up to `most_workers` threads may join. */
typedef struct km_shared_work {
    /* Once it returns, no further thread joins. The owner is worker 0, and must leave nothing undone. */
    void (*take_part)(struct km_shared_work *work, size_t worker);
    size_t most_workers;
    const struct km_shared_work *outer; /* NULL, or the work that this is a part of */
    atomic_int status;                  /* KM_OK until a part fails */
    /* Private to the team. */
    struct km_shared_work *next;
    size_t joined, busy;
} km_shared_work;

/* Does the work, with any threads that are idle. The owner waits only for threads that joined, so a descheduled thread
 * delays nobody. While it waits, the owner helps with their inner work. */
void km_team_share(km_context *ctx, km_shared_work *work);
/* Ends the threads. */
void km_team_stop(km_context *ctx);

#endif
