/* Rows with several labels: each label against a two-class fit of its own, and the scores against plain counts. */
#include "support/shell.h"

#include <kernmach/kernmach.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 150, LABELS = 3 };
static const int names[LABELS] = {2, 7, 10};

#define TABLE "--target a,b,c --scale none --ignore id"

typedef struct {
    double x[ROWS][3], has[ROWS][LABELS];
} sample;

static sample train, test;

static double uniform(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return round((double)(*state >> 40) / 0x1p24 * 2000) / 1000 - 1;
}

static const char *list_of(const double *has)
{
    const char *list = "";
    for (size_t label = 0; label < LABELS; label++)
        list = has[label] > 0 ? text_of("%s%s%d", list, *list ? "," : "", names[label]) : list;
    return list;
}

/* NAME.svm, NAME.csv, and for each label a file of two classes. The third feature is idle. */
static void make_sample(const char *name, uint64_t state, sample *made)
{
    FILE *lists = fopen(text_of("%s.svm", name), "w"), *table = fopen(text_of("%s.csv", name), "w"), *own[LABELS];
    for (size_t label = 0; label < LABELS; label++)
        own[label] = fopen(text_of("%s%zu.svm", name, label), "w");
    fputs("id,a,x,y,z,b,c\n", table);
    for (size_t i = 0; i < ROWS; i++) {
        double *x = made->x[i], *has = made->has[i];
        for (size_t k = 0; k < 3; k++)
            x[k] = uniform(&state);
        has[0] = x[0] + 0.2 * uniform(&state) > 0;
        has[1] = x[0] * x[0] + x[1] * x[1] + 0.1 * uniform(&state) < 0.5;
        has[2] = x[1] + 0.2 * uniform(&state) > 0.5;
        const char *pairs = text_of("1:%g 2:%g 3:%g", x[0], x[1], x[2]);
        fprintf(lists, "%s %s\n", list_of(has), pairs);
        fprintf(table, "r%zu,%g,%g,%g,%g,%g,%g\n", i, has[0], x[0], x[1], x[2], has[1], has[2]);
        for (size_t label = 0; label < LABELS; label++)
            fprintf(own[label], "%g %s\n", 2 * has[label] - 1, pairs);
    }
    for (size_t label = 0; label < LABELS; label++)
        fclose(own[label]);
    fclose(lists);
    fclose(table);
}

static int make_files(void **state)
{
    const int failed = enter_folder(state);
    make_sample("train", 1, &train);
    make_sample("test", 2, &test);
    return failed;
}

/* Without the quoted list, which would split into several fields. */
static grid numbers_after_list(const char *options, const char *model)
{
    return grid_in(run_ok("kpredict %s test.svm %s | sed -E 's/^(\"[^\"]*\"|[^,]*),//'", options, model).out, 1);
}

static void each_label_is_a_two_class_fit(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        bool probable;
    } fits[] = {
        {"--method svc -c 5 -e 1e-7", false},
        {"--method svc --probability -e 1e-7", true},
        {"--method svc --class-weight balanced -e 1e-7", false},
        {"--method svc --kernel linear -e 1e-7", false},
        {"--method svc --kernel 'laplacian + matern * rq' -e 1e-7", false},
        {"--method svc --nystrom 30 -e 1e-7", false},
        {"--method svc --nystrom 8 -e 1e-7", false},
        {"--method nu-svc --nu 0.2 -e 1e-7", false},
        {"--method logistic --lambda 0.1", true},
        {"--method logistic --fourier 40", true},
        {"--method perceptron --epochs 3", false},
        {"--method krr", false},
        {"--method krr --nystrom 30", false},
        {"--method lms", false},
        {"--method knn --classify", true},
        {"--method gp --kernel rbf --noise 0.2", false},
        {"--method lwr", false},
    };
    for (size_t k = 0; k < COUNT(fits); k++) {
        const char *asked = fits[k].probable ? "--decision --probability" : "--decision";
        run_ok("kfit %s train.svm all", fits[k].options);
        const grid all = numbers_after_list(asked, "all");
        assert_int_equal(all.rows, ROWS);
        assert_int_equal(all.columns, LABELS * (1U + fits[k].probable));
        for (size_t label = 0; label < LABELS; label++) {
            run_ok("kfit %s train%zu.svm own", fits[k].options, label);
            const grid own = grid_in(run_ok("kpredict %s test%zu.svm own", asked, label).out, 1);
            for (size_t i = 0; i < ROWS; i++) {
                assert_near(cell(all, i, label), cell(own, i, 1), 1e-4);
                if (fits[k].probable)
                    assert_near(cell(all, i, LABELS + label), cell(own, i, 3), 1e-4);
            }
        }
    }
}

static void a_weight_moves_only_its_own_label(void **state)
{
    (void)state;
    run_ok("kfit -e 1e-7 --class-weight 10=6 train.svm all");
    const grid all = numbers_after_list("--decision", "all");
    for (size_t label = 0; label < LABELS; label++) {
        run_ok("kfit -e 1e-7 --class-weight 1=%d train%zu.svm own", label == 2 ? 6 : 1, label);
        const grid own = grid_in(run_ok("kpredict --decision test%zu.svm own", label).out, 1);
        for (size_t i = 0; i < ROWS; i++)
            assert_near(cell(all, i, label), cell(own, i, 1), 1e-4);
    }
}

static void lists_and_columns_give_the_same_labels(void **state)
{
    (void)state;
    assert_null(strstr(run_ok("kfit -g 1 -c 10 --probability train.svm lists").err, "warning"));
    run_ok("kfit -g 1 -c 10 --probability --classify " TABLE " train.csv columns");
    const grid marks = grid_in(run_ok("kpredict test.csv columns").out, 0);
    const char *whole = run_ok("kpredict --keep id --decision --probability test.csv columns").out, *expected = "";
    assert_contains(whole, "id,prediction_a,prediction_b,prediction_c,decision_a,decision_b,decision_c,probability_a,"
                           "probability_b,probability_c\nr0,");
    const grid details = grid_in(whole, 1);
    for (size_t i = 0; i < ROWS; i++) {
        expected = text_of("%s%s\n", expected, list_of(marks.values + i * LABELS));
        for (size_t label = 0; label < LABELS; label++) {
            assert_near(cell(marks, i, label), cell(details, i, 4 + label) > 0, 0);
            assert_near(cell(details, i, 1 + label), cell(details, i, 7 + label) > 0.5, 0);
        }
    }
    assert_contains(expected, "\n\n");
    assert_string_equal(run_ok("kpredict test.svm lists").out, expected);
    assert_string_equal(run_ok("gzip < test.svm | kpredict - lists").out, expected);
    const char *kept = run_ok("kpredict --keep label test.svm lists").out;
    assert_contains(kept, "label,prediction\n");
    assert_contains(kept, "\n\"2,7\",\"2,7\"\n");

    const outcome bare = run_ok("sed 's/^[^ ]* //' test.svm | kpredict - lists");
    assert_string_equal(bare.out, expected);
    assert_string_equal(bare.err, "");
    run_ok("awk -F, -v OFS=, 'NR > 1 {$2 = $2 ? \"True\" : \"False\"; $6 = $6 ? \"yes\" : \"no\"; $7 = 2 * $7 - 1} 1' "
           "train.csv | kfit -g 1 -c 10 --method svc " TABLE " - words");
    assert_grids_near(grid_in(run_ok("kpredict test.csv words").out, 0), marks, 0);
}

/* `found` has a row's predictions from its column `first` on. */
static void check_scores(json_t *report, const sample *truth, grid found, size_t first)
{
    double hits[LABELS] = {0}, given[LABELS] = {0}, actual[LABELS] = {0}, exact = 0, wrong = 0, macro = 0, all_hits = 0;
    for (size_t i = 0; i < ROWS; i++) {
        const double before = wrong;
        for (size_t label = 0; label < LABELS; label++) {
            const double has = truth->has[i][label], got = cell(found, i, first + label);
            hits[label] += has * got;
            given[label] += got;
            actual[label] += has;
            wrong += has != got;
        }
        exact += wrong == before;
    }
    for (size_t label = 0; label < LABELS; label++) {
        json_t *own = json_at(report, text_of("per_label.%c", "abc"[label]));
        const double precision = hits[label] / given[label], recall = hits[label] / actual[label];
        assert_near(number_at(own, "precision"), precision, 1e-12);
        assert_near(number_at(own, "recall"), recall, 1e-12);
        assert_near(number_at(own, "support"), actual[label], 0);
        macro += 2 * precision * recall / (precision + recall) / LABELS;
        all_hits += hits[label];
    }
    assert_true(wrong > 0);
    assert_near(number_at(report, "accuracy"), exact / ROWS, 1e-12);
    assert_near(number_at(report, "hamming_loss"), wrong / (ROWS * LABELS), 1e-12);
    assert_near(number_at(report, "f1"), 2 * all_hits / (2 * all_hits + wrong), 1e-12);
    assert_near(number_at(report, "macro_f1"), macro, 1e-12);
}

static double log_loss(const sample *truth, grid found, size_t first)
{
    double sum = 0;
    for (size_t i = 0; i < ROWS; i++)
        for (size_t label = 0; label < LABELS; label++)
            sum -= log(fabs(1 - truth->has[i][label] - cell(found, i, first + label)));
    return sum / (ROWS * LABELS);
}

static void scores_are_the_plain_counts(void **state)
{
    (void)state;
    run_ok("kfit --method logistic --lambda 0.1 " TABLE " train.csv model");
    const grid found = grid_in(run_ok("kpredict --probability --digits 15 test.csv model").out, 1);
    json_t *report = json_in(run_ok("kpredict --json test.csv model").out);
    check_scores(report, &test, found, 0);
    assert_near(number_at(report, "log_loss"), log_loss(&test, found, LABELS), 1e-9);
    const char *listed = run_ok("kpredict --report test.csv model out").out;
    assert_contains(listed, "label,precision,recall,f1,support\na,");
    assert_near(cell(grid_in(listed, 1), 2, 2), number_at(report, "per_label.c.recall"), 1e-4);
    assert_int_equal(grid_in(read_file("out"), 0).rows, ROWS);
    assert_contains(run_ok("kpredict test.csv model out").out, text_of("(%.0f/150)", number_at(report, "correct")));

    report = json_in(run_ok("kfit --json --cv 5 --metric log-loss --method logistic --lambda 0.1 --cv-predictions held "
                            "--cv-details --digits 15 " TABLE " train.csv")
                         .out);
    assert_contains(read_file("held"), "row,fold,target_a,target_b,target_c,prediction_a,prediction_b,prediction_c,");
    const grid held = grid_in(read_file("held"), 1);
    check_scores(json_at(report, "cv"), &train, held, 2 + LABELS);
    assert_near(number_at(report, "cv.score"), log_loss(&train, held, 2 + 3 * LABELS), 1e-9);
}

static void a_fold_is_a_fit_without_its_rows(void **state)
{
    (void)state;
    static const char *const fits[] = {"--cv 4 --method svc -e 1e-7", "--cv loo --method krr"};
    for (size_t k = 0; k < COUNT(fits); k++) {
        run_ok("kfit %s --classify --cv-predictions held --cv-details " TABLE " train.csv", fits[k]);
        run_ok("paste -d, train.csv held | awk -F, 'NR == 1 || $9 != 2' | cut -d, -f1-7 | kfit %s --classify " TABLE
               " - model",
               strstr(fits[k], "--method"));
        assert_grids_near(grid_in(run_ok("paste -d, train.csv held | awk -F, 'NR == 1 || $9 == 2' | cut -d, -f1-7 | "
                                         "kpredict --decision - model")
                                      .out,
                                  1),
                          grid_in(run_ok("awk -F, '$2 == 2' held | cut -d, -f6-").out, 0), 1e-4);
    }
}

static void searches_find_good_models(void **state)
{
    (void)state;
    static const char *const searches[] = {"--tune train.svm",
                                           "--tune --method krr --metric hamming-loss train.svm",
                                           "--tune --method gp train.svm",
                                           "--grid cost=0.001,1,30 -g 1 --metric macro-f1 train.svm",
                                           "--holdout 0.2 -c 30 train.svm",
                                           "--auto train.svm",
                                           "--auto --method svc train.svm",
                                           "--auto --metric macro-f1 train.svm",
                                           "--auto --target a,b,c --ignore id train.csv"};
    for (size_t k = 0; k < COUNT(searches); k++) {
        const outcome fit = run_ok("kfit --json %s model", searches[k]);
        assert_null(strstr(fit.err, "warning"));
        assert_string_equal(json_string_value(json_at(json_in(fit.out), "predicts")), "labels");
        json_t *report = json_in(run_ok("kpredict --json test.%s model", strrchr(searches[k], '.') + 1).out);
        assert_true(number_at(report, "f1") > 0.85);
        if (strstr(searches[k], "--auto"))
            assert_true(number_at(report, "log_loss") < 0.25);
    }
    assert_contains(run_ok("kfit --cv 5 train.svm").out, "\nf1 0.");
    assert_contains(run_ok("kpredict --importance test.csv model | tail -n 1").out, "z,");
    assert_contains(
        run_ok("paste -d' ' <(cut -d' ' -f1 train.svm) <(cut -d' ' -f2- test.svm) | kfit --auto - noise").err,
        "not clearly better than chance");
}

/* Most cells lie wholly on one side of a label's boundary. */
static void cells_fit_labels(void **state)
{
    (void)state;
    run_ok(
        "awk -v OFS=, 'BEGIN {print \"x,y,right,inside\"; for (i = 0; i < 2000; i++) {x = sin(i * i); y = sin(7 * i);"
        "print x, y, (x > 0.6), (x * x + y * y < 0.7)}}' > plane.csv; head -n 1501 plane.csv > part.csv");
    static const char *const methods[] = {"", "--method logistic"};
    for (size_t k = 0; k < COUNT(methods); k++) {
        const outcome fit =
            run_ok("kfit --auto --json --memory 2M %s --target right,inside part.csv model", methods[k]);
        assert_true(number_at(json_in(fit.out), "cells") > 2);
        json_t *report = json_in(run_ok("sed 2,1501d plane.csv | kpredict --json - model").out);
        assert_true(number_at(report, "accuracy") > 0.96 && number_at(report, "log_loss") < 0.1);
    }
}

static void a_rare_or_constant_label_is_fitted(void **state)
{
    (void)state;
    static const char *const methods[] = {"svc --probability", "nu-svc --nu 0.01", "logistic", "perceptron", "krr"};
    run_ok("sed -E 's/^ /99 /; t; s/^/99,/' train.svm > every.svm; sed '1s/^/55,/' every.svm > rare.svm");
    for (size_t k = 0; k < COUNT(methods); k++) {
        assert_contains(run_ok("kfit --method %s every.svm model", methods[k]).err,
                        "every training row has the label \"99\"");
        assert_string_equal(run_ok("kpredict test.svm model | grep -c '99$'").out, "150\n");
        json_t *report = json_in(run_ok("kfit --json --cv 3 --method %s rare.svm", methods[k]).out);
        assert_near(number_at(report, "cv.per_label.55.recall"), 0, 0);
        assert_near(number_at(report, "cv.per_label.99.f1"), 1, 0);
    }
}

static void lists_are_read_as_written(void **state)
{
    (void)state;
    write_file("commas.svm", "3,1 1:1 3:1\n1,2,2 1:1 2:1\n+2,03 2:1 3:1\n");
    run_ok("kfit -c 100 commas.svm model");
    assert_string_equal(run_ok("kpredict commas.svm model").out, "1,3\n1,2\n2,3\n");

    write_file("odd.svm", "1,3,8 1:1 3:1\n1,2 1:1 2:1\n? 1:1\n1,x 1:1\n 2:1 3:1\n");
    const outcome odd = run_ok("kpredict --json odd.svm model");
    assert_contains(odd.err, "odd.svm:1: column \"label\": \"1,3,8\" has a label that was never seen");
    assert_contains(odd.err, "odd.svm:4: column \"label\": \"1,x\" is not a list of labels");
    assert_near(number_at(json_in(odd.out), "scored"), 3, 0);
    assert_near(number_at(json_in(odd.out), "correct"), 1, 0);
    run_refused("odd.svm:4: column \"label\": \"1,x\" is not a list of labels", "kfit odd.svm other");
    assert_contains(run_ok("grep -v x odd.svm | kfit - other").err, "dropped 1 row with unknown labels");
    run_refused("is not a list of labels", "(cat commas.svm; echo '1, 1:1') | kfit - other");
    run_refused("limit of 1000", "seq -f '0,%%g 1:1' 1000 | kfit - other");
    assert_contains(run_ok("kfit --categorical label commas.svm other").out, "with 3 classes");
    assert_contains(run_ok("printf '1,5\\t10:30\\t1\\n2,5\\t11:30\\t2\\n' | kfit --decimal , - other").out,
                    "features  4");
}

static void a_large_file_gives_the_same_model(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN {for (i = 0; i < 60000; i++) print (i == 59000 ? \"1,2\" : i %% 7 ? i %% 2 + 1 : \"\"), "
           "\"1:\" i %% 2, \"2:\" i %% 7, \"3:\" i / 60000}' > late.svm;"
           "awk 'BEGIN {print \"x,a,b\"; for (i = 0; i < 60000; i++) print i %% 97 \",\" (i %% 97 > 30) \",\" i %% 2}' "
           "> long.csv");
    static const char *const inputs[] = {"- < late.svm", "--classify --target a,b long.csv"};
    for (size_t k = 0; k < COUNT(inputs); k++) {
        assert_contains(run_ok("kfit --method krr --nystrom 10 --memory 8M %s small", inputs[k]).err, "held in memory");
        run_ok("kfit --method krr --nystrom 10 %s large", inputs[k]);
        assert_grids_near(grid_in(run_ok("kmodel --json small | grep -A4 '\"bias\"'").out, 0),
                          grid_in(run_ok("kmodel --json large | grep -A4 '\"bias\"'").out, 0), 1e-6);
        assert_contains(run_ok("kmodel small").out, "any of 2 labels");
    }
}

static void what_has_no_meaning_is_refused(void **state)
{
    (void)state;
    static const char *const commands[][2] = {
        {"kfit --method svr train.svm other", "gives the row several labels"},
        {"kfit --method poisson train.svm other", "gives the row several labels"},
        {"kfit --model-format libsvm train.svm other", "cannot hold several labels"},
        {"kfit --threshold 0.3 train.svm other", "--threshold is for classes"},
        {"kfit --positive 2 train.svm other", "--positive is for classes"},
        {"kfit --cv 3 --metric auc train.svm", "does not score rows with several labels"},
        {"kfit --cv 3 --metric hamming-loss train0.svm", "needs rows with several labels"},
        {"kfit --method nu-svc --nu 0.7 train.svm other", "classes \"not 10\" and \"10\""},
        {"kfit --classify --target a,x train.csv other", "is not 0 or 1"},
        {"kpredict --interval 0.9 test.svm model", "no meaning for a model of several labels"},
        {"kpredict -b 1 test.svm model", "no place for several labels"},
        {"kpredict --probability test.svm model", "no probabilities"},
        {"kpredict --metric rmse test.svm model", "does not score rows with several labels"},
        {"sed 's/^[^ ]* //' test.svm | kpredict --report - model", "rows that have the target"},
        {"kplot confusion test.svm model", "cannot draw a model of several labels"},
    };
    run_ok("kfit train.svm model");
    for (size_t k = 0; k < COUNT(commands); k++)
        run_refused(commands[k][1], "%s", commands[k][0]);
    static const char *const regressions[] = {"--target a,x", "--target a,b --tune --metric rmse",
                                              "--target a,b --method krr", "--target a,x --auto"};
    for (size_t k = 0; k < COUNT(regressions); k++)
        assert_contains(run_ok("kfit --json %s train.csv other", regressions[k]).out, "\"values\"");
}

static void arrays_take_labels(void **state)
{
    (void)state;
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_arrays *rows = NULL;
    km_model *model = NULL;
    km_array_predictor *predictor = NULL;
    double found[3][ROWS * LABELS] = {0};
    assert_false(km_options_set(ctx, options, "method", "logistic") ||
                 km_options_set(ctx, options, "kernel", "rbf(1)") ||
                 km_arrays_dense(ctx, ROWS, 3, KM_FLOAT64, train.x, sizeof train.x[0], sizeof(double), &rows) ||
                 km_arrays_set_targets(ctx, rows, &train.has[0][0], LABELS) ||
                 km_fit_arrays(ctx, rows, options, &model) || km_array_predictor_create(ctx, model, &predictor) ||
                 km_predict_arrays(predictor, rows, KM_PREDICTIONS, found[0]) ||
                 km_predict_arrays(predictor, rows, KM_DECISIONS, found[1]) ||
                 km_predict_arrays(predictor, rows, KM_PROBABILITIES, found[2]));
    assert_int_equal(km_result_width(model, KM_PROBABILITIES), LABELS);
    run_ok("kfit --method logistic --kernel 'rbf(1)' " TABLE " train.csv model");
    const grid expected = grid_in(run_ok("kpredict --decision --probability train.csv model").out, 1);
    for (size_t result = 0; result < 3; result++)
        for (size_t k = 0; k < COUNT(found[0]); k++)
            assert_near(found[result][k], cell(expected, k / LABELS, result * LABELS + k % LABELS), 1e-5);
    km_array_predictor_free(predictor);
    km_model_free(model);
    km_arrays_free(rows);
    km_options_free(options);
    km_context_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_label_is_a_two_class_fit),
        cmocka_unit_test(a_weight_moves_only_its_own_label),
        cmocka_unit_test(lists_and_columns_give_the_same_labels),
        cmocka_unit_test(scores_are_the_plain_counts),
        cmocka_unit_test(a_fold_is_a_fit_without_its_rows),
        cmocka_unit_test(searches_find_good_models),
        cmocka_unit_test(cells_fit_labels),
        cmocka_unit_test(a_rare_or_constant_label_is_fitted),
        cmocka_unit_test(lists_are_read_as_written),
        cmocka_unit_test(a_large_file_gives_the_same_model),
        cmocka_unit_test(what_has_no_meaning_is_refused),
        cmocka_unit_test(arrays_take_labels),
    };
    use_plain_fits();
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
