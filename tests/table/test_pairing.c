/* --labels pairs rows by their places in the two files, before any empty one is dropped. */
#include "support/library.h"

/* Gives the sizes and their labels as the reader pairs them. */
static const char *pairs_of(const char *data, const char *labels)
{
    write_file("data", data);
    write_file("labels", labels);
    return cells_of("data", "labels=labels");
}

static void an_empty_label_keeps_its_place(void **state)
{
    (void)state;
    const char *const data = "x\n1\n2\n3\n4\n5\n";
    const char *const gaps[] = {"\"\"", ""};
    for (size_t g = 0; g < COUNT(gaps); g++) {
        assert_string_equal(pairs_of(data, text_of("kind\na\nb\n%s\na\nb\n", gaps[g])),
                            "x|kind|\n1|a|\n2|b|\n3||\n4|a|\n5|b|\n");
        assert_string_equal(pairs_of(data, text_of("kind\n%s\na\nb\na\nb\n", gaps[g])),
                            "x|kind|\n1||\n2|a|\n3|b|\n4|a|\n5|b|\n");
    }
    assert_string_equal(pairs_of(data, "kind\na\nb\na\nb\n\"\"\n"), "x|kind|\n1|a|\n2|b|\n3|a|\n4|b|\n5||\n");
    assert_string_equal(pairs_of(data, "\"\"\n7\n8\n7\n8\n"), "x|label|\n1||\n2|7|\n3|8|\n4|7|\n5|8|\n");
    assert_string_equal(pairs_of(data, "p,q\n1,2\n,\n5,6\n7,8\n9,0\n"),
                        "x|p|q|\n1|1|2|\n2|||\n3|5|6|\n4|7|8|\n5|9|0|\n");
}

static void an_empty_row_of_data_takes_its_label_with_it(void **state)
{
    (void)state;
    assert_string_equal(pairs_of("x,z\n1,1\n,\n3,3\n4,4\n", "kind\na\nb\nc\nd\n"),
                        "x|z|kind|\n1|1|a|\n3|3|c|\n4|4|d|\n");
    /* Here the counts agree even without the empty rows. */
    assert_string_equal(pairs_of("x,z\n1,1\n,\n3,3\n4,4\n", "kind\na\nb\n\"\"\nd\n"),
                        "x|z|kind|\n1|1|a|\n3|3||\n4|4|d|\n");
    assert_string_equal(pairs_of("x\n1\n\n3\n4\n", "kind\na\nb\n\nd\n"), "x|kind|\n1|a|\n3||\n4|d|\n");
}

static void empty_rows_that_hold_no_place_are_ignored(void **state)
{
    (void)state;
    const char *const paired = "x|z|kind|\n1|1|a|\n2|2|b|\n3|3|a|\n";
    assert_string_equal(pairs_of("x,z\n1,1\n2,2\n3,3\n,\n", "kind\na\nb\na\n\n"), paired);
    assert_string_equal(pairs_of("x,z\n1,1\n,\n2,2\n3,3\n", "kind\n\na\n\nb\n\na\n\n"), paired);
}

static void a_header_is_not_taken_for_the_label_that_is_lacking(void **state)
{
    (void)state;
    assert_contains(pairs_of("x\n1\n2\n3\n4\n5\n", "kind\na\nb\na\nb\n"), "4 labels under its header");
    assert_contains(pairs_of("x\n1\n2\n3\n4\n", "Title\n\"\"\nkind\na\n\"\"\na\nb\n"), "6 labels under its header");
}

static void streamed_rows_are_paired_alike(void **state)
{
    (void)state;
    write_file("data", "x\n1\n9\n2\n8\n1\n9\n");
    write_file("labels", "kind\nlow\n\"\"\nlow\nhigh\nlow\nhigh\n");
    assert_contains(run_ok("kfit --labels labels data model").err, "dropped 1 row with no target");
    assert_contains(run_ok("cat data | kpredict --labels labels - model").err, "(5 of 5)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_empty_label_keeps_its_place),
                                       cmocka_unit_test(an_empty_row_of_data_takes_its_label_with_it),
                                       cmocka_unit_test(empty_rows_that_hold_no_place_are_ignored),
                                       cmocka_unit_test(a_header_is_not_taken_for_the_label_that_is_lacking),
                                       cmocka_unit_test(streamed_rows_are_paired_alike)};
    return RUN_IN_FOLDER(tests);
}
