/* The kernel perceptron against the one that keeps a weight for each explicit feature. */
#include "support/primal.h"

typedef struct {
    double *last, *mean; /* a weight for each output and feature */
    size_t mistakes, erring_rows;
} primal;

static primal learn(const problem *data, double rate, size_t epochs)
{
    const grid phi = explicit_features(data);
    const size_t d = phi.columns, size = outputs_of(data) * d, steps = epochs * data->rows;
    primal model = {zeroed(size, sizeof(double)), .mean = zeroed(size, sizeof(double))};
    bool *erred = zeroed(data->rows, sizeof *erred);
    for (size_t step = 0; step < steps; step++) {
        const size_t i = step % data->rows;
        for (size_t o = 0; o < outputs_of(data); o++) {
            const double y = 2 * target_at(data, i, o) - 1, *x = phi.values + i * d;
            if (y * plain_dot(model.last + o * d, x, d) > 0)
                continue;
            for (size_t k = 0; k < d; k++)
                model.last[o * d + k] += rate * data->weights[i] * y * x[k];
            model.mistakes++;
            model.erring_rows += !erred[i];
            erred[i] = true;
        }
        for (size_t k = 0; k < size; k++)
            model.mean[k] += model.last[k] / (double)steps;
    }
    return model;
}

static void check_predictions(const problem *test, const double *weights)
{
    const grid phi = explicit_features(test), found = predict_problem(test, "decision");
    for (size_t j = 0; j < test->rows; j++) {
        size_t best = 0;
        for (size_t o = 0; o < outputs_of(test); o++) {
            assert_near(cell(found, j, 1 + o),
                        plain_dot(weights + o * phi.columns, phi.values + j * phi.columns, phi.columns), 1e-10);
            best = cell(found, j, 1 + o) > cell(found, j, 1 + best) ? o : best;
        }
        assert_int_equal((size_t)cell(found, j, 0), test->classes == 2 ? cell(found, j, 1) > 0 : best);
    }
}

static void dual_equals_primal(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        bool separates;
        const char *options;
    } examples[] = {
        {{61, 3, 2, {LINEAR}, .duplicates = 4}, false, ""},
        {{25, 40, 2, {LINEAR}}, true, ""}, /* stops early, and the mean still covers every epoch */
        {{83, 2, 4, {POLY, 0.5, 1, 2}, .weighted = true}, false, ""},
        {{203, 3, 3, {POLY, 1, 2, 2}}, false, "memory=20K"},
        {{400, 3, 3, {POLY, 1, 2, 2}, .weighted = true}, false, ""}, /* enough rows to keep a weight for each feature */
    };
    for (size_t k = 0; k < 2 * COUNT(examples); k++) {
        const problem whole = make_problem(examples[k / 2].shape), data = without_weightless_rows(whole),
                      test = new_rows(&data, 15);
        const primal model = learn(&data, 0.5, 9);
        json_t *report = fit_problem(&whole, text_of("method=perceptron rate=0.5 epochs=9 %s%s",
                                                     k % 2 ? "average " : "", examples[k / 2].options));
        assert_near(number_at(report, "mistakes"), (double)model.mistakes, 0);
        assert_near(number_at(report, "support_vectors"), (double)model.erring_rows, 0);
        assert_true(model.erring_rows < data.rows);
        assert_int_equal(json_is_true(json_at(report, "converged")), examples[k / 2].separates);
        check_predictions(&test, k % 2 ? model.mean : model.last);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(dual_equals_primal)};
    return RUN_IN_FOLDER(tests);
}
