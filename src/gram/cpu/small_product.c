#include "gram/small_product.h"

#include "gram/cpu/simd/simd.h"

#include <math.h>

void km_small_multiply(const float *a, bool transposed, const float *b, size_t rows, size_t inner, size_t columns,
                       float *out)
{
    km_simd_choose(KM_SINGLE)->small_product(
        &(km_small_product){a, b, rows, inner, columns, transposed ? 1 : inner, transposed ? rows : 1, out});
}

void km_add_symmetric_rows(const double *upper, size_t stride, size_t order, size_t first, size_t last,
                           const double *in, double *sums)
{
    const km_simd *simd = km_simd_choose(KM_DOUBLE);
    while (first < last) {
        const bool whole = first + KM_STRIP_ROWS <= last;
        const size_t next = whole ? first + KM_STRIP_ROWS : last, end = whole ? next : order;
        if (whole)
            simd->mirrored_strip(upper + first * (stride + 1), stride, order - first, in + first, sums + first);
        for (; first < next; first++) {
            const double *row = upper + first * stride, weight = in[first];
            double dot = row[first] * weight;
            for (size_t j = first + 1; j < end; j++) {
                dot += row[j] * in[j];
                sums[j] += row[j] * weight;
            }
            sums[first] += dot;
        }
    }
}

void km_exponentiate(double *values, size_t count)
{
    enum { FEWEST = 64 }; /* that repay choosing the loops */
    const size_t whole = count < FEWEST ? 0 : count - count % KM_MAX_LANES;
    if (whole)
        km_simd_choose(KM_DOUBLE)->map(KM_OP_EXP, 1, 0, values, values, values, whole);
    for (size_t k = whole; k < count; k++)
        values[k] = exp(values[k]);
}
