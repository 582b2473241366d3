/* A Gaussian process from neighbours and landmarks, against the exact one and a Kalman smoother. */
#include "base/random.h"
#include "support/primal.h"

#include <math.h>
#include <stdio.h>

/* The mean square of the means' errors, and the worst error of a deviation, both in exact deviations. */
static void assert_posteriors_near(grid found, grid exact, size_t targets, double tolerance)
{
    double squares = 0;
    for (size_t j = 0; j < exact.rows; j++) {
        const double deviation = cell(exact, j, targets);
        for (size_t o = 0; o < targets; o++)
            squares += pow((cell(found, j, o) - cell(exact, j, o)) / deviation, 2) / (double)(exact.rows * targets);
        assert_near(cell(found, j, targets) / deviation, 1, tolerance);
    }
    assert_near(sqrt(squares), 0, 2 * tolerance);
}

static void the_posterior_and_the_likelihood_are_nearly_exact(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        double tolerance, nats;
    } examples[] = {
        {{1500, 2, 0, {LAPLACIAN, 2}, .weighted = true}, 0.05, 3},
        {{1500, 2, 0, {RBF, 0.5}, .duplicates = 300}, 0.02, 0.5}, /* so smooth that the landmarks do the work */
        {{600, 2, 0, {RBF, 20}, .targets = 2}, 0.02, 1},
        {{1100, 1, 0, {RBF, 400}}, 0.001, 0.1},
        {{300, 70, 0, {RBF, 0.01}}, 0.01, 2}, /* too wide for a tree of features */
        {{5, 2, 0, {RBF, 1}}, 1e-6, 1e-6},
    };
    for (size_t k = 0; k < COUNT(examples); k++) {
        const problem data = make_problem(examples[k].shape), test = new_rows(&data, 60);
        json_t *exact = fit_problem(&data, "method=gp noise=0.2 solver=cholesky");
        const grid expected = predict_problem(&test, "std");
        json_t *found = fit_problem(&data, "method=gp noise=0.2 solver=vecchia");
        assert_true(number_at(found, "patch_landmarks") > 0);
        assert_posteriors_near(predict_problem(&test, "std"), expected, data.targets, examples[k].tolerance);
        assert_near(number_at(found, "log_marginal_likelihood"), number_at(exact, "log_marginal_likelihood"),
                    examples[k].nats);
    }
}

/* The median of the first flag is tied, and the second is too rare for a small sample to meet. */
static void flags_and_a_discounted_row_do_no_harm(void **state)
{
    (void)state;
    const problem data = make_problem((problem){2000, 3, 0, {LAPLACIAN, 8}, .weighted = true}),
                  test = new_rows(&data, 90);
    for (size_t i = 0; i < data.rows; i++) {
        data.x[3 * i] = i < 998;
        data.x[3 * i + 1] = i % 100 == 7;
        data.weights[i] = i ? 1 : 1e-12;
    }
    for (size_t j = 0; j < test.rows; j++) {
        test.x[3 * j] = j % 2 == 1;
        test.x[3 * j + 1] = j % 3 == 0;
    }
    fit_problem(&data, "method=gp noise=0.2 solver=cholesky");
    const grid exact = predict_problem(&test, "std");
    fit_problem(&data, "method=gp noise=0.2 solver=vecchia");
    const grid found = predict_problem(&test, "std");
    size_t as_exact = 0;
    for (size_t j = 0; j < test.rows; j++) { /* what a patch misses must show in its deviation */
        const double missed = pow(cell(found, j, 1), 2) - pow(cell(exact, j, 1), 2);
        assert_true(missed > -1e-4);
        assert_near(cell(found, j, 0), cell(exact, j, 0), 4 * sqrt(fabs(missed)) + 0.01);
        as_exact += cell(found, j, 1) < 1.03 * cell(exact, j, 1);
    }
    assert_true(as_exact >= test.rows * 9 / 10);
}

enum { STEPS = 22000, HIDDEN_EVERY = 20 };

/* One long gap is hidden too. */
static bool is_hidden(size_t i)
{
    return i % HIDDEN_EVERY == 0 || (i > STEPS / 2 - 30 && i < STEPS / 2 + 30);
}

static void a_long_series_agrees_with_a_kalman_smoother(void **state)
{
    (void)state;
    const double noise = 0.1, length = 50;
    static double kept[STEPS], means[STEPS], variances[STEPS];
    km_random random = km_random_start(1, 0);
    FILE *train = fopen("train.csv", "w"), *test = fopen("test.csv", "w");
    fputs("t,y\n", train);
    fputs("t\n", test);
    double time = 0, value = 0, mean = 0, variance = 1;
    for (size_t i = 0; i < STEPS; i++) {
        const double step = 0.125 * (double)(1 + km_random_below(&random, 16));
        kept[i] = exp(-step / length);
        value = kept[i] * value + sqrt(1 - kept[i] * kept[i]) * km_random_normal(&random);
        const double y = value + sqrt(noise) * km_random_normal(&random);
        variance = 1 + kept[i] * kept[i] * (variance - 1);
        const double gain = is_hidden(i) ? 0 : variance / (variance + noise);
        means[i] = mean = (1 - gain) * kept[i] * mean + gain * y;
        variances[i] = variance *= 1 - gain;
        time += step;
        if (is_hidden(i))
            fprintf(test, "%.17g\n", time);
        else
            fprintf(train, "%.17g,%.17g\n", time, y);
    }
    fclose(train);
    fclose(test);
    for (size_t i = STEPS - 1; i--;) {
        const double ahead = 1 + kept[i + 1] * kept[i + 1] * (variances[i] - 1),
                     gain = kept[i + 1] * variances[i] / ahead;
        means[i] += gain * (means[i + 1] - kept[i + 1] * means[i]);
        variances[i] += gain * gain * (variances[i + 1] - ahead);
    }
    fit_file("train.csv", "method=gp scale=none no-intercept noise=0.1 kernel=matern(0.5,50)");
    assert_contains(last_talk(), "--solver vecchia");
    const grid found = grid_in(predictions_of("test.csv", "std"), 0);
    for (size_t i = 0, j = 0; i < STEPS; i++)
        if (is_hidden(i)) {
            assert_near(cell(found, j, 0), means[i], 0.001 * sqrt(variances[i]));
            assert_near(cell(found, j++, 1), sqrt(variances[i]), 0.001 * sqrt(variances[i]));
        }
}

/* Points along a line cross many patches. Between neighbours, draws must differ no more than the exact ones do. */
static void draws_have_the_deviations_and_are_continuous(void **state)
{
    (void)state;
    enum { POINTS = 150, DRAWS = 400 };
    const problem data = make_problem((problem){1200, 2, 0, {RBF, 30}}), test = new_rows(&data, POINTS);
    double steps[2][POINTS] = {{0}};
    for (size_t j = 0; j < POINTS; j++)
        test.x[2 * j] = test.x[2 * j + 1] = (double)j / POINTS - 0.5;
    for (size_t way = 0; way < 2; way++) {
        fit_problem(&data, way ? "method=gp noise=0.2 solver=vecchia" : "method=gp noise=0.2");
        const grid found = predict_problem(&test, text_of("std samples=%d", DRAWS));
        for (size_t j = 1; j < POINTS; j++) {
            double squares = 0;
            for (size_t s = 0; s < DRAWS; s++) {
                const double error = cell(found, j, 2 + s) - cell(found, j, 0);
                squares += error * error / DRAWS;
                steps[way][j] += pow(error - (cell(found, j - 1, 2 + s) - cell(found, j - 1, 0)), 2) / DRAWS;
            }
            assert_near(sqrt(squares) / cell(found, j, 1), 1, 0.2);
            assert_true(!way || fabs(log(steps[1][j] / steps[0][j])) < 0.6);
        }
    }
}

static void terms_have_their_own_posteriors(void **state)
{
    (void)state;
    const problem data = make_problem((problem){900, 1}), test = new_rows(&data, 20);
    const char *options = "method=gp target=y1 noise=0.2 kernel=rbf(0.3)+0.1*matern(0.5,0.01)";
    write_table(&data, "train.csv");
    fit_file("train.csv", options);
    const grid exact = predict_problem(&test, "terms std");
    fit_file("train.csv", text_of("%s solver=vecchia", options));
    assert_grids_near(predict_problem(&test, "terms std"), exact, 0.02); /* a tenth of a term's deviation */
}

static void each_target_is_tuned_on_its_own(void **state)
{
    (void)state;
    const problem data = make_problem((problem){300, 2, .targets = 2}), test = new_rows(&data, 20);
    write_table(&data, "train.csv");
    fit_file("train.csv", "method=gp target=y1,y2 tune");
    const grid exact = predict_problem(&test, "std");
    fit_file("train.csv", "method=gp target=y1,y2 tune solver=vecchia");
    assert_grids_near(predict_problem(&test, "std"), exact, 0.005);
}

static void only_a_process_takes_it(void **state)
{
    (void)state;
    const problem data = make_problem((problem){20, 1});
    write_table(&data, "train.csv");
    assert_contains(talk_of_fit("train.csv", "method=krr target=y1 solver=vecchia"), "is for --method gp");
    fit_file("train.csv", "method=gp target=y1 solver=vecchia");
    assert_contains(run_ok("! kmodel --coefficients model").err, "no row has one coefficient");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_posterior_and_the_likelihood_are_nearly_exact),
                                       cmocka_unit_test(flags_and_a_discounted_row_do_no_harm),
                                       cmocka_unit_test(a_long_series_agrees_with_a_kalman_smoother),
                                       cmocka_unit_test(draws_have_the_deviations_and_are_continuous),
                                       cmocka_unit_test(terms_have_their_own_posteriors),
                                       cmocka_unit_test(each_target_is_tuned_on_its_own),
                                       cmocka_unit_test(only_a_process_takes_it)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
