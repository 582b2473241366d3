/* What says that a target is classes, or values. */
#include "support/library.h"

#include <string.h>

/* `grade` is 3 to 7, and `price` is 16 whole numbers that look measured. */
static void write_targets(void)
{
    run_ok("awk 'BEGIN {print \"x,grade,price\"; for (i = 0; i < 40; i++) print i / 7 \",\" 3 + int(i / 8) \",\" "
           "100 + 7 * int(i * 0.4)}' >data");
}

static bool fits_classes(const char *target, const char *options)
{
    const outcome fit =
        run_ok("kfit --target %s --ignore %s %s data model", target, *target == 'g' ? "price" : "grade", options);
    return strstr(fit.out, " classes") != NULL;
}

static void a_metric_says_what_the_target_is(void **state)
{
    (void)state;
    write_targets();
    assert_true(fits_classes("grade", "--cv 2"));
    assert_false(fits_classes("grade", "--cv 2 --metric rmse"));
    assert_false(fits_classes("grade", "--auto --metric mae"));
    assert_false(fits_classes("price", "--cv 2"));
    assert_true(fits_classes("price", "--cv 2 --metric accuracy"));
    assert_true(fits_classes("grade", "--cv 2 --method knn --metric accuracy"));
}

static void only_an_option_that_is_used_counts(void **state)
{
    (void)state;
    write_targets();
    assert_true(fits_classes("price", "--cost 2"));
    assert_true(fits_classes("price", "--cv 2 --grid gamma=1,2 --grid cost=1,2"));
    assert_false(fits_classes("price", "--cv 2 --kernel 'rbf(mycost)' --grid mycost=0.1,1"));
    assert_false(fits_classes("price", "--auto --cost 2"));
    const char *with_cost = run_ok("kpredict data model").out;
    assert_false(fits_classes("price", "--auto"));
    assert_string_equal(run_ok("kpredict data model").out, with_cost);
}

static void named_classes_may_be_many(void **state)
{
    (void)state;
    static const struct {
        const char *name, *options;
        int rows_each;
        const char *predicts;
    } cases[] = {{"Class", "", 3, "classes"}, {"label", "", 2, "classes"}, {"kind", "--cost 3", 3, "classes"},
                 {"kind", "", 3, "values"},   {"label", "", 1, "values"},  {"price", "--cost 3", 1, "values"}};
    for (size_t k = 0; k < COUNT(cases); k++)
        assert_contains(
            run_ok("awk 'BEGIN {print \"x,%s\"; for (i = 0; i < 70 * %d; i++) print sin(i) \",\" i %% 70}' | "
                   "kfit --json --gamma 1 %s - model",
                   cases[k].name, cases[k].rows_each, cases[k].options)
                .out,
            text_of("\"predicts\": \"%s\"", cases[k].predicts));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_metric_says_what_the_target_is),
                                       cmocka_unit_test(named_classes_may_be_many),
                                       cmocka_unit_test(only_an_option_that_is_used_counts)};
    return RUN_IN_FOLDER(tests);
}
