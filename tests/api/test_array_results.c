/* What the array API gives of a model, and of cross-validation, against the table API and the tools. */
#include "api/borrowed.h"

#include <math.h>
#include <string.h>

static void every_result_of_a_classifier_is_the_tables(void **state)
{
    (void)state;
    static const double labels[] = {7, -2.5, 100, 0};
    static const char *const methods[] = {"method=svc probability", "method=logistic"};
    for (size_t k = 0; k < 2 * COUNT(methods); k++) {
        const problem data = make((problem){90, 3, k % 2 ? 4 : 2}), test = in_floats(new_rows(&data, 30));
        for (size_t i = 0; i < data.rows; i++)
            data.y[i] = labels[(size_t)data.y[i]];
        const km_model *model = fit(borrow(&data, floats), methods[k / 2]);
        const double *numbers = NULL;
        const char *const *names = NULL;
        assert_int_equal(km_model_classes(model, &numbers, &names), data.classes);
        assert_true(numbers[0] == -2.5 && numbers[data.classes - 1] == (k % 2 ? 100 : 7));
        assert_string_equal(names[0], "-2.5");
        const size_t scores = k % 2 ? 4 : 1;
        assert_grids_near(predict(model, &test, csr, KM_CLASS_SCORES),
                          predict_table(model, &test, "decision=class", 0, scores), 1e-12);
        assert_grids_near(predict(model, &test, csr, KM_PROBABILITIES),
                          predict_table(model, &test, "probability", 0, data.classes), 1e-12);
        const grid predictions = predict(model, &test, floats, KM_PREDICTIONS);
        const grid indices = predict(model, &test, floats, KM_CLASS_INDICES);
        const km_data *table = table_of(&test);
        api_handles *h = new_handles();
        OK(km_predictor_create(ctx, model, table, h->options = km_options_create(), &h->predictor));
        OK(km_predict(h->predictor, table));
        for (size_t i = 0; i < test.rows; i++) {
            assert_string_equal(names[(size_t)indices.values[i]], km_predicted_class(h->predictor, i));
            assert_true(numbers[(size_t)indices.values[i]] == predictions.values[i]);
        }
    }
}

static void the_other_results_follow_from_the_decisions(void **state)
{
    (void)state;
    const problem data = make((problem){60, 3, .zeros = 0.2}), test = in_floats(new_rows(&data, 30));
    for (size_t k = 0; k < COUNT(main_layouts); k++) {
        const layout as = main_layouts[k];
        const km_arrays *unlabelled = borrow_matrix(data.x, data.rows, data.features, as);
        const km_model *gp = fit(borrow(&data, as), "method=gp"), *pca = fit(unlabelled, "method=pca components=3");
        assert_grids_near(
            predict(gp, &test, as, KM_STANDARD_DEVIATIONS),
            predict_table(model_from(table_of(&data), options_for_table(&data, "method=gp")), &test, "std", 1, 1),
            1e-9);
        assert_grids_near(predict(gp, &test, as, KM_PREDICTIONS), predict(gp, &test, as, KM_DECISIONS), 0);
        assert_int_equal(km_result_width(pca, KM_PREDICTIONS), 3);
        assert_grids_near(predict(pca, &test, as, KM_PREDICTIONS), predict(pca, &test, as, KM_CLASS_SCORES), 0);

        const km_model *sphere = fit(unlabelled, "method=svdd"), *kmeans = fit(unlabelled, "method=kmeans clusters=3");
        const grid inside = predict(sphere, &test, as, KM_DECISIONS), near = predict(kmeans, &test, as, KM_DECISIONS);
        const grid signs = predict(sphere, &test, as, KM_PREDICTIONS);
        const grid flags = predict(sphere, &test, as, KM_CLASS_INDICES);
        const grid clusters = predict(kmeans, &test, as, KM_PREDICTIONS);
        for (size_t i = 0; i < test.rows; i++) {
            assert_true(signs.values[i] == (inside.values[i] > 0 ? 1 : -1));
            assert_true(flags.values[i] == (inside.values[i] > 0));
            for (size_t c = 0; c < 3; c++)
                assert_true(cell(near, i, (size_t)clusters.values[i] - 1) >= cell(near, i, c));
        }
    }
}

static grid held_out_of(const problem *data, const km_arrays *arrays, const char *options, double *score)
{
    const grid held_out = {data->rows, data->targets, zeroed(data->rows * data->targets, sizeof(double))};
    api_handles *h = new_handles();
    OK(km_cross_validate_arrays(ctx, arrays, options_from("%s", options), held_out.values, &h->report));
    *score = km_report_number(h->report, "cv.score");
    return held_out;
}

/* With as many folds as groups, each group is predicted by a fit to the others. */
static void held_out_predictions_come_from_the_other_groups(void **state)
{
    (void)state;
    static const int64_t names[] = {-5, INT64_MAX, (int64_t)1 << 32, 0};
    const problem problems[] = {make((problem){60, 3, 3, .zeros = 0.2, .weighted = true}),
                                make((problem){60, 3, .targets = 2, .zeros = 0.2, .weighted = true})};
    int64_t groups[60];
    for (size_t i = 0; i < COUNT(groups); i++)
        groups[i] = names[i / 3 % COUNT(names)];
    for (size_t k = 0; k < 2 * COUNT(main_layouts); k++) {
        const problem *data = &problems[k % 2];
        const char *method = k % 2 ? "method=krr" : "method=svc tolerance=1e-9";
        km_arrays *arrays = borrow(data, main_layouts[k / 2]);
        double score = 0;
        km_arrays_set_groups(arrays, groups);
        const grid held_out = held_out_of(data, arrays, text_of("%s cv=4", method), &score);
        for (size_t g = 0; g < COUNT(names); g++) {
            problem others = *data;
            others.weights = zeroed(data->rows, sizeof(double));
            for (size_t i = 0; i < data->rows; i++)
                others.weights[i] = groups[i] == names[g] ? 0 : data->weights[i];
            const grid expected = predict(fit(borrow(&others, doubles), method), data, doubles, KM_PREDICTIONS);
            for (size_t at = 0; at < data->rows * data->targets; at++)
                if (data->weights[at / data->targets] == 0)
                    assert_true(isnan(held_out.values[at]));
                else if (groups[at / data->targets] == names[g])
                    assert_near(held_out.values[at], expected.values[at], 1e-9);
        }
    }
}

static void held_out_inliers_are_one_for_each_row(void **state)
{
    (void)state;
    const problem data = make((problem){40, 2});
    double score = 0, inliers = 0;
    const grid held_out = held_out_of(&data, borrow_matrix(data.x, 40, 2, floats), "method=one-class nu=0.2", &score);
    for (size_t i = 0; i < data.rows; i++) {
        assert_true(fabs(held_out.values[i]) == 1);
        inliers += held_out.values[i] > 0;
    }
    assert_near(score, inliers / 40, 1e-12);
}

static void a_search_gives_the_scores_of_cross_validation(void **state)
{
    (void)state;
    const problem data = make((problem){80, 3, .zeros = 0.2});
    for (size_t k = 0; k < COUNT(main_layouts); k++) {
        const km_arrays *arrays = borrow(&data, main_layouts[k]);
        const km_model *model = fit(arrays, "method=krr cv=3 grid=lambda=0.1,1,10 grid=gamma=0.2,2");
        const char *const *names = NULL;
        const double *values = NULL, *scores = NULL;
        double best = INFINITY;
        assert_int_equal(km_model_search_axes(model, &names), 2);
        assert_int_equal(km_model_search_scores(model, &values, &scores), 6);
        for (size_t c = 0; c < 6; c++) {
            const char *options =
                text_of("method=krr cv=3 %s=%g %s=%g", names[0], values[2 * c], names[1], values[2 * c + 1]);
            double score = 0, squares = 0;
            const grid held_out = held_out_of(&data, arrays, options, &score);
            for (size_t i = 0; i < data.rows; i++)
                squares += pow(held_out.values[i] - data.y[i], 2);
            assert_near(score, sqrt(squares / (double)data.rows), 1e-12);
            assert_near(scores[c], score, 1e-9);
            best = fmin(best, score);
        }
        assert_near(km_report_number(report_of(model), "cv.score"), best, 1e-9);
        save(model, "searched.model", "");
        assert_int_equal(km_model_search_scores(load("searched.model"), NULL, NULL), 0);
    }
    const problem classes = make((problem){80, 3, 2, .zeros = 0.2, .weighted = true});
    assert_same_as_table(&classes, "method=svc tune cv=2 tolerance=1e-9", main_layouts, COUNT(main_layouts), 1e-6);
    assert_same_as_table(&data, "method=krr tune cv=loo", main_layouts, COUNT(main_layouts), 1e-6);
}

static grid last_column(grid table)
{
    const grid column = {table.rows, 1, zeroed(table.rows, sizeof(double))};
    for (size_t i = 0; i < table.rows; i++)
        column.values[i] = cell(table, i, table.columns - 1);
    return column;
}

static grid decisions_of_kpredict(const char *path, const char *model)
{
    return last_column(grid_in(run_ok("kpredict -q --decision --digits 17 %s %s", path, model).out, 1));
}

static void models_of_kfit_apply_their_scaling(void **state)
{
    (void)state;
    static const char *const fits[] = {
        "--target y1 --scale standard rows.csv",
        "--target y1 --scale minmax rows.csv",
        "--scale minmax rows.svm",
        "--target y1 --scale rank rows.csv",
        "--scale rank rows.svm",
        "--scale standard from_zero.svm",
        "from_zero.svm",
        "--model-format libsvm rows.svm",
    };
    const problem data = make((problem){50, 4, 2, .zeros = 0.4});
    write_table(&data, "rows.csv");
    write_sparse(&data, NULL, "rows.svm");
    run_ok("sed 's/ 1:/ 0:/; s/ 2:/ 1:/; s/ 3:/ 2:/; s/ 4:/ 3:/' rows.svm > from_zero.svm");
    for (size_t f = 0; f < COUNT(fits); f++) {
        const char *path = strrchr(fits[f], ' ') ? strrchr(fits[f], ' ') + 1 : fits[f];
        run_ok("kfit -q %s kfit.model", fits[f]);
        const grid expected = decisions_of_kpredict(path, "kfit.model");
        for (size_t k = 0; k < LAYOUTS; k++)
            assert_grids_near(predict(load("kfit.model"), &data, layout_at(k), KM_DECISIONS), expected, 1e-11);
    }
}

static void a_saved_model_serves_kpredict(void **state)
{
    (void)state;
    const problem data = make((problem){50, 4, 2, .zeros = 0.4});
    write_table(&data, "rows.csv");
    write_sparse(&data, NULL, "rows.svm");
    run_ok("tail -n +2 rows.csv | cut -d, -f2- > features.csv");
    for (size_t k = 0; k < 2 * COUNT(main_layouts); k++) {
        const layout as = main_layouts[k / 2];
        const km_model *model = fit(borrow(&data, as), "method=svc");
        save(model, "arrays.model", k % 2 ? "model-format=libsvm" : "");
        const grid expected = predict(model, &data, as, KM_DECISIONS);
        assert_grids_near(
            decisions_of_kpredict(k % 2 || as.order >= CSR32 ? "rows.svm" : "features.csv", "arrays.model"), expected,
            1e-11);
        assert_grids_near(predict(load("arrays.model"), &data, as, KM_DECISIONS), expected, 1e-11);
    }
}

static void a_first_column_that_counts_the_rows_is_kept(void **state)
{
    (void)state;
    const problem data = make((problem){40, 2, .kernel = {RBF, 0.1}});
    for (size_t i = 0; i < data.rows; i++)
        data.x[2 * i] = (double)i;
    take_messages();
    const km_model *model = fit(borrow(&data, doubles), "method=krr kernel=rbf(0.1)");
    assert_string_equal(take_messages(), "");
    assert_int_equal(km_model_features(model), 2);
    assert_grids_near(predict(model, &data, doubles, KM_PREDICTIONS), plain_decisions(model, &data, &data), 1e-12);
    assert_int_equal(km_model_features(model_from(table_of(&data), options_from("method=krr"))), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_result_of_a_classifier_is_the_tables),
        cmocka_unit_test(the_other_results_follow_from_the_decisions),
        cmocka_unit_test(held_out_predictions_come_from_the_other_groups),
        cmocka_unit_test(held_out_inliers_are_one_for_each_row),
        cmocka_unit_test(a_search_gives_the_scores_of_cross_validation),
        cmocka_unit_test(models_of_kfit_apply_their_scaling),
        cmocka_unit_test(a_saved_model_serves_kpredict),
        cmocka_unit_test(a_first_column_that_counts_the_rows_is_kept),
    };
    use_plain_fits();
    return RUN_WITH_CONTEXT(tests);
}
