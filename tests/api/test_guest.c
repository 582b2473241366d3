/* Every method, under each constraint that a scheduler, a container or a host program can put on it. */
#include "fit/method.h"

#include "support/api.h"
#include "support/problem.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = 700, PATIENCE_SECONDS = 100 }; /* rows enough for several tiles; the patience only ends a hang */

/* A sanitizer maps terabytes for its shadow, and an emulator much for itself, so the last setting is not for them. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__ || defined EMULATED
enum { RESERVES_ADDRESSES = 1 };
#else
enum { RESERVES_ADDRESSES = 0 };
#endif

static const struct {
    const char *name, *file;
} methods[] = {
    {"svc", "classes.csv"}, {"nu-svc", "classes.csv"}, {"perceptron", "classes.csv"}, {"logistic", "classes.csv"},
    {"knn", "classes.csv"}, {"poisson", "counts.csv"}, {"svr", "values.csv"},         {"nu-svr", "values.csv"},
    {"krr", "values.csv"},  {"lms", "values.csv"},     {"gp", "values.csv"},          {"lwr", "values.csv"},
    {"pca", "points.csv"},  {"kmeans", "points.csv"},  {"one-class", "points.csv"},   {"svdd", "points.csv"},
};

static int set_up(void **state)
{
    if (start_api(state))
        return 1;
    run_ok("awk -v OFS=, 'BEGIN { srand(1); for (i = 0; i < %d; i++) { a = 4 * rand(); b = 4 * rand(); f = sin(a) + "
           "cos(b);"
           "print a, b > \"points.csv\"; print a, b, f > \"values.csv\"; print a, b, int(exp(f + 1)) > \"counts.csv\";"
           "print a, b, (f > 0) > \"classes.csv\" } }'",
           ROWS);
    return 0;
}

static const char *predictions_under(size_t m, const char *before, const char *options)
{
    run_ok("%s timeout %d kfit --method %s %s %s model", before, PATIENCE_SECONDS, methods[m].name, options,
           methods[m].file);
    return run_ok("%s timeout %d kpredict %s model", before, PATIENCE_SECONDS, methods[m].file).out;
}

static void the_table_has_every_method(void **state)
{
    (void)state;
    size_t count = 0;
    while (km_method_at(count))
        count++;
    assert_int_equal(count, COUNT(methods));
}

static void limits_on_threads_change_nothing(void **state)
{
    (void)state;
    static const char *const settings[] = {"OMP_THREAD_LIMIT=1", "OMP_DYNAMIC=true OMP_NUM_THREADS=4 taskset -c $CORE",
                                           "ulimit -v 400000;"};
    setenv("CORE", text_of("%d", sched_getcpu()), 1);
    for (size_t m = 0; m < COUNT(methods); m++) {
        const grid usual = grid_in(predictions_under(m, "", ""), 0);
        for (size_t s = 0; s < COUNT(settings) - RESERVES_ADDRESSES; s++)
            assert_grids_near(grid_in(predictions_under(m, settings[s], "--threads 2"), 0), usual, 1e-6);
    }
}

static void a_tight_budget_gives_the_same_model(void **state)
{
    (void)state;
    for (size_t m = 0; m < COUNT(methods); m++) {
        const grid usual = grid_in(predictions_under(m, "", "-e 1e-7"), 0);
        assert_grids_near(grid_in(predictions_under(m, "", "-e 1e-7 --memory 256K"), 0), usual, 1e-3);
    }
}

static void a_passed_deadline_still_gives_a_model(void **state)
{
    (void)state;
    for (size_t m = 0; m < COUNT(methods); m++)
        assert_int_equal(grid_in(predictions_under(m, "", "--max-time 1e-9"), 0).rows,
                         grid_in(predictions_under(m, "", "--max-iterations 1"), 0).rows);
}

static km_status fit(size_t m)
{
    return km_fit(ctx, data_from(read_file(methods[m].file)), options_from("method=%s", methods[m].name),
                  &new_handles()->model);
}

static bool cancel(void *heard, km_event event, const char *text, double done)
{
    (void)text, (void)done;
    *(bool *)heard |= event == KM_PROGRESS;
    return event == KM_PROGRESS;
}

/* A fit that is over before it has any progress to report is not cancelled. */
static void a_callback_cancels_and_the_context_lives_on(void **state)
{
    (void)state;
    size_t cancelled = 0;
    km_context_set_threads(ctx, 2);
    for (size_t m = 0; m < COUNT(methods); m++) {
        bool heard = false;
        km_context_set_callback(ctx, cancel, &heard);
        const km_status status = fit(m);
        assert_int_equal(status, heard ? KM_ECANCELLED : KM_OK);
        cancelled += heard;
        km_context_set_callback(ctx, NULL, NULL);
        OK(fit(m));
    }
    assert_true(cancelled > COUNT(methods) / 2);
}

static void a_forked_child_fits_with_its_parents_context(void **state)
{
    (void)state;
#ifdef EMULATED /* QEMU 7.2 aborts when the child of a threaded process starts a thread */
    skip();
#endif
    km_context_set_threads(ctx, 2);
    for (size_t m = 0; m < COUNT(methods); m++) {
        int ending = 0;
        OK(fit(m));
        const pid_t child = fork();
        if (!child) {
            alarm(PATIENCE_SECONDS);
            _exit(fit(m) != KM_OK);
        }
        assert_int_equal(waitpid(child, &ending, 0), child);
        assert_int_equal(ending, 0);
    }
}

static void what_cannot_keep_to_the_budget_says_so_and_runs(void **state)
{
    (void)state;
    run_ok("seq 0 899 | awk '{ print $1 %% 300 + $1 / 9000 \",c\" $1 %% 300 }' > many.csv");
    for (size_t k = 0; k < 2; k++) {
        const char *command = text_of("kfit --method %s --max-iterations 1 many.csv model", k ? "svc" : "logistic");
        assert_contains(run_ok("%s --memory 1M", command).err, "will go past --memory");
        assert_null(strstr(run_ok("%s --memory 1G", command).err, "--memory"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_has_every_method),
        cmocka_unit_test(limits_on_threads_change_nothing),
        cmocka_unit_test(a_tight_budget_gives_the_same_model),
        cmocka_unit_test(a_passed_deadline_still_gives_a_model),
        cmocka_unit_test(a_callback_cancels_and_the_context_lives_on),
        cmocka_unit_test(a_forked_child_fits_with_its_parents_context),
        cmocka_unit_test(what_cannot_keep_to_the_budget_says_so_and_runs),
    };
    use_plain_fits();
    return cmocka_run_group_tests(tests, set_up, end_api);
}
