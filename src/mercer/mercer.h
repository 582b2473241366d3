/* Mercer's condition on one matrix: it must be symmetric, and c'Kc never negative. */
#ifndef KM_MERCER_MERCER_H
#define KM_MERCER_MERCER_H

#include "gram/parametrised.h"
#include "mercer/witness.h"

typedef struct {
    bool symmetric;
    uint32_t pair[2]; /* if not, the i and j with the largest |K_ij - K_ji|; then those two entries */
    double pair_values[2];
    size_t count, negative, rank;
    double *eigenvalues; /* of the symmetric part, rising */
    double tolerance;    /* an eigenvalue of smaller magnitude may be 0 but for rounding */
    km_witness witness;
    bool conditional; /* c'Kc >= 0 wherever sum c = 0, which is all that an SVM with a bias needs */
} km_verdict;

/* Overwrites the matrix with its symmetric part. */
km_status km_test_matrix(km_arena *arena, const km_candidate_matrix *matrix, km_verdict *verdict);

/* The same for a sample of a kernel's points. */
km_status km_test_sample(km_arena *arena, const km_kernel_instance *instance, uint64_t seed, km_verdict *verdict);

/* Warns, with the `risk`, if a kernel does not follow from the closure rules, and fails on a sample of its points.
 * `text` is how it prints. */
km_status km_warn_unless_kernel(const km_kernel_instance *instance, const char *text, uint64_t seed, const char *risk);

static inline bool km_verdict_failed(const km_verdict *verdict)
{
    return !verdict->symmetric || verdict->witness.count;
}

#endif
