/* Products with the symmetric matrix against plain loops, however much of it is stored. */
#include "support/kernels.h"
#include "support/problem.h"

#include "gram/symmetric.h"
#include "support/vector_paths.h"

enum { POINTS = 450, WIDTH = 3, TILE_BYTES = 192 * 192 * 8 };

static void check_products(const km_symmetric *matrix, const double *plain, const double *in)
{
    const size_t n = matrix->on.count;
    double *out = zeroed(n * WIDTH, sizeof *out);
    for (size_t width = 1; width <= WIDTH; width += 2) {
        assert_ok(km_symmetric_multiply(matrix, KM_DOUBLE, in, width, out));
        for (size_t at = 0; at < n * width; at++) {
            double image = 0;
            for (size_t j = 0; j < n; j++)
                image += plain[matrix->on.rows[at / width] * POINTS + matrix->on.rows[j]] * in[j * width + at % width];
            assert_near(out[at], image, 1e-12);
        }
    }
}

static void products_match_plain_loops(void **state)
{
    (void)state;
    static const struct {
        size_t count, tiles, stored;
    } examples[] = {{1, 0, 0}, {5, 9, 1}, {192, 0, 0}, {193, 9, 3}, {400, 0, 0}, {400, 2, 2}, {400, 4, 4}, {400, 9, 6}};
    const problem data = make_problem((problem){POINTS, WIDTH, 0, {RBF, 0.5}, .zeros = 0.3, .duplicates = 9});
    const double *plain = plain_gram(&data, &data);
    uint32_t rows[400];
    for (uint32_t i = 0; i < COUNT(rows); i++)
        rows[i] = 1 + i + i / 9;
    for (size_t k = 0; k < COUNT(examples); k++) {
        const km_gram *gram = NULL;
        km_symmetric matrix;
        assert_ok(km_gram_create(kernel_context(), kernel_arena(), &kernel_of("rbf(0.5)", WIDTH)->program,
                                 points_of(data.x, POINTS, WIDTH, k % 2), KM_DOUBLE, &gram));
        assert_ok(km_symmetric_create(kernel_arena(), (km_subset){gram, rows, examples[k].count, NULL},
                                      KM_READ_MANY_PASSES, examples[k].tiles * TILE_BYTES, &matrix));
        assert_int_equal(matrix.stored, examples[k].stored);
        check_products(&matrix, plain, data.x);
        forget_kernels();
    }
}

/* The widths fill part of a vector, and more than one band, on every path. */
static void many_columns_match_plain_loops_in_both_precisions(void **state)
{
    (void)state;
    enum { ROWS = 203, MOST_COLUMNS = 37 };
    static const size_t widths[] = {2, 9, 16, MOST_COLUMNS};
    const problem data = make_problem((problem){ROWS, WIDTH, 0, {RBF, 0.5}});
    const double *plain = plain_gram(&data, &data), *in = make_problem((problem){ROWS, MOST_COLUMNS}).x;
    double *out = zeroed((size_t)ROWS * MOST_COLUMNS, sizeof *out);
    for (size_t k = 0; k < 2 * vector_path_count() * COUNT(widths); k++) {
        const size_t width = widths[k / 2 % COUNT(widths)];
        const bool stored = k % 2;
        bool rounded = false;
        const km_gram *gram = NULL;
        km_symmetric matrix;
        use_vector_path(k / 2 / COUNT(widths));
        assert_ok(km_gram_create(kernel_context(), kernel_arena(), &kernel_of("rbf(0.5)", WIDTH)->program,
                                 points_of(data.x, ROWS, WIDTH, false), KM_SINGLE, &gram));
        assert_ok(km_symmetric_create(kernel_arena(), (km_subset){gram, km_iota(kernel_arena(), ROWS), ROWS},
                                      stored ? KM_READ_MANY_PASSES : KM_READ_ONCE, 1 << 24, &matrix));
        assert_ok(km_symmetric_round(kernel_arena(), &matrix, width, 1 << 24, &rounded));
        assert_int_equal(rounded, stored && width >= 16);
        for (km_precision precision = 0; precision < KM_PRECISIONS; precision++) {
            assert_ok(km_symmetric_multiply(&matrix, precision, in, width, out));
            for (size_t at = 0; at < ROWS * width; at++) {
                double image = 0;
                for (size_t j = 0; j < ROWS; j++)
                    image += plain[at / width * ROWS + j] * in[j * width + at % width];
                assert_near(out[at], image, precision == KM_SINGLE ? 2e-5 : 1e-12);
            }
        }
        forget_kernels();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_match_plain_loops),
                                       cmocka_unit_test(many_columns_match_plain_loops_in_both_precisions)};
    return RUN_WITH_KERNELS(tests);
}
