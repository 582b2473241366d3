/* svm-scale's range files: `x`, `lower upper`, and `index min max` for each feature that is not constant. */
#ifndef KM_MODEL_FORMATS_LIBSVM_RANGES_H
#define KM_MODEL_FORMATS_LIBSVM_RANGES_H

#include "columns/schema.h"
#include "io/input.h"
#include "io/output.h"

typedef struct {
    uint32_t index; /* in a table, the number of the feature's column among those of numbers, from 1 */
    double low, high;
} km_feature_range;

typedef struct km_ranges {
    const char *source;  /* for messages */
    double lower, upper; /* what each range is scaled to */
    size_t count;
    km_feature_range *items; /* by rising index */
} km_ranges;

km_status km_read_ranges(km_context *ctx, km_arena *arena, km_file file, km_ranges *ranges);
km_status km_write_ranges(km_context *ctx, const km_ranges *ranges, km_output *output);
/* NULL if the index has none. */
const km_feature_range *km_find_range(const km_ranges *ranges, size_t index);
/* Makes them the schema's scaling. A feature with no range, or an empty one, is then always 0. */
km_status km_apply_ranges(km_context *ctx, km_arena *arena, const km_ranges *ranges, km_schema *schema);

#endif
