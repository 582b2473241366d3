/* No cell can ruin a fit: wild cells, codes for a gap, infinities and a row of totals. */
#include "support/shell.h"

#include <math.h>
#include <string.h>

#define FIT "kfit --method krr --lambda 0.01"

/* In the awk expressions for the two cells, z is normal, u is uniform, and i is the row. */
static void write_table(const char *path, int seed, size_t rows, const char *x, const char *y)
{
    run_ok("awk -v OFS=, -v OFMT=%%.9g -v CONVFMT=%%.9g 'BEGIN { srand(%d); print \"x,w,target\"; for (i = 1; i <= "
           "%zu; i++) {"
           "z = sqrt(-2 * log(1 - rand())) * cos(6.283 * rand()); u = rand(); x = (%s); print x, u, (%s) } }' > %s",
           seed, rows, x, y, path);
}

static const char *with_code(const char *expression, const char *code)
{
    const char *at = strstr(expression, "code");
    return text_of("%.*s%s%s", (int)(at - expression), expression, code, at + strlen("code"));
}

static grid predictions(const char *data, const char *model)
{
    return grid_in(run_ok("kpredict %s %s", data, model).out, 0);
}

static double r2_of(const char *data, const char *model)
{
    return number_at(json_in(run_ok("kpredict --json %s %s", data, model).out), "r2");
}

static void wild_cells_set_no_scale(void **state)
{
    (void)state;
    static const char *const columns[] = {"i == 7 ? 4512.5 : 45 + z", "i % 60 ? 45 + z : 1000 * (45 + z)",
                                          "i == 5 ? -7e11 : i == 9 ? 3e30 : 45 + z"};
    static const char *const fits[] = {FIT, "kfit --tune --method krr", FIT " --kernel linear", "kfit --auto"};
    write_table("test", 2, 100, "45 + z", "3 * z + u");
    for (size_t k = 0; k < COUNT(columns); k++) {
        write_table("data", 1, 240, columns[k], "3 * z + u");
        for (size_t f = 0; f < COUNT(fits); f++) {
            const char *said = run_ok("%s data model", fits[f]).err;
            assert_contains(said, "left out of its scale");
            assert_null(strstr(said, "warning"));
            assert_true(r2_of("test", "model") > 0.97);
        }
    }
}

/* A few rows are a thousand times the rest, and so are their targets. */
static void far_values_that_are_real_still_predict(void **state)
{
    (void)state;
    write_table("data", 1, 300, "i % 30 ? 1 + u : 1000 * (1 + u)", "2 * x");
    assert_contains(run_ok(FIT " --kernel linear data model").err, "10 wild cells");
    write_file("new", "x,w\n1500,0.5\n1800,0.8\n1.5,0.5\n");
    assert_grids_near(predictions("new", "model"), grid_in("3000\n3600\n3\n", 0), 0.5);
}

static void heavy_tails_and_lumps_are_left_alone(void **state)
{
    (void)state;
    static const char *const columns[] = {"exp(z)",
                                          "exp(2 * z)",
                                          "int(exp(1.5 * z))",
                                          "1 / (1 - rand())^0.7",
                                          "z > 2",
                                          "z > 1.5 ? int(9000 * rand()) : 0",
                                          "(z > 0) * 5000 + z",
                                          "10 ^ (i % 5)",
                                          "z > 1.5 ? 100 : 30 * exp(z - 1.5)"};
    for (size_t k = 0; k < 4 * COUNT(columns); k++) {
        write_table("data", (int)k, k % 2 ? 3000 : 150, columns[k / 4], "x");
        const char *said = run_ok("kfit --method knn --neighbors 3 data model").err;
        assert_true(!strstr(said, "wild") && !strstr(said, "gap") && !strstr(said, "totals"));
    }
}

/* The model is that of the file with blanks in their place, and takes a code or a blank alike. */
static void codes_are_gaps(void **state)
{
    (void)state;
    static const char *const columns[][2] = {
        {"i % 40 ? z : code", "-999"},           {"i % 3 ? 20 + 6 * z : code", "-200"},
        {"i == 7 ? code : 40 + 4 * z", "999.9"}, {"i % 8 ? 1980 + int(9 * z) : code", "0"},
        {"i % 50 ? z > 0 : code", "-99"},        {"i % 9 ? 2e5 * exp(z) : code", "-9999"},
        {"i % 2 ? z : code", "-3.4e38"}};
    for (size_t k = 0; k < COUNT(columns); k++) {
        write_table("coded", 1, 200, with_code(columns[k][0], columns[k][1]), "z + u");
        write_table("blank", 1, 200, with_code(columns[k][0], "\"\""), "z + u");
        const char *said = run_ok(FIT " coded one && " FIT " blank other").err;
        assert_contains(said, "marks a gap");
        assert_null(strstr(said, "warning"));
        const grid right = predictions("blank", "other");
        assert_grids_near(predictions("coded", "one"), right, 1e-9);
        assert_grids_near(predictions("blank", "one"), right, 1e-9);
        assert_null(strstr(run_ok(FIT " --na '' coded one").err, "gap"));
    }
    write_table("coded", 1, 200, "i % 40 ? z : -999", "z + u");
    assert_contains(run_ok(FIT " --missing drop coded one").err, "dropped 5 rows");
    run_refused("is a missing value", FIT " --missing error coded one");
}

static void kinds_of_gap_stay_distinct(void **state)
{
    (void)state;
    write_table("data", 1, 300, "i % 10 > 3 ? z : i % 10 == 3 ? 997 : i % 10 == 2 ? 999 : i % 10 ? \"inf\" : \"\"",
                "i % 10 > 3 ? z : i % 10 % 2 * 4 + i % 10");
    run_ok(FIT " --gamma 1 data model");
    write_file("new", "x,w\n,0.5\ninf,0.5\n999,0.5\n997,0.5\n");
    assert_grids_near(predictions("new", "model"), grid_in("0\n5\n2\n7\n", 0), 0.1);
}

/* -200 is near the wide target, but is the code of a narrow feature. */
static void rows_with_a_coded_target_are_dropped(void **state)
{
    (void)state;
    static const char *const tables[][3] = {{"z", "i % 25 ? 5 * z : code", "-999"},
                                            {"z", "i == 9 ? code : 40 + 9 * z", "9999"},
                                            {"z", "i % 25 ? z > 0 : code", "-99"},
                                            {"i % 30 ? 4 + u : -200", "i % 7 ? 900 * u : code", "-200"}};
    for (size_t k = 0; k < COUNT(tables); k++) {
        write_table("coded", 1, 200, tables[k][0], with_code(tables[k][1], tables[k][2]));
        write_table("blank", 1, 200, tables[k][0], with_code(tables[k][1], "\"\""));
        const char *said = run_ok(FIT " coded one && " FIT " blank other").err;
        assert_contains(said, text_of("column \"target\": %s marks a gap", tables[k][2]));
        assert_null(strstr(said, "warning"));
        assert_grids_near(predictions("coded", "one"), predictions("coded", "other"), 1e-9);
        assert_near(r2_of("coded", "one"), r2_of("blank", "other"), 1e-9);
    }
}

static void real_repeated_targets_keep_their_rows(void **state)
{
    (void)state;
    static const char *const targets[] = {"i % 4 ? 1000 + z : 0", "i % 9 ? 0.05 * u : -1", "i % 20 ? 10 + 20 * u : 500",
                                          "i % 20 ? 1 + i % 3 : 99"};
    for (size_t k = 0; k < COUNT(targets); k++) {
        write_table("data", 1, 200, "z", targets[k]);
        assert_null(strstr(run_ok(FIT " data model").err, "dropped"));
    }
}

static void an_infinity_is_a_gap_but_among_words(void **state)
{
    (void)state;
    write_table("infinite", 1, 100, "i % 10 ? z : \"inf\"", "i == 3 ? \"-Infinity\" : z + u");
    write_table("blank", 1, 100, "i % 10 ? z : \"\"", "i == 3 ? \"\" : z + u");
    assert_null(strstr(run_ok(FIT " infinite one && " FIT " blank other").err, "warning"));
    assert_grids_near(predictions("infinite", "one"), predictions("blank", "other"), 1e-12);
    write_table("whole", 1, 100, "z", "z + u");
    assert_null(strstr(run_ok(FIT " whole one && kpredict infinite one").err, "warning"));
    assert_grids_near(predictions("infinite", "one"), predictions("blank", "one"), 0);
    write_table("words", 1, 100, "z", "z < 0.5 ? \"INF\" : \"control\"");
    assert_contains(run_ok("kfit --method svc --cost 1 words one && kpredict words one").out, "INF\n");
}

static void a_last_row_of_totals_is_no_row(void **state)
{
    (void)state;
    /* The awk of a row, and of the last. The second column of numbers has its mean there. */
    static const char *const files[][2] = {{"i % 3 ? \"a\" : \"b\", a, b, y", "\"Summe\", A, B / 50, Y"},
                                           {"1990 + i % 9, a, b, y", "\"Total\", A, \"\", Y"},
                                           {"\"2021-03-\" 10 + i % 19, a, b, y", "\"\", A, B, Y"},
                                           {"i % 4, \"$\" a, b, \"$\" y", "\"All\", \"$\" A, \"\", \"$\" Y"}};
    for (size_t k = 0; k < COUNT(files); k++) {
        run_ok("awk -v OFS=, 'BEGIN { srand(4); print \"k,a,b,target\"; for (i = 1; i <= 50; i++) { A += a = int(90 * "
               "rand());"
               "B += b = rand(); Y += y = a + 9 * b; print %s } print %s }' > summed && head -n -1 summed > plain",
               files[k][0], files[k][1]);
        const char *said = run_ok(FIT " summed one && " FIT " plain other").err;
        assert_contains(said, "line 52 is left out");
        assert_null(strstr(said, "warning"));
        assert_grids_near(predictions("plain", "one"), predictions("plain", "other"), 0);
    }
    write_file("firms", "name,size,target\nShell,9,4\nEni,7,3.5\nBP,8,2\nEsso,6,1\nTotal,5,3\n");
    assert_near(number_at(json_in(run_ok(FIT " --json firms one").out), "rows"), 5, 0);
}

/* The strays are too few for a sample to have them. */
static void a_streamed_file_is_read_as_a_held_one(void **state)
{
    (void)state;
    write_table("data", 1, 60000, "i % 25000 ? i == 777 ? 3e9 : i == 999 ? \"inf\" : 5 + z : -999",
                "i % 19000 ? 2 + sin(z) + u : -9999");
    run_ok(
        "head -n 1200 data > test && awk -F, '{ w += $2; y += $3 } END { print \"Total,\" w \",\" y }' data >> data");
    const char *options = "--method krr --lambda 1 --nystrom 16 -e 1e-10", *filter = "2>&1 | grep column | sort";
    const char *said = run_ok("kfit %s data held %s", options, filter).out;
    assert_contains(said, "-999 marks a gap, in 2 cells");
    assert_contains(said, "-9999 marks a gap, in 3 cells");
    assert_contains(said, "1 wild cell");
    run_refused("set TMPDIR", "TMPDIR=absent kfit %s --memory 1M data streamed", options);
    assert_string_equal(run_ok("kfit %s --memory 1M data streamed %s", options, filter).out, said);
    assert_grids_near(predictions("test", "streamed"), predictions("test", "held"), 1e-6);
    assert_true(r2_of("test", "streamed") > 0.8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(wild_cells_set_no_scale),
                                       cmocka_unit_test(far_values_that_are_real_still_predict),
                                       cmocka_unit_test(heavy_tails_and_lumps_are_left_alone),
                                       cmocka_unit_test(codes_are_gaps),
                                       cmocka_unit_test(kinds_of_gap_stay_distinct),
                                       cmocka_unit_test(rows_with_a_coded_target_are_dropped),
                                       cmocka_unit_test(real_repeated_targets_keep_their_rows),
                                       cmocka_unit_test(an_infinity_is_a_gap_but_among_words),
                                       cmocka_unit_test(a_last_row_of_totals_is_no_row),
                                       cmocka_unit_test(a_streamed_file_is_read_as_a_held_one)};
    return RUN_IN_FOLDER(tests);
}
