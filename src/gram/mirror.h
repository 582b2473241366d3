/* SMO's gradients and scores for many points, kept on the GPU that holds an operator, so that a round sends only what
 * has changed and gets back only its candidates. The host's `f` goes stale, and is refreshed where it is asked for. */
#ifndef KM_GRAM_MIRROR_H
#define KM_GRAM_MIRROR_H

#include "gram/gram.h"

/* The host's arrays, by slot. Set s scores a slot by base[s] - f if s is even, and else by base[s] + f. */
typedef struct {
    size_t count, sets;
    double *f, *const *base;
} km_scores;

typedef struct km_mirror km_mirror;

bool km_worth_mirroring(const km_gram *gram, size_t count);
/* `ids` are the slots' points in the operator. The host's arrays must outlive the mirror. */
km_status km_mirror_create(km_arena *arena, const km_gram *gram, km_precision precision, const uint32_t *ids,
                           km_scores scores, const km_mirror **mirror);
/* f += sum_r weights[r] K(rows[r], .), and `base` is taken from the host at slots[r]. At most KM_MAX_WORKING_SET. */
km_status km_mirror_update(const km_mirror *mirror, const uint32_t *rows, const double *weights, const uint32_t *slots,
                           size_t count);
/* Brings the host's `f` up to date at up to KM_MAX_WORKING_SET slots, or with NULL at all. */
km_status km_mirror_refresh(const km_mirror *mirror, const uint32_t *slots, size_t count);
/* km_group_maxima for each set in turn, `groups` values apart. */
km_status km_mirror_maxima(const km_mirror *mirror, size_t groups, double *best, size_t *where);

#endif
