/* Each named kernel and each construct against its closed form: compiled, walked, and printed and parsed again. */
#include "support/kernels.h"
#include "support/vector_paths.h"

#include "kernel/precise.h"
#include "mercer/no_data.h"

#include <stdlib.h>
#include <string.h>

/* x = (1, 2, 0.5) and z = (0, 1.5, 2), so x - z = (1, 0.5, -1.5). */
static const double both[] = {1, 2, 0.5, 0, 1.5, 2};
static const double dot = 4, squared = 3.5, l1 = 3, xx = 5.25, zz = 6.25;

static void check_value(const char *text, double wanted)
{
    const compiled *kernel = kernel_of(text, 3);
    const char *printed = km_node_print(kernel_arena(), kernel->expression.root);
    const compiled *again = kernel_of(printed, 3);
    assert_string_equal(km_node_print(kernel_arena(), again->expression.root), printed);
    double values[5];
    for (size_t k = 0; k < 4; k++) {
        const km_gram *gram = NULL;

        assert_ok(km_gram_create(kernel_context(), kernel_arena(), &(k % 2 ? again : kernel)->program,
                                 points_of(both, 2, 3, k / 2), KM_DOUBLE, &gram));
        assert_ok(km_gram_block(gram, (const uint32_t[]){0}, 1, (const uint32_t[]){1}, 1, &values[k], 1));
    }
    km_precise precise = {0, 1};
    assert_ok(km_precise_entries(kernel_context(), kernel->expression.root, points_of(both, 2, 3, false), &precise, 1));
    values[4] = precise.value;
    assert_true(values[0] == values[1]);
    for (size_t k = 0; k < COUNT(values); k++)
        if (!(fabs(values[k] - wanted) <= 1e-14 * fabs(wanted)))
            fail_msg("%s (%s, way %zu) is %.17g, not %.17g", text, km_vector_path(), k, values[k], wanted);
}

typedef struct {
    const char *text;
    double value;
} closed_form;

static void check_values(const closed_form *forms, size_t count)
{
    for (size_t k = 0; k < vector_path_count() * count; k++) {
        use_vector_path(k / count);
        check_value(forms[k % count].text, forms[k % count].value);
        forget_kernels();
    }
}

static double sine_squared(double half_turns)
{
    return pow(sin(M_PI * half_turns), 2);
}

static void named_kernels(void **state)
{
    (void)state;
    const double d = sqrt(squared), weighted = 1 + 0.25 / 4 + 2.25 / 9, r3 = sqrt(3) * d, r5 = sqrt(5) * d / 2;
    const closed_form forms[] = {
        {"linear", dot},
        {"poly", 125},
        {"poly(2, 1/4, -3)", 4},
        {"poly(coef0=2, degree=1)", 6},
        {"poly(0)", 1},
        {"rbf", exp(-squared / 3)},
        {"rbf()", exp(-squared / 3)},
        {"rbf(0)", 1},
        {"rbf(0.7)", exp(-0.7 * squared)},
        {"rbf(sigma=2)", exp(-squared / 8)},
        {"rbf(sigma=[1, 2, 3])", exp(-weighted / 2)},
        {"rbf([1, 2, 0])", exp(-1.5)},
        {"rbf(ard)", exp(-squared / 3)},
        {"laplacian", exp(-l1 / 3)},
        {"laplacian(0.2)", exp(-0.2 * l1)},
        {"laplacian(h=4)", exp(-l1 / 4)},
        {"laplacian(h=[1, 2, 3])", exp(-1.75)},
        {"sigmoid", tanh(dot / 3)},
        {"sigmoid(0.5, -1)", tanh(1)},
        {"matern(0.5, 2)", exp(-d / 2)},
        {"matern", (1 + r3) * exp(-r3)},
        {"matern(nu=2.5, length=2)", (1 + r5 + r5 * r5 / 3) * exp(-r5)},
        {"matern(0.5, [1, 2, 3])", exp(-sqrt(weighted))},
        {"rq", 1 / (1 + squared / 2)},
        {"rq(17.7, 0.9)", pow(1 + squared / (2 * 17.7 * 0.81), -17.7)},
        {"rq(2, [1, 2, 3])", pow(1 + weighted / 4, -2)},
        {"periodic", exp(-4)},
        {"periodic(5, 2)", exp(-(sine_squared(0.2) + sine_squared(0.1) + sine_squared(0.3)) / 2)},
        {"periodic([2, 3, 6], [1, 2, 1])", exp(-2 * (1 + 0.25 / 4 + 0.5))},
    };
    check_values(forms, COUNT(forms));
}

static void arithmetic(void **state)
{
    (void)state;
    const closed_form forms[] = {
        {"1 + dot + dot^2 + dot^3", 85},
        {"dot - 1 - 2", 1},
        {"dot - (1 - l1)", 6},
        {"dot/2/l1", 2.0 / 3},
        {"dot/(2*l1)", 2.0 / 3},
        {"-dot^2", -16},
        {"(-dot)^3", -64},
        {"- -dot * +l1", 12},
        {"-(dot + l1)", -7},
        {"2^l1^2", 512},
        {"(2^l1)^2", 64},
        {"dot^-1.5", 0.125},
        {"dot^40", pow(4, 40)},
        {"1.5e1 + .5 * pi", 15 + M_PI / 2},
        {"(dot == 4) + 2*(l1 == 4)", 1},
        {"dot == 1 + l1", 1},
        {"dot*49/49 == 4", 1},
        {"(dot + 45)/49 == 1", 1},
        {"dist", sqrt(squared)},
        {"(2*dist)^3", 8 * pow(squared, 1.5)},
        {"exp(-dist^0.7)", exp(-pow(squared, 0.35))},
        {"exp(-dist*dist/2)", exp(-squared / 2)},
        {"log(1 + dot) + sqrt(dot) + abs(1 - l1)", log(5) + 4},
        {"tanh(dot) + sin(l1) + cos(dist)", tanh(dot) + sin(l1) + cos(sqrt(squared))},
        {"acos(normalize(dot))", acos(dot / sqrt(xx * zz))},
        {"min(dot, l1, 7) + max(dot, l1, 1)", 7},
        {"2*rbf(0.5) + linear", 2 * exp(-squared / 2) + dot},
    };
    check_values(forms, COUNT(forms));
}

static void points_and_combinators(void **state)
{
    (void)state;
    const closed_form forms[] = {
        {"x[2]*z[3] + x[1]", 5},
        {"x[age]*z[ \"the dose\" ] + x[AGE]", 2.5},
        {"x['it''s'] + z[\"a,\"\"b\"]", 2.5},
        {"z[2]", 1.5},
        {"sum(min(x, z))", 2},
        {"prod(1 + x*z)", 8},
        {"norm(x - z)", sqrt(squared)},
        {"sum([1, 2, 3]*x*z)", 9},
        {"sum(x*sum(z))", 3.5 * 3.5},
        {"map(x[1], x[2], sum(x^2))", 3 + xx * zz},
        {"map(2, norm(x))", 4 + sqrt(xx * zz)},
        {"normalize(poly(2))", 25 / ((1 + xx) * (1 + zz))},
        {"normalize(normalize(dot) + 1)", (dot / sqrt(xx * zz) + 1) / 2},
        {"normalize(on(dot, 1))", 0},
        {"rescale(rbf(1), 1 + x[2])", 3 * exp(-squared) * 2.5},
        {"rescale(exp(dot), exp(-sum(x^2)/2))", exp(-squared / 2)},
        {"on(rbf, 1, 3)", exp(-3.25 / 2)},
        {"on(rbf(sigma=[1, 2]), 3, 1)", exp(-2.5 / 2)},
        {"on(x*z, 2) + on(l1, 1)*on(l1, 3)", 4.5},
        {"on(on(dot, 3) + sum(x), 2, 3)", 3.5},
    };
    check_values(forms, COUNT(forms));
}

static void squares_of_a_wide_point_are_its_dot_with_itself(void **state)
{
    (void)state;
    enum { WIDTH = 100 };
    double x[2][WIDTH], inner = 0, left = 0, right = 0, value = 0;
    for (size_t k = 0; k < WIDTH; k++) {
        x[0][k] = k % 3 ? sin((double)k) : 0;
        x[1][k] = k % 4 ? 2 * cos((double)k) : 0;
        inner += x[0][k] * x[1][k];
        left += x[0][k] * x[0][k];
        right += x[1][k] * x[1][k];
    }
    const closed_form forms[] = {{"dot/(sum(x^2) + 2*sum(z*z) - dot)", inner / (left + 2 * right - inner)},
                                 {"norm(x) - 3*norm(z)", sqrt(left) - 3 * sqrt(right)},
                                 {"map(norm(x), sum(x^2))", sqrt(left * right) + left * right}};
    for (size_t k = 0; k < 2 * COUNT(forms); k++) {
        const km_program *program = &kernel_of(forms[k / 2].text, WIDTH)->program;
        const km_gram *gram = NULL;
        assert_true(program->point[KM_RIGHT].count < WIDTH);
        assert_ok(km_gram_create(kernel_context(), kernel_arena(), program, points_of(x[0], 2, WIDTH, k % 2), KM_DOUBLE,
                                 &gram));
        assert_ok(km_gram_block(gram, (const uint32_t[]){0}, 1, (const uint32_t[]){1}, 1, &value, 1));
        assert_near(value / forms[k / 2].value, 1, 1e-11);
    }
}

static void errors_point_at_their_place(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        /* The mark is taken out to give the text. */
        {">>>", "expected a number"},
        {"dot + >>>", "expected a number"},
        {"(dot + 1>>>", "expected \")\""},
        {"dot>>>)", "closes none"},
        {"2 >>>dot", "expected an operator"},
        {"dot*>>>*2", "written with ^"},
        {"1 + >>>rfb(1)", "did you mean \"rbf\""},
        {"1 + >>>lineer", "did you mean \"linear\""},
        {"rbf(>>>sigm=1)", "gamma, sigma"},
        {"rbf(1, >>>2)", "at most"},
        {"poly(2, >>>degree=3)", "twice"},
        {"rbf(>>>-1)", "0 or more"},
        {"rbf(>>>dot)", "must be"},
        {"poly(>>>2.5)", "whole number"},
        {"matern(>>>0)", "from 0.01 to 1e12"},
        {"wendland(>>>4)", "0, 1, 2 or 3"},
        {"wendland(dim=>>>1)", "is no kernel on"},
        {"arccos(>>>0.5)", "0, 1, 2 or 3"},
        {">>>log_matern(dist, 1)", "unknown kernel or function"},
        {">>>chordal(rbf)", "a kernel and two columns"},
        {">>>chordal(rbf(ard), 1, 2)", "width for each feature"},
        {"chordal(rbf, 1, >>>1)", "listed twice"},
        {"rbf(sigma=>>>[1, 2])", "3 features"},
        {">>>exp(1, 2)", "takes 1 argument"},
        {">>>1e999", "too large"},
        {">>>x + z", "pick one"},
        {"x[1]*>>>y", "x and z"},
        {"x[>>>4]", "1 to 3"},
        {"x[>>>\"age]", "not closed"},
        {"map(x[1], >>>z[1])", "in x alone"},
        {"rescale(dot, >>>dist)", "in x alone"},
        {"on(dot, 1, >>>1)", "twice"},
        {"on(on(dot, >>>2), 1)", "leaves column"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        km_expression kernel;
        const char *marked = cases[i][0], *mark = strstr(marked, ">>>");
        const char *text = text_of("%.*s%s", (int)(mark - marked), marked, mark + 3);
        assert_int_equal(km_bind_without_data(kernel_context(), kernel_arena(), text, 3, &kernel, NULL), KM_EOPTION);
        const char *message = km_context_error(kernel_context());
        assert_contains(message, marked);
        assert_contains(message, text_of("character %d:", (int)(mark - marked) + 1));
        assert_contains(message, cases[i][1]);
    }
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    enum { DEPTH = 100000 };
    km_expression kernel;
    for (const char *symbol = "(-["; *symbol; symbol++) {
        const char *text = memset(zeroed(DEPTH + 1, 1), *symbol, DEPTH);
        assert_int_equal(km_expression_parse(kernel_context(), kernel_arena(), text, &kernel), KM_EOPTION);
        assert_contains(km_context_error(kernel_context()), "nest");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(named_kernels),
                                       cmocka_unit_test(arithmetic),
                                       cmocka_unit_test(points_and_combinators),
                                       cmocka_unit_test(squares_of_a_wide_point_are_its_dot_with_itself),
                                       cmocka_unit_test(errors_point_at_their_place),
                                       cmocka_unit_test(deep_nesting_is_refused)};
    return RUN_WITH_KERNELS(tests);
}
