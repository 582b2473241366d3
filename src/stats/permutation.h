/* Kernel tests of two samples and of independence, with p-values from seeded permutations. */
#ifndef KM_STATS_PERMUTATION_H
#define KM_STATS_PERMUTATION_H

#include "gram/gram.h"

typedef struct {
    size_t permutations;
    uint64_t seed;
    double statistic;
    double p_value; /* (1 + the permutations that do as well) / (1 + all) */
} km_permutation_test;

/* The unbiased squared maximum mean discrepancy between the operator's first `split` points and the rest. */
km_status km_test_mmd(const km_gram *gram, size_t split, km_permutation_test *test);
/* trace(K H L H) / n^2, for two operators on the same rows. */
km_status km_test_hsic(const km_gram *x, const km_gram *y, km_permutation_test *test);

/* Permutation 0 is the order as given. */
void km_permute(const km_permutation_test *test, size_t number, uint32_t *order, size_t n);
/* Sets the results, from the statistic under each permutation. */
void km_conclude(km_permutation_test *test, const double *statistics, double rounding);
/* K becomes H K H. */
void km_centre_matrix(double *matrix, size_t n);

#endif
