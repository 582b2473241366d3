/* The definition of km_arrays, and its conversion to points and examples. */
#ifndef KM_COLUMNS_ARRAYS_H
#define KM_COLUMNS_ARRAYS_H

#include "columns/examples.h"

#include <kernmach/arrays.h>

struct km_arrays {
    size_t rows, columns;
    km_view view;
    const double *targets, *weights, *errors;
    size_t target_width;
    const int64_t *groups;
    const char *const *names, *const *class_names;
    size_t name_count, class_count;
    bool text_classes;
};

/* Checks the indices and the values, and completes the view. */
km_status km_arrays_check(km_context *ctx, km_arrays *arrays);
/* The rows from `first` as points of a schema that has as many features. They are copied only if it scales them. */
km_status km_arrays_points(km_context *ctx, km_arena *arena, const km_arrays *arrays, const km_schema *schema,
                           size_t first, size_t count, km_points *points);
/* The schema is made in `lasting`. Rows of weight 0 are left out. */
km_status km_arrays_examples(km_context *ctx, km_arena *lasting, km_arena *arena, const km_arrays *arrays,
                             km_target_use target, bool precomputed, km_examples *examples);

/* array_schema.c. That of the equivalent file: a table of the features and then the targets, or for sparse rows
 * libsvm's format. */
km_status km_arrays_schema(km_context *ctx, km_arena *arena, const km_arrays *arrays, bool precomputed,
                           km_schema *schema);
/* Takes the values of `rows` targets as classes, or if they have several columns as labels. */
km_status km_arrays_classify(km_context *ctx, km_arena *lasting, km_arena *arena, const km_arrays *arrays, size_t rows,
                             km_schema *schema, km_targets *targets);

#endif
