#include "gram/small_product.h"

#include "gram/cpu/simd/simd.h"

void km_small_multiply(const float *a, bool transposed, const float *b, size_t rows, size_t inner, size_t columns,
                       float *out)
{
    km_simd_choose(KM_SINGLE)->small_product(
        &(km_small_product){a, b, rows, inner, columns, transposed ? 1 : inner, transposed ? rows : 1, out});
}
