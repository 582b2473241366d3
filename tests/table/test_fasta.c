/* FASTA by its own rules: letter case, stops, ids, and headers that have no label. */
#include "support/library.h"

#include <string.h>

/* Random bases, with a motif in every other record. The header is an awk expression of i and label. */
static void write_records(const char *path, int count, const char *header)
{
    run_ok("awk 'BEGIN { srand(1); for (i = 0; i < %d; i++) { label = i %% 2 ? \"pos\" : \"neg\"; s = \"\";"
           "for (k = 0; k < 20; k++) s = s substr(\"ACGT\", int(4 * rand()) + 1, 1);"
           "print \">\" %s; print s (i %% 2 ? \"AGTCACGTGACT\" : \"\") } }' >%s",
           count, header, path);
}

#define LABELLED "\"s\" i \" \" label"

static void case_and_a_last_star_are_no_symbols(void **state)
{
    (void)state;
    static const char *const edits[] = {"y/ACGT/acgt/", "s/......./\\L&/", "s/$/*/", "s/.*/\\L&\\n*/"};
    write_records("upper", 24, LABELLED);
    run_ok("kfit upper model; sed -n '/^>/!p' upper | sed '1i sequence' >table");
    const char *decisions = run_ok("kpredict --decision table model").out;
    const char *gram = run_ok("kgram --kernel 'spectrum(2)' table").out;
    for (size_t e = 0; e < COUNT(edits); e++) {
        run_ok("sed '/^>/!%s' upper >other; kfit other other.model", edits[e]);
        assert_string_equal(run_ok("kpredict --decision other model").out, decisions);
        assert_string_equal(run_ok("kpredict --decision upper other.model").out, decisions);
        assert_string_equal(run_ok("kgram --kernel 'spectrum(2)' other").out, gram);
        assert_string_equal(run_ok("kgram --kernel 'spectrum(2)' upper other").out, gram);
        assert_string_equal(run_ok("ktest mmd upper other").out, run_ok("ktest mmd upper upper").out);
    }
    assert_string_equal(run_ok("printf '>a\\nA*A\\n' | kgram --kernel 'spectrum(1)' -").out, "5\n");
}

static void a_streamed_file_is_folded_too(void **state)
{
    (void)state;
    write_records("upper", 3000, LABELLED);
    run_ok("sed '/^>/!s/.*/\\L&*/' upper >other; head -20 upper >some;"
           "kfit --nystrom 20 --memory 256K upper a && kfit --nystrom 20 --memory 256K other b");
    assert_grids_near(grid_in(run_ok("kpredict --decision some a").out, 1),
                      grid_in(run_ok("kpredict --decision some b").out, 1), 1e-9);
}

static void a_model_of_one_letter_case_reads_both(void **state)
{
    (void)state;
    const char *const rows = "label,sequence\npos,ACGTAC\nneg,TTTTGG\nother,GGGGCC\n";
    for (int lower = 0; lower < 2; lower++) {
        write_file("table", rows);
        run_ok("%s <table | kfit - model", lower ? "tr A-Z a-z" : "cat");
        const char *right = run_ok("%s <table | kpredict --decision - model", lower ? "tr A-Z a-z" : "cat").out;
        assert_string_equal(
            run_ok("printf '>a\\nacgtac\\n>b\\nTTttGG\\n>c\\nGGGGCC\\n' | kpredict --decision - model").out, right);
        assert_string_equal(run_ok("printf 'sequence\\nacgtac\\nTTttGG\\nGGGGCC\\n' | kpredict --decision - model").out,
                            right);
    }
    write_file("table", "label,sequence\npos,ACGTAC\nneg,acgtac\nother,GGGGCC\n");
    assert_string_equal(run_ok("kfit -q --kernel 'spectrum(2)' -c 9 table model && kpredict table model").out,
                        "pos\nneg\nother\n");
}

static void the_id_is_kept_and_never_a_feature(void **state)
{
    (void)state;
    write_records("data", 12, "\"s\" int(i / 4) \" a note \" label");
    assert_contains(run_ok("kfit data model").out, "1, from sequence\n");
    assert_contains(run_ok("kfit --group id --cv 3 data").out, "1, from sequence\n");
    assert_contains(run_ok("kfit --target id data second").out, "3 classes: s0, s1, s2");
    assert_contains(run_ok("kmodel second").out, "1, from sequence\n");
    assert_string_equal(run_ok("head -4 data | kpredict --keep id - model").out, "id,prediction\ns0,neg\ns0,pos\n");
    /* Tables with no header fit such a model, and the reverse. */
    assert_string_equal(run_ok("sed -n '2p;4p' data | kpredict --no-header - model").out, "neg\npos\n");
    run_ok("awk '/^>/ { label = $NF; next } { print label \",\" $0 }' data >table;"
           "kfit --no-header --target 1 --kernel 'normalize(spectrum(3))' table second; ktest mmd --kernel "
           "'spectrum(3)' --target 1 table data");
    assert_string_equal(run_ok("kpredict data second").out, run_ok("kpredict table model").out);
}

static void ids_and_descriptions_are_no_labels(void **state)
{
    (void)state;
    static const char *const headers[] = {
        "\"chr1:\" i \"000-\" i \"040\"",
        "i + 100",
        "\"s\" i \" from sample x\" i",
        "\"sp|P\" i \"|X_HUMAN Kinase OS=Homo sapiens OX=9606 PE=1 SV=\" (i % 2 + 1)",
        "\"NP_\" i \".1 kinase \" (i % 2 ? \"[Homo sapiens]\" : \"[Mus musculus]\")",
        "\"NC_\" i \".1 Phage \" i \", complete \" (i % 2 ? \"genome\" : \"cds\")",
        "\"NM_\" i \".1 Homo sapiens kinase, mRNA\"",
    };
    write_records("data", 20, LABELLED);
    run_ok("kfit data model; sed 's/ pos/ 1.5/; s/ neg/ 0.5/' data | kfit - values");
    const char *predictions = run_ok("kpredict data model").out;
    for (size_t h = 0; h < COUNT(headers); h++) {
        write_records("bare", 20, headers[h]);
        run_refused("a label must end each > line", "kfit bare second");
        run_ok("kfit --method one-class bare second");
        const outcome found = run_ok("kpredict bare model");
        assert_string_equal(found.out, predictions);
        assert_null(strstr(found.err, "accuracy"));
        assert_null(strstr(found.err, "warning"));
        assert_null(strstr(run_ok("kpredict bare values").err, h == 1 ? "warning" : "unscored"));
    }
}

static void labels_still_are(void **state)
{
    (void)state;
    static const char *const headers[] = {"label",
                                          "i % 2",
                                          "\"s\" i \" Phage, complete genome \" label",
                                          "\"s\" i \" class=\" label",
                                          "\"s\" i \" [\" label \"]\"",
                                          "\"s\" i (i % 2 ? \" mRNA\" : \" cds\")"};
    for (size_t h = 0; h < COUNT(headers); h++) {
        write_records("data", 20, headers[h]);
        assert_null(strstr(run_ok("kfit -c 100 data model").err, "warning"));
        assert_contains(run_ok("kpredict data model").err, "(20 of 20)");
    }
    assert_contains(run_ok("sed '1s/cds/new/' data | kpredict - model").err, "(19 of 20)");
    write_records("data", 20, "\"s\" i \" \" i / 8");
    assert_contains(run_ok("kfit --json data model").out, "\"predicts\": \"values\"");
    write_records("data", 20, "\"s\" i (i < 4 ? \"\" : \" \" label)");
    assert_contains(run_ok("kfit data model").err, "4 headers seem to be only ids");
}

static void blanks_in_a_sequence_are_no_symbols(void **state)
{
    (void)state;
    write_file("data", ">a pos\nACGT ACGT\n  GG\tCC  T\n");
    assert_string_equal(cells_of("data", ""), "label|sequence|id|\npos|ACGTACGTGGCCT|a|\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blanks_in_a_sequence_are_no_symbols),

        cmocka_unit_test(case_and_a_last_star_are_no_symbols),   cmocka_unit_test(a_streamed_file_is_folded_too),
        cmocka_unit_test(a_model_of_one_letter_case_reads_both), cmocka_unit_test(the_id_is_kept_and_never_a_feature),
        cmocka_unit_test(ids_and_descriptions_are_no_labels),    cmocka_unit_test(labels_still_are)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
