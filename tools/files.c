#include "tool.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* "-" is the given descriptor. */
static bool look_up(const char *path, int descriptor, struct stat *file)
{
    return path && !(!strcmp(path, "-") ? fstat(descriptor, file) : stat(path, file));
}

static bool same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_standard_output(const char *path)
{
    struct stat file, standard;
    if (!strcmp(path, "-"))
        return true;
    return !stat(path, &file) && !fstat(STDOUT_FILENO, &standard) && same(&file, &standard) &&
           strcmp(path, "/dev/null") != 0;
}

bool is_same_output(const char *first, const char *second)
{
    struct stat a, b;
    char one[PATH_MAX], other[PATH_MAX];
    if (look_up(first, STDOUT_FILENO, &a) && look_up(second, STDOUT_FILENO, &b))
        return same(&a, &b) && strcmp(first, "/dev/null") != 0;
    snprintf(one, sizeof one, "%s", first);
    snprintf(other, sizeof other, "%s", second);
    return !strcmp(basename(one), basename(other)) && !stat(dirname(one), &a) && !stat(dirname(other), &b) &&
           same(&a, &b);
}

/* An input that is a folder of graphs covers its .txt files. */
static bool overwrites(const char *path, const char *input)
{
    struct stat target, source, folder;
    char copy[PATH_MAX];
    if (!look_up(path, STDOUT_FILENO, &target) || !S_ISREG(target.st_mode) || !look_up(input, STDIN_FILENO, &source))
        return false;
    snprintf(copy, sizeof copy, "%s", path);
    const bool is_part = strstr(basename(copy), ".txt") && strchr(basename(copy), '_');
    return same(&target, &source) || (is_part && !stat(dirname(copy), &folder) && same(&folder, &source));
}

const char *take_class_file(const char *list, char *path, size_t size)
{
    const char *end = strchrnul(list, '\n'), *equals = list < end ? strchrnul(list + 1, '=') : end;
    if (equals < end && strchr("<>", equals[-1]) && strchrnul(equals + 1, '=') < end) /* a name such as <=50K */
        equals = strchr(equals + 1, '=');
    snprintf(path, size, "%.*s", equals < end ? (int)(end - equals - 1) : 0, equals < end ? equals + 1 : "");
    return *end ? end + 1 : NULL;
}

static bool overwrites_targets(const tool *self, const char *path)
{
    char input[PATH_MAX];
    for (const char *list = km_options_given(self->options, "class"); list;) {
        list = take_class_file(list, input, sizeof input);
        if (overwrites(path, input))
            return true;
    }
    return overwrites(path, km_options_given(self->options, "labels"));
}

km_status check_inputs(tool *self, const char *first, const char *second)
{
    const bool both = first && second && !strcmp(first, "-") && !strcmp(second, "-");
    return both ? refuse(self, "only one file can be the standard input") : KM_OK;
}

km_status check_output(tool *self, const char *path, const char *first_input, const char *second_input)
{
    if (overwrites(path, first_input) || overwrites(path, second_input) || overwrites_targets(self, path) ||
        overwrites(path, km_options_given(self->options, "scale-from")))
        return refuse(self, "%s is an input too, and would be lost; write to another file",
                      !strcmp(path, "-") ? "the standard output" : path);
    if (self->json && is_standard_output(path))
        return refuse(self, "--json keeps the standard output for its report; write the result to a file");
    return KM_OK;
}

km_status open_output(tool *self, const char *path, const char *first_input, const char *second_input)
{
    TRY(check_inputs(self, first_input, second_input));
    TRY(check_inputs(self, km_options_given(self->options, "labels"), second_input));
    TRY(check_output(self, path, first_input, second_input));
    return km_output_open(self->ctx, path, &self->output);
}
