/* kfit --auto and --kernel-from, on tables whose truth is known. */
#include "support/drawn.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef double truth(const double *x, double uniform);

static double step_and_wave(const double *x, double uniform)
{
    return 2 * (x[1] > 0.3) + sin(3 * x[3]) + 0.2 * (uniform - 0.5);
}

static double chance_of_one(const double *x)
{
    return 1 / (1 + exp(-4 * x[0] + 2));
}

static double tilted_coin(const double *x, double uniform)
{
    return uniform < chance_of_one(x);
}

static double fair_coin(const double *x, double uniform)
{
    (void)x;
    return uniform < 0.5;
}

static double ring(const double *x, double uniform)
{
    (void)uniform;
    return x[0] * x[0] + x[1] * x[1] < 0.5;
}

/* Columns x0, x1, ... uniform on (-1, 1), and y. */
static void write_rows(const char *path, size_t rows, size_t columns, truth *target, unsigned short seed)
{
    unsigned short state[3] = {seed, (unsigned short)(7 * seed + 1), seed};
    double *x = zeroed(columns, sizeof *x);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (size_t k = 0; k < columns; k++)
        fprintf(file, "x%zu,", k);
    fputs("y\n", file);
    for (size_t i = 0; i < rows; i++) {
        for (size_t k = 0; k < columns; k++)
            fprintf(file, "%.4f,", x[k] = 2 * erand48(state) - 1);
        fprintf(file, "%.5g\n", target(x, erand48(state)));
    }
    assert_int_equal(fclose(file), 0);
}

static int make_files(void **state)
{
    if (enter_folder(state))
        return -1;
    write_rows("wave", 200, 6, step_and_wave, 1);
    write_rows("wave.test", 500, 6, step_and_wave, 2);
    write_rows("coin", 800, 2, tilted_coin, 3);
    write_rows("coin.test", 2000, 2, tilted_coin, 4);
    run_ok("kfit --auto --json wave wave.model > wave.json");
    return 0;
}

static void it_beats_a_round_kernel_and_reports_a_true_score(void **state)
{
    (void)state;
    run_ok("kfit --tune wave round");
    const double rmse = tested("rmse", "wave.test", "wave.model");
    assert_true(rmse < 0.6 * tested("rmse", "wave.test", "round"));
    /* The rmse rests on the few rows that fall on the wrong side of the step. */
    assert_near(number_at(json_in(read_file("wave.json")), "cv.mae") / tested("mae", "wave.test", "wave.model"), 1,
                0.2);
}

static void two_useful_columns_among_fifty_are_named(void **state)
{
    (void)state;
    write_rows("fifty", 200, 50, step_and_wave, 5);
    json_t *named = json_at(json_in(run_ok("kfit --auto --json fifty m").out), "auto.important");
    assert_int_equal(json_array_size(named), 2);
    const char *both = text_of("%s %s", json_string_value(json_at(named, "0")), json_string_value(json_at(named, "1")));
    assert_contains("x1 x3 x1", both);
    named = json_at(json_in(run_ok("kfit --auto --json coin m").out), "auto.important");
    assert_int_equal(json_array_size(named), 1);
    assert_string_equal(json_string_value(json_at(named, "0")), "x0");
}

static void noise_gets_the_score_of_chance_and_a_warning(void **state)
{
    (void)state;
    write_rows("noise", 100, 120, fair_coin, 6);
    const outcome fit = run_ok("kfit --auto --json noise m");
    assert_near(number_at(json_in(fit.out), "cv.score"), 0.5, 2 * sqrt(0.25 / 100));
    assert_int_equal(json_array_size(json_at(json_in(fit.out), "auto.important")), 0);
    assert_contains(fit.err, "not clearly better than chance");
    write_rows("noise.test", 400, 120, fair_coin, 8);
    assert_near(tested("log_loss", "--probability noise.test", "m"), log(2), 0.03);
}

static void probabilities_are_calibrated(void **state)
{
    (void)state;
    static const char *const methods[] = {"", "--method svc", "--method logistic"};
    for (size_t m = 0; m < COUNT(methods); m++) {
        const grid found = grid_in(
            run_ok("kfit -q --auto %s coin m && kpredict --keep x0 --probability coin.test m", methods[m]).out, 1);
        double excess[5] = {0}, error = 0; /* of the given probabilities over the true ones, in fifths of the former */
        for (size_t i = 0; i < found.rows; i++)
            excess[(size_t)(4.999 * cell(found, i, 3))] +=
                cell(found, i, 3) - chance_of_one(found.values + i * found.columns);
        for (size_t bin = 0; bin < COUNT(excess); bin++)
            error += fabs(excess[bin]) / (double)found.rows;
        assert_near(error, 0, 0.04);
    }
}

/* A cost of 9 for missing class 1 moves the boundary to a probability of 0.1, and leaves the probabilities alone. */
static void class_weights_move_the_boundary(void **state)
{
    (void)state;
    const grid found =
        grid_in(run_ok("kfit -q --auto --class-weight 1=9 coin m && kpredict --probability coin.test m").out, 1);
    for (size_t i = 0; i < found.rows; i++)
        assert_near(cell(found, i, 0), cell(found, i, 2) > 0.1, 0);
}

static void awkward_tables_survive(void **state)
{
    (void)state;
    static const char *const makers[] = {
        "head -6 wave",
        "head -6 coin",
        "head -60 wave | cut -d, -f2,7",
        "head -60 wave | awk -F, '{ print (NR > 1 ? 7 : \"same\") \",\" (NR > 1 ? $2 : \"twin\") \",\" $0 }'",
        "head -60 coin; echo 0.5,0.5,2",
    };
    for (size_t k = 0; k < COUNT(makers); k++) {
        json_t *fit = json_in(run_ok("(%s) > odd && kfit --auto odd m >&2 && kpredict --json odd m", makers[k]).out);
        const double baseline = number_at(fit, "baseline"), rows = number_at(fit, "rows");
        assert_near(number_at(fit, "scored"), (double)grid_in(read_file("odd"), 1).rows, 0);
        if (json_object_get(fit, "accuracy"))
            assert_true(number_at(fit, "accuracy") >= baseline);
        else /* one column leaves half the deviation, and five rows may teach nothing */
            assert_true(number_at(fit, "rmse") <= (rows > 5 ? 0.65 : 1.01) * baseline);
    }
}

static void threads_change_no_choice(void **state)
{
    (void)state;
    json_t *usual = json_in(read_file("wave.json"));
    for (int threads = 1; threads <= 3; threads += 2) {
        json_t *other = json_in(run_ok("kfit --auto --json --threads %d wave m", threads).out);
        assert_true(json_equal(json_at(usual, "kernel"), json_at(other, "kernel")));
        assert_true(json_equal(json_at(usual, "auto"), json_at(other, "auto")));
        assert_near(number_at(other, "lambda"), number_at(usual, "lambda"), 0);
    }
}

static void the_kernel_serves_other_tools_whatever_the_order_of_columns(void **state)
{
    (void)state;
    assert_contains(run_ok("kmercer --kernel-from wave.model").out, "proved");
    run_ok("awk -F, -v OFS=, '{ print $7, $4, $3, $2, $1, $6, $5 }' wave > shuffled");
    assert_grids_near(grid_in(run_ok("kgram --kernel-from wave.model shuffled").out, 0),
                      grid_in(run_ok("kgram --kernel-from wave.model wave").out, 0), 0);
    run_ok("kfit --kernel-from wave.model --method krr --lambda %.17g shuffled again",
           number_at(json_in(read_file("wave.json")), "lambda"));
    assert_grids_near(grid_in(run_ok("kpredict wave.test again").out, 0),
                      grid_in(run_ok("kpredict wave.test wave.model").out, 0), 1e-6);
    const outcome test = run("ktest mmd --json --kernel-from wave.model wave wave.test");
    assert_true(number_at(json_in(test.out), "p_value") > 0.01);
}

/* In another fold, a row's twin would give its noise away. */
static void groups_stay_together(void **state)
{
    (void)state;
    write_rows("single", 80, 4, fair_coin, 7);
    run_ok("awk '{ print (NR > 1 ? NR : \"who\") \",\" $0 } NR > 1 { print NR \",\" $1 + 1e-4 substr($0, index($0, "
           "\",\")) }' FS=, single > twins");
    assert_true(number_at(json_in(run_ok("kfit --auto --json --ignore who twins m").out), "cv.score") > 0.8);
    assert_true(number_at(json_in(run_ok("kfit --auto --json --group who twins m").out), "cv.score") < 0.65);
}

static void rows_of_weight_near_zero_are_not_learned(void **state)
{
    (void)state;
    run_ok("awk -F, -v OFS=, 'NR == 1 { print $0, \"w\"; next } NR %% 4 { print $0, 1; next } "
           "{ $7 += 50; print $0, 1e-9 }' wave > spoilt && kfit --auto --target y --weight w spoilt m");
    assert_true(tested("rmse", "wave.test", "m") < 2 * tested("rmse", "wave.test", "wave.model"));
}

static void little_memory_gives_cells_that_predict_well(void **state)
{
    (void)state;
    write_rows("ring", 1500, 2, ring, 8);
    write_rows("ring.test", 1000, 2, ring, 9);
    assert_true(number_at(json_in(run_ok("kfit --auto --json --memory 2M ring m").out), "cells") > 2);
    assert_true(tested("accuracy", "ring.test", "m") > 0.98);
}

static void what_it_cannot_do_is_refused(void **state)
{
    (void)state;
    run_refused("--kernel-from", "kfit --auto --method pca wave m");
    run_refused("--grid", "kfit --auto --grid lambda=1,2 wave m");
    run_refused("learned kernel", "kfit --auto --model-format libsvm coin m");
}

/* The exact fit memorises the flipped labels through every column. */
static void memorised_noise_does_not_matter(void **state)
{
    (void)state;
    run_ok("awk -v OFS=, 'BEGIN { srand(5); print \"signal,a,b,c,label\"; for (i = 0; i < 700; i++) { s = rand();"
           "print s, rand(), rand(), rand(), (rand() < 0.1 + 0.8 * s ? \"yes\" : \"no\") } }' > noisy.csv");
    json_t *report = json_in(run_ok("kfit --json --auto noisy.csv noisy.model").out);
    assert_string_equal(json_string_value(json_at(report, "auto.relevance.0.column")), "signal");
    assert_true(number_at(report, "auto.relevance.0.share") > 0.75);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_beats_a_round_kernel_and_reports_a_true_score),
        cmocka_unit_test(two_useful_columns_among_fifty_are_named),
        cmocka_unit_test(memorised_noise_does_not_matter),
        cmocka_unit_test(noise_gets_the_score_of_chance_and_a_warning),
        cmocka_unit_test(probabilities_are_calibrated),
        cmocka_unit_test(class_weights_move_the_boundary),
        cmocka_unit_test(awkward_tables_survive),
        cmocka_unit_test(threads_change_no_choice),
        cmocka_unit_test(the_kernel_serves_other_tools_whatever_the_order_of_columns),
        cmocka_unit_test(groups_stay_together),
        cmocka_unit_test(rows_of_weight_near_zero_are_not_learned),
        cmocka_unit_test(little_memory_gives_cells_that_predict_well),
        cmocka_unit_test(what_it_cannot_do_is_refused),
    };
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
