/* A few wild targets get no weight. A heavy tail does, and so do far targets that a column predicts. */
#include "support/drawn.h"

#define MASS "a = uniform(); b = normal(); y = 7 + 3 * a + sin(b) + 0.2 * normal();"

static void lost_decimal_points_are_named_and_spoil_nothing(void **state)
{
    (void)state;
    static const struct {
        const char *fault, *options, *words;
        double rows;
    } cases[] = {{"i == 41 ? 1000 * y", "", "in row 41", 299},
                 {"i % 90 == 0 ? -100 * y", "", "3 rows get no weight", 297},
                 {"i == 300 ? 10 * y", "--tune", "in row 300", 299},
                 {"i == 7 ? 100 * y", "--method gp", "in row 7", 299}};
    draw_table("new", 500, 1, "a,b,mass", MASS "print a, b, y");
    for (size_t k = 0; k < COUNT(cases); k++) {
        draw_table("slips", 300, 2, "a,b,mass", text_of(MASS "print a, b, (%s : y)", cases[k].fault));
        assert_contains(run_ok("kfit %s slips m", cases[k].options).err, cases[k].words);
        assert_near(number_at(json_in(run_ok("kmodel --json m").out), "rows"), cases[k].rows, 0);
        assert_near(tested("rmse", "new", "m"), 0.21, 0.03);
    }
}

static void a_heavy_tail_is_kept(void **state)
{
    (void)state;
    static const char *const tails[] = {"exp(a + 2 * normal())", "(1 + a) / uniform() ^ 0.67",
                                        "a + normal() / normal()", "(below(10) ? 0 : exp(5 + a + normal()))"};
    for (unsigned k = 0; k < 3 * COUNT(tails); k++) {
        draw_table("claims", 200, 3 + k, "a,amount", text_of("a = uniform(); print a, %s", tails[k / 3]));
        assert_near(number_at(report_of_fit("--method krr --grid lambda=1,10 claims m"), "rows"), 200, 0);
    }
}

static void far_targets_that_a_column_predicts_are_learned(void **state)
{
    (void)state;
    static const char *const causes[] = {"(far ? \"gold\" : i % 2 ? \"tin\" : \"lead\")", "uniform() + 1.5 * far"};
    for (size_t k = 0; k < COUNT(causes); k++) {
        const char *row = text_of(MASS "far = i %% 60 == 0; print a, b, %s, y + 500 * far", causes[k]);
        draw_table("ores", 360, 20, "a,b,cause,worth", row);
        draw_table("new", 600, 21, "a,b,cause,worth", row);
        assert_near(number_at(report_of_fit("ores m"), "rows"), 360, 0);
        assert_true(tested("r2", "new", "m") > 0.9);
    }
}

static void a_fit_with_its_numbers_given_keeps_every_row(void **state)
{
    (void)state;
    draw_table("slips", 100, 2, "a,b,mass", MASS "print a, b, (i == 41 ? 1000 * y : y)");
    assert_near(number_at(report_of_fit("--lambda 1 slips m"), "rows"), 100, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lost_decimal_points_are_named_and_spoil_nothing),
                                       cmocka_unit_test(a_heavy_tail_is_kept),
                                       cmocka_unit_test(far_targets_that_a_column_predicts_are_learned),
                                       cmocka_unit_test(a_fit_with_its_numbers_given_keeps_every_row)};
    return RUN_IN_FOLDER(tests);
}
