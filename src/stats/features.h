/* Features that stand in for a kernel in a permutation test. They are drawn from the pooled rows, blind to the sample
 * that a row is in and to the other side, so the test keeps its level however poor they are. Only its power depends on
 * them. */
#ifndef KM_STATS_FEATURES_H
#define KM_STATS_FEATURES_H

#include "gram/basis.h"

/* It must not move. */
typedef struct {
    km_basis basis; /* of size 0 if the test is to be exact */
    km_basis_values values;
    /* The share of the centred kernel that they miss, by squares off the diagonal. That is the share of the statistic's
     * variance under the null. */
    double missed;
} km_test_features;

km_status km_test_features_create(km_arena *arena, const km_gram *gram, const km_feature_layout *layout,
                                  km_basis_parameters wanted, uint64_t seed, km_test_features *features);
/* Doubles the landmarks from `fewest` until they miss little. If even `most` are far off, as for a very narrow or an
 * indefinite kernel, there are no features. */
km_status km_test_features_choose(km_arena *arena, const km_gram *gram, const km_feature_layout *layout, size_t fewest,
                                  size_t most, uint64_t seed, km_test_features *features);

#endif
