/* What the choice of kernel does to a fit. */
#include "support/shell.h"

#include <math.h>
#include <stdio.h>

static double accuracy_with(const char *kernel)
{
    run_ok("kfit -c 100 --kernel '%s' ring.csv model", kernel);
    return number_at(json_in(run_ok("kpredict --json ring.csv model").out), "accuracy");
}

static void a_blob_inside_a_ring(void **state)
{
    (void)state;
    FILE *file = fopen("ring.csv", "w");
    fputs("u,v,label\n", file);
    for (int i = 0; i < 60; i++) {
        const double radius = (i % 2 ? 2.5 : 0.5) + 0.4 * sin(7 * i);
        fprintf(file, "%f,%f,%s\n", radius * cos(i), radius * sin(i), i % 2 ? "ring" : "blob");
    }
    fclose(file);
    assert_true(accuracy_with("linear") < 0.75);
    assert_near(accuracy_with("poly(2)"), 1, 0);
    assert_near(accuracy_with("rbf"), 1, 0);
    assert_near(accuracy_with("map(x[1], x[2], sum(x^2))"), 1, 0);
}

/* The fit at 0, 0.5, 1, ... */
static grid curve_with(double sigma)
{
    run_ok("kfit --method krr --lambda 0.01 --no-intercept --scale none --kernel '1 + rbf(sigma=%g)' curve.csv model",
           sigma);
    return grid_in(run_ok("kpredict grid.csv model").out, 0);
}

static void bandwidth(void **state)
{
    (void)state;
    enum { N = 12 };
    double y[N], sum = 0;
    FILE *points = fopen("curve.csv", "w"), *places = fopen("grid.csv", "w");
    fputs("t,target\n", points);
    fputs("t\n", places);
    for (int i = 0; i < N; i++) {
        sum += y[i] = 2 + sin(i) + 0.1 * cos(17 * i);
        fprintf(points, "%d,%.17g\n", i, y[i]);
        fprintf(places, "%d\n%d.5\n", i, i);
    }
    fclose(points);
    fclose(places);
    /* With a narrow bump, K + lambda I is 11' + 1.01 I. */
    const double constant = sum / (N + 1.01);
    const grid narrow = curve_with(0.02), wide = curve_with(1e4);
    for (size_t i = 0; i < N; i++) {
        assert_near(cell(narrow, 2 * i, 0), constant + (y[i] - constant) / 1.01, 1e-10);
        assert_near(cell(narrow, 2 * i + 1, 0), constant, 1e-10);
        assert_near(cell(wide, 2 * i, 0), sum / N, 0.01);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_blob_inside_a_ring), cmocka_unit_test(bandwidth)};
    return RUN_IN_FOLDER(tests);
}
