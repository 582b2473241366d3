/* --scale robust and rank against plain sorting and counting. */
#include "support/shell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double percentile(const double *sorted, size_t count, double share)
{
    const double place = share * (double)(count - 1), low = sorted[(size_t)place];
    return low + (place - floor(place)) * (sorted[(size_t)ceil(place)] - low);
}

static double plain_rank(const double *values, size_t count, double value)
{
    double below = 0;
    for (size_t i = 0; i < count; i++)
        below += values[i] < value ? 1 : values[i] == value ? 0.5 : 0;
    return sqrt(12) * (below / (double)count - 0.5);
}

/* What a scaling that is learnt from `train` makes of the one feature in `test`. */
/* The first feature, without the mark of a gap. */
static grid scaled(const char *scale, const char *test)
{
    return grid_in(run_ok("kgram --kernel linear --features --output-format libsvm --scale %s %s train | "
                          "sed -E 's/ 2:[01]$//; s/^[^ ]*( 1:)?//; s/^ *$/0/'",
                          scale, test)
                       .out,
                   0);
}

static void quantiles_are_those_of_the_sorted_column(void **state)
{
    (void)state;
    static const struct {
        size_t rows;
        const char *value;
        double slack; /* in rank */
    } columns[] = {{7, "i * i", 1e-12},
                   {400, "exp(9 * rand())", 1e-12},
                   {401, "int(7 * rand()) - 2", 1e-12},
                   {9000, "i % 5 ? rand() - 0.5 : i % 2 ? 0.25 : 0", 0.001},
                   {90000, "exp(9 * rand())", 0.01}};
    for (size_t k = 0; k < 2 * COUNT(columns); k++) {
        const size_t n = columns[k / 2].rows;
        const double slack = columns[k / 2].slack;
        run_ok("awk 'BEGIN { srand(1); for (i = 1; i <= %zu; i++) print (%s) }' > values", n, columns[k / 2].value);
        run_ok(k % 2 ? "sed 's/^/1 1:/; s/ 1:0$//' values > train" : "cp values train");
        const grid values = grid_in(read_file("values"), 0);
        const size_t tried = n < 500 ? n : 500;
        run_ok("head -n %zu train > test", tried);
        const grid robust = scaled("robust", "test"), rank = scaled("rank", "test");
        double *sorted = memcpy(zeroed(n, sizeof *sorted), values.values, n * sizeof *sorted);
        qsort(sorted, n, sizeof *sorted, compare);
        const double median = percentile(sorted, n, 0.5),
                     spread = percentile(sorted, n, 0.75) - percentile(sorted, n, 0.25);
        assert_true(robust.rows == tried && rank.rows == tried);
        for (size_t i = 0; i < tried; i++) {
            const double right = (values.values[i] - median) / spread;
            assert_near(robust.values[i], right, (n > 65536 ? 0.05 : 1e-12) * (1 + fabs(right)));
            assert_near(rank.values[i], plain_rank(sorted, n, values.values[i]), sqrt(12) * slack);
        }
    }
}

static void odd_columns_and_new_values_are_as_the_manual_says(void **state)
{
    (void)state;
    const double unit = sqrt(12);
    const struct {
        const char *scale, *train, *test;
        double right[4];
    } cases[] = {
        {"rank", "x\n1\n2\n4\n8\n", "x\n-50\n3\n900\nNA\n", {-0.375 * unit, 0, 0.375 * unit, 0}},
        {"robust", "x\n1\n2\n3\n4\n-9999\nNA\n", "x\n2\n4\n-9999\nNA\n", {0, 1, -5000.5, 0}},
        {"robust", "x\n5\n5\n5\n5\n5\n5\n5\n5\n5\n5\n7\n3\n9999\n", "x\n5\n7\n1\nNA\n", {0, 1, -2, 0}},
        {"robust", "x\n5\n5\n", "x\n5\n7\n1\nNA\n", {0, 2, -4, 0}},
        {"rank", "x\n5\n5\n", "x\n5\n7\n1\nNA\n", {0, 0, 0, 0}},
        {"rank", "x\n-1.7e308\n1.7e308\n", "x\n0\n1.7e308\n-1.7e308\nNA\n", {0, unit / 4, -unit / 4, 0}},
        {"rank", "1\n1\n1\n1 1:6\n", "1\n1 1:3\n1 1:6\n1 1:-1\n", {0, unit / 4, unit / 2, 0}},
        {"robust", "1\n1\n1\n1\n1 1:6\n", "1\n1 1:3\n1 1:6\n1 1:-6\n", {0, 0.5, 1, -1}},
    };
    for (size_t k = 0; k < COUNT(cases); k++) {
        write_file("train", cases[k].train);
        write_file("test", cases[k].test);
        assert_grids_near(scaled(cases[k].scale, "test"), ((grid){4, 1, (double *)cases[k].right}), 1e-12);
    }
}

/* Through a saved model, among categories and gaps, and through --kernel-from with the columns in another order. */
static void ranks_ignore_a_rising_transformation(void **state)
{
    (void)state;
    const char *table =
        "awk -v OFS=, 'BEGIN { srand(1); print \"k,a,m,b,y\"; for (i = 1; i <= 201; i++) { a = rand(); b = rand();"
        "print i %% 3 ? \"u\" : \"v\", %s, i %% 2 ? \"p\" : \"q\", i %% 100 ? %s : \"\", a * b } }' > %s";
    run_ok(table, "a", "b", "plain");
    run_ok(table, "exp(30 * a)", "-1 / b", "bent");
    run_ok("kfit --scale rank plain one && awk -F, -v OFS=, '{ print $4, $3, $2, $1, $5 }' bent > turned");
    run_ok("kfit --scale rank bent other");
    run_ok("kfit --kernel-from other turned heir");
    const grid right = grid_in(run_ok("kpredict plain one").out, 0);
    assert_grids_near(grid_in(run_ok("kpredict bent other").out, 0), right, 1e-6);
    assert_grids_near(grid_in(run_ok("kpredict turned heir").out, 0), right, 1e-6);
}

static void sparse_rows_stay_sparse(void **state)
{
    (void)state;
    run_ok(
        "awk 'BEGIN { for (i = 1; i <= 60000; i++) print i %% 2, i \":\" i %% 9 + 1, 60001 + i %% 2 \":1\" }' > wide");
    static const char *const scales[] = {"--scale robust", "--scale rank", "--scale-from range"};
    run_ok("awk 'BEGIN { print \"x\\n0 1\"; for (i = 1; i <= 60002; i++) print i, 0, 9 }' > range");
    for (size_t k = 0; k < COUNT(scales); k++) {
        run_ok("kfit -t 0 %s wide model && test $(stat -c %%s model) -lt 20000000", scales[k]);
        assert_contains(run_ok("kpredict wide model out").out, "(60000/60000)");
    }
}

/* The columns are longer than a sample of their values. */
static void a_streamed_file_is_scaled_as_a_held_one(void **state)
{
    (void)state;
    run_ok("awk -v OFS=, 'BEGIN { srand(1); print \"a,b,y\"; for (i = 1; i <= 80000; i++) { a = rand(); b = i / 9000 + "
           "rand();"
           "print i %% 30000 ? a : -9999, i %% 50 ? b : \"\", i %% 999 ? sin(b) + a : \"\" } }' > long.csv");
    run_ok("awk -F, 'NR > 1 && $3 != \"\" { print $3, \"1:\" $1 (NR > 9000 && $2 ? \" 4:\" $2 : \"\") }' long.csv > "
           "long.svm");
    static const char *const scales[] = {"robust", "rank", "standard"};
    for (size_t k = 0; k < 2 * COUNT(scales); k++) {
        const char *path = k % 2 ? "long.svm" : "long.csv";
        const char *fit = text_of("kfit -q --method krr --nystrom 8 -e 1e-10 --scale %s", scales[k / 2]);
        const char *said = run_ok("%s %s held 2>&1 | sort", fit, path).out;
        assert_string_equal(run_ok("%s --memory 1M %s streamed 2>&1 | sort", fit, path).out, said);
        assert_true(!strstr(said, "2 of its cells lie far") == (k != 4));
        run_refused("set TMPDIR", "TMPDIR=absent %s --memory 1M %s streamed", fit, path);
        assert_grids_near(grid_in(run_ok("tail -n 300 %s | kpredict - streamed", path).out, 0),
                          grid_in(run_ok("tail -n 300 %s | kpredict - held", path).out, 0), 1e-6);
    }
}

static void a_chosen_scaling_keeps_its_arithmetic(void **state)
{
    (void)state;
    run_ok("(echo x; seq 39; echo -9999) > train && printf 'x\\n1\\n-9999\\n' > test");
    const double mean = (39 * 40 / 2.0 - 9999) / 40,
                 deviation = sqrt((39 * 40 * 79 / 6.0 + 9999.0 * 9999) / 40 - mean * mean);
    const grid standard = scaled("standard", "test");
    assert_near(standard.values[0], (1 - mean) / deviation, 1e-12);
    assert_near(standard.values[1], (-9999 - mean) / deviation, 1e-12);
    assert_contains(run_ok("kgram --scale minmax train").err, "1 of its cells lie far from the rest");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(quantiles_are_those_of_the_sorted_column),
                                       cmocka_unit_test(odd_columns_and_new_values_are_as_the_manual_says),
                                       cmocka_unit_test(ranks_ignore_a_rising_transformation),
                                       cmocka_unit_test(sparse_rows_stay_sparse),
                                       cmocka_unit_test(a_streamed_file_is_scaled_as_a_held_one),
                                       cmocka_unit_test(a_chosen_scaling_keeps_its_arithmetic)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
