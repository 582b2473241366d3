/* What every tool does alike. */
#include "support/shell.h"

#include <string.h>

static int make_files(void **state)
{
    (void)state;
    write_file("data", "age,label\n1,a\n2,a\n8,b\n9,b\n");
    run_ok("kfit data model");
    return 0;
}

static void each_tool_explains_itself(void **state)
{
    (void)state;
    const char *const tools[][2] = {{"kfit", "data"},          {"kpredict", "data model"},
                                    {"kgram", "data -o gram"}, {"kmercer", "--kernel rbf data"},
                                    {"kmodel", "model"},       {"kplot", "boundary data model -o picture.svg"}};
    for (size_t i = 0; i < COUNT(tools); i++) {
        const char *name = tools[i][0], *version = run_ok("%s --version", name).out;
        assert_contains(run_ok("%s --help", name).out, "Examples\n  ");
        assert_contains(version, "BLAS core: ");
        assert_contains(version, "vector path: ");
        run_refused(text_of("%s: ", name), "%s", name);
        assert_string_equal(run_refused("threads\"?", "%s --thraeds 1", name).out, "");
        assert_string_equal(run_ok("%s -q %s", name, tools[i][1]).err, "");
        json_in(run_ok("%s %s --json --threads 1 --memory 512M --seed 1", name, tools[i][1]).out);
    }
}

static void mistakes_get_a_short_answer(void **state)
{
    (void)state;
    const char *const mistakes[][2] = {{"\"svc\"", "kfit --method scv data"},
                                       {"\"laplacian\"", "kfit --kernel laplacain data"},
                                       {"\"age\"", "kfit --ignore aeg data"},
                                       {"cost", "kfit data --cost"},
                                       {"cost", "kfit -c -1 data"},
                                       {"memory", "kfit --memory lots data"},
                                       {"-Z", "kfit -Z data"},
                                       {"one file too many", "kfit data model extra"},
                                       {"absent: No such file", "kfit absent"},
                                       {"DATA comes first", "kpredict model data"},
                                       {"DATA comes first", "kfit model data"},
                                       {"standard input", "kpredict --json - - <model"}};
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        const outcome result = run_refused(mistakes[i][0], "%s -q", mistakes[i][1]);
        size_t lines = 0;
        for (const char *c = result.err; *c; c++)
            lines += *c == '\n';
        assert_in_range(lines, 1, strstr(result.command, "--kernel") ? 3 : 2);
        assert_string_equal(result.out, "");
    }
}

static void an_ignored_option_gets_a_warning(void **state)
{
    (void)state;
    const outcome result = run_ok("kfit -q --json --lambda 2 data");
    assert_contains(result.err, "warning: --lambda is ignored");
    assert_contains(json_string_value(json_at(json_in(result.out), "warnings.0")), "--lambda");
    run_ok("cmp data.model model");
}

static void digits_are_as_asked(void **state)
{
    (void)state;
    assert_string_equal(run_ok("echo 0.1 | kgram --kernel 'x[1]' -").out, "0.10000000000000001\n");
    assert_string_equal(run_ok("echo 1.23456 | kgram --kernel 'x[1]' --digits 3 -").out, "1.23\n");
}

static void a_closed_pipe_is_quiet(void **state)
{
    (void)state;
    assert_string_equal(run("trap '' PIPE; seq 2000 >many; kgram -q many | head -1").err, "");
    assert_string_equal(run("seq 200000 >many; kpredict -q many model | head -1").err, "");
}

static void labels_stay_text(void **state)
{
    (void)state;
    write_file("odd", "\"x\033[2J\",label\n1,\"a,\"\"b\"\"\"\n9,\"c\033[1m\\\"\n");
    const outcome summary = run_ok("kfit odd model; kmodel model; kfit --target 3x odd || true");
    assert_null(strchr(text_of("%s%s", summary.out, summary.err), '\033'));
    assert_contains(summary.out, "c\\x1b[1m");
    assert_string_equal(run_ok("kpredict odd model").out, "\"a,\"\"b\"\"\"\nc\033[1m\\\n");
    json_t *report = json_in(run_ok("kmodel --json model").out);
    assert_string_equal(json_string_value(json_at(report, "classes.0")), "a,\"b\"");
    assert_string_equal(json_string_value(json_at(report, "classes.1")), "c\033[1m\\");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup(each_tool_explains_itself, make_files),
                                       cmocka_unit_test_setup(mistakes_get_a_short_answer, make_files),
                                       cmocka_unit_test_setup(an_ignored_option_gets_a_warning, make_files),
                                       cmocka_unit_test(digits_are_as_asked),
                                       cmocka_unit_test_setup(a_closed_pipe_is_quiet, make_files),
                                       cmocka_unit_test(labels_stay_text)};
    return RUN_IN_FOLDER(tests);
}
