/* Conformal intervals, quantiles and sets, against the distributions that the tables were drawn from. */
#include "support/drawn.h"

#include <math.h>
#include <string.h>

enum { NEW_ROWS = 3000 };

/* The price is log-normal about exp(6 + a + b / 2), with a deviation of 0.3 in its logarithm. */
#define PRICES "a = normal(); b = normal(); print a, b, exp(6 + a + b / 2 + 0.3 * normal())"

static int fit_prices(void **state)
{
    const int status = enter_folder(state);
    draw_table("prices", 700, 1, "a,b,price", PRICES);
    draw_table("new", NEW_ROWS, 2, "a,b,price", PRICES);
    run_ok("kfit --json prices prices.model > prices.json");
    return status;
}

static double median_price(grid rows, size_t i)
{
    return exp(6 + cell(rows, i, 0) + cell(rows, i, 1) / 2);
}

static void a_skewed_target_comes_back_without_bias(void **state)
{
    (void)state;
    const grid rows = grid_in(read_file("new"), 1), found = grid_in(run_ok("kpredict new prices.model").out, 0);
    double ratio = 0;
    assert_near(number_at(json_in(read_file("prices.json")), "target_power"), 0, 0);
    for (size_t i = 0; i < NEW_ROWS; i++)
        ratio += cell(found, i, 0) / (median_price(rows, i) * exp(0.3 * 0.3 / 2)) / NEW_ROWS;
    assert_near(ratio, 1, 0.035); /* the median would give 0.956 */
}

static void the_cheap_and_the_dear_are_covered_alike(void **state)
{
    (void)state;
    static const char *const fits[] = {"cp prices.model m", "kfit --tune prices m"};
    const grid rows = grid_in(read_file("new"), 1);
    for (size_t k = 0; k < COUNT(fits); k++) {
        const grid found = grid_in(run_ok("%s >&2 && kpredict --interval 0.9 new m", fits[k]).out, 1);
        double counts[3] = {0}, covered[3] = {0};
        for (size_t i = 0; i < NEW_ROWS; i++) {
            const size_t band = (size_t)(median_price(rows, i) > 150) + (median_price(rows, i) > 1100);
            counts[band]++;
            covered[band] += cell(found, i, 1) <= cell(rows, i, 2) && cell(rows, i, 2) <= cell(found, i, 2);
            assert_true(cell(found, i, 1) >= 0);
        }
        for (size_t band = 0; band < 3; band++)
            assert_near(covered[band] / counts[band], 0.9, 0.07);
    }
}

static void quantiles_are_the_true_ones_and_never_cross(void **state)
{
    (void)state;
    static const double normal[] = {-1.2816, 0, 1.2816};
    const outcome result = run_ok("kpredict --interval 0.8 --quantiles 0.1,0.5,0.9 new prices.model");
    const grid rows = grid_in(read_file("new"), 1), found = grid_in(result.out, 1);
    assert_contains(result.out, "prediction,lower,upper,quantile_0.1,quantile_0.5,quantile_0.9\n");
    for (size_t k = 0; k < COUNT(normal); k++) {
        double error = 0;
        for (size_t i = 0; i < NEW_ROWS; i++)
            error += (log(cell(found, i, 3 + k) / median_price(rows, i)) - 0.3 * normal[k]) / NEW_ROWS;
        assert_near(error, 0, 0.06);
    }
    for (size_t i = 0; i < NEW_ROWS; i++) {
        assert_near(cell(found, i, 1), cell(found, i, 3), 0);
        assert_near(cell(found, i, 2), cell(found, i, 5), 0);
    }
    const grid odd = grid_in(run_ok("printf 'a,b\\n0,0\\n9,\\n-40,7\\n,\\n' | kpredict --quantiles "
                                    "$(LC_ALL=C seq -s, 0.01 0.01 0.99) - prices.model")
                                 .out,
                             1);
    for (size_t at = 0; at < odd.rows * 98; at++)
        assert_true(cell(odd, at / 98, 1 + at % 98) <= cell(odd, at / 98, 2 + at % 98));
    run_refused("between 0 and 1", "kpredict --quantiles 10,90 new prices.model");
    run_refused("between 0 and 1", "kpredict --quantiles 0.1, new prices.model");
    run_refused("residuals allow", "kpredict --quantiles 0.0001 new prices.model");
}

/* The noise has a deviation of 0.2 where b is 0, and of 2 where it is 1. The prediction does not tell which. */
static void the_spread_follows_a_column(void **state)
{
    (void)state;
    draw_table("rows", 600, 3, "a,b,y", "a = normal(); b = below(2); print a, b, a + (b ? 2 : 0.2) * normal()");
    draw_table("other", 200, 4, "a,b", "print normal(), (i > 100)");
    const grid found = grid_in(run_ok("kfit -q rows m && kpredict --interval 0.9 other m").out, 1);
    double widths[2] = {0};
    for (size_t i = 0; i < 200; i++)
        widths[i / 100] += (cell(found, i, 2) - cell(found, i, 1)) / 100;
    assert_near(widths[0], 2 * 1.645 * 0.2, 0.2);
    assert_near(widths[1], 2 * 1.645 * 2, 1.2);
}

static void a_target_that_is_never_negative_is_not_predicted_so(void **state)
{
    (void)state;
    draw_table("rows", 200, 4, "a,rain", "a = 6 * uniform() - 2; y = a + normal() / 3; print a, (y > 0 ? y : 0)");
    draw_table("dry", 200, 5, "a", "print -4 * uniform()");
    const grid found = grid_in(run_ok("kfit -q --cv-predictions held rows m && kpredict --interval 0.9 dry m").out, 1),
               held = grid_in(read_file("held"), 1);
    for (size_t i = 0; i < 200; i++) {
        assert_true(cell(found, i, 0) >= 0 && cell(found, i, 1) >= 0 && cell(held, i, 3) >= 0);
        assert_true(cell(found, i, 0) < 0.3);
    }
}

/* A shop's effect, and b's, each have a deviation of about 3, and the noise one of 0.5. */
static void a_new_level_or_gap_widens_the_interval(void **state)
{
    (void)state;
    static const int shops[] = {8, 30};
    for (size_t k = 0; k < COUNT(shops); k++) {
        draw_table("rows", 400, 6, "shop,b,y",
                   text_of("s = below(%d); b = normal(); print \"s\" s, b, 4.2 * sin(9 * s) + 3 * b + normal() / 2",
                           shops[k]));
        const grid found = grid_in(
            run_ok("kfit -q rows m && printf 'shop,b\\ns1,0\\nnew,0\\n,0\\ns1,\\n' | kpredict --interval 0.9 - m").out,
            1);
        assert_near(cell(found, 0, 2) - cell(found, 0, 1), 2 * 1.645 * 0.55, 0.5);
        for (size_t i = 1; i < 4; i++)
            assert_near(cell(found, i, 2) - cell(found, i, 1), 2 * 1.645 * 3, 1.5);
    }
}

/* Without b the errors have a deviation of 3, and not of 0.5. */
static void a_few_gaps_in_training_do_not_pass_for_knowledge(void **state)
{
    (void)state;
    draw_table("rows", 400, 6, "a,b,y",
               "a = normal(); b = normal(); print a, (uniform() < 0.02 ? \"\" : b), 2 * a + 3 * b + normal() / 2");
    const grid found =
        grid_in(run_ok("kfit -q rows m && printf 'a,b\\n0,0\\n0,\\n' | kpredict --interval 0.9 - m").out, 1);
    assert_near(cell(found, 0, 2) - cell(found, 0, 1), 2 * 1.645 * 0.55, 0.5);
    assert_near(cell(found, 1, 2) - cell(found, 1, 1), 2 * 1.645 * 3, 2);
}

/* The classes are three overlapping bands of a, and one has a comma in its name. */
static void sets_of_classes_hold_the_right_one(void **state)
{
    (void)state;
    static const char *const fits[] = {"", "--tune", "--method logistic --holdout 0.5"};
    static const char *const bands = "a = 9 * uniform() - 3; y = a + normal(); "
                                     "print a, (y < 0 ? \"low\" : y < 3 ? \"\\\"so, so\\\"\" : \"high\")";
    draw_table("rows", 600, 7, "a,band", bands);
    draw_table("other", NEW_ROWS, 8, "a,band", bands);
    for (size_t k = 0; k < COUNT(fits); k++) {
        run_ok("kfit %s rows m", fits[k]);
        assert_near(tested("coverage", "--interval 0.95 other", "m"), 0.95, 0.03);
        assert_string_equal(
            run_ok("printf 'a\\n-2.5\\n2.9\\n' | kpredict --interval 0.95 - m | sed 's/^\"so, so\"/high/'").out,
            "prediction,set\nlow,low\nhigh,\"high,\"\"so, so\"\"\"\n");
    }
    run_refused("predicts values", "kpredict --quantiles 0.5 other m");
}

/* With hardly any noise, the last fit is far better than the folds' are. */
static void a_noiseless_target_is_not_covered_too_often(void **state)
{
    (void)state;
    static const char *const smooth = "a = 4 * uniform(); b = 4 * uniform(); c = 4 * uniform(); d = 4 * uniform(); "
                                      "print a, b, c, d, sin(a + b) * cos(c - d) + sin(a - d)";
    draw_table("rows", 1000, 9, "a,b,c,d,y", smooth);
    draw_table("other", NEW_ROWS, 10, "a,b,c,d,y", smooth);
    run_ok("kfit rows m");
    assert_near(tested("coverage", "--interval 0.9 other", "m"), 0.9, 0.04);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_skewed_target_comes_back_without_bias),
        cmocka_unit_test(the_cheap_and_the_dear_are_covered_alike),
        cmocka_unit_test(quantiles_are_the_true_ones_and_never_cross),
        cmocka_unit_test(the_spread_follows_a_column),
        cmocka_unit_test(a_target_that_is_never_negative_is_not_predicted_so),
        cmocka_unit_test(a_new_level_or_gap_widens_the_interval),
        cmocka_unit_test(a_few_gaps_in_training_do_not_pass_for_knowledge),
        cmocka_unit_test(sets_of_classes_hold_the_right_one),
        cmocka_unit_test(a_noiseless_target_is_not_covered_too_often),
    };
    return cmocka_run_group_tests(tests, fit_prices, leave_folder);
}
