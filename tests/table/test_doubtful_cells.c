/* Columns that are numbers or dates, though some cells are not, or could be read in two ways. */
#include "support/library.h"

#include <string.h>

/* Row i has the cell, which is an expression of awk's, and two plain columns. */
static void write_column(const char *path, const char *cell, int rows, char separator)
{
    run_ok("awk -v OFS='%c' 'BEGIN {print \"a\", \"z\", \"target\"; for (i = 0; i < %d; i++) "
           "print (%s), i * i %% 7, i * 37 %% 101}' >%s",
           separator, rows, cell, path);
}

/* A model of the nearest neighbour keeps every row's features. */
static const char *features_in(const char *path, const char *options)
{
    return run_ok("kfit -q --method knn --neighbors 1 --scale none %s %s model && kmodel --points model", options, path)
        .out;
}

static void words_among_numbers_are_marked_gaps(void **state)
{
    (void)state;
    static const char *const cells[][2] = {
        {"i % 3 ? i / 8 : \"refused\"", "i % 3 ? i / 8 : \"\""},
        {"i % 9 > 1 ? i * i : i % 9 ? \"n.d.\" : \"-\"", "i % 9 > 1 ? i * i : \"\""},
        {"i % 4 ? \"trace\" : i / 8", "i % 4 ? \"\" : i / 8"},
        {"i % 5 ? \"$\" i * i : \"free\"", "i % 5 ? i * i : \"\""},
        {"i % 5 ? 1950 + i \"-03-09\" : \"never\"", "i % 5 ? 1950 + i \"-03-09\" : \"\""}};
    for (size_t k = 0; k < COUNT(cells); k++) {
        write_column("raw", cells[k][0], 60, ',');
        write_column("clean", cells[k][1], 60, ',');
        const char *right = features_in("clean", ""), *predicted = run_ok("kpredict clean model").out;
        assert_contains(right, "a,a=NA,");
        assert_string_equal(features_in("raw", ""), right);
        assert_string_equal(run_ok("kpredict raw model").out, predicted);
    }
}

static void a_bound_or_a_range_is_a_marked_number(void **state)
{
    (void)state;
    static const struct {
        const char *cell;
        double value;
    } bounds[] = {{"<0.25", 0.25}, {">= 90", 90}, {"≤-3", -3}, {"65+", 65}, {"10-15", 12.5}, {"-4 to -2", -3}};
    for (size_t k = 0; k < COUNT(bounds); k++) {
        write_column("raw", text_of("i %% 3 ? i / 8 : \"%s\"", bounds[k].cell), 30, ',');
        const grid rows = grid_in(features_in("raw", ""), 1);
        assert_int_equal(rows.rows, 30);
        for (size_t i = 0; i < rows.rows; i++) {
            assert_near(cell(rows, i, 1), i % 3 ? (double)i / 8 : bounds[k].value, 0);
            assert_near(cell(rows, i, 2), i % 3 == 0, 0);
        }
    }
    run_ok("printf 'a,z\\n<7,1\\nlost,1\\n' | kpredict - model");
    run_refused("\"7 kg\" is not a number", "printf 'a,z\\n7 kg,1\\n' | kpredict - model");
}

static void a_streamed_file_has_its_rare_words_marked(void **state)
{
    (void)state;
    write_column("raw", "i == 11003 || i == 27001 ? \"lost\" : i == 29000 ? \"void\" : sin(i)", 30000, ',');
    write_column("clean", "i == 11003 || i == 27001 || i == 29000 ? \"\" : sin(i)", 30000, ',');
    const char *fit = "kfit -q --method krr --lambda 1 --nystrom 10 %s %s model && sed -n '1p;29000,29005p' %s | "
                      "kpredict - model";
    assert_grids_near(grid_in(run_ok(fit, "--memory 256K", "raw", "raw").out, 0),
                      grid_in(run_ok(fit, "", "clean", "clean").out, 0), 1e-6);
}

static void a_few_values_of_any_kind_stay_categories(void **state)
{
    (void)state;
    static const char *const cells[][2] = {{"i % 3 ? 2 * (i % 3) : \"more\"", "a=2,a=4,a=more,"},
                                           {"10 * (i % 3 + 2) \"-\" 10 * (i % 3 + 2) + 9", "a=20-29,a=30-39,a=40-49,"},
                                           {"i % 9 ? i % 2 + 1 \" kg\" : \"500 g\"", "a=1 kg,a=2 kg,a=500 g,"}};
    for (size_t k = 0; k < COUNT(cells); k++) {
        write_column("data", cells[k][0], 60, ',');
        assert_contains(features_in("data", ""), cells[k][1]);
    }
}

static void a_slip_is_no_gap(void **state)
{
    (void)state;
    static const char *const cells[] = {"i == 7 ? \"oops\" : i / 8", "i % 20 == 7 ? \"a\" : i / 8",
                                        "i % 20 == 7 ? \"1O.5\" : i / 8", "i % 20 == 7 ? \"#REF!\" : i / 8"};
    for (size_t k = 0; k < COUNT(cells); k++) {
        write_column("data", cells[k], 60, ',');
        run_refused("data:9: column \"a\"", "kfit --lambda 1 data model");
    }
}

static void units_that_recur_may_not_be_mixed(void **state)
{
    (void)state;
    write_column("data", "i % 50 (i % 2 ? \" min\" : \" h\")", 300, ',');
    run_refused("mixes units", "kfit --lambda 1 data model");
    write_column("data", "i % 25 (i % 2 ? \"A\" : \"B\")", 300, ',');
    assert_contains(features_in("data", ""), "a=12B,");
}

static void dates_take_the_order_that_gives_even_steps(void **state)
{
    (void)state;
    write_column("iso", "sprintf(\"%d-%02d-05\", 2011 + i / 12, i % 12 + 1)", 40, ',');
    write_column("day_first", "sprintf(\"05/%02d/%d\", i % 12 + 1, 2011 + i / 12)", 40, ',');
    write_column("month_first", "sprintf(\"%02d/05/%d\", i % 12 + 1, 2011 + i / 12)", 40, ',');
    assert_string_equal(features_in("day_first", ""), features_in("iso", ""));
    assert_string_equal(features_in("month_first", ""), features_in("iso", ""));
    write_column("data", "sprintf(\"%02d/%02d/%d\", i * 5 % 11 + 1, i % 12 + 1, 2011 + i % 3)", 40, ',');
    run_refused("--date-format", "kfit --lambda 1 data model");
}

static void a_point_separates_thousands_if_hundreds_have_none(void **state)
{
    (void)state;
    write_column("clean", "700 + i * i", 40, ',');
    write_column("raw", "i * i < 300 ? 700 + i * i : sprintf(\"%.3f\", 0.7 + i * i / 1000)", 40, ';');
    const char *right = features_in("clean", ""), *predicted = run_ok("kpredict clean model").out;
    assert_string_equal(features_in("raw", ""), right);
    assert_string_equal(run_ok("kpredict raw model").out, predicted);
    assert_string_equal(features_in("raw", "--target a"), features_in("clean", "--target a"));
    assert_contains(features_in("raw", "--decimal ."), ",1.024,");
    write_column("raw", "sprintf(\"%.3f\", 1.7 + i * i / 1000)", 40, ';');
    run_refused("--decimal", "kfit --lambda 1 raw model");
    write_column("raw", "sprintf(\"%.3f\", 0.7 + i * i / 1000)", 40, ';');
    assert_contains(features_in("raw", ""), ",1.024,");
}

static void a_good_file_is_read_in_silence(void **state)
{
    (void)state;
    const char *rows =
        "awk -v OFS=, 'BEGIN {print \"x,w,kind,day,target\"; for (i = 0; i < 60; i++) print (i %% 7 ? "
        "sin(i) : \"\"), (%s ? \"\" : cos(i)), \"k\" (%s ? 9 : i %% 4), 1960 + i \"-01-01\", sin(i)}' >%s";
    run_ok(rows, "0", "0", "train");
    run_ok(rows, "i == 5", "i % 20 == 9", "few");
    run_ok(rows, "i % 2", "i % 2", "many");
    assert_string_equal(run_ok("kfit --method krr --lambda 1 train model").err, "");
    assert_null(strstr(run_ok("kpredict few model").err, "kpredict:"));
    const char *said = run_ok("kpredict many model").err;
    assert_contains(said, "30 missing cells");
    assert_contains(said, "\"k9\" was not seen in training; 30 such cells");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(words_among_numbers_are_marked_gaps),
                                       cmocka_unit_test(a_bound_or_a_range_is_a_marked_number),
                                       cmocka_unit_test(a_streamed_file_has_its_rare_words_marked),
                                       cmocka_unit_test(a_few_values_of_any_kind_stay_categories),
                                       cmocka_unit_test(a_slip_is_no_gap),
                                       cmocka_unit_test(units_that_recur_may_not_be_mixed),
                                       cmocka_unit_test(dates_take_the_order_that_gives_even_steps),
                                       cmocka_unit_test(a_point_separates_thousands_if_hundreds_have_none),
                                       cmocka_unit_test(a_good_file_is_read_in_silence)};
    return RUN_IN_FOLDER(tests);
}
