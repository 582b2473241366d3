/* The array API, against plain loops and against the table API on the same numbers. */
#include "support/api.h"
#include "support/primal.h"

#include <math.h>
#include <string.h>

typedef enum { C_ORDER, FORTRAN_ORDER, GAPS, REVERSED, UNALIGNED, CSR32, CSR64, ORDERS } order;

typedef struct {
    order order;
    km_real_type type;
} layout;

enum { LAYOUTS = 2 * ORDERS };

static const layout doubles = {C_ORDER, KM_FLOAT64}, floats = {C_ORDER, KM_FLOAT32}, csr = {CSR32, KM_FLOAT32};
/* One for each way that the library reads a matrix: in place, converted, and sparse. */
static const layout main_layouts[] = {{C_ORDER, KM_FLOAT64}, {FORTRAN_ORDER, KM_FLOAT32}, {CSR64, KM_FLOAT32}};

static layout layout_at(size_t k)
{
    return (layout){(order)(k / 2), k % 2 ? KM_FLOAT32 : KM_FLOAT64};
}

/* Every layout then holds the same numbers. */
static problem in_floats(problem data)
{
    for (size_t k = 0; k < data.rows * data.features; k++)
        data.x[k] = (float)data.x[k];
    return data;
}

static problem make(problem shape)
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

static km_arrays *borrow_matrix(const double *x, size_t rows, size_t columns, layout as)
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

static km_arrays *borrow(const problem *data, layout as)
{
    km_arrays *arrays = borrow_matrix(data->x, data->rows, data->features, as);
    OK(km_arrays_set_targets(ctx, arrays, data->y, data->targets));
    OK(km_arrays_set_weights(ctx, arrays, data->weighted ? data->weights : NULL));
    return arrays;
}

static const km_model *fit(const km_arrays *arrays, const char *options)
{
    api_handles *h = new_handles();
    OK(km_fit_arrays(ctx, arrays, options_from("%s", options), &h->model));
    return h->model;
}

static km_array_predictor *predictor_of(const km_model *model)
{
    api_handles *h = new_handles();
    OK(km_array_predictor_create(ctx, model, &h->array_predictor));
    return h->array_predictor;
}

static grid predict(const km_model *model, const problem *data, layout as, km_result result)
{
    grid out = {data->rows, km_result_width(model, result)};
    out.values = zeroed(out.rows * out.columns, sizeof *out.values);
    OK(km_predict_arrays(predictor_of(model), borrow_matrix(data->x, data->rows, data->features, as), result,
                         out.values));
    return out;
}

static km_report *report_of(const km_model *model)
{
    api_handles *h = new_handles();
    OK(km_model_report(ctx, model, &h->report));
    return h->report;
}

static const km_model *load(const char *path)
{
    api_handles *h = new_handles();
    OK(km_model_load(ctx, path, &h->model));
    return h->model;
}

static void save(const km_model *model, const char *path, const char *options)
{
    api_handles *h = new_handles();
    OK(km_output_open(ctx, path, &h->output));
    OK(km_model_save(ctx, model, options_from("%s", options), h->output));
    OK(km_output_commit(ctx, h->output));
}

/* The features, the targets, and any weights. */
static const km_data *table_of(const problem *data)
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

static const km_options *options_for_table(const problem *data, const char *options)
{
    const size_t d = data->features;
    return options_from("%s target=%zu %s %s", options, d + 1, data->targets > 1 ? text_of("target=%zu", d + 2) : "",
                        data->weighted ? text_of("weight=%zu", d + data->targets + 1) : "");
}

/* `width` of the numbers that the table API gives for each row, after the first `skip`. */
static grid predict_table(const km_model *model, const problem *data, const char *options, size_t skip, size_t width)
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

static void assert_same_as_table(const problem *data, const char *options, const layout *layouts, size_t count,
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

/* sum coef K + bias, from the model's own arrays. */
static grid plain_decisions(const km_model *model, const problem *training, const problem *data)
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

/* For C-SVC with two classes, on every `step`th row. */
static void assert_optimal(const km_model *model, const problem *data, double cost, double tolerance, size_t step)
{
    const uint32_t *support = NULL;
    const double *values = NULL;
    double *alpha = zeroed(data->rows, sizeof *alpha), sum = 0;
    const size_t count = km_model_support(model, &support);
    km_model_coefficients(model, NULL, NULL, &values);
    for (size_t k = 0; k < count; sum += values[k++])
        alpha[support[k]] = values[k] * (2 * data->y[support[k]] - 1);
    assert_near(sum, 0, 1e-9 * cost);
    for (size_t i = 0; i < data->rows; i += step) {
        problem row = *data;
        row.rows = 1;
        row.x += i * data->features;
        const double margin = (2 * data->y[i] - 1) * plain_decisions(model, data, &row).values[0];
        assert_true(alpha[i] >= 0 && alpha[i] <= cost * data->weights[i]);
        assert_true(alpha[i] == cost * data->weights[i] || margin >= 1 - tolerance);
        assert_true(alpha[i] == 0 || margin <= 1 + tolerance);
    }
}

static void every_layout_gives_an_optimal_svm(void **state)
{
    (void)state;
    const problem data = make((problem){330, 3, 2, {RBF, 0.5}, .zeros = 0.5, .weighted = true});
    const problem test = in_floats(new_rows(&data, 40));
    problem unweighted = data;
    size_t empty_rows = 0;
    unweighted.weighted = false;
    unweighted = make(unweighted);
    for (const double *x = data.x; x < data.x + 3 * data.rows; x += 3)
        empty_rows += x[0] == 0 && x[1] == 0 && x[2] == 0;
    assert_true(empty_rows > 0);
    for (size_t k = 0; k < 2 * (size_t)LAYOUTS; k++) {
        const problem *own = k < LAYOUTS ? &unweighted : &data;
        const km_model *model = fit(borrow(own, layout_at(k % LAYOUTS)), "method=svc cost=2 kernel=rbf(0.5)");
        const grid expected = plain_decisions(model, own, &test);
        assert_int_equal(km_model_features(model), 3);
        assert_optimal(model, own, 2, 1e-3, 1);
        for (size_t other = 0; other < LAYOUTS; other++) /* dense models meet sparse rows, and the reverse */
            assert_grids_near(predict(model, &test, layout_at(other), KM_DECISIONS), expected, 1e-11);
    }
}

static void every_method_gives_the_model_of_the_table(void **state)
{
    (void)state;
    static const char *const of_classes[] = {
        "svc tolerance=1e-9",
        "nu-svc nu=0.4 tolerance=1e-9",
        "svc class-weight=balanced tolerance=1e-9",
        "logistic",
        "perceptron epochs=3",
        "knn classify",
        "krr classify",
        "lms classify epochs=5",
        "svc nystrom=20 tolerance=1e-9",
        "logistic fourier=16",
    };
    static const char *const of_values[] = {
        "svr tolerance=1e-9",
        "nu-svr tolerance=1e-9",
        "one-class tolerance=1e-9",
        "svdd tolerance=1e-9",
        "poisson",
        "gp",
        "gp tune kernel=rbf(ard)",
        "krr",
        "krr solver=cg tolerance=1e-12",
        "lms epochs=5",
        "knn",
        "lwr",
        "pca",
        "kmeans",
        "krr nystrom=20",
        "krr fourier=32",
        "pca nystrom=20",
        "svr fourier=16 tolerance=1e-9",
    };
    static const char *const of_two_values[] = {"krr", "gp", "lwr", "krr nystrom=20"};
    const char *covered = "";
    for (int weighted = 0; weighted < 2; weighted++) {
        const problem classes = make((problem){70, 4, 3, .zeros = 0.2, .weighted = weighted});
        const problem values = make((problem){60, 3, .zeros = 0.2, .weighted = weighted});
        const problem two_values = make((problem){40, 3, .targets = 2, .zeros = 0.2, .weighted = weighted});
        for (size_t i = 0; i < values.rows; i++) /* as poisson needs */
            values.y[i] = fabs(values.y[i]);
        const struct {
            const problem *data;
            const char *const *methods;
            size_t count;
        } kinds[] = {{&classes, of_classes, COUNT(of_classes)},
                     {&values, of_values, COUNT(of_values)},
                     {&two_values, of_two_values, COUNT(of_two_values)}};
        for (size_t k = 0; k < COUNT(kinds); k++)
            for (const char *const *method = kinds[k].methods; method < kinds[k].methods + kinds[k].count; method++) {
                assert_same_as_table(kinds[k].data, text_of("method=%s", *method), main_layouts, COUNT(main_layouts),
                                     1e-6);
                covered = text_of("%s|%s ", covered, *method);
            }
    }
    const km_option *option = NULL;
    OK(km_option_find(ctx, NULL, "method", &option));
    for (char *rest = text_of("%s", option->argument); rest;)
        assert_contains(covered, text_of("|%s ", strsep(&rest, "|")));
}

static double tent(void *user, const double *x, const double *z, size_t features)
{
    double sum = 0;
    (void)user;
    for (size_t k = 0; k < features; k++)
        sum += fabs(x[k] - z[k]) * (double)(k + 1);
    return exp(-sum / 4);
}

static void every_kind_of_kernel_gives_the_model_of_the_table(void **state)
{
    (void)state;
    static const char *const kernels[] = {
        "linear",
        "poly(2)",
        "laplacian",
        "matern(1.5)",
        "sigmoid(0.02)",
        "exp(-dist^3/50)",
        "normalize(linear+1)",
        "rbf(sigma=[1,2,3,4])",
        "laplacian(h=[4,3,2,1])",
        "periodic(7)",
        "x[2]*z[2]+rbf",
        "sum(cos(x-z))",
        "map(x[1],x[4]^2)+rbf",
        "rescale(rbf,1+x[3]^2)",
        "exp(-sum(abs(x-z)^3)/50)",
        "tent",
    };
    static const char *const scoped[] = {"on(rbf,2,4)", "on(linear,1)*on(rbf(sigma=[1,2]),3,4)", "on(tent,1,3)"};
    const problem data = make((problem){50, 4, .zeros = 0.3});
    OK(km_define_kernel(ctx, "tent", tent, NULL));
    for (size_t k = 0; k < COUNT(kernels) + COUNT(scoped); k++) {
        const char *kernel = k < COUNT(kernels) ? kernels[k] : scoped[k - COUNT(kernels)];
        assert_same_as_table(&data, text_of("method=krr lambda=3 kernel=%s", kernel), main_layouts, COUNT(main_layouts),
                             1e-9);
    }
}

/* An SVM works on a sparse copy of these, and its model is as dense as any other. */
static void dense_rows_that_are_mostly_zero_give_the_model_of_the_table(void **state)
{
    (void)state;
    static const char *const kernels[] = {"rbf(0.05)", "linear", "laplacian(0.05)", "x[3]*z[3]+on(rbf(0.1),1,2,5)"};
    for (size_t features = 80; features <= 640; features *= 8) {
        const problem classes = make((problem){150, features, 3, .zeros = 0.93, .weighted = true}),
                      values = make((problem){150, features, .zeros = 0.93});
        for (size_t k = 0; k < COUNT(kernels); k++)
            assert_same_as_table(
                k % 2 ? &values : &classes,
                text_of("method=%s scale=none tolerance=1e-9 kernel=%s", k % 2 ? "svr" : "svc", kernels[k]),
                main_layouts, 2, 1e-6);
        save(fit(borrow(&values, doubles), "method=svr"), "arrays.model", "");
        save(model_from(table_of(&values), options_for_table(&values, "method=svr scale=none")), "table.model", "");
        assert_grids_near(grid_in(run_ok("kmodel --points arrays.model").out, 1),
                          grid_in(run_ok("kmodel --points table.model").out, 1), 0);
    }
}

static void a_kernel_that_fails_mercers_test_is_warned_of(void **state)
{
    (void)state;
    const problem data = make((problem){50, 4, 2, .zeros = 0.3});
    for (size_t k = 0; k < 2 * COUNT(main_layouts); k++) {
        take_messages();
        fit(borrow(&data, main_layouts[k / 2]), k % 2 ? "method=svc kernel=tanh(dot-1)" : "method=svc kernel=l1");
        assert_contains(take_messages(), "the fit may be no optimum");
    }
}

static void a_precomputed_kernel_gives_the_same_model(void **state)
{
    (void)state;
    for (size_t k = 0; k < 2 * (size_t)LAYOUTS; k++) {
        const problem data = make((problem){40, 3, 3, {RBF, 0.5}, .weighted = k >= LAYOUTS});
        const problem test = in_floats(new_rows(&data, 9));
        const layout as = layout_at(k % LAYOUTS);
        problem gram = data, cross = test;
        gram.features = cross.features = data.rows;
        gram.x = plain_gram(&data, &data);
        cross.x = plain_gram(&test, &data);
        const km_model *model = fit(borrow(&gram, as), "method=svc tolerance=1e-9 kernel=precomputed");
        const km_model *direct = fit(borrow(&data, doubles), "method=svc tolerance=1e-9 kernel=rbf(0.5)");
        assert_grids_near(predict(model, &cross, as, KM_DECISIONS), plain_decisions(direct, &data, &test),
                          as.type == KM_FLOAT32 ? 1e-5 : 1e-7);
    }
}

/* The library converts 2^18 numbers of a view at a time. */
static void matrices_larger_than_a_batch_are_read_whole(void **state)
{
    (void)state;
    const problem wide = make((problem){700, 1100, 2, {RBF, 0.001}, .zeros = 0.1});
    const problem rare = make((problem){500, 2000, 2, {RBF, 0.02}, .zeros = 0.98});
    const problem linear = make((problem){1500, 400, 2, {LINEAR}, .zeros = 0.1});
    const problem test = in_floats(new_rows(&wide, 10));
    for (size_t k = 0; k < COUNT(main_layouts); k++) {
        const km_model *model = fit(borrow(&wide, main_layouts[k]), "method=svc kernel=rbf(0.001)");
        assert_optimal(model, &wide, 1, 1e-3, 23);
        assert_grids_near(predict(model, &test, main_layouts[k], KM_DECISIONS), plain_decisions(model, &wide, &test),
                          1e-11);
        assert_optimal(fit(borrow(&rare, main_layouts[k]), "method=svc kernel=rbf(0.02)"), &rare, 1, 1e-3, 23);
        assert_optimal(fit(borrow(&linear, main_layouts[k]), "method=svc cost=0.001 kernel=linear"), &linear, 0.001,
                       1e-3, 47);
    }
    assert_same_as_table(&wide, "method=krr solver=cg tolerance=1e-10", &floats, 1, 1e-8);
    assert_same_as_table(&wide, "method=krr nystrom=30", &floats, 1, 1e-8);
}

/* And it predicts for about 2^22 numbers at a time. */
static void long_matrices_are_predicted_whole(void **state)
{
    (void)state;
    const problem data = make((problem){6, 3, 3, {RBF, 0.5}, .zeros = 0.3}), test = in_floats(new_rows(&data, 200000));
    const km_model *model = fit(borrow(&data, floats), "method=svc kernel=rbf(0.5)");
    const grid expected = plain_decisions(model, &data, &test);
    for (size_t k = 0; k < COUNT(main_layouts); k++)
        assert_grids_near(predict(model, &test, main_layouts[k], KM_DECISIONS), expected, 1e-12);
}

static void every_result_of_a_classifier_is_the_tables(void **state)
{
    (void)state;
    static const double labels[] = {7, -2.5, 100, 0};
    static const char *const methods[] = {"method=svc probability", "method=logistic"};
    for (size_t k = 0; k < 2 * COUNT(methods); k++) {
        const problem data = make((problem){90, 3, k % 2 ? 4 : 2}), test = in_floats(new_rows(&data, 30));
        for (size_t i = 0; i < data.rows; i++)
            data.y[i] = labels[(size_t)data.y[i]];
        const km_model *model = fit(borrow(&data, floats), methods[k / 2]);
        const double *numbers = NULL;
        const char *const *names = NULL;
        assert_int_equal(km_model_classes(model, &numbers, &names), data.classes);
        assert_true(numbers[0] == -2.5 && numbers[data.classes - 1] == (k % 2 ? 100 : 7));
        assert_string_equal(names[0], "-2.5");
        const size_t scores = k % 2 ? 4 : 1;
        assert_grids_near(predict(model, &test, csr, KM_CLASS_SCORES),
                          predict_table(model, &test, "decision=class", 0, scores), 1e-12);
        assert_grids_near(predict(model, &test, csr, KM_PROBABILITIES),
                          predict_table(model, &test, "probability", 0, data.classes), 1e-12);
        const grid predictions = predict(model, &test, floats, KM_PREDICTIONS);
        const grid indices = predict(model, &test, floats, KM_CLASS_INDICES);
        const km_data *table = table_of(&test);
        api_handles *h = new_handles();
        OK(km_predictor_create(ctx, model, table, h->options = km_options_create(), &h->predictor));
        OK(km_predict(h->predictor, table));
        for (size_t i = 0; i < test.rows; i++) {
            assert_string_equal(names[(size_t)indices.values[i]], km_predicted_class(h->predictor, i));
            assert_true(numbers[(size_t)indices.values[i]] == predictions.values[i]);
        }
    }
}

static void the_other_results_follow_from_the_decisions(void **state)
{
    (void)state;
    const problem data = make((problem){60, 3, .zeros = 0.2}), test = in_floats(new_rows(&data, 30));
    for (size_t k = 0; k < COUNT(main_layouts); k++) {
        const layout as = main_layouts[k];
        const km_arrays *unlabelled = borrow_matrix(data.x, data.rows, data.features, as);
        const km_model *gp = fit(borrow(&data, as), "method=gp"), *pca = fit(unlabelled, "method=pca components=3");
        assert_grids_near(
            predict(gp, &test, as, KM_STANDARD_DEVIATIONS),
            predict_table(model_from(table_of(&data), options_for_table(&data, "method=gp")), &test, "std", 1, 1),
            1e-9);
        assert_grids_near(predict(gp, &test, as, KM_PREDICTIONS), predict(gp, &test, as, KM_DECISIONS), 0);
        assert_int_equal(km_result_width(pca, KM_PREDICTIONS), 3);
        assert_grids_near(predict(pca, &test, as, KM_PREDICTIONS), predict(pca, &test, as, KM_CLASS_SCORES), 0);

        const km_model *sphere = fit(unlabelled, "method=svdd"), *kmeans = fit(unlabelled, "method=kmeans clusters=3");
        const grid inside = predict(sphere, &test, as, KM_DECISIONS), near = predict(kmeans, &test, as, KM_DECISIONS);
        const grid signs = predict(sphere, &test, as, KM_PREDICTIONS);
        const grid flags = predict(sphere, &test, as, KM_CLASS_INDICES);
        const grid clusters = predict(kmeans, &test, as, KM_PREDICTIONS);
        for (size_t i = 0; i < test.rows; i++) {
            assert_true(signs.values[i] == (inside.values[i] > 0 ? 1 : -1));
            assert_true(flags.values[i] == (inside.values[i] > 0));
            for (size_t c = 0; c < 3; c++)
                assert_true(cell(near, i, (size_t)clusters.values[i] - 1) >= cell(near, i, c));
        }
    }
}

static grid held_out_of(const problem *data, const km_arrays *arrays, const char *options, double *score)
{
    const grid held_out = {data->rows, data->targets, zeroed(data->rows * data->targets, sizeof(double))};
    api_handles *h = new_handles();
    OK(km_cross_validate_arrays(ctx, arrays, options_from("%s", options), held_out.values, &h->report));
    *score = km_report_number(h->report, "cv.score");
    return held_out;
}

/* With as many folds as groups, each group is predicted by a fit to the others. */
static void held_out_predictions_come_from_the_other_groups(void **state)
{
    (void)state;
    static const int64_t names[] = {-5, INT64_MAX, (int64_t)1 << 32, 0};
    const problem problems[] = {make((problem){60, 3, 3, .zeros = 0.2, .weighted = true}),
                                make((problem){60, 3, .targets = 2, .zeros = 0.2, .weighted = true})};
    int64_t groups[60];
    for (size_t i = 0; i < COUNT(groups); i++)
        groups[i] = names[i / 3 % COUNT(names)];
    for (size_t k = 0; k < 2 * COUNT(main_layouts); k++) {
        const problem *data = &problems[k % 2];
        const char *method = k % 2 ? "method=krr" : "method=svc tolerance=1e-9";
        km_arrays *arrays = borrow(data, main_layouts[k / 2]);
        double score = 0;
        km_arrays_set_groups(arrays, groups);
        const grid held_out = held_out_of(data, arrays, text_of("%s cv=4", method), &score);
        for (size_t g = 0; g < COUNT(names); g++) {
            problem others = *data;
            others.weights = zeroed(data->rows, sizeof(double));
            for (size_t i = 0; i < data->rows; i++)
                others.weights[i] = groups[i] == names[g] ? 0 : data->weights[i];
            const grid expected = predict(fit(borrow(&others, doubles), method), data, doubles, KM_PREDICTIONS);
            for (size_t at = 0; at < data->rows * data->targets; at++)
                if (data->weights[at / data->targets] == 0)
                    assert_true(isnan(held_out.values[at]));
                else if (groups[at / data->targets] == names[g])
                    assert_near(held_out.values[at], expected.values[at], 1e-9);
        }
    }
}

static void held_out_inliers_are_one_for_each_row(void **state)
{
    (void)state;
    const problem data = make((problem){40, 2});
    double score = 0, inliers = 0;
    const grid held_out = held_out_of(&data, borrow_matrix(data.x, 40, 2, floats), "method=one-class nu=0.2", &score);
    for (size_t i = 0; i < data.rows; i++) {
        assert_true(fabs(held_out.values[i]) == 1);
        inliers += held_out.values[i] > 0;
    }
    assert_near(score, inliers / 40, 1e-12);
}

static void a_search_gives_the_scores_of_cross_validation(void **state)
{
    (void)state;
    const problem data = make((problem){80, 3, .zeros = 0.2});
    for (size_t k = 0; k < COUNT(main_layouts); k++) {
        const km_arrays *arrays = borrow(&data, main_layouts[k]);
        const km_model *model = fit(arrays, "method=krr cv=3 grid=lambda=0.1,1,10 grid=gamma=0.2,2");
        const char *const *names = NULL;
        const double *values = NULL, *scores = NULL;
        double best = INFINITY;
        assert_int_equal(km_model_search_axes(model, &names), 2);
        assert_int_equal(km_model_search_scores(model, &values, &scores), 6);
        for (size_t c = 0; c < 6; c++) {
            const char *options =
                text_of("method=krr cv=3 %s=%g %s=%g", names[0], values[2 * c], names[1], values[2 * c + 1]);
            double score = 0, squares = 0;
            const grid held_out = held_out_of(&data, arrays, options, &score);
            for (size_t i = 0; i < data.rows; i++)
                squares += pow(held_out.values[i] - data.y[i], 2);
            assert_near(score, sqrt(squares / (double)data.rows), 1e-12);
            assert_near(scores[c], score, 1e-9);
            best = fmin(best, score);
        }
        assert_near(km_report_number(report_of(model), "cv.score"), best, 1e-9);
        save(model, "searched.model", "");
        assert_int_equal(km_model_search_scores(load("searched.model"), NULL, NULL), 0);
    }
    const problem classes = make((problem){80, 3, 2, .zeros = 0.2, .weighted = true});
    assert_same_as_table(&classes, "method=svc tune cv=2 tolerance=1e-9", main_layouts, COUNT(main_layouts), 1e-6);
    assert_same_as_table(&data, "method=krr tune cv=loo", main_layouts, COUNT(main_layouts), 1e-6);
}

static grid last_column(grid table)
{
    const grid column = {table.rows, 1, zeroed(table.rows, sizeof(double))};
    for (size_t i = 0; i < table.rows; i++)
        column.values[i] = cell(table, i, table.columns - 1);
    return column;
}

static grid decisions_of_kpredict(const char *path, const char *model)
{
    return last_column(grid_in(run_ok("kpredict -q --decision --digits 17 %s %s", path, model).out, 1));
}

static void models_of_kfit_apply_their_scaling(void **state)
{
    (void)state;
    static const char *const fits[] = {
        "--target y1 --scale standard rows.csv",
        "--target y1 --scale minmax rows.csv",
        "--scale minmax rows.svm",
        "--target y1 --scale rank rows.csv",
        "--scale rank rows.svm",
        "--scale standard from_zero.svm",
        "from_zero.svm",
        "--model-format libsvm rows.svm",
    };
    const problem data = make((problem){50, 4, 2, .zeros = 0.4});
    write_table(&data, "rows.csv");
    write_sparse(&data, NULL, "rows.svm");
    run_ok("sed 's/ 1:/ 0:/; s/ 2:/ 1:/; s/ 3:/ 2:/; s/ 4:/ 3:/' rows.svm > from_zero.svm");
    for (size_t f = 0; f < COUNT(fits); f++) {
        const char *path = strrchr(fits[f], ' ') ? strrchr(fits[f], ' ') + 1 : fits[f];
        run_ok("kfit -q %s kfit.model", fits[f]);
        const grid expected = decisions_of_kpredict(path, "kfit.model");
        for (size_t k = 0; k < LAYOUTS; k++)
            assert_grids_near(predict(load("kfit.model"), &data, layout_at(k), KM_DECISIONS), expected, 1e-11);
    }
}

static void a_saved_model_serves_kpredict(void **state)
{
    (void)state;
    const problem data = make((problem){50, 4, 2, .zeros = 0.4});
    write_table(&data, "rows.csv");
    write_sparse(&data, NULL, "rows.svm");
    run_ok("tail -n +2 rows.csv | cut -d, -f2- > features.csv");
    for (size_t k = 0; k < 2 * COUNT(main_layouts); k++) {
        const layout as = main_layouts[k / 2];
        const km_model *model = fit(borrow(&data, as), "method=svc");
        save(model, "arrays.model", k % 2 ? "model-format=libsvm" : "");
        const grid expected = predict(model, &data, as, KM_DECISIONS);
        assert_grids_near(
            decisions_of_kpredict(k % 2 || as.order >= CSR32 ? "rows.svm" : "features.csv", "arrays.model"), expected,
            1e-11);
        assert_grids_near(predict(load("arrays.model"), &data, as, KM_DECISIONS), expected, 1e-11);
    }
}

static void a_first_column_that_counts_the_rows_is_kept(void **state)
{
    (void)state;
    const problem data = make((problem){40, 2, .kernel = {RBF, 0.1}});
    for (size_t i = 0; i < data.rows; i++)
        data.x[2 * i] = (double)i;
    take_messages();
    const km_model *model = fit(borrow(&data, doubles), "method=krr kernel=rbf(0.1)");
    assert_string_equal(take_messages(), "");
    assert_int_equal(km_model_features(model), 2);
    assert_grids_near(predict(model, &data, doubles, KM_PREDICTIONS), plain_decisions(model, &data, &data), 1e-12);
    assert_int_equal(km_model_features(model_from(table_of(&data), options_from("method=krr"))), 2);
}

static void empty_matrices_are_no_fault(void **state)
{
    (void)state;
    static const int32_t starts[5] = {0};
    static const double y[] = {1, 2, 3, 6};
    api_handles *none = new_handles(), *zeros = new_handles();
    double out[4] = {0};
    OK(km_arrays_dense(ctx, 0, 3, KM_FLOAT64, NULL, 0, 0, &none->arrays));
    OK(km_arrays_csr(ctx, 4, 3, KM_FLOAT32, NULL, KM_INT32, starts, NULL, &zeros->arrays));
    OK(km_arrays_set_targets(ctx, zeros->arrays, y, 1));
    km_array_predictor *predictor = predictor_of(fit(zeros->arrays, "method=krr"));
    OK(km_predict_arrays(predictor, none->arrays, KM_PREDICTIONS, NULL));
    OK(km_predict_arrays(predictor, zeros->arrays, KM_PREDICTIONS, out));
    assert_near(out[3], 3, 1e-12);
    REFUSED(km_fit_arrays(ctx, none->arrays, options_from("method=pca"), &none->model), "no rows");
}

static void bad_matrices_are_refused(void **state)
{
    (void)state;
    static const double x[] = {1, 2, NAN, 4};
    static const float infinite[] = {1, INFINITY};
    km_arrays *arrays = NULL;
    REFUSED(km_arrays_dense(ctx, 2, 2, KM_FLOAT64, x, 16, 8, &arrays), "entry (1, 0) of the matrix is nan");
    REFUSED(km_arrays_dense(ctx, 1, 2, KM_FLOAT32, infinite, 8, 4, &arrays), "entry (0, 1) of the matrix is inf");
    REFUSED(km_arrays_dense(ctx, 2, 2, KM_FLOAT64, NULL, 16, 8, &arrays), "values are NULL");
    REFUSED(km_arrays_dense(ctx, 2, 0, KM_FLOAT64, x, 16, 8, &arrays), "this is 2 x 0");
    REFUSED(km_arrays_dense(ctx, (size_t)1 << 31, 1, KM_FLOAT64, x, 0, 0, &arrays), "this is 2147483648 x 1");
    REFUSED(km_arrays_dense(ctx, 1, 2, (km_real_type)2, x, 16, 8, &arrays), "not KM_FLOAT64 or KM_FLOAT32");
    static const struct {
        int32_t starts[3], indices[3];
        const char *words;
    } cases[] = {
        {{0, 2, 1}, {0, 1, 2}, "starts[1] and the next"},
        {{-1, 0, 1}, {0, 1, 2}, "starts[0] and the next"},
        {{0, 2, 2}, {1, 1, 0}, "indices[1] is 1"},
        {{0, 2, 2}, {2, 0, 0}, "indices[1] is 0"},
        {{0, 1, 2}, {0, 5, 0}, "indices[1] is 5"},
        {{0, 1, 2}, {-1, 0, 0}, "indices[0] is -1"},
        {{0, 1, 3}, {0, 1, 4}, "entry (1, 4) of the matrix is nan"},
    };
    for (size_t k = 0; k < COUNT(cases); k++)
        REFUSED(km_arrays_csr(ctx, 2, 5, KM_FLOAT64, x, KM_INT32, cases[k].starts, cases[k].indices, &arrays),
                cases[k].words);
    const int64_t starts[] = {0, 1}, far[] = {(int64_t)1 << 32};
    REFUSED(km_arrays_csr(ctx, 1, 5, KM_FLOAT64, x, KM_INT64, starts, far, &arrays), "indices[0] is 4294967296");
    REFUSED(km_arrays_csr(ctx, 1, 5, KM_FLOAT64, x, KM_INT64, NULL, starts, &arrays), "are NULL");
    REFUSED(km_arrays_csr(ctx, 1, 5, KM_FLOAT64, x, KM_INT64, starts, NULL, &arrays), "are NULL");
    REFUSED(km_arrays_csr(ctx, 1, 5, KM_FLOAT64, NULL, KM_INT64, starts, starts, &arrays), "are NULL");
    REFUSED(km_arrays_csr(ctx, 1, 5, KM_FLOAT64, x, (km_index_type)2, starts, starts, &arrays), "not KM_INT32");
    assert_null(arrays);
}

static void bad_fits_are_refused(void **state)
{
    (void)state;
    static const double x[] = {1, 2, 3, 4, 5, 6}, y[] = {0, 1, 1, 0, 0, 1}, zeros[3] = {0};
    km_arrays *arrays = borrow_matrix(x, 3, 2, doubles);
    km_model *model = NULL;
    REFUSED(km_arrays_set_targets(ctx, arrays, y, 0), "and not 0");
    REFUSED(km_arrays_set_targets(ctx, arrays, (const double[]){0, NAN, 1}, 1), "targets[1] is nan");
    REFUSED(km_arrays_set_weights(ctx, arrays, (const double[]){1, 1, -1}), "weights[2] is -1");
    REFUSED(km_arrays_set_weights(ctx, arrays, (const double[]){INFINITY, 1, 1}), "weights[0] is inf");
    static const double three_classes[COUNT(y)] = {0, 1, 2};
    static const struct {
        const double *targets;
        size_t width;
        const double *weights;
        const char *options, *words;
    } cases[] = {
        {y, 1, NULL, "", "give the option \"method\""},
        {y, 1, NULL, "method=svc target=1", "--target names a table's columns"},
        {y, 1, NULL, "method=svc group=1", "--group names a table's columns"},
        {y, 1, NULL, "method=svc scale=standard", "--scale would need a copy"},
        {y, 1, NULL, "method=svc kernel=precomputed", "must be square"},
        {y, 1, NULL, "method=svc kernel=spectrum(2)", "spectrum"},
        {y, 1, NULL, "method=svc kernel=x[3]*z[3]", "3"},
        {y, 1, NULL, "method=krr model-format=libsvm", "libsvm"},
        {y, 1, zeros, "method=svc", "no row has a weight above 0"},
        {y, 1, y, "method=svc", "every row has the class 1"},
        {three_classes, 2, NULL, "method=svc", "classes need one target"},
        {y, 2, NULL, "method=svr", "one target"},
        {NULL, 0, NULL, "method=krr", "needs targets"},
        {NULL, 0, NULL, "method=one-class tune", "known outliers"},
    };
    for (size_t k = 0; k < COUNT(cases); k++) {
        OK(km_arrays_set_targets(ctx, arrays, cases[k].targets, cases[k].width));
        OK(km_arrays_set_weights(ctx, arrays, cases[k].weights));
        REFUSED(km_fit_arrays(ctx, arrays, options_from("%s", cases[k].options), &model), cases[k].words);
        assert_null(model);
    }
    const problem many = make((problem){1001, 1, 1001});
    REFUSED(km_fit_arrays(ctx, borrow(&many, floats), options_from("method=svc"), &model), "limit of 1000");
    const problem negative = make((problem){40, 2});
    REFUSED(km_fit_arrays(ctx, borrow(&negative, floats), options_from("method=poisson"), &model), "needs counts");
}

static void results_that_a_model_lacks_are_refused(void **state)
{
    (void)state;
    const problem data = make((problem){20, 3, 2});
    const km_arrays *arrays = borrow(&data, floats);
    km_array_predictor *svc = predictor_of(fit(arrays, "method=svc")), *krr = predictor_of(fit(arrays, "method=krr"));
    double out[40];
    for (size_t columns = 2; columns <= 4; columns += 2)
        REFUSED(km_predict_arrays(svc, borrow_matrix(data.x, 5, columns, csr), KM_PREDICTIONS, out),
                text_of("has %zu columns, but the model has 3 features", columns));
    REFUSED(km_predict_arrays(svc, arrays, (km_result)6, out), "6 is no km_result");
    REFUSED(km_predict_arrays(svc, arrays, KM_PROBABILITIES, out), "no probabilities");
    REFUSED(km_predict_arrays(krr, arrays, KM_PROBABILITIES, out), "needs a model of classes");
    REFUSED(km_predict_arrays(krr, arrays, KM_CLASS_INDICES, out), "needs a model of classes");
    REFUSED(km_predict_arrays(krr, arrays, KM_STANDARD_DEVIATIONS, out), "needs a gp model");

    const km_data *words =
        data_from("a,b,c,colour,label\n1,2,5,red,no\n3,1,4,blue,yes\n0,7,2,red,no\n8,3,3,blue,yes\n");
    km_array_predictor *refused = NULL, *named = predictor_of(model_from(words, options_from("ignore=colour")));
    REFUSED(km_array_predictor_create(ctx, model_from(words, options_from(" ")), &refused), "\"colour\" is no number");
    assert_null(refused);
    REFUSED(km_predict_arrays(named, arrays, KM_PREDICTIONS, out), "classes are words");
    OK(km_predict_arrays(named, borrow_matrix((const double[]){8, 3, 3}, 1, 3, floats), KM_CLASS_INDICES, out));
    assert_true(out[0] == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_an_optimal_svm),
        cmocka_unit_test(every_method_gives_the_model_of_the_table),
        cmocka_unit_test(every_kind_of_kernel_gives_the_model_of_the_table),
        cmocka_unit_test(dense_rows_that_are_mostly_zero_give_the_model_of_the_table),
        cmocka_unit_test(a_kernel_that_fails_mercers_test_is_warned_of),
        cmocka_unit_test(a_precomputed_kernel_gives_the_same_model),
        cmocka_unit_test(matrices_larger_than_a_batch_are_read_whole),
        cmocka_unit_test(long_matrices_are_predicted_whole),
        cmocka_unit_test(every_result_of_a_classifier_is_the_tables),
        cmocka_unit_test(the_other_results_follow_from_the_decisions),
        cmocka_unit_test(held_out_predictions_come_from_the_other_groups),
        cmocka_unit_test(held_out_inliers_are_one_for_each_row),
        cmocka_unit_test(a_search_gives_the_scores_of_cross_validation),
        cmocka_unit_test(models_of_kfit_apply_their_scaling),
        cmocka_unit_test(a_saved_model_serves_kpredict),
        cmocka_unit_test(a_first_column_that_counts_the_rows_is_kept),
        cmocka_unit_test(empty_matrices_are_no_fault),
        cmocka_unit_test(bad_matrices_are_refused),
        cmocka_unit_test(bad_fits_are_refused),
        cmocka_unit_test(results_that_a_model_lacks_are_refused),
    };
    use_plain_fits();
    return RUN_WITH_CONTEXT(tests);
}
