/* Gives roles to the columns whose part the format, or an option such as --labels, has settled. */
#ifndef KM_TABLE_SCHEMA_PARTS_H
#define KM_TABLE_SCHEMA_PARTS_H

#include "table/table.h"

/* Makes targets of the columns that are meant as such and have no other role. False if there is none. */
bool km_take_meant_targets(km_context *ctx, const km_heading *heading, bool needed, km_schema *schema);
/* Leaves out the columns that are never features. Those that the reader added are dropped from the end of the schema,
 * so that a file without them still fits the model. */
void km_set_parts_aside(const km_heading *heading, km_schema *schema);

#endif
