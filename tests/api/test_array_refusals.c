/* What the array API refuses. */
#include "api/borrowed.h"

#include <math.h>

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
    REFUSED(km_predict_arrays(svc, arrays, (km_result)7, out), "7 is no km_result");
    REFUSED(km_predict_arrays(svc, arrays, KM_P_VALUES, out), "--false-alarm");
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
        cmocka_unit_test(empty_matrices_are_no_fault),
        cmocka_unit_test(bad_matrices_are_refused),
        cmocka_unit_test(bad_fits_are_refused),
        cmocka_unit_test(results_that_a_model_lacks_are_refused),
    };
    use_plain_fits();
    return RUN_WITH_CONTEXT(tests);
}
