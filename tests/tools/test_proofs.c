/* Kernels as textbooks print them. A line of each list is a formula, and after a | any options. */
#include "support/shell.h"

#include <math.h>
#include <string.h>

static void check_list(const char *list, const char *verdict)
{
    const outcome result =
        run_ok("while IFS='|' read -r kernel options; do said=$(kmercer -q $options --kernel \"$kernel\");"
               "[ \"$said\" = %s ] || echo \"$kernel: $said\"; done < \"$SOURCE\"/tests/cases/%s",
               verdict, list);
    assert_string_equal(result.out, "");
}

static void true_kernels_are_proved(void **state)
{
    (void)state;
    check_list("true-kernels.txt", "proved");
}

static void near_misses_are_refuted(void **state)
{
    (void)state;
    check_list("near-misses.txt", "failed");
}

static void a_proof_names_its_theorem_and_its_conditions(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"'1/(1+dist^2)'", "on all inputs", "completely monotone"},
        {"'cos(x[1]-z[1])'", "on all inputs", "Bochner"},
        {"'1/(1-0.5*rbf(1))' --domain 0:", "on all inputs", "inside its radius"},
        {"'dot/(norm(x)*norm(z))'", "where it is defined", "f(x) K(x,z) f(z)"},
        {"'rescale(rbf, log(x[1]))'", "where it is defined", "f(x) K(x,z) f(z)"},
        {"'sum(min(x,z))' --domain 0:", "kernel within --domain 0:\n", "not negative"},
        {"'rbf/rbf(0.1)'", "in 1 to 8 dimensions", "Schoenberg"},
        {"'cos(dist)' --dim 1", "in 1 dimension", "Bochner"},
        {"'1/(1-dot)' --domain -0.3:0.3", "in 1 to 8 dimensions, within", "inside its radius"},
    };
    for (size_t k = 0; k < COUNT(cases); k++) {
        const char *said = run_ok("kmercer --kernel %s", cases[k][0]).out;
        assert_contains(said, cases[k][1]);
        assert_contains(said, cases[k][2]);
    }
    run_refused("NaN", "kmercer --kernel '1/(1 - rbf)'");
    run_refused("NaN", "kmercer --kernel '-log(1 - exp(x[1]^2 + z[1]^2 + 1))'");
    run_refused("the second point is z", "kmercer --kernel 'dot(x, y)'");
}

static void rounded_and_undefined_constants_prove_nothing(void **state)
{
    (void)state;
    static const char *const formulas[] = {"abs(1 - normalize(1+x^2)) + normalize(1+x^2)",
                                           "exp(40+dot) - exp(40) - 100",
                                           "1e16*rbf - (1e16+4)*rbf",
                                           "exp(sqrt(-1) + dot)",
                                           "(1e16 - (1e16+1))*rbf",
                                           "(0.3-0.1-0.2)*rbf",
                                           "(1 + 1.00000000000001*dist)*exp(-dist)",
                                           "exp(-dist^(2 + 1e-20))",
                                           "(1+dot)^(2 + 1e-20)",
                                           "map(x[1]/0)",
                                           "rescale(rbf, log(-1)*x[1])",
                                           "rbf + log(-1-dist) - log(-1-dist)",
                                           "min(x^(log(8)/log(2)), z^(log(8)/log(2)))",
                                           "1e-200*(1e-200*dist)*1e200*1e200",
                                           "normalize(-rbf)^2",
                                           "cos(sum([1e16 + 1, 1]*x) - sum([1e16, 1]*z))"};
    write_file("points.csv", "a\n0\n0.5\n");
    for (size_t k = 0; k < COUNT(formulas); k++)
        if (strstr(
                run_ok("kmercer -q --kernel '%s'; kmercer -q --kernel '%s' points.csv; true", formulas[k], formulas[k])
                    .out,
                "proved"))
            fail_msg("%s is proved", formulas[k]);
}

static void a_witness_in_the_data_overrules_a_proof(void **state)
{
    (void)state;
    write_file("points.csv", "a\n0\n0.5\n");
    const char *said = run_ok("kmercer --kernel '((1e16+1)*rbf - 1e16*rbf - 0.5*rbf)' points.csv; test $? = 1").out;
    assert_contains(said, "failed: ");
    assert_contains(said, "in exact arithmetic");
}

static void a_proof_names_the_formula_that_it_proves(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"'1/(features - dot)' --domain -0.9:0.9", "1/(features - dot)", "in 1 to 8 dimensions"},
        {"'1/(features - dot)' --domain -0.9:0.9 --dim 3", "1/(features - dot)", "in 3 dimensions"},
        {"'rbf/rbf(0.1)'", "rbf/rbf(gamma=0.1)", "in 1 to 8 dimensions"},
        {"'1/(1 - sum([1, 2]*x*z))' --domain -0.3:0.3", "1/(1 - sum([1, 2]*x*z))", "in 2 dimensions"},
    };
    for (size_t k = 0; k < COUNT(cases); k++) {
        json_t *report = json_in(run_ok("kmercer --json --kernel %s", cases[k][0]).out);
        assert_string_equal(json_string_value(json_at(report, "kernel")), cases[k][1]);
        assert_string_equal(json_string_value(json_at(report, "conditions.0")), cases[k][2]);
    }
    assert_contains(run_ok("kmercer --kernel %s", cases[0][0]).out, "in 1 dimension, 1/(1 - dot) is a kernel");
}

static void spelt_measures_are_the_named_ones(void **state)
{
    (void)state;
    static const char *const twins[][2] = {
        {"(2*x*z + 1)^2", "(2*dot + 1)^2"},      {"-x*z + dot(z, x)*3", "-dot + dot*3"},
        {"exp(-norm(x - z)^2)", "exp(-dist^2)"}, {"exp(-sum(((z - x)/2)^2))", "exp(-(dist/2)^2)"},
        {"sum(abs(x - z)/-4)", "l1/-4"},         {"norm(-3*(x - z)) + l1(x, z)", "abs(-3*dist) + l1"},
    };
    write_file("rows.csv", "a,b,c\n0.1,2,-1\n0.7,1.5,0.25\n-0.3,0.2,4\n");
    for (size_t k = 0; k < COUNT(twins); k++)
        assert_string_equal(run_ok("kgram --kernel '%s' rows.csv", twins[k][0]).out,
                            run_ok("kgram --kernel '%s' rows.csv", twins[k][1]).out);
    json_t *report = json_in(run_ok("kfit --json --method krr --kernel 'exp(-norm(x-z)^2)' rows.csv model").out);
    assert_string_equal(json_string_value(json_at(report, "kernel")), "exp(-norm(x - z)^2)");
    assert_string_equal(json_string_value(json_at(report, "scale")), "none");
    run_ok("kgram --features --kernel '(x*z + 1)^2' rows.csv");
}

static void the_new_functions_are_libms(void **state)
{
    (void)state;
    write_file("one.csv", "a\n0.5\n");
    const char *const names[] = {"sinh", "cosh", "asin", "atan"};
    const double values[] = {sinh(0.25), cosh(0.25), asin(0.25), atan(0.25)};
    for (size_t k = 0; k < COUNT(names); k++)
        assert_near(cell(grid_in(run_ok("kgram --kernel '%s(dot)' one.csv", names[k]).out, 0), 0, 0), values[k], 1e-15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(true_kernels_are_proved),
                                       cmocka_unit_test(near_misses_are_refuted),
                                       cmocka_unit_test(a_proof_names_its_theorem_and_its_conditions),
                                       cmocka_unit_test(rounded_and_undefined_constants_prove_nothing),
                                       cmocka_unit_test(a_witness_in_the_data_overrules_a_proof),
                                       cmocka_unit_test(a_proof_names_the_formula_that_it_proves),
                                       cmocka_unit_test(spelt_measures_are_the_named_ones),
                                       cmocka_unit_test(the_new_functions_are_libms)};
    return RUN_IN_FOLDER(tests);
}
