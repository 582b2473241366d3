/* kfit and kpredict beside the real svm-train and svm-predict. */
#include "support/problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { C_SVC, NU_SVC, ONE_CLASS, EPSILON_SVR, NU_SVR, TYPES, PRECOMPUTED = 4 };

/* The sum of the numbers that follow `key`. */
static double sum_after(const char *text, const char *key)
{
    double sum = 0;
    assert_contains(text, key);
    while ((text = strstr(text, key)))
        sum += strtod(text += strlen(key), NULL);
    return sum;
}

static grid header_line(const char *path, const char *key)
{
    const char *line = strstr(read_file(path), text_of("\n%s ", key));
    assert_non_null(line);
    line += strlen(key) + 2;
    return grid_in(text_of("%.*s\n", (int)strcspn(line, "\n"), line), 0);
}

static void assert_files_near(const char *ours, const char *theirs, size_t skip, double tolerance)
{
    const grid a = grid_in(read_file(ours), skip), b = grid_in(read_file(theirs), skip);
    assert_true(a.rows > 0 && a.rows == b.rows && a.columns == b.columns);
    for (size_t k = 0; k < a.rows * a.columns; k++)
        assert_near(a.values[k], b.values[k], tolerance);
}

/* Both read one model. Classes agree to the byte; values and probabilities to the digits that rounding leaves. */
static void check_predictions(const char *flags, const char *model, bool exact)
{
    const char *theirs = run_ok("svm-predict %s test %s theirs.out", flags, model).out;
    assert_string_equal(run_ok("kpredict %s test %s ours.out", flags, model).out, theirs);
    if (exact)
        assert_string_equal(read_file("ours.out"), read_file("theirs.out"));
    else
        assert_files_near("ours.out", "theirs.out", 0, 1e-10);
}

/* With the labels first seen in rising order, the two models list them alike, and so their rho too. */
static void check_fit(const char *flags, bool classes)
{
    const char *theirs = run_ok("svm-train -e 1e-7 %s train theirs", flags).out;
    json_t *ours = json_in(run_ok("kfit --json --model-format libsvm -e 1e-7 %s train ours", flags).out);
    const double objective = sum_after(theirs, "obj = ");
    assert_near(number_at(ours, "objective"), objective, 1e-4 * fabs(objective));
    assert_near(number_at(ours, "support_vectors"), header_line("theirs", "total_sv").values[0], 2);
    const grid our_rho = header_line("ours", "rho"), their_rho = header_line("theirs", "rho");
    assert_int_equal(our_rho.columns, their_rho.columns);
    for (size_t k = 0; k < our_rho.columns; k++)
        assert_near(our_rho.values[k], their_rho.values[k], 0.005);
    check_predictions("", "theirs", classes);
    run_ok("svm-predict test ours crossed.out");
    assert_files_near("crossed.out", "theirs.out", 0, 0.005);
}

static void write_files(problem shape, const double *labels, bool precomputed)
{
    const problem train = make_problem(shape);
    shape.rows = 40;
    const problem test = make_problem(shape);
    if (precomputed) {
        write_precomputed(&train, &train, labels, "train");
        write_precomputed(&test, &train, labels, "test");
    } else {
        write_sparse(&train, labels, "train");
        write_sparse(&test, labels, "test");
    }
}

/* Each type and each kernel meets dense rows and sparse ones. The sigmoid is mild, so that it has one optimum. */
static void every_type_and_kernel_fits_alike(void **state)
{
    (void)state;
    static const char *const kernels[] = {"-t 0", "-t 1 -d 2 -r 1", "-t 2", "-t 3 -g 0.01 -r -0.1", "-t 4"};
    static const char *const types[] = {"-c 2", "-n 0.7", "-n 0.3", "-c 0.5 -p 0.2", "-c 0.5 -n 0.4"};
    for (size_t k = 0; k < TYPES * COUNT(kernels); k++) {
        const size_t type = k / COUNT(kernels), kernel = k % COUNT(kernels);
        const size_t classes = type > ONE_CLASS ? 0 : type == ONE_CLASS ? 1 : 2 + kernel % 2;
        write_files((problem){kernel == 2 ? 260 : 70,
                              k % 2 ? 100 : 5,
                              classes,
                              {RBF, 0.1},
                              .zeros = k % 2 ? 0.9 : 0,
                              .seed = (unsigned)k},
                    (const double[]){1, 2, 3}, kernel == PRECOMPUTED);
        check_fit(text_of("-s %zu %s %s", type, types[type], kernels[kernel]), type <= ONE_CLASS);
    }
}

static void every_flag_means_the_same(void **state)
{
    (void)state;
    static const char *const flags[] = {"",
                                        "-t 1",
                                        "-t 1 -g 0.3 -d 4 -r 0.5",
                                        "-t 3 -g 0.02",
                                        "-g 0 -m 0.5 -h 0",
                                        "-g 2 -c 8 -b 0",
                                        "-w-1 5 -w3 0.5",
                                        "-w3 2 -w3 2 -w9 4",
                                        "-s 1",
                                        "-s 3",
                                        "-s 4"};
    write_files((problem){80, 4, 3}, (const double[]){-1, 3, 4}, false);
    for (size_t k = 0; k < COUNT(flags); k++)
        check_fit(flags[k], !strstr(flags[k], "-s 3") && !strstr(flags[k], "-s 4"));
    assert_contains(run_ok("kfit -w9 4 train").err, "-w9");
    assert_string_equal(run_ok("mkdir sub && cd sub && kfit -q ../train && ls").out, "train.model\n");
}

static void bad_flags_are_refused(void **state)
{
    (void)state;
    static const char *const flags[] = {"-s 5", "-t 5", "-g -1",     "-t 1 -d -1",  "-m 0",
                                        "-e 0", "-c 0", "-s 1 -n 0", "-s 2 -n 1.5", "-s 3 -p -1",
                                        "-h 2", "-b 2", "-v 1",      "-s 1 -n 0.9"};
    write_file("train", "1 1:1\n1 1:2\n1 1:3\n2 1:4\n");
    for (size_t k = 0; k < COUNT(flags); k++) {
        assert_int_equal(run("svm-train %s train refused", flags[k]).status, 1);
        run_refused("kfit: ", "kfit %s train refused", flags[k]);
    }
    run_ok("test ! -e refused");
}

static void probabilities_pass_both_ways(void **state)
{
    (void)state;
    static const double labels[][4] = {{-1, 1}, {0, 1}, {7, -2, 100000, 3}};
    for (size_t k = 0; k < COUNT(labels); k++) {
        write_files((problem){120, 4, k < 2 ? 2 : 4}, labels[k], false);
        run_ok("svm-train -b 1 train theirs && kfit -b 1 --model-format libsvm train ours && kfit -b 1 train native");
        check_predictions("", "theirs", true);
        check_predictions("-b 1", "theirs", true);
        check_predictions("-b 1", "ours", true);
        assert_string_equal(run_ok("kpredict -b 1 test native").out, read_file("theirs.out"));
    }
    write_files((problem){200, 3}, NULL, false);
    run_ok("svm-train -s 3 -b 1 train theirs && kfit -s 3 -b 1 --model-format libsvm train ours");
    check_predictions("-b 1", "theirs", false);
    check_predictions("-b 1", "ours", false);
    const double sigma = header_line("theirs", "probA").values[0];
    assert_near(header_line("ours", "probA").values[0], sigma, 0.15 * sigma); /* the folds differ */
    run_refused("no probabilities", "svm-train train theirs && kpredict -b 1 test theirs out");
}

/* The folds differ, so the two agree only as well as two draws of them do. */
static void calibration_is_near_libsvm_s(void **state)
{
    (void)state;
    write_files((problem){600, 4, 3}, (const double[]){1, 2, 3}, false);
    run_ok("svm-train -b 1 train theirs && kfit -b 1 train ours && svm-predict -b 1 test theirs theirs.out");
    const grid ours = grid_in(run_ok("kpredict -b 1 test ours").out, 1), theirs = grid_in(read_file("theirs.out"), 1);
    assert_int_equal(ours.rows, theirs.rows);
    for (size_t k = 0; k < ours.rows * ours.columns; k++)
        if (k % ours.columns)
            assert_near(ours.values[k], theirs.values[k], 0.05);
}

/* Far from the points only rho is left, which makes votes go round in a circle, or is 0. */
static void ties_fall_as_in_libsvm(void **state)
{
    (void)state;
    static const char *const orders[] = {"1 2 3", "3 1 2", "2 3 1", "3 2 1", "2147483647 -5 0"};
    static const char *const rhos[] = {"0 0 0", "-1 1 -1", "1 -1 1", "0 -1 0"};
    write_file("test", "1 1:1000\n2 1:1\n3 2:1\n1\n1 7:3\n");
    for (size_t k = 0; k < COUNT(orders) * 2; k++) {
        write_file("tied",
                   text_of("svm_type c_svc\nkernel_type rbf\ngamma 1\nnr_class 3\ntotal_sv 3\nrho %s\nlabel %s\n"
                           "nr_sv 1 1 1\nSV\n1 1 1:1 \n-1 1 2:1 \n-1 -1 3:1 \n",
                           rhos[k % COUNT(rhos)], orders[k % COUNT(orders)]));
        check_predictions("", "tied", true);
    }
}

static void odd_models_predict_alike(void **state)
{
    (void)state;
    static const char *const fits[][2] = {{"", "7 1:0\n7 1:1\n"},
                                          {"", "1 0:1\n2 0:2\n"},
                                          {"-t 0", "1\n2 1:0\n2 2:1\n"},
                                          {"-t 1 -d 0", "1 1:1\n2 1:2\n2 1:3\n"},
                                          {"-t 1 -d 1 -r -2", "-1 1:1\n1 1:2\n"},
                                          {"-s 3 -p 9", "1 1:1\n2 1:2\n"},
                                          {"-s 2", "1 1:1\n1 1:2\n1 2:1\n"}};
    write_file("test", "1 0:1 1:3\n2 2:1.5 9:1\n7\n-1 1:-2\n");
    for (size_t k = 0; k < COUNT(fits); k++) {
        write_file("train", fits[k][1]);
        run_ok("svm-train %s train theirs && svm-predict test theirs theirs.out", fits[k][0]);
        assert_string_equal(run_ok("kpredict test theirs").out, read_file("theirs.out"));
    }
}

static void libsvm_format_refuses_what_it_cannot_hold(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {
        {"--scale standard", "scaling"}, {"--kernel laplacian", "kernel"}, {"--kernel 'rbf(sigma=[1,2])'", "kernel"},
        {"--method krr", "method"},      {"--target b", "classes"},        {"--categorical a", "text"}};
    write_file("train", "y,a,b\n1,1,0.5\n2,3,1.5\n");
    for (size_t k = 0; k < COUNT(refusals); k++)
        run_refused(refusals[k][1], "kfit --model-format libsvm --method svc --scale none %s train refused",
                    refusals[k][0]);
    write_file("test", "1 1:1 2:0.5\n2 1:3 2:1.5\n");
    run_ok("kfit --model-format libsvm --scale none --kernel 'rbf(sigma=2)' train ours");
    assert_near(header_line("ours", "gamma").values[0], 0.125, 0);
    assert_contains(run_ok("svm-predict test ours out").out, "(2/2)");
}

/* Leaving one row out makes the folds the same. */
static void cross_validation_prints_the_same_lines(void **state)
{
    (void)state;
    for (size_t type = 0; type < TYPES; type++) {
        write_files((problem){30, 3, type <= ONE_CLASS ? 2 : 0}, (const double[]){1, -1}, false);
        const char *flags = text_of("-q -s %zu -e 1e-8 -v 30 train", type);
        const char *theirs = run_ok("svm-train %s", flags).out, *ours = run_ok("kfit %s", flags).out;
        if (type <= ONE_CLASS)
            assert_string_equal(ours, theirs);
        for (size_t k = 0; k < 2 && type > ONE_CLASS; k++) {
            const char *key =
                k ? "\nCross Validation Squared correlation coefficient = " : "Cross Validation Mean squared error = ";
            assert_near(sum_after(ours, key), sum_after(theirs, key), 2e-6);
        }
    }
}

static void svm_grid_drives_kfit(void **state)
{
    (void)state;
    write_files((problem){24, 3, 2}, NULL, false);
    const char *script =
        "svm-grid -svmtrain \"$(command -v %s)\" -gnuplot null -out null -log2c -1,1,2 -log2g -2,0,2 -v 24 train";
    assert_string_equal(run_ok(script, "kfit").out, run_ok(script, "svm-train").out);
}

static void real_rows_fit_alike(void **state)
{
    (void)state;
    run_ok(
        "zcat \"$SOURCE/data/satimage.train.csv.gz\" | awk -F, 'NR %% 15 == 2 {printf \"%%d\", $1 ~ /damp/ ? 1 : -1; "
        "for (k = 1; k < NF; k++) printf \" %%d:%%s\", k, $(k + 1); print \"\"}' > raw && svm-scale raw > all");
    run_ok("awk 'NR %% 8' all > train && awk '!(NR %% 8)' all > test");
    for (size_t type = 0; type < TYPES; type++)
        check_fit(text_of("-s %zu -n 0.3", type), type <= ONE_CLASS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_type_and_kernel_fits_alike),
                                       cmocka_unit_test(every_flag_means_the_same),
                                       cmocka_unit_test(bad_flags_are_refused),
                                       cmocka_unit_test(probabilities_pass_both_ways),
                                       cmocka_unit_test(calibration_is_near_libsvm_s),
                                       cmocka_unit_test(ties_fall_as_in_libsvm),
                                       cmocka_unit_test(odd_models_predict_alike),
                                       cmocka_unit_test(libsvm_format_refuses_what_it_cannot_hold),
                                       cmocka_unit_test(cross_validation_prints_the_same_lines),
                                       cmocka_unit_test(svm_grid_drives_kfit),
                                       cmocka_unit_test(real_rows_fit_alike)};
    return RUN_IN_FOLDER(tests);
}
