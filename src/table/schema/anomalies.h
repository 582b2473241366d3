/* Warnings about data that can be read, but probably not as it was meant. */
#ifndef KM_TABLE_SCHEMA_ANOMALIES_H
#define KM_TABLE_SCHEMA_ANOMALIES_H

#include "table/schema/infer.h"

/* Two values that differ only by letter case, width, spaces or a last dot. */
void km_warn_of_twins(km_context *ctx, const char *column, const km_levels *levels);
/* Says that a cell is none of a category's levels, and which of them it is nearly. */
void km_describe_unseen(const km_levels *levels, const km_data *data, size_t row, size_t column,
                        char out[KM_MESSAGE_SIZE]);
/* Says that a column of nearly unique text is left out, and why it was not read as any amounts or dates that it seems
 * to hold, unless that has been `explained`. */
void km_report_unique_text(km_context *ctx, const char *column, const km_levels *levels, bool explained);
/* Says that a column is left out because it numbers the rows. */
void km_report_row_counter(km_context *ctx, size_t column, const char *name);

#endif
