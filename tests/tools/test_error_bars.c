/* kpredict --std, --interval and --samples, against closed forms and order statistics. */
#include "model/uncertainty.h"
#include "support/problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PROCESS "kfit --method gp --scale none --kernel '2*rbf(1)' --noise 0.5 "

static const double noise = 0.5, z90 = 1.6448536269514722, places[] = {0.3, 0.8, 2};

static double kernel(double x, double z)
{
    return 2 * exp(-(x - z) * (x - z));
}

/* a'(K + noise)^-1 b, for the training points 0 and 1. */
static double through_inverse(double a0, double a1, double b0, double b1)
{
    const double own = kernel(0, 0) + noise, cross = kernel(0, 1);
    return (own * (a0 * b0 + a1 * b1) - cross * (a0 * b1 + a1 * b0)) / (own * own - cross * cross);
}

/* The targets are 1 and 3. */
static double posterior_mean(double x)
{
    return 2 + through_inverse(kernel(x, 0), kernel(x, 1), -1, 1);
}

static double posterior_covariance(double x, double z)
{
    return kernel(x, z) - through_inverse(kernel(x, 0), kernel(x, 1), kernel(z, 0), kernel(z, 1));
}

static int make_files(void **state)
{
    if (enter_folder(state))
        return -1;
    write_file("two", "x,y,big\n0,1,10\n1,3,30\n");
    write_file("new", "x,y\n0.3,2\n0.8,9\n2,3\n");
    run_ok(PROCESS "--target y --ignore big two one.model && " PROCESS "--target y,big two both.model");
    return 0;
}

static void an_interval_of_a_process_includes_its_noise(void **state)
{
    (void)state;
    const outcome result = run_ok("kpredict --interval 0.9 new one.model");
    const grid found = grid_in(result.out, 1);
    assert_contains(result.out, "prediction,lower,upper\n");
    assert_contains(result.err, "coverage 66.67%");
    for (size_t i = 0; i < COUNT(places); i++) {
        const double radius = z90 * sqrt(posterior_covariance(places[i], places[i]) + noise);
        assert_near(cell(found, i, 1), posterior_mean(places[i]) - radius, 1e-9);
        assert_near(cell(found, i, 2), posterior_mean(places[i]) + radius, 1e-9);
    }
}

/* The targets' variances are 1 and 100, so their mean is 50.5. */
static void each_target_has_its_own_scale(void **state)
{
    (void)state;
    const char *printed = run_ok("cut -d, -f1 new | kpredict --std --interval 0.9 - both.model").out;
    const grid found = grid_in(printed, 1);
    assert_contains(printed, ",std,std_y,std_big,lower_y,upper_y,lower_big,upper_big\n");
    for (size_t i = 0; i < COUNT(places); i++) {
        const double variance = posterior_covariance(places[i], places[i]);
        assert_near(cell(found, i, 2), sqrt(variance), 1e-9);
        for (size_t t = 0; t < 2; t++) {
            const double unit = t ? 10 : 1, scale = unit / sqrt(50.5);
            assert_near(cell(found, i, 3 + t), scale * sqrt(variance), 1e-9);
            assert_near(cell(found, i, 6 + 2 * t),
                        unit * posterior_mean(places[i]) + z90 * scale * sqrt(variance + noise), 1e-9);
        }
    }
}

/* Each bound is four standard errors. */
static void samples_have_the_posteriors_moments(void **state)
{
    (void)state;
    enum { DRAWS = 20000 };
    const grid drawn = grid_in(run_ok("kpredict --samples %d --digits 6 new one.model", DRAWS).out, 1);
    assert_int_equal(drawn.columns, 1 + DRAWS);
    for (size_t i = 0; i < COUNT(places); i++)
        for (size_t j = 0; j <= i; j++) {
            const double x = places[i], z = places[j], expected = posterior_covariance(x, z);
            double mean = 0, covariance = 0;
            for (size_t s = 1; s <= DRAWS; s++) {
                mean += cell(drawn, i, s) / DRAWS;
                covariance += (cell(drawn, i, s) - posterior_mean(x)) * (cell(drawn, j, s) - posterior_mean(z)) / DRAWS;
            }
            assert_near(mean, posterior_mean(x), 4 * sqrt(posterior_covariance(x, x) / DRAWS));
            assert_near(
                covariance, expected,
                4 * sqrt((posterior_covariance(x, x) * posterior_covariance(z, z) + expected * expected) / DRAWS));
        }
}

static void a_sample_is_a_function_of_the_seed(void **state)
{
    (void)state;
    const char *draw = "printf 'x\\n0.5\\n3\\n0.5\\n' | kpredict --samples 2 - one.model",
               *first = run_ok("%s", draw).out;
    const grid drawn = grid_in(first, 1);
    assert_contains(first, "prediction,sample_1,sample_2\n");
    assert_near(cell(drawn, 0, 1), cell(drawn, 2, 1), 1e-6);
    assert_string_equal(run_ok("%s", draw).out, first);
    assert_string_not_equal(run_ok("%s --seed 5", draw).out, first);
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Fits "rows", and returns the sorted sizes of the held-out errors, one target after another. */
static double *held_out_errors(size_t rows, size_t targets, const char *options)
{
    const problem data = make_problem((problem){.rows = rows, .features = 2, .targets = targets, .seed = 1});
    write_table(&data, "rows");
    run_ok("kfit --target %s %s --cv-predictions held rows m", targets > 1 ? "y1,y2" : "y1", options);
    const grid held = grid_in(read_file("held"), 1);
    double *errors = zeroed(rows * targets, sizeof *errors);
    assert_int_equal(held.rows, rows);
    for (size_t t = 0; t < targets; t++) {
        for (size_t i = 0; i < rows; i++)
            errors[t * rows + i] = fabs(cell(held, i, 2 + t) - cell(held, i, 2 + targets + t));
        qsort(errors + t * rows, rows, sizeof *errors, rising);
    }
    return errors;
}

static void other_models_use_an_order_statistic(void **state)
{
    (void)state;
    enum { ROWS = 24 }; /* too few to learn a spread from, or the two sides */
    static const char *const fits[] = {"--tune", "--grid lambda=0.1,1", "--method svr --grid cost=1,4"};
    static const size_t percents[] = {50, 88, 89, 96};
    for (size_t k = 0; k < COUNT(fits); k++) {
        const size_t targets = 1 + k % 2;
        const double *errors = held_out_errors(ROWS, targets, fits[k]);
        for (size_t p = 0; p < COUNT(percents); p++) {
            const grid found = grid_in(run_ok("kpredict --interval 0.%zu rows m", percents[p]).out, 1);
            const size_t rank = (percents[p] * (ROWS + 1) + 99) / 100;
            for (size_t at = 0; at < ROWS * targets; at++) {
                const size_t i = at % ROWS, t = at / ROWS;
                assert_near(cell(found, i, targets + 2 * t), cell(found, i, t) - errors[t * ROWS + rank - 1], 1e-9);
                assert_near(cell(found, i, targets + 2 * t + 1), cell(found, i, t) + errors[t * ROWS + rank - 1], 1e-9);
            }
        }
        run_refused("held-out residuals allow 0.96 at most", "kpredict --interval 0.97 rows m");
    }
}

/* The model keeps 999 of them, which may cost a rank or two, and only outwards. */
static void many_residuals_lose_no_coverage(void **state)
{
    (void)state;
    enum { ERRORS = 1500 };
    KM_SCRATCH(arena);
    double *ranks = zeroed(ERRORS, sizeof *ranks);
    for (size_t i = 0; i < ERRORS; i++)
        ranks[i] = (double)(1 + i * 7 % ERRORS);
    const km_uncertainty known = {km_keep_residuals(&arena, ranks, ERRORS, 1)};
    for (int k = 1; k < 500; k++) {
        const double tail = 0.00099 * k + 0.0001, outside = floor(tail * (ERRORS + 1));
        assert_near(km_conformal_quantile(&known, 0, 0, (km_doubt){1}, tail), outside - 1, 1);
        assert_near(km_conformal_quantile(&known, 0, 0, (km_doubt){1}, 1 - tail), ERRORS + 2 - outside, 1);
    }
}

static void a_holdout_gives_residuals(void **state)
{
    (void)state;
    const problem data = make_problem((problem){.rows = 1400, .features = 2, .seed = 2});
    write_table(&data, "rows");
    run_ok("sed -n 1,401p rows | kfit --target y1 --holdout 0.5 - m");
    json_t *report = json_in(run_ok("sed 2,401d rows | kpredict --json --interval 0.9 - m").out);
    assert_near(number_at(report, "coverage"), 0.9, 3 * sqrt(0.9 * 0.1 * (1.0 / 200 + 1.0 / 1000)));
}

static void what_has_no_error_bars_is_refused(void **state)
{
    (void)state;
    run_ok("kfit --method krr --target y --ignore big two values && kfit --method svc --target y --ignore big two "
           "classes");
    run_refused("fit it again with --tune", "kpredict --interval 0.9 new values");
    run_refused("--samples", "kpredict --samples 2 new values");
    run_refused("fit it again with --tune", "kpredict --interval 0.9 new classes");
    run_refused("--interval", "kpredict --interval 90 new one.model");
    run_refused("--interval", "kpredict --interval 0 new one.model");
    run_refused("--samples", "kpredict --samples 0 new one.model");
}

/* Midway between the two points the prediction equals the bias too, but for a good reason. */
static void far_rows_are_counted(void **state)
{
    (void)state;
    const char *warning = run_ok("printf 'x\\n0.5\\n40\\n2\\n-9\\n' | kpredict - one.model").err;
    assert_contains(warning, ":3: the row is so far from the training data");
    assert_contains(warning, "2 such rows");
    assert_null(strstr(run_ok("kpredict new one.model").err, "warning"));
    run_ok("kfit --method krr --kernel 'rbf + linear' --target y --ignore big two trend");
    assert_null(strstr(run_ok("printf 'x\\n0.5\\n40\\n' | kpredict - trend").err, "warning"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_interval_of_a_process_includes_its_noise),
                                       cmocka_unit_test(each_target_has_its_own_scale),
                                       cmocka_unit_test(samples_have_the_posteriors_moments),
                                       cmocka_unit_test(a_sample_is_a_function_of_the_seed),
                                       cmocka_unit_test(other_models_use_an_order_statistic),
                                       cmocka_unit_test(many_residuals_lose_no_coverage),
                                       cmocka_unit_test(a_holdout_gives_residuals),
                                       cmocka_unit_test(what_has_no_error_bars_is_refused),
                                       cmocka_unit_test(far_rows_are_counted)};
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
