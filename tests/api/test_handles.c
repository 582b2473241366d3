/* Public calls refuse handles that do not fit together, and read nothing outside them. */
#include "support/api.h"
#include "support/problem.h"

#include <math.h>

static const char named[] = "a,b,label\n1,5,no\n2,3,no\n7,1,yes\n9,2,yes\n4,4,no\n";
static const char sparse[] = "0 1:1 2:5\n0 1:2 2:3\n1 1:7 2:1\n1 1:9 2:2\n";

/* The last column is a class. */
static const km_data *numbers(size_t rows, size_t columns)
{
    const problem data = make_problem((problem){rows, columns});
    api_handles *h = new_handles();
    for (size_t i = 0; i < rows; i++)
        data.x[(i + 1) * columns - 1] = (double)(i % 2);
    OK(km_data_from_numbers(ctx, rows, columns, data.x, NULL, &h->data));
    return h->data;
}

static km_predictor *predictor_for(const km_data *heading, const char *options)
{
    const km_model *model = model_from(heading, options_from("method=svc"));
    const km_options *parsed = options_from("%s", options);
    api_handles *h = new_handles();
    OK(km_predictor_create(ctx, model, heading, parsed, &h->predictor));
    return h->predictor;
}

static km_output *buffer(void)
{
    api_handles *h = new_handles();
    OK(km_output_open_buffer(ctx, &h->output));
    return h->output;
}

/* A file's columns, with no rows. */
static const km_data *heading_of(const char *text)
{
    const km_options *options = options_from(" ");
    api_handles *h = new_handles();
    write_file("heading", text);
    OK(km_reader_open(ctx, "heading", options, NULL, &h->reader));
    return km_reader_heading(h->reader);
}

static void assert_refused_by_predictor(const km_data *heading, const km_data *other, const char *words)
{
    km_predictor *predictor = predictor_for(heading, "keep=1");
    bool *stored = zeroed(km_data_rows(other), sizeof *stored);
    REFUSED(km_predict(predictor, other), words);
    assert_int_equal(km_predicted_rows(predictor), 0);
    OK(km_predict(predictor, heading));
    REFUSED(km_predictor_write(predictor, other, buffer()), words);
    REFUSED(km_predictor_write_header(predictor, other, buffer()), words);
    REFUSED(km_predictor_find_stored(predictor, other, stored), words);
}

static void a_predictor_refuses_other_columns(void **state)
{
    (void)state;
    assert_refused_by_predictor(numbers(8, 2000), numbers(8, 2),
                                "has 2 columns, but the predictor was made for a heading of 2000");
    assert_refused_by_predictor(numbers(8, 6), numbers(8, 2), "a heading of 6");
    assert_refused_by_predictor(numbers(8, 2), numbers(8, 6), "a heading of 2");
    assert_refused_by_predictor(data_from(named), data_from("b,a,label\n5,1,no\n"), "has \"b\" as column 1");
    assert_refused_by_predictor(data_from(named), data_from(sparse), "is sparse, but");
    assert_refused_by_predictor(data_from(sparse), numbers(4, 1), "is a table, but");
}

static void a_predictor_for_an_empty_file_takes_no_rows(void **state)
{
    (void)state;
    const km_data *data = data_from(named), *empty = heading_of("");
    const km_model *model = model_from(data, options_from(" "));
    const km_options *options = options_from("decision");
    api_handles *h = new_handles();
    size_t column = 0;
    OK(km_predictor_create(ctx, model, empty, options, &h->predictor));
    OK(km_predictor_write_header(h->predictor, empty, buffer()));
    REFUSED(km_predict(h->predictor, data), "but the predictor was made for");
    assert_true(km_predictor_use(h->predictor, 0) == KM_USE_NONE && !km_predictor_target(h->predictor, 0, &column));
    REFUSED(km_predictor_create(ctx, model, numbers(4, 7), options, &new_handles()->predictor), "columns");
}

static void rows_and_columns_out_of_range_give_nothing(void **state)
{
    (void)state;
    const km_data *kinds[] = {data_from(named), numbers(5, 3), data_from(sparse), heading_of(named)};
    const size_t places[][2] = {{5, 0}, {0, 3}, {(size_t)1 << 40, 0}, {0, (size_t)1 << 40}};
    for (size_t k = 0; k < COUNT(kinds) * COUNT(places); k++) {
        const km_data *data = kinds[k / COUNT(places)];
        const size_t row = places[k % COUNT(places)][0], column = places[k % COUNT(places)][1];
        const uint32_t *indices = NULL;
        const double *values = NULL;
        char spare[KM_NUMBER_SIZE];
        assert_string_equal(km_data_cell(data, row, column, spare), "");
        assert_true(isnan(km_data_value(data, row, column)) && km_data_missing(data, row, column));
        assert_true(row ? !km_data_items(data, row, &indices, &values) : !km_data_name(data, column));
    }
    km_predictor *predictor = predictor_for(kinds[0], "decision keep=a");
    size_t column = 0;
    OK(km_predict(predictor, kinds[0]));
    assert_true(km_predicted_class(predictor, 4) && isfinite(km_predicted_number(predictor, 4, 0)));
    assert_null(km_predicted_class(predictor, 5));
    assert_true(isnan(km_predicted_number(predictor, 5, 0)) && isnan(km_predicted_number(predictor, 4, 1)));
    assert_true(km_predictor_use(predictor, 3) == KM_USE_NONE && !km_predictor_target(predictor, 1, &column));
    REFUSED(km_predictor_write(predictor, data_from("a,b,label\n1,5,no\n"), buffer()), "1 rows, but 5 were");

    const km_options *options = options_from(" ");
    api_handles *h = new_handles();
    OK(km_operator_create(ctx, kinds[0], NULL, options, &h->matrix));
    assert_int_equal(km_operator_origin(h->matrix, 5), SIZE_MAX);
    REFUSED(km_operator_block(h->matrix, 1, SIZE_MAX, 0, 1, NULL), "outside the matrix");
    REFUSED(km_model_write_part(ctx, model_from(kinds[0], options), (km_model_part)3, options, buffer()), "3 is no");
}

static void a_heading_is_no_data_to_learn_from(void **state)
{
    (void)state;
    const char *const texts[] = {named, sparse, ""};
    const km_options *plain = options_from(" ");
    km_model *model = NULL;
    km_operator *matrix = NULL;
    km_report *report = NULL;
    for (size_t k = 0; k < COUNT(texts); k++) {
        const km_data *heading = heading_of(texts[k]), *data = data_from(*texts[k] ? texts[k] : named);
        REFUSED(km_fit(ctx, heading, plain, &model), "no rows");
        REFUSED(km_cross_validate(ctx, heading, plain, &report), "no rows");
        REFUSED(km_operator_create(ctx, heading, NULL, plain, &matrix), "no rows");
        REFUSED(km_operator_create(ctx, data, heading, plain, &matrix), "no rows");
        REFUSED(km_gram_write(ctx, heading, NULL, plain, buffer(), &report), "no rows");
        REFUSED(km_mercer_kernel(ctx, heading, plain, NULL, &report), "no rows");
        REFUSED(km_mercer_matrix(ctx, heading, plain, NULL, &report), "no rows");
        REFUSED(km_mmd(ctx, heading, heading, plain, &report), "rows");
        REFUSED(km_mmd(ctx, data, heading, plain, &report), *texts[k] ? "two rows or more" : "heading");
        REFUSED(km_mmd(ctx, heading, data, plain, &report), *texts[k] ? "two rows or more" : "heading");
        REFUSED(km_hsic(ctx, heading, options_from("x=1 y=2"), &report), texts[k] == sparse ? "libsvm" : "four rows");
        assert_true(!model && !matrix && !report);
    }
    api_handles *h = new_handles(); /* but it has a matrix with other data, of no rows */
    OK(km_operator_create(ctx, heading_of(named), data_from(named), plain, &h->matrix));
    assert_true(km_operator_rows(h->matrix) == 0 && km_operator_columns(h->matrix) == 5);
}

static void two_sets_of_data_must_have_the_same_columns(void **state)
{
    (void)state;
    const km_options *plain = options_from(" ");
    const km_data *wide = numbers(8, 2000), *narrow = numbers(8, 2);
    km_operator *matrix = NULL;
    km_report *report = NULL;
    REFUSED(km_operator_create(ctx, narrow, wide, plain, &matrix), "columns");
    REFUSED(km_operator_create(ctx, wide, narrow, plain, &matrix), "columns");
    REFUSED(km_operator_create(ctx, data_from(sparse), wide, plain, &matrix), "libsvm");
    REFUSED(km_gram_write(ctx, narrow, wide, plain, buffer(), &report), "columns");
    REFUSED(km_mmd(ctx, narrow, wide, plain, &report), "columns");
    REFUSED(km_mmd(ctx, wide, narrow, plain, &report), "columns");
    REFUSED(km_mmd(ctx, narrow, data_from(sparse), plain, &report), "one format");
    REFUSED(km_hsic(ctx, narrow, options_from("x=1 y=3"), &report), "3");
    REFUSED(km_mercer_matrix(ctx, narrow, plain, NULL, &report), "must be square");
    REFUSED(km_mercer_matrix(ctx, data_from(sparse), plain, NULL, &report), "libsvm");
    REFUSED(km_mercer_kernel(ctx, narrow, options_from("repair=clip"), NULL, &report), "--repair needs");
    assert_true(!matrix && !report);
}

/* Every entry of K is finite, but their sums overflow, and then meet infinities of the other sign. */
static void a_solve_whose_gradients_are_nan_is_an_error(void **state)
{
    (void)state;
    static const char *const fits[] = {"method=nu-svc kernel=1e308*rbf(0.01)",
                                       "method=svc cost=1e100 kernel=-1e300*rbf",
                                       "method=one-class kernel=1e308*rbf(0.01)"};
    const km_data *data = numbers(400, 3);
    km_model *model = NULL;
    for (size_t k = 0; k < COUNT(fits); k++) {
        assert_int_equal(km_fit(ctx, data, options_from("%s", fits[k]), &model), KM_ENUMERIC);
        assert_contains(km_context_error(ctx), "the fit overflowed");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_predictor_refuses_other_columns),
        cmocka_unit_test(a_predictor_for_an_empty_file_takes_no_rows),
        cmocka_unit_test(rows_and_columns_out_of_range_give_nothing),
        cmocka_unit_test(a_heading_is_no_data_to_learn_from),
        cmocka_unit_test(two_sets_of_data_must_have_the_same_columns),
        cmocka_unit_test(a_solve_whose_gradients_are_nan_is_an_error),
    };
    return RUN_WITH_CONTEXT(tests);
}
