/* What must not change a fit, and how one ends early. */
#include "support/problem.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *method;
    size_t classes;
} methods[] = {
    {"svc", 2}, {"svc --probability", 3}, {"nu-svc", 3}, {"one-class", 0}, {"svr", 0}, {"nu-svr", 0}, {"lms", 0},
    {"krr", 0}};

enum { SVMS = 6, ITERATIVE = 7 };

static const char *prepare(size_t method, problem shape)
{
    shape.classes = methods[method].classes;
    const problem data = make_problem(shape);
    write_table(&data, "train.csv");
    return text_of("--method %s %s", methods[method].method, table_options(&data));
}

static void threads_and_reruns_give_the_same_bytes(void **state)
{
    (void)state;
    for (size_t m = 0; m < SVMS; m++) {
        const char *options =
            prepare(m, m % 2 ? (problem){700, 70, 0, {RBF, 0.01}} : (problem){2500, 4, 0, {RBF, 0.3}});
        run_ok("kfit %s --threads 1 train.csv first && for threads in 2 3 3; do "
               "kfit %s --threads $threads train.csv next && cmp first next || exit 1; done",
               options, options);
    }
}

static void a_small_memory_gives_the_same_fit(void **state)
{
    (void)state;
    for (size_t m = 1; m < SVMS; m++) {
        const char *options = prepare(m, (problem){500, 70, 0, {RBF, 0.01}});
        const double ample = number_at(json_in(run_ok("kfit --json %s train.csv model", options).out), "objective");
        json_t *scant =
            json_in(run_ok("kfit --json %s --memory %s train.csv model", options, m % 2 ? "300K" : "1K").out);
        assert_near(number_at(scant, "objective"), ample, 1e-4 * fabs(ample));
        assert_true(number_at(scant, "converged") == 1);
    }
}

/* Scaling too must not see those rows. */
static void a_row_of_weight_0_is_absent(void **state)
{
    (void)state;
    for (size_t m = 0; m < COUNT(methods); m++) {
        const problem whole = make_problem((problem){100, 3, methods[m].classes, {RBF, 0.5}, .weighted = true});
        const problem part = without_weightless_rows(whole);
        write_table(&whole, "whole.csv");
        write_table(&part, "part.csv");
        run_ok("for rows in whole part; do kfit --method %s %s --scale standard $rows.csv model && "
               "kpredict --decision whole.csv model $rows.out || exit 1; done; cmp whole.out part.out",
               methods[m].method, table_options(&whole));
    }
}

static void a_row_of_weight_2_is_there_twice(void **state)
{
    (void)state;
    for (size_t m = 2; m < COUNT(methods); m++) {
        const char *options = prepare(m, (problem){60, 3, 0, {RBF, 0.5}});
        run_ok("{ cat train.csv; sed -n 2,21p train.csv; } >twice.csv; sed '1s/^/w,/; 2,21s/^/2,/; 22,$s/^/1,/' "
               "train.csv >weighted.csv");
        const char *script = "kfit -q %s -e 1e-9 %s model && kpredict --decision train.csv model";
        const grid twice = grid_in(run_ok(script, options, "twice.csv").out, 1);
        const grid weighted = grid_in(run_ok(script, options, "--weight w weighted.csv").out, 1);
        assert_int_equal(weighted.rows, 60);
        for (size_t k = 0; k < twice.rows * twice.columns; k++)
            if (k % twice.columns)
                assert_near(weighted.values[k], twice.values[k], 1e-6);
    }
}

static void row_order_changes_no_class(void **state)
{
    (void)state;
    const char *options = prepare(2, (problem){90, 3, 0, {RBF, 0.5}});
    run_ok("{ head -1 train.csv; tail -n +2 train.csv | tac; } >reversed.csv; for rows in train reversed; do "
           "kfit %s -e 1e-8 $rows.csv model && kpredict train.csv model $rows.out || exit 1; done; cmp train.out "
           "reversed.out",
           options);
}

static void a_fit_that_stops_early_says_so_and_is_kept(void **state)
{
    (void)state;
    static const char *const limits[][2] = {{"--max-iterations", "3"}, {"--max-time", "1e-9"}};
    for (size_t k = 0; k < 2 * (size_t)ITERATIVE; k++) {
        const char *const *limit = limits[k % 2];
        const char *options = prepare(k / 2, (problem){k % 4 < 2 ? 400 : 100, 4, 0, {RBF, 0.5}});
        const outcome result = run_ok("rm -f model; kfit --json %s %s %s train.csv model", options, limit[0], limit[1]);
        assert_true(json_is_false(json_at(json_in(result.out), "converged")));
        assert_contains(result.err, "not converged");
        assert_contains(result.err, limit[0]);
        assert_true(grid_in(run_ok("kpredict train.csv model").out, 0).rows >= 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_and_reruns_give_the_same_bytes),
                                       cmocka_unit_test(a_small_memory_gives_the_same_fit),
                                       cmocka_unit_test(a_row_of_weight_0_is_absent),
                                       cmocka_unit_test(a_row_of_weight_2_is_there_twice),
                                       cmocka_unit_test(row_order_changes_no_class),
                                       cmocka_unit_test(a_fit_that_stops_early_says_so_and_is_kept)};
    return RUN_IN_FOLDER(tests);
}
