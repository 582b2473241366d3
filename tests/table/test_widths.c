/* Full-width and half-width letters in categories and classes. */
#include "support/library.h"

#include <string.h>

/* The ordinary spelling, and another. */
static const char *const pairs[][2] = {
    {"red", "ｒｅｄ"}, {"A1", "A１"}, {"New York", "New　York"}, {"ガス", "ｶﾞｽ"}, {"12", "１２"}};

static const char *table_with(const char *first, const char *second)
{
    return text_of("kind,class\n%1$s,%1$s\n%2$s,%2$s\nblue,b\nblue,b\ngreen,g\ngreen,g\n", first, second);
}

static void widths_are_one_value(void **state)
{
    (void)state;
    for (size_t p = 0; p < COUNT(pairs); p++) {
        write_file("plain", table_with(pairs[p][0], pairs[p][0]));
        write_file("mixed", table_with(pairs[p][1], pairs[p][0]));
        run_ok("kfit --categorical kind,class plain plain.model");
        assert_contains(run_ok("kfit mixed model --categorical kind,class").err, "is read as");
        const outcome found = run_ok("kpredict mixed model");
        assert_contains(found.err, "(6 of 6)");
        assert_null(strstr(found.err, "warning"));
        assert_contains(run_ok("kmodel model").out, "3 classes");
        assert_contains(run_ok("kmodel model").out, "3, from kind");
        assert_contains(run_ok("kpredict mixed plain.model").err, "(6 of 6)");
    }
}

static void a_merged_category_is_announced(void **state)
{
    (void)state;
    write_file("data", "kind,y\nred,1.5\nｒｅｄ,2.5\nblue,0.5\n");
    assert_contains(talk_of_fit("data", ""), "\"ｒｅｄ\" is read as \"red\"");
}

static void other_compatible_forms_stay_apart(void **state)
{
    (void)state;
    write_file("data", "kind,y\nm2,1.5\nm2,1\nm²,2.5\nＢ,0.5\n");
    const char *talk = talk_of_fit("data", "");
    assert_contains(talk, "\"features\": 3");
    assert_null(strstr(talk, "is read as"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(widths_are_one_value),
                                       cmocka_unit_test(a_merged_category_is_announced),
                                       cmocka_unit_test(other_compatible_forms_stay_apart)};
    return RUN_IN_FOLDER(tests);
}
