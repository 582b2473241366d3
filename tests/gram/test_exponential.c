/* The inline exponential against the C library's, on every vector path. */
#include "support/shell.h"
#include "support/vector_paths.h"

#include "base/random.h"
#include "kernel/expression.h"

#include <float.h>

static void it_is_right_to_an_ulp_over_the_whole_range(void **state)
{
    (void)state;
    km_random random = km_random_start(0, 0);
    for (size_t p = 0; p < vector_path_count(); p++) {
        use_vector_path(p);
        for (size_t k = 0; k < 30000; k++) {
            const double a = (km_random_unit(&random) * 1456 - 746.5) * (k % 2 ? 1 : 1e-3);
            const long double exact = expl(a);
            assert_near((double)((km_operate(KM_OP_EXP, a, 0) - exact) / fmaxl(exact, DBL_MIN)), 0, DBL_EPSILON);
        }
        assert_true(km_operate(KM_OP_EXP, 0, 0) == 1 && km_operate(KM_OP_EXP, -INFINITY, 0) == 0);
        assert_true(isfinite(km_operate(KM_OP_EXP, 709.78, 0)) && isinf(km_operate(KM_OP_EXP, 709.79, 0)));
        assert_true(isinf(km_operate(KM_OP_EXP, INFINITY, 0)) && isnan(km_operate(KM_OP_EXP, NAN, 0)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_is_right_to_an_ulp_over_the_whole_range)};
    return RUN_IN_FOLDER(tests);
}
