/* The gradient that learns a kernel, against finite differences; and the exported kernel, against plain loops. */
#include "support/kernels.h"

#include "auto/learned/objective.h"
#include "gram/parametrised.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 40, FEATURES = 5 };

typedef struct {
    size_t rows, classes, targets;
    bool weighted, screened, coded; /* the second gives the kernel its plain term */
} shape;

/* Two numbers, one of them skewed, and a category of three levels. */
static const km_examples *make_examples(shape own)
{
    km_arena *arena = kernel_arena();
    km_random random = km_random_start(own.rows, own.classes);
    double *x = km_alloc(arena, own.rows, FEATURES * sizeof *x);
    km_targets targets = {own.classes, km_alloc(arena, own.rows, sizeof(uint32_t)), own.targets,
                          km_alloc(arena, own.rows, own.targets * sizeof(double)),
                          own.weighted ? km_alloc(arena, own.rows, sizeof(double)) : NULL};
    for (size_t i = 0; i < own.rows; i++) {
        double *row = x + i * FEATURES;
        row[0] = km_random_normal(&random);
        row[1] = exp(km_random_normal(&random));
        row[2 + i % 3] = 1;
        if (own.coded)
            memcpy(row + 2, (double[]){(double)(i % 7 % 3), (double)(i % 2), (double)(i % 5 % 4)}, 3 * sizeof *row);
        const double y = sin(2 * row[0]) + log(row[1]) + row[2] + 0.3 * km_random_normal(&random);
        targets.classes[i] = own.classes ? (uint32_t)((size_t)fabs(y) % own.classes) : 0;
        for (size_t c = 0; c < own.targets; c++)
            targets.values[i * own.targets + c] = c ? 100 * y * y : y;
        if (targets.weights)
            targets.weights[i] = 0.5 + (double)(i % 4);
    }
    km_column columns[] = {{"a"}, {"b"}, {"c", KM_ROLE_CATEGORY, .levels = {.count = 3}}};
    const km_column code = {"code", KM_ROLE_CATEGORY, .coded = true, .levels = {.count = 4}},
                    with_codes[] = {{"a"}, {"b"}, code, code, code};
    km_schema schema = {.column_count = own.coded ? COUNT(with_codes) : COUNT(columns)};
    schema.columns = km_clone(arena, own.coded ? with_codes : columns, schema.column_count, sizeof *columns);
    km_schema_lay_out(&schema);
    const km_examples examples = {"", km_clone(arena, &schema, 1, sizeof schema),
                                  points_of(x, own.rows, FEATURES, false), targets};
    return km_clone(arena, &examples, 1, sizeof examples);
}

/* Away from the start, where many gradients would vanish by symmetry. */
static km_learned_kernel make_kernel(shape own)
{
    km_arena *arena = kernel_arena();
    const km_examples *examples = make_examples(own);
    km_random random = km_random_start(7, 0);
    km_knots knots;
    km_learned_kernel kernel;
    const km_selection rows = {own.rows, km_iota(arena, own.rows)};
    assert_ok(km_place_knots(kernel_context(), arena, examples, rows, 32, &knots));
    knots.screened = own.screened;
    assert_ok(km_metric_start(kernel_context(), arena, examples, &knots, rows, random, &kernel));
    for (size_t k = 0; k < kernel.theta.count; k++)
        kernel.theta.all[k] += 0.2F * (float)km_random_normal(&random);
    kernel.mean_square = 0.7;
    return kernel;
}

static const shape shapes[] = {{100, .targets = 1},
                               {600, .targets = 1},
                               {300, .targets = 2, .weighted = true},
                               {600, .classes = 2},
                               {300, 3, .weighted = true},
                               {600, .targets = 1, .screened = true},
                               {600, .targets = 1, .coded = true}};

/* The loss is in single precision, so the step is long, and the differences are of fourth order. */
static void every_slope_is_the_finite_difference(void **state)
{
    (void)state;
    const float step = 0.03F;
    for (size_t s = 0; s < COUNT(shapes); s++) {
        km_learned_kernel kernel = make_kernel(shapes[s]);
        const km_metric_vector gradient = km_metric_vector_for(kernel_arena(), &kernel.knots),
                               unused = km_metric_vector_for(kernel_arena(), &kernel.knots);
        const uint32_t *rows = km_iota(kernel_arena(), BATCH);
        km_objective *objective = NULL;
        km_batch_result result = {0};
        size_t steep = 0;
        assert_ok(km_objective_create(kernel_arena(), &kernel, BATCH, &objective));
        assert_ok(km_objective_evaluate(objective, rows, &result, gradient));
        for (size_t k = 0; k < kernel.theta.count; k++) {
            static const float offsets[] = {-2, -1, 1, 2}, factors[] = {1, -8, 8, -1};
            const float kept = kernel.theta.all[k];
            double slope = 0;
            for (size_t t = 0; t < COUNT(offsets); t++) {
                kernel.theta.all[k] = kept + offsets[t] * step;
                assert_ok(km_objective_evaluate(objective, rows, &result, unused));
                slope += factors[t] * result.loss / (12 * step);
            }
            kernel.theta.all[k] = kept;
            assert_near(gradient.all[k], slope, 0.005 + 0.002 * fabs(slope));
            steep += fabs(slope) > 0.05;
        }
        assert_true(steep > 20);
    }
}

static double plain_warp(const km_embedding *map, size_t k, double value)
{
    const size_t first = map->starts[k], last = map->starts[k + 1] - 1;
    for (size_t t = first; t < last; t++)
        if (value > map->knots[t] && value <= map->knots[t + 1])
            return map->heights[t] + (value - map->knots[t]) / (map->knots[t + 1] - map->knots[t]) *
                                         (map->heights[t + 1] - map->heights[t]);
    return map->heights[value <= map->knots[first] ? first : last];
}

static double plain_distance(const km_embedding *map, const double *x, const double *z, double power)
{
    double sum = 0;
    for (size_t j = 0; j < map->count; j++) {
        double step = 0;
        for (size_t k = 0; k < map->count; k++)
            step += (plain_warp(map, k, x[map->features[k]]) - plain_warp(map, k, z[map->features[k]])) *
                    (map->depth ? map->layers->matrix[k * map->count + j] : j == k);
        sum += pow(fabs(step), power);
    }
    return pow(sum, 1 / power);
}

/* On other points than those that placed the knots, so that some lie beyond them. */
static void the_exported_kernel_is_the_formula(void **state)
{
    (void)state;
    enum { ROWS = 300 };
    const km_learned_kernel kernel = make_kernel(shapes[0]);
    const double *x = make_examples((shape){ROWS, .targets = 1})->points->numbers.values;
    const uint32_t *ids = km_iota(kernel_arena(), ROWS);
    double *found = km_alloc(kernel_arena(), ROWS, BATCH * sizeof *found);
    for (int sparse = 0; sparse < 2; sparse++) {
        km_parametrised_kernel exported = {kernel_context(), .overrides = {NAN, NAN, NAN},
                                           km_layout_of(kernel_arena(), kernel.examples->schema),
                                           points_of(x, ROWS, FEATURES, sparse)};
        km_kernel_instance instance;
        assert_ok(km_metric_export(kernel_arena(), &kernel, 2, &exported.layout, &exported.source));
        assert_ok(km_instantiate_kernel(kernel_arena(), &exported, KM_DOUBLE, &instance));
        assert_ok(km_gram_block(instance.gram, ids, ROWS, ids, BATCH, found, BATCH));
        const double a0 = strtod(exported.source, NULL), a1 = strtod(strstr(exported.source, " + ") + 3, NULL);
        assert_near(a0, 2 * expf(kernel.theta.amplitudes[0]), 1e-3);
        for (size_t k = 0; k < (size_t)ROWS * BATCH; k++) {
            const double *left = x + k / BATCH * FEATURES, *right = x + k % BATCH * FEATURES;
            const double r = sqrt(5) * plain_distance(&exported.layout.embeddings[1], left, right, 2);
            assert_near(found[k],
                        a0 * exp(-plain_distance(&exported.layout.embeddings[0], left, right, 1)) +
                            a1 * (1 + r + r * r / 3) * exp(-r),
                        1e-10);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_slope_is_the_finite_difference),
                                       cmocka_unit_test(the_exported_kernel_is_the_formula)};
    return RUN_WITH_KERNELS(tests);
}
