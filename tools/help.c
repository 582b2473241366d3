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

static bool is_listed(const command *spec, const km_option *option, bool all)
{
    if (all)
        return !option->tools || lists(option->tools, name_in_table(spec));
    return option->common_in && lists(option->common_in, name_in_table(spec));
}

static bool is_in_section(const command *spec, size_t index, const char *section, bool all)
{
    return is_listed(spec, km_option_at(index), all) && !strcmp(km_option_at(index)->section, section);
}

/* Prints the section of the table's row `first`, if that is the first option that is listed in it. */
static void print_section(const command *spec, size_t first, bool all)
{
    const char *section = km_option_at(first)->section;
    size_t i = 0;
    while (i <= first && !is_in_section(spec, i, section, all))
        i++;
    if (i != first)
        return;
    printf("\n%s\n", section);
    for (; km_option_at(i); i++)
        if (is_in_section(spec, i, section, all))
            print_option(km_option_at(i), !strcmp(name_in_table(spec), "kfit"));
}

void print_help(const command *spec, bool all)
{
    printf("Usage: %s [options] %s\n\n%s\n", spec->name, spec->operands, spec->purpose);
    printf("\nExamples\n%s", spec->examples);
    for (size_t i = 0; km_option_at(i); i++)
        print_section(spec, i, all);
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
