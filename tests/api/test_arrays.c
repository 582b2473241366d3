/* Fits through the array API, against plain loops and against the table API on the same numbers. */
#include "api/borrowed.h"

#include <math.h>
#include <string.h>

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
    };
    use_plain_fits();
    return RUN_WITH_CONTEXT(tests);
}
