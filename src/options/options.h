/* The option table's insides. Parsing, --help and the checks of a fit all read it. */
#ifndef KM_OPTIONS_OPTIONS_H
#define KM_OPTIONS_OPTIONS_H

#include "base/arena.h"
#include "base/settings.h"

#include <kernmach/options.h>

typedef enum {
    KM_FLAG,
    KM_TEXT,
    KM_LIST,   /* text; giving it again adds to it */
    KM_CHOICE, /* one of the words in its argument */
    KM_CHARACTER,
    KM_REAL, /* from here on, numbers */
    KM_ABOVE_ZERO,
    KM_INTEGER,
    KM_BYTES,
} km_option_kind;

#define KM_NO_SETTING SIZE_MAX /* only a tool reads it */

typedef struct {
    km_option option;
    km_option_kind kind;
    size_t offset; /* in km_settings */
    double least, most;
} km_option_row;

extern const km_option_row km_option_rows[];
extern const size_t km_option_count;

struct km_options {
    km_arena arena;
    km_settings settings;
    const char **given; /* for each row */
};

km_status km_check_number(km_context *ctx, const km_option_row *row, const char *value);
/* The settings less those that the method does not use, with a warning for each. */
km_settings km_settings_for(km_context *ctx, const km_options *options, const char *method);

#endif
