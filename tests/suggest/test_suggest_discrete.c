/* ksuggest on whole numbers, choices and few digits: no repeats, and a clear end. */
#include "support/calls.h"

#include <math.h>

static double value_of(json_t *report, size_t point, const char *name)
{
    return number_at(report, text_of("points.%zu.%s", point, name));
}

static json_t *suggest(const char *trials, const char *options)
{
    write_file("trials.csv", trials);
    return report_of(SUGGEST, "trials.csv", options);
}

typedef struct {
    double a, b, aa, ab, bb; /* the minimum, and the coefficients about it */
} quadratic;

static bool finds_the_grids_best(quadratic q, int seed)
{
    const char *trials = "a,b,result";
    bool tried[8][10] = {{false}};
    for (int trial = 0; trial < 20; trial++) {
        json_t *next = suggest(trials, text_of("bounds=a=1:8:int,b=1:10:int seed=%d", seed));
        const double a = value_of(next, 0, "a"), b = value_of(next, 0, "b"), x = a - q.a, y = b - q.b;
        assert_true(a == round(a) && a >= 1 && a <= 8 && b == round(b) && b >= 1 && b <= 10);
        assert_false(tried[(int)a - 1][(int)b - 1]);
        if (x == 0 && y == 0)
            return true;
        tried[(int)a - 1][(int)b - 1] = true;
        trials = text_of("%s\n%g,%g,%g", trials, a, b, q.aa * x * x + q.ab * x * y + q.bb * y * y);
    }
    return false;
}

static void it_solves_quadratics_on_a_grid(void **state)
{
    (void)state;
    static const quadratic cases[] = {{3, 6, 1, 0, 0.5}, {8, 2, 1, 3, 4}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        int solved = 0;
        for (int seed = 0; seed < 10; seed++)
            solved += finds_the_grids_best(cases[c], seed);
        assert_in_range(solved, 9, 10);
    }
}

/* Batches of 5, whose last trial never ends, until ksuggest says that it is done. */
static void every_printed_point_comes_once(void **state)
{
    (void)state;
    static const struct {
        const char *options, *points;
    } cases[] = {
        {"--digits 1 --bounds 'a=-1:1:int,b=x|-y|NA|say \"z\"' --spreadsheet",
         "{-1,0,1},{x,\\'-y,NA,'\"say \"\"z\"\"\"'}"},
        {"--digits 1 --bounds 'a=998:1004:log:int,b=0.125|1e3'", "{998..1004},{0.125,1e3}"},
        {"--digits 1 --bounds a=0.74:2.6:log,b=-24:-8.4", "{0.8,0.9,1,2},{-2e+01,-1e+01,-9}"},
        {"--digits 2 --bounds a=0.97:1.2,b=0:1:int", "{0.97,0.98,0.99,1,1.1,1.2},{0,1}"},
    };
    for (size_t c = 0; c < COUNT(cases); c++) {
        const outcome loop = run_ok("echo a,b,y > t; for round in {1..9}; do ksuggest t --count 5 %s > new; s=$?; "
                                    "test $s = 0 || break; awk 'NR > 1 { print $0 \",\" (NR < 6 ? NR * $1 : \"\") }' "
                                    "new >> t; done; test $s = 1 && sed '1d; s/,[^,]*$//' t | sort",
                                    cases[c].options);
        assert_string_equal(loop.out, run_ok("printf '%%s\\n' %s | sort", cases[c].points).out);
        assert_contains(loop.err, "left untried");
        assert_contains(loop.err, "no point is left");
        assert_string_equal(read_file("new"), "a,b\n");
    }
}

static void a_converged_search_moves_on(void **state)
{
    (void)state;
    const char *trials = "a,y\n0,0.09\n0.1,0.04\n0.29,1e-4\n0.3,0\n0.31,1e-4\n0.6,0.09\n1,0.49\n";
    const char *printed = text_of("\n%.2g,", value_of(suggest(trials, "bounds=a=0:1 digits=2"), 0, "a"));
    assert_null(strstr(trials, printed));
}

static void the_last_point_of_many_is_found(void **state)
{
    (void)state;
    run_ok("{ echo a,y; seq 3000 | sed '1234d; s/$/,/'; } > trials.csv");
    json_t *report = report_of(SUGGEST, "trials.csv", "bounds=a=1:3000:int count=2");
    assert_int_equal(json_array_size(json_at(report, "points")), 1);
    assert_near(value_of(report, 0, "a"), 1234, 0);
    assert_true(json_is_true(json_at(report, "exhausted")));
}

/* 0, and on each side 1 and nine values in each of three decades, and eight from 0.0002 up. */
static void tiny_values_do_not_keep_a_search_going(void **state)
{
    (void)state;
    json_t *report = suggest("", "bounds=a=-1:1 digits=1 count=1000");
    size_t distinct = 0;
    for (size_t p = 0; p < json_array_size(json_at(report, "points")); p++)
        distinct += value_of(report, p, "a") == 0 || fabs(value_of(report, p, "a")) >= 2e-4;
    assert_int_equal(distinct, 1 + 2 * (1 + 3 * 9 + 8));
    assert_true(json_is_true(json_at(report, "exhausted")));
}

static void the_start_tries_all_choices_and_decades(void **state)
{
    (void)state;
    json_t *report = suggest("", "bounds=n=1:9999:int:log,c=p|q|r|s|t count=40");
    size_t decades[4] = {0}, uses[5] = {0};
    for (size_t p = 0; p < 40; p++) {
        decades[(size_t)log10(value_of(report, p, "n"))]++;
        const size_t choice = (size_t)(*json_string_value(json_at(report, text_of("points.%zu.c", p))) - 'p');
        assert_int_equal(uses[choice]++, p / 5);
    }
    for (size_t k = 0; k < COUNT(decades); k++)
        assert_in_range(decades[k], 7, 14);
}

static void it_learns_which_choice_is_best(void **state)
{
    (void)state;
    const char *trials = "opt,size,a,y";
    static const char *const names[] = {"adam", "sgd", "rms", "dropped"};
    for (int i = 0; i < 28; i++) {
        const double a = (i * 3 % 7) / 6.0, size = 8 << (i % 5);
        trials = text_of("%s\n%s,%.1f,%g,%g", trials, names[i % 4], size, a,
                         pow(a - 0.4, 2) + pow(log2(size / 32), 2) / 10 + (i % 4 == 3 ? -0.1 : i % 4 != 1));
    }
    write_file("trials.csv", trials);
    const call next = attempt(SUGGEST, "trials.csv", "bounds=opt=adam|sgd|rms,size=128|8|32|16|64,a=0:1");
    assert_contains(next.talk, "\"dropped\" is not a choice");
    assert_string_equal(json_string_value(json_at(next.report, "points.0.opt")), "sgd");
    assert_string_equal(json_string_value(json_at(next.report, "points.0.size")), "32");
    assert_near(value_of(next.report, 0, "a"), 0.4, 0.1);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const refusals[][3] = {
        {"", "bounds=a=0.5:3:int", "must be whole"},
        {"", "bounds=a=0:1e18:int", "within 1e15"},
        {"", "bounds=a=0:8:int:log", "LOW above 0"},
        {"", "bounds=a=adam", "=A|B"},
        {"", "bounds=a=x||y", "empty"},
        {"", "bounds=a=1|2|1.0", "\"1.0\" twice"},
        {"", "bounds=a=0.121:0.129 digits=2", "cannot print any value"},
        {"a,y\nx,1\n,2\n", "bounds=a=x|z", "trials.csv:3: column \"a\""},
    };
    for (size_t k = 0; k < COUNT(refusals); k++) {
        write_file("trials.csv", refusals[k][0]);
        assert_refused(SUGGEST, "trials.csv", refusals[k][1], refusals[k][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_solves_quadratics_on_a_grid),
                                       cmocka_unit_test(every_printed_point_comes_once),
                                       cmocka_unit_test(a_converged_search_moves_on),
                                       cmocka_unit_test(the_last_point_of_many_is_found),
                                       cmocka_unit_test(tiny_values_do_not_keep_a_search_going),
                                       cmocka_unit_test(the_start_tries_all_choices_and_decades),
                                       cmocka_unit_test(it_learns_which_choice_is_best),
                                       cmocka_unit_test(mistakes_are_named)};
    return RUN_IN_FOLDER(tests);
}
