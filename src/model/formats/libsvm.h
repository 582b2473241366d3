/* How libsvm names things, and orders a model. Its f is positive for the class that stands first in its label list. */
#ifndef KM_MODEL_FORMATS_LIBSVM_H
#define KM_MODEL_FORMATS_LIBSVM_H

#include "model/formats/formats.h"

enum { KM_LIBSVM_TYPES = 5, KM_LIBSVM_KERNELS = 5 };
enum { KM_LIBSVM_LINEAR, KM_LIBSVM_POLYNOMIAL, KM_LIBSVM_RBF, KM_LIBSVM_SIGMOID, KM_LIBSVM_PRECOMPUTED };

/* By the numbers of -s and -t: the names in a model file, and kernmach's. */
extern const char *const km_libsvm_types[KM_LIBSVM_TYPES], *const km_libsvm_methods[KM_LIBSVM_TYPES];
extern const char *const km_libsvm_kernel_types[KM_LIBSVM_KERNELS], *const km_libsvm_kernels[KM_LIBSVM_KERNELS];

/* A row of the class in place `own` keeps its coefficient against place `other` in this column. */
static inline size_t km_libsvm_column(size_t own, size_t other)
{
    return other - (other > own);
}

#endif
