/* krr solves its linear system, and lms follows its recurrence, by plain loops. */
#include "support/problem.h"
#include "support/vector_paths.h"

#include <math.h>

typedef struct {
    problem shape;
    bool no_intercept;
    const char *options;
} example;

static const example examples[] = {
    {{70, 3, 0, {RBF, 0.5}, .duplicates = 5}, true, ""},
    {{90, 4, 0, {POLY, 0.25, 1, 2}, .targets = 3, .weighted = true}, false, ""},
    {{80, 70, 2, {LINEAR}}, false, "--classify"},
    {{330, 5, 4, {LAPLACIAN, 0.3}, .weighted = true, .outliers = 2}, false, "--classify"},
    {{270, 200, 0, {RBF, 0.005}, .targets = 5}, false, ""}, /* so wide that K is kept beside its factor */
};

static double target(const problem *data, size_t i, size_t output)
{
    if (!data->classes)
        return data->y[i * data->targets + output];
    return (size_t)data->y[i] == output + (data->classes == 2) ? 1 : -1;
}

static shown_model fit(const example *test, const problem *data, const char *method)
{
    run_ok("kfit --method %s %s %s %s train.csv model", method, table_options(data), test->options,
           test->no_intercept ? "--no-intercept" : "");
    const shown_model model = show_model("model", data->rows);
    assert_int_equal(model.outputs, data->classes > 2 ? data->classes : data->targets);
    for (size_t o = 0; o < model.outputs; o++) {
        double sum = 0, weight = 0;
        for (size_t i = 0; i < data->rows; i++) {
            sum += data->weights[i] * target(data, i, o);
            weight += data->weights[i];
        }
        assert_near(model.bias[o], test->no_intercept ? 0 : sum / weight, 1e-13);
    }
    return model;
}

static double weighted_error(const problem *data, const double *gram, const shown_model *model, size_t i, size_t o)
{
    return data->weights[i] *
           (target(data, i, o) - model->bias[o] - plain_expansion(model, o, gram + i * data->rows, data->rows));
}

static void krr_has_no_gradient(void **state)
{
    (void)state;
    for (const example *test = examples; test < examples + COUNT(examples); test++) {
        const problem data = make_problem(test->shape);
        const double *gram = plain_gram(&data, &data);
        write_table(&data, "train.csv");
        for (size_t path = 0; path < vector_path_count(); path++) {
            use_vector_path(path);
            const shown_model model = fit(test, &data, "krr --lambda 0.3 --solver cholesky");
            for (size_t k = 0; k < data.rows * model.outputs; k++)
                assert_near(weighted_error(&data, gram, &model, k / model.outputs, k % model.outputs),
                            0.3 * model.coefs[k], 1e-9);
        }
    }
}

static void check_descent(const problem *data, const double *gram, const shown_model *model, bool stochastic,
                          int epochs)
{
    const size_t size = data->rows * model->outputs;
    const double rate = number_at(model->report, "rate");
    shown_model plain = *model;
    plain.coefs = zeroed(size, sizeof(double));
    double *steps = zeroed(size, sizeof *steps);
    while (epochs--) {
        for (size_t k = 0; k < size; k++) {
            steps[k] = rate * weighted_error(data, gram, &plain, k / model->outputs, k % model->outputs);
            plain.coefs[k] += stochastic ? steps[k] : 0;
        }
        for (size_t k = 0; k < size && !stochastic; k++)
            plain.coefs[k] += steps[k];
    }
    assert_true(rate > 0);
    for (size_t k = 0; k < size; k++)
        assert_near(model->coefs[k], plain.coefs[k], 1e-10 * rate);
}

/* The last vector path gets too little memory to keep the matrix. */
static void lms_descends(void **state)
{
    (void)state;
    for (const example *test = examples; test < examples + COUNT(examples); test++) {
        const problem data = make_problem(test->shape);
        const double *gram = plain_gram(&data, &data);
        write_table(&data, "train.csv");
        for (size_t k = 0; k < 2 * vector_path_count(); k++) {
            const bool last = k / 2 + 1 == vector_path_count();
            const char *method =
                text_of("lms --epochs 4 %s %s", k % 2 ? "--stochastic" : "", last ? "--memory 30K" : "");
            use_vector_path(k / 2);
            const shown_model model = fit(test, &data, method);
            check_descent(&data, gram, &model, k % 2, 4);
        }
    }
}

/* |y - K beta| falls at every batch step exactly when the rate is safe. */
static void the_default_rate_is_safe(void **state)
{
    (void)state;
    const problem data = make_problem((problem){60, 3, 0, {POLY, 1, 1, 3}});
    double last = 1;
    write_table(&data, "train.csv");
    for (int epochs = 1; epochs <= 1000; epochs *= 10) {
        const outcome result =
            run_ok("kfit --json --method lms --epochs %d %s train.csv model", epochs, table_options(&data));
        const double residual = number_at(json_in(result.out), "residual");
        assert_true(residual < last);
        last = residual;
    }
}

static void krr_names_the_memory_it_needs(void **state)
{
    (void)state;
    const problem data = make_problem((problem){400, 3, 0, {RBF, 1}});
    write_table(&data, "train.csv");
    run_refused("--memory", "kfit --method krr --solver cholesky --memory 100K %s train.csv refused",
                table_options(&data));
    run_ok("test ! -e refused");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(krr_has_no_gradient), cmocka_unit_test(lms_descends),
                                       cmocka_unit_test(the_default_rate_is_safe),
                                       cmocka_unit_test(krr_names_the_memory_it_needs)};
    return RUN_IN_FOLDER(tests);
}
