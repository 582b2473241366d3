#include "api/borrowed.h"

#include <math.h>
#include <string.h>

layout layout_at(size_t k)
{
    return (layout){(order)(k / 2), k % 2 ? KM_FLOAT32 : KM_FLOAT64};
}

problem in_floats(problem data)
{
    for (size_t k = 0; k < data.rows * data.features; k++)
        data.x[k] = (float)data.x[k];
    return data;
}

problem make(problem shape)
{
    return in_floats(make_problem(shape));
}

static size_t size_of(km_real_type type)
{
    return type == KM_FLOAT32 ? sizeof(float) : sizeof(double);
}

static void store(km_real_type type, char *address, double value)
{
    const float narrow = (float)value;
    memcpy(address, type == KM_FLOAT32 ? (const void *)&narrow : &value, size_of(type));
}

/* What lies between the entries is NaN, which no call accepts. */
static km_arrays *borrow_dense(const double *x, size_t rows, size_t columns, layout as)
{
    const ptrdiff_t size = (ptrdiff_t)size_of(as.type), n = (ptrdiff_t)rows, d = (ptrdiff_t)columns;
    const struct {
        ptrdiff_t first, row, column;
    } steps[] = {[C_ORDER] = {0, d * size, size},
                 [FORTRAN_ORDER] = {0, size, n * size},
                 [GAPS] = {size, (2 * d + 1) * size, 2 * size},
                 [REVERSED] = {(n * d - 1) * size, -d * size, -size},
                 [UNALIGNED] = {1, d * (size + 1) + 2, size + 1}};
    const size_t bytes = (as.order == GAPS || as.order == UNALIGNED ? 4 : 1) * rows * columns * size_of(as.type);
    char *first = (char *)memset(zeroed(bytes, 1), 0xff, bytes) + steps[as.order].first;
    for (ptrdiff_t i = 0; i < n; i++)
        for (ptrdiff_t j = 0; j < d; j++)
            store(as.type, first + i * steps[as.order].row + j * steps[as.order].column, x[i * d + j]);
    api_handles *h = new_handles();
    OK(km_arrays_dense(ctx, rows, columns, as.type, first, steps[as.order].row, steps[as.order].column, &h->arrays));
    return h->arrays;
}

static void store_index(bool wide, void *indices, size_t at, size_t value)
{
    if (wide)
        ((int64_t *)indices)[at] = (int64_t)value;
    else
        ((int32_t *)indices)[at] = (int32_t)value;
}

km_arrays *borrow_matrix(const double *x, size_t rows, size_t columns, layout as)
{
    if (as.order < CSR32)
        return borrow_dense(x, rows, columns, as);
    const bool wide = as.order == CSR64;
    size_t count = 0;
    for (size_t k = 0; k < rows * columns; k++)
        count += x[k] != 0;
    char *values = zeroed(count, size_of(as.type));
    void *starts = zeroed(rows + 1, wide ? 8 : 4), *indices = zeroed(count, wide ? 8 : 4);
    for (size_t i = 0, at = 0; i < rows; store_index(wide, starts, ++i, at))
        for (size_t j = 0; j < columns; j++)
            if (x[i * columns + j] != 0) {
                store(as.type, values + at * size_of(as.type), x[i * columns + j]);
                store_index(wide, indices, at++, j);
            }
    api_handles *h = new_handles();
    OK(km_arrays_csr(ctx, rows, columns, as.type, values, wide ? KM_INT64 : KM_INT32, starts, indices, &h->arrays));
    return h->arrays;
}

km_arrays *borrow(const problem *data, layout as)
{
    km_arrays *arrays = borrow_matrix(data->x, data->rows, data->features, as);
    OK(km_arrays_set_targets(ctx, arrays, data->y, data->targets));
    OK(km_arrays_set_weights(ctx, arrays, data->weighted ? data->weights : NULL));
    return arrays;
}

const km_model *fit(const km_arrays *arrays, const char *options)
{
    api_handles *h = new_handles();
    OK(km_fit_arrays(ctx, arrays, options_from("%s", options), &h->model));
    return h->model;
}

km_array_predictor *predictor_of(const km_model *model)
{
    api_handles *h = new_handles();
    OK(km_array_predictor_create(ctx, model, &h->array_predictor));
    return h->array_predictor;
}

grid predict(const km_model *model, const problem *data, layout as, km_result result)
{
    grid out = {data->rows, km_result_width(model, result)};
    out.values = zeroed(out.rows * out.columns, sizeof *out.values);
    OK(km_predict_arrays(predictor_of(model), borrow_matrix(data->x, data->rows, data->features, as), result,
                         out.values));
    return out;
}

km_report *report_of(const km_model *model)
{
    api_handles *h = new_handles();
    OK(km_model_report(ctx, model, &h->report));
    return h->report;
}

const km_model *load(const char *path)
{
    api_handles *h = new_handles();
    OK(km_model_load(ctx, path, &h->model));
    return h->model;
}

void save(const km_model *model, const char *path, const char *options)
{
    api_handles *h = new_handles();
    OK(km_output_open(ctx, path, &h->output));
    OK(km_model_save(ctx, model, options_from("%s", options), h->output));
    OK(km_output_commit(ctx, h->output));
}

const km_data *table_of(const problem *data)
{
    const size_t d = data->features, width = d + data->targets + data->weighted;
    double *values = zeroed(data->rows * width, sizeof *values);
    for (size_t i = 0; i < data->rows; i++) {
        memcpy(values + i * width, data->x + i * d, d * sizeof *values);
        memcpy(values + i * width + d, data->y + i * data->targets, data->targets * sizeof *values);
        if (data->weighted)
            values[(i + 1) * width - 1] = data->weights[i];
    }
    api_handles *h = new_handles();
    OK(km_data_from_numbers(ctx, data->rows, width, values, NULL, &h->data));
    return h->data;
}

const km_options *options_for_table(const problem *data, const char *options)
{
    const size_t d = data->features;
    return options_from("%s target=%zu %s %s", options, d + 1, data->targets > 1 ? text_of("target=%zu", d + 2) : "",
                        data->weighted ? text_of("weight=%zu", d + data->targets + 1) : "");
}

grid predict_table(const km_model *model, const problem *data, const char *options, size_t skip, size_t width)
{
    const km_data *table = table_of(data);
    const km_options *parsed = options_from("%s", options);
    api_handles *h = new_handles();
    const grid out = {data->rows, width, zeroed(data->rows * width, sizeof(double))};
    OK(km_predictor_create(ctx, model, table, parsed, &h->predictor));
    OK(km_predict(h->predictor, table));
    for (size_t k = 0; k < data->rows * width; k++)
        out.values[k] = km_predicted_number(h->predictor, k / width, skip + k % width);
    return out;
}

void assert_same_as_table(const problem *data, const char *options, const layout *layouts, size_t count,
                          double tolerance)
{
    problem test = in_floats(new_rows(data, 25));
    test.weighted = data->weighted; /* so that its table has the same columns */
    const km_model *reference = model_from(table_of(data), options_for_table(data, options));
    const grid expected = predict_table(reference, &test, "decision", 0, km_result_width(reference, KM_DECISIONS));
    for (size_t k = 0; k < count; k++) {
        const km_model *model = fit(borrow(data, layouts[k]), options);
        const grid actual = predict(model, &test, layouts[k], KM_DECISIONS);
        assert_int_equal(actual.columns, expected.columns);
        for (size_t at = 0; at < actual.rows * actual.columns; at++)
            if (!(fabs(actual.values[at] - expected.values[at]) <= tolerance))
                fail_msg("%s, order %d: %.12g, but the table gives %.12g", options, (int)layouts[k].order,
                         actual.values[at], expected.values[at]);
    }
}

grid plain_decisions(const km_model *model, const problem *training, const problem *data)
{
    const uint32_t *support = NULL, *outputs = NULL;
    const size_t *starts = NULL;
    const double *values = NULL, *biases = NULL, *gram = plain_gram(data, training);
    const size_t count = km_model_support(model, &support), width = km_model_biases(model, &biases);
    const grid out = {data->rows, width, zeroed(data->rows * width, sizeof(double))};
    assert_int_equal(km_model_coefficients(model, &starts, &outputs, &values), width);
    for (size_t j = 0; j < data->rows; j++) {
        memcpy(out.values + j * width, biases, width * sizeof *biases);
        for (size_t i = 0; i < count; i++)
            for (size_t k = starts[i]; k < starts[i + 1]; k++)
                out.values[j * width + outputs[k]] += values[k] * gram[j * training->rows + support[i]];
    }
    return out;
}
