/* A Gaussian process against its plain formulas, and its tuning. */
#include "support/primal.h"

#include <math.h>
#include <string.h>

#define MAUNA_LOA                                                                                                      \
    "34.4^2*rbf(sigma=41.8) + 3.27^2*rbf(sigma=180)*periodic(1,1.44) + 0.446^2*rq(17.7,0.957) + "                      \
    "0.197^2*rbf(sigma=0.138)"

static double mean_target(const problem *data, size_t output)
{
    double sum = 0, total = 0;
    for (size_t i = 0; i < data->rows; i++) {
        sum += data->weights[i] * target_at(data, i, output);
        total += data->weights[i];
    }
    return sum / total;
}

/* Checks the model's mean and deviation at the test rows, and returns the log marginal likelihood. */
static double check_posterior(const problem *data, const problem *test, double noise, bool centred)
{
    const size_t n = data->rows, t = data->targets, width = t + test->rows;
    const double *cross = plain_gram(test, data), *prior = plain_gram(test, test);
    double *gram = plain_gram(data, data), *solved = zeroed(n * width, sizeof *solved), means[2] = {0};
    for (size_t o = 0; o < t && centred; o++)
        means[o] = mean_target(data, o);
    for (size_t i = 0; i < n; i++) {
        gram[i * n + i] += noise / data->weights[i];
        for (size_t c = 0; c < width; c++)
            solved[i * width + c] = c < t ? target_at(data, i, c) - means[c] : cross[(c - t) * n + i];
    }
    double evidence = -(double)t / 2 * (solve_plainly(gram, n, solved, width) + (double)n * log(2 * M_PI));
    for (size_t k = 0; k < n * t; k++)
        evidence -= (data->y[k] - means[k % t]) * solved[k / t * width + k % t] / 2;
    const grid found = predict_problem(test, "std");
    for (size_t j = 0; j < test->rows; j++)
        for (size_t o = 0; o <= t; o++) {
            double sum = 0;
            for (size_t i = 0; i < n; i++)
                sum += cross[j * n + i] * solved[i * width + (o < t ? o : t + j)];
            assert_near(cell(found, j, o), o < t ? means[o] + sum : sqrt(prior[j * test->rows + j] - sum), 1e-9);
        }
    return evidence;
}

static void the_posterior_follows_the_formulas_and_its_mean_is_ridge(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        size_t new_rows;
        const char *options;
    } examples[] = {
        {{40, 2, 0, {RBF, 0.7}, .duplicates = 4}, 400, "no-intercept"},
        {{220, 3, 0, {LAPLACIAN, 0.4}, .targets = 2, .weighted = true}, 9, ""},
        {{30, 3, 0, {POLY, 0.5, 1, 2}}, 1, ""},
    };
    for (size_t k = 0; k < COUNT(examples); k++) {
        const problem whole = make_problem(examples[k].shape), data = without_weightless_rows(whole),
                      test = new_rows(&data, examples[k].new_rows);
        json_t *report = fit_problem(&whole, text_of("method=gp noise=0.2 %s", examples[k].options));
        assert_near(number_at(report, "log_marginal_likelihood"),
                    check_posterior(&data, &test, 0.2, !*examples[k].options), 1e-9);
        assert_near(number_at(report, "jitter"), 0, 0);
        const grid mean = predict_problem(&test, "");
        fit_problem(&whole, text_of("method=krr lambda=0.2 %s", examples[k].options));
        const grid ridge = predict_problem(&test, "");
        for (size_t at = 0; at < test.rows * test.targets; at++)
            assert_near(mean.values[at], ridge.values[at], 1e-12);
        assert_contains(predictions_of("test.csv", "std"), "--std needs a gp model");
    }
}

static void a_short_feature_map_gives_what_the_whole_factor_does(void **state)
{
    (void)state;
    static const problem shapes[] = {{2100, 5, 0, {LINEAR}},
                                     {2500, 3, 0, {POLY, 0.5, 1, 2}, .targets = 2, .weighted = true}};
    for (size_t k = 0; k < COUNT(shapes); k++) {
        const problem data = make_problem(shapes[k]), test = new_rows(&data, 20);
        json_t *whole = fit_problem(&data, "method=gp noise=0.2 solver=cholesky");
        const grid expected = predict_problem(&test, "");
        json_t *factored = fit_problem(&data, "method=gp noise=0.2 memory=8M"); /* too little for n x n */
        assert_near(number_at(factored, "log_marginal_likelihood"), number_at(whole, "log_marginal_likelihood"), 1e-7);
        assert_grids_near(predict_problem(&test, ""), expected, 1e-9);
    }
}

static void the_defaults_follow_the_target_s_variance(void **state)
{
    (void)state;
    write_file("train.csv", "x,y\n0,10\n1,10\n2,30\n3,30\n");
    json_t *report = fit_file("train.csv", "method=gp");
    assert_near(number_at(report, "noise"), 10, 1e-13);
    assert_string_equal(json_string_value(json_at(report, "kernel")), "100*rbf(gamma=1)");
}

static void jitter_is_reported_and_no_variance_is_negative(void **state)
{
    (void)state;
    const problem data = make_problem((problem){60, 1, 0, {RBF, 0.1}, .duplicates = 10});
    const double jitter = number_at(fit_problem(&data, "method=gp noise=0"), "jitter");
    assert_true(jitter > 0 && jitter <= 1e-6);
    assert_contains(last_talk(), "warning: a jitter of");
    const grid found = predict_problem(&data, "std");
    for (size_t i = 0; i < data.rows; i++) /* a row's own observation leaves it no more variance than its noise */
        assert_true(cell(found, i, 1) >= 0 && cell(found, i, 1) <= sqrt(jitter + 1e-13));
}

static void a_variance_that_rounding_hides_stays_small(void **state)
{
    (void)state;
    write_file("train.csv", "y,x\n2000,1000\n4000,2000\n6000,3000\n8000,4000\n");
    write_file("test.csv", "x\n2500\n5000\n");
    run_ok("kfit --method gp --kernel linear --noise 1e-8 --no-intercept --scale none train.csv model");
    const char *text = run_ok("kpredict --std test.csv model").out;
    const grid found = grid_in(text, 1);
    assert_contains(text, "prediction,std\n");
    for (size_t j = 0; j < 2; j++) {
        assert_near(cell(found, j, 0), 5000 * (double)(j + 1), 1e-8);
        assert_near(cell(found, j, 1), 5e-4, 5e-4);
    }
}

static void mauna_loa_has_its_known_likelihood(void **state)
{
    (void)state;
    const outcome fit =
        run_ok("kfit --json --method gp --noise 0.0336 --kernel '" MAUNA_LOA "' \"$SOURCE/data/co2.csv\" model");
    assert_near(number_at(json_in(fit.out), "log_marginal_likelihood"), -83.237, 5e-4);
}

static double likelihood(const char *kernel, double noise)
{
    return number_at(
        fit_file("train.csv", text_of("method=gp target=y1 weight=w kernel=%s noise=%.17g", kernel, noise)),
        "log_marginal_likelihood");
}

static void tuning_ends_on_a_peak_and_repeats(void **state)
{
    (void)state;
    /* Most values of g make the last one no kernel. */
    static const char *const kernels[] = {"a*rbf(g)", "a*rbf(1.5-g)"};
    const problem data = make_problem((problem){50, 2, 0, .weighted = true});
    write_table(&data, "train.csv");
    for (size_t k = 0; k < COUNT(kernels); k++) {
        const char *options = text_of("method=gp target=y1 weight=w tune kernel=%s", kernels[k]);
        json_t *report = fit_file("train.csv", options);
        const double peak = number_at(report, "log_marginal_likelihood"), g = number_at(report, "best.g");
        const double best[] = {number_at(report, "best.a"), k ? 1.5 - g : g, number_at(report, "best.noise")};
        assert_true(json_equal(json_at(report, "best"), json_at(fit_file("train.csv", options), "best")));
        assert_near(likelihood(text_of("%.17g*rbf(%.17g)", best[0], best[1]), best[2]), peak, 1e-9);
        assert_true(peak > likelihood("rbf(1)", 0.05) + 1);
        for (size_t move = 0; move < 2 * COUNT(best); move++) {
            double near[COUNT(best)];
            memcpy(near, best, sizeof near);
            near[move / 2] *= move % 2 ? 1.05 : 0.95;
            assert_true(likelihood(text_of("%.17g*rbf(%.17g)", near[0], near[1]), near[2]) < peak);
        }
    }
}

/* In 100K a factor holds 113 rows. */
static void blocks_find_nearly_the_exact_parameters(void **state)
{
    (void)state;
    const problem data = make_problem((problem){400, 2});
    write_table(&data, "train.csv");
    json_t *exact = fit_file("train.csv", "method=gp target=y1 tune kernel=a*rbf");
    json_t *blocks = fit_file("train.csv", "method=gp target=y1 tune kernel=a*rbf memory=100K");
    assert_contains(last_talk(), "approximate likelihood");
    assert_null(json_object_get(blocks, "log_marginal_likelihood"));
    json_t *again =
        fit_file("train.csv", text_of("method=gp target=y1 noise=%.17g kernel=%s", number_at(blocks, "noise"),
                                      json_string_value(json_at(blocks, "kernel"))));
    assert_near(number_at(again, "log_marginal_likelihood"), number_at(exact, "log_marginal_likelihood"), 3);
    assert_contains(talk_of_fit("train.csv", "method=gp target=y1 tune memory=100K likelihood=exact"), "past --memory");
}

static void tuning_holds_a_given_noise(void **state)
{
    (void)state;
    const problem data = make_problem((problem){50, 2, 0, .weighted = true});
    write_table(&data, "train.csv");
    json_t *report = fit_file("train.csv", "method=gp target=y1 weight=w tune noise=0.5 kernel=a*rbf");
    assert_near(number_at(report, "noise"), 0.5, 0);
    assert_true(number_at(report, "log_marginal_likelihood") > likelihood("rbf", 0.5) + 1);
    report = fit_file("train.csv", "method=gp target=y1 weight=w tune noise=0.5 kernel=fixed(1)*linear");
    assert_near(number_at(report, "log_marginal_likelihood"), likelihood("linear", 0.5), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_posterior_follows_the_formulas_and_its_mean_is_ridge),
                                       cmocka_unit_test(a_short_feature_map_gives_what_the_whole_factor_does),
                                       cmocka_unit_test(the_defaults_follow_the_target_s_variance),
                                       cmocka_unit_test(jitter_is_reported_and_no_variance_is_negative),
                                       cmocka_unit_test(a_variance_that_rounding_hides_stays_small),
                                       cmocka_unit_test(mauna_loa_has_its_known_likelihood),
                                       cmocka_unit_test(tuning_ends_on_a_peak_and_repeats),
                                       cmocka_unit_test(blocks_find_nearly_the_exact_parameters),
                                       cmocka_unit_test(tuning_holds_a_given_noise)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
