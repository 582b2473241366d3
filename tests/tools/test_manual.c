/* The manual keeps up with the tools: it has an entry for every option, and its examples run. */
#include "support/shell.h"

#include <stdlib.h>
#include <string.h>

static const char *const tools[] = {"kfit", "kpredict", "kgram", "kmercer", "kmodel", "ktest", "ksuggest", "kplot"};

/* The words of the entries' headings in a tool's page and in the shared pages, each between spaces. */
static const char *entries_for(const char *tool)
{
    return run_ok("cd \"$SOURCE/man\" && grep -h '^\\.It Fl' %s.1 kernmach.7 kernmach-data.5 | tr '\\n' ' '", tool).out;
}

static void every_option_has_an_entry(void **state)
{
    (void)state;
    for (size_t t = 0; t < COUNT(tools); t++) {
        const char *entries = entries_for(tools[t]);
        char *options = text_of("%s", run_ok("%s --help-all | grep -oE '^  (-., |    )--[a-z0-9-]+'", tools[t]).out);
        assert_contains(options, "--help");
        for (const char *option = strtok(options, ", \n"); option; option = strtok(NULL, ", \n"))
            if (!strstr(entries, text_of(" Fl %s ", option + 1)))
                fail_msg("%s %s is not in the manual", tools[t], option);
    }
}

static void every_entry_is_an_option(void **state)
{
    (void)state;
    for (size_t t = 0; t < COUNT(tools); t++) {
        const char *help = run_ok("%s --help-all | tr '[\\n' '  '", tools[t]).out;
        char *names =
            text_of("%s", run_ok("grep '^\\.It Fl' \"$SOURCE/man/%s.1\" | grep -oE ' -[a-z0-9-]+'", tools[t]).out);
        for (const char *name = strtok(names, " \n"); name; name = strtok(NULL, " \n"))
            assert_contains(help, text_of(" -%s ", name));
    }
}

static void the_short_help_fits_a_screen_and_leads_to_the_rest(void **state)
{
    (void)state;
    for (size_t t = 0; t < COUNT(tools); t++) {
        assert_contains(run_ok("%s --help | tee short", tools[t]).out, "--help-all");
        assert_in_range(strtol(run_ok("wc -l < short").out, NULL, 10), 10, 45);
        assert_string_equal(run_ok("%s --help-all > all; grep -cvxFf all short || true", tools[t]).out, "0\n");
    }
    assert_contains(run_ok("kfit --help").out, "--target COL");
    assert_contains(run_ok("kpredict --help").out, "--interval LEVEL");
}

/* A command starts after "$ " and goes on after "> ". Those on satimage take too long under the sanitizers, so they get
 * a few of its rows. */
static void the_examples_run(void **state)
{
    (void)state;
    run_ok("cp \"$SOURCE/data/promoters.csv\" . && for part in train test; do "
           "zcat \"$SOURCE/data/satimage.$part.csv.gz\" | awk 'NR %% 30 == 1' | gzip > satimage.$part.csv.gz; done");
    char *commands = text_of("%s", run_ok("sed -n 's/\\\\e/\\\\/g; s/^\\$ /\\f/p; s/^> //p' \"$SOURCE\"/man/*").out);
    assert_contains(commands, "kfit");
    for (const char *command = NULL; (command = strsep(&commands, "\f"));)
        run_ok("set -e; %s", command);
    assert_string_equal(run_ok("grep -cE '^[0-9.e-]+,[0-9.e-]+,[0-9.e-]+$' trials.csv").out, "10\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_option_has_an_entry), cmocka_unit_test(every_entry_is_an_option),
        cmocka_unit_test(the_short_help_fits_a_screen_and_leads_to_the_rest), cmocka_unit_test(the_examples_run)};
    return RUN_IN_FOLDER(tests);
}
