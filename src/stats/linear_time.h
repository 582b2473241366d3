/* The tests of permutation.h in time linear in the rows, for the kernel that is the dot product of some features. */
#ifndef KM_STATS_LINEAR_TIME_H
#define KM_STATS_LINEAR_TIME_H

#include "stats/features.h"
#include "stats/permutation.h"

km_status km_test_mmd_by_features(const km_test_features *features, size_t split, km_permutation_test *test);
/* The rows are dealt at random into a few blocks, and those are what is permuted. */
km_status km_test_hsic_by_features(const km_test_features *x, const km_test_features *y, km_permutation_test *test);
/* The most features on each side of either test that surely fit in the memory. */
size_t km_affordable_test_features(const km_context *ctx);

#endif
