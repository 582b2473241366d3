/* ktest's verdict, and the columns that it names. */
#include "base/random.h"
#include "stats/marginal.h"
#include "support/calls.h"

#include <stdio.h>

/* `change` is 0 or 1. */
static void write_sample(const char *path, size_t rows, double change, uint64_t seed)
{
    km_random random = km_random_start(seed, 0);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("same,moved,wider,spiked,holed,colour,shade\n", file);
    for (size_t i = 0; i < rows; i++) {
        double z[5], u[4];
        for (size_t k = 0; k < COUNT(z); k++)
            z[k] = km_random_normal(&random);
        for (size_t k = 0; k < COUNT(u); k++)
            u[k] = km_random_unit(&random);
        fprintf(file, "%g,%g,%g,%g,%s,%s,%s\n", z[0], 50 + z[1] + change, z[2] * (1 + 2 * change),
                u[0] < 0.3 * change ? 0.3 : z[3], u[1] < 0.05 + 0.4 * change ? "" : text_of("%g", z[4]),
                u[2] < 0.05 + 0.4 * change ? "red"
                : z[0] > 0                 ? "blue"
                                           : "green",
                u[3] < 0.5 ? "dark" : "light");
    }
    assert_int_equal(fclose(file), 0);
}

static json_t *column_named(json_t *report, const char *name)
{
    json_t *columns = json_at(report, "columns");
    for (size_t k = 0; k < json_array_size(columns); k++)
        if (!strcmp(json_string_value(json_at(json_array_get(columns, k), "name")), name))
            return json_array_get(columns, k);
    fail_msg("%s is not named", name);
    return NULL;
}

static void each_kind_of_difference_is_named(void **state)
{
    (void)state;
    static const char *const expected[][2] = {
        {"moved", "location"}, {"wider", "spread"}, {"spiked", "shape"}, {"holed", "missing"}, {"colour", "category"}};
    write_sample("a.csv", 200, 0, 1);
    write_sample("b.csv", 151, 1, 2);
    json_t *report = report_of(MMD, "a.csv b.csv", "");
    const char *text = run_ok("ktest mmd a.csv b.csv").out;
    assert_int_equal(json_array_size(json_at(report, "columns")), COUNT(expected));
    for (size_t k = 0; k < COUNT(expected); k++) {
        assert_string_equal(json_string_value(json_at(column_named(report, expected[k][0]), "difference")),
                            expected[k][1]);
        assert_contains(text, text_of(" %s: ", expected[k][0]));
        assert_true(!k || number_at(report, text_of("columns.%zu.p_value", k - 1)) <=
                              number_at(report, text_of("columns.%zu.p_value", k)));
    }
    const grid second = grid_in(run_ok("cut -d, -f2 b.csv | sed 1d | sort -g").out, 0);
    double mean = 0, variance = 0;
    for (size_t i = 0; i < second.rows; i++)
        mean += second.values[i] / 151;
    for (size_t i = 0; i < second.rows; i++)
        variance += pow(second.values[i] - mean, 2) / 150;
    assert_near(number_at(column_named(report, "moved"), "means.1"), mean, 1e-10);
    assert_near(number_at(column_named(report, "moved"), "medians.1"), second.values[75], 0);
    assert_near(number_at(column_named(report, "moved"), "standard_deviations.1"), sqrt(variance), 1e-10);
    assert_near(number_at(column_named(report, "holed"), "missing.1"),
                cell(grid_in(run_ok("grep -c ,, b.csv").out, 0), 0, 0) / 151, 1e-15);
    assert_near(number_at(column_named(report, "colour"), "shares.0"),
                cell(grid_in(run_ok("grep -c ,red, a.csv").out, 0), 0, 0) / 200, 1e-15);
    assert_contains(text, "colour: \"red\" in ");
    assert_string_equal(run_ok("ktest mmd -q a.csv b.csv | cut -d' ' -f1").out, "statistic\np_value\n");
}

static void equal_samples_seldom_get_a_name(void **state)
{
    (void)state;
    size_t named = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        write_sample("a.csv", 60, (double)(seed % 2), 2 * seed);
        write_sample("b.csv", 25, (double)(seed % 2), 2 * seed + 1);
        named += json_array_size(json_at(report_of(MMD, "a.csv b.csv", "permutations=99"), "columns"));
    }
    assert_in_range(named, 0, 1);
}

/* All 8 rows of one sample, and none of the other's 12, have feature 7: 1 way in C(20, 8), times two tails and the
 * three features. */
static void sparse_features_get_fishers_p_value(void **state)
{
    (void)state;
    run_ok("for i in {1..8}; do echo 1 2:$((i %% 2 + 1)) 7:3 900:1; done > a.svm; "
           "for i in {1..12}; do echo 1 2:$((i %% 2 + 1)) 900:1; done > b.svm");
    json_t *report = report_of(MMD, "a.svm b.svm", "");
    assert_int_equal(json_array_size(json_at(report, "columns")), 1);
    assert_near(number_at(column_named(report, "7"), "p_value"), 2 * 3 / 125970.0, 1e-15);
    assert_near(number_at(column_named(report, "7"), "means.1"), 0, 0);
}

/* Ties, rare values and a small sample are where a normal approximation gives p-values that are far too small. */
static void p_values_are_valid(void **state)
{
    (void)state;
    enum { ROWS = 300, FIRST = 12, DRAWS = 3000 };
    static const double share_of_zeros[] = {0, 0.6, 0.97};
    KM_SCRATCH(scratch);
    const double *log_factorials = km_log_factorials(&scratch, ROWS);
    km_random random = km_random_start(0, 0);
    for (size_t c = 0; c < COUNT(share_of_zeros); c++) {
        size_t small = 0;
        for (int draw = 0; draw < DRAWS; draw++) {
            km_value_count values[ROWS];
            km_marginal column = {.count = ROWS, .values = values};
            for (size_t i = 0; i < ROWS; i++)
                values[i] =
                    (km_value_count){fmax(km_random_unit(&random) - share_of_zeros[c], 0), {i < FIRST, i >= FIRST}};
            km_marginal_tabulate(&column, (km_value_count[ROWS]){0});
            small += km_test_marginal(&column, log_factorials).log_p <= log(0.005);
        }
        assert_in_range(small, 0, DRAWS / 200);
    }
}

static void alpha_sets_the_exit_status(void **state)
{
    (void)state;
    write_sample("a.csv", 80, 0, 1);
    write_sample("b.csv", 80, 1, 2);
    const outcome plain = run_ok("ktest mmd -q a.csv b.csv"), alarm = run("ktest mmd -q --alpha 0.001 a.csv b.csv");
    assert_int_equal(alarm.status, 1);
    assert_string_equal(alarm.out, plain.out);
    assert_contains(run_ok("ktest mmd --alpha 0.05 a.csv a.csv").out, "not rejected");
    const outcome dependent = run("ktest hsic --json --alpha 0.01 a.csv --x same --y colour");
    assert_int_equal(dependent.status, 1);
    assert_true(json_is_true(json_at(json_in(dependent.out), "rejected")));
    run_ok("ktest hsic --alpha 0.01 a.csv --x same --y moved");
    run_refused("--permutations 9999 or more", "ktest mmd --alpha 1e-4 a.csv b.csv");
    run_refused("--alpha", "ktest mmd --alpha 5 a.csv b.csv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_difference_is_named), cmocka_unit_test(equal_samples_seldom_get_a_name),
        cmocka_unit_test(sparse_features_get_fishers_p_value), cmocka_unit_test(p_values_are_valid),
        cmocka_unit_test(alpha_sets_the_exit_status)};
    return RUN_IN_FOLDER(tests);
}
