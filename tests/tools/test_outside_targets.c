/* --labels and --class. Each must fit as does one file that has the target as a column. */
#include "support/npy.h"

#include <stdio.h>
#include <string.h>

enum { ROWS = 60 };

static const char *const classes[] = {"New York", "Oslo", "Rome"};

/* all.csv has a, b, the class `city` and the value `y`; X.csv and X.npy have a and b. Rows are sorted by class. */
static int write_files(void **state)
{
    double features[ROWS][2], values[ROWS];
    uint32_t wide[ROWS][8] = {0};
    char narrow[ROWS][8] = {0};
    const int status = enter_folder(state);
    FILE *table = fopen("all.csv", "w");
    assert_non_null(table);
    fputs("a,b,city,y\n", table);
    for (size_t i = 0; i < ROWS; i++) {
        const size_t own = 3 * i / ROWS;
        features[i][0] = (double)(i * 7 % 16) / 8 + (double)own;
        features[i][1] = (double)(i * 5 % 13) / 4;
        values[i] = features[i][0] - features[i][1] / 2;
        for (size_t k = 0; classes[own][k]; k++)
            wide[i][k] = (uint32_t)(narrow[i][k] = classes[own][k]);
        fprintf(table, "%g,%g,%s,%g\n", features[i][0], features[i][1], classes[own], values[i]);
    }
    fclose(table);
    write_npy("X.npy", "<f8", "60, 2", features, sizeof features);
    write_npy("y.npy", "<f8", "60,", values, sizeof values);
    write_npy("wide.npy", "<U8", "60,", wide, sizeof wide);
    write_npy("narrow.npy", "|S8", "60,", narrow, sizeof narrow);
    run_ok("cut -d, -f1,2 all.csv >X.csv; cut -d, -f3 all.csv >city.csv; sed 1d city.csv >city.txt");
    return status;
}

static const char *decisions_of(const char *arguments, const char *data)
{
    const outcome fit = run_ok("kfit %s model", arguments);
    assert_null(strstr(fit.err, "warning"));
    return run_ok("kpredict --decision %s model", data).out;
}

static void labels_may_be_text_a_table_or_an_array(void **state)
{
    (void)state;
    static const char *const ways[] = {"city.txt",
                                       "city.csv",
                                       "wide.npy",
                                       "narrow.npy",
                                       "<(gzip <city.txt)",
                                       "- <city.txt",
                                       "<(sed 's/$/\\r/; 1s/^/\\xef\\xbb\\xbf/' city.csv)",
                                       "<(sed '1i # cities' city.txt)",
                                       "<(seq -1 59 | sed 1s/.*// | paste -d, - city.csv)",
                                       "all.csv --target city"};
    const char *expected = decisions_of("--scale none --target city --ignore y all.csv", "X.csv");
    for (size_t w = 0; w < COUNT(ways); w++) {
        assert_string_equal(decisions_of(text_of("X.npy --labels %s", ways[w]), "X.npy"), expected);
        assert_string_equal(decisions_of(text_of("--scale none X.csv --labels %s", ways[w]), "X.csv"), expected);
    }
    expected = decisions_of("--scale none --ignore city all.csv", "X.csv");
    assert_string_equal(decisions_of("--labels y.npy X.npy", "X.npy"), expected);
    run_ok("awk -F, 'NR > 1 { print 0, \"1:\" $1, \"2:\" $2 }' X.csv >X.svm");
    assert_grids_near(grid_in(decisions_of("--method krr --labels y.npy X.svm", "X.svm"), 1), grid_in(expected, 1),
                      1e-9);
}

static void several_columns_are_several_targets(void **state)
{
    (void)state;
    run_ok("cut -d, -f1 all.csv >a.csv; cut -d, -f2,4 all.csv >two.csv; sed '1d; s/,/ /' two.csv >two.txt");
    const grid expected = grid_in(decisions_of("--target b,y --ignore city all.csv", "a.csv"), 1);
    assert_grids_near(grid_in(decisions_of("--labels two.csv a.csv", "a.csv"), 1), expected, 0);
    assert_grids_near(grid_in(decisions_of("--labels two.txt a.csv", "a.csv"), 1), expected, 0);
}

static void labels_serve_for_a_score(void **state)
{
    (void)state;
    static const char *const fits[] = {"--target city --ignore y all.csv", "--labels city.txt X.csv"};
    static const char *const tests[] = {"--labels city.txt X.csv", "--labels wide.npy - <X.csv",
                                        "--labels city.csv X.csv"};
    run_ok("kfit %s model", fits[0]);
    const char *expected = run_ok("kpredict all.csv model").err;
    assert_contains(expected, " of 60)");
    for (size_t f = 0; f < COUNT(fits); f++)
        for (size_t t = 0; t < COUNT(tests); t++)
            assert_string_equal(run_ok("kfit %s model 2>/dev/null; kpredict %s model", fits[f], tests[t]).err,
                                expected);
    /* By position, and with the target first in training. */
    run_ok("sed 1d X.csv | paste -d, city.txt - | kfit --no-header --target 1 - model");
    assert_string_equal(run_ok("kpredict --labels city.txt X.npy model").err, expected);
    assert_string_equal(
        run_ok("kfit -q --scale standard --labels wide.npy X.npy model; kpredict --labels city.txt X.npy model").err,
        expected);
}

static void rows_are_matched_by_a_shared_column(void **state)
{
    (void)state;
    run_ok("(echo name; seq -f 'r%%g' 60) >names; paste -d, names X.csv >named.csv;"
           "(echo name,city; paste -d, names city.csv | sed 1d | tac; echo extra,Oslo) >keyed.csv");
    const char *expected = decisions_of("--target city --ignore y all.csv", "X.csv");
    assert_string_equal(decisions_of("--labels keyed.csv named.csv", "X.csv"), expected);
    assert_contains(run_ok("kfit --labels <(sed 3d keyed.csv) named.csv model").err, "dropped 1 row with no target");
    run_refused("so no row has a label", "kfit --labels <(sed s/^r/s/ keyed.csv) named.csv model");
    write_file("genes.fa", ">g1\nACGTAC\n>g2\nTTTTGG\n>g3\nACGTAA\n>g4\nTTTGGG\n");
    for (const char *separator = " \t,"; *separator; separator++) {
        run_ok("printf 'g%%s%c%%s\\n' 4 b 3 a 1 a 2 b | kfit --labels - genes.fa model", *separator);
        assert_string_equal(run_ok("kpredict genes.fa model").out, "a\nb\na\nb\n");
    }
    assert_contains(run_ok("printf '%%s\\n' a b b b | kpredict --labels - genes.fa model").err, "(3 of 4)");
}

#define CLASSES(ending) "--class 'New York=1." ending "' --class Oslo=2." ending " --class Rome=3." ending

static void each_class_may_have_a_file(void **state)
{
    (void)state;
    run_ok("sed -n '1p; 2,21p' X.csv >1.csv; sed -n '1p; 22,41p' X.csv >2.csv;"
           "sed -n '1p; 42,$p' X.csv | awk -F, '{ print $2 \";\" $1 }' | gzip >3.csv;"
           "for i in 1 2 3; do sed -n \"$((20 * i - 18)),+19p\" X.csv >$i.txt;"
           "(echo ,a,b; seq 0 19 | paste -d, - $i.txt) >$i.indexed; sed 's/^/0 1:/; s/,/ 2:/' $i.txt >$i.svm; done");
    const char *expected = decisions_of("--target city --ignore y all.csv", "X.csv");
    const char *score = run_ok("kpredict all.csv model").err;
    assert_string_equal(run_ok("kpredict " CLASSES("csv") " model").err, score);
    assert_string_equal(decisions_of(CLASSES("csv"), "X.csv"), expected);
    assert_string_equal(decisions_of(CLASSES("txt"), "X.npy"), expected);
    assert_string_equal(decisions_of(CLASSES("indexed"), "X.csv"), expected);
    run_ok("for i in 1 2 3; do sed s/^0/$i/ $i.svm; done >all.svm");
    assert_string_equal(decisions_of("--class 1=1.svm --class 2=2.svm --class 3=3.svm", "all.svm"),
                        decisions_of("all.svm", "all.svm"));
    assert_contains(run_ok("kfit " CLASSES("svm") " model").out, "3 classes: New York, Oslo, Rome");
    assert_string_equal(run_ok("kfit -q --cv 3 " CLASSES("csv")).out,
                        run_ok("kfit -q --cv 3 --target city --ignore y all.csv").out);
    assert_contains(run_ok("kfit --class NA=1.csv --class '<=5=2.csv' --class NA=3.csv").out, "2 classes: <=5, NA");
    run_ok("test -s 1.csv.model");

    write_file("pos.fa", ">chr1:1-6\nACGTAC\n>chr2:1-6\nacgtaa\n");
    write_file("neg.fa", ">chr3:1-6 a b\nTTTTGG\n>chr4:1-6\nTTTGGG\n");
    run_ok("kfit --class pos=pos.fa --class neg=- model <neg.fa");
    assert_string_equal(run_ok("cat pos.fa neg.fa | kpredict - model").out, "pos\npos\nneg\nneg\n");
    run_ok("for g in tree line; do mkdir $g; printf '%%s\\n' 1 1 1 1 >$g/G_graph_indicator.txt; done;"
           "printf '1,%%s\\n' 2 3 4 >tree/G_A.txt; printf '1,2\\n2,3\\n3,4\\n' >line/G_A.txt;"
           "kfit --class star=tree --class path=line model");
    assert_string_equal(run_ok("kpredict tree model; kpredict line model").out, "star\npath\n");
}

static void a_streamed_fit_is_the_held_one(void **state)
{
    (void)state;
    static const char *const ways[] = {"--labels long.txt long.csv", "--labels long.txt - <long.csv",
                                       "--labels - long.csv <long.txt", "--class lo=lo.csv --class hi=hi.csv"};
    run_ok("awk 'BEGIN { for (i = 0; i < 6000; i++) { row = sin(i) + (i >= 2500) \",\" cos(3 * i); label = i < 2500 ? "
           "\"lo\" : \"hi\";"
           "print row >\"long.csv\"; print row >(label \".csv\"); print label >\"long.txt\" } }'");
    const char *fit = "--method krr --nystrom 20";
    const grid expected = grid_in(decisions_of(text_of("%s <(paste -d, long.csv long.txt)", fit), "X.npy"), 1);
    for (size_t w = 0; w < COUNT(ways); w++)
        assert_grids_near(grid_in(decisions_of(text_of("%s --memory 512K %s", fit, ways[w]), "X.npy"), 1), expected,
                          1e-5);
    run_refused("has 5999 labels",
                "sed 1d long.txt >short.txt; kfit %s --memory 512K --labels short.txt long.csv model", fit);
}

static void faults_are_named_and_nothing_is_lost(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"kfit --labels <(sed '$d' city.txt) X.csv m", "has 59 labels, but X.csv has 60 rows"},
        {"kfit --labels <(seq 61) X.npy m", "if its first line is a header"},
        {"kfit --labels /dev/null X.csv m", "has no labels"},
        {"kfit --labels absent X.csv m", "absent"},
        {"kfit --labels - - m <X.csv", "only one file can be the standard input"},
        {"kfit --force --labels city.txt X.csv city.txt", "is an input too"},
        {"kpredict --labels city.txt X.csv model city.txt", "is an input too"},
        {"kpredict --labels <(sed 3,4d city.txt) X.csv model", "has 58 labels"},
        {"kpredict --labels <(cat city.txt city.txt) X.csv model", "has 120 labels"},
        {"kfit --force --class a=X.csv --class b=all.csv all.csv", "is an input too"},
        {"kfit --class X.csv m", "is not NAME=FILE"},
        {"kfit --class a=X.csv --class b=X.csv X.csv m", "in place of DATA"},
        {"kfit --class a=X.csv --labels city.txt m", "--class gives the target"},
        {"kfit --class a=X.csv --class b=X.npy m", "must have one format"},
        {"kfit --class a=all.csv --class b=X.csv m", "X.csv has no column \"city\""},
        {"kfit --class a=X.csv --class b=<(head -1 X.csv) m", "has no rows"},
        {"kfit --class a=X.csv --class b=<(sed '5s/$/,1/' X.csv) m", ":5: 3 fields"},
        {"kfit X.npy y.npy", "write; if it has the targets: kfit --labels y.npy X.npy"},
        {"kfit X.npy y.npy m", "give a file of targets to --labels, or each class's file to --class"},
        {"kfit X.csv city.txt", "kfit --labels city.txt X.csv"},
        {"kfit a.fa b.fa", "; if each file is a class: kfit --class NAME=a.fa --class NAME=b.fa"},
    };
    run_ok("kfit --labels city.txt X.csv model; printf '>a\\nACGT\\n' | tee a.fa >b.fa; cksum *.npy *.csv *.txt *.fa "
           ">sums");
    for (size_t f = 0; f < COUNT(faults); f++)
        assert_null(strstr(run_refused(faults[f][1], "%s", faults[f][0]).err, "--force"));
    run_ok("cksum *.npy *.csv *.txt *.fa | cmp - sums && test ! -e m");
    run_refused("--labels", "kfit --cv 3 X.npy y.npy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(labels_may_be_text_a_table_or_an_array),
                                       cmocka_unit_test(several_columns_are_several_targets),
                                       cmocka_unit_test(labels_serve_for_a_score),
                                       cmocka_unit_test(rows_are_matched_by_a_shared_column),
                                       cmocka_unit_test(each_class_may_have_a_file),
                                       cmocka_unit_test(a_streamed_fit_is_the_held_one),
                                       cmocka_unit_test(faults_are_named_and_nothing_is_lost)};
    use_plain_fits();
    return cmocka_run_group_tests(tests, write_files, leave_folder);
}
