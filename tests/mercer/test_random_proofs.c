/* Whatever the theorems prove of formulas drawn near their borders, no set of points refutes. */
#include "support/kernels.h"

#include "kernel/proof/prove.h"
#include "mercer/mercer.h"
#include "mercer/no_data.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS = 14, D = 2 };

/* In a pattern, K is a likely kernel, N is likely of negative type, G is a likely difference, C is a number, and P a
 * power. F is a function of x, and H the same function of z. The first few of each list do not recurse. */
static const char *const likely_kernels[] = {"dot",
                                             "rbf(C)",
                                             "C",
                                             "(F)*(H)",
                                             "min(F, H)",
                                             "cos(G)",
                                             "sum(min(x, z))",
                                             "prod(C + x*z)",
                                             "(F) == (H)",
                                             "normalize(dot)",
                                             "abs(1 - normalize(1 + (F)^2)) + normalize(1 + (F)^2)",
                                             "max(0, C - abs(G))",
                                             "(1 + C*dist + C*dist^2/3)*exp(-C*dist)",
                                             "(1 + C*l1)*exp(-l1)",
                                             "1 - sin(G)^2",
                                             "dot/(norm(x)*norm(z))",
                                             "norm(x)^P + norm(z)^P - dist^P",
                                             "abs(F) + abs(H) - abs((F) - (H))",
                                             "sum((x*z)^P)",
                                             "1/cosh(N)",
                                             "min(F, H) - C*(F)*(H)",
                                             "C - max(F, H)",
                                             "C - abs(G)",
                                             "min(F, H, C)",
                                             "(K) + (K)",
                                             "(K)*(K)",
                                             "(K) - C",
                                             "(K) + C",
                                             "C*(K)",
                                             "(K)^P",
                                             "exp(K)",
                                             "C^(K)",
                                             "exp(-(N))",
                                             "C^(N)",
                                             "(C + (N))^-P",
                                             "(N)^-P",
                                             "1/(C - (K))",
                                             "(C - (K))^-P",
                                             "C - (C - (K))^P",
                                             "-log(C - (K))",
                                             "sinh(K)",
                                             "cosh(K)",
                                             "asin((K)*C)",
                                             "C - acos((K)*C)",
                                             "(K)/(C + (N))",
                                             "(F)*(K)*(H)",
                                             "(K)/sqrt((F)*(H))",
                                             "(1 + C*sqrt(N))*exp(-sqrt(N))",
                                             "C - (N)/(C + (N))",
                                             "(C + C*(N))/(C + (N))",
                                             "log((K)/(C + (N)))",
                                             "abs(K)",
                                             "sqrt((K)^2)",
                                             "normalize(K)",
                                             "(K) - (K)",
                                             "C*rbf - C*rbf",
                                             "exp(C + (K)) - exp(C) - C",
                                             "rescale(K, C*(F))"};
static const char *const likely_negative[] = {"dist^P",
                                              "l1^P",
                                              "abs(G)^P",
                                              "(G)^2",
                                              "(F) + (H)",
                                              "max(F, H)",
                                              "sin(G)^2",
                                              "sum(abs(x - z)^P)",
                                              "sum((x - z)^2/(x + z))",
                                              "-min(F, H)",
                                              "sum([C, C]*(x - z)^2)",
                                              "(G)*(G)",
                                              "(N) + (N)",
                                              "(N) + C",
                                              "C*(N)",
                                              "(N)^P",
                                              "log(C + (N))",
                                              "C - (K)",
                                              "acos((K)*C)",
                                              "(N)*(N)",
                                              "(N)/(C + (N))",
                                              "abs(N)"};
static const char *const likely_gaps[] = {"x[1] - z[1]",
                                          "(F) - (H)",
                                          "C*(z[2] - x[2])",
                                          "sum(x - z)",
                                          "x[1] - z[2]",
                                          "x[1] + z[1]",
                                          "(F) - (H) + x[2] - z[2]",
                                          "log((F)/(H))",
                                          "abs(x[1] - z[1])",
                                          "x[1] - z[1] + C",
                                          "dist"};
static const char *const functions[] = {"@[1]",      "@[2]^2", "abs(@[1])", "norm(@)", "sin(@[1]) + 0.5",
                                        "exp(@[2])", "sum(@)", "-@[1]",     "1 - @[2]"};
static const char *const numbers[] = {"0.25", "0.5", "1", "1", "2", "3", "(-0.5)", "(-1)"};
/* Huge and cancelling constants, and those that are not what they round to, or are not numbers at all. */
static const char *const awkward_numbers[] = {"1e16",
                                              "(1e16 + 4)",
                                              "(1e16 + 1)",
                                              "exp(40)",
                                              "(exp(40) + 100)",
                                              "1e300",
                                              "1e-300",
                                              "0.1",
                                              "(1/3)",
                                              "sqrt(3)",
                                              "pi",
                                              "(0.3 - 0.1 - 0.2)",
                                              "(1 + 1e-17)",
                                              "(1 - 1e-15)",
                                              "(1e16 - (1e16 + 1))",
                                              "sin(pi)",
                                              "exp(-800)",
                                              "sqrt(-1)",
                                              "log(0)",
                                              "(0/0)",
                                              "(1/0)",
                                              "exp(1000)",
                                              "acos(2)"};
enum { FINITE_AWKWARD = 17 };
static const char *const powers[] = {"0.5", "0.75", "1", "1.5", "2", "2", "2.5", "3"};

#define ANY(list, count) (list)[km_random_below(random, (count))]

static const char *at_point(const char *function, char point)
{
    char *text = text_of("%s", function);
    for (char *at = text; (at = strchr(at, '@'));)
        *at = point;
    return text;
}

static const char *any_number(km_random *random, bool awkward)
{
    return awkward && km_random_below(random, 2) ? ANY(awkward_numbers, COUNT(awkward_numbers))
                                                 : ANY(numbers, COUNT(numbers));
}

static const char *expand(km_random *random, const char *pattern, size_t depth, bool awkward)
{
    enum { PLAIN_KERNELS = 24, PLAIN_NEGATIVE = 12 };
    const char *function = ANY(functions, COUNT(functions)), *power = ANY(powers, COUNT(powers)), *text = "";
    for (const char *at = pattern; *at; at++) {
        const char *part = *at == 'K'   ? ANY(likely_kernels, depth ? COUNT(likely_kernels) : PLAIN_KERNELS)
                           : *at == 'N' ? ANY(likely_negative, depth ? COUNT(likely_negative) : PLAIN_NEGATIVE)
                           : *at == 'G' ? ANY(likely_gaps, COUNT(likely_gaps))
                                        : NULL;
        text = text_of("%s%s", text,
                       part                       ? expand(random, part, depth - (depth > 0), awkward)
                       : *at == 'C'               ? any_number(random, awkward)
                       : *at == 'P'               ? power
                       : *at == 'F' || *at == 'H' ? at_point(function, *at == 'F' ? 'x' : 'z')
                                                  : text_of("%c", *at));
    }
    return text;
}

/* Counts the sets on which it is defined, and fails if one refutes it. */
static size_t try_to_refute(km_random *random, const char *text, const compiled *kernel, km_premises premises)
{
    size_t defined = 0;
    for (size_t set = 0; set < 6; set++) {
        const double width = premises.domain ? premises.high - premises.low : 0.2 * pow(2.5, (double)set);
        const double low = premises.domain ? premises.low : set % 2 ? -width / 2 : 0;
        double x[ROWS * D];
        for (size_t k = 0; k < COUNT(x); k++)
            x[k] = low + width * km_random_unit(random);
        const km_points *points = points_of(x, ROWS, D, false);
        const km_gram *gram = NULL;
        km_candidate_matrix matrix;
        km_verdict verdict;
        km_status status = km_gram_create(kernel_context(), kernel_arena(), &kernel->program, points, KM_DOUBLE, &gram);
        if (status == KM_OK)
            status =
                km_candidate_from_kernel(kernel_arena(), gram, kernel->expression.root, points->origins, ROWS, &matrix);
        if (status == KM_ENUMERIC)
            continue;
        assert_ok(status);
        assert_ok(km_test_matrix(kernel_arena(), &matrix, &verdict));
        if (km_verdict_failed(&verdict))
            fail_msg("%s is proved, but fails from %g to %g by %g", text, low, low + width, verdict.witness.value);
        defined++;
    }
    return defined;
}

static void try_random_proofs(bool awkward)
{
    static const km_premises premises[] = {{true}, {true, true, 0, 3}, {true, true, -0.6, 0.6}, {true, true, 1, 2}};
    const char *wanted = getenv("KERNMACH_TRIALS");
    const size_t trials = wanted ? strtoul(wanted, NULL, 10) : 2000;
    size_t tested = 0;
    for (size_t seed = 0; seed < trials; seed++) {
        km_random random = km_random_start(3, seed);
        const char *text = expand(&random, "K", 1 + seed % 3, awkward);
        const km_premises given = premises[km_random_below(&random, COUNT(premises))];
        km_expression bound;
        if (km_bind_without_data(kernel_context(), kernel_arena(), text, D, &bound, NULL) == KM_EOPTION)
            continue; /* a parameter is out of its range */
        const compiled *kernel = kernel_of(text, D);
        km_proof proof;
        assert_ok(km_prove(kernel_context(), kernel_arena(), &kernel->expression, given, &proof));
        for (size_t k = FINITE_AWKWARD; k < COUNT(awkward_numbers); k++)
            if (proof.proved && strstr(text, awkward_numbers[k]))
                fail_msg("%s is proved, but %s is no number", text, awkward_numbers[k]);
        if (proof.proved && (proof.by_theorems || awkward))
            tested += try_to_refute(&random, text, kernel, proof.needs) > 0;
        forget_kernels();
    }
    assert_true(tested > trials / 5);
}

static void no_proof_is_refuted(void **state)
{
    (void)state;
    try_random_proofs(false);
}

static void no_proof_with_awkward_constants_is_refuted(void **state)
{
    (void)state;
    try_random_proofs(true);
}

/* a K - b K and its kin are proved just where a >= b, which whole numbers tell here, however near the two are. */
static void near_cancellations_are_decided_exactly(void **state)
{
    (void)state;
    static const char *const patterns[] = {
        "(1e%d + %d)*rbf - (1e%d + %d)*rbf", "exp(1e%d/1e15)*(rbf + %d) - exp(1e%d/1e15)*%d",
        "(1 + (1e%d + %d)/3*dist)*exp(-(1e%d + %d)/3*dist)", "1/(1 + dist^((2e%d + %d)/(1e%d + %d/2)))"};
    for (size_t seed = 0; seed < 400; seed++) {
        km_random random = km_random_start(4, seed);
        const size_t k = seed % COUNT(patterns);
        const int digits = 1 + (int)km_random_below(&random, 17), a = (int)km_random_below(&random, 4),
                  b = (int)km_random_below(&random, 4);
        const char *text =
            k < 2 ? text_of(patterns[k], digits, a, digits, b) : text_of(patterns[k], digits, b, digits, a);
        km_proof proof;
        assert_ok(
            km_prove(kernel_context(), kernel_arena(), &kernel_of(text, D)->expression, (km_premises){0}, &proof));
        const bool rounds_to_whole_power = k == 3 && digits > 14 && a > b;
        if (proof.proved != (a >= b) && !rounds_to_whole_power)
            fail_msg("%s is %sproved", text, proof.proved ? "" : "not ");
        forget_kernels();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_proof_is_refuted),
                                       cmocka_unit_test(no_proof_with_awkward_constants_is_refuted),
                                       cmocka_unit_test(near_cancellations_are_decided_exactly)};
    return RUN_WITH_KERNELS(tests);
}
