#include "support/shell.h"

#include "base/random.h"

#include <stdio.h>
#include <string.h>

#define KGRAM(...) grid_in(run_ok("kgram " __VA_ARGS__).out, 0)

/* A table of `features` numbers and then a label, which is returned without its header. */
static grid write_points(const char *path, size_t rows, size_t features)
{
    km_random random = km_random_start(3, rows);
    FILE *file = fopen(path, "w");
    for (size_t k = 0; k < features; k++)
        fprintf(file, "f%zu,", k + 1);
    fputs("label\n", file);
    for (size_t i = 0; i < rows; i++) {
        for (size_t k = 0; k < features; k++)
            fprintf(file, "%.3f,", km_random_normal(&random) + (double)(i % 2 + k));
        fputs(i % 2 ? "yes\n" : "no\n", file);
    }
    fclose(file);
    return grid_in(read_file(path), 1);
}

static double row_product(grid a, size_t i, grid b, size_t j, size_t count)
{
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += cell(a, i, k) * cell(b, j, k);
    return sum;
}

static void assert_products(grid matrix, grid a, grid b, size_t count)
{
    assert_int_equal(matrix.rows, a.rows);
    assert_int_equal(matrix.columns, b.rows);
    for (size_t i = 0; i < a.rows; i++)
        for (size_t j = 0; j < b.rows; j++)
            assert_near(cell(matrix, i, j), row_product(a, i, b, j, count), 1e-10);
}

static void the_kernel_trick(void **state)
{
    (void)state;
    write_file("two.csv", "1,2,1\n0,1,2\n");
    assert_near(cell(KGRAM("--kernel '1 + dot + dot^2 + dot^3' two.csv"), 0, 1), 85, 0);
    const grid phi = KGRAM("--kernel '1 + dot + dot^2 + dot^3' --features two.csv");
    assert_int_equal(phi.columns, 20);
    assert_near(row_product(phi, 0, phi, 1, 20), 85, 1e-12);

    write_file("one.csv", "3,5\n");
    const grid square = KGRAM("--kernel 'dot^2' --features one.csv");
    assert_int_equal(square.columns, 3);
    assert_near(cell(square, 0, 0), 9, 0);
    assert_near(cell(square, 0, 1), sqrt(2) * 15, 1e-14);
    assert_near(cell(square, 0, 2), 25, 0);

    write_file("xor.csv", "1,1\n-1,-1\n1,-1\n-1,1\n");
    assert_string_equal(run_ok("kgram --kernel 'poly(2,1,1)' xor.csv").out, "9,1,1,1\n1,9,1,1\n1,1,9,1\n1,1,1,9\n");
}

static void features_multiply_out_to_the_matrix(void **state)
{
    (void)state;
    static const char *const kernels[] = {"poly(3, 0.5, 2)", "(dot + 1)*dot/2", "map(x[f1], sin(x[2]), sum(x^2), 2)"};
    write_points("a.csv", 5, 3);
    write_points("b.csv", 9, 3);
    for (size_t k = 0; k < 2 * COUNT(kernels); k++) {
        const char *options = text_of("--kernel '%s' %s", kernels[k / 2], k % 2 ? "--center" : "");
        const grid a = KGRAM("%s --features a.csv b.csv", options), b = KGRAM("%s --features b.csv", options);
        assert_products(KGRAM("%s a.csv b.csv", options), a, b, a.columns);
    }
    run_refused("polynomial in dot", "kgram --features a.csv");
    run_refused("no real features", "kgram --features --kernel 'dot - 1' a.csv");
    run_refused("row 1", "kgram --features --kernel 'map(log(-abs(x[1])))' a.csv");
}

/* Moves and scales both tables by the columns of b. */
static void standardise(grid a, grid b, size_t features, bool scale)
{
    for (size_t k = 0; k < features; k++) {
        double mean = 0, variance = 0;
        for (size_t j = 0; j < b.rows; j++)
            mean += cell(b, j, k) / (double)b.rows;
        for (size_t j = 0; j < b.rows; j++)
            variance += pow(cell(b, j, k) - mean, 2) / (double)b.rows;
        for (size_t i = 0; i < a.rows + b.rows; i++) {
            double *value = i < a.rows ? &a.values[i * a.columns + k] : &b.values[(i - a.rows) * b.columns + k];
            *value = (*value - mean) / (scale ? sqrt(variance) : 1);
        }
    }
}

static void the_second_file_gives_columns_centre_and_scale(void **state)
{
    (void)state;
    const grid a = write_points("a.csv", 4, 3), b = write_points("b.csv", 7, 3);
    assert_products(KGRAM("--kernel linear a.csv b.csv"), a, b, 3);
    assert_products(grid_in(run_ok("awk -F, -v OFS=, '{print $3,$1,$2}' a.csv | kgram --kernel linear - b.csv").out, 0),
                    a, b, 3);
    standardise(a, b, 3, false);
    assert_products(KGRAM("--kernel linear --center a.csv b.csv"), a, b, 3);
    assert_products(KGRAM("--kernel linear --center b.csv"), b, b, 3);
    standardise(a, b, 3, true);
    assert_products(KGRAM("--kernel linear --scale standard a.csv b.csv"), a, b, 3);
}

static void npy_holds_every_band(void **state)
{
    (void)state;
    enum { ROWS = 801 };
    const grid x = write_points("x.csv", ROWS, 2);
    run_ok("kgram --kernel linear -o K.npy x.csv");
    char header[256] = {0};
    const grid matrix = {ROWS, ROWS, zeroed((size_t)ROWS * ROWS + 1, sizeof(double))};
    FILE *file = fopen("K.npy", "rb");
    assert_int_equal(fread(header, 1, 10, file), 10);
    assert_memory_equal(header, "\x93NUMPY\1\0", 8);
    assert_int_equal((fread(header, 1, (unsigned char)header[8], file) + 10) % 64, 0);
    assert_contains(header, "(801, 801)");
    assert_int_equal(fread(matrix.values, sizeof(double), (size_t)ROWS * ROWS + 1, file), ROWS * ROWS);
    fclose(file);
    assert_products(matrix, x, x, 2);
}

static void its_output_trains_the_same_machine(void **state)
{
    (void)state;
    write_points("train.csv", 40, 2);
    write_points("test.csv", 15, 2);
    run_ok("kfit --scale none --kernel 'poly(2)' train.csv direct.model");
    const char *words = run_ok("kpredict test.csv direct.model").out;
    const char *numbers = run_ok("kpredict test.csv direct.model | sed 's/no/1/; s/yes/2/'").out;
    run_ok("kgram --kernel 'poly(2)' --output-format libsvm -o train.k train.csv");
    run_ok("kgram --kernel 'poly(2)' --output-format libsvm -o test.k test.csv train.csv");
    assert_string_equal(run_ok("kfit -t 4 train.k k.model >&2 && kpredict test.k k.model").out, numbers);
    assert_string_equal(
        run_ok("svm-train -q -t 4 train.k svm.model && svm-predict -q test.k svm.model out && cat out").out, numbers);

    run_ok("for f in train test; do kgram --kernel 'poly(2)' --features --keep label -o $f.phi $f.csv || exit; done");
    assert_contains(read_file("train.phi"), "label,phi1,phi2,phi3,phi4,phi5,phi6\nno,1,");
    assert_string_equal(
        run_ok("kfit --scale none --kernel linear train.phi phi.model >&2 && kpredict test.phi phi.model").out, words);
    run_refused("--keep needs CSV", "kgram --keep label -o K.npy train.csv");
}

static void a_bad_entry_names_its_rows(void **state)
{
    (void)state;
    write_file("x.csv", "v\n1\n2\n-3\n40\n");
    write_file("one.csv", "v\n20\n");
    run_refused("NaN between row 1 and row 3", "kgram --kernel 'sqrt(dot)' x.csv");
    run_refused("between row 4 and row 4", "kgram --kernel 'exp(dot)' -o never.csv x.csv");
    run_refused("between row 4 and row 1 of DATA2", "kgram --kernel 'exp(dot)' x.csv one.csv");
    run_refused("NaN between row 1 and row 3", "kmercer --kernel 'log(dot)' x.csv");
    run_ok("test ! -e never.csv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_kernel_trick),
                                       cmocka_unit_test(features_multiply_out_to_the_matrix),
                                       cmocka_unit_test(the_second_file_gives_columns_centre_and_scale),
                                       cmocka_unit_test(npy_holds_every_band),
                                       cmocka_unit_test(its_output_trains_the_same_machine),
                                       cmocka_unit_test(a_bad_entry_names_its_rows)};
    return RUN_IN_FOLDER(tests);
}
