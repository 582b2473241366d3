/* Wide points that are stored as integers, against plain loops in double precision. */
#include "gram/cache.h"
#include "gram/cpu/computed.h"
#include "solve/qp/smo.h"
#include "support/kernels.h"
#include "support/vector_paths.h"

#include <math.h>

enum { FEATURES = 131 };
static const double width = 0.05;

typedef enum { PIXELS, PIXELS_BUT_ONE, SIGNS, REALS, KINDS } data_kind;

/* Two clouds, of which the even rows are in the first. */
static double *draw(data_kind kind, size_t rows, km_random *random)
{
    double *x = zeroed(rows * FEATURES, sizeof *x);
    for (size_t at = 0; at < rows * FEATURES; at++) {
        const double value = km_random_unit(random) * (at / FEATURES % 2 && at % 3 == 0 ? 0.8 : 1);
        x[at] = kind == REALS   ? 50 + value
                : kind == SIGNS ? (value > 0.8 ? 0.25 : -0.25)
                                : round(1e6 * floor(fmax(400 * value - 144, 0)) / 255) / 1e6;
    }
    x[FEATURES + 5] = kind == PIXELS_BUT_ONE ? 3.14 : x[FEATURES + 5]; /* in a row that the sample skips */
    return x;
}

static double plain_entry(const double *x, const double *z)
{
    double squares = 0;
    for (size_t k = 0; k < FEATURES; k++)
        squares += (x[k] - z[k]) * (x[k] - z[k]);
    return exp(-width * squares);
}

static const km_gram *coarse_operator(const double *x, size_t rows, bool sparse)
{
    km_program *program = km_clone(kernel_arena(), &kernel_of("rbf(0.05)", FEATURES)->program, 1, sizeof *program);
    const km_gram *gram = NULL;
    program->coarse = true;
    assert_ok(km_gram_create(kernel_context(), kernel_arena(), program, points_of(x, rows, FEATURES, sparse), KM_SINGLE,
                             &gram));
    return gram;
}

/* Returns the largest of the estimates. */
static double assert_within_estimates(const km_gram *gram, const double *x, size_t rows, const double *z, size_t count)
{
    const km_columns *columns = NULL;
    float *found = zeroed(rows * count, sizeof *found);
    double largest = 0;
    assert_non_null(km_gram_errors(gram));
    assert_ok(km_columns_prepare(kernel_arena(), gram, KM_SINGLE, NULL, count, &columns));
    assert_ok(km_columns_block(columns, km_iota(kernel_arena(), rows), rows, found, count));
    for (size_t at = 0; at < rows * count; at++) {
        const double estimate = km_gram_errors(gram)[at % count];
        assert_near(found[at], plain_entry(x + at / count * FEATURES, z + at % count * FEATURES), estimate);
        assert_true(x != z || found[at] == found[at % count * count + at / count]);
        largest = fmax(largest, estimate);
    }
    return largest;
}

static void entries_are_within_their_estimates(void **state)
{
    (void)state;
    enum { ROWS = 101, OTHERS = 7 };
    for (size_t path = 0; path < vector_path_count(); path++)
        for (data_kind kind = PIXELS; kind < KINDS; kind++) {
            use_vector_path(path);
            km_random random = km_random_start(kind, 0);
            const double *x = draw(kind, ROWS, &random);
            double *z = draw(kind, OTHERS, &random);
            const km_gram *gram = coarse_operator(x, ROWS, path % 2);
            const km_storage best = km_quickest_storage();
            assert_int_equal(((const km_computed *)gram->state)->spaces->lattice.storage,
                             best == KM_AS_BYTES && (kind == REALS || kind == PIXELS_BUT_ONE) ? KM_AS_SHORTS : best);
            assert_true(assert_within_estimates(gram, x, ROWS, x, ROWS) < 1e-4);
            z[0] += 0.01; /* off the lattice, and then outside it */
            z[FEATURES] -= 0.02;
            assert_ok(km_gram_join(kernel_arena(), gram, points_of(z, OTHERS, FEATURES, false), &gram));
            assert_within_estimates(gram, x, ROWS, z, OTHERS);
            forget_kernels();
        }
}

static km_dual solve(const km_gram *gram, size_t rows, size_t budget, km_cache *cache)
{
    km_dual problem = {.gram = gram,
                       .rows = km_iota(kernel_arena(), rows),
                       .points = rows,
                       .copies = 1,
                       .limits = {1e-3, NAN, NAN},
                       .budget = budget,
                       .cache = cache};
    km_dual_solution solution;
    assert_ok(km_dual_allocate(kernel_arena(), &problem, false));
    for (size_t i = 0; i < rows; i++) {
        problem.linear[i] = i % 2 ? 1 : -1;
        *(i % 2 ? &problem.upper[i] : &problem.lower[i]) = 10 * problem.linear[i];
    }
    assert_ok(km_dual_solve(&problem, &solution));
    assert_int_equal(solution.solver_status.outcome, KM_CONVERGED);
    return problem;
}

static double plain_violation(const km_dual *problem, const double *x)
{
    double up = -INFINITY, down = INFINITY;
    for (size_t i = 0; i < problem->points; i++) {
        double gradient = problem->linear[i];
        for (size_t j = 0; j < problem->points; j++)
            gradient -= problem->beta[j] == 0 ? 0 : problem->beta[j] * plain_entry(x + i * FEATURES, x + j * FEATURES);
        up = problem->beta[i] < problem->upper[i] ? fmax(up, gradient) : up;
        down = problem->beta[i] > problem->lower[i] ? fmin(down, gradient) : down;
    }
    return up - down;
}

static void an_svm_still_meets_its_tolerance(void **state)
{
    (void)state;
    enum { ROWS = 700 };
    for (size_t path = 0; path < vector_path_count(); path++)
        for (size_t k = 0; k < 2; k++) {
            use_vector_path(path);
            km_random random = km_random_start(k, 1);
            const double *x = draw(k ? REALS : PIXELS, ROWS, &random);
            const km_dual problem = solve(coarse_operator(x, ROWS, false), ROWS, k ? 1 << 26 : 0, NULL);
            assert_true(plain_violation(&problem, x) < 1e-3);
            forget_kernels();
        }
}

static void mirrored_rows_are_those_that_would_be_computed(void **state)
{
    (void)state;
    enum { ROWS = 400, FIRST = 171 };
    for (size_t path = 0; path < vector_path_count(); path++) {
        use_vector_path(path);
        km_random random = km_random_start(path, 2);
        const km_gram *gram = coarse_operator(draw(REALS, ROWS, &random), ROWS, false);
        const uint32_t *ids = km_iota(kernel_arena(), ROWS);
        km_dual solved[2];
        assert_true(km_gram_mirrors(gram));
        for (size_t filled = 0; filled < 2; filled++) {
            KM_CACHE(cache);
            km_group *groups[2];
            assert_ok(km_group_create(kernel_arena(), gram, KM_SINGLE, ids, FIRST, 0, &groups[0]));
            assert_ok(km_group_create(kernel_arena(), gram, KM_SINGLE, ids + FIRST, ROWS - FIRST, 0, &groups[1]));
            assert_ok(km_cache_start(kernel_arena(), groups[0], groups[1], 1 << 26, &cache));
            assert_ok(filled ? km_cache_fill(&cache) : KM_OK);
            assert_true(!filled || cache.pieces[0][ROWS - 1]);
            solved[filled] = solve(gram, ROWS, 0, &cache);
        }
        assert_memory_equal(solved[0].beta, solved[1].beta, ROWS * sizeof(double));
        forget_kernels();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_within_their_estimates),
        cmocka_unit_test(an_svm_still_meets_its_tolerance),
        cmocka_unit_test(mirrored_rows_are_those_that_would_be_computed),
    };
    return RUN_WITH_KERNELS(tests);
}
