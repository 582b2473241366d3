/* ksuggest's choices. */
#include "support/calls.h"

#include <math.h>

static double coordinate(json_t *report, size_t point, const char *name)
{
    return number_at(report, text_of("points.%zu.%s", point, name));
}

static json_t *suggest(const char *trials, const char *options)
{
    write_file("trials.csv", trials);
    return report_of(SUGGEST, "trials.csv", options);
}

static const char *trials_of(double (*result)(double))
{
    const char *text = "a,result";
    for (int i = 0; i < 8; i++)
        text = text_of("%s\n%g,%.17g", text, (i + 0.5) / 8, result((i + 0.5) / 8));
    return text;
}

static double bowl(double a)
{
    return (a - 0.36) * (a - 0.36);
}

static double huge_dome(double a)
{
    return 1e300 * (1 - bowl(a));
}

static double flat(double a)
{
    return 0 * a + 3;
}

static void the_start_fills_the_bounds(void **state)
{
    (void)state;
    const char *options = "bounds=a=-2:2,b=1e-3:10:log count=64";
    json_t *report = suggest("", options);
    size_t cells[4][4] = {{0}};
    for (size_t p = 0; p < 64; p++) {
        const double a = coordinate(report, p, "a") + 2, b = log10(coordinate(report, p, "b")) + 3;
        assert_true(a >= 0 && a < 4 && b >= 0 && b < 4);
        cells[(size_t)a][(size_t)b]++;
    }
    for (size_t k = 0; k < 16; k++)
        assert_in_range(cells[k / 4][k % 4], 2, 6);
    assert_true(json_equal(suggest("b,a,result\n", options), report));
    assert_false(json_equal(suggest("", text_of("%s seed=1", options)), report));
}

static void the_start_repeats_no_trial(void **state)
{
    (void)state;
    json_t *three = suggest("", "bounds=a=0:1 count=3");
    for (size_t kept = 0; kept < 2; kept++) { /* the first point is pending, or was deleted */
        json_t *next = suggest(text_of("a,result\n%.6f,\n", coordinate(three, kept, "a")), "bounds=a=0:1");
        assert_near(coordinate(next, 0, "a"), coordinate(three, kept + 1, "a"), 0);
    }
}

static void it_heads_for_the_optimum(void **state)
{
    (void)state;
    assert_near(coordinate(suggest(trials_of(bowl), "bounds=a=0:1"), 0, "a"), 0.36, 0.01);
    assert_near(coordinate(suggest(trials_of(huge_dome), "bounds=a=0:1 maximize"), 0, "a"), 0.36, 0.01);
    assert_near(coordinate(suggest(trials_of(bowl), "bounds=a=0:1 maximize"), 0, "a"), 1, 0.01);
    assert_near(coordinate(suggest(trials_of(bowl), "bounds=a=0.5:0.9"), 0, "a"), 0.5, 0.01);
    const char *decades = "result,a\n9,1e-6\n4,1e-5\n1,1e-4\n1,1e-2\n4,0.1\n9,1\n";
    assert_near(log10(coordinate(suggest(decades, "bounds=a=1e-6:1:log"), 0, "a")), -3, 0.1);
}

static void a_batch_is_spread_out(void **state)
{
    (void)state;
    const char *const cases[] = {trials_of(bowl), trials_of(flat), trials_of(sqrt),
                                 "a,result\n0.5,1\n0.5,2\n0.5,1\n0.5,1\n0.5,3\n0.5,1\n"};
    for (size_t c = 0; c < COUNT(cases); c++) {
        json_t *report = suggest(cases[c], "bounds=a=0:1 count=4");
        for (size_t p = 0; p < 4; p++) {
            assert_near(coordinate(report, p, "a"), 0.5, 0.5);
            for (size_t other = 0; other < p; other++)
                assert_true(fabs(coordinate(report, p, "a") - coordinate(report, other, "a")) > 0.01);
        }
        assert_true(json_equal(suggest(cases[c], "bounds=a=0:1 count=4"), report));
    }
}

static void a_pending_trial_is_not_repeated(void **state)
{
    (void)state;
    const double first = coordinate(suggest(trials_of(bowl), "bounds=a=0:1"), 0, "a");
    json_t *next = suggest(text_of("%s\n%.17g,\n", trials_of(bowl), first), "bounds=a=0:1");
    assert_true(fabs(coordinate(next, 0, "a") - first) > 0.01);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const refusals[][3] = {
        {"", "", "give --bounds"},
        {"", "bounds=a", "LOW:HIGH"},
        {"", "bounds=a=1:1", "LOW below HIGH"},
        {"", "bounds=a=0:1:log", "LOW above 0"},
        {"", "bounds=a=1:2:ln", "LOW:HIGH:log"},
        {"", "bounds=a=0:1,A=0:2", "twice"},
        {"a,b,y\n1,2,3\n", "bounds=a=0:1,1=0:2", "twice"},
        {"heat,y\n", "bounds=heet=0:1", "did you mean \"heat\""},
        {"a\n1\n", "bounds=a=0:1", "one for the result"},
        {"a,y\n1,2\n", "bounds=a=0:1 target=a", "is a parameter"},
        {"a,y\n1,2\n0.5,crashed\n", "bounds=a=0:1", "trials.csv:3: column \"y\""},
        {"a,y\n1,2\n,3\n", "bounds=a=0:1", "trials.csv:3: column \"a\""},
        {"a,y\n0,2\n", "bounds=a=1:2:log", "above 0"},
    };
    for (size_t k = 0; k < COUNT(refusals); k++) {
        write_file("trials.csv", refusals[k][0]);
        assert_refused(SUGGEST, "trials.csv", refusals[k][1], refusals[k][2]);
    }
}

static double branin(double a, double b)
{
    return pow(b - 5.1 / (4 * M_PI * M_PI) * a * a + 5 / M_PI * a - 6, 2) + 10 * (1 - 1 / (8 * M_PI)) * cos(a) + 10;
}

static bool reaches_branins_minimum(int seed)
{
    const char *trials = "a,b,result";
    for (int evaluation = 0; evaluation < 40; evaluation++) {
        json_t *next = suggest(trials, text_of("bounds=a=-5:10,b=0:15 seed=%d", seed));
        const double a = coordinate(next, 0, "a"), b = coordinate(next, 0, "b");
        if (branin(a, b) < branin(M_PI, 2.275) + 0.05)
            return true;
        trials = text_of("%s\n%.17g,%.17g,%.17g", trials, a, b, branin(a, b));
    }
    return false;
}

static void it_solves_branin(void **state)
{
    (void)state;
    int solved = 0;
    for (int seed = 0; seed < 10 && solved < 8; seed++)
        solved += reaches_branins_minimum(seed);
    assert_int_equal(solved, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_start_fills_the_bounds),
                                       cmocka_unit_test(the_start_repeats_no_trial),
                                       cmocka_unit_test(it_heads_for_the_optimum),
                                       cmocka_unit_test(a_batch_is_spread_out),
                                       cmocka_unit_test(a_pending_trial_is_not_repeated),
                                       cmocka_unit_test(mistakes_are_named),
                                       cmocka_unit_test(it_solves_branin)};
    return RUN_IN_FOLDER(tests);
}
