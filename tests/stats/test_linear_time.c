/* ktest on features, against the exact tests and against chance. */
#include "base/random.h"
#include "support/calls.h"

#include <stdio.h>

typedef struct {
    double shift, scale, outlying; /* the last is the share of the rows that lie in a far clump */
    double curve;                  /* y gains this times x^2 */
} change;

static void write_sample(const char *path, km_random *random, int rows, change by)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("x,w,y\n", file);
    for (int i = 0; i < rows; i++) {
        const bool far = i < by.outlying * rows;
        double v[3];
        for (int k = 0; k < 3; k++)
            v[k] = km_random_normal(random) * (far ? 0.2 : 1 + by.scale) + (far ? 2 : by.shift);
        fprintf(file, "%.5f,%.5f,%.5f\n", v[0], v[1], v[2] + by.curve * v[0] * v[0]);
    }
    assert_int_equal(fclose(file), 0);
}

static void write_samples(uint64_t seed, int first, int second, change by)
{
    km_random random = km_random_start(seed, 12345);
    write_sample("a.csv", &random, first, by);
    write_sample("b.csv", &random, second, (change){0});
}

static json_t *test_with(job test, const char *options)
{
    return report_of(test, test == MMD ? "a.csv b.csv" : "a.csv", text_of("x=x,w y=y %s", options));
}

/* A quadratic kernel has ten features here. The rows span several batches, and leave some out of the blocks. */
static void enough_landmarks_give_the_exact_test(void **state)
{
    (void)state;
    write_samples(0, 1101, 150, (change){.shift = 0.05});
    const char *options = "kernel=poly(2,1,1) permutations=49";
    for (job test = MMD; test <= HSIC; test++) {
        json_t *exact = test_with(test, options);
        json_t *near = test_with(test, text_of("%s nystrom=20 memory=256K threads=3", options));
        assert_near(number_at(near, "statistic"), number_at(exact, "statistic"), 1e-10);
        assert_near(number_at(near, "features.0"), test == MMD ? 10 : 6, 0);
        assert_near(number_at(near, "missed.0"), 0, 1e-15);
        if (test == MMD) /* whose permutations are the same */
            assert_near(number_at(near, "p_value"), number_at(exact, "p_value"), 0);
    }
}

static void fourier_features_come_near(void **state)
{
    (void)state;
    write_samples(0, 100, 100, (change){.shift = 1, .curve = 2});
    for (job test = MMD; test <= HSIC; test++)
        assert_near(number_at(test_with(test, "permutations=1 fourier=300"), "statistic") /
                        number_at(test_with(test, "permutations=1"), "statistic"),
                    1, 0.25);
}

/* Few landmarks and unequal samples are where a choice that saw the labels would show. */
static void null_p_values_are_uniform(void **state)
{
    (void)state;
    enum { TRIALS = 200, LEVELS = 20 };
    for (job test = MMD; test <= HSIC; test++) {
        double shares[LEVELS + 1] = {0};
        for (uint64_t seed = 0; seed < TRIALS; seed++) {
            write_samples(seed, 50, 12, (change){0});
            const double p = number_at(test_with(test, "kernel=rbf(2) nystrom=6 permutations=19"), "p_value");
            for (long level = lround(p * LEVELS); level <= LEVELS; level++)
                shares[level] += 1.0 / TRIALS;
        }
        for (size_t level = 1; level <= LEVELS; level++) /* Kolmogorov's bound at the level 0.01 */
            assert_near(shares[level], (double)level / LEVELS, 1.63 / sqrt(TRIALS));
        assert_near(shares[1], 0.05, 3 * sqrt(0.05 * 0.95 / TRIALS));
    }
}

static void features_keep_the_power(void **state)
{
    (void)state;
    enum { TRIALS = 40 };
    static const struct {
        job test;
        change by;
    } cases[] = {{MMD, {.shift = 0.25}}, {MMD, {.scale = 0.35}}, {MMD, {.outlying = 0.13}}, {HSIC, {.curve = 0.45}}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        int found[2] = {0};
        for (uint64_t seed = 0; seed < TRIALS; seed++) {
            write_samples(seed, 128, 128, cases[c].by);
            found[0] += number_at(test_with(cases[c].test, "permutations=99"), "p_value") <= 0.05;
            found[1] += number_at(test_with(cases[c].test, "permutations=99 nystrom=24"), "p_value") <= 0.05;
        }
        print_message("of %d, the exact test finds %d, and features %d\n", TRIALS, found[0], found[1]);
        assert_in_range(found[0], TRIALS / 2, TRIALS);
        assert_true(found[1] >= 0.9 * found[0]);
    }
}

static void size_chooses_features_unless_they_are_far_off(void **state)
{
    (void)state;
    write_samples(0, 2100, 8000, (change){.shift = 0.2, .curve = 0.3});
    assert_contains(run_ok("ktest mmd --kernel rbf --permutations 19 a.csv b.csv").out, "by nystrom");
    assert_near(number_at(test_with(HSIC, "kernel=rbf permutations=99"), "p_value"), 0.01, 1e-15);
    assert_null(json_object_get(test_with(HSIC, "kernel=linear permutations=1 exact"), "features"));
    const call energy = attempt(HSIC, "a.csv", "x=x y=y kernel=-dist permutations=1");
    assert_contains(energy.talk, "the test is exact");
    assert_true(number_at(energy.report, "statistic") > 0);
    assert_contains(attempt(HSIC, "a.csv", "x=x,w y=y kernel=rbf(1e6) permutations=1 memory=4M").talk, "is exact");
    assert_refused(MMD, "a.csv b.csv", "exact nystrom=5", "not both");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enough_landmarks_give_the_exact_test), cmocka_unit_test(fourier_features_come_near),
        cmocka_unit_test(null_p_values_are_uniform), cmocka_unit_test(features_keep_the_power),
        cmocka_unit_test(size_chooses_features_unless_they_are_far_off)};
    return RUN_IN_FOLDER(tests);
}
