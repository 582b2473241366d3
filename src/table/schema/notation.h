/* Cells that mean other than they seem to a reader: codes for missing, amounts and dates. */
#ifndef KM_TABLE_SCHEMA_NOTATION_H
#define KM_TABLE_SCHEMA_NOTATION_H

#include "table/table.h"

/* NaN if the text is not in that notation. Needs KM_C_LOCALE. */
double km_read_notation(const km_notation *notation, const char *text);
/* As km_describe_non_number, for a cell of a column with any notation. */
char *km_describe_misfit(const km_data *data, size_t row, size_t column, const km_notation *notation,
                         char out[KM_MESSAGE_SIZE]);

/* Adds the codes in a list that commas separate, which may be NULL. Marks the arena if memory runs out. */
void km_add_missing_codes(km_arena *arena, const char *list, km_levels *codes);
/* Makes gaps of the cells that hold those codes. */
km_status km_mark_missing(km_context *ctx, const char *list, km_data *data);
/* The same for a table that must not change: if need be, `data` is pointed at a view with numbers of its own. */
km_status km_interpreted_view(km_context *ctx, km_arena *arena, const km_schema *schema, const uint32_t *sources,
                              const km_data **data);
/* A cell's number, or the column's own code that it held. */
double km_stated_value(const km_strays *strays, double number);

#endif
