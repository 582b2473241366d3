/* With no data given, searches for points on which a kernel's matrix is not positive semi-definite. */
#ifndef KM_MERCER_SEARCH_H
#define KM_MERCER_SEARCH_H

#include "mercer/mercer.h"

typedef struct {
    size_t least_dimension, most_dimension;
    double low, high; /* of every coordinate; infinite for no limit */
    uint64_t seed;
    bool proved; /* then one set on which the kernel is defined is enough */
} km_witness_space;

typedef struct {
    size_t sets, undefined; /* point sets tried; and those where the kernel is NaN or overflows */
    bool conditional;       /* conditionally positive semi-definite on every set */
    km_verdict verdict;     /* of the set with the clearest failure, or else the nearest to failing */
    km_matrix points;       /* that set */
} km_findings;

/* Dimensions that the kernel cannot take are passed over. */
km_status km_search_witness(km_context *ctx, km_arena *arena, const char *source, const km_witness_space *space,
                            km_findings *findings);

#endif
