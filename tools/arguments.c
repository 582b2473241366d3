/* The command line, as the library's option table describes it. */
#include "tool.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPTIONS = 128, FIRST_LONG = 256 };

/* svm-train checks a parameter only if its type of SVM or of kernel uses it, and scripts pass 0 for the others. */
static const struct {
    const char *name, *chooser, *users; /* the last has the chooser's values that use it */
} checked_late[] = {{"cost", "svm-type", "034"},
                    {"nu", "svm-type", "124"},
                    {"epsilon", "svm-type", "3"},
                    {"gamma", "kernel-type", "123"},
                    {"degree", "kernel-type", "1"}};
enum { CHECKED_LATE = sizeof checked_late / sizeof *checked_late };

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
    const bool fits = !strcmp(name_in_table(self->command), "kfit");
    if (self->file_count == self->command->most_files)
        return refuse(self, "\"%s\" is one file too many; usage: %s [options] %s%s", path, self->command->name,
                      self->command->operands,
                      fits ? "; give a file of targets to --labels, or each class's file to --class NAME=FILE" : "");
    self->files[self->file_count++] = path;
    return KM_OK;
}

/* Keeps back a number that is out of range, until all the options are known. */
static km_status take_value(tool *self, const char *name, const char *value, const char *kept[CHECKED_LATE])
{
    const km_status status = km_options_set(self->ctx, self->options, name, value);
    for (size_t k = 0; k < CHECKED_LATE && value; k++) {
        char *end = NULL;
        if (!strcmp(name, checked_late[k].name) && isfinite(strtod(value, &end)) && end > value && !*end) {
            kept[k] = status == KM_EOPTION ? value : NULL;
            return kept[k] ? KM_OK : status;
        }
    }
    return status;
}

bool lists(const char *list, const char *word)
{
    char padded_list[TEXT_SIZE], padded_word[TEXT_SIZE];
    snprintf(padded_list, sizeof padded_list, " %s ", list);
    snprintf(padded_word, sizeof padded_word, " %s ", word);
    return strstr(padded_list, padded_word);
}

static bool may_be_used(const tool *self, const km_option *option, size_t k)
{
    const char *method = km_options_given(self->options, "method");
    if (given(self, checked_late[k].chooser))
        return strchr(checked_late[k].users, '0' + (int)km_options_number(self->options, checked_late[k].chooser));
    if (option->methods)
        return lists(option->methods, method ? method : "svc");
    return given(self, "kernel") || given(self, "kernel-from") || strchr(checked_late[k].users, '2');
}

static km_status settle_kept_values(tool *self, const char *const kept[CHECKED_LATE])
{
    for (size_t k = 0; k < CHECKED_LATE; k++) {
        const km_option *option = NULL;
        char warning[TEXT_SIZE];
        if (!kept[k])
            continue;
        TRY(km_option_find(self->ctx, NULL, checked_late[k].name, &option));
        if (may_be_used(self, option, k))
            return km_options_set(self->ctx, self->options, option->name, kept[k]);
        snprintf(warning, sizeof warning, "--%s is ignored: this %s does not use it", option->name,
                 option->methods ? "method" : "kernel");
        hear(self, KM_WARNING, warning, 0);
    }
    return KM_OK;
}

/* Only whole names are taken, so that no later option can make a script's abbreviation ambiguous. */
static km_status take_long(tool *self, const char *word, const char *value, const char *kept[CHECKED_LATE])
{
    char name[TEXT_SIZE];
    const km_option *option = NULL;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    TRY(km_option_find(self->ctx, name_in_table(self->command), name, &option));
    return take_value(self, name, value, kept);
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
    const char *kept[CHECKED_LATE] = {0};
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
            TRY(take_long(self, word, failed ? NULL : optarg, kept));
        else if (failed && optopt == 'h') /* with a value it is libsvm's shrinking */
            TRY(km_options_set(self->ctx, self->options, "help", NULL));
        else if (!option)
            return refuse(self, "unknown option %s; usage: %s [options] %s; see --help-all", word, self->command->name,
                          self->command->operands);
        else if (found == 'w')
            TRY(take_label_weight(self, option, optarg, optind < argc ? argv[optind++] : NULL));
        else
            TRY(take_value(self, option->name, failed || !option->argument ? NULL : optarg, kept));
    }
    while (optind < argc)
        TRY(add_file(self, argv[optind++]));
    return settle_kept_values(self, kept);
}
