/* The numbers behind roc, pr, calibration, residuals and a forecast, against plain sums over kpredict's output. */
#include "support/shell.h"

#include <math.h>
#include <string.h>

enum { ROWS = 120 };

static int make_files(void **state)
{
    if (enter_folder(state))
        return -1;
    run_ok("rows() { awk -v turn=$1 \"BEGIN { print \\\"a,b,label\\\"; for (i = 0; i < %d; i++) { c = $2; "
           "print c + 1.3 * sin(i * i + turn) \\\",\\\" cos(7 * i + turn) \\\",\\\" c } }\"; }; "
           "rows 0 'i %% 4 ? 1 : 0' >two; rows 1 'i %% 4 ? 1 : 0' >two.test; "
           "rows 0 'i %% 3' >three; rows 1 'i %% 3' >three.test; rows 0 'i %% 10' >ten",
           ROWS);
    run_ok("kfit two svm; kfit --method knn --categorical label two knn; kfit --method logistic two logistic; "
           "kfit three svm3; kfit --method knn --categorical label three knn3");
    run_ok("awk 'BEGIN { print \"t,small,large\"; for (i = 0; i <= 40; i++) "
           "print i / 2 \",\" sin(i / 2) \",\" 1000 * sin(i / 2) }' >waves; cut -d, -f1,2 waves >wave; "
           "kfit --method gp --target small,large waves both; kfit --method krr wave krr");
    return 0;
}

FORMAT(1) static json_t *plot(const char *format, ...)
{
    char words[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    return json_in(run_ok("kplot %s --json --digits 17 -o picture.svg", words).out);
}

static double item(json_t *report, const char *key, size_t k)
{
    return number_at(report, text_of("%s.%zu", key, k));
}

#define assert_says(words) assert_contains(read_file("picture.svg"), (words))

typedef struct {
    double scores[ROWS];
    bool hits[ROWS];
} trials;

static grid predictions(const char *arguments)
{
    return grid_in(run_ok("kpredict --digits 17 %s", arguments).out, 1);
}

static trials trials_of(const char *data, const char *how, size_t column, double sign, int label)
{
    const grid labels = grid_in(read_file(data), 1), outputs = predictions(text_of("%s %s", data, how));
    trials all;
    for (size_t row = 0; row < ROWS; row++) {
        all.scores[row] = sign * cell(outputs, row, column);
        all.hits[row] = cell(labels, row, 2) == label;
    }
    return all;
}

static double count_from(const trials *all, double threshold, bool hit)
{
    double count = 0;
    for (size_t row = 0; row < ROWS; row++)
        count += all->hits[row] == hit && all->scores[row] >= threshold;
    return count;
}

/* Returns the number of distinct scores. */
static size_t check_curves(const char *arguments, const char *suffix, const trials *all)
{
    json_t *roc = plot("roc %s", arguments), *pr = plot("pr %s", arguments);
    const double positives = count_from(all, -(double)INFINITY, true), negatives = ROWS - positives;
    double wins = 0, precisions = 0;
    size_t distinct = 0;
    for (size_t i = 0; i < ROWS; i++) {
        const double score = all->scores[i], hits = count_from(all, score, true), slips = count_from(all, score, false);
        bool first = true;
        for (size_t j = 0; j < ROWS; j++) {
            first &= j >= i || all->scores[j] != score;
            if (all->hits[i] && !all->hits[j])
                wins += score > all->scores[j] ? 1 : score == all->scores[j] ? 0.5 : 0;
        }
        precisions += all->hits[i] ? hits / (hits + slips) : 0;
        distinct += first;
        size_t k = 0;
        while (item(pr, text_of("threshold%s", suffix), k) > score + 1e-12)
            k++;
        assert_near(item(pr, text_of("recall%s", suffix), k), hits / positives, 1e-12);
        assert_near(item(pr, text_of("precision%s", suffix), k), hits / (hits + slips), 1e-12);
        assert_near(item(roc, text_of("true_positive_rate%s", suffix), k + 1), hits / positives, 1e-12);
        assert_near(item(roc, text_of("false_positive_rate%s", suffix), k + 1), slips / negatives, 1e-12);
    }
    assert_int_equal(json_object_size(json_at(pr, text_of("recall%s", suffix))), distinct);
    assert_int_equal(json_object_size(json_at(roc, text_of("true_positive_rate%s", suffix))), distinct + 1);
    assert_near(number_at(roc, text_of("auc%s", suffix)), wins / positives / negatives, 1e-12);
    assert_near(number_at(pr, text_of("average_precision%s", suffix)), precisions / positives, 1e-12);
    assert_near(number_at(pr, text_of("prevalence%s", suffix)), positives / ROWS, 1e-12);
    return distinct;
}

static void two_classes_are_ranked_by_decision(void **state)
{
    (void)state;
    const char *const models[] = {"svm", "knn"};
    for (size_t m = 0; m < COUNT(models); m++)
        for (int label = 0; label < 2; label++) {
            const trials all = trials_of("two.test", text_of("%s --decision", models[m]), 1, label ? 1 : -1, label);
            const char *arguments = text_of("two.test %s --positive %d", models[m], label);
            assert_int_equal(check_curves(arguments, "", &all) < ROWS / 4, m == 1); /* knn's scores tie */
            assert_says(text_of("the positive class is %d", label));
            json_t *score = json_in(run_ok("kpredict %s --json --digits 17 out", arguments).out);
            assert_near(number_at(plot("roc %s", arguments), "auc"), number_at(score, "auc"), 1e-12);
            assert_near(number_at(plot("pr %s", arguments), "average_precision"), number_at(score, "average_precision"),
                        1e-12);
        }
}

static void the_positive_class_is_the_models(void **state)
{
    (void)state;
    assert_string_equal(run_ok("kplot pr two.test svm --positive 1.0").err, "");
    assert_string_equal(run_ok("kplot roc two.test svm").err, "");
    assert_string_equal(run_ok("kfit -q --positive 0 two rare; kplot pr two.test rare").err, "");
    assert_string_equal(json_string_value(json_at(plot("pr two.test rare"), "positive")), "0");
    assert_string_equal(json_string_value(json_at(plot("roc two.test svm"), "positive")), "1");
}

static void more_classes_stand_against_the_rest(void **state)
{
    (void)state;
    for (int label = 0; label < 3; label++) {
        const trials votes = trials_of("three.test", "svm3 --decision=class", 1 + (size_t)label, 1, label);
        const trials shares = trials_of("three.test", "knn3 --probability", 1 + (size_t)label, 1, label);
        check_curves(text_of("three.test svm3 --positive %d", label), "", &votes);
        check_curves("three.test knn3", text_of("_%d", label), &shares);
    }
    assert_contains(run_ok("kfit -q ten svm10; kplot roc ten svm10").err, "the 8 of 10 classes");
}

/* Each bin holds just the rows from its first rank to its last. Returns the number of bins. */
static size_t check_bins(json_t *report, const trials *all)
{
    const size_t bins = json_object_size(json_at(report, "bin_rows"));
    double start = 0, error = 0;
    for (size_t b = 0; b < bins; b++) {
        const double size = item(report, "bin_rows", b);
        double rows = 0, sum = 0, hits = 0;
        for (size_t i = 0; i < ROWS; i++) {
            const double below = ROWS - count_from(all, all->scores[i], true) - count_from(all, all->scores[i], false);
            if (below >= start && below < start + size) {
                rows++;
                sum += all->scores[i];
                hits += all->hits[i];
            }
        }
        assert_near(size, rows, 0);
        assert_near(item(report, "predicted", b), sum / size, 1e-12);
        assert_near(item(report, "observed", b), hits / size, 1e-12);
        for (int side = 0; side < 2; side++) { /* Wilson's limits are 1.96 of their own deviations away */
            const double limit = item(report, side ? "upper" : "lower", b);
            assert_near(limit - hits / size, (side ? 1.96 : -1.96) * sqrt(limit * (1 - limit) / size), 1e-4);
        }
        error += fabs(sum - hits) / ROWS;
        start += size;
    }
    assert_near(start, ROWS, 0);
    assert_near(number_at(report, "calibration_error"), error, 1e-12);
    return bins;
}

static void calibration_bins_are_even_and_keep_ties(void **state)
{
    (void)state;
    const trials smooth = trials_of("two.test", "logistic --probability", 1, 1, 0);
    const trials tied = trials_of("two.test", "knn --probability", 2, 1, 1);
    json_t *even = plot("calibration two.test logistic --positive 0");
    assert_int_equal(check_bins(even, &smooth), 10);
    for (size_t b = 0; b < 10; b++)
        assert_near(item(even, "bin_rows", b), ROWS / 10.0, 0);
    assert_in_range(check_bins(plot("calibration two.test knn"), &tied), 2, 9);

    run_ok("kfit --method logistic three logistic3");
    const grid outputs = predictions("three.test logistic3 --probability");
    trials likeliest;
    for (size_t row = 0; row < ROWS; row++) {
        const size_t label = (size_t)cell(outputs, row, 0);
        likeliest.scores[row] = cell(outputs, row, 1 + label);
        likeliest.hits[row] = label == row % 3;
    }
    check_bins(plot("calibration three.test logistic3"), &likeliest);
}

static void residuals_are_actual_minus_predicted(void **state)
{
    (void)state;
    const grid actual = grid_in(read_file("waves"), 1),
               predicted = grid_in(run_ok("kpredict --digits 17 waves both").out, 0);
    json_t *plain = plot("residuals waves both"), *chosen = plot("residuals waves both --target large --x t");
    assert_says("actual minus predicted large");
    for (size_t row = 0; row < actual.rows; row++) {
        assert_near(item(plain, "along", row), cell(predicted, row, 0), 1e-9);
        assert_near(item(plain, "actual_minus_predicted", row), cell(actual, row, 1) - cell(predicted, row, 0), 1e-9);
        assert_near(item(chosen, "along", row), cell(actual, row, 0), 0);
        assert_near(item(chosen, "actual_minus_predicted", row), cell(actual, row, 2) - cell(predicted, row, 1), 1e-6);
    }
}

static void a_forecast_runs_past_the_data(void **state)
{
    (void)state;
    run_ok("kfit --method krr --kernel 'periodic(6.283, 1)' wave cycle");
    assert_near(number_at(plot("fit wave krr"), "domain.high"), 21, 1e-9);
    assert_null(strstr(read_file("picture.svg"), "end of the data"));
    assert_near(number_at(plot("fit wave cycle"), "domain.high"), 25, 1e-9);
    assert_says("end of the data");
    run_ok(
        "kfit --method krr --time t --holdout 0.2 wave held; kfit --method krr --time t --grid lambda=1,2 wave rolled");
    assert_near(number_at(plot("fit wave held"), "domain.high"), 25, 1e-9);
    assert_near(number_at(plot("fit wave rolled"), "domain.high"), 25, 1e-9);
    json_t *small = plot("fit waves both"), *large = plot("fit waves both --target large");
    assert_near(number_at(small, "domain.high"), 25, 1e-9);
    assert_near(number_at(large, "heights.high") / number_at(small, "heights.high"), 1000, 1);

    json_t *right = plot("fit wave krr --domain :40"), *left = plot("fit wave cycle --domain=-5:");
    assert_near(number_at(right, "domain.low"), -1, 1e-9);
    assert_near(number_at(right, "domain.high"), 40, 0);
    assert_near(number_at(left, "domain.low"), -5, 0);
    assert_near(number_at(left, "domain.high"), 25, 1e-9);
}

static void a_curve_shows_every_turn(void **state)
{
    (void)state;
    run_ok("kfit --method krr --kernel 'periodic(6.283, 1)' wave cycle; "
           "kfit --method krr --kernel 'rbf(sigma=0.02)' --scale none wave spikes");
    assert_true(number_at(plot("fit wave cycle --domain 0:6283"), "curve_points") >= 24000);
    assert_near(number_at(plot("fit wave krr"), "curve_points"), 1200, 0);
    assert_in_range((size_t)number_at(plot("fit wave spikes"), "curve_points"), 4800, 38400);
    assert_contains(run_ok("kplot fit wave cycle --domain 0:1e9").err, "too few to show each period");
}

static void mistakes_say_what_to_do(void **state)
{
    (void)state;
    const char *const kinds[] = {"roc", "pr", "calibration"};
    for (size_t k = 0; k < COUNT(kinds); k++) {
        run_refused("needs a model of classes", "kplot %s wave krr", kinds[k]);
        run_refused("no labels", "cut -d, -f1,2 two | kplot %s - knn", kinds[k]);
        run_refused("has only \"1\"", "grep -v ',0$' two | kplot %s - knn", kinds[k]);
        run_refused("no class \"7\"", "kplot %s two knn --positive 7", kinds[k]);
        run_refused("no rows of the positive", "grep -v ',0$' three | kplot %s - knn3 --positive 0", kinds[k]);
        assert_contains(run_ok("kplot %s three knn", kinds[k]).err, "that the model knows: 40");
    }
    run_refused("kfit --probability", "kplot calibration two svm");
    run_refused("needs a model of values", "kplot residuals two svm");
    run_refused("no values of", "cut -d, -f1 wave | kplot residuals - krr");
    run_refused("does not predict", "kplot residuals wave krr --target t");
    run_refused("not LO:HI", "kplot fit wave krr --domain 5");
    run_refused("not LO:HI", "kplot fit wave krr --domain nan:5");
    run_refused("LO below HI", "kplot fit wave krr --domain 50:");
    assert_contains(run_ok("kplot roc two svm --domain 0:1").err, "--domain is ignored");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_classes_are_ranked_by_decision),
                                       cmocka_unit_test(the_positive_class_is_the_models),
                                       cmocka_unit_test(more_classes_stand_against_the_rest),
                                       cmocka_unit_test(calibration_bins_are_even_and_keep_ties),
                                       cmocka_unit_test(residuals_are_actual_minus_predicted),
                                       cmocka_unit_test(a_forecast_runs_past_the_data),
                                       cmocka_unit_test(a_curve_shows_every_turn),
                                       cmocka_unit_test(mistakes_say_what_to_do)};
    use_plain_fits();
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
