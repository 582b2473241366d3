/* Whichever allocation fails, a call returns KM_EMEMORY, or does without it and gives the same result. Nothing crashes,
 * and under ASan nothing leaks. An argument is a pattern for the jobs to run. */
#include "api/failing_allocator.h"
#include "support/problem.h"

#include <string.h>

enum { MOST_WORDS = 1024 };

typedef struct handles handles;

typedef struct {
    km_status (*work)(handles *);
    const char *path, *options; /* the latter as words such as "method=krr tune" */
    size_t memory;
} job;

struct handles {
    const job *job;
    km_context *ctx;
    km_options *options;
    km_data *data;
    km_source *source;
    km_model *fitted, *loaded;
    km_reader *reader;
    km_predictor *predictor;
    km_output *saved, *output; /* the latter gathers the job's result */
    km_report *report;
    km_arrays *arrays;
    km_array_predictor *array_predictor;
};

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        const km_status tried = (call);                                                                                \
        if (tried != KM_OK)                                                                                            \
            return tried;                                                                                              \
    } while (0)

static km_status read_data(handles *h)
{
    return km_data_read(h->ctx, h->job->path, h->options, &h->data);
}

static void keep_number(const handles *h, const char *path)
{
    fprintf(km_output_stream(h->output), "%.4g\n", km_report_number(h->report, path));
}

static km_status save_and_predict(handles *h)
{
    const km_data *rows = NULL;
    TRY(km_output_open(h->ctx, "model", &h->saved));
    TRY(km_model_save(h->ctx, h->fitted, h->options, h->saved));
    TRY(km_output_commit(h->ctx, h->saved));
    TRY(km_model_load(h->ctx, "model", &h->loaded));
    TRY(km_model_report(h->ctx, h->loaded, &h->report));
    km_report_free(h->report);
    h->report = NULL;
    TRY(km_reader_open(h->ctx, h->job->path, h->options, h->loaded, &h->reader));
    TRY(km_predictor_create(h->ctx, h->loaded, km_reader_heading(h->reader), h->options, &h->predictor));
    TRY(km_predictor_write_header(h->predictor, km_reader_heading(h->reader), h->output));
    TRY(km_reader_next(h->ctx, h->reader, &rows));
    while (rows) {
        TRY(km_predict(h->predictor, rows));
        TRY(km_predictor_write(h->predictor, rows, h->output));
        TRY(km_reader_next(h->ctx, h->reader, &rows));
    }
    return km_predictor_report(h->predictor, &h->report);
}

static km_status fit(handles *h)
{
    TRY(read_data(h));
    TRY(km_fit(h->ctx, h->data, h->options, &h->fitted));
    return save_and_predict(h);
}

static km_status export_onnx(handles *h)
{
    size_t size = 0;
    TRY(km_model_load(h->ctx, h->job->path, &h->loaded));
    TRY(km_output_open_buffer(h->ctx, &h->saved));
    TRY(km_model_save_onnx(h->ctx, h->loaded, h->saved));
    km_output_bytes(h->saved, &size);
    fprintf(km_output_stream(h->output), "%zu\n", size);
    return KM_OK;
}

static km_status stream(handles *h)
{
    TRY(km_source_open(h->ctx, h->job->path, h->options, &h->source));
    TRY(km_fit_source(h->ctx, h->source, &h->fitted));
    return save_and_predict(h);
}

static km_status validate(handles *h)
{
    TRY(read_data(h));
    TRY(km_cross_validate(h->ctx, h->data, h->options, &h->report));
    keep_number(h, "cv.score");
    return KM_OK;
}

static km_status gram(handles *h)
{
    TRY(read_data(h));
    return km_gram_write(h->ctx, h->data, NULL, h->options, h->output, &h->report);
}

static km_status mercer(handles *h)
{
    TRY(read_data(h));
    TRY(km_mercer_kernel(h->ctx, h->data, h->options, NULL, &h->report));
    keep_number(h, "min_eigenvalue");
    return KM_OK;
}

static km_status hsic(handles *h)
{
    TRY(read_data(h));
    TRY(km_hsic(h->ctx, h->data, h->options, &h->report));
    keep_number(h, "statistic");
    return KM_OK;
}

enum { ARRAY_ROWS = 30, ARRAY_COLUMNS = 3, ARRAY_SIZE = ARRAY_ROWS * ARRAY_COLUMNS };

/* One matrix of floats, dense and as compressed rows. */
static struct {
    float values[ARRAY_SIZE];
    int32_t starts[ARRAY_ROWS + 1], indices[ARRAY_SIZE];
    double *targets, *weights;
    int64_t groups[ARRAY_ROWS];
} matrix;

static void make_matrix(void)
{
    const problem data = make_problem((problem){ARRAY_ROWS, ARRAY_COLUMNS, 3, .weighted = true});
    for (int32_t k = 0; k < ARRAY_SIZE; k++) {
        matrix.values[k] = (float)data.x[k];
        matrix.indices[k] = k % ARRAY_COLUMNS;
        matrix.starts[k / ARRAY_COLUMNS + 1] = k + 1;
        matrix.groups[k / ARRAY_COLUMNS] = k / ARRAY_COLUMNS % 5;
    }
    matrix.targets = data.y;
    matrix.weights = data.weights;
}

/* The job's path is "csr" for that layout. */
static km_status borrow(handles *h)
{
    TRY(strcmp(h->job->path, "csr") != 0 ? km_arrays_dense(h->ctx, ARRAY_ROWS, ARRAY_COLUMNS, KM_FLOAT32, matrix.values,
                                                           ARRAY_COLUMNS * sizeof(float), sizeof(float), &h->arrays)
                                         : km_arrays_csr(h->ctx, ARRAY_ROWS, ARRAY_COLUMNS, KM_FLOAT32, matrix.values,
                                                         KM_INT32, matrix.starts, matrix.indices, &h->arrays));
    km_arrays_set_groups(h->arrays, matrix.groups);
    TRY(km_arrays_set_weights(h->ctx, h->arrays, matrix.weights));
    return km_arrays_set_targets(h->ctx, h->arrays, matrix.targets, 1);
}

static void keep_numbers(const handles *h, const double *numbers, size_t count)
{
    for (size_t k = 0; k < count; k++)
        fprintf(km_output_stream(h->output), "%.4g\n", numbers[k]);
}

static km_status predict_arrays(handles *h)
{
    const km_result results[] = {KM_PREDICTIONS,
                                 km_options_given(h->options, "std") ? KM_STANDARD_DEVIATIONS : KM_DECISIONS};
    double out[ARRAY_SIZE];
    TRY(km_array_predictor_create(h->ctx, h->fitted, &h->array_predictor));
    for (size_t k = 0; k < COUNT(results); k++) {
        TRY(km_predict_arrays(h->array_predictor, h->arrays, results[k], out));
        keep_numbers(h, out, ARRAY_ROWS * km_result_width(h->fitted, results[k]));
    }
    return KM_OK;
}

static km_status fit_arrays(handles *h)
{
    TRY(borrow(h));
    TRY(km_fit_arrays(h->ctx, h->arrays, h->options, &h->fitted));
    return predict_arrays(h);
}

static km_status apply_to_arrays(handles *h)
{
    TRY(read_data(h));
    TRY(km_fit(h->ctx, h->data, h->options, &h->fitted));
    TRY(borrow(h));
    return predict_arrays(h);
}

static km_status validate_arrays(handles *h)
{
    double held_out[ARRAY_ROWS];
    TRY(borrow(h));
    TRY(km_cross_validate_arrays(h->ctx, h->arrays, h->options, held_out, &h->report));
    keep_numbers(h, held_out, ARRAY_ROWS);
    return KM_OK;
}

static km_status study_columns(handles *h)
{
    TRY(read_data(h));
    TRY(km_fit(h->ctx, h->data, h->options, &h->fitted));
    TRY(km_predictor_create(h->ctx, h->fitted, h->data, h->options, &h->predictor));
    TRY(km_importance(h->predictor, h->data, &h->report));
    TRY(km_importance_write(h->predictor, h->report, h->output));
    km_report_free(h->report);
    TRY(km_effect(h->predictor, h->data, 1, &h->report));
    keep_number(h, "curves.0.means.1");
    return KM_OK;
}

static const job jobs[] = {
    {fit, "classes.csv", "method=svc decision"},
    {fit, "classes.csv", "method=svc probability class-weight=balanced"},
    {fit, "classes.csv", "method=svc tune cv=2"},
    {fit, "classes.csv", "method=svc grid=cost=1,4 grid=gamma=0.1,1 cv=2 scores=scores cv-predictions=held"},
    {fit, "classes.csv", "method=svc nystrom=8 decision"},
    {fit, "classes.csv", "method=logistic probability"},
    {fit, "classes.csv", "method=perceptron epochs=2"},
    {fit, "classes.csv", "method=knn"},
    {fit, "few.csv", "auto cv=2 metric=f1 probability"},
    {fit, "classes.svm", "method=nu-svc nu=0.3 model-format=libsvm decision"},
    {fit, "classes.svm", "method=one-class decision"},
    {fit, "classes.svm", "method=one-class false-alarm=0.2 cv=2 terms"},
    {fit, "many.csv", "method=svc"},
    {fit, "wide.csv", "method=svc"},
    {fit, "values.csv", "method=svr kernel=rbf+0.1*linear"},
    {fit, "values.csv", "method=krr solver=cg"},
    {fit, "values.csv", "method=krr grid=lambda=0.1,1 cv=loo"},
    {fit, "values.csv", "method=krr fourier=8"},
    {fit, "values.csv", "method=gp tune std"},
    {fit, "values.csv", "method=lms epochs=2"},
    {fit, "values.csv", "method=lwr"},
    {fit, "values.csv", "method=pca"},
    {fit, "values.csv", "method=kmeans"},
    {fit, "mixed.csv.gz", "target=kind"},
    {fit, "strings.csv", "kernel=spectrum(2) ignore=dose"},
    {fit, "graphs", "kernel=wl(1)"},
    {fit, "labels.svm", "probability grid=cost=1,4 cv=2"},
    {fit, "labels.csv", "method=logistic target=right,high,near nystrom=8 decision"},
    {fit, "classes.svm", "kernel=laplacian+normalize(poly) explain"},
    {fit, "values.csv", "method=krr kernel=periodic explain"},
    {fit, "strings.csv", "kernel=spectrum(2) ignore=dose explain"},
    {study_columns, "mixed.csv.gz", "target=kind"},
    {study_columns, "classes.svm", "method=logistic"},
    {stream, "many.csv", "method=krr nystrom=8", 64 << 10},
    {export_onnx, SOURCE_DIR "/tests/model/kept/sparse-rank.model", "quiet"},
    {validate, "classes.csv", "cv=3"},
    {gram, "values.csv", "kernel=matern(1.5) center"},
    {mercer, "values.csv", "kernel=exp(-dist^3)"},
    {hsic, "values.csv", "x=x1 y=y1 permutations=9"},
    {hsic, "values.csv", "x=x1 y=y1 permutations=9 nystrom=4"},
    {fit_arrays, "dense", "method=svc"},
    {fit_arrays, "dense", "method=svc kernel=tanh(dot-1)"},
    {fit_arrays, "dense", "method=gp std kernel=on(rbf,1,2)+x[3]*z[3]"},
    {fit_arrays, "dense", "method=krr nystrom=8"},
    {fit_arrays, "csr", "method=svc kernel=linear grid=cost=1,4 cv=2"},
    {fit_arrays, "csr", "method=svdd kernel=rbf(sigma=[1,2,3])"},
    {fit_arrays, "csr", "method=krr fourier=8"},
    {fit_arrays, "csr", "method=lwr"},
    {apply_to_arrays, "classes.csv", "method=svc scale=minmax"},
    {apply_to_arrays, "classes.svm", "method=svc scale=minmax"},
    {apply_to_arrays, "classes.csv", "method=svc scale=robust"},
    {apply_to_arrays, "classes.svm", "method=svc scale=rank"},
    {validate_arrays, "dense", "method=svc cv=2"},
};

static km_status perform(handles *h)
{
    char words[MOST_WORDS];
    if (!h->ctx || !h->options)
        return KM_EMEMORY;
    km_context_set_threads(h->ctx, 1); /* so that the allocations come in one order */
    km_context_set_memory(h->ctx, h->job->memory);
    snprintf(words, sizeof words, "digits=4 no-tune %s", h->job->options);
    for (char *rest = words; rest;) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");
        TRY(km_options_set(h->ctx, h->options, name, value));
    }
    TRY(km_output_open_buffer(h->ctx, &h->output));
    TRY(h->job->work(h));
    return km_output_commit(h->ctx, h->output);
}

static void run_once(const void *task)
{
    handles h = {task, km_context_create(), km_options_create()};
    const km_status status = perform(&h);
    size_t size = 0;
    const char *bytes = status == KM_OK ? km_output_bytes(h.output, &size) : NULL;
    judge_run(h.ctx, status, bytes, size);
    km_report_free(h.report);
    km_array_predictor_free(h.array_predictor);
    km_arrays_free(h.arrays);
    km_output_free(h.output);
    km_output_free(h.saved);
    km_predictor_free(h.predictor);
    km_reader_free(h.reader);
    km_model_free(h.loaded);
    km_model_free(h.fitted);
    km_source_free(h.source);
    km_data_free(h.data);
    km_options_free(h.options);
    km_context_free(h.ctx);
}

static void survives_each_failure(void **state)
{
    assert_survives_each_failure(run_once, *state);
}

static int write_inputs(void **state)
{
    if (enter_folder(state))
        return 1;
    const problem classes = make_problem((problem){36, 3, 3, .zeros = 0.3}), values = make_problem((problem){20, 2});
    const problem many = make_problem((problem){1200, 2, 2}), wide = make_problem((problem){300, 70, 2});
    make_matrix();
    write_table(&classes, "classes.csv");
    write_sparse(&classes, NULL, "classes.svm");
    write_table(&values, "values.csv");
    write_table(&many, "many.csv");
    write_file("few.csv", "x,class\n1,a\n2,a\n3,a\n4,a\n5,b\n6,b\n7,b\n8,b\n");
    write_table(&wide, "wide.csv");
    run_ok("sed -i '1s/y1/label/' classes.csv many.csv wide.csv && cp -r "
           "\"$SOURCE\"/tests/model/kept/{strings.csv,graphs,labels.svm,labels.csv} ."
           " && gzip < \"$SOURCE/tests/model/kept/table.csv\" > mixed.csv.gz");
    return 0;
}

int main(int argc, char **argv)
{
    struct CMUnitTest tests[COUNT(jobs)];
    if (!start_failing_allocator())
        return 1;
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    for (size_t k = 0; k < COUNT(jobs); k++)
        tests[k] = (struct CMUnitTest){text_of("%s %s", jobs[k].path, jobs[k].options), survives_each_failure,
                                       .initial_state = (void *)&jobs[k]};
    return cmocka_run_group_tests(tests, write_inputs, leave_folder);
}
