/* An output appears whole or not at all, never in the place of data or a model, and no more open than its data. */
#include "support/shell.h"

#include <signal.h>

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

static void an_error_in_the_report_leaves_every_file(void **state)
{
    (void)state;
    const char *const commands[] = {
        "kfit -c 2 data model",
        "kfit --json -c 2 data model",
        "kpredict data model out",
        "kgram --json data -o out",
        "kfit --cv 3 --cv-predictions out data",
        "kpredict --importance --json data model out",
        "kmercer --kernel rbf --repair clip -o out data",
        "kplot confusion --json -o new.svg data model",
        "kfit --grid cost=1,2 --scores out --cv-predictions held --save-scale ranges data model"};
    const char *before = run_ok(LISTING).out;
    for (size_t i = 0; i < COUNT(commands); i++) {
        run_refused("No space left", "cd kept; %s >/dev/full", commands[i]);
        assert_string_equal(run_ok(LISTING).out, before);
    }
    run_refused("No space left", "cd kept; kfit --grid cost=1,2 --scores out data /dev/full");
    assert_string_equal(run_ok(LISTING).out, before);
}

static void a_closed_pipe_loses_no_file(void **state)
{
    (void)state;
    const outcome ended = run("cd kept; exec 3> >(true); wait $!; kfit data new >&3; exit $?");
    assert_int_equal(ended.status, 128 + SIGPIPE);
    run_ok("cmp kept/new kept/model");
    run_ok("cd kept; exec 3> >(true); wait $!; kpredict --report data model out >&3; kpredict data model | cmp - out");
}

static void make_victims(void)
{
    run_ok("rm -rf victims; mkdir victims; cd victims; printf 'x,z,label\\n1,2,a\\n2,5,b\\n4,1,a\\n3,3,b\\n5,0,a\\n' "
           ">table;"
           "tail -n +2 table >headless; tr , ' ' <headless >spaced; tr , '\\t' <table >tabs; gzip <table >packed;"
           "cut -d, -f1,2 headless >numbers; tr , ' ' <numbers >spaced_numbers; cut -d, -f1 table >column;"
           "cut -d, -f3 table >labels; printf '1 1:2 2:3\\n1 1:2 2:3\\n-1 2:1\\n' >sparse; head -1 sparse >one_row;"
           "printf '>a\\nACGT\\n>b\\nACGT\\n' >fasta; printf 'x,z,score\\n1,2,3\\n4,5,6\\n' >scored;"
           "printf 'prediction,x\\n1,2\\n3,4\\n' >leading; printf '1,2\\n3,4\\n' >square; printf 'Dear "
           "all,\\nhello\\n' >prose;"
           "printf '@relation r\\n@attribute x numeric\\n@data\\n1\\n2\\n' >arff; kgram --features --kernel linear "
           "--output-format npy numbers >array; kfit table native; kfit --model-format libsvm sparse libsvm;"
           "head -40 ../kept/data >../few");
}

static void data_and_models_survive_every_output(void **state)
{
    (void)state;
    const char *const writers[] = {"kfit few",
                                   "kpredict few kept/model",
                                   "kpredict --importance few kept/model",
                                   "kgram few -o",
                                   "kmercer --kernel rbf few --repair clip -o",
                                   "kplot gram few -o",
                                   "kfit --cv 2 few --cv-predictions",
                                   "kfit few made --grid cost=1,2 --scores",
                                   "kfit few made --save-scale"};
    make_victims();
    for (size_t i = 0; i < COUNT(writers); i++) {
        run_ok("for file in victims/*; do case %zu$file in 0*native | 0*libsvm) continue; esac; cp $file to.svg;"
               "%s to.svg 2>said; [ $? = 2 ] && grep 'to.svg exists' said && cmp $file to.svg || "
               "{ echo $file >&2; exit 1; }; done",
               i, writers[i]);
        run_ok("cp victims/table to.svg; %s to.svg --force && ! cmp to.svg victims/table", writers[i]);
    }
}

/* Within a kind, each command may replace what any of them wrote. */
static void earlier_output_is_replaced(void **state)
{
    (void)state;
    const char *const kinds[][10] = {
        {"kpredict few kept/model", "kpredict few values", "kpredict places cities", "kpredict -b 1 few chances",
         "kpredict --keep x --probability --explain few chances", "kpredict --importance few kept/model",
         "kpredict few components", "kpredict --interval 0.9 few values", "kpredict --decision places cities"},
        {"kpredict pairs both", "kpredict --explain pairs both"},
        {"kgram few -o", "kgram places -o", "kgram --output-format npy few -o", "kgram --output-format libsvm few -o",
         "kgram --keep label few -o", "kmercer --kernel rbf --repair flip few -o"},
        {"kgram <(head -5 few) few -o", "kgram <(head -9 few) few --kernel linear -o"},
        {"kgram --features --kernel 'poly(2)' few -o",
         "kgram --features --kernel 'poly(2,2)' --output-format npy few -o"},
        {"kgram --features --nystrom 3 few -o", "kgram --features --fourier 8 few -o"},
        {"kfit few made --tune --scores", "kfit few made --grid gamma=1,2 --scores",
         "kfit few made --kernel matern --grid length=1,2 --scores"},
        {"kfit few --cv 2 --cv-predictions", "kfit places --cv 2 --cv-details --cv-predictions"},
        {"kfit few made --save-scale", "kfit pairs made --save-scale"},
        {"kplot gram few -o", "kplot confusion few kept/model -o"}};
    write_file("places", "x,label\n1,New York\n2,New York\n8,\"Rome, GA\"\n9,\"Rome, GA\"\n");
    run_ok("head -40 kept/data >few; awk -F, '{print $0 \",\" (NR > 1 ? $1 * 1.5 : \"y\")}' few >pairs;"
           "kfit --method gp few values; kfit places cities; kfit --probability few chances;"
           "kfit --method pca few components; kfit --method krr --target label,y pairs both");
    for (size_t k = 0; k < COUNT(kinds); k++)
        for (size_t i = 0; kinds[k][i]; i++) {
            run_ok("rm -f earlier.svg; %s earlier.svg", kinds[k][i]);
            for (size_t j = 0; kinds[k][j]; j++)
                run_ok("cp earlier.svg to.svg; %s to.svg # after %s", kinds[k][j], kinds[k][i]);
        }
}

static void outputs_are_no_more_open_than_their_data(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"kfit data new", "644"},
        {"umask 002; kfit data new", "644"},
        {"chmod 444 data; kfit data new", "644"},
        {"umask 077; kfit data new", "600"},
        {"chmod 640 data; kfit data new", "640"},
        {"chmod 600 data; kfit data new", "600"},
        {"chmod 600 data; kfit - new <data", "600"},
        {"chmod 600 data; kfit data - >new", "600"},
        {"chmod 600 data; kfit --nystrom 9 - new <data", "600"},
        {"cat data | kfit --nystrom 9 - new", "644"},
        {"chmod 600 data; kfit --cv 2 --cv-predictions new data", "600"},
        {"chmod 600 data; kpredict --keep x data model new", "600"},
        {"chmod 600 model; kpredict data model new", "644"},
        {"cut -d, -f1 data >x; cut -d, -f2 data >y; chmod 600 y; kfit --labels y x new", "600"},
        {"cp data more; chmod 640 more; kfit --class a=data --class b=more new", "640"},
        {"cp model new; chmod 666 new; chmod 640 data; kfit data new", "660"},
        {"cp model new; chmod 664 new; kfit data new", "664"},
        {"cp model new; chmod 600 new; kfit data new", "600"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(run_ok("set -e; cd kept; umask 022; rm -f new; chmod 644 data model; { %s; } >&2; "
                                   "stat --printf %%a new",
                                   cases[i][0])
                                .out,
                            cases[i][1]);
    if (!run("chgrp $(id -G | tr ' ' '\\n' | tail -n +2 | tail -1 | grep . || echo 12345) kept/data").status)
        assert_string_equal(run_ok("cd kept; umask 022; chmod 640 data; kfit -q data other; stat -c %%a other").out,
                            "600\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup(an_error_in_the_report_leaves_every_file, make_files),
                                       cmocka_unit_test_setup(a_closed_pipe_loses_no_file, make_files),
                                       cmocka_unit_test_setup(data_and_models_survive_every_output, make_files),
                                       cmocka_unit_test_setup(earlier_output_is_replaced, make_files),
                                       cmocka_unit_test_setup(outputs_are_no_more_open_than_their_data, make_files),
                                       cmocka_unit_test_setup(a_full_disk_leaves_the_old_file, make_files),
                                       cmocka_unit_test_setup(a_signal_leaves_the_old_file, make_files),
                                       cmocka_unit_test_setup(no_tool_overwrites_its_input, make_files),
                                       cmocka_unit_test_setup(pipes_and_links_are_written_through, make_files)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
