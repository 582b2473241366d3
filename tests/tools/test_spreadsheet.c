/* Text that a spreadsheet would run gets an apostrophe in a .csv file, or where --spreadsheet says. */
#include "support/shell.h"

#include <string.h>

static void write_inputs(void)
{
    write_file("table", "=size,note,label\n1,@a,=1+1\n2,b,=1+1\n3,b,=1+1\n7,@a,fine\n8,b,fine\n9,b,fine\n");
    write_file("strings", "text,label\n=abc,x\n=abd,x\nxyz,y\nxyw,y\n");
    write_file("trials", "=a,loss\n0.1,5\n0.5,1\n0.9,7\n");
    run_ok("kfit --kernel linear table model && kfit --kernel 'spectrum(2)' strings strings.model");
}

static void every_writer_protects_a_csv_file(void **state)
{
    (void)state;
    const char *const writers[][2] = {{"kpredict $OPTION table model $TO", "=1+1"},
                                      {"kpredict $OPTION table model >$TO", "=1+1"},
                                      {"kpredict $OPTION --keep note table model $TO", "@a"},
                                      {"kpredict $OPTION --keep 1 table model $TO", "=size"},
                                      {"kpredict $OPTION --report table model >$TO", "=1+1"},
                                      {"kpredict $OPTION --importance table model $TO", "=size"},
                                      {"kfit $OPTION --cv 3 --cv-predictions $TO table", "=1+1"},
                                      {"kfit $OPTION --grid cost=1,2 --cv 3 --cv-predictions $TO table made", "=1+1"},
                                      {"kgram $OPTION --ignore note --keep note -o $TO table", "@a"},
                                      {"kmodel $OPTION --weights model >$TO", "=size"},
                                      {"kmodel $OPTION --points model >$TO", "=size"},
                                      {"kmodel $OPTION --points strings.model >$TO", "=ab"},
                                      {"ksuggest $OPTION --bounds =a=0:1 trials >$TO", "=a"}};
    write_inputs();
    for (size_t i = 0; i < COUNT(writers); i++) {
        const char *command = writers[i][0];
        run_ok("rm -f out.*; TO=out.txt; %s", command);
        run_ok("TO=out.csv OPTION=--spreadsheet=no; %s", command);
        assert_string_equal(read_file("out.csv"), read_file("out.txt"));
        assert_null(strchr(read_file("out.csv"), '\''));
        run_ok("TO=out.tsv OPTION=--spreadsheet; %s", command);
        assert_null(strstr(run_ok("TO=out.csv; %s", command).err, "spreadsheet"));
        assert_string_equal(read_file("out.csv"), read_file("out.tsv"));
        assert_contains(read_file("out.csv"), text_of("'%s", writers[i][1]));
        assert_string_equal(run_ok("tr -d \\' <out.csv").out, read_file("out.txt"));
        assert_int_equal(run("grep -E '(^|,)[=@]' out.csv").status, 1);
    }
}

static void only_formulas_count(void **state)
{
    (void)state;
    const char *const formulas[][2] = {
        {"=1+1", "'=1+1"},         {"+A1", "'+A1"},           {"-2+3", "'-2+3"},
        {"@SUM(A1)", "'@SUM(A1)"}, {"＝1+1", "'＝1+1"},       {"\" =1\"", "' =1"},
        {"\"\t=1\"", "'\t=1"},     {"\"\r=1\"", "\"'\r=1\""}, {"\"=IF(A1,\"\"a\"\")\"", "\"'=IF(A1,\"\"a\"\")\""}};
    const char *const harmless[] = {"-1", "+1", "-2.5e-3", "\"-1,5\"", "-5%", "\"-$1,200.50\"", "+", "-", "--", "a=b"};
    write_file("table", "x,label\n1,-1\n2,+1\n");
    run_ok("kfit table model");
    for (size_t i = 0; i < COUNT(formulas) + COUNT(harmless); i++) {
        const bool runs = i < COUNT(formulas);
        const char *cell = runs ? formulas[i][0] : harmless[i - COUNT(formulas)];
        write_file("new", text_of("x,id\n1,%s\n", cell));
        run_ok("kpredict --spreadsheet=no --keep id new model out.CSV");
        assert_string_equal(read_file("out.CSV"), text_of("id,prediction\n%s,-1\n", cell));
        run_ok("kpredict --keep id new model out.CSV");
        assert_string_equal(read_file("out.CSV"), text_of("id,prediction\n%s,-1\n", runs ? formulas[i][1] : cell));
    }
}

static void pipes_are_verbatim_unless_asked(void **state)
{
    (void)state;
    write_inputs();
    const outcome piped = run_ok("kpredict table model | cat");
    assert_string_equal(piped.out, "=1+1\n=1+1\n=1+1\nfine\nfine\nfine\n");
    assert_string_equal(run_ok("mkfifo pipe.csv; cat pipe.csv & kpredict -q table model pipe.csv; wait").out,
                        piped.out);
    assert_string_equal(run_ok("kpredict --spreadsheet table model | uniq").out, "'=1+1\nfine\n");
}

static void the_tools_read_their_own_escapes(void **state)
{
    (void)state;
    const char *const readers[] = {"kpredict --decision", "kpredict --report", "kplot confusion"};
    write_inputs();
    run_ok("kpredict --keep 1,2,3 table model kept.csv; kpredict --keep 1,2,3 table model kept.txt");
    assert_contains(read_file("kept.csv"), "'=size,note,label,prediction\n1,'@a,'=1+1,'=1+1\n");
    for (size_t i = 0; i < COUNT(readers); i++) {
        const outcome escaped = run_ok("%s - model <kept.csv", readers[i]),
                      plain = run_ok("%s - model <kept.txt", readers[i]);
        assert_string_equal(escaped.out, plain.out);
        assert_string_equal(escaped.err, plain.err);
    }
    run_ok("sed s/size/SIZE/ kept.csv | kpredict - model");
    run_ok("kfit --ignore =size,prediction kept.csv made");
    assert_contains(run_ok("kfit --spreadsheet table model").err, "--spreadsheet is ignored");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_writer_protects_a_csv_file), cmocka_unit_test(only_formulas_count),
        cmocka_unit_test(pipes_are_verbatim_unless_asked), cmocka_unit_test(the_tools_read_their_own_escapes)};
    return RUN_IN_FOLDER(tests);
}
