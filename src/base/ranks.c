#include "base/ranks.h"

#include <math.h>

void km_context_set_ranks(km_context *ctx, size_t own, size_t count, km_sum_hook *sum, km_broadcast_hook *broadcast,
                          void *user)
{
    ctx->ranks = (km_ranks){.ctx = ctx, .own = own, .count = count, .sum = sum, .broadcast = broadcast, .user = user};
}

static km_status unless_lost(const km_ranks *ranks, bool exchanged)
{
    return exchanged ? KM_OK : km_fail(ranks->ctx, KM_ESYSTEM, "another rank has failed");
}

km_status km_sum(const km_ranks *ranks, double *values, size_t count)
{
    return ranks ? unless_lost(ranks, ranks->sum(ranks->user, values, count)) : KM_OK;
}

km_status km_broadcast(const km_ranks *ranks, size_t job, void *bytes, size_t size)
{
    return ranks ? unless_lost(ranks, ranks->broadcast(ranks->user, bytes, size, job % ranks->count)) : KM_OK;
}

bool km_out_of_time(const km_ranks *ranks, double deadline)
{
    double late = km_now() > deadline;
    return !isnan(deadline) && (km_sum(ranks, &late, 1) != KM_OK || late > 0);
}
