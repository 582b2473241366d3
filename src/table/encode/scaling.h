/* Learns the means and scalings of features. */
#ifndef KM_TABLE_ENCODE_SCALING_H
#define KM_TABLE_ENCODE_SCALING_H

#include "table/encode/summary.h"

/* Refuses --scale-from or --save-scale where a range file cannot describe the scaling. The columns have their roles. */
km_status km_check_range_options(km_context *ctx, const km_read_parameters *parameters, const km_schema *schema);
/* Sets the schema's means and scalings. That many `rows` are to be scaled and held at once. */
km_status km_learn_scaling(km_context *ctx, km_arena *arena, const char *file, const km_summaries *summaries,
                           size_t rows, const km_read_parameters *parameters, km_schema *schema);
/* Warns if one feature varies so much more than the rest that distances and dot products see it alone. */
void km_warn_of_uneven_scales(km_context *ctx, const km_schema *schema, const km_matrix *features);

#endif
