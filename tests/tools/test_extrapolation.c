/* Rows beyond the training data: in a column's range, or in time. */
#include "support/drawn.h"

#include <math.h>
#include <string.h>

/* Days from the first of 2022, in months of 28. */
#define DATE "sprintf(\"%d-%02d-%02d\", 2022 + int(t / 336), 1 + int(t / 28) % 12, 1 + t % 28)"

static grid predict_at(const char *rows)
{
    return grid_in(run_ok("printf '%s' | kpredict --interval 0.9 - m", rows).out, 1);
}

static void a_line_goes_on_at_both_ends(void **state)
{
    (void)state;
    draw_table("rows", 300, 1, "a,b,y", "a = 100 * uniform(); b = below(8); print a, b, 3 * a - 10 * b + 5 * normal()");
    run_ok("kfit rows m");
    const grid found = predict_at("a,b\\n50,3\\n300,3\\n-200,3\\n50,20\\n");
    static const double truths[] = {120, 870, -630, -50};
    for (size_t i = 0; i < COUNT(truths); i++) {
        assert_near(cell(found, i, 0), truths[i], 15);
        assert_true(cell(found, i, 1) < truths[i] && truths[i] < cell(found, i, 2));
        assert_true(!i || cell(found, i, 2) - cell(found, i, 1) > 1.3 * (cell(found, 0, 2) - cell(found, 0, 1)));
    }
}

static void a_curve_that_has_levelled_stays_level(void **state)
{
    (void)state;
    draw_table("rows", 300, 2, "a,idle,y", "a = 10 * uniform(); print a, normal(), 20 * (1 - exp(-a)) + normal()");
    run_ok("kfit rows m");
    const grid found = predict_at("a,idle\\n40,0\\n9,30\\n");
    assert_near(cell(found, 0, 0), 20, 1);
    assert_near(cell(found, 1, 0), 20, 1.5);
}

/* On the scale of its logarithm, a straight line would grow without bound. */
static void a_skewed_target_goes_on_in_a_line_too(void **state)
{
    (void)state;
    draw_table("rows", 400, 3, "a,b,y", "a = 5 + 10 * uniform(); b = normal(); print a, b, a * exp(b + normal() / 20)");
    assert_near(number_at(report_of_fit("rows m"), "target_power"), 0, 0);
    assert_near(cell(predict_at("a,b\\n150,0\\n"), 0, 0), 150, 50);
}

static void a_changed_unit_is_named_once(void **state)
{
    (void)state;
    static const char *const targets[] = {"a + b + normal()", "(a + b + normal() > 3.5 ? \"yes\" : \"no\")"};
    for (size_t k = 0; k < COUNT(targets); k++) {
        const char *rows = text_of("a = 1 + below(101) / 100; b = 4 * uniform(); print a * UNIT, b, %s", targets[k]);
        draw_table("rows", 600, 4, "metres,b,y", text_of("UNIT = 1; %s", rows));
        draw_table("alike", 300, 5, "metres,b,y", text_of("UNIT = 1; %s", rows));
        run_ok("kfit rows m");
        assert_null(strstr(run_ok("kpredict alike m").err, "warning"));
        for (int up = 0; up < 2; up++) {
            draw_table("changed", 30, 6, "metres,b,y", text_of("UNIT = %s; %s", up ? "100" : "0.001", rows));
            const char *said = run_ok("cut -d, -f1,2 changed | kpredict - m").err;
            assert_contains(said, "check the units of \"metres\" in 30 rows (training had 1 to 2)\n");
            assert_string_equal(strchr(said, '\n'), "\n");
        }
    }
}

/* The level wanders by 6 a day, so over 80 days it is off by 6 sqrt(40) = 38, where shuffled folds see 8. */
static void later_rows_get_the_forward_errors(void **state)
{
    (void)state;
    enum { SEEDS = 4 };
    double coverage = 0, latest = 0;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        draw_table("all", 400, seed, "day,price,sales",
                   "t = i; p = uniform(); level += 6 * normal(); print " DATE
                   ", p, 900 + level - 40 * p + 5 * normal()");
        run_ok("sed 321q all > rows && sed 2,321d all > later");
        json_t *report = report_of_fit("rows m");
        assert_int_equal(json_array_size(json_at(report, "warnings")), 0);
        assert_near(number_at(report, "cv.score"), 8, 2);
        assert_near(number_at(report, "latest.scored"), 64, 0);
        latest += number_at(report, "latest.score") / SEEDS;
        coverage += tested("coverage", "--interval 0.9 later", "m") / SEEDS;
        const grid within = predict_at("day,price\\n2022-05-05,0.5\\n");
        assert_near(cell(within, 0, 2) - cell(within, 0, 1), 2 * 1.645 * 8, 9);
    }
    assert_true(latest > 18 && coverage > 0.8);
    assert_contains(run_ok("kmodel m").out, "on the last 64 rows by \"day\"");
    assert_null(strstr(run_ok("kpredict later m").err, "warning"));
}

static void a_date_alone_makes_a_forecast(void **state)
{
    (void)state;
    draw_table("all", 200, 1, "day,y", "t = i; print " DATE ", i / 4 + normal()");
    run_ok("sed 161q all > rows && sed 2,161d all > later && kfit rows m && kfit --time day rows named");
    assert_string_equal(run_ok("kpredict later m").out, run_ok("kpredict later named").out);
    assert_near(tested("rmse", "later", "m"), 1, 0.6);
}

/* Store s starts at 10 s, and gains (s mod 5 - 2) / 10 a week. Staying level would be off by 1.7. */
static void each_store_follows_its_own_trend(void **state)
{
    (void)state;
    static const size_t stores[] = {5, 20};
    for (size_t k = 0; k < COUNT(stores); k++) {
        draw_table(
            "all", 60 * stores[k], 1, "store,week,y",
            text_of("s = i %% %zu; t = int((i - 1) / %zu); print s, t, 10 * s + (s %% 5 - 2) * t / 10 + normal() / 4",
                    stores[k], stores[k]));
        run_ok("awk -F, 'NR == 1 || $2 < 40' all > rows && awk -F, 'NR == 1 || $2 >= 40' all > later");
        json_t *report = report_of_fit("--time week --group store rows m");
        assert_true(json_is_true(json_at(report, "cv.forward")));
        assert_near(tested("rmse", "later", "m"), 0.25, 0.25);
        assert_true(tested("coverage", "--interval 0.9 later", "m") > 0.85);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_goes_on_at_both_ends),
        cmocka_unit_test(a_curve_that_has_levelled_stays_level),
        cmocka_unit_test(a_skewed_target_goes_on_in_a_line_too),
        cmocka_unit_test(a_changed_unit_is_named_once),
        cmocka_unit_test(later_rows_get_the_forward_errors),
        cmocka_unit_test(a_date_alone_makes_a_forecast),
        cmocka_unit_test(each_store_follows_its_own_trend),
    };
    return RUN_IN_FOLDER(tests);
}
