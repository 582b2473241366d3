#include "base/accumulator.h"
#include "base/random.h"
#include "support/shell.h"

#include <math.h>
#include <mpfr.h>

static void sums_match_exact_arithmetic_at_every_scale(void **state)
{
    (void)state;
    enum { TERMS = 50, ALL_BITS = 5000 };
    MPFR_DECL_INIT(exact, ALL_BITS);
    MPFR_DECL_INIT(term, ALL_BITS);
    for (size_t seed = 0; seed < 500; seed++) {
        km_random random = km_random_start(1, seed);
        const int centre = (int)km_random_below(&random, 1800) - 900;
        km_accumulator sum = {0}, unit = {0};
        mpfr_set_zero(exact, 1);
        for (size_t k = 0; k < TERMS; k++) {
            const double a = ldexp(km_random_normal(&random), centre),
                         b = ldexp(km_random_normal(&random),
                                   centre + (int)km_random_below(&random, seed % 2 ? 100 : 1));
            km_accumulate(&sum, a, b);
            mpfr_set_d(term, a, MPFR_RNDN);
            mpfr_mul_d(term, term, b, MPFR_RNDN);
            mpfr_add(exact, exact, term, MPFR_RNDN);
        }
        assert_true(km_accumulated(sum) == mpfr_get_d(exact, MPFR_RNDN));
        km_accumulate(&unit, ldexp(3, centre), ldexp(1, centre));
        mpfr_div_2si(exact, exact, 2L * centre, MPFR_RNDN);
        mpfr_div_ui(exact, exact, 3, MPFR_RNDN);
        assert_true(km_accumulated_ratio(sum, unit) == mpfr_get_d(exact, MPFR_RNDN));
    }
}

static void small_terms_outlive_cancellation(void **state)
{
    (void)state;
    km_accumulator sum = {0}, thrice = {0};
    km_accumulate(&sum, 1e20, 1);
    km_accumulate(&sum, 0.25, 1);
    km_accumulate_multiple(&thrice, 3, sum);
    km_accumulate(&thrice, -3, 1e20);
    assert_true(km_accumulated(thrice) == 0.75);
}

static void infinities_act_as_in_double(void **state)
{
    (void)state;
    km_accumulator sum = {0};
    km_accumulate(&sum, INFINITY, 2);
    km_accumulate(&sum, 1, 1);
    assert_true(km_accumulated(sum) == (double)INFINITY);
    km_accumulate(&sum, INFINITY, -1);
    assert_true(isnan(km_accumulated(sum)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_match_exact_arithmetic_at_every_scale),
                                       cmocka_unit_test(small_terms_outlive_cancellation),
                                       cmocka_unit_test(infinities_act_as_in_double)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
