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
    assert_contains(talk, "\"features\": 3");
    assert_contains(talk, "1 missing cell");
    for (size_t i = 0; i < COUNT(faults); i++) {
        write_file("data", faults[i][0]);
        assert_contains(cells_of("data", ""), faults[i][1]);
    }
}

static void fasta_records_span_lines_and_pauses(void **state)
{
    (void)state;
    write_file("data", "; note\n>s1 first one yes\r\nACGT\r\nAC\r\n\r\n>s2 no \nTTTT\nGG\n>yes\nACGTA");
    assert_string_equal(cells_of("data", ""), "label|sequence|\nyes|ACGTAC|\nno|TTTTGG|\nyes|ACGTA|\n");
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(arff_declarations_count),
                                       cmocka_unit_test(fasta_records_span_lines_and_pauses),
                                       cmocka_unit_test(graph_folders)};
    return RUN_IN_FOLDER(tests);
}
