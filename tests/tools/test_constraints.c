/* --increasing and --decreasing. */
#include "support/drawn.h"

#include <math.h>
#include <string.h>

enum { BASES = 12, STEPS = 120 };

/* The truth goes against both constraints in places. "up" has gaps, a wild value, and a value that looks like a code
 * for a gap. */
#define FEATURES                                                                                                       \
    "up = normal(); down = below(6); a = normal(); s = below(20); "                                                    \
    "y = up + sin(4 * up) - down / 2 + (down == 3) + a * (1 + up / 2) + sin(s) + normal() / 2; "                       \
    "cell = i % 40 == 0 ? \"\" : i % 40 == 1 ? -999 : i == 2 ? 1e9 : up; "

/* Runs one column through its range and far beyond, in each of some rows. `shown` picks the output. */
static void assert_monotone(size_t column, int direction, const char *options, size_t shown)
{
    draw_table("sweep", BASES, 9, "up,down,a,shop",
               text_of("v[0] = normal(); v[1] = below(6); a = 2 * normal(); s = below(25); "
                       "for (k = 0; k < %d; k++) { x = (k - 60) / 12; "
                       "v[%zu] = k == 4 ? -999 : k < 4 ? -10 ^ (12 - 2 * k) : k > 115 ? 10 ^ (3 * (k - 115)) : x; "
                       "print v[0], v[1], a, \"s\" s }",
                       STEPS, column));
    const grid found = grid_in(run_ok("kpredict %s sweep m", options).out, 1);
    assert_int_equal(found.rows, BASES * STEPS);
    for (size_t i = 0; i < found.rows; i++)
        if (i % STEPS)
            assert_true(direction * (cell(found, i, shown) - cell(found, i - 1, shown)) >= 0);
    assert_true(direction * (cell(found, STEPS - 1, shown) - cell(found, 0, shown)) > 0);
}

static void no_step_goes_against_a_constraint(void **state)
{
    (void)state;
    static const struct {
        size_t rows;
        const char *target, *options;
        size_t shown; /* the prediction, or the positive class's probability */
    } fits[] = {
        {400, "y", "", 0},
        {25, "y", "", 0},
        {300, "exp(y / 2)", "--scale rank", 0},
        {200, "y; if (i % 3 == 0) print cell, down, a, \"s\" s, y", "", 0},
        {900, "y", "--memory 1M", 0},
        {200, "y", "--time down", 0},
        {400, "(y > 0 ? \"yes\" : \"no\")", "", 2},
        {400, "(y > 0 ? \"churn\" : \"stay\")", "", 1},
    };
    for (unsigned k = 0; k < COUNT(fits); k++) {
        draw_table("rows", fits[k].rows, k, "up,down,a,shop,target",
                   text_of("%s print cell, down, a, \"s\" s, %s", FEATURES, fits[k].target));
        run_ok("kfit --increasing up --decreasing down %s rows m", fits[k].options);
        assert_monotone(0, 1, fits[k].shown ? "--probability" : "--decision", fits[k].shown);
        assert_monotone(1, -1, fits[k].shown ? "--probability" : "--decision", fits[k].shown);
    }
}

/* The noise has a deviation of 0.5. Forbidding a's effect adds its deviation of 1. */
static void a_true_constraint_costs_little_and_a_false_one_says_what(void **state)
{
    (void)state;
    static const char *const sums[] = {"a + sin(b * c) / 2 + normal() / 2",
                                       "(2 * (a + b * c) + 1.7 * normal() > 0 ? \"yes\" : \"no\")"};
    for (size_t k = 0; k < COUNT(sums); k++) {
        const char *rows = text_of("a = normal(); b = normal(); c = normal(); print a, b, c, %s", sums[k]);
        const char *key = k ? "log_loss" : "rmse";
        draw_table("rows", 500, 1, "a,b,c,y", rows);
        draw_table("new", 2000, 2, "a,b,c,y", rows);
        const double usual = number_at(report_of_fit("rows free"), text_of("cv.%s", key));
        json_t *report = report_of_fit("%s --increasing a rows m", k ? "--positive yes" : "");
        assert_near(number_at(report, text_of("unconstrained.%s", key)), usual, 1e-9);
        assert_near(tested(key, "new", "m") / tested(key, "new", "free"), 1, 0.06);
        assert_near(number_at(report, text_of("cv.%s", key)) / tested(key, "new", "m"), 1, 0.15);
        assert_string_equal(json_string_value(json_at(report, "increasing.0")), "a");
    }
    draw_table("rows", 500, 1, "a,b,y", "a = normal(); b = normal(); print a, b, a + b + normal() / 2");
    json_t *report = report_of_fit("--decreasing a --increasing b rows m");
    assert_near(number_at(report, "cv.score"), hypot(1, 0.5), 0.1);
    assert_near(number_at(report, "unconstrained.score"), 0.5, 0.05);
    const char *summary = run_ok("kmodel m").out;
    assert_contains(summary, "never falls with b; never rises with a");
    assert_contains(summary, "with no constraint, on the same folds");
}

static void what_has_no_order_is_refused(void **state)
{
    (void)state;
    draw_table("rows", 60, 1, "a,shop,kind,y", "print normal(), \"s\" below(3), \"k\" below(3), normal()");
    run_refused("is text or a category", "kfit --increasing shop rows m");
    run_refused("is no feature", "kfit --target y --increasing y rows m");
    run_refused("in both", "kfit --increasing a --decreasing a rows m");
    run_refused("values or two classes", "kfit --target kind --increasing a rows m");
    run_refused("members of --auto", "kfit --method svr --increasing a rows m");
    run_refused("members of --auto", "kfit --no-tune --increasing a rows m");
    run_refused("\"b\"", "kfit --increasing b rows m");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_step_goes_against_a_constraint),
        cmocka_unit_test(a_true_constraint_costs_little_and_a_false_one_says_what),
        cmocka_unit_test(what_has_no_order_is_refused),
    };
    return RUN_IN_FOLDER(tests);
}
