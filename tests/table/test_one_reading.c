/* Every mode reads a table alike, unless something counts on a feature for each column. */
#include "support/library.h"

/* `n` counts the rows. The class is whether `a` is missing, and its mean would not tell that. */
static void write_table(void)
{
    run_ok("awk 'BEGIN {print \"n,a,b,label\"; for (i = 0; i < 60; i++) print i + 5 \",\" (i %% 4 ? i %% 3 - 1 : \"\") "
           "\",\" sin(i) \",\" (i %% 4 ? 0 : 1)}' >data");
}

static double features_of(const char *options)
{
    return number_at(json_in(run_ok("kfit --json %s data model", options).out), "features");
}

static void gaps_are_marked_in_every_mode(void **state)
{
    (void)state;
    const char *const modes[] = {"", "--tune", "--auto", "--method knn --classify",
                                 "--kernel 'on(rbf, a) + on(linear, b)' -c 10"};
    write_table();
    for (size_t k = 0; k < COUNT(modes); k++) {
        run_ok("kfit %s data model", modes[k]);
        assert_contains(run_ok("kpredict data model").err, "(60 of 60)");
    }
    run_ok("kfit data first");
    assert_contains(run_ok("kmodel --points first").out, "row,a,a=NA,b\n");
    assert_near(features_of("--kernel-from first"), 3, 0);
}

static void fixed_features_stay_one_for_each_column(void **state)
{
    (void)state;
    const char *const fixing[] = {"--kernel 'rbf([1,2,3])'", "--kernel 'x[3]*z[3]'", "--save-scale range",
                                  "--scale-from range", "--scale none --model-format libsvm"};
    write_table();
    for (size_t k = 0; k < COUNT(fixing); k++)
        assert_contains(run_ok("kfit %s data model", fixing[k]).out, "3, from n, a, b");
}

static void a_streamed_fit_reads_as_a_held_one(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN {print \"x,p,q\"; for (i = 0; i < 30000; i++) print (i == 20011 ? \"\" : sin(i)) \",\" "
           "(sin(i) > 0) \",\" (sin(i) > 0.5)}' >data");
    assert_near(features_of("--target p --ignore q --nystrom 10 --memory 256K"), 2, 0);
    assert_contains(run_ok("kfit --json --target p,q --nystrom 10 --memory 256K data model").out, "\"labels\"");
}

static void a_sparse_index_that_no_scaling_met_is_dropped(void **state)
{
    (void)state;
    const char *const scales[] = {"standard", "robust", "minmax", "rank"};
    write_file("data", "0.5 1:1\n1.5 1:2 3:1\n2.5 1:4\n");
    for (size_t k = 0; k < COUNT(scales); k++) {
        run_ok("kfit --scale %s data model", scales[k]);
        assert_string_equal(run_ok("echo 1:2 2:50 7:9 | kpredict - model").out,
                            run_ok("echo 1:2 | kpredict - model").out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gaps_are_marked_in_every_mode),
                                       cmocka_unit_test(fixed_features_stay_one_for_each_column),
                                       cmocka_unit_test(a_streamed_fit_reads_as_a_held_one),
                                       cmocka_unit_test(a_sparse_index_that_no_scaling_met_is_dropped)};
    return RUN_IN_FOLDER(tests);
}
