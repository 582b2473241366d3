/* Options by name, as the tools spell them without the dashes: km_options_set(ctx, options, "cost", "10").
 * Those that steer a tool, such as threads, memory, device, quiet, force, matrix and help, are accepted, but only
 * the tools read them. Set the first three on the context. */
#ifndef KERNMACH_OPTIONS_H
#define KERNMACH_OPTIONS_H

#include <kernmach/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct km_options km_options;

/* Every option at its default. NULL if there is no memory. */
km_options *km_options_create(void);
void km_options_free(km_options *options);
/* Checks and copies the value, which is NULL for a flag. An option that takes a list adds to it. */
km_status km_options_set(km_context *ctx, km_options *options, const char *name, const char *value);
/* The value as it was given ("" for a flag), or NULL if it was not. */
const char *km_options_given(const km_options *options, const char *name);
/* The value or the default of a numeric option; NaN if it has neither. */
double km_options_number(const km_options *options, const char *name);

/* One row of the option table, for parsers and help texts. The library owns it, and may add fields at the end. */
typedef struct {
    const char *name;
    char letter;          /* its short form, or 0 */
    const char *argument; /* what to call its value; NULL for a flag */
    const char *fallback; /* the default, or NULL where there is none or it follows the data */
    const char *tools;    /* the tools that take it, separated by spaces; NULL for all */
    const char *methods;  /* the methods that use it; NULL for all */
    const char *section;  /* its heading in a help text */
    const char *help;
    const char *common_in; /* the tools whose short help lists it, separated by spaces; NULL for none */
} km_option;

/* NULL past the last. */
const km_option *km_option_at(size_t index);
/* Finds an option of `tool` (NULL for any). The error for an unknown one gives the nearest name. */
km_status km_option_find(km_context *ctx, const char *tool, const char *name, const km_option **option);

#ifdef __cplusplus
}
#endif

#endif
