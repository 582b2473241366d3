/* Looks for points on which a candidate fails, when none are given. */
#ifndef KM_MERCER_SEARCH_H
#define KM_MERCER_SEARCH_H

#include "mercer/mercer.h"

typedef struct {
    size_t least_dimension, most_dimension;
    double low, high; /* of every coordinate; infinite for no limit */
    uint64_t seed;
} km_search_space;

typedef struct {
    size_t sets, undefined; /* of points tried; and those on which the kernel is NaN or overflows */
    bool conditional;       /* on all of them */
    km_verdict verdict;     /* of the set with the plainest failure; with none, of the nearest to one */
    km_matrix points;       /* that set */
} km_findings;

/* Dimensions that the kernel cannot take are passed over. */
km_status km_search(km_context *ctx, km_arena *arena, const char *source, const km_search_space *space,
                    km_findings *findings);

#endif
