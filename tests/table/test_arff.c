/* ARFF by its own rules: separators, declared values, weights and dates. */
#include "support/library.h"

#include <string.h>
#include <time.h>

#define KEPT "\"$SOURCE\"/tests/model/kept/"

static const char *cells_in(const char *attributes, const char *rows)
{
    write_file("data", text_of("@relation r\n%s@data\n%s\n", attributes, rows));
    const char *cells = cells_of("data", ""), *names_end = strstr(cells, "|\n");
    return names_end ? names_end + 2 : cells;
}

static void spaces_separate_as_commas_do(void **state)
{
    (void)state;
    static const char *const lists[] = {"{a,b}", "{a b}", "{ 'a' \"b\" }", "{a\tb} % c, d"};
    static const char *const rows[] = {
        "1,2,b",         "1 2 b",    "1, 2 b % c",    "1\t2  'b'",     "1 2 b {3}",
        "1,2,b,{ 0.5 }", "1,2,b{2}", "{0 1,1 2,2 b}", "{0 1 1 2 2 b}", "{0 1, 1 2, 2 b}, {4}"};
    for (size_t l = 0; l < COUNT(lists); l++) {
        const char *header = text_of("@attribute x real\n@attribute y real\n@attribute k %s\n", lists[l]);
        for (size_t r = 0; r < COUNT(rows); r++)
            assert_string_equal(cells_in(header, rows[r]), "1|2|b|\n");
        assert_string_equal(cells_in(header, "{}"), "0|0|a|\n");
        assert_contains(cells_in(header, "1 2 b a"), "more values");
        assert_contains(cells_in(header, "1 2 {3}"), "fewer values");
        assert_contains(cells_in(header, "1,2,b,{-1}"), "not a number, 0 or more");
        assert_contains(cells_in(header, "1,2,b,{x}"), "not a number, 0 or more");
        assert_contains(cells_in(header, "1,2,b,{1"), "no closing brace");
    }
    assert_string_equal(cells_in("@attribute city {New York,Rome}\n@attribute note string\n",
                                 "New York,a {b} c\nRome 'd e'\n{1 f g}\nNew York,h,{2}"),
                        "New York|a {b} c|\nRome|d e|\nNew York|f g|\nNew York|h|\n");
}

/* Each class has its own x, so the nearest row has the class of the row itself. */
static void declared_values_stay_apart(void **state)
{
    (void)state;
    static const char *const lists[][3] = {{"NA", "EU", "null"}, {"1.1", "1.10", "1.2"}, {"1", "01", "+1"},
                                           {"n/a", "NaN", "x"},  {"'?'", "a", "b"},      {"A", "Ａ", "B"}};
    for (size_t l = 0; l < COUNT(lists); l++) {
        const char *const *value = lists[l];
        const char *header =
            text_of("@relation r\n@attribute k {%1$s,%2$s,%3$s}\n@attribute class {%1$s,%2$s,%3$s}\n@data\n", value[0],
                    value[1], value[2]);
        const char *rows = text_of("%1$s,%1$s\n%2$s,%2$s\n%3$s,%3$s\n", value[0], value[1], value[2]);
        write_file("data", text_of("%s%s%s%s,?\n", header, rows, rows, value[1]));
        const outcome fit = run_ok("kfit --json --missing error --method knn --neighbors 1 data model");
        assert_contains(fit.err, "dropped 1 row with no target");
        assert_near(number_at(json_in(fit.out), "features"), 3, 0);
        assert_string_equal(run_ok("kpredict data model | head -3").out,
                            run_ok("printf '%%s\\n' %s %s %s", value[0], value[1], value[2]).out);
        assert_contains(run_ok("kpredict --missing error data model").err, "(6 of 6)");
        assert_contains(
            run_ok("(echo k,class; tail -4 data | tr -d \\' | sed '$d') | kpredict --missing error - model").err,
            "(3 of 3)");
    }
}

static void undeclared_words_for_missing_still_are(void **state)
{
    (void)state;
    write_file("data", "@relation r\n@attribute x real\n@attribute class {a,b}\n@data\n1,a\nNA,b\n3,NA\n4,b\n");
    const char *talk = talk_of_fit("data", "");
    assert_contains(talk, "dropped 1 row with no target");
    assert_contains(talk, "\"features\": 2,"); /* x, and its mark */
    /* To a model that has no class NA, it is no label. */
    write_file("test", "@relation r\n@attribute x real\n@attribute class {a,b,NA}\n@data\n1,a\n3,NA\n");
    assert_contains(run_ok("kpredict test model").err, " of 1)");
    write_file("data", "@relation r\n@attribute x real\n@attribute class string\n@data\n1,NA\n2,null\n3,?\n");
    assert_contains(run_ok("kfit data model").out, "2 classes: NA, null");
}

/* Only late rows have weights, so a streamed fit meets none in its first pieces. */
static void weights_in_braces_are_those_of_a_column(void **state)
{
    (void)state;
    static const char *const fits[] = {"--method krr --nystrom 20", "--method krr --nystrom 20 --memory 256K",
                                       "--method svr --nystrom 20 --memory 256K"};
    run_ok("awk 'BEGIN { print \"x,y,w\"; for (i = 0; i < 4000; i++) print i %% 97 / 97 \",\" sin(i %% 97 / 9) + (i > "
           "3000) "
           "\",\" (i > 3000 ? i %% 4 * 3 : 1) }' >table.csv;"
           "(printf '@relation r\\n@attribute x real\\n@attribute y real\\n@data\\n';"
           " sed -E '1d; s/,1$//; t; s/[0-9]+$/{&}/' table.csv) >data");
    for (size_t f = 0; f < COUNT(fits); f++) {
        run_ok("kfit %1$s data a && kfit %1$s --weight w --target y table.csv b", fits[f]);
        assert_grids_near(grid_in(run_ok("head -50 table.csv | kpredict - a").out, 0),
                          grid_in(run_ok("head -50 table.csv | kpredict - b").out, 0), 1e-6);
    }
    assert_contains(run_ok("(head -4 data; tail -9 data) | kfit --method pca - a").err,
                    "weights in braces are ignored");
    assert_string_equal(run_ok("(head -4 data; tail -9 data) | kgram - | wc -l").out, "9\n");
}

static const char *date_in(const char *pattern, const char *cell)
{
    return cells_in(text_of("@attribute when DATE %s\n", pattern), text_of("\"%s\"", cell));
}

static const char *spelt(const char *format, const struct tm *when)
{
    char *text = zeroed(80, 1);
    assert_true(strftime(text, 80, format, when));
    return text;
}

static void dates_become_iso_8601(void **state)
{
    (void)state;
    static const char *const patterns[][3] = {
        {"", "%FT%T", "%FT%T"},
        {"\"yyyy-MM-dd HH:mm:ss\"", "%F %T", "%FT%T"},
        {"dd/MM/yyyy % day first", "%d/%m/%Y", "%F"},
        {"M/d/yy", "%-m/%-d/%y", "%F"},
        {"yyyyMMddHHmm", "%Y%m%d%H%M", "%FT%R:00"},
        {"yyyy-DDD", "%Y-%j", "%F"},
        {"'MMMM yyyy'", "%B %Y", "%Y-%m-01"},
        {"\"EEE, d MMM yyyy hh:mm a\"", "%a, %e %b %Y %I:%M %p", "%FT%R:00"},
        {"\"EEEE dd.MM.yyyy G 'at' H 'o''clock'\"", "%A %d.%m.%Y AD at %-H o'clock", "%FT%H:00:00"},
        {"\"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\"", "%FT%T.025-03:30", "%FT%T.025-03:30"},
        {"\"yyyy-MM-dd'T'HH:mmX\"", "%FT%RZ", "%FT%R:00+00:00"},
        {"\"EEE MMM dd HH:mm:ss z yyyy\"", "%a %b %d %T PDT %Y", "%FT%T-07:00"},
        {"\"dd-MM-yyyy HH:mm Z\"", "%d-%m-%Y %R +0545", "%FT%R:00+05:45"},
        {"HH:mm", "%R", "1970-01-01T%R:00"},
        {"dd/MM/yyyy", "%F", "%F"},
    };
    for (size_t p = 0; p < COUNT(patterns); p++)
        for (time_t second = -600000000; second < 2500000000; second += 50000017) { /* 1950 to 2049 */
            struct tm when;
            gmtime_r(&second, &when);
            assert_string_equal(date_in(patterns[p][0], spelt(patterns[p][1], &when)),
                                text_of("%s|\n", spelt(patterns[p][2], &when)));
        }
    assert_string_equal(cells_in("@attribute when date dd/MM/yyyy\n", "?\n{}\n29/02/2000"),
                        "?|\n1970-01-01|\n2000-02-29|\n");
}

static void a_date_that_does_not_fit_is_named(void **state)
{
    (void)state;
    static const char *const faults[][2] = {{"dd/MM/yyyy", "29/02/1900"},   {"dd/MM/yyyy", "01/13/2001"},
                                            {"dd/MM/yyyy", "01/02/2001 x"}, {"dd/MM/yyyy", "01/02"},
                                            {"yyyy-DDD", "2001-366"},       {"HH:mm", "24:00"},
                                            {"yyyy", "99999999999"},        {"HHz", "10 Mars"}};
    for (size_t f = 0; f < COUNT(faults); f++)
        assert_contains(date_in(faults[f][0], faults[f][1]),
                        text_of("data:4: column \"when\": \"%s\" is not a date", faults[f][1]));
    assert_string_equal(date_in("YYYY-ww", "2001-07"), "2001-07|\n");
    assert_contains(last_talk(), "is read as text");
}

/* This model of format 1 took the dates as numbers and as categories, NA as missing, and 1.1 as 1.10. */
static void an_old_model_reads_as_it_did(void **state)
{
    (void)state;
    const outcome found = run_ok("kpredict --decision " KEPT "declared.arff " KEPT "undeclared.model");
    assert_grids_near(grid_in(found.out, 1), grid_in(run_ok("cat " KEPT "undeclared.expected").out, 1), 1e-9);
    assert_null(strstr(found.err, "warning"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(spaces_separate_as_commas_do),
                                       cmocka_unit_test(declared_values_stay_apart),
                                       cmocka_unit_test(undeclared_words_for_missing_still_are),
                                       cmocka_unit_test(weights_in_braces_are_those_of_a_column),
                                       cmocka_unit_test(dates_become_iso_8601),
                                       cmocka_unit_test(a_date_that_does_not_fit_is_named),
                                       cmocka_unit_test(an_old_model_reads_as_it_did)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
