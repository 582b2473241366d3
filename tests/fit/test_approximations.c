/* --nystrom and --fourier against exact fits, on the kernel or on the explicit features, and against the kernel itself.
 */
#include "support/primal.h"

#include <math.h>

/* A polynomial of degree 2 in 3 features has rank 10. With 80 rows an SVM uses SMO, and with more it does not. */
static void enough_landmarks_give_the_exact_fit(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        const char *options;
    } examples[] = {
        {{300, 3, .targets = 2, .duplicates = 40, .weighted = true}, "method=krr lambda=0.01 tolerance=1e-10"},
        {{300, 3}, "method=krr no-intercept tolerance=1e-10"},
        {{300, 3, 3, .zeros = 0.4}, "method=krr classify tolerance=1e-10"},
        {{80, 3, 2}, "method=svc cost=3 tolerance=1e-7"},
        {{400, 3, 2, .duplicates = 40, .weighted = true}, "method=svc cost=3 tolerance=1e-7"},
        {{400, 3, 3}, "method=svc class-weight=balanced tolerance=1e-7"},
        {{400, 3, .weighted = true}, "method=svr cost=2 epsilon=0.1 tolerance=1e-7"},
        {{300, 3, 2, .weighted = true}, "method=logistic lambda=0.1 tolerance=1e-10"},
        {{300, 3, 4}, "method=logistic lambda=0.1 tolerance=1e-10"},
        {{300, 3, .duplicates = 9}, "method=pca components=3"},
    };
    for (size_t k = 0; k < COUNT(examples); k++) {
        problem data = examples[k].shape;
        data.kernel = (textbook_kernel){POLY, 0.5, 1, 2};
        data = make_problem(data);
        const problem test = new_rows(&data, 50);
        fit_problem(&data, examples[k].options);
        const grid exact = predict_problem(&test, "decision");
        json_t *report = fit_problem(&data, text_of("nystrom=25 %s", examples[k].options));
        assert_near(number_at(report, "nystrom"), 10, 0);
        assert_near(number_at(report, "converged"), 1, 0);
        assert_near(number_at(report, "approximation_error"), 0, 1e-9);
        assert_grids_near(predict_problem(&test, "decision"), exact, 1e-4);
    }
}

static void a_fit_is_the_linear_one_on_the_features_that_kgram_writes(void **state)
{
    (void)state;
    static const char *const methods[] = {"krr --lambda 0.1 -e 1e-10", "svc -c 4 -e 1e-7", "svr -c 1 -p 0.2 -e 1e-7",
                                          "logistic -e 1e-10", "pca --components 3"};
    static const char *const bases[] = {"--kernel 'rbf(0.3)' --nystrom 20", "--kernel 'laplacian(0.2)' --fourier 24"};
    const problem data = make_problem((problem){350, 4, 2, .duplicates = 30});
    write_table(&data, "train.csv");
    for (size_t b = 0; b < COUNT(bases); b++) {
        run_ok("kgram %s --seed 3 --features --target y1 --keep y1 -o phi.csv train.csv", bases[b]);
        for (size_t m = 0; m < COUNT(methods); m++) {
            const char *fit = text_of("kfit -q --scale none --target y1 --method %s", methods[m]);
            const outcome linear = run_ok("%s --kernel linear phi.csv m && kpredict --decision phi.csv m", fit);
            const outcome direct =
                run_ok("%s %s --seed 3 train.csv m && kpredict --decision train.csv m", fit, bases[b]);
            assert_grids_near(grid_in(direct.out, 0), grid_in(linear.out, 0), 1e-4);
        }
    }
}

/* |K - Phi Phi'| / |K| */
static double relative_error(grid phi, grid kernel)
{
    double missed = 0, whole = 0;
    for (size_t i = 0; i < phi.rows; i++)
        for (size_t j = 0; j < phi.rows; j++) {
            const double near = plain_dot(phi.values + i * phi.columns, phi.values + j * phi.columns, phi.columns);
            missed += pow(cell(kernel, i, j) - near, 2);
            whole += pow(cell(kernel, i, j), 2);
        }
    return sqrt(missed / whole);
}

static void features_near_the_kernel_by_the_error_that_is_reported(void **state)
{
    (void)state;
    static const struct {
        const char *kernel, *basis;
        double most;
    } examples[] = {
        {"rbf(0.2)", "fourier 6000", 0.05},
        {"2*laplacian(0.2)", "fourier 6000", 0.05},
        {"matern(0.5, 3)", "fourier 6000", 0.05},
        {"matern(2.5, 2)", "fourier 6000", 0.05},
        {"rbf(0.1)*laplacian(0.1) + 3*rbf(0.5)", "fourier 6000", 0.06},
        {"rbf(0.2)", "nystrom 20", 0.05},
        {"rbf(0.2) + linear", "nystrom 500", 1e-9},
    };
    const problem data = make_problem((problem){40, 3, .duplicates = 8});
    write_table(&data, "train.csv");
    for (size_t k = 0; k < COUNT(examples); k++) {
        const char *kgram = text_of("kgram --target y1 --kernel '%s' train.csv", examples[k].kernel);
        json_t *report = json_in(run_ok("%s --json --features --%s -o phi.csv", kgram, examples[k].basis).out);
        const double error = relative_error(grid_in(read_file("phi.csv"), 0), grid_in(run_ok("%s", kgram).out, 0));
        assert_near(error, 0, examples[k].most);
        assert_near(number_at(report, "approximation_error"), error, 1e-9);
    }
}

static void folds_and_searches_score_as_exact_ones_do(void **state)
{
    (void)state;
    static const char *const searches[] = {"--method krr --cv 4 -e 1e-10", "--method krr --cv loo -e 1e-10",
                                           "--method svr --grid cost=0.1,1,10 -e 1e-7",
                                           "--method logistic --tune -e 1e-10"};
    const problem data = make_problem((problem){150, 3, 2, {POLY, 0.5, 1, 2}});
    write_table(&data, "train.csv");
    for (size_t k = 0; k < COUNT(searches); k++) {
        const char *fit = text_of("kfit --json %s %s train.csv", table_options(&data), searches[k]);
        assert_near(number_at(json_in(run_ok("%s --nystrom 10", fit).out), "cv.score"),
                    number_at(json_in(run_ok("%s", fit).out), "cv.score"), 1e-5);
    }
    assert_true(number_at(json_in(run_ok("kfit --json --tune --fourier 60 --target y1 train.csv").out), "best.gamma") >
                0);
}

static void landmarks_take_strings_graphs_and_precomputed_kernels(void **state)
{
    (void)state;
    static const char *const inputs[][2] = {
        {"strings.csv", ""}, {"graphs", ""}, {"precomputed.svm", "-t 4"}, {"sparse.svm", ""}};
    for (size_t k = 0; k < COUNT(inputs); k++) {
        const char *path = text_of("\"$SOURCE/tests/model/kept/%s\"", inputs[k][0]);
        const char *fit = text_of("kfit -q --method logistic -e 1e-10 %s %s m", inputs[k][1], path);
        const char *predict = text_of("kpredict --decision %s m | cut -d, -f2-", path);
        assert_grids_near(grid_in(run_ok("%s --nystrom 30 && %s", fit, predict).out, 0),
                          grid_in(run_ok("%s && %s", fit, predict).out, 0), 1e-6);
    }
}

static void what_cannot_be_done_is_refused(void **state)
{
    (void)state;
    const problem data = make_problem((problem){400, 3, 2});
    write_table(&data, "train.csv");
    run_refused("not both", "kfit --nystrom 5 --fourier 5 train.csv");
    run_refused("--nystrom takes any kernel", "kfit --kernel 'poly(2)' --fourier 5 train.csv");
    run_refused("--nystrom 181 at most", "kfit --nystrom 300 --memory 1M train.csv");
    run_refused("cannot hold --nystrom", "kfit --target y1 --nystrom 5 --model-format libsvm train.csv");
    run_refused("give --features", "kgram --nystrom 5 train.csv");
    assert_contains(run_ok("kfit --kernel 'rbf(99)' --nystrom 5 train.csv m").err, "far from the kernel");
    run_refused("nystrom", "kfit --nystrom 5 --grid nystrom=5,9 train.csv");
    assert_contains(run_ok("kfit --method gp --nystrom 5 train.csv m").err, "--nystrom is ignored");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(enough_landmarks_give_the_exact_fit),
                                       cmocka_unit_test(a_fit_is_the_linear_one_on_the_features_that_kgram_writes),
                                       cmocka_unit_test(features_near_the_kernel_by_the_error_that_is_reported),
                                       cmocka_unit_test(folds_and_searches_score_as_exact_ones_do),
                                       cmocka_unit_test(landmarks_take_strings_graphs_and_precomputed_kernels),
                                       cmocka_unit_test(what_cannot_be_done_is_refused)};
    return RUN_IN_FOLDER(tests);
}
