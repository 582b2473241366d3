/* Kernel PCA against ordinary PCA, and against every eigenpair of the centred matrix. */
#include "support/primal.h"

#include <lapacke.h>
#include <math.h>

/* Rising; the matrix's columns become the eigenvectors. */
static double *eigenvalues_of(double *matrix, size_t order)
{
    double *values = zeroed(order, sizeof *values);
    assert_int_equal(LAPACKE_dsyev(LAPACK_ROW_MAJOR, 'V', 'U', (lapack_int)order, matrix, (lapack_int)order, values),
                     0);
    return values;
}

static void centre_columns(double *values, size_t rows, const double *training, size_t training_rows, size_t columns)
{
    for (size_t k = 0; k < columns; k++) {
        double mean = 0;
        for (size_t i = 0; i < training_rows; i++)
            mean += training[i * columns + k] / (double)training_rows;
        for (size_t i = 0; i < rows; i++)
            values[i * columns + k] -= mean;
    }
}

static double *centred_gram(const problem *rows, const problem *data)
{
    const size_t n = data->rows;
    double *gram = plain_gram(rows, data);
    centre_columns(gram, rows->rows, plain_gram(data, data), n, n);
    for (double *row = gram; row < gram + rows->rows * n; row += n)
        centre_columns(row, n, row, n, 1);
    return gram;
}

/* A coordinate should be a row of `centred` times the column of `axes`, up to the sign that the training rows fix. */
static void check_component(grid trained, grid found, size_t c, grid centred, const double *axes, double scale)
{
    const size_t m = centred.columns;
    double *expected = zeroed(found.rows, sizeof *expected), agreement = 0, farthest = 0;
    for (size_t j = 0; j < found.rows; j++) {
        for (size_t k = 0; k < m; k++)
            expected[j] += cell(centred, j, k) * axes[k * m + m - 1 - c] * scale;
        agreement += expected[j] * cell(found, j, c);
    }
    for (size_t j = 0; j < found.rows; j++)
        assert_near(cell(found, j, c), copysign(1, agreement) * expected[j], 1e-6);
    for (size_t i = 0; i < trained.rows; i++)
        farthest = fabs(cell(trained, i, c)) > fabs(farthest) + 1e-9 ? cell(trained, i, c) : farthest;
    assert_true(farthest > 0);
}

static void linear_is_ordinary_pca(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        size_t wanted;
        double offset;
    } examples[] = {{{200, 6, 3, {LINEAR}}, 3}, {{90, 3, 2, {LINEAR}}, 7}, {{150, 3, 2, {LINEAR}}, 2, 1e4}};
    for (size_t k = 0; k < COUNT(examples); k++) {
        const problem data = make_problem(examples[k].shape), test = new_rows(&data, 10);
        const size_t d = data.features, kept = examples[k].wanted < d ? examples[k].wanted : d;
        for (size_t i = 0; i < data.rows + test.rows; i++)
            *(i < data.rows ? &data.x[i * d] : &test.x[(i - data.rows) * d]) += examples[k].offset;
        json_t *report = fit_problem(&data, text_of("method=pca components=%zu", examples[k].wanted));
        if (kept < examples[k].wanted)
            assert_contains(last_talk(), "only 3 of the 7 components");
        assert_true(json_is_true(json_at(report, "converged")) && number_at(report, "iterations") < 10);
        const grid trained = predict_problem(&data, ""), found = predict_problem(&test, "");
        assert_int_equal(found.columns, kept);
        centre_columns(test.x, test.rows, data.x, data.rows, d);
        centre_columns(data.x, data.rows, data.x, data.rows, d);
        double *scatter = zeroed(d * d, sizeof *scatter);
        for (size_t at = 0; at < data.rows * d * d; at++)
            scatter[at % (d * d)] += data.x[at / d] * data.x[at / (d * d) * d + at % d];
        const double *values = eigenvalues_of(scatter, d);
        for (size_t c = 0; c < kept; c++) {
            assert_near(number_at(report, text_of("eigenvalues.%zu", c)), values[d - 1 - c], 1e-7 * values[d - 1]);
            check_component(trained, found, c, (grid){test.rows, d, test.x}, scatter, 1);
        }
    }
}

static void the_leading_pairs_are_those_of_a_dense_solve(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        size_t wanted, kept;
    } examples[] = {
        {{2, 2, 0, {RBF, 0.5}}, 2, 1},
        {{3, 2, 0, {RBF, 0.5}}, 2, 2},
        {{7, 2, 0, {RBF, 0.5}, .duplicates = 2}, 9, 4},
        {{14, 3, 0, {RBF, 0.5}}, 5, 5},
        {{150, 8, 0, {RBF, 0.5}}, 4, 4},   /* a flat spectrum, which takes restarts */
        {{300, 8, 0, {RBF, 0.5}}, 30, 30}, /* so many start from a dense solve */
        {{320, 8, 0, {RBF, 0.5}}, 20, 20}, /* products that are narrower than a block */
        {{70, 3, 3, {SIGMOID, 0.5, -1}}, 2, 2},
    };
    for (size_t k = 0; k < COUNT(examples); k++) {
        const problem data = make_problem(examples[k].shape), test = new_rows(&data, 10);
        const size_t n = data.rows;
        json_t *report = fit_problem(&data, text_of("method=pca components=%zu", examples[k].wanted));
        const grid trained = predict_problem(&data, ""), found = predict_problem(&test, "");
        double *axes = centred_gram(&data, &data);
        const double *values = eigenvalues_of(axes, n);
        assert_int_equal(found.columns, examples[k].kept);
        for (size_t c = 0; c < found.columns; c++) {
            assert_near(number_at(report, text_of("eigenvalues.%zu", c)), values[n - 1 - c], 1e-11);
            check_component(trained, found, c, (grid){test.rows, n, centred_gram(&test, &data)}, axes,
                            1 / sqrt(values[n - 1 - c]));
        }
    }
}

/* Far apart, the points have K = I, and every eigenvalue of the centred matrix is 1. */
static void many_equal_eigenvalues_are_all_found(void **state)
{
    (void)state;
    const problem data = make_problem((problem){200, 8, 0, {RBF, 1e4}});
    json_t *report = fit_problem(&data, "method=pca components=40");
    assert_true(json_is_true(json_at(report, "converged")));
    for (size_t c = 0; c < 40; c++)
        assert_near(number_at(report, text_of("eigenvalues.%zu", c)), 1, 1e-12);
}

/* Equal groups, far apart, have one eigenvalue of the groups' size for each but one. Others lie just below. */
static void more_copies_than_a_product_has_columns_are_found(void **state)
{
    (void)state;
    enum { EQUAL_GROUPS = 25, SIZE = 16, GROUPS = 34, WANTED = EQUAL_GROUPS - 1 };
    const problem data = make_problem((problem){GROUPS * SIZE - 45, 1, 0, {RBF, 100}});
    for (size_t group = 0, i = 0; group < GROUPS; group++)
        for (size_t k = group < EQUAL_GROUPS ? 0 : group + 1 - EQUAL_GROUPS; k < SIZE; k++)
            data.x[i++] = (double)group;
    json_t *report = fit_problem(&data, text_of("method=pca components=%d", WANTED));
    for (size_t c = 0; c < WANTED; c++)
        assert_near(number_at(report, text_of("eigenvalues.%zu", c)), SIZE, 1e-9);
}

/* Points evenly round a circle have a circulant matrix, whose eigenvalues come in pairs. */
static void repeated_eigenvalues_get_orthogonal_components(void **state)
{
    (void)state;
    const problem data = make_problem((problem){120, 2, 0, {RBF, 2}});
    for (size_t i = 0; i < data.rows; i++) {
        data.x[2 * i] = cos(M_PI * (double)i / 60);
        data.x[2 * i + 1] = sin(M_PI * (double)i / 60);
    }
    json_t *report = fit_problem(&data, "method=pca components=5");
    const grid found = predict_problem(&data, "");
    const double *gram = plain_gram(&data, &data);
    for (size_t a = 0; a < 5; a++)
        for (size_t b = 0, frequency = a / 2 + 1; b < 5; b++) {
            double value = 0, product = 0;
            for (size_t i = 0; i < data.rows; i++) {
                value += gram[i] * cos(M_PI * (double)(frequency * i) / 60);
                product += cell(found, i, a) * cell(found, i, b);
            }
            assert_near(number_at(report, text_of("eigenvalues.%zu", a)), value, 1e-10);
            assert_near(product, a == b ? value : 0, 1e-9);
        }
}

/* As gamma falls, the centred rbf matrix tends to 2 gamma times the linear one. */
static void a_matrix_that_is_nearly_constant_converges_to_its_rounding(void **state)
{
    (void)state;
    problem data = make_problem((problem){200, 3, 2, {LINEAR}});
    const double linear = number_at(fit_problem(&data, "method=pca"), "eigenvalues.1");
    data.kernel = (textbook_kernel){RBF, 1e-11};
    json_t *report = fit_problem(&data, "method=pca");
    assert_true(json_is_true(json_at(report, "converged")) && number_at(report, "iterations") < 10);
    assert_near(number_at(report, "eigenvalues.1") / 2e-11, linear, 1e-5 * linear);
}

static void only_positive_eigenvalues_are_kept(void **state)
{
    (void)state;
    write_file("train.csv", "x\n1\n2\n4\n");
    const outcome fit =
        run_ok("kfit --json --method pca --components 3 --scale none --kernel 'sigmoid(0.5)' train.csv model");
    assert_contains(fit.err, "only 1 of the 3 components");
    assert_near(number_at(json_in(fit.out), "eigenvalues.0"), 0.034976236812, 1e-12);
    const char *text = run_ok("kpredict train.csv model").out;
    const grid found = grid_in(text, 1);
    assert_contains(text, "pc1\n");
    assert_near(plain_dot(found.values, found.values, 3), 0.034976236812, 1e-12);
    for (size_t k = 0; k < 2; k++) {
        write_file("train.csv", k ? "x\n3\n" : "x\n3\n3\n3\n");
        assert_contains(talk_of_fit("train.csv", "method=pca"), "error: ");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(linear_is_ordinary_pca),
                                       cmocka_unit_test(the_leading_pairs_are_those_of_a_dense_solve),
                                       cmocka_unit_test(many_equal_eigenvalues_are_all_found),
                                       cmocka_unit_test(more_copies_than_a_product_has_columns_are_found),
                                       cmocka_unit_test(repeated_eigenvalues_get_orthogonal_components),
                                       cmocka_unit_test(a_matrix_that_is_nearly_constant_converges_to_its_rounding),
                                       cmocka_unit_test(only_positive_eigenvalues_are_kept)};
    return RUN_IN_FOLDER(tests);
}
