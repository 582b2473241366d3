/* What kpredict prints. */
#include "support/problem.h"
#include "support/vector_paths.h"

#include <math.h>
#include <string.h>

/* Fits `model` to train.csv, and returns the 60 other rows that it leaves in test.csv. */
static problem fit(problem *train, const char *options)
{
    problem test = *train = make_problem(*train);
    test.rows = 60;
    test = make_problem(test);
    write_table(train, "train.csv");
    write_table(&test, "test.csv");
    run_ok("kfit %s %s train.csv model", table_options(train), options);
    return test;
}

static grid predict(const char *options, const char *header)
{
    const char *out = run_ok("kpredict %s test.csv model", options).out;
    assert_string_equal(text_of("%.*s", (int)strcspn(out, "\n"), out), header);
    const grid rows = grid_in(out, 1);
    assert_int_equal(rows.rows, 60);
    return rows;
}

static size_t largest(const double *values, size_t count)
{
    size_t best = 0;
    for (size_t k = 1; k < count; k++)
        best = values[k] > values[best] ? k : best;
    return best;
}

static void decisions_are_the_expansion_and_classes_their_vote(void **state)
{
    (void)state;
    problem train = {150, 4, 3, {RBF, 0.4}};
    const problem test = fit(&train, "");
    const shown_model model = show_model("model", train.rows);
    const double *gram = plain_gram(&test, &train);
    const grid pairs = predict("--decision", "prediction,decision_0_1,decision_0_2,decision_1_2");
    const grid classes = predict("--decision=class", "prediction,decision_0,decision_1,decision_2");
    for (size_t i = 0; i < test.rows; i++) {
        double votes[3] = {0};
        for (size_t o = 0; o < 3; o++) {
            const double f = plain_expansion(&model, o, gram + i * train.rows, train.rows) + model.bias[o];
            assert_near(cell(pairs, i, 1 + o), f, 1e-12);
            votes[f > 0 ? 1 + (o > 0) : o / 2]++;
        }
        assert_near(cell(pairs, i, 0), (double)largest(votes, 3), 0);
        for (size_t c = 0; c < 3; c++)
            assert_near(cell(classes, i, 1 + c), votes[c], 1.0 / 3);
    }
}

static void several_targets_get_a_column_each(void **state)
{
    (void)state;
    problem train = {50, 3, 0, {RBF, 0.4}, .targets = 2};
    const problem test = fit(&train, "--method krr");
    const shown_model model = show_model("model", train.rows);
    const double *gram = plain_gram(&test, &train);
    const grid rows = predict("--keep x2,y1", "x2,y1,prediction_y1,prediction_y2");
    for (size_t i = 0; i < test.rows; i++) {
        assert_true(cell(rows, i, 0) == test.x[3 * i + 1] && cell(rows, i, 1) == test.y[2 * i]);
        for (size_t o = 0; o < 2; o++)
            assert_near(cell(rows, i, 2 + o),
                        plain_expansion(&model, o, gram + i * train.rows, train.rows) + model.bias[o], 1e-12);
    }
}

/* Bisection puts rows on the boundary, where single precision cannot tell the side. */
static void classes_are_the_same_with_and_without_decisions(void **state)
{
    (void)state;
    static const char *const methods[] = {"svc -c 100", "krr --classify --lambda 1e-3", "one-class"};
    for (size_t m = 0; m < COUNT(methods); m++) {
        problem train = {200, 3, 3, {RBF, 0.5}};
        problem test = fit(&train, text_of("--method %s", methods[m]));
        double from = 0, width = 8;
        for (int round = 0; round < 7; round++) {
            width /= 59;
            for (size_t i = 0; i < test.rows; i++)
                for (size_t k = 0; k < 3; k++)
                    test.x[3 * i + k] = (k == 1 ? -1 : 1) * (from - 4 + (double)i * width);
            write_table(&test, "test.csv");
            use_vector_path((size_t)round % vector_path_count());
            const grid exact = grid_in(run_ok("kpredict --decision test.csv model").out, 1);
            const grid quick = grid_in(run_ok("kpredict test.csv model").out, 0);
            size_t change = 0;
            for (size_t i = 0; i < test.rows; i++) {
                assert_near(quick.values[i], cell(exact, i, 0), 0);
                change = i && quick.values[i] != quick.values[i - 1] ? i : change;
            }
            assert_true(change > 0);
            from += (double)(change - 1) * width;
        }
        use_vector_path(vector_path_count() - 1);
    }
}

static void probabilities_sum_to_1_and_choose_the_class(void **state)
{
    (void)state;
    problem train = {200, 4, 4, {RBF, 0.3}};
    fit(&train, "--probability");
    const grid rows = predict("--probability", "prediction,probability_0,probability_1,probability_2,probability_3");
    for (size_t i = 0; i < rows.rows; i++) {
        const double *p = rows.values + i * rows.columns + 1;
        assert_true(p[0] > 0 && p[1] > 0 && p[2] > 0 && p[3] > 0);
        assert_near(p[0] + p[1] + p[2] + p[3], 1, 1e-12);
        assert_near(cell(rows, i, 0), (double)largest(p, 4), 0);
    }
    run_refused("no probabilities", "kfit --target y1 train.csv model && kpredict --probability test.csv model");
}

static void a_probability_rises_with_its_decision(void **state)
{
    (void)state;
    static const char *const methods[][2] = {{"svc", "0"}, {"nu-svc", "0"}, {"one-class", "-1"}};
    for (size_t m = 0; m < COUNT(methods); m++) {
        problem train = {300, 4, 2, {RBF, 0.1}};
        fit(&train, text_of("--probability --method %s", methods[m][0]));
        const grid rows = predict("--decision --probability",
                                  text_of("prediction,decision,probability_%s,probability_1", methods[m][1]));
        for (size_t i = 0; i < rows.rows; i++)
            for (size_t j = 0; j < rows.rows; j++)
                assert_true(cell(rows, i, 1) <= cell(rows, j, 1) || cell(rows, i, 3) >= cell(rows, j, 3));
    }
}

/* The model is f(x) = x, towards class b. */
static void fit_a_threshold(void)
{
    write_file("train.csv", "x,class\n-1,a\n1,b\n");
    run_ok("kfit --scale none --kernel linear train.csv model");
}

static void class_scores_are_as_counted_by_hand(void **state)
{
    (void)state;
    fit_a_threshold();
    write_file("test.csv", "class,x\na,-2\na,-1\na,1\nb,1\nb,-1.5\nb,3\nb,4\n,5\n");
    json_t *report = json_in(run_ok("kpredict --json test.csv model").out);
    static const struct {
        const char *path;
        double value;
    } facts[] = {{"rows", 8},          {"accuracy", 5.0 / 7}, {"balanced_accuracy", (2.0 / 3 + 3.0 / 4) / 2},
                 {"auc", 9.5 / 12},    {"confusion.0.0", 2},  {"confusion.0.1", 1},
                 {"confusion.1.0", 1}, {"confusion.1.1", 3}};
    for (size_t k = 0; k < COUNT(facts); k++)
        assert_near(number_at(report, facts[k].path), facts[k].value, 1e-15);
    assert_string_equal(run_ok("kpredict test.csv model out").out, "Accuracy = 71.4286% (5/7) (classification)\n");
    assert_string_equal(read_file("out"), "a\na\nb\nb\na\nb\nb\nb\n");
}

/* The model is f(x) = x / 2. */
static void value_scores_are_as_counted_by_hand(void **state)
{
    (void)state;
    write_file("test.csv", "x,y\n2,2\n4,2\n6,5\n");
    run_ok("printf 'x,y\\n1,1\\n' | kfit --method krr --no-intercept --scale none --kernel linear - model");
    json_t *report = json_in(run_ok("kpredict --json test.csv model").out);
    assert_near(number_at(report, "rmse"), sqrt(5.0 / 3), 1e-14);
    assert_near(number_at(report, "mae"), 1, 1e-14);
    assert_near(number_at(report, "r2"), 1 - 5.0 / 6, 1e-14);
}

static void kept_columns_stay_text_under_their_names(void **state)
{
    (void)state;
    fit_a_threshold();
    write_file("test.csv", ",note,x\n007,\"a, \"\"b\"\"\",2\n");
    assert_string_equal(run_ok("kpredict --keep note --decision test.csv model").out,
                        "note,prediction,decision\n\"a, \"\"b\"\"\",b,2\n");
    assert_string_equal(run_ok("kpredict --keep 1 test.csv model").out, ",prediction\n007,b\n");
    run_refused("note", "kpredict --keep nose test.csv model");
}

static void a_bad_row_stops_it_or_is_left_blank(void **state)
{
    (void)state;
    static const char *const bad_rows[] = {"4o", "1,2,3", "1e300"};
    write_file("train.csv", "x,class\n-1,a\n1,b\n");
    run_ok("kfit --scale none --kernel 'poly(3,1,0)' train.csv model");
    for (size_t k = 0; k < COUNT(bad_rows); k++) {
        write_file("test.csv", text_of("x\n1\n-1\n%s\n2\n", bad_rows[k]));
        assert_string_equal(run_refused(k < 2 ? "test.csv:4" : "row 3", "kpredict test.csv model").out, "b\na\n");
        const outcome blank = run_ok("kpredict --on-error blank test.csv model");
        assert_string_equal(blank.out, "b\na\n\nb\n");
        assert_contains(blank.err, "left blank");
    }
    assert_string_equal(run_ok("echo x | kpredict - model").out, "");
}

static void it_answers_while_its_input_pauses(void **state)
{
    (void)state;
    static const char *const talks[][3] = {{"x,class\\n-1,0\\n1,1", "x\\n2", "-2"},
                                           {"0 1:-1\\n1 1:1", "0 1:2", "0 1:-2"}};
    for (size_t k = 0; k < COUNT(talks); k++)
        assert_string_equal(
            run_ok("printf '%s\\n' | kfit -q -t 0 - model; coproc kpredict - model; pid=$COPROC_PID; in=${COPROC[1]}\n"
                   "for rows in '%s' '%s'; do printf '%%b\\n' \"$rows\" >&$in; read -r -t 60 -u ${COPROC[0]} || exit "
                   "1; echo $REPLY; done\n"
                   "exec {in}>&-; wait $pid",
                   talks[k][0], talks[k][1], talks[k][2])
                .out,
            "1\n0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(decisions_are_the_expansion_and_classes_their_vote),
                                       cmocka_unit_test(several_targets_get_a_column_each),
                                       cmocka_unit_test(classes_are_the_same_with_and_without_decisions),
                                       cmocka_unit_test(probabilities_sum_to_1_and_choose_the_class),
                                       cmocka_unit_test(a_probability_rises_with_its_decision),
                                       cmocka_unit_test(class_scores_are_as_counted_by_hand),
                                       cmocka_unit_test(value_scores_are_as_counted_by_hand),
                                       cmocka_unit_test(kept_columns_stay_text_under_their_names),
                                       cmocka_unit_test(a_bad_row_stops_it_or_is_left_blank),
                                       cmocka_unit_test(it_answers_while_its_input_pauses)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
