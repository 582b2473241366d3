#include "support/problem.h"

#include "base/random.h"

#include <stdio.h>
#include <string.h>

/* Few enough digits that libsvm's model files, which keep eight, hold it exactly. */
static double rounded(double value)
{
    return round(value * 1000) / 1000;
}

static void make_row(const problem *data, size_t i, km_random *random)
{
    double *x = data->x + i * data->features, sum = 0;
    const size_t label = !data->classes ? 0 : i < data->classes ? i : km_random_below(random, data->classes);
    for (size_t k = 0; k < data->features; k++) {
        const double centre = data->classes && k < 4 ? 1.2 * sin((double)((label + 1) * (2 * k + 1))) : 0;
        x[k] = km_random_unit(random) < data->zeros ? 0 : rounded(centre + km_random_normal(random));
        x[k] *= i >= data->rows - data->outliers ? 1000 : 1;
        sum += x[k] / (double)(k + 1);
    }
    if (i && i >= data->rows / 2 && i < data->rows / 2 + data->duplicates)
        memcpy(x, data->x + km_random_below(random, i) * data->features, data->features * sizeof *x);
    for (size_t t = 0; t < data->targets; t++)
        data->y[i * data->targets + t] =
            data->classes ? (double)label : rounded(0.5 + sin(sum + (double)t) + 0.2 * km_random_normal(random));
    data->weights[i] = !data->weighted ? 1 : i % 10 == 9 ? 0 : rounded(0.1 + 2.9 * km_random_unit(random));
}

problem make_problem(problem shape)
{
    km_random random = km_random_start(shape.seed, shape.rows);
    shape.targets += !shape.targets;
    shape.x = zeroed(shape.rows * shape.features, sizeof(double));
    shape.y = zeroed(shape.rows * shape.targets, sizeof(double));
    shape.weights = zeroed(shape.rows, sizeof(double));
    for (size_t i = 0; i < shape.rows; i++)
        make_row(&shape, i, &random);
    return shape;
}

problem without_weightless_rows(problem whole)
{
    problem part = make_problem(whole);
    part.rows = 0;
    for (size_t i = 0; i < whole.rows; i++)
        if (whole.weights[i] > 0) {
            memcpy(part.x + part.rows * part.features, whole.x + i * part.features, part.features * sizeof(double));
            memcpy(part.y + part.rows * part.targets, whole.y + i * part.targets, part.targets * sizeof(double));
            part.weights[part.rows++] = whole.weights[i];
        }
    return part;
}

static FILE *create(const char *path)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    return file;
}

void write_table(const problem *data, const char *path)
{
    FILE *file = create(path);
    for (size_t t = 0; t < data->targets; t++)
        fprintf(file, "y%zu,", t + 1);
    fputs(data->weighted ? "w," : "", file);
    for (size_t k = 1; k <= data->features; k++)
        fprintf(file, "x%zu%c", k, k < data->features ? ',' : '\n');
    for (size_t i = 0; i < data->rows; i++) {
        for (size_t t = 0; t < data->targets; t++)
            fprintf(file, "%.15g,", data->y[i * data->targets + t]);
        if (data->weighted)
            fprintf(file, "%.15g,", data->weights[i]);
        for (size_t k = 1; k <= data->features; k++)
            fprintf(file, "%.15g%c", data->x[i * data->features + k - 1], k < data->features ? ',' : '\n');
    }
    assert_int_equal(fclose(file), 0);
}

static const char *expression(textbook_kernel kernel)
{
    switch (kernel.family) {
    case LINEAR: return "linear";
    case POLY: return text_of("poly(%g, %.15g, %.15g)", kernel.degree, kernel.gamma, kernel.coef0);
    case SIGMOID: return text_of("sigmoid(%.15g, %.15g)", kernel.gamma, kernel.coef0);
    default: return text_of("%s(%.15g)", kernel.family == RBF ? "rbf" : "laplacian", kernel.gamma);
    }
}

const char *kernel_option(const problem *data)
{
    return text_of("--kernel '%s'", expression(data->kernel));
}

const char *table_options(const problem *data)
{
    const char *targets = "y1";
    for (size_t t = 1; t < data->targets; t++)
        targets = text_of("%s,y%zu", targets, t + 1);
    return text_of("--scale none %s --target %s%s", kernel_option(data), targets, data->weighted ? " --weight w" : "");
}

void write_sparse(const problem *data, const double *labels, const char *path)
{
    FILE *file = create(path);
    for (size_t i = 0; i < data->rows; i++) {
        fprintf(file, "%.15g", labels ? labels[(size_t)data->y[i]] : data->y[i]);
        for (size_t k = 0; k < data->features; k++)
            if (data->x[i * data->features + k] != 0)
                fprintf(file, " %zu:%.15g", k + 1, data->x[i * data->features + k]);
        fputc('\n', file);
    }
    assert_int_equal(fclose(file), 0);
}

void write_precomputed(const problem *data, const problem *training, const double *labels, const char *path)
{
    const double *gram = plain_gram(data, training);
    FILE *file = create(path);
    for (size_t i = 0; i < data->rows; i++) {
        fprintf(file, "%.15g 0:%zu", labels ? labels[(size_t)data->y[i]] : data->y[i], i + 1);
        for (size_t j = 0; j < training->rows; j++)
            fprintf(file, " %zu:%.15g", j + 1, gram[i * training->rows + j]);
        fputc('\n', file);
    }
    assert_int_equal(fclose(file), 0);
}

static double kernel_value(textbook_kernel kernel, const double *x, const double *z, size_t features)
{
    double sum = 0;
    for (size_t k = 0; k < features; k++)
        sum += kernel.family == RBF         ? (x[k] - z[k]) * (x[k] - z[k])
               : kernel.family == LAPLACIAN ? fabs(x[k] - z[k])
                                            : x[k] * z[k];
    switch (kernel.family) {
    case LINEAR: return sum;
    case POLY: return pow(kernel.gamma * sum + kernel.coef0, kernel.degree);
    case SIGMOID: return tanh(kernel.gamma * sum + kernel.coef0);
    default: return exp(-kernel.gamma * sum);
    }
}

double *plain_gram(const problem *left, const problem *right)
{
    const size_t d = left->features, n = right->rows;
    double *gram = zeroed(left->rows * n, sizeof *gram);
    for (size_t i = 0; i < left->rows; i++)
        for (size_t j = 0; j < n; j++)
            gram[i * n + j] = left == right && j < i ? gram[j * n + i]
                                                     : kernel_value(left->kernel, left->x + i * d, right->x + j * d, d);
    return gram;
}

shown_model show_model(const char *path, size_t training_rows)
{
    const grid table = grid_in(run_ok("kmodel --coefficients %s", path).out, 1);
    const size_t outputs = table.columns - 1;
    assert_true(table.rows > 0);
    const shown_model model = {json_in(run_ok("kmodel --json %s", path).out), outputs,
                               zeroed(training_rows * outputs, sizeof(double)), zeroed(outputs, sizeof(double))};
    for (size_t o = 0; o < outputs; o++) {
        model.bias[o] = number_at(model.report, outputs == 1 ? "bias" : text_of("bias.%zu", o));
        for (size_t i = 0; i < table.rows; i++) {
            assert_in_range((size_t)cell(table, i, 0), i ? (size_t)cell(table, i - 1, 0) + 1 : 1, training_rows);
            model.coefs[((size_t)cell(table, i, 0) - 1) * outputs + o] = cell(table, i, o + 1);
        }
    }
    return model;
}

double plain_expansion(const shown_model *model, size_t output, const double *row, size_t training_rows)
{
    double sum = 0;
    for (size_t j = 0; j < training_rows; j++)
        sum += model->coefs[j * model->outputs + output] * row[j];
    return sum;
}
