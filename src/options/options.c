#include "options/options.h"

#include "base/text.h"
#include "io/date.h"
#include "model/formats/libsvm.h"
#include "model/formats/libsvm_ranges.h"

#include <kernmach/model.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A count of bytes, with K, M, G or T for powers of 1024, and then perhaps B or iB. */
static double parse_bytes(const char *text)
{
    static const char units[] = "KkMmGgTt";
    KM_C_LOCALE;
    const double number = km_scan_number(text, &text);
    const char *unit = *text ? strchr(units, *text) : NULL;
    text += unit != NULL;
    if (*text && strcasecmp(text, "B") != 0 && strcasecmp(text, "iB") != 0)
        return NAN;
    return unit ? ldexp(number, 10 * (int)((unit - units) / 2 + 1)) : number;
}

static double number_of(const km_option_row *row, const char *value)
{
    if (!value || row->kind < KM_REAL)
        return NAN;
    return row->kind == KM_BYTES ? parse_bytes(value) : km_parse_number(value);
}

static size_t count_of(const km_option_row *row, const char *value)
{
    if (!value)
        return KM_UNSET;
    if (row->kind == KM_FOLDS)
        return !strcasecmp(value, "loo") ? KM_LEAVE_ONE_OUT : (size_t)fmin(km_parse_number(value), 1e18);
    return (size_t)number_of(row, value);
}

/* A word's position in the argument, which has it. Without a default, 0 stands for none. */
static int choice_of(const km_option *option, const char *value)
{
    int position = !option->fallback;
    if (!value)
        return 0;
    for (const char *word = option->argument + (option->argument[0] == '[');
         strcspn(word, "|]") != strlen(value) || strncmp(word, value, strlen(value)) != 0; position++)
        word += strcspn(word, "|") + 1;
    return position;
}

/* `value` has been checked, or is NULL for an option that has none. */
static void store(const km_option_row *row, const char *value, km_options *options)
{
    if (row->offset == KM_NO_SETTING)
        return;
    void *field = (char *)options + row->offset;
    switch (row->kind) {
    case KM_MODEL:
    case KM_GRID:
    case KM_RANGES: break;
    case KM_FLAG: *(bool *)field = value != NULL; break;
    case KM_SWITCH: *(bool *)field = number_of(row, value) == 1; break;
    case KM_CHOICE: *(int *)field = choice_of(&row->option, value); break;
    case KM_METHOD: *(const km_method **)field = value ? km_method_named(value) : NULL; break;
    case KM_FOLDS:
    case KM_INTEGER: *(size_t *)field = count_of(row, value); break;
    case KM_REAL:
    case KM_ABOVE_ZERO:
    case KM_BYTES: *(double *)field = number_of(row, value); break;
    default: *(const char **)field = value;
    }
}

km_options *km_options_create(void)
{
    km_options *options = calloc(1, sizeof *options);
    if (!options)
        return NULL;
    for (size_t i = 0; i < km_option_count; i++)
        store(km_option_row_at(i), km_option_row_at(i)->option.fallback, options);
    return options;
}

void km_options_free(km_options *options)
{
    if (options) {
        km_arena_free(&options->arena);
        km_model_free(options->source_model);
    }
    free(options);
}

const km_option *km_option_at(size_t index)
{
    return index < km_option_count ? &km_option_row_at(index)->option : NULL;
}

static size_t index_of(const char *name)
{
    size_t i = 0;
    while (i < km_option_count && strcmp(km_option_row_at(i)->option.name, name) != 0)
        i++;
    return i;
}

static bool serves(const km_option *option, const char *tool)
{
    return !tool || !option->tools || km_listed(option->tools, tool);
}

km_status km_option_find(km_context *ctx, const char *tool, const char *name, const km_option **option)
{
    *option = km_option_at(index_of(name));
    if (*option && serves(*option, tool))
        return KM_OK;
    km_guess guess = {.typed = name};
    for (size_t i = 0; i < km_option_count; i++)
        if (serves(km_option_at(i), tool))
            km_guess_consider(&guess, km_option_at(i)->name);
    if (*option) /* it may also be another program's name for one of this tool's options */
        return km_fail(ctx, KM_EOPTION, "--%s is not an option here, but of %s%s", name, (*option)->tools,
                       guess.distance ? "" : guess.hint);
    return km_fail(ctx, KM_EOPTION, "unknown option --%.60s%s", name, *guess.hint ? guess.hint : "; see --help-all");
}

km_status km_check_number(km_context *ctx, const km_option_row *row, const char *value)
{
    const double number = number_of(row, value);
    const bool whole = row->kind == KM_INTEGER || row->kind == KM_SWITCH;
    if (number >= row->least && number <= row->most && (row->kind != KM_ABOVE_ZERO || number > 0) &&
        (!whole || number == floor(number)))
        return KM_OK;
    char least[KM_NUMBER_SIZE] = "", most[KM_NUMBER_SIZE] = "";
    if (isfinite(row->least))
        snprintf(least, sizeof least, row->kind == KM_ABOVE_ZERO ? " above %g" : " from %g", row->least);
    if (row->most < 1e12 || number > row->most)
        snprintf(most, sizeof most, " up to %g", row->most);
    if (row->kind == KM_BYTES)
        return km_fail(ctx, KM_EOPTION, "--%s: \"%.60s\" is not a size, such as 512M or 2G", row->option.name, value);
    return km_fail(ctx, KM_EOPTION, "--%s: \"%.60s\" is not a %snumber%s%s", row->option.name, value,
                   whole ? "whole " : "", least, most);
}

/* An argument in brackets may be left out, and is then its first word. */
static km_status check_choice(km_context *ctx, km_arena *arena, const km_option *option, const char **value)
{
    const bool optional = option->argument[0] == '[';
    char *words = km_clone_text(arena, option->argument + optional, strlen(option->argument) - 2 * (size_t)optional);
    KM_TRY(km_arena_check(ctx, arena));
    km_guess guess = {.typed = *value ? *value : ""};
    for (const char *word = strsep(&words, "|"); word; word = strsep(&words, "|")) {
        if (!*value || !strcasecmp(word, *value)) {
            *value = word;
            return KM_OK;
        }
        km_guess_consider(&guess, word);
    }
    return km_fail(ctx, KM_EOPTION, "--%s: \"%.60s\" is not one of %s%s", option->name, guess.typed, option->argument,
                   guess.hint);
}

static km_status check_character(km_context *ctx, const km_option *option, const char **value)
{
    *value = km_listed("tab \\t", *value) ? "\t" : !strcmp(*value, "space") ? " " : *value;
    if (strlen(*value) != 1 || strchr("\"\r\n", **value) || !km_is_utf8(*value))
        return km_fail(ctx, KM_EOPTION, "--%s: \"%.60s\" is not tab, space or one ASCII character other than a quote",
                       option->name, *value);
    return KM_OK;
}

static km_status check_folds(km_context *ctx, const char *value)
{
    const double folds = km_parse_number(value);
    return !strcasecmp(value, "loo") || (folds >= 2 && folds == floor(folds))
               ? KM_OK
               : km_fail(ctx, KM_EOPTION, "--cv: \"%.60s\" is not loo, or a whole number from 2", value);
}

static km_status load_source_model(km_context *ctx, km_options *options, const char *path)
{
    km_model *model = NULL;
    KM_TRY(km_model_create(ctx, &model));
    km_status status = km_read_model(ctx, (km_file){path}, model);
    if (status == KM_OK && model->schema.precomputed)
        status =
            km_fail(ctx, KM_EOPTION, "--kernel-from: the kernel of %s is precomputed, so there is none to take", path);
    KM_TRY(km_model_finish(status, &model));
    km_model_free(options->source_model);
    options->source_model = model;
    options->read.features = NULL;
    options->kernel.inherited = NULL;
    return KM_OK;
}

static km_status inherit_kernel(km_context *ctx, km_options *options)
{
    const km_member *member = NULL;
    KM_TRY(km_find_member(ctx, options->source_model, options->member, &member));
    const km_schema schema = km_member_schema(options->source_model, member);
    options->read.features = km_clone(&options->arena, &schema, 1, sizeof schema);
    options->kernel.inherited = member->kernel;
    return km_arena_check(ctx, &options->arena);
}

static km_status load_ranges(km_context *ctx, km_options *options, const char *path)
{
    km_ranges *ranges = km_alloc(&options->arena, 1, sizeof *ranges);
    KM_TRY(km_arena_check(ctx, &options->arena));
    KM_TRY(km_read_ranges(ctx, &options->arena, (km_file){path}, ranges));
    options->read.ranges = ranges;
    return KM_OK;
}

static km_status check_date_format(km_context *ctx, const char *format)
{
    const char *letter = km_discarded_conversion(format);
    if (!letter)
        return KM_OK;
    return km_fail(ctx, KM_EOPTION, "--date-format: %%%c would be read and then lost; %s", *letter,
                   *letter == 'Z'          ? "use %z for an offset, or spell out a zone that all the dates have"
                   : strchr("UW", *letter) ? "it needs a day of the week, such as %w"
                                           : "ISO's weeks are read with no option, if spelt as 2024-W10 or 2024-W10-6");
}

km_status km_options_set(km_context *ctx, km_options *options, const char *name, const char *value)
{
    const km_option *option = NULL;
    KM_TRY(km_option_find(ctx, NULL, name, &option));
    const size_t index = index_of(name);
    const km_option_row *row = km_option_row_at(index);
    if (row->kind == KM_FLAG && value)
        return km_fail(ctx, KM_EOPTION, "--%s takes no value", name);
    const bool may_be_empty = !strcmp(name, "na"); /* which says that there are no codes to find */
    if (row->kind != KM_FLAG && (value ? !*value && !may_be_empty : option->argument[0] != '['))
        return km_fail(ctx, KM_EOPTION, "--%s needs a value: %s", name, option->argument);
    if (row->kind == KM_FOLDS && value)
        KM_TRY(check_folds(ctx, value));
    if (row->kind == KM_WORD || row->kind == KM_CHOICE || row->kind == KM_METHOD)
        KM_TRY(check_choice(ctx, &options->arena, option, &value));
    if (row->kind == KM_CHARACTER && value)
        KM_TRY(check_character(ctx, option, &value));
    if (row->kind >= KM_REAL)
        KM_TRY(km_check_number(ctx, row, value));
    if (row->offset == offsetof(km_options, read.date_format) && value)
        KM_TRY(check_date_format(ctx, value));
    if (row->kind == KM_MODEL)
        KM_TRY(load_source_model(ctx, options, value));
    if (row->kind == KM_RANGES)
        KM_TRY(load_ranges(ctx, options, value));
    km_buffer kept = {.arena = &options->arena};
    if ((row->kind == KM_LIST || row->kind == KM_GRID || row->kind == KM_LINES) && options->given[index])
        km_append(&kept, row->kind == KM_LINES ? "%s\n" : "%s,", options->given[index]);
    km_append(&kept, "%s", value ? value : "");
    KM_TRY(km_arena_check(ctx, &options->arena));
    if (row->kind == KM_GRID)
        KM_TRY(km_parse_grid(ctx, &options->arena, kept.text, &options->search.grid));
    store(row, options->given[index] = kept.text, options);
    return options->source_model && km_listed("kernel-from member", name) ? inherit_kernel(ctx, options) : KM_OK;
}

const char *km_options_given(const km_options *options, const char *name)
{
    const size_t index = index_of(name);
    return index < km_option_count ? options->given[index] : NULL;
}

double km_options_number(const km_options *options, const char *name)
{
    const size_t i = index_of(name);
    if (i == km_option_count)
        return NAN;
    return number_of(km_option_row_at(i), options->given[i] ? options->given[i] : km_option_row_at(i)->option.fallback);
}

km_options km_options_for(km_context *ctx, const km_options *options, const km_method *method)
{
    km_options used = *options;
    for (size_t i = 0; i < km_option_count; i++) {
        const km_option *option = km_option_at(i);
        const bool calibrated_anyway = /* and class weights then move the boundary */
            km_chooses_kernel(options) &&
            km_listed(!km_given_method(options) ? "probability class-weight label-weight" : "probability",
                      option->name);
        if (options->given[i] && !km_method_reads(method, option) && !calibrated_anyway) {
            km_warn(ctx, "--%s is ignored: %s does not use it (it is for %s)", option->name, method->name,
                    option->methods);
            store(km_option_row_at(i), option->fallback, &used);
            used.given[i] = NULL;
        }
    }
    used.fit.probability |= used.output.libsvm_probability;
    used.fit.keeps_boundary = (used.class_weight || used.label_weight) && !used.output.libsvm_probability;
    used.fit.balanced = used.class_weight && !strcmp(used.class_weight, "balanced");
    return used;
}

const km_method *km_given_method(const km_options *options)
{
    return options->svm_type == KM_UNSET ? options->method : km_method_named(km_libsvm_methods[options->svm_type]);
}

const char *km_given_kernel(const km_kernel_parameters *kernel)
{
    if (kernel->libsvm_type != KM_UNSET)
        return km_libsvm_kernels[kernel->libsvm_type];
    return kernel->source ? kernel->source : kernel->inherited;
}

bool km_asks_for_svm(const km_options *options)
{
    const km_method *svc = km_method_named("svc"), *krr = km_method_named("krr");
    if (km_chooses_kernel(options))
        return options->fit.probability; /* --auto chooses the method for a kernel that it learns */
    bool asks = options->output.model_format == KM_LIBSVM_MODEL;
    for (size_t i = 0; i < km_option_count; i++) {
        const km_option *option = km_option_at(i);
        asks |= (options->given[i] || km_grid_has(&options->search.grid, option->name)) &&
                km_method_reads(svc, option) && !km_method_reads(krr, option);
    }
    return asks;
}

km_target_use km_wanted_target(const km_options *options)
{
    const km_method *method = km_given_method(options);
    const km_criterion_traits *metric = &km_criteria[options->search.metric];
    if (method && method->target < KM_TARGET_BY_TYPE)
        return method->target;
    if (options->read.classify || metric->of_classes || metric->of_labels)
        return KM_TARGET_CLASSES;
    if (metric->name)
        return KM_TARGET_VALUES;
    if (method)
        return method->target;
    return options->search.positive || options->search.threshold || options->class_weight || options->label_weight
               ? KM_TARGET_CLASSES
               : KM_TARGET_GUESS;
}
