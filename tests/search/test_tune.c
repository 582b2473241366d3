/* kfit --tune with no grid. */
#include "support/calls.h"
#include "support/problem.h"

#include <math.h>

static int write_files(void **state)
{
    if (enter_folder(state))
        return 1;
    const problem classes = make_problem((problem){45, 2, 3});
    problem values = make_problem((problem){45, 2});
    write_table(&classes, "classes.csv");
    write_table(&values, "values.csv");
    for (size_t i = 0; i < values.rows; i++)
        values.y[i] = round(exp(1 + values.y[i]));
    write_table(&values, "counts.csv");
    for (size_t i = 0; i < values.rows; i++)
        values.y[i] = hypot(values.x[2 * i], values.x[2 * i + 1]) < 2 ? 1 : -1;
    write_table(&values, "outliers.csv");
    for (size_t i = 0; i < values.rows; i++)
        values.y[i] = values.x[2 * i] - 2 * values.x[2 * i + 1];
    write_table(&values, "plane.csv");
    return 0;
}

static const char *best_as_options(json_t *report)
{
    const char *words = "";
    for (size_t k = 0; k < json_array_size(json_at(report, "tuned")); k++) {
        const char *name = json_string_value(json_array_get(json_at(report, "tuned"), k));
        words = text_of("%s %s=%.17g", words, name, number_at(report, text_of("best.%s", name)));
    }
    return words;
}

static void every_method_gets_the_score_that_it_reports(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"svc", "classes.csv", "cost gamma"},      {"nu-svc", "classes.csv", "nu gamma"},
        {"perceptron", "classes.csv", "gamma"},    {"logistic", "classes.csv", "lambda gamma"},
        {"knn", "values.csv", "neighbors"},        {"svr", "values.csv", "cost gamma epsilon"},
        {"nu-svr", "values.csv", "cost gamma"},    {"krr", "values.csv", "lambda gamma"},
        {"lms", "values.csv", "epochs gamma"},     {"lwr", "values.csv", "gamma"},
        {"poisson", "counts.csv", "lambda gamma"}, {"one-class", "outliers.csv", "nu gamma"}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        const char *common = text_of("target=y1 cv=3 method=%s", cases[c][0]), *names = "";
        json_t *tuned = report_of(FIT, cases[c][1], text_of("%s tune scores=scores.csv", common));
        for (size_t k = 0; k < json_array_size(json_at(tuned, "tuned")); k++)
            names = text_of("%s %s", names, json_string_value(json_array_get(json_at(tuned, "tuned"), k)));
        assert_string_equal(names + 1, cases[c][2]);
        const bool error = !strcmp(json_string_value(json_at(tuned, "cv.metric")), "rmse");
        const double score = number_at(tuned, "best_score");
        json_t *plain = report_of(VALIDATE, cases[c][1], text_of("%s%s", common, best_as_options(tuned)));
        assert_near(number_at(plain, "cv.score"), score, error ? 1e-3 : 1.01 / 45);
        const grid scores = grid_in(read_file("scores.csv"), 1);
        assert_near(number_at(tuned, "candidates"), (double)scores.rows, 0);
        for (size_t p = 0; p < scores.rows; p++)
            assert_false(error ? cell(scores, p, scores.columns - 1) < score
                               : cell(scores, p, scores.columns - 1) > score);
    }
}

/* With no noise the least ridge is the best, far from where the search starts. */
static void a_range_widens_while_its_edge_wins(void **state)
{
    (void)state;
    json_t *report = report_of(FIT, "plane.csv", "target=y1 tune method=krr kernel=1+linear scores=scores.csv");
    assert_true(number_at(report, "best.lambda") < 1e-6 * cell(grid_in(read_file("scores.csv"), 1), 0, 0));
    assert_near(number_at(report, "cv.score"), 0, 1e-6);
}

static void a_degree_is_searched_in_small_whole_steps(void **state)
{
    (void)state;
    report_of(FIT, "values.csv", "target=y1 tune method=krr lambda=1 kernel=poly(d,1) scores=scores.csv");
    const grid scores = grid_in(read_file("scores.csv"), 1);
    for (size_t p = 0; p < 4; p++)
        assert_near(cell(scores, p, 0), (double)p + 1, 0);
}

static void given_options_are_held(void **state)
{
    (void)state;
    static const char *const cases[][3] = {{"cost=3", "gamma,rows", "\"cost\": 3,"},
                                           {"gamma=0.75", "cost,rows", "rbf(gamma=0.75)"},
                                           {"kernel=rbf(0.75)", "cost,rows", "rbf(gamma=0.75)"},
                                           {"kernel=rbf(0.75)+w*linear cost=3", "w,rows", "rbf(gamma=0.75)"},
                                           {"method=krr lambda=3", "gamma,rows", "\"lambda\": 3,"}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        json_t *report =
            report_of(FIT, "classes.csv", text_of("target=y1 tune cv=2 scores=scores.csv %s", cases[c][0]));
        char text[4096] = "";
        json_dumpb(report, text, sizeof text - 1, 0);
        assert_contains(text, cases[c][2]);
        assert_memory_equal(read_file("scores.csv"), cases[c][1], strlen(cases[c][1]));
    }
}

static void the_choice_follows_the_units(void **state)
{
    (void)state;
    const char *options = "target=y1 tune cv=3 method=svr scale=none";
    problem data = make_problem((problem){45, 2});
    json_t *small = report_of(FIT, "values.csv", options);
    for (size_t i = 0; i < data.rows; i++)
        data.y[i] *= 1024;
    for (size_t k = 0; k < 2 * data.rows; k++)
        data.x[k] *= 64;
    write_table(&data, "large.csv");
    json_t *large = report_of(FIT, "large.csv", options);
    assert_near(number_at(large, "best.cost"), 1024 * number_at(small, "best.cost"), 0);
    assert_near(number_at(large, "best.epsilon"), 1024 * number_at(small, "best.epsilon"), 0);
    assert_near(number_at(large, "best.gamma"), number_at(small, "best.gamma") / 64 / 64, 0);
}

/* Large data are searched on a sample first. */
static void a_score_says_which_rows_it_is_from(void **state)
{
    (void)state;
    const problem data = make_problem((problem){2600, 1, 2});
    const char *options = "target=y1 tune cv=3 method=knn cv-predictions=held.csv";
    write_table(&data, "many.csv");
    json_t *whole = report_of(FIT, "many.csv", options);
    assert_near(number_at(whole, "cv.scored"), 2600, 0);
    json_t *plain = report_of(VALIDATE, "many.csv", text_of("target=y1 cv=3 method=knn%s", best_as_options(whole)));
    assert_near(number_at(whole, "cv.score"), number_at(plain, "cv.score"), 0);
    json_t *stopped = attempt_until("2 candidates done", FIT, "many.csv", options).report;
    assert_true(number_at(stopped, "cv.scored") < 2600);
    assert_near(number_at(stopped, "cv.scored"), (double)grid_in(read_file("held.csv"), 1).rows, 0);
    assert_near(number_at(stopped, "rows"), 2600, 0);
}

static void senseless_searches_are_refused(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {{"method=krr lambda=1 gamma=1", "nothing to choose"},
                                              {"method=krr kernel=rbf(lambda)", "both an option of krr"},
                                              {"method=one-class", "known outliers"},
                                              {"method=kmeans", "no target"},
                                              {"method=poisson", "needs counts"},
                                              {"method=svr metric=auc", "predicts values"}};
    for (size_t k = 0; k < COUNT(refusals); k++)
        assert_refused(FIT, "values.csv", text_of("target=y1 tune %s", refusals[k][0]), refusals[k][1]);
    assert_contains(attempt(FIT, "values.csv", "target=y1 tune kernel=rbf(ard)").talk, "only --method gp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_method_gets_the_score_that_it_reports),
                                       cmocka_unit_test(a_range_widens_while_its_edge_wins),
                                       cmocka_unit_test(a_degree_is_searched_in_small_whole_steps),
                                       cmocka_unit_test(given_options_are_held),
                                       cmocka_unit_test(the_choice_follows_the_units),
                                       cmocka_unit_test(a_score_says_which_rows_it_is_from),
                                       cmocka_unit_test(senseless_searches_are_refused)};
    return cmocka_run_group_tests(tests, write_files, leave_folder);
}
