/* What scripts written for libsvm rely on: its order of classes, and all that its tools take. */
#include "support/problem.h"

#include <string.h>

static const char *first_line_of(const char *command)
{
    return run_ok("%s > whole && head -n 1 whole", command).out;
}

static const char *label_line(const char *model)
{
    return run_ok("grep -E '^label ' %s", model).out;
}

static void classes_are_listed_as_svm_train_lists_them(void **state)
{
    (void)state;
    static const struct {
        size_t count;
        double labels[4];
    } sets[] = {{2, {-1, 1}}, {2, {1, -1}},    {2, {0, 1}},    {2, {1, 0}},        {2, {2, -1}},
                {2, {-1, 2}}, {3, {-1, 1, 0}}, {3, {3, 1, 2}}, {4, {7, -2, 90, 3}}};
    for (size_t k = 0; k < 2 * COUNT(sets); k++) {
        const problem data = make_problem((problem){240, 4, sets[k / 2].count, .seed = (unsigned)k});
        write_sparse(&data, sets[k / 2].labels, "rows");
        run_ok("%s rows > train && svm-train -b 1 train theirs && svm-predict -b 1 train theirs theirs.out",
               k % 2 ? "tac" : "cat");
        run_ok("kfit -b 1 --model-format libsvm train ours && kfit --probability train native && "
               "kfit -s 1 -n 0.2 --model-format libsvm train plain && kfit --method logistic train logistic");
        assert_string_equal(label_line("ours"), label_line("theirs"));
        assert_string_equal(label_line("plain"), label_line("theirs"));
        assert_string_equal(first_line_of("kpredict -b 1 train logistic"), first_line_of("cat theirs.out"));
        const char *printed = run_ok("kpredict -b 1 train native").out;
        assert_string_equal(printed, run_ok("svm-predict -q -b 1 train ours out && cat out").out);
        /* The folds differ, but swapped columns would differ by far more. */
        const grid ours = grid_in(printed, 1), theirs = grid_in(read_file("theirs.out"), 1);
        for (size_t i = 0; i < ours.rows * ours.columns; i++)
            if (i % ours.columns)
                assert_near(ours.values[i], theirs.values[i], 0.15);
    }
}

static void other_outputs_stay_sorted(void **state)
{
    (void)state;
    const problem data = make_problem((problem){90, 3, 3});
    write_sparse(&data, (const double[]){3, 1, 2}, "train");
    run_ok("kfit -b 1 train short && kfit --probability train long && cmp short long");
    assert_string_equal(first_line_of("kpredict --probability train short"),
                        "prediction,probability_1,probability_2,probability_3\n");
    assert_string_equal(json_string_value(json_at(json_in(run_ok("kmodel --json short").out), "classes.0")), "1");
    assert_string_equal(first_line_of("(cd \"$SOURCE/tests/model/kept\" && kpredict -b 1 table.csv probability.model)"),
                        run_ok("kmodel --json \"$SOURCE/tests/model/kept/probability.model\" | tr -d ' \\n\"' | "
                               "sed -E 's/.*classes:\\[([^]]*)\\].*/labels \\1\\n/; s/,/ /g'")
                            .out);
}

/* The second class to appear is in one early row, which a sample or a holdout could miss. */
static void the_order_is_that_of_the_whole_file(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { srand(1); for (i = 1; i <= 12000; i++) { x = rand();"
           "print (i == 1 ? 5 : i == 2 ? 9 : i < 3000 ? 2 : x < 0.5 ? 9 : 5), \"1:\" x, \"2:\" rand() } }' > train");
    static const char *const ways[] = {"", "--memory 400K", "--holdout 0.9"};
    for (size_t k = 0; k < COUNT(ways); k++) {
        run_ok("kfit --method logistic --nystrom 8 %s train model", ways[k]);
        assert_string_equal(first_line_of("kpredict -b 1 train model"), "labels 5 9 2\n");
    }
}

static void every_spelling_of_a_pair_is_read(void **state)
{
    (void)state;
    static const char *const edits[] = {"s/ ([0-9]):/ 0\\1:/g",
                                        "s/:/: /g",
                                        "s/:/:\\t /g",
                                        "s/ ([0-9]):/ +\\1:/g",
                                        "s/ ([0-9]):/\\t00\\1:/g",
                                        "s/:0.5/:0x1p-1/g",
                                        "s/ ([0-9]):/ 0\\1: /g; s/$/ \\r/"};
    write_file("plain", "1 1:1 2:3\n-1 1:0.5 3:20\n1 2:0.5\n-1 1:-2 2:1 3:4\n");
    run_ok("svm-train plain reference && kfit plain model");
    const char *right = run_ok("kpredict --decision plain model").out;
    for (size_t k = 0; k < COUNT(edits); k++) {
        run_ok("sed -E '%s' plain > odd && ! cmp -s plain odd && svm-train odd theirs && cmp theirs reference",
               edits[k]);
        run_ok("kfit odd ours && cmp ours model && gzip < odd | kfit - ours && cmp ours model");
        assert_string_equal(run_ok("kpredict --decision odd model").out, right);
    }
    run_refused("\"2:3\" is not a finite number", "printf '1 1:2\\n2 1: 2:3\\n' | kfit - refused");
    run_refused("\"nan\" is not a finite number", "printf '1 1:2\\n2 1: nan\\n' | kfit - refused");
    run_refused("feature 2: \"\" is not", "printf '1 1:2\\n2 1:1 2: \\n' | kfit - refused");
    run_refused(":3: \"x\" is not index:value", "printf '1 01:2\\n2 01:1\\n2 01:1 x\\n' | kfit - refused");
}

static void sparse_rows_and_times_of_day_are_told_apart(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        bool sparse;
    } files[] = {{"1 01:1 02:3\n-1 01:2 02:1\n", true},
                 {"1 01:10 02:30\n2 01:15 02:45\n", true},
                 {"1 03:10 07:30\n2 05:15\n", true},
                 {"1\n1\n1\n2 007:1\n", true},
                 {"ham 01:1 02:3\nspam 01:2 02:1\n", true},
                 {"1,3 01:1 02:3\n2 01:2\n", true},
                 {"1 08:30\n2 09:15\n", false},
                 {"1 08:30 17:00\n2 09:15 18:00\n", false},
                 {"n start\n1 01:30\n2 01:15\n", false},
                 {"1 01:30 a\n2 01:15 b\n", false},
                 {"1 01:30:00\n2 01:15:00\n", false}};
    for (size_t k = 0; k < COUNT(files); k++) {
        write_file("data", files[k].text);
        assert_contains(run_ok("kfit -q --method svc data - | sed -n 2p").out,
                        files[k].sparse ? "\"sparse\":true" : "\"sparse\":false");
    }
    run_refused("no column", "printf '2020-01-01 01:30\\n2020-01-02 1:15\\n' | kfit --method svc - refused");
    run_refused("--format libsvm", "(seq 300; echo 2 1:1 2:3) | kfit - refused");
}

static void an_unused_parameter_may_be_out_of_range(void **state)
{
    (void)state;
    static const char *const choices[] = {"", "-s 0", "-s 1", "-s 2", "-s 3", "-s 4", "-t 0", "-t 1", "-t 3"};
    static const char *const values[] = {"-c 0", "-c -1", "-n 0", "-n 2", "-p -1", "-g -1", "-d -1"};
    write_file("train", "1 1:1\n1 1:2\n2 1:3\n2 1:4\n");
    for (size_t k = 0; k < COUNT(choices) * COUNT(values); k++) {
        const char *choice = choices[k % COUNT(choices)], *value = values[k / COUNT(choices)];
        if (run("svm-train %s %s train theirs", value, choice).status) {
            run_refused("is not a", "kfit %s %s train refused", value, choice);
            continue;
        }
        assert_contains(run_ok("kfit %s %s train ours", value, choice).err, "is ignored");
        run_ok("kfit %s train without && cmp ours without", choice);
    }
    run_ok("kfit --nu 0 --method krr --cost 0 train ours && kfit -c 0 -c 2 train ours");
    run_refused("--nu", "kfit --nu 0 --method svdd train refused");
    run_refused("--nu", "kfit -s 0 -n half train refused");
}

static void a_model_needs_no_last_newline(void **state)
{
    (void)state;
    write_file("train", "1 1:1 2:0.25\n1 1:2\n2 1:3\n2 1:4 2:0.125\n");
    run_ok("svm-train train whole && svm-train -s 3 -p 9 train empty");
    const char *right = run_ok("kpredict --decision train whole").out;
    const outcome unended = run_ok("head -c -1 whole > model && kpredict -q --decision train model");
    assert_string_equal(unended.out, right);
    assert_string_equal(unended.err, "");
    assert_string_equal(run_ok("head -c -2 whole | kpredict --decision train -").out, right);
    assert_contains(run_ok("head -c -3 whole | kpredict -q train -").err, "if the file was cut");
    run_refused("cut short", "head -c -7 whole | kpredict train -");
    run_ok(
        "head -c -1 empty > model && svm-predict train model theirs && kpredict train model mine && cmp mine theirs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(classes_are_listed_as_svm_train_lists_them),
                                       cmocka_unit_test(other_outputs_stay_sorted),
                                       cmocka_unit_test(the_order_is_that_of_the_whole_file),
                                       cmocka_unit_test(every_spelling_of_a_pair_is_read),
                                       cmocka_unit_test(sparse_rows_and_times_of_day_are_told_apart),
                                       cmocka_unit_test(an_unused_parameter_may_be_out_of_range),
                                       cmocka_unit_test(a_model_needs_no_last_newline)};
    return RUN_IN_FOLDER(tests);
}
