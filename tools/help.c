#include "tool.h"

#include <string.h>

static void print_option(const km_option *option, bool with_methods)
{
    enum { COLUMN = 28 };
    const bool optional = option->argument && option->argument[0] == '[';
    int width =
        option->letter ? printf("  -%c, --%s", option->letter, option->name) : printf("      --%s", option->name);
    if (option->argument)
        width += printf(optional ? "[=%s" : " %s", option->argument + optional);
    if (width + 2 > COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s", COLUMN - width, "", option->help);
    if (option->fallback)
        printf(" (default: %s)", option->fallback);
    if (with_methods && option->methods && strlen(option->methods) < 24)
        printf(" [%s]", option->methods);
    putchar('\n');
}

void print_help(const command *spec)
{
    const char *section = "";
    printf("Usage: %s [options] %s\n\n%s\n\nExamples\n%s", spec->name, spec->operands, spec->purpose, spec->examples);
    for (size_t i = 0; km_option_at(i); i++) {
        const km_option *option = km_option_at(i);
        if (option->tools && !strstr(option->tools, name_in_table(spec)))
            continue;
        if (strcmp(section, option->section) != 0)
            printf("\n%s\n", section = option->section);
        print_option(option, !strcmp(name_in_table(spec), "kfit"));
    }
    printf("\nA file may be - for a standard stream, and gzipped. See also: man %s\n", spec->name);
}

void print_version(const command *spec)
{
    printf("%s (kernmach) %s\nvector path: %s\nBLAS core: %s\n", spec->name, km_version(), km_vector_path(),
           km_blas_core());
    if (better_blas_core())
        printf("that core is older than this CPU, so some methods are slow; set OPENBLAS_CORETYPE=%s\n",
               better_blas_core());
}
