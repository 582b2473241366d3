/* Which rows of a file take part in a fit. */
#ifndef KM_TABLE_SCHEMA_SELECTION_H
#define KM_TABLE_SCHEMA_SELECTION_H

#include "table/schema/infer.h"

/* Rows that were left out. It starts as {0}, and adds up over a file's pieces. */
typedef struct {
    size_t count, first_line;
} km_dropped;

/* Drops the rows that have no target, if one is needed, and those of weight 0. */
km_status km_drop_unusable(km_context *ctx, const km_data *data, const km_schema *schema, bool needs_target,
                           km_selection *selection, km_dropped *targetless);
/* With --missing drop, drops the rows that lack a feature. */
void km_drop_incomplete(const km_data *data, const km_schema *schema, const km_read_parameters *parameters,
                        km_selection *selection, km_dropped *incomplete);

#endif
