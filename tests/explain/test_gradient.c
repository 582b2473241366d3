/* Gradients against finite differences, and their integrals against a plain loop of tiny steps. */
#include "support/kernels.h"

#include "explain/contributions.h"

#include <math.h>

enum { FEATURES = 3, STORED = 300, KNOTS = 4 };

/* Each warp rises by 1 within a millionth. */
static double knots[] = {-4, 0.2, 0.200001, 4, -4, -0.5, -0.499999, 4, -4, 0.7, 0.700001, 4};
static double heights[] = {-2, 0, 1, 2, -1, 0, 1, 3, -3, -1, 0, 1};
static double matrix[] = {0.9, 0.3, -0.2, 0.1, 0.5, 0.4, -0.6, 0.2, 0.8};
static uint32_t features[] = {0, 1, 2};
static size_t starts[] = {0, 4, 8, 12};
static km_layer mixing = {FEATURES, matrix};
static double hidden[] = {0.9, -0.4, 0.3, 0.5, 0.8, -0.7, -0.6, 0.2, 0.4}, biases[] = {0.2, 0.3, -0.1};
static km_layer rectified[] = {{FEATURES, hidden, biases}, {FEATURES, matrix, biases}};
static double smooth_knots[] = {-4, -0.5, 0.4, 4, -4, -1, 0.2, 4, -4, 0.1, 0.6, 4};
static km_embedding embeddings[] = {{"net", FEATURES, features, starts, smooth_knots, heights, 2, rectified},
                                    {"warp", FEATURES, features, starts, knots, heights},
                                    {"metric", FEATURES, features, starts, knots, heights, 1, &mixing}};

static const char *const analytic[] = {
    "poly(3, 0.3, 1)",
    "sigmoid(0.2, 0.1)",
    "rbf(0.5)",
    "rbf(0.5) + 2*rbf(0.1) + exp(-dist)",
    "rbf([0.5, 0, 2])",
    "laplacian(0.7)",
    "laplacian(h=[1, 2, 3])",
    "matern(0.5, 2)",
    "matern(2.5, [1, 2, 3])",
    "matern(1.2, 2)",
    "wendland(2, 5)",
    "tanimoto",
    "minmax + normalize(1 + laplacian(1))",
    "arccos(1) + arccos(2)",
    "rq(2, 1.5)",
    "normalize(poly(2))",
    "cos(dot - pi/4)",
    "on(rbf(0.5), c, a)*on(laplacian(1), b) + 0.3*linear",
    "embed(laplacian(0.5), metric)",
    "embed(normalize(poly(2)), metric) + rbf(0.5)",
    "0.4*embed(laplacian(gamma=1), warp) + 0.7*embed(matern(nu=2.5, length=1), metric)",
};
static const char *const linear[] = {"linear", "2*on(linear, c, a) + embed(linear, warp)",
                                     "embed(linear, net) + 0.5*embed(linear, metric)"};
static const char *const differenced[] = {"periodic(5, 2)", "prod(1 + 0.2*x*z)", "rescale(rbf(0.5), 2 + sin(x[a]))",
                                          "chordal(matern(1.5, 200), a, b)", "chordal(linear, c, a)/1e6"};

/* Of an expansion with random points and coefficients. Its mean row is 0. */
static const km_evaluator *evaluator_of(const char *kernel)
{
    static km_column columns[] = {{"a", .position = 0, .scaling = {0, 1}},
                                  {"b", .position = 1, .scaling = {0, 1}},
                                  {"c", .position = 2, .scaling = {0, 1}}};
    km_random random = km_random_start(1, 0);
    double *values = zeroed(STORED, FEATURES * sizeof *values);
    for (size_t k = 0; k < (size_t)STORED * FEATURES; k++)
        values[k] = km_random_normal(&random);
    km_model *model = zeroed(1, sizeof *model);
    km_member *member = zeroed(1, sizeof *member);
    *member = (km_member){.kernel = kernel,
                          .embedding_count = COUNT(embeddings),
                          .embeddings = embeddings,
                          .points = *points_of(values, STORED, FEATURES, false),
                          .scorer = {.outputs = 1, .count = STORED},
                          .weight = 0.7};
    *model = (km_model){.schema = {.named = true, .column_count = FEATURES, .columns = columns, .features = FEATURES},
                        .member_count = 1,
                        .members = member,
                        .decoder = {.rule = KM_RULE_VALUES, .outputs = 1}};
    assert_ok(km_scorer_allocate(kernel_context(), kernel_arena(), &member->scorer, STORED));
    for (size_t i = 0; i < STORED; i++) {
        member->scorer.weights.starts[i + 1] = i + 1;
        member->scorer.weights.values[i] = km_random_normal(&random) / 10;
    }
    km_evaluator *evaluator = zeroed(1, sizeof *evaluator);
    assert_ok(km_evaluator_start(kernel_context(), kernel_arena(), model, KM_DOUBLE, evaluator));
    return evaluator;
}

static double *values_at(const km_evaluator *evaluator, const double *rows, size_t count)
{
    double *outputs = zeroed(count, sizeof *outputs);
    assert_ok(km_evaluate(evaluator, points_of(rows, count, FEATURES, false), (km_predictions){.outputs = outputs}));
    return outputs;
}

static void check_gradient(const char *kernel)
{
    const double z[] = {0.9, -1.3, 0.4}, h = 1e-6;
    const km_evaluator *evaluator = evaluator_of(kernel);
    double ends[2][FEATURES], integrals[FEATURES] = {0};
    km_gradient gradient;
    for (size_t k = 0; k < FEATURES; k++) {
        ends[0][k] = z[k] - h;
        ends[1][k] = z[k] + h;
    }
    assert_true(km_has_analytic_gradient(evaluator));
    assert_ok(km_gradient_start(kernel_arena(), evaluator, &gradient));
    km_path path = km_path_between(kernel_arena(), &evaluator->model->schema, points_of(ends[0], 1, FEATURES, false),
                                   points_of(ends[1], 1, FEATURES, false), 0);
    assert_ok(km_path_cut(kernel_context(), kernel_arena(), &path, 1));
    assert_ok(km_integrate_gradient(&gradient, &path, (double[]){1}, integrals));
    for (size_t k = 0; k < FEATURES; k++) {
        double pair[] = {z[0], z[1], z[2], z[0], z[1], z[2]};
        pair[k] -= h;
        pair[FEATURES + k] += h;
        const double *f = values_at(evaluator, pair, 2), slope = (f[1] - f[0]) / (2 * h);
        if (!(fabs(integrals[k] / (2 * h) - slope) <= 1e-6 * (1 + fabs(slope))))
            fail_msg("%s: slope %zu is %.9g, and not %.9g", kernel, k, integrals[k] / (2 * h), slope);
    }
}

static void gradients_agree_with_finite_differences(void **state)
{
    (void)state;
    for (size_t k = 0; k < COUNT(analytic); k++)
        check_gradient(analytic[k]);
    check_gradient("linear");
}

/* Walks from 0 to z up a fine staircase, and credits each change to the feature that moved. */
static void climb(const km_evaluator *evaluator, const double *z, double *parts)
{
    enum { STAIRS = 3000 };
    double *rows = zeroed((size_t)STAIRS * FEATURES + 1, FEATURES * sizeof *rows);
    for (size_t n = 0; n <= (size_t)STAIRS * FEATURES; n++)
        for (size_t k = 0; k < FEATURES; k++) {
            const size_t climbed = (n + FEATURES - 1 - k) / FEATURES;
            rows[n * FEATURES + k] = z[k] * (double)climbed / STAIRS;
        }
    const double *f = values_at(evaluator, rows, (size_t)STAIRS * FEATURES + 1);
    for (size_t n = 0; n < (size_t)STAIRS * FEATURES; n++)
        parts[n % FEATURES] += f[n + 1] - f[n];
}

/* The row is a stored point, where distances have no gradient; or one that is past every warp's step. */
static void check_integral(const char *kernel, km_attribution way, bool stored)
{
    const km_evaluator *evaluator = evaluator_of(kernel);
    const double far[] = {0.9, -1.3, 1.1}, *z = stored ? evaluator->model->members->points.numbers.values : far;
    double *value = values_at(evaluator, z, 1), parts[FEATURES] = {0};
    km_explainer explainer;
    km_explanation *found = NULL;
    assert_ok(km_explainer_start(kernel_arena(), evaluator, KM_NONE, &explainer));
    assert_int_equal(explainer.members->way, way);
    assert_ok(km_explain(kernel_arena(), &explainer, points_of(z, 1, FEATURES, false),
                         (km_predictions){.outputs = value}, &found));
    assert_int_equal(found->count, FEATURES);
    climb(evaluator, z, parts);
    const double size = fabs(parts[0]) + fabs(parts[1]) + fabs(parts[2]), *own = found->contributions;
    for (size_t k = 0; k < FEATURES; k++)
        if (!(fabs(own[k] - parts[k]) <= 0.01 * size))
            fail_msg("%s: contribution %zu is %.6g, and not %.6g", kernel, k, own[k], parts[k]);
    assert_near(found->baseline + own[0] + own[1] + own[2], *value, 1e-12 * (1 + size));
}

static void integrals_agree_with_a_fine_staircase(void **state)
{
    (void)state;
    for (int stored = 0; stored < 2; stored++) {
        for (size_t k = 0; k < COUNT(analytic); k++)
            check_integral(analytic[k], KM_BY_GRADIENT, stored);
        for (size_t k = 0; k < COUNT(linear); k++)
            check_integral(linear[k], KM_BY_HEADS, stored);
        for (size_t k = 0; k < COUNT(differenced); k++)
            check_integral(differenced[k], KM_BY_DIFFERENCES, stored);
    }
    check_integral("rbf(300)", KM_BY_GRADIENT, true);
}

/* With c as a code, the kernel is rbf(a, b) exp(-g (t_x - t_z)^2 + w [c_x = c_z]), for a table t. From the unseen code
 * to a level, t_z and the match go straight, as this plain loop takes them. */
static void a_code_goes_straight_in_its_table_and_its_matches(void **state)
{
    (void)state;
    enum { CODES = 4, STAIRS = 400 };
    static double codes[] = {0, 1, 2, 3}, table[] = {0.8, -1.5, 2, 0.1};
    static uint32_t feature[] = {2};
    static size_t span[] = {0, CODES};
    const km_evaluator *plain = evaluator_of("linear");
    km_model *model = (km_model *)plain->model;
    km_member *member = model->members;
    km_column columns[] = {model->schema.columns[0],
                           model->schema.columns[1],
                           {"c", KM_ROLE_CATEGORY, .position = 2, .coded = true, .levels.count = CODES - 2}};
    double *x = member->points.numbers.values, parts[FEATURES] = {0}, last = 0;
    const double z[] = {0.9, -1.3, 1};
    for (size_t i = 0; i < STORED; i++)
        x[i * FEATURES + 2] = (double)(i % (CODES - 1));
    model->schema.columns = columns;
    member->embeddings =
        (km_embedding[]){{"table", 1, feature, span, codes, table}, {"codes", 1, feature, span, codes, codes}};
    member->embedding_count = 2;
    member->kernel = "on(rbf(0.5), a, b)*embed(rbf(0.3), table)*exp(embed(agreement([0.7]), codes))";
    for (size_t n = 0; n <= (size_t)STAIRS * FEATURES; n++) {
        double t[FEATURES], f = 0;
        for (size_t k = 0; k < FEATURES; k++) {
            const size_t climbed = (n + FEATURES - 1 - k) / FEATURES;
            t[k] = (double)climbed / STAIRS;
        }
        for (size_t i = 0; i < STORED; i++) {
            const double *own = x + i * FEATURES, gap = table[(int)own[2]] - (1 - t[2]) * table[3] - t[2] * table[1];
            f += member->weight * member->scorer.weights.values[i] *
                 exp(-0.5 * (pow(own[0] - t[0] * z[0], 2) + pow(own[1] - t[1] * z[1], 2)) - 0.3 * gap * gap +
                     0.7 * t[2] * (own[2] == z[2]));
        }
        parts[(n + FEATURES - 1) % FEATURES] += n ? f - last : 0;
        last = f;
    }
    km_evaluator evaluator;
    km_explainer explainer;
    km_explanation *found = NULL;
    assert_ok(km_evaluator_start(kernel_context(), kernel_arena(), model, KM_DOUBLE, &evaluator));
    assert_ok(km_explainer_start(kernel_arena(), &evaluator, KM_NONE, &explainer));
    assert_int_equal(explainer.members->way, KM_BY_GRADIENT);
    assert_ok(km_explain(kernel_arena(), &explainer, points_of(z, 1, FEATURES, false),
                         (km_predictions){.outputs = values_at(&evaluator, z, 1)}, &found));
    for (size_t k = 0; k < FEATURES; k++)
        assert_near(found->contributions[k], parts[k], 0.01 * (fabs(parts[0]) + fabs(parts[1]) + fabs(parts[2])));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gradients_agree_with_finite_differences),
                                       cmocka_unit_test(integrals_agree_with_a_fine_staircase),
                                       cmocka_unit_test(a_code_goes_straight_in_its_table_and_its_matches)};
    return RUN_WITH_KERNELS(tests);
}
