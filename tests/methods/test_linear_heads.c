/* Fits in explicit features: against the normal equations, optimality conditions, and the same fits through K. */
#include "support/primal.h"
#include "support/vector_paths.h"

#include <math.h>
#include <stdio.h>

static void assert_holds_weights(json_t *report, bool has_head)
{
    assert_true(json_is_true(json_at(report, "converged")));
    assert_int_equal(json_object_get(report, "feature_weights") != NULL, has_head);
    assert_int_equal(number_at(report, "support_vectors") == 0, has_head);
}

/* A row of outputs for each feature, without an intercept. */
static double *solve_normal_equations(const problem *data, double lambda)
{
    const size_t d = data->features, width = data->targets;
    double *matrix = zeroed(d * d, sizeof *matrix), *w = zeroed(d * width, sizeof *w);
    for (size_t i = 0; i < data->rows; i++)
        for (size_t j = 0; j < d; j++) {
            const double *x = data->x + i * d, weighted = data->weights[i] * x[j];
            for (size_t k = j; k < d; k++)
                matrix[j * d + k] += weighted * x[k];
            for (size_t o = 0; o < width; o++)
                w[j * width + o] += weighted * data->y[i * width + o];
        }
    for (size_t j = 0; j < d; j++) {
        matrix[j * d + j] += lambda;
        for (size_t k = 0; k < j; k++)
            matrix[j * d + k] = matrix[k * d + j];
    }
    solve_plainly(matrix, d, w, width);
    return w;
}

/* The first is large enough for single precision, and the offset of the second is too much for that. */
static void ridge_solves_the_normal_equations(void **state)
{
    const struct {
        problem shape;
        double offset;
    } cases[] = {{{3000, 451, .targets = 11, .weighted = true}},
                 {{3000, 451, .targets = 2}, 300},
                 {{250, 5, .targets = 53}},
                 {{401, 37}}};
    (void)state;
    for (size_t c = 0; c < COUNT(cases); c++) {
        const problem data = make_problem(cases[c].shape);
        for (size_t k = 0; k < data.rows * data.features; k++)
            data.x[k] += cases[c].offset;
        const double *w = solve_normal_equations(&data, 0.5);
        for (size_t path = 0; path < (cases[c].offset > 0 ? 1 : vector_path_count()); path++) {
            use_vector_path(path);
            assert_holds_weights(fit_problem(&data, "method=krr lambda=0.5 no-intercept"), true);
            const problem fresh = new_rows(&data, 21);
            for (size_t k = 0; k < fresh.rows * data.features; k++)
                fresh.x[k] += cases[c].offset;
            const grid found = predict_problem(&fresh, "");
            for (size_t at = 0; at < fresh.rows * data.targets; at++) {
                double sum = 0;
                for (size_t k = 0; k < data.features; k++)
                    sum += fresh.x[at / data.targets * data.features + k] * w[k * data.targets + at % data.targets];
                assert_near(found.values[at], sum, 2e-6);
            }
        }
        use_vector_path(vector_path_count() - 1);
    }
}

/* At the optimum lambda w = sum weight (y - mean) x for each output, and the errors add up to 0. */
static void likelihoods_have_no_gradient(void **state)
{
    const problem shapes[] = {{4000, 200, 2}, {2000, 101, 19, .weighted = true}, {3000, 250, 0, .targets = 2}};
    (void)state;
    for (size_t c = 0; c < COUNT(shapes); c++) {
        const problem data = make_problem(shapes[c]);
        const size_t width = outputs_of(&data), d = data.features;
        for (size_t k = 0; k < data.rows * data.targets && !data.classes; k++)
            data.y[k] = floor(exp(data.y[k]));
        assert_holds_weights(
            fit_problem(&data, data.classes ? "method=logistic lambda=0.1" : "method=poisson lambda=0.1"), true);
        const grid w = grid_in(run_ok("kmodel --weights --digits 17 model").out, 1),
                   means = predict_problem(&data, data.classes ? "probability" : "");
        assert_int_equal(w.rows, d);
        for (size_t o = 0; o < width; o++)
            for (size_t k = 0; k <= d; k++) {
                double gradient = k < d ? 0.1 * cell(w, k, 1 + o) : 0;
                for (size_t i = 0; i < data.rows; i++)
                    gradient += data.weights[i] * (cell(means, i, means.columns - width + o) - target_at(&data, i, o)) *
                                (k < d ? data.x[i * d + k] : 1);
                assert_near(gradient, 0, 1e-7 * (double)data.rows);
            }
    }
}

/* The first rows are sorted by length, the second have only a diagonal, and the classes of the others fill part of a
 * vector, and several. */
static void sparse_rows_reach_the_minimum_of_dense_ones(void **state)
{
    const problem shapes[] = {{12000, 40, 2, .zeros = 0.8},
                              {300, 600, 2, .zeros = 0.9},
                              {800, 500, 3, .zeros = 0.8},
                              {500, 200, 21, .zeros = 0.8},
                              {300, 200, 70, .zeros = 0.8}};
    (void)state;
    for (size_t c = 0; c < COUNT(shapes); c++) {
        const problem data = make_problem(shapes[c]);
        const double minimum = number_at(fit_problem(&data, "method=logistic lambda=0.5"), "objective");
        const grid expected = predict_problem(&data, "probability");
        write_sparse(&data, NULL, "rows.svm");
        for (size_t path = c < 2 ? vector_path_count() - 1 : 0; path < vector_path_count(); path++) {
            use_vector_path(path);
            json_t *report = fit_file("rows.svm", "method=logistic lambda=0.5 kernel=linear");
            assert_holds_weights(report, true);
            assert_near(number_at(report, "objective"), minimum, 1e-9 * minimum);
            assert_grids_near(grid_in(run_ok("kpredict --probability --digits 9 rows.svm model").out, 1), expected,
                              1e-4);
        }
    }
}

/* The last letter of the new strings, and the last index of the new sparse rows, are in no training row. */
static void write_files(void)
{
    const problem table = make_problem((problem){150, 4, .targets = 2, .weighted = true}), fresh = new_rows(&table, 9),
                  sparse = make_problem((problem){120, 30, .zeros = 0.8}),
                  wider = make_problem((problem){9, 31, .zeros = 0.3, .seed = 1});
    write_table(&table, "table.csv");
    write_table(&fresh, "new-table.csv");
    write_sparse(&sparse, NULL, "rows.svm");
    write_sparse(&wider, NULL, "new-rows.svm");
    for (unsigned is_new = 0, state = 1; is_new < 2; is_new++) {
        FILE *file = fopen(is_new ? "new-strings.csv" : "strings.csv", "w");
        fputs("s,y\n", file);
        for (size_t i = 0; i < (is_new ? 9 : 200); i++) {
            for (size_t k = 0; k < 8; k++)
                fputc("ACGTN"[((state = state * 1103515245 + 12345) >> 16) % (4 + is_new)], file);
            fprintf(file, ",%g\n", sin((double)i));
        }
        assert_int_equal(fclose(file), 0);
    }
}

#define TABLE "--target y1,y2 --weight w "
static const struct {
    const char *file, *options;
} maps[] = {
    {"table.csv", TABLE "--kernel linear"},
    {"table.csv", TABLE "--kernel '3*poly(2, 0.5, 1) + normalize(linear + 1) + map(sin(x[x1]))'"},
    {"rows.svm", "--kernel linear"},
    {"strings.csv", "--kernel 'normalize(spectrum(2)) + spectrum(1)/4'"},
};

static void a_process_has_the_posterior_of_its_rows(void **state)
{
    (void)state;
    write_files();
    for (size_t c = 0; c < COUNT(maps); c++) {
        grid found[2];
        double likelihoods[2];
        for (size_t has_head = 0; has_head < 2; has_head++) {
            json_t *report = json_in(run_ok("kfit --json --method gp --noise 0.3 --solver %s %s %s model",
                                            has_head ? "auto" : "cholesky", maps[c].options, maps[c].file)
                                         .out);
            assert_holds_weights(report, has_head);
            likelihoods[has_head] = number_at(report, "log_marginal_likelihood");
            found[has_head] = grid_in(
                run_ok("kpredict --digits 17 --std --interval 0.9 --samples 2 --terms new-%s model", maps[c].file).out,
                0);
        }
        assert_near(likelihoods[1], likelihoods[0], 1e-8);
        assert_grids_near(found[1], found[0], 1e-6);
    }
}

static void folds_share_their_products(void **state)
{
    const char *const searches[] = {"--lambda 2 --cv 5", "--grid lambda=0.01,1,100 --cv 4",
                                    "--grid lambda=0.1,10 --cv loo"};
    (void)state;
    write_files();
    for (size_t c = 0; c < COUNT(maps); c++)
        for (size_t s = 0; s < COUNT(searches); s++) {
            double scores[2];
            for (size_t has_head = 0; has_head < 2; has_head++)
                scores[has_head] =
                    number_at(json_in(run_ok("kfit --json --method krr %s --solver %s %s %s model", searches[s],
                                             has_head ? "auto" : "cholesky", maps[c].options, maps[c].file)
                                          .out),
                              "cv.score");
            assert_near(scores[1], scores[0], 1e-9);
        }
}

static void wide_sparse_rows_are_iterated(void **state)
{
    (void)state;
    const problem data = make_problem((problem){500, 2500, 3, .zeros = 0.98});
    write_sparse(&data, NULL, "wide.svm");
    json_t *report = json_in(run_ok("kfit --json --method krr --classify -t 0 --tolerance 1e-10 wide.svm head").out);
    assert_holds_weights(report, true);
    assert_true(number_at(report, "iterations") > 1);
    run_ok("kfit --method krr --classify -t 0 --solver cholesky wide.svm rows");
    assert_grids_near(grid_in(run_ok("kmodel --weights --digits 17 head").out, 1),
                      grid_in(run_ok("kmodel --weights --digits 17 rows").out, 1), 1e-8);
    for (size_t k = 0; k < 2; k++) /* a kernel that is written so has no known features */
        run_ok("kfit --method logistic --lambda 1e-4 --tolerance 1e-9 --kernel '%s' wide.svm m%zu",
               k ? "linear" : "dot + 0*rbf(1)", k);
    assert_grids_near(grid_in(run_ok("kpredict --decision wide.svm m1").out, 1),
                      grid_in(run_ok("kpredict --decision wide.svm m0").out, 1), 1e-3);
    run_refused("--weights shows them", "kmodel --coefficients head");
}

static void explanations_are_those_of_the_rows(void **state)
{
    (void)state;
    write_files();
    const problem common = make_problem((problem){120, 6, .zeros = 0.3}); /* every index is explained in every row */
    write_sparse(&common, NULL, "rows.svm");
    for (size_t c = 0; c < 3; c++) {
        grid found[2];
        for (size_t has_head = 0; has_head < 2; has_head++)
            found[has_head] =
                grid_in(run_ok("kfit -q --method krr --solver %s %s %s model && head -5 %s | kpredict "
                               "--explain - model | tr : ,",
                               has_head ? "auto" : "cholesky", maps[c].options, maps[c].file, maps[c].file)
                            .out,
                        1);
        assert_grids_near(found[1], found[0], 2e-3);
    }
}

int main(void)
{
    use_plain_fits();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ridge_solves_the_normal_equations),
        cmocka_unit_test(likelihoods_have_no_gradient),
        cmocka_unit_test(a_process_has_the_posterior_of_its_rows),
        cmocka_unit_test(folds_share_their_products),
        cmocka_unit_test(wide_sparse_rows_are_iterated),
        cmocka_unit_test(explanations_are_those_of_the_rows),
        cmocka_unit_test(sparse_rows_reach_the_minimum_of_dense_ones),
    };
    return RUN_IN_FOLDER(tests);
}
