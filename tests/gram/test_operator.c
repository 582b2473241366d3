/* Every call of the Gram operator against plain loops, for each layout of the points and each vector path. */
#include "support/kernels.h"
#include "support/vector_paths.h"

#include "gram/cpu/computed.h"
#include "gram/policy.h"

#include <float.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    size_t left, right, features;
    double density; /* under 1, the points are stored sparse, and the left ones lack the last tenth of the features */
    double offset;
    bool has_rare;
    double drift; /* of the first feature, from one point to the next */
} shape;

static const shape shapes[] = {
    {"one entry", 1, 1, 1, 1},
    {"few features", 67, 49, 3, 1},
    {"past a run of rows", 261, 13, 7, 1},
    {"many features", 19, 97, 131, 1},
    {"a large offset", 33, 35, 5, 1, 1e7},
    {"many widths across", 61, 50, 5, 1, .drift = 8},
    {"sparse, laid out dense", 29, 31, 20, 0.5},
    {"sparse", 71, 50, 150, 0.1},
    {"sparse, with an offset", 31, 18, 150, 0.1, 1e5},
    {"very sparse", 45, 391, 1500, 0.02, .has_rare = true},
    {"too few columns to have most features", 100, 2, 6000, 0.004, .has_rare = true},
};

/* The measures of a pair. `size` is what the dot product would be if nothing cancelled. */
typedef struct {
    double dot, size, squared, l1, xx, zz;
} pair;

static const char *const kernels[] = {
    "linear",         "poly(3, 0.1, 1)", "rbf(0.05)", "laplacian(0.05)", "dist", "2*rbf(0.1) + 1/(1 + dist^2)",
    "normalize(dot)", "dist^2 + l1",
};

/* *size is what the entry's rounding is relative to. */
static double expected(size_t kernel, pair p, double *size)
{
    const double norms = sqrt(p.xx * p.zz);
    const double values[] = {p.dot,
                             pow(0.1 * p.dot + 1, 3),
                             exp(-0.05 * p.squared),
                             exp(-0.05 * p.l1),
                             sqrt(p.squared),
                             2 * exp(-0.1 * p.squared) + 1 / (1 + p.squared),
                             norms > 0 ? p.dot / norms : 0,
                             p.squared + p.l1};
    const double sizes[] = {p.size, pow(0.1 * p.size + 1, 3), 1, 1, values[4], 3, 1, values[7]};
    *size = sizes[kernel];
    return values[kernel];
}

static pair measure(const double *x, const double *z, size_t features)
{
    pair p = {0};
    for (size_t k = 0; k < features; k++) {
        if (x[k] == 0 && z[k] == 0)
            continue;
        p.dot += x[k] * z[k];
        p.size += fabs(x[k] * z[k]);
        p.squared += (x[k] - z[k]) * (x[k] - z[k]);
        p.l1 += fabs(x[k] - z[k]);
        p.xx += x[k] * x[k];
        p.zz += z[k] * z[k];
    }
    return p;
}

/* The left points and then the right. Every fifth is a copy of an earlier one, and sparse data has an empty one. */
static double *draw_points(const shape *s, km_random *random)
{
    double *values = zeroed((s->left + s->right) * s->features, sizeof *values);
    for (size_t i = 0; i < s->left + s->right; i++) {
        const size_t original = i % 5 == 4 ? km_random_below(random, i) : i;
        const size_t used = s->density == 1 ? s->features : i == 2 ? 0 : s->features / 10 * (i < s->left ? 9 : 10);
        for (size_t k = 0; k < used; k++)
            if (original < i)
                values[i * s->features + k] = values[original * s->features + k];
            else if (k == 0 || km_random_unit(random) < s->density)
                values[i * s->features + k] = km_random_normal(random) + (k == 0 || s->density == 1 ? s->offset : 0) +
                                              (k == 0 ? s->drift * (double)(i < s->left ? i : i - s->left) : 0);
    }
    return values;
}

enum { OUTPUTS = 3 };

/* Row r adds to r % 3 outputs. */
static km_weights draw_weights(size_t count, km_random *random)
{
    const km_weights weights = {zeroed(count + 1, sizeof(size_t)), zeroed(2 * count, sizeof(uint32_t)),
                                zeroed(2 * count, sizeof(double))};
    for (size_t r = 0; r < count; r++)
        weights.starts[r + 1] = weights.starts[r] + r % 3;
    for (size_t k = 0; k < 2 * count; k++) {
        weights.outputs[k] = (uint32_t)(k % OUTPUTS);
        weights.values[k] = km_random_normal(random);
    }
    return weights;
}

typedef struct {
    const char *name;
    size_t kernel;
    const pair *pairs; /* of the left points, by rows, with those from `first` on among `stride` */
    size_t first, stride;
    double features,
        reach; /* the terms of a sum, and a twentieth of the largest squared distance from the first point */
    const uint32_t *rows, *ids;
    km_weights weights;
} problem;

static void check_close(const problem *p, const char *call, double actual, double wanted, double slack)
{
    if (!(fabs(actual - wanted) <= slack))
        fail_msg("%s of %s on %s (%s): %.17g is not within %g of %.17g", call, kernels[p->kernel], p->name,
                 km_vector_path(), actual, slack, wanted);
}

/* A sum of d terms in single precision is off by d roundings of its size at worst. A cube triples that. A distance
 * from norms is off by roundings of the norms, which `reach` bounds. */
static double single_slack(const problem *p, double size)
{
    return 3 * (p->features + 4) * FLT_EPSILON * (size + (p->kernel >= 2 ? p->reach : 0));
}

static void check_products(const problem *p, const km_gram *gram, km_precision precision)
{
    KM_SCRATCH(scratch);
    const km_columns *columns = NULL;
    const size_t m = km_gram_points(gram, KM_LEFT)->count, n = km_gram_points(gram, KM_RIGHT)->count;
    assert_ok(km_columns_prepare(&scratch, gram, precision, p->ids, n, &columns));
    void *block = km_alloc(&scratch, m * n, km_real_size(precision));
    double *applied = km_alloc(&scratch, n, sizeof *applied),
           *sparse_product = km_alloc(&scratch, n * OUTPUTS, sizeof(double));
    assert_ok(km_columns_block(columns, p->rows, m, block, n));
    assert_ok(km_columns_product(columns, p->rows, p->weights.values, m, applied));
    assert_ok(km_columns_sparse_product(columns, p->rows, &p->weights, m, OUTPUTS, sparse_product));
    for (size_t j = 0; j < n; j++) {
        double sums[OUTPUTS + 1] = {0}, slacks[OUTPUTS + 1] = {0};
        for (size_t r = 0; r < m; r++) {
            double size = 0;
            const double entry = expected(p->kernel, p->pairs[p->rows[r] * p->stride + p->first + p->ids[j]], &size);
            const double slack = precision == KM_SINGLE ? single_slack(p, size) : 1e-13 * size;
            check_close(p, "block", km_load_real(precision, block, r * n + j), entry, slack);
            if (precision == KM_SINGLE) /* the solvers rely on the estimate too */
                check_close(p, "estimate", km_load_real(precision, block, r * n + j), entry,
                            km_gram_errors(gram)[p->ids[j]]);
            sums[OUTPUTS] += p->weights.values[r] * entry;
            slacks[OUTPUTS] += fabs(p->weights.values[r]) * slack;
            for (size_t k = p->weights.starts[r]; k < p->weights.starts[r + 1]; k++) {
                sums[p->weights.outputs[k]] += p->weights.values[k] * entry;
                slacks[p->weights.outputs[k]] += fabs(p->weights.values[k]) * slack;
            }
        }
        if (j < 3 && !km_gram_factor(gram)) { /* alone, a column gets a slim panel, and the same bits */
            double alone = 0;
            assert_ok(km_gram_product(gram, precision, p->rows, p->weights.values, m, p->ids + j, 1, &alone));
            check_close(p, "one column", alone, applied[j], 0);
            const km_columns *column = NULL;
            double spread[OUTPUTS] = {0};
            assert_ok(km_columns_prepare(&scratch, gram, precision, p->ids + j, 1, &column));
            assert_ok(km_columns_sparse_product(column, p->rows, &p->weights, m, OUTPUTS, spread));
            for (size_t o = 0; o < OUTPUTS; o++)
                check_close(p, "one column's outputs", spread[o], sparse_product[j * OUTPUTS + o], 0);
        }
        check_close(p, "apply", applied[j], sums[OUTPUTS], slacks[OUTPUTS]);
        for (size_t o = 0; o < OUTPUTS; o++)
            check_close(p, "spread", sparse_product[j * OUTPUTS + o], sums[o], slacks[o]);
    }
}

static void check_operator(problem p, const km_gram *gram, const pair *selves, km_random *random)
{
    p.rows = shuffled(km_gram_points(gram, KM_LEFT)->count, random);
    p.ids = shuffled(km_gram_points(gram, KM_RIGHT)->count, random);
    check_products(&p, gram, KM_DOUBLE);
    if (km_gram_errors(gram))
        check_products(&p, gram, KM_SINGLE);
    for (km_side_name side = KM_LEFT; side < KM_SIDES; side++)
        for (size_t i = 0; i < km_gram_points(gram, side)->count; i++) {
            double size = 0;
            const double entry = expected(p.kernel, selves[i + (side == KM_RIGHT ? p.first : 0)], &size);
            check_close(&p, "diagonal", km_gram_diagonal(gram, side)[i], entry, 1e-13 * size);
        }
}

static void check_shape(void **state)
{

    const shape *s = *state;
    const size_t all = s->left + s->right, d = s->features;
    km_random random = km_random_start(1, d);
    const double *values = draw_points(s, &random);
    const km_points *left = points_of(values, s->left, d, s->density < 1),
                    *right = points_of(values + s->left * d, s->right, d, s->density < 1);
    pair *pairs = zeroed(s->left * all, sizeof *pairs), *selves = zeroed(all, sizeof *selves);
    for (size_t k = 0; k < s->left * all; k++)
        pairs[k] = measure(values + k / all * d, values + k % all * d, d);
    for (size_t i = 0; i < all; i++)
        selves[i] = measure(values + i * d, values + i * d, d);
    problem p = {s->name, .pairs = pairs, .stride = all, .weights = draw_weights(s->left, &random)};
    p.features = (double)d * s->density + 8;
    for (size_t i = 0; i < all; i++)
        p.reach = fmax(p.reach, 0.05 * (s->density < 1 ? selves[i].xx : pairs[i].squared));
    for (size_t k = 0; k < vector_path_count() * COUNT(kernels); k++) {
        const km_gram *own = NULL, *joined = NULL;
        use_vector_path(k / COUNT(kernels));
        p.kernel = k % COUNT(kernels);
        const km_program *program = &kernel_of(kernels[p.kernel], d)->program;
        assert_ok(km_gram_create(kernel_context(), kernel_arena(), program, left, KM_SINGLE, &own));
        assert_ok(km_gram_join(kernel_arena(), own, right, &joined));
        assert_int_equal(((const km_computed *)km_gram_source(own)->state)->spaces[0].has_rare, s->has_rare);
        assert_true(p.kernel > 3 || s->offset != 0 || s->density < 1 || km_gram_errors(own));
        p.first = 0;
        check_operator(p, own, selves, &random);
        size_t budget = SIZE_MAX;
        assert_ok(km_gram_store(kernel_arena(), &own, k % 2 ? KM_SINGLE : KM_DOUBLE, KM_READ_MANY_PASSES,
                                km_iota(kernel_arena(), s->left), s->left, &budget));
        check_operator(p, own, selves, &random);
        p.first = s->left;
        check_operator(p, joined, selves, &random);
    }
    forget_kernels();
}

static void a_matrix_stored_in_single_precision_leaves_double_its_cache(void **state)
{
    (void)state;
    enum { POINTS = 48, FEATURES = 300 };
    const shape wide = {"wide", POINTS, 0, FEATURES, 1};
    km_random random = km_random_start(0, 0);
    const km_gram *gram = NULL;
    size_t budget = 1 << 20;
    assert_ok(km_gram_create(kernel_context(), kernel_arena(), &kernel_of("rbf(0.001)", FEATURES)->program,
                             points_of(draw_points(&wide, &random), POINTS, FEATURES, false), KM_SINGLE, &gram));
    assert_ok(km_gram_store(kernel_arena(), &gram, KM_SINGLE, KM_READ_SUBSETS, km_iota(kernel_arena(), POINTS), POINTS,
                            &budget));
    assert_int_equal(budget, (1 << 20) - sizeof(float) * POINTS * POINTS);
    assert_false(km_worth_caching(gram, KM_SINGLE, POINTS, budget));
    assert_true(km_worth_caching(gram, KM_DOUBLE, POINTS, budget));
    forget_kernels();
}

static void a_wide_stored_matrix_has_the_computed_entries(void **state)
{
    (void)state;
    enum { POINTS = 500, FEATURES = 1200 };
    const shape wide = {"wide", POINTS, 0, FEATURES, 1};
    km_random random = km_random_start(0, 0);
    const km_gram *computed = NULL;
    const uint32_t *rows = km_iota(kernel_arena(), POINTS);
    double *blocks[2];
    assert_ok(km_gram_create(kernel_context(), kernel_arena(), &kernel_of("rbf(0.001)", FEATURES)->program,
                             points_of(draw_points(&wide, &random), POINTS, FEATURES, false), KM_DOUBLE, &computed));
    const km_gram *stored = computed;
    size_t budget = SIZE_MAX;
    assert_ok(km_gram_store(kernel_arena(), &stored, KM_DOUBLE, KM_READ_SUBSETS, rows, POINTS, &budget));
    assert_true(stored != computed && km_gram_mirrors(computed));
    for (size_t k = 0; k < COUNT(blocks); k++) {
        blocks[k] = km_alloc(kernel_arena(), POINTS, POINTS * sizeof(double));
        assert_ok(km_gram_block(k ? stored : computed, rows, POINTS, rows, POINTS, blocks[k], POINTS));
    }
    assert_memory_equal(blocks[0], blocks[1], sizeof(double) * POINTS * POINTS);
    forget_kernels();
}

int main(void)
{
    struct CMUnitTest tests[COUNT(shapes) + 2] = {
        [COUNT(shapes)] = cmocka_unit_test(a_matrix_stored_in_single_precision_leaves_double_its_cache),
        cmocka_unit_test(a_wide_stored_matrix_has_the_computed_entries)};
    for (size_t i = 0; i < COUNT(shapes); i++)
        tests[i] = (struct CMUnitTest){shapes[i].name, check_shape, .initial_state = (void *)&shapes[i]};
    return RUN_WITH_KERNELS(tests);
}
