/* The public calls, on nothing but memory, against files and plain loops. */
#include "support/api.h"
#include "support/problem.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum { ROWS = 90, FEATURES = 3, COLUMNS = FEATURES + 1 };

static problem source;
static double table[ROWS][COLUMNS]; /* the class is last */

static int start(void **state)
{
    source = make_problem((problem){ROWS, FEATURES, 3, {LAPLACIAN, 0.5}, .zeros = 0.3});
    for (size_t i = 0; i < ROWS; i++) {
        memcpy(table[i], source.x + i * FEATURES, FEATURES * sizeof(double));
        table[i][FEATURES] = source.y[i];
    }
    return start_api(state);
}

/* Names and values in turn. */
static km_options *options_of(km_context *own, const char *const *words)
{
    km_options *options = km_options_create();
    for (; *words; words += 2)
        assert_int_equal(km_options_set(own, options, words[0], words[1]), KM_OK);
    return options;
}

#define OPTIONS(...) options_of(ctx, (const char *const[]){__VA_ARGS__, NULL})

/* Fits, saves to memory, loads, and gives the first decision for each row. Frees the data and the options. */
static km_status round_trip(km_context *own, km_data *data, km_options *options, double *decisions)
{
    km_model *fitted = NULL, *loaded = NULL;
    km_output *buffer = NULL;
    km_predictor *predictor = NULL;
    size_t size = 0;
    const bool done = !km_fit(own, data, options, &fitted) && !km_output_open_buffer(own, &buffer) &&
                      !km_model_save(own, fitted, options, buffer) && !km_output_commit(own, buffer);
    const char *bytes = done ? km_output_bytes(buffer, &size) : NULL;
    const bool predicted = done && !km_model_from_bytes(own, bytes, size, &loaded) &&
                           !km_options_set(own, options, "decision", NULL) &&
                           !km_predictor_create(own, loaded, data, options, &predictor) && !km_predict(predictor, data);
    for (size_t i = 0; predicted && i < km_predicted_rows(predictor); i++)
        decisions[i] = km_predicted_number(predictor, i, 0);
    km_predictor_free(predictor);
    km_output_free(buffer);
    km_model_free(fitted);
    km_model_free(loaded);
    km_options_free(options);
    km_data_free(data);
    return predicted ? KM_OK : KM_EDATA;
}

static km_data *from_table(void)
{
    km_data *data = NULL;
    OK(km_data_from_numbers(ctx, ROWS, COLUMNS, &table[0][0], (const char *const[]){"a", "b", "c", "label"}, &data));
    return data;
}

static km_data *from_cells(void)
{
    const char *cells[ROWS * COLUMNS];
    km_data *data = NULL;
    for (size_t k = 0; k < COUNT(cells); k++)
        cells[k] = text_of("%.17g", table[k / COLUMNS][k % COLUMNS]);
    OK(km_data_from_cells(ctx, ROWS, COLUMNS, cells, NULL, &data));
    return data;
}

static km_data *from_sparse(void)
{
    size_t starts[ROWS + 1] = {0}, count = 0;
    uint32_t indices[ROWS * FEATURES];
    double values[ROWS * FEATURES];
    km_data *data = NULL;
    for (size_t i = 0; i < ROWS; starts[++i] = count)
        for (uint32_t k = 0; k < FEATURES; k++) {
            indices[count] = k + 1;
            values[count] = table[i][k];
            count += table[i][k] != 0;
        }
    OK(km_data_from_sparse(ctx, ROWS, source.y, starts, indices, values, &data));
    return data;
}

static km_data *from_bytes(void)
{
    km_options *options = km_options_create();
    km_data *data = NULL;
    const char *text = read_file("train.svm");
    OK(km_data_from_bytes(ctx, text, strlen(text), options, &data));
    km_options_free(options);
    return data;
}

static double laplacian(void *gamma, const double *x, const double *z, size_t features)
{
    double sum = 0;
    for (size_t k = 0; k < features; k++)
        sum += fabs(x[k] - z[k]);
    return exp(-*(double *)gamma * sum);
}

static void every_way_in_gives_the_model_of_the_tools(void **state)
{
    (void)state;
    static double gamma = 0.5;
    km_data *(*const makers[])(void) = {from_table, from_cells, from_sparse, from_bytes};
    write_sparse(&source, NULL, "train.svm");
    const grid expected = grid_in(
        run_ok("kfit -q -e 1e-9 --kernel 'laplacian(0.5)' train.svm m && kpredict --decision train.svm m").out, 1);
    OK(km_define_kernel(ctx, "mine", laplacian, &gamma));
    for (size_t k = 0; k < 2 * COUNT(makers); k++) {
        double decisions[ROWS] = {0};
        OK(round_trip(ctx, makers[k / 2](),
                      OPTIONS("kernel", k % 2 ? "mine" : "laplacian(0.5)", "scale", "none", "tolerance", "1e-9"),
                      decisions));
        for (size_t i = 0; i < ROWS; i++)
            assert_near(decisions[i], cell(expected, i, 1), 1e-7);
    }
}

static void blocks_are_parts_of_the_matrix(void **state)
{
    (void)state;
    const double *plain = plain_gram(&source, &source);
    double block[7][5], means[ROWS] = {0}, mean = 0;
    for (size_t k = 0; k < (size_t)ROWS * ROWS; k++) {
        means[k / ROWS] += plain[k] / ROWS;
        mean += plain[k] / ROWS / ROWS;
    }
    for (int centred = 0; centred < 2; centred++) {
        km_data *data = from_table();
        km_options *options = OPTIONS("target", "label", "kernel", "laplacian(0.5)", centred ? "center" : NULL, NULL);
        km_operator *matrix = NULL;
        OK(km_operator_create(ctx, data, NULL, options, &matrix));
        km_data_free(data);
        assert_true(km_operator_rows(matrix) == ROWS && km_operator_columns(matrix) == ROWS);
        OK(km_operator_block(matrix, 83, 7, 11, 5, &block[0][0]));
        for (size_t i = 83; i < 90; i++)
            for (size_t j = 11; j < 16; j++)
                assert_near(block[i - 83][j - 11], plain[i * ROWS + j] + centred * (mean - means[i] - means[j]), 1e-13);
        REFUSED(km_operator_block(matrix, 84, 7, 0, 5, &block[0][0]), "outside the matrix");
        const uint32_t picked[] = {40, 3, ROWS};
        REFUSED(km_operator_pick(matrix, picked, 1, picked, 3, *block), centred ? "in blocks" : "outside the matrix");
        if (!centred) {
            OK(km_operator_pick(matrix, picked, 1, picked, 2, *block));
            assert_near(block[0][1], plain[40 * ROWS + 3], 1e-13);
        }
        km_operator_free(matrix);
        km_options_free(options);
    }
}

/* A triangle, and a path of three nodes: their labels are alike, and at one step only the path's middle is. */
static void graphs_come_from_lists(void **state)
{
    (void)state;
    const uint32_t owners[] = {0, 0, 0, 1, 1, 1}, ends[] = {0, 1, 1, 2, 2, 0, 3, 4, 4, 5, 5, 4}, astray[] = {2, 3};
    km_options *options = OPTIONS("kernel", "wl(1)");
    km_data *data = NULL;
    km_operator *matrix = NULL;
    double values[4];
    REFUSED(km_data_from_graphs(ctx, 2, NULL, 6, owners, NULL, 1, astray, &data), "one graph");
    OK(km_data_from_graphs(ctx, 2, (const char *const[]){"ring", "line"}, 6, owners, NULL, 6, ends, &data));
    OK(km_operator_create(ctx, data, NULL, options, &matrix));
    OK(km_operator_block(matrix, 0, 2, 0, 2, values));
    assert_memory_equal(values, ((const double[]){9 + 9, 9 + 3, 9 + 3, 9 + 5}), sizeof values);
    km_operator_free(matrix);
    km_data_free(data);
    km_options_free(options);
}

static double within_one(void *user, const double *x, const double *z, size_t features)
{
    (void)user;
    (void)features;
    return fabs(x[0] - z[0]) < 1;
}

static void a_function_is_tested_and_never_proved(void **state)
{
    (void)state;
    static double gamma = 1;
    static const char *const verdicts[][2] = {{"box", "failed"}, {"on(tent, 2) + rbf", "passed"}};
    km_data *data = from_table();
    OK(km_define_kernel(ctx, "box", within_one, NULL));
    OK(km_define_kernel(ctx, "tent", laplacian, &gamma));
    for (size_t k = 0; k < 4; k++) {
        km_options *options = OPTIONS("kernel", verdicts[k % 2][0]);
        km_report *report = NULL;
        OK(km_mercer_kernel(ctx, k < 2 ? data : NULL, options, NULL, &report));
        assert_string_equal(km_report_text(report, "verdict"), verdicts[k % 2][1]);
        km_report_free(report);
        km_options_free(options);
    }
    km_options *options = OPTIONS("kernel", "tent");
    km_model *model = NULL;
    km_output *file = NULL;
    OK(km_fit(ctx, data, options, &model));
    OK(km_output_open(ctx, "own.model", &file));
    OK(km_model_save(ctx, model, options, file));
    OK(km_output_commit(ctx, file));
    run_refused("tent was defined by a program", "kmodel own.model");
    km_output_free(file);
    km_model_free(model);
    km_options_free(options);
    km_data_free(data);
}

static void bad_arrays_and_names_are_refused(void **state)
{
    (void)state;
    km_data *data = NULL;
    km_model *model = NULL;
    const double values[] = {1, 2, INFINITY, 4};
    assert_int_equal(km_data_from_numbers(ctx, 2, 2, values, NULL, &data), KM_OK);
    assert_true(km_data_missing(data, 1, 0) && isnan(km_data_value(data, 1, 0)));
    km_data_free(data);
    REFUSED(km_data_from_numbers(ctx, 0, 2, values, NULL, &data), "1 to");
    REFUSED(km_data_from_numbers(ctx, 1, 2, values, (const char *const[]){"a", "a"}, &data), "both named");
    REFUSED(km_data_from_cells(ctx, 1, 1, (const char *const[]){"\xff"}, NULL, &data), "UTF-8");
    REFUSED(km_data_from_sparse(ctx, 1, NULL, (const size_t[]){0, 2}, (const uint32_t[]){3, 3}, values, &data),
            "must rise");
    REFUSED(km_model_from_bytes(ctx, "kernmach model 1\n{", 18, &model), "the buffer");
    assert_true(!data && !model);
    for (const char *const *name = (const char *const[]){"rbf", "exp", "x", "pi", "features", "a b", "", NULL}; *name;
         name++)
        REFUSED(km_define_kernel(ctx, *name, within_one, NULL), "not in use");
}

typedef struct {
    km_context *ctx;
    km_data *data;
    km_options *options;
    km_status status;
    double decisions[ROWS];
} errand;

static void *run_errand(void *argument)
{
    errand *job = argument;
    job->status = round_trip(job->ctx, job->data, job->options, job->decisions);
    km_context_free(job->ctx);
    return NULL;
}

static void threads_with_their_own_handles_do_not_meet(void **state)
{
    (void)state;
    static const char *const methods[] = {"svc", "krr", "logistic", "gp", "pca", "svr"};
    enum { JOBS = 3 * COUNT(methods) };
    static errand jobs[JOBS];
    pthread_t threads[JOBS];
    for (size_t k = 0; k < JOBS; k++) {
        jobs[k] = (errand){km_context_create(), from_table(),
                           .options = OPTIONS("method", methods[k % COUNT(methods)], k % 6 == 4 ? NULL : "tune", NULL)};
        km_context_set_threads(jobs[k].ctx, 2);
    }
    for (size_t k = 0; k < JOBS; k++)
        if (k < COUNT(methods))
            run_errand(&jobs[k]);
        else
            assert_int_equal(pthread_create(&threads[k], NULL, run_errand, &jobs[k]), 0);
    for (size_t k = COUNT(methods); k < JOBS; k++) {
        assert_int_equal(pthread_join(threads[k], NULL), 0);
        assert_true(jobs[k].status == KM_OK && jobs[k].decisions[0] != 0);
        assert_memory_equal(jobs[k].decisions, jobs[k % COUNT(methods)].decisions, sizeof jobs[k].decisions);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_way_in_gives_the_model_of_the_tools),
                                       cmocka_unit_test(blocks_are_parts_of_the_matrix),
                                       cmocka_unit_test(graphs_come_from_lists),
                                       cmocka_unit_test(a_function_is_tested_and_never_proved),
                                       cmocka_unit_test(bad_arrays_and_names_are_refused),
                                       cmocka_unit_test(threads_with_their_own_handles_do_not_meet)};
    return cmocka_run_group_tests(tests, start, end_api);
}
