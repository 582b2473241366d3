/* --device cuda against the CPU, through the tools. Without a GPU there is only the refusal to check. */
#include "support/problem.h"

static bool has_gpu(void)
{
    return run("kgram --device cuda \"$SOURCE/data/xor.csv\"").status == 0;
}

static void an_absent_device_is_an_error_before_any_work(void **state)
{
    (void)state;
    run_refused("--device cuda: ", "CUDA_VISIBLE_DEVICES= kfit --device cuda \"$SOURCE/data/rings.csv\" model");
    run_refused("cpu", "kfit --device gpu \"$SOURCE/data/rings.csv\" model");
    run_ok("test ! -e model && kfit --device cpu \"$SOURCE/data/rings.csv\" model");
}

typedef struct {
    const char *fit, *predict;
    size_t classes;
    double tolerance; /* between the two fits' results */
} job;

static const job jobs[] = {
    {"--method svc --tolerance 1e-6", "--decision", 2, 1e-4},
    {"--method svc --tolerance 1e-6", "--decision", 7, 1e-4},
    {"--method krr --solver cg", "", 0, 1e-3},
    {"--method svr --tolerance 1e-6", "", 0, 1e-4},
    {"--method one-class --tolerance 1e-6", "--decision", 0, 1e-4},
    {"--method krr --solver cg --tolerance 1e-9", "", 0, 1e-6},
    {"--method krr --classify --solver cg --tolerance 1e-9", "--decision", 3, 1e-6},
    {"--method krr --nystrom 50", "", 0, 1e-4},
    {"--method logistic --tolerance 1e-8", "--probability", 3, 1e-4},
    {"--method gp", "--std", 0, 1e-7},
    {"--method knn", "", 0, 1e-12},
    {"--method pca --components 2 --tolerance 1e-10", "", 0, 1e-5},
    {"--method svc --grid cost=0.1,1 --tolerance 1e-6", "--decision", 2, 1e-4},
};

static grid predict(const job *own, const char *device, const char *model)
{
    return grid_in(run_ok("kpredict --device %s %s fresh.csv %s", device, own->predict, model).out, 1);
}

static void check_job(const job *own, problem data)
{
    data.classes = own->classes;
    data = make_problem(data);
    write_table(&data, "table.csv");
    data.seed++; /* a fitted row may lie on the very boundary */
    data = make_problem(data);
    write_table(&data, "fresh.csv");
    print_message("%s %s\n", own->fit, kernel_option(&data));
    run_ok("for device in cpu cuda; do kfit --device $device %s %s table.csv $device.model || exit; done", own->fit,
           table_options(&data));
    const grid wanted = predict(own, "cpu", "cpu.model");
    assert_grids_near(predict(own, "cuda", "cpu.model"), wanted, 1e-9);
    assert_grids_near(predict(own, "cpu", "cuda.model"), wanted, own->tolerance);
}

static void fits_and_predictions_agree_with_the_cpu(void **state)
{
    (void)state;
    static const problem shapes[] = {{4000, 6, .kernel = {RBF, 0.2}}, {1500, 90, .kernel = {LAPLACIAN, 0.02}}};
    if (!has_gpu())
        skip();
    for (size_t k = 0; k < COUNT(shapes) * COUNT(jobs); k++)
        check_job(&jobs[k % COUNT(jobs)], shapes[k / COUNT(jobs)]);
}

/* The GPU then holds the gradients, and its tensor cores compute the kernel. */
static void svms_of_many_wide_rows_agree_with_the_cpu(void **state)
{
    (void)state;
    static const job svms[] = {{"--method svc --tolerance 1e-6", "--decision", 2, 1e-4},
                               {"--method nu-svr --tolerance 1e-6", "", 0, 1e-4}};
    if (!has_gpu())
        skip();
    for (size_t k = 0; k < COUNT(svms); k++)
        check_job(&svms[k], (problem){20000, 40, .kernel = {RBF, 0.02}});
}

static void a_fit_on_the_gpu_repeats_to_the_bit(void **state)
{
    (void)state;
    if (!has_gpu())
        skip();
    const problem data = make_problem((problem){6000, 70, 4, {RBF, 0.02}});
    write_table(&data, "table.csv");
    run_ok("for threads in 1 5; do kfit --device cuda --threads $threads %s table.csv $threads.model || exit; done; "
           "cmp 1.model 5.model",
           table_options(&data));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_absent_device_is_an_error_before_any_work),
                                       cmocka_unit_test(fits_and_predictions_agree_with_the_cpu),
                                       cmocka_unit_test(svms_of_many_wide_rows_agree_with_the_cpu),
                                       cmocka_unit_test(a_fit_on_the_gpu_repeats_to_the_bit)};
    return RUN_IN_FOLDER(tests);
}
