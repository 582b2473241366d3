/* Several targets of a Gaussian process, against a fit of each alone. */
#include "support/shell.h"

#include <math.h>

static const char *const names[] = {"fine", "rough"};

/* The second target has a hundred times the noise, and each has gaps of its own. */
static void write_rows(void)
{
    run_ok("awk 'function u() { seed = seed * 16807 %% 2147483647; return seed / 2147483647 }"
           "BEGIN { seed = 12345; print \"x,fine,fine_error,rough,rough_error\"; for (i = 0; i < 90; i++) {"
           "x = 8 * u(); fine = sin(x) + 0.03 * (u() - 0.5); rough = 5 + x / 4 + 3 * (u() - 0.5);"
           "print x \",\" (i %% 7 ? fine \",\" 0.005 * u() : \",\") \",\" (i %% 3 ? rough \",\" 0.5 * u() : \",\")"
           "} }' > train.csv");
    write_file("new.csv", "x,fine_error,rough_error\n1,0.1,0.7\n4.5,,0\n9,0.2,\n");
}

/* Of kpredict's columns. */
static grid columns_named(const char *options, const char *model, const char *name)
{
    return grid_in(run_ok("kpredict -q %s new.csv %s | awk -F, 'NR == 1 { for (c = 1; c <= NF; c++) if ($c ~ /^(%s)$/) "
                          "wanted[++n] = c; next } { for (k = 1; k <= n; k++) printf \"%%s%%s\", $wanted[k], "
                          "k < n ? \",\" : \"\\n\" }'",
                          options, model, name)
                       .out,
                   0);
}

static void each_target_is_fitted_as_it_would_be_alone(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        bool errors;
    } fits[] = {{"--kernel 'rbf + linear'"},
                {"", true},
                {"--no-tune"},
                {"--kernel linear"},
                {"--grid gamma=0.01,0.3,9 --grid noise=1e-4,1 --cv loo"},
                {"--grid gamma=0.01,0.3,9 --cv loo", true}};
    static const char asked[] = "--std --interval 0.9 --terms",
                      stems[] = "(prediction|std|lower|upper|bias|.*term_[a-z]*)";
    write_rows();
    for (size_t k = 0; k < COUNT(fits); k++) {
        const char *fit = text_of("kfit -q --json --method gp --scale none %s train.csv", fits[k].options);
        json_t *both = json_in(
            run_ok("%s --target fine,rough --%s fine_error,rough_error both", fit, fits[k].errors ? "errors" : "ignore")
                .out);
        double evidence = 0;
        assert_near(number_at(both, "rows"), 85, 0);
        for (size_t t = 0; t < 2; t++) {
            const char *own = names[t], *other = names[!t];
            json_t *alone = json_in(run_ok("%s --target %s --ignore %s,%s_error%s%s_error alone", fit, own, other,
                                           other, fits[k].errors ? " --errors " : ",", own)
                                        .out);
            const double noise = number_at(alone, "noise");
            const grid expected = columns_named(asked, "alone", stems);
            assert_true(expected.rows == 3 && expected.columns >= 7);
            assert_near(number_at(both, text_of("noises.%zu", t)), noise, 1e-3 * noise);
            assert_grids_near(columns_named(asked, "both", text_of("%s_%s", stems, own)), expected, 1e-3);
            evidence += number_at(alone, "log_marginal_likelihood");
        }
        assert_near(number_at(both, "log_marginal_likelihood"), evidence, 1e-3);
    }
}

static void draws_have_each_target_s_deviation(void **state)
{
    (void)state;
    write_rows();
    run_ok("kfit -q --method gp --target fine,rough --ignore fine_error,rough_error train.csv both");
    for (size_t t = 0; t < 2; t++) {
        const grid found =
            columns_named("--std --samples 400", "both", text_of("(prediction|std|sample_.*)_%s", names[t]));
        double squares = 0;
        for (size_t s = 0; s < 400; s++)
            squares += pow((cell(found, 0, 2 + s) - cell(found, 0, 0)) / cell(found, 0, 1), 2) / 400;
        assert_near(squares, 1, 0.3);
    }
}

static void the_score_pools_the_targets_that_rows_have(void **state)
{
    (void)state;
    const char *fit = "kfit -q --json --method gp --scale none --kernel 'rbf(0.5)' --noise 0.1 train.csv";
    double mean_square = 0;
    write_rows();
    for (size_t t = 0; t < 2; t++) {
        const outcome alone =
            run_ok("%s --cv loo --target %s --ignore %s,fine_error,rough_error", fit, names[t], names[!t]);
        mean_square += pow(number_at(json_in(alone.out), "cv.score"), 2) / 2;
    }
    fit = text_of("%s --target fine,rough --ignore fine_error,rough_error", fit);
    assert_near(number_at(json_in(run_ok("%s --cv loo", fit).out), "cv.score"), sqrt(mean_square), 1e-7);
    assert_near(number_at(json_in(run_ok("%s --tune --cv 5 both", fit).out), "cv.score"), sqrt(mean_square), 0.1);
    assert_near(number_at(json_in(run_ok("%s --holdout 0.4 both", fit).out), "holdout.score"), sqrt(mean_square), 0.2);
}

static void a_grid_lists_each_target_s_scores(void **state)
{
    (void)state;
    const char *fit = "kfit -q --force --method gp --scale none --grid gamma=0.01,0.3,9 --noise 0.1 --cv loo train.csv";
    write_rows();
    run_ok("%s --target fine,rough --ignore fine_error,rough_error --scores both.csv both", fit);
    assert_string_equal(run_ok("head -1 both.csv").out, "target,gamma,score\n");
    for (size_t t = 0; t < 2; t++) {
        run_ok("%s --target %s --ignore %s,fine_error,rough_error --scores alone.csv alone", fit, names[t], names[!t]);
        assert_grids_near(grid_in(run_ok("sed -n 's/^%s,//p' both.csv", names[t]).out, 0),
                          grid_in(read_file("alone.csv"), 1), 1e-6);
    }
}

static void a_shared_fit_says_how_to_keep_the_rows_that_it_drops(void **state)
{
    (void)state;
    write_rows();
    assert_contains(run_ok("kfit --lambda 1 --target fine,rough --ignore fine_error,rough_error train.csv both").err,
                    "dropped 38 rows with a gap in a target (fit each target alone");
}

static void unpaired_errors_and_an_empty_target_are_refused(void **state)
{
    (void)state;
    write_rows();
    run_ok("kfit --target rough,fine --errors rough_error,fine_error --no-tune train.csv both");
    run_refused("same order", "kfit --target rough,fine --errors fine_error,rough_error train.csv both");
    run_refused("no row has the target \"b\"",
                "printf 'x,a,b\\n1,2,\\n2,3,\\n' | kfit --method gp --target a,b - both");
    run_refused("one for each", "kfit --target fine --errors fine_error,rough_error train.csv both");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_target_is_fitted_as_it_would_be_alone),
                                       cmocka_unit_test(draws_have_each_target_s_deviation),
                                       cmocka_unit_test(the_score_pools_the_targets_that_rows_have),
                                       cmocka_unit_test(a_grid_lists_each_target_s_scores),
                                       cmocka_unit_test(a_shared_fit_says_how_to_keep_the_rows_that_it_drops),
                                       cmocka_unit_test(unpaired_errors_and_an_empty_target_are_refused)};
    return RUN_IN_FOLDER(tests);
}
