/* The guides keep up with the tools. The ```sh blocks of a page run in order, in one shell. A ```text block straight
 * after one quotes its output: those lines must appear in that order, though others may come between. */
#include "support/shell.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Under the sanitizers the real data sets take too long, so they are thinned, and what is quoted of them is not
 * checked. */
#ifdef __SANITIZE_ADDRESS__
static const bool thinned = true;
#else
static const bool thinned = false;
#endif

/* Another CPU rounds otherwise, and so a solver stops elsewhere within its tolerance. */
static const double RELATIVE_SLACK = 2e-3;

typedef struct {
    const char *commands, *quoted;
} block;

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* The lines from *rest to the closing fence, which *rest then follows. */
static const char *fenced(const char **rest)
{
    const char *start = *rest, *end = strstr(start, "\n```\n");
    if (!end) {
        fail_msg("this block has no end: %.200s", start);
        return "";
    }
    *rest = end + strlen("\n```");
    return text_of("%.*s\n", (int)(end - start), start);
}

static bool next_block(const char **rest, block *found)
{
    static const char commands[] = "\n```sh\n", quote[] = "\n\n```text\n";
    const char *fence = strstr(*rest, commands);
    if (!fence)
        return false;
    *rest = fence + strlen(commands);
    *found = (block){fenced(rest), ""};
    if (starts_with(*rest, quote)) {
        *rest += strlen(quote);
        found->quoted = fenced(rest);
    }
    return true;
}

/* The numbers in a summary's lines of iterations and of time may be any. */
static bool same_line(const char *quoted, const char *printed)
{
    const bool any_numbers = starts_with(quoted, "solver ") || starts_with(quoted, "saved ");
    while (*quoted && *printed) {
        if (isdigit((unsigned char)*quoted) && isdigit((unsigned char)*printed)) {
            char *quoted_end = NULL, *printed_end = NULL;
            const double expected = strtod(quoted, &quoted_end), actual = strtod(printed, &printed_end);
            if (!any_numbers && fabs(actual - expected) > RELATIVE_SLACK * expected)
                return false;
            quoted = quoted_end;
            printed = printed_end;
        } else if (*quoted++ != *printed++) {
            return false;
        }
    }
    return *quoted == *printed;
}

/* The first quoted line that was not printed in its turn, or NULL. */
static const char *missing_line(const char *quoted, const char *printed)
{
    char *wanted = text_of("%s", quoted), *rest = text_of("%s", printed);
    for (const char *line = strsep(&wanted, "\n"); wanted; line = strsep(&wanted, "\n")) {
        bool seen = false;
        while (rest && !seen)
            seen = same_line(line, strsep(&rest, "\n"));
        if (!seen)
            return line;
    }
    return NULL;
}

static bool reads_thinned_data(const char *commands)
{
    return thinned && (strstr(commands, "satimage") || strstr(commands, "letter") || strstr(commands, "co2"));
}

static void make_data_folder(void)
{
    run_ok("cp -r \"$SOURCE/data\" data && chmod -R u+w data");
    if (thinned)
        run_ok("for file in data/*.csv.gz; do zcat \"$SOURCE/$file\" | awk 'NR %% 30 == 1' | gzip > $file; done && "
               "awk 'NR == 1 || NR %% 6 == 2' \"$SOURCE/data/co2.csv\" > data/co2.csv");
}

/* Runs a page in the folder "page", and returns the number of its blocks. A form feed ends each one's output. */
static size_t check_page(const char *path)
{
    const char *page = read_file(path), *script = "";
    block each;
    for (const char *rest = page; next_block(&rest, &each);)
        script = text_of("%s%sprintf '\\f'\n", script, each.commands);
    const outcome result = run("set -e; rm -rf page; mkdir page; cd page; ln -s ../data data; exec 2>&1\n%s", script);

    size_t count = 0;
    char *outputs = text_of("%s", result.out);
    for (const char *rest = page; next_block(&rest, &each); count++) {
        const char *printed = strsep(&outputs, "\f");
        if (!outputs) {
            fail_msg("%s:\n%sexited %d, after:\n%.2000s", path, each.commands, result.status, printed);
            break;
        }
        const char *missing = reads_thinned_data(each.commands) ? NULL : missing_line(each.quoted, printed);
        if (missing)
            fail_msg("%s:\n%sdid not print \"%s\", but:\n%.2000s", path, each.commands, missing, printed);
    }
    return count;
}

static void the_pages_run_as_printed(void **state)
{
    (void)state;
    make_data_folder();
    size_t blocks = check_page(SOURCE_DIR "/README.md");
    char *paths = text_of("%s", run_ok("ls \"$SOURCE\"/docs/*.md").out);
    for (const char *path = strsep(&paths, "\n"); paths; path = strsep(&paths, "\n"))
        blocks += check_page(path);
    assert_true(blocks >= 20);
}

static void a_quote_may_differ_only_in_last_digits_and_timings(void **state)
{
    (void)state;
    assert_null(missing_line("rmse 14.4787\nsaved after 0.01 s\n", "rows 9\nrmse 14.4791\nsaved after 3.5 s\n"));
    assert_non_null(missing_line("rmse 14.4787\n", "rmse 14.6\n"));
    assert_non_null(missing_line("bias 1\n", "bias -1\n"));
    assert_non_null(missing_line("proved\n", "proved nothing\n"));
    assert_non_null(missing_line("failed\npassed\n", "passed\nfailed\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_quote_may_differ_only_in_last_digits_and_timings),
                                       cmocka_unit_test(the_pages_run_as_printed)};
    return RUN_IN_FOLDER(tests);
}
