/* Fits in cells have no jump, and fits with offsets are optimal. */
#include "support/kernels.h"
#include "support/problem.h"

#include "fit/cells.h"

#include <math.h>

static km_fit_parameters parameters_with(const double *offsets)
{
    return (km_fit_parameters){.lambda = 0.3, .tolerance = 1e-10, .max_iterations = KM_UNSET, .offsets = offsets};
}

/* On the first `fitted` rows, under rbf(0.5). */
static km_task task_of(const problem *data, size_t fitted, const km_fit_parameters *parameters)
{
    km_targets *targets = zeroed(1, sizeof *targets);
    *targets = (km_targets){data->classes, zeroed(data->rows, sizeof(uint32_t)), data->classes ? 0 : data->targets,
                            data->y, data->weights};
    for (size_t i = 0; i < data->rows && data->classes; i++)
        targets->classes[i] = (uint32_t)data->y[i];
    km_task task = {kernel_context(),
                    parameters,
                    zeroed(1, sizeof(km_schema)),
                    .targets = targets,
                    .rows = km_iota(kernel_arena(), fitted),
                    fitted,
                    data->rows,
                    .memory = 1 << 26,
                    KM_UNLIMITED};
    assert_ok(km_gram_create(task.ctx, kernel_arena(), &kernel_of("rbf(0.5)", data->features)->program,
                             points_of(data->x, data->rows, data->features, false), KM_DOUBLE, &task.gram));
    return task;
}

/* The steps along a line through all the cells. Those of a function with no jump shrink with their length. */
static double largest_step(const double *outputs, size_t count, size_t stride)
{
    double largest = 0;
    for (size_t i = stride; i < count; i += stride)
        largest = fmax(largest, fabs(outputs[i] - outputs[i - stride]));
    return largest;
}

static void no_border_has_a_jump(void **state)
{
    (void)state;
    enum { ROWS = 500, STEPS = 12000, CELLS = 5, COARSE = 4 };
    const problem data = make_problem((problem){ROWS + STEPS, 2});
    for (size_t i = 0; i < STEPS; i++) {
        const double turn = 6.3 * (double)i / STEPS;
        data.x[2 * (ROWS + i)] = cos(turn);
        data.x[2 * (ROWS + i) + 1] = sin(turn);
    }
    const km_fit_parameters parameters = parameters_with(NULL);
    km_task task;
    const km_task unweighted = task_of(&data, ROWS, &parameters);
    const uint32_t *circle = km_iota(kernel_arena(), data.rows) + ROWS;
    double *outputs = zeroed(STEPS, sizeof *outputs);
    km_fitted fitted = {kernel_arena()};
    assert_ok(km_weigh_rows(kernel_arena(), &unweighted, &task));
    assert_ok(km_learn_in_cells(km_method_named("krr"), &task, CELLS, kernel_arena(), &fitted));
    assert_ok(km_cells_form.evaluate(&fitted.scorer, task.gram, circle, STEPS, outputs));
    assert_near(largest_step(outputs, STEPS, COARSE) / largest_step(outputs, STEPS, 1), COARSE, 0.3);
    for (size_t i = 0; i < STEPS; i++)
        assert_near(outputs[i], 0.5 + sin(data.x[2 * (ROWS + i)] + data.x[2 * (ROWS + i) + 1] / 2), 0.2);
    fitted.scorer.border = 0; /* which shows that the circle crosses borders */
    assert_ok(km_cells_form.evaluate(&fitted.scorer, task.gram, circle, STEPS, outputs));
    assert_near(largest_step(outputs, STEPS, COARSE) / largest_step(outputs, STEPS, 1), 1, 0.3);
}

/* Turns a row's outputs into what they leave of its targets. */
static void find_residuals(const problem *data, size_t i, size_t width, double *f)
{
    double total = data->classes == 2;
    for (size_t o = 0; o < width; o++)
        total += exp(f[o]);
    for (size_t o = 0; o < width; o++)
        f[o] = data->classes ? (data->y[i] == (double)(o + (width == 1))) - exp(f[o]) / total
                             : data->y[i * width + o] - f[o];
}

/* At the optimum, lambda times a row's coefficient is its weighted residual. The logistic bias makes those sum to 0,
 * and krr's is the mean of what the offsets leave. */
static void fits_with_offsets_are_stationary(void **state)
{
    (void)state;
    enum { ROWS = 90, FITTED = 80, WIDEST = 3 };
    static const problem shapes[] = {{.targets = 1}, {.targets = 2}, {.classes = 2}, {.classes = 3}};
    for (size_t s = 0; s < COUNT(shapes); s++) {
        const problem data =
            make_problem((problem){ROWS, 3, shapes[s].classes, {RBF, 0.5}, shapes[s].targets, .weighted = true});
        const size_t width = data.classes > 2 ? data.classes : data.targets;
        const double *gram = plain_gram(&data, &data);
        double offsets[ROWS * WIDEST], coefs[ROWS][WIDEST] = {{0}}, sums[WIDEST] = {0};
        for (size_t at = 0; at < ROWS * width; at++)
            offsets[at] = 1 + 2 * sin((double)at);
        const km_fit_parameters parameters = parameters_with(offsets);
        km_task task = task_of(&data, ROWS, &parameters);
        task.rows += ROWS - FITTED;
        task.count = FITTED;
        km_fitted fitted;
        assert_ok(km_learn(km_method_named(data.classes ? "logistic" : "krr"), &task, kernel_arena(), &fitted));
        const km_weights *kept = &fitted.scorer.weights;
        for (size_t k = 0; k < fitted.scorer.count; k++)
            for (size_t at = kept->starts[k]; at < kept->starts[k + 1]; at++)
                coefs[fitted.scorer.support[k]][kept->outputs[at]] = kept->values[at];
        for (size_t i = ROWS - FITTED; i < ROWS; i++) {
            double f[WIDEST] = {0};
            for (size_t o = 0; o < width; o++) {
                f[o] = offsets[i * width + o] + fitted.scorer.bias[o];
                for (size_t j = 0; j < ROWS; j++)
                    f[o] += gram[i * ROWS + j] * coefs[j][o];
            }
            find_residuals(&data, i, width, f);
            for (size_t o = 0; o < width; o++) {
                assert_near(parameters.lambda * coefs[i][o], data.weights[i] * f[o], 1e-6);
                sums[o] +=
                    data.weights[i] *
                    (data.classes ? f[o] : data.y[i * width + o] - offsets[i * width + o] - fitted.scorer.bias[o]);
            }
        }
        for (size_t o = 0; o < width; o++)
            assert_near(sums[o], 0, 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_border_has_a_jump),
                                       cmocka_unit_test(fits_with_offsets_are_stationary)};
    return RUN_WITH_KERNELS(tests);
}
