/* The gradient of the marginal likelihood against finite differences, wherever a kernel can hold a hyperparameter. */
#include "support/kernels.h"
#include "support/problem.h"

#include "mercer/no_data.h"
#include "methods/gp/gp.h"

#include <math.h>

enum { FEATURES = 3, MOST_HYPERPARAMETERS = 12 };

static const struct {
    const char *source;
    size_t hyperparameters;
} kernels[] = {
    {"linear", 0},
    {"2*linear + 0.5", 2},
    {"poly(3, 0.3, 1)", 2},
    {"poly(1, 0.3, 0)", 1},
    {"rbf", 1},
    {"rbf(sigma=2)", 1},
    {"a*rbf(ard)", 4},
    {"rbf(sigma=ard)", 3},
    {"rbf([0.5, 0, 2])", 2},
    {"rbf(sigma=[s, 2*s, t^2])", 2},
    {"laplacian", 1},
    {"laplacian(h=2)", 1},
    {"laplacian(ard)", 3},
    {"laplacian(h=[1, 2, 3])", 3},
    {"0.1*sigmoid(0.05, 0.1)", 3},
    {"matern(0.5, 2)", 1},
    {"matern(1.5)", 1},
    {"matern(2.5, l/2)", 1},
    {"matern(0.5, ard)", 3},
    {"matern(1.5, [1, 2, 3])", 3},
    {"matern(2.5, ard)", 3},
    {"matern(0.8, 2)", 1},
    {"matern(3, ard)", 3},
    {"matern(v, 2)", 2},
    {"matern(free(v, 1.5), [1, 2, 3])", 4},
    {"wendland(0, 4)", 1},
    {"wendland(1, [3, 4, 5])", 3},
    {"wendland(2)", 1},
    {"wendland(3, 4, dim=5)", 1},
    {"a*arccos(0) + b*arccos(2)", 2},
    {"exp(a*tanimoto + b*minmax)", 2},
    {"chordal(matern(1, 200), 3, 1)*on(rbf, 2)", 2},
    {"rq(2, 1.5)", 2},
    {"rq(a, [a, 2, 3])", 3},
    {"periodic(3, 2)", 2},
    {"periodic([2, 3, 4], ard)", 6},
    {"1.5^2*rbf(sigma=4)*periodic(2, 3) + 0.4^2*rq(2, 1)", 7},
    {"a*rbf(a) + linear/a + rbf(sqrt(a*b))", 2},
    {"normalize(poly(2, 0.5, 1))", 2},
    {"normalize(a*linear + rbf(ard))", 4},
    {"normalize(linear + a*dot^2)", 1},
    {"normalize(normalize(c + dot) + a*dot)", 2},
    {"rescale(rbf, exp(-a*sum(x^2)/9))", 2},
    {"rescale(matern(1.5, ard), a + tanh(b*x[1]))", 5},
    {"map(a*x[1], sin(b*x[2]), cos(b*x[3]), log(c + x[1]^2))", 3},
    {"map(abs(a*x[1] + b*x[2]), sqrt(a*x[3]^2), acos(tanh(a*x[1])/2))", 2},
    {"map(min(a*x[1], b/9), max(x[2], a*x[3], -b/9), (x[1] == 0)*a)", 2},
    {"a*on(rbf(ard), 1, 3) + on(matern(2.5, l), 2)", 4},
    {"on(laplacian([1, 2]), 3, 2)*on(periodic, 1)", 4},
    {"a*matches", 1},
    {"agreement(0.5)", 1},
    {"agreement([0.5, 0.2, 2])", 3},
    {"exp(agreement([a, a*b, 0.3])/3)", 3},
    {"on(agreement([0.5, 2]), 3, 1)*on(rbf, 2)", 3},
    {"sum([a, b, 2]*x*z)", 2},
    {"prod(1 + a*x*z/9)", 1},
    {"prod(exp(-[a, b, a*b]*abs(x - z)))", 2},
    {"exp(-norm([a, b, 1]*(x - z)))", 2},
    {"exp(-a*dist^p)", 2},
    {"exp(-(l1/a)^(p/2))", 2},
    {"exp(-sqrt(a*dist^2))", 1},
    {"(1 + dist^2/a)^-b", 2},
    {"(a + dot/4)^3", 1},
    {"(a*dot)^1 + (b*dot)^2", 2},
    {"map((a*x[1] + a - 1.1)^1)", 1}, /* a base of exactly 0 that still moves */
    {"(1 + a)^(dot/9)", 1},
    {"rbf(ard)^p", 4},
    {"1/(a + dist^2) - -b*linear", 2},
};

static double height(const km_task *task, const km_parametrised_kernel *family, double noise)
{
    double value = 0;
    assert_ok(km_gp_evidence(task, &(km_gp_conditioning){task->count / 3}, family, noise, &value, NULL));
    return value;
}

static void check_gradient(const km_task *task, const km_parametrised_kernel *family)
{
    const km_hyperparameters *hyperparameters = family->overrides.hyperparameters;
    const size_t count = hyperparameters->names.count;
    const double step = 1e-5;
    double gradient[MOST_HYPERPARAMETERS], value = 0, noise = 0.7;
    for (size_t k = 0; k < count; k++) /* at 1, a missing factor would not show */
        hyperparameters->values[k] *= 1.1 + 0.07 * (double)k;
    assert_ok(km_gp_evidence(task, &(km_gp_conditioning){task->count / 3}, family, noise, &value, gradient));
    for (size_t k = 0; k <= count; k++) {
        double *hyperparameter = k < count ? &hyperparameters->values[k] : &noise;
        const double middle = *hyperparameter;
        *hyperparameter = middle * exp(step);
        const double above = height(task, family, noise);
        *hyperparameter = middle * exp(-step);
        const double slope = (above - height(task, family, noise)) / (2 * step);
        *hyperparameter = middle;
        if (!(fabs(gradient[k] - slope) < 1e-7 * (1 + fabs(slope))) || slope == 0)
            fail_msg("%s, knob %zu: %.12g against %.12g", family->source, k, gradient[k], slope);
    }
}

/* Returns how many measures were stored in `budget` bytes. They must not change the likelihood. */
static size_t check_kernel(const char *source, size_t count, problem data, bool sparse, size_t budget)
{
    const km_targets targets = {.columns = data.targets, data.y, data.weights};
    const km_fit_parameters settings = {0};
    km_hyperparameters hyperparameters = {kernel_arena(), .everything = true};
    km_parametrised_kernel family = {kernel_context(),
                                     source,
                                     {NAN, NAN, NAN, &hyperparameters},
                                     .points = points_of(data.x, data.rows, data.features, sparse)};
    km_kernel_instance member;
    km_task task;
    assert_ok(km_bind_without_data(family.ctx, kernel_arena(), "dot", data.features, &member.kernel, &family.layout));
    assert_ok(km_instantiate_kernel(kernel_arena(), &family, KM_DOUBLE, &member));
    if (hyperparameters.names.count != count)
        fail_msg("%s has %zu knobs", family.source, hyperparameters.names.count);
    assert_ok(
        km_weigh_rows(kernel_arena(),
                      &(km_task){family.ctx, &settings, &(km_schema){.features = data.features}, member.gram, &targets,
                                 .rows = km_iota(kernel_arena(), data.rows), data.rows, .point_count = data.rows},
                      &task));
    km_parametrised_kernel storing = family;
    assert_ok(km_store_measures(kernel_arena(), &storing, &budget));
    check_gradient(&task, &storing);
    assert_near(height(&task, &storing, 0.7), height(&task, &family, 0.7), 1e-9);
    forget_kernels();
    return storing.stored.count;
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    const problem data =
        make_problem((problem){24, FEATURES, 0, .targets = 2, .zeros = 0.35, .duplicates = 4, .weighted = true});
    for (size_t k = 0; k < FEATURES; k++)
        data.x[k] = 0;
    for (size_t k = 0; k < 2 * COUNT(kernels); k++)
        check_kernel(kernels[k / 2].source, kernels[k / 2].hyperparameters, data, k % 2, 0);
}

static void measures_of_wide_points_are_stored_within_the_budget(void **state)
{
    (void)state;
    enum { ROWS = 210, MATRIX_BYTES = sizeof(double) * ROWS * ROWS };
    static const struct {
        const char *source;
        size_t hyperparameters, room, stored;
    } cases[] = {
        {"a*rbf + rbf(0.02) + b*normalize(1 + linear)", 4, 9, 2},
        {"a*laplacian + b*matern(1.5, 9)", 4, 1, 1},
        {"a*dot/(sum(x^2) + sum(z^2) - dot)", 1, 9, 1},
        {"rbf + on(matern(2.5, ard), 1, 2) + on(laplacian(ard), 3, 2)", 5, 9, 1},
    };
    for (size_t k = 0; k < 2 * COUNT(cases); k++) {
        const problem data = make_problem((problem){ROWS, 900, 0, .targets = 1, .zeros = k % 2 ? 0.92 : 0.5});
        assert_int_equal(check_kernel(cases[k / 2].source, cases[k / 2].hyperparameters, data, k % 2,
                                      cases[k / 2].room * MATRIX_BYTES),
                         cases[k / 2].stored);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gradients_match_finite_differences),
                                       cmocka_unit_test(measures_of_wide_points_are_stored_within_the_budget)};
    return RUN_WITH_KERNELS(tests);
}
