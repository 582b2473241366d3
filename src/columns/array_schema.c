/* What a caller's arrays mean: their columns, and their classes or labels. */
#include "base/names.h"
#include "columns/arrays.h"

#include <math.h>
#include <string.h>

static km_status name_columns(km_context *ctx, km_arena *arena, const char *const *names, km_schema *schema)
{
    KM_SCRATCH(scratch);
    km_names seen = {0};
    for (size_t c = 0; c < schema->column_count; c++) {
        const bool repeated = km_names_add(&scratch, &seen, names[c]) != c;
        KM_TRY(km_arena_check(ctx, &scratch));
        if (repeated)
            return km_fail(ctx, KM_EDATA, "two columns are named \"%.60s\"", names[c]);
        schema->columns[c].name = km_copy_text(arena, names[c]);
    }
    schema->named = true;
    schema->twin_names = km_names_have_twins(&seen);
    return km_arena_check(ctx, arena);
}

km_status km_arrays_schema(km_context *ctx, km_arena *arena, const km_arrays *arrays, bool precomputed,
                           km_schema *schema)
{
    const bool sparse = arrays->view.starts && !precomputed && arrays->target_width <= 1;
    const size_t features = sparse ? 0 : arrays->columns, count = sparse ? 1 : features + arrays->target_width;
    if (count > KM_MAX_COLUMNS)
        return km_fail(ctx, KM_EDATA,
                       "more columns than the limit of %d, which only sparse rows with one target may pass",
                       KM_MAX_COLUMNS);
    *schema = (km_schema){.sparse = sparse,
                          .precomputed = precomputed,
                          .scale = KM_SCALE_NONE,
                          .column_count = count,
                          .columns = km_alloc(arena, count, sizeof(km_column)),
                          .features = arrays->columns};
    char(*names)[KM_NUMBER_SIZE] = km_alloc(arena, count, sizeof *names);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t c = 0; c < count; c++)
        schema->columns[c] = (km_column){.name = sparse ? "label" : km_format_number((double)c + 1, names[c]),
                                         .role = c < features ? KM_ROLE_NUMBER : KM_ROLE_TARGET,
                                         .scaling = {0, 1}};
    km_schema_lay_out(schema);
    if (arrays->names && arrays->name_count != arrays->columns + arrays->target_width)
        return km_fail(ctx, KM_EDATA, "there are %zu names for %zu columns and targets", arrays->name_count,
                       arrays->columns + arrays->target_width);
    return arrays->names && !sparse && !precomputed ? name_columns(ctx, arena, arrays->names, schema) : KM_OK;
}

/* The position of the first of some rising numbers that is no less than `value`. */
static size_t lower_bound(const double *numbers, size_t count, double value)
{
    size_t first = 0;
    for (; count > 1; count -= count / 2)
        first += numbers[first + count / 2 - 1] < value ? count / 2 : 0;
    return first + (count && numbers[first] < value);
}

/* Keeps the distinct values in order, but no more than one past the limit of classes. */
static size_t sort_distinct(const double *values, size_t count, double distinct[KM_MAX_CLASSES + 1])
{
    size_t found = 0;
    for (size_t i = 0; i < count && found <= KM_MAX_CLASSES; i++) {
        const size_t at = lower_bound(distinct, found, values[i]);
        if (at < found && distinct[at] == values[i])
            continue;
        memmove(distinct + at + 1, distinct + at, (found++ - at) * sizeof *distinct);
        distinct[at] = values[i] + 0.0; /* -0 is 0 */
    }
    return found;
}

static km_status add_classes(km_context *ctx, km_arena *arena, const km_arrays *arrays, const double *numbers,
                             size_t count, km_levels *classes)
{
    KM_C_LOCALE;
    for (const double *number = numbers; number < numbers + count; number++) {
        char spare[KM_NUMBER_SIZE];
        if (arrays->class_names && (*number < 0 || *number >= (double)arrays->class_count || *number != floor(*number)))
            return km_fail(ctx, KM_EDATA, "the target %g is not the position of one of the %zu named classes", *number,
                           arrays->class_count);
        const char *name =
            arrays->class_names ? arrays->class_names[(size_t)*number] : km_format_number(*number, spare);
        km_levels_add(arena, classes, name, km_parse_number(name));
    }
    return km_arena_check(ctx, arena);
}

static km_status find_classes(km_context *ctx, km_arena *arena, const km_arrays *arrays, size_t rows, km_schema *schema,
                              km_targets *targets)
{
    double numbers[KM_MAX_CLASSES + 1] = {0};
    km_levels *classes = &schema->classes;
    const size_t count = sort_distinct(targets->values, rows, numbers);
    if (count > KM_MAX_CLASSES)
        return km_fail(ctx, KM_EDATA, "the targets have more classes than the limit of %d", KM_MAX_CLASSES);
    KM_TRY(add_classes(ctx, arena, arrays, numbers, count, classes));
    if (arrays->text_classes || classes->count < count) { /* as 1 and 01 are one number */
        *classes = schema->columns[schema->column_count - 1].levels = (km_levels){.match = KM_MATCH_SPELLING};
        KM_TRY(add_classes(ctx, arena, arrays, numbers, count, classes));
    }
    if (classes->count < count)
        return km_fail(ctx, KM_EDATA, "two classes have the same name");
    if (count == 1)
        return km_fail(ctx, KM_EDATA, "every row has the class %s, so there is no boundary to fit", classes->names[0]);
    targets->class_count = count;
    for (size_t i = 0; i < rows; i++)
        targets->classes[i] = (uint32_t)lower_bound(numbers, count, targets->values[i]);
    return KM_OK;
}

/* Several targets that are to be classes are labels, which a row has or lacks. */
static km_status find_labels(km_context *ctx, km_arena *arena, size_t count, km_schema *schema, km_targets *targets)
{
    double *marks = km_alloc_raw(arena, count, targets->columns * sizeof *marks);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t k = 0; k < count * targets->columns; k++) {
        if (targets->values[k] != 0 && targets->values[k] != 1)
            return km_fail(ctx, KM_EDATA,
                           "classes need one target for each row, and there are %zu; as labels, each must be 0 or 1",
                           targets->columns);
        marks[k] = 2 * targets->values[k] - 1;
    }
    targets->values = marks;
    schema->multilabel = targets->multilabel = true;
    return KM_OK;
}

km_status km_arrays_classify(km_context *ctx, km_arena *lasting, km_arena *arena, const km_arrays *arrays, size_t rows,
                             km_schema *schema, km_targets *targets)
{
    return arrays->target_width > 1 ? find_labels(ctx, arena, rows, schema, targets)
                                    : find_classes(ctx, lasting, arrays, rows, schema, targets);
}
