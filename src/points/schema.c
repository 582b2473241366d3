#include "points/schema.h"

uint32_t km_schema_find_role(const km_schema *schema, km_role role, size_t nth)
{
    for (uint32_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == role && !nth--)
            return c;
    return KM_NONE;
}

void km_schema_lay_out(km_schema *schema)
{
    size_t features = 0;
    schema->objects = schema->targets = 0;
    for (size_t c = 0; c < schema->column_count; c++) {
        km_column *column = &schema->columns[c];
        column->position = features;
        if (column->role == KM_ROLE_NUMBER || column->role == KM_ROLE_CATEGORY)
            features += column->role == KM_ROLE_NUMBER ? 1 : column->levels.count;
        else if (km_is_feature(column->role))
            column->position = schema->objects++;
        else if (column->role == KM_ROLE_TARGET)
            column->position = schema->targets++;
    }
    if (!schema->sparse)
        schema->features = features;
}
