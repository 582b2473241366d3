/* From a file's rows to points, and to all that a fit learns from. */
#ifndef KM_TABLE_ENCODE_EXAMPLES_H
#define KM_TABLE_ENCODE_EXAMPLES_H

#include "columns/examples.h"
#include "kernel/program.h"
#include "options/options.h"
#include "table/encode/encode.h"

/* It must not move. */
typedef struct {
    const km_data *data;
    km_schema schema;
    km_selection selection;
    km_encoder encoder;
    km_points points;
} km_encoded;

km_needs km_needs_of_fit(const km_options *options);
/* Infers the schema, in `lasting`, and encodes the rows that take part. `kernel` is NULL if the data is to decide it.
 */
km_status km_encode_table(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                          const km_read_parameters *parameters, const char *kernel, km_needs needs, km_encoded *table);
/* `folds` is NULL, or may name the column of the groups or the times. */
km_status km_table_examples(km_context *ctx, km_arena *arena, const km_encoded *table, const km_read_parameters *folds,
                            km_examples *examples);
/* Encodes rows that the table did not select, as prediction would, for `examples->held_back`. */
km_status km_hold_back(km_context *ctx, km_arena *arena, const km_encoded *table, km_selection rows,
                       const km_read_parameters *folds, km_examples *examples);
/* Warns if the features are not scaled, the kernel pools them, and one drowns the rest. */
void km_check_scales(km_context *ctx, const km_schema *schema, const km_points *points, const km_program *program);

#endif
