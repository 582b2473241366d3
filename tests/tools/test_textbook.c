/* What the textbooks say of the methods, in values that can be checked by hand. */
#include "support/problem.h"

#include <math.h>
#include <string.h>

#define PLAIN "--scale none --no-intercept"

enum { MONOMIALS = 1 + 3 + 9 + 27 };

/* The ordered monomials of degree 0 to 3: each is an earlier one times a feature. */
static void monomials(const double *x, double *phi)
{
    phi[0] = 1;
    for (size_t k = 1; k < MONOMIALS; k++)
        phi[k] = phi[(k - 1) / 3] * x[(k - 1) % 3];
}

static double primal_value(const double *theta, const double *x)
{
    double phi[MONOMIALS], sum = 0;
    monomials(x, phi);
    for (size_t k = 0; k < MONOMIALS; k++)
        sum += theta[k] * phi[k];
    return sum;
}

static void dual_equals_primal(void **state)
{
    (void)state;
    const problem train = make_problem((problem){25, 3}), test = make_problem((problem){10, 3});
    double theta[MONOMIALS] = {0}, old[MONOMIALS], phi[MONOMIALS];
    for (int epoch = 0; epoch < 50; epoch++) {
        memcpy(old, theta, sizeof old);
        for (size_t i = 0; i < train.rows; i++) {
            const double error = train.y[i] - primal_value(old, train.x + 3 * i);
            monomials(train.x + 3 * i, phi);
            for (size_t k = 0; k < MONOMIALS; k++)
                theta[k] += 1e-4 * error * phi[k];
        }
    }
    write_table(&train, "train.csv");
    write_table(&test, "test.csv");
    run_ok("kfit --method lms " PLAIN
           " --target y1 --kernel '1 + dot + dot^2 + dot^3' --rate 1e-4 --epochs 50 train.csv model");
    const grid predicted = grid_in(run_ok("kpredict test.csv model").out, 0);
    assert_int_equal(predicted.rows, test.rows);
    for (size_t i = 0; i < test.rows; i++)
        assert_near(predicted.values[i], primal_value(theta, test.x + 3 * i), 1e-12);
}

#define LMS "kfit --method lms " PLAIN " --kernel precomputed k.csv model"

static void batch_lms_updates_from_the_old_beta(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        double beta[2];
    } steps[] = {
        {"--epochs 1", {0.25, 0}}, {"--epochs 2", {0.375, -0.0625}}, {"--epochs 1 --stochastic", {0.25, -0.0625}}};
    write_file("k.csv", "y,a,b\n1,2,1\n0,1,2\n");
    for (size_t k = 0; k < COUNT(steps); k++) {
        run_ok(LMS " --rate 0.25 %s", steps[k].options);
        assert_memory_equal(show_model("model", 2).coefs, steps[k].beta, sizeof steps[k].beta);
    }
}

/* The eigenvalues are 1 and 3. */
static void lms_names_the_rate_at_which_it_diverges(void **state)
{
    (void)state;
    write_file("k.csv", "y,a,b\n1,2,1\n0,1,2\n");
    run_refused("0.666667", LMS " --rate 0.67");
    run_ok(LMS " --rate 0.66");
}

static void xor_has_every_alpha_an_eighth(void **state)
{
    (void)state;
    write_file("xor.csv", "y,a,b\n1,1,1\n1,-1,-1\n-1,1,-1\n-1,-1,1\n");
    const grid gram = grid_in(run_ok("kgram --ignore y --kernel 'poly(2,1,1)' xor.csv").out, 0);
    run_ok("kfit --scale none --kernel 'poly(2,1,1)' -c 10 -e 1e-10 xor.csv model");
    const shown_model model = show_model("model", 4);
    for (size_t i = 0; i < 4; i++) {
        assert_near(model.coefs[i], i < 2 ? 0.125 : -0.125, 1e-9);
        for (size_t j = 0; j < 4; j++)
            assert_near(cell(gram, i, j), i == j ? 9 : 1, 0);
    }
    assert_near(model.bias[0], 0, 1e-9);
}

/* w = (X'X + lambda I)^-1 X'y, by Cramer's rule. */
static void linear_krr_is_ordinary_ridge(void **state)
{
    (void)state;
    const problem data = make_problem((problem){30, 2});
    double aa = 0.7, ab = 0, bb = 0.7, ay = 0, by = 0;
    for (size_t i = 0; i < data.rows; i++) {
        const double a = data.x[2 * i], b = data.x[2 * i + 1];
        aa += a * a;
        ab += a * b;
        bb += b * b;
        ay += a * data.y[i];
        by += b * data.y[i];
    }
    write_table(&data, "train.csv");
    run_ok("kfit --method krr --no-intercept --lambda 0.7 %s train.csv model", table_options(&data));
    const grid w = grid_in(run_ok("kmodel --weights model").out, 1);
    assert_near(cell(w, 0, 1), (bb * ay - ab * by) / (aa * bb - ab * ab), 1e-12);
    assert_near(cell(w, 1, 1), (aa * by - ab * ay) / (aa * bb - ab * ab), 1e-12);
}

static void a_blob_inside_a_ring_needs_a_kernel(void **state)
{
    (void)state;
    static const char *const kernels[] = {"linear", "poly(2)", "rbf", "map(x[1], x[2], sum(x^2))"};
    const char *rows = "a,b,class\n";
    for (int i = 0; i < 60; i++) {
        const double radius = (i % 2 ? 2 : 0.5) + 0.3 * sin(7 * i);
        rows = text_of("%s%.3f,%.3f,%s\n", rows, radius * cos(i), radius * sin(i), i % 2 ? "ring" : "blob");
    }
    write_file("ring.csv", rows);
    for (size_t k = 0; k < COUNT(kernels); k++) {
        run_ok("kfit --scale none -c 10 --kernel '%s' ring.csv model", kernels[k]);
        const double accuracy = number_at(json_in(run_ok("kpredict --json ring.csv model").out), "accuracy");
        assert_true(k ? accuracy == 1 : accuracy < 0.8);
    }
}

/* With a narrow kernel K = 11' + I, so the constant is sum y / (n + 1 + lambda). */
static void bandwidth_goes_from_spikes_to_flat(void **state)
{
    (void)state;
    const char *rows = "x,y\n", *script = "kfit -q --method krr " PLAIN " --lambda 0.01 --kernel '1 + rbf(sigma=%g)' "
                                          "curve.csv model && { echo x; seq 0 0.5 11.5; } | kpredict - model";
    double y[12], sum = 0;
    for (int i = 0; i < 12; i++) {
        sum += y[i] = 2 + sin(i) + 0.1 * cos(17 * i);
        rows = text_of("%s%d,%.17g\n", rows, i, y[i]);
    }
    write_file("curve.csv", rows);
    const grid narrow = grid_in(run_ok(script, 0.05).out, 0), wide = grid_in(run_ok(script, 1000.0).out, 0);
    for (size_t i = 0; i < 12; i++) {
        assert_near(narrow.values[2 * i], y[i], 0.02);
        assert_near(narrow.values[2 * i + 1], sum / 13.01, 1e-9);
        assert_near(wide.values[2 * i], sum / 12, 0.02);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(dual_equals_primal),
                                       cmocka_unit_test(batch_lms_updates_from_the_old_beta),
                                       cmocka_unit_test(lms_names_the_rate_at_which_it_diverges),
                                       cmocka_unit_test(xor_has_every_alpha_an_eighth),
                                       cmocka_unit_test(linear_krr_is_ordinary_ridge),
                                       cmocka_unit_test(a_blob_inside_a_ring_needs_a_kernel),
                                       cmocka_unit_test(bandwidth_goes_from_spikes_to_flat)};
    return RUN_IN_FOLDER(tests);
}
