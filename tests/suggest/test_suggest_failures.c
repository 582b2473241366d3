/* ksuggest where some trials failed, and were given a penalty. */
#include "support/calls.h"

#include <math.h>

static json_t *suggest(const char *trials, const char *options)
{
    write_file("trials.csv", trials);
    return report_of(SUGGEST, "trials.csv", options);
}

/* Two given results, and then a bowl with its bottom at 0.36, times `sign`. */
static const char *trials_with(double sign, const char *first, const char *second)
{
    const char *text = text_of("a,y\n0.95,%s\n0.85,%s", first, second);
    for (int i = 0; i < 8; i++)
        text = text_of("%s\n%g,%g", text, i / 10.0, sign * pow(i / 10.0 - 0.36, 2));
    return text;
}

static void the_size_of_a_penalty_does_not_matter(void **state)
{
    (void)state;
    static const char *const penalties[][2] = {
        {"1000", "1000"}, {"0.5", "0.5"}, {"1e308", "99"}, {"3e9", "7e4"}, {"inf", "Infinity"}};
    json_t *first = suggest(trials_with(1, "10", "10"), "bounds=a=0:1");
    assert_near(number_at(first, "points.0.a"), 0.36, 0.01);
    assert_near(number_at(first, "failures"), 2, 0);
    for (size_t k = 0; k < COUNT(penalties); k++) {
        const char *const *own = penalties[k];
        assert_true(json_equal(suggest(trials_with(1, own[0], own[1]), "bounds=a=0:1"), first));
        assert_true(json_equal(
            suggest(trials_with(-1, text_of("-%s", own[0]), text_of("-%s", own[1])), "bounds=a=0:1 maximize"), first));
    }
    assert_refused(SUGGEST, "trials.csv", "bounds=a=0:1", "\"-inf\"");
}

static void real_results_are_no_failures(void **state)
{
    (void)state;
    const char *const cases[] = {
        trials_with(1, "0.35", "0.24"), trials_with(1, "-1000", "0.24"), /* a very good one */
        "a,y\n0,9\n0.2,3\n0.4,7\n0.6,20\n0.8,3.0001\n1,50\n",            /* the best two are equal by chance */
        "a,y\n0,1\n0.2,0.999\n0.4,0.1\n0.45,0.12\n0.7,0.998\n0.8,0.9995\n1,0.9999\n",    /* a narrow valley */
        "a,y\n0,0.25\n0.49,1e-4\n0.5,0\n0.501,1e-6\n0.51,1e-4\n0.498,4e-6\n0.9,0.16\n"}; /* a search that converged */
    for (size_t c = 0; c < COUNT(cases); c++)
        assert_near(number_at(suggest(cases[c], "bounds=a=0:1"), "failures"), 0, 0);
}

static void a_start_of_failures_goes_on_filling(void **state)
{
    (void)state;
    const char *trials = "a,y\n0.1,inf\n0.2,inf\n0.3,inf\n0.4,inf\n0.5,inf\n";
    assert_near(number_at(suggest(trials, "bounds=a=0:1"), "points.0.a"),
                number_at(suggest("", "bounds=a=0:1 count=6"), "points.5.a"), 0);
}

/* A random search of as many trials has a chance of 25 pi / 10^4, under 1%, to come this near. */
static void it_finds_a_minimum_beside_a_cliff(void **state)
{
    (void)state;
    for (int seed = 0; seed < 3; seed++) {
        const char *trials = "a,b,y";
        double least = INFINITY;
        for (int trial = 0; trial < 25 && least > 1e-4; trial++) {
            json_t *next = suggest(trials, text_of("bounds=a=0:1,b=0:1 seed=%d", seed));
            const double a = number_at(next, "points.0.a"), b = number_at(next, "points.0.b");
            const double result = a > 0.6 ? 1000 : pow(a - 0.55, 2) + pow(b - 0.2, 2);
            trials = text_of("%s\n%.17g,%.17g,%.17g", trials, a, b, result);
            least = fmin(least, result);
        }
        assert_near(least, 0, 1e-4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_size_of_a_penalty_does_not_matter), cmocka_unit_test(real_results_are_no_failures),
        cmocka_unit_test(a_start_of_failures_goes_on_filling), cmocka_unit_test(it_finds_a_minimum_beside_a_cliff)};
    return RUN_IN_FOLDER(tests);
}
