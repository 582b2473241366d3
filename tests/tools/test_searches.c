/* Searches end at a useful model, and fits that are of no use say so. */
#include "support/shell.h"

#include "base/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASES "\"$SOURCE\"/tests/cases/"
#define DATA "\"$SOURCE\"/data/"
#define TIES CASES "tune-tie-slides/"

static json_t *fitted(const char *arguments)
{
    return json_in(run_ok("kfit --json %s", arguments).out);
}

/* Fails if there is a warning. */
static json_t *fitted_well(const char *arguments)
{
    json_t *report = fitted(arguments);
    if (json_array_size(json_at(report, "warnings")))
        fail_msg("kfit %s: %s", arguments, json_string_value(json_at(report, "warnings.0")));
    return report;
}

/* The number after these words in a fitted kernel. */
static double parameter(json_t *report, const char *words)
{
    const char *kernel = json_string_value(json_at(report, "kernel")), *found = strstr(kernel, words);
    assert_contains(kernel, words);
    return found ? strtod(found + strlen(words), NULL) : (double)NAN;
}

/* The classes are six deviations apart, so nearly every candidate is right on every row. */
static void a_tie_does_not_slide_to_the_limit(void **state)
{
    (void)state;
    static const char *const ways[] = {"--method logistic", "--probability"};
    for (size_t k = 0; k < COUNT(ways); k++) {
        fitted_well(text_of("--tune %s " TIES "train.csv m", ways[k]));
        const grid found = grid_in(run_ok("kpredict --probability " TIES "test.csv m").out, 1);
        for (size_t i = 0; i < 4; i++)
            assert_near(cell(found, i, 2), (double)(i % 2), 0.2);
    }
    fitted_well("--tune --metric auc " TIES "uneven.csv m");
    assert_string_equal(run_ok("kpredict " TIES "test.csv m").out, "a\nb\na\nb\n");
}

static void a_grids_tie_goes_to_the_smoother(void **state)
{
    (void)state;
    assert_near(number_at(fitted("--method logistic --grid lambda=0.1,1000,1 " TIES "train.csv m"), "best.lambda"),
                1000, 0);
}

static void a_vanishing_margin_is_refused(void **state)
{
    (void)state;
    run_refused("raise --nu", "kfit --method nu-svc --kernel 'poly(2,0.2017349136812236,1)' -n 0.2777143347935356 "
                              "-e 1e-7 " CASES "nusvc-vanishing-margin/train.csv m");
}

/* Rows of length 1, as text embeddings are. Each of four classes stands out by `signal` in every fourth feature. */
static void write_embeddings(const char *path, size_t features, double signal)
{
    km_random random = km_random_start(1, 0);
    double *x = zeroed(features, sizeof *x);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (size_t i = 0; i < 80; i++) {
        const size_t label = i % 5 % 4;
        double length = 0;
        for (size_t k = 0; k < features; k++) {
            x[k] = km_random_normal(&random) + (k % 4 == label ? signal : 0);
            length = hypot(length, x[k]);
        }
        fprintf(file, "%zu", label);
        for (size_t k = 0; k < features; k++)
            fprintf(file, " %zu:%.5f", k + 1, x[k] / length);
        fputc('\n', file);
    }
    assert_int_equal(fclose(file), 0);
}

static void a_kernel_of_the_wrong_width_is_named(void **state)
{
    (void)state;
    static const char *const ways[] = {"m", "--cv 4"};
    write_embeddings("embeddings", 128, 1.5);
    for (size_t k = 0; k < COUNT(ways); k++) {
        const char *wide = run_ok("kfit embeddings %s", ways[k]).err,
                   *narrow = run_ok("kfit -g 100 embeddings %s", ways[k]).err;
        assert_contains(wide, "nearly constant");
        assert_contains(wide, "--tune finds its width");
        assert_contains(narrow, "nearly diagonal");
        assert_contains(narrow, "--tune finds its width");
        fitted_well(text_of("-c 1000 embeddings %s", ways[k])); /* the cost makes up for the width */
    }
    assert_true(number_at(fitted_well("--tune embeddings m"), "cv.score") > 0.95);
}

static void a_search_of_noise_says_so(void **state)
{
    (void)state;
    write_embeddings("noise", 8, 0);
    assert_contains(run_ok("kfit --tune noise m").err, "better than the baseline");
}

static void good_fits_get_no_warning(void **state)
{
    (void)state;
    static const char *const fits[] = {DATA "rings.csv m",
                                       "--cv 5 " DATA "rings.csv",
                                       "--kernel 'rbf(100)' " DATA "rings.csv m",
                                       "--kernel '(1 + dot)^2' --cost 10 " DATA "xor.csv m",
                                       DATA "houses.csv m",
                                       "--method gp " DATA "houses.csv m",
                                       "--kernel linear --cv 5 " DATA "houses.csv",
                                       DATA "promoters.csv m"};
    for (size_t k = 0; k < COUNT(fits); k++)
        fitted_well(fits[k]);
}

/* The figures are those of scikit-learn 1.9.1's Constant * Matern + White, less the noise. */
static void a_process_gets_an_amplitude(void **state)
{
    (void)state;
    const char *fit = "--method gp --kernel matern " CASES "gp-no-amplitude/train.csv m";
    assert_contains(run_ok("kfit %s", fit).err, "has no amplitude");
    fitted_well(text_of("--tune %s", fit));
    assert_grids_near(grid_in(run_ok("kpredict --std " CASES "gp-no-amplitude/test.csv m").out, 1),
                      grid_in("23129,100\n16997,128\n22959,117\n", 0), 2);
}

/* At uneven places, and with a column that says nothing. */
static void write_sine(double period, uint64_t seed)
{
    km_random random = km_random_start(seed, 0);
    FILE *file = fopen("sine", "w");
    assert_non_null(file);
    fputs("x,idle,target\n", file);
    for (size_t i = 0; i < 60; i++) {
        const double x = ((double)i + km_random_normal(&random)) / 3, idle = km_random_normal(&random);
        fprintf(file, "%.4f,%.4f,%.4f\n", x, idle, 3 * sin(2 * M_PI * x / period) + 0.4 * km_random_normal(&random));
    }
    assert_int_equal(fclose(file), 0);
}

static void a_sines_period_is_found(void **state)
{
    (void)state;
    static const double periods[] = {1.7, 2.9, 6.1};
    for (size_t k = 0; k < COUNT(periods); k++) {
        write_sine(periods[k], k);
        json_t *report = fitted_well("--method gp --tune --ignore idle --kernel 'a*periodic' sine m");
        assert_near(parameter(report, "period=") / periods[k], 1, 0.02);
    }
}

static void fixed_holds_a_number(void **state)
{
    (void)state;
    write_sine(2.9, 1);
    json_t *report = fitted("--method gp --tune --ignore idle --kernel 'fixed(4)*periodic(fixed(3), 1)' sine m");
    assert_near(parameter(report, ""), 4, 0);
    assert_near(parameter(report, "period="), 3, 0);
    assert_true(fabs(parameter(report, "length=") - 1) > 0.01);
    run_refused("fixed takes a number", "kfit --kernel 'fixed(dot)' sine m");
}

static void lengths_are_named_by_column(void **state)
{
    (void)state;
    write_sine(6.1, 2);
    json_t *report = fitted("--method gp --tune --kernel 'matern(2.5, ard)' sine m");
    assert_string_equal(json_string_value(json_at(report, "lengths.0.column")), "x");
    assert_string_equal(json_string_value(json_at(report, "lengths.1.column")), "idle");
    assert_near(number_at(report, "lengths.0.value"), parameter(report, "length=["), 1e-12);
    assert_true(number_at(report, "lengths.1.value") > 10 * number_at(report, "lengths.0.value"));
}

static void carbon_dioxide_has_a_yearly_cycle(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* it takes too long there */
#endif
    json_t *report = fitted_well("--method gp --tune --kernel '1000*rbf(sigma=50) + 10*periodic(1, 1) + "
                                 "0.5*matern(0.5, 1)' " DATA "co2.csv m");
    assert_near(parameter(report, "period="), 1, 0.01);
    assert_true(number_at(report, "log_marginal_likelihood") > -107);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_tie_does_not_slide_to_the_limit),
                                       cmocka_unit_test(a_grids_tie_goes_to_the_smoother),
                                       cmocka_unit_test(a_vanishing_margin_is_refused),
                                       cmocka_unit_test(a_kernel_of_the_wrong_width_is_named),
                                       cmocka_unit_test(a_search_of_noise_says_so),
                                       cmocka_unit_test(good_fits_get_no_warning),
                                       cmocka_unit_test(a_process_gets_an_amplitude),
                                       cmocka_unit_test(a_sines_period_is_found),
                                       cmocka_unit_test(fixed_holds_a_number),
                                       cmocka_unit_test(lengths_are_named_by_column),
                                       cmocka_unit_test(carbon_dioxide_has_a_yearly_cycle)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
