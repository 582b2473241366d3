/* Values that differ only by letter case, spaces or a last dot. */
#include "support/library.h"

#include <string.h>

#define NEAREST "--method knn --neighbors 1"

/* `usual` has two rows and `other` one, as a category and as a class. */
static void write_twins(const char *path, const char *usual, const char *other)
{
    write_file(path, text_of("kind,class\n%2$s,%2$s\n%1$s,%1$s\n%1$s,%1$s\nrest,rest\n", usual, other));
}

static void words_merge_under_their_commonest_spelling(void **state)
{
    (void)state;
    static const char *const twins[][2] = {{"true", "TRUE"},          {"No", "no"},
                                           {"Zürich", "ZÜRICH"},      {"Ward 7", "ward 7"},
                                           {">9K.", ">9K"},           {"New York", "New\u00a0York"},
                                           {"New York", "New  York"}, {"New York", "\u200bNew York"}};
    for (size_t k = 0; k < COUNT(twins); k++) {
        write_twins("mixed", twins[k][0], twins[k][1]);
        write_twins("plain", twins[k][0], twins[k][0]);
        const char *right = run_ok("kfit -q " NEAREST " plain model && kmodel --points model").out;
        assert_string_equal(run_ok("kfit -q " NEAREST " mixed model && kmodel --points model").out, right);
        const outcome predicted = run_ok("kpredict mixed model");
        assert_string_equal(predicted.out, text_of("%1$s\n%1$s\n%1$s\nrest\n", twins[k][0]));
        assert_contains(predicted.err, "(4 of 4)");
    }
}

static void symbols_and_declared_values_stay_apart(void **state)
{
    (void)state;
    static const char *const twins[][3] = {{"G", "g", ""},
                                           {"Bb", "bb", ""},
                                           {"AaBb", "AABB", ""},
                                           {"x7Qb", "x7qB", ""},
                                           {"Polish", "polish", "--categorical kind,class"}};
    for (size_t k = 0; k < COUNT(twins); k++) {
        write_twins("data", twins[k][0], twins[k][1]);
        assert_string_equal(run_ok("kfit -q " NEAREST " %s data model && kpredict data model", twins[k][2]).out,
                            text_of("%2$s\n%1$s\n%1$s\nrest\n", twins[k][0], twins[k][1]));
    }
}

static void an_unseen_value_is_its_only_twin(void **state)
{
    (void)state;
    write_file("train", "kind,class\nFalse,no\nM,man\nBb,one\nbb,two\nNa,salt\n");
    run_ok("kfit --categorical kind " NEAREST " train model");
    write_file("test", "kind,class\nFALSE,No.\nm,MAN\n");
    const outcome predicted = run_ok("kpredict test model");
    assert_string_equal(predicted.out, "no\nman\n");
    assert_contains(predicted.err, "(2 of 2)");
    assert_null(strstr(predicted.err, "warning"));
    run_ok("(cat train; for i in {1..30}; do tail -n +2 train; done) | kfit --categorical kind " NEAREST " - sure");
    assert_contains(run_ok("printf 'kind\\nBB\\n' | kpredict - sure").err, "not seen in training");
    run_refused("missing", "printf 'kind\\nNA\\n' | kpredict --missing error - model");
}

static void a_streamed_file_merges_them_too(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN {print \"x,class\"; for (i = 0; i < 30000; i++) print sin(i) \",\" (sin(i) < 0 ? \"low\" : "
           "i == 20001 || i %% 50 == 9 ? \"HIGH\" : \"high\")}' >data");
    assert_contains(run_ok("kfit --json -c 1 --nystrom 10 --memory 256K data model").out,
                    "\"classes\": [\"high\", \"low\"]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(words_merge_under_their_commonest_spelling),
                                       cmocka_unit_test(symbols_and_declared_values_stay_apart),
                                       cmocka_unit_test(an_unseen_value_is_its_only_twin),
                                       cmocka_unit_test(a_streamed_file_merges_them_too)};
    return RUN_IN_FOLDER(tests);
}
