/* Every method with every kind of point, through fit, save, load and predict. A kernel is all that a method sees, so
 * each kind must give what its Gram matrix does when that is handed over as precomputed. */
#include "support/primal.h"

#include <math.h>
#include <string.h>

enum { ROWS = 12 };

static const struct {
    const char *name, *options;
} methods[] = {
    {"svc", "tolerance=1e-9"},
    {"nu-svc", "tolerance=1e-9"},
    {"svr", "tolerance=1e-9 cost=1 epsilon=0.1"},
    {"nu-svr", "tolerance=1e-9 cost=1"},
    {"one-class", "tolerance=1e-9"},
    {"krr", "lambda=0.5"},
    {"lms", "rate=0.02"},
    {"perceptron", "average"},
    {"logistic", "lambda=0.5"},
    {"poisson", "lambda=0.5"},
    {"gp", "noise=0.3"},
    {"knn", "neighbors=3"},
    {"lwr", ""},
    {"pca", "components=2"},
    {"kmeans", "clusters=3"},
};

static const struct {
    const char *path, *kernel, *wrong_kernel, *refusal;
    bool has_features;
} inputs[] = {
    {"dense.csv", "rbf(0.3)", "spectrum", "string", true},
    {"sparse.svm", "laplacian(0.4)", "wl", "graph", true},
    {"strings.csv", "normalize(subsequence(2,0.7))", "wl", "graph", false},
    {"graphs", "normalize(random_walk(0.05))", "rbf", "numeric features", false},
};

static size_t label_of(size_t row)
{
    return row % 3;
}

/* Paths of different lengths, with labels that differ. */
static void write_graphs(void)
{
    const char *edges = "", *owners = "", *marks = "", *labels = "";
    for (size_t i = 0, node = 1; i < ROWS; i++) {
        for (size_t k = 0; k < 3 + i; k++, node++) {
            edges = k ? text_of("%s%zu, %zu\n%zu, %zu\n", edges, node - 1, node, node, node - 1) : edges;
            owners = text_of("%s%zu\n", owners, i + 1);
            marks = text_of("%s%zu\n", marks, (k * k + i * k / 2) % (2 + label_of(i)));
        }
        labels = text_of("%s%zu\n", labels, label_of(i));
    }
    run_ok("mkdir graphs");
    write_file("graphs/graphs_A.txt", edges);
    write_file("graphs/graphs_graph_indicator.txt", owners);
    write_file("graphs/graphs_node_labels.txt", marks);
    write_file("graphs/graphs_graph_labels.txt", labels);
}

static void write_inputs(void)
{
    const problem data = make_problem((problem){ROWS, 3, 3, .zeros = 0.2});
    const char *dense = "label,a,b,c\n", *strings = "label,text\n";
    for (size_t i = 0; i < ROWS; i++) {
        const double *x = data.x + 3 * i;
        char text[10] = {0};
        for (size_t k = 0; k < 9; k++)
            text[k] = "acgt"[(size_t)(1000 * fabs(x[k % 3]) / (double)(k + 1) + (double)i) % 4];
        data.y[i] = (double)label_of(i);
        dense = text_of("%s%zu,%g,%g,%g\n", dense, label_of(i), x[0], x[1], x[2]);
        strings = text_of("%s%zu,%s\n", strings, label_of(i), text);
    }
    write_file("dense.csv", dense);
    write_file("strings.csv", strings);
    write_sparse(&data, NULL, "sparse.svm");
    write_graphs();
}

static const char *options_for(size_t method, const char *kernel)
{
    return text_of("method=%s scale=none kernel=%s %s", methods[method].name, kernel, methods[method].options);
}

static grid outputs_from(const char *path, size_t method, const char *kernel)
{
    assert_string_equal(json_string_value(json_at(fit_file(path, options_for(method, kernel)), "method")),
                        methods[method].name);
    const grid outputs = grid_in(predictions_of(path, "decision"), 0);
    bool varies = false;
    assert_int_equal(outputs.rows, ROWS);
    for (size_t i = 1; i < ROWS; i++)
        varies |= fabs(cell(outputs, i, outputs.columns - 1) - cell(outputs, 0, outputs.columns - 1)) > 1e-4;
    if (!varies)
        fail_msg("%s on %s is constant", methods[method].name, path);
    return outputs;
}

static void assert_refused(const char *path, size_t method, const char *kernel, const char *words)
{
    const char *talk = talk_of_fit(path, options_for(method, kernel));
    assert_contains(talk + strlen(last_talk()), "error: ");
    assert_contains(talk + strlen(last_talk()), words);
}

static void check_pairing(size_t input, size_t method)
{
    const char *path = inputs[input].path, *kernel = inputs[input].kernel;
    assert_refused(path, method, inputs[input].wrong_kernel, inputs[input].refusal);
    if (!strcmp(methods[method].name, "lwr")) {
        assert_refused("gram.svm", method, "precomputed", "lwr fits a plane");
        if (inputs[input].has_features)
            outputs_from(path, method, kernel);
        else
            assert_refused(path, method, kernel, "lwr fits a plane");
        return;
    }
    const grid found = outputs_from(path, method, kernel), expected = outputs_from("gram.svm", method, "precomputed");
    assert_int_equal(found.columns, expected.columns);
    for (size_t i = 0; i < ROWS; i++)
        for (size_t c = 1; c < found.columns; c++)
            if (!(fabs(cell(found, i, c) - cell(expected, i, c)) < 1e-5))
                fail_msg("%s on %s, row %zu: %.12g against %.12g", methods[method].name, path, i + 1, cell(found, i, c),
                         cell(expected, i, c));
}

static void each_kind_gives_what_its_gram_matrix_does(void **state)
{
    (void)state;
    write_inputs();
    for (size_t input = 0; input < COUNT(inputs); input++) {
        run_ok("kgram --kernel '%s' --output-format libsvm %s > gram.svm", inputs[input].kernel, inputs[input].path);
        for (size_t method = 0; method < COUNT(methods); method++)
            check_pairing(input, method);
    }
    fit_file("gram.svm", "method=gp kernel=precomputed");
    assert_contains(predictions_of("gram.svm", "std"), "--std needs K(z,z)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_kind_gives_what_its_gram_matrix_does)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
