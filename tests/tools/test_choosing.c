/* kfit --tune, ktest and ksuggest at the shell: their files, summaries and signals. */
#include "support/problem.h"

#include <string.h>

static int write_files(void **state)
{
    if (enter_folder(state))
        return 1;
    const problem data = make_problem((problem){60, 2, 3});
    write_table(&data, "train.csv");
    run_ok("sed -i 1s/y1/label/ train.csv");
    return 0;
}

static void the_model_is_a_plain_fit_at_the_best(void **state)
{
    (void)state;
    static const char *const cases[][3] = {{"svc", "cost", "--tune"},
                                           {"svr", "cost", "--grid cost=0.1:10:3 --grid gamma=0.1,1"},
                                           {"krr", "lambda", "--tune --cv loo"},
                                           {"gp", "noise", "--grid noise=0.1,1 --grid gamma=0.1,1"}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        json_t *report = json_in(run_ok("kfit --json --method %s %s train.csv tuned", cases[c][0], cases[c][2]).out);
        run_ok("kfit --method %s --%s %.17g --gamma %.17g train.csv plain && "
               "cmp <(kpredict --decision train.csv tuned) <(kpredict --decision train.csv plain)",
               cases[c][0], cases[c][1], number_at(report, text_of("best.%s", cases[c][1])),
               number_at(report, "best.gamma"));
    }
}

static void a_rerun_gives_the_same_bytes(void **state)
{
    (void)state;
    run_ok("for n in 1 3; do kfit --tune --threads $n --scores s$n --cv-predictions p$n train.csv m$n || exit; done; "
           "cmp s1 s3 && cmp p1 p3 && cmp m1 m3");
}

static void summaries_show_what_was_scored(void **state)
{
    (void)state;
    assert_contains(run_ok("kfit --cv 3 train.csv").out, "svc, cost 1\n");
    assert_contains(run_ok("kfit --cv 3 --method svr --epsilon 0.25 train.csv").out, "svr, epsilon 0.25\n");
    assert_contains(run_ok("kfit --grid cost=1e-9,2 --grid gamma=0.5 train.csv model").out,
                    "tuned     cost 2, gamma 0.5: the best of 2 candidates\n");
    assert_contains(run_ok("kmodel model").out, "held out over 5 folds; standard error 0.0");
    assert_contains(run_ok("kfit --tune --method gp train.csv model").out, "marginal likelihood");
    const outcome piped = run_ok("kfit --grid cost=1,2 --scores - train.csv model");
    assert_int_equal(grid_in(piped.out, 0).rows, 3);
    assert_contains(piped.err, "tuned");
}

static void side_outputs_destroy_nothing(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {
        {"--tune --scores ./train.csv train.csv new", "is an input too"},
        {"--cv 3 --cv-predictions link.csv train.csv", "is an input too"},
        {"--cv 3 --cv-predictions train.csv - <train.csv", "is an input too"},
        {"--tune --scores ./new train.csv new", "two outputs"},
        {"--tune --scores new --cv-predictions \"$PWD/new\" train.csv", "two outputs"},
        {"--tune --scores /dev/stdout train.csv -", "two outputs"},
        {"--tune --scores - --json train.csv new", "--json"},
        {"--tune --scores absent/scores train.csv new", "absent/scores"}};
    const char *before = read_file("train.csv");
    run_ok("ln -s train.csv link.csv");
    for (size_t k = 0; k < COUNT(refusals); k++)
        run_refused(refusals[k][1], "kfit %s", refusals[k][0]);
    assert_string_equal(read_file("train.csv"), before);
    run_ok("test ! -e new");
}

/* kfit opens --scores once it is ready for the signal, and there a pipe holds it until the signal is sent. */
static void an_interrupt_ends_the_search(void **state)
{
    (void)state;
    const outcome result =
        run_ok("set -m; mkfifo scores held; "
               "env --default-signal=INT kfit --threads 1 --method krr --cv loo --grid gamma=0.1:10:50 "
               "--scores scores --cv-predictions held train.csv stopped >/dev/null & "
               "exec 3<scores; kill -INT $!; exec 4<held; cat <&3; wait $! && test -s stopped");
    assert_contains(result.err, "stopped after 1 candidate;");
    assert_int_equal(grid_in(result.out, 1).rows, 1);
}

static void ktest_prints_its_verdict(void **state)
{
    (void)state;
    const char *plain = run_ok("ktest -q hsic - --x x1,x2 --y label <train.csv").out;
    json_t *report = json_in(run_ok("ktest hsic --json train.csv --x x1,x2 --y label").out);
    assert_string_equal(plain, text_of("statistic  %.17g\np_value    %g\n", number_at(report, "statistic"),
                                       number_at(report, "p_value")));
    assert_contains(run_ok("ktest mmd train.csv <(head -21 train.csv)").out, "60 and 20");
    run_refused("mmd and hsic", "ktest mdd train.csv train.csv");
    run_refused("usage", "ktest mmd train.csv");
    run_refused("standard input", "ktest mmd - -");
}

static void ksuggest_prints_a_table(void **state)
{
    (void)state;
    const char *out = run_ok("ksuggest - --bounds heat=150:250 --bounds time=1:9:log --count 3").out;
    assert_memory_equal(out, "heat,time\n", strlen("heat,time\n"));
    assert_int_equal(grid_in(out, 1).rows, 3);
    json_t *report = json_in(run_ok("ksuggest --json - --bounds heat=150:250,time=1:9:log --count 3").out);
    assert_near(number_at(report, "points.2.time"), cell(grid_in(out, 1), 2, 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_model_is_a_plain_fit_at_the_best),
                                       cmocka_unit_test(a_rerun_gives_the_same_bytes),
                                       cmocka_unit_test(summaries_show_what_was_scored),
                                       cmocka_unit_test(side_outputs_destroy_nothing),
                                       cmocka_unit_test(an_interrupt_ends_the_search),
                                       cmocka_unit_test(ktest_prints_its_verdict),
                                       cmocka_unit_test(ksuggest_prints_a_table)};
    use_plain_fits();
    return cmocka_run_group_tests(tests, write_files, leave_folder);
}
