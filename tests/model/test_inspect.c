/* What kmodel shows. */
#include "support/problem.h"

#include <string.h>

static void the_report_is_the_fit_s(void **state)
{
    (void)state;
    static const char *const keys[] = {"method",          "kernel",    "rows",       "features",  "classes",
                                       "support_vectors", "objective", "iterations", "converged", "violation"};
    const problem data = make_problem((problem){60, 4, 3});
    write_table(&data, "train.csv");
    json_t *fit = json_in(run_ok("kfit --json --target y1 train.csv model").out),
           *shown = json_in(run_ok("kmodel --json model").out);
    for (size_t k = 0; k < COUNT(keys); k++)
        assert_true(json_equal(json_at(fit, keys[k]), json_at(shown, keys[k])));
    assert_contains(run_ok("kmodel model").out, "rbf(gamma=0.25)");
    run_refused("linear", "kmodel --weights model");
    run_refused("only keeps its rows", "kmodel --weights \"$SOURCE/tests/model/kept/knn.model\"");
    run_refused("one of", "kmodel --points --coefficients model");
}

static void points_and_weights_follow_from_the_training_rows(void **state)
{
    (void)state;
    const problem data = make_problem((problem){60, 4, 3, {LINEAR}, .weighted = true});
    write_table(&data, "train.csv");
    run_ok("kfit %s train.csv model", table_options(&data));
    const shown_model model = show_model("model", data.rows);
    const grid points = grid_in(run_ok("kmodel --points model").out, 1),
               weights = grid_in(run_ok("kmodel --weights model").out, 1);
    assert_near((double)points.rows, number_at(model.report, "support_vectors"), 0);
    for (size_t i = 0; i < points.rows; i++) {
        assert_true(!i || cell(points, i, 0) > cell(points, i - 1, 0));
        for (size_t k = 0; k < 4; k++)
            assert_near(cell(points, i, 1 + k), data.x[4 * ((size_t)cell(points, i, 0) - 1) + k], 0);
    }
    for (size_t k = 0; k < 4; k++) {
        double column[60];
        for (size_t i = 0; i < data.rows; i++)
            column[i] = data.x[4 * i + k];
        for (size_t o = 0; o < 3; o++)
            assert_near(cell(weights, k, 1 + o), plain_expansion(&model, o, column, data.rows), 1e-12);
    }
}

static void each_kind_of_point_has_its_table(void **state)
{
    (void)state;
    static const char *const tables[][4] = {
        {"-t 0", "1 0:1\n-1 9:1\n", "--weights", "feature,weight\n0,1\n9,-1\n"},
        {"-t 0", "1 0:1\n-1 9:1\n", "--points", "1 0:1\n2 9:1\n"},
        {"-t 0", "1 0:1\n-1 9:1\n", "--coefficients", "row,coef\n1,1\n2,-1\n"},
        {"-t 0", "colour,class\nred,a\nblue,b\n", "--weights", "feature,weight\ncolour=blue,1\ncolour=red,-1\n"},
        {"-t 0", "x,class\n10,a\n30,b\n", "--points", "row,x\n1,-1\n2,1\n"},
        {"-t 4", "1 0:2 1:0 2:1\n2 0:1 1:1 2:0\n", "--points", "row,serial\n1,2\n2,1\n"},
        {"--kernel 'spectrum(1)'", "text,class\n\"a,b\",u\ncd,v\n", "--points", "row,text\n1,\"a,b\"\n2,cd\n"},
    };
    for (size_t k = 0; k < COUNT(tables); k++) {
        write_file("train", tables[k][1]);
        assert_string_equal(run_ok("kfit -q -c 10 %s train model && kmodel %s model", tables[k][0], tables[k][2]).out,
                            tables[k][3]);
    }
}

/* Each function is the kernel's own, so a ridge fit with hardly any penalty finds its coefficients. */
static void weights_name_the_features_of_every_short_map(void **state)
{
    (void)state;
    static const char *const tables[][3] = {
        {"poly(2, 1, 1)", "5 + 3*a*a - sqrt(2)*4*a*b", "feature,weight\n1,5\na,0\nb,0\na^2,3\na*b,-4\nb^2,0\n"},
        {"map(sin(x[a]), x[a]*x[b])", "2*sin(a) - a*b", "feature,weight\nsin(x[a]),2\nx[a]*x[b],-1\n"},
        {"4*on(linear, b) + 1", "6*b + 7", "feature,weight\nb,3\n1,7\n"},
    };
    const char *rounded = "awk -F, 'NR > 1 { $0 = $1 \",\" sprintf(\"%.3f\", $2 + 1e-4) + 0 } 1'";
    for (size_t k = 0; k < COUNT(tables); k++) {
        run_ok("awk 'BEGIN { print \"a,b,y\"; for (a = -2; a < 3; a++) for (b = -2; b < 3; b++) printf "
               "\"%%d,%%d,%%.12f\\n\", a, b, %s }' > train.csv",
               tables[k][1]);
        run_ok("kfit --method krr --lambda 1e-7 --no-intercept --scale none --kernel '%s' train.csv model",
               tables[k][0]);
        assert_string_equal(run_ok("kmodel --weights model | %s", rounded).out, tables[k][2]);
    }
    write_file("words.csv", "word,y\nab,1.5\nbc,2.5\nabc,4\n");
    run_ok("kfit --method krr --lambda 1e-7 --no-intercept --kernel 'spectrum(2)' words.csv model");
    assert_string_equal(run_ok("kmodel --weights model | %s", rounded).out, "feature,weight\nab,1.5\nbc,2.5\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_report_is_the_fit_s),
                                       cmocka_unit_test(points_and_weights_follow_from_the_training_rows),
                                       cmocka_unit_test(each_kind_of_point_has_its_table),
                                       cmocka_unit_test(weights_name_the_features_of_every_short_map)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
