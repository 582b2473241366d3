/* --false-alarm, on fresh rows from the training rows' distribution. */
#include "base/random.h"
#include "support/shell.h"

#include <stdio.h>

enum { TRAINING = 2000, FRESH = 6000, FAR = 50, COLUMNS = 6 };

/* `far` rows of the outliers come after the normal ones. */
static void write_rows(const char *path, uint64_t seed, int normal, int far, bool labelled)
{
    km_random random = km_random_start(seed, 0);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(labelled ? "a,b,c,d,e,f,label\n" : "a,b,c,d,e,f\n", file);
    for (int i = 0; i < normal + far; i++) {
        for (int k = 0; k < COLUMNS; k++)
            fprintf(file, k ? ",%.4f" : "%.4f", km_random_normal(&random) + (i < normal ? 0 : 4));
        fputs(!labelled ? "\n" : i < normal ? ",1\n" : ",-1\n", file);
    }
    assert_int_equal(fclose(file), 0);
}

static int make_files(void **state)
{
    if (enter_folder(state))
        return -1;
    write_rows("train", 1, TRAINING, 0, false);
    write_rows("fresh", 2, FRESH, FAR, false);
    return 0;
}

/* Three standard errors, of the held-out rows and the fresh ones together. */
static double sampling_error(double share)
{
    return 3 * sqrt(share * (1 - share) * (1.0 / TRAINING + 1.0 / FRESH));
}

static double share_at_most(grid found, size_t column, double limit)
{
    double count = 0;
    for (size_t i = 0; i < FRESH; i++)
        count += cell(found, i, column) <= limit;
    return count / FRESH;
}

static void fresh_rows_are_flagged_at_the_rate(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        double rate;
    } cases[] = {
        {"", 0.05},
        {"--method one-class --nu 0.01 --kernel 'rbf(0.5)'", 0.01},
        {"--method one-class --nu 0.5", 0.01},
        {"--method svdd --nu 0.01 --kernel 'rbf(0.5)'", 0.05},
        {"--method svdd --kernel linear", 0.05},
    };
    for (size_t c = 0; c < COUNT(cases); c++) {
        const double rate = cases[c].rate;
        assert_string_equal(run_ok("kfit -q %s --false-alarm %g train m", cases[c].options, rate).err, "");
        const char *printed = run_ok("kpredict --decision --probability fresh m").out;
        const grid found = grid_in(printed, 1), plain = grid_in(run_ok("kpredict fresh m").out, 0);
        assert_contains(printed, "prediction,decision,p_value\n");
        assert_near(share_at_most(found, 0, 0), rate, sampling_error(rate));
        assert_near(share_at_most(found, 2, 0.1), 0.1, sampling_error(0.1));
        for (size_t i = 0; i < FRESH + FAR; i++) {
            assert_near(cell(found, i, 0), cell(found, i, 2) <= rate ? -1 : 1, 0);
            assert_near(cell(found, i, 0), cell(found, i, 1) > 0 ? 1 : -1, 0);
            assert_near(cell(found, i, 0), cell(plain, i, 0), 0);
            assert_true(i < FRESH || cell(found, i, 0) < 0);
        }
    }
}

static void nu_alone_flags_far_more(void **state)
{
    (void)state;
    run_ok("kfit -q --method one-class --nu 0.01 --kernel 'rbf(0.5)' train m");
    assert_true(share_at_most(grid_in(run_ok("kpredict fresh m").out, 0), 0, 0) > 0.1);
    run_refused("--false-alarm", "kpredict --probability fresh m");
}

static void known_outliers_do_not_count(void **state)
{
    (void)state;
    write_rows("mixed", 3, 399, 20, true);
    const char *const ways[] = {"", "--grid nu=0.1,0.3", "--cv 4"};
    for (size_t k = 0; k < COUNT(ways); k++) {
        json_t *report = json_in(run_ok("kfit --json --method one-class --false-alarm 0.05 %s mixed m", ways[k]).out);
        assert_near(number_at(report, "residuals"), 399, 0);
        assert_near(number_at(report, "cv.per_class.1.recall"), 380.0 / 399, 1e-12);
    }
}

static void impossible_rates_are_named(void **state)
{
    (void)state;
    write_rows("few", 4, 98, 0, false);
    run_refused("needs 99 held-out normal rows or more, and has 98", "kfit --method svdd --false-alarm 0.01 few m");
    assert_contains(run_ok("kfit --method one-class --kernel 'rbf(100)' --false-alarm 0.1 few m").err,
                    "no row can be flagged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fresh_rows_are_flagged_at_the_rate), cmocka_unit_test(nu_alone_flags_far_more),
        cmocka_unit_test(known_outliers_do_not_count), cmocka_unit_test(impossible_rates_are_named)};
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
