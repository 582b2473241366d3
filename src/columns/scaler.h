/* Applies a schema's scaling to numbers. */
#ifndef KM_COLUMNS_SCALER_H
#define KM_COLUMNS_SCALER_H

#include "columns/schema.h"

#include <math.h>

static inline double km_scaled(km_scaling scaling, double value)
{
    return scaling.scale > 0 ? (value - scaling.centre) / scaling.scale : 0;
}

/* The feature that a number in one of the schema's columns gives. */
static inline double km_scaled_number(const km_schema *schema, const km_column *column, double value)
{
    if (schema->ranks.starts)
        return km_warp(&schema->ranks, column->position, value);
    const double scaled = km_scaled(column->scaling, value);
    return column->limit > 0 && fabs(scaled) > column->limit ? copysign(column->limit, scaled) : scaled;
}

enum { KM_MOST_NUMBER_FEATURES = 3 + 2 * KM_CYCLES };

/* All km_column_width features of a cell in such a column, which is NaN, infinite or a code if it is missing. */
void km_number_features(const km_schema *schema, const km_column *column, double value,
                        double features[KM_MOST_NUMBER_FEATURES]);

/* Scales sparse rows. A row costs its own values, and the indices whose absent 0 scales to something else. */
typedef struct {
    const km_schema *schema;
    km_row of_zeros; /* what an empty row scales to */
} km_sparse_scaler;

/* These two mark the arena if memory runs out. */
km_sparse_scaler km_sparse_scaler_for(km_arena *arena, const km_schema *schema);
/* An empty matrix with room to scale `rows` rows, which have `size` values at indices below `columns`. */
km_matrix km_room_to_scale(km_arena *arena, const km_sparse_scaler *scaler, size_t rows, size_t columns, size_t size);
void km_scale_sparse_row(const km_sparse_scaler *scaler, km_row row, km_matrix *out);

/* Whether the scaling of a schema from a file is as schema.h describes it. */
bool km_scaling_is_sound(const km_schema *schema);

#endif
