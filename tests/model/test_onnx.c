/* The file that kmodel --onnx writes, or refuses to. python/tests/test_onnx.py runs the graphs. */
#include "support/shell.h"

#define KEPT "\"$SOURCE\"/tests/model/kept/"

static void what_cannot_be_held_is_named_and_leaves_no_file(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {{"auto-text", "column \"review\", which is text"},
                                              {"string", "which is text or a sequence"},
                                              {"graph", "a model of graphs"},
                                              {"precomputed", "a precomputed kernel"},
                                              {"knn", "the method knn"},
                                              {"lwr", "the method lwr"}};
    for (size_t k = 0; k < COUNT(refusals); k++)
        run_refused(refusals[k][1], "mkdir -p empty && kmodel --onnx empty/out " KEPT "%s.model", refusals[k][0]);
    run_ok("printf '1 1:1 300000000:1\\n-1 2:1\\n' > wide.svm && kfit -q wide.svm wide.model");
    run_refused("more than 2 GB", "kmodel --onnx empty/out wide.model");
    run_refused("one of", "kmodel --onnx empty/out --json " KEPT "svc.model");
    run_refused("no --member", "kmodel --onnx empty/out --member 1 " KEPT "svc.model");
    assert_string_equal(run_ok("ls -A empty").out, "");
}

static void only_an_earlier_graph_is_replaced(void **state)
{
    (void)state;
    run_ok("cp " KEPT "svc.model " KEPT "krr.model " KEPT "table.csv .");
    run_ok("kmodel --onnx out krr.model && kmodel --onnx out svc.model && kmodel --onnx - svc.model | cmp - out");
    run_refused("is an input too", "kmodel --onnx svc.model svc.model");
    run_refused("is a model", "kmodel --onnx krr.model svc.model");
    run_refused("is not an ONNX graph", "kmodel --onnx table.csv svc.model");
    run_ok("kmodel --force --onnx table.csv svc.model && cmp table.csv out");
}

/* Both hold training rows. */
static void the_graph_is_as_private_as_the_model(void **state)
{
    (void)state;
    const char *modes = run_ok("umask 022; install -m 600 " KEPT "svc.model private; install -m 644 private public; "
                               "kmodel --onnx a private; kmodel --onnx - private > b; kmodel --onnx c public; "
                               "stat -c %%a a b c")
                            .out;
    assert_string_equal(modes, "600\n600\n644\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_cannot_be_held_is_named_and_leaves_no_file),
                                       cmocka_unit_test(only_an_earlier_graph_is_replaced),
                                       cmocka_unit_test(the_graph_is_as_private_as_the_model)};
    return RUN_IN_FOLDER(tests);
}
