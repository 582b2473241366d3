/* Faults that users report in other kernel tools. The right values are closed forms. */
#include "support/problem.h"

#include <math.h>
#include <string.h>

#define LINEAR_SVC "--method svc --scale none --kernel linear "
#define PRECOMPUTED "1 0:1 1:4 2:2 3:-2\n1 0:2 1:2 2:1 3:-1\n-1 0:3 1:-2 2:-1 3:1\n"

typedef struct {
    const char *name, *options, *train, *test; /* with no test rows, the training rows serve */
    const char *classes;                       /* NULL for values */
    double decisions[4], tolerance;
    const char *warning;
} answer;

static const answer answers[] = {
    {"decimal point", LINEAR_SVC "-c 10", "y,x\n1,0.75\n-1,0.25\n", NULL, "1\n-1\n", {1, -1}, 1e-9},
    {"decimal comma", LINEAR_SVC "-c 10", "y;x\n1;0,75\n-1;0,25\n", NULL, "1\n-1\n", {1, -1}, 1e-9},
    {"target with an offset",
     "--method krr --scale none --kernel 'rbf(1)' --lambda 0.1",
     "y,x\n1000,0\n1002,1\n",
     "x\n0\n0.5\n1\n20\n",
     NULL,
     {1000.136589525856, 1001, 1001.863410474144, 1001},
     1e-9,
     "only the bias"},
    {"the same with no intercept",
     "--method krr --scale none --kernel 'rbf(1)' --lambda 0.1 --no-intercept",
     "y,x\n1000,0\n1002,1\n",
     "x\n0\n0.5\n1\n20\n",
     NULL,
     {931.9429782575, 1062.184757125, 933.6697992058, 0},
     1e-8,
     "only the bias"},
    {"labels in order", LINEAR_SVC, "y,x\n0,-1\n1,1\n", "y,x\n1,0.5\n0,-2\n", "1\n0\n", {0.5, -2}, 1e-9},
    {"labels reversed", LINEAR_SVC, "y,x\n1,1\n0,-1\n", "y,x\n1,0.5\n0,-2\n", "1\n0\n", {0.5, -2}, 1e-9},
    {"fractional labels",
     LINEAR_SVC,
     "y,x\n0.25,-2\n0.25,-1\n0.75,1\n0.75,2\n",
     NULL,
     "0.25\n0.25\n0.75\n0.75\n",
     {-2, -1, 1, 2},
     1e-9},
    {"labels past 32 bits",
     LINEAR_SVC,
     "y,x\n5000000001,-2\n5000000001,-1\n5000000002,1\n5000000002,2\n",
     NULL,
     "5000000001\n5000000001\n5000000002\n5000000002\n",
     {-2, -1, 1, 2},
     1e-9},
    {"missing values",
     LINEAR_SVC,
     "y,a,b\n1,1,1\n-1,-1,-1\n",
     "y,a,b\n1,2,1\n1,3,\n1,NA,2\n-1,-1,-2\n",
     "1\n1\n1\n-1\n",
     {1.5, 1.5, 1, -1.5},
     1e-9},
    /* The alphas sum to nu n = 0.0005, and the tolerance is a thousandth of that. */
    {"one class with a small nu",
     "--method one-class --scale none --kernel 'rbf(0.1)' --nu 0.0001",
     "x\n-1\n-0.5\n0\n0.5\n1\n",
     "x\n-0.5\n0\n0.5\n3\n",
     "1\n1\n1\n-1\n",
     {0.0005 * 0.051753042376, 0.0005 * 0.069677395018, 0.0005 * 0.051753042376, 0.0005 * -0.399051741003},
     5e-7},
    {"polynomial of a large column",
     "--scale none --kernel 'poly(2,1,0)'",
     "y,a,b\n1,3,60013\n1,2,60013\n-1,5,60013\n-1,6,60013\n",
     "y,a,b\n1,3,60013\n1,3.5,60013\n-1,4.5,60013\n-1,5,60013\n",
     "1\n1\n-1\n-1\n",
     {1, 0.5, -0.5, -1},
     1e-3},
    {"precomputed", "-t 4", PRECOMPUTED, "1 0:1 1:6 2:3 3:-3\n-1 0:2 1:-1 2:-0.5 3:0.5\n", "1\n-1\n", {3, -0.5}, 1e-9},
    {"rbf of timestamps",
     "--scale none --kernel 'rbf(1)' -c 10",
     "y,t\n1,1700000000\n-1,1700000001\n",
     "y,t\n1,1700000000\n-1,1700000001\n1,1700000000.25\n",
     "1\n-1\n1\n",
     {1, -1, 0.584746426801},
     1e-9},
    {"rbf of sparse timestamps",
     "-g 1 -c 10",
     "1 1:1700000000\n-1 1:1700000001\n",
     "1 1:1700000000\n-1 1:1700000001\n1 1:1700000000.25\n",
     "1\n-1\n1\n",
     {1, -1, 0.584746426801},
     1e-9},
    {"one row to scale",
     "--scale minmax -t 0 -c 10",
     "1 1:10 2:200\n-1 1:30 2:600\n",
     "1 1:12 2:280\n",
     "1\n",
     {0.7},
     1e-9},
    {"index 0 in training only", "-t 0 -c 10", "1 0:1\n-1 1:1\n", "-1 1:1\n-1 1:0.5\n", "-1\n-1\n", {-1, -0.5}, 1e-9},
};

static void gives_the_right_answer(void **state)
{
    const answer *test = *state;
    write_file("train", test->train);
    write_file("test", test->test ? test->test : test->train);
    run_ok("kfit %s train model", test->options);
    const outcome plain = run_ok("kpredict test model");
    const grid decided = grid_in(run_ok("kpredict --decision test model").out, 1);
    if (test->classes)
        assert_string_equal(plain.out, test->classes);
    if (test->warning)
        assert_contains(plain.err, test->warning);
    assert_int_equal(strstr(plain.err, "warning:") != NULL, test->warning != NULL);
    assert_int_equal(decided.rows, test->classes ? grid_in(test->classes, 0).rows : 4);
    for (size_t i = 0; i < decided.rows; i++)
        assert_near(cell(decided, i, 1), test->decisions[i], test->tolerance);
}

static void bad_training_data_is_named_and_leaves_no_model(void **state)
{
    (void)state;
    static const char *const refusals[][4] = {
        {"-t 0", "1 1:0,75\n-1 1:0,25\n", "train:1:", "0,75"},
        {"-t 0", "1 1:1 2:1\n1 1:2 2:nan\n-1 1:-1 2:-1\n-1 1:-2 2:-2\n", "train:2:", "nan"},
        {"--method nu-svc --scale none -g 1", "y,x\n1,0\n-1,0\n1,1\n-1,1\n", "cannot be separated", "--nu 0.5"},
        {"--method svc --scale none -g 1", "y,x\n7,0\n7,1\n7,2\n", "class", "7"},
    };
    for (size_t k = 0; k < COUNT(refusals); k++) {
        write_file("train", refusals[k][1]);
        assert_contains(run_refused(refusals[k][2], "kfit %s train refused", refusals[k][0]).err, refusals[k][3]);
        run_ok("test ! -e refused");
    }
}

static void a_test_kernel_of_the_wrong_width_is_refused(void **state)
{
    (void)state;
    write_file("train", PRECOMPUTED);
    write_file("test", "1 0:1 1:9 2:-1.5\n-1 0:2 1:-1.5 2:0.25\n");
    run_refused("3 kernel columns were expected and 2 found", "kfit -t 4 train model && kpredict test model");
}

static void probabilities_of_few_rows_agree_with_the_classes(void **state)
{
    (void)state;
    write_file("train", "y,x\n1,-4\n1,-2\n2,2\n2,4\n");
    assert_contains(run_ok("kfit --probability --scale none -g 1 -c 10 train model").err, "too few rows");
    assert_string_equal(run_ok("kpredict train model").out, "1\n1\n2\n2\n");
    const grid rows = grid_in(run_ok("kpredict --decision --probability train model").out, 1);
    for (size_t i = 0; i < 4; i++) {
        assert_near(cell(rows, i, 0), i < 2 ? 1 : 2, 0);
        assert_near(cell(rows, i, 1), i < 2 ? -1 : 1, 1e-3);
        assert_true(cell(rows, i, i < 2 ? 2 : 3) > 0.5);
    }
}

static void a_large_offset_does_not_cancel_in_the_matrix(void **state)
{
    (void)state;
    write_file("train", "t\n1700000000\n1700000001\n");
    assert_near(cell(grid_in(run_ok("kgram --kernel 'rbf(1)' train").out, 0), 0, 1), exp(-1), 1e-15);
}

static void indefinite_matrices_fail_the_mercer_test(void **state)
{
    (void)state;
    static const struct {
        const char *kernel, *points;
        int status;
        double eigenvalues[3];
    } matrices[] = {
        {"periodic(1, 1)", "a,b\n0,0\n1,0\n0,1\n", 0, {0, 0, 3}},
        {"exp(-2*sin(pi*dist)^2)", "a,b\n0,0\n1,0\n0,1\n", 1, {-0.338386302330, 0.844049430741, 2.494336871589}},
        {"sigmoid(0.5)", "x\n1\n2\n4\n", 1, {-0.269792428094, 0.034168102870, 2.661768837489}},
    };
    for (size_t k = 0; k < COUNT(matrices); k++) {
        write_file("train", matrices[k].points);
        const outcome result = run("kmercer --json --kernel '%s' train", matrices[k].kernel);
        assert_int_equal(result.status, matrices[k].status);
        for (size_t e = 0; e < 3; e++)
            assert_near(number_at(json_in(result.out), text_of("eigenvalues.%zu", e)), matrices[k].eigenvalues[e],
                        1e-11);
    }
}

int main(void)
{
    enum { OTHERS = 5 };
    struct CMUnitTest tests[OTHERS + COUNT(answers)] = {
        cmocka_unit_test(bad_training_data_is_named_and_leaves_no_model),
        cmocka_unit_test(a_test_kernel_of_the_wrong_width_is_refused),
        cmocka_unit_test(probabilities_of_few_rows_agree_with_the_classes),
        cmocka_unit_test(a_large_offset_does_not_cancel_in_the_matrix),
        cmocka_unit_test(indefinite_matrices_fail_the_mercer_test)};
    for (size_t k = 0; k < COUNT(answers); k++)
        tests[OTHERS + k] =
            (struct CMUnitTest){answers[k].name, gives_the_right_answer, .initial_state = (void *)&answers[k]};
    return RUN_IN_FOLDER(tests);
}
