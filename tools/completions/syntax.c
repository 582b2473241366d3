/* What may stand on a tool's command line. */
#include "completions.h"

#include <string.h>

syntax syntax_of(km_context *ctx, const char *name)
{
    syntax tool = {name, !strcmp(name, "kfit-mpi") ? "kfit" : name, NULL, ctx};
    if (!strcmp(name, "ktest"))
        tool.first_words = "mmd hsic";
    if (!strcmp(name, "kplot"))
        tool.first_words = "boundary fit embedding confusion roc pr calibration residuals importance effect explain "
                           "gram spectrum tuning";
    return tool;
}

const km_option *next_option(const syntax *tool, size_t *index)
{
    const km_option *option = NULL;
    while (km_option_at(*index))
        if (km_option_find(tool->ctx, tool->name_in_table, km_option_at((*index)++)->name, &option) == KM_OK)
            return option;
    return NULL;
}

bool takes_file(const km_option *option)
{
    return option->argument && !strcmp(option->argument, "FILE");
}

bool value_is_optional(const km_option *option)
{
    return option->argument && option->argument[0] == '[';
}

bool has_choices(const km_option *option)
{
    return option->argument && strchr(option->argument, '|');
}

void print_choices(const km_option *option)
{
    const char *gap = "";
    for (const char *rest = has_choices(option) ? option->argument : ""; *rest; rest += strspn(rest, "[|]")) {
        const size_t length = strcspn(rest, "[|]");
        if (length && strcspn(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") >= length) {
            printf("%s%.*s", gap, (int)length, rest);
            gap = " ";
        }
        rest += length;
    }
}
