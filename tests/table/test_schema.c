/* The rules that give columns a meaning. */
#include "support/library.h"

#include <math.h>
#include <string.h>

#define ROWS(count, header, cells)                                                                                     \
    "awk -v OFS=, 'BEGIN {print \"" header "\"; for (i = 1; i <= " #count "; i++) print " cells "}'"

static void guesses_are_made_and_told(void **state)
{
    (void)state;
    /* A command that writes the file, the options, and two things that must be said. */
    const char *const rules[][4] = {
        {ROWS(6, "a,Class,b", "i, i % 2, i"), "", "\"targets\": [\"Class\"]", "\"svc\""},
        {ROWS(6, "y,a,b", "i % 2, i, i"), "", "target is column \"y\"", "\"standard\""},
        {ROWS(6, "a,y,b", "i, i, i / 4"), "", "target is column \"b\"", "\"krr\""},
        {ROWS(6, "a,b,c", "i % 2, i, i / 4"), "target=1", "\"classes\"", "\"svc\""},
        {ROWS(6, "age,b", "i, i"), "target=aeg", "error:", "did you mean \"age\""},
        {ROWS(50, "a,b", "i, i"), "", "look measured", "\"krr\""},
        {ROWS(150, "a,b", "i, i % 50"), "", "", "\"svc\""},
        {ROWS(153, "a,b", "i, i % 51"), "", "", "\"krr\""},
        {ROWS(21, "a,b", "i, \"n\" i"), "", "error:", "nearly unique"},
        {ROWS(21, "a,n,b", "2 * i, \"n\" i, i % 2"), "", "\"n\" is left out", "\"features\": 1,"},
        {ROWS(20, "a,n,b", "i, \"n\" i, i % 2"), "", "", "\"features\": 21,"},
        {ROWS(42, "a,n,b", "2 * i, \"n\" i % 21, i % 2"), "", "", "\"features\": 22,"},
        {ROWS(6, ",UserId,acid,b", "i - 1, i, i, i % 2"), "", "\"UserId\" is left out", "\"features\": 1,"},
        {ROWS(6, "a,k,c,b", "i, i % 3, i, i % 2"), "categorical=k ignore=a", "", "\"features\": 4,"},
        {ROWS(11, "a,b", "(i < 3 ? \"x\" i : i), i % 2"), "", "error: data:2: column \"a\": \"x1\"", "--categorical"},
        {ROWS(10, "a,b", "(i < 3 ? \"x\" : i), i % 2"), "categorical=a", "", "\"features\": 9,"},
        {ROWS(3, "a,b", "(i == 2 ? \"x\" : i), i % 2"), "", "error:", "data:3"},
        {"printf 'a,b\\n1,u\\n2,v\\n,u\\nNA,v\\nn/a,u\\nNaN,v\\nNULL,u\\n?,v\\n'", "", "\"features\": 2,",
         "\"rows\": 8"},
        {"printf 'a,b\\n1,u\\n2,v\\n,u\\n'", "missing=drop", "dropped 1 row", "\"rows\": 2"},
        {"printf 'a,b\\n1,u\\n2,v\\n,u\\n'", "missing=error", "error:", "data:4"},
        {"printf 'a,b\\n1,u\\n2,v\\n3,\\n'", "", "dropped 1 row with no target", "\"rows\": 2"},
        {"printf 'a,w,b\\n1,1,u\\n2,-1,v\\n'", "weight=w", "error:", "not a weight"},
        {"printf 'a,b\\n1,yes\\n2,Yes\\n3,no\\n'", "", "is read as", "\"classes\": [\"no\", \"yes\"]"},
        {"printf 'a,b\\n1,yes\\n2,yes.\\n3,no\\n'", "", "is read as", "\"classes\": [\"no\", \"yes\"]"},
        {ROWS(6, "pay,a,b", "i * 1000, i % 3, i % 2"), "scale=none", "warning: feature \"pay\"", "--scale standard"},
        {"printf '1 1:9000 2:1\\n2 1:1000 2:2\\n'", "", "warning: feature 1 ", "\"none\""},
        {"printf 'a,b\\nmale,u\\nMALE,v\\n'", "", "is read as", "\"features\": 1,"},
        {ROWS(6, "a,b", "i \" mm\", i % 2"), "", "\"a\" is read as numbers, in mm", "\"features\": 1,"},
        {ROWS(6, "a,b", "i % 3 \" mm\", i % 2"), "", "\"a\" is read as numbers, in mm", "\"features\": 1,"},
        {"echo a,b", "", "error:", "no rows"},
        {":", "", "error:", "no rows"},
    };
    for (size_t i = 0; i < COUNT(rules); i++) {
        run_ok("%s >data", rules[i][0]);
        const char *talk = talk_of_fit("data", rules[i][1]);
        if (!strstr(talk, rules[i][2]) || !strstr(talk, rules[i][3]))
            fail_msg("%s, with \"%s\": %s", rules[i][0], rules[i][1], talk);
    }
}

static void features_follow_the_training_rows(void **state)
{
    (void)state;
    /* x has mean 3, variance 14/3 and range 1 to 6; c is constant. K is linear, and taken with the training rows. */
    const struct {
        const char *scale;
        double centre, spread;
    } scales[] = {{"none", 0, 1}, {"standard", 3, sqrt(14.0 / 3)}, {"minmax", 3.5, 2.5}};
    const double train[] = {1, 2, 6}, test[] = {10, 3, 2};
    write_file("train", "x,c,k\n1,0,a\n2,0,b\n6,0,a\n");
    write_file("test", "x,c,k\n10,5,a\nNA,0,new\n2,0,\n");
    for (size_t s = 0; s < COUNT(scales); s++) {
        const outcome result = run_ok("kgram --kernel linear --scale %s test train", scales[s].scale);
        const grid gram = grid_in(result.out, 0);
        assert_contains(result.err, "text column \"k\"");
        assert_int_equal(gram.rows * gram.columns, 9);
        for (size_t i = 0; i < 3; i++)
            for (size_t j = 0; j < 3; j++)
                assert_near(cell(gram, i, j),
                            (test[i] - scales[s].centre) * (train[j] - scales[s].centre) / pow(scales[s].spread, 2) +
                                (i == 0 && j != 1),
                            1e-12);
    }
}

static void labels_keep_their_spelling(void **state)
{
    (void)state;
    write_file("train", "x,label\n0,10\n5,9.50\n10,007\n");
    talk_of_fit("train", "method=svc cost=100");
    assert_string_equal(predictions_of("train", ""), "10\n9.50\n007\n");
    write_file("test", "x,label\n0,11\n");
    assert_string_equal(predictions_of("test", ""), "10\n");
    assert_contains(last_talk(), "never seen");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(guesses_are_made_and_told),
                                       cmocka_unit_test(features_follow_the_training_rows),
                                       cmocka_unit_test(labels_keep_their_spelling)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
