/* A wide npy file is used where it lies. It must give what the same numbers give as text, which is always encoded. */
#include "support/npy.h"

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = 120, FEATURES = 100, COLUMNS = 1 + FEATURES };

/* The first column is a class. */
static double cells[ROWS][COLUMNS];

static void write_tables(void)
{
    static float floats[ROWS][COLUMNS], features[ROWS][FEATURES];
    FILE *all = fopen("all.csv", "w");
    assert_non_null(all);
    for (size_t i = 0; i < ROWS; i++)
        for (size_t c = 0; c < COLUMNS; c++) {
            floats[i][c] = (float)cells[i][c];
            features[i][c - (c > 0)] = floats[i][c];
            fprintf(all, "%.17g%c", cells[i][c], c < FEATURES ? ',' : '\n');
        }
    assert_int_equal(fclose(all), 0);
    write_npy("doubles.npy", "<f8", text_of("%d, %d", ROWS, COLUMNS), cells, sizeof cells);
    write_npy("floats.npy", "<f4", text_of("%d, %d", ROWS, COLUMNS), floats, sizeof floats);
    write_npy("features.npy", "<f4", text_of("%d, %d", ROWS, FEATURES), features, sizeof features);
    run_ok("cut -d, -f1 all.csv >labels; gzip <features.npy >features.npy.gz");
}

static void draw_cells(void)
{
    km_random random = km_random_start(1, 0);
    for (size_t i = 0; i < ROWS; i++) {
        cells[i][0] = (double)(i % 3);
        for (size_t c = 1; c < COLUMNS; c++)
            cells[i][c] = (float)(km_random_normal(&random) + (c % 3 == i % 3));
    }
}

static const char *fitted_outputs(const char *options, const char *training, const char *data)
{
    run_ok("kfit --no-tune %s %s model", options, training);
    return run_ok("kpredict --decision %s model | grep -v '[a-df-z]' | tr , ' '", data).out;
}

static void assert_same_numbers(const char *found, const char *expected, const char *options)
{
    size_t count = 0;
    for (char *end = NULL;; count++) {
        const double wanted = strtod(expected, &end);
        if (end == expected)
            break;
        expected = end;
        if (!(fabs(strtod(found, &end) - wanted) <= 1e-4))
            fail_msg("%s: number %zu is %.20s, and not %g", options, count, found, wanted);
        found = end;
    }
    assert_true(count >= ROWS);
}

static void assert_arrays_fit_as_text(const char *options)
{
    static const char *const ways[][2] = {{"--target 1 doubles.npy", "floats.npy"},
                                          {"--target 1 floats.npy", "features.npy.gz"},
                                          {"--labels labels features.npy", "--labels labels features.npy"}};
    const char *expected = fitted_outputs(options, "--target 1 all.csv", "all.csv");
    for (size_t w = 0; w < COUNT(ways); w++)
        assert_same_numbers(fitted_outputs(options, ways[w][0], ways[w][1]), expected, options);
}

static void each_method_fits_an_array_as_it_does_text(void **state)
{
    (void)state;
    static const char *const methods[] = {"svc --tolerance 1e-6",
                                          "svc --tolerance 1e-6 --kernel linear",
                                          "krr",
                                          "krr --kernel linear",
                                          "logistic --kernel linear --tolerance 1e-8",
                                          "knn --classify",
                                          "krr --nystrom 20",
                                          "krr --holdout 0.2"};
    draw_cells();
    write_tables();
    for (size_t m = 0; m < COUNT(methods); m++)
        assert_arrays_fit_as_text(text_of("--scale none --method %s", methods[m]));
    assert_arrays_fit_as_text("--method krr --scale standard");
    assert_arrays_fit_as_text("--method krr --scale rank");
}

static void gaps_and_their_codes_count_as_in_text(void **state)
{
    (void)state;
    draw_cells();
    cells[7][20] = -999;
    cells[9][0] = NAN;
    write_tables();
    assert_arrays_fit_as_text("--method krr --scale none --na -999");
    cells[9][0] = 1;
    cells[ROWS - 1][FEATURES] = NAN;
    cells[3][5] = INFINITY;
    write_tables();
    assert_arrays_fit_as_text("--method krr --scale none");
}

static void half_floats_keep_their_values(void **state)
{
    (void)state;
    const uint16_t halves[] = {0x3c00, 0xc100, 0x7bff, 0x0400, 0x0001, 0x83ff, 0x0000};
    const double values[] = {1, -2.5, 65504, 0x1p-14, 0x1p-24, -1023 * 0x1p-24, 0};
    write_npy("halves.npy", "<f2", "7, 1", halves, sizeof halves);
    write_npy("values.npy", "<f8", "7, 1", values, sizeof values);
    assert_string_equal(run_ok("kgram --kernel dot halves.npy").out, run_ok("kgram --kernel dot values.npy").out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_method_fits_an_array_as_it_does_text),
                                       cmocka_unit_test(gaps_and_their_codes_count_as_in_text),
                                       cmocka_unit_test(half_floats_keep_their_values)};
    return RUN_IN_FOLDER(tests);
}
