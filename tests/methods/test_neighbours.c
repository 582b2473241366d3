/* knn on enough wide points to be sketched, against a plain loop. Features are whole numbers, so ties are exact. */
#include "support/kernels.h"

#include "methods/neighbours/local.h"
#include "methods/neighbours/screen.h"

#include <stdlib.h>
#include <string.h>

enum { STORED = 2500, QUERIES = 701, FEATURES = 163, RANK = 6 };

typedef struct {
    const char *kernel;
    size_t neighbours;
    bool sketched;   /* whether the pilot should find that sketches pay */
    size_t noise;    /* each feature has up to this added, which no projection captures */
    size_t distinct; /* if not 0, stored points repeat after so many */
    size_t copies;   /* further stored points that equal the first */
    double offset;   /* of every feature */
    double outlier;  /* if not 0, a feature of some stored points and some queries */
} example;

static double *make_rows(example shape, size_t count, uint64_t stream)
{
    km_random random = km_random_start(1, stream);
    double *rows = zeroed(count * FEATURES, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        size_t factors[RANK];
        for (size_t r = 0; r < RANK; r++)
            factors[r] = km_random_below(&random, 8);
        for (size_t k = 0; k < FEATURES; k++)
            rows[i * FEATURES + k] =
                shape.offset + (double)(factors[k % RANK] + km_random_below(&random, shape.noise + 1));
        if (shape.outlier != 0 && i % 300 == 0)
            rows[i * FEATURES] = shape.outlier;
    }
    return rows;
}

static double plain_distance(const double *x, const double *z)
{
    double sum = 0;
    for (size_t k = 0; k < FEATURES; k++)
        sum += (x[k] - z[k]) * (x[k] - z[k]);
    return sum;
}

/* The mean target of the k nearest, where those tied for the last place share it. */
static double plain_mean(const double *x, const double *targets, const double *z, size_t k)
{
    double distances[STORED], sorted[STORED], sums[2] = {0}, counts[2] = {0};
    for (size_t i = 0; i < STORED; i++)
        sorted[i] = distances[i] = plain_distance(x + i * FEATURES, z);
    qsort(sorted, STORED, sizeof *sorted, km_compare_doubles);
    for (size_t i = 0; i < STORED; i++)
        if (distances[i] <= sorted[k - 1]) {
            sums[distances[i] == sorted[k - 1]] += targets[i];
            counts[distances[i] == sorted[k - 1]]++;
        }
    return (sums[0] + ((double)k - counts[0]) * sums[1] / counts[1]) / (double)k;
}

/* Its targets are random, so that any wrong neighbour shows. */
static km_scorer keep_rows(const km_gram *gram, size_t neighbours)
{
    km_random random = km_random_start(2, 0);
    km_scorer knn = {.outputs = 1, .count = STORED, .form = &km_neighbours_form, .neighbours = neighbours};
    assert_ok(km_scorer_allocate(kernel_context(), kernel_arena(), &knn, STORED));
    knn.point_weights = zeroed(STORED, sizeof(double));
    knn.diagonal = zeroed(STORED, sizeof(double));
    km_shuffle(&random, knn.support, STORED);
    for (size_t i = 0; i < STORED; i++) {
        knn.weights.values[i] = km_random_unit(&random);
        knn.point_weights[i] = 1;
        knn.diagonal[i] = km_gram_diagonal(gram, KM_LEFT)[knn.support[i]];
    }
    return knn;
}

static void check_example(example shape)
{
    double *x = make_rows(shape, STORED, 0), *z = make_rows(shape, QUERIES, 1), targets[STORED], found[QUERIES];
    for (size_t i = shape.distinct; shape.distinct && i < STORED; i++)
        memcpy(x + i * FEATURES, x + (i - shape.distinct) * FEATURES, FEATURES * sizeof *x);
    for (size_t i = STORED - shape.copies; i < STORED; i++)
        memcpy(x + i * FEATURES, x, FEATURES * sizeof *x);
    memcpy(z, x, sizeof *z * FEATURES * 10); /* at distance 0 */
    const km_gram *left = NULL, *gram = NULL;
    assert_ok(km_gram_create_left(kernel_context(), kernel_arena(), &kernel_of(shape.kernel, FEATURES)->program,
                                  points_of(x, STORED, FEATURES, false), KM_SINGLE, &left));
    assert_ok(km_gram_join(kernel_arena(), left, points_of(z, QUERIES, FEATURES, false), &gram));
    const km_scorer knn = keep_rows(gram, shape.neighbours);
    uint32_t *ids = km_iota(kernel_arena(), QUERIES);
    km_shuffle(&(km_random){3}, ids, QUERIES);

    km_screen screen;
    assert_non_null(km_gram_errors(gram));
    assert_ok(km_screen_start(kernel_arena(), &knn, gram, ids, QUERIES, &screen));
    assert_ok(km_screen_sketch(kernel_arena(), &screen));
    if ((screen.sketched != NULL) != shape.sketched)
        fail_msg("%s with noise %zu and offset %g is wrongly %s", shape.kernel, shape.noise, shape.offset,
                 shape.sketched ? "unsketched" : "sketched");

    assert_ok(km_scorer_evaluate(&knn, gram, ids, QUERIES, found));
    for (size_t i = 0; i < STORED; i++)
        targets[knn.support[i]] = knn.weights.values[i];
    for (size_t j = 0; j < QUERIES; j++)
        if (ids[j] % 3 == 0)
            assert_near(found[j], plain_mean(x, targets, z + (size_t)ids[j] * FEATURES, shape.neighbours), 1e-13);
    forget_kernels();
}

static void sketches_lose_no_neighbour(void **state)
{
    (void)state;
    static const example examples[] = {
        {"rbf(0.001)", 5, true, .noise = 1},
        {"linear", 1, true, .noise = 1},
        {"rbf(0.001)", 4, true}, /* a grid of low rank, with tight bounds and many ties */
        {"linear", 9, true},
        {"rbf(0.001)", 5, true, .noise = 1, .distinct = 800},
        {"rbf(0.001)", 5, true, .copies = 150}, /* more ties than a shortlist holds */
        {"rbf(0.001)", 3, true, .noise = 1, .offset = 1e9},
        {"linear", 3, true, .offset = 10},
        {"rbf(0.001)", 3, true, .noise = 1, .outlier = 3000},
    };
    for (size_t e = 0; e < COUNT(examples); e++)
        check_example(examples[e]);
}

static void sketches_are_left_where_they_would_not_pay(void **state)
{
    (void)state;
    check_example((example){"rbf(0.000001)", 5, false, .noise = 200}); /* nearly isotropic */
    check_example((example){"linear", 5, false, .noise = 200});
}

static void points_with_no_spread_have_no_basis(void **state)
{
    (void)state;
    const km_points *zeros = points_of(zeroed(FEATURES, sizeof(double)), 1, FEATURES, false);
    km_projection projection;
    assert_ok(km_projection_create(kernel_context(), kernel_arena(),
                                   (km_listed_rows){&zeros->numbers, zeros->origins, 1}, 32, &projection));
    assert_null(projection.basis);
}

/* Rounding matters where the bound is tight: on points of low rank, some equal, at any scale and offset. */
static void bounds_never_exceed_distances(void **state)
{
    (void)state;
    enum { ROWS = 200, WIDTH = 32 };
    static const double scales[] = {1, 1e-90, 1e90};
    for (size_t e = 0; e < 2 * COUNT(scales); e++) {
        double *x = make_rows((example){.offset = e % 2 ? 1e12 : 0}, ROWS, e);
        x[(size_t)(ROWS - 1) * FEATURES] = 1e40; /* past single precision, and not in the sample */
        for (size_t at = 0; at < (size_t)ROWS * FEATURES; at++)
            x[at] *= scales[e / 2];
        km_listed_rows rows = {&points_of(x, ROWS, FEATURES, false)->numbers, km_iota(kernel_arena(), ROWS), ROWS - 1};
        km_projection projection;
        float sketches[ROWS][WIDTH], probe[WIDTH];
        assert_ok(km_projection_create(kernel_context(), kernel_arena(), rows, WIDTH, &projection));
        assert_non_null(projection.basis);
        rows.count = ROWS;
        assert_ok(km_sketch_points(kernel_context(), &projection, rows, sketches[0]));
        for (size_t j = 0; j < ROWS; j++) {
            const double offset = km_write_probe(&projection, sketches[j], probe, 1);
            for (size_t i = 0; i < ROWS; i++) {
                const double distance =
                    projection.scale * projection.scale * plain_distance(x + i * FEATURES, x + j * FEATURES);
                float product = 0;
                for (size_t k = 0; k < WIDTH; k++)
                    product += probe[k] * sketches[i][k];
                assert_true(product + offset <= distance);
                assert_true(i == ROWS - 1 || j == ROWS - 1 || product + offset > distance - 1e-2);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sketches_lose_no_neighbour), cmocka_unit_test(sketches_are_left_where_they_would_not_pay),
        cmocka_unit_test(points_with_no_spread_have_no_basis), cmocka_unit_test(bounds_never_exceed_distances)};
    return RUN_WITH_KERNELS(tests);
}
