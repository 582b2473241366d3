/* The rows of --holdout touch nothing: the model is the one that the other rows alone give. */
#include "support/shell.h"

#include <math.h>
#include <string.h>

/* The last 30 of 120 rows bring a new scale, a level, a gap, a code for one, and later dates. */
static void write_drifting_table(void)
{
    run_ok("awk 'BEGIN { srand(4); print \"day,x,z,shop,y\"; for (i = 0; i < 120; i++) { late = i >= 90; x = rand(); "
           "z = rand(); shop = late && i %% 2 ? \"mall\" : i %% 3 ? \"kiosk\" : \"market\"; "
           "printf \"%%d-%%02d-%%02d,%%s,%%s,%%s,%%.3f\\n\", late ? 1930 + i : 2019, 1 + i / 28, 1 + i %% 28, "
           "i == 100 ? \"\" : late ? 400 * x : x, late && i %% 9 == 0 ? -9999 : z, shop, "
           "7 * x + z + (shop == \"kiosk\") } }' >all.csv && head -n 91 all.csv >early.csv");
}

static void later_rows_leave_no_trace(void **state)
{
    (void)state;
    write_drifting_table();
    const char *const fits[] = {"--no-tune", "--no-tune --scale rank", "--method krr --tune", "--auto"};
    for (size_t k = 0; k < COUNT(fits); k++) {
        run_ok("kfit %s --time day --holdout 0.25 all.csv held && kfit %s --time day early.csv alone", fits[k],
               fits[k]);
        assert_string_equal(run_ok("kpredict all.csv held").out, run_ok("kpredict all.csv alone").out);
    }
}

static void the_score_is_that_of_prediction(void **state)
{
    (void)state;
    write_drifting_table();
    const outcome fit = run_ok("kfit --json --no-tune --time day --holdout 0.25 all.csv held");
    const grid predicted = grid_in(run_ok("kpredict all.csv held").out, 90);
    const grid targets = grid_in(run_ok("cut -d, -f5 all.csv").out, 91);
    double squares = 0;
    for (size_t i = 0; i < 30; i++)
        squares += pow(cell(predicted, i, 0) - cell(targets, i, 0), 2);
    assert_near(number_at(json_in(fit.out), "holdout.score"), sqrt(squares / 30), 1e-9);
    const char *note = strstr(fit.err, "the target is column");
    assert_non_null(note);
    assert_null(strstr(note + 1, "the target is column"));
}

/* Each row has an index of its own, and every row is a support vector, so the model shows which were held back. */
static void sparse_rows_leave_no_trace(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { for (i = 1; i <= 24; i++) print i / 7, \"1:\" i * i / 50, i + 1 \":1\" }' >all.svm");
    for (int seed = 1; seed <= 4; seed++) {
        const char *fit = text_of("kfit --method krr --lambda 0.1 --scale %s", seed % 2 ? "none" : "minmax");
        run_ok("%s --holdout 0.75 --seed %d all.svm held && kmodel --coefficients held >kept.csv", fit, seed);
        run_ok("awk -F, 'NR == FNR { kept[$1]; next } FNR in kept' kept.csv all.svm >rest.svm && %s rest.svm alone",
               fit);
        assert_string_equal(run_ok("wc -l <rest.svm").out, "6\n");
        assert_string_equal(run_ok("kpredict all.svm held").out, run_ok("kpredict all.svm alone").out);
    }
}

static void a_class_of_later_rows_only_counts_as_missed(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { print \"t,x,kind\"; for (i = 0; i < 50; i++) "
           "print i \",\" i %% 2 + i / 500 \",\" (i >= 47 ? \"ash\" : i %% 2 ? \"oak\" : \"elm\") }' >trees.csv");
    json_t *report = json_in(run_ok("kfit --json -c 10 --time t --ignore t --holdout 0.2 trees.csv m").out);
    assert_int_equal(json_array_size(json_at(report, "classes")), 3);
    assert_near(number_at(report, "holdout.score"), 0.7, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_rows_leave_no_trace),
        cmocka_unit_test(the_score_is_that_of_prediction),
        cmocka_unit_test(sparse_rows_leave_no_trace),
        cmocka_unit_test(a_class_of_later_rows_only_counts_as_missed),
    };
    return RUN_IN_FOLDER(tests);
}
