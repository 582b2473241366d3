/* What --explain adds up to for classes; Shapley values; --top; and the pictures of those. */
#include "support/shell.h"

#include <kernmach/kernmach.h>

#include <math.h>
#include <string.h>

enum { ROWS = 400 };

static double zone_effect(size_t zone)
{
    return 2 * ((double)(zone % 3) - 1);
}

/* y = 2a + 3pq + 4 [plan is pro] + an effect of the zone + gappy, or 2 in a gap. In `churn`, the rarer class is the
 * earlier in sorted order. */
static int make_files(void **state)
{
    if (enter_folder(state))
        return -1;
    run_ok("awk 'function u() { s = s * 16807 %% 2147483647; return int(s / 2147483647 * 2001) / 1000 - 1 } "
           "BEGIN { s = 7; print \"zone,a,p,q,idle,gappy,plan,y\"; for (i = 0; i < %d; i++) { a = u(); p = u(); "
           "q = u(); g = u() < -0.6 ? \"\" : u(); pro = u() > 0.8; "
           "print \"z\" i %% 20 \",\" a \",\" p \",\" q \",\" u() \",\" g \",\" (pro ? \"pro\" : \"basic\") \",\" "
           "2 * a + 3 * p * q + 4 * pro + 2 * (i %% 20 %% 3 - 1) + (g == \"\" ? 2 : g) + u() / 10 } }' > table; "
           "awk -F, -v OFS=, '{ print $2, $5, $7, (NR == 1 ? \"status\" : $8 > 2.5 ? \"churned\" : \"stayed\") }' "
           "table > churn; kfit -q --auto table auto; kfit -q --method logistic --kernel linear churn logistic",
           ROWS);
    return 0;
}

static void two_classes_add_up_to_the_log_odds_of_the_positive_one(void **state)
{
    (void)state;
    static const char *const fits[] = {"--auto",
                                       "--auto --threshold 0.2",
                                       "--auto --method krr",
                                       "--method logistic",
                                       "--method svc --probability",
                                       "--method knn"};
    for (size_t k = 0; k < COUNT(fits); k++) {
        run_ok("kfit -q %s churn m", fits[k]);
        for (size_t other = 0; other < 2; other++) {
            const grid found = grid_in(
                run_ok("head -41 churn | kpredict --explain --probability %s - m", other ? "--positive stayed" : "")
                    .out,
                1);
            assert_int_equal(found.rows, 40);
            for (size_t i = 0; i < found.rows; i++)
                assert_near(sum_from(found, i, 3),
                            log(fmax(cell(found, i, 1 + other), 1e-7) / fmax(cell(found, i, 2 - other), 1e-7)), 1e-9);
        }
    }
}

/* A linear model's log-odds rise by one weight for each unit of a, and a raises the risk. */
static void a_reason_for_the_positive_class_is_positive(void **state)
{
    (void)state;
    static const char *const fits[] = {"--method logistic", "--method svc --probability --class-weight balanced",
                                       "--method svc --class-weight balanced"};
    write_file("pair", "a,idle,plan\n-1,0,basic\n1,0,basic\n");
    for (size_t k = 0; k < COUNT(fits); k++) {
        const bool probable = k < 2;
        const grid found = grid_in(run_ok("kfit -q %s --kernel linear churn m && kpredict --explain %s pair m", fits[k],
                                          probable ? "--probability" : "--decision")
                                       .out,
                                   1);
        const size_t a = found.columns - 3;
        double rise = 0;
        for (size_t i = 0; i < 2; i++)
            rise += (i ? 1 : -1) * (probable ? log(cell(found, i, 1) / cell(found, i, 2)) : -cell(found, i, 1));
        assert_true(rise > 0.1 && cell(found, 1, a) > 0 && cell(found, 0, a) < 0);
        assert_near(cell(found, 1, a) - cell(found, 0, a), rise, 1e-9);
        assert_near(cell(found, 1, a + 2), cell(found, 0, a + 2), 1e-9);
    }
}

static void labels_and_a_named_class_are_explained_likewise(void **state)
{
    (void)state;
    run_ok("awk -F, -v OFS=, '{ print $2, $5, (NR > 1 ? ($8 > 2) \",\" ($8 < 0) : \"high,low\") }' table > labels; "
           "awk -F, -v OFS=, '{ print $2, $5, (NR == 1 ? \"c\" : $8 > 2 ? \"x\" : $8 < 0 ? \"y\" : \"z\") }' table > "
           "three");
    const grid labels = grid_in(run_ok("kfit -q --method svc --probability --target high,low labels m && "
                                       "kpredict --explain --probability labels m")
                                    .out,
                                1);
    const grid named = grid_in(
        run_ok("kfit -q --method logistic three m && kpredict --explain --decision --positive y three m").out, 1);
    for (size_t i = 0; i < ROWS; i++) {
        assert_near(sum_from(labels, i, 7), log(cell(labels, i, 3) / (1 - cell(labels, i, 3))), 1e-8);
        assert_near(sum_from(named, i, 4), cell(named, i, 2), 1e-12);
    }
}

/* Against the formula's own terms: the root mean square of each column's errors. */
static void the_members_of_auto_find_the_true_reasons(void **state)
{
    (void)state;
    enum { COLUMNS = 7, GAPPY = 5 };
    const grid found = grid_in(run_ok("kpredict --explain table auto").out, 1);
    const grid rows = grid_in(run_ok("sed 's/,,/,2,/; s/pro/4/; s/basic/0/' table").out, 1);
    double errors[COLUMNS] = {0}, means[COLUMNS] = {0};
    for (size_t i = 0; i < ROWS; i++)
        for (size_t c = GAPPY; c < COLUMNS; c++)
            means[c] += cell(rows, i, c) / ROWS;
    for (size_t i = 0; i < ROWS; i++) {
        const double shared = 1.5 * cell(rows, i, 2) * cell(rows, i, 3);
        const double truth[] = {zone_effect(i % 20), 2 * cell(rows, i, 1), shared, shared, 0,
                                cell(rows, i, 5),    cell(rows, i, 6)};
        for (size_t c = 0; c < COLUMNS; c++)
            errors[c] += pow(cell(found, i, 2 + c) - truth[c] + means[c], 2) / ROWS;
        assert_near(sum_from(found, i, 1), cell(found, i, 0), 1e-12);
    }
    for (size_t c = 0; c < COLUMNS; c++)
        assert_near(sqrt(errors[c]), 0, c == 4 ? 0.05 : 0.2);
}

/* The noise leaves little to any member but the additive one, which stores no rows. Nineteen rows in twenty have the
 * common level, whose contribution is then near 0. */
static void a_category_starts_from_its_shares_in_training(void **state)
{
    (void)state;
    run_ok("awk -F, -v OFS=, 'NR == 1 { print \"a,plan,y\"; next } "
           "{ print $2, (NR %% 20 ? \"basic\" : \"pro\"), $2 + 10 * !(NR %% 20) + $5 }' table > noisy; "
           "kfit -q --auto noisy m");
    const grid found = grid_in(run_ok("printf 'a,plan\\n0,basic\\n-0.9,pro\\n' | kpredict --explain - m").out, 1);
    assert_near(cell(found, 0, 3), -0.5, 0.25);
    assert_near(cell(found, 1, 2), -0.9, 0.3);
    assert_contains(run_ok("kmodel m").out, "additive");
    assert_near(cell(found, 1, 3), 9.5, 0.75);
    assert_contains(run_ok("sed -n 2p m | tr -cd '[:print:]'").out, "\"feature_means\":[");
}

/* The kernel has no gradient, and fits y = ab + 2c + de on the corners of a cube, whose mean row is 0. Five columns
 * take every order, and eight a sample. */
static void a_product_is_shared_by_its_two_columns_alone(void **state)
{
    (void)state;
    for (size_t width = 5; width <= 8; width += 3) {
        run_ok("awk 'BEGIN { for (i = 0; i < 2 ^ %zu; i++) { s = \"\"; for (k = 0; k < %zu; k++) { "
               "x[k] = int(i / 2 ^ k) %% 2 * 2 - 1; s = s x[k] \",\" } "
               "print s x[0] * x[1] + 2 * x[2] + x[3] * x[4] } }' > cube; "
               "kfit -q --method krr --lambda 1e-7 --scale none --kernel '(1 + dot)^2 + 1e-12 * matches' cube m",
               width, width);
        const grid found = grid_in(run_ok("kpredict --explain cube m").out, 1), x = grid_in(read_file("cube"), 0);
        assert_int_equal(found.columns, 2 + width);
        for (size_t i = 0; i < x.rows; i++) {
            const double ab = cell(x, i, 0) * cell(x, i, 1) / 2, de = cell(x, i, 3) * cell(x, i, 4) / 2;
            const double truth[8] = {ab, ab, 2 * cell(x, i, 2), de, de};
            for (size_t c = 0; c < width; c++)
                assert_near(cell(found, i, 2 + c), truth[c], 1e-5);
        }
    }
}

/* y = 3a - 2b + 8 [it is red], so from the mean row (1, 1, half red) the first row has 3, -6 and 4. */
static void fit_plane(void)
{
    write_file("plane", "a,\"b, net\",colour,y\n0,0,\"red, \"\"dark\"\"\",8\n2,0,=blue,6\n0,2,=blue,-4\n"
                        "2,2,\"red, \"\"dark\"\"\",10\n");
    write_file("new", "colour,\"b, net\",a\n\"red, \"\"dark\"\"\",4.0,+2\n=blue,,1\n");
    run_ok("kfit -q --method krr --kernel linear --lambda 1e-9 plane line");
}

static void the_largest_reasons_are_named_with_their_values(void **state)
{
    (void)state;
    fit_plane();
    assert_string_equal(run_ok("kpredict --top 2 --digits 4 new line").out,
                        "prediction,baseline,reason_1,value_1,contribution_1,reason_2,value_2,contribution_2,rest\n"
                        "6,5,\"b, net\",4.0,-6,colour,\"red, \"\"dark\"\"\",4,3\n"
                        "1,5,colour,=blue,-4,,,,0\n");
    assert_string_equal(run_ok("kpredict --top 9 --direction up --digits 4 new line | sed 1d").out,
                        "6,5,colour,\"red, \"\"dark\"\"\",4,a,+2,3,,,,-6\n1,5,,,,,,,,,,-4\n");
    assert_contains(run_ok("kpredict --top 1 --direction down --digits 4 new line").out, "6,5,\"b, net\",4.0,-6,7\n");
    assert_contains(run_ok("for k in 1 2; do kpredict --top 1 new line out.csv || exit 1; done; cat out.csv").out,
                    ",colour,'=blue,");
    write_file("sparse", "2 1:1\n6 1:3\n7 1:2 7:1\n8 1:4\n1e-9\n");
    assert_contains(run_ok("kfit -q --method krr --kernel linear --lambda 1e-7 --no-intercept sparse m && "
                           "echo '0 1:3 7:2.5' | kpredict --top 2 --digits 4 - m")
                        .out,
                    "\n13.5,4,7,2.5,7.5,1,3,2,0\n");
    run_refused("--top N", "kpredict --direction up new line");
    run_refused("--top is for rows", "kpredict --importance --top 2 plane line");
}

static void the_library_ranks_them_too(void **state)
{
    (void)state;
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_model *model = NULL;
    km_data *data = NULL;
    km_predictor *predictor = NULL;
    size_t columns[3];
    double contributions[3], rest = 0;
    assert_int_equal(km_options_set(ctx, options, "explain", NULL), KM_OK);
    assert_int_equal(km_model_load(ctx, "logistic", &model), KM_OK);
    assert_int_equal(km_data_from_cells(ctx, 1, 3, (const char *[]){"basic", "0.1", "9"},
                                        (const char *[]){"plan", "idle", "a"}, &data),
                     KM_OK);
    assert_int_equal(km_predictor_create(ctx, model, data, options, &predictor), KM_OK);
    assert_int_equal(km_predict(predictor, data), KM_OK);
    assert_int_equal(km_predicted_reasons(predictor, 0, 0, 2, columns, contributions, &rest), 2);
    assert_true(columns[0] == 2 && columns[1] == 0 && contributions[0] > 1 && contributions[1] < 0);
    assert_near(contributions[1], km_predicted_contribution(predictor, 0, 0, 0), 0);
    assert_near(rest, km_predicted_contribution(predictor, 0, 0, 1), 0);
    assert_int_equal(km_predicted_reasons(predictor, 1, 0, 3, columns, contributions, &rest), 0);
    assert_string_equal(km_explained_scale(predictor), "log-odds");
    assert_string_equal(km_explained_class(predictor, 0), "churned");
    assert_null(km_explained_class(predictor, 1));
    km_predictor_free(predictor);
    km_data_free(data);
    km_model_free(model);
    km_options_free(options);
    km_context_free(ctx);
}

static void a_waterfall_leads_from_the_baseline_to_the_prediction(void **state)
{
    (void)state;
    fit_plane();
    const char *text = run_ok("kplot explain --top 2 new line").out;
    assert_contains(text, "Why row 1 has a predicted y of 6.00\n");
    assert_contains(text, "b, net = 4.0  -6.00  ---");
    assert_contains(text, "colour = red, \"dark\"  +4.00  +++");
    assert_contains(text, "the other columns  +3.00");
    json_t *second = json_in(run_ok("kplot explain --row 2 --json -o w.svg new line").out);
    assert_near(number_at(second, "contributions.colour"), -4, 1e-6);
    assert_near(number_at(second, "total"), 1, 1e-6);
    assert_contains(read_file("w.svg"), ">colour = =blue<");
    run_refused("only 2 rows", "kplot explain --row 3 new line");

    const double chance = cell(grid_in(run_ok("kpredict --probability churn logistic").out, 1), 6, 1);
    assert_contains(run_ok("kplot explain --row 7 churn logistic").out,
                    text_of("probability of status = churned is %.1f%% in row 7", 100 * chance));
}

static void an_effect_is_on_the_positive_class(void **state)
{
    (void)state;
    assert_contains(run_ok("kplot effect --column a churn logistic").out, "mean probability of status = churned");
    run_ok("kfit -q --method svc --kernel linear --class-weight balanced churn m");
    for (size_t other = 0; other < 2; other++) {
        json_t *effect =
            json_in(run_ok("kplot effect --column a %s --json -o e.svg churn m", other ? "--positive stayed" : "").out);
        assert_string_equal(json_string_value(json_at(effect, "curves.0.name")), other ? "stayed" : "churned");
        assert_true((number_at(effect, "curves.0.means.40") > number_at(effect, "curves.0.means.0")) == !other);
    }
}

static void each_level_of_a_coded_category_has_its_own_effect(void **state)
{
    (void)state;
    json_t *effect = json_in(run_ok("kplot effect --column zone --json -o e.svg table auto").out);
    for (size_t k = 0; k < 20; k += 7) {
        const grid set = grid_in(run_ok("sed '2,$s/^z[0-9]*/%s/' table | kpredict - auto",
                                        json_string_value(json_at(effect, text_of("values.%zu", k))))
                                     .out,
                                 0);
        double mean = 0;
        for (size_t i = 0; i < ROWS; i++)
            mean += cell(set, i, 0) / ROWS;
        assert_near(number_at(effect, text_of("curves.0.means.%zu", k)), mean, 1e-9);
    }
}

/* The model never predicts the rare class, so no shuffle changes its accuracy. */
static void importance_sees_what_moves_a_probability(void **state)
{
    (void)state;
    run_ok("awk -F, -v OFS=, '{ print $5, $2, (NR == 1 ? \"label\" : $2 > 0 && NR %% 5 == 0) }' table > rare; "
           "kfit -q --method logistic --kernel linear rare m");
    assert_near(cell(grid_in(run_ok("kpredict --importance --metric accuracy rare m").out, 1), 0, 1), 0, 0);
    assert_contains(run_ok("kpredict --importance rare m").out, "stderr\na,0.");
}

static void titles_are_for_a_reader(void **state)
{
    (void)state;
    assert_string_equal(run_ok("kplot fit table auto | sed -n 1p").out, "Predicted against actual y\n");
    assert_string_equal(run_ok("kplot roc churn logistic | sed -n 1,2p").out,
                        "ROC curve for status = churned\nmodel: logistic, linear\n");
    assert_contains(
        run_ok("awk -F, -v OFS=, 'NR > 1 { $8 = int($8 * 1e6) } 1' table > dear; kfit -q --method krr dear m && "
               "kplot fit -o f.svg dear m && cat f.svg")
            .out,
        ">5,000,000<");
    assert_null(strstr(run_ok("kplot residuals -o r.svg table auto && cat r.svg").out, "embed("));
    assert_contains(
        run_ok("kfit -q --method logistic --kernel linear --threshold 0.2 churn m && kplot boundary churn m").out,
        text_of("boundary, f = %.2g", log(0.8 / 0.2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_classes_add_up_to_the_log_odds_of_the_positive_one),
                                       cmocka_unit_test(a_reason_for_the_positive_class_is_positive),
                                       cmocka_unit_test(labels_and_a_named_class_are_explained_likewise),
                                       cmocka_unit_test(the_members_of_auto_find_the_true_reasons),
                                       cmocka_unit_test(a_category_starts_from_its_shares_in_training),
                                       cmocka_unit_test(a_product_is_shared_by_its_two_columns_alone),
                                       cmocka_unit_test(the_largest_reasons_are_named_with_their_values),
                                       cmocka_unit_test(the_library_ranks_them_too),
                                       cmocka_unit_test(a_waterfall_leads_from_the_baseline_to_the_prediction),
                                       cmocka_unit_test(an_effect_is_on_the_positive_class),
                                       cmocka_unit_test(each_level_of_a_coded_category_has_its_own_effect),
                                       cmocka_unit_test(importance_sees_what_moves_a_probability),
                                       cmocka_unit_test(titles_are_for_a_reader)};
    use_plain_fits();
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
