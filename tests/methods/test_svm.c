/* Every kind of SVM meets its optimality conditions, recomputed from the saved model by plain loops. */
#include "support/problem.h"
#include "support/vector_paths.h"

#include <math.h>
#include <string.h>

#define TOLERANCE 1e-3

typedef struct {
    const char *name, *method;
    problem shape;
    double cost, nu, epsilon;
    const char *options;
    double class_weights[6]; /* what the options come to; 0 stands for 1 */
    bool sparse;             /* the file is in libsvm's format */
} example;

/* The sizes reach each way of solving: whole, by working sets, with shrinking, and with many features a row cache. */
static const example examples[] = {
    {"svc, small", "svc", {120, 3, 2, {RBF, 0.5}}, 1},
    {"svc, weights",
     "svc",
     {150, 5, 4, {POLY, 0.2, 1, 3}, .weighted = true},
     2,
     .options = "--class-weight 1=3,2=0.5 -w2 0.5",
     {1, 3, 0.25}},
    {"svc, large", "svc", {2000, 4, 2, {RBF, 0.5}, .duplicates = 200}, 4},
    {"svc, large cost", "svc", {600, 4, 2, {RBF, 1}, .duplicates = 20}, 1e4},
    {"svc, widened after shrinking", "svc", {500, 4, 2, {RBF, 0.05}}, 1e4},
    {"svc, outliers", "svc", {700, 4, 2, {RBF, 0.5}, .outliers = 5}, 10},
    {"svc, linear outliers", "svc", {600, 4, 2, {LINEAR}, .outliers = 2}, 0.01},
    {"svc, cached", "svc", {750, 80, 3, {RBF, 0.01}, .weighted = true}, 3},
    {"svc, small pairs", "svc", {150, 200, 6, {RBF, 0.005}, .weighted = true}, 3},
    {"svc, small linear pairs", "svc", {150, 200, 6, {LINEAR}}, 0.02},
    {"svc, small memory", "svc", {600, 80, 2, {RBF, 0.01}}, 3, .options = "--memory 200K"},
    {"svc, no shrinking", "svc", {600, 6, 2, {LAPLACIAN, 0.2}}, 3, .options = "-h 0"},
    {"svc, 523 features", "svc", {700, 523, 2, {RBF, 0.002}, .duplicates = 20}, 0.9},
    {"svc, 300 features, linear", "svc", {600, 300, 3, {LINEAR}}, 0.01},
    {"svc, 901 sparse features", "svc", {700, 901, 2, {RBF, 0.02}, .zeros = 0.97, .duplicates = 20}, 2, .sparse = true},
    {"svc, 300 half-full features", "svc", {600, 300, 3, {POLY, 0.01, 1, 2}, .zeros = 0.5}, 0.2, .sparse = true},
    {"nu-svc, small", "nu-svc", {150, 3, 3, {RBF, 0.5}, .weighted = true}, .nu = 0.6},
    {"nu-svc, large",
     "nu-svc",
     {900, 5, 2, {RBF, 0.3}, .duplicates = 30},
     .nu = 0.5,
     .options = "--class-weight 0=1.5",
     {1.5}},
    {"nu-svc, cached", "nu-svc", {600, 70, 2, {POLY, 0.02, 1, 2}}, .nu = 0.4},
    {"one-class, small", "one-class", {100, 2, 0, {RBF, 0.5}, .weighted = true}, .nu = 0.2},
    {"one-class, large", "one-class", {1200, 4, 0, {RBF, 0.2}, .duplicates = 100, .outliers = 3}, .nu = 0.3},
    {"one-class, cached", "one-class", {600, 70, 0, {RBF, 0.01}}, .nu = 0.1},
    {"svr, small", "svr", {90, 2, 0, {RBF, 0.5}, .weighted = true, .duplicates = 10}, 5, .epsilon = 0.1},
    {"svr, large", "svr", {1000, 3, 0, {RBF, 0.5}, .duplicates = 50, .outliers = 3}, 30, .epsilon = 0.2},
    {"svr, cached", "svr", {600, 70, 0, {LINEAR}, .weighted = true}, 0.05, .epsilon = 0.1},
    {"svr, 400 sparse features", "svr", {600, 400, 0, {LINEAR}, .zeros = 0.9}, 0.05, .epsilon = 0.1, .sparse = true},
    {"nu-svr, small", "nu-svr", {90, 2, 0, {POLY, 0.5, 1, 2}, .weighted = true}, 1, 0.4},
    /* These take coordinate descent. */
    {"svc, many linear", "svc", {1500, 3, 2, {LINEAR}, .weighted = true, .duplicates = 30}, 0.5},
    {"svc, many linear and sparse", "svc", {1300, 80, 2, {LINEAR}, .zeros = 0.95}, 1, .sparse = true},
    {"svc, many linear at a cost that hands over to SMO", "svc", {1200, 3, 2, {LINEAR}}, 100},
    {"svc, few linear at a small cost", "svc", {900, 30, 3, {LINEAR}, .weighted = true}, 0.02},
    {"nu-svc, many linear", "nu-svc", {1200, 3, 2, {LINEAR}}, .nu = 0.9},
    {"svr, many linear", "svr", {1200, 3, 0, {LINEAR}}, 0.1, .epsilon = 0.1},
    {"nu-svr, many linear", "nu-svr", {1200, 3, 0, {LINEAR}}, 0.1, 0.3},
    {"nu-svr, large", "nu-svr", {900, 3, 0, {RBF, 0.5}, .duplicates = 50}, 10, 0.3},
};

static const char *options_of(const example *test, const problem *data)
{
    return text_of("--method %s %s --tolerance %g %s %s %s %s", test->method,
                   test->sparse ? kernel_option(data) : table_options(data), TOLERANCE,
                   test->cost > 0 ? text_of("-c %g", test->cost) : "", test->nu > 0 ? text_of("--nu %g", test->nu) : "",
                   test->epsilon > 0 ? text_of("--epsilon %g", test->epsilon) : "", test->options ? test->options : "");
}

/* One output's problem. A row that takes no part has weight 0. */
typedef struct {
    const example *test;
    const shown_model *model;
    size_t rows, output;
    double *targets, *weights;
} dual;

static dual dual_of(const example *test, const problem *data, const shown_model *model, size_t output, size_t earlier,
                    size_t later)
{
    const dual part = {
        test, model, data->rows, output, zeroed(data->rows, sizeof(double)), zeroed(data->rows, sizeof(double))};
    for (size_t i = 0; i < data->rows; i++) {
        part.weights[i] = data->weights[i];
        part.targets[i] = strcmp(test->method, "one-class") != 0 ? data->y[i] : 0;
        if (data->classes) {
            const size_t label = (size_t)data->y[i];
            part.targets[i] = label == later ? 1 : -1;
            part.weights[i] *= test->class_weights[label] > 0 ? test->class_weights[label] : 1;
            part.weights[i] *= label == earlier || label == later;
        }
    }
    return part;
}

static double coef(const dual *part, size_t i)
{
    return part->model->coefs[i * part->model->outputs + part->output];
}

/* Checks the equalities, and returns a row of weight 1's bound. That of nu-svc shows only in its coefficients' sum. */
static double check_sums(const dual *part)
{
    const example *test = part->test;
    double sum = 0, size = 0, weight = 0;
    for (size_t i = 0; i < part->rows; i++) {
        sum += coef(part, i);
        size += fabs(coef(part, i));
        weight += part->weights[i];
    }
    const bool one_class = !strcmp(test->method, "one-class");
    const double bound = one_class ? 1 : test->cost > 0 ? test->cost : size / (test->nu * weight);
    assert_near(sum, one_class ? size : 0, 1e-10 * size);
    if (test->nu > 0)
        assert_near(size, bound * test->nu * weight, 1e-10 * size);
    return bound;
}

/* A coefficient that can rise must not want to, nor one that can fall. Returns the objective. */
static double check_optimal(const dual *part, const double *gram)
{
    const example *test = part->test;
    const bool regression = strstr(test->method, "svr"), nu_svc = !strcmp(test->method, "nu-svc");
    const double bound = check_sums(part), allowed = TOLERANCE * (nu_svc ? bound : 1);
    const double tube = regression && test->nu > 0 ? number_at(part->model->report, "epsilon") : test->epsilon;
    double up = -INFINITY, low = INFINITY, objective = 0;
    for (size_t i = 0; i < part->rows; i++) {
        const double beta = coef(part, i), room = bound * part->weights[i], y = part->targets[i];
        const double most = regression || y >= 0 ? room : 0, least = regression || y < 0 ? -room : 0;
        const double image = plain_expansion(part->model, part->output, gram + i * part->rows, part->rows);
        const double residual = y - image - part->model->bias[part->output];
        assert_true(beta >= least * (1 + 1e-10) && beta <= most * (1 + 1e-10));
        if (beta < most - 1e-10 * room)
            up = fmax(up, residual - (beta >= 0 ? tube : -tube));
        if (beta > least + 1e-10 * room)
            low = fmin(low, residual - (beta > 0 ? tube : -tube));
        objective += beta * image / 2 - (nu_svc ? 0 : y * beta) + test->epsilon * fabs(beta);
    }
    assert_near(fmax(up, 0), 0, allowed);
    assert_near(fmin(low, 0), 0, allowed);
    return objective;
}

static void check_model(const example *test, const problem *data, const double *gram, const char *path)
{
    const shown_model model = show_model(path, data->rows);
    const size_t classes = data->classes ? data->classes : 2;
    double objective = 0;
    assert_int_equal(model.outputs, classes * (classes - 1) / 2);
    for (size_t earlier = 0, output = 0; earlier < classes; earlier++)
        for (size_t later = earlier + 1; later < classes; later++) {
            const dual part = dual_of(test, data, &model, output++, earlier, later);
            objective += check_optimal(&part, gram);
        }
    assert_true(number_at(model.report, "converged") == 1);
    assert_near(number_at(model.report, "objective"), objective, 1e-4 * fabs(objective));
}

static void is_optimal_on_every_vector_path(void **state)
{
    const example *test = *state;
    const problem data = make_problem(test->shape);
    const double *gram = plain_gram(&data, &data);
    if (test->sparse)
        write_sparse(&data, NULL, "train");
    else
        write_table(&data, "train");
    for (size_t path = 0; path < vector_path_count(); path++) {
        use_vector_path(path);
        run_ok("kfit %s train model", options_of(test, &data));
        check_model(test, &data, gram, "model");
    }
}

static void balanced_classes_weigh_the_same(void **state)
{
    (void)state;
    example test = {"", "svc", {160, 3, 3, {RBF, 0.5}, .weighted = true}, 1, .options = "--class-weight balanced"};
    const problem data = make_problem(test.shape);
    double totals[3] = {0};
    for (size_t i = 0; i < data.rows; i++)
        totals[(size_t)data.y[i]] += data.weights[i];
    for (size_t c = 0; c < 3; c++)
        test.class_weights[c] = (totals[0] + totals[1] + totals[2]) / (3 * totals[c]);
    write_table(&data, "train.csv");
    run_ok("kfit %s train.csv model", options_of(&test, &data));
    check_model(&test, &data, plain_gram(&data, &data), "model");
}

int main(void)
{
    struct CMUnitTest tests[COUNT(examples) + 1] = {cmocka_unit_test(balanced_classes_weigh_the_same)};
    for (size_t k = 0; k < COUNT(examples); k++)
        tests[k + 1] = (struct CMUnitTest){examples[k].name, is_optimal_on_every_vector_path,
                                           .initial_state = (void *)&examples[k]};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
