/* --kernel-from gives no held-out score on the rows that the kernel was learned from, and a plain one on any others. */
#include "support/shell.h"

#include <string.h>

#define WHY "learned from these rows"
#define RIDGE "kfit --kernel-from learned --method krr"

static void write_rows(const char *file, int rows, int seed)
{
    run_ok("awk 'BEGIN { srand(%d); print \"a,b,c,target\"; for (i = 0; i < %d; i++) { a = rand(); b = rand(); "
           "print a \",\" b \",\" (rand() < 0.5 ? \"red\" : \"blue\") \",\" sin(5 * a) + b + rand() / 3 } }' >%s",
           seed, rows, file);
}

static void assert_scored_quietly(const char *command)
{
    const outcome fit = run_ok("%s --json", command);
    assert_true(number_at(json_in(fit.out), "cv.score") > 0);
    assert_null(strstr(fit.err, "--kernel-from"));
}

static int learn(void **state)
{
    const int status = enter_folder(state);
    write_rows("old.csv", 400, 1);
    write_rows("new.csv", 400, 2);
    run_ok("kfit old.csv learned");
    return status;
}

static void a_score_that_is_asked_for_is_refused(void **state)
{
    (void)state;
    run_refused(WHY, RIDGE " --cv 4 old.csv");
    run_refused(WHY, RIDGE " --lambda 0.1 --cv loo old.csv");
    run_refused(WHY, RIDGE " --lambda 0.1 --cv 3 old.csv m");
    run_refused(WHY, RIDGE " --holdout 0.3 old.csv m");
    run_refused(WHY, RIDGE " --cv-predictions held.csv old.csv m");
}

static void a_search_fits_with_no_score(void **state)
{
    (void)state;
    const outcome fit = run_ok(RIDGE " old.csv heir");
    assert_contains(fit.err, WHY);
    assert_null(strstr(text_of("%s%s", fit.out, fit.err), "rmse"));
    assert_null(json_object_get(json_in(run_ok("kmodel --json heir").out), "cv"));
    assert_int_equal(grid_in(run_ok("kpredict new.csv heir").out, 0).rows, 400);
    run_refused("held-out", "kpredict --interval 0.9 new.csv heir");
    run_refused(WHY, "kfit --kernel-from heir --method krr --cv 4 old.csv");
}

static void most_of_the_rows_are_recognised_in_any_order(void **state)
{
    (void)state;
    run_ok("(head -n 1 old.csv; tail -n 300 old.csv | tac; tail -n 100 new.csv) | "
           "awk -F, -v OFS=, '{ print $3, $4, $1, $2 }' >mixed.csv && head -n 61 old.csv >few.csv");
    run_refused(WHY, RIDGE " --cv 4 mixed.csv");
    run_refused(WHY, RIDGE " --cv 4 few.csv");
}

static void other_rows_are_scored(void **state)
{
    (void)state;
    run_ok("(cat new.csv; tail -n 20 old.csv) >mostly_new.csv && "
           "awk -F, -v OFS=, 'NR > 1 { $4 = $1 * $2 } 1' old.csv >other_target.csv");
    assert_scored_quietly(RIDGE " --lambda 0.1 --cv 4 new.csv");
    assert_scored_quietly(RIDGE " --lambda 0.1 --cv 4 mostly_new.csv");
    assert_scored_quietly(RIDGE " --lambda 0.1 --cv 4 other_target.csv");
    assert_scored_quietly(RIDGE " --lambda 0.1 --kernel 'rbf(0.5)' --cv 4 old.csv");
}

static void rows_that_both_fits_hold_back_are_scored(void **state)
{
    (void)state;
    write_rows("small.csv", 100, 3);
    run_ok("kfit --holdout 0.3 small.csv part");
    json_t *report = json_in(run_ok("kfit --json --kernel-from part --method krr --holdout 0.3 small.csv m").out);
    assert_true(number_at(report, "holdout.score") < number_at(report, "holdout.baseline"));
    assert_null(json_object_get(report, "cv"));
}

/* Two samples of these 54 kinds of row have nearly all of them in common. */
static void rows_that_are_equal_by_chance_are_other_rows(void **state)
{
    (void)state;
    for (int seed = 1; seed <= 2; seed++)
        run_ok("awk 'BEGIN { srand(%d); print \"a,b,c,class\"; for (i = 0; i < 250; i++) { a = int(3 * rand()); "
               "print a \",\" int(3 * rand()) \",\" int(3 * rand()) \",\" (rand() < 0.3 + a / 5 ? \"on\" : \"off\") } "
               "}' >grid%d.csv",
               seed, seed);
    run_ok("kfit grid1.csv coarse");
    run_refused(WHY, "kfit --kernel-from coarse -c 1 --cv 4 grid1.csv");
    assert_scored_quietly("kfit --kernel-from coarse -c 1 --cv 4 grid2.csv");
}

/* The hash of a row must never change. A model from before fingerprints gives its score. */
static void kept_models_recognise_their_rows_if_they_can(void **state)
{
    (void)state;
    run_ok("ln -s \"$SOURCE/tests/model/kept\" kept");
    run_refused(WHY, "kfit --kernel-from kept/fingerprint.model --method krr --cv 2 kept/strays.csv");
    assert_scored_quietly("kfit --kernel-from kept/auto.model --method krr --cv 2 kept/table.csv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_score_that_is_asked_for_is_refused),
        cmocka_unit_test(a_search_fits_with_no_score),
        cmocka_unit_test(most_of_the_rows_are_recognised_in_any_order),
        cmocka_unit_test(other_rows_are_scored),
        cmocka_unit_test(rows_that_both_fits_hold_back_are_scored),
        cmocka_unit_test(rows_that_are_equal_by_chance_are_other_rows),
        cmocka_unit_test(kept_models_recognise_their_rows_if_they_can),
    };
    return cmocka_run_group_tests(tests, learn, leave_folder);
}
