/* kpredict --terms, against the closed form of a process on two points, and against the outputs that they add up to. */
#include "support/shell.h"

#include <math.h>
#include <string.h>

#define PROCESS "kfit -q --method gp --scale none --noise 0.5 "

static const double noise = 0.5, places[] = {0.3, 0.8, 2};

static double smooth(double x, double z)
{
    return 2 * exp(-(x - z) * (x - z));
}

static double linear(double x, double z)
{
    return 6 * x * z;
}

static double constant(double x, double z)
{
    (void)x;
    (void)z;
    return 0.5;
}

typedef double kernel(double, double);

/* a'(K + noise)^-1 b for the training points 0 and 1, where K is the sum of three terms. */
static double through_inverse(kernel *const terms[3], double a0, double a1, double b0, double b1)
{
    double first = noise, second = noise, cross = 0;
    for (size_t t = 0; t < 3; t++) {
        first += terms[t](0, 0);
        second += terms[t](1, 1);
        cross += terms[t](0, 1);
    }
    return (second * a0 * b0 + first * a1 * b1 - cross * (a0 * b1 + a1 * b0)) / (first * second - cross * cross);
}

static int make_files(void **state)
{
    if (enter_folder(state))
        return -1;
    write_file("two", "x,y,big\n0,1,10\n1,3,30\n");
    write_file("new", "x\n0.3\n0.8\n2\n");
    run_ok("awk 'BEGIN { print \"a,b,class,count\"; for (i = 0; i < 60; i++) { a = sin(i); b = cos(3 * i); "
           "print a \",\" b \",\" (a + b > 0.5 ? \"p\" : a > 0 ? \"q\" : \"r\") \",\" int(4 + 2 * a + b) } }' > table");
    return 0;
}

/* The targets are 1 and 3. Those of the second are ten times as large, so the two variances have the mean 50.5. */
static void terms_follow_their_closed_form(void **state)
{
    (void)state;
    kernel *const terms[] = {smooth, linear, constant};
    run_ok(PROCESS "--kernel '2*(rbf(1) + 3*dot) + 1/2' --target y --ignore big two one.model");
    run_ok(PROCESS "--kernel '2*(rbf(1) + 3*dot) + 1/2' --target y,big two both.model");
    const char *printed = run_ok("kpredict --terms --std new one.model").out;
    const char *several = run_ok("kpredict --terms --std new both.model").out;
    const grid one = grid_in(printed, 1), both = grid_in(several, 1);
    assert_contains(printed, "prediction,std,bias,term_rbf,term_dot,term_constant,std_term_rbf,std_term_dot,"
                             "std_term_constant\n");
    assert_contains(several, ",bias_y,bias_big,term_rbf_y,term_rbf_big,");
    for (size_t i = 0; i < COUNT(places); i++)
        for (size_t t = 0; t < 3; t++) {
            const double z = places[i], k0 = terms[t](z, 0), k1 = terms[t](z, 1);
            const double mean = through_inverse(terms, k0, k1, -1, 1);
            const double deviation = sqrt(terms[t](z, z) - through_inverse(terms, k0, k1, k0, k1));
            assert_near(cell(one, i, 2), 2, 1e-12);
            assert_near(cell(one, i, 3 + t), mean, 1e-9);
            assert_near(cell(one, i, 6 + t), deviation, 1e-9);
            assert_near(cell(both, i, 8 + 2 * t), 10 * mean, 1e-8);
            assert_near(cell(both, i, 14 + 2 * t), deviation * 10 / sqrt(50.5), 1e-8);
        }
}

static void names_tell_terms_apart(void **state)
{
    (void)state;
    run_ok(PROCESS "--target count --ignore class table named.model --kernel "
                   "'on(rbf(1) + periodic(1, 1), a) + rbf(1) + rbf(5) + on(rbf(1), a)*on(matern, b) + x[b]*z[b]'");
    assert_contains(run_ok("kpredict --terms table named.model").out,
                    "prediction,bias,term_rbf_a,term_periodic_a,term_rbf_1,term_rbf_2,term_rbf_matern_a_b,"
                    "term_formula_b\n");
}

static void terms_add_up_to_each_output(void **state)
{
    (void)state;
    static const struct {
        const char *fit, *predict;
        size_t outputs;
        bool logarithm;
    } cases[] = {
        {"--method svr --target count --ignore class", "", 1, false},
        {"--method krr --nystrom 20 --target count --ignore class", "", 1, false},
        {"--method poisson --target count --ignore class", "", 1, true},
        {"--method svc --target class --ignore count", "--decision | cut -d, -f2-", 3, false},
        {"--method logistic --target class --ignore count", "--decision | cut -d, -f2-", 3, false},
    };
    for (size_t c = 0; c < COUNT(cases); c++) {
        run_ok("kfit -q --no-tune --kernel '(on(rbf(2), a) + laplacian)/2 + dot' %s table sum.model", cases[c].fit);
        const grid found = grid_in(run_ok("kpredict -q --terms table sum.model %s", cases[c].predict).out, 1);
        const size_t outputs = cases[c].outputs;
        assert_int_equal(found.columns, 5 * outputs);
        for (size_t k = 0; k < found.rows * outputs; k++) {
            double sum = 0;
            for (size_t part = 1; part < 5; part++)
                sum += cell(found, k / outputs, part * outputs + k % outputs);
            assert_near(cases[c].logarithm ? exp(sum) : sum, cell(found, k / outputs, k % outputs), 1e-8);
        }
    }
}

static void other_models_are_refused(void **state)
{
    (void)state;
    run_ok("kfit -q --no-tune --method knn --target class table knn.model && "
           "kfit -q --no-tune --method krr --fourier 50 --target count table fourier.model");
    run_refused("neighbours", "kpredict --terms table knn.model");
    run_refused("--nystrom", "kpredict --terms table fourier.model");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_follow_their_closed_form),
        cmocka_unit_test(names_tell_terms_apart),
        cmocka_unit_test(terms_add_up_to_each_output),
        cmocka_unit_test(other_models_are_refused),
    };
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
