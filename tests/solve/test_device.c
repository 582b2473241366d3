/* Factors, preconditioners and SMO's gradients that a GPU holds, against the CPU's entries and plain loops.
 * solve_device runs on gram/plain_device.c, and solve_device_cuda on a GPU. */
#include "support/kernels.h"

#include "gram/mirror.h"
#include "solve/linear/iterative.h"
#include "solve/newton/subspace.h"
#include "solve/qp/smo.h"

#include <math.h>
#include <string.h>

enum { POINTS = 20000, FEATURES = 2 };

extern size_t plain_device_bytes __attribute__((weak));
extern bool plain_device_has_algebra __attribute__((weak));

static km_random generator;
static double coordinates[POINTS * FEATURES];

static double *uniform_values(size_t count, double least, double most)
{
    double *values = km_alloc(kernel_arena(), count, sizeof *values);
    for (size_t k = 0; k < count; k++)
        values[k] = least + (most - least) * km_random_unit(&generator);
    return values;
}

/* Some points of the unit square, out of order. */
static km_subset draw_subset(const char *kernel, size_t count)
{
    km_subset on = {.count = count};
    forget_kernels();
    use_device("cuda");
    generator = km_random_start(1, count);
    memcpy(coordinates, uniform_values(COUNT(coordinates), 0, 1), sizeof coordinates);
    on.rows = shuffled(POINTS, &generator);
    assert_ok(km_gram_create(kernel_context(), kernel_arena(), &kernel_of(kernel, FEATURES)->program,
                             points_of(coordinates, POINTS, FEATURES, false), KM_SINGLE, &on.gram));
    return on;
}

static double gaussian(km_subset on, double gamma, size_t i, size_t j)
{
    const double *x = coordinates + (size_t)FEATURES * on.rows[i], *z = coordinates + (size_t)FEATURES * on.rows[j];
    return exp(-gamma * ((x[0] - z[0]) * (x[0] - z[0]) + (x[1] - z[1]) * (x[1] - z[1])));
}

static km_linear_system draw_system(const char *kernel, size_t count, size_t nrhs)
{
    km_linear_system system = {draw_subset(kernel, count), nrhs, .ridge_option = "lambda"};
    system.ridge = uniform_values(count, 0.1, 0.5);
    system.rhs = uniform_values(count * nrhs, -1, 1);
    return system;
}

/* Entry (i, column) of (K + D) X, under rbf(100). */
static double product_entry(const km_linear_system *system, const double *x, size_t width, size_t i, size_t column)
{
    double sum = system->ridge[i] * x[i * width + column];
    for (size_t j = 0; j < system->on.count; j++)
        sum += gaussian(system->on, 100, i, j) * x[j * width + column];
    return sum;
}

static void check_solution(const km_linear_system *system, const double *x, double slack)
{
    for (size_t k = 0; k < system->on.count * system->nrhs; k += 7)
        assert_near(product_entry(system, x, system->nrhs, k / system->nrhs, k % system->nrhs), system->rhs[k], slack);
}

static void a_factor_solves_and_inverts(void **state)
{
    (void)state;
    enum { N = 1850 };
    km_linear_system system = draw_system("rbf(100)", N, 3);
    km_factor factor;
    double log_determinant = 0, wanted = 0, *inverse = NULL;
    assert_ok(km_cholesky_factor(kernel_arena(), &system, false, &factor));
    assert_true(factor.processor.is_gpu);
    for (system.nrhs = 1; system.nrhs <= 3; system.nrhs += 2) {
        double *x = km_clone(kernel_arena(), system.rhs, N * system.nrhs, sizeof *x);
        assert_ok(km_factor_solve(&factor, x, system.nrhs, true));
        check_solution(&system, x, 1e-11);
    }
    assert_ok(km_factor_log_determinant(&factor, &log_determinant));
    assert_ok(km_factor_invert(kernel_arena(), &factor, &inverse));
    for (size_t i = 0; i < N; i += 43) {
        assert_near(product_entry(&system, inverse, N, i, i), 1, 1e-11);
        assert_near(product_entry(&system, inverse, N, i, N - 1 - i), 0, 1e-11);
    }
    double *matrix = km_alloc(kernel_arena(), N, N * sizeof *matrix);
    size_t failed_row = 0;
    for (size_t i = 0; i < N; i++)
        for (size_t j = i; j < N; j++)
            matrix[i * N + j] = gaussian(system.on, 100, i, j) + (i == j ? system.ridge[i] : 0);
    assert_ok(km_cholesky(kernel_context(), matrix, N, &failed_row));
    for (size_t i = 0; i < N; i++)
        wanted += 2 * log(matrix[i * N + i]);
    assert_near(log_determinant, wanted, 1e-8);
}

static void a_factor_that_fails_names_its_row(void **state)
{
    (void)state;
    const km_linear_system system = draw_system("rbf(100)", 1850, 1);
    km_factor factor;
    ((double *)system.ridge)[300] = -2;
    assert_int_equal(km_cholesky_factor(kernel_arena(), &system, false, &factor), KM_ENUMERIC);
    assert_true(factor.processor.is_gpu);
    assert_contains(km_context_error(kernel_context()), text_of("from row %u on", system.on.rows[300] + 1));
}

static size_t iterate(const km_linear_system *system, bool on_gpu)
{
    km_iterative solver;
    km_solver_status status;
    double residual = 0, *x = km_alloc(kernel_arena(), system->on.count * system->nrhs, sizeof *x);
    assert_ok(km_iterative_start(kernel_arena(), system, 1 << 30, &solver));
    assert_int_equal(solver.low.processor.is_gpu, on_gpu);
    assert_ok(
        km_iterative_solve(&solver, system->rhs, system->nrhs, (km_limits){1e-6, NAN, NAN}, x, &status, &residual));
    check_solution(system, x, 1e-6 * sqrt((double)system->on.count));
    return status.steps;
}

/* The GPU draws the CPU's pivots, and may go on to more. */
static void a_preconditioner_is_as_good_as_the_cpus(void **state)
{
    (void)state;
    for (size_t nrhs = 1; nrhs <= 2; nrhs++) {
        km_linear_system system = draw_system("rbf(100)", 1700, nrhs);
        const km_gram *resident = system.on.gram;
        const size_t steps = iterate(&system, true);
        use_device("cpu");
        assert_ok(km_gram_create(kernel_context(), kernel_arena(), km_gram_program(resident),
                                 km_gram_points(resident, KM_LEFT), KM_SINGLE, &system.on.gram));
        assert_in_range(steps, 1, iterate(&system, false) + 1);
    }
}

static double *fetch(km_processor processor, const double *values, size_t count)
{
    double *copy = km_alloc(kernel_arena(), count, sizeof *copy);
    assert_ok(km_fetch_from(processor, values, count, copy));
    return copy;
}

static void a_subspace_factors_the_hessian(void **state)
{
    (void)state;
    enum { N = 1600, WIDTH = 3 };
    const km_symmetric matrix = {draw_subset("rbf(100)", N)};
    const km_newton problem = {&matrix,        .loss = KM_SOFTMAX_LOSS,
                               .width = WIDTH, .weights = uniform_values(N, 0.5, 2),
                               .lambda = 0.1,  .budget = 1 << 30};
    const double *means = uniform_values((size_t)N * WIDTH, 0, 1.0 / WIDTH);
    km_subspace s;
    bool sound = false;
    assert_ok(km_subspace_start(kernel_arena(), &problem, 4, &s));
    assert_true(s.low.processor.is_gpu);
    assert_ok(km_subspace_update(&s, means, &sound));
    assert_true(sound);
    const size_t order = s.size * WIDTH, r = s.low.rank;
    const double *u = fetch(s.low.processor, s.hessian, order * order),
                 *f = fetch(s.low.processor, s.low.factor, r * N);
    for (size_t row = 0; row < order; row += row % s.size + 17 < r ? 17 : 1)
        for (size_t column = row; column < order; column += 29) {
            const size_t a = row / s.size, b = column / s.size, k = row % s.size, l = column % s.size;
            double found = 0, wanted = row == column ? problem.lambda : 0;
            for (size_t i = 0; i <= row; i++)
                found += u[i * order + row] * u[i * order + column];
            for (size_t i = 0; i < N; i++)
                wanted += problem.weights[i] * means[i * WIDTH + a] * ((a == b) - means[i * WIDTH + b]) *
                          (k < r ? f[k * N + i] : 2) * (l < r ? f[l * N + i] : 2);
            assert_near(found, wanted, 1e-9);
        }
    for (size_t k = 0; k < r; k += 11) {
        double entry = 0;
        for (size_t i = 0; i <= k; i++)
            entry += s.triangle[i * r + k] * f[i * N + 5];
        assert_near(entry, gaussian(matrix.on, 100, s.low.pivots[k], 5), 1e-9);
    }
}

/* Two segments, as in nu-svc, and enough points to be mirrored until they are shrunk. */
static void smo_meets_its_stopping_rule(void **state)
{
    (void)state;
    const km_subset on = draw_subset("rbf(3)", POINTS);
    const double tolerance = 1e-3;
    assert_true(km_worth_mirroring(on.gram, on.count));
    for (size_t segments = 1; segments <= 2; segments++) {
        km_dual dual = {on.gram, on.rows, on.count, 1, .limits = {tolerance, NAN, NAN}, .shrinking = true};
        km_dual_solution solution;
        size_t started[2] = {0};
        assert_ok(km_dual_allocate(kernel_arena(), &dual, segments == 2));
        for (size_t i = 0; i < on.count; i++) {
            const double *x = coordinates + (size_t)FEATURES * on.rows[i], margin = x[1] - x[0] * x[0] - 0.2;
            const bool positive = margin > 0;
            if (fabs(margin) > 0.05)
                *(positive ? &dual.upper[i] : &dual.lower[i]) = positive ? 1 : -1;
            if (segments == 1) {
                dual.linear[i] = positive ? 1 : -1;
                continue;
            }
            dual.segments[i] = positive;
            dual.beta[i] = started[positive] < 20 ? dual.upper[i] + dual.lower[i] : 0;
            started[positive] += dual.beta[i] != 0;
        }
        assert_ok(km_dual_solve(&dual, &solution));
        assert_int_equal(solution.solver_status.outcome, KM_CONVERGED);
        double *g = km_clone(kernel_arena(), dual.linear, on.count, sizeof *g);
        double tops[2] = {-INFINITY, -INFINITY}, bottoms[2] = {INFINITY, INFINITY};
        for (size_t j = 0; j < on.count; j++)
            if (dual.beta[j] != 0)
                for (size_t i = 0; i < on.count; i++)
                    g[i] -= dual.beta[j] * gaussian(on, 3, i, j);
        for (size_t i = 0; i < on.count; i++) {
            const size_t s = segments == 2 && dual.segments[i];
            tops[s] = dual.beta[i] < dual.upper[i] ? fmax(tops[s], g[i]) : tops[s];
            bottoms[s] = dual.beta[i] > dual.lower[i] ? fmin(bottoms[s], g[i]) : bottoms[s];
        }
        for (size_t s = 0; s < segments; s++)
            assert_true(isfinite(tops[s] - bottoms[s]) && tops[s] - bottoms[s] < tolerance);
    }
}

static void the_cpu_takes_what_the_gpu_cannot(void **state)
{
    (void)state;
    if (!&plain_device_bytes)
        skip();
    KM_SCRATCH(first);
    const km_subset on = draw_subset("rbf(1)", POINTS);
    const double much = 1e12, numbers = 0.49 * (double)plain_device_bytes / sizeof(double);
    assert_false(km_choose_processor(&first, on, 1e6, 1e4).is_gpu);
    assert_false(km_choose_processor(&first, on, much, 2 * numbers).is_gpu);
    assert_true(km_choose_processor(&first, on, much, numbers).is_gpu);
    assert_false(km_choose_processor(kernel_arena(), on, much, numbers).is_gpu);
    km_arena_free(&first);
    assert_true(km_choose_processor(&first, on, much, numbers).is_gpu);
    plain_device_has_algebra = false;
    assert_false(km_choose_processor(&first, on, much, 1e4).is_gpu);
    plain_device_has_algebra = true;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_factor_solves_and_inverts),
                                       cmocka_unit_test(a_factor_that_fails_names_its_row),
                                       cmocka_unit_test(a_preconditioner_is_as_good_as_the_cpus),
                                       cmocka_unit_test(a_subspace_factors_the_hessian),
                                       cmocka_unit_test(smo_meets_its_stopping_rule),
                                       cmocka_unit_test(the_cpu_takes_what_the_gpu_cannot)};
    return RUN_WITH_KERNELS(tests);
}
