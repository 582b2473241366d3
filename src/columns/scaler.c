#include "columns/scaler.h"

#include <math.h>

static double scaled_entry(const km_schema *schema, size_t s, double value)
{
    return schema->ranks.starts ? km_warp(&schema->ranks, s, value) : km_scaled(schema->scalings[s], value);
}

km_sparse_scaler km_sparse_scaler_for(km_arena *arena, const km_schema *schema)
{
    km_matrix zeros = km_matrix_sparse(arena, 1, schema->features + 1, schema->scaled_count);
    if (arena->failed)
        return (km_sparse_scaler){schema};
    for (size_t s = 0; s < schema->scaled_count; s++)
        km_matrix_push(&zeros, schema->scaled_indices[s], scaled_entry(schema, s, 0));
    return (km_sparse_scaler){schema, km_matrix_row(&zeros, 0)};
}

km_matrix km_room_to_scale(km_arena *arena, const km_sparse_scaler *scaler, size_t rows, size_t columns, size_t size)
{
    const km_schema *schema = scaler->schema;
    return km_matrix_sparse(arena, rows, km_max(columns, km_max(schema->features, km_last_scaled_index(schema)) + 1),
                            size + rows * scaler->of_zeros.count);
}

/* The first position, from `low` on, whose index is not below the one given. In a full row that is the next one. */
static size_t seek_scaled(const km_schema *schema, size_t low, uint32_t index)
{
    size_t high = schema->scaled_count;
    if (low == high || schema->scaled_indices[low] >= index)
        return low;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (schema->scaled_indices[middle] < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void km_scale_sparse_row(const km_sparse_scaler *scaler, km_row row, km_matrix *out)
{
    const km_schema *schema = scaler->schema;
    const km_row zeros = scaler->of_zeros;
    size_t z = 0;
    for (size_t k = 0, s = 0; k < row.count; k++) {
        const uint32_t index = km_row_index(row, k);
        for (; z < zeros.count && zeros.indices[z] <= index; z++)
            if (zeros.indices[z] < index)
                km_matrix_push(out, zeros.indices[z], zeros.values[z]);
        s = seek_scaled(schema, s, index);
        if (s < schema->scaled_count && schema->scaled_indices[s] == index)
            km_matrix_push(out, index, scaled_entry(schema, s++, row.values[k]));
        else if (!schema->drops_unscaled)
            km_matrix_push(out, index, row.values[k]);
    }
    for (; z < zeros.count; z++)
        km_matrix_push(out, zeros.indices[z], zeros.values[z]);
    km_matrix_end_row(out);
}

bool km_scaling_is_sound(const km_schema *schema)
{
    bool sound = km_last_scaled_index(schema) <= schema->features;
    for (size_t s = 0; s < schema->scaled_count; s++)
        sound &= (!s || schema->scaled_indices[s - 1] < schema->scaled_indices[s]) &&
                 isfinite(schema->scalings[s].centre) && isfinite(schema->scalings[s].scale) &&
                 schema->scalings[s].scale > 0;
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        sound &= column->role != KM_ROLE_NUMBER || column->scaling.scale > 0 ||
                 (column->scaling.scale == 0 && schema->scale == KM_SCALE_MINMAX);
    return sound && (!schema->ranks.starts || km_warps_are_sound(&schema->ranks, km_rank_table_count(schema)));
}

void km_number_features(const km_schema *schema, const km_column *column, double value,
                        double features[KM_MOST_NUMBER_FEATURES])
{
    const km_strays *strays = &column->strays;
    const size_t code = km_find_gap_code(strays, value);
    const bool gap = !isfinite(value) || code < strays->code_count;
    const bool far = !gap && strays->far_scale > 0 && km_is_wild(strays, value);
    features[0] = km_scaled_number(schema, column, gap || far ? column->mean : value);
    features[1] = code < strays->code_count ? (double)(code + 1) : gap;
    if (column->cycles)
        km_cycle_features(column->cycles, gap ? (double)NAN : value, features + 1 + column->marks_gaps);
    if (strays->far_scale > 0)
        features[km_column_width(column) - 1] = (far ? value - column->mean : 0) / strays->far_scale - strays->far_mean;
}
