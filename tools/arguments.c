/* The command line, as the library's option table describes it. */
#include "tool.h"

#include <getopt.h>
#include <string.h>

enum { MOST_OPTIONS = 128, FIRST_LONG = 256 };

typedef struct {
    struct option longs[MOST_OPTIONS];
    char shorts[2 * MOST_OPTIONS];
    const km_option *by_letter[FIRST_LONG];
} grammar;

static void build_grammar(const tool *self, grammar *rules)
{
    char *shorts = stpcpy(rules->shorts, "-:"); /* operands come in order, and errors are ours to word */
    for (size_t i = 0, count = 0; km_option_at(i) && count + 1 < MOST_OPTIONS; i++) {
        const km_option *option = NULL;
        if (km_option_find(self->ctx, name_in_table(self->command), km_option_at(i)->name, &option) != KM_OK)
            continue;
        const int takes = !option->argument || option->argument[0] == '[' ? optional_argument : required_argument;
        rules->longs[count++] = (struct option){option->name, takes, NULL, FIRST_LONG + (int)i};
        if (option->letter) {
            rules->by_letter[(unsigned char)option->letter] = option;
            *shorts++ = option->letter;
            shorts = stpcpy(shorts, option->argument ? ":" : "");
        }
    }
}

static km_status add_file(tool *self, const char *path)
{
    if (self->file_count == self->command->most_files)
        return refuse(self, "\"%s\" is one file too many; usage: %s [options] %s", path, self->command->name,
                      self->command->operands);
    self->files[self->file_count++] = path;
    return KM_OK;
}

/* Only whole names are taken, so that no later option can make a script's abbreviation ambiguous. */
static km_status take_long(tool *self, const char *word, const char *value)
{
    char name[TEXT_SIZE];
    const km_option *option = NULL;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    TRY(km_option_find(self->ctx, name_in_table(self->command), name, &option));
    return km_options_set(self->ctx, self->options, name, value);
}

/* libsvm's -wL W has two arguments. */
static km_status take_label_weight(tool *self, const km_option *option, const char *label, const char *weight)
{
    char value[TEXT_SIZE];
    if (!weight)
        return refuse(self, "-w%s needs a weight after it", label);
    snprintf(value, sizeof value, "%s=%s", label, weight);
    return km_options_set(self->ctx, self->options, option->name, value);
}

km_status parse_arguments(tool *self, int argc, char **argv)
{
    grammar rules = {0};
    build_grammar(self, &rules);
    for (;;) {
        const char *word = optind < argc ? argv[optind] : "";
        const int found = getopt_long(argc, argv, rules.shorts, rules.longs, NULL);
        const bool failed = found == '?' || found == ':';
        if (found == -1)
            break;
        const km_option *option = rules.by_letter[(unsigned char)(failed ? optopt : found)];
        if (found == 1)
            TRY(add_file(self, optarg));
        else if (!strncmp(word, "--", 2))
            TRY(take_long(self, word, failed ? NULL : optarg));
        else if (failed && optopt == 'h') /* with a value it is libsvm's shrinking */
            TRY(km_options_set(self->ctx, self->options, "help", NULL));
        else if (!option)
            return refuse(self, "unknown option %s; usage: %s [options] %s; see --help", word, self->command->name,
                          self->command->operands);
        else if (found == 'w')
            TRY(take_label_weight(self, option, optarg, optind < argc ? argv[optind++] : NULL));
        else
            TRY(km_options_set(self->ctx, self->options, option->name, failed || !option->argument ? NULL : optarg));
    }
    while (optind < argc)
        TRY(add_file(self, argv[optind++]));
    return KM_OK;
}
