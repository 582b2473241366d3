/* ARFF, FASTA and graph folders. */
#include "support/library.h"

#define ARFF "@relation r\n@attribute x numeric\n@attribute k {1,2}\n@attribute class {a,b}\n@data\n"

static void arff_declarations_count(void **state)
{
    (void)state;
    const char *const faults[][2] = {{ARFF "1,1,a\n2,3,b\n", "data:7: column \"k\": \"3\" is not among"},
                                     {ARFF "x,1,a\n", "not a finite number"},
                                     {ARFF "1,1\n", "fewer values"},
                                     {ARFF "{3 1}\n", "index"},
                                     {"@relation r\n@attribute x real\n", "before @data"}};
    write_file("data", ARFF "1,1,a\n?,2,b % note\n");
    const char *talk = talk_of_fit("data", "");
    assert_contains(talk, "\"features\": 4");
    assert_contains(talk, "\"rows\": 2");
    for (size_t i = 0; i < COUNT(faults); i++) {
        write_file("data", faults[i][0]);
        assert_contains(cells_of("data", ""), faults[i][1]);
    }
}

static void fasta_records_span_lines_and_pauses(void **state)
{
    (void)state;
    write_file("data", "; note\n>s1 first one yes\r\nACGT\r\nAC\r\n\r\n>s2 no \nTTTT\nGG\n>yes\nACGTA");
    assert_string_equal(cells_of("data", ""), "label|sequence|id|\nyes|ACGTAC|s1|\nno|TTTTGG|s2|\nyes|ACGTA|yes|\n");
    assert_contains(talk_of_fit("data", ""), "normalize(spectrum(3))");
    assert_string_equal(run_ok("while IFS= read -r line || [ \"$line\" ]; do echo \"$line\"; sleep 0.03; done <data |"
                               "kpredict --decision - model | sed 1d")
                            .out,
                        predictions_of("data", "decision"));
}

static void graph_folders(void **state)
{
    (void)state;
    /* A path of three nodes and an edge. Pairs of nodes with equal labels: 5, 2 and 4. */
    const char *const make = "rm -rf g; mkdir g; cd g; printf '1, 2\\n2, 1\\n2, 3\\n4, 5\\n' >G_A.txt;"
                             "printf '%s\\n' 1 1 1 2 2 >G_graph_indicator.txt; printf '%s\\n' 1 -1 >G_graph_labels.txt;"
                             "printf '%s\\n' 0 7 0 7 7 >G_node_labels.txt";
    const char *const same[] = {":", "gzip *", "sed -i 's/$/\\r/; 1s/^/\\xef\\xbb\\xbf/; G' *", "sed -i 's/, /\\t/' *"};
    const char *const faults[][2] = {{"rm G_A.txt", "no NAME_A.txt"},
                                     {": >G_graph_labels.txt", "is empty"},
                                     {"echo 3,4 >>G_A.txt", "G_A.txt:5: the edge joins nodes of two graphs"},
                                     {"echo 5,6 >>G_A.txt", "from 1 to 5"},
                                     {"echo 1 >>G_node_labels.txt", "6 labels"},
                                     {"echo 1 >>G_graph_labels.txt", "graph 3 has no node"}};
    for (size_t i = 0; i < COUNT(same); i++)
        assert_string_equal(run_ok("%s; %s; kgram --kernel 'wl(0)' .", make, same[i]).out, "5,2\n2,4\n");
    for (size_t i = 0; i < COUNT(faults); i++) {
        run_ok("%s; %s", make, faults[i][0]);
        assert_contains(cells_of("g", ""), faults[i][1]);
    }
}

#define TWO_GRAPHS                                                                                                     \
    "rm -rf g; mkdir g; cd g; printf '1, 2\\n2, 3\\n4, 5\\n' >G_A.txt; printf '%%s\\n' 1 1 1 2 2 "                     \
    ">G_graph_indicator.txt;"

/* Pairs of nodes that agree in both columns: 3, 2 and 4. The second folder lists the same graphs in the other order. */
static void node_labels_may_have_several_columns(void **state)
{
    (void)state;
    assert_string_equal(
        run_ok(TWO_GRAPHS "printf '%%s\\n' '0, 1' '1, 0' '0, 0' 1,0 '1 0' >G_node_labels.txt; kgram --kernel 'wl(0)' .")
            .out,
        "3,2\n2,4\n");
    run_ok("rm -rf h; mkdir h; cd h; printf '1,2\\n3,4\\n4,5\\n' >H_A.txt; printf '%%s\\n' 1 1 2 2 2 "
           ">H_graph_indicator.txt;"
           "printf '%%s\\n' 1,0 1,0 0,1 1,0 0,0 >H_node_labels.txt");
    assert_string_equal(run_ok("kgram --kernel 'wl(0)' g h").out, "2,3\n4,2\n");
    run_refused("G_node_labels.txt:5: \"1\" is not 2 whole numbers", "sed -i '$s/.*/1/' g/G_node_labels.txt; kgram g");
}

/* K is [9 6; 6 4], so ridge regression of (12, 8) with lambda 13 gives half of it back. */
static void graph_attributes_are_values_to_fit(void **state)
{
    (void)state;
    const char *const fit = "kfit --kernel 'wl(0)' --lambda 13 --no-intercept";
    run_ok(TWO_GRAPHS "printf '12\\n8\\n' >G_graph_attributes.txt; %s . ../model", fit);
    assert_grids_near(grid_in(run_ok("kpredict g model").out, 0), grid_in("6\n4\n", 0), 1e-9);
    assert_contains(run_ok("kpredict g model").err, "rmse");
    run_ok("printf '12, 3\\n8, 2\\n' >g/G_graph_attributes.txt; %s g model", fit);
    assert_grids_near(grid_in(run_ok("kpredict g model | tail -2").out, 0), grid_in("6,1.5\n4,1\n", 0), 1e-9);

    const outcome both = run_ok("printf 'a\\nb\\n' >g/G_graph_labels.txt; kfit g model");
    assert_contains(both.err, "G_graph_attributes.txt is not used");
    assert_contains(both.out, "2 classes: a, b");
    assert_contains(both.out, "1, from graph");
    run_ok("%s --target attribute2 g model", fit);
    assert_grids_near(grid_in(run_ok("kpredict g model").out, 0), grid_in("1.5\n1\n", 0), 1e-9);
    run_ok("rm g/G_graph_[al]*; kpredict g model");
    run_refused("has 1 lines, but there are 2 graphs", "echo 1 >g/G_graph_attributes.txt; kfit g model");
    run_refused("txt:2: 2 values", "echo 1,2 >>g/G_graph_attributes.txt; kfit g model");
    run_refused("txt:2: \"x\" is not a finite", "printf '1\\nx' >g/G_graph_attributes.txt; kfit g model");
}

static void a_file_that_goes_unused_gets_a_note(void **state)
{
    (void)state;
    const char *const unused[] = {"edge_labels.txt", "edge_attributes.txt", "node_attributes.txt.gz"};
    assert_string_equal(
        run_ok(TWO_GRAPHS "seq 5 >G_node_labels.txt; touch README.txt G_label_readme.txt; kgram --kernel 'wl(0)' .")
            .err,
        "");
    for (size_t i = 0; i < COUNT(unused); i++)
        assert_contains(run_ok("touch g/G_%s; kgram g", unused[i]).err, text_of("g/G_%s is not used", unused[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(arff_declarations_count),
                                       cmocka_unit_test(fasta_records_span_lines_and_pauses),
                                       cmocka_unit_test(graph_folders),
                                       cmocka_unit_test(node_labels_may_have_several_columns),
                                       cmocka_unit_test(graph_attributes_are_values_to_fit),
                                       cmocka_unit_test(a_file_that_goes_unused_gets_a_note)};
    return RUN_IN_FOLDER(tests);
}
