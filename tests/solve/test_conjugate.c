/* Conjugate gradients give what the Cholesky factor does. */
#include "support/primal.h"
#include "support/vector_paths.h"

#include <math.h>

static void cg_agrees_with_cholesky(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        const char *both, *cg;
    } examples[] = {
        {{1, 2, 0, {RBF, 0.5}}, "no-intercept", ""},
        {{3, 2, 0, {RBF, 0.5}}, "", ""},
        {{120, 3, 0, {LINEAR}, .duplicates = 9}, "lambda=0.01", ""},
        {{230, 4, 0, {RBF, 0.5}, .targets = 3, .weighted = true}, "lambda=0.05", ""},
        {{230, 4, 3, {LAPLACIAN, 0.5}, .weighted = true}, "classify", "memory=40K"},
        {{90, 3, 0, {POLY, 0.5, 1, 3}, .targets = 2}, "", "memory=1K"},
    };
    for (size_t k = 0; k < COUNT(examples); k++) {
        const problem data = make_problem(examples[k].shape), test = new_rows(&data, 20);
        fit_problem(&data, text_of("method=krr solver=cholesky %s", examples[k].both));
        const grid direct = predict_problem(&test, "decision");
        json_t *report = fit_problem(&data, text_of("method=krr solver=cg tolerance=1e-11 %s%s%s", examples[k].both,
                                                    *examples[k].both && *examples[k].cg ? " " : "", examples[k].cg));
        const grid iterated = predict_problem(&test, "decision");
        assert_true(json_is_true(json_at(report, "converged")) && number_at(report, "residual") <= 1e-11);
        for (size_t at = 0; at < direct.rows * direct.columns; at++)
            assert_near(iterated.values[at], direct.values[at], 1e-8);
    }
}

static void each_target_has_its_own_scale(void **state)
{
    (void)state;
    const problem data = make_problem((problem){80, 3, 0, {RBF, 1}, .targets = 3});
    for (double *y = data.y; y < data.y + 3 * data.rows; y += 3) {
        y[1] = 1e-170 * y[0];
        y[2] = 7;
    }
    fit_problem(&data, "method=krr solver=cg tolerance=1e-10");
    const grid found = predict_problem(&data, "");
    for (size_t i = 0; i < data.rows; i++) {
        assert_near(1e170 * cell(found, i, 1), cell(found, i, 0), 1e-8);
        assert_near(cell(found, i, 2), 7, 0);
    }
}

/* One column of a Gaussian kernel takes its steps in single precision, on every vector path. */
static void rough_steps_end_at_a_true_residual(void **state)
{
    (void)state;
    const problem data = make_problem((problem){701, 5, 0, {RBF, 0.2}, .duplicates = 20});
    const double *gram = plain_gram(&data, &data);
    write_table(&data, "train.csv");
    for (size_t path = 0; path < vector_path_count(); path++) {
        use_vector_path(path);
        run_ok("kfit --method krr --solver cg --lambda 0.05 --no-intercept -e 1e-9 %s train.csv model",
               table_options(&data));
        const shown_model model = show_model("model", data.rows);
        double squares = 0;
        for (size_t i = 0; i < data.rows; i++)
            squares +=
                pow(plain_expansion(&model, 0, gram + i * data.rows, data.rows) + 0.05 * model.coefs[i] - data.y[i], 2);
        const double residual = sqrt(squares / plain_dot(data.y, data.y, data.rows));
        assert_near(residual, 0, 1e-9);
        assert_near(number_at(model.report, "residual"), residual, 1e-12);
    }
}

static void deviations_need_no_factor(void **state)
{
    (void)state;
    const problem data = make_problem((problem){260, 3, 0, {RBF, 0.5}, .weighted = true}), test = new_rows(&data, 30);
    fit_problem(&data, "method=gp noise=0.05");
    const grid factored = predict_problem(&test, "std");
    fit_problem(&data, "method=gp noise=0.05 tolerance=1e-10 memory=200K");
    assert_grids_near(predict_problem(&test, "std memory=200K"), factored, 1e-7);
    assert_contains(last_talk(), "solves a system for each row");
}

static void a_solve_cut_short_says_so(void **state)
{
    (void)state;
    const problem data = make_problem((problem){80, 6, 0, {RBF, 0.5}});
    json_t *report = fit_problem(&data, "method=krr solver=cg lambda=0.001 max-iterations=2");
    assert_true(json_is_false(json_at(report, "converged")) && number_at(report, "residual") > 1e-6);
    assert_near(number_at(report, "iterations"), 2, 0);
    assert_contains(last_talk(), "has not converged");
    assert_contains(talk_of_fit("train.csv", "method=krr solver=cg lambda=0"), "--lambda above 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cg_agrees_with_cholesky), cmocka_unit_test(each_target_has_its_own_scale),
        cmocka_unit_test(rough_steps_end_at_a_true_residual), cmocka_unit_test(deviations_need_no_factor),
        cmocka_unit_test(a_solve_cut_short_says_so)};
    return RUN_IN_FOLDER(tests);
}
