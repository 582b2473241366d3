/* Named kernels against plain loops from their definitions, and the eigenvalues of their matrices. */
#include "support/kernels.h"
#include "support/vector_paths.h"

#include "kernel/matern.h"
#include "kernel/precise.h"
#include "solve/eigen/dense.h"

#include <math.h>
#include <string.h>

enum { ROWS = 40 };

typedef double definition(const double *x, const double *z, size_t d, int order);

static double plain_dot(const double *x, const double *z, size_t d)
{
    double sum = 0;
    for (size_t k = 0; k < d; k++)
        sum += x[k] * z[k];
    return sum;
}

static double plain_distance(const double *x, const double *z, size_t d)
{
    double length = 0;
    for (size_t k = 0; k < d; k++)
        length = hypot(length, x[k] - z[k]);
    return length;
}

static double tanimoto(const double *x, const double *z, size_t d, int order)
{
    const double shared = plain_dot(x, z, d), either = plain_dot(x, x, d) + plain_dot(z, z, d) - shared;
    (void)order;
    return either > 0 ? shared / either : 1;
}

/* Each feature is split into its positive and its negative part. */
static double minmax(const double *x, const double *z, size_t d, int order)
{
    double least = 0, most = 0;
    (void)order;
    for (size_t k = 0; k < d; k++)
        for (int sign = -1; sign <= 1; sign += 2) {
            least += fmax(fmin(sign * x[k], sign * z[k]), 0);
            most += fmax(fmax(sign * x[k], sign * z[k]), 0);
        }
    return most > 0 ? least / most : 1;
}

/* Wendland's I^k (1 - r)^j, where I f(r) is the integral of t f(t) from r to 1. In u = 1 - r, I takes u^p to
 * u^(p + 1)/(p + 1) - u^(p + 2)/(p + 2). */
static double integrated_power(double u, double power, int times)
{
    if (!times)
        return pow(u, power);
    return integrated_power(u, power + 1, times - 1) / (power + 1) -
           integrated_power(u, power + 2, times - 1) / (power + 2);
}

static double wendland(const double *x, const double *z, size_t d, int order)
{
    const double j = floor((double)d / 2) + order + 1, u = fmax(1 - plain_distance(x, z, d) / 3, 0);
    return integrated_power(u, j, order) / integrated_power(1, j, order);
}

/* 2 E[step(w.x) step(w.z) (w.x)^n (w.z)^n] for normal w, in the polar coordinates of the plane of x and z. The radius
 * gives 2^n n!, and the angle is summed by Simpson's rule. */
static double arccos(const double *x, const double *z, size_t d, int order)
{
    enum { STEPS = 400 };
    const double lengths = sqrt(plain_dot(x, x, d) * plain_dot(z, z, d));
    if (lengths == 0)
        return order ? 0 : 0.5;
    const double angle = acos(fmax(fmin(plain_dot(x, z, d) / lengths, 1), -1)), step = (M_PI - angle) / STEPS;
    double sum = 0;
    for (int s = 0; s <= STEPS; s++)
        sum += (s % STEPS ? 2 + s % 2 * 2 : 1) * pow(sin(s * step) * sin(s * step + angle), order);
    return pow(2 * lengths, order) * tgamma(order + 1) * sum * step / 3 / M_PI;
}

/* At nu = order + 1/2, as Rasmussen and Williams give it. */
static double matern(const double *x, const double *z, size_t d, int order)
{
    const double r = sqrt(2 * order + 1) * plain_distance(x, z, d) / 2;
    double sum = 0;
    for (int i = 0; i <= order; i++)
        sum += tgamma(order + i + 1) / tgamma(i + 1) / tgamma(order - i + 1) * pow(2 * r, order - i);
    return exp(-r) * tgamma(order + 1) / tgamma(2 * order + 1) * sum;
}

/* By the haversine, with the latitude in the second feature. */
static double chordal(const double *x, const double *z, size_t d, int order)
{
    const double radian = M_PI / 180;
    const double haversine = pow(sin(radian * (x[1] - z[1]) / 2), 2) +
                             cos(radian * x[1]) * cos(radian * z[1]) * pow(sin(radian * (x[0] - z[0]) / 2), 2);
    (void)d;
    (void)order;
    return exp(-2 * 6371.0088 * sqrt(haversine) / 5000);
}

typedef enum { REALS, BITS, PLACES } data_kind;

/* Two rows are empty, and one is a copy. */
static const double *draw_rows(data_kind kind, size_t d, double density)
{
    km_random random = km_random_start(d, kind);
    double *values = km_alloc(kernel_arena(), ROWS * d, sizeof *values);
    for (size_t k = 2 * d; k < ROWS * d; k++) {
        const double unit = 2 * km_random_unit(&random) - 1;
        if (km_random_unit(&random) < density)
            values[k] = kind == BITS ? 1 : kind == REALS ? 1.5 * unit : (k % d == 1 ? 90 : 360) * unit;
    }
    memcpy(values + 2 * d, values + 3 * d, d * sizeof *values);
    return values;
}

static void check(const char *source, definition *expected, int order, const double *values, size_t d, double tolerance)
{
    const compiled *kernel = kernel_of(source, d);
    const uint32_t *rows = km_iota(kernel_arena(), ROWS);
    for (int sparse = 0; sparse < 2; sparse++) {
        const km_points *points = points_of(values, ROWS, d, sparse);
        const km_gram *gram = NULL;
        double matrix[ROWS * ROWS], eigenvalues[ROWS];
        assert_ok(km_gram_create(kernel_context(), kernel_arena(), &kernel->program, points, KM_SINGLE, &gram));
        assert_ok(km_gram_block(gram, rows, ROWS, rows, ROWS, matrix, ROWS));
        const double *diagonal = km_gram_diagonal(gram, KM_LEFT);
        for (uint32_t i = 0; i < ROWS; i++)
            for (uint32_t j = 0; j < ROWS; j++) {
                const double truth = expected(values + i * d, values + j * d, d, order);
                const double bound = tolerance * sqrt(diagonal[i] * diagonal[j]);
                km_precise entry = {i, j, truth};
                if (j == i / 2)
                    assert_ok(km_precise_entries(kernel_context(), kernel->expression.root, points, &entry, 1));
                if (!(fabs(matrix[i * ROWS + j] - truth) <= bound && fabs(entry.value - truth) <= bound) ||
                    (i == j && !(fabs(diagonal[i] - truth) <= bound)))
                    fail_msg("%s at %u, %u: %.15g and %.15g, for %.15g", source, i, j, matrix[i * ROWS + j],
                             entry.value, truth);
            }
        assert_ok(km_eigenvalues(kernel_context(), matrix, ROWS, eigenvalues));
        assert_true(eigenvalues[0] > -1e-13 * eigenvalues[ROWS - 1]);
    }
}

static void fingerprints_follow_their_definitions(void **state)
{
    static const size_t widths[] = {1, 5, 64, 200};
    (void)state;
    for (size_t w = 0; w < KM_COUNT(widths); w++)
        for (data_kind kind = REALS; kind <= BITS; kind++) {
            const double *values = draw_rows(kind, widths[w], widths[w] > 100 ? 0.05 : 0.6);
            check("tanimoto", tanimoto, 0, values, widths[w], 1e-14);
            check("minmax", minmax, 0, values, widths[w], 1e-14);
        }
}

/* One right point, or many; and with a count among them, which no bit can hold. */
static void bits_meet_any_new_rows(void **state)
{
    enum { WIDTH = 333, LEFT = 13 };
    static const size_t counts[] = {1, ROWS - LEFT};
    const compiled *kernel = kernel_of("tanimoto", WIDTH);
    const uint32_t *rows = km_iota(kernel_arena(), ROWS);
    (void)state;
    for (size_t variant = 0; variant < 16 * vector_path_count(); variant++) {
        use_vector_path(variant / 16);
        const size_t count = counts[variant & 1];
        double *values = km_clone(kernel_arena(), draw_rows(BITS, WIDTH, 0.25), ROWS, WIDTH * sizeof *values);
        double *right = values + (size_t)LEFT * WIDTH, block[LEFT * ROWS];
        const km_gram *base = NULL, *gram = NULL;
        right[WIDTH - 1] = variant & 2 ? 3 : 1;
        assert_ok(km_gram_create_left(kernel_context(), kernel_arena(), &kernel->program,
                                      points_of(values, LEFT, WIDTH, variant & 4), KM_SINGLE, &base));
        assert_ok(km_gram_join(kernel_arena(), base, points_of(right, count, WIDTH, variant & 8), &gram));
        assert_ok(km_gram_block(gram, rows, LEFT, rows, count, block, count));
        for (size_t k = 0; k < LEFT * count; k++)
            assert_near(block[k], tanimoto(values + k / count * WIDTH, right + k % count * WIDTH, WIDTH, 0), 0);
    }
}

static void every_order_follows_its_definition(void **state)
{
    (void)state;
    for (size_t d = 1; d <= 4; d++)
        for (int order = 0; order <= 3; order++) {
            const double *values = draw_rows(REALS, d, 0.9);
            km_arena *arena = kernel_arena();
            check(km_print(arena, "wendland(%d, 3)", order), wendland, order, values, d, 1e-12);
            check(km_print(arena, "arccos(%d)", order), arccos, order, values, d, 1e-8);
            check(km_print(arena, "matern(%d.5, 2)", 3 * order), matern, 3 * order, values, d, 1e-13);
        }
}

static void chordal_is_in_kilometres(void **state)
{
    (void)state;
    check("chordal(matern(0.5, 5000), 2, 1)", chordal, 0, draw_rows(PLACES, 3, 1), 3, 1e-13);
}

/* The table comes from an integral, and MPFR's value from the series of Bessel's functions. */
static void materns_table_keeps_its_bound(void **state)
{
    static const double orders[] = {0.01, 0.1, 0.5, 0.999, 1, 1.3, 2, 7.25, 60, 1000};
    MPFR_DECL_INIT(precise, 64);
    km_random random = km_random_start(1, 0);
    (void)state;
    for (size_t k = 0; k < KM_COUNT(orders); k++) {
        const km_matern_table *table = km_tabulate_matern(kernel_arena(), orders[k]);
        for (int octave = -75; octave < 24; octave++) {
            /* A piece's error is greatest at its ends. */
            const double q = ldexp(octave % 2 ? 1.00001 : 1 + km_random_unit(&random), octave) / table->unit;
            double found = 0;
            km_look_up_matern(table, &q, &found, 1);
            mpfr_set_d(precise, q, MPFR_RNDN);
            km_log_matern_precisely(precise, precise, orders[k]);
            const double truth = mpfr_get_d(precise, MPFR_RNDN);
            if (truth < -746 ? exp(found) != 0 : !(fabs(found - truth) <= 2e-14 * (1 + fabs(truth))))
                fail_msg("nu %g, q %g: %.17g for %.17g", orders[k], q, found, truth);
        }
    }
    mpfr_free_cache();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fingerprints_follow_their_definitions), cmocka_unit_test(bits_meet_any_new_rows),
        cmocka_unit_test(every_order_follows_its_definition),    cmocka_unit_test(chordal_is_in_kilometres),
        cmocka_unit_test(materns_table_keeps_its_bound),
    };
    return RUN_WITH_KERNELS(tests);
}
