#include "support/shell.h"
#include "validate/score.h"

#include "columns/levels.h"

#include <math.h>

static void an_offset_in_the_target_costs_no_digits(void **state)
{
    (void)state;
    KM_SCRATCH(scratch);
    static const double pairs[][2] = {{2, 1}, {2, 2}, {5, 3}};
    km_score score = km_score_start(&scratch, 0, 1);
    for (size_t i = 0; i < COUNT(pairs); i++)
        km_score_values(&score, &(double){1e9 + pairs[i][0]}, &(double){1e9 + pairs[i][1]});
    assert_near(km_score_metric(&score, KM_R2), 1.0 / 6, 1e-12);
    assert_near(km_score_metric(&score, KM_SQUARED_CORRELATION), 0.75, 1e-12);
    assert_true(isnan(km_score_metric(&score, KM_ACCURACY)));
}

/* Class 2 never occurs but is predicted once, and class 3 does neither. */
static void classes_that_do_not_occur_are_not_averaged(void **state)
{
    (void)state;
    KM_SCRATCH(scratch);
    static const uint32_t rows[][2] = {{0, 0}, {0, 0}, {0, 2}, {1, 1}, {1, 0}};
    km_score score = km_score_start(&scratch, 4, 0);
    for (size_t i = 0; i < COUNT(rows); i++)
        km_score_class(&score, rows[i][0], rows[i][1]);
    assert_near(km_score_metric(&score, KM_BALANCED_ACCURACY), (2.0 / 3 + 1.0 / 2) / 2, 1e-15);
    assert_near(km_score_metric(&score, KM_F1), (2.0 / 3 + 2.0 / 3 + 0) / 3, 1e-15);
    km_score_class(&score, KM_NONE, 0);
    assert_near(km_score_metric(&score, KM_ACCURACY), 0.5, 0);
}

static void undefined_scores_are_nan(void **state)
{
    (void)state;
    KM_SCRATCH(scratch);
    km_score classes = km_score_start(&scratch, 2, 0), values = km_score_start(&scratch, 0, 1);
    km_score_rank(&classes, true, 1);
    km_score_values(&values, &(double){1}, &(double){2});
    assert_true(isnan(km_score_metric(&classes, KM_AUC)) && isnan(km_score_metric(&values, KM_R2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_offset_in_the_target_costs_no_digits),
                                       cmocka_unit_test(classes_that_do_not_occur_are_not_averaged),
                                       cmocka_unit_test(undefined_scores_are_nan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
