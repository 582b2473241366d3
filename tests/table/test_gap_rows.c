/* A row of bare separators gets its prediction, so that the output keeps in step with the input. */
#include "support/library.h"

#include <string.h>

static void fit(void)
{
    write_file("train", "x,y,z\n1,1,2\n2,5,1\n3,2,7\n4,4,3\n");
    run_ok("kfit train model");
}

/* In each case, the first text has bare separators, and the second spells out the rows that a file and a pipe give. */
static void bare_separators_are_rows_of_gaps(void **state)
{
    (void)state;
    const char *const cases[][3] = {{"x,y\n1,1\n,\n3,2\n", "x,y\n1,1\nNA,NA\n3,2\n", ""},
                                    {"x,y\n,\n,\n\n3,2\n", "x,y\nNA,NA\nNA,NA\n3,2\n", ""},
                                    {",\nx,y\n1,1\n\"\",\"\"\n , \n3,2", "x,y\n1,1\nNA,NA\nNA,NA\n3,2\n", ""},
                                    {",\n\n,\n3,2\n", "NA,NA\nNA,NA\n3,2\n", ""},
                                    {"x,y,z\n1,1,2\n,,\n3,2,7\n,,\n\n,,", "x,y\n1,1\nNA,NA\n3,2\n", "NA,NA\nNA,NA\n"},
                                    {"x,y\n,\n", "x,y\n", "NA,NA\n"},
                                    {",\n,\n", "", "NA,NA\nNA,NA\n"}};
    const char *const dialects[] = {"cat", "tr , ';'", "tr , '\\t'", "sed 's/$/\\r/'", "gzip"};
    fit();
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_file("bare", cases[i][0]);
        write_file("spelt", cases[i][1]);
        write_file("spelt_to_end", text_of("%s%s", cases[i][1], cases[i][2]));
        const char *from_file = predictions_of("spelt", ""), *from_pipe = predictions_of("spelt_to_end", "");
        assert_null(strstr(from_pipe, "error"));
        for (size_t d = 0; d < COUNT(dialects); d++) {
            run_ok("(%s) <bare >new", dialects[d]);
            assert_string_equal(predictions_of("new", ""), from_file);
            assert_string_equal(run_ok("kpredict - model <new").out, from_file);
            assert_string_equal(run_ok("cat new | kpredict - model").out, from_pipe);
        }
    }
}

static void a_pipe_is_answered_at_once(void **state)
{
    (void)state;
    const char *const starts[] = {"echo x,y >&$to", ":"};
    fit();
    write_file("spelt", "x,y\nNA,NA\n1,1\nNA,NA\n");
    for (size_t i = 0; i < COUNT(starts); i++)
        assert_string_equal(
            run_ok("coproc kpredict - model; to=${COPROC[1]}; %s; for row in , 1,1 ,; do echo $row >&$to;"
                   "read -t 60 -u ${COPROC[0]} answer; echo $answer; done; exec {to}>&-; wait",
                   starts[i])
                .out,
            predictions_of("spelt", ""));
}

static void runs_of_gaps_span_pieces(void **state)
{
    (void)state;
    fit();
    run_ok("gaps() { seq 100000 | sed 's/.*/,/'; }; { echo x,y; gaps; echo 1,1; gaps; } >new");
    assert_string_equal(run_ok("kpredict new model | uniq -c | awk '{print $1}'").out, "100000\n1\n");
    assert_string_equal(run_ok("cat new | kpredict - model | uniq -c | awk '{print $1}'").out, "100000\n1\n100000\n");
}

static void every_mode_keeps_in_step(void **state)
{
    (void)state;
    fit();
    write_file("new", "id,x,y\n#1,1,1\n#2,,\n,,\n#4,3,2\n");
    assert_string_equal(run_ok("kpredict --keep id new model | cut -d, -f1").out, "id\n#1\n#2\n\n#4\n");
    assert_string_equal(run_ok("kpredict --missing error --on-error blank new model | grep -nx ''").out, "2:\n3:\n");
    assert_string_equal(run_ok("kfit -q --method gp train gp; kpredict --samples 1 new gp | wc -l").out, "5\n");
    write_file("new", "x\n1\n\"\"\n\n3\n"); /* pandas quotes a lone gap */
    assert_string_equal(run_ok("kfit -q --ignore y train one; kpredict new one | wc -l").out, "3\n");
    assert_string_equal(
        run_ok("cd \"$SOURCE/tests/model/kept\"; sed '2s/[^,]//g' table.csv | kpredict - svc.model | wc -l").out,
        run_ok("sed 1d \"$SOURCE/tests/model/kept/table.csv\" | wc -l").out);
}

static void a_first_row_with_only_a_category_is_no_title(void **state)
{
    (void)state;
    const char *const rows[][2] = {{"red,,,\nblue,1,2,tall\n", "2\n"}, {"red,,,tall\n", "1\n"}};
    write_file("train", "colour,x,y,shape,z\nred,1,1,tall,2.5\nblue,2,5,flat,1\nred,3,2,flat,7\n");
    run_ok("kfit train model");
    for (size_t i = 0; i < COUNT(rows); i++) {
        write_file("new", rows[i][0]);
        assert_string_equal(run_ok("kpredict new model | wc -l").out, rows[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bare_separators_are_rows_of_gaps), cmocka_unit_test(a_pipe_is_answered_at_once),
        cmocka_unit_test(runs_of_gaps_span_pieces), cmocka_unit_test(every_mode_keeps_in_step),
        cmocka_unit_test(a_first_row_with_only_a_category_is_no_title)};
    return RUN_IN_FOLDER(tests);
}
