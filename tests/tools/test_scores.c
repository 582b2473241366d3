/* Metrics, baselines, thresholds and held-out rows, against plain calculations. */
#include "support/problem.h"

#include <math.h>
#include <string.h>

#define CASES "\"$SOURCE\"/tests/cases/"

enum { ROW, FOLD, TARGET, PREDICTION }; /* the columns of --cv-predictions */
enum { ROWS = 90 };

static const char *const counting_metrics[] = {"accuracy", "balanced-accuracy", "f1", "macro-f1", "mcc"};

/* Each has a number for each row; `chance` is the probability of the actual class. */
typedef struct {
    size_t rows, classes;
    double *actual, *predicted, *decision, *chance;
} outcomes;

static double *column_of(grid table, size_t column)
{
    double *values = zeroed(table.rows, sizeof *values);
    for (size_t i = 0; i < table.rows; i++)
        values[i] = cell(table, i, column);
    return values;
}

/* From a table of the target, the prediction, decisions and, if there are any, probabilities. */
static outcomes outcomes_in(grid table, size_t target, size_t classes)
{
    const size_t probabilities = target + 2 + (classes == 2 ? 1 : classes);
    const outcomes all = {table.rows,
                          classes,
                          column_of(table, target),
                          column_of(table, target + 1),
                          column_of(table, target + 2),
                          zeroed(table.rows, sizeof(double))};
    for (size_t i = 0; i < table.rows && table.columns > probabilities; i++)
        all.chance[i] = cell(table, i, probabilities + (size_t)all.actual[i]);
    return all;
}

typedef struct {
    double precision, recall, f1, support;
} class_score;

static class_score plain_class(outcomes all, size_t label)
{
    double hits = 0, called = 0, support = 0;
    for (size_t i = 0; i < all.rows; i++) {
        called += all.predicted[i] == (double)label;
        support += all.actual[i] == (double)label;
        hits += all.predicted[i] == (double)label && all.actual[i] == (double)label;
    }
    const double precision = called > 0 ? hits / called : 0, recall = hits / support;
    return (class_score){precision, recall, hits > 0 ? 2 / (1 / precision + 1 / recall) : 0, support};
}

/* Of two labellings as indicator vectors, up to a constant factor. */
static double covariance(const double *a, const double *b, size_t rows)
{
    double sum = 0;
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < rows; j++)
            sum += (a[i] == b[i]) - (a[i] == b[j]);
    return sum;
}

static double plain_mcc(outcomes all)
{
    const double spread =
        covariance(all.actual, all.actual, all.rows) * covariance(all.predicted, all.predicted, all.rows);
    return spread > 0 ? covariance(all.actual, all.predicted, all.rows) / sqrt(spread) : 0;
}

static double plain_auc(outcomes all)
{
    double ordered = 0, pairs = 0;
    for (size_t i = 0; i < all.rows; i++)
        for (size_t j = 0; j < all.rows; j++)
            if (all.actual[i] > all.actual[j]) {
                ordered += all.decision[i] == all.decision[j] ? 0.5 : all.decision[i] > all.decision[j];
                pairs++;
            }
    return ordered / pairs;
}

static double plain_average_precision(outcomes all, size_t positive)
{
    const double sign = positive ? 1 : -1;
    double sum = 0;
    for (size_t i = 0; i < all.rows; i++) {
        double called = 0, hits = 0;
        for (size_t j = 0; j < all.rows; j++)
            if (sign * all.decision[j] >= sign * all.decision[i]) {
                called++;
                hits += all.actual[j] == (double)positive;
            }
        sum += all.actual[i] == (double)positive ? hits / called : 0;
    }
    return sum / plain_class(all, positive).support;
}

static double plain_metric(const char *name, outcomes all, size_t positive)
{
    double right = 0, surprise = 0, recalls = 0, f1s = 0;
    for (size_t i = 0; i < all.rows; i++) {
        right += all.actual[i] == all.predicted[i];
        surprise -= log(fmax(all.chance[i], 1e-15));
    }
    for (size_t c = 0; c < all.classes; c++) {
        recalls += plain_class(all, c).recall;
        f1s += plain_class(all, c).f1;
    }
    return !strcmp(name, "accuracy")            ? right / (double)all.rows
           : !strcmp(name, "log-loss")          ? surprise / (double)all.rows
           : !strcmp(name, "balanced-accuracy") ? recalls / (double)all.classes
           : !strcmp(name, "macro-f1")          ? f1s / (double)all.classes
           : !strcmp(name, "f1")                ? plain_class(all, positive).f1
           : !strcmp(name, "mcc")               ? plain_mcc(all)
           : !strcmp(name, "auc")               ? plain_auc(all)
                                                : plain_average_precision(all, positive);
}

static const char *key_of(const char *metric)
{
    char *key = text_of("%s", metric), *hyphen = strchr(key, '-');
    if (hyphen)
        *hyphen = '_';
    return key;
}

static const struct {
    const char *name;
    bool needs_two;
} metrics[] = {{"accuracy"}, {"balanced-accuracy"}, {"f1"},        {"macro-f1"},
               {"mcc"},      {"log-loss"},          {"auc", true}, {"average-precision", true}};

/* In "c2" and "c3" the last class is the rarest, and the features are rounded, so that rows tie. */
static int make_files(void **state)
{
    if (enter_folder(state))
        return -1;
    for (size_t classes = 2; classes <= 3; classes++) {
        const problem data = make_problem((problem){.rows = 200, .features = 2, .classes = classes, .seed = 3});
        write_table(&data, "whole");
        run_ok("awk -F, 'NR == 1 { print \"label,u,v\" } NR > 1 && ($1 < %zu || ++rare %% 2) && n++ < %d "
               "{ printf \"%%d,%%.0f,%%.0f\\n\", $1, 2 * $2 + 20, 2 * $3 + 20 }' whole > c%zu",
               classes - 1, ROWS, classes);
    }
    /* The times are out of order, and two rows share each. */
    run_ok("awk 'BEGIN { print \"t,g,target\"; for (i = 0; i < 60; i++) { t = (7 * i) %% 30; "
           "print t \",\" i %% 10 \",\" t / 4 + sin(i * i) } }' > series");
    return 0;
}

static json_t *fitted(const char *arguments)
{
    return json_in(run_ok("kfit --json %s", arguments).out);
}

static void check_classes(json_t *report, outcomes all, grid printed)
{
    for (size_t c = 0; c < all.classes; c++) {
        static const char *const keys[] = {"precision", "recall", "f1", "support"};
        const class_score own = plain_class(all, c);
        const double expected[] = {own.precision, own.recall, own.f1, own.support};
        for (size_t k = 0; k < COUNT(keys); k++) {
            assert_near(number_at(report, text_of("per_class.%zu.%s", c, keys[k])), expected[k], 1e-12);
            assert_near(cell(printed, c, 1 + k), expected[k], 1e-4);
        }
    }
}

static void kpredict_gives_each_metric(void **state)
{
    (void)state;
    for (size_t classes = 2; classes <= 3; classes++) {
        run_ok("kfit --method knn --classify --neighbors 4 c%zu m", classes);
        const outcomes all = outcomes_in(
            grid_in(run_ok("kpredict --keep label --decision=class --probability c%zu m", classes).out, 1), 0, classes);
        for (size_t positive = 0; positive < 2; positive++) {
            json_t *report = json_in(run_ok("kpredict --json --positive %zu c%zu m", positive, classes).out);
            assert_string_equal(json_string_value(json_at(report, "positive")), text_of("%zu", positive));
            for (size_t k = 0; k < COUNT(metrics); k++)
                if (classes == 2 || !metrics[k].needs_two)
                    assert_near(number_at(report, key_of(metrics[k].name)),
                                plain_metric(metrics[k].name, all, positive), 1e-9);
            check_classes(report, all, grid_in(run_ok("kpredict --report c%zu m", classes).out, 1));
            assert_near(number_at(report, "baseline"),
                        fmax(plain_class(all, 0).support, plain_class(all, 1).support) / ROWS, 1e-12);
        }
    }
}

static outcomes always_the_commonest(outcomes all)
{
    outcomes constant = all;
    constant.predicted = zeroed(all.rows, sizeof(double));
    constant.decision = zeroed(all.rows, sizeof(double));
    constant.chance = zeroed(all.rows, sizeof(double));
    for (size_t i = 0; i < all.rows; i++) {
        constant.predicted[i] = plain_class(all, 1).support > plain_class(all, 0).support;
        constant.chance[i] = plain_class(all, (size_t)all.actual[i]).support / (double)all.rows;
    }
    return constant;
}

static double *without(const double *values, size_t count, size_t left_out)
{
    double *rest = memcpy(zeroed(count, sizeof *rest), values, count * sizeof *rest);
    rest[left_out] = rest[count - 1];
    return rest;
}

static double plain_jackknife(const char *metric, outcomes all, size_t positive)
{
    const size_t n = all.rows;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < n; i++) {
        const outcomes rest = {n - 1,
                               all.classes,
                               without(all.actual, n, i),
                               without(all.predicted, n, i),
                               without(all.decision, n, i),
                               without(all.chance, n, i)};
        const double score = plain_metric(metric, rest, positive);
        sum += score;
        squares += score * score;
    }
    return sqrt((squares - sum * sum / (double)n) * (double)(n - 1) / (double)n);
}

static void folds_give_each_metric_with_its_baseline_and_error(void **state)
{
    (void)state;
    for (size_t k = 0; k < 2 * COUNT(metrics); k++) {
        const char *name = metrics[k / 2].name;
        const size_t positive = k % 2, classes = metrics[k / 2].needs_two ? 2 : 2 + k % 2;
        json_t *report = fitted(text_of("--method knn --classify --cv 3 --metric %s --positive %zu --cv-details "
                                        "--cv-predictions held c%zu",
                                        name, positive, classes));
        const outcomes all = outcomes_in(grid_in(read_file("held"), 1), TARGET, classes);
        assert_near(number_at(report, "cv.score"), plain_metric(name, all, positive), 1e-9);
        assert_near(number_at(report, "cv.baseline"), plain_metric(name, always_the_commonest(all), positive), 1e-9);
        assert_near(number_at(report, "cv.stderr"), plain_jackknife(name, all, positive), 1e-7);
    }
}

/* The jackknife of a mean is the deviation over the root of the count, of rows or of equal groups. */
static void the_error_of_values_is_that_of_a_mean(void **state)
{
    (void)state;
    for (size_t units = 10; units <= 60; units += 50) {
        json_t *report =
            fitted(text_of("--cv 5 --metric mae --cv-predictions held %s series", units == 10 ? "--group g" : ""));
        const grid held = grid_in(read_file("held"), 1);
        const double count = (double)units;
        double errors[60] = {0}, mean = 0, baseline = 0, sum = 0, squares = 0;
        for (size_t i = 0; i < 60; i++) {
            errors[i % units] += fabs(cell(held, i, TARGET) - cell(held, i, PREDICTION)) * count / 60;
            mean += cell(held, i, TARGET) / 60;
        }
        for (size_t i = 0; i < 60; i++) {
            baseline += fabs(cell(held, i, TARGET) - mean) / 60;
            sum += errors[i];
            squares += errors[i] * errors[i];
        }
        assert_near(number_at(report, "cv.baseline"), baseline, 1e-9);
        assert_near(number_at(report, "cv.stderr"), sqrt((squares - sum * sum / count) / (count - 1) / count), 1e-9);
    }
}

static void values_have_no_details_or_report(void **state)
{
    (void)state;
    assert_contains(run_ok("kfit --grid lambda=1 --cv-details --cv-predictions held series m").err,
                    "--cv-details is ignored");
    write_file("kept", "as it was\n");
    run_refused("needs a model of classes", "kpredict --report series m kept");
    assert_string_equal(read_file("kept"), "as it was\n");
}

static void a_probability_threshold_is_kept(void **state)
{
    (void)state;
    static const char *const methods[] = {"logistic", "svc", "knn --classify"};
    for (size_t k = 0; k < 2 * COUNT(methods); k++) {
        const size_t positive = k % 2;
        run_ok("kfit --method %s --threshold 0.2 --positive %zu c2 m", methods[k / 2], positive);
        const grid plain = grid_in(run_ok("kpredict c2 m").out, 0),
                   full = grid_in(run_ok("kpredict --probability c2 m").out, 1);
        size_t moved = 0;
        for (size_t i = 0; i < ROWS; i++) {
            const double chance = cell(full, i, 1 + positive);
            assert_int_equal(cell(plain, i, 0) == (double)positive, chance > 0.2 - 1e-12);
            assert_near(cell(full, i, 0), cell(plain, i, 0), 0);
            moved += chance > 0.2 && chance < 0.5;
        }
        assert_true(moved > 0);
    }
    run_refused("needs two classes", "kfit --threshold 0.3 c3 m");
    run_refused("--classify", "kfit --method knn --threshold 0.3 c2 m");
    run_refused("between 0 and 1", "kfit --threshold 1 c2 m");
    run_refused("needs probabilities", "kfit --method perceptron --threshold 0.3 c2 m");
    run_refused("cannot hold a threshold", "kfit --threshold f1 --model-format libsvm c2 m");
    run_refused("there is no class", "kfit --positive 7 c2 m");
}

static void a_metrics_threshold_is_the_best_cut(void **state)
{
    (void)state;
    static const char *const ways[] = {"", "--method logistic", "--grid cost=1,4", "--method knn --classify",
                                       "--probability"};
    for (size_t k = 0; k < 2 * COUNT(counting_metrics); k++) {
        const char *name = counting_metrics[k / 2];
        const size_t positive = k % 2;
        json_t *report = fitted(text_of("%s --threshold %s --positive %zu --cv-details --cv-predictions held c2 m",
                                        ways[k % COUNT(ways)], name, positive));
        const outcomes all = outcomes_in(grid_in(read_file("held"), 1), TARGET, 2);
        const double boundary = number_at(report, "threshold_decision");
        outcomes cut = all;
        double best = -INFINITY;
        cut.predicted = zeroed(ROWS, sizeof(double));
        for (size_t j = 0; j <= ROWS; j++) {
            for (size_t i = 0; i < ROWS; i++)
                cut.predicted[i] = j < ROWS && all.decision[i] >= all.decision[j];
            best = fmax(best, plain_metric(name, cut, positive));
        }
        assert_near(number_at(report, "cv.score"), plain_metric(name, all, positive), 1e-9);
        for (size_t i = 0; i < ROWS; i++)
            cut.predicted[i] = all.decision[i] > boundary;
        if (!json_object_get(report, "best_score")) /* else these are the decisions of each fold's own winner */
            assert_near(plain_metric(name, cut, positive), best, 1e-9);
        const grid applied = grid_in(run_ok("kpredict --decision c2 m").out, 1);
        for (size_t i = 0; i < ROWS; i++) {
            assert_near(cell(applied, i, 0), cell(applied, i, 1) > boundary, 0);
        }
    }
}

/* Ridge regression stores every row that it is fitted to, so the others are those that were held out. */
static bool *check_holdout(const char *options, size_t expected)
{
    json_t *report = fitted(text_of("--holdout 0.2 %s series m", options));
    const grid stored = grid_in(run_ok("kmodel --coefficients m").out, 1),
               all = grid_in(run_ok("kpredict --keep target series m").out, 1);
    bool *trained = zeroed(all.rows, sizeof *trained);
    double squares = 0;
    for (size_t i = 0; i < stored.rows; i++)
        trained[(size_t)cell(stored, i, 0) - 1] = true;
    for (size_t i = 0; i < all.rows; i++)
        squares += trained[i] ? 0 : pow(cell(all, i, 0) - cell(all, i, 1), 2);
    assert_int_equal(stored.rows, all.rows - expected);
    assert_near(number_at(report, "holdout.scored"), (double)expected, 0);
    assert_near(number_at(report, "holdout.score"), sqrt(squares / (double)expected), 1e-9);
    return trained;
}

static void a_holdout_stays_out_of_the_search_and_the_model(void **state)
{
    (void)state;
    const bool *trained = check_holdout("--grid lambda=0.1,1 --cv-predictions held", 12);
    const grid searched = grid_in(read_file("held"), 1), series = grid_in(read_file("series"), 1);
    assert_int_equal(searched.rows, 48);
    for (size_t i = 0; i < searched.rows; i++)
        assert_true(trained[(size_t)cell(searched, i, ROW) - 1]);
    trained = check_holdout("--group g", 12);
    for (size_t i = 0; i < series.rows; i++)
        assert_int_equal(trained[i], trained[i % 10]);
    trained = check_holdout("--time t", 12);
    for (size_t i = 0; i < series.rows; i++)
        assert_int_equal(trained[i], cell(series, i, 0) < 24);
    const double rare = number_at(fitted("--cv 2 c2"), "cv.per_class.1.support");
    assert_near(number_at(fitted("--holdout 0.5 c2 m"), "holdout.per_class.1.support"), rare / 2, 0.5);
    run_refused("0 to score", "kfit --holdout 0.001 series m");
}

/* The mean of the training targets shows which rows trained. */
static void folds_in_time_only_look_forward(void **state)
{
    (void)state;
    json_t *report = fitted("--time t --cv 4 --lambda 1e15 --cv-predictions held series");
    const grid held = grid_in(read_file("held"), 1), series = grid_in(read_file("series"), 1);
    assert_string_equal(json_string_value(json_at(report, "columns.0")), "t");
    assert_int_equal(held.rows, 48);
    for (size_t j = 0; j < held.rows; j++) {
        const double period = floor(cell(series, (size_t)cell(held, j, ROW) - 1, 0) / 6);
        double sum = 0;
        for (size_t i = 0; i < series.rows; i++)
            sum += cell(series, i, 0) < 6 * period ? cell(series, i, 2) : 0;
        assert_near(cell(held, j, FOLD), period, 0);
        assert_near(cell(held, j, PREDICTION), sum / (12 * period), 1e-9);
    }
    run_refused("is not a number or a date", "printf 't,target\\nspring,1.5\\nautumn,2\\n' | kfit --time t --cv 2 -");
    run_refused("--date-format %d/%m/%y or %m/%d/%y",
                "printf 't,target\\n1/2/99,1.5\\n2/1/99,2\\n' | kfit --time t --cv 2 -");
}

/* Every held-out prediction is "ok", the class of 190 rows in 200. */
static void f1_is_of_the_rarer_class_unless_told(void **state)
{
    (void)state;
    const outcome rare = run_ok("kfit --cv 5 --metric f1 " CASES "f1-wrong-class/train.csv");
    assert_contains(rare.out, "f1 0, held out over 5 folds, for class \"fault\"");
    assert_contains(rare.err, "is never predicted");
    assert_contains(run_ok("kfit --cv 5 --metric f1 --positive ok " CASES "f1-wrong-class/train.csv").out,
                    "f1 0.974359, held out over 5 folds, for class \"ok\"");
    run_ok("kfit -c 1 " CASES "f1-wrong-class/train.csv m");
    assert_contains(run_ok("kpredict --metric f1 " CASES "f1-wrong-class/train.csv m").err, "for class \"fault\"");
    run_ok("sed 's/fault$/0/; s/ok$/1/' " CASES "f1-wrong-class/train.csv > indicator.csv");
    assert_string_equal(json_string_value(json_at(fitted("-c 1 indicator.csv m"), "positive")), "1");
}

static void misleading_folds_are_named(void **state)
{
    (void)state;
    const outcome small = run_ok("kfit --cv 5 " CASES "one-row-class/train.csv");
    assert_contains(small.out, "accuracy 0.9375");
    assert_contains(small.err, "class \"c\" has 1 row, fewer than the 5 folds");
    const outcome reversed = run_ok("kfit -c 0.1 --cv loo --metric auc " CASES "loo-auc-zero/train.csv");
    assert_contains(reversed.out, "auc 0,");
    assert_contains(reversed.err, "artefact of leave-one-out");
    assert_null(strstr(run_ok("kfit -c 0.1 --cv 5 --metric auc " CASES "loo-auc-zero/train.csv").err, "warning"));
}

/* The weights find 4 of the 5 faults, though none is the likelier class. */
static void weights_move_the_boundary_under_probabilities(void **state)
{
    (void)state;
    static const char *const files[] = {"two.csv", "three.csv"};
    run_ok("cp " CASES "balanced-probability/train.csv two.csv && "
           "awk -F, -v OFS=, 'NR > 1 && $1 > 0.8 && $NF != \"fault\" { $NF = \"third\" } 1' two.csv > three.csv");
    for (size_t k = 0; k < COUNT(files); k++) {
        const char *data = files[k];
        assert_null(strstr(run_ok("kfit --class-weight balanced --probability %s m", data).err, "warning"));
        const char *plain = run_ok("kpredict -q %s m", data).out;
        assert_string_equal(run_ok("kpredict -q --probability %s m | sed 1d | cut -d, -f1", data).out, plain);
        assert_string_not_equal(run_ok("kpredict -q -b 1 %s m | sed 1d | cut -d' ' -f1", data).out, plain);
        run_ok("kfit -q --class-weight balanced -b 1 %s m", data);
        assert_string_not_equal(run_ok("kpredict -q --probability %s m | sed 1d | cut -d, -f1", data).out, plain);
    }
    run_ok("kfit -q --class-weight balanced --probability two.csv m");
    json_t *report = json_in(run_ok("kpredict --json --probability " CASES "balanced-probability/test.csv m").out);
    assert_true(number_at(report, "per_class.fault.recall") >= 0.8);
}

static void an_undefined_score_is_called_so(void **state)
{
    (void)state;
    write_file("flat", "x,y\n1,2.5\n2,2.5\n3,2.5\n4,2.5\n");
    write_file("late", "x,y\n1,a\n2,a\n3,b\n4,a\n5,b\n6,a\n7,b\n8,a\n9,b\n10,b\n11,b\n12,b\n");
    const char *const commands[] = {"kfit -q flat flat.model; kplot residuals flat flat.model",
                                    "kfit --time x --holdout 0.25 --metric auc late late.model",
                                    "kpredict --metric r2 flat flat.model"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const char *said = run_ok("{ %s; } 2>&1", commands[i]).out;
        assert_contains(said, " undefined");
        assert_null(strstr(said, "nan"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_undefined_score_is_called_so),
                                       cmocka_unit_test(kpredict_gives_each_metric),
                                       cmocka_unit_test(folds_give_each_metric_with_its_baseline_and_error),
                                       cmocka_unit_test(the_error_of_values_is_that_of_a_mean),
                                       cmocka_unit_test(values_have_no_details_or_report),
                                       cmocka_unit_test(a_probability_threshold_is_kept),
                                       cmocka_unit_test(a_metrics_threshold_is_the_best_cut),
                                       cmocka_unit_test(a_holdout_stays_out_of_the_search_and_the_model),
                                       cmocka_unit_test(folds_in_time_only_look_forward),
                                       cmocka_unit_test(f1_is_of_the_rarer_class_unless_told),
                                       cmocka_unit_test(misleading_folds_are_named),
                                       cmocka_unit_test(weights_move_the_boundary_under_probabilities)};
    use_plain_fits();
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
