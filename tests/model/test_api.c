/* The public library, with no tool between. */
#include "support/problem.h"

#include <kernmach/kernmach.h>

#include <pthread.h>
#include <string.h>

enum { ROWS = 400 };

typedef struct {
    const char *data_path, *method, *model_path;
    km_callback *callback;
    bool tune;
    km_status status;
    double decisions[ROWS];
} job;

static km_status fit_and_save(km_context *ctx, const job *work, const km_data *data, const km_options *options)
{
    km_model *model = NULL;
    km_output *output = NULL;
    km_status status = km_fit(ctx, data, options, &model);
    status = status ? status : km_output_open(ctx, work->model_path, &output);
    status = status ? status : km_model_save(ctx, model, options, output);
    status = status ? status : km_output_commit(ctx, output);
    km_output_free(output);
    km_model_free(model);
    return status;
}

static km_status load_and_predict(km_context *ctx, job *work, const km_data *data, const km_options *options)
{
    km_model *model = NULL;
    km_predictor *predictor = NULL;
    km_status status = km_model_load(ctx, work->model_path, &model);
    status = status ? status : km_predictor_create(ctx, model, data, options, &predictor);
    status = status ? status : km_predict(predictor, data);
    for (size_t i = 0; !status && i < km_predicted_rows(predictor); i++)
        work->decisions[i] = km_predicted_number(predictor, i, 0);
    km_predictor_free(predictor);
    km_model_free(model);
    return status;
}

static void *work_through(void *argument)
{
    job *work = argument;
    const char *const settings[][2] = {{"method", work->method}, {"target", "y1"}, {"decision", NULL}, {"tune", NULL}};
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_data *data = NULL;
    km_status status = KM_OK;
    km_context_set_callback(ctx, work->callback, NULL);
    for (size_t k = 0; k < COUNT(settings) - !work->tune && !status; k++)
        status = km_options_set(ctx, options, settings[k][0], settings[k][1]);
    status = status ? status : km_data_read(ctx, work->data_path, options, &data);
    status = status ? status : fit_and_save(ctx, work, data, options);
    work->status = status ? status : load_and_predict(ctx, work, data, options);
    km_data_free(data);
    km_options_free(options);
    km_context_free(ctx);
    return NULL;
}

static void threads_with_their_own_handles_get_what_the_tools_do(void **state)
{
    (void)state;
    static job jobs[] = {{"a.csv", "svc", "a.model"},
                         {"b.csv", "krr", "b.model"},
                         {"c.csv", "krr", "c.model"},
                         {"d.csv", "nu-svr", "d.model"}};
    pthread_t threads[COUNT(jobs)];
    for (unsigned k = 0; k < COUNT(jobs); k++) {
        const problem data = make_problem((problem){ROWS, 6, k ? 0 : 3, .seed = k});
        write_table(&data, jobs[k].data_path);
    }
    for (size_t k = 0; k < COUNT(jobs); k++)
        assert_int_equal(pthread_create(&threads[k], NULL, work_through, &jobs[k]), 0);
    for (size_t k = 0; k < COUNT(jobs); k++)
        assert_int_equal(pthread_join(threads[k], NULL), 0);
    for (const job *work = jobs; work < jobs + COUNT(jobs); work++) {
        run_ok("kfit --method %s --target y1 %s model", work->method, work->data_path);
        const grid expected = grid_in(run_ok("kpredict --decision %s model", work->data_path).out, 1);
        assert_int_equal(work->status, KM_OK);
        for (size_t i = 0; i < ROWS; i++)
            assert_near(work->decisions[i], cell(expected, i, 1), 1e-12);
    }
}

static bool cancel(void *user, km_event event, const char *text, double done)
{
    (void)user, (void)text, (void)done;
    return event == KM_PROGRESS;
}

static void a_failure_is_a_status(void **state)
{
    (void)state;
    static job jobs[] = {{"train.csv", "svm", "none"},
                         {"absent.csv", "svc", "none"},
                         {"train.csv", "svc", "none", cancel},
                         {"train.csv", "lms", "none", cancel}};
    static const km_status statuses[] = {KM_EOPTION, KM_ESYSTEM, KM_ECANCELLED, KM_ECANCELLED};
    const problem data = make_problem((problem){ROWS, 3, 3});
    write_table(&data, "train.csv");
    for (size_t k = 0; k < COUNT(jobs); k++) {
        work_through(&jobs[k]);
        assert_int_equal(jobs[k].status, statuses[k]);
    }
    run_ok("test ! -e none");
}

static bool cancel_tuning(void *user, km_event event, const char *text, double done)
{
    (void)user, (void)done;
    return event == KM_PROGRESS && !strcmp(text, "marginal likelihood");
}

static void an_interrupted_gp_search_leaves_a_model(void **state)
{
    (void)state;
    static job work = {"train.csv", "gp", "model", cancel_tuning, true};
    const problem data = make_problem((problem){40, 2, 0});
    write_table(&data, "train.csv");
    work_through(&work);
    assert_int_equal(work.status, KM_OK);
    assert_true(number_at(json_in(run_ok("kmodel --json model").out), "log_marginal_likelihood") <
                number_at(json_in(run_ok("kfit --json --method gp --tune --target y1 train.csv model").out),
                          "log_marginal_likelihood"));
}

typedef struct {
    size_t notes, warnings; /* that column 1 is left out */
} dropped_column;

static bool listen_for_drop(void *user, km_event event, const char *text, double done)
{
    dropped_column *heard = user;
    (void)done;
    if (strstr(text, "column 1 ") && strstr(text, "is left out")) {
        heard->notes += event == KM_NOTE;
        heard->warnings += event == KM_WARNING;
    }
    return false;
}

/* Checks what a fit to the data says, and then a test of it against itself. Frees the data. */
static void check_drop(km_context *ctx, const km_options *options, km_data *data, size_t notes)
{
    for (int pooled = 0; pooled < 2; pooled++) {
        dropped_column heard = {0};
        km_model *model = NULL;
        km_report *report = NULL;
        km_context_set_callback(ctx, listen_for_drop, &heard);
        assert_int_equal(pooled ? km_mmd(ctx, data, data, options, &report) : km_fit(ctx, data, options, &model),
                         KM_OK);
        km_context_set_callback(ctx, NULL, NULL);
        assert_int_equal(heard.notes, notes);
        assert_int_equal(heard.warnings, 0);
        km_report_free(report);
        km_model_free(model);
    }
    km_data_free(data);
}

static void only_a_files_row_counter_is_left_out(void **state)
{
    (void)state;
    enum { TIMES = 30, WIDTH = 3, NPY_HEADER = 128 };
    double values[TIMES][WIDTH];
    for (size_t t = 0; t < TIMES; t++)
        memcpy(values[t], (const double[]){(double)t, (double)(t * 7 % 11), (double)(t % 2)}, sizeof values[t]);
    char npy[NPY_HEADER + sizeof values];
    snprintf(npy, sizeof npy, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, NPY_HEADER - 10, 0, NPY_HEADER - 11,
             "{'descr': '<f8', 'fortran_order': False, 'shape': (30, 3), }");
    memcpy(npy + NPY_HEADER, values, sizeof values);
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_data *data = NULL;

    assert_int_equal(km_data_from_numbers(ctx, TIMES, WIDTH, (const double *)values, NULL, &data), KM_OK);
    check_drop(ctx, options, data, 0);
    assert_int_equal(km_data_from_bytes(ctx, npy, sizeof npy, options, &data), KM_OK);
    check_drop(ctx, options, data, 1);
    km_options_free(options);
    km_context_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_with_their_own_handles_get_what_the_tools_do),
                                       cmocka_unit_test(a_failure_is_a_status),
                                       cmocka_unit_test(only_a_files_row_counter_is_left_out),
                                       cmocka_unit_test(an_interrupted_gp_search_leaves_a_model)};
    return RUN_IN_FOLDER(tests);
}
