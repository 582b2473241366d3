/* Tables as R, pandas and instruments write them: row names, headers of numbers, and loose quotes. */
#include "support/library.h"

#include <string.h>

#define PLAIN "len,wid,mass\n8.5,5.1,22.1\n8.8,1.6,19.2\n5.9,4,15.8\n7.4,2.4,17.2\n8,5.4,21.4\n4.4,7.3,16.1\n"
#define EXACT "kernel=linear lambda=1e-9"
/* write.table's defaults, and the same without quotes; `name` is an awk expression. */
#define QUOTED(name)                                                                                                   \
    "awk -F, 'NR == 1 {gsub(/[^,]+/, \"\\\"&\\\"\"); print; next} {print \"\\\"\" " name " \"\\\",\" $0}'"
#define BARE(name) "awk 'NR == 1 {print; next} {print " name " \",\" $0}'"

static const char *const r_dialects[] = {QUOTED("NR - 1") " | tr , ' '",
                                         QUOTED("NR - 1"),
                                         QUOTED("\"car \" NR") " | tr , ' '",
                                         QUOTED("NR \".1\"") " | tr , '\\t'",
                                         QUOTED("NR - 1") " | tr ,. ';,'",
                                         QUOTED("NR - 1") " | tr , ' ' | sed '1i # from R'",
                                         BARE("NR - 1") " | tr , ' '",
                                         BARE("NR - 1"),
                                         BARE("\"gene\" NR") " | tr , '\\t'",
                                         BARE("NR * 37 % 11") " | tr , '\\t' | sed '1i Plot 7'",
                                         BARE("NR - 2") " | tr , '\\t' | sed 's/$/\\r/' | gzip"};

/* mass is 2 len + wid. */
static void row_names_are_no_feature(void **state)
{
    (void)state;
    write_file("plain", PLAIN);
    write_file("new", "len,wid\n2,3\n7,5\n");
    for (size_t i = 0; i < 2 * COUNT(r_dialects); i++) {
        run_ok("(%s) <plain >r", r_dialects[i / 2]);
        const char *talk = talk_of_fit("r", i % 2 ? EXACT " header" : EXACT);
        assert_contains(talk, "taken as row names");
        assert_contains(talk, "\"features\": 2");
        assert_null(strstr(talk, "warning:"));
        assert_grids_near(grid_in(predictions_of("new", ""), 0), grid_in("7\n19\n", 0), 1e-5);
        talk_of_fit("plain", EXACT);
        assert_string_equal(predictions_of("r", ""), predictions_of("plain", ""));
        assert_string_equal(run_ok("kgram r").out, run_ok("kgram plain").out);
    }
}

static void row_names_can_be_kept(void **state)
{
    (void)state;
    write_file("plain", PLAIN);
    run_ok("(%s) <plain >r; kfit --kernel linear --lambda 1e-9 r model; sed 1d plain >bare", r_dialects[2]);
    const char *const commands[] = {
        "head -2 r >one; kpredict --digits 3 --keep 1 one model",
        "{ head -1 r; sleep 0.1; sed -n 2p r; } | kpredict --digits 3 --keep row.names - model",
        "kfit --kernel linear --lambda 1e-9 bare m >&2; kpredict --digits 3 --keep 1 one m"};
    for (size_t i = 0; i < COUNT(commands); i++)
        assert_string_equal(run_ok("%s", commands[i]).out, "row.names,prediction\ncar 2,22.1\n");
    assert_string_equal(run_ok("ktest mmd r plain").out, run_ok("ktest mmd plain plain").out);
}

static void other_shapes_of_r_table(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"\"x\"\n\"1\" 2.5\n\"2\" 3\n", "row.names|x|\n1|2.5|\n2|3|\n"},
        {"\"a\" \"b\"\n\"r\" \"p\" \"q\"\n\"s\" \"p\" \"u\"\n", "row.names|a|b|\nr|p|q|\ns|p|u|\n"},
        {"\"400\" \"450\"\n\"1\" 0.5 7\n\"2\" 0.25 9\n", "row.names|400|450|\n1|0.5|7|\n2|0.25|9|\n"},
        {"\"a\" \"b\"\n\"1\" NA 7\n\"2\" 1 NA\n", "row.names|a|b|\n1|NA|7|\n2|1|NA|\n"},
        {"\"row.names\" \"b\"\n\"1\" 5 7\n\"2\" 1 3\n", "|row.names|b|\n1|5|7|\n2|1|3|\n"},
        {"\"x\" \"item\"\n\"1\" 5 \"12\\\" pizza\"\n\"2\" 6 \"say \\\"hi\\\"\"\n\"3\" 7 \"9\\\"\"\n\"4\" 8 \"C:\\\"\n",
         "row.names|x|item|\n1|5|12\" pizza|\n2|6|say \"hi\"|\n3|7|9\"|\n4|8|C:\\|\n"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_file("r", cases[i][0]);
        assert_string_equal(cells_of("r", ""), cases[i][1]);
    }
}

static void other_short_rows_are_not_shifted(void **state)
{
    (void)state;
    const char *const faulty[] = {"a,b\n1.5,2,x\n2.5,3,y\n3.5,4,x\n", "a,b\nred,2,1\nblue,3,2\nred,4,3\n",
                                  "a,b\n1,031.5,2\n", "a,b\n7,5,2\n3,25,4\n", "5 6\n1 2 3\n2 4 5\n3 1 1\n"};
    for (size_t i = 0; i < COUNT(faulty); i++) {
        write_file("table", faulty[i]);
        assert_contains(cells_of("table", ""), "fields, but the");
    }
    write_file("table", faulty[0]);
    assert_contains(cells_of("table", "header"), "a|b||\n1.5|2|x|\n");
    assert_contains(last_talk(), "warning: table:1: the header names only the first 2 of 3 columns");
    write_file("table", "Plot seven\nid x y\n1 2 3\n2 4 5\n");
    assert_string_equal(cells_of("table", ""), "id|x|y|\n1|2|3|\n2|4|5|\n");
    write_file("table", "Sizes\n1,a\n2,b\n3,a\n");
    assert_string_equal(cells_of("table", ""), "1|2|\n1|a|\n2|b|\n3|a|\n");
}

/* Twelve rows under a header. Each letter of `kinds` is a column: fractions, counts, large counts, words, the index. */
static void write_under(const char *header, const char *kinds)
{
    const char *text = text_of("%s\n", header);
    for (size_t i = 0; i < 12; i++)
        for (size_t c = 0; kinds[c]; c++) {
            const size_t mixed = (i * i * 7 + c * c * 13 + i * c * 29 + 5) % 97;
            const char *cell = kinds[c] == 'f'   ? text_of("%zu.%zu", mixed % 4, 1 + mixed % 9)
                               : kinds[c] == 'n' ? text_of("%zu", mixed % 2)
                               : kinds[c] == 'N' ? text_of("%zu", 30 * mixed)
                               : kinds[c] == 'w' ? (i % 2 ? "yes" : "no")
                                                 : text_of("%zu", i);
            text = text_of("%s%s%c", text, cell, kinds[c + 1] ? ',' : '\n');
        }
    write_file("table", text);
}

static void numbers_can_be_names(void **state)
{
    (void)state;
    const char *const headers[][2] = {{"0,1,2,3", "ffff"},
                                      {"0,1,2", "ffn"},
                                      {"0,1,y", "fff"},
                                      {"0,1,species", "ffw"},
                                      {",0,1", "iff"},
                                      {"1,2,3,4,5", "fffff"},
                                      {"400,402,404,406", "ffff"},
                                      {"400,402,404,fat", "ffff"},
                                      {"850.5,852.1,853.9,kind", "fffw"},
                                      {"3999.6,3997.7,3995.8,3993.8,3991.9,3990", "ffffff"},
                                      {"443,490,560,665,842,1610", "ffffff"},
                                      {"600,700,800,900,1000,1100,1200,1300", "NNNNNNNN"},
                                      {"2019,2020,2021", "fff"},
                                      {"\"7\",\"3\",\"5\"", "NNN"}};
    for (size_t i = 0; i < COUNT(headers); i++) {
        write_under(headers[i][0], headers[i][1]);
        assert_string_equal(cells_of("table", ""), cells_of("table", "header"));
        assert_contains(talk_of_fit("table", ""), "the first row is taken as a header");
        assert_int_equal(grid_in(predictions_of("table", ""), 0).rows, 12);
        assert_string_equal(run_ok("sed 1d table | kpredict - model").out, predictions_of("table", ""));
    }
    write_under("0,1,2,3", "ffff");
    run_ok("sed 1d table >bare; kfit bare model");
    assert_string_equal(predictions_of("table", ""), predictions_of("bare", ""));
    assert_int_equal(grid_in(run_ok("echo 0,1,2,3 | kpredict - model").out, 0).rows, 1);
    write_under("0,1,2", "ffn");
    run_ok("kfit table model");
    assert_int_equal(grid_in(run_ok("echo 1,0,1 | kpredict - model").out, 0).rows, 1);
}

static void numbers_that_are_data_stay_data(void **state)
{
    (void)state;
    const char *const rows[][2] = {{"0,1", "ff"},         {"0,1,yes", "ffw"},         {"1,2,3", "fff"},
                                   {"3,1,2,0", "ffff"},   {"0,1,2", "nnn"},           {"100,200,300,400", "NNNN"},
                                   {"900,50,700", "fff"}, {"1.1,1.5,1.9,2.3", "ffff"}};
    const char *const formulas[] = {"i > j ? i - j : j - i", "0.97 ^ (i > j ? i - j : j - i)", "1 + (i > j ? i : j)",
                                    "(1 + i / 8) * (j + 1)"};
    for (size_t i = 0; i < COUNT(rows); i++) {
        write_under(rows[i][0], rows[i][1]);
        assert_string_equal(cells_of("table", ""), cells_of("table", "no-header"));
    }
    for (size_t i = 0; i < COUNT(formulas); i++) {
        run_ok("awk 'BEGIN {for (i = 0; i < 9; i++) for (j = 0; j < 9; j++) printf \"%%s%%s\", (%s), (j < 8 ? \",\" : "
               "\"\\n\")}' >table",
               formulas[i]);
        assert_string_equal(cells_of("table", ""), cells_of("table", "no-header"));
    }
}

static void a_loose_quote_between_tabs_is_text(void **state)
{
    (void)state;
    const char *const cells[][2] = {{"12\" pizza", "12\" pizza"},         {"5'11\"", "5'11\""},
                                    {"a \"b\" c", "a \"b\" c"},           {"\"Big\" Joe", "\"Big\" Joe"},
                                    {" 2\" x 4\" ", "2\" x 4\""},         {"a\"\"b", "a\"\"b"},
                                    {"\"a\tb \"\"c\"\"\"", "a\tb \"c\""}, {"\"two\nlines\"", "two\nlines"}};
    for (size_t i = 0; i < COUNT(cells); i++)
        for (size_t j = 0; j < COUNT(cells); j++) {
            write_file("table",
                       text_of("item\tx\tsize\"\n%s\t1\t%s\r\nplain\t2\t%s", cells[i][0], cells[j][0], cells[i][0]));
            assert_string_equal(cells_of("table", ""), text_of("item|x|size\"|\n%s|1|%s|\nplain|2|%s|\n", cells[i][1],
                                                               cells[j][1], cells[i][1]));
        }
    write_file("table", "item\tx\n\"open\t1\nb\t2\nc\t3\n");
    assert_contains(cells_of("table", "separator=tab"), "table:2: a quote opens on this line and is not closed");
    write_file("table", "item,x\na,1\n12\" pizza,2\nb,3\n");
    assert_contains(cells_of("table", ""), "table:3: a stray quote");
}

static void a_name_may_start_with_a_hash(void **state)
{
    (void)state;
    write_file("data", "# of rooms,area,price\n1,20,1.5\n2,45,2.5\n4,70,4.5\n");
    assert_contains(cells_of("data", ""), "# of rooms|area|price|\n1|");
    run_ok("kfit data model");
    assert_string_equal(run_ok("awk -F, '{print $2 FS $1}' data | kpredict - model").out,
                        run_ok("kpredict data model").out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_name_may_start_with_a_hash),
                                       cmocka_unit_test(row_names_are_no_feature),
                                       cmocka_unit_test(row_names_can_be_kept),
                                       cmocka_unit_test(other_shapes_of_r_table),
                                       cmocka_unit_test(other_short_rows_are_not_shifted),
                                       cmocka_unit_test(numbers_can_be_names),
                                       cmocka_unit_test(numbers_that_are_data_stay_data),
                                       cmocka_unit_test(a_loose_quote_between_tabs_is_text)};
    return RUN_IN_FOLDER(tests);
}
