/* A file as people save it gives the clean file's result, or a message that names the cause. */
#include "support/library.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const char table[] = "width,height,café,label\n1.5,20,thé,1\n2.25,31.5,noir,2\n0.5,18,thé,1\n3.75,40,lait,2\n"
                            "1.25,-22.5,noir,1\n4,35,thé,2\n0.75,25,lait,1\n3.5,28.25,noir,2\n";
static const char sparse[] = "1 1:0.5 3:2\n-1 2:1.5 3:-1\n1 1:1 2:0.25\n-1\n1 1:2 3:1\n-1 2:3\n";

/* Shell filters. The first has to change nothing. */
static const char *const dialects[] = {
    "cat",
    "tr , ';'",
    "tr , '\\t'",
    "tr , '|'",
    "sed 's/,/    /g; s/^/  /'",
    "sed 's/$/\\r/'",
    "tr '\\n' '\\r'",
    "sed '1~2s/$/\\r/'",
    "sed '1s/^/\\xef\\xbb\\xbf/'",
    "head -c -1",
    "sed '1s/^/\\n/; G'",
    "sed '$p; $s/[^,]//g'",
    "sed 's/$/,/'",
    "sed 's/[^,]*/\"&\"/g'",
    "sed 's/[^,]*/  & /g'",
    "sed 's/width/WIDTH/; s/label/Label/; s/café/CAFÉ/'",
    "sed 's/é/e\\xcc\\x81/g'",
    "sed '2s/,1$/,+1/; 4s/,1$/,1.0/'",
    "tr ,. ';,'",
    "tr ,. '\\t,'",
    "sed '1i Measurements of May'",
    "sed '1i # made by hand, in May'",
    "tr , ';' | sed '1i sep=;'",
    "gzip",
};

static void check_same(const char *actual, const char *expected, const char *filter, const char *what)
{
    if (strcmp(actual, expected) != 0 || strstr(expected, "error:"))
        fail_msg("%s, through %s, gives\n%s\nand not\n%s", what, filter, actual, expected);
}

static const char *decisions_after_fit(const char *training, const char *test)
{
    const char *talk = talk_of_fit(training, "");
    return strstr(talk, "error:") || strstr(talk, "warning:") ? talk : predictions_of(test, "decision");
}

/* Each filter is applied to the training file, and to each shape of test file that `shapes` makes from it. */
static void check_filters(const char *clean, const char *const *filters, size_t count, const char *shapes)
{
    write_file("clean", clean);
    run_ok("rm -f shape*; %s", shapes);
    const char *expected = decisions_after_fit("clean", "clean");
    const char *names = run_ok("echo -n shape?").out;
    for (size_t i = 0; i < count; i++) {
        run_ok("for f in clean shape?; do (%s) <$f >$f.variant; done", filters[i]);
        check_same(decisions_after_fit("clean.variant", "clean"), expected, filters[i], "training");
        talk_of_fit("clean", "");
        check_same(predictions_of("clean.variant", "decision"), expected, filters[i], "the test file");
        for (char *rest = text_of("%s", names); rest;) {
            const char *shape = strsep(&rest, " ");
            check_same(predictions_of(text_of("%s.variant", shape), "decision"), predictions_of(shape, "decision"),
                       filters[i], read_file(shape));
        }
    }
}

static void tables_in_every_dialect(void **state)
{
    (void)state;
    check_filters(table, dialects, COUNT(dialects),
                  "sed 1d clean >shape1; cut -d, -f1-3 clean >shape2; sed 1d shape2 >shape3; head -2 clean >shape4;"
                  "head -1 shape1 >shape5; head -1 shape3 >shape6; head -2 shape2 >shape7");
}

static void one_feature_in_every_dialect(void **state)
{
    (void)state;
    check_filters("width,label\n1.5,1\n2.25,2\n0.5,1\n3.75,2\n1,1\n", dialects, COUNT(dialects),
                  "sed 1d clean >shape1; head -2 clean >shape2");
}

static void a_lone_column_keeps_its_decimal_commas(void **state)
{
    (void)state;
    write_file("train", "x;y\n1,5;0,5\n2,25;1,5\n3,75;4,5\n");
    talk_of_fit("train", "");
    const char *expected = predictions_of("train", "");
    const char *const tests[] = {"1,5\n2,25\n3,75\n", "x\n1,5\n2,25\n3,75\n", "1.5\n2.25\n3.75\n",
                                 "1.5,1\n2.25,2\n3.75,4\n", "x,y\n1.5,1\n2.25,2\n3.75,4\n"};
    for (size_t i = 0; i < COUNT(tests); i++) {
        write_file("test", tests[i]);
        check_same(predictions_of("test", ""), expected, "cat", tests[i]);
    }
    write_file("test", tests[0]);
    assert_string_equal(cells_of("test", "decimal=,"), "1|\n1,5|\n2,25|\n3,75|\n");
}

static void a_pause_after_each_line_changes_nothing(void **state)
{
    (void)state;
    const char *const filters[] = {"sed '1i % note'", "sed '1i Measurements'", "sed '1i Measurements, May'", "sed 1d",
                                   "sed '1s/^/\\n/; s/$/\\r/'"};
    write_file("clean", "label,a,b,c\n>50K,1,2,0\nless,3,5,1\n");
    talk_of_fit("clean", "");
    for (size_t i = 0; i < COUNT(filters); i++)
        assert_string_equal(
            run_ok("%s clean | while read -r line; do echo \"$line\"; sleep 0.04; done | kpredict - model", filters[i])
                .out,
            ">50K\nless\n");
}

static void columns_are_matched_by_name_or_place(void **state)
{
    (void)state;
    const char *const filters[] = {"sed 1d", "cut -d, -f1-3", "sed 1d | cut -d, -f1-3",
                                   "awk -F, -v OFS=, '{print $4, $3, $1, $2}'",
                                   "sed '1s/^/note,/; 2,$s/^/\"a, \"\"b\"\"\\nc\",/'"};
    write_file("clean", table);
    const char *expected = decisions_after_fit("clean", "clean");
    for (size_t i = 0; i < COUNT(filters); i++) {
        run_ok("(%s) <clean >variant", filters[i]);
        check_same(predictions_of("variant", "decision"), expected, filters[i], "the test file");
    }
    run_ok("sed s/height/heigth/ clean >renamed; sed 1d clean | cut -d, -f1,2 >narrow; head -1 clean >bare; : >empty");
    assert_contains(predictions_of("renamed", ""), "no column \"height\"");
    assert_contains(predictions_of("narrow", ""), "has 2 columns");
    assert_string_equal(predictions_of("bare", ""), "");
    assert_string_equal(predictions_of("empty", ""), "");
}

static void sparse_files_in_every_dialect(void **state)
{
    (void)state;
    const char *const filters[] = {"sed 's/$/ # a note: 7:1/; 1i # a title, with a comma'",
                                   "sed -E 's/^(-?1)( |$)/\\1 qid:4 /'",
                                   "sed '1s/^/\\n/; G'",
                                   "sed -E 's/([0-9]:[^ ]+) ([0-9]:[^ ]+)/\\2 \\1/'",
                                   "sed 's/^1 /+1 /; 2s/^-1 /-1.0 /'",
                                   "tr ' ' '\\t'",
                                   "sed 's/ /   /g; s/.*/ & \\r/'",
                                   "tr '\\n' '\\r'",
                                   "sed '1s/^/\\xef\\xbb\\xbf/' | head -c -1",
                                   "gzip"};
    check_filters(sparse, filters, COUNT(filters),
                  "head -1 clean >shape1; tail -3 clean >shape2; tail -1 clean >shape3; echo -1 >shape4");
}

static void sparse_indices_are_only_names(void **state)
{
    (void)state;
    write_file("clean", sparse);
    run_ok("sed 's/ 1:/ 0:/; s/ 3:/ 2147483647:/' clean >far");
    talk_of_fit("clean", "gamma=0.5");
    const char *expected = predictions_of("clean", "decision digits=10");
    talk_of_fit("far", "gamma=0.5 memory=16M");
    check_same(predictions_of("far", "decision digits=10"), expected, "sed", "far");
}

static void faults_are_named(void **state)
{
    (void)state;
    const struct {
        const char *clean, *filter, *words;
    } faults[] = {
        {table, "sed '3s/31.5/\"10,31.5\"/'", "faulty:3: column \"height\": \"10,31.5\" is not a number"},
        {table, "sed '3s/31.5/1,031.5/'", "thousands separators"},
        {table, "tr ,. ';,' | sed '3s/31,5/10.31,5/'", "faulty:3: column \"height\": \"10.31,5\" is not a number"},
        {table, "sed '2i cm,kg,-,-'", "units"},
        {table, "sed '1a w,h,c,l'", "header"},
        {table, "sed '4s|18|#DIV/0!|'", "faulty:4: column \"height\": \"#DIV/0!\" is a spreadsheet's error"},
        {table, "sed '4s/18/1e999/'", "too large"},
        {table, "sed '4s/18/4o/'", "faulty:4: column \"height\": \"4o\" is not a number"},
        {table, "sed '4s/,18//'", "faulty:4: 3 fields, but the header has 4"},
        {table, "sed '4s/thé/\"thé/'", "faulty:4: a quote"},
        {table, "sed '1s/height/width/'", "both named"},
        {table, "iconv -f utf-8 -t utf-16", "--encoding"},
        {table, "iconv -f utf-8 -t utf-16le", "--encoding"},
        {table, "iconv -f utf-8 -t latin1", "--encoding"},
        {table, "printf 'PK\\3\\4\\24\\0\\0'", "spreadsheet"},
        {table, "printf '\\xd0\\xcf\\x11\\xe0\\xa1\\0'", "spreadsheet"},
        {table, "cat model", "DATA comes first"},
        {table, "gzip | head -c -5", "cut short"},
        {table, "gzip | head -c -8; printf 12345678", "damaged"},
        {sparse, "sed '2s/3:/2:/'", "faulty:2: index 2 is repeated"},
        {sparse, "sed '2s/1.5/nan/'", "not a finite number"},
        {sparse, "sed '2s/1.5/1,5/'", "decimal point"},
        {sparse, "sed '2s/3:/2147483648:/'", "limit of 2147483647"},
        {sparse, "sed '2s/3:/3/'", "index:value"},
    };
    for (size_t i = 0; i < COUNT(faults); i++) {
        write_file("clean", faults[i].clean);
        talk_of_fit("clean", "");
        run_ok("(%s) <clean >faulty", faults[i].filter);
        assert_contains(predictions_of("faulty", ""), faults[i].words);
        assert_contains(talk_of_fit("faulty", ""), faults[i].words);
    }
}

static void one_cell_may_have_thousands_separators(void **state)
{
    (void)state;
    const char *const filters[] = {"sed '3s/1031.5/\"1,031.5\"/'", "tr ,. ';,' | sed '3s/1031,5/1.031,5/'"};
    write_file("table", table);
    run_ok("sed '3s/31.5/1031.5/' table >clean");
    talk_of_fit("clean", "");
    const char *expected = predictions_of("clean", "decision digits=10");
    for (size_t i = 0; i < COUNT(filters); i++) {
        run_ok("(%s) <clean >variant", filters[i]);
        talk_of_fit("clean", "");
        assert_contains(predictions_of("variant", ""), "thousands separators");
        assert_contains(talk_of_fit("variant", ""), "\"height\" is read as numbers with thousands separators");
        check_same(predictions_of("variant", "decision digits=10"), expected, filters[i], "variant");
    }
}

static void options_say_what_is_otherwise_seen(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"iconv -f utf-8 -t utf-16 | gzip", "encoding=utf-16"},
                                    {"iconv -f utf-8 -t latin1", "encoding=windows-1252"},
                                    {"tr , :", "separator=:"},
                                    {"sed 'p; s/[^,]//g'", ""}, /* no rows, unless they are to be predicted */
                                    {"sed '1i 1,2,3,4'", "skip=1"}};
    write_file("clean", table);
    for (size_t i = 0; i < COUNT(cases); i++) {
        run_ok("(%s) <clean >variant", cases[i][0]);
        check_same(cells_of("variant", cases[i][1]), cells_of("clean", ""), cases[i][0], "the table");
    }
    write_file("years", "2019,2020,kind\n1,2,a\n3,4,b\n");
    assert_string_equal(cells_of("years", "header"), "2019|2020|kind|\n1|2|a|\n3|4|b|\n");
    assert_string_equal(cells_of("years", "target=Kind"), cells_of("years", "header"));
    assert_contains(cells_of("clean", "no-header"), "1|2|3|4|\nwidth|");
}

static void the_callers_locale_changes_nothing(void **state)
{
    (void)state;
    const char *const files[][2] = {{table, "cost=2.5 kernel=rbf(0.25)"},
                                    {sparse, "gamma=0.25 model-format=libsvm"},
                                    {"@relation r\n@attribute x real\n@attribute y real\n@data\n1.5,2.5\n3.5,1\n", ""}};
    write_file("comma.def", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
    run("localedef -c -i ./comma.def ./comma"); /* exits 1, for the categories left out */
    setenv("LOCPATH", run_ok("printf %%s \"$PWD\"").out, 1);
    for (size_t i = 0; i < COUNT(files); i++) {
        const char *results[2];
        write_file("clean", files[i][0]);
        for (size_t comma = 0; comma < 2; comma++) {
            assert_non_null(setlocale(LC_NUMERIC, comma ? "comma" : "C"));
            const char *report = talk_of_fit("clean", files[i][1]);
            results[comma] =
                text_of("%s%s%s", report, read_file("model"), predictions_of("clean", i < 2 ? "decision" : ""));
        }
        assert_string_equal(text_of("%g", 0.5), "0,5");
        setlocale(LC_NUMERIC, "C");
        check_same(results[1], results[0], "a locale", files[i][0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables_in_every_dialect),
                                       cmocka_unit_test(one_feature_in_every_dialect),
                                       cmocka_unit_test(a_lone_column_keeps_its_decimal_commas),
                                       cmocka_unit_test(a_pause_after_each_line_changes_nothing),
                                       cmocka_unit_test(columns_are_matched_by_name_or_place),
                                       cmocka_unit_test(sparse_files_in_every_dialect),
                                       cmocka_unit_test(sparse_indices_are_only_names),
                                       cmocka_unit_test(faults_are_named),
                                       cmocka_unit_test(one_cell_may_have_thousands_separators),
                                       cmocka_unit_test(options_say_what_is_otherwise_seen),
                                       cmocka_unit_test(the_callers_locale_changes_nothing)};
    return RUN_IN_FOLDER(tests);
}
