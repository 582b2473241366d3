#ifndef KM_METHODS_SVM_PAIRS_H
#define KM_METHODS_SVM_PAIRS_H

#include "methods/svm/svm.h"

/* One-vs-one: solves a copy of `pattern`, which is defined but not allocated, for each pair of classes. */
km_status km_fit_pairs(const km_svm *pattern, km_arena *arena, km_fitted *fitted);
/* Whether the pairs of classes are so small that fetching their entries from a stored matrix, in double, beats
 * computing them, however cheap the kernel. */
bool km_has_tiny_pairs(const km_task *task);
/* The most memory that it takes beside the caches. */
size_t km_pairs_workspace(const km_task *task);

#endif
