#include "support/primal.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

json_t *fit_file(const char *path, const char *options)
{
    const char *talk = talk_of_fit(path, options), *report = talk + strlen(last_talk());
    if (*report != '{')
        fail_msg("%s: %s", options, talk);
    return json_in(report);
}

json_t *fit_problem(const problem *data, const char *options)
{
    const textbook_kernel k = data->kernel;
    const char *kernel = k.family == LINEAR    ? "linear"
                         : k.family == POLY    ? text_of("poly(%g,%.17g,%.17g)", k.degree, k.gamma, k.coef0)
                         : k.family == SIGMOID ? text_of("sigmoid(%.17g,%.17g)", k.gamma, k.coef0)
                                               : text_of("%s(%.17g)", k.family == RBF ? "rbf" : "laplacian", k.gamma);
    const char *targets = "y1";
    for (size_t t = 1; t < data->targets; t++)
        targets = text_of("%s,y%zu", targets, t + 1);
    write_table(data, "train.csv");
    return fit_file("train.csv", text_of("scale=none kernel=%s target=%s%s %s", kernel, targets,
                                         data->weighted ? " weight=w" : "", options));
}

grid predict_problem(const problem *data, const char *options)
{
    write_table(data, "test.csv");
    const char *text = predictions_of("test.csv", options);
    if (!strncmp(text, "error", strlen("error")))
        fail_msg("%s", text);
    const grid result = grid_in(text, 0);
    assert_int_equal(result.rows, data->rows);
    return result;
}

problem new_rows(const problem *data, size_t rows)
{
    return make_problem((problem){rows, data->features, data->classes, data->kernel, .targets = data->targets,
                                  .seed = data->seed + 99});
}

grid explicit_features(const problem *data)
{
    const size_t d = data->features, width = (d + 1) * (d + 1);
    if (data->kernel.family == LINEAR)
        return (grid){data->rows, d, data->x};
    assert_true(data->kernel.family == POLY && data->kernel.degree == 2);
    const grid phi = {data->rows, width, zeroed(data->rows * width, sizeof(double))};
    double *lifted = zeroed(d + 1, sizeof *lifted);
    lifted[d] = sqrt(data->kernel.coef0);
    for (size_t i = 0; i < data->rows; i++) {
        for (size_t k = 0; k < d; k++)
            lifted[k] = sqrt(data->kernel.gamma) * data->x[i * d + k];
        for (size_t k = 0; k < width; k++)
            phi.values[i * width + k] = lifted[k / (d + 1)] * lifted[k % (d + 1)];
    }
    return phi;
}

double target_at(const problem *data, size_t row, size_t output)
{
    if (!data->classes)
        return data->y[row * data->targets + output];
    return (size_t)data->y[row] == output + (data->classes == 2);
}

size_t outputs_of(const problem *data)
{
    return data->classes > 2 ? data->classes : data->targets;
}

double plain_dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

double solve_plainly(double *matrix, size_t order, double *sides, size_t width)
{
    const lapack_int n = (lapack_int)order, w = (lapack_int)width;
    double sum = 0;
    assert_int_equal(LAPACKE_dgesv(LAPACK_ROW_MAJOR, n, w, matrix, n, zeroed(order, sizeof n), sides, w), 0);
    for (size_t i = 0; i < order; i++)
        sum += log(fabs(matrix[i * order + i]));
    return sum;
}
