/* The kernels of codes, `matches` and `agreement`, against a plain loop. */
#include "support/kernels.h"
#include "support/vector_paths.h"

#include <math.h>

enum { ROWS = 77, FEATURES = 5 };

static const struct {
    const char *source;
    double weights[FEATURES];
    bool exponential;
} kernels[] = {
    {"matches", {1, 1, 1, 1, 1}},
    {"agreement", {1, 1, 1, 1, 1}},
    {"agreement(0.3)", {0.3, 0.3, 0.3, 0.3, 0.3}},
    {"agreement([0.5, 0, 2, 0.125, 3])", {0.5, 0, 2, 0.125, 3}},
    {"on(matches, 2, 4)", {0, 1, 0, 1, 0}},
    {"on(agreement([2, 0.25]), 1, 5) + on(agreement(3), 3)", {2, 0, 3, 0, 0.25}},
    {"on(agreement([2, 0.25]), 4, 2)", {0, 0.25, 0, 2, 0}},
    {"exp(agreement([0.5, 0.1, 0.2, 0.3, 0.4]))", {0.5, 0.1, 0.2, 0.3, 0.4}, true},
};

/* Many are 0. The last feature's are far from it, and next to each other. */
static const double *draw_codes(void)
{
    km_random random = km_random_start(3, 0);
    double *x = zeroed(ROWS, FEATURES * sizeof *x);
    for (size_t k = 0; k < (size_t)ROWS * FEATURES; k++)
        if (km_random_unit(&random) < 0.4)
            x[k] = (k % FEATURES == FEATURES - 1 ? 999999 : -1) + (double)km_random_below(&random, 4);
    return x;
}

static void check_kernel(size_t k, const double *x, bool sparse, km_precision precision)
{
    const uint32_t *ids = km_iota(kernel_arena(), ROWS);
    const km_gram *gram = NULL;
    double block[ROWS][ROWS], factors[ROWS], sums[ROWS] = {0};
    for (size_t i = 0; i < ROWS; i++)
        factors[i] = sin((double)i);
    assert_ok(km_gram_create(kernel_context(), kernel_arena(), &kernel_of(kernels[k].source, FEATURES)->program,
                             points_of(x, ROWS, FEATURES, sparse), precision, &gram));
    assert_ok(km_gram_block(gram, ids, ROWS, ids, ROWS, &block[0][0], ROWS));
    assert_ok(km_gram_product(gram, precision, ids, factors, ROWS, ids, ROWS, sums));
    for (size_t j = 0; j < ROWS; j++) {
        double sum = 0;
        for (size_t i = 0; i < ROWS; i++) {
            double entry = 0;
            for (size_t f = 0; f < FEATURES; f++)
                entry += x[i * FEATURES + f] == x[j * FEATURES + f] ? kernels[k].weights[f] : 0;
            entry = kernels[k].exponential ? exp(entry) : entry;
            assert_near(block[i][j], entry, 1e-12);
            sum += factors[i] * entry;
        }
        assert_near(km_gram_diagonal(gram, KM_LEFT)[j], block[j][j], 1e-12);
        assert_near(sums[j], sum, precision == KM_SINGLE ? 1e-4 : 1e-11);
    }
}

static void entries_and_products_count_equal_features(void **state)
{
    (void)state;
    const double *x = draw_codes();
    for (size_t path = 0; path < vector_path_count(); path++) {
        use_vector_path(path);
        for (size_t k = 0; k < COUNT(kernels); k++)
            for (int way = 0; way < 4; way++)
                check_kernel(k, x, way % 2, way / 2 ? KM_SINGLE : KM_DOUBLE);
        forget_kernels();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(entries_and_products_count_equal_features)};
    return RUN_WITH_KERNELS(tests);
}
