/* The CUDA back end against entries from the CPU, summed by plain loops. gram_device runs it on plain_device.c, and
 * gram_device_cuda on a GPU. */
#include "support/kernels.h"

#include "gram/cuda/device.h"
#include "gram/symmetric.h"

#include <dlfcn.h>
#include <math.h>

/* There are enough points for the GPU to take the operator. A check uses only `rows` and `columns` of them. */
typedef struct {
    const char *name;
    size_t points, features, rows, columns, outputs;
    double density; /* under 1, the points are stored sparse, and the left ones lack the last tenth of the features */
    double offset;
    size_t kernel_count;
} shape;

static const char *const kernels[] = {
    "rbf(0.05)",
    "2*laplacian(0.05) + 1/(1 + dist^2) - tanh(0.01*dot)",
    "normalize(poly(7, 0.01, 1)) + acos(normalize(dot))*x[1]",
    "log(1 + dist)^1.5 + abs(sin(l1)) + atan(dot) + asin(cos(dist)/2) + sinh(z[2]/(1 + l1))/cosh(1/(1 + dist))",
    "min(x[1], z[1]) + max(x[2], z[3]) + (x[1] == z[1]) + on(rbf(0.3), 2, 3)",
    "exp(on(agreement([0.5, 0.25, 2]), 1, 2, 3) - dist)",
};

static const shape shapes[] = {
    {"few features", 3000, 5, 530, 471, 3, 1, 0, COUNT(kernels)},
    {"a large offset", 3000, 17, 390, 385, 2, 1, 1e6, 1},
    {"many features", 1800, 131, 67, 449, 19, 1, 0, COUNT(kernels)},
    {"a dozen features", 2400, 12, 530, 700, 1, 1, 0, 1},
    {"as wide as an image", 500, 785, 70, 130, 2, 1, 0, 1},
    {"one row", 900, 131, 1, 385, 2, 1, 0, 2},
    {"sparse", 3000, 60, 430, 470, 5, 0.1, 0, 3},
    {"sparse and wide", 1300, 300, 65, 400, 2, 0.2, 0, 2},
    {"several pieces of rows", KM_PIECE_ROWS + 70, 66, KM_PIECE_ROWS + 70, 5, 2, 1, 0, 1},
    {"several pieces of columns", KM_PIECE_COLUMNS + 70, 66, 3, KM_PIECE_COLUMNS + 70, 2, 1, 0, 1},
    {"many outputs", 1300, 70, 600, 100, 500, 1, 0, 1},
    {"more outputs than the GPU takes", 1300, 70, 20, 390, 600, 1, 0, 1},
};

static const km_points *draw_points(const shape *s, size_t used_features, km_random *random)
{
    double *values = km_alloc(kernel_arena(), s->points * s->features, sizeof *values);
    for (size_t k = 0; k < s->points * s->features; k++)
        if (k % s->features < used_features && (k % s->features == 0 || km_random_unit(random) < s->density))
            values[k] = km_random_normal(random) * 2 / sqrt((double)s->features * s->density) + s->offset;
    for (size_t k = 2; k < s->points * s->features; k += s->features) /* so that some agree */
        values[k] = round(8 * values[k]) / 8;
    return points_of(values, s->points, s->features, s->density < 1);
}

static double *normal_values(size_t count, km_random *random)
{
    double *values = km_alloc(kernel_arena(), count, sizeof *values);
    for (size_t k = 0; k < count; k++)
        values[k] = km_random_normal(random);
    return values;
}

/* Row r adds to r % 3 outputs, or as `dense` to all. */
static km_weights sparse_weights(size_t rows, size_t outputs, const double *values, double *dense)
{
    const km_weights weights = {km_alloc(kernel_arena(), rows + 1, sizeof(size_t)),
                                km_alloc(kernel_arena(), 2 * rows, sizeof(uint32_t)), (double *)values};
    for (size_t r = 0, k = 0; r < rows; weights.starts[++r] = k)
        for (; k < weights.starts[r] + r % 3; k++) {
            weights.outputs[k] = (uint32_t)(k * 7 % outputs);
            dense[r * outputs + weights.outputs[k]] += values[k];
        }
    return weights;
}

typedef struct {
    const km_gram *gram;
    km_precision precision;
    const uint32_t *ids;
    size_t rows, columns;
    const double *entries; /* the CPU's, in double */
} reference;

/* In single precision, the estimate that the solvers rely on. */
static double slack_of(const reference *known, size_t r, size_t j)
{
    const double size = 1 + fabs(known->entries[r * known->columns + j]);
    return known->precision == KM_SINGLE ? km_gram_errors(known->gram)[known->ids[j]] : 1e-11 * size;
}

/* `sums` started at `start`. */
static void check_sums(const reference *known, const double *weights, size_t outputs, double start, const double *sums)
{
    for (size_t j = 0; j < known->columns; j++)
        for (size_t o = 0; o < outputs; o++) {
            double sum = start, slack = 0;
            for (size_t r = 0; r < known->rows; r++) {
                sum += weights[r * outputs + o] * known->entries[r * known->columns + j];
                slack += fabs(weights[r * outputs + o]) * slack_of(known, r, j);
            }
            assert_near(sums[j * outputs + o], sum, slack);
        }
}

static double *filled(size_t count, double value)
{
    double *values = km_alloc(kernel_arena(), count, sizeof *values);
    for (size_t k = 0; k < count; k++)
        values[k] = value;
    return values;
}

static void check_calls(const reference *known, const uint32_t *rows, size_t outputs, km_random *random)
{
    const size_t m = known->rows, n = known->columns;
    const km_columns *columns = NULL;
    const double *values = normal_values(2 * m, random);
    double *block = filled(m * n, NAN), *sums = filled(n, 1), *spread = filled(n * outputs, 1),
           *dense = filled(m * outputs, 0);
    const km_weights weights = sparse_weights(m, outputs, values, dense);
    assert_ok(km_columns_prepare(kernel_arena(), known->gram, known->precision, known->ids, n, &columns));
    assert_ok(km_columns_block(columns, rows, m, block, n));
    for (size_t k = 0; k < m * n; k++)
        assert_near(km_load_real(known->precision, block, k), known->entries[k], slack_of(known, k / n, k % n));
    assert_ok(km_columns_product(columns, rows, values, 0, sums));
    assert_ok(km_columns_product(columns, rows, values, m, sums));
    check_sums(known, values, 1, 1, sums);
    assert_ok(km_columns_sparse_product(columns, rows, &weights, m, outputs, spread));
    check_sums(known, dense, outputs, 1, spread);
}

/* The ranks take turns, and each adds its part to `user`. */
static bool add_part(void *user, double *values, size_t count)
{
    for (size_t k = 0; k < count; k++)
        values[k] = ((double *)user)[k] += values[k];
    return true;
}

static void check_symmetric(const reference *known, size_t nrhs, size_t rank_count, km_random *random)
{
    const double *in = normal_values(known->rows * nrhs, random);
    double *out = filled(known->rows * nrhs, NAN);
    km_ranks ranks = {kernel_context(), 0, rank_count, add_part, .user = filled(known->rows * nrhs, 0)};
    for (; ranks.own < rank_count; ranks.own++) {
        const km_subset on = {known->gram, known->ids, known->rows, rank_count > 1 ? &ranks : NULL};
        km_symmetric matrix;
        assert_ok(km_symmetric_create(kernel_arena(), on, KM_READ_MANY_PASSES, SIZE_MAX, &matrix));
        assert_int_equal(matrix.stored, 0);
        assert_ok(km_symmetric_multiply(&matrix, known->precision, in, nrhs, out));
    }
    check_sums(known, in, nrhs, 0, out);
}

static reference reference_for(const km_gram *const grams[2], const uint32_t *rows, size_t m, const uint32_t *ids,
                               size_t n)
{
    double *entries = filled(m * n, NAN);
    assert_true(km_gram_acceleration(grams[0]) == 1 && km_gram_acceleration(grams[1]) > 1);
    assert_ok(km_gram_block(grams[0], rows, m, ids, n, entries, n));
    return (reference){grams[1], KM_DOUBLE, ids, m, n, entries};
}

static km_precision precisions_of(const km_gram *gram)
{
    return km_gram_errors(gram) ? KM_PRECISIONS : KM_SINGLE;
}

static void check_shape(void **state)
{
    const shape *s = *state;
    km_random random = km_random_start(1, s->features);
    const km_points *left = draw_points(s, s->density < 1 ? s->features / 10 * 9 : s->features, &random),
                    *right = draw_points(s, s->features, &random);
    const uint32_t *rows = shuffled(s->points, &random), *ids = shuffled(s->points, &random);
    for (size_t k = 0; k < s->kernel_count; k++) {
        const km_program *program = &kernel_of(kernels[k], s->features)->program;
        const km_gram *square[2], *base = NULL, *joined[2];
        for (size_t device = 0; device < 2; device++) {
            use_device(device ? "cuda" : "cpu");
            assert_ok(km_gram_create(kernel_context(), kernel_arena(), program, left, KM_SINGLE, &square[device]));
            assert_ok(km_gram_create_left(kernel_context(), kernel_arena(), program, left, KM_SINGLE, &base));
            assert_ok(km_gram_join(kernel_arena(), k % 2 ? square[device] : base, right, &joined[device]));
        }
        assert_true(k > 0 || (km_gram_errors(square[1]) && km_gram_errors(joined[1])));
        reference across = reference_for(joined, rows, s->rows, ids, s->columns);
        for (; across.precision < precisions_of(across.gram); across.precision++)
            check_calls(&across, rows, s->outputs, &random);
        const size_t order = s->outputs > 100 ? 30 : 150;
        reference within = reference_for(square, ids, order, ids, order);
        for (; within.precision < precisions_of(within.gram); within.precision++) {
            check_symmetric(&within, 1, 1, &random);
            check_symmetric(&within, s->outputs, 1 + k % 3, &random);
        }
    }
    forget_kernels();
}

static const km_gram *operator_on_device(const char *kernel, shape s)
{
    km_random random = km_random_start(2, 0);
    const km_gram *gram = NULL;
    use_device("cuda");
    assert_ok(km_gram_create(kernel_context(), kernel_arena(), &kernel_of(kernel, s.features)->program,
                             draw_points(&s, s.features, &random), KM_SINGLE, &gram));
    return gram;
}

static void an_entry_that_is_not_finite_names_its_rows(void **state)
{
    (void)state;
    enum { COLUMNS = 500 };
    const uint32_t rows[] = {COLUMNS, 7}, *ids = km_iota(kernel_arena(), COLUMNS);
    double out[2 * COLUMNS] = {0};
    const km_gram *gram = operator_on_device("1/dist", shapes[2]);
    assert_true(km_gram_acceleration(gram) > 1);
    assert_int_equal(km_gram_block(gram, rows, 2, ids, COLUMNS, out, COLUMNS), KM_ENUMERIC);
    assert_contains(km_context_error(kernel_context()), "divides by zero between row 8 and row 8");
    assert_int_equal(km_gram_product(gram, KM_DOUBLE, rows, (double[]){1, 0}, 2, ids, COLUMNS, out), KM_ENUMERIC);
    assert_ok(km_gram_block(gram, rows, 1, ids, COLUMNS, out, COLUMNS));
}

extern atomic_size_t plain_device_room __attribute__((weak)), plain_device_refusals __attribute__((weak));

static void threads_wait_for_a_channel_where_few_fit(void **state)
{
    enum { ROWS = 1200 }; /* six pieces */
    (void)state;
    if (!&plain_device_room)
        skip();
    const size_t threads = km_context_threads(kernel_context()), bytes = (size_t)ROWS * ROWS * sizeof(double);
    const uint32_t *ids = km_iota(kernel_arena(), ROWS);
    double *roomy = km_alloc(kernel_arena(), 1, bytes), *tight = km_alloc(kernel_arena(), 1, bytes);
    km_context_set_threads(kernel_context(), 6);
    const km_gram *gram = operator_on_device("rbf(0.05)", shapes[2]);
    assert_ok(km_gram_block(gram, ids, ROWS, ids, ROWS, roomy, ROWS));
    plain_device_room = 1;
    assert_ok(km_gram_block(operator_on_device("rbf(0.05)", shapes[2]), ids, ROWS, ids, ROWS, tight, ROWS));
    assert_true(plain_device_refusals > 0);
    assert_memory_equal(tight, roomy, bytes);
    plain_device_room = 0;
    assert_int_equal(km_gram_block(gram, ids, ROWS, ids, ROWS, tight, ROWS), KM_ESYSTEM);
    assert_contains(km_context_error(kernel_context()), "out of memory");
    plain_device_room = SIZE_MAX;
    km_context_set_threads(kernel_context(), threads);
}

static bool remember(void *user, km_event event, const char *text, double done)
{
    (void)done;
    if (event == KM_NOTE)
        *(const char **)user = text_of("%s%s\n", *(const char **)user, text);
    return false;
}

static void the_cpu_keeps_what_does_not_suit_the_gpu(void **state)
{
    (void)state;
    const char *notes = "";
    const shape small = {"", 100, 5, .density = 1}, very_sparse = {"", 1500, 1500, .density = 0.01};
    use_device("cuda");
    km_context_set_callback(kernel_context(), remember, (void *)&notes);
    assert_true(km_gram_acceleration(operator_on_device("rbf(1)", small)) == 1);
    assert_non_null(km_gram_factor(operator_on_device("linear", shapes[2])));
    assert_string_equal(notes, "");
    for (size_t times = 0; times < 2; times++)
        assert_true(km_gram_acceleration(operator_on_device("rbf(1)", very_sparse)) == 1);
    assert_string_equal(
        notes, "the GPU does not take rows that are very sparse or very wide, so the CPU computes this kernel\n");
    km_context_set_callback(kernel_context(), NULL, NULL);
    assert_int_equal(km_context_set_device(kernel_context(), "gpu"), KM_EOPTION);
}

/* The runtime's current device is that of the driver's current context, so one GPU and a second context show it. */
static void the_caller_keeps_its_current_device(void **state)
{
    (void)state;
    use_device("cuda");
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), *own = NULL, *current = NULL;
    if (!driver)
        skip();
    int (*create)(void **, unsigned, int) = dlsym(driver, "cuCtxCreate_v2"),
                                     (*destroy)(void *) = dlsym(driver, "cuCtxDestroy_v2"),
                                     (*get_current)(void **) = dlsym(driver, "cuCtxGetCurrent");
    const uint32_t *ids = km_iota(kernel_arena(), shapes[2].points);
    assert_int_equal(get_current(&current), 0);
    assert_null(current);
    assert_int_equal(create(&own, 0, 0), 0);
    assert_ok(km_gram_product(operator_on_device("rbf(0.05)", shapes[2]), KM_DOUBLE, ids, filled(shapes[2].points, 1),
                              shapes[2].points, ids, shapes[2].points, filled(shapes[2].points, 0)));
    forget_kernels();
    assert_int_equal(get_current(&current), 0);
    assert_ptr_equal(current, own);
    assert_int_equal(destroy(own), 0);
}

int main(void)
{
    struct CMUnitTest tests[COUNT(shapes) + 4] = {cmocka_unit_test(the_caller_keeps_its_current_device),
                                                  cmocka_unit_test(an_entry_that_is_not_finite_names_its_rows),
                                                  cmocka_unit_test(threads_wait_for_a_channel_where_few_fit),
                                                  cmocka_unit_test(the_cpu_keeps_what_does_not_suit_the_gpu)};
    for (size_t k = 0; k < COUNT(shapes); k++)
        tests[k + 4] = (struct CMUnitTest){shapes[k].name, check_shape, .initial_state = (void *)&shapes[k]};
    return RUN_WITH_KERNELS(tests);
}
