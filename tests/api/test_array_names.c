/* What arrays can tell a model beyond their numbers, and what an SVM tells of its pairs. */
#include "support/api.h"

#include <math.h>

enum { ROWS = 6 };
static const double rows[ROWS][2] = {{0, 1}, {1, 1}, {4, 0}, {5, 0}, {9, 3}, {8, 3}},
                    positions[ROWS] = {2, 2, 0, 0, 1, 1};

static km_arrays *borrowed(void)
{
    api_handles *own = new_handles();
    OK(km_arrays_dense(ctx, ROWS, 2, KM_FLOAT64, rows, sizeof rows[0], sizeof(double), &own->arrays));
    OK(km_arrays_set_targets(ctx, own->arrays, positions, 1));
    return own->arrays;
}

static void kpredict_uses_the_names(void **state)
{
    (void)state;
    const char *const columns[] = {"a", "A", "kind"}, *const classes[] = {"1", "01", "x"};
    api_handles *own = new_handles();
    km_arrays *arrays = borrowed();
    OK(km_arrays_set_names(ctx, arrays, columns, 3));
    OK(km_arrays_set_classes(ctx, arrays, classes, 3));
    OK(km_fit_arrays(ctx, arrays, options_from("method=svc cost=10"), &own->model));
    OK(km_output_open(ctx, "model", &own->output));
    OK(km_model_save(ctx, own->model, options_from("quiet"), own->output));
    OK(km_output_commit(ctx, own->output));
    assert_string_equal(run_ok("printf 'A,a\\n1,0\\n0,4\\n3,9\\n' | kpredict - model").out, "x\n1\n01\n");
}

static void names_may_be_padded_and_classes_text(void **state)
{
    (void)state;
    const char *const columns[] = {" a", "b ", "kind"}, *const classes[] = {"007", "010", "2"};
    const double *numbers = NULL;
    api_handles *handles = new_handles();
    km_arrays *arrays = borrowed();
    OK(km_arrays_set_names(ctx, arrays, columns, 3));
    OK(km_arrays_set_text_classes(ctx, arrays, classes, 3));
    OK(km_fit_arrays(ctx, arrays, options_from("method=svc cost=10"), &handles->model));
    assert_int_equal(km_model_classes(handles->model, &numbers, NULL), 3);
    assert_true(isnan(numbers[0]));
    OK(km_output_open(ctx, "model", &handles->output));
    OK(km_model_save(ctx, handles->model, options_from("quiet"), handles->output));
    OK(km_output_commit(ctx, handles->output));
    assert_string_equal(run_ok("printf 'b,a\\n1,0\\n0,4\\n3,9\\n' | kpredict - model").out, "2\n007\n010\n");
}

static void faulty_names_are_refused(void **state)
{
    (void)state;
    km_model *model = NULL;
    const km_options *options = options_from("method=svc");
    const char *const repeated[] = {"a", "a", "b"};
    km_arrays *arrays = borrowed();
    REFUSED(km_arrays_set_names(ctx, arrays, (const char *const[]){"a", NULL}, 2), "names[1]");
    OK(km_arrays_set_names(ctx, arrays, repeated, 2));
    REFUSED(km_fit_arrays(ctx, arrays, options, &model), "2 names for 3");
    OK(km_arrays_set_names(ctx, arrays, repeated, 3));
    REFUSED(km_fit_arrays(ctx, arrays, options, &model), "two columns");
    arrays = borrowed();
    OK(km_arrays_set_classes(ctx, arrays, repeated, 2));
    REFUSED(km_fit_arrays(ctx, arrays, options, &model), "not the position");
    OK(km_arrays_set_classes(ctx, arrays, repeated, 3));
    REFUSED(km_fit_arrays(ctx, arrays, options, &model), "the same name");
}

static void the_variance_is_of_all_entries(void **state)
{
    (void)state;
    km_arrays *arrays = borrowed();
    const double weights[ROWS] = {3, 0, 1};
    double variance = 0;
    OK(km_arrays_variance(ctx, arrays, &variance));
    assert_near(variance, 207.0 / 12 - pow(35.0 / 12, 2), 1e-13);
    OK(km_arrays_set_weights(ctx, arrays, weights));
    OK(km_arrays_variance(ctx, arrays, &variance));
    assert_near(variance, 19.0 / 8 - pow(7.0 / 8, 2), 1e-13);
}

static void each_pair_has_its_steps_and_its_sigmoid(void **state)
{
    (void)state;
    api_handles *own = new_handles();
    const size_t *steps = NULL;
    const double *sigmoids = NULL;
    OK(km_fit_arrays(ctx, borrowed(), options_from("method=svc probability"), &own->model));
    OK(km_model_report(ctx, own->model, &own->report));
    assert_int_equal(km_model_iterations(own->model, &steps), 3);
    assert_near((double)(steps[0] + steps[1] + steps[2]), km_report_number(own->report, "iterations"), 0);
    assert_int_equal(km_model_sigmoids(own->model, &sigmoids), 3);
    assert_true(isfinite(sigmoids[5]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kpredict_uses_the_names), cmocka_unit_test(names_may_be_padded_and_classes_text),
        cmocka_unit_test(faulty_names_are_refused), cmocka_unit_test(the_variance_is_of_all_entries),
        cmocka_unit_test(each_pair_has_its_steps_and_its_sigmoid)};
    return RUN_WITH_CONTEXT(tests);
}
