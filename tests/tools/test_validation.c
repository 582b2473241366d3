/* kfit --cv. */
#include "support/problem.h"

#include <math.h>

enum { ROWS = 12 };

/* Each row's prediction, and its first decision, by a fit to the others. */
static grid refit_by_hand(const char *options)
{
    return grid_in(run_ok("for line in $(seq 2 %d); do sed ${line}d train.csv | kfit -q %s - model && "
                          "kpredict --decision train.csv model | sed -n ${line}p || exit 1; done",
                          ROWS + 1, options)
                       .out,
                   0);
}

static double score(const char *options, const char *metric)
{
    json_t *report = json_in(run_ok("kfit --json --cv loo --metric %s %s train.csv", metric, options).out);
    assert_string_equal(json_string_value(json_at(report, "cv.metric")), metric);
    assert_near(number_at(report, "cv.folds"), ROWS, 0);
    return number_at(report, "cv.score");
}

/* The intercept uses the target, so each fold must learn its own. */
static void leaving_one_value_out_equals_refitting(void **state)
{
    (void)state;
    const problem data = make_problem((problem){ROWS, 2, 0, {RBF, 0.5}});
    const char *options = text_of("--method krr %s", table_options(&data));
    double mean = 0, spread = 0, squared = 0, absolute = 0;
    write_table(&data, "train.csv");
    const grid held_out = refit_by_hand(options);
    for (size_t i = 0; i < ROWS; i++)
        mean += data.y[i] / ROWS;
    for (size_t i = 0; i < ROWS; i++) {
        spread += pow(data.y[i] - mean, 2);
        squared += pow(data.y[i] - cell(held_out, i, 0), 2);
        absolute += fabs(data.y[i] - cell(held_out, i, 0));
    }
    assert_near(score(options, "rmse"), sqrt(squared / ROWS), 1e-12);
    assert_near(score(options, "mae"), absolute / ROWS, 1e-12);
    assert_near(score(options, "r2"), 1 - squared / spread, 1e-12);
}

static void leaving_one_class_label_out_equals_refitting(void **state)
{
    (void)state;
    const problem data = make_problem((problem){ROWS, 2, 2, {RBF, 0.5}, .seed = 1});
    const char *options = text_of("-c 3 -e 1e-9 --class-weight balanced %s", table_options(&data));
    double sizes[2] = {0}, right[2] = {0}, ordered = 0;
    write_table(&data, "train.csv");
    const grid held_out = refit_by_hand(options);
    for (size_t i = 0; i < ROWS; i++) {
        sizes[data.y[i] > 0]++;
        right[data.y[i] > 0] += cell(held_out, i, 0) == data.y[i];
        for (size_t j = 0; j < ROWS; j++)
            ordered += data.y[i] > data.y[j] && cell(held_out, i, 1) > cell(held_out, j, 1);
    }
    assert_true(right[0] + right[1] < ROWS);
    assert_near(score(options, "accuracy"), (right[0] + right[1]) / ROWS, 1e-15);
    assert_near(score(options, "balanced-accuracy"), (right[0] / sizes[0] + right[1] / sizes[1]) / 2, 1e-15);
    assert_near(score(options, "f1"), 2 * right[1] / (sizes[1] + right[1] + sizes[0] - right[0]), 1e-15);
    assert_near(score(options, "auc"), ordered / (sizes[0] * sizes[1]), 1e-15);
}

/* Sorted rows, two to a class: only stratified folds always keep one of each. The last class has a single row. */
static void folds_are_stratified(void **state)
{
    (void)state;
    write_file("train.csv", "x,class\n0,a\n0.1,a\n5,b\n5.1,b\n10,c\n10.1,c\n15,d\n15.1,d\n20,e\n");
    for (int seed = 0; seed < 4; seed++) {
        const outcome result = run_ok("kfit --json --cv 2 --seed %d --scale none -c 10 %s train.csv", seed,
                                      seed % 2 ? "--method krr" : "");
        assert_near(number_at(json_in(result.out), "cv.score"), 8.0 / 9, 1e-15);
    }
    run_ok("test ! -e train.csv.model");
}

static void only_the_seed_changes_the_folds(void **state)
{
    (void)state;
    const problem data = make_problem((problem){300, 3, 0, {RBF, 0.5}});
    const char *script = "kfit -q --method svr --cv 5 %s train.csv";
    write_table(&data, "train.csv");
    const char *first = run_ok(script, "--target y1 --threads 1").out;
    assert_string_equal(run_ok(script, "--target y1 --threads 3").out, first);
    assert_string_not_equal(run_ok(script, "--target y1 --seed 1").out, first);
}

static void senseless_requests_are_named(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {{"--cv 1", "--cv"},
                                              {"--cv 2.5", "--cv"},
                                              {"--cv all", "loo"},
                                              {"--cv 2 --method svc --metric rmse", "predicts classes"},
                                              {"--cv 2 --metric auc", "two classes"},
                                              {"--cv 2 --method svr --metric f1", "predicts values"}};
    write_file("train.csv", "x,class\n0,1\n1,1\n2,2\n3,2\n4,3\n5,3\n");
    for (size_t k = 0; k < COUNT(refusals); k++)
        run_refused(refusals[k][1], "kfit %s train.csv", refusals[k][0]);
    const outcome result = run_ok("kfit --json --cv 9 train.csv");
    assert_contains(result.err, "more folds");
    assert_near(number_at(json_in(result.out), "cv.folds"), 6, 0);
}

static void outliers_get_a_baseline_only_if_some_are_known(void **state)
{
    (void)state;
    write_file("plain.csv", "x\n0\n1\n2\n3\n4\n5\n6\n70\n");
    write_file("marked.csv", "x,label\n0,1\n1,1\n2,1\n3,1\n4,1\n5,1\n60,-1\n70,-1\n");
    assert_contains(run_ok("kfit --method one-class --holdout 0.25 plain.csv m").out, "baseline  none");
    assert_contains(run_ok("kfit --method svdd --cv 2 plain.csv").out, "baseline  none");
    assert_contains(run_ok("kfit --method one-class --cv 2 marked.csv").out, "baseline  0.75,");
}

static void one_row_is_singular(void **state)
{
    (void)state;
    write_file("two.csv", "t,y\n1,1.5\n2,2.5\n");
    const outcome result = run_ok("kfit --cv 5 --time t two.csv");
    assert_contains(result.out, "over 1 fold of 1 row,");
    assert_contains(result.err, "so fewer are used");
    assert_contains(run_ok("(cat two.csv; echo 3,2) | kfit --holdout 0.3 - m").out, "on 1 other row,");
    assert_contains(run_ok("sed 2q two.csv | kpredict - m").err, "(1 row)");
}

static void libsvm_s_cross_validation_runs_beside_a_holdout(void **state)
{
    (void)state;
    const problem data = make_problem((problem){100, 3, 2});
    write_sparse(&data, NULL, "train.svm");
    const char *both = run_ok("kfit --holdout 0.2 -v 3 --cv-predictions held train.svm").out;
    assert_contains(both, "held out over 3 folds");
    assert_contains(both, "on 20 other rows");
    assert_int_equal(grid_in(read_file("held"), 1).rows, 80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(leaving_one_value_out_equals_refitting),
                                       cmocka_unit_test(leaving_one_class_label_out_equals_refitting),
                                       cmocka_unit_test(folds_are_stratified),
                                       cmocka_unit_test(only_the_seed_changes_the_folds),
                                       cmocka_unit_test(senseless_requests_are_named),
                                       cmocka_unit_test(outliers_get_a_baseline_only_if_some_are_known),
                                       cmocka_unit_test(libsvm_s_cross_validation_runs_beside_a_holdout),
                                       cmocka_unit_test(one_row_is_singular)};
    return RUN_IN_FOLDER(tests);
}
