/* Logistic and Poisson regression against Newton's method on explicit features, and their optimality conditions. */
#include "support/primal.h"

#include <math.h>
#include <string.h>

enum { MOST_OUTPUTS = 4 };

typedef struct {
    problem shape;
    double lambda;
    const char *options;
} example;

static problem with_counts(problem data)
{
    for (size_t k = 0; k < data.rows * data.targets && !data.classes; k++)
        data.y[k] = floor(exp(1.5 * data.y[k]));
    return data;
}

static json_t *fit(const example *test, const problem *data)
{
    json_t *report = fit_problem(
        data, text_of("method=%s lambda=%g %s", data->classes ? "logistic" : "poisson", test->lambda, test->options));
    assert_true(json_is_true(json_at(report, "converged")));
    return report;
}

/* The probability of each output's class, or its expected count. */
static grid predicted_means(const problem *data)
{
    const grid found = predict_problem(data, data->classes ? "probability" : "");
    const size_t width = outputs_of(data);
    const grid means = {data->rows, width, zeroed(data->rows * width, sizeof(double))};
    for (size_t i = 0; i < data->rows; i++) {
        double total = 0;
        memcpy(means.values + i * width, found.values + (i + 1) * found.columns - width, width * sizeof(double));
        for (size_t c = 0; c < data->classes; c++) {
            total += cell(found, i, 1 + c);
            assert_true(cell(found, i, 1 + c) <= cell(found, i, 1 + (size_t)cell(found, i, 0)));
        }
        assert_near(total, data->classes > 0, 1e-14);
    }
    return means;
}

/* theta holds each output's weights and then its bias. Returns the row's loss. */
static double primal_means(const problem *data, grid phi, const double *theta, size_t i, double *means)
{
    const size_t d = phi.columns, width = outputs_of(data);
    double total = data->classes == 2, fit = 0;
    for (size_t o = 0; o < width; o++) {
        const double f = plain_dot(theta + o * (d + 1), phi.values + i * d, d) + theta[o * (d + 1) + d];
        total += means[o] = exp(f);
        fit += target_at(data, i, o) * f;
    }
    for (size_t o = 0; o < width && data->classes; o++)
        means[o] /= total;
    return (data->classes ? log(total) : total) - fit;
}

/* Returns the objective before the step. */
static double newton_step(const problem *data, grid phi, double lambda, double length, double *theta)
{
    const size_t d = phi.columns, m = d + 1, size = outputs_of(data) * m;
    double *hessian = zeroed(size * size, sizeof *hessian), *gradient = zeroed(size, sizeof *gradient), objective = 0;
    double *x = zeroed(m, sizeof *x);
    x[d] = 1;
    for (size_t i = 0; i < data->rows; i++) {
        double means[MOST_OUTPUTS] = {0};
        objective += data->weights[i] * primal_means(data, phi, theta, i, means);
        memcpy(x, phi.values + i * d, d * sizeof *x);
        for (size_t a = 0; a < size; a++) {
            gradient[a] += data->weights[i] * (means[a / m] - target_at(data, i, a / m)) * x[a % m];
            for (size_t b = 0; b < size; b++)
                hessian[a * size + b] += data->weights[i] * x[a % m] * x[b % m] * means[a / m] *
                                         ((a / m == b / m) - (data->classes ? means[b / m] : 0));
        }
    }
    for (size_t a = 0; a < size; a++) {
        const double penalty = a % m < d ? lambda : 0;
        objective += penalty / 2 * theta[a] * theta[a];
        gradient[a] += penalty * theta[a];
        hessian[a * size + a] += penalty + 1e-9; /* softmax ignores a shift of all its biases */
    }
    solve_plainly(hessian, size, gradient, 1);
    for (size_t a = 0; a < size; a++)
        theta[a] -= length * gradient[a];
    return objective;
}

static void dual_equals_primal(void **state)
{
    (void)state;
    static const example examples[] = {
        {{60, 3, 2, {LINEAR}, .duplicates = 5}, 1, ""},
        {{60, 3, 2, {LINEAR}, .seed = 1}, 1e-6, ""},
        {{70, 2, 2, {POLY, 0.5, 1, 2}, .weighted = true}, 0.05, ""},
        {{210, 3, 4, {LINEAR}, .weighted = true}, 0.01, "memory=300K"},
        {{60, 2, 3, {POLY, 1, 1, 2}}, 2, ""},
        {{60, 3, 0, {LINEAR}, .weighted = true}, 1e-3, ""},
        {{1600, 2, 3, {POLY, 0.5, 1, 2}, .weighted = true}, 0.1, ""}, /* with a preconditioner */
        {{1100, 4, 2, {LINEAR}, .weighted = true}, 0.1, ""},          /* in features, in several blocks */
        {{70, 2, 0, {POLY, 0.5, 1, 2}, .targets = 2}, 0.5, ""},
    };
    for (const example *test = examples; test < examples + COUNT(examples); test++) {
        const problem data = with_counts(make_problem(test->shape)), rows = new_rows(&data, 12);
        const grid phi = explicit_features(&data), new_phi = explicit_features(&rows);
        double *theta = zeroed(outputs_of(&data) * (phi.columns + 1), sizeof *theta), objective = 0;
        for (int step = 0; step < 20; step++)
            objective = newton_step(&data, phi, test->lambda, step < 6 ? 0.25 : 1, theta);
        assert_near(number_at(fit(test, &data), "objective"), objective, 1e-9 * fabs(objective));
        const grid found = predicted_means(&rows);
        for (size_t j = 0; j < rows.rows; j++) {
            double means[MOST_OUTPUTS] = {0};
            primal_means(&rows, new_phi, theta, j, means);
            for (size_t o = 0; o < found.columns; o++)
                assert_near(cell(found, j, o), means[o], 1e-5 * fmax(means[o], 1));
        }
    }
}

/* At the minimum lambda alpha_i = w_i (y_i - mean_i), and these sum to 0. */
static void the_gradient_vanishes_under_rbf(void **state)
{
    (void)state;
    static const example examples[] = {
        {{80, 3, 2, {RBF, 0.5}, .duplicates = 6}, 0.1, "tolerance=1e-10"},
        {{200, 4, 3, {RBF, 0.2}, .weighted = true}, 0.5, "tolerance=1e-10"},
        {{80, 2, 0, {RBF, 1}, .weighted = true}, 0.3, "tolerance=1e-10"},
        {{2100, 3, 2, {RBF, 0.5}}, 2, "tolerance=1e-12"}, /* these start in single precision */
        {{2100, 4, 3, {RBF, 0.2}}, 2, "tolerance=1e-12"},
        {{2100, 2, 0, {RBF, 1}}, 5, "tolerance=1e-12"},
        {{1600, 3, 17, {RBF, 0.3}}, 1, "tolerance=1e-12"}, /* on a rounded copy of K, with a sampled preconditioner */
    };
    for (const example *test = examples; test < examples + COUNT(examples); test++) {
        const problem data = with_counts(make_problem(test->shape));
        json_t *report = fit(test, &data);
        const grid means = predicted_means(&data), outputs = predict_problem(&data, "decision");
        const double *gram = plain_gram(&data, &data);
        double *alpha = zeroed(data.rows, sizeof *alpha);
        for (size_t o = 0; o < means.columns; o++) {
            const double bias = number_at(report, means.columns == 1 ? "bias" : text_of("bias.%zu", o));
            double sum = 0;
            for (size_t i = 0; i < data.rows; i++)
                sum += alpha[i] = data.weights[i] * (target_at(&data, i, o) - cell(means, i, o)) / test->lambda;
            assert_near(sum, 0, 1e-6);
            for (size_t i = 0; i < data.rows; i++)
                assert_near(data.classes ? cell(outputs, i, 1 + o) : log(cell(means, i, o)),
                            plain_dot(gram + i * data.rows, alpha, data.rows) + bias, 1e-6);
        }
    }
}

static void a_start_that_is_the_minimum_has_converged(void **state)
{
    (void)state;
    for (size_t classes = 0; classes <= 3; classes += classes ? 1 : 2) {
        const problem data = with_counts(make_problem((problem){100, 3, classes, {LINEAR}}));
        for (size_t k = 0; k < 3 * data.rows; k++)
            data.x[k] = 0.1 + 0.3 * (double)(k % 3);
        assert_near(number_at(fit(&(example){.lambda = 1, ""}, &data), "iterations"), 0, 0);
    }
}

static void what_has_no_minimum_is_refused(void **state)
{
    (void)state;
    static const char *const refusals[][3] = {
        {"x,y\n1,2\n2,-1\n3,0\n", "method=poisson", "the target of row 2 is -1"},
        {"x,y\n1,0\n2,0\n3,0\n", "method=poisson", "every target is 0"},
        {"x,y\n1,a\n2,b\n3,a\n", "method=logistic lambda=0", "--lambda above 0"},
        {"x,y\n1,a\n2,b\n4,b\n", "method=logistic kernel=-dot", "kmercer"},
    };
    for (size_t k = 0; k < COUNT(refusals); k++) {
        write_file("train.csv", refusals[k][0]);
        const char *talk = talk_of_fit("train.csv", refusals[k][1]);
        talk += strlen(last_talk());
        assert_contains(talk, "error: ");
        assert_contains(talk, refusals[k][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dual_equals_primal), cmocka_unit_test(the_gradient_vanishes_under_rbf),
        cmocka_unit_test(a_start_that_is_the_minimum_has_converged), cmocka_unit_test(what_has_no_minimum_is_refused)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
