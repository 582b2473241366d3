#include "support/shell.h"

#include "base/arena.h"

#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static km_arena lasting;
static bool plain_fits;
static char folder[] = "/tmp/kernmach-test-XXXXXX";

void *zeroed(size_t count, size_t size)
{
    void *items = km_alloc(&lasting, count, size);
    if (!items)
        abort();
    return items;
}

__attribute__((format(printf, 1, 0))) static char *formatted(const char *format, va_list arguments)
{
    char *made = NULL;
    if (vasprintf(&made, format, arguments) < 0)
        abort();
    char *text = memcpy(zeroed(strlen(made) + 1, 1), made, strlen(made) + 1);
    free(made);
    return text;
}

#define FORMATTED(name, format)                                                                                        \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    char *(name) = formatted(format, arguments);                                                                       \
    va_end(arguments)

char *text_of(const char *format, ...)
{
    FORMATTED(text, format);
    return text;
}

static int run_bash(char *script)
{
    pid_t child = 0;
    int status = 0;
    if (posix_spawnp(&child, "bash", NULL, NULL, (char *[]){"bash", "-c", script, NULL}, environ) ||
        waitpid(child, &status, 0) < 0)
        abort();
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void use_plain_fits(void)
{
    plain_fits = true;
}

bool uses_plain_fits(void)
{
    return plain_fits;
}

int enter_folder(void **state)
{
    (void)state;
    const char *path =
        text_of("%s%s:%s", plain_fits ? SOURCE_DIR "/tests/support/untuned:" : "", TOOLS_DIR, getenv("PATH"));
    /* A sanitizer's report must not pass for one of the tools' own exit statuses. */
    return !mkdtemp(folder) || chdir(folder) || setenv("PATH", path, 1) || setenv("TOOLS", TOOLS_DIR, 1) ||
           setenv("SOURCE", SOURCE_DIR, 1) || setenv("ASAN_OPTIONS", "exitcode=99:allocator_may_return_null=1", 1) ||
           setenv("UBSAN_OPTIONS", "exitcode=99", 1);
}

int leave_folder(void **state)
{
    (void)state;
    return chdir("/") || run_bash(text_of("rm -rf %s", folder));
}

outcome run(const char *format, ...)
{
    FORMATTED(command, format);
    const int status = run_bash(text_of("set -o pipefail; exec </dev/null >.out 2>.err\n%s", command));
    return (outcome){status, command, read_file(".out"), read_file(".err")};
}

static outcome require(outcome result, int status, const char *words)
{
    if (result.status != status || !strstr(result.err, words)) {
        fprintf(stderr, "%s\nexited %d, and said: %.4000s\n", result.command, result.status, result.err);
        fail_msg("expected exit status %d, and \"%s\"", status, words);
    }
    return result;
}

outcome run_ok(const char *format, ...)
{
    FORMATTED(command, format);
    return require(run("%s", command), 0, "");
}

outcome run_refused(const char *words, const char *format, ...)
{
    FORMATTED(command, format);
    return require(run("%s", command), 2, words);
}

void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && !fclose(file));
}

const char *read_file(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file || fseek(file, 0, SEEK_END)) {
        fail_msg("cannot read %s", path);
        return "";
    }
    const size_t size = (size_t)ftell(file);
    char *text = zeroed(size + 1, 1);
    rewind(file);
    assert_true(fread(text, 1, size, file) == size && !fclose(file));
    return text;
}

json_t *json_in(const char *text)
{
    static json_t *kept;
    json_t *root = json_loads(text, 0, NULL);
    kept = kept ? kept : json_array();
    if (!json_is_object(root) || json_array_append_new(kept, root))
        fail_msg("not one JSON object: %.500s", text);
    return root;
}

json_t *json_at(json_t *root, const char *path)
{
    char *rest = text_of("%s", path);
    for (const char *key = strsep(&rest, "."); key; key = strsep(&rest, "."))
        root = json_is_array(root) ? json_array_get(root, strtoul(key, NULL, 10)) : json_object_get(root, key);
    if (!root)
        fail_msg("the report has no %s", path);
    return root;
}

double number_at(json_t *root, const char *path)
{
    const json_t *value = json_at(root, path);
    return json_is_boolean(value)  ? (double)json_is_true(value)
           : json_is_number(value) ? json_number_value(value)
                                   : (double)NAN;
}

grid grid_in(const char *text, size_t skip)
{
    grid table = {.values = zeroed(strlen(text) + 1, sizeof(double))};
    char *rest = text_of("%s", text);
    size_t count = 0;
    while (skip--)
        strsep(&rest, "\n");
    for (char *line = strsep(&rest, "\n"); line && rest; line = strsep(&rest, "\n")) {
        for (char *field = strsep(&line, ", "), *end = NULL; field; field = strsep(&line, ", ")) {
            const double value = strtod(field, &end);
            table.values[count++] = end == field || *end ? (double)NAN : value;
        }
        table.columns = table.rows++ ? table.columns : count;
        assert_int_equal(count, table.rows * table.columns);
    }
    return table;
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(actual - expected) <= tolerance)) {
        print_error("%.17g is not within %g of %.17g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

void check_grids(grid actual, grid expected, double tolerance, const char *file, int line)
{
    if (!actual.rows || actual.rows != expected.rows || actual.columns != expected.columns) {
        print_error("%zu x %zu numbers are not %zu x %zu\n", actual.rows, actual.columns, expected.rows,
                    expected.columns);
        _fail(file, line);
        return;
    }
    for (size_t k = 0; k < actual.rows * actual.columns; k++)
        if (!isnan(actual.values[k]) || !isnan(expected.values[k]))
            check_near(actual.values[k], expected.values[k], tolerance, file, line);
}

void check_contains(const char *text, const char *words, const char *file, int line)
{
    if (!strstr(text, words)) {
        print_error("\"%s\" is not in: %.800s\n", words, text);
        _fail(file, line);
    }
}

double sum_from(grid table, size_t row, size_t first)
{
    double sum = 0;
    for (size_t c = first; c < table.columns; c++)
        sum += cell(table, row, c);
    return sum;
}
