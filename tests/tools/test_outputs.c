/* An output appears whole or not at all, and never in an input's place. */
#include "support/shell.h"

#define LISTING "(ls -A kept; cksum kept/*)"

static int make_files(void **state)
{
    (void)state;
    run_ok("rm -rf kept; mkdir kept; cd kept; awk 'BEGIN {print \"x,label\"; for (i = 0; i < 600; i++) print i \",\" i "
           "%% 2}' >data;"
           "kfit data model; echo old >out; ln data hard; ln -s data soft");
    return 0;
}

static void a_full_disk_leaves_the_old_file(void **state)
{
    (void)state;
    const char *const commands[][2] = {
        {"kfit -c 2 data", "model"}, {"kpredict data model", "out"}, {"kgram data -o", "out"}};
    const char *before = run_ok(LISTING).out;
    for (size_t i = 0; i < COUNT(commands); i++) {
        run_refused("cannot write", "cd kept; ulimit -f 1; %s %s", commands[i][0], commands[i][1]);
        run_refused("No space left", "cd kept; %s /dev/full", commands[i][0]);
    }
    run_refused("No space left", "kmodel kept/model >/dev/full");
    run_refused("No such file", "kfit kept/data kept/nowhere/model");
    run_refused("is not a number", "(cat kept/data; echo x,1) | kpredict - kept/model kept/out");
    assert_string_equal(run_ok(LISTING).out, before);
}

static void a_signal_leaves_the_old_file(void **state)
{
    (void)state;
    const char *const commands[] = {"kpredict pipe kept/model kept/out", "kfit pipe kept/model"};
    const char *before = run_ok(LISTING).out;
    /* The output is open before the pipe is, and the pipe holds less than is written. */
    for (size_t i = 0; i < 2 * COUNT(commands); i++) {
        const int signal = i % 2 ? 9 : 2;
        assert_int_equal(run("rm -f pipe; mkfifo pipe; env --default-signal=INT %s & exec 3>pipe; seq -f %%g,1 20000 "
                             ">&3; kill -%d $!; wait $!",
                             commands[i / 2], signal)
                             .status,
                         128 + signal);
        assert_string_equal(run_ok(LISTING).out, before);
    }
}

static void no_tool_overwrites_its_input(void **state)
{
    (void)state;
    const char *const commands[] = {"kfit --force data data",     "kfit --force data hard",
                                    "kfit --force data soft",     "kfit --force - data <data",
                                    "kpredict data model ./data", "kpredict data model model",
                                    "kpredict data model >>data", "kgram data -o soft",
                                    "kgram out data -o hard",     "kmercer --kernel rbf --repair clip -o data data"};
    const char *before = run_ok(LISTING).out;
    for (size_t i = 0; i < COUNT(commands); i++)
        run_refused("is an input too", "cd kept; %s", commands[i]);
    run_refused("--force", "kfit kept/data kept/out");
    assert_string_equal(run_ok(LISTING).out, before);
}

static void pipes_and_links_are_written_through(void **state)
{
    (void)state;
    const char *expected = run_ok("kpredict kept/data kept/model").out;
    const char *const commands[] = {"kpredict data model /dev/stdout | cat",
                                    "mkfifo fifo; cat fifo & kpredict -q data model fifo; wait; test -p fifo",
                                    "ln -s out to; kpredict -q data model to; test -L to && cat out",
                                    "chmod 640 out; kpredict -q data model out; cat $(find out -perm 640)",
                                    "ln -s new dangling; kpredict -q data model dangling; test -L dangling && cat new",
                                    "gzip <data | kfit - - | gzip | kpredict <(gzip <data) -",
                                    "(head -9 data | gzip; tail -n +10 data | gzip) | kpredict - model"};
    for (size_t i = 0; i < COUNT(commands); i++)
        assert_string_equal(run_ok("cd kept; %s", commands[i]).out, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup(a_full_disk_leaves_the_old_file, make_files),
                                       cmocka_unit_test_setup(a_signal_leaves_the_old_file, make_files),
                                       cmocka_unit_test_setup(no_tool_overwrites_its_input, make_files),
                                       cmocka_unit_test_setup(pipes_and_links_are_written_through, make_files)};
    return RUN_IN_FOLDER(tests);
}
