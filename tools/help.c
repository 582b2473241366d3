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
        if (option->tools && !strstr(option->tools, spec->name))
            continue;
        if (strcmp(section, option->section) != 0)
            printf("\n%s\n", section = option->section);
        print_option(option, !strcmp(spec->name, "kfit"));
    }
    printf("\nA file may be - for a standard stream, and gzipped. See also: man %s\n", spec->name);
}

void print_version(const command *spec)
{
    /* OpenBLAS takes a CPU that is newer than itself for one of these. */
    const bool outdated =
        strstr("Prescott Core2 Nehalem Barcelona", km_blas_core()) && strcmp(km_vector_path(), "generic") != 0;
    printf("%s (kernmach) %s\nvector path: %s\nBLAS core: %s\n", spec->name, km_version(), km_vector_path(),
           km_blas_core());
    if (outdated)
        printf(
            "OpenBLAS does not know this CPU, so krr and kmercer are slow; set OPENBLAS_CORETYPE=%s, or upgrade it\n",
            !strcmp(km_vector_path(), "avx512") ? "SkylakeX" : "Haswell");
}
