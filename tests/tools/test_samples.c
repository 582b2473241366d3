/* The sample data sets get the scores that libsvm 3.37 and scikit-learn get, within three test rows. */
#include "support/shell.h"

static double correct_on(const char *name, const char *options)
{
    run_ok("kfit %s \"$SOURCE/data/%s.train.csv.gz\" model", options, name);
    return number_at(json_in(run_ok("kpredict --json \"$SOURCE/data/%s.test.csv.gz\" model", name).out), "correct");
}

static void letter_with_no_options(void **state)
{
    (void)state;
    assert_near(correct_on("letter", ""), 4701, 3);
}

static void satimage_with_given_numbers(void **state)
{
    (void)state;
    assert_near(correct_on("satimage", "--scale minmax -c 16 --kernel 'rbf(1)'"), 1826, 3);
}

/* The search must do as well as those numbers, to within a standard error: sqrt(2000 * 0.913 * 0.087) rows. */
static void satimage_tuned(void **state)
{
    (void)state;
    const double error = 12.6, tuned = correct_on("satimage", "--tune");
    assert_true(tuned > 1826 - error);
    assert_true(tuned > correct_on("satimage", "--no-tune") + error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(letter_with_no_options),
                                       cmocka_unit_test(satimage_with_given_numbers), cmocka_unit_test(satimage_tuned)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
