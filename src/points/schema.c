#include "points/schema.h"

const char *const km_scale_names[] = {"", "standard", "minmax", "none"};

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

void km_scale_sparse_row(const km_schema *schema, km_row row, km_matrix *out)
{
    size_t k = 0;
    for (size_t s = 0; s < schema->scaled_count; s++) {
        const uint32_t index = schema->scaled_indices[s];
        for (; k < row.count && km_row_index(row, k) < index; k++)
            km_matrix_push(out, km_row_index(row, k), row.values[k]);
        const bool present = k < row.count && km_row_index(row, k) == index;
        km_matrix_push(out, index, km_scaled(schema->scalings[s], present ? row.values[k++] : 0));
    }
    for (; k < row.count; k++)
        km_matrix_push(out, km_row_index(row, k), row.values[k]);
    km_matrix_end_row(out);
}
