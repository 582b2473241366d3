/* Learns the means and scalings of features. */
#ifndef KM_DATA_SCALING_H
#define KM_DATA_SCALING_H

#include "data/schema.h"

/* Fills them in for schema->scale, from the selected rows. */
km_status km_learn_scaling(km_context *ctx, km_arena *arena, const km_data *data, km_selection selection,
                           km_schema *schema);
/* Warns if one feature varies so much more than the rest that distances and dot products see it alone. */
void km_warn_of_uneven_scales(km_context *ctx, const km_schema *schema, const km_matrix *features);

#endif
