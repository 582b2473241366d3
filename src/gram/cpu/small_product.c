#include "gram/small_product.h"

#include "gram/cpu/simd/simd.h"

#include <math.h>

void km_small_multiply(const float *a, bool transposed, const float *b, size_t rows, size_t inner, size_t columns,
                       float *out)
{
    km_simd_choose(KM_SINGLE)->small_product(
        &(km_small_product){a, b, rows, inner, columns, transposed ? 1 : inner, transposed ? rows : 1, out});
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
