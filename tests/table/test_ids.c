/* Columns that count the rows, that are times, or that name the subjects of several rows. */
#include "support/library.h"

#include <string.h>

/* The cell and the target are expressions of awk's in the row's number, i. */
static void write_table(const char *name, const char *cell, const char *target, int rows)
{
    run_ok("awk -v OFS=, 'BEGIN {if (\"%s\") print \"%s,x,target\"; for (i = 0; i < %d; i++) "
           "print (%s), sin(i * i), (%s)}' >data",
           name, name, rows, cell, target);
}

static bool keeps_first_column(const char *options)
{
    return !json_array_size(json_at(json_in(run_ok("kfit --json --gamma 1 %s data model", options).out), "ignored"));
}

static void counters_go_and_times_stay(void **state)
{
    (void)state;
    static const struct {
        const char *name, *cell;
        bool stays;
    } columns[] = {{"line", "40 + i + int(i / 3) + int(i / 7)", false},
                   {"line", "900 - i - int(i / 9)", false},
                   {"line", "i % 11 == 5 ? \"\" : i", false},
                   {"candidate", "i", false},
                   {"id", "1900 + i", false},
                   {"Week", "i", true},
                   {"trialDay", "i + int(i / 5)", true},
                   {"day_id", "i", true},
                   {"season", "1931 + i", true},
                   {"dose", "2 * i", true},
                   {"area", "i * i", true},
                   {"rooms", "int(i / 2)", true}};
    for (size_t k = 0; k < COUNT(columns); k++) {
        write_table(columns[k].name, columns[k].cell, "i < 30 ? \"u\" : \"v\"", 60);
        if (keeps_first_column("") != columns[k].stays)
            fail_msg("%s as %s", columns[k].cell, columns[k].name);
    }
    write_table("line", "i + int(i / 3)", "i < 15000 ? \"u\" : \"v\"", 30000);
    assert_false(keeps_first_column("--nystrom 10 --memory 256K"));
}

static void a_nameless_counter_stays_if_the_target_is_a_series(void **state)
{
    (void)state;
    write_table("", "i + 1", "i / 4 + sin(i * i * i)", 60);
    assert_true(keeps_first_column(""));
    write_table("", "i + 1", "i / 4", 60); /* sorted by the target */
    assert_false(keeps_first_column(""));
    write_table("", "i + 1", "sin(i * i * i)", 60);
    assert_false(keeps_first_column(""));
}

#define SCORED "kfit -q -c 100 --cv 4 --cv-predictions held %s data >/dev/null && cat held"
#define OWN_CLASS "sin((i % 24) ^ 3) < 0 ? \"u\" : \"v\""

static void an_id_with_one_target_groups_the_folds(void **state)
{
    (void)state;
    static const char *const ids[][2] = {
        {"SubjectID", "\"s\" i % 24"}, {"mouse_id", "700 + i % 24"}, {"patient", "sprintf(\"%03d\", i % 24)"}};
    for (size_t k = 0; k < COUNT(ids); k++) {
        write_table(ids[k][0], ids[k][1], OWN_CLASS, 120);
        const char *grouped = run_ok(SCORED, text_of("--group %s", ids[k][0])).out;
        assert_false(keeps_first_column(""));
        assert_string_equal(run_ok(SCORED, "").out, grouped);
        assert_string_equal(run_ok(SCORED, text_of("--ignore %s", ids[k][0])).out, grouped);
        assert_true(keeps_first_column(text_of("--categorical %s", ids[k][0])));
    }
    write_table("case_id", "i % 17 ? \"s\" i % 24 : \"\"", OWN_CLASS, 120);
    assert_contains(run_ok("kfit -c 1 --cv 4 data").err, "groups any folds");
}

static void other_ids_are_categories(void **state)
{
    (void)state;
    write_table("store_id", "\"s\" i % 24", "i == 100 ? \"w\" : " OWN_CLASS, 120);
    assert_true(keeps_first_column(""));
    write_table("plan_id", "\"s\" i % 4", "i % 2", 120);
    assert_true(keeps_first_column(""));
    write_table("species", "\"s\" i % 24", OWN_CLASS, 120);
    assert_true(keeps_first_column(""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counters_go_and_times_stay),
                                       cmocka_unit_test(a_nameless_counter_stays_if_the_target_is_a_series),
                                       cmocka_unit_test(an_id_with_one_target_groups_the_folds),
                                       cmocka_unit_test(other_ids_are_categories)};
    return RUN_IN_FOLDER(tests);
}
