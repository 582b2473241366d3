/* Processes that run one fit in step, and share its work. Each must make the same calls here in the same order, from
 * the thread that called the library. Everywhere, NULL stands for a process that works alone. */
#ifndef KM_BASE_RANKS_H
#define KM_BASE_RANKS_H

#include "base/context.h"

static inline const km_ranks *km_ranks_of(const km_context *ctx)
{
    return ctx->ranks.count > 1 ? &ctx->ranks : NULL;
}

static inline size_t km_rank_count(const km_ranks *ranks)
{
    return ranks ? ranks->count : 1;
}

/* NULL if the points are too few to give each rank some. */
static inline const km_ranks *km_ranks_for(const km_ranks *ranks, size_t points)
{
    return points >= 16 * km_rank_count(ranks) ? ranks : NULL;
}

/* Jobs are assigned to the ranks round-robin. */
static inline bool km_is_mine(const km_ranks *ranks, size_t job)
{
    return !ranks || job % ranks->count == ranks->own;
}

typedef struct {
    size_t first, count;
} km_share;

/* This rank's contiguous share of `count` items. */
static inline km_share km_share_of(const km_ranks *ranks, size_t count)
{
    const size_t own = ranks ? ranks->own : 0, first = count * own / km_rank_count(ranks);
    return (km_share){first, count * (own + 1) / km_rank_count(ranks) - first};
}

/* Replaces each value by its sum over the ranks. This also gathers values that one rank knows, if the others pass 0. */
km_status km_sum(const km_ranks *ranks, double *values, size_t count);
/* Copies the bytes from the rank that owns `job` to every other. */
km_status km_broadcast(const km_ranks *ranks, size_t job, void *bytes, size_t size);
/* Whether any rank's clock has passed the deadline, which is NaN for none. */
bool km_out_of_time(const km_ranks *ranks, double deadline);

#endif
