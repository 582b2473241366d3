#include "table/schema/parts.h"

#include "table/schema/infer.h"

bool km_take_meant_targets(km_context *ctx, const km_heading *heading, bool needed, km_schema *schema)
{
    size_t count = 0, first = 0;
    for (size_t c = heading->columns; c--;)
        if (heading->parts[c] == KM_PART_TARGET && km_is_feature(schema->columns[c].role)) {
            schema->columns[first = c].role = KM_ROLE_TARGET;
            count++;
        }
    if (count > 1 && needed)
        km_note(ctx, "the targets are the %zu columns from \"%.60s\" on (--target overrides)", count,
                heading->names[first]);
    else if (count && needed && !heading->labelled && !km_names_target(heading->names[first]))
        km_note(ctx, "the target is column \"%.60s\" (--target overrides)", heading->names[first]);
    return count;
}

void km_set_parts_aside(const km_heading *heading, km_schema *schema)
{
    for (size_t c = 0; c < heading->columns; c++)
        if (heading->parts[c] && km_is_feature(schema->columns[c].role))
            schema->columns[c].role = KM_ROLE_IGNORED;
    while (schema->column_count > heading->columns - heading->added &&
           schema->columns[schema->column_count - 1].role == KM_ROLE_IGNORED)
        schema->column_count--;
}
