/* Products of small matrices in single precision, on the widest vectors that the CPU has. */
#ifndef KM_GRAM_SMALL_PRODUCT_H
#define KM_GRAM_SMALL_PRODUCT_H

#include <stdbool.h>
#include <stddef.h>

enum { KM_PRODUCT_SLACK = 16 };

/* out = a b, or with `transposed` a' b, where out is rows x columns. All are stored by rows, with no gaps. b is
 * followed by KM_PRODUCT_SLACK numbers that may be read. */
void km_small_multiply(const float *a, bool transposed, const float *b, size_t rows, size_t inner, size_t columns,
                       float *out);

/* Replaces each value by its exponential, on the same vectors. */
void km_exponentiate(double *values, size_t count);
/* Adds what rows [first, last) of a symmetric matrix's upper triangle, and their mirror image, give to sums = A in. */
void km_add_symmetric_rows(const double *upper, size_t stride, size_t order, size_t first, size_t last,
                           const double *in, double *sums);

#endif
