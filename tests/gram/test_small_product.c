/* km_small_multiply against a plain loop. */
#include "support/kernels.h"
#include "support/vector_paths.h"

#include "gram/small_product.h"

#include <math.h>

/* Small whole numbers, whose sums are exact in any order; and after them `slack` that would spoil any sum. */
static float *draw(km_random *random, size_t count, size_t slack)
{
    float *values = zeroed(count + slack, sizeof *values);
    for (size_t k = 0; k < count + slack; k++)
        values[k] = k < count ? (float)km_random_below(random, 17) - 8 : NAN;
    return values;
}

static void check_product(km_random *random, bool transposed, size_t rows, size_t inner, size_t columns)
{
    const float *a = draw(random, rows * inner, 0), *b = draw(random, inner * columns, KM_PRODUCT_SLACK);
    float *out = draw(random, rows * columns, 1);
    out[rows * columns] = 0.5F;
    km_small_multiply(a, transposed, b, rows, inner, columns, out);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++) {
            double sum = 0;
            for (size_t k = 0; k < inner; k++)
                sum += a[transposed ? k * rows + i : i * inner + k] * b[k * columns + j];
            assert_near(out[i * columns + j], sum, 0);
        }
    assert_near(out[rows * columns], 0.5, 0);
}

static void every_shape_is_exact_on_every_path(void **state)
{
    (void)state;
    static const size_t rows[] = {1, 2, 3, 5, 6, 7, 13, 25}, inner[] = {1, 2, 19},
                        columns[] = {1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 48, 63, 64, 65, 131};
    km_random random = km_random_start(1, 0);
    for (size_t path = 0; path < vector_path_count(); path++) {
        use_vector_path(path);
        for (size_t r = 0; r < COUNT(rows); r++)
            for (size_t c = 0; c < COUNT(columns); c++)
                for (size_t k = 0; k < 2 * COUNT(inner); k++)
                    check_product(&random, k % 2, rows[r], inner[k / 2], columns[c]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_shape_is_exact_on_every_path)};
    return RUN_WITH_KERNELS(tests);
}
