#include "support/problem.h"

#include <kernmach/options.h>

static void long_names_mean_what_their_letters_do(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"--svm-type 1 --kernel-type 1 --degree 2 --coef0 1", "-s 1 -t 1 -d 2 -r 1"},
        {"--label-weight 1=3", "-w1 3"},
        {"--libsvm-probability 1 --cache-size 1 --shrinking 0", "-b 1 -m 1 -h 0"},
        {"--libsvm-cv 3", "-v 3"},
    };
    const problem data = make_problem((problem){80, 3, 2});
    write_sparse(&data, NULL, "train.svm");
    run_ok("kgram --output long train.svm && kgram -o short train.svm && cmp long short");
    run_ok("kfit -q train.svm - > plain");
    for (size_t k = 0; k < COUNT(pairs); k++)
        run_ok(
            "kfit -q %s train.svm - > long && kfit -q %s train.svm - > short && cmp long short && ! cmp -s long plain",
            pairs[k][0], pairs[k][1]);
}

static void the_names_of_other_programs_get_a_hint(void **state)
{
    (void)state;
    static const char *const slips[][2] = {{"--C 10", "\"cost\""},
                                           {"--alpha 1", "\"lambda\""},
                                           {"--method ridge", "\"krr\""},
                                           {"--kernel gaussian", "\"rbf\""},
                                           {"--grid C=1,10", "\"cost\""},
                                           {"--kernel 'x.z'", "is dot"},
                                           {"--method svr", "is text, and numbers are needed"},
                                           {"-o m", "DATA [MODEL]"}};
    for (size_t k = 0; k < COUNT(slips); k++)
        run_refused(slips[k][1], "kfit %s \"$SOURCE/data/rings.csv\"", slips[k][0]);
    assert_contains(run_ok("kfit --method svc \"$SOURCE/data/houses.csv\" m").err, "most have one row");
}

/* On a command line, or among the words of a call of the library. */
static void every_option_is_in_some_test(void **state)
{
    (void)state;
    for (size_t i = 0; km_option_at(i); i++)
        run_ok("grep -rqE --include='test_*.c' -e '--%s([^a-z-]|$)' -e '[\" ]%s(=|\"[,)}])' \"$SOURCE/tests\"",
               km_option_at(i)->name, km_option_at(i)->name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(long_names_mean_what_their_letters_do),
                                       cmocka_unit_test(the_names_of_other_programs_get_a_hint),
                                       cmocka_unit_test(every_option_is_in_some_test)};
    return RUN_IN_FOLDER(tests);
}
