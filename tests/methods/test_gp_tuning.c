/* What gp --tune moves in a formula, and what it finds of free names. */
#include "base/random.h"
#include "support/shell.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define STEP "1/(1+exp(5*(x-c)))"
#define CHANGE(before) "rescale(a*rbf(g), " before ") + rescale(b*rbf(h), 1 - " STEP ")"

/* From `first` to `first + span`: a slow wave until `change`, and a quick one after. */
static void write_change(size_t rows, double first, double span, double change)
{
    km_random random = km_random_start(5, rows);
    FILE *file = fopen("change.csv", "w");
    assert_non_null(file);
    fprintf(file, "t,y\n");
    for (size_t i = 0; i < rows; i++) {
        const double share = ((double)i + 0.5) / (double)rows, t = first + span * share;
        const double before = 1 / (1 + exp(5 * (t - change)));
        fprintf(file, "%.9g,%.9g\n", t,
                before * sin(6 * share) + (1 - before) * (3 + 2 * sin(60 * share)) + 0.05 * km_random_normal(&random));
    }
    fclose(file);
}

static outcome tune(const char *kernel)
{
    return run_ok("kfit --json --method gp --tune --kernel '%s' change.csv model", kernel);
}

static json_t *tuned_well(const char *kernel)
{
    const outcome fit = tune(kernel);
    if (strstr(fit.err, "warning"))
        fail_msg("%s: %s", kernel, fit.err);
    assert_true(json_is_true(json_at(json_in(fit.out), "converged")));
    return json_in(fit.out);
}

static const char *kernel_in(json_t *report)
{
    return json_string_value(json_at(report, "kernel"));
}

static void a_formula_keeps_its_constants_and_gets_one_amplitude(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a*max(0,1-dist/r)^4*(4*dist/r+1)", " + 1)"},
        {"max(0,1-dist/r)^6*(35*(dist/r)^2+18*dist/r+3)/3", " + 3)/3"},
        {"(1+2*dist+4/3*dist^2)*exp(-2*dist)", "(1 + 2*dist + 4/3*dist^2)*exp(-2*dist)"},
        {"exp(-2*dist) + 2*dist*exp(-2*dist)", "*(exp(-2*dist) + 2*dist*exp(-2*dist))"},
        {"(x+2)*rbf*(z+2)", "(x + 2)*rbf"},
    };
    write_change(60, 0, 10, 4);
    for (size_t k = 0; k < COUNT(cases); k++) {
        json_t *report = tuned_well(cases[k][0]);
        assert_contains(kernel_in(report), cases[k][1]);
        run_ok("kmercer --kernel-from model change.csv");
        for (size_t side = 0; side < 2; side++) { /* the amplitude is at a peak */
            json_t *moved =
                json_in(run_ok("kfit --json --method gp --scale %s --noise %.17g --kernel '%g*(%s)' change.csv other",
                               json_string_value(json_at(report, "scale")), number_at(report, "noise"),
                               side ? 1.1 : 0.9, kernel_in(report))
                            .out);
            assert_true(number_at(moved, "log_marginal_likelihood") < number_at(report, "log_marginal_likelihood"));
        }
    }
}

static void each_kernel_of_a_sum_has_an_amplitude(void **state)
{
    (void)state;
    write_change(60, 0, 10, 4);
    const char *kernel = kernel_in(tuned_well("(7*exp(-dist^2) + 9*max(0,1-dist)^4*(4*dist+1))*rbf + 11*min(x,z)"));
    assert_contains(kernel, "(4*dist + 1)");
    assert_null(strstr(kernel, "(7*"));
    assert_null(strstr(kernel, " 9*"));
    assert_null(strstr(kernel, " 11*"));
}

static void a_changepoint_is_found_wherever_it_is(void **state)
{
    (void)state;
    static const double cases[][3] = {
        {2000, 10, 2006.3}, {2000, 10, 2001.8}, {-30, 20, -17}, {-5, 10, 0}, {0, 400, 290}};
    for (size_t k = 0; k < COUNT(cases); k++) {
        write_change(100, cases[k][0], cases[k][1], cases[k][2]);
        assert_near(number_at(tuned_well(CHANGE(STEP)), "best.c"), cases[k][2], 0.03 * cases[k][1]);
    }
}

static void bounds_hold_and_a_start_gives_a_sign(void **state)
{
    (void)state;
    write_change(100, 2000, 10, 2006.3);
    assert_near(number_at(tuned_well(CHANGE("1/(1+exp(5*(x-free(c, low=2004, high=2008))))")), "best.c"), 2006.3, 0.3);
    assert_near(number_at(tuned_well(CHANGE("1/(1+exp(5*(x-free(c, 2001, 2000, 2003))))")), "best.c"), 2001.5, 1.5);
    assert_near(number_at(tuned_well("rbf(sigma=free(s, low=30, high=900))"), "best.s"), 30, 1e-9);
    /* The quick wave is the larger, so the variance rises with t, whichever way the slope starts. */
    assert_true(number_at(tuned_well("rescale(rbf, exp(free(s, 0.1, -5)*(2005 - x)))"), "best.s") < 0);
    assert_true(number_at(tuned_well("rescale(rbf, exp(free(s, -0.1)*(x - 2005)))"), "best.s") > 0);
}

static void a_name_that_would_break_the_kernel_stays_positive(void **state)
{
    (void)state;
    static const char *const kernels[] = {"rescale(rbf, log(x + c))", "rescale(rbf, 1/(x + c))", "min(x + c, z + c)"};
    write_change(40, 1, 10, 4);
    for (size_t k = 0; k < COUNT(kernels); k++)
        assert_true(number_at(tuned_well(kernels[k]), "best.c") > 0);
}

static void a_failed_search_is_not_converged(void **state)
{
    (void)state;
    write_change(40, 2000, 10, 2005);
    const outcome flat = tune("rbf + rescale(rbf, 1/(1 + exp(x - sqrt(c))))");
    assert_contains(flat.err, "warning: tuning failed for \"c\"");
    assert_true(json_is_false(json_at(json_in(flat.out), "converged")));
    write_file("change.csv", "t,y\n0,1\n0,1\n1,3\n1,3\n");
    const outcome singular =
        run_ok("kfit --json --method gp --tune --noise 0 --kernel 'fixed(1)*rbf' change.csv model");
    assert_contains(singular.err, "warning: tuning failed");
    assert_true(json_is_false(json_at(json_in(singular.out), "converged")));
}

static void free_is_its_start_and_refuses_nonsense(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {
        {"free(c)*rbf", "needs a start"},      {"free(2)*rbf", "free name first"},
        {"free(c, 5, 6)*rbf", "low to high"},  {"free(c, low=2, high=2)*rbf", "low below high"},
        {"free(c, 1/2)*rbf", "plain numbers"}, {"free(c, 1, 0, 2, 3)*rbf", "plain numbers"},
        {"free(c, 1, start=2)*rbf", "twice"},  {"free(c, 1)*rbf(free(c, 2))", "already"},
    };
    write_file("two.csv", "a\n1\n4\n");
    assert_string_equal(run_ok("kgram --kernel '(x - c)*(z - free(c, -2))' two.csv").out, "9,18\n18,36\n");
    for (size_t k = 0; k < COUNT(refusals); k++)
        run_refused(refusals[k][1], "kgram --kernel '%s' two.csv", refusals[k][0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_formula_keeps_its_constants_and_gets_one_amplitude),
                                       cmocka_unit_test(each_kernel_of_a_sum_has_an_amplitude),
                                       cmocka_unit_test(a_changepoint_is_found_wherever_it_is),
                                       cmocka_unit_test(bounds_hold_and_a_start_gives_a_sign),
                                       cmocka_unit_test(a_name_that_would_break_the_kernel_stays_positive),
                                       cmocka_unit_test(a_failed_search_is_not_converged),
                                       cmocka_unit_test(free_is_its_start_and_refuses_nonsense)};
    return RUN_IN_FOLDER(tests);
}
