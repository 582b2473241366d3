/* One call of _arguments. Every option is marked as one that may be repeated, since lists are. */
#include "completions.h"

#include <string.h>

/* For a field of a specification, within single quotes. */
static void print_escaped(const char *text)
{
    for (; *text; text++)
        if (*text == '\'')
            printf("'\\''");
        else
            printf(strchr("[]:\\", *text) ? "\\%c" : "%c", *text);
}

static void write_help_and_value(const km_option *option)
{
    putchar('[');
    print_escaped(option->help);
    putchar(']');
    if (option->argument) {
        putchar(':');
        print_escaped(option->argument);
        if (has_choices(option)) {
            printf(":(");
            print_choices(option);
            putchar(')');
        } else {
            printf(takes_file(option) ? ":_files" : ": ");
        }
    }
    puts("' \\");
}

void write_zsh(const syntax *tool)
{
    const km_option *option = NULL;
    printf("#compdef %s\n_arguments -s -S \\\n", tool->name);
    for (size_t i = 0; (option = next_option(tool, &i));) {
        printf("    '*--%s%s", option->name, value_is_optional(option) ? "=-" : option->argument ? "=" : "");
        write_help_and_value(option);
        if (option->letter) {
            printf("    '*-%c%s", option->letter, option->argument ? "+" : "");
            write_help_and_value(option);
        }
    }
    if (tool->first_words)
        printf("    '1:kind:(%s)' \\\n", tool->first_words);
    puts("    '*:file:_files'");
}
