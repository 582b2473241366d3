/* --scale minmax and its range files, beside the real svm-scale. */
#include "support/shell.h"

/* In training, features 2 and 9 are constant, 4 and 12 absent, 5 always present and 6 seldom. The test rows vary in
 * all, and go beyond the ranges. */
static int write_inputs(void **state)
{
    if (enter_folder(state))
        return 1;
    const char *rows =
        "awk -v n=%d -v test=%d 'BEGIN { srand(n); for (i = 1; i <= n; i++) { a = rand(); b = rand();"
        "print (a + b + rand() / 2 > 1.25 ? 1 : -1), \"1:\" 900 * a * (1 + test / 9), \"2:\" 7 + test * i, \"3:\" b - "
        "3,"
        "(test ? \"4:\" i \" \" : \"\") \"5:\" 100 + rand() (i %% 7 ? \"\" : \" 6:\" i), \"9:\" 1 - test * a "
        "(test ? \" 12:5\" : \"\") } }' > %s";
    run_ok(rows, 120, 0, "train");
    run_ok(rows, 50, 1, "test");
    return 0;
}

static void assert_outputs_near(const char *ours, const char *theirs, double tolerance)
{
    assert_grids_near(grid_in(run_ok("%s", ours).out, 0), grid_in(run_ok("%s", theirs).out, 0), tolerance);
}

/* Regression shows every change in the features, and in the default gamma. */
static void check_pipeline(const char *ours, const char *theirs)
{
    static const char *const kernels[] = {"-t 2", "-t 1"};
    for (size_t k = 0; k < COUNT(kernels); k++) {
        run_ok("svm-scale %s train > train.scaled && svm-scale -r range test > test.scaled", theirs);
        run_ok("svm-train -s 3 -e 1e-7 %s train.scaled theirs && svm-predict test.scaled theirs theirs.out",
               kernels[k]);
        run_ok("kfit -s 3 -e 1e-7 %s %s train ours", kernels[k], ours);
        assert_outputs_near("kpredict test ours", "cat theirs.out", 1e-3);
        assert_outputs_near("kpredict --scale-from range test theirs", "cat theirs.out", 1e-4);
    }
}

static void minmax_is_svm_scale(void **state)
{
    (void)state;
    check_pipeline("--scale minmax", "-s range");
    run_ok(
        "kfit --save-scale saved train ours && cmp saved range && kfit --scale minmax train plain && cmp ours plain");
    run_ok("kfit --scale-from range train again && cmp again plain");
    run_ok("rm saved && kfit -v 3 --save-scale saved train && cmp saved range");
}

static void a_range_file_brings_its_limits(void **state)
{
    (void)state;
    static const char *const limits[] = {"", "-l 0", "-l -2 -u 0.5", "-l 1 -u 2"};
    for (size_t k = 0; k < COUNT(limits); k++)
        check_pipeline("--scale-from range", text_of("%s -s range", limits[k]));
    /* Ranges of other rows have features that training lacks. */
    run_ok("svm-scale -s range test");
    check_pipeline("--scale-from <(gzip < range)", "-r range");
    run_ok("svm-scale -s whole train && grep -v '^3 ' whole > range");
    check_pipeline("--scale-from range", "-r range");
    assert_contains(run_ok("kfit --scale-from range train ours").err, "feature 3 varies");
    assert_string_equal(run_ok("kfit -q --scale-from whole train ours").err, "");
}

static void a_scaled_model_leaves_in_libsvm_s_format(void **state)
{
    (void)state;
    run_refused("--save-scale", "kfit --scale minmax --model-format libsvm train refused");
    run_ok("kfit -s 3 --scale minmax train native && kfit -s 3 --save-scale range --model-format libsvm train ours");
    run_ok("kfit -s 3 --scale-from range --model-format libsvm train again && cmp ours again");
    run_ok("svm-scale -r range test > scaled && svm-predict scaled ours out");
    assert_outputs_near("kpredict test native", "cat out", 1e-4);
    assert_outputs_near("kpredict test native", "kpredict --scale-from range test ours", 1e-12);
    run_refused("has its own", "kpredict --scale-from range test native");
}

static void a_table_has_the_ranges_of_its_sparse_copy(void **state)
{
    (void)state;
    write_file("table", "a,label,same,b\n1,1,4,-2\n3,2,4,0\n0.1,1,4,7\n9,2,4,1\n");
    write_file("copy", "1 1:1 2:4 3:-2\n2 1:3 2:4\n1 1:0.1 2:4 3:7\n2 1:9 2:4 3:1\n");
    write_file("rows", "a,same,b\n2,4,1\n2,400,1\n");
    run_ok("kfit -s 3 -e 1e-8 -c 1 -p 0.1 --save-scale saved table model && svm-scale -s range copy > scaled && cmp "
           "saved range");
    run_ok("svm-train -s 3 -e 1e-8 scaled theirs");
    assert_outputs_near("kpredict rows model", "printf '1:2 3:1\\n1:2 3:1\\n' | kpredict --scale-from range - theirs",
                        1e-4);
    assert_outputs_near("kgram --kernel linear --scale-from range table", "kgram --kernel linear scaled", 1e-5);
}

static void a_streamed_file_has_the_same_ranges(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { for (i = 1; i <= 9000; i++) print i %% 2, \"1:\" sin(i), \"2:3\", \"3:\" (i == 8765 ? 2 : 1) "
           "(i == 4321 ? \" 4:-5\" : \"\"), \"7:1\" }' > long && svm-scale -s range long > scaled");
    const char *fit = "kfit --method krr --nystrom 9 -e 1e-10";
    run_ok("%s --memory 400K --save-scale saved long streamed && cmp saved range && %s scaled held", fit, fit);
    run_ok("%s --memory 400K --scale-from range long again && cmp again streamed", fit);
    assert_outputs_near("kpredict long streamed", "kpredict scaled held", 1e-4);
}

static void what_has_no_meaning_is_refused(void **state)
{
    (void)state;
    static const char *const files[][2] = {{"", "not a range file"},
                                           {"1 1:2\n", "not a range file"},
                                           {"y\n-1 1\n0 9\nx\n-1 1\n1 0 1\n", "labels too"},
                                           {"x\n", "limits"},
                                           {"x\n1 1\n", "bad:2: expected the limits"},
                                           {"x\n-1 1\n1 0\n", "bad:3: expected a feature"},
                                           {"x\n-1 1\n1.5 0 1\n", "bad:3: expected a feature"},
                                           {"x\n-1 1\n1 0 1,5\n", "bad:3: expected a feature"},
                                           {"x\n-1 1\n1 2 1\n", "bad:3: the least"},
                                           {"x\n-1 1\n2 0 1\n2 0 1\n", "bad:4: the indices must rise"},
                                           {"x\n0 1e-300\n1 0 1e300\n", "too wide"}};
    static const char *const uses[][2] = {{"--scale-from good --save-scale new train", "not both"},
                                          {"--scale standard --save-scale new train", "not standard"},
                                          {"--scale none --scale-from good train", "not none"},
                                          {"--save-scale new words", "column \"k\""},
                                          {"--scale-from good --ignore k words", "numbered 1 to 1"},
                                          {"--save-scale train train", "would be lost"},
                                          {"--save-scale refused train", "two outputs"},
                                          {"--save-scale new -s 1 -n 1 train", "nu"},
                                          {"--scale-from absent train", "absent"}};
    for (size_t k = 0; k < COUNT(files); k++) {
        write_file("bad", files[k][0]);
        run_refused(files[k][1], "kfit --scale-from bad train refused");
    }
    write_file("good", "x\r\n-1 1\r\n\r\n1\t0 1\r\n3 0 1");
    write_file("words", "a,k,label\n1,u,1\n2,v,2\n");
    for (size_t k = 0; k < COUNT(uses); k++)
        run_refused(uses[k][1], "kfit %s refused", uses[k][0]);
    run_ok("(echo day,y; for i in $(seq 90); do echo $(date -d \"2020-01-01 +$i days\" +%%F),$i.5; done) > dated");
    run_refused("column \"day\"", "kfit --save-scale new dated refused");
    run_refused("cycles of a date", "kfit -s 3 --scale none --model-format libsvm dated refused");
    run_refused("would be lost", "kfit --force --scale-from good train good");
    run_ok("test ! -e refused && test ! -e new && kfit --scale-from good train model");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(minmax_is_svm_scale),
                                       cmocka_unit_test(a_range_file_brings_its_limits),
                                       cmocka_unit_test(a_scaled_model_leaves_in_libsvm_s_format),
                                       cmocka_unit_test(a_table_has_the_ranges_of_its_sparse_copy),
                                       cmocka_unit_test(a_streamed_file_has_the_same_ranges),
                                       cmocka_unit_test(what_has_no_meaning_is_refused)};
    return cmocka_run_group_tests(tests, write_inputs, leave_folder);
}
