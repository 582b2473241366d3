/* A Gaussian process whose rows have known errors, against its plain formulas. */
#include "support/primal.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = 120 };
#define FIT "kfit -q --errors e --weight w --target y --scale none "

static double xs[ROWS], ys[ROWS], errors[ROWS], weights[ROWS];

static double uniform(void)
{
    static unsigned short state[3] = {1, 2, 3};
    return erand48(state);
}

static double normal(void)
{
    const double radius = sqrt(-2 * log(1 - uniform()));
    return radius * cos(2 * M_PI * uniform());
}

/* A sine, with the stated errors and a further noise of this deviation. */
static void write_rows(double unstated)
{
    const char *text = "x,y,e,w\n";
    for (size_t i = 0; i < ROWS; i++) {
        xs[i] = 10 * uniform();
        errors[i] = i % 3 ? 0.05 + 0.05 * uniform() : 1;
        weights[i] = (double)(1 + i % 2);
        ys[i] = 3 + sin(xs[i]) + hypot(errors[i], unstated / sqrt(weights[i])) * normal();
        text = text_of("%s%.17g,%.17g,%.17g,%g\n", text, xs[i], ys[i], errors[i], weights[i]);
    }
    write_file("train.csv", text);
}

typedef struct {
    double mean, variance, evidence;
} posterior;

/* Of the kernel amplitude*rbf(gamma=0.5), at z, from the first n rows. */
static posterior plain_posterior(size_t n, double amplitude, double noise, double z)
{
    double *gram = zeroed(n * n, sizeof *gram), *solved = zeroed(2 * n, sizeof *solved), mean = 0, total = 0;
    for (size_t i = 0; i < n; i++)
        mean += (ys[i] - mean) * weights[i] / (total += weights[i]);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            gram[i * n + j] = amplitude * exp(-pow(xs[i] - xs[j], 2) / 2);
        gram[i * n + i] += noise / weights[i] + errors[i] * errors[i];
        solved[2 * i] = ys[i] - mean;
        solved[2 * i + 1] = amplitude * exp(-pow(xs[i] - z, 2) / 2);
    }
    posterior found = {mean, amplitude, -(solve_plainly(gram, n, solved, 2) + (double)n * log(2 * M_PI)) / 2};
    for (size_t i = 0; i < n; i++) {
        const double k = amplitude * exp(-pow(xs[i] - z, 2) / 2);
        found.mean += k * solved[2 * i];
        found.variance -= k * solved[2 * i + 1];
        found.evidence -= (ys[i] - mean) * solved[2 * i] / 2;
    }
    return found;
}

static void the_squares_add_to_the_noise_in_fits_and_intervals(void **state)
{
    (void)state;
    const double z_90 = 1.6448536269514722, noise = 0.02, mean_noise = noise * (1 + 0.5) / 2;
    double mean_square = 0;
    write_rows(0.1);
    for (size_t i = 0; i < ROWS; i++)
        mean_square += errors[i] * errors[i] / ROWS;
    const posterior expected = plain_posterior(ROWS, 2, noise, 4);
    json_t *report = json_in(run_ok(FIT "--json --noise 0.02 --kernel '2*rbf(gamma=0.5)' train.csv model").out);
    assert_near(number_at(report, "features"), 1, 0);
    assert_near(number_at(report, "log_marginal_likelihood"), expected.evidence, 1e-8);
    const struct {
        const char *rows;
        double square;
    } cases[] = {{"x,e\n4,0.3\n", 0.09}, {"e,x\n0,4\n", 0}, {"x,e\n4,NA\n", mean_square}, {"x\n4\n", mean_square}};
    for (size_t k = 0; k < COUNT(cases); k++) {
        write_file("new.csv", cases[k].rows);
        const grid found = grid_in(run_ok("kpredict --std --interval 0.9 new.csv model").out, 1);
        assert_near(cell(found, 0, 0), expected.mean, 1e-9);
        assert_near(cell(found, 0, 1), sqrt(expected.variance), 1e-9);
        assert_near(cell(found, 0, 3), expected.mean + z_90 * sqrt(expected.variance + mean_noise + cases[k].square),
                    1e-8);
    }
}

static void a_fold_keeps_its_rows_errors(void **state)
{
    (void)state;
    write_rows(0.1);
    run_ok("head -31 train.csv > few.csv; " FIT
           "--noise 0.02 --kernel '2*rbf(gamma=0.5)' --cv loo --cv-predictions held.csv few.csv");
    assert_near(cell(grid_in(read_file("held.csv"), 1), 29, 3), plain_posterior(29, 2, 0.02, xs[29]).mean, 1e-7);
}

static void tuning_finds_the_noise_that_the_errors_leave(void **state)
{
    (void)state;
    for (int unstated = 0; unstated < 2; unstated++) {
        write_rows(0.3 * unstated);
        json_t *report = json_in(run_ok(FIT "--json --tune --kernel 'a*rbf(gamma=fixed(0.5))' train.csv model").out);
        const double noise = number_at(report, "noise"), amplitude = number_at(report, "best.a"),
                     peak = plain_posterior(ROWS, amplitude, noise, 0).evidence;
        assert_near(noise, 0.09 * unstated, unstated ? 0.04 : 0.003);
        for (int step = -1; step <= 1; step += 2) {
            assert_true(plain_posterior(ROWS, amplitude, noise * pow(1.05, step), 0).evidence < peak + 1e-3);
            assert_true(plain_posterior(ROWS, amplitude * pow(1.05, step), noise, 0).evidence < peak + 1e-3);
        }
    }
}

static void a_linear_kernel_takes_them_and_a_file_needs_no_header(void **state)
{
    (void)state;
    run_ok("printf '1,1,2\\n2,0.5,3\\n3,2,9\\n' > bare.csv; "
           "kfit --errors 2 --kernel linear --noise 0 --no-intercept --scale none bare.csv model");
    const double precision = 1 + 1 + 4 / 0.25 + 9.0 / 4, slope = (2 + 6 / 0.25 + 27.0 / 4) / precision;
    assert_near(cell(grid_in(run_ok("echo 10 | kpredict - model").out, 0), 0, 0), 10 * slope, 1e-9);
}

static void bad_errors_and_other_methods_are_refused(void **state)
{
    (void)state;
    static const char *const bad[] = {"-0.1", "wide", "inf", "1e200", ""};
    write_rows(0);
    run_ok(FIT "--no-tune train.csv model");
    for (size_t k = 0; k < COUNT(bad); k++) {
        run_ok("(cat train.csv; echo 1,2,%s,1) > bad.csv", bad[k]);
        assert_contains(run_refused("is not a standard deviation", FIT "bad.csv other").err, "bad.csv:122");
        run_ok("kpredict bad.csv model");
    }
    for (size_t k = 0; k < 2; k++)
        run_refused("is not a standard deviation", "printf 'x,e\\n1,%s\\n' | kpredict --interval 0.9 - model", bad[k]);
    run_refused("--errors is for gp", FIT "--method krr train.csv other");
    run_refused("--errors does not go with --auto", FIT "--auto train.csv other");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_squares_add_to_the_noise_in_fits_and_intervals),
                                       cmocka_unit_test(a_fold_keeps_its_rows_errors),
                                       cmocka_unit_test(tuning_finds_the_noise_that_the_errors_leave),
                                       cmocka_unit_test(a_linear_kernel_takes_them_and_a_file_needs_no_header),
                                       cmocka_unit_test(bad_errors_and_other_methods_are_refused)};
    return RUN_IN_FOLDER(tests);
}
