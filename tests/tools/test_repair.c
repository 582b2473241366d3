/* Fits on a precomputed matrix that is not positive semi-definite. python/tests/test_repair.py checks their numbers. */
#include "support/shell.h"

#include <string.h>

/* The eigenvalues are 3, along (1, 1), and -1, along (1, -1). */
#define INDEFINITE "a,b,target\n1,2,1\n2,1,0.5\n"
#define RIDGE "kfit --force --kernel precomputed --method krr --lambda 0.5 --no-intercept "

static void new_rows_are_mended_alike(void **state)
{
    static const struct {
        const char *option;
        double prediction; /* of the row (1, 0), where the target is 0.75 (1, 1) + 0.25 (1, -1) */
    } cases[] = {
        {"", 0.75 / 3.5}, {"--repair flip", 0.75 / 3.5 - 0.25 / 1.5}, {"--repair shift", 0.75 / 4.5 + 0.25 / 0.5}};
    (void)state;
    write_file("K.csv", INDEFINITE);
    write_file("new.csv", "a,b\n1,0\n");
    for (size_t k = 0; k < COUNT(cases); k++) {
        const outcome fit = run_ok(RIDGE "%s K.csv model", cases[k].option);
        assert_int_equal(strstr(fit.err, "are clipped") != NULL, k == 0);
        assert_null(strstr(fit.err, "not a kernel"));
        assert_near(cell(grid_in(run_ok("kpredict --digits 15 new.csv model").out, 0), 0, 0), cases[k].prediction,
                    1e-12);
    }
}

static void advice_leads_to_the_repair(void **state)
{
    (void)state;
    write_file("K.csv", INDEFINITE);
    run_refused("--repair clip", RIDGE "--repair none K.csv model");
    assert_contains(run("kmercer --kernel precomputed K.csv").out, "kfit --kernel precomputed --repair clip");
    assert_contains(run("printf '1,2\\n2,1\\n' | kmercer --matrix -").out, "kfit --kernel precomputed --repair clip");
}

static void what_cannot_be_repaired_is_refused(void **state)
{
    (void)state;
    write_file("K.csv", INDEFINITE);
    run_refused("--repair needs --kernel precomputed", "kfit --repair clip --method krr --kernel sigmoid K.csv -");
    run_refused("no --nystrom", RIDGE "--repair clip --nystrom 2 K.csv model");
    write_file("K.svm", "1 0:1 1:1 2:0.9 3:0\n2 0:2 1:0.9 2:1 3:0.9\n3 0:3 1:0 2:0.9 3:1\n");
    assert_contains(run_ok("kfit -t 4 --model-format libsvm K.svm plain").err, "without --repair clip");
    run_refused("cannot hold a --repair", "kfit -t 4 --repair clip --model-format libsvm K.svm mended");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_rows_are_mended_alike),
        cmocka_unit_test(advice_leads_to_the_repair),
        cmocka_unit_test(what_cannot_be_repaired_is_refused),
    };
    return RUN_IN_FOLDER(tests);
}
