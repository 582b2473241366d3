#include "model/formats/libsvm_ranges.h"

#include "base/text.h"
#include "io/output.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    km_context *ctx;
    km_input *input;
    km_buffer line; /* empty at the end */
} range_reader;

static km_status refuse(const range_reader *in, const char *problem)
{
    return km_fail(in->ctx, KM_EDATA, "%s:%zu: %s", km_input_name(in->input), km_input_line_number(in->input), problem);
}

/* Passes over blank ones. */
static km_status next_line(range_reader *in)
{
    km_span line;
    do
        KM_TRY(km_input_line(in->ctx, in->input, &line));
    while (line.length && !km_trim(line).length);
    line = km_trim(line);
    in->line.length = 0;
    km_append_bytes(&in->line, line.text, line.length);
    return km_arena_check(in->ctx, in->line.arena);
}

/* Whether the line is that many finite numbers. */
static bool read_numbers(const range_reader *in, double *numbers, size_t count)
{
    const char *text = in->line.length ? in->line.text : "";
    for (size_t k = 0; k < count; k++) {
        numbers[k] = km_scan_number(text + strspn(text, " \t"), &text);
        if (!isfinite(numbers[k]) || !strchr(" \t", *text))
            return false;
    }
    return !*text;
}

static km_status read_limits(range_reader *in, km_ranges *ranges)
{
    double limits[2];
    KM_TRY(next_line(in));
    const char *section = in->line.length ? in->line.text : "";
    if (!strcmp(section, "y"))
        return refuse(in, "these ranges scale the labels too (svm-scale -y), and a model keeps its target's units; "
                          "delete the three lines from \"y\" on to scale the features alone");
    if (strcmp(section, "x") != 0)
        return km_fail(in->ctx, KM_EDATA, "%s is not a range file: those of svm-scale -s start with the line \"x\"",
                       km_input_name(in->input));
    KM_TRY(next_line(in));
    if (!read_numbers(in, limits, 2) || limits[0] >= limits[1])
        return refuse(in, "expected the limits to scale to, a lower and then a higher number");
    ranges->lower = limits[0];
    ranges->upper = limits[1];
    return KM_OK;
}

km_status km_read_ranges(km_context *ctx, km_arena *arena, km_file file, km_ranges *ranges)
{
    KM_SCRATCH(scratch);
    KM_INPUT(input);
    KM_C_LOCALE;
    km_span start;
    KM_TRY(km_input_open(ctx, file, NULL, &input));
    KM_TRY(km_input_peek(ctx, input, 3, &start));
    if (!strncmp(start.text, "\xef\xbb\xbf", 3))
        km_input_skip(input, 3);
    range_reader in = {ctx, input, {.arena = &scratch}};
    *ranges = (km_ranges){.source = km_clone_text(arena, km_input_name(input), strlen(km_input_name(input)))};
    KM_TRY(read_limits(&in, ranges));
    for (;;) {
        double found[3];
        KM_TRY(next_line(&in));
        if (!in.line.length)
            return km_arena_check(ctx, arena);
        if (!read_numbers(&in, found, 3) || found[0] < 0 || found[0] > INT32_MAX || found[0] != floor(found[0]))
            return refuse(&in, "expected a feature's index, its least value and its greatest");
        if (found[1] > found[2])
            return refuse(&in, "the least value is above the greatest");
        if (ranges->count && found[0] <= ranges->items[ranges->count - 1].index)
            return refuse(&in, "the indices must rise");
        if (!KM_RESERVE(arena, ranges->items, ranges->count + 1))
            return km_out_of_memory(ctx);
        ranges->items[ranges->count++] = (km_feature_range){(uint32_t)found[0], found[1], found[2]};
    }
}

km_status km_write_ranges(km_context *ctx, const km_ranges *ranges, km_output *output)
{
    KM_C_LOCALE;
    FILE *stream = km_output_stream(output);
    km_output_make_durable(output);
    fprintf(stream, "x\n%.17g %.17g\n", ranges->lower, ranges->upper);
    for (size_t k = 0; k < ranges->count; k++)
        fprintf(stream, "%u %.17g %.17g\n", ranges->items[k].index, ranges->items[k].low, ranges->items[k].high);
    return km_output_flush(ctx, output);
}

const km_feature_range *km_find_range(const km_ranges *ranges, size_t index)
{
    const km_feature_range key = {(uint32_t)index}; /* the comparison reads the first field */
    return ranges->count ? bsearch(&key, ranges->items, ranges->count, sizeof key, km_compare_indices) : NULL;
}

/* lower + (upper - lower) (x - low) / (high - low) is (x - centre) / scale. Halves cannot overflow. With a lower limit
 * of 0 the centre is exactly `low`, so that sparse rows stay sparse. */
static km_status scaling_of(km_context *ctx, const km_ranges *ranges, const km_feature_range *range,
                            km_scaling *scaling)
{
    *scaling = (km_scaling){0, 0};
    if (!range || !(range->high / 2 > range->low / 2))
        return KM_OK;
    scaling->scale = (range->high / 2 - range->low / 2) / (ranges->upper / 2 - ranges->lower / 2);
    scaling->centre = ranges->lower == 0
                          ? range->low
                          : range->low / 2 + range->high / 2 - scaling->scale * (ranges->lower / 2 + ranges->upper / 2);
    return scaling->scale > 0 && isfinite(scaling->scale) && isfinite(scaling->centre)
               ? KM_OK
               : km_fail(ctx, KM_EDATA, "%s: the range of feature %u is too wide or too narrow for the limits",
                         ranges->source, range->index);
}

static km_status apply_to_table(km_context *ctx, const km_ranges *ranges, km_schema *schema)
{
    size_t index = 0;
    for (km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        if (column->role == KM_ROLE_NUMBER)
            KM_TRY(scaling_of(ctx, ranges, km_find_range(ranges, ++index), &column->scaling));
    if (ranges->count && (!ranges->items[0].index || ranges->items[ranges->count - 1].index > index))
        return km_fail(ctx, KM_EDATA, "%s has a range for feature %u, but the table's features are numbered 1 to %zu",
                       ranges->source, ranges->items[0].index ? ranges->items[ranges->count - 1].index : 0, index);
    return KM_OK;
}

km_status km_apply_ranges(km_context *ctx, km_arena *arena, const km_ranges *ranges, km_schema *schema)
{
    schema->scale = KM_SCALE_MINMAX;
    if (!schema->sparse)
        return apply_to_table(ctx, ranges, schema);
    schema->drops_unscaled = true;
    schema->scaled_count = 0;
    schema->scaled_indices = km_alloc(arena, ranges->count, sizeof *schema->scaled_indices);
    schema->scalings = km_alloc(arena, ranges->count, sizeof *schema->scalings);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t k = 0; k < ranges->count; k++) {
        km_scaling *scaling = &schema->scalings[schema->scaled_count];
        KM_TRY(scaling_of(ctx, ranges, &ranges->items[k], scaling));
        if (scaling->scale > 0)
            schema->scaled_indices[schema->scaled_count++] = ranges->items[k].index;
    }
    return KM_OK;
}
